"""Text. On a symbolic operand these functions are uninterpreted."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, timedelta
from hashlib import sha256

from certs.terms import Bool, Int, and_, le, lt, or_
from damlsec.engine.builtins.table import defines, uninterpreted
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.values.data import NONE, Erased, List, Numeric, Text, Value, Values, embed
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.sequences import all_of, is_plain
from damlsec.lf.syntax import TBuiltin

MAX_TEXT = 1_000_000
EPOCH = datetime(1970, 1, 1)


def numeric_text(number: Numeric) -> Erased:
    if not isinstance(number.units, int):
        return uninterpreted("NUMERIC_TO_TEXT", number, lo=1)
    whole, fraction = divmod(abs(number.units), 10**number.scale)
    return f"{'-' * (number.units < 0)}{whole}.{str(fraction).zfill(number.scale).rstrip('0') or '0'}"


def date_text(days: int) -> str:
    return date.fromordinal(EPOCH.toordinal() + days).isoformat()


def time_text(microseconds: int) -> str:
    precision = (
        "microseconds" if microseconds % 1000 else "milliseconds" if microseconds % 10**6 else "seconds"
    )
    return (EPOCH + timedelta(microseconds=microseconds)).isoformat(timespec=precision) + "Z"


def _within_limit(text: str) -> str:
    """Give up on a huge text. Doubling one a few dozen times would fill any memory."""
    if len(text) > MAX_TEXT:
        raise Unsupported("limit", f"a text has more than {MAX_TEXT:,} characters")
    return text


def _to_text(name: str, show: Callable[[Erased], str], least: int = 1) -> None:
    @defines(1, name)
    def run(_: Machine, operands: Values) -> Value:
        return (
            show(operands[0])
            if type(operands[0]) in (int, str)
            else uninterpreted(name, operands[0], lo=least)
        )


_to_text("INT64_TO_TEXT", str)
_to_text("DATE_TO_TEXT", date_text)
_to_text("TIMESTAMP_TO_TEXT", time_text)
_to_text("PARTY_TO_QUOTED_TEXT", lambda party: f"'{party}'")
_to_text("SHA256_TEXT", lambda text: sha256(text.encode()).hexdigest())
_to_text("TEXT_TO_HEX", lambda text: _within_limit(text.encode().hex()), least=0)
defines(1, "NUMERIC_TO_TEXT")(lambda _, operands: numeric_text(operands[0]))
defines(1, "PARTY_TO_TEXT", "TEXT_TO_TEXT")(lambda _, operands: operands[0])
defines(1, "CONTRACT_ID_TO_TEXT")(lambda _, operands: NONE)


def append(a: Text, b: Text) -> Text:
    if type(a) is str and type(b) is str:
        return _within_limit(a + b)
    return b if a == "" else a if b == "" else uninterpreted("APPEND_TEXT", a, b, lo=0)


defines(2, "APPEND_TEXT")(lambda _, operands: append(*operands))


@defines(1, "IMPLODE_TEXT")
def _implode(_: Machine, operands: Values) -> Value:
    if not is_plain(operands[0].items):
        return fresh("text", lo=0)
    text: Text = ""
    for piece in operands[0].items:
        text = append(text, piece)
    return text


def _split(name: str, item: str, convert: Callable[[str], Value]) -> None:
    @defines(1, name)
    def run(m: Machine, operands: Values) -> Erased:
        if type(operands[0]) is str:
            return List(tuple(map(convert, operands[0])))
        return Inputs(m.world, m.bound).value(
            TBuiltin("LIST", (TBuiltin(item),)), name, (embed(operands[0]),)
        )


_split("EXPLODE_TEXT", "TEXT", str)
_split("TEXT_TO_CODE_POINTS", "INT64", ord)


def _is_code_point(point: Int) -> Bool:
    return and_(and_(le(0, point), le(point, 0x10FFFF)), or_(lt(point, 0xD800), lt(0xDFFF, point)))


@defines(1, "CODE_POINTS_TO_TEXT")
def _from_code_points(m: Machine, operands: Values) -> Value:
    points = operands[0].items
    m.require(all_of(points, _is_code_point), Cause.BAD_OPERAND, "CODE_POINTS_TO_TEXT")
    return "".join(map(chr, points)) if all(type(point) is int for point in points) else fresh("text", lo=0)
