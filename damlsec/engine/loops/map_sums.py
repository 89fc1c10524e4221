"""Totals over a map that a loop adds to.

A step that replaces the value `v` at some key by `v + x` raises the total of all values by `x`.
No search or sum over the map's writes shows that, so it is stated outright.
"""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import Bool, Int, Term, add, eq, ite, sub
from damlsec.engine.loops.accumulators import Growth, Span
from damlsec.engine.values import maps, measures
from damlsec.engine.values.data import Erased, Map, Numeric, Order, Record, Value, embed, units
from damlsec.engine.values.merging import slots
from damlsec.engine.values.rewriting import Rewriter
from damlsec.engine.values.sequences import total_of

Path = tuple[int, ...]


def _paths(value: Value) -> list[Path]:
    """The positions of the fields that lead to each number in a value."""
    if type(value) is Record:
        return [(position, *path) for position, field in enumerate(value.fields) for path in _paths(field)]
    return [()] if type(value) is Numeric or (type(value) is Term and not value.is_bool) else []


def _number(value: Erased, path: Path) -> Int:
    for position in path:
        value = value.fields[position]
    return embed(units(value))


def _total(table: Map | None, path: Path) -> Int:
    return total_of(maps.unsorted_entries(table), lambda pair: _number(pair[1], path)) if table else 0


def tallies(growth: Growth, span: Span, in_round: Rewriter) -> Iterator[Bool]:
    """What holds of the final map if it is used and every round succeeds."""
    writes = slots(growth.added)
    if span.order == Order.UNKNOWN or len(writes) != 1 or type(writes[0][1]) is not tuple:
        return
    guard, (key, new) = writes[0]
    old = maps.lookup(growth.so_far, key)
    if new.present is not True or old.value is None:
        return
    for path in _paths(old.value):
        change = ite(guard, sub(_number(new.value, path), ite(old.present, _number(old.value, path), 0)), 0)
        if not measures.depends(change, growth.size):
            added = measures.total(span.index, span.lo, span.hi, in_round(change))
            yield eq(_total(growth.final, path), add(_total(growth.initial, path), added))
