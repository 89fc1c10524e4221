"""Candidates for who must act and for what must be true, read off the condition of success."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from certs.terms import AND, EQ, ITE, NOT, Bool, Term, all_, any_, conjuncts, not_, subterms
from damlsec.claims.paths import select, template_leaves
from damlsec.claims.specs.types import PARTY
from damlsec.drafting.powers.scene import Scene
from damlsec.drafting.powers.writes import Write
from damlsec.drafting.spelling.numbers import Loops
from damlsec.drafting.spelling.places import is_named
from damlsec.drafting.spelling.text import CannotSay, Level, Text
from damlsec.engine.commands.summary import evaluate
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch
from damlsec.engine.core.machine import Machine
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger.contracts import check_parties, describe
from damlsec.engine.values import measures
from damlsec.engine.values.data import ContractId, Segments
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.ordering import member
from damlsec.engine.values.sequences import leaves

MAX_CONDITIONS = 40
_MAX_CANDIDATES = 400
_MAX_LENGTH = 300


def party_paths(scene: Scene, parties: Segments) -> list[str]:
    """Words for the places that some parties come from. One that a guard picks is spelled out."""
    found: list[str | None] = []
    for party, site in scene.opened(parties):
        if isinstance(party, Term) and is_named(party):
            try:
                found.append(scene.speller.places.path_to(scene.best(party) if not site.loops else party))
            except CannotSay:
                found.append(None)
        elif not site.loops and (words := scene.spell(party, PARTY, site)) is not None:
            found.append(words.at(Level.SUM))
    return sorted(set(filter(None, found)))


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
    if summary.this is not None and not all(words.startswith("this.") for words in found):
        for leaf in template_leaves(scene.world, summary.entry.template):
            if leaf.kind == "PARTY" and leaf.is_single:
                (party,) = select(summary.this.payload, leaf.path)
                if scene.holds(member(party, summary.controllers)):
                    found = party_paths(scene, (party,)) + found
    return list(dict.fromkeys(found))


def _check(contract: Contract, m: Machine) -> None:
    """What the ledger checks of a contract that is created."""
    assert contract.template is not None
    check_parties(m, describe(m, ContractId(contract.id.id), contract.template, contract.payload))


class Conditions:
    """Leaves out what the ledger checks of every contract, which its `template` line says.

    With no `program`, it is that line which is wanted, so those checks stay.
    """

    def __init__(self, scene: Scene, program: Program | None, regrouped: Sequence[Write] = ()) -> None:
        self._scene, self._program, self._regrouped = scene, program, regrouped
        self._left = _MAX_CANDIDATES

    @cached_property
    def _noise(self) -> set[Bool]:
        found: set[Bool] = set()
        if self._program is None:
            return found
        contracts = [
            node.contract for node, _ in self._scene.actions if type(node) in (Create, Exercise, Fetch)
        ]
        for contract in {each.id.id: each for each in contracts if each.template is not None}.values():
            try:
                found.update(conjuncts(evaluate(self._program, partial(_check, contract)).ok))
            except Unsupported:
                continue
        return found

    def _is_noise(self, term: Bool) -> bool:
        """Also that two ids differ, which archiving one demands, and what a `regroups` says anyway."""
        if not isinstance(term, Term) or term in self._noise:
            return True
        core = term.args[0] if term.op is NOT else term
        if core.op is EQ and term is not core and set(core.args) <= self._ids:
            return True
        return term.op is EQ and not self._regrouped_slots.isdisjoint(term.args)

    @cached_property
    def _ids(self) -> set[object]:
        return {node.contract.id.id for node, _ in self._scene.actions if type(node) in (Exercise, Fetch)}

    @cached_property
    def _regrouped_slots(self) -> set[Term]:
        return {v for write in self._regrouped for v in write.slots.values() if isinstance(v, Term)}

    def _split(self, term: Bool, unless: Bool, loops: Loops) -> Iterator[tuple[Bool, Bool, Loops]]:
        """Each fact within a formula, with the case in which it need not hold, and the loops around it."""
        for part in conjuncts(term):
            self._left -= 1
            if not isinstance(part, Term) or self._is_noise(part) or self._left < 0:
                continue
            core = part.args[0] if part.op is NOT else None
            meaning = None if core is None else measures.definition(core)
            if (
                core is not None
                and meaning is not None
                and meaning.kind is measures.Kind.ANY
                and unless is False
            ):
                loop = self._scene.speller.places.loop(core.args[0], core.args[1], loops)
                yield from self._split(not_(measures.bodies_at(core, loop.index)[0]), False, (*loops, loop))
            elif core is not None and core.op is AND and (main := _consequent(core)) is not None:
                others = [self._scene.simplified(not_(each)) for each in core.args if each is not main]
                if (wider := any_([unless, *others])) is not True:
                    yield from self._split(not_(main), wider, loops)
            else:
                yield part, unless, loops

    def _words(self, fact: Bool, unless: Bool, loops: Loops) -> str | None:
        speller = self._scene.at_top()
        speller.is_noise = self._is_noise
        try:
            words = speller.formula(fact, loops, True)
            if not isinstance(words, Text) or (case := speller.condition(not_(unless), loops)) is False:
                return None
            body = words.words if case is True else f"{case.at(Level.OR)} implies {words.at(Level.OR)}"
            sources = ", ".join([loop.source for loop in loops])
        except CannotSay:
            return None
        finally:
            speller.is_noise = lambda _: False
        return f"forall {sources}. {body}" if sources else body

    def _is_implied(self, fact: Bool) -> bool:
        """Whether it is a choice among equalities, one of which the other facts settle."""
        if not isinstance(fact, Term) or fact.op is not NOT or fact.args[0].op is not AND:
            return False
        return any(
            each.op is NOT
            and each.args[0].op is EQ
            and len(each.args[0].args) == 2
            and self._scene.is_same(*each.args[0].args)
            for each in fact.args[0].args
        )

    def _facts(self) -> Iterator[tuple[Bool, Bool, Loops]]:
        """What the code tests, and then whose authority its creates and exercises need."""
        scene = self._scene
        yield from self._split(all_([scene.summary.ok, *scene.assumed]), False, ())
        for node, site in scene.actions:
            if type(node) in (Create, Exercise):
                yield from self._split(node.authorized, not_(site.guard), site.loops)

    def candidates(self) -> list[str]:
        found = [self._words(*each) for each in self._facts() if not self._is_implied(each[0])]
        short = [words for words in dict.fromkeys(found) if words is not None and len(words) <= _MAX_LENGTH]
        return sorted(sorted(short, key=lambda words: (len(words), words))[:MAX_CONDITIONS])


def _consequent(negated: Term) -> Term | None:
    """Of the parts of a disjunction, the largest conjunction."""
    compound = [each for each in negated.args if (each.op is NOT and each.args[0].op is AND)]
    return max(compound, key=lambda each: sum(1 for _ in subterms((each,))), default=None)
