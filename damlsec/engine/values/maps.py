"""Maps as logs of writes, sorted only when they are listed."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from certs.terms import Bool, Int, and_, any_, not_, or_
from damlsec.engine.values import measures, ordering
from damlsec.engine.values.data import (
    EMPTY_MAP,
    NONE,
    UNIT,
    Erased,
    Map,
    Optional,
    Order,
    Repeat,
    Segments,
    Value,
    When,
)
from damlsec.engine.values.fresh import index
from damlsec.engine.values.limits import Thresholds
from damlsec.engine.values.merging import from_slots, merge, slots, when, with_members
from damlsec.engine.values.rewriting import body_at
from damlsec.engine.values.sequences import (
    any_of,
    before,
    find,
    flat_map,
    has_repeat,
    leaves,
    repeat_of,
    shuffled,
)

Relation = Callable[[Erased, Erased], Bool]
Entry = tuple[Erased, Erased]
"""A key and its value."""
Write = tuple[Erased, Optional]
"""A key, and its new value or None for a deletion."""
_USUAL = Thresholds()


def _position(table: Map, key: Value) -> tuple[Any, int, bool] | None:
    if table.ranks is None:
        return None
    try:
        rank = ordering.rank(key)
    except ordering.NotConcrete:
        return None
    position = bisect_left(table.ranks, rank)
    return rank, position, position < len(table.ranks) and table.ranks[position] == rank


def write(table: Map, key: Value, value: Optional) -> Map:
    """Insert, or delete if `value` is None."""
    found = _position(table, key)
    if found is None or table.ranks is None:
        ordering.equal(key, key)
        return Map(((key, value), *table.writes), not table.writes and value.present is True)
    rank, position, present = found
    kept = value.present is True
    writes = table.writes[:position] + ((key, value),) * kept + table.writes[position + present :]
    return Map(writes, True, table.ranks[:position] + [rank] * kept + table.ranks[position + present :])


def lookup(table: Map, key: Value) -> Optional:
    if (known := _position(table, key)) is not None:
        return table.writes[known[1]][1] if known[2] else NONE
    ordering.equal(key, key)
    newest, older = table.writes[:1], table.writes[1:]
    if newest and type(loop := newest[0]) is Repeat and loop.grouped and loop.grouped.is_above(older):
        here, earlier = _last_write(newest, key), lookup(Map(older), key)
        if here.value is not None:
            value = merge(here.present, loop.grouped.value_at(key, here.value), earlier.value)
            return Optional(or_(here.present, earlier.present), value)
    return _last_write(table.writes, key)


def _last_write(writes: Segments, key: Value) -> Optional:
    found = find(writes, lambda write: ordering.equal(key, write[0]))
    if found.value is None:
        return NONE
    return Optional(and_(found.present, found.value[1].present), found.value[1].value)


def first_occurrences(items: Segments, same: Relation, seen: Segments = ()) -> Segments:
    """Drop each item that is the same as an earlier one, where `same` is an equivalence."""
    kept: Segments = ()
    for item in items:
        if type(item) is When:
            kept += when(item.guard, first_occurrences(item.items, same, seen))
        elif type(item) is Repeat:
            kept += _first_in_repeat(item, same, seen)
        else:
            kept += when(not_(any_of(seen, partial(same, item))), (item,))
        seen = (*seen, item)
    return kept


def has_duplicate(items: Segments, same: Relation, seen: Segments = ()) -> Bool:
    """Whether two items are the same, where `same` is an equivalence."""
    found = []
    for item in items:
        if type(item) is When:
            found.append(and_(item.guard, has_duplicate(item.items, same, seen)))
        elif type(item) is Repeat:
            repeat = Repeat(item.index, item.lo, item.hi, item.body)
            with index() as i:
                twice = has_duplicate(body_at(repeat, i), same, (*seen, before(repeat, i)))
            found.append(measures.exists(i, repeat.lo, repeat.hi, twice))
        else:
            found.append(any_of(seen, partial(same, item)))
        seen = (*seen, item)
    return any_(found)


def _first_in_repeat(repeat: Repeat, same: Relation, seen: Segments) -> Segments:
    if repeat.order == Order.UNKNOWN:
        return _one_of_each(repeat, same, seen)

    def body(i: Int) -> Segments:
        return first_occurrences(body_at(repeat, i), same, (*seen, before(repeat, i)))

    return repeat_of(repeat.lo, repeat.hi, body, repeat.order)


def _one_of_each(repeat: Repeat, same: Relation, seen: Segments) -> Segments:
    """In an unknown order, which of two items that are the same comes first is unknown too."""
    firsts = _first_in_repeat(Repeat(repeat.index, repeat.lo, repeat.hi, repeat.body), same, seen)
    if same is ordering.equal:
        return shuffled(firsts)

    def representative(item: Value) -> Segments:
        return (merge(False, item, find((repeat,), lambda other: same(item, other)).value),)

    return shuffled(flat_map(firsts, representative))


def sort(items: Segments, less: Relation, thresholds: Thresholds) -> Segments:
    """A stable sort. The order of a long or unbounded sequence is left unknown."""
    places = slots(items)
    if has_repeat(items) or len(places) > thresholds.sorted_items:
        return shuffled(items)
    for end in range(1, len(places)):
        for position in range(end, 0, -1):
            (here, x), (there, y) = places[position - 1], places[position]
            swap = and_(there, or_(not_(here), less(y, x)))
            if swap is False:
                continue
            places[position - 1] = or_(here, there), merge(swap, y, x)
            places[position] = and_(here, there), merge(swap, x, y)
    return from_slots(places)


def unsorted_entries(table: Map) -> Segments:
    """The pairs `(key, value)` of a map."""
    if table.canonical:
        return _inserted(table.writes)
    if is_set(table):
        pairs = _inserted(table.writes)
        return with_members(first_occurrences(pairs, ordering.equal), pairs)
    return _inserted(first_occurrences(table.writes, lambda a, b: ordering.equal(a[0], b[0])))


def _inserted(writes: Segments) -> Segments:
    return flat_map(writes, lambda w: () if w[1].value is None else when(w[1].present, ((w[0], w[1].value),)))


def only_inserts(table: Map) -> bool:
    return table.canonical or all(_is_insert(write) for write in leaves(table.writes))


def _is_insert(write: Value) -> bool:
    """A list that a loop is building may hold something that stands for unknown writes."""
    return type(write) is tuple and write[1].present is True


def is_set(table: Map) -> bool:
    """Whether all writes to one key are alike."""
    return all(_is_insert(write) and write[1].value == UNIT for write in leaves(table.writes))


def key_set(table: Map) -> Segments:
    """The keys, in any order and with duplicates."""
    if only_inserts(table):
        return flat_map(table.writes, lambda write: write[:1])
    return flat_map(table.writes, lambda write: when(lookup(table, write[0]).present, write[:1]))


def entry_set(table: Map) -> Segments:
    """The pairs `(key, value)`, in any order and with duplicates."""
    if table.canonical or is_set(table):
        return _inserted(table.writes)
    return _inserted(flat_map(table.writes, lambda write: ((write[0], lookup(table, write[0])),)))


def insertions(table: Map) -> Segments:
    """Writes that give the same map and delete nothing."""
    if only_inserts(table):
        return table.writes
    return flat_map(entry_set(table), lambda pair: ((pair[0], Optional(True, pair[1])),))


def keys(table: Map, thresholds: Thresholds = _USUAL) -> Segments:
    """The keys, in order."""
    members = key_set(table)
    if table.canonical:
        return members
    return with_members(sort(first_occurrences(members, ordering.equal), ordering.less, thresholds), members)


def entries(table: Map, thresholds: Thresholds = _USUAL) -> Segments:
    """The pairs `(key, value)` of a map, in the order of their keys."""
    pairs = unsorted_entries(table)
    if table.canonical:
        return pairs
    return with_members(sort(pairs, lambda a, b: ordering.less(a[0], b[0]), thresholds), pairs)


def from_pairs(pairs: Iterable[tuple[Value, Value]]) -> Map:
    table = EMPTY_MAP
    for key, value in pairs:
        table = write(table, key, Optional(True, value))
    return table
