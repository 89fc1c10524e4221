"""Folds over sequences of any length: the step is evaluated once, at a variable index."""

from __future__ import annotations

from collections.abc import Callable

from certs.terms import Bool, all_, and_, implies, not_
from damlsec.engine import measures
from damlsec.engine.accumulators import Accumulator, Span
from damlsec.engine.effects import changes_ledger
from damlsec.engine.failures import Cause
from damlsec.engine.fresh import fresh, index
from damlsec.engine.limits import MAX_WIDENINGS, Unsupported
from damlsec.engine.machine import Machine, Outcome, bind, is_action
from damlsec.engine.merging import when
from damlsec.engine.rewriting import Rewriter, body_at
from damlsec.engine.sequences import is_plain, leaves, one_at_a_time, opposite
from damlsec.engine.shapes import NeedsItems, shape_of, widen
from damlsec.engine.tallies import tallies
from damlsec.engine.values import (
    NIL,
    NONE,
    Action,
    Closure,
    Code,
    List,
    Order,
    Run,
    Segments,
    Value,
    Values,
    When,
)

Step = Callable[[Value, Value], Value]
"""From the accumulator and an item to the next accumulator."""


def fold(
    m: Machine, items: Segments, acc: Value, step: Step, backward: bool = False, unordered: bool = False
) -> Value:
    if unordered:
        items = one_at_a_time(items)
    for item in reversed(items) if backward else items:
        if type(item) is When:
            acc = _guarded(m, item, acc, step, backward, unordered)
        elif type(item) is Run:
            acc = _loop(m, item, acc, step, backward, unordered)
        else:
            acc = step(acc, item)
    return acc


def _guarded(m: Machine, item: When, acc: Value, step: Step, backward: bool, unordered: bool) -> Value:
    return m.branch(item.guard, lambda: fold(m, item.items, acc, step, backward, unordered), lambda: acc)


def _loop(m: Machine, run: Run, acc: Value, step: Step, backward: bool, interleaved: bool) -> Value:
    order = Order.UNKNOWN if interleaved else opposite(run.order) if backward else run.order
    shape, owner = shape_of(acc, probing=True), object()
    for _ in range(MAX_WIDENINGS):
        try:
            with index() as i:
                state, items = Accumulator(shape, acc, owner), body_at(run, i)
                outcome = m.repeated(
                    measures.within(run.lo, i, run.hi),
                    lambda: fold(m, items, state.value, step, backward, order == Order.UNKNOWN),  # noqa: B023
                )
            wider = widen(shape, outcome.value)
            if wider != shape:
                shape = wider
                continue
            span = Span(i, run.lo, run.hi, order, interleaved)
            in_round, final = state.solve(outcome.value, span)
            outcome = in_round(
                Outcome(None, outcome.ok, outcome.authorized, outcome.effects, outcome.failures)
            )
        except NeedsItems as needed:
            if needed.owner is not owner:
                raise
            shape = shape_of(acc)
            continue
        conclude(m, span, outcome)
        for growth in state.growths:
            m.assume(all_(tallies(growth, span, in_round)))
        return final
    raise Unsupported("loop", "the value that a loop carries keeps changing its shape", m.location)


def conclude(m: Machine, span: Span, each: Outcome) -> None:
    """Take in the effects and failures of all rounds, given those of the round at `span.index`."""
    i, lo, hi = span.index, span.lo, span.hi
    fails = measures.exists(i, lo, hi, not_(each.ok))
    failures: Segments = ()
    executed: Bool = True
    if each.failures:
        if span.order == Order.UNKNOWN:
            place = fresh("failing")
            fails_there = and_(fails, measures.within(lo, place, hi))
        else:
            place = measures.first(i, lo, hi, not_(each.ok), descending=span.order == Order.DESCENDING)  # type: ignore[assignment]
            fails_there = fails
        failures = when(fails_there, Rewriter({i: place})(each.failures))
        if each.effects and any(f.catchable or f.cause is Cause.JUMP for f in leaves(each.failures)):
            if span.order == Order.UNKNOWN:
                raise Unsupported(
                    "loop", "a loop over a set or a recursion is left by an exception", m.location
                )
            executed = measures.forall(i, *span.earlier, each.ok)
    effects = (Run(i, lo, hi, when(executed, each.effects), span.order),) if each.effects else ()
    authorized = measures.forall(i, lo, hi, implies(executed, each.authorized))
    m.forgetful |= changes_ledger(effects)
    m.absorb(Outcome(None, not_(fails), authorized, effects, failures))


def fold_list(m: Machine, function: Value, initial: Value, items: Segments, backward: bool) -> Value:
    """FOLDL, or FOLDR if `backward`."""
    if backward and type(function) is Closure and function.code.is_cons and function.missing == 2:
        return List(items + initial.items)

    def step(acc: Value, item: Value) -> Value:
        return m.apply(function, (item, acc) if backward else (acc, item))

    if not is_action(initial) or is_plain(items):
        return fold(m, items, initial, step, backward)
    token = object()
    hole = Action(_reach_hole, (token,))
    links = fold(m, items, NIL, lambda built, item: List((step(hole, item), *built.items)), backward)
    return Action(_run_chain, (token, links, initial))


# A fold that builds an Update gives a chain of links, each with a hole for the next. Running it
# takes two loops: down, as far as each link's hole, and back up through what follows the holes.


def _reach_hole(m: Machine, operands: Values) -> Value:
    token, *waiting = m.pending or [None]
    if token is not operands[0] or None in waiting:
        raise Unsupported("loop", "a fold runs the rest of its Updates twice, or inside a try", m.location)
    m.jump(token, Closure(_RESUME, (tuple(reversed(waiting)),), 1))


def _resume(m: Machine, operands: Values) -> Value:
    continuations, result = operands
    for continuation in continuations:
        result = m.run_before(m.apply(continuation, (result,)))
    return result


def _ascend(m: Machine, operands: Values) -> Value:
    waiting, result = operands
    return fold(m, waiting.items, result, lambda so_far, resume: m.apply(resume, (so_far,)))


_RESUME = Code(1, _resume)
_ASCEND = Code(1, lambda _, operands: Action(_ascend, operands))


def _run_chain(m: Machine, operands: Values) -> Value:
    token, links, initial = operands

    def enter(waiting: List, link: Value) -> Value:
        with m.setting(pending=[token]):
            result, resume = m.take_jumps(token, lambda: m.run(link))
        more = () if resume is None else when(not_(result.present), (resume,))
        return result, List(more + waiting.items)

    def descend(state: Value, link: Value) -> Value:
        return m.branch(state[0].present, lambda: state, lambda: enter(state[1], link))

    early, waiting = fold(m, links.items, (NONE, NIL), descend)
    rest = Closure(_ASCEND, (waiting,), 1)
    return m.branch(
        early.present, lambda: _ascend(m, (waiting, early.value)), lambda: bind(m, (initial, rest))
    )
