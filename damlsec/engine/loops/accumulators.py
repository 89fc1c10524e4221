"""The value that a loop carries, as variables, and their closed forms once the step is known.

A step that adds to a number gives a sum, one that can only set or clear a flag gives a search,
and one that adds to an end of a list gives a repeat. Any other number is a recurrence. These are
exact. Only the items of a list that is rearranged, and what depends on an unknown order, are not.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from certs.terms import (
    Bool,
    Scalar,
    Substitution,
    Term,
    add,
    all_,
    and_,
    implies,
    not_,
    sub,
    variable,
)
from damlsec.engine.loops import logs
from damlsec.engine.loops.closed_forms import ClosedForm, Span, closed_form
from damlsec.engine.loops.grouping import Grouping, grouping_of
from damlsec.engine.loops.shapes import (
    Fixed,
    Growing,
    Leaf,
    Logged,
    NeedsItems,
    Parts,
    Probe,
    Shape,
    Suffix,
    arbitrary_items,
    arbitrary_of,
    collection,
    put_together,
    segments_of,
    take_apart,
    uses_next,
)
from damlsec.engine.values import measures
from damlsec.engine.values.data import Erased, List, Map, Order, Repeat, Segments, Value, Values, When, embed
from damlsec.engine.values.fresh import fresh, fresh_origin, open_indices
from damlsec.engine.values.merging import merge_segments, when
from damlsec.engine.values.rewriting import Rewriter, free_variables
from damlsec.engine.values.sequences import length, non_empty, opposite


@dataclass(frozen=True, slots=True)
class GroupedMap:
    """A map that a loop has grouped values in.

    Where `is_used` is false, the map is the payload of an absent Optional or constructor, and means nothing.
    """

    grouping: Grouping
    final: Map
    is_used: Bool


@dataclass(slots=True)
class _Cell:
    shape: Shape
    initial: Erased
    value: Erased
    variable: Term | None = None
    children: tuple[_Cell, ...] = ()
    out: Erased = None


class Accumulator:
    """Make it inside the loop's index, and solve it outside."""

    def __init__(self, shape: Shape, initial: Value, owner: object, span: Span) -> None:
        self._owner, self._span = owner, span
        self._equations: dict[Term, list[Scalar]] = {}
        self._finals: dict[Term, Scalar] = {}
        self.grouped: list[GroupedMap] = []
        self._root = self._grow(shape, initial)
        self.value = self._root.value

    def _state(self, initial: Scalar | str | None, is_bool: bool = False) -> Term:
        state = variable(is_bool=is_bool)
        self._equations[state] = [embed((False if is_bool else 0) if initial is None else initial), state]
        return state

    def _grow(self, shape: Shape, initial: Erased) -> _Cell:
        match shape:
            case Leaf():
                state = self._state(initial, shape.is_bool)
                return _Cell(shape, initial, state, state)
            case Parts(key, shapes):
                inner = (None,) * len(shapes) if initial is None else take_apart(key, initial)
                children = tuple([self._grow(each, part) for each, part in zip(shapes, inner, strict=True)])
                value = put_together(key, tuple([child.value for child in children]))
                return _Cell(shape, initial, value, children=children)
            case Suffix(repeat):
                start = self._state(repeat.lo)
                return _Cell(
                    shape, initial, List((Repeat(repeat.index, start, repeat.hi, repeat.body),)), start
                )
            case Growing(is_map, item, probing):
                size, i = self._state(length(segments_of(initial))), variable()
                items = arbitrary_items(item, size) or (Repeat(i, 0, size, ()),)
                if probing:
                    items = (Repeat(i, 0, size, (Probe([self._owner], i, size),)),)
                return _Cell(shape, initial, collection(is_map, items), size)
            case Logged(plain):
                so_far = logs.so_far(shape, segments_of(initial), self._span)
                return _Cell(shape, initial, collection(plain.is_map, (so_far,)))
        return _Cell(shape, initial, arbitrary_of(shape))

    def settled(self, out: Value, all_parts: bool) -> Shape:
        """Fix in the shape each list that the step reads and leaves alone, or with `all_parts` whatever
        it leaves alone. This is a guess, which the next evaluation of the step must bear out."""

        def settle(cell: _Cell, part: Value) -> Shape:
            shape = cell.shape
            if part is None or cell.initial is None:
                return shape
            if isinstance(shape, Parts):
                return Parts(shape.key, tuple(map(settle, cell.children, take_apart(shape.key, part))))
            is_read = isinstance(shape, Growing) and not shape.probing
            is_wanted = is_read or (all_parts and isinstance(shape, Leaf | Growing))
            return Fixed(cell.initial) if is_wanted and part is cell.value else shape

        return settle(self._root, out)

    def with_logs(self, out: Value, besides: frozenset[int] | None) -> Shape:
        """The shape, without each log that the step does not bear out.

        `besides` are the variables that the round's conditions and effects mention. If they are given,
        each list that the round reads and adds to gets a log. That is a guess too.
        """
        self._match(self._root, out)
        read = besides
        for cell in _cells(self._root):
            if read is not None and not isinstance(cell.shape, Parts):
                read |= free_variables(self._ends(cell) if isinstance(cell.shape, Growing) else cell.out)

        def revised(cell: _Cell) -> Shape:
            match shape := cell.shape:
                case Parts(key):
                    return Parts(key, tuple(map(revised, cell.children)))
                case Logged():
                    return shape if logs.fits(shape, self._ends(cell)) else shape.plain
                case Growing(probing=False) if (
                    read and cell.variable is not None and cell.variable.data in read
                ):
                    return shape if self._grouping(cell) else logs.logged(shape, self._ends(cell))
            return shape

        return revised(self._root)

    def logged(self) -> Bool:
        """That each log has what this round adds."""
        return all_(list(self._logged(self._root, True)))

    def _logged(self, cell: _Cell, is_used: Bool) -> Iterator[Bool]:
        if isinstance(cell.shape, Logged) and (ends := self._ends(cell)) is not None:
            yield implies(is_used, logs.has_round(cell.shape, ends, self._span.index))
        if isinstance(cell.shape, Parts) and cell.out is not None:
            outs = take_apart(cell.shape.key, cell.out)
            for place, child in enumerate(cell.children):
                yield from self._logged(child, and_(is_used, uses_next(cell.shape.key, outs[:place])))

    def _grouping(self, cell: _Cell) -> Grouping | None:
        shape, ends = cell.shape, self._ends(cell)
        is_read_map = isinstance(shape, Growing) and shape.is_map and not shape.probing
        if not is_read_map or ends is None or ends[1] or cell.variable is None or self._span.interleaved:
            return None
        return grouping_of(ends[0], cell.value, cell.variable)

    def _match(self, cell: _Cell, out: Erased) -> None:
        cell.out = out
        if out is None:
            return
        if isinstance(cell.shape, Parts):
            for child, part in zip(cell.children, take_apart(cell.shape.key, out), strict=True):
                self._match(child, part)
        elif cell.variable is not None:
            if isinstance(cell.shape, Growing):
                ends = self._ends(cell)
                out = (
                    length(segments_of(out))
                    if ends is None
                    else add(cell.variable, length(ends[0] + ends[1]))
                )
            self._equations[cell.variable][1] = out.items[0].lo if type(out) is List else embed(out)

    def _ends(self, cell: _Cell) -> tuple[Segments, Segments] | None:
        """What a step puts before and after the list so far, if that is all it does."""
        if cell.out is None:
            return (), ()
        so_far, after = segments_of(cell.value)[0], segments_of(cell.out)
        for position, item in enumerate(after):
            if item is so_far:
                return after[:position], after[position + 1 :]
        if isinstance(cell.shape, Growing) and cell.shape.probing:
            raise NeedsItems(self._owner)
        return _ends_by_case(so_far, after)

    def solve(self, out: Value) -> tuple[Rewriter, Erased]:
        """The substitution that gives the variables their values in each round, and the final value."""
        self._match(self._root, out)
        span = self._span
        unordered = span.order == Order.UNKNOWN
        pending, current = dict(self._equations), dict[Term, Scalar]()
        while solved := self._solvable(pending, current, span):
            for state, form in solved:
                constant = pending.pop(state)[1] is state and not span.interleaved
                self._finals[state] = form(span.lo, span.hi)
                current[state] = _unknown(state, span) if unordered and not constant else form(*span.earlier)
        if pending and unordered:
            for state in pending:
                current[state], self._finals[state] = (
                    _unknown(state, span),
                    fresh("some", is_bool=state.is_bool),
                )
        elif pending:
            self._recur(pending, current, span)
        in_round = Rewriter(current)
        return in_round, self._final(self._root, in_round, span, True)

    def _solvable(
        self, pending: dict[Term, list[Scalar]], current: dict[Term, Scalar], span: Span
    ) -> list[tuple[Term, ClosedForm]]:
        fill, unsolved = Substitution(current), {state.data for state in pending}
        found = []
        for state, (initial, out) in pending.items():
            if isinstance(out, Term) and (out.vars & unsolved) - state.vars:
                continue
            form = closed_form(state, initial, fill(out), span)
            if form is not None:
                found.append((state, form))
        return found

    def _recur(self, pending: dict[Term, list[Scalar]], current: dict[Term, Scalar], span: Span) -> None:
        step, states = variable(), list(pending)
        place = sub(sub(span.hi, 1), step) if span.order == Order.DESCENDING else add(span.lo, step)
        fill, count = Substitution(current), Substitution({span.index: place})
        initial, bodies = [pending[s][0] for s in states], [count(fill(pending[s][1])) for s in states]
        for table, (lo, hi) in ((current, span.earlier), (self._finals, (span.lo, span.hi))):
            table.update(
                zip(states, measures.recurrence(step, states, initial, bodies, sub(hi, lo)), strict=True)
            )

    def _final(self, cell: _Cell, in_round: Rewriter, span: Span, is_used: Bool) -> Erased:
        shape = cell.shape
        if isinstance(shape, Parts):
            done: Values = ()
            for child in cell.children:
                done += (self._final(child, in_round, span, and_(is_used, uses_next(shape.key, done))),)
            return put_together(shape.key, done)
        if isinstance(shape, Logged):
            return self._grown(cell, shape.plain.is_map, in_round, is_used)
        if cell.variable is None:
            return arbitrary_of(shape)
        final = self._finals[cell.variable]
        if isinstance(shape, Suffix):
            return List((Repeat(shape.repeat.index, final, shape.repeat.hi, shape.repeat.body),))
        if not isinstance(shape, Growing):
            return cell.initial if cell.out is cell.variable and cell.initial is not None else final
        if self._ends(cell) is None:
            return collection(shape.is_map, arbitrary_items(shape.item, final))
        return self._grown(cell, shape.is_map, in_round, is_used)

    def _grown(self, cell: _Cell, is_map: bool, in_round: Rewriter, is_used: Bool) -> Erased:
        """The final value of a list or a map to whose ends each round adds."""
        ends, span = self._ends(cell), self._span
        assert ends is not None
        if ends == ((), ()) and cell.initial is not None:
            return cell.initial
        if (grouping := self._grouping(cell)) is not None:
            every = Repeat(span.index, span.lo, span.hi, in_round(grouping.additions), opposite(span.order))
            grouping = Grouping(grouping.paths, (every,), Map(segments_of(cell.initial)))
            self.grouped.append(GroupedMap(grouping, grouping.final(), is_used))
            return self.grouped[-1].final
        before, after = (
            (Repeat(span.index, span.lo, span.hi, in_round(end), order),) if end else ()
            for end, order in zip(ends, (opposite(span.order), span.order), strict=True)
        )
        return collection(is_map, before + segments_of(cell.initial) + after)


def _cells(cell: _Cell) -> Iterator[_Cell]:
    yield cell
    for child in cell.children:
        yield from _cells(child)


def _ends_by_case(so_far: Erased, after: Segments) -> tuple[Segments, Segments] | None:
    """What a step adds that has one case for the empty list, and one that adds to the ends of any other."""
    if len(after) != 2 or not all(type(item) is When for item in after):
        return None
    has_items = non_empty((so_far,))
    for some, none in (after, after[::-1]):
        places = [place for place, item in enumerate(some.items) if item is so_far]
        if len(places) == 1 and some.guard is has_items and none.guard is not_(has_items):
            front, back = some.items[: places[0]], some.items[places[0] + 1 :]
            if back and not front:
                return (), merge_segments(has_items, back, none.items)
            return merge_segments(has_items, front, none.items), when(has_items, back)
    return None


def _unknown(state: Term, span: Span) -> Term:
    args = (*open_indices(), span.index)
    return fresh_origin("so far").term(args, is_bool=state.is_bool)
