"""The successful runs of one choice, or those of them in one case, as drafting looks at them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from certs.terms import AND, NOT, Bool, Int, Term, all_, conjuncts, implies, not_, rebuild, subterms
from damlsec.drafting.powers.depths import Depths
from damlsec.drafting.powers.glances import Glances, has_kind, has_measure
from damlsec.drafting.powers.work import PER_WORD, Work
from damlsec.drafting.spelling.numbers import Loops
from damlsec.drafting.spelling.places import is_named, rank
from damlsec.drafting.spelling.shapes import sides_of
from damlsec.drafting.spelling.speller import Speller
from damlsec.drafting.spelling.text import CannotSay, Text
from damlsec.drafting.spelling.values import value_of
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Rollback
from damlsec.engine.values import measures
from damlsec.engine.values.data import ContractId, Erased, Numeric, Repeat, Segments, Value, When
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.rewriting import body_at
from damlsec.lf.syntax import Type
from damlsec.prover.decide import Effort
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.turns import Refuted, Turns, enough_hints

_SHORT_SEARCH, _MAX_SEARCHES = 60_000, 40
_SECONDS = 60.0
"""A last resort: it is the steps that end a search, so that a draft is the same on every machine."""


class Outcome(NamedTuple):
    is_proved: bool
    ran_out: bool


@dataclass(frozen=True, slots=True)
class Site:
    """Where in a run something happens: in these loops, and under this guard."""

    loops: Loops = ()
    guard: Bool = True


TOP = Site()


class Scene:
    """`assumed` holds in the runs: that some interfaces are closed, and which case this is.

    Without `succeeds`, the runs that fail are among them.
    """

    def __init__(
        self, summary: Summary, assumed: Sequence[Bool], work: Work | None = None, *, succeeds: bool = True
    ) -> None:
        self.work = work or Work()
        self.summary, self.world, self.assumed = summary, summary.world, assumed
        self.premise = all_([summary.success if succeeds else True, *assumed])
        self.facts = conjuncts(self.premise)
        self._values: dict[Any, Any] = dict.fromkeys(self.facts, True) | dict.fromkeys(
            map(not_, self.facts), False
        )
        self._glances = Glances(self.premise, self.work)
        self._searched: dict[Bool, bool] = {}
        self._site = TOP
        self.speller = Speller(summary, self._known)
        self.depths = Depths(self.premise, lambda formula: self.proves(formula, _SHORT_SEARCH).is_proved)
        self.speller.places.depth_of = self.depths.of

    # What is true of the runs

    def simplified(self, formula: Bool) -> Bool:
        """With the facts put in, as far as connectives go."""
        done = self._values
        for term in subterms((formula,), lambda term: term in done or term.op not in (AND, NOT)):
            done[term] = rebuild(term, [done.get(arg, arg) for arg in term.args])
        found: Bool = done.get(formula, formula)
        return found

    def _claim(self, formula: Bool, site: Site) -> Bool:
        ranges = [measures.within(loop.lo, loop.index, loop.hi) for loop in site.loops]
        return self.simplified(implies(all_([site.guard, *ranges]), formula))

    def holds(self, formula: Bool, site: Site = TOP) -> bool:
        """Whether a glance shows that it is true in every run, wherever the site is reached."""
        claim = self._claim(formula, site)
        return self._glances.show(claim, site.loops) if isinstance(claim, Term) else claim

    def holds_throughout(self, formula: Bool, loops: Loops = ()) -> bool:
        """The same of a formula that may speak of all the items of some lists."""

        def holds(part: Bool) -> bool:
            if not isinstance(part, Term) or part.op is not NOT or not has_kind(part.args[0], Kind.ANY):
                return self.holds(part, Site(loops))
            search = part.args[0]
            loop = self.speller.places.loop(search.args[0], search.args[1], loops)
            return self.holds_throughout(not_(measures.bodies_at(search, loop.index)[0]), (*loops, loop))

        return all(map(holds, conjuncts(self.simplified(formula))))

    def is_shown(self, formula: Bool, site: Site = TOP, kinds: Sequence[Kind] = tuple(Kind)) -> bool:
        """As `holds`, and with a short search for invariants if the formula has a measure of these kinds."""
        if self.holds(formula, site):
            return True
        claim = self._claim(formula, site)
        may_search = claim not in self._searched and len(self._searched) < _MAX_SEARCHES
        if may_search and has_measure(formula, kinds):
            self._searched[claim] = self.proves(claim, _SHORT_SEARCH).is_proved
        return self._searched.get(claim, False)

    def proves(self, formula: Bool, steps: int) -> Outcome:
        claim = self.simplified(formula)
        if not isinstance(claim, Term):
            return Outcome(claim, False)
        turns = Turns(Goal(implies(self.premise, claim), self.premise), {})
        found = turns.refute((), Effort(steps, solvers=False, seconds=_SECONDS), steps, _SECONDS)
        self.work.spend(turns.budget.spent)
        if isinstance(found, Refuted):
            self.work.proved |= dict.fromkeys(product([self.premise], conjuncts(claim)), enough_hints(found))
        return Outcome(
            isinstance(found, Refuted), not isinstance(found, Refuted) and 2 * turns.budget.spent > steps
        )

    def _known(self, condition: Bool, path: Bool, loops: Loops) -> bool | None:
        site = Site(loops, all_([self._site.guard, path]))
        return True if self.holds(condition, site) else False if self.holds(not_(condition), site) else None

    # Inputs that the guards make equal

    def _of_first_items(self) -> Iterator[Bool]:
        """What is true of all the items of a list that has some, said of its first. That one has no name."""
        for fact in self.facts:
            if isinstance(fact, Term) and fact.op is NOT and has_kind(search := fact.args[0], Kind.ANY):
                parts = conjuncts(not_(measures.bodies_at(search, 0)[0]))
                equations = list(filter(sides_of, parts))
                if equations and self.holds(measures.within(search.args[0], 0, search.args[1])):
                    yield from equations

    @cached_property
    def _best(self) -> dict[Term, Int]:
        """For each input that a fact equates with others, the one that tells a reader most."""
        groups: dict[Int, list[Int]] = {}
        for fact in (*self.facts, *self._of_first_items()):
            if (pair := sides_of(fact)) and (isinstance(pair[1], Term) or is_named(pair[0])):
                merged = list(dict.fromkeys([each for side in pair for each in groups.get(side, [side])]))
                groups |= dict.fromkeys(merged, merged)
        return {term: min(group, key=rank) for term, group in groups.items() if isinstance(term, Term)}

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
        return self.simplified(alike) is True or (
            site is not None and self.is_shown(alike, site, [Kind.STATE])
        )

    # Words

    def speller_at(self, site: Site, is_noise: Callable[[Bool], bool] = lambda _: False) -> Speller:
        """Ready for another expression, which need be right only where the site's guard holds."""
        self._site = site
        self.work.spend(PER_WORD * self.speller.steps)
        self.speller.begin(is_noise)
        return self.speller

    def spell(self, value: Value, type_: Type, site: Site) -> Text | None:
        for candidate in dict.fromkeys([self.best(value), value]):
            with suppress(CannotSay):
                return value_of(self.speller_at(site), candidate, type_, site.loops)
        return None

    def spell_guard(self, site: Site) -> Text | bool | None:
        """None if it has no words."""
        try:
            return self.speller_at(TOP).condition(self.simplified(site.guard), site.loops)
        except CannotSay:
            return None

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
