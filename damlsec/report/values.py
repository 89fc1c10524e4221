"""Concrete values in Daml's notation."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator

from damlsec.claims.paths import Path, show_path
from damlsec.engine.commands.codec import Codec
from damlsec.engine.values import maps
from damlsec.engine.values.data import Erased, Value
from damlsec.engine.values.inputs import TEXT
from damlsec.lf.pretty import displayed
from damlsec.lf.syntax import TBuiltin, TCon, Type
from damlsec.lf.world import World
from damlsec.report.model import Shown

FEW_FIELDS, MAX_WIDTH = 6, 240
_EMPTY = ("None", "[]", '""', "()", "Map []")


def _is_record(world: World, type_: Type) -> bool:
    return isinstance(type_, TCon) and world.data_type(type_.name).kind == "record"


def _enclosed(text: str) -> str:
    return f"({text})" if " " in text and text[0] not in '[({"' else text


def show_value(world: World, type_: Type, value: Erased) -> str:
    if isinstance(type_, TCon):
        members = world.members(type_)
        if not _is_record(world, type_):
            label, member = members[value.tag]
            payload = show_value(world, member, value.payloads[value.tag])
            return displayed(label) + ("" if payload in ("()", "{}") else f" {_enclosed(payload)}")
        parts = {label: show_value(world, t, v) for (label, t), v in zip(members, value.fields, strict=True)}
        if list(parts) == [f"_{n + 1}" for n in range(max(len(parts), 2))]:
            return f"({', '.join(parts.values())})"
        return "{" + ", ".join([f"{displayed(label)} = {text}" for label, text in parts.items()]) + "}"
    assert isinstance(type_, TBuiltin)
    match type_.name, type_.args:
        case "UNIT", _:
            return "()"
        case "TEXT", _:
            return json.dumps(value, ensure_ascii=False)
        case "OPTIONAL", (item,):
            return f"Some {_enclosed(show_value(world, item, value.value))}" if value.present else "None"
        case "LIST", (item,):
            return f"[{', '.join([show_value(world, item, each) for each in value.items])}]"
        case (("GENMAP" | "TEXTMAP"), (*key, item)):
            pairs = [
                f"({show_value(world, key[0] if key else TEXT, k)}, {show_value(world, item, v)})"
                for k, v in maps.entries(value)
            ]
            return f"Map [{', '.join(pairs)}]"
    return str(Codec(world).write(type_, value))


def whole_fields(world: World, type_: Type, value: Erased, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(type_, TCon) and _is_record(world, type_):
        for (label, member), part in zip(world.members(type_), value.fields, strict=True):
            yield from whole_fields(world, member, part, (*path, label))
    else:
        yield path, show_value(world, type_, value)


def fields_of(world: World, type_: Type, value: Value) -> dict[Path, str]:
    """The fields, with nested records flattened and long values cut short."""
    fields = whole_fields(world, type_, value)
    return {path: text if len(text) <= MAX_WIDTH else f"{text[:MAX_WIDTH]}..." for path, text in fields}


def shown(name: str, fields: dict[Path, str], matters: Callable[[Path], bool]) -> Shown:
    """A small record is shown whole, but for what is empty and does not matter."""
    is_small = sum(text not in _EMPTY for text in fields.values()) <= FEW_FIELDS
    kept = [
        f"{displayed(show_path(path))} = {text}" if path else text
        for path, text in fields.items()
        if text != "()" and (matters(path) or (is_small and text not in _EMPTY))
    ]
    return Shown(displayed(name), tuple(kept), sum(text != "()" for text in fields.values()) - len(kept))
