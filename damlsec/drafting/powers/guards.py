"""Candidates for what must be true of a run, read off its condition of success."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

from certs.terms import (
    AND,
    EQ,
    ITE,
    NOT,
    Bool,
    Int,
    Substitution,
    Term,
    all_,
    any_,
    conjuncts,
    eq,
    not_,
    subterms,
)
from damlsec.drafting.powers.glances import has_kind, has_measure
from damlsec.drafting.powers.scene import TOP, Scene, Site
from damlsec.drafting.powers.writes import Write
from damlsec.drafting.spelling import idioms
from damlsec.drafting.spelling.numbers import Loops
from damlsec.drafting.spelling.shapes import sides_of, tested_id, tightened
from damlsec.drafting.spelling.text import CannotSay, Level, Text
from damlsec.engine.commands.summary import evaluate, self_id
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch
from damlsec.engine.core.machine import Machine
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger.contracts import check_parties, describe
from damlsec.engine.values import measures
from damlsec.engine.values.data import ContractId
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.origins import Source, origin_of
from damlsec.lf.syntax import Name, TCon

MAX_CONDITIONS = 80
_OF_THE_LEDGER = (Source.HAS_KEY, Source.KEY_HOLDER, Source.IMPLEMENTS, Source.PREFERENCE)
_UNKNOWNS = (
    "consumed",
    "fits this version",
    "foreign contract is active",
    "foreign code returns",
    "keys collide",
)
"""The hints of the symbols that the engine gives to what it does not know of the ledger."""
_MAX_FACTS = 4_000


class _Fact(NamedTuple):
    """It holds in every round of the loops, but for the runs in which `unless` does."""

    formula: Term
    unless: Bool
    loops: Loops


def _check(contract: Contract, m: Machine) -> None:
    """What the ledger checks of a contract that is created."""
    assert contract.template is not None
    check_parties(m, describe(m, ContractId(contract.id.id), contract.template, contract.payload))


def _consequent(negated: Term) -> Term | None:
    """Of the parts of a disjunction, the largest conjunction."""
    compound = [each for each in negated.args if (each.op is NOT and each.args[0].op is AND)]
    return max(compound, key=lambda each: sum(1 for _ in subterms((each,))), default=None)


def _goes_by_template(term: Int) -> bool:
    """Whether it is one value or another by a contract's template, as a field of an interface's view is."""
    if not isinstance(term, Term) or term.op is not ITE:
        return False
    return any(isinstance(each, Term) and tested_id(each) is not None for each in conjuncts(term.args[0]))


def _is_the_ledgers(term: Term) -> bool:
    """Whether it is the ledger's test of a key, an id or a version, which no code can drop."""
    origins = [origin_of(each) for each in subterms((term,))]
    return any(
        o.source in _OF_THE_LEDGER or (o.source is Source.FRESH and o.subject in _UNKNOWNS) for o in origins
    )


class _Facts:
    """Takes formulas apart. `noise` is left out."""

    def __init__(self, scene: Scene, noise: frozenset[Bool] = frozenset()) -> None:
        self._scene, self._noise, self._left = scene, noise, _MAX_FACTS

    def of(self, formula: Bool, unless: Bool = False, loops: Loops = ()) -> Iterator[_Fact]:
        for part in tightened([each for each in conjuncts(formula) if each not in self._noise]):
            self._left -= 1
            if isinstance(part, Term) and self._left >= 0 and not self._scene.depths.is_defined_by(part):
                yield from self._within(_Fact(part, unless, loops))

    def _within(self, fact: _Fact) -> Iterator[_Fact]:
        is_negated = fact.formula.op is NOT
        core = fact.formula.args[0] if is_negated else fact.formula
        if core.op is AND:
            yield from self._of_disjunction(core, fact)
        elif is_negated and fact.unless is False and self._is_of_each_item(core):
            loop = self._scene.speller.places.loop(core.args[0], core.args[1], fact.loops)
            yield from self.of(not_(measures.bodies_at(core, loop.index)[0]), False, (*fact.loops, loop))
        elif (choice := next(filter(_goes_by_template, core.args), None)) is not None:
            test, then, otherwise = choice.args
            for arm, case in ((then, test), (otherwise, not_(test))):
                formula = Substitution({choice: arm})(fact.formula)
                yield from self.of(formula, any_([fact.unless, not_(case)]), fact.loops)
        else:
            yield self._plainest(fact)

    def _is_of_each_item(self, search: Term) -> bool:
        if not has_kind(search, measures.Kind.ANY):
            return False
        with suppress(CannotSay):
            return idioms.has_no_repeats(self._scene.speller.places, search) is None
        return True

    def _of_disjunction(self, negated: Term, fact: _Fact) -> Iterator[_Fact]:
        """The other facts may rule out some of its parts, or imply one of them."""
        if (simpler := all_(list(map(self._scene.simplified, negated.args)))) is not negated:
            yield from self.of(not_(simpler), fact.unless, fact.loops)
        elif (main := _consequent(negated)) is not None:
            others = [not_(each) for each in negated.args if each is not main]
            yield from self.of(not_(main), any_([fact.unless, *others]), fact.loops)
        else:
            site = Site(fact.loops, not_(fact.unless))
            equations = [each.args[0] for each in negated.args if each.op is NOT and sides_of(each.args[0])]
            true = next((each for each in equations if self._scene.holds(each, site)), fact.formula)
            yield self._plainest(fact._replace(formula=true))

    def _plainest(self, fact: _Fact) -> _Fact:
        """An equation about each item of a list, with the best name for its other side."""
        sides = sides_of(fact.formula)
        if not fact.loops or sides is None:
            return fact
        formula = eq(self._scene.best(sides[0]), self._scene.best(sides[1]))
        return fact._replace(formula=formula) if isinstance(formula, Term) else fact


class Conditions:
    """Leaves out what the ledger checks of every contract, which its `template` line says, and what the
    effects on `archived` and `regrouped` contracts say.

    With no `program`, it is that line which is wanted, so those checks stay.
    """

    def __init__(
        self,
        scene: Scene,
        program: Program | None,
        archived: Sequence[Write] = (),
        regrouped: Sequence[Write] = (),
    ) -> None:
        self._scene, self._program, self._archived = scene, program, archived
        self.left_out = 0
        """How many tests `candidates` had no words, no room or no steps for."""
        self._regrouped = {v for write in regrouped for v in write.kind.values() if isinstance(v, Term)}

    @cached_property
    def _apart(self) -> set[frozenset[Int]]:
        """The pairs of ids that the ledger keeps apart: every run archives one and then uses the other."""
        ended: list[Int] = []
        pairs: set[frozenset[Int]] = set()
        for node, site in self._scene.actions:
            if type(node) in (Exercise, Fetch) and self._scene.simplified(site.guard) is True:
                pairs.update(frozenset((each, node.contract.id.id)) for each in ended)
                if type(node) is Exercise and node.consuming:
                    ended.append(node.contract.id.id)
        return pairs

    @cached_property
    def _checks(self) -> frozenset[Bool]:
        nodes = [node for node, _ in self._scene.actions if type(node) in (Create, Exercise, Fetch)]
        contracts = {(node.contract.id.id, node.contract.template): node.contract for node in nodes}
        found: set[Bool] = set()
        for contract in contracts.values():
            if self._program is not None and contract.template is not None:
                with suppress(Unsupported):
                    found.update(conjuncts(evaluate(self._program, partial(_check, contract)).ok))
        return frozenset(found)

    def _is_noise(self, term: Bool) -> bool:
        """Also that two ids differ, if the ledger demands it, and what a `regroups` says anyway."""
        if not isinstance(term, Term) or term in self._checks:
            return True
        if term.op is NOT:
            return term.args[0].op is EQ and frozenset(term.args[0].args) in self._apart
        return term.op is EQ and not self._regrouped.isdisjoint(term.args)

    def _facts(self) -> Iterator[_Fact]:
        """What the code tests, and then whose authority its creates and exercises need."""
        scene, facts = self._scene, _Facts(self._scene, self._checks)
        yield from facts.of(all_([scene.summary.ok, *scene.assumed]))
        for node, site in scene.actions:
            if type(node) in (Create, Exercise):
                yield from facts.of(node.authorized, not_(site.guard), site.loops)

    def _words(self, fact: _Fact) -> str | None:
        if self._scene.holds(fact.unless, Site(fact.loops)):
            return None
        speller = self._scene.speller_at(TOP, self._is_noise)
        try:
            words = speller.formula(fact.formula, fact.loops, True)
            if not isinstance(words, Text):
                return None
            if (
                case := speller.formula(self._scene.simplified(not_(fact.unless)), fact.loops, False)
            ) is False:
                return None
            sources = ", ".join([loop.source for loop in fact.loops])
        except CannotSay:
            speller.slackened.add(fact.formula)
            return None
        if case == words:
            return None
        body = words.words if case is True else f"{case.at(Level.OR)} implies {words.at(Level.OR)}"
        return speller.places.with_positions(f"forall {sources}. {body}" if sources else body)

    def _spelt(self, facts: Sequence[_Fact]) -> dict[_Fact, str | None]:
        """As many as half the steps allow. Those about every run, and about no list, come first."""
        found, work = {}, self._scene.work
        with work.keeping(work.left // 2):
            for fact in sorted(facts, key=lambda fact: (fact.unless is not False, len(fact.loops))):
                if not work.is_spent:
                    found[fact] = self._words(fact)
        return found

    def _told_ids(self) -> set[Int]:
        """The ids whose template goes without saying: those of holdings that no other template is like.

        A later version could give any other the type of a contract that anyone can make.
        """
        taken = [each for each in self._archived if each.site.guard is True]
        holdings = [each for each in taken if each.counting.asset is not None]
        return {self_id(), *[each.id for each in holdings if not self._has_lookalike(each.counting.template)]}

    def _has_lookalike(self, template: Name) -> bool:
        world = self._scene.world
        own = dict(world.members(TCon(template))).keys()
        others = [each for each in world.templates if world.lineage(each) != world.lineage(template)]
        return any(not own.isdisjoint(dict(world.members(TCon(each)))) for each in others)

    def candidates(self) -> list[str]:
        checked = dict.fromkeys(_Facts(self._scene).of(all_(list(self._checks))))
        (slackened := self._scene.speller.slackened).clear()
        with self._scene.work.keeping(self._scene.work.left // 2):
            facts = [fact for fact in dict.fromkeys(self._facts()) if fact not in checked]
        spelt = self._spelt(facts)
        slackened.update([fact.formula for fact in facts if fact not in spelt])
        self.left_out = sum(not _is_the_ledgers(term) for term in slackened)
        # A list that an `ensure` walks may have new symbols each time, and then only the words are the same.
        repeated = {self._words(fact) for fact in checked if has_measure(fact.formula)}
        told = self._told_ids()
        found = {words for fact, words in spelt.items() if words and tested_id(fact.formula) not in told}
        self.left_out += max(len(found - repeated) - MAX_CONDITIONS, 0)
        return sorted(sorted(found - repeated, key=lambda words: (len(words), words))[:MAX_CONDITIONS])
