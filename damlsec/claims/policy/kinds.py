"""The rules that hold between a run's tallies and a power's, kind by kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from certs.terms import Bool, Int, and_, eq, implies, le, lt, not_, or_
from damlsec.claims.paths import Path
from damlsec.claims.policy import tallies
from damlsec.claims.policy.counting import Counting
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Effect
from damlsec.claims.policy.tallies import (
    Column,
    Role,
    Share,
    Tally,
    agree,
    is_closed,
    of_kind,
    projected,
    within,
)
from damlsec.claims.policy.things import shared_slots
from damlsec.engine.values.data import Segments, Values
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, non_empty, total_of


def _kept(items: Segments, wanted: Callable[[Tally], bool]) -> Segments:
    return flat_map(items, lambda tally: (tally,) if wanted(tally) else ())


def _is_open_gift(tally: Tally) -> bool:
    """Whether it gives a bounded amount with some slots open."""
    return not is_closed(tally) and tally.role is not Role.REGROUP and tally.high[Column.COUNT] is not None


def balance(actual: Segments, expected: Segments, columns: Sequence[Column]) -> Bool:
    """Each kind changes as expected. What is given with open slots is totalled over the other slots."""
    holds = within(actual, expected, columns)
    gift = next(filter(_is_open_gift, leaves(expected)), None)
    if gift is None:
        return holds
    last = len(gift.kind) - 1
    places = [
        n for n, slot in enumerate(gift.kind) if slot is not None or (gift.table is not None and n == last)
    ]
    return and_(holds, within(projected(actual, places), projected(expected, places), columns))


def is_named(actual: Segments, expected: Segments) -> Bool:
    """That a power names the kind of each stored holding that is archived, even if it comes back the same.

    What is given in a bounded amount may join one holding, and so accounts for one.
    """
    stored = _kept(actual, lambda tally: tally.role is Role.STORED)

    def is_gift(tally: Tally) -> bool:
        return tally.sign > 0 and tally.role is not Role.REGROUP and tally.high[Column.COUNT] is not None

    def count(items: Segments, kind: Values) -> Int:
        return total_of(of_kind(items, kind), lambda _: 1)

    def is_covered(old: Tally) -> Bool:
        is_taken = any_of(expected, lambda tally: not is_gift(tally) and agree(tally.kind, old.kind))
        gifts = _kept(expected, is_gift)
        if is_taken is True or not gifts:
            return is_taken
        return or_(is_taken, le(count(stored, old.kind), count(gifts, old.kind)))

    return all_of(stored, is_covered)


def come_and_go_as_said(actual: Segments, expected: Segments) -> Bool:
    """That only a gift makes a kind's first holding, and that only a taking ends its last.

    Where a holding's amount is positive, or every effect bounds the number of contracts, the totals say so.
    """

    def holds(tally: Tally) -> Bool:
        amount, sign = tally.high[Column.NET], tally.sign
        assert amount is not None
        said = of_kind(expected, tally.kind)
        may_come, may_go = any_of(said, lambda each: each.sign > 0), any_of(said, lambda each: each.sign < 0)
        if may_come is True and may_go is True:
            return True
        is_positive = lt(0, amount) if sign == 1 else lt(amount, 0)
        same = of_kind(actual, tally.kind)
        was_there = any_of(same, lambda other: other.role is Role.STORED)
        is_left = le(1, tallies.total(_kept(same, lambda other: other.role is Role.MADE), Column.COUNT))
        comes, goes = and_(not_(was_there), is_left), and_(was_there, not_(is_left))
        return or_(is_positive, and_(implies(comes, may_come), implies(goes, may_go)))

    return all(tally.high[Column.COUNT] is not None for tally in leaves(expected)) or all_of(actual, holds)


def empty_contracts_arrive(actual: Segments, expected: Segments) -> Bool:
    """That a whole contract which is given is there afterwards, even if it is worth nothing."""
    made = _kept(actual, lambda tally: tally.role is Role.MADE)
    all_stay = all(tally.sign > 0 for tally in leaves(made))

    def holds(gift: Tally) -> Bool:
        amount = gift.high[Column.NET]
        assert amount is not None
        same = of_kind(made, gift.kind)
        return or_(
            not_(eq(amount, 0)), non_empty(same) if all_stay else le(1, tallies.total(same, Column.COUNT))
        )

    return all_of(_kept(expected, lambda tally: tally.share is Share.WHOLE and tally.sign > 0), holds)


def each_is_archived(ids: Segments, archived: Segments) -> Bool:
    """Each at least as often as it is listed, so that none is listed twice."""
    done = flat_map(archived, lambda contract: (tallies.exactly((contract.id.id,), 1, 1, Role.STORED),))
    said = flat_map(ids, lambda id_: (Tally((id_,), (1, None, None), (None, None, None), Role.OTHER),))

    def holds(kind: Values) -> Bool:
        return tallies.at_least(of_kind(done, kind), of_kind(said, kind), Column.NET)

    return tallies.for_every_kind(said, holds)


def kept_slots(holders: Holders, moves: Sequence[Effect]) -> dict[Counting, list[Path]]:
    """For each holder that some moves take from or give to, the slots that all those moves keep, in step."""
    ends = [[holders.counting(thing.template) for thing in move.things if thing.template] for move in moves]
    first = ends[0][0]
    alike = {
        each: {theirs: own for own, theirs in shared_slots(first, each)} for pair in ends for each in pair
    }

    def is_kept(slot: Path) -> bool:
        if not all(slots.get(slot) in each.kind_slots for each, slots in alike.items()):
            return False
        return all(
            (alike[taking][slot], alike[giving][slot]) in move.things[1].kept
            and alike[taking][slot] not in dict(move.things[1].fields)
            for move, (giving, taking) in zip(moves, ends, strict=True)
        )

    kept = [slot for slot in first.kind_slots if slot in first.instrument or is_kept(slot)]
    return {each: [slots[slot] for slot in kept] for each, slots in alike.items()}


def contracts_of_tables(items: Segments, *, keep_counts: bool) -> Segments:
    """The contracts that hold maps of amounts, each worth 1. An effect on an entry leaves them as many."""

    def one(tally: Tally) -> Segments:
        count = tally.high[Column.COUNT]
        if tally.table is not None and count is not None:
            return (tallies.exactly(tally.kind[:-1], 1, 1 if tally.weight > 0 else -1, tally.role),)
        is_free = count is None and tally.role is not Role.REGROUP and keep_counts
        limits = (None, None, None) if is_free else (0, 0, 0)
        return (Tally(tally.kind[:-1], limits, limits, tally.role if is_free else Role.REGROUP),)

    return flat_map(items, one)


def entries_may_appear(expected: Segments) -> Segments:
    """What is given to a key of a map may be its first entry."""

    def one(tally: Tally) -> Segments:
        is_gift = tally.table is None and tally.low[Column.COUNT] == 0
        return (replace(tally, high=(*tally.high[:2], 1)) if is_gift else tally,)

    return flat_map(expected, one)
