"""Folds over sequences of any length: the step is evaluated once, at a variable index."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from certs.terms import Bool, Int, all_, and_, implies, not_, or_
from damlsec.engine.core.effects import Effects, changes_ledger, children_of
from damlsec.engine.core.failures import Cause, Failures
from damlsec.engine.core.machine import Machine, Outcome
from damlsec.engine.loops.accumulators import Accumulator, GroupedMap
from damlsec.engine.loops.closed_forms import Span
from damlsec.engine.loops.shapes import NeedsItems, Shape, shape_of, widen
from damlsec.engine.values import measures
from damlsec.engine.values.data import (
    Erased,
    Order,
    Repeat,
    Segments,
    Value,
    When,
)
from damlsec.engine.values.fresh import fresh, index
from damlsec.engine.values.limits import MAX_WIDENINGS, Unsupported
from damlsec.engine.values.merging import when
from damlsec.engine.values.rewriting import Rewriter, body_at, free_variables
from damlsec.engine.values.sequences import flat_map, has_several, leaves, one_at_a_time, opposite

Step = Callable[[Erased, Erased], Value]
"""From the accumulator and an item to the next accumulator."""
_TO_TRY_LOGS = 2
"""The further evaluations of a step that it takes to try logs, and to drop them."""


def fold(
    m: Machine, items: Segments, acc: Value, step: Step, backward: bool = False, among: Shape = None
) -> Erased:
    """The accumulator after a step for each item.

    `among` is given if these items are part of a sequence in an unknown order, so that steps for other
    items may come between theirs. It is then a shape that covers the accumulator at any such point.
    """
    if among is not None:
        items = one_at_a_time(items)
    if backward:
        items = items[::-1]
    for item in items:
        if type(item) is When:
            acc = _guarded(m, item, acc, step, backward, among)
        elif type(item) is Repeat:
            acc = _loop(m, item, acc, step, backward, among)
        else:
            acc = step(acc, item)
    return acc


def _guarded(m: Machine, item: When, acc: Value, step: Step, backward: bool, among: Shape) -> Erased:
    return m.branch(item.guard, lambda: fold(m, item.items, acc, step, backward, among), lambda: acc)


def _loop(m: Machine, repeat: Repeat, acc: Value, step: Step, backward: bool, among: Shape) -> Erased:
    """Evaluate one round on a general accumulator, until its shape covers all that a round can leave."""
    is_inner = among is not None
    order = Order.UNKNOWN if is_inner else opposite(repeat.order) if backward else repeat.order
    interleaved = is_inner or (order == Order.UNKNOWN and has_several(repeat.body))
    shape, owner = widen(among, acc) if is_inner else shape_of(acc, probing=True), object()
    may_settle, may_log = not is_inner, order != Order.UNKNOWN
    for _ in range(MAX_WIDENINGS + _TO_TRY_LOGS):
        try:
            with index() as i:
                span = Span(i, repeat.lo, repeat.hi, order, interleaved)
                state = Accumulator(shape, acc, owner, span)
                outcome, wider = _round(m, span, body_at(repeat, i), state.value, shape, step, backward)
            if wider == shape and may_settle:
                may_settle, wider = False, state.settled(outcome.value, interleaved)
            if wider == shape:
                besides = free_variables((outcome.ok, outcome.effects)) if may_log else None
                may_log, wider = False, state.with_logs(outcome.value, besides)
            if wider != shape:
                shape = wider
                continue
            in_round, final = state.solve(outcome.value)
            logged = state.logged()
            outcome = in_round(replace(outcome, value=None, ok=and_(outcome.ok, logged)))
        except NeedsItems as needed:
            if needed.owner is not owner:
                raise
            shape = shape_of(acc)
            continue
        m.is_constrained |= logged is not True
        conclude(m, span, outcome)
        for grouped in state.grouped:
            m.constrain(implies(grouped.is_used, _facts_of(grouped, outcome)))
        return final
    raise Unsupported("loop", "the value that a loop carries keeps changing its shape", m.location)


def _facts_of(grouped: GroupedMap, each: Outcome) -> Bool:
    """`each` is one round of the loop. Unless it only adds, it may have checked the values that it wrote."""
    facts = list(grouped.grouping.facts(grouped.final))
    if each.effects or any(failure.cause is not Cause.OVERFLOW for failure in leaves(each.failures)):
        facts.append(grouped.grouping.is_last_written(grouped.final))
    return all_(facts)


def _round(
    m: Machine, span: Span, items: Segments, acc: Value, shape: Shape, step: Step, backward: bool
) -> tuple[Outcome, Shape]:
    """The round at the span's index, and a shape that covers whatever another round may start from.

    Where rounds are interleaved, that is the result of each step. A round's changes may cancel in
    the end, and yet be seen by a step of another round.
    """
    results: list[Value] = []

    def noted(so_far: Value, item: Value) -> Value:
        results.append(step(so_far, item))
        return results[-1]

    among = shape if span.order == Order.UNKNOWN else None
    steps = partial(fold, m, items, acc, noted if span.interleaved else step, backward, among)
    outcome = m.repeated(measures.within(span.lo, span.index, span.hi), steps)
    return outcome, reduce(widen, [outcome.value, *results], shape)


def conclude(m: Machine, span: Span, each: Outcome) -> None:
    """Take in the effects and failures of all rounds, given those of the round at `span.index`."""
    i, lo, hi = span.index, span.lo, span.hi
    fails = measures.exists(i, lo, hi, not_(each.ok))
    is_resumed = bool(each.effects) and is_resumable(each.failures)
    executed = (
        measures.forall(i, *span.earlier, each.ok) if is_resumed and span.order != Order.UNKNOWN else True
    )
    effects: Effects = (Repeat(i, lo, hi, when(executed, each.effects), span.order),) if each.effects else ()
    authorized = measures.forall(i, lo, hi, implies(executed, each.authorized))
    if is_resumed and span.order == Order.UNKNOWN:
        effects = _some_of(effects, not_(fails))
        authorized = or_(authorized, and_(fails, fresh("authorized so far", is_bool=True)))
    if changes_ledger(effects):
        m.forget()
    m.absorb(Outcome(None, not_(fails), authorized, effects, _first_failure(span, each, fails)))


def is_resumable(failures: Failures) -> bool:
    """Whether something may go on after one of these failures, so that the effects before it matter."""
    return any(failure.catchable or failure.cause is Cause.JUMP for failure in leaves(failures))


def _first_failure(span: Span, each: Outcome, fails: Bool) -> Failures:
    if not each.failures:
        return ()
    if span.order == Order.UNKNOWN:
        place: Int = fresh("failing")
        fails = and_(fails, measures.within(span.lo, place, span.hi))
    else:
        descending = span.order == Order.DESCENDING
        place = measures.first(span.index, span.lo, span.hi, not_(each.ok), descending=descending)
    return when(fails, Rewriter({span.index: place})(each.failures))


def _some_of(effects: Effects, is_complete: Bool) -> Effects:
    """In an unknown order, any of the effects may have come before a failure."""

    def perhaps(node: Erased) -> Effects:
        if children_of(node):
            node = replace(node, children=_some_of(node.children, is_complete))
        return when(or_(is_complete, fresh("reached", is_bool=True)), (node,))

    return flat_map(effects, perhaps)
