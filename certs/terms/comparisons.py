"""Equations and inequalities, each as one weighted sum against a bound."""

from __future__ import annotations

from math import gcd

from certs.pools import current_pool
from certs.terms.arithmetic import (
    collect,
    span,
)
from certs.terms.connectives import choose, not_
from certs.terms.graph import (
    EQ,
    ITE,
    LE,
    TEXT,
    Bool,
    Int,
    Linear,
    Op,
    Term,
    by_order,
    make_term,
    seed_of,
)


def _is_fixed(value: Int) -> bool:
    return not isinstance(value, Term) or value.op is TEXT


def _select(selection: Term, value: Int) -> Bool:
    """Push an equality with a constant into an `ite` that has a constant arm."""
    selections = current_pool().selections
    found = selections.get((selection, value))
    if found is None:
        condition, a, b = selection.args
        found = selections[selection, value] = choose(condition, eq(a, value), eq(b, value))
    return found


def _compare(op: Op, a: Int, b: Int) -> Bool:
    form: Linear = {}
    bound = -(collect(form, a, 1) + collect(form, b, -1))
    atoms = tuple(sorted(filter(form.get, form), key=by_order))
    if not atoms:
        return bound >= 0 if op is LE else bound == 0
    factor = gcd(*form.values())
    flipped = form[atoms[0]] < 0
    if op is EQ and bound % factor:
        return False
    bound //= factor
    if flipped:
        factor, bound = -factor, -bound - (op is LE)
    coefficients = tuple([form[atom] // factor for atom in atoms])
    data = (coefficients, bound)
    result: Bool | None = current_pool().terms.get((op, atoms, data))
    if result is None:
        lo, hi = span(atoms, coefficients)
        if lo is not None and bound < lo:
            result = False
        elif hi is not None and (bound >= hi if op is LE else bound > hi):
            result = op is LE
        else:
            result = make_term(op, atoms, data, seed_of(*data), True)
    return not_(result) if flipped and op is LE else result


def le(a: Int, b: Int) -> Bool:
    if type(a) is int and type(b) is int:
        return a <= b
    if isinstance(a, Term) and isinstance(b, Term) and a.op is TEXT and b.op is TEXT:
        return bool(a.data <= b.data)
    return _compare(LE, a, b)


def lt(a: Int, b: Int) -> Bool:
    return not_(le(b, a))


def eq(a: Int, b: Int) -> Bool:
    if a == b:
        return True
    if _is_fixed(a) and isinstance(b, Term):
        a, b = b, a
    if not isinstance(a, Term):
        return False
    if _is_fixed(b):
        if a.op is TEXT and isinstance(b, Term):
            return False
        if a.op is ITE and (_is_fixed(a.args[1]) or _is_fixed(a.args[2])):
            return _select(a, b)
    return _compare(EQ, a, b)


def equation(a: Int, b: Int) -> Bool:
    """As `eq`, but always one comparison or a constant: it does not look inside an `ite`."""
    if isinstance(a, Term) and isinstance(b, Term) and a.op is TEXT and b.op is TEXT:
        return a is b
    return _compare(EQ, a, b)
