"""Candidates for who signs and for who must act."""

from __future__ import annotations

from contextlib import suppress

from certs.terms import ITE, Term
from damlsec.claims.paths import select, template_leaves
from damlsec.claims.specs.types import PARTY
from damlsec.drafting.powers.scene import Scene
from damlsec.drafting.spelling.places import is_named, is_of_root
from damlsec.drafting.spelling.text import CannotSay, Level, Text
from damlsec.engine.core.effects import Exercise
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import member
from damlsec.engine.values.sequences import leaves


def party_paths(scene: Scene, parties: Segments) -> list[str]:
    """Words for the places that some parties come from. One that a guard picks is spelled out."""
    found: set[str] = set()
    for party, site in scene.opened(parties):
        if isinstance(party, Term) and is_named(party):
            with suppress(CannotSay):
                found.add(scene.speller.places.path_to(party if site.loops else scene.best(party)))
        elif not site.loops and (words := scene.spell(party, PARTY, site)) is not None:
            found.add(words.at(Level.SUM))
    return sorted(found)


def sources_of(parties: Segments) -> list[Term]:
    """Each input that one of the parties may be."""
    terms = [party for party in leaves(parties) if isinstance(party, Term)]
    stack, found = terms[::-1], dict[Term, None]()
    while stack:
        if (term := stack.pop()) not in found:
            found[term] = None
            stack += [arm for arm in term.args[1:] if term.op is ITE and isinstance(arm, Term)]
    return list(filter(is_named, found))


def actors(scene: Scene) -> list[str]:
    """The controllers, and any party of the contract that the guards make one of them."""
    summary = scene.summary
    found = party_paths(scene, summary.controllers)
    if summary.this is None or all(is_of_root(scene.best(each)) for each in leaves(summary.controllers)):
        return found
    for leaf in template_leaves(scene.world, summary.entry.template):
        if leaf.kind == "PARTY" and leaf.is_single:
            (party,) = select(summary.this.payload, leaf.path)
            if scene.holds(member(party, summary.controllers)):
                found = party_paths(scene, (party,)) + found
    return list(dict.fromkeys(found))


def cosigners(scene: Scene) -> list[str]:
    """Conditions that say who must act in some runs only."""
    found = []
    for party, site in scene.opened(scene.summary.controllers):
        if site.guard is True or site.loops:
            continue
        case, words = scene.spell_guard(site), scene.spell(party, PARTY, site)
        if isinstance(case, Text) and words is not None:
            found.append(f"{case.at(Level.OR)} implies {words.at(Level.SUM)} in controllers")
    return found


def onlookers(scene: Scene) -> list[tuple[str, ...]]:
    """Candidates for the observers of the choice, the fewest first."""
    root = next(leaves(scene.summary.effects), None)
    observers = root.observers if type(root) is Exercise else ()
    found = [party_paths(scene, each) for each in ((), observers, tuple(sources_of(observers)))]
    return list(dict.fromkeys(map(tuple, found)))
