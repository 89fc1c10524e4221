"""Bounds on terms that follow from the bounds on their operands. They only suggest lemmas."""

from __future__ import annotations

from typing import TypeAlias

from certs.terms import DIV, ITE, MUL, ROUND, SUM, Int, Term, subterms
from damlsec.prover.smt.theory import Theory

Interval: TypeAlias = tuple[int, int]
UNBOUNDED = 1 << 500


def _from_operands(theory: Theory, term: Term, args: list[Interval]) -> list[int]:
    """Values among which are the term's least and greatest."""
    if term.op is SUM:
        ends = [sorted((c * lo, c * hi)) for c, (lo, hi) in zip(term.data[0], args, strict=True)]
        return [term.data[1] + sum(side) for side in zip(*ends, strict=True)]
    if term.op is MUL:
        return [a * b for a in args[0] for b in args[1]]
    if term.op in (DIV, ROUND):
        (lo, hi), least = args[0], max(args[1][0], 1)
        return [0, lo // least, -(-hi // least)]
    if term.op is ITE:
        return list(args[1] if term.args[0] in theory.true else args[2])
    return [-UNBOUNDED, UNBOUNDED]


def intervals(theory: Theory, roots: list[Term]) -> dict[Int, Interval]:
    found: dict[Int, Interval] = {}
    for term in subterms(roots, lambda term: term.is_bool or term not in theory.active):
        args = [found.get(a, (-UNBOUNDED, UNBOUNDED)) if isinstance(a, Term) else (a, a) for a in term.args]
        ends = _from_operands(theory, term, args)
        lo, hi = max(min(ends), -UNBOUNDED), min(max(ends), UNBOUNDED)
        known = theory.simplex.atoms.get(term, term)
        found[term] = (
            lo if known.lo is None else max(lo, known.lo),
            hi if known.hi is None else min(hi, known.hi),
        )
    theory.budget.spend(5 * len(found))
    return found
