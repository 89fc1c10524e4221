"""Maps that a loop builds by grouping: each write adds to the number or the list that its key had.

Such a map has a closed form. The value at a key is its first one, and all that was added at that key.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from operator import is_

from certs.terms import Bool, Int, Substitution, Term, add, all_, eq, implies, ite, lt, sub
from damlsec.engine.loops.shapes import same
from damlsec.engine.values import maps, measures, ordering
from damlsec.engine.values.data import (
    Erased,
    List,
    Map,
    Numeric,
    Optional,
    Record,
    Repeat,
    Segments,
    Value,
    When,
    embed,
    units,
)
from damlsec.engine.values.merging import from_slots, slots, when
from damlsec.engine.values.rewriting import free_variables
from damlsec.engine.values.sequences import (
    all_of,
    any_of,
    flat_map,
    leaves,
    length,
    non_empty,
    reverse,
    total_of,
)

Path = tuple[int, ...]
"""The positions of the fields that lead to a part of a value."""
Change = Int | tuple[Segments, Segments] | None
"""What is added to a number, or before and after a list. None if the part changes in another way."""
Addition = tuple[Erased, Erased, tuple[Change, ...]]
"""A key, the value that is written, and the change at each path."""


def _paths(value: Value) -> list[Path]:
    """The way to each number and each list."""
    if type(value) is Record:
        return [(position, *path) for position, field in enumerate(value.fields) for path in _paths(field)]
    return [()] if type(value) in (Numeric, List) or (type(value) is Term and not value.is_bool) else []


def _part(value: Erased, path: Path) -> Erased:
    for position in path:
        value = value.fields[position]
    return value


def _replaced(value: Erased, path: Path, part: Value) -> Value:
    if not path:
        return part
    fields = list(value.fields)
    fields[path[0]] = _replaced(fields[path[0]], path[1:], part)
    return Record(value.layout, tuple(fields))


def _size(part: Erased) -> Int:
    return length(part.items) if type(part) is List else embed(units(part))


def _change(old: Erased, new: Erased, present: Term) -> Change:
    """What a write adds, if it is the same whether or not the key was `present`."""
    found, missing = (Substitution({present: case, present.negation: not case}) for case in (True, False))
    if type(old) is not List:
        added: Int = missing(_size(new))
        return added if sub(found(_size(new)), found(_size(old))) == added else None

    def items(part: List, case: Substitution) -> Segments:
        return from_slots([(case(guard), item) for guard, item in slots(part.items)])

    kept, longer, added_items = items(old, found), items(new, found), items(new, missing)
    for place in range(len(added_items) + 1):
        before, after = added_items[:place], added_items[place:]
        if same(before + kept + after, longer):
            return before, after
    return None


def _addition(write: Erased, below: Map, size: Term, paths: list[Path]) -> Addition | None:
    key, new = write
    old = maps.lookup(below, key)
    if new.present is not True or new.value is None or not isinstance(old.present, Term):
        return None
    changes = [_change(_part(old.value, path), _part(new.value, path), old.present) for path in paths]
    return key, new.value, tuple([None if size.data in free_variables(each) else each for each in changes])


def _additions(writes: Segments, below: Segments, size: Term, paths: list[Path]) -> Segments | None:
    """The writes as additions, the newest first. They were made to a map that had the writes `below`."""
    found: Segments = ()
    for place, write in enumerate(writes):
        earlier = writes[place + 1 :] + below
        inner: Segments | None = None
        if type(write) is When and not measures.depends(write.guard, size):
            inner = _additions(write.items, earlier, size, paths)
            inner = inner and when(write.guard, inner)
        elif type(write) is Repeat and isinstance(loop := write.grouped, Grouping):
            inner = loop.additions if loop.is_above(earlier) and loop.paths == paths else None
        elif type(write) is tuple and (addition := _addition(write, Map(earlier), size, paths)):
            inner = (addition,)
        if inner is None:
            return None
        found += inner
    return found


@dataclass(frozen=True, slots=True, eq=False)
class Grouping:
    """Some `additions` to an `initial` map, the newest first. Each has a change for each of the `paths`."""

    paths: list[Path]
    additions: Segments
    initial: Map

    def adding(self) -> list[tuple[int, Path]]:
        """The paths at which every addition adds, each with its position."""
        changes = [addition[2] for addition in leaves(self.additions)]
        return [
            (n, path) for n, path in enumerate(self.paths) if all(each[n] is not None for each in changes)
        ]

    def is_above(self, writes: Segments) -> bool:
        return len(writes) == len(self.initial.writes) and all(map(is_, writes, self.initial.writes))

    def final(self) -> Map:
        """The map after the additions. Each write has its key's final value at the paths."""
        made = flat_map(self.additions, lambda each: ((each[0], Optional(True, self.value_at(*each[:2]))),))
        if len(made) == 1 and type(made[0]) is Repeat:
            made[0].grouped = self
        return Map(made + self.initial.writes)

    def value_at(self, key: Value, written: Erased) -> Erased:
        value = written
        first = maps.lookup(self.initial, key)
        alike = flat_map(self.additions, lambda other: when(ordering.equal(key, other[0]), (other[2],)))
        for position, path in self.adding():
            start = Optional(first.present, None if first.value is None else _part(first.value, path))
            changes = flat_map(alike, lambda each, position=position: (each[position],))  # type: ignore[misc]
            value = _replaced(value, path, _gathered(_part(value, path), start, changes))
        return value

    def facts(self, final: Map) -> Iterator[Bool]:
        """What no sum or search over the final map's writes shows by itself."""
        for position, path in self.adding():
            changes = flat_map(self.additions, lambda each, n=position: ((each[0], each[2][n]),))  # type: ignore[misc]
            samples = [change for _, change in leaves(changes)]
            if not any(type(change) is tuple for change in samples):
                added = total_of(changes, lambda each: each[1])
                yield eq(_total(final, path), add(_total(self.initial, path), added))
            elif all(non_empty(before + after) is True for before, after in samples):
                is_repeated = maps.has_duplicate(changes, lambda a, b: ordering.equal(a[0], b[0]))
                yield implies(is_repeated, _has_several(final, path))

    def is_last_written(self, final: Map) -> Bool:
        """That a final number, or the length of a final list, is what the last round at its key computed.

        So whatever that round checked of it holds of the closed form.
        """
        written = Map(flat_map(self.additions, lambda each: ((each[0], Optional(True, each[1])),)))

        def agrees(addition: Addition) -> Bool:
            ours, theirs = maps.lookup(written, addition[0]), maps.lookup(final, addition[0])
            if ours.value is None or theirs.value is None:
                return True
            sizes = [[_size(_part(each.value, path)) for each in (ours, theirs)] for _, path in self.adding()]
            return implies(ours.present, all_([eq(a, b) for a, b in sizes]))

        return all_of(self.additions, agrees)


def _total(table: Map, path: Path) -> Int:
    return total_of(maps.unsorted_entries(table), lambda pair: _size(_part(pair[1], path)))


def _has_several(table: Map, path: Path) -> Bool:
    return any_of(maps.unsorted_entries(table), lambda pair: lt(1, _size(_part(pair[1], path))))


def _gathered(like: Value, start: Optional, changes: Segments) -> Value:
    """A number or a list after some changes, the newest first."""
    if type(like) is List:
        oldest_first: Segments = reverse(changes)
        before, after = flat_map(changes, lambda ends: ends[0]), flat_map(oldest_first, lambda ends: ends[1])
        return List(before + (() if start.value is None else when(start.present, start.value.items)) + after)
    first = 0 if start.value is None else ite(start.present, _size(start.value), 0)
    total = add(first, total_of(changes, lambda change: change))
    return Numeric(total, like.scale) if type(like) is Numeric else total


def grouping_of(added: Segments, so_far: Map, size: Term) -> Grouping | None:
    """What one round does, if it groups. It made the writes `added` to `so_far`, which has `size` writes."""
    sample = next(leaves(so_far.writes), None)
    paths = _paths(sample[1].value) if type(sample) is tuple else []
    additions = _additions(added, so_far.writes, size, paths) if paths else None
    if not additions:
        return None
    grouping = Grouping(paths, additions, so_far)
    return grouping if grouping.adding() else None
