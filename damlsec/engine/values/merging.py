"""One value for the two sides of a branch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from operator import is_
from typing import Any, TypeVar

from certs.terms import Bool, Scalar, Term, and_, choose, ite, not_, or_
from damlsec.engine.values.data import (
    OPAQUE,
    Boxed,
    ContractId,
    Erased,
    Foreign,
    Lazy,
    List,
    Map,
    Numeric,
    Optional,
    Packed,
    Record,
    Repeat,
    Segments,
    SegmentsOf,
    Union,
    Value,
    Variant,
    When,
    embed,
    forced,
)
from damlsec.engine.values.limits import MIXED_TYPES, Unsupported
from damlsec.engine.values.rewriting import free_variables

T = TypeVar("T")


def merge(condition: Bool, a: Value, b: Erased) -> Erased:
    """`a` where the condition holds, else `b`, of the same type. None is a value that is never looked at."""
    if a is b or b is None or condition is True:
        return b if a is None else a
    if a is None or condition is False:
        return b
    if a is OPAQUE or b is OPAQUE:
        return OPAQUE
    if type(a) is Lazy or type(b) is Lazy:
        lazy: Lazy = a if type(a) is Lazy else b
        sources = condition, a, b
        return lazy.derived(lambda: merge(condition, forced(a), forced(b)), free_variables(sources), sources)
    if _form(a) != _form(b):
        raise Unsupported("loop", MIXED_TYPES)
    if type(a) is Term or type(a) is bool or type(a) is int or type(a) is str:
        return _merge_scalars(condition, a, b)
    return _MERGES.get(type(a), _unite)(condition, a, b)


def _form(value: Erased) -> object:
    """What two values of one type have in common. Only the levels of a recursion can differ in it."""
    kind = type(value)
    if kind is Term:
        return bool if value.is_bool else int
    if kind is Record or kind is Variant:
        return kind, value.layout.labels
    if kind is Numeric or kind is tuple:
        return kind, value.scale if kind is Numeric else len(value)
    if kind is Union:
        return _form(value.arms[0][1])
    return int if kind is str else Packed if kind is Foreign else kind


def _merge_scalars(condition: Bool, a: Scalar | str, b: Erased) -> Scalar | str:
    if type(a) is bool or (type(a) is Term and a.is_bool):
        return choose(condition, a, b)
    return a if a == b else ite(condition, embed(a), embed(b))


def merge_all(arms: Sequence[tuple[Bool, Value]]) -> Erased:
    """The value of the first arm whose guard holds. The last guard is taken to hold."""
    result = None
    for guard, value in reversed(arms):
        if guard is not False or result is None:
            result = merge(guard, value, result)
    return result


def _each(condition: Bool, a: Sequence[Value], b: Sequence[Value]) -> tuple[Value, ...]:
    return tuple([x if x is y else merge(condition, x, y) for x, y in zip(a, b, strict=True)])


def when(guard: Bool, items: SegmentsOf[T]) -> SegmentsOf[T]:
    if guard is True or not items:
        return items
    if guard is False:
        return ()
    if len(items) == 1 and type(items[0]) is When:
        inner = items[0]
        guard = and_(guard, inner.guard)
        if inner.members is None or guard is False:
            return when(guard, inner.items)
        return (When(guard, inner.items, members=inner.members),)
    return (When(guard, items),)


def as_set(items: Segments) -> Segments:
    """The same set of items, for a use to which duplicates and order do not matter."""
    simpler: list[Erased] = []
    for item in items:
        if type(item) is When:
            inner = as_set(item.items) if item.members is None else item.members
            simpler.extend((item,) if inner is item.items else when(item.guard, inner))
        elif type(item) is Repeat and (inner := as_set(item.body)) is not item.body:
            simpler.append(Repeat(item.index, item.lo, item.hi, inner, item.order))
        else:
            simpler.append(item)
    unchanged = len(simpler) == len(items) and all(map(is_, simpler, items))
    return items if unchanged else tuple(simpler)


def with_members(items: Segments, members: Segments) -> Segments:
    """`items`, with a note that as a set they are `members`."""
    if items is members or {When, Repeat}.isdisjoint(map(type, items)):
        return items
    return (When(True, items, members=as_set(members)),)


def slots(items: Segments, guard: Bool = True) -> list[tuple[Bool, Any]]:
    """Each item or repeat, with the condition under which it is there."""
    found = []
    for item in items:
        if type(item) is not When:
            found.append((guard, item))
        elif (inner := and_(guard, item.guard)) is not False:
            found.extend(slots(item.items, inner))
    return found


def from_slots(places: Iterable[tuple[Bool, T]]) -> SegmentsOf[T]:
    """The sequence that has each item where its condition holds."""
    return tuple([segment for guard, item in places for segment in when(guard, (item,))])


def same_but_for_bounds(a: object, b: object) -> bool:
    return (
        type(a) is Repeat
        and type(b) is Repeat
        and a.index is b.index
        and a.body is b.body
        and a.order == b.order
    )


def merge_segments(condition: Bool, a: Segments, b: Segments) -> Segments:
    """What both sides start or end with is kept as it is, which is how loops see an append."""
    end = 0
    while end < min(len(a), len(b)) and a[-1 - end] is b[-1 - end]:
        end += 1
    start = 0
    while start < min(len(a), len(b)) - end and a[start] is b[start]:
        start += 1
    left, right = a[start : len(a) - end], b[start : len(b) - end]
    ours, theirs = slots(left), slots(right)
    if len(left) == len(right) == 1 and same_but_for_bounds(x := left[0], y := right[0]):
        middle: Segments = (
            Repeat(x.index, ite(condition, x.lo, y.lo), ite(condition, x.hi, y.hi), x.body, x.order),
        )
    elif not (ours and theirs) or any(type(item) is Repeat for _, item in ours + theirs):
        middle = when(condition, left) + when(not_(condition), right)
    else:
        middle = ()
        padding = [(False, None)] * abs(len(ours) - len(theirs))
        for (here, x), (there, y) in zip(ours + padding, theirs + padding, strict=False):
            middle += when(choose(condition, here, there), (merge(condition, x, y),))
        if as_set(left) is not left or as_set(right) is not right:
            middle = with_members(middle, when(condition, left) + when(not_(condition), right))
    return a[:start] + middle + a[len(a) - end :]


def _kind(value: Value) -> object:
    """Arms of one kind have the same type, so they can be merged."""
    if type(value) is Packed:
        return value.template
    if type(value) is Boxed:
        return value.type
    return Foreign if type(value) is Foreign else id(value)


def _blend(condition: Bool, a: Value, b: Erased) -> Value:
    """Merge two arms of one kind."""
    if type(a) is Packed:
        return Packed(a.template, merge(condition, a.payload, b.payload))
    if type(a) is Boxed:
        return Boxed(a.type, merge(condition, a.value, b.value), a.major)
    return Foreign(ite(condition, a.id, b.id)) if type(a) is Foreign else a


def arms_of(value: Value) -> tuple[tuple[Bool, Erased], ...]:
    return value.arms if type(value) is Union else ((True, value),)


def _unite(condition: Bool, a: Value, b: Value) -> Value:
    arms = {_kind(value): (and_(condition, guard), value) for guard, value in arms_of(a)}
    for guard, value in arms_of(b):
        kind, guard = _kind(value), and_(not_(condition), guard)
        if kind in arms:
            arms[kind] = (or_(arms[kind][0], guard), _blend(condition, arms[kind][1], value))
        else:
            arms[kind] = (guard, value)
    possible = tuple([arm for arm in arms.values() if arm[0] is not False])
    return Union(possible) if len(possible) > 1 else (possible or arms_of(a))[0][1]


_MERGES: dict[type, Callable[[Bool, Erased, Erased], Value]] = {
    tuple: _each,
    Numeric: lambda c, a, b: Numeric(ite(c, a.units, b.units), a.scale),
    Record: lambda c, a, b: Record(a.layout, _each(c, a.fields, b.fields)),
    Variant: lambda c, a, b: Variant(a.layout, ite(c, a.tag, b.tag), _each(c, a.payloads, b.payloads)),
    Optional: lambda c, a, b: Optional(choose(c, a.present, b.present), merge(c, a.value, b.value)),
    List: lambda c, a, b: List(merge_segments(c, a.items, b.items)),
    Map: lambda c, a, b: Map(merge_segments(c, a.writes, b.writes), a.canonical and b.canonical),
    ContractId: lambda c, a, b: ContractId(ite(c, a.id, b.id), merge(c, a.made, b.made)),
}
