"""Refuting a formula with measures, by stating their definitions where a model breaks them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from certs.terms import APP, Bool, Scalar, Term, all_, conjuncts, subterms
from damlsec.claims.hints import Hint, Instance, Invariant
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Kind, all_symbols
from damlsec.prover.budget import Budget, Exhausted
from damlsec.prover.decide import Effort, Sat, Solver, Unsat
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.instances import Candidate, Instances, View, kind_of
from damlsec.prover.induction.slicing import NONLINEAR, Slice
from damlsec.prover.smt.models import Model
from damlsec.prover.smt.relevance import justify

Lessons = dict[Hint, Term | None]
"""Hints, each with a term: its fact matters in a model in which that term does. With None, in all."""
Place = tuple[Term, int | None]
"""A measure, and the value of an index in a model."""

_PER_ROUND = 40
_MAX_WIDENINGS = 5
_MAX_ACTIVE = 20_000
_ALIASES = 3
_STEPS_TO_READ, _READ_FOR_FREE = 30, 10_000
"""Each term of a huge goal costs steps, or a search could read it again and again within its budget."""


class TurnOver(Exception):
    """The search may go on later, from what it has learnt."""


def _size(measure: Term) -> int:
    meaning = measures.definition(measure)
    return sum(1 for _ in subterms(meaning.bodies)) if meaning else 0


def _is_nonlinear(fact: Bool) -> bool:
    return any(term.op in NONLINEAR for term in subterms((fact,)))


def _occasion(hint: Instance, view: View) -> Term:
    """The term that an instance is learnt for: its index, its measure, or the search that that answers."""
    if isinstance(hint.position, Term) and hint.position in view.active:
        return hint.position
    if hint.position is None and kind_of(hint.measure) is Kind.LAST and hint.measure not in view.active:
        return measures.sibling(hint.measure, Kind.ANY)
    return hint.measure


class Refuter:
    """One slice of a goal on one growing solver. `facts` has each hint that the solver was given."""

    def __init__(self, goal: Goal, slice_: Slice, budget: Budget) -> None:
        self.goal, self.slice, self.budget = goal, slice_, budget
        self.effort = Effort()
        """What one query may take."""
        self.turn_ends = 0
        """How much of the budget may be spent before another search has a turn."""
        self.assumed: Sequence[Bool] = ()
        """Those of the goal's assumptions that hold for now."""
        located = all_symbols([*goal.own, *goal.assumptions, *goal.hypotheses])
        self.instances = Instances(slice_, located)
        self.hypotheses = [slice_.weaken(hypothesis) for hypothesis in goal.hypotheses]
        self.facts: dict[Hint, Bool] = {}
        self.reasons: Lessons = {}
        """Every hint, with the term that it was learnt for."""
        self.lessons: Lessons = {}
        """The invariants and the unfoldings of their steps, which other slices can start from."""
        self._about: dict[Term | None, list[Bool]] = {}
        self._tried: dict[Instance, Bool] = {}
        self._solver, self._signs, self._met = Solver(), 0, set[Term]()
        self._solver.add(self._as_stated(all_(goal.own)), goal=True)
        self._solver.add(self._as_stated(all_(self.hypotheses)))
        budget.steps -= _STEPS_TO_READ * max(len(self._met) - _READ_FOR_FREE, 0)

    @property
    def own(self) -> list[Bool]:
        """The formulas that the search starts from."""
        return [*self.goal.own, *self.assumed]

    def _as_stated(self, formula: Bool) -> Bool:
        """The formula as the solver gets it, which also gets what is known of its terms."""
        for term in subterms((formula,), self._met.__contains__):
            self._met.add(term)
            if term.op is APP and (fact := self.goal.input_fact(term)) is not True:
                self._solver.add(self.slice.linear(fact))
        stated: Bool = self.slice.linear(formula)
        for axiom in self.slice.axioms[self._signs :]:
            self._solver.add(axiom)
        self._signs = len(self.slice.axioms)
        return stated

    def learn(self, hint: Hint, about: Term | None) -> None:
        if hint not in self.facts:
            self.facts[hint] = fact = self._fact(hint) if isinstance(hint, Instance) else hint.fact()
            self.reasons[hint] = about
            self._about.setdefault(about, []).append(fact)
            self._solver.add(self._as_stated(fact))
            if isinstance(hint, Invariant) or about is None or about in self.instances.invariants:
                self.lessons[hint] = about
            if isinstance(hint, Invariant):
                self.instances.add_invariant(hint.first_failure())

    def used_hints(self) -> list[Hint]:
        """Those that the last refutation rests on."""
        left, used = self._solver.used_facts(), []
        for hint, fact in self.facts.items():
            if parts := left.intersection(conjuncts(self.slice.linear(fact))):
                left -= parts
                used.append(hint)
        return used

    def core(self, hints: Sequence[Hint], kept: Sequence[int]) -> Sequence[Hint]:
        """Those of the hints that a new refutation needs, given the assumptions that `kept` indexes."""
        new = Refuter(self.goal, self.slice, self.budget)
        new._solver.effort = replace(self.effort, solvers=False)
        for index in kept:
            new._solver.add(new._as_stated(self.goal.assumptions[index]), goal=True)
        outcome = new._solver.check([new._as_stated(self.facts[hint]) for hint in hints])
        return [hints[index] for index in outcome.core] if isinstance(outcome, Unsat) else hints

    def refute(self, goals: Sequence[Bool], assumptions: Sequence[Bool] = ()) -> View | Unsat:
        """A model that no instance within reach rules out, or a core that indexes `assumed` first.

        The search starts from `goals`, which are among `own` or the `assumptions`.
        """
        exact = False
        while True:
            if self.budget.spent >= self.turn_ends:
                raise TurnOver
            steps = min(self.budget.steps, self.effort.steps // (4 if exact else 1))
            self._solver.effort = replace(self.effort, steps=steps, solvers=False)
            stated = [self._as_stated(each) for each in (*self.assumed, *assumptions)]
            outcome = self._solver.check(stated, exact=exact)
            self.budget.spend(self._solver.spent)
            if isinstance(outcome, Unsat):
                return outcome
            if isinstance(outcome, Sat):
                view = self._view(outcome.model, goals, outcome.exact)
            elif outcome.candidate is not None:
                view = self._view(outcome.candidate, goals, False)
            else:
                raise Exhausted(outcome.reason)
            if self.goal.is_lemma:
                self.budget.spend(200 + 8 * len(view.active) + 3 * len(view.context))
                return view
            if self._improve(view):
                exact = False
            elif view.exact or exact:
                return view
            else:
                exact = True

    def _view(self, found: Model, goals: Sequence[Bool], exact: bool) -> View:
        model = self.slice.model(found)
        active = self._closure(model, [*goals, *self._about.get(None, ())], {})
        return View(model, active, self._closure(model, [*self.hypotheses, *self.own], {}), exact)

    def _closure(self, model: Model, roots: Sequence[Scalar], found: dict[Term, None]) -> dict[Term, None]:
        while roots:
            before = len(found)
            justify(model, roots, found)
            roots = [fact for term in list(found)[before:] for fact in self._about.get(term, ())]
        return found

    def _fact(self, hint: Instance) -> Bool:
        if hint not in self._tried:
            self._tried[hint] = self.slice.weaken(hint.fact())
            # This must not end the search, or it would resume with an invariant but not its steps.
            self.budget.steps -= 100 + 15 * _size(hint.measure)
        return self._tried[hint]

    def _improve(self, view: View) -> bool:
        """Widen the circle of relevant terms until some instance is false in the model.

        An instance may be true only because a measure inside it has an impossible value, or because
        the model is wrong about products.
        """
        seen: set[Place] = set()
        for widening in range(_MAX_WIDENINGS):
            size, satisfied = len(view.active), list[Bool]()
            self.budget.spend(200 + 8 * size + 3 * len(view.context))
            for tier in self.instances.candidates(view):
                if self._learn_broken(view, tier, seen, satisfied, view.exact or widening > 0):
                    return True
            self._closure(view.model, satisfied, view.active)
            self._closure(view.model, list(self.instances.neighbours(view)), view.active)
            if len(view.active) == size or len(view.active) > _MAX_ACTIVE:
                break
        return False

    def _learn_broken(
        self,
        view: View,
        tier: Sequence[Candidate],
        seen: set[Place],
        satisfied: list[Bool],
        trusts_products: bool,
    ) -> bool:
        known = len(self.facts)
        for measure, positions in tier:
            place = measure, None if positions[0] is None else view.model(positions[0])
            hints = [Instance(measure, position) for position in positions]
            if place in seen or all(hint in self.facts for hint in hints[:_ALIASES]):
                continue
            seen.add(place)
            fact = self._fact(hints[0])
            if view.model(fact) and (trusts_products or not _is_nonlinear(fact)):
                satisfied.append(fact)
                continue
            for hint in [hint for hint in hints if hint not in self.facts][:_ALIASES]:
                self.learn(hint, _occasion(hint, view))
            if len(self.facts) >= known + _PER_ROUND:
                break
        return len(self.facts) > known
