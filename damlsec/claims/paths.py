"""Places in a payload.

A path names record fields and variant constructors. It passes through optionals and lists without
a word, and through a map by `key` or `value`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from certs.pools import pool_cache
from certs.terms import eq
from damlsec.engine.values import maps
from damlsec.engine.values.data import (
    OPAQUE,
    Erased,
    List,
    Map,
    Optional,
    Record,
    Segments,
    Value,
    forced,
)
from damlsec.engine.values.inputs import TEXT, is_vast
from damlsec.engine.values.limits import MAX_VALUE_NESTING
from damlsec.engine.values.merging import when
from damlsec.engine.values.sequences import flat_map, leaves
from damlsec.errors import BadInput
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name, TBuiltin, TCon, Type
from damlsec.lf.world import World

Path = tuple[str, ...]
NUMBERS = ("NUMERIC", "INT64")
MAX_PARTS = 50_000
_NEAR_PARTS = 500
_MAP_PARTS = ("key", "value")


@dataclass(frozen=True, slots=True)
class Leaf:
    """A scalar in a payload. `field` is the start of `path` that goes through records alone."""

    path: Path
    kind: str
    field: Path
    is_single: bool
    in_map: bool = False


def show_path(path: Path) -> str:
    return ".".join(path)


def _within(world: World, type_: Type, depth: int, most: int) -> list[Leaf] | None:
    """The leaves inside at most `depth` named types, unless that takes more than `most` parts."""
    found = list(islice(_leaves(world, type_, (), None, False, (), lambda _, n: n < depth), most + 1))
    return None if len(found) > most else [leaf for leaf in found if leaf]


def _to_depth(world: World, type_: Type, depth: int) -> list[Leaf]:
    if (found := _within(world, type_, depth, MAX_PARTS)) is None:
        raise BadInput(f"the type {getattr(type_, 'name', '')} has more than {MAX_PARTS:,} parts")
    return found


def all_leaves_of(world: World, type_: Type) -> list[Leaf]:
    """An enum, and the tag of a variant, is a leaf of the kind ENUM. A recursive type is entered once."""
    return _to_depth(world, type_, MAX_VALUE_NESTING)


@pool_cache
def leaves_of(world: World, type_: Type) -> list[Leaf]:
    """The same, but of a type with too many parts only the nearest. No proof may need these to be all."""
    with suppress(BadInput):
        return all_leaves_of(world, type_)
    found = _to_depth(world, type_, 1)
    for depth in range(2, MAX_VALUE_NESTING):
        if (deeper := _within(world, type_, depth, _NEAR_PARTS)) is None:
            break
        found = deeper
    return found


def _leaves(
    world: World,
    type_: Type,
    path: Path,
    field: Path | None,
    in_map: bool,
    inside: tuple[Type, ...],
    enters: Callable[[Path, int], bool],
) -> Iterator[Leaf | None]:
    """None stands for each part of the type, so that one with no leaves counts towards the limit too.

    `enters` is asked of each named type, with its path and the number of those around it.
    """
    yield None
    here = path if field is None else field
    if isinstance(type_, TCon) and type_ not in inside and enters(path, len(inside)):
        kind = world.data_type(type_.name).kind
        if kind != "record":
            yield Leaf(path, "ENUM", here, field is None, in_map)
        if kind == "enum":
            return
        for label, member in world.members(type_):
            inner = field if kind == "record" else here
            yield from _leaves(world, member, (*path, label), inner, in_map, (*inside, type_), enters)
    elif isinstance(type_, TBuiltin) and type_.name in ("OPTIONAL", "LIST"):
        yield from _leaves(world, type_.args[0], path, here, in_map, inside, enters)
    elif isinstance(type_, TBuiltin) and type_.name in ("GENMAP", "TEXTMAP"):
        for label, part in zip(_MAP_PARTS, (TEXT, *type_.args)[-2:], strict=True):
            yield from _leaves(world, part, (*path, label), here, True, inside, enters)
    elif isinstance(type_, TBuiltin) and type_.name != "UNIT":
        yield Leaf(path, type_.name, here, field is None, in_map)


def template_leaves(world: World, template: Name) -> list[Leaf]:
    return leaves_of(world, TCon(template))


def leaves_for(world: World, template: Name, *names: str) -> list[Leaf]:
    """Those of `template_leaves`, and all that some dotted names may stand for, however deep they lie.

    To look a name up among the nearest alone would let a package hide a field by padding its type.
    """

    def enters(path: Path, depth: int) -> bool:
        starts = show_path(path), show_path(tuple(map(demangle, path)))
        return depth < MAX_VALUE_NESTING and any(name.startswith(starts) for name in names)

    named = list(islice(_leaves(world, TCon(template), (), None, False, (), enters), MAX_PARTS + 1))
    if len(named) > MAX_PARTS:
        raise BadInput(f"the type {template} has more than {MAX_PARTS:,} parts")
    return list(dict.fromkeys([*template_leaves(world, template), *filter(None, named)]))


@pool_cache
def is_listed(world: World, type_: Type) -> bool:
    """Whether `leaves_of` gives all the leaves."""
    return _within(world, type_, MAX_VALUE_NESTING, MAX_PARTS) is not None


def numbers_in(world: World, template: Name) -> list[Path]:
    """A field with too many parts to list is given whole, with a star."""
    if is_listed(world, payload := TCon(template)):
        return [leaf.path for leaf in leaves_of(world, payload) if leaf.kind in NUMBERS]
    found: list[Path] = []
    for label, member in world.members(payload):
        if is_vast(world, member) or not is_listed(world, member):
            found.append((label, "*"))
        else:
            found += [(label, *leaf.path) for leaf in leaves_of(world, member) if leaf.kind in NUMBERS]
    return found


def field_of(value: Value, path: Path) -> Erased:
    """The value at a path through records alone."""
    for label in path:
        value = forced(value)[label]
    return value


def select(value: Value, path: Path) -> Segments:
    """All the values at a path."""
    value = forced(value)
    kind = type(value)
    if value is None:
        return ()
    if kind is Optional:
        return when(value.present, select(value.value, path))
    if kind is List:
        return flat_map(value.items, lambda item: select(item, path))
    if not path:
        return (value,)
    if kind is Record:
        return select(value[path[0]], path[1:])
    if kind is Map:
        part = _MAP_PARTS.index(path[0])
        return flat_map(maps.unsorted_entries(value), lambda pair: select(pair[part], path[1:]))
    tag = value.layout.positions[path[0]]
    return when(eq(value.tag, tag), select(value.payloads[tag], path[1:]))


def written(value: Value, path: Path) -> list[Erased]:
    """The values at a path as they are written, whatever their guards."""
    value = forced(value)
    kind = type(value)
    if value is None or value is OPAQUE:
        return []
    if kind is Optional or kind is List:
        items = [value.value] if kind is Optional else leaves(value.items)
        return [found for item in items for found in written(item, path)]
    if not path:
        return [value]
    if kind is Map:
        return [
            found
            for write in leaves(value.writes)
            for found in written(write[_MAP_PARTS.index(path[0])], path[1:])
        ]
    return written(
        (value.fields if kind is Record else value.payloads)[value.layout.positions[path[0]]], path[1:]
    )


def type_at(world: World, type_: Type, path: Path) -> Type | None:
    """The type at the end of a path, or None if there is no such path."""
    while path:
        if isinstance(type_, TBuiltin) and type_.name in ("OPTIONAL", "LIST"):
            type_ = type_.args[0]
            continue
        members: Iterable[tuple[str, Type]] = world.members(type_) if isinstance(type_, TCon) else ()
        if isinstance(type_, TBuiltin) and type_.name in ("GENMAP", "TEXTMAP"):
            members = zip(_MAP_PARTS, (TEXT, *type_.args)[-2:], strict=True)
        if (member := dict(members).get(path[0])) is None:
            return None
        type_, path = member, path[1:]
    return type_


def innermost(type_: Type | None) -> Type:
    """What some lists and Optionals hold. It is Unit if there is no type."""
    while isinstance(type_, TBuiltin) and type_.name in ("OPTIONAL", "LIST"):
        type_ = type_.args[0]
    return type_ or TBuiltin("UNIT")
