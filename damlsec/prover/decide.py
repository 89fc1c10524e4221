"""Satisfiability and validity of closed, quantifier-free formulas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from certs.proofs import encode
from certs.terms import Bool, Term, not_
from damlsec.prover.budget import Exhausted
from damlsec.prover.external import solvers
from damlsec.prover.smt import trace
from damlsec.prover.smt.clauses import negate
from damlsec.prover.smt.models import Model
from damlsec.prover.smt.prover import Prover


@dataclass(frozen=True, slots=True)
class Effort:
    """`steps` bounds the inner prover. `seconds` bounds the solvers, and is its last resort."""

    steps: int = 1_000_000
    solvers: bool = True
    seconds: float = 10.0


@dataclass(frozen=True, slots=True)
class Sat:
    """Unless `exact`, the model may be wrong about products and quotients."""

    model: Model
    exact: bool = True


@dataclass(frozen=True, slots=True)
class Unsat:
    """`core` indexes the optional formulas, or the assumptions, that the refutation used."""

    core: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class GaveUp:
    """`candidate` is the last model that was wrong only about products and quotients."""

    reason: str
    candidate: Model | None = None


@dataclass(frozen=True, slots=True)
class Proof:
    data: bytes
    provers: tuple[str, ...]


Outcome: TypeAlias = Sat | Unsat | GaveUp
DEFAULT_EFFORT = Effort()
_STEPS_FOR_A_LEMMA = 50_000


class Solver:
    """A growing conjunction. Each check has the whole effort, and keeps what earlier ones learnt."""

    def __init__(self, effort: Effort = DEFAULT_EFFORT) -> None:
        self.effort = effort
        self.spent = 0
        """The steps that the last check took."""
        self._prover = Prover()

    def add(self, formula: Bool, *, goal: bool = False) -> None:
        """The search starts from the goals, and looks at other formulas when a model breaks them."""
        self._prover.add(formula, goal)

    def check(self, assumptions: Sequence[Bool] = (), *, exact: bool = True) -> Outcome:
        places: dict[Term, int] = {}
        self.spent, self._prover.blame = 0, None
        for index, assumption in enumerate(assumptions):
            if isinstance(assumption, Term):
                places.setdefault(assumption, index)
            elif not assumption:
                return Unsat((index,))
        outcome = _search(self._prover, places, self.effort, exact)
        self.spent = self._prover.budget.spent
        if isinstance(outcome, GaveUp) and self.effort.solvers:
            answer = solvers.consult([*self._prover.facts, *places], self.effort.seconds)
            if isinstance(answer, Model):
                return Sat(answer)
            if answer is not None:
                return Unsat(tuple(sorted(places[formula] for formula in answer.core if formula in places)))
        return outcome

    def used_facts(self) -> set[Bool]:
        """The conjuncts of the added formulas that the inner prover's last refutation rests on."""
        blame = self._prover.blame
        return set() if blame is None else trace.givens(self._prover, blame)


def _search(prover: Prover, assumptions: dict[Term, int], effort: Effort, exact: bool = True) -> Outcome:
    prover.budget.grant(effort.steps, effort.seconds)
    try:
        refutation = prover.check(list(assumptions), exact)
    except Exhausted as stop:
        return GaveUp(str(stop), prover.model)
    if refutation is not None:
        return Unsat(tuple(sorted({assumptions[negate(literal)] for literal in refutation.literals})))
    assert prover.model is not None
    return Sat(prover.model, prover.is_exact)


def solve(
    required: Sequence[Bool],
    optional: Sequence[Bool] = (),
    effort: Effort = DEFAULT_EFFORT,
    *,
    exact: bool = True,
) -> Outcome:
    """Whether all the formulas can hold together. The first that is required is the goal."""
    solver = Solver(effort)
    for index, formula in enumerate(required):
        solver.add(formula, goal=index == 0)
    return solver.check(optional, exact=exact)


def _proof(condition: Bool, prover: Prover, *provers: str) -> Proof:
    assert prover.refutation is not None
    return Proof(encode(condition, trace.steps(prover, prover.refutation)), provers)


def rebuild(
    condition: Bool, refutation: solvers.Refutation, effort: Effort = DEFAULT_EFFORT
) -> Proof | GaveUp:
    """Derive the lemmas of cvc5's refutation one by one, and then refute its core with them."""
    prover = Prover()
    prover.budget.grant(0, effort.seconds)
    lemmas = prover.adopt(refutation.lemmas, _STEPS_FOR_A_LEMMA)
    for fact in refutation.core:
        prover.add(fact, awake=True)
    prover.agenda += lemmas
    generous = replace(effort, steps=max(effort.steps, DEFAULT_EFFORT.steps))
    if isinstance(_search(prover, {}, generous), Unsat):
        return _proof(condition, prover, "inner", "cvc5")
    return GaveUp("cvc5 found a proof, but it could not be rebuilt as kernel steps")


def prove(condition: Bool, effort: Effort = DEFAULT_EFFORT) -> Proof | Sat | GaveUp:
    """A proof for the kernel, or a model in which the condition is false."""
    if condition is True:
        return Proof(encode(condition, []), ("inner",))
    prover = Prover()
    prover.add(not_(condition))
    outcome = _search(prover, {}, effort)
    if isinstance(outcome, Unsat):
        return _proof(condition, prover, "inner")
    if isinstance(outcome, GaveUp) and effort.solvers:
        answer = solvers.consult(prover.facts, effort.seconds, lemmas=True)
        if answer is not None:
            return Sat(answer) if isinstance(answer, Model) else rebuild(condition, answer, effort)
    return outcome
