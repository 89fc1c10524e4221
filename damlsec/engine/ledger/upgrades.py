"""A payload as another version of its package reads it."""

from __future__ import annotations

from certs.terms import Bool, all_, eq, implies, not_
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.limits import Unsupported
from damlsec.engine.values import maps
from damlsec.engine.values.data import NONE, Lazy, List, Map, Optional, Record, Value, Variant, layout
from damlsec.engine.values.sequences import all_of, flat_map
from damlsec.lf.syntax import TBuiltin, TCon, Type
from damlsec.lf.world import World, is_optional


def convert(m: Machine, value: Value, type_: Type) -> Value:
    """New fields are None. A field or constructor that this version lacks must not be in use."""
    converted, fits = _convert(m.world, value, type_)
    with m.setting(tries=0):
        m.require(fits, Cause.UPGRADE)
    return converted


def _convert(world: World, value: Value, type_: Type) -> tuple[Value, Bool]:
    if value is None:
        return None, True
    if isinstance(type_, TCon):
        if type(value) is Lazy:
            if value.layout.name == type_.name and not type_.args:
                return value, True
            raise Unsupported("construct", "a value of a recursive type is read by another version")
        members = world.members(type_)
        shape = layout(type_.name, tuple([label for label, _ in members]))
        old = value.fields if type(value) is Record else value.payloads
        shared = [_convert(world, part, member) for part, (_, member) in zip(old, members, strict=False)]
        kept, added, dropped = [part for part, _ in shared], members[len(old) :], old[len(members) :]
        if type(value) is Record:
            fits = [
                *[ok for _, ok in shared],
                *[is_optional(member) for _, member in added],
                *[type(part) is Optional and not_(part.present) for part in dropped],
            ]
            return Record(shape, (*kept, *[NONE] * len(added))), all_(fits)
        fits = [implies(eq(value.tag, tag), ok) for tag, (_, ok) in enumerate(shared)]
        fits += [not_(eq(value.tag, tag)) for tag in range(len(members), len(old))]
        return Variant(shape, value.tag, (*kept, *[None] * len(added))), all_(fits)
    if not isinstance(type_, TBuiltin):
        return value, True
    if type(value) is Optional:
        inner, ok = _convert(world, value.value, type_.args[0])
        return Optional(value.present, inner), implies(value.present, ok)
    if type(value) is List:
        items = flat_map(value.items, lambda item: (_convert(world, item, type_.args[0]),))
        return List(flat_map(items, lambda item: item[:1])), all_of(items, lambda item: item[1])
    if type(value) is Map:
        key, item = (TBuiltin("TEXT"), *type_.args)[-2:]
        optional = TBuiltin("OPTIONAL", (item,))
        writes = flat_map(
            value.writes, lambda w: ((_convert(world, w[0], key), _convert(world, w[1], optional)),)
        )
        ok = all_of(writes, lambda w: all_([w[0][1], w[1][1]]))
        if value.ranks is not None:
            return maps.from_pairs([(w[0][0], w[1][0].value) for w in writes]), ok
        return Map(flat_map(writes, lambda w: ((w[0][0], w[1][0]),)), value.canonical), ok
    return value, True
