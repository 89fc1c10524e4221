"""Refuting the negation of a goal, in narrow slices of its hypotheses and in the whole by turns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import islice

from certs.terms import AND, NOT, Bool, Term, all_, app, conjuncts, not_, subterms, symbol
from damlsec.claims.hints import Hint, Instance
from damlsec.engine.values import measures
from damlsec.prover.budget import Budget, Exhausted
from damlsec.prover.decide import Effort, Unsat
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.instances import kind_of
from damlsec.prover.induction.invariants import InvariantSearch, is_about_probe
from damlsec.prover.induction.lemmas import by_lemmas
from damlsec.prover.induction.openings import of_every_call, of_products
from damlsec.prover.induction.pairings import pairings
from damlsec.prover.induction.refuter import Lessons, Refuter, TurnOver
from damlsec.prover.induction.slicing import Slice, lemma_slice, narrow_slices, whole_slice

_FIRST_TURN = 250_000
_MANY = 16
"""A claim with so many measures is taken in parts from the start."""
_MOST_PAIRINGS, _STEPS_TO_PAIR = 6, 2_000_000


@dataclass(frozen=True, slots=True)
class Refuted:
    """`used` indexes the assumptions that the refutation rests on, and `refuter` has its hints."""

    used: tuple[int, ...]
    refuter: Refuter
    hints: Sequence[Hint]


@dataclass(frozen=True, slots=True)
class Stuck:
    """`kind` is `loop` if a measure may be to blame, `solver` if a prover gave up, and else `model`."""

    kind: str
    message: str


UNMODELLED = Stuck("model", "it fails for some value of a function that is not modelled")
_NO_INVARIANT = Stuck("loop", "no invariant was found that shows it")
_NONLINEAR = Stuck("solver", "the arithmetic is nonlinear")


def _measures_in(formula: Bool) -> int:
    return sum(1 for term in subterms((formula,)) if measures.definition(term))


def _cases(formulas: Sequence[Bool]) -> Iterator[list[Bool]]:
    """The ways in which some formulas can all hold, by the disjunction that has the most measures, if any."""
    choices = [f for f in formulas if isinstance(f, Term) and f.op is NOT and f.args[0].op is AND]
    widest = max(choices, key=_measures_in, default=None)
    if widest is not None and _measures_in(widest) > 1:
        others = [each for each in formulas if each is not widest]
        yield from ([*others, *conjuncts(not_(part))] for part in widest.args[0].args)


def _aside() -> Term:
    """What the hints of a pairing are learnt for. No claim has this term, so they distract no search."""
    return app(symbol("a lemma", is_bool=True))


def _taught_by(found: Refuted) -> Lessons:
    """The hints of a refutation, after every invariant and pairing whose measures they may name."""
    naming = [hint for hint in found.refuter.facts if not isinstance(hint, Instance)]
    usable = [hint for hint in (*naming, *found.hints) if not is_about_probe(hint)]
    return {hint: found.refuter.reasons[hint] for hint in usable}


def enough_hints(found: Refuted) -> list[Hint]:
    """Hints from which one query refutes the goal. One that is about a probe stands for any of the others."""
    if any(map(is_about_probe, found.hints)):
        return [hint for hint in found.refuter.facts if not is_about_probe(hint)]
    return list(_taught_by(found))


class Turns:
    """A narrow slice may lack a fact and the whole may drown in them, so two searches take turns.

    Every search is kept, so a later call with more steps or fewer assumptions goes on from what
    the earlier ones learnt.

    A claim of many parts is harder than they are one by one. If a first turn does not settle it, each
    part gets a search of its own, and the whole starts again from their hints.
    """

    def __init__(self, goal: Goal, lessons: Lessons, whole: Turns | None = None) -> None:
        self.goal, self.lessons = goal, dict(lessons)
        if whole is None and goal.has_measures and not goal.is_lemma:
            self.lessons |= dict.fromkeys(of_every_call(goal))
        self._pairings = islice(pairings(goal), 0 if goal.is_aside else _MOST_PAIRINGS)
        self._seconds: float = whole._seconds if whole else 0.0
        self.budget: Budget = whole.budget if whole else Budget(owner="the invariant search")
        self._cases = iter(()) if whole else _cases(goal.own)
        self._part: Turns | None = None
        self._from_parts: Lessons = {}
        self._used: set[int] = set()
        self._needed: Lessons = {}
        self._slices = narrow_slices([*goal.own, *goal.assumptions], goal.hypotheses, goal.small_inputs)
        self._narrow: list[InvariantSearch] = []
        self._whole: InvariantSearch | None = None
        self._winner: InvariantSearch | None = None

    def _search_in(self, slice_: Slice) -> InvariantSearch:
        return InvariantSearch(Refuter(self.goal, slice_, self.budget))

    def _narrow_searches(self) -> Iterator[InvariantSearch]:
        """From the narrowest that is still worth trying."""
        if not self.goal.has_measures:
            return
        start = self._narrow.index(self._winner) if self._winner in self._narrow else 0
        yield from self._narrow[start:]
        for slice_ in self._slices:
            self._narrow.append(self._search_in(slice_))
            yield self._narrow[-1]

    def whole(self) -> InvariantSearch:
        if self._whole is None:
            self._whole = self._search_in(whole_slice())
            for hint in of_products(self.goal):
                self._whole.refuter.learn(hint, None)
        return self._whole

    def refute(self, kept: Sequence[int], effort: Effort, steps: int, seconds: float) -> Refuted | Stuck:
        """With the assumptions that `kept` indexes. `effort` is for one query, and the rest for all."""
        self.budget.grant(steps, seconds)
        self._seconds = seconds
        try:
            found = self._alternate(kept, effort)
            return (isinstance(found, Stuck) and self._by_pairing(kept, effort)) or found
        except Exhausted as stop:
            return Stuck("solver", str(stop))

    def _alternate(self, kept: Sequence[int], effort: Effort) -> Refuted | Stuck:
        steps = _FIRST_TURN
        if self.goal.is_lemma:
            chase = self._search_in(lemma_slice([*self.goal.own, *self.goal.assumptions], self.goal.fields))
            return self._take_turn(chase, kept, effort, self.budget.steps) or _NO_INVARIANT
        if self._winner is not None and self._winner is self._whole:
            found = self._take_turn(self._winner, kept, effort, steps)
            if found is not None:
                return found
        if _measures_in(all_(self.goal.own)) >= _MANY and (found := self._by_parts(kept, effort)) is not None:
            return found
        for narrow in self._narrow_searches():
            while (found := self._take_turn(narrow, kept, effort, steps)) is None:
                if (found := self._by_parts(kept, effort) or self._by_pairing(kept, effort)) is not None:
                    return found
                if (found := self._take_turn(self.whole(), kept, effort, steps // 2)) is not None:
                    return found
                steps *= 2
            if isinstance(found, Refuted):
                return found
        while (found := self._take_turn(self.whole(), kept, effort, steps)) is None:
            steps *= 2
        return found

    def _next_part(self) -> Turns | None:
        if (own := next(self._cases, None)) is None:
            return None
        goal = copy(self.goal)
        goal.own = own
        return Turns(goal, {h: about for h, about in self._from_parts.items() if about is not _aside()}, self)

    def _by_parts(self, kept: Sequence[int], effort: Effort) -> Refuted | None:
        """None if the goal has no parts, if one is not refuted, or if this has been tried."""
        self._part = self._part or self._next_part()
        while self._part is not None:
            found = self._part._alternate(kept, effort)
            if isinstance(found, Stuck):
                self._part, self._cases, self._from_parts = None, iter(()), {}
                return None
            self._from_parts |= _taught_by(found)
            self._used.update(found.used)
            self._needed |= dict.fromkeys(found.hints)
            self._part = self._next_part()
        if not self._from_parts:
            return None
        lessons, used, self._from_parts, self._used = self._from_parts, self._used, {}, set()
        return self._put_together(lessons, used, list(self._needed))

    def _put_together(self, lessons: Lessons, used: set[int], hints: Sequence[Hint]) -> Refuted:
        """The refutation that the parts of a proof make, which used these assumptions and hints."""
        self.lessons, self._whole = self.lessons | lessons, None
        refuter = self.whole().refuter
        for hint, about in self.lessons.items():
            refuter.learn(hint, about)
        return Refuted(tuple(sorted(used)), refuter, hints)

    def _by_pairing(self, kept: Sequence[int], effort: Effort) -> Refuted | None:
        """Try each guess at a pairing once, if there are steps enough."""

        def refute(goal: Goal, hints: Sequence[Hint], share: int) -> Refuted | None:
            turns = Turns(goal, dict.fromkeys(hints))
            found = turns.refute(kept, effort, self.budget.steps // share, self._seconds)
            self.budget.spend(turns.budget.spent)
            return found if isinstance(found, Refuted) else None

        while self.budget.steps > _STEPS_TO_PAIR and (guess := next(self._pairings, None)):
            if (shown := by_lemmas(self.goal, guess, refute)) is not None:
                pairs, parts = shown
                lessons: Lessons = dict.fromkeys(
                    [*pairs, *[h for part in parts for h in _taught_by(part)]], _aside()
                )
                hints = dict.fromkeys([*pairs, *[hint for part in parts for hint in part.hints]])
                return self._put_together(lessons, {i for part in parts for i in part.used}, list(hints))
        return None

    def _take_turn(
        self, search: InvariantSearch, kept: Sequence[int], effort: Effort, steps: int
    ) -> Refuted | Stuck | None:
        """None if this search is not over. Raises `Exhausted` if the budget of all of them is."""
        refuter = search.refuter
        search.assume([self.goal.assumptions[index] for index in kept])
        refuter.effort, refuter.turn_ends = effort, self.budget.spent + steps
        try:
            for hint, about in self.lessons.items():
                refuter.learn(hint, about)
            outcome = search.refute(refuter.own)
        except TurnOver:
            return None
        except Exhausted as stop:
            self.budget.check()
            return Stuck("solver", str(stop))
        finally:
            self._pass_on(refuter)
        if isinstance(outcome, Unsat):
            self._winner = search
            return Refuted(tuple([kept[index] for index in outcome.core]), refuter, refuter.used_hints())
        if not outcome.exact:
            return _NONLINEAR
        return _NO_INVARIANT if any(map(kind_of, outcome.active)) else UNMODELLED

    def _pass_on(self, refuter: Refuter) -> None:
        for hint, about in refuter.lessons.items():
            if hint not in self.lessons and not is_about_probe(hint):
                self.lessons[hint] = about


def is_provable(goal: Goal, steps: int, suggested: Sequence[Hint] = (), seconds: float = 20.0) -> bool:
    """Whether the inner prover shows a goal within so many steps. It makes no proof for the kernel.

    False means only that it did not. `seconds` of processor time are a last resort.
    """
    turns = Turns(goal, dict.fromkeys(suggested))
    effort = Effort(steps, solvers=False, seconds=seconds)
    return isinstance(turns.refute(range(len(goal.assumptions)), effort, steps, seconds), Refuted)
