"""What can be said of a sequence of segments without running any Daml code.

Lists, the writes of maps and the effects of a choice are all such sequences.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from certs.terms import Bool, Int, add, and_, any_, eq, ite, lt, not_, or_, sub, variable, weighted
from damlsec.engine.values import measures
from damlsec.engine.values.data import (
    NONE,
    Erased,
    Optional,
    Order,
    Repeat,
    Segments,
    SegmentsOf,
    Value,
    When,
)
from damlsec.engine.values.fresh import fresh, index, scratch_index
from damlsec.engine.values.merging import merge, merge_all, slots, when, with_members
from damlsec.engine.values.rewriting import Rewriter, body_at, opened_at

T = TypeVar("T")


def is_plain(items: SegmentsOf[object]) -> bool:
    return {When, Repeat}.isdisjoint(map(type, items))


def has_repeat(items: SegmentsOf[object]) -> bool:
    return any(type(item) is Repeat or (type(item) is When and has_repeat(item.items)) for item in items)


def leaves(items: SegmentsOf[T]) -> Iterator[T]:
    """Every item as it is written, whatever its guard. Those in repeats mention the repeats' indices."""
    for item in items:
        if type(item) is When or type(item) is Repeat:
            inner: Segments = item.items if type(item) is When else item.body
            yield from leaves(inner)
        else:
            yield item


def any_of(items: SegmentsOf[T], holds: Callable[[T], Bool]) -> Bool:
    """`holds` meets the items in no particular order, and may not meet them all."""
    found = []
    for item in items:
        if type(item) is When:
            inner: Segments = item.items if item.members is None else item.members
            here = and_(item.guard, any_of(inner, holds))
        elif type(item) is Repeat:
            with scratch_index() as i:
                here = measures.exists(i, item.lo, item.hi, any_of(opened_at(item, i), holds))
        else:
            here = holds(item)
        if here is True:
            return True
        found.append(here)
    return any_(found)


def all_of(items: SegmentsOf[T], holds: Callable[[T], Bool]) -> Bool:
    return not_(any_of(items, lambda item: not_(holds(item))))


def total_of(items: SegmentsOf[T], amount: Callable[[T], Int]) -> Int:
    parts = []
    for item in items:
        if type(item) is When:
            inner: Segments = item.items
            parts.append(ite(item.guard, total_of(inner, amount), 0))
        elif type(item) is Repeat:
            with scratch_index() as i:
                parts.append(measures.total(i, item.lo, item.hi, total_of(opened_at(item, i), amount)))
        else:
            parts.append(amount(item))
    return weighted([(part, 1) for part in parts])


def length(items: SegmentsOf[object]) -> Int:
    return weighted([(_length(item), 1) for item in items])


def _length(item: object) -> Int:
    if type(item) is When:
        return ite(item.guard, length(item.items), 0)
    return measures.total(item.index, item.lo, item.hi, length(item.body)) if type(item) is Repeat else 1


def non_empty(items: SegmentsOf[object]) -> Bool:
    if items and type(items[0]) is not When and type(items[0]) is not Repeat:
        return True
    return any_of(items, lambda _: True)


def repeat_of(lo: Int, hi: Int, build: Callable[[Int], Segments], order: int = Order.ASCENDING) -> Segments:
    with index() as i:
        body = build(i)
    return (Repeat(i, lo, hi, body, order),) if body else ()


def flat_map(items: SegmentsOf[T], expand: Callable[[T], Segments]) -> Segments:
    """`expand` must stand for a function of the item alone."""
    result: list[Erased] = []
    for item in items:
        if type(item) is When:
            result.extend(when(item.guard, _expanded(item.items, item.members, expand)))
        elif type(item) is Repeat:
            result.extend(_over(item, lambda body: flat_map(body, expand), item.order))
        else:
            result.extend(expand(item))
    return tuple(result)


def picked(items: Segments, pick: Callable[[Erased], Segments]) -> Segments:
    """As `flat_map`, for a `pick` that gives parts of an item and decides by no term in it.

    So no repeat need be opened, which would build all of its body again.
    """
    result: list[Erased] = []
    for item in items:
        if type(item) is When:
            inner = picked(item.items, pick)
            if item.members is not None:
                inner = with_members(inner, picked(item.members, pick))
            result.extend(when(item.guard, inner))
        elif type(item) is not Repeat:
            result.extend(pick(item))
        elif body := picked(item.body, pick):
            result.append(Repeat(item.index, item.lo, item.hi, body, item.order))
    return tuple(result)


def sifted(items: Segments, is_wanted: Callable[[Erased], object]) -> Segments:
    """The items that pass a test which decides by no term."""
    return picked(items, lambda item: (item,) if is_wanted(item) else ())


def _expanded(items: Segments, members: Segments | None, expand: Callable[[Erased], Segments]) -> Segments:
    inner = flat_map(items, expand)
    return inner if members is None else with_members(inner, flat_map(members, expand))


def _over(repeat: Repeat, change: Callable[[Segments], Segments], order: int) -> Segments:
    return repeat_of(repeat.lo, repeat.hi, lambda i: change(body_at(repeat, i)), order)


def opposite(order: int) -> int:
    return order if order == Order.UNKNOWN else Order.ASCENDING + Order.DESCENDING - order


def reverse(items: SegmentsOf[T]) -> SegmentsOf[T]:
    def turned(item: T | When[T] | Repeat[T]) -> T | When[T] | Repeat[T]:
        if type(item) is When:
            return When(item.guard, reverse(item.items), item.alone, item.members)
        if type(item) is Repeat:
            return Repeat(item.index, item.lo, item.hi, reverse(item.body), opposite(item.order))
        return item

    return tuple([turned(item) for item in reversed(items)])


def shuffled(items: SegmentsOf[T]) -> SegmentsOf[T]:
    """The same items in an order that is not known, as one segment."""
    if len(items) > 1:
        i = variable()
        body = tuple([When(eq(i, place), (item,), alone=True) for place, item in enumerate(items)])
        return (Repeat(i, 0, len(items), body, Order.UNKNOWN),)
    if items and type(items[0]) is When:
        return when(items[0].guard, shuffled(items[0].items))
    if items and type(items[0]) is Repeat:
        repeat = items[0]
        return (Repeat(repeat.index, repeat.lo, repeat.hi, repeat.body, Order.UNKNOWN),)
    return items


def one_at_a_time(items: SegmentsOf[T]) -> SegmentsOf[T]:
    """Part of a shuffled sequence, arranged so that taking its segments in turn implies no order."""
    return items if all(type(item) is When and item.alone for item in items) else shuffled(items)


def has_several(items: Segments) -> bool:
    """Whether the sequence may have more than one item."""
    if all(type(item) is When and (item.alone or len(items) == 1) for item in items):
        return any(has_several(item.items) for item in items)
    return len(items) > 1 or type(items[0]) is Repeat


def is_dense(item: object) -> bool:
    """Whether this is a repeat in a known order with exactly one item at each index."""
    return (
        type(item) is Repeat and item.order != Order.UNKNOWN and len(item.body) == 1 and is_plain(item.body)
    )


def dense_item(repeat: Repeat, position: Int) -> Erased:
    """The one item that a dense repeat has at an index."""
    return body_at(repeat, position)[0]


def only_repeat(items: Segments) -> Repeat | None:
    """The repeat that is the whole sequence, if it is dense and ascending."""
    return items[0] if len(items) == 1 and is_dense(items[0]) and items[0].order == Order.ASCENDING else None


def _first_index(repeat: Repeat, holds: Callable[[Segments], Bool], unordered: bool) -> tuple[Bool, Int]:
    """Whether `holds` is true of the body at some index, and the first such. If `unordered`, any such."""
    with scratch_index() as i:
        body = holds(opened_at(repeat, i))
    place = measures.first(i, repeat.lo, repeat.hi, body, descending=repeat.order == Order.DESCENDING)
    if unordered:
        guess = fresh("pick")
        fits = and_(measures.within(repeat.lo, guess, repeat.hi), Rewriter({i: guess})(body))
        place = ite(fits, guess, place)
    return measures.exists(i, repeat.lo, repeat.hi, body), place


def find(items: Segments, holds: Callable[[Erased], Bool], unordered: bool = False) -> Optional:
    """The first item for which `holds` is true. Where the order is unknown, any such item."""
    arms: list[tuple[Bool, Erased]] = []
    for guard, item in slots(items):
        if type(item) is Repeat:
            loose = unordered or item.order == Order.UNKNOWN
            found, place = _first_index(item, lambda body: any_of(body, holds), loose)
            arms.append((and_(guard, found), find(body_at(item, place), holds, loose).value))
        else:
            arms.append((and_(guard, holds(item)), item))
        if arms[-1][0] is True and not unordered:
            break
    arms = [arm for arm in arms if arm[0] is not False and arm[1] is not None]
    present = any_([guard for guard, _ in arms])
    if unordered and len(arms) > 1:
        arms = [(and_(guard, fresh("pick", is_bool=True)), value) for guard, value in arms[1:]] + arms
    return Optional(present, merge_all(arms)) if arms else NONE


def some_item(items: Segments) -> Erased:
    """An item of the sequence, of which nothing else is known. None if it cannot have one."""
    return find(items, lambda _: True, unordered=True).value


def any_list_of(items: Segments) -> Segments:
    """A sequence of any length, each of whose items is one of these."""

    def item(_: Int) -> Segments:
        return () if (found := some_item(items)) is None else (found,)

    return repeat_of(0, fresh("length", lo=0), item)


def uncons(items: Segments, unordered: bool = False) -> tuple[Bool, Erased, Segments]:
    """Whether there is a first item, that item, and the others."""
    passed: Bool = False
    heads: list[tuple[Bool, Erased]] = []
    rest: Segments = ()
    for position, item in enumerate(items):
        if passed is True:
            return True, merge_all(heads), rest + items[position:]
        present, head, tail = _uncons_segment(item, unordered)
        if head is not None and (is_first := and_(present, not_(passed))) is not False:
            heads.append((present, head))
            rest += when(passed, (item,)) + when(is_first, tail) if len(items) > 1 else tail
        else:
            rest += (item,)
        passed = or_(passed, present)
    return passed, merge_all(heads), rest


def _uncons_segment(item: Erased, unordered: bool) -> tuple[Bool, Erased, Segments]:
    if type(item) is When:
        present, head, tail = uncons(shuffled(item.items) if unordered else item.items, unordered)
        return and_(item.guard, present), head, tail
    if type(item) is not Repeat:
        return True, item, ()
    loose = unordered or item.order == Order.UNKNOWN
    present, place = _first_index(item, non_empty, loose)
    _, head, tail = uncons(one_at_a_time(body_at(item, place)) if loose else body_at(item, place), loose)
    if loose:
        others = repeat_of(item.lo, item.hi, lambda i: when(not_(eq(i, place)), body_at(item, i)))
        return present, head, shuffled(tail + others)
    lo, hi = (item.lo, place) if item.order == Order.DESCENDING else (add(place, 1), item.hi)
    return present, head, (*tail, Repeat(item.index, lo, hi, item.body, item.order))


def numbered(items: Segments, start: Int = 0) -> Segments:
    """Each item as `(position, item)`. In an unknown order, a position is any within the repeat."""
    result: Segments = ()
    for item in items:
        if type(item) is When:
            result += when(item.guard, numbered(item.items, start))
        elif type(item) is Repeat:
            result += _numbered_repeat(item, start)
        else:
            result += ((start, item),)
        start = add(start, length((item,)))
    return result


def _numbered_repeat(repeat: Repeat, start: Int) -> Segments:
    def anywhere(item: Value) -> Segments:
        guess = fresh("position", lo=0)
        return ((add(start, ite(lt(guess, size), guess, 0)), item),)

    def in_order(i: Int) -> Segments:
        return numbered(body_at(repeat, i), add(start, length((before(repeat, i),))))

    if repeat.order != Order.UNKNOWN:
        return repeat_of(repeat.lo, repeat.hi, in_order, repeat.order)
    size = length((repeat,))
    return flat_map(without_members((repeat,)), anywhere)


def without_members(items: SegmentsOf[T]) -> SegmentsOf[T]:
    def bare(item: T | When[T] | Repeat[T]) -> T | When[T] | Repeat[T]:
        if type(item) is When:
            return When(item.guard, without_members(item.items), item.alone)
        if type(item) is Repeat:
            return Repeat(item.index, item.lo, item.hi, without_members(item.body), item.order)
        return item

    return tuple([bare(item) for item in items])


def before(repeat: Repeat, position: Int) -> Repeat:
    """The part of a repeat in a known order that comes before an index."""
    lo, hi = (repeat.lo, position) if repeat.order == Order.ASCENDING else (add(position, 1), repeat.hi)
    return Repeat(repeat.index, lo, hi, repeat.body, repeat.order)


def nth(items: Segments, position: Int) -> Erased:
    """The item at a position, which must be within the sequence. None if it cannot be."""
    if all(is_dense(item) or is_plain((item,)) for item in items):
        return _nth(items, position)
    if len(items) == 1 and type(items[0]) is When:
        return nth(items[0].items, position)
    if is_unordered(items):
        return some_item(items)
    found = find(numbered(items), lambda pair: eq(pair[0], position)).value
    return found and found[1]


def is_unordered(items: SegmentsOf[object]) -> bool:
    return any(
        is_unordered(item.items)
        if type(item) is When
        else type(item) is Repeat and (item.order == Order.UNKNOWN or is_unordered(item.body))
        for item in items
    )


def dense(items: Segments) -> Repeat | None:
    """The sequence as one ascending repeat with an item at each index. None if it must be empty.

    Where the order is unknown, each index gets some item of the sequence.
    """
    if (repeat := only_repeat(items)) is not None:
        return repeat

    def item_at(position: Int) -> Segments:
        found = nth(items, position)
        return () if found is None else (found,)

    return next(iter(repeat_of(0, length(items), item_at)), None)


def _nth(items: Segments, position: Int) -> Erased:
    if not items:
        return None
    item, size = items[0], length(items[:1])
    if type(item) is Repeat:
        place = add(item.lo, position) if item.order == Order.ASCENDING else sub(sub(item.hi, 1), position)
        item = dense_item(item, place)
    return merge(lt(position, size), item, _nth(items[1:], sub(position, size)))
