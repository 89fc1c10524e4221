"""The condition under which a summary's values and effects are those of a concrete run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations, count, groupby
from typing import Any, NamedTuple

from certs.terms import (
    Bool,
    Int,
    Term,
    add,
    all_,
    and_,
    any_,
    app,
    bounds,
    eq,
    implies,
    ite,
    lt,
    not_,
    symbol,
    weighted,
)
from damlsec.engine.core.effects import Again, Create, Cycle, Exercise, Fetch, Lookup, Rollback, Unknown
from damlsec.engine.values.data import (
    OPAQUE,
    ContractId,
    Map,
    Numeric,
    Optional,
    Order,
    Record,
    Repeat,
    Segments,
    Value,
    Variant,
    When,
    forced,
)
from damlsec.engine.values.measures import same, within
from tests.support.meanings import concrete_id
from tests.support.valuation import Frame, Valuation

POSITION = "position of item "


class Stuck(Exception):
    """The number of items in a run depends on a point that has no value yet."""

    def __init__(self, term: Term) -> None:
        self.term = term


class Slot(NamedTuple):
    """An item that is there if `guard` holds. The slots of one block may come in any order.

    `place` is an effect's depth in its tree and whether it is rolled back. A `Cycle` hides the depth.
    """

    guard: Bool
    item: Any
    frame: Frame | None
    block: int
    place: tuple[int | None, bool]


class Matcher:
    """`first_new_id` tells the contracts of the run from those before it."""

    def __init__(self, valuation: Valuation, first_new_id: int) -> None:
        self._reduce, self._first_new_id = valuation.reduce, first_new_id
        self._numbers = count()
        self._path: list[str] = []
        self.mismatch = ""

    def _slots(self, items: Segments, at: Slot) -> Iterator[Slot]:
        """A block of -1 in `at` says that the order is known so far."""
        for item in items:
            kind = type(item)
            if kind is When:
                if (guard := and_(at.guard, self._reduce(item.guard, at.frame))) is not False:
                    yield from self._slots(item.items, at._replace(guard=guard))
            elif kind is Repeat:
                lo, hi = self._reduce(item.lo, at.frame), self._reduce(item.hi, at.frame)
                if type(lo) is Term or type(hi) is Term:
                    raise Stuck(lo if type(lo) is Term else hi)
                block = self._block(at) if item.order == Order.UNKNOWN else at.block
                for index in range(lo, hi)[:: -1 if item.order == Order.DESCENDING else 1]:
                    frame = Frame({item.index.data: index}, at.frame)
                    yield from self._slots(item.body, at._replace(frame=frame, block=block))
            elif kind is Cycle:
                yield from self._slots(
                    item.children, at._replace(block=self._block(at), place=(None, at.place[1]))
                )
            elif kind is Rollback:
                yield from self._slots(item.children, at._replace(place=(at.place[0], True)))
            elif kind is not Again:
                yield at._replace(item=item, block=self._block(at))
                if kind is Exercise:
                    depth = None if at.place[0] is None else at.place[0] + 1
                    yield from self._slots(item.children, at._replace(place=(depth, at.place[1])))

    def _block(self, at: Slot) -> int:
        return next(self._numbers) if at.block < 0 else at.block

    def slots(self, items: Segments, frame: Frame | None = None) -> list[Slot]:
        return list(self._slots(items, Slot(True, None, frame, -1, (0, False))))

    def _differs(self, what: str) -> bool:
        self.mismatch = f"{'.'.join(self._path)}: {what}"
        return False

    def _sequence(self, slots: list[Slot], items: Segments, alike: Callable[[Slot, Any], Bool]) -> Bool:
        size = eq(weighted([(ite(slot.guard, 1, 0), 1) for slot in slots]), len(items))
        if size is False:
            return self._differs(f"{len(slots)} items may stand for {len(items)}")
        parts, start = [size], 0
        for _, group in groupby(slots, lambda slot: slot.block):
            block = list(group)
            end = add(start, weighted([(ite(slot.guard, 1, 0), 1) for slot in block]))
            parts.append(self._block_fits(block, start, end, items, alike))
            if parts[-1] is False:
                return False
            start = end
        return all_(parts)

    def _block_fits(
        self, block: list[Slot], start: Int, end: Int, items: Segments, alike: Callable[[Slot, Any], Bool]
    ) -> Bool:
        """Each item that is there has a position of its own from `start` up to `end`."""
        places = range(bounds(start)[0], min(bounds(end)[1], len(items)))
        parts, placed = [], []
        for slot in block:
            options = {place: fits for place in places if (fits := alike(slot, items[place])) is not False}
            if len(block) == 1:
                position = start
            elif len(options) == 1:
                position = min(options)
            else:
                position = app(
                    symbol(
                        f"{POSITION}{next(self._numbers)}",
                        lo=places.start,
                        hi=max(places, default=places.start),
                    )
                )
            somewhere = any_([and_(eq(position, place), fits) for place, fits in options.items()])
            parts.append(implies(slot.guard, and_(within(start, position, end), somewhere)))
            placed.append((slot.guard, position, options.keys()))
        for (here, a, ours), (there, b, theirs) in combinations(placed, 2):
            if not ours.isdisjoint(theirs):
                parts.append(not_(all_([here, there, eq(a, b)])))
        return all_(parts)

    def fields(self, frame: Frame | None, **pairs: tuple[Value, Value]) -> Bool:
        parts = []
        for label, (symbolic, value) in pairs.items():
            self._path.append(label)
            parts.append(self._value(symbolic, value, frame))
            self._path.pop()
            if parts[-1] is False:
                return False
        return all_(parts)

    def _value(self, symbolic: Value, value: Value, frame: Frame | None) -> Bool:
        if value is None or symbolic is OPAQUE or value == ():
            return True
        if symbolic is None:
            return self._differs("the summary rules this value out")
        symbolic, kind = forced(symbolic), type(value)
        if kind in (int, bool, str):
            holds = same(self._reduce(value), self._reduce(symbolic, frame))
            return self._differs(f"not {value!r}") if holds is False else holds
        if kind is Numeric:
            return symbolic.scale == value.scale and self._value(symbolic.units, value.units, frame)
        if kind is ContractId:
            if value.id < self._first_new_id:
                return self._value(symbolic.id, value.id, frame)
            id_ = self._reduce(symbolic.id, frame)
            return and_(lt(id_, 0), self._value(concrete_id(id_), value.id, None))
        if kind is Record and symbolic.layout.labels != value.layout.labels:
            return self._differs("another version")
        if kind is Record:
            pairs = zip(symbolic.fields, value.fields, strict=True)
            return self.fields(frame, **dict(zip(value.layout.labels, pairs, strict=True)))
        if kind is Variant:
            payloads = symbolic.payloads[value.tag], value.payloads[value.tag]
            return self.fields(frame, tag=(symbolic.tag, value.tag), payload=payloads)
        if kind is Optional:
            return self.fields(
                frame, some=(symbolic.present, value.present), value=(symbolic.value, value.value)
            )
        if kind is frozenset:
            return self._parties(self.slots(symbolic, frame), value)
        if kind is Map:
            return self._map(self.slots(symbolic.writes, frame), value.writes)
        slots = self.slots(symbolic.items, frame)
        return self._sequence(slots, value.items, lambda slot, item: self._value(slot.item, item, slot.frame))

    def _parties(self, slots: list[Slot], parties: frozenset[str]) -> Bool:
        """The ledger takes a list of parties for a set."""
        hits = [[self._value(slot.item, party, slot.frame) for party in sorted(parties)] for slot in slots]
        guards = [slot.guard for slot in slots]
        return all_(
            [
                *[implies(guard, any_(row)) for guard, row in zip(guards, hits, strict=True)],
                *[any_(map(and_, guards, [row[n] for row in hits])) for n in range(len(parties))],
            ]
        )

    def _map(self, writes: list[Slot], entries: Segments) -> Bool:
        """The newest write of each key is its entry, and a write of any other key is undone."""
        parts, accounted = [], [False] * len(writes)
        for key, value in entries:
            found: Bool = False
            newer: Bool = False
            for _, group in groupby(enumerate(writes), lambda pair: pair[1].block):
                hits = []
                for number, (guard, write, frame, *_) in group:
                    if (hit := and_(guard, self._value(write[0], key, frame))) is not False:
                        accounted[number] = any_([accounted[number], hit])
                        found = any_([found, all_([hit, not_(newer), self._value(write[1], value, frame)])])
                        hits.append(hit)
                newer = any_([newer, *hits])
            parts.append(found)
        for number, (guard, (key, value), frame, *_) in enumerate(writes):
            undone = [
                all_([other.guard, self._same_key(other, key, frame)])
                for other in writes[:number]
                if accounted[number] is not True and other.item[1].present is not True
            ]
            stays = and_(guard, self._reduce(value.present, frame))
            parts.append(implies(stays, any_([accounted[number], *undone])))
        return all_(parts)

    def _same_key(self, deletion: Slot, key: Value, frame: Frame | None) -> Bool:
        """Whether a write deletes this key. Keys that are not scalars are taken to be the same."""
        deletes = not_(self._reduce(deletion.item[1].present, deletion.frame))
        if type(key) not in (int, str, Term):
            return deletes
        return and_(deletes, same(self._reduce(deletion.item[0], deletion.frame), self._reduce(key, frame)))

    def effects(self, symbolic: Segments, concrete: Segments) -> Bool:
        """The same nodes in the same order and at the same depths, as far as the summary says.

        Where unknown code runs, it says nothing.
        """
        slots = self.slots(symbolic)
        unknown = any_([slot.guard for slot in slots if type(slot.item) is Unknown])
        known = [slot for slot in slots if type(slot.item) is not Unknown]
        return unknown is True or any_(
            [unknown, self._sequence(known, tuple(self.slots(concrete)), self._node)]
        )

    def _node(self, ours: Slot, theirs: Slot) -> Bool:
        a, b, kind = ours.item, theirs.item, type(theirs.item)
        if type(a) is kind is Fetch and a.contract.template is None:
            return self.fields(ours.frame, id=(a.contract.id, b.contract.id))
        if type(a) is not kind or _heading(a) != _heading(b):
            return self._differs(f"{_heading(a)} is not {_heading(b)}")
        if ours.place not in (theirs.place, (None, theirs.place[1])):
            return self._differs(f"{_heading(a)} is elsewhere in the tree")
        values = {name: (getattr(a, name), getattr(b, name)) for name in _VALUES[kind]}
        parties = {name: (getattr(a, name), getattr(b, name)) for name in _PARTIES[kind]}
        if kind is not Lookup:
            for name in ("id", "payload", "key") if kind is Create else ("id",):
                values = {name: (getattr(a.contract, name), getattr(b.contract, name)), **values}
            for name in ("signatories", "observers", "maintainers"):
                parties[f"contract's {name}"] = getattr(a.contract, name), getattr(b.contract, name)
        self._path.append(_heading(a))
        fits = self.fields(
            ours.frame, **values, **{name: (x, frozenset(y)) for name, (x, y) in parties.items()}
        )
        self._path.pop()
        return fits


_VALUES = {
    Create: ("authorized",),
    Fetch: ("authorized",),
    Exercise: ("argument", "result", "authorized"),
    Lookup: ("key", "found", "authorized"),
}
_PARTIES = {Create: (), Fetch: (), Exercise: ("controllers", "observers"), Lookup: ("maintainers",)}


def _heading(node: Any) -> str:
    """What is static in a node."""
    subject = getattr(getattr(node, "contract", node), "template", "")
    choice = f".{node.choice}{' consuming' * node.consuming}" if type(node) is Exercise else ""
    through = f" by {node.interface}" if getattr(node, "interface", None) else ""
    return f"{type(node).__name__} {subject}{choice}{through}"
