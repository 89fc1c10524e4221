"""Making products linear, by fixing the inputs that one operand is computed from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from certs.terms import APP, DIV, MUL, ROUND, Bool, Int, Term, eq, subterms
from damlsec.claims.small_inputs import LIMIT
from damlsec.engine.values.data import MAX_INT64, MAX_NUMERIC

DECIMAL_ONE = 10**10
Pinning = Callable[[Sequence[Bool]], list[Bool]]


def is_number(term: Term) -> bool:
    """Whether a term is an `Int` or a `Numeric` that nothing computes."""
    return term.op is APP and term.hi in (MAX_NUMERIC, MAX_INT64)


def one(number: Term) -> int:
    return DECIMAL_ONE if number.hi == MAX_NUMERIC else 1


def is_product(term: Term) -> bool:
    """Whether a term multiplies or divides by something other than a constant."""
    return term.op is MUL or (term.op in (DIV, ROUND) and isinstance(term.args[1], Term))


def _numbers(value: Int) -> list[Term]:
    return list(filter(is_number, subterms((value,))))


def fewest_factors(formulas: Iterable[Bool]) -> list[Term]:
    """The numbers in the divisor of each quotient, and in the operand of each product that adds fewer."""
    found: dict[Term, None] = {}
    for product in filter(is_product, subterms(formulas)):
        operands = product.args if product.op is MUL else product.args[1:]
        options = map(_numbers, operands)
        found |= dict.fromkeys(min(options, key=lambda numbers: sum(each not in found for each in numbers)))
    return list(found)


def pins(inputs: Iterable[Term], value_of: Callable[[Term], int]) -> list[Bool]:
    return [eq(term, value_of(term)) for term in inputs]


def plain_pins(formulas: Sequence[Bool]) -> list[Bool]:
    """Prices and rates at 1."""
    return pins(fewest_factors(formulas), one)


def extreme_pins(formulas: Sequence[Bool]) -> list[Bool]:
    """The least divisors and the greatest factors among small inputs, as an overflow is likely to need."""
    quotients = [term for term in subterms(formulas) if is_product(term) and term.op is not MUL]
    divisors = set(subterms([term.args[1] for term in quotients]))
    return pins(fewest_factors(formulas), lambda term: 1 if term in divisors else LIMIT * one(term))
