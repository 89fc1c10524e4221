"""Satisfiability and validity of closed, quantifier-free formulas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from certs.models import Model
from certs.proofs import encode
from certs.terms import Bool, Term, not_
from damlsec.prover.inner import trace
from damlsec.prover.inner.clauses import Exhausted, negate
from damlsec.prover.inner.prover import Prover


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


class Solver:
    """A growing conjunction. Each check has the whole effort, and keeps what earlier ones learnt."""

    def __init__(self, effort: Effort = DEFAULT_EFFORT) -> None:
        self.effort = effort
        self._prover = Prover()

    def add(self, formula: Bool, *, goal: bool = False) -> None:
        """The search starts from the goals, and looks at other formulas when a model breaks them."""
        self._prover.add(formula, goal)

    def check(self, assumptions: Sequence[Bool] = (), *, exact: bool = True) -> Outcome:
        places: dict[Term, int] = {}
        for index, assumption in enumerate(assumptions):
            if isinstance(assumption, Term):
                places.setdefault(assumption, index)
            elif not assumption:
                return Unsat((index,))
        prover = self._prover
        prover.budget.grant(self.effort.steps, self.effort.seconds)
        try:
            refutation = prover.check(list(places), exact)
        except Exhausted as stop:
            return GaveUp(str(stop), prover.model)
        if refutation is not None:
            return Unsat(tuple(sorted({places[negate(literal)] for literal in refutation.literals})))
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


def prove(condition: Bool, effort: Effort = DEFAULT_EFFORT) -> Proof | Sat | GaveUp:
    """A proof for the kernel, or a model in which the condition is false."""
    if condition is True:
        return Proof(encode(condition, []), ("inner",))
    solver = Solver(effort)
    solver.add(not_(condition))
    outcome = solver.check()
    if not isinstance(outcome, Unsat):
        return outcome
    prover = solver._prover
    assert prover.refutation is not None
    return Proof(encode(condition, trace.steps(prover, prover.refutation)), ("inner",))
