"""Refuting a formula with measures, by stating their definitions where a model breaks them.

The search starts from the terms of the claim and works outwards, since most of what a choice
checks has nothing to do with any one claim.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from time import process_time

from certs.models import Model
from certs.terms import (
    APP,
    Bool,
    Int,
    Symbol,
    Term,
    all_,
    app,
    linear,
    sub,
    subterms,
)
from damlsec.conditions.claims import Claim
from damlsec.conditions.hints import Hint, Instance, Invariant
from damlsec.conditions.verification import input_fact
from damlsec.engine import measures
from damlsec.engine.measures import Kind
from damlsec.prover.decide import Effort, GaveUp, Sat, Solver, Unsat
from damlsec.prover.lenses import NONLINEAR, Lens, all_symbols
from damlsec.prover.relevance import justify
from damlsec.prover.triggers import Triggers, ground_operands

_MAX_GENERATION = 4
_PER_ROUND = 40
_MAX_WIDENINGS = 5
_MAX_ACTIVE = 20_000
_ALIASES = 3
_WITNESSES = (Kind.FIRST, Kind.LAST)


class OutOfBudget(Exception):
    pass


@dataclass(slots=True)
class Budget:
    """A step is about a microsecond, as in the inner prover. The clock is a last resort."""

    steps: int
    seconds: float
    spent: int = 0
    _started: float = field(default_factory=process_time)

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.steps:
            raise OutOfBudget("the search for invariants ran out of steps")
        if process_time() - self._started > self.seconds:
            raise OutOfBudget("the search for invariants ran out of time")


@dataclass(slots=True)
class View:
    """A model, the terms that the claim depends on in it, and those that the hypotheses do."""

    model: Model
    active: dict[Term, None]
    context: dict[Term, None]
    exact: bool


def kind_of(term: Term) -> Kind | None:
    meaning = measures.definition(term)
    return meaning and meaning.kind


def _size(measure: Term) -> int:
    meaning = measures.definition(measure)
    return sum(1 for _ in subterms(meaning.bodies)) if meaning else 0


def _is_nonlinear(fact: Bool) -> bool:
    return any(term.op in NONLINEAR for term in subterms((fact,)))


@dataclass(slots=True)
class Refuter:
    """`own` are the formulas of the negated claim, and `hypotheses` those of the choice."""

    own: Sequence[Bool]
    hypotheses: Sequence[Bool]
    lens: Lens
    effort: Effort
    budget: Budget
    claim: Claim
    solver: Solver = field(init=False)
    facts: dict[Hint, Bool] = field(default_factory=dict)
    _about: dict[Term | None, list[Bool]] = field(default_factory=dict)
    _generations: dict[Term, int] = field(default_factory=dict)
    invariants: list[Term] = field(default_factory=list)
    _symbols: set[Symbol] = field(init=False)
    """A search that is not among these is only a witness, and that it is the first does not matter."""
    _signs: int = 0
    lessons: list[tuple[Hint, Term | None]] = field(default_factory=list)
    """The invariants and the unfoldings of their steps, which a later search can start from."""
    _axioms: dict[Term, None] = field(default_factory=dict)
    _tried: dict[Instance, Bool] = field(default_factory=dict)
    triggers: Triggers = field(default_factory=Triggers)

    def __post_init__(self) -> None:
        self.solver = Solver(self.effort)
        self._symbols = all_symbols([*self.own, *self.hypotheses])
        self.hypotheses = [self.lens.weaken(hypothesis) for hypothesis in self.hypotheses]
        self._state(all_(self.own), goal=True)
        for hypothesis in self.hypotheses:
            self._state(hypothesis)

    def _as_stated(self, formula: Bool) -> Bool:
        """The formula as the solver gets it, which also gets what is known of its terms."""
        for term in subterms((formula,), self._axioms.__contains__):
            self._axioms[term] = None
            if term.op is APP and (fact := input_fact(self.claim, term)) is not True:
                self.solver.add(self.lens.linear(fact))
        stated = self.lens.linear(formula)
        for axiom in self.lens.axioms[self._signs :]:
            self.solver.add(axiom)
        self._signs = len(self.lens.axioms)
        return stated

    def _state(self, fact: Bool, goal: bool = False) -> None:
        self.solver.add(self._as_stated(fact), goal=goal)

    def learn(self, hint: Hint, about: Term | None) -> None:
        """The fact matters wherever the term `about` does."""
        if hint not in self.facts:
            self.facts[hint] = fact = self._fact(hint) if isinstance(hint, Instance) else hint.fact()
            self._about.setdefault(about, []).append(fact)
            self._state(fact)
            if isinstance(hint, Invariant) or about is None or about in self.invariants:
                self.lessons.append((hint, about))
            if isinstance(hint, Invariant):
                self.invariants.append(hint.first_failure())
                self._symbols.add(self.invariants[-1].data)

    def core(self, hints: Sequence[Hint]) -> list[Hint] | None:
        """Those of the hints that a refutation needs."""
        self.solver, self._signs, self._axioms = Solver(self.effort), 0, {}
        self._state(all_(self.own), goal=True)
        self._state(all_(self.hypotheses))
        outcome = self.solver.check([self._as_stated(self.facts[hint]) for hint in hints])
        return [hints[index] for index in outcome.core] if isinstance(outcome, Unsat) else None

    def refute(self, goals: Sequence[Bool], assumptions: Sequence[Bool] = ()) -> View | Unsat:
        """A view of a model that no instance within reach rules out. `goals` must follow from what is stated and assumed."""
        exact = False
        while True:
            left = self.budget.steps - self.budget.spent
            self.solver.effort = replace(
                self.effort, steps=min(left, self.effort.steps // (4 if exact else 1))
            )
            outcome = self.solver.check([self._as_stated(each) for each in assumptions], exact=exact)
            self.budget.spend(self.solver.spent)
            if isinstance(outcome, Unsat):
                return outcome
            model = outcome.model if isinstance(outcome, Sat) else outcome.candidate
            if model is None:
                assert isinstance(outcome, GaveUp)
                raise OutOfBudget(outcome.reason)
            view = self._view(self.lens.model(model), goals, isinstance(outcome, Sat) and outcome.exact)
            if self._improve(view):
                exact = False
            elif view.exact or exact:
                return view
            else:
                exact = True

    def _view(self, model: Model, goals: Sequence[Bool], exact: bool) -> View:
        return View(
            model,
            self._closure(model, [*goals, *self._about.get(None, ())], {}),
            self._closure(model, [*self.hypotheses, *self.own], {}),
            exact,
        )

    def _closure(
        self, model: Model, roots: Sequence[Bool | Int], found: dict[Term, None]
    ) -> dict[Term, None]:
        while roots:
            before = len(found)
            justify(model, roots, found)
            roots = [fact for term in list(found)[before:] for fact in self._about.get(term, ())]
        return found

    def generation(self, position: Int) -> int:
        """How many witnesses deep an index is."""
        if not isinstance(position, Term):
            return 0
        known = self._generations
        for term in subterms((position,), known.__contains__):
            inner = max([known[arg] for arg in term.args if isinstance(arg, Term)], default=0)
            known[term] = inner + (term.op is APP and kind_of(term) in _WITNESSES)
        return known[position]

    def _fact(self, hint: Instance) -> Bool:
        if hint not in self._tried:
            self._tried[hint] = self.lens.weaken(hint.fact())
            self.budget.spend(100 + 15 * _size(hint.measure))
        return self._tried[hint]

    def _improve(self, view: View) -> bool:
        """Widen the circle of relevant terms until some instance is false in the model.

        An instance may be true only because a measure inside it has an impossible value, or because
        the model is wrong about products.
        """
        seen: set[tuple[Term, int | None]] = set()
        for widening in range(_MAX_WIDENINGS):
            added, size = 0, len(view.active)
            self.budget.spend(200 + 8 * size + 3 * len(view.context))
            satisfied = []
            for measure, positions in self._candidates(view):
                place = measure, positions[0] if positions[0] is None else view.model(positions[0])
                hints = [Instance(measure, position) for position in positions]
                if place in seen or all(hint in self.facts for hint in hints[:_ALIASES]):
                    continue
                seen.add(place)
                fact = self._fact(hints[0])
                if view.model(fact) and (view.exact or widening or not _is_nonlinear(fact)):
                    satisfied.append(fact)
                    continue
                for hint in [hint for hint in hints if hint not in self.facts][:_ALIASES]:
                    about = hint.position if hint.position in view.active else measure
                    self.learn(hint, about)  # type: ignore[arg-type]
                    added += 1
                if added >= _PER_ROUND:
                    break
            if added:
                return True
            self._closure(view.model, satisfied, view.active)
            self._widen(view)
            if len(view.active) == size or len(view.active) > _MAX_ACTIVE:
                break
        return False

    def _widen(self, view: View) -> None:
        """Take in the hypotheses' measures that look at the same lists, or that share an operand."""
        searched = {
            trigger for term in view.active if kind_of(term) for trigger, _, _ in self.triggers.patterns(term)
        }
        searched |= set(ground_operands(view.active))
        atoms = {term for term in view.active if not term.is_bool}
        related: list[Bool | Int] = []
        for term in view.context:
            if term in view.active:
                continue
            if kind_of(term):
                if (
                    any(trigger in searched for trigger, _, _ in self.triggers.patterns(term))
                    or term.args[-1] in atoms
                ):
                    related.append(term)
            elif term.is_bool and term.op is not APP and any(arg in atoms for arg in term.args):
                related.append(term)
        self._closure(view.model, related, view.active)

    def _candidates(self, view: View) -> Iterator[tuple[Term, Sequence[Int | None]]]:
        """Measures, each with some indices that are equal in the model, the plainest first."""
        model, active = view.model, view.active
        ground = ground_operands(active)
        mine = [term for term in active if term.op is APP and kind_of(term) and self.lens.matters(term)]
        witnesses: dict[int, list[Term]] = {}
        for term in mine:
            if kind_of(term) is not Kind.ANY or model(term):
                yield term, [None]
            if kind_of(term) in _WITNESSES:
                witnesses.setdefault(model(term.args[1]), []).append(term)
        others = [t for t in view.context if t.op is APP and kind_of(t) is Kind.ANY and self.lens.matters(t)]
        for term in dict.fromkeys([*mine, *others, *self.invariants]):
            kind = kind_of(term)
            if kind in (Kind.SUM, Kind.STATE):
                yield from _unfoldings(term, model)
            elif term.data in self._symbols if kind is not Kind.ANY else not model(term):
                lo, hi = term.args[:2]
                positions = list(self.triggers.positions(term, ground))
                if not self.triggers.patterns(term):
                    positions += witnesses.get(model(hi), ())
                by_value = self._by_value(model, positions, lo, hi)
                if not by_value and (positions or term in active):
                    by_value = self._by_value(model, [lo, sub(hi, 1)], lo, hi)
                yield from [(term, equal) for equal in by_value]

    def _by_value(self, model: Model, positions: Sequence[Int], lo: Int, hi: Int) -> list[list[Int]]:
        found: dict[int, list[Int]] = {}
        for position in sorted(dict.fromkeys(positions), key=self.generation):
            if model(lo) <= model(position) < model(hi) and self.generation(position) <= _MAX_GENERATION:
                found.setdefault(model(position), []).append(position)
        return list(found.values())


def _unfoldings(term: Term, model: Model) -> list[tuple[Term, Sequence[Int]]]:
    """A sum or a recurrence is unfolded at a constant, and one step past an index."""
    steps, start = term.args[0], app(term.data, (0, *term.args[1:]))
    if isinstance(steps, int):
        return [(start, [position]) for position in range(min(steps, 3))]
    return [(start, [sub(steps, 1)])] if linear(steps)[1] > 0 and model(steps) > 0 else []
