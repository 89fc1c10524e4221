"""Clauses that remember how the kernel can derive them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from certs.pools import pool_cache
from certs.proofs import Rule
from certs.terms import Scalar, Term, not_
from checker.axioms import AXIOMS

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


@pool_cache
def _literals(rule: Rule, *operands: Scalar) -> tuple[Term, ...] | None:
    literals: dict[Term, None] = {}
    for literal in AXIOMS[rule](operands):
        if isinstance(literal, Term):
            if negate(literal) in literals:
                return None
            literals[literal] = None
        elif literal:
            return None
    return tuple(literals)


def axiom(rule: Rule, *operands: Scalar) -> Clause | None:
    """An instance of one of the kernel's axioms, or None if it says nothing."""
    literals = _literals(rule, *operands)
    return None if literals is None else Clause(list(literals), rule, operands)
