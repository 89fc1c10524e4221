"""Maps as logs of writes, sorted only when they are listed."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import Any

from certs.terms import Bool, add, and_, not_, or_
from damlsec.engine import ordering
from damlsec.engine.merging import merge, slots, when
from damlsec.engine.rewriting import body_at
from damlsec.engine.sequences import any_of, find, flat_map, has_run, run_of, shuffled
from damlsec.engine.values import EMPTY_MAP, NONE, Map, Optional, Order, Run, Segments, Value, When

_SORT_UP_TO = 12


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
        return table.writes[known[1]][1] if known[2] else NONE  # type: ignore[no-any-return]
    ordering.equal(key, key)
    found = find(table.writes, lambda write: ordering.equal(key, write[0]))
    if found.value is None:
        return NONE
    return Optional(and_(found.present, found.value[1].present), found.value[1].value)


def first_occurrences(items: Segments, same: Callable[[Value, Value], Bool], seen: Segments = ()) -> Segments:
    """Drop each item that is the same as an earlier one."""
    kept: Segments = ()
    for item in items:
        if type(item) is When:
            kept += when(item.guard, first_occurrences(item.items, same, seen))
        elif type(item) is Run:
            kept += _first_in_run(item, same, seen)
        else:
            kept += when(not_(any_of(seen, lambda other: same(item, other))), (item,))  # noqa: B023
        seen = (*seen, item)
    return kept


def _first_in_run(run: Run, same: Callable[[Value, Value], Bool], seen: Segments) -> Segments:
    if run.order == Order.UNKNOWN:
        return _one_of_each(run, same, seen)

    def body(i: Any) -> Segments:
        lo, hi = (run.lo, i) if run.order == Order.ASCENDING else (add(i, 1), run.hi)
        return first_occurrences(body_at(run, i), same, (*seen, Run(run.index, lo, hi, run.body)))

    return run_of(run.lo, run.hi, body, run.order)


def _one_of_each(run: Run, same: Callable[[Value, Value], Bool], seen: Segments) -> Segments:
    """In an unknown order, which of two items that are the same comes first is unknown too."""
    ordered = Run(run.index, run.lo, run.hi, run.body)

    def representative(item: Value) -> Segments:
        return (merge(False, item, find((run,), lambda other: same(item, other)).value),)

    return shuffled(flat_map(_first_in_run(ordered, same, seen), representative))


def sort(items: Segments, before: Callable[[Value, Value], Bool]) -> Segments:
    """A stable sort. The order of a long or unbounded sequence is left unknown."""
    places = slots(items)
    if has_run(items) or len(places) > _SORT_UP_TO:
        return shuffled(items)
    for end in range(1, len(places)):
        for position in range(end, 0, -1):
            (here, x), (there, y) = places[position - 1], places[position]
            swap = and_(there, or_(not_(here), before(y, x)))
            if swap is False:
                continue
            places[position - 1] = or_(here, there), merge(swap, y, x)
            places[position] = and_(here, there), merge(swap, x, y)
    return tuple([segment for guard, item in places for segment in when(guard, (item,))])


def unsorted_entries(table: Map) -> Segments:
    """The pairs `(key, value)` of a map."""
    writes = table.writes
    if not table.canonical:
        writes = first_occurrences(writes, lambda a, b: ordering.equal(a[0], b[0]))
    return flat_map(writes, lambda w: () if w[1].value is None else when(w[1].present, ((w[0], w[1].value),)))


def entries(table: Map) -> Segments:
    """The pairs `(key, value)` of a map, in the order of their keys."""
    pairs = unsorted_entries(table)
    return pairs if table.canonical else sort(pairs, lambda a, b: ordering.less(a[0], b[0]))


def from_pairs(pairs: Iterable[tuple[Value, Value]]) -> Map:
    table = EMPTY_MAP
    for key, value in pairs:
        table = write(table, key, Optional(True, value))
    return table
