"""Fields, numbers, collections and comparisons, on cores whose types are known."""

from __future__ import annotations

from enum import Enum

from damlsec.claims.specs import types
from damlsec.claims.specs.core import WRAPPERS, Core, constant, field, is_library, make, negation, retyped
from damlsec.claims.specs.names import Names
from damlsec.claims.specs.places import label_in
from damlsec.claims.specs.types import BOOL, DATE, DURATION, INT, TEXT, TIME, UNIT, args, describe, head
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import TBuiltin, TCon, TStruct, Type
from spec_lang.syntax import Node

MAX_SCALE = 200
_ORDERED = (TIME, DATE, DURATION, TEXT)
_SUMS = {
    (TIME, DURATION, 1): TIME,
    (DURATION, TIME, 1): TIME,
    (TIME, DURATION, -1): TIME,
    (TIME, TIME, -1): DURATION,
    (DURATION, DURATION, 1): DURATION,
    (DURATION, DURATION, -1): DURATION,
    (DATE, INT, 1): DATE,
    (DATE, INT, -1): DATE,
    (DATE, DATE, -1): INT,
}


class Use(Enum):
    """What matters of a collection's items."""

    ORDER = "order"
    REPEATS = "repeats"
    MEMBERS = "members"


def fields_of(core: Core) -> Core:
    """A contract stands for its payload, its view, or the fields of its role."""
    return field(core, "fields", args(core.type)[0]) if types.is_contract(core.type) else core


def members(names: Names, type_: Type, kind: str = "record") -> dict[str, Type]:
    if isinstance(type_, TStruct) and kind == "record":
        return dict(type_.fields)
    if isinstance(type_, TCon) and names.world.data_type(type_.name).kind == kind:
        return dict(names.world.members(type_))
    return {}


def project(names: Names, core: Core, node: Node) -> Core:
    record, word = fields_of(core), node.text.lstrip(".")
    known = members(names, record.type)
    if (label := label_in(known, word, node)) is not None:
        return field(record, label, known[label])
    if head(record.type) == "OPTIONAL":
        raise node.error(f"this is an {describe(record.type)}; use `forall x in` or `exists x in` to open it")
    if types.is_contract(core.type) and word in ("signatories", "observers", "witnesses"):
        raise node.error(f"{describe(core.type)} has no field {word}; did you mean {word}(...)?")
    raise node.error(f"{describe(core.type)} has no field {word}", map(demangle, known), word)


def unwrapped(names: Names, core: Core) -> Core:
    """A Set as its map, and a RelTime as its microseconds."""
    if any(is_library(core.type, each) for each in WRAPPERS):
        match list(members(names, core.type).items()):
            case [(label, TBuiltin("GENMAP", (key, TBuiltin("UNIT"))))]:
                return field(core, label, types.set_of(key))
            case [(label, TBuiltin("INT64"))]:
                return field(core, label, DURATION)
    return core


# Numbers. An Int is a bare integer, and any other number is a Numeric of its type's scale.


def scale(core: Core, node: Node) -> int:
    found = types.scale_of(core.type)
    if found is None:
        raise node.error(f"a number is needed here, not {describe(core.type)}")
    return found


def units(core: Core, places: int) -> Core:
    """The number times ten to the `places`, which are at least its own."""
    shift = places - (types.scale_of(core.type) or 0)
    bare = make("units", INT, core) if head(core.type) == "NUMERIC" else core
    return make("multiply", INT, bare, constant(INT, 10**shift)) if shift else retyped(bare, INT)


def number(integer: Core, places: int | None, node: Node) -> Core:
    """An Int if `places` is None."""
    if places is not None and places > MAX_SCALE:
        raise node.error(f"this has more than {MAX_SCALE} decimal places; round it")
    return integer if places is None else make("numeric", types.numeric(places), integer, data=places)


def _places(*cores: Core) -> list[int]:
    return [types.scale_of(core.type) or 0 for core in cores if head(core.type) == "NUMERIC"]


def add(a: Core, b: Core, sign: int, node: Node) -> Core:
    op = "add" if sign > 0 else "subtract"
    if result := _SUMS.get((a.type, b.type, sign)):  # type: ignore[arg-type]
        return make(op, result, a, b)
    if types.scale_of(a.type) is None or types.scale_of(b.type) is None:
        raise node.error(f"cannot {op} {describe(a.type)} and {describe(b.type)}")
    places = max(_places(a, b), default=None)
    return number(make(op, INT, units(a, places or 0), units(b, places or 0)), places, node)


def multiply(a: Core, b: Core, node: Node) -> Core:
    if {a.type, b.type} == {INT, DURATION}:
        return make("multiply", DURATION, a, b)
    product = make("multiply", INT, units(a, scale(a, node)), units(b, scale(b, node)))
    return number(product, sum(_places(a, b)) if _places(a, b) else None, node)


def fit(core: Core, wanted: Type) -> Core | None:
    """The same value at another type, if nothing is lost. An id takes on no other's template."""
    common = types.join(wanted, core.type)
    if common is not None and types.with_any_ids(common) == types.with_any_ids(wanted):
        return retyped(core, common)
    own, places = types.scale_of(core.type), types.scale_of(wanted)
    if head(wanted) == "NUMERIC" and own is not None and places is not None and own <= places:
        return make("numeric", wanted, units(core, places), data=places)
    return fit(fields_of(core), wanted) if types.is_contract(core.type) else None


def alike(cores: list[Core], node: Node) -> list[Core]:
    """Values at the one type that they can all have."""
    common: Type = types.HOLE
    for core in cores:
        both = (types.scale_of(common), types.scale_of(core.type))
        wider = types.join(common, core.type) or (None not in both and types.numeric(max(both)))  # type: ignore[type-var,arg-type]
        if not wider:
            shown = describe(common), describe(core.type)
            other = ", which is of another package" * (shown[0] == shown[1])
            raise node.error(f"the types differ: {shown[0]} and {shown[1]}{other}")
        common = wider
    return [fit(core, common) or core for core in cores]


# Collections and comparisons


def items(names: Names, core: Core, node: Node, use: Use) -> Core:
    """A list, optional, set or map as a list. A map's items are pairs."""
    core = unwrapped(names, core)
    kind, operands = head(core.type), args(core.type)
    if kind == "LIST":
        return core
    if kind == "BAG":
        if use is Use.ORDER:
            raise node.error("these contracts have no order; use them in sum, count, forall or exists")
        return retyped(core, types.list_of(operands[0]))
    if kind == "OPTIONAL":
        return make("optional items", types.list_of(operands[0]), core)
    if kind == "SET":
        return make("keys", types.list_of(operands[0]), core, data=use.value)
    if kind in ("GENMAP", "TEXTMAP"):
        key, value = (TEXT, *operands)[-2:]
        return make("entries", types.list_of(types.struct(_1=key, _2=value)), core, data=use.value)
    raise node.error(f"a list, optional, set or map is needed here, not {describe(core.type)}")


def equal(names: Names, a: Core, b: Core, node: Node) -> Core:
    a, b = (unwrapped(names, fields_of(each)) for each in (a, b))
    if "SET" in (head(a.type), head(b.type)):
        if head(a.type) != head(b.type):
            raise node.error("a set is compared with something else; use set(...) to make one of a list")
        a, b = alike([items(names, each, node, Use.MEMBERS) for each in (a, b)], node)
        return make("same members", BOOL, a, b)
    a, b = alike([a, b], node)
    return make("equal", BOOL, comparable(a, node), b)


def comparable(core: Core, node: Node) -> Core:
    if types.holds_contract(core.type) or core.type == UNIT:
        raise node.error("contracts are not compared this way; compare their fields, or cid(...) of them")
    return core


def compare(names: Names, relation: str, a: Core, b: Core, node: Node) -> Core:
    if relation in ("==", "/=", "!="):
        same = equal(names, a, b, node)
        return same if relation == "==" else negation(same)
    a, b = alike([unwrapped(names, a), unwrapped(names, b)], node)
    if a.type not in _ORDERED and types.scale_of(a.type) is None:
        raise node.error(f"{describe(a.type)} has no order in a spec")
    less = make("less", BOOL, *((a, b) if relation in ("<", ">=") else (b, a)))
    return less if relation in ("<", ">") else negation(less)
