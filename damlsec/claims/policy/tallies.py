"""Changes to the totals of kinds, and whether a run's are within what a power expects.

A tally is one change to one kind, in three columns: the net amount, the debt among it, and the number of
contracts. What a run does is exact. What a power expects is a range, and may leave slots open.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, IntEnum
from typing import TypeAlias

from certs.terms import Bool, Int, add, all_, and_, le, lt, mul, not_, or_
from damlsec.claims.policy.counting import debt_in
from damlsec.engine.loops import shapes
from damlsec.engine.values import maps
from damlsec.engine.values.data import Map, Node, Segments, Value, Values, units
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import all_of, any_of, flat_map, has_repeat, leaves, total_of


class Column(IntEnum):
    NET, DEBT, COUNT = range(3)


Limits: TypeAlias = tuple[Int | None, Int | None, Int | None]
"""One for each column. None is no limit."""


class Role(Enum):
    STORED = "a contract from before the run, which it archives"
    MADE = "a contract that the run creates, or archives after creating it"
    REGROUP = "a kind that a power may split and merge"
    MOVE = "one end of a move"
    OTHER = "any other effect"


class Share(Enum):
    WHOLE = "exactly one whole contract"
    EXACT = "an exact amount"
    LOOSE = "`at most` or `any`"


@dataclass(slots=True, eq=False)
class Tally(Node):
    """`kind` has None for each slot that is open.

    With a `table`, it stands for one tally for each entry of that map. The key is then the last slot,
    and the entry's amount is multiplied by `weight`. `sign` is 1 for what is given, -1 for what is taken,
    and 0 for a regrouping.
    """

    kind: Values
    low: Limits
    high: Limits
    role: Role
    table: Map | None = None
    weight: int = 1
    sign: int = 0
    share: Share = Share.EXACT


def exactly(kind: Values, amount: Int, sign: int, role: Role, debt: Int | None = None) -> Tally:
    """One contract that comes or goes. A debt may be paid off within its kind, so debts have no floor."""
    net, debt = mul(sign, amount), mul(sign, debt_in(amount) if debt is None else debt)
    return Tally(kind, (net, None, sign), (net, debt, sign), role, sign=sign)


def _entry(tally: Tally, key: Value, amount: Value) -> Tally:
    sign = 1 if tally.weight > 0 else -1
    return exactly((*tally.kind[:-1], key), mul(abs(tally.weight), units(amount)), sign, tally.role)


def entries_of(tallies: Segments) -> Segments:
    """With each table listed. Proofs about this are harder than about one key."""

    def listed(tally: Tally) -> Segments:
        if tally.table is None:
            return (tally,)
        return flat_map(maps.unsorted_entries(tally.table), lambda pair: (_entry(tally, *pair),))

    return flat_map(tallies, listed)


def agree(a: Values, b: Values) -> Bool:
    """Whether two kinds are equal wherever neither is open."""
    parts = []
    for x, y in zip(a, b, strict=True):
        if x is not None and y is not None:
            parts.append(equal(x, y))
            if parts[-1] is False:
                return False
    return all_(parts)


def is_closed(tally: Tally) -> bool:
    """Whether it has no open slot."""
    slots = tally.kind if tally.table is None else tally.kind[:-1]
    return all(slot is not None for slot in slots)


def of_kind(tallies: Segments, kind: Values) -> Segments:
    """Those that may be of a kind. A table gives its entry for the kind's key."""

    def one(tally: Tally) -> Segments:
        if tally.table is None:
            return when(agree(tally.kind, kind), (tally,))
        found = maps.lookup(tally.table, kind[-1])
        if found.value is None:
            return ()
        entry = _entry(tally, kind[-1], found.value)
        return when(and_(agree(tally.kind, kind), found.present), (entry,))

    return flat_map(tallies, one)


def projected(tallies: Segments, places: Sequence[int]) -> Segments:
    """The same tallies, told apart by some of their slots only. A table's key must stay, and stay last."""
    return flat_map(tallies, lambda t: (replace(t, kind=tuple([t.kind[place] for place in places])),))


def _kinds(tallies: Segments) -> Segments:
    def of(tally: Tally) -> Segments:
        if not is_closed(tally):
            return ()
        if tally.table is None:
            return (tally.kind,)
        return flat_map(tally.table.writes, lambda write: ((*tally.kind[:-1], write[0]),))

    return flat_map(tallies, of)


def _is_flat(shape: shapes.Shape) -> bool:
    if isinstance(shape, shapes.Parts):
        return all(map(_is_flat, shape.children))
    return shape is None or isinstance(shape, shapes.Leaf)


def for_every_kind(tallies: Segments, holds: Callable[[Values], Bool]) -> Bool:
    """That something holds of each kind that a closed tally has. It must hold of kinds that none has.

    Where there are loops, one kind made of fresh symbols stands for them all, so one sum serves each.
    """
    kinds, shape = _kinds(tallies), None
    if has_repeat(kinds):
        for kind in leaves(kinds):
            shape = shapes.widen(shape, kind)
        if _is_flat(shape):
            return holds(shapes.arbitrary_of(shape))
    return all_of(kinds, holds)


def _is_zero(limit: Int | None) -> bool:
    return isinstance(limit, int) and limit == 0


def _ceiling(tally: Tally, column: Column) -> Int | None:
    """What is given with open slots may go to any kind that fits, so it sets no limit for one kind."""
    high = tally.high[column]
    return high if is_closed(tally) or _is_zero(high) else None


def _floor(tally: Tally, column: Column) -> Int | None:
    low = tally.low[column]
    return low if is_closed(tally) or low is None else 0


def total(actual: Segments, column: Column) -> Int:
    return total_of(actual, lambda tally: tally.high[column])


def _limit(expected: Segments, of: Callable[[Tally], Int | None]) -> tuple[Bool, Int]:
    """Whether there is no limit, and otherwise what it is."""
    is_free = any_of(expected, lambda tally: of(tally) is None)
    return is_free, total_of(expected, lambda tally: 0 if (limit := of(tally)) is None else limit)


def at_most(actual: Segments, expected: Segments, column: Column) -> Bool:
    """The tallies are those of one kind."""
    is_free, limit = _limit(expected, lambda tally: _ceiling(tally, column))
    if is_free is True:
        return True
    holds = or_(is_free, le(total(actual, column), limit))
    if column is Column.DEBT and has_repeat(actual):
        none_is_made = not_(any_of(actual, lambda tally: lt(0, tally.high[column])))
        return or_(holds, and_(none_is_made, le(0, limit)))  # It implies `holds`, and needs no sum.
    return holds


def _credit_ceiling(tally: Tally) -> Int | None:
    if tally.sign < 0 and tally.share is Share.LOOSE:
        return 0
    net, debt = _ceiling(tally, Column.NET), _ceiling(tally, Column.DEBT)
    return None if net is None or debt is None else add(net, debt)


def credit_within(actual: Segments, expected: Segments) -> Bool:
    """That taking a negative amount removes a debt, and makes no credit. Credit is the net plus the debt."""

    def holds(kind: Values) -> Bool:
        is_free, limit = _limit(of_kind(expected, kind), _credit_ceiling)
        if is_free is True:
            return True
        done = of_kind(actual, kind)
        if _is_zero(limit) and all(tally.sign < 0 for tally in leaves(done)):
            return True  # No contract holds less than no credit, so archiving one adds none.
        return or_(is_free, le(add(total(done, Column.NET), total(done, Column.DEBT)), limit))

    return for_every_kind(actual + expected, holds)


def at_least(actual: Segments, expected: Segments, column: Column) -> Bool:
    if column is Column.DEBT:
        return True
    is_free, limit = _limit(expected, lambda tally: _floor(tally, column))
    return is_free is True or or_(is_free, le(limit, total(actual, column)))


def _is_free(expected: Segments, column: Column, *, floors: bool) -> bool:
    """Whether the tallies of one kind set no limit in any run. The run's own need not be listed then."""
    sure = [tally for tally in expected if type(tally) is Tally]
    has_floor = floors and column is not Column.DEBT and all(_floor(t, column) is not None for t in sure)
    return not has_floor and any(_ceiling(tally, column) is None for tally in sure)


def within(actual: Segments, expected: Segments, columns: Sequence[Column], *, floors: bool = True) -> Bool:
    """That each kind changes as expected. One that nothing expects must not change."""

    def holds(kind: Values) -> Bool:
        allowed = of_kind(expected, kind)
        if all(_is_free(allowed, column, floors=floors) for column in columns):
            return True
        done = of_kind(actual, kind)
        parts = [at_most(done, allowed, column) for column in columns]
        return all_(parts + [at_least(done, allowed, column) for column in columns if floors])

    return for_every_kind(actual + expected, holds)
