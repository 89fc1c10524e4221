"""Concrete values as plain Python data, to compare without the evaluator's own equality."""

from damlsec.engine.values.data import Boxed, ContractId, Lazy, List, Map, Numeric, Optional, Record, Variant


def plain(value):
    """A Numeric is its digits, an Optional a list, and a variant its constructor and payload."""
    match value:
        case bool() | int() | str():
            return value
        case Numeric(int(units), scale):
            digits = str(abs(units)).zfill(scale + 1)
            return f"{'-' * (units < 0)}{digits[: len(digits) - scale]}.{digits[len(digits) - scale :]}"
        case Optional(bool(present), inner):
            return [plain(inner)] if present else []
        case Variant(layout, int(tag), payloads):
            return [layout.labels[tag], plain(payloads[tag])]
        case Map(writes, True):
            return [[plain(key), plain(item.value)] for key, item in writes]
        case Record(_, parts) | List(parts) | tuple(parts):
            return [plain(part) for part in parts]
        case ContractId(int(id_)):
            return f"#{id_}"
        case Boxed(_, inner):
            return plain(inner)
        case Lazy():
            return plain(value.force())
    raise AssertionError(f"not a concrete value: {value!r}")
