"""The rules without premises. Each maps its operands to a clause that holds in every model.

A clause is the disjunction of its literals. Each rule checks the sorts of its operands, and
builds its conclusion with the constructors of `certs.terms`, so nothing ill-sorted can arise.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from certs.proofs import Rule, built_by, constant, exactly, formula, integer, pairs, require
from certs.terms import (
    AND,
    DIV,
    EQ,
    ITE,
    LE,
    MUL,
    NOT,
    ROUND,
    TEXT,
    Bool,
    Int,
    Scalar,
    Term,
    add,
    div,
    equation,
    iff,
    le,
    lt,
    mul,
    not_,
    sub,
    weighted,
)
from checker.polynomials import expand

Operands: TypeAlias = Sequence[Scalar]
Literals: TypeAlias = list[Bool]


def conjunct(operands: Operands) -> Literals:
    """For g = AND(.., p, ..):  |- not g, p."""
    gate, part = exactly(2, operands)
    require(formula(part) in built_by(gate, AND).args, "not a conjunct")
    return [not_(formula(gate)), formula(part)]


def conjunction(operands: Operands) -> Literals:
    """For g = AND(p1, .., pn):  |- g, not p1, .., not pn."""
    gate = built_by(exactly(1, operands)[0], AND)
    return [gate, *map(not_, gate.args)]


def _same(a: Scalar, b: Scalar) -> Bool:
    """That two values are equal, where a formula counts as 1 or 0."""
    if isinstance(b, Term) and b.is_bool:
        a, b = b, a
    if not (isinstance(a, Term) and a.is_bool):
        return equation(a, b)
    if isinstance(b, Term):
        return iff(a, formula(b))
    return a if b == 1 else not_(a) if b == 0 else False


def congruence(operands: Operands) -> Literals:
    """For links (a1, b1), .., (an, bn) that join x to y:  |- x = y, a1 != b1, .., an != bn.

    A link has no literal if its ends apply one operation to operands that earlier links have joined.
    """
    parent: dict[Scalar, Scalar] = {}

    def find(value: Scalar) -> Scalar:
        while value in parent:
            above = parent[value]
            parent[value] = parent.get(above, above)
            value = parent[value]
        return value

    def follows(a: Scalar, b: Scalar) -> bool:
        if not (isinstance(a, Term) and isinstance(b, Term) and a.op is b.op and a.data == b.data):
            return False
        return len(a.args) == len(b.args) and all(
            find(x) == find(y) for x, y in zip(a.args, b.args, strict=True)
        )

    x, y = exactly(2, operands[:2])
    clause = [_same(x, y)]
    for a, b in pairs(operands[2:]):
        if not follows(a, b):
            clause.append(not_(_same(a, b)))
        if find(a) != find(b):
            parent[find(a)] = find(b)
    require(find(x) == find(y), "the links do not join the two sides")
    return clause


def _excess(comparison: Term) -> Int:
    """The left side of a comparison, less its right side."""
    coefficients, bound = comparison.data
    return weighted(zip(comparison.args, coefficients, strict=True), -bound)


def linear(operands: Operands) -> Literals:
    """For comparisons c1, .., cn and factors k1, .., kn:  |- not c1, .., not cn.

    Each ci says ti <= 0, with ki > 0, or ti = 0. Over the integers, `not t <= 0` says 1 - t <= 0.
    The ranges of its atoms must put k1 t1 + .. + kn tn above 0.
    """
    clause: Literals = []
    parts: list[tuple[Int, int]] = []
    total = 0
    for operand, weight in pairs(operands):
        literal, factor = built_by(operand, LE, EQ, NOT), constant(weight)
        require(factor > 0 or literal.op is EQ, "an inequality needs a positive factor")
        clause.append(not_(literal))
        if literal.op is NOT:
            total += factor
            literal, factor = built_by(literal.args[0], LE), -factor
        coefficients, bound = literal.data
        parts += [(atom, factor * c) for atom, c in zip(literal.args, coefficients, strict=True)]
        total -= factor * bound
    require(le(weighted(parts, total), 0) is False, "the combination is no contradiction")
    return clause


def trichotomy(operands: Operands) -> Literals:
    """For an equation t = 0:  |- t = 0, t > 0, t < 0."""
    equality = built_by(exactly(1, operands)[0], EQ)
    excess = _excess(equality)
    return [equality, lt(0, excess), lt(excess, 0)]


def _case(cases: Sequence[Callable[[], Literals]], number: Scalar) -> Literals:
    require(0 <= constant(number) < len(cases), "no such case")
    return cases[constant(number)]()


def select(operands: Operands) -> Literals:
    """For t = ITE(c, a, b):  case 0 |- t = a, not c;  case 1 |- t = b, c."""
    selection, case = exactly(2, operands)
    t = built_by(selection, ITE)
    c, a, b = t.args
    return _case([lambda: [equation(t, a), not_(c)], lambda: [equation(t, b), c]], case)


def text_order(operands: Operands) -> Literals:
    """For texts s and t whose strings are in that order:  |- s < t."""
    s, t = (built_by(operand, TEXT) for operand in exactly(2, operands))
    require(s.data < t.data, "the texts are not in order")
    return [lt(sub(s, t), 0)]


def quotient(operands: Operands) -> Literals:
    """For q = DIV(a, b) or ROUND(a, b), and r = a - b q:  case 0 |- b > 0, q = 0.

    The other cases have the literal b <= 0, and
    for DIV:    1 |- 0 <= r;     2 |- r < b;
    for ROUND:  1 |- -b <= 2r;   2 |- 2r <= b;   3 |- -b < 2r, q is even;   4 |- 2r < b, q is even.
    """
    term, case = exactly(2, operands)
    q = built_by(term, DIV, ROUND)
    a, b = q.args
    r, undefined = sub(a, expand(b, q)), le(b, 0)

    def even() -> Bool:
        return equation(q, mul(2, div(q, 2)))

    cases: list[Callable[[], Literals]] = [lambda: [not_(undefined), equation(q, 0)]]
    if q.op is DIV:
        cases += [lambda: [le(0, r), undefined], lambda: [lt(r, b), undefined]]
    else:
        cases += [
            lambda: [le(mul(-1, b), mul(2, r)), undefined],
            lambda: [le(mul(2, r), b), undefined],
            lambda: [lt(mul(-1, b), mul(2, r)), even(), undefined],
            lambda: [lt(mul(2, r), b), even(), undefined],
        ]
    return _case(cases, case)


def distribute(operands: Operands) -> Literals:
    """For t = MUL(a, b):  |- t = a b, multiplied out."""
    t = built_by(exactly(1, operands)[0], MUL)
    return [equation(t, expand(*t.args))]


def product(operands: Operands) -> Literals:
    """For integers a and b:  |- 0 <= a b, a < 0, b < 0."""
    a, b = map(integer, exactly(2, operands))
    return [le(0, expand(a, b)), le(add(a, 1), 0), le(add(b, 1), 0)]


def scale(operands: Operands) -> Literals:
    """For integers a and b:  |- a b = 0, a != 0."""
    a, b = map(integer, exactly(2, operands))
    return [equation(expand(a, b), 0), not_(equation(a, 0))]


AXIOMS: dict[Rule, Callable[[Operands], Literals]] = {
    Rule.CONJUNCT: conjunct,
    Rule.CONJUNCTION: conjunction,
    Rule.CONGRUENCE: congruence,
    Rule.LINEAR: linear,
    Rule.TRICHOTOMY: trichotomy,
    Rule.SELECT: select,
    Rule.TEXT_ORDER: text_order,
    Rule.QUOTIENT: quotient,
    Rule.DISTRIBUTE: distribute,
    Rule.PRODUCT: product,
    Rule.SCALE: scale,
}
