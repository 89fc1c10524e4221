"""Int64, Numeric, Date and Timestamp.

An operand named `like` only gives the scale of the result.
"""

from __future__ import annotations

from collections.abc import Callable

from certs.terms import Bool, Int, add, and_, div, eq, ite, le, linear, lt, mul, not_, round_div, sub
from damlsec.engine.builtins.table import defines, is_constant, uninterpreted
from damlsec.engine.builtins.texts import numeric_text
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.functions import Native
from damlsec.engine.core.machine import Machine
from damlsec.engine.values.data import (
    MAX_DATE,
    MAX_INT64,
    MAX_NUMERIC,
    MAX_TIME,
    MIN_DATE,
    MIN_INT64,
    MIN_TIME,
    Erased,
    Numeric,
    Value,
    Values,
)
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.limits import MAX_TERM_BITS, Thresholds, Unsupported
from damlsec.engine.values.stable_packages import arithmetic_error

Demand = Callable[[Bool, Cause], None]
"""Throws ArithmeticError unless the condition holds."""
Arithmetic = Callable[..., Value]


def arithmetic(
    arity: int, name: str, show: Callable[[str], str] = str, approximates: bool = False
) -> Callable[[Arithmetic], Native]:
    """Define a builtin that may throw. `show` prints its operands that are strings.

    One that `approximates` takes the thresholds before its operands.
    """

    def error(m: Machine, operands: Values) -> Value:
        if not all(map(is_constant, operands)):
            return arithmetic_error(m.world.main.lf.major, fresh("message", lo=0))
        printers: dict[type, Callable[[Erased], Erased]] = {Numeric: numeric_text, str: show, int: str}
        shown = " ".join([printers[type(each)](each) for each in operands])
        return arithmetic_error(m.world.main.lf.major, f"ArithmeticError while evaluating ({name} {shown}).")

    def define(compute: Arithmetic) -> Native:
        def run(m: Machine, operands: Values) -> Value:
            def demand(holds: Bool, cause: Cause) -> None:
                if holds is not True:
                    m.require(holds, cause, name, error(m, operands) if m.tries or m.store else None)

            if approximates:
                return compute(demand, m.program.thresholds, *operands)
            return compute(demand, *operands)

        return defines(arity, name)(run)

    return define


def _between(demand: Demand, lo: int, value: Int, hi: int) -> Int:
    if not isinstance(value, int):
        sizes = [each.bit_length() for each in (value.lo, value.hi, *linear(value)[0].values()) if each]
        if max(sizes, default=0) > MAX_TERM_BITS:
            raise Unsupported("limit", "a number is a product of too many unknown factors")
    demand(and_(le(lo, value), le(value, hi)), Cause.OVERFLOW)
    return value


def _int64(demand: Demand, value: Int) -> Int:
    return _between(demand, MIN_INT64, value, MAX_INT64)


def _numeric(demand: Demand, units: Int, scale: int) -> Numeric:
    return Numeric(_between(demand, -MAX_NUMERIC, units, MAX_NUMERIC), scale)


def signed_quotient(a: Int, b: Int, divide: Callable[[Int, Int], Int]) -> Int:
    """`a / b` for a `b` of either sign, from a `divide` that needs a positive one. It is 0 if `b` is."""
    return ite(lt(0, b), divide(a, b), divide(sub(0, a), sub(0, b)))


def _positive_divisor(demand: Demand, a: Int, b: Int, divide: Callable[[Int, Int], Int]) -> Int:
    demand(not_(eq(b, 0)), Cause.DIVISION_BY_ZERO)
    return signed_quotient(a, b, divide)


def truncated(a: Int, b: Int) -> Int:
    """`a / b` rounded towards zero, for a positive `b`."""
    return ite(le(0, a), div(a, b), sub(0, div(sub(0, a), b)))


def _rescaled(a: Int, b: Int, shift: int) -> tuple[Int, Int]:
    """The fraction a / b, times ten to the `shift`."""
    return (mul(a, 10**shift), b) if shift >= 0 else (a, mul(b, 10**-shift))


@arithmetic(2, "ADD_INT64")
def _add_int(demand: Demand, a: Int, b: Int) -> Value:
    return _int64(demand, add(a, b))


@arithmetic(2, "SUB_INT64")
def _sub_int(demand: Demand, a: Int, b: Int) -> Value:
    return _int64(demand, sub(a, b))


@arithmetic(2, "MUL_INT64")
def _mul_int(demand: Demand, a: Int, b: Int) -> Value:
    return _int64(demand, mul(a, b))


@arithmetic(2, "DIV_INT64")
def _div_int(demand: Demand, a: Int, b: Int) -> Value:
    quotient = _positive_divisor(demand, a, b, truncated)
    demand(not_(and_(eq(a, MIN_INT64), eq(b, -1))), Cause.OVERFLOW)
    return quotient


@arithmetic(2, "MOD_INT64")
def _mod_int(demand: Demand, a: Int, b: Int) -> Value:
    return sub(a, mul(b, _positive_divisor(demand, a, b, truncated)))


@arithmetic(2, "EXP_INT64", approximates=True)
def _exp_int(demand: Demand, thresholds: Thresholds, base: Int, exponent: Int) -> Value:
    demand(le(0, exponent), Cause.BAD_OPERAND)
    if isinstance(base, int) and isinstance(exponent, int):
        return _int64(demand, base ** (exponent if abs(base) <= 1 else min(exponent, 64)))
    if isinstance(exponent, int) and exponent <= thresholds.exponent:
        power: Int = 1
        for _ in range(exponent):
            power = mul(power, base)
        return _int64(demand, power)
    power = uninterpreted("EXP_INT64", base, exponent)
    if isinstance(base, int) and abs(base) > 1:
        power = MAX_INT64 + 1
        for known in reversed(range(64)):
            power = ite(eq(exponent, known), base**known, power) if abs(base**known) <= 2**63 else power
    return _int64(demand, power)


@arithmetic(2, "ADD_NUMERIC")
def _add_numeric(demand: Demand, a: Numeric, b: Numeric) -> Value:
    return _numeric(demand, add(a.units, b.units), a.scale)


@arithmetic(2, "SUB_NUMERIC")
def _sub_numeric(demand: Demand, a: Numeric, b: Numeric) -> Value:
    return _numeric(demand, sub(a.units, b.units), a.scale)


@arithmetic(3, "MUL_NUMERIC")
def _mul_numeric(demand: Demand, like: Numeric, a: Numeric, b: Numeric) -> Value:
    exact = _rescaled(mul(a.units, b.units), 1, like.scale - a.scale - b.scale)
    return _numeric(demand, round_div(*exact), like.scale)


@arithmetic(3, "DIV_NUMERIC")
def _div_numeric(demand: Demand, like: Numeric, a: Numeric, b: Numeric) -> Value:
    top, bottom = _rescaled(a.units, b.units, like.scale - a.scale + b.scale)
    return _numeric(demand, _positive_divisor(demand, top, bottom, round_div), like.scale)


@arithmetic(2, "ROUND_NUMERIC")
def _round_numeric(demand: Demand, digits: Int, a: Numeric) -> Value:
    demand(and_(lt(a.scale - 38, digits), le(digits, a.scale)), Cause.BAD_OPERAND)
    rounded = a.units
    possible = [digits] if isinstance(digits, int) else range(a.scale - 37, a.scale)
    for kept in possible:
        unit = 10 ** (a.scale - kept)
        rounded = ite(eq(digits, kept), mul(round_div(a.units, unit), unit), rounded)
    return _numeric(demand, rounded, a.scale)


@arithmetic(2, "CAST_NUMERIC")
def _cast_numeric(demand: Demand, like: Numeric, a: Numeric) -> Value:
    top, bottom = _rescaled(a.units, 1, like.scale - a.scale)
    demand(eq(mul(div(top, bottom), bottom), top), Cause.BAD_OPERAND)
    return _numeric(demand, div(top, bottom), like.scale)


@arithmetic(2, "SHIFT_NUMERIC")
def _shift_numeric(_: Demand, like: Numeric, a: Numeric) -> Value:
    return Numeric(a.units, like.scale)


@arithmetic(2, "INT64_TO_NUMERIC")
def _int_to_numeric(demand: Demand, like: Numeric, a: Int) -> Value:
    return _numeric(demand, mul(a, 10**like.scale), like.scale)


@arithmetic(1, "NUMERIC_TO_INT64")
def _numeric_to_int(demand: Demand, a: Numeric) -> Value:
    return _int64(demand, truncated(a.units, 10**a.scale))


@arithmetic(1, "UNIX_DAYS_TO_DATE")
def _days_to_date(demand: Demand, days: Int) -> Value:
    return _between(demand, MIN_DATE, days, MAX_DATE)


@arithmetic(1, "UNIX_MICROSECONDS_TO_TIMESTAMP")
def _microseconds_to_time(demand: Demand, microseconds: Int) -> Value:
    return _between(demand, MIN_TIME, microseconds, MAX_TIME)


@defines(1, "DATE_TO_UNIX_DAYS", "TIMESTAMP_TO_UNIX_MICROSECONDS")
def _as_number(_: Machine, operands: Values) -> Erased:
    return operands[0]
