"""Shapes: what all the values that a loop carries have in common.

A shape is found by widening, since types are erased. `arbitrary_of` gives an arbitrary value of a shape.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from certs.terms import Bool, Int, Term, all_, eq, implies
from damlsec.engine.values import measures
from damlsec.engine.values.data import (
    NONE,
    OPAQUE,
    Boxed,
    ContractId,
    Erased,
    Foreign,
    Lazy,
    List,
    Map,
    Node,
    Numeric,
    Optional,
    Packed,
    Record,
    Repeat,
    Segments,
    Tagged,
    Union,
    Value,
    Values,
    Variant,
    embed,
)
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.limits import MIXED_TYPES, Unsupported
from damlsec.engine.values.measures import is_bool
from damlsec.engine.values.merging import arms_of, same_but_for_bounds, slots
from damlsec.engine.values.rewriting import parts
from damlsec.engine.values.sequences import dense, leaves, length, repeat_of

_LEAVES = (bool, int, str, Term)
_TAGGED = (Packed, Boxed, Foreign)


class NeedsItems(Unsupported):
    """A loop's step looks at the items of the list that the loop is building."""

    def __init__(self, owner: object) -> None:
        super().__init__("loop", "a list that a loop builds is used while it is being built")
        self.owner = owner


@dataclass(slots=True, eq=False)
class Probe(Node):
    """Stands for the items so far of a list that a loop builds, as long as the step does not read them.

    Reading a repeat's item makes a copy of it, and a copy of a probe raises `NeedsItems`. The loop then
    starts again, with arbitrary items. `owner` holds that loop's token, and then the first probe.
    """

    owner: list[object]
    index: Term
    size: Term

    def __post_init__(self) -> None:
        if self.owner[1:]:
            raise NeedsItems(self.owner[0])
        self.owner.append(self)


@dataclass(frozen=True, slots=True, eq=False)
class Fixed:
    """Always this value."""

    value: Value


@dataclass(frozen=True, slots=True)
class Leaf:
    is_bool: bool


@dataclass(frozen=True, slots=True)
class Parts:
    key: tuple[Any, ...]
    children: tuple[Shape, ...]


@dataclass(frozen=True, slots=True)
class Growing:
    """A list or the writes of a map. With `probing`, the shape of the items is not yet needed."""

    is_map: bool
    item: Shape
    probing: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Logged:
    """A list or map that a loop reads while each round adds a few items to one end of it.

    The body of `log` has fresh symbols for what the round at its index adds.
    """

    plain: Growing
    log: Repeat
    in_front: bool


@dataclass(frozen=True, slots=True, eq=False)
class Suffix:
    """What is left of this repeat."""

    repeat: Repeat


@dataclass(frozen=True, slots=True, eq=False)
class Like:
    """Any value of this one's recursive type."""

    value: Lazy


Shape: TypeAlias = Fixed | Leaf | Parts | Growing | Logged | Suffix | Like | None
_UNFOLLOWED = Fixed(OPAQUE)


def same(a: Erased, b: Erased) -> bool:
    """Whether two values are written alike. Then each stands for whatever the other does.

    They need not be equal: see `identity.py`. Two sorts of one list have the same parts whatever their
    keys, so what a list knows of its own order counts too.
    """
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) is tuple:
        return len(a) == len(b) and all(map(same, a, b))
    if type(a) is List and a.sorts is not b.sorts:
        return False
    if isinstance(a, Node):
        return type(a) is not Lazy and same(parts(a), parts(b))
    return bool(a == b)


def _tag(value: Tagged) -> tuple[Any, ...]:
    if type(value) is Boxed:
        return Boxed, value.type, value.major
    return type(value), value.template if type(value) is Packed else None


def key_of(value: Value) -> tuple[Any, ...] | None:
    """What is static in a value that is made of parts: its class first."""
    if type(value) is Record or type(value) is Variant:
        return type(value), value.layout
    if type(value) is Numeric:
        return Numeric, value.scale
    if type(value) is tuple:
        return tuple, len(value)
    if type(value) is Optional or type(value) is ContractId:
        return (type(value),)
    if all(type(arm) in _TAGGED for _, arm in arms_of(value)):
        return Union, *[_tag(arm) for _, arm in arms_of(value)]
    return None


def take_apart(key: tuple[Any, ...], value: Erased) -> Values:
    """The parts of a value that has this key."""
    kind = key[0]
    if kind is Union:
        arms = {
            _tag(arm): (guard, arm.value if type(arm) is Boxed else parts(arm)[-1])
            for guard, arm in arms_of(value)
        }
        return tuple([part for tag in key[1:] for part in arms.get(tag, (False, None))])
    if kind is Record or kind is tuple:
        return tuple(value.fields if kind is Record else value)
    if kind is Variant:
        return value.tag, *value.payloads
    return (value.units,) if kind is Numeric else tuple(parts(value))


def uses_next(key: tuple[Any, ...], earlier: Values) -> Bool:
    """Where the part that follows the `earlier` ones means something. A payload does only if it is there."""
    kind = key[0]
    if kind is Variant and earlier:
        return eq(earlier[0], len(earlier) - 1)
    is_there: Bool = earlier[-1] if kind in (Optional, Union) and len(earlier) % 2 else True
    return is_there


def put_together(key: tuple[Any, ...], children: Values) -> Value:
    kind = key[0]
    if kind is Union:
        arms = [
            (guard, Foreign(inner) if arm is Foreign else arm(static, inner, *rest))
            for (arm, static, *rest), guard, inner in zip(key[1:], children[::2], children[1::2], strict=True)
        ]
        return Union(tuple(arms)) if len(arms) > 1 else arms[0][1]
    if kind is Record or kind is tuple:
        return Record(key[1], children) if kind is Record else children
    if kind is Variant:
        return Variant(key[1], children[0], children[1:])
    if kind is Numeric:
        return Numeric(children[0], key[1])
    return NONE if kind is Optional and children[1] is None else kind(*children)


def segments_of(value: List | Map | None) -> Segments:
    return () if value is None else value.writes if type(value) is Map else value.items


def collection(is_map: bool, items: Segments) -> List | Map:
    return Map(items) if is_map else List(items)


def shape_of(value: Value, probing: bool = False) -> Shape:
    """A shape in which every leaf may vary."""
    if value is None:
        return None
    if isinstance(value, _LEAVES):
        return Leaf(is_bool(value))
    if type(value) is List or type(value) is Map:
        empty = Growing(type(value) is Map, None, probing)
        return empty if probing else widen(empty, value)
    key = key_of(value)
    if key is None:
        return Fixed(value)
    return Parts(key, tuple([shape_of(part, probing) for part in take_apart(key, value)]))


def _loosen(value: Value, other: Erased, suffixes: bool) -> Shape:
    """Open up a fixed value by one level, since it has turned into another."""
    if suffixes and type(value) is List and slots(value.items):
        grows = any(item is value.items[0] for item in other.items) and len(other.items) > len(value.items)
        if not grows and (repeat := dense(value.items)) is not None:
            return Suffix(repeat)
    if type(value) in (*_LEAVES, List, Map):
        return widen(shape_of(value), other)
    key = key_of(value)
    if key is None:
        return widen(Like(value), other) if type(value) is Lazy else _UNFOLLOWED
    children = tuple([None if part is None else Fixed(part) for part in take_apart(key, value)])
    return widen(Parts(key, children), other, suffixes)


def widen(shape: Shape, value: Erased, suffixes: bool = False) -> Shape:
    """A shape that covers `value` too. It equals the old one if that already did."""
    if value is None or shape is _UNFOLLOWED:
        return shape
    if value is OPAQUE:
        return _UNFOLLOWED
    match shape:
        case None:
            return shape_of(value)
        case Fixed():
            return shape if same(shape.value, value) else _loosen(shape.value, value, suffixes)
        case Leaf() if type(value) in _LEAVES and is_bool(value) == shape.is_bool:
            return shape
        case Suffix(repeat) if type(value) is List:
            return shape if _is_suffix(value.items, repeat) else widen(shape_of(List((repeat,))), value)
        case Growing(is_map) if type(value) is (Map if is_map else List):
            if shape.probing:
                return shape
            return Growing(is_map, shape_of_items(segments_of(value), shape.item))
        case Logged(plain):
            return shape if (wider := widen(plain, value)) == plain else wider
        case Like() if value.layout is shape.value.layout:
            return shape if _has_type_of(shape.value, value) else _UNFOLLOWED
        case Parts() if type(value) is Lazy and shape.key[1:] == (value.layout,):
            return _UNFOLLOWED if value.data_type.args else Like(value)
        case Parts():
            return _widen_parts(shape, value, suffixes)
    raise Unsupported("loop", MIXED_TYPES)


def _is_suffix(items: Segments, repeat: Repeat) -> bool:
    return len(items) == 1 and same_but_for_bounds(items[0], repeat) and items[0].hi == repeat.hi


def _has_type_of(model: Lazy, value: Value) -> bool:
    """For a value with the same layout. A recursive call may give the type other arguments."""
    return not model.data_type.args or (type(value) is Lazy and value.data_type == model.data_type)


def shape_of_items(items: Segments, shape: Shape = None) -> Shape:
    """A shape that covers every item, and all that `shape` does."""
    for item in leaves(items):
        if type(item) is Probe:
            raise NeedsItems(item.owner[0])
        shape = widen(shape, item)
    return _closed(shape)


def _closed(shape: Shape) -> Shape:
    """The shape with no fixed part, since that may mention the index of the repeat that the item was in."""
    if isinstance(shape, Parts):
        return Parts(shape.key, tuple([_closed(child) for child in shape.children]))
    if isinstance(shape, Fixed):
        return Like(shape.value) if type(shape.value) is Lazy else _UNFOLLOWED
    return shape


def _widen_parts(shape: Parts, value: Value, suffixes: bool) -> Shape:
    key, children = key_of(value), shape.children
    if key is None:
        return _UNFOLLOWED
    if key[0] is Union and shape.key[0] is Union:
        added = [tag for tag in key[1:] if tag not in shape.key]
        key, children = (*shape.key, *added), children + (Leaf(True), None) * len(added)
    elif key != shape.key:
        raise Unsupported("loop", MIXED_TYPES)
    pairs = zip(children, take_apart(key, value), strict=True)
    return Parts(key, tuple([widen(child, part, suffixes) for child, part in pairs]))


def arbitrary_of(shape: Shape) -> Erased:
    match shape:
        case Fixed(value):
            return value
        case Leaf():
            return fresh("some", is_bool=shape.is_bool)
        case Parts(key, children):
            return put_together(key, tuple([arbitrary_of(child) for child in children]))
        case Growing(is_map, item):
            return collection(is_map, arbitrary_items(item, fresh("length", lo=0)))
        case Logged(plain):
            return arbitrary_of(plain)
        case Like(value):
            return value.arbitrary(value.data_type, "some")
        case Suffix(repeat):
            return List((Repeat(repeat.index, fresh("start", lo=0), repeat.hi, repeat.body),))
    return None


def stands_for(shape: Shape, arbitrary: Erased, value: Erased) -> Bool:
    """That an arbitrary value of a shape has the scalars of another value, and lists of the same lengths."""
    if arbitrary is None or value is None:
        return True
    match shape:
        case Leaf():
            return measures.same(arbitrary, embed(value))
        case Growing(is_map=False):
            return eq(length(arbitrary.items), length(value.items))
        case Parts(key, children):
            ours, theirs = take_apart(key, arbitrary), take_apart(key, value)
            pairs = enumerate(zip(children, ours, theirs, strict=True))
            return all_([implies(uses_next(key, theirs[:place]), stands_for(*each)) for place, each in pairs])
    return True


def arbitrary_items(item: Shape, size: Int) -> Segments:
    return () if item is None else repeat_of(0, size, lambda _: (arbitrary_of(item),))
