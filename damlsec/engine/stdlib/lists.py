"""Functions on lists of unknown length, as repeats and searches rather than as recursion."""

from __future__ import annotations

from collections.abc import Callable

from certs.terms import Bool, Int, add, and_, ite, le, lt, not_, sub
from damlsec.engine.core.functions import native
from damlsec.engine.loops.chains import fold_list
from damlsec.engine.stdlib.table import EQUALS, Call, holds_of_all, holds_of_any, only_if, summarizes
from damlsec.engine.values import measures
from damlsec.engine.values.data import (
    NIL,
    NONE,
    OPAQUE,
    Erased,
    List,
    Optional,
    Repeat,
    Segments,
    Value,
)
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import as_set, when
from damlsec.engine.values.sequences import (
    dense_item,
    find,
    flat_map,
    has_repeat,
    is_unordered,
    length,
    nth,
    numbered,
    only_repeat,
    repeat_of,
    without_members,
)

PRELUDE = "DA.Internal.Prelude"


def _least(a: Int, b: Int) -> Int:
    return ite(le(a, b), a, b)


def _count(n: Int) -> Int:
    return ite(le(0, n), n, 0)


# These are folds, which are exact as they are. But a fold does not keep a list's `members`.


def _has_members(xs: List) -> Segments:
    only_if(as_set(xs.items) is not xs.items)
    return xs.items


@summarizes("GHC.Base:map")
def _map(call: Call, f: Value, xs: List) -> Value:
    return List(flat_map(_has_members(xs), lambda x: (call.total(f, x),)))


@summarizes(f"{PRELUDE}:concatMap")
def _concat_map(call: Call, f: Value, xs: List) -> Value:
    return List(flat_map(_has_members(xs), lambda x: call.total(f, x).items))


@summarizes(f"{PRELUDE}:filter")
def _filter(call: Call, keep: Value, xs: List) -> Value:
    return List(flat_map(_has_members(xs), lambda x: when(call.total(keep, x), (x,))))


@summarizes(f"{PRELUDE}:any")
def _any(call: Call, holds: Value, xs: List) -> Value:
    return holds_of_any(_has_members(xs), lambda x: call.total(holds, x))


@summarizes(f"{PRELUDE}:all")
def _all(call: Call, holds: Value, xs: List) -> Value:
    return holds_of_all(_has_members(xs), lambda x: call.total(holds, x))


def _listed(so_far: Erased) -> Segments:
    """The items that stand for a function. Under other types, a `foldr` can bring a function of its own."""
    if type(so_far) is not tuple:
        raise Unsupported("construct", "a foldr makes its own accumulator")
    items: Segments = so_far[1].items
    return items


_CONS = native(2, lambda _, operands: (OPAQUE, List((operands[0], *_listed(operands[1])))))


@summarizes("DA.Foldable:$$dmfoldl")
def _fold_left(call: Call, step: Value, initial: Value, container: Value) -> Erased:
    """It folds from the right to build a function. That fold can build a list instead, as long as
    the list can no more be compared than the function, and nothing calls it."""
    listed = call.total(call.method("foldr"), _CONS, (OPAQUE, NIL), container)
    return fold_list(call.m, step, initial, _listed(listed), False)


@summarizes(f"{PRELUDE}:length")
def _length(_: Call, xs: List) -> Value:
    """No list that a ledger can hold is long enough to overflow."""
    return length(xs.items)


# Building


@summarizes("GHC.Enum:eftInt")
def _from_to(call: Call, first: Int, last: Int) -> Value:
    only_if(call.m.bound is None)
    return List(repeat_of(0, _count(add(sub(last, first), 1)), lambda i: (add(first, i),)))


@summarizes(f"{PRELUDE}:replicate")
def _replicate(call: Call, n: Int, x: Value) -> Value:
    only_if(call.m.bound is None and not isinstance(n, int))
    return List(repeat_of(0, _count(n), lambda _: (x,)))


def _zipped(xs: Segments, ys: Segments, join: Callable[[Value, Value], Value]) -> Segments:
    """The side that is not simple keeps its form, so that sums over it stay the same sums."""
    only_if(has_repeat(xs) or has_repeat(ys))
    left, right = only_repeat(xs), only_repeat(ys)
    if left and right:
        return repeat_of(
            0,
            _least(length(xs), length(ys)),
            lambda i: (join(dense_item(left, add(left.lo, i)), dense_item(right, add(right.lo, i))),),
        )
    if left and has_repeat(ys):
        return _zipped(ys, xs, lambda y, x: join(x, y))
    size = length(ys)
    all_paired = le(length(xs), size)

    def paired(entry: tuple[Int, Value]) -> Segments:
        other = nth(ys, entry[0])
        return (
            () if other is None else when(all_paired is True or lt(entry[0], size), (join(entry[1], other),))
        )

    return flat_map(numbered(xs), paired)


@summarizes(f"{PRELUDE}:zip")
def _zip(call: Call, xs: List, ys: List) -> Value:
    return List(_zipped(xs.items, ys.items, call.pair))


@summarizes(f"{PRELUDE}:zipWith")
def _zip_with(call: Call, f: Value, xs: List, ys: List) -> Value:
    return List(_zipped(xs.items, ys.items, lambda x, y: call.total(f, x, y)))


# Cutting


def _split(items: Segments, n: Int) -> tuple[List, List]:
    only_if(has_repeat(items))
    if (repeat := only_repeat(items)) is not None:
        middle = _least(add(repeat.lo, _count(n)), repeat.hi)
        return List((Repeat(repeat.index, repeat.lo, middle, repeat.body),)), List(
            (Repeat(repeat.index, middle, repeat.hi, repeat.body),)
        )
    entries = numbered(items)
    return (
        List(flat_map(entries, lambda entry: when(lt(entry[0], n), entry[1:]))),
        List(flat_map(entries, lambda entry: when(le(n, entry[0]), entry[1:]))),
    )


summarizes(f"{PRELUDE}:take")(lambda call, n, xs: _split(xs.items, n)[0])
summarizes(f"{PRELUDE}:drop")(lambda call, n, xs: _split(xs.items, n)[1])
summarizes(f"{PRELUDE}:splitAt")(lambda call, n, xs: call.pair(*_split(xs.items, n)))


def _span(call: Call, holds: Value, xs: List) -> tuple[List, List]:
    only_if(has_repeat(xs.items))
    if is_unordered(xs.items):
        holds_of_any(xs.items, lambda x: call.total(holds, x))  # Only to decline if the test can fail.
        return _split(xs.items, fresh("span", lo=0))
    stop = _index(call, holds, xs, not_)
    return _split(
        xs.items, length(xs.items) if stop.value is None else ite(stop.present, stop.value, length(xs.items))
    )


summarizes(f"{PRELUDE}:takeWhile")(lambda call, holds, xs: _span(call, holds, xs)[0])
summarizes(f"{PRELUDE}:dropWhile")(lambda call, holds, xs: _span(call, holds, xs)[1])
summarizes(f"{PRELUDE}:span")(lambda call, holds, xs: call.pair(*_span(call, holds, xs)))


@summarizes("DA.List:groupBy")
def _group_by(call: Call, alike: Value, xs: List) -> Value:
    """Some items lead a group, whose other items are some of the list's that are like the leader."""
    only_if(has_repeat(xs.items))
    items: Segments = without_members(xs.items)

    def group(leader: Value) -> Segments:
        def follower(x: Value) -> Segments:
            return when(and_(call.total(alike, leader, x), fresh("follows", is_bool=True)), (x,))

        return when(fresh("leads", is_bool=True), (List((leader, *flat_map(items, follower))),))

    return List(flat_map(items, group))


# Searching


def _search(items: Segments, test: Callable[[Erased], Bool], result: Callable[[Erased], Value]) -> Optional:
    only_if(has_repeat(items))
    found = find(flat_map(items, lambda x: ((test(x), result(x)),)), lambda entry: entry[0])
    return NONE if found.value is None else Optional(found.present, found.value[1])


def _index(call: Call, holds: Value, xs: List, sense: Callable[[Bool], Bool]) -> Optional:
    return _search(
        numbered(xs.items), lambda entry: sense(call.total(holds, entry[1])), lambda entry: entry[0]
    )


@summarizes(f"{PRELUDE}:find")
def _find(call: Call, holds: Value, xs: List) -> Value:
    return _search(xs.items, lambda x: call.total(holds, x), lambda x: x)


@summarizes("DA.List:findIndex")
def _find_index(call: Call, holds: Value, xs: List) -> Value:
    return _index(call, holds, xs, lambda found: found)


@summarizes(f"{PRELUDE}:lookup")
def _lookup(call: Call, key: Value, pairs: List) -> Value:
    equals = call.method(EQUALS)
    return _search(
        pairs.items, lambda pair: call.total(equals, key, pair.fields[0]), lambda pair: pair.fields[1]
    )


@summarizes("DA.List:$u0021$u0021")
def _item_at(call: Call, xs: List, n: Int) -> Erased:
    only_if(has_repeat(xs.items))
    item = nth(xs.items, n)
    inside = item is not None and measures.within(0, n, length(xs.items))
    return call.m.branch(inside, lambda: item, lambda: call.real(NIL, n))
