"""Integer terms. A sum is kept in one normal form, and every term has a range."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import gcd

from certs.pools import current_pool
from certs.terms.graph import (
    DIV,
    ITE,
    MUL,
    NOT,
    ROUND,
    SUM,
    Bool,
    Int,
    Linear,
    Op,
    Term,
    bounds,
    by_order,
    make_term,
    seed_of,
)


def collect(form: Linear, value: Int, factor: int) -> int:
    """Add `factor * value` to `form`, and return the constant part."""
    if not isinstance(value, Term):
        return factor * value
    if value.op is not SUM:
        form[value] = form.get(value, 0) + factor
        return 0
    coefficients, constant = value.data
    for atom, coefficient in zip(value.args, coefficients, strict=True):
        form[atom] = form.get(atom, 0) + factor * coefficient
    return int(factor * constant)


def linear(value: Int) -> tuple[Linear, int]:
    """A value as its atoms' coefficients and a constant."""
    form: Linear = {}
    return form, collect(form, value, 1)


def span(atoms: Sequence[Term], coefficients: Sequence[int]) -> tuple[int | None, int | None]:
    """The least and greatest values of a weighted sum, as far as its atoms' ranges tell."""
    lo: int | None = 0
    hi: int | None = 0
    for atom, coefficient in zip(atoms, coefficients, strict=True):
        least, most = (atom.lo, atom.hi) if coefficient > 0 else (atom.hi, atom.lo)
        lo = None if lo is None or least is None else lo + coefficient * least
        hi = None if hi is None or most is None else hi + coefficient * most
    return lo, hi


def _sum(form: Linear, constant: int) -> Int:
    atoms = tuple(sorted(filter(form.get, form), key=by_order))
    if not atoms:
        return constant
    coefficients = tuple(map(form.__getitem__, atoms))
    if constant == 0 and coefficients == (1,):
        return atoms[0]
    data = (coefficients, constant)
    term = current_pool().terms.get((SUM, atoms, data))
    if term is None:
        term = make_term(SUM, atoms, data, seed_of(*data), False)
        lo, hi = span(atoms, coefficients)
        term.lo = None if lo is None else lo + constant
        term.hi = None if hi is None else hi + constant
    return term


def weighted(pairs: Iterable[tuple[Int, int]], constant: int = 0) -> Int:
    """The sum of each value times its factor."""
    form: Linear = {}
    for value, factor in pairs:
        constant += collect(form, value, factor)
    return _sum(form, constant)


def add(a: Int, b: Int) -> Int:
    if type(a) is int and type(b) is int:
        return a + b
    return weighted(((a, 1), (b, 1)))


def sub(a: Int, b: Int) -> Int:
    if type(a) is int and type(b) is int:
        return a - b
    return weighted(((a, 1), (b, -1)))


def _content(term: Term) -> tuple[int, Term]:
    """Split a term into a constant factor and a primitive part."""
    if term.op is not SUM:
        return 1, term
    form, constant = linear(term)
    factor = gcd(constant, *form.values()) * (1 if term.data[0][0] > 0 else -1)
    primitive = _sum({atom: c // factor for atom, c in form.items()}, constant // factor)
    assert isinstance(primitive, Term)
    return factor, primitive


def mul(a: Int, b: Int) -> Int:
    if not isinstance(a, Term):
        return weighted(((b, a),)) if isinstance(b, Term) else a * b
    if not isinstance(b, Term):
        return weighted(((a, b),))
    (left_factor, left), (right_factor, right) = _content(a), _content(b)
    args = (left, right) if left.order <= right.order else (right, left)
    term = current_pool().terms.get((MUL, args, None))
    if term is None:
        term = make_term(MUL, args, None, 0, False)
        if not (left.lo is None or left.hi is None or right.lo is None or right.hi is None):
            corners = [x * y for x in (left.lo, left.hi) for y in (right.lo, right.hi)]
            term.lo, term.hi = min(corners), max(corners)
    return weighted(((term, left_factor * right_factor),))


def half_even(a: int, b: int) -> int:
    quotient, remainder = divmod(2 * a + b, 2 * b)
    return quotient - (remainder == 0 and quotient % 2)


def _quotient(op: Op, compute: Callable[[int, int], int], a: Int, b: Int) -> Int:
    if not isinstance(b, Term):
        if b <= 0:
            return 0
        if not isinstance(a, Term):
            return compute(a, b)
        form, constant = linear(a)
        common = gcd(b, constant, *form.values())
        a, b = _sum({atom: c // common for atom, c in form.items()}, constant // common), b // common
        if b == 1:
            return a
    elif type(a) is int and a == 0:
        return 0
    term = current_pool().terms.get((op, (a, b), None))
    if term is None:
        term = make_term(op, (a, b), None, 0, False)
        lo, hi = bounds(a)
        if isinstance(b, Term):
            term.lo = None if lo is None else min(lo, 0)
            term.hi = None if hi is None else max(hi, 0)
        else:
            term.lo = None if lo is None else compute(lo, b)
            term.hi = None if hi is None else compute(hi, b)
    return term


def div(a: Int, b: Int) -> Int:
    """The floor of a / b, or 0 unless b > 0."""
    return _quotient(DIV, int.__floordiv__, a, b)


def round_div(a: Int, b: Int) -> Int:
    """a / b rounded half to even, or 0 unless b > 0."""
    return _quotient(ROUND, half_even, a, b)


def ite(condition: Bool, a: Int, b: Int) -> Int:
    if not isinstance(condition, Term):
        return a if condition else b
    if condition.op is NOT:
        condition, a, b = condition.args[0], b, a
    if isinstance(a, Term) and a.op is ITE and a.args[0] is condition:
        a = a.args[1]
    if isinstance(b, Term) and b.op is ITE and b.args[0] is condition:
        b = b.args[2]
    if a == b:
        return a
    term = current_pool().terms.get((ITE, (condition, a, b), None))
    return _new_ite(condition, a, b) if term is None else term


def _new_ite(condition: Term, a: Int, b: Int) -> Int:
    """What both arms add is moved outside, where a sum can see it."""
    if isinstance(a, Term) and isinstance(b, Term) and (a.op is SUM or b.op is SUM):
        other = linear(b)[0]
        shared = _sum({atom: c for atom, c in linear(a)[0].items() if other.get(atom) == c}, 0)
        if isinstance(shared, Term):
            return add(shared, ite(condition, sub(a, shared), sub(b, shared)))
    term = make_term(ITE, (condition, a, b), None, 0, False)
    (a_lo, a_hi), (b_lo, b_hi) = bounds(a), bounds(b)
    term.lo = None if a_lo is None or b_lo is None else min(a_lo, b_lo)
    term.hi = None if a_hi is None or b_hi is None else max(a_hi, b_hi)
    return term
