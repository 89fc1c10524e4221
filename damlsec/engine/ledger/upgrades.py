"""A payload as another version of its package reads it."""

from __future__ import annotations

from certs.terms import Bool, all_, and_, eq, implies, not_
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.values import maps
from damlsec.engine.values.data import (
    NONE,
    Erased,
    Lazy,
    List,
    Map,
    Optional,
    Record,
    Segments,
    Value,
    Variant,
    layout_of,
)
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.sequences import all_of, flat_map
from damlsec.lf.syntax import TBuiltin, TCon, Type
from damlsec.lf.world import World, is_optional

_MOST_TYPES = 2_000
Converted = tuple[Value, Bool]
"""A value at its new type, and the condition under which it fits that type."""


def convert(m: Machine, value: Value, type_: Type) -> Value:
    """New fields are None. A field or constructor that this version lacks must not be in use."""
    converted, fits = try_convert(m.world, value, type_)
    with m.setting(tries=0):
        m.require(fits, Cause.UPGRADE)
    return converted


def try_convert(world: World, value: Erased, type_: Type) -> Converted:
    if value is None:
        return None, True
    match type_:
        case TCon():
            return _data(world, value, type_)
        case TBuiltin("OPTIONAL", (item,)):
            inner, fits = try_convert(world, value.value, item)
            return Optional(value.present, inner), implies(value.present, fits)
        case TBuiltin("LIST", (item,)):
            items = flat_map(value.items, lambda each: (try_convert(world, each, item),))
            return List(flat_map(items, lambda each: each[:1])), all_of(items, lambda each: each[1])
        case TBuiltin("GENMAP", (key, item)):
            return _map(world, value, key, item)
        case TBuiltin("TEXTMAP", (item,)):
            return _map(world, value, TBuiltin("TEXT"), item)
    return value, True


def _data(world: World, value: Record | Variant | Lazy, type_: TCon) -> Converted:
    if value.layout.name == type_.name and not type_.args:
        return value, True
    if type(value) is Lazy:
        raise Unsupported("construct", "a value of a recursive type is read by another version")
    members = world.members(type_)
    shape = layout_of(world, type_.name)
    old = value.fields if type(value) is Record else value.payloads
    shared = [try_convert(world, part, member) for part, (_, member) in zip(old, members, strict=False)]
    kept, added, dropped = [part for part, _ in shared], members[len(old) :], old[len(members) :]
    if type(value) is Record:
        fits = [
            *[ok for _, ok in shared],
            *[is_optional(member) for _, member in added],
            *[_is_none(part) for part in dropped],
        ]
        return Record(shape, (*kept, *[NONE] * len(added))), all_(fits)
    if shape.labels[: len(kept)] != value.layout.labels[: len(kept)]:
        raise Unsupported("construct", f"two versions of {type_.name} order their constructors differently")
    fits = [implies(eq(value.tag, tag), ok) for tag, (_, ok) in enumerate(shared)]
    fits += [not_(eq(value.tag, tag)) for tag in range(len(members), len(old))]
    return Variant(shape, value.tag, (*kept, *[None] * len(added))), all_(fits)


def _is_none(field: Erased) -> Bool:
    """A value that is not followed may be an Optional too, and reading it gives up."""
    return hasattr(field, "present") and not_(field.present)


def _map(world: World, table: Map, key: Type, item: Type) -> Converted:
    """A map's log of writes also holds entries that were deleted or overwritten, and those need not fit."""
    optional = TBuiltin("OPTIONAL", (item,))

    def converted(writes: Segments) -> tuple[Segments, Bool]:
        pairs = flat_map(
            writes, lambda w: ((try_convert(world, w[0], key), try_convert(world, w[1], optional)),)
        )
        fits = all_of(pairs, lambda pair: and_(pair[0][1], pair[1][1]))
        return flat_map(pairs, lambda pair: ((pair[0][0], pair[1][0]),)), fits

    writes, fits = converted(table.writes)
    if fits is not True and not table.canonical:
        live = flat_map(maps.entry_set(table), lambda entry: ((entry[0], Optional(True, entry[1])),))
        writes, fits = converted(live)
    if table.ranks is not None and fits is not False:
        return maps.from_pairs([(write[0], write[1].value) for write in writes]), fits
    return Map(writes, table.canonical), fits


def line_up(world: World, one: Type, other: Type, *, by_name: bool = False) -> bool:
    """Whether two types differ only as versions of one type may.

    Either may have further Optional fields, or further constructors, at the end of any data type.
    With `by_name`, data types and their fields must also keep their names.
    """
    pending = [(one, other)]
    seen: set[tuple[Type, Type]] = set()
    while pending:
        pair = a, b = pending.pop()
        _check_size(len(seen), a, b)
        if a == b or pair in seen:
            continue
        seen.add(pair)
        if isinstance(a, TBuiltin) and isinstance(b, TBuiltin) and a.name == b.name:
            if a.name != "CONTRACT_ID":
                pending += zip(a.args, b.args, strict=True)
        elif isinstance(a, TCon) and isinstance(b, TCon) and members_line_up(world, a, b):
            if by_name and not _keeps_names(world, a, b):
                return False
            pending += [(x, y) for (_, x), (_, y) in zip(world.members(a), world.members(b), strict=False)]
        else:
            return False
    return True


def _keeps_names(world: World, one: TCon, other: TCon) -> bool:
    shared = zip(world.members(one), world.members(other), strict=False)
    return str(one.name) == str(other.name) and all(a == b for (a, _), (b, _) in shared)


def members_line_up(world: World, one: TCon, other: TCon) -> bool:
    """As `line_up`, but without looking at the types of the members that both have."""
    kind = world.data_type(one.name).kind
    if kind != world.data_type(other.name).kind:
        return False
    fewer, more = sorted((world.members(one), world.members(other)), key=len)
    if kind == "record":
        return all(is_optional(member) for _, member in more[len(fewer) :])
    return all(a == b for (a, _), (b, _) in zip(fewer, more, strict=False))


def types_within(world: World, type_: Type) -> set[Type]:
    """The type, and the type of everything that its values can hold."""
    pending = [type_]
    seen: set[Type] = set()
    while pending:
        outer = pending.pop()
        _check_size(len(seen), outer)
        if outer in seen:
            continue
        seen.add(outer)
        if isinstance(outer, TCon):
            pending += [member for _, member in world.members(outer)]
        elif isinstance(outer, TBuiltin) and outer.name != "CONTRACT_ID":
            pending += outer.args
    return seen


def _check_size(seen: int, *types: Type) -> None:
    """A type that holds itself at ever larger arguments has no end of types within it."""
    size, pending = seen, list(types)
    while pending:
        size += 1
        if size > _MOST_TYPES:
            raise Unsupported("limit", f"a type is made of more than {_MOST_TYPES:,} others")
        pending += getattr(pending.pop(), "args", ())
