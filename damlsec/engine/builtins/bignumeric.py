"""BigNumeric: exact on constants, and uninterpreted otherwise.

A value is a string that sorts as the number does, so it merges and compares just as Text does.
"""

from __future__ import annotations

import decimal
from collections.abc import Callable
from decimal import Decimal

from damlsec.engine.builtins.numbers import Demand, arithmetic
from damlsec.engine.builtins.table import is_constant, uninterpreted
from damlsec.engine.core.failures import Cause
from damlsec.engine.values.data import MAX_NUMERIC, Numeric, Value

MAX_SCALE = 2**15
_EXACT = decimal.Context(prec=decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
# By the number of the rounding mode. The last one, UNNECESSARY, throws unless nothing is lost.
_ROUNDINGS = ("UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN", "DOWN")
_UNNECESSARY = 7
_NEGATIVE, _ZERO, _POSITIVE = "-0~"
_COMPLEMENT = str.maketrans("0123456789", "9876543210")


def _encode(number: Decimal) -> str:
    """The sign, the place of the first digit, and the digits. Negative numbers count downwards."""
    if not number:
        return _ZERO
    digits = f"{number.adjusted() + MAX_SCALE:05}" + "".join(map(str, number.as_tuple().digits)).rstrip("0")
    return _POSITIVE + digits if number > 0 else f"{_NEGATIVE}{digits.translate(_COMPLEMENT)}~"


def _decode(value: str) -> Decimal:
    if value == _ZERO:
        return Decimal(0)
    sign, digits = ("", value[1:]) if value[0] == _POSITIVE else ("-", value[1:-1].translate(_COMPLEMENT))
    return Decimal(f"{sign}{digits[5]}.{digits[6:]}e{int(digits[:5]) - MAX_SCALE}")


def _scale(number: Decimal) -> int:
    return -int(_EXACT.normalize(number).as_tuple().exponent)


def _text(value: str) -> str:
    text = f"{_decode(value):f}"
    return text if "." in text else f"{text}.0"


def _big(demand: Demand, number: Decimal) -> str:
    demand(not number or (_scale(number) <= MAX_SCALE and number.adjusted() < MAX_SCALE), Cause.OVERFLOW)
    return _encode(number)


def _defines(
    arity: int, name: str, *causes: Cause, vague: Callable[..., Value] | None = None
) -> Callable[[Callable[..., Value]], None]:
    """Define a builtin from its meaning on constants.

    On terms it may throw for each of `causes`. Its result is then an unknown BigNumeric, or what `vague`
    gives if the builtin returns another type.
    """

    def define(compute: Callable[..., Value]) -> None:
        @arithmetic(arity, name, _text)
        def run(demand: Demand, *operands: Value) -> Value:
            if all(map(is_constant, operands)):
                return compute(demand, *[_decode(each) if type(each) is str else each for each in operands])
            for cause in causes:
                demand(uninterpreted(f"{name} avoids {cause.name}", *operands, is_bool=True), cause)
            return vague(name, *operands) if vague else uninterpreted(name, *operands, lo=1)

    return define


def _vague_count(name: str, value: Value) -> Value:
    return uninterpreted(name, value, lo=-MAX_SCALE, hi=2 * MAX_SCALE)


def _vague_numeric(name: str, like: Numeric, value: Value) -> Value:
    return Numeric(uninterpreted(name, like, value, lo=-MAX_NUMERIC, hi=MAX_NUMERIC), like.scale)


_defines(2, "ADD_BIGNUMERIC", Cause.OVERFLOW)(lambda demand, a, b: _big(demand, _EXACT.add(a, b)))
_defines(2, "SUB_BIGNUMERIC", Cause.OVERFLOW)(lambda demand, a, b: _big(demand, _EXACT.subtract(a, b)))
_defines(2, "MUL_BIGNUMERIC", Cause.OVERFLOW)(lambda demand, a, b: _big(demand, _EXACT.multiply(a, b)))
_defines(1, "NUMERIC_TO_BIGNUMERIC")(lambda _, a: _encode(_EXACT.scaleb(a.units, -a.scale)))
_defines(1, "BIGNUMERIC_TO_TEXT")(lambda _, a: _text(_encode(a)))
_defines(1, "SCALE_BIGNUMERIC", vague=_vague_count)(lambda _, a: _scale(a))
_defines(1, "PRECISION_BIGNUMERIC", vague=_vague_count)(lambda _, a: len(a.as_tuple().digits))


@_defines(2, "SHIFT_RIGHT_BIGNUMERIC", Cause.OVERFLOW)
def _shift(demand: Demand, places: int, a: Decimal) -> Value:
    if not a:
        return _ZERO
    # The engine narrows the shift to 32 bits after it tests its size, and the least Int64 passes that test.
    places = 0 if places == -(2**63) else places
    demand(abs(places) <= 2 * MAX_SCALE, Cause.OVERFLOW)
    return _big(demand, _EXACT.scaleb(a, -places))


@_defines(4, "DIV_BIGNUMERIC", Cause.BAD_OPERAND, Cause.DIVISION_BY_ZERO, Cause.OVERFLOW)
def _divide(demand: Demand, scale: int, mode: int, a: Decimal, b: Decimal) -> Value:
    """Divide to three spare digits, and then round as asked.

    The first rounding is 05UP, which never turns an inexact quotient into a tie or an exact one.
    """
    scale = 0 if scale == -(2**63) else scale
    demand(abs(scale) <= MAX_SCALE, Cause.BAD_OPERAND)
    demand(bool(b), Cause.DIVISION_BY_ZERO)
    digits = max(a.adjusted() - b.adjusted() + scale, 0) + 3
    near = decimal.Context(prec=digits, rounding=decimal.ROUND_05UP).divide(a, b)
    quotient = near.quantize(Decimal(f"1e{-scale}"), f"ROUND_{_ROUNDINGS[mode]}", _EXACT)
    demand(mode != _UNNECESSARY or _EXACT.multiply(quotient, b) == a, Cause.BAD_OPERAND)
    return _big(demand, quotient)


@_defines(2, "BIGNUMERIC_TO_NUMERIC", Cause.BAD_OPERAND, Cause.OVERFLOW, vague=_vague_numeric)
def _to_numeric(demand: Demand, like: Numeric, a: Decimal) -> Value:
    units = _EXACT.scaleb(a, like.scale)
    demand(_scale(units) <= 0, Cause.BAD_OPERAND)
    demand(units.copy_abs() <= MAX_NUMERIC, Cause.OVERFLOW)
    return Numeric(int(units), like.scale)
