"""Concrete values in the Ledger JSON API's encoding."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from damlsec.engine.builtins.parsing import PARTY
from damlsec.engine.builtins.texts import EPOCH, date_text, numeric_text, time_text
from damlsec.engine.values import maps
from damlsec.engine.values.data import (
    MAX_INT64,
    MAX_NUMERIC,
    MIN_INT64,
    NONE,
    UNIT,
    ContractId,
    Erased,
    List,
    Numeric,
    Optional,
    Record,
    Value,
    construct,
    layout_of,
)
from damlsec.engine.values.inputs import TEXT
from damlsec.engine.values.limits import MAX_VALUE_NESTING
from damlsec.errors import BadInput
from damlsec.lf.pretty import show_type
from damlsec.lf.syntax import TBuiltin, TCon, TNat, Type
from damlsec.lf.world import World, is_optional

Json = Any
_ID = re.compile(r"#([0-9]{1,9})")
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_DECIMAL = re.compile(r"(-?[0-9]{1,38})(?:\.([0-9]{0,38}))?")
_DAY = 86_400_000_000
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}(\.[0-9]{1,6})?Z")


def read_time(text: str) -> int:
    if not _TIME.fullmatch(text):
        raise ValueError(text)
    return (datetime.fromisoformat(text[:-1]) - EPOCH) // timedelta(microseconds=1)


def _read_numeric(text: str, scale: int) -> Numeric:
    match = _DECIMAL.fullmatch(text)
    fraction = (match[2] or "").rstrip("0") if match else ""
    if (
        match is None
        or len(fraction) > scale
        or abs(units := int(match[1] + fraction.ljust(scale, "0"))) > MAX_NUMERIC
    ):
        raise ValueError(text)
    return Numeric(units, scale)


def _checked(value: Any, holds: object) -> Any:
    if not holds:
        raise ValueError(value)
    return value


_READ: dict[str, Callable[[Any], Value]] = {
    "UNIT": lambda json: _checked(UNIT, json == {}),
    "BOOL": lambda json: _checked(json, type(json) is bool),
    "INT64": lambda json: _checked(
        int(json), _INTEGER.fullmatch(json) and MIN_INT64 <= int(json) <= MAX_INT64
    ),
    "TEXT": lambda json: _checked(json, b"\0" not in json.encode()),
    "PARTY": lambda json: _checked(json, PARTY.fullmatch(json)),
    "DATE": lambda json: read_time(f"{json}T00:00:00Z") // _DAY,
    "TIMESTAMP": read_time,
}
_WRITE: dict[str, Callable[[Erased], Json]] = {
    "UNIT": lambda _: {},
    "INT64": str,
    "NUMERIC": numeric_text,
    "DATE": date_text,
    "TIMESTAMP": time_text,
}


@dataclass(slots=True)
class Codec:
    """A contract id is written `#` and its number. Ids compare as their numbers do."""

    world: World

    def read_id(self, json: Json) -> ContractId:
        match = _ID.fullmatch(json)
        return ContractId(int(_checked(match, match)[1]))

    def read(self, type_: Type, json: Json) -> Erased:
        try:
            return self._read(type_, json, 0)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            raise BadInput(f"a value in a run is not a valid {show_type(type_)}") from None

    def _read(self, type_: Type, json: Json, depth: int, nested: bool = False) -> Value:
        _checked(json, depth <= MAX_VALUE_NESTING)
        if isinstance(type_, TCon):
            return self._read_data(type_, json, depth + 1)
        assert isinstance(type_, TBuiltin)
        match type_.name, type_.args:
            case "NUMERIC", (TNat(scale),):
                return _read_numeric(json, scale)
            case "CONTRACT_ID", _:
                return self.read_id(json)
            case "OPTIONAL", (item,) if nested or is_optional(item):
                _checked(json, type(json) is list and len(json) <= 1)
                return Optional(True, self._read(item, json[0], depth + 1, True)) if json else NONE
            case "OPTIONAL", (item,):
                return NONE if json is None else Optional(True, self._read(item, json, depth + 1))
            case "LIST", (item,):
                return List(
                    tuple([self._read(item, each, depth + 1) for each in _checked(json, type(json) is list)])
                )
            case (("TEXTMAP" | "GENMAP"), (*key, item)):
                pairs = _checked(json, type(json) is list) if key else json.items()
                _checked(json, not any(type(pair) in (str, dict) for pair in pairs))
                types = key[0] if key else TEXT, item
                return maps.from_pairs(
                    [
                        (self._read(types[0], k, depth + 1), self._read(types[1], v, depth + 1))
                        for k, v in pairs
                    ]
                )
        return _READ[type_.name](json)

    def _read_data(self, type_: TCon, json: Json, depth: int) -> Value:
        kind, members = self.world.data_type(type_.name).kind, self.world.members(type_)
        shape = layout_of(self.world, type_.name)
        if kind == "record":
            _checked(json, json.keys() <= shape.positions.keys())
            fields = [
                NONE if label not in json and is_optional(member) else self._read(member, json[label], depth)
                for label, member in members
            ]
            return Record(shape, tuple(fields))
        if kind == "enum":
            return construct(shape, shape.positions[json])
        tag = shape.positions[json["tag"]]
        return construct(shape, tag, self._read(members[tag][1], json["value"], depth))

    def write(self, type_: Type, value: Erased, nested: bool = False) -> Json:
        if isinstance(type_, TCon):
            kind, members = self.world.data_type(type_.name).kind, self.world.members(type_)
            if kind == "record":
                return {label: self.write(t, v) for (label, t), v in zip(members, value.fields, strict=True)}
            label, member = members[value.tag]
            return (
                label
                if kind == "enum"
                else {"tag": label, "value": self.write(member, value.payloads[value.tag])}
            )
        assert isinstance(type_, TBuiltin)
        match type_.name, type_.args:
            case "CONTRACT_ID", _:
                return f"#{value.id}"
            case "OPTIONAL", (item,) if nested or is_optional(item):
                return [self.write(item, value.value, True)] if value.present else []
            case "OPTIONAL", (item,):
                return self.write(item, value.value) if value.present else None
            case "LIST", (item,):
                return [self.write(item, each) for each in value.items]
            case "TEXTMAP", (item,):
                return {k: self.write(item, v) for k, v in maps.entries(value)}
            case "GENMAP", (key, item):
                return [[self.write(key, k), self.write(item, v)] for k, v in maps.entries(value)]
        return _WRITE[type_.name](value) if type_.name in _WRITE else value
