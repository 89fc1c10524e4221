"""Which stored fields the choices go by, and which of them a choice passes over."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import Any

from certs.pools import pool_cache
from certs.terms import APP, EQ, LE, Bool, Term, all_, and_, not_, subterms
from damlsec.claims.paths import Leaf, Path, type_at
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, guards, is_range_check, terms_at
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.states import plain
from damlsec.detectors.suspicions import Suspicion
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import Flow, Place, scalars
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import apart
from damlsec.drafting.session import GuessingSession
from damlsec.engine.core.effects import Fetch
from damlsec.engine.values import measures
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.origins import Aspect, Item, Member, origin_of
from damlsec.engine.values.rewriting import terms_in
from damlsec.engine.values.sequences import all_of, any_of, flat_map, non_empty
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import Entry


def _shape(term: Term) -> Hashable:
    """The same for a comparison of stored fields, whichever contract it is of. A status has none."""
    is_comparison = term.op in (EQ, LE) and origin_of(term.args[0]).aspect is not Aspect.CONSTRUCTOR
    return is_comparison and (term.op, term.data, *[t.data if t.op is APP else t for t in term.args])


@pool_cache
def _ensured(session: GuessingSession) -> set[Hashable]:
    return set(map(_shape, subterms([flow.summary.loaded for flow in session.flows.values()]))) - {False}


def _places(session: GuessingSession, roots: Iterable[Any]) -> frozenset[Place]:
    seen, ensured = set[Term](), _ensured(session)
    while terms := [root for root in roots if isinstance(root, Term)]:
        new = list(
            subterms(terms, lambda term: term in seen or _shape(term) in ensured or is_range_check(term))
        )
        seen.update(new)
        roots = [body for term in new if (meaning := measures.definition(term)) for body in meaning.bodies]
    return session.origins.sources(seen)


@pool_cache
def _kin(session: GuessingSession, template: Name) -> set[Name]:
    """A template, and those that its own choices turn it into, and theirs turn back."""

    def turns_into(name: Name) -> set[Name]:
        flows = [f for f in session.survey.uses.get(name, ()) if f.root == name and name in f.consumed]
        return {made.template for flow in flows for made in flow.creations}

    return {template, *[name for name in turns_into(template) if template in turns_into(name)]}


@pool_cache
def _read_by(session: GuessingSession, flow: Flow) -> frozenset[Place]:
    """What a choice branches on, computes with or hands on. `ensure` and a copy among kin do not count."""
    roots = [flow.summary.ok, *guards(flow.summary.effects), *flow.actors]
    for made in flow.creations:
        kin = _kin(session, made.template)
        own = [t for t in terms_in(made.contract.payload) if kin.isdisjoint(dict(session.origins.places(t)))]
        roots += [*own, *scalars(made.contract.signatories)]
    return _places(session, roots)


@fact
def consulted(facts: Facts, template: Name) -> set[Path]:
    """The places of a template that some choice reads, there or in a copy that its kin hold."""
    session = facts.session.whole
    kin = _kin(session, template)
    if any(entry not in session.flows for name in kin for entry in facts.choices(name)):
        return {leaf.path for leaf in facts.leaves(template)}
    read = {place for name in kin for flow in session.survey.uses[name] for place in _read_by(session, flow)}
    for name, path in [place for place in read if place[0] in kin - {template}]:
        read |= {place for _, made in session.survey.creations[name] for place in made.copies[path]}
    return {path[: end + 1] for name, path in read if name == template for end in range(len(path))}


@fact
def tallies(facts: Facts, template: Name) -> dict[Path, Entry]:
    """The counts to which any one of several parties adds a fixed step, and the lists to which its name."""
    found: dict[Path, Entry] = {}
    for entry, flow in facts.session.flows.items():
        kept = [made for made in flow.creations if made.template == template == flow.root]
        callers = {actor for actor in flow.actors if not facts.session.origins.places(actor)}
        if callers and not any(facts.choices(c.template) for c in flow.creations if c not in kept):
            for made, leaf in [(made, leaf) for made in kept for leaf in facts.leaves(template)]:
                sum_, shown = made.numbers.get(leaf.path), set(scalars(made.contract.stakeholders))
                is_roll = not leaf.is_single and callers.intersection(made.values[leaf.path]) - shown
                if is_roll or (sum_ and sum_.is_stepped and not sum_.has_other_terms):
                    found[leaf.field] = entry
    return found


def has_second_item(term: Term) -> bool:
    """Whether a term says that a list has a second item."""
    origin = origin_of(term)
    return origin.aspect is Aspect.IS_PRESENT and origin.path[-1] == Item(1)


def last_label(term: Term) -> str | None:
    labels = [step.label for step in origin_of(term).path if isinstance(step, Member)]
    return labels[-1] if labels else None


def is_measured(probe: Probe, label: str) -> bool:
    """Whether the choice compares the length of a list, or a sum over it, with another number."""
    atoms = [atom for atom, fields in probe.comparisons if atom.op is LE and all(f.is_number for f in fields)]
    return any(has_second_item(term) and last_label(term) == label for term in subterms(atoms))


@fact
def is_counted(facts: Facts, template: Name, path: Path) -> bool:
    probes = facts.probes(facts.choices(template), facts.options.bound)
    return any(is_measured(probe, label) for probe in probes for label in path)


def _substitutes(
    probe: Probe, agreed: Field, name: Name
) -> Iterator[tuple[str, bool, Callable[[Run], Segments]]]:
    """What the choice goes by under the name of a stored field, and whether that is an argument."""
    others = [contract for contract in probe.created if contract.template != probe.entry.template]
    written = probe.copied(tuple([contract.payload for contract in others]))
    rewritten = probe.copied(tuple([c.payload for c in probe.created if c not in others]))
    type_ = type_at(probe.world, TCon(name), agreed.path)
    given, own = Field("arg", agreed.leaf), Field("this", agreed.leaf)
    is_stated = given in written and given not in rewritten + probe.actors and agreed.leaf.is_single
    if is_stated and type_ == type_at(probe.world, probe.world.argument_type(probe.entry), given.path):
        yield str(given), True, lambda run: run.values(given)
    if agreed.leaf.kind != "NUMERIC":
        return
    if own != agreed and own in probe.mentioned([n for n in probe.new_numbers if n not in probe.origins]):
        yield str(own), False, lambda run: run.values(own)
    places = [(new, leaf) for new in others if own == agreed for leaf in probe.run.leaves(new, "NUMERIC")]
    for new, leaf in places:
        numbers = terms_at(new.payload, leaf)
        at, is_like = partial(_at, template(new), leaf), leaf.path[-1] == agreed.label and bool(numbers)
        if is_like and all(type(n) is int and n for n in numbers):
            yield f"a constant in {template(new).name}.{plain(leaf)}", False, at
        elif is_like and leaf.path == agreed.path[:1] and own not in probe.carried:
            yield from [(str(f), True, at) for f in probe.copied(tuple(numbers)) if not f.is_stored]


def _at(name: Name, leaf: Leaf, run: Run) -> Segments:
    return flat_map(of_template(run.created, name), lambda new: run.at(new, [leaf.path]))


def _differs(agreed: Field, used: Callable[[Run], Segments], run: Run) -> Bool:
    """A counter-offer, which takes the contract's place and only the caller signs, binds nobody."""
    is_others = any_of((run.this, *run.used), lambda c: not_(subset(c.signatories, run.controllers)))
    is_answer = and_(run.ends, all_of(run.created, lambda c: subset(c.signatories, run.controllers)))
    is_offer = any_of(run.created, lambda c: len(run.summary.world.entries(template(c))) > 1)
    differs = and_(non_empty(used(run)), apart(used(run), run.values(agreed)))
    return all_([is_others, non_empty(run.created), not_(and_(is_answer, is_offer)), differs])


def passed_over(probe: Probe, *, by_argument: bool) -> Iterator[Suspicion]:
    """A signed field is not looked at, and an argument, a constant or a private copy takes its place."""
    root, holders = probe.entry.template, probe.facts.holders
    fetched = {node.contract.template for node in probe.own_nodes if type(node) is Fetch}
    shown = {name for name in fetched if name and name != root and name not in holders}
    handed = [each for c in probe.created if c.template != root for each in scalars(c.payload)]
    seen = probe.checked + probe.mentioned(
        handed if by_argument else [n for n in probe.new_numbers if n not in probe.origins]
    )
    for name in [root, *sorted(shown)]:
        for leaf in [leaf for leaf in probe.facts.leaves(name) if leaf.kind in ("PARTY", "NUMERIC", "ENUM")]:
            agreed = Field("this" if name == root else name, leaf)
            for said, is_argument, used in _substitutes(probe, agreed, name):
                if is_argument == by_argument and (agreed not in seen or "constant" in said):
                    yield Suspicion(
                        "note"
                        if vocabulary.within(leaf.path, vocabulary.STATE | vocabulary.ONLOOKER)
                        else "warning",
                        f"The choice goes by {said}, and never compares it with {agreed}.",
                        f"{said} == {agreed}",
                        partial(_differs, agreed, used),
                        key="" if by_argument else str(agreed),
                        cause="" if name == root else str(agreed),
                        fix=f"Use {agreed}, or require the two to be equal.",
                    )
