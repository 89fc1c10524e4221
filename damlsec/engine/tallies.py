"""Totals over a map that a loop adds to.

A step that replaces the value `v` at some key by `v + x` raises the total of all values by `x`.
No search or sum over the map's writes shows that, so it is stated outright.
"""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import Bool, Int, Term, add, eq, ite, sub
from damlsec.engine import maps, measures
from damlsec.engine.accumulators import Growth, Span
from damlsec.engine.merging import slots
from damlsec.engine.rewriting import Rewriter
from damlsec.engine.sequences import total_of
from damlsec.engine.values import Map, Numeric, Order, Record, Value, embed


def _numbers(value: Value) -> list[Int]:
    if type(value) is Record:
        return [number for field in value.fields for number in _numbers(field)]
    if type(value) is Numeric:
        return [value.units]
    is_number = isinstance(value, int | str | Term) and not measures.is_bool(embed(value))
    return [embed(value)] if is_number else []


def _total(table: Map | None, which: int) -> Int:
    return total_of(maps.unsorted_entries(table), lambda pair: _numbers(pair[1])[which]) if table else 0


def tallies(growth: Growth, span: Span, in_round: Rewriter) -> Iterator[Bool]:
    """What holds of the final map if every round succeeds."""
    writes = slots(growth.added)
    if span.order == Order.UNKNOWN or len(writes) != 1 or type(writes[0][1]) is not tuple:
        return
    guard, (key, new) = writes[0]
    old = maps.lookup(growth.so_far, key)
    if new.present is not True or old.value is None:
        return
    for which, (after, before) in enumerate(zip(_numbers(new.value), _numbers(old.value), strict=False)):
        change = ite(guard, sub(after, ite(old.present, before, 0)), 0)
        if not measures.depends(change, growth.size):
            added = measures.total(span.index, span.lo, span.hi, in_round(change))
            yield eq(_total(growth.final, which), add(_total(growth.initial, which), added))
