"""The general simplex of Dutertre and de Moura, in integers alone.

Every bound is an integer, so a nonbasic variable always has an integer value. A basic variable x
has a row `x.scale * x = sum(c * y)`, and its value is `x.value / x.scale`.
"""

from __future__ import annotations

from math import gcd
from operator import attrgetter
from typing import Any

from certs.proofs import Rule
from certs.terms import EQ, NOT, Bool, Int, Scalar, Term, le, not_, weighted
from damlsec.prover.budget import Budget, Exhausted
from damlsec.prover.smt.clauses import Clause, Undo, negate

_MOVES_BEFORE_PIVOTS = 30
_PIVOTS_BEFORE_BLAND = 60
_MAX_BITS = 2000
_index = attrgetter("index")


class Variable:
    """A sum of atoms. A bound with no literal as its reason is the range of an atom."""

    __slots__ = (
        "atoms",
        "coefficients",
        "column",
        "hi",
        "hi_why",
        "index",
        "lo",
        "lo_why",
        "row",
        "scale",
        "value",
    )

    def __init__(self, index: int, atoms: tuple[Term, ...], coefficients: tuple[int, ...]) -> None:
        self.index, self.atoms, self.coefficients = index, atoms, coefficients
        self.lo: int | None = None
        self.hi: int | None = None
        self.lo_why: Term | None = None
        self.hi_why: Term | None = None
        self.row: dict[Variable, int] | None = None
        self.column: dict[Variable, None] = {}
        self.value, self.scale = 0, 1

    def term(self) -> Int:
        return weighted(zip(self.atoms, self.coefficients, strict=True))

    def admits(self, value: int, scale: int = 1) -> bool:
        return (self.lo is None or self.lo * scale <= value) and (self.hi is None or value <= self.hi * scale)


def _restore(saved: tuple[Any, ...]) -> None:
    x = saved[0]
    _, x.lo, x.lo_why, x.hi, x.hi_why = saved


def _farkas(bounds: list[tuple[Term | None, int]]) -> Clause:
    """The clause against some bounds, each with a factor: above 0 for an upper bound."""
    operands: list[Scalar] = []
    literals: dict[Term, None] = {}
    for literal, factor in bounds:
        if literal is not None:
            operands += (literal, factor if literal.op is EQ else abs(factor))
            literals[negate(literal)] = None
    return Clause(list(literals), Rule.LINEAR, operands)


class Simplex:
    def __init__(self, undo: Undo, budget: Budget) -> None:
        self.undo, self.budget = undo, budget
        self.atoms: dict[Term, Variable] = {}
        self.sums: dict[tuple[Any, ...], Variable] = {}
        self.sums_of: dict[Term, list[Variable]] = {}
        self.suspects: dict[Variable, None] = {}  # basic variables that may be out of bounds

    def variable(self, atom: Term) -> Variable:
        x = self.atoms.get(atom)
        if x is None:
            x = self.atoms[atom] = Variable(len(self.atoms) + len(self.sums), (atom,), (1,))
            x.lo, x.hi = atom.lo, atom.hi
            x.value = x.lo if x.lo is not None and x.lo > 0 else x.hi if x.hi is not None and x.hi < 0 else 0
        return x

    def _sum(self, atoms: tuple[Term, ...], coefficients: tuple[int, ...]) -> Variable:
        x = self.sums.get((atoms, coefficients))
        if x is None:
            parts = [self.variable(atom) for atom in atoms]
            x = self.sums[atoms, coefficients] = Variable(
                len(self.atoms) + len(self.sums), atoms, coefficients
            )
            x.row = dict(zip(parts, coefficients, strict=True))
            for y in parts:
                y.column[x] = None
                self.sums_of.setdefault(y.atoms[0], []).append(x)
            for y in parts:
                if y.row is not None:
                    self._substitute(x, y)
                    del y.column[x]
            x.value = sum([c * y.value for y, c in x.row.items()])
        return x

    def constrain(self, literal: Term) -> Clause | None:
        """Assume an inequality, its negation, or an equation."""
        atom = literal.args[0] if literal.op is NOT else literal
        coefficients, bound = atom.data
        x = self.variable(atom.args[0]) if len(coefficients) == 1 else self._sum(atom.args, coefficients)
        self.undo.append((_restore, (x, x.lo, x.lo_why, x.hi, x.hi_why)))
        if literal.op is NOT:
            bound += 1
        elif x.hi is None or bound < x.hi:
            if x.lo is not None and bound < x.lo:
                return _farkas([(literal, 1), (x.lo_why, -1)])
            x.hi, x.hi_why = bound, literal
        if literal.op in (NOT, EQ) and (x.lo is None or bound > x.lo):
            if x.hi is not None and bound > x.hi:
                return _farkas([(literal, -1), (x.hi_why, 1)])
            x.lo, x.lo_why = bound, literal
        if x.row is not None:
            self.suspects[x] = None
        elif not x.admits(x.value):
            self.move(x, bound - x.value)
        return None

    def move(self, x: Variable, step: int) -> None:
        x.value += step
        for basic in x.column:
            basic.value += basic.row[x] * step  # type: ignore[index]
        self.suspects.update(x.column)

    def can_move(self, x: Variable, step: int) -> bool:
        """Whether a move keeps all bounds that hold now, and all values that are integers."""
        if not x.admits(x.value + step):
            return False
        for basic in x.column:
            value, scale = basic.value + basic.row[x] * step, basic.scale  # type: ignore[index]
            if not basic.admits(value, scale) and basic.admits(basic.value, scale):
                return False
            if value % scale and not basic.value % scale:
                return False
        return True

    def shift(self, x: Variable, step: int) -> bool:
        """Try to change any variable by a step, and break no bound."""
        row = {x: 1} if x.row is None else x.row
        for y, c in row.items():
            if abs(c) == x.scale and self.can_move(y, step if c > 0 else -step):
                self.move(y, step if c > 0 else -step)
                return True
        return False

    def _substitute(self, x: Variable, y: Variable) -> None:
        """Replace the basic variable y in the row of x."""
        row, source = x.row, y.row
        assert row is not None and source is not None
        factor = row.pop(y)
        common = gcd(factor, y.scale)
        factor, multiple = factor // common, y.scale // common
        if multiple != 1:
            for z in row:
                row[z] *= multiple
            x.scale *= multiple
            x.value *= multiple
        for z, c in source.items():
            total = row.get(z, 0) + factor * c
            if total:
                row[z] = total
                z.column[x] = None
            else:
                del row[z], z.column[x]
        if x.scale != 1:
            common = gcd(x.scale, *row.values())
            if common != 1:
                for z in row:
                    row[z] //= common
                x.scale //= common
                x.value //= common

    def _pivot(self, x: Variable, y: Variable, target: int) -> None:
        """Make x nonbasic at the target value, and y basic."""
        row = x.row
        assert row is not None
        factor = row.pop(y)
        sign = -1 if factor > 0 else 1
        for z in row:
            row[z] *= sign
            del z.column[x]
            z.column[y] = None
        row[x] = -sign * x.scale
        x.row, x.scale, x.value, x.column = None, 1, target, {y: None}
        column, y.column = y.column, {}
        del column[x]
        y.row, y.scale = row, abs(factor)
        y.value = sum([c * z.value for z, c in row.items()])
        work = 10
        for basic in column:
            self._substitute(basic, y)
            assert basic.row is not None
            basic.value = sum([c * z.value for z, c in basic.row.items()])
            work += len(basic.row) + 3
        self.suspects.update(column)
        self.suspects[y] = None
        self.budget.steps -= work * (1 + y.scale.bit_length() // 128)

    def check(self) -> Clause | None:
        """Bring every variable within its bounds, or say which bounds conflict."""
        rounds = 0
        while True:
            broken = [x for x in self.suspects if x.row is not None and not x.admits(x.value, x.scale)]
            self.suspects = dict.fromkeys(broken)
            if not broken:
                return None
            rounds += 1
            self.budget.spend(10 + len(broken))
            conflict = self._repair(min(broken, key=_index), rounds)
            if conflict is not None:
                return conflict

    def _repair(self, x: Variable, rounds: int) -> Clause | None:
        assert x.row is not None
        rising = x.lo is not None and x.value < x.lo * x.scale
        target = x.lo if rising else x.hi
        assert target is not None
        free = [y for y, c in x.row.items() if y.value != (y.hi if (c > 0) == rising else y.lo)]
        if not free:
            sign = 1 if rising else -1
            bounds = [(y.hi_why if c * sign > 0 else y.lo_why, c * sign) for y, c in x.row.items()]
            return _farkas([(x.lo_why if rising else x.hi_why, -sign * x.scale), *bounds])
        if rounds > _PIVOTS_BEFORE_BLAND:
            self._pivot(x, min(free, key=_index), target)
            return None
        row = x.row
        free.sort(key=lambda y: (len(y.column), abs(row[y])))
        if rounds <= _MOVES_BEFORE_PIVOTS:
            gap = target * x.scale - x.value
            for y in free[:3]:
                step = -(-abs(gap) // abs(row[y])) * (1 if (row[y] > 0) == rising else -1)
                if x.admits(x.value + step * row[y], x.scale) and self.can_move(y, step):
                    self.move(y, step)
                    return None
        self._pivot(x, free[0], target)
        return None

    # Integers

    def patch(self, x: Variable) -> bool:
        """Try to give x an integer value by moving one nonbasic variable a little."""
        assert x.row is not None
        for y, c in x.row.items():
            common = gcd(c, x.scale)
            if x.value % common == 0:
                period = x.scale // common
                up = -(x.value // common) * pow(c // common, -1, period) % period
                for step in sorted((up, up - period), key=abs):
                    if self.can_move(y, step):
                        self.move(y, step)
                        return True
        return False

    def split(self, x: Variable, cut: bool) -> Bool:
        """An inequality over the integers that, like its negation, excludes the fractional x.

        With `cut`, it bounds x less whole multiples of its row: the split behind Gomory's cut.
        """
        assert x.row is not None
        if x.scale.bit_length() > _MAX_BITS:
            raise Exhausted("the prover's numbers grew too large")
        parts, value, scale = [(x.term(), 1)], x.value, x.scale
        if cut:
            for y, c in x.row.items():
                whole, rest = divmod(c, scale)
                if y.value == y.lo:
                    whole += rest > scale - x.value % scale
                else:
                    whole += rest > (x.value % scale if y.value == y.hi else scale // 2)
                parts.append((y.term(), -whole))
                value -= whole * y.value * scale
        below = le(weighted(parts), value // scale)
        return below if value > 0 else not_(below)

    def leap(self, x: Variable) -> Bool:
        """That x is at least halfway to zero, or to the bound in between."""
        value = x.value // x.scale
        if value > 0:
            return le(x.term(), (value + max(x.lo or 0, 0)) // 2)
        return le((value + min(x.hi or 0, 0)) // 2 + 1, x.term())
