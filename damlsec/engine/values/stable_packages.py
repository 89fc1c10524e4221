"""The types that the engine itself builds. Their packages are the same in every SDK."""

from __future__ import annotations

from damlsec.engine.values.data import Boxed, Record, Value, layout
from damlsec.lf.features import PAIR
from damlsec.lf.syntax import Name, TCon

_ARITHMETIC_ERROR = {
    1: "cb0552debf219cc909f51cbb5c3b41e9981d39f8f645b1f35e2ef5be2e0b858a",
    2: "ee33fb70918e7aaa3d3fc44d64a399fb2bf5bcefc54201b1690ecd448551ba88",
}


def arithmetic_error_name(major: int) -> Name:
    return Name(_ARITHMETIC_ERROR[major], "DA.Exception.ArithmeticError", "ArithmeticError")


def arithmetic_error(major: int, message: Value) -> Boxed:
    name = arithmetic_error_name(major)
    return Boxed(TCon(name), Record(layout(name, ("message",)), (message,)))


def pair(first: Value, second: Value) -> Record:
    """LF 2's tuple."""
    return Record(layout(PAIR, ("_1", "_2")), (first, second))


def struct(**fields: Value) -> Record:
    labels = tuple(sorted(fields))
    return Record(layout(None, labels), tuple([fields[label] for label in labels]))
