"""The types that the engine itself builds. Their packages are the same in every SDK."""

from __future__ import annotations

from damlsec.engine.values.data import Boxed, Record, Value, layout
from damlsec.lf.syntax import Name, TCon

_ARITHMETIC_ERROR = {
    1: "cb0552debf219cc909f51cbb5c3b41e9981d39f8f645b1f35e2ef5be2e0b858a",
    2: "ee33fb70918e7aaa3d3fc44d64a399fb2bf5bcefc54201b1690ecd448551ba88",
}
_PAIR = Name("5aee9b21b8e9a4c4975b5f4c4198e6e6e8469df49e2010820e792f393db870f4", "DA.Types", "Tuple2")


def arithmetic_error_name(major: int) -> Name:
    return Name(_ARITHMETIC_ERROR[major], "DA.Exception.ArithmeticError", "ArithmeticError")


def arithmetic_error(major: int, message: Value) -> Boxed:
    name = arithmetic_error_name(major)
    return Boxed(TCon(name), Record(layout(name, ("message",)), (message,)))


def pair(first: Value, second: Value) -> Record:
    """LF 2's tuple."""
    return Record(layout(_PAIR, ("_1", "_2")), (first, second))


def struct(**fields: Value) -> Record:
    labels = tuple(sorted(fields))
    return Record(layout(None, labels), tuple([fields[label] for label in labels]))
