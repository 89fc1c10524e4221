"""The successful runs of one choice, or those of them in one case, as drafting looks at them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from certs.terms import AND, EQ, NOT, Bool, Int, Term, all_, conjuncts, implies, not_, rebuild, subterms
from damlsec.drafting.spelling.numbers import Loops
from damlsec.drafting.spelling.places import is_named
from damlsec.drafting.spelling.speller import Speller
from damlsec.drafting.spelling.text import CannotSay, Text
from damlsec.drafting.spelling.values import value_of
from damlsec.engine.commands.summary import Summary, self_id
from damlsec.engine.core.effects import Rollback
from damlsec.engine.values import measures
from damlsec.engine.values.data import ContractId, Erased, Numeric, Repeat, Segments, Value, When
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.rewriting import body_at
from damlsec.lf.syntax import Type
from damlsec.prover.decide import Effort, Solver, Unsat
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.turns import is_provable

_GLANCE = 30_000
_ALL_GLANCES = 2_500_000
"""The steps for one question about the runs, and for all of them."""


@dataclass(frozen=True, slots=True)
class Site:
    """Where in a run something happens: in these loops, and under this guard."""

    loops: Loops = ()
    guard: Bool = True


TOP = Site()


class Scene:
    """`assumed` holds in the runs: that some interfaces are closed, and which case this is."""

    def __init__(self, summary: Summary, assumed: Sequence[Bool]) -> None:
        self.summary, self.world, self.assumed = summary, summary.world, assumed
        self.premise = all_([summary.success, *assumed])
        self.facts = conjuncts(self.premise)
        self._values: dict[Any, Any] = dict.fromkeys(self.facts, True) | dict.fromkeys(
            map(not_, self.facts), False
        )
        self._answers: dict[Bool, bool] = {}
        self._steps = _ALL_GLANCES
        self._site = TOP
        self.speller = Speller(summary, self._known)

    # What is true of the runs

    def simplified(self, formula: Bool) -> Bool:
        """With the facts put in, as far as connectives go."""
        done = self._values
        for term in subterms((formula,), lambda term: term in done or term.op not in (AND, NOT)):
            done[term] = rebuild(term, [done.get(arg, arg) for arg in term.args])
        found: Bool = done.get(formula, formula)
        return found

    @cached_property
    def _solver(self) -> Solver:
        solver = Solver(Effort(_GLANCE, solvers=False))
        solver.add(self.premise)
        return solver

    def holds(self, formula: Bool, site: Site = TOP) -> bool:
        """Whether a glance shows that it is true in every run, wherever the site is reached."""
        ranges = [measures.within(loop.lo, loop.index, loop.hi) for loop in site.loops]
        claim = self.simplified(implies(all_([site.guard, *ranges]), formula))
        if not isinstance(claim, Term):
            return claim
        if claim not in self._answers:
            self._answers[claim] = self._steps > 0 and self._glance(claim, bool(site.loops))
        return self._answers[claim]

    def _glance(self, claim: Term, has_loops: bool) -> bool:
        if has_loops or any(map(measures.definition, subterms((claim,)))):
            self._steps -= _GLANCE
            return self.proves(claim, 2 * _GLANCE)
        outcome = self._solver.check([not_(claim)], exact=False)
        self._steps -= self._solver.spent + 500
        return isinstance(outcome, Unsat)

    def proves(self, formula: Bool, steps: int) -> bool:
        goal = implies(self.premise, self.simplified(formula))
        return goal is True or is_provable(Goal(goal, self.premise), steps)

    def _known(self, condition: Bool, loops: Loops) -> bool | None:
        site = Site(loops, self._site.guard)
        return True if self.holds(condition, site) else False if self.holds(not_(condition), site) else None

    # Inputs that the guards make equal

    @cached_property
    def _best(self) -> dict[Term, Int]:
        """For each input that a fact equates with others, the one that tells a reader most."""
        groups: dict[Int, list[Int]] = {}
        for fact in self.facts:
            if isinstance(fact, Term) and fact.op is EQ and (pair := _equated(fact)):
                merged = list(dict.fromkeys([each for side in pair for each in groups.get(side, [side])]))
                groups |= dict.fromkeys(merged, merged)
        return {term: min(group, key=self._rank) for term, group in groups.items() if isinstance(term, Term)}

    def _rank(self, term: Int) -> tuple[int, int]:
        if not isinstance(term, Term) or not is_named(term):
            return (1, 0) if not isinstance(term, Term) or not term.args else (9, term.key)
        origin = origin_of(term)
        if origin.source is not Source.PAYLOAD:
            return 2, term.key
        through = term.args[0]
        return (0 if through is self_id() else 3 if self._rank(through)[0] == 0 else 4), term.key

    def best(self, value: Value) -> Erased:
        """The same value, by the input that names it best."""
        match value:
            case Numeric(Term() as units, scale):
                return Numeric(self._best.get(units, units), scale)
            case ContractId(Term() as id_):
                return ContractId(self._best.get(id_, id_))
        return self._best.get(value, value) if isinstance(value, Term) else value

    def is_same(self, a: Value, b: Value, site: Site | None = None) -> bool:
        """With a site, the prover may be asked too."""
        if a is None or b is None:
            return False
        alike = equal(self.best(a), self.best(b))
        return self.simplified(alike) is True or (site is not None and self.holds(alike, site))

    # Words

    def spell(self, value: Value, type_: Type, site: Site) -> Text | None:
        self._site = site
        for candidate in dict.fromkeys([self.best(value), value]):
            self.speller.begin()
            try:
                return value_of(self.speller, candidate, type_, site.loops)
            except CannotSay:
                continue
        return None

    def spell_guard(self, site: Site) -> Text | bool | None:
        """None if it has no words."""
        self._site = TOP
        self.speller.begin()
        try:
            return self.speller.condition(self.simplified(site.guard), site.loops)
        except CannotSay:
            return None

    def at_top(self) -> Speller:
        self._site = TOP
        self.speller.begin()
        return self.speller

    # What the runs do

    def opened(self, items: Segments, site: Site = TOP) -> Iterator[tuple[Any, Site]]:
        """Each item, at the shared index of each loop around it."""
        for item in items:
            if type(item) is When:
                guard = self.simplified(all_([site.guard, item.guard]))
                yield from self.opened(item.items, Site(site.loops, guard)) if guard is not False else ()
            elif type(item) is Repeat:
                loop = self.speller.places.loop(item.lo, item.hi, site.loops)
                yield from self.opened(body_at(item, loop.index), Site((*site.loops, loop), site.guard))
            else:
                yield item, site

    def _below(self, effects: Segments, site: Site) -> Iterator[tuple[Any, Site]]:
        for node, here in self.opened(effects, site):
            if type(node) is not Rollback:
                yield node, here
                yield from self._below(getattr(node, "children", ()), here)

    @cached_property
    def actions(self) -> list[tuple[Any, Site]]:
        """Those that are not rolled back."""
        return list(self._below(self.summary.effects, TOP))


def _equated(fact: Term) -> tuple[Int, Int] | None:
    match fact.data:
        case (1, -1), 0:
            return fact.args[0], fact.args[1]
        case (1,), constant if is_named(fact.args[0]):
            return fact.args[0], constant
    return None
