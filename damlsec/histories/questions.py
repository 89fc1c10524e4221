"""Asking the inner prover about one formula, within an allowance of steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from certs.terms import Bool, subterms
from damlsec.prover.decide import Effort, GaveUp, Outcome, Sat, Solver
from damlsec.prover.smt.models import Model

_EFFORT = Effort(150_000, solvers=False)
_STEPS_FOR_A_TERM = 100
"""About what it takes to build a term and hand it to the prover."""


@dataclass(slots=True)
class Allowance:
    steps: int

    @property
    def is_spent(self) -> bool:
        return self.steps <= 0


class Questions:
    def __init__(self, formula: Bool, allowance: Allowance) -> None:
        self.formula, self._allowance, self._solver = formula, allowance, Solver(_EFFORT)
        self._solver.add(formula, goal=True)
        allowance.steps -= _STEPS_FOR_A_TERM * sum(1 for _ in subterms((formula,)))

    def check(self, assumptions: Sequence[Bool], *, exact: bool = False) -> Outcome:
        """Unless `exact`, a model may be wrong about products."""
        outcome = self._solver.check(assumptions, exact=exact)
        self._allowance.steps -= self._solver.spent
        return outcome

    def nearest(self, required: Sequence[Bool], wishes: list[list[Bool]]) -> tuple[Model | None, list[Bool]]:
        """A model, and the wishes that it meets. The last wish in a conflict gives way to its next best."""
        while True:
            wishes = [each for each in wishes if each]
            asked = [each[0] for each in wishes]
            outcome = self.check([*required, *asked], exact=True)
            if isinstance(outcome, Sat):
                return outcome.model, asked
            if isinstance(outcome, GaveUp) or max(outcome.core, default=-1) < len(required):
                return None, []
            blamed = max(outcome.core) - len(required)
            wishes[blamed] = wishes[blamed][1:]
