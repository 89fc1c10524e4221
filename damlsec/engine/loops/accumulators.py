"""The value that a loop carries, as variables, and their closed forms once the step is known.

A step that adds to a number gives a sum, one that can only set or clear a flag gives a search,
and one that adds to an end of a list gives a repeat. Any other number is a recurrence. These are
exact. Only the items of a list that is rearranged, and what depends on an unknown order, are not.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from certs.terms import (
    ITE,
    Bool,
    Int,
    Scalar,
    Substitution,
    Term,
    add,
    and_,
    choose,
    ite,
    lt,
    or_,
    sub,
    variable,
)
from damlsec.engine.loops.shapes import (
    Fixed,
    Growing,
    Leaf,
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
from damlsec.engine.values.data import Erased, List, Map, Order, Repeat, Segments, Value, Values, embed
from damlsec.engine.values.fresh import fresh, fresh_origin, open_indices
from damlsec.engine.values.rewriting import Rewriter
from damlsec.engine.values.sequences import length, opposite

ClosedForm = Callable[[Int, Int], Scalar]
"""A variable's value after the rounds from one index up to another."""


@dataclass(frozen=True, slots=True)
class Span:
    """The rounds of a loop. `interleaved` says that other steps may come between those of a round."""

    index: Term
    lo: Int
    hi: Int
    order: int
    interleaved: bool = False

    @property
    def earlier(self) -> tuple[Int, Int]:
        """The rounds before the one at `index`."""
        return (add(self.index, 1), self.hi) if self.order == Order.DESCENDING else (self.lo, self.index)


@dataclass(frozen=True, slots=True)
class Growth:
    """A map that a loop looks into and writes to. `so_far` has `size` writes, and a round adds `added`.

    Where `is_used` is false, the map is the payload of an absent Optional or constructor, and means nothing.
    """

    initial: Map | None
    so_far: Map
    size: Term
    added: Segments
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

    def __init__(self, shape: Shape, initial: Value, owner: object) -> None:
        self._owner = owner
        self._equations: dict[Term, list[Scalar]] = {}
        self._finals: dict[Term, Scalar] = {}
        self.growths: list[Growth] = []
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
        return None

    def solve(self, out: Value, span: Span) -> tuple[Rewriter, Erased]:
        """The substitution that gives the variables their values in each round, and the final value."""
        self._match(self._root, out)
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
            form = (_flag if state.is_bool else _number)(state, initial, fill(out), span)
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
        if cell.variable is None:
            return arbitrary_of(shape)
        final = self._finals[cell.variable]
        if isinstance(shape, Suffix):
            return List((Repeat(shape.repeat.index, final, shape.repeat.hi, shape.repeat.body),))
        if not isinstance(shape, Growing):
            return cell.initial if cell.out is cell.variable and cell.initial is not None else final
        ends = self._ends(cell)
        if ends is None:
            return collection(shape.is_map, arbitrary_items(shape.item, final))
        if ends == ((), ()) and cell.initial is not None:
            return cell.initial
        before, after = (
            (Repeat(span.index, span.lo, span.hi, in_round(end), order),) if end else ()
            for end, order in zip(ends, (opposite(span.order), span.order), strict=True)
        )
        whole = collection(shape.is_map, before + segments_of(cell.initial) + after)
        if type(whole) is Map and not shape.probing and not after:
            self.growths.append(Growth(cell.initial, cell.value, cell.variable, ends[0], whole, is_used))
        return whole


def _unknown(state: Term, span: Span) -> Term:
    args = (*open_indices(), span.index)
    return fresh_origin("so far").term(args, is_bool=state.is_bool)


def _flag(state: Term, initial: Erased, out: Bool, span: Span) -> ClosedForm | None:
    i = span.index
    if_set, if_clear = (Substitution({state: value})(out) for value in (True, False))
    if if_set is True:
        return lambda lo, hi: or_(initial, measures.exists(i, lo, hi, if_clear))
    if if_clear is False:
        return lambda lo, hi: and_(initial, measures.forall(i, lo, hi, if_set))
    if if_set is if_clear and span.order != Order.UNKNOWN:
        return lambda lo, hi: choose(
            lt(lo, hi), Substitution({i: _last(span, lo, hi, True)})(if_set), initial
        )
    return None


def _number(state: Term, initial: Int, out: Int, span: Span) -> ClosedForm | None:
    i, change = span.index, sub(out, state)
    if not measures.depends(change, state):
        return lambda lo, hi: add(initial, measures.total(i, lo, hi, change))
    write = _written(out, state)
    if write is None or span.order == Order.UNKNOWN:
        return None
    writes, value = write
    return lambda lo, hi: ite(
        measures.exists(i, lo, hi, writes), Substitution({i: _last(span, lo, hi, writes)})(value), initial
    )


def _last(span: Span, lo: Int, hi: Int, holds: Bool) -> Int:
    return measures.first(span.index, lo, hi, holds, descending=span.order == Order.ASCENDING)


def _written(out: Int, state: Term) -> tuple[Bool, Int] | None:
    """When a step replaces the state, and with what, if otherwise it keeps it."""
    if not isinstance(out, Term) or not measures.depends(out, state):
        return True, out
    if out is state:
        return False, 0
    if out.op is not ITE or measures.depends(out.args[0], state):
        return None
    condition, a, b = out.args[0], _written(out.args[1], state), _written(out.args[2], state)
    if a is None or b is None:
        return None
    value = b[1] if a[0] is False else a[1] if b[0] is False else ite(condition, a[1], b[1])
    return choose(condition, a[0], b[0]), value
