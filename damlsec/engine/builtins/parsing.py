"""From Text to parties and numbers. On symbolic text the answer is uninterpreted."""

from __future__ import annotations

import re

from certs.terms import and_, le
from damlsec.engine.builtins.table import defines, uninterpreted
from damlsec.engine.core.machine import Machine
from damlsec.engine.values.data import (
    MAX_INT64,
    MAX_NUMERIC,
    MIN_INT64,
    NONE,
    Numeric,
    Optional,
    Value,
    Values,
)

PARTY = re.compile(r"[A-Za-z0-9:_ -]{1,255}")
_NUMBER = re.compile(r"([+-]?)([0-9]+)(?:\.([0-9]+))?")
_DIGITS = 38


def _read_number(text: str, scale: int) -> int | None:
    """Any number of zeros may lead or trail, but nothing is rounded."""
    found = _NUMBER.fullmatch(text)
    if found is None:
        return None
    whole, fraction = found[2].lstrip("0"), (found[3] or "").rstrip("0")
    if len(whole) > _DIGITS - scale or len(fraction) > scale:
        return None
    return int(f"{found[1]}0{whole}{fraction.ljust(scale, '0')}")


@defines(1, "TEXT_TO_PARTY")
def _to_party(_: Machine, operands: Values) -> Value:
    (text,) = operands
    if type(text) is str:
        return Optional(True, text) if PARTY.fullmatch(text) else NONE
    return Optional(and_(le(1, text), uninterpreted("is a party", text, is_bool=True)), text)


@defines(1, "TEXT_TO_INT64")
def _to_int(_: Machine, operands: Values) -> Value:
    (text,) = operands
    if type(text) is not str:
        value = uninterpreted("TEXT_TO_INT64", text, lo=MIN_INT64, hi=MAX_INT64)
        return Optional(uninterpreted("is an Int64", text, is_bool=True), value)
    number = None if "." in text else _read_number(text, 0)
    return Optional(True, number) if number is not None and MIN_INT64 <= number <= MAX_INT64 else NONE


@defines(2, "TEXT_TO_NUMERIC")
def _to_numeric(_: Machine, operands: Values) -> Value:
    scale, text = operands[0].scale, operands[1]
    if type(text) is not str:
        value = uninterpreted(f"TEXT_TO_NUMERIC {scale}", text, lo=-MAX_NUMERIC, hi=MAX_NUMERIC)
        return Optional(uninterpreted(f"is a Numeric {scale}", text, is_bool=True), Numeric(value, scale))
    units = _read_number(text, scale)
    return NONE if units is None else Optional(True, Numeric(units, scale))
