"""The value of one variable of a loop after any of its rounds, where a sum or a search gives it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from certs.terms import ITE, Bool, Int, Scalar, Substitution, Term, add, and_, choose, ite, lt, or_, sub
from damlsec.engine.values import measures
from damlsec.engine.values.data import Erased, Order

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


def closed_form(state: Term, initial: Erased, out: Erased, span: Span) -> ClosedForm | None:
    """For a variable that each round takes from `state` to `out`."""
    return (_flag if state.is_bool else _number)(state, initial, out, span)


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
