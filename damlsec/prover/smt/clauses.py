"""Clauses that remember how the kernel can derive them, and the budget of a search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import thread_time
from typing import Any, TypeAlias

from certs.proofs import Rule
from certs.terms import Scalar, Term, not_
from checker.axioms import AXIOMS

_STEPS_BETWEEN_LOOKS = 2000

Undo: TypeAlias = list[tuple[Callable[[Any], Any], Any]]
negate: Callable[[Term], Term] = not_  # type: ignore[assignment]


class Clause:
    """A resolvent's `premises` are clauses, and literals that hold without any decision."""

    __slots__ = ("literals", "operands", "premises", "rule")

    def __init__(
        self,
        literals: list[Term],
        rule: Rule,
        operands: Sequence[Scalar],
        premises: Sequence[Clause | Term] = (),
    ) -> None:
        self.literals, self.rule, self.operands, self.premises = literals, rule, operands, premises


def axiom(rule: Rule, *operands: Scalar) -> Clause | None:
    """An instance of one of the kernel's axioms, or None if it says nothing."""
    literals: dict[Term, None] = {}
    for literal in AXIOMS[rule](operands):
        if isinstance(literal, Term):
            if negate(literal) in literals:
                return None
            literals[literal] = None
        elif literal:
            return None
    return Clause(list(literals), rule, operands)


class Exhausted(Exception):
    """The search cannot go on. The argument says why."""


class Budget:
    """A step is about a microsecond of work. The clock is a last resort, and counts processor time,
    so that a crowded machine gets the same results as an idle one."""

    __slots__ = ("deadline", "next_look", "steps")

    def __init__(self) -> None:
        self.steps, self.next_look, self.deadline = 0, 0, 0.0

    def grant(self, steps: int, seconds: float) -> None:
        self.refill(steps)
        self.deadline = thread_time() + seconds

    def refill(self, steps: int) -> None:
        self.steps, self.next_look = steps, max(steps - _STEPS_BETWEEN_LOOKS, 0)

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < self.next_look:
            if self.steps < 0:
                raise Exhausted("the prover's step budget ran out")
            if thread_time() > self.deadline:
                raise Exhausted("the prover's time ran out")
            self.refill(self.steps)
