"""Products in normal form: a sum of monomials, each a product of its factors in a fixed order."""

from __future__ import annotations

from functools import reduce
from operator import attrgetter

from certs.proofs import require
from certs.terms import MUL, SUM, Int, Term, linear, mul, weighted

MAX_DEGREE = 8
MAX_MONOMIALS = 256


def factors(atom: Term) -> list[Term]:
    """The leaves of a nest of products. A product with a sum in it is a leaf, and so is a long nest."""
    found, stack = [], [atom]
    while stack:
        term = stack.pop()
        if term.op is MUL and term.args[0].op is not SUM and term.args[1].op is not SUM:
            stack.extend(term.args)
        else:
            found.append(term)
        if len(found) + len(stack) > MAX_DEGREE:
            return [atom]
    return found


def monomial(x: Term, y: Term) -> Int:
    ordered: list[Int] = [*sorted(factors(x) + factors(y), key=attrgetter("order"))]
    return reduce(mul, ordered)


def expand(a: Int, b: Int) -> Int:
    """a * b, multiplied out."""
    if not isinstance(a, Term) or not isinstance(b, Term):
        return mul(a, b)
    (left, left_constant), (right, right_constant) = linear(a), linear(b)
    require(len(left) * len(right) <= MAX_MONOMIALS, f"a product has over {MAX_MONOMIALS} monomials")
    products = [(monomial(x, y), c * d) for x, c in left.items() for y, d in right.items()]
    return weighted([*products, (a, right_constant), (b, left_constant)], -left_constant * right_constant)
