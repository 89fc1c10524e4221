"""The linear equalities among many sums over one loop.

Trying combinations of them would take too long. Instead, each round that breaks a candidate is eliminated
from all the candidates, so there are no more tests than sums.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd

from certs.terms import EQ, Bool, Term, subterms
from damlsec.engine.values.measures import Kind
from damlsec.prover.induction.instances import kind_of
from damlsec.prover.induction.linear_invariants import Vector, dot

_MANY = 3


def _sums(formulas: Sequence[Bool]) -> dict[Term, list[Term]]:
    found: dict[Term, list[Term]] = {}
    for term in subterms(formulas):
        if kind_of(term) is Kind.SUM and isinstance(term.args[0], Term):
            found.setdefault(term.args[0], []).append(term)
    return found


def by_loop(own: Sequence[Bool], hypotheses: Sequence[Bool]) -> dict[Term, list[Term]]:
    """The sums of a claim by their number of rounds, where many have the same.

    A claim's few sums are joined by those of which a hypothesis states an equation.
    """
    found = _sums(own)
    if sum(map(len, found.values())) < _MANY:
        equated = _sums([each for each in hypotheses if isinstance(each, Term) and each.op is EQ])
        for count, sums in found.items():
            sums += [each for each in equated.get(count, ()) if each not in sums]
    return {count: sums for count, sums in found.items() if len(sums) >= _MANY}


class Equalities:
    """A basis of the combinations that no sampled round changes, less those that have been taken."""

    def __init__(self, size: int) -> None:
        self.basis: list[Vector] = [tuple([int(i == j) for j in range(size)]) for i in range(size)]

    def take(self) -> Vector:
        """The one with the fewest sums."""
        self.basis.sort(key=lambda vector: sum(map(bool, vector)))
        return self.basis.pop(0)

    def eliminate(self, broken: Vector, sample: Vector) -> None:
        """`broken` was taken, and the round `sample` changes it."""
        if (pivot := dot(broken, sample)) == 0:
            return
        for place, vector in enumerate(self.basis):
            if factor := dot(vector, sample):
                mixed = [pivot * own - factor * other for own, other in zip(vector, broken, strict=True)]
                self.basis[place] = tuple([each // gcd(*mixed) for each in mixed])
