"""The builtin folds, whose accumulator may be code: an Update or a function that wraps the one before."""

from __future__ import annotations

from certs.terms import not_
from damlsec.engine.core.functions import Action, Closure, Code
from damlsec.engine.core.machine import Machine, bind, is_action
from damlsec.engine.loops import recursion
from damlsec.engine.loops.folds import fold
from damlsec.engine.values.data import NIL, NONE, Erased, List, Optional, Segments, Value, Values
from damlsec.engine.values.limits import MAX_ITEMS, Unsupported
from damlsec.engine.values.merging import when
from damlsec.engine.values.sequences import has_repeat, is_plain, reverse, uncons


def fold_list(m: Machine, function: Value, initial: Erased, items: Segments, backward: bool) -> Erased:
    """FOLDL, or FOLDR if `backward`."""
    if backward and type(function) is Closure and function.code.is_cons and function.missing == 2:
        if len(items) + len(initial.items) > MAX_ITEMS:
            raise Unsupported("limit", f"a list has more than {MAX_ITEMS:,} items", m.location)
        return List(items + initial.items)

    def step(acc: Value, item: Value) -> Erased:
        return m.apply(function, (item, acc) if backward else (acc, item))

    if not is_action(initial) or is_plain(items):
        result = fold(m, items, initial, step, backward)
        if type(initial) is Closure and result is not initial and has_repeat(items):
            outermost_first = List(items if backward else reverse(items))
            return Closure(_CALL_CHAIN, (function, backward, initial, outermost_first), 1)
        return result
    token = object()
    hole = Action(_reach_hole, (token,))
    links = fold(m, items, NIL, lambda built, item: List((step(hole, item), *built.items)), backward)
    return Action(_run_chain, (token, links, initial))


def _call_chain(m: Machine, operands: Values) -> Erased:
    """A fold that builds a function is recursion over its list, when that function is called."""
    function, backward, initial, items, argument = operands
    present, item, others = uncons(items.items)

    def outermost() -> Erased:
        inner = Closure(_CALL_CHAIN, (function, backward, initial, List(others)), 1)
        return m.apply(function, (item, inner, argument) if backward else (inner, item, argument))

    return m.branch(item is not None and present, outermost, lambda: m.apply(initial, (argument,)))


_CALL_CHAIN: Code = Code(
    1, _call_chain, symbolic=lambda m, operands: recursion.call(m, _CALL_CHAIN, operands)
)


# A fold that builds an Update gives a chain of links, each with a hole for the next. Running it
# takes two loops: down, as far as each link's hole, and back up through what follows the holes.


def _reach_hole(m: Machine, operands: Values) -> Value:
    token, *waiting = m.pending or [None]
    if token is not operands[0] or None in waiting:
        raise Unsupported("loop", "a fold runs the rest of its Updates twice, or inside a try", m.location)
    m.jump(token, Closure(_RESUME, (tuple(reversed(waiting)),), 1))


def _resume(m: Machine, operands: Values) -> Erased:
    continuations, result = operands
    for continuation in continuations:
        result = m.run_before(m.apply(continuation, (result,)))
    return result


def _ascend(m: Machine, operands: Values) -> Erased:
    waiting, result = operands
    return fold(m, waiting.items, result, lambda so_far, resume: m.apply(resume, (so_far,)))


_RESUME = Code(1, _resume)
_ASCEND = Code(1, lambda _, operands: Action(_ascend, operands))


def _run_chain(m: Machine, operands: Values) -> Erased:
    token, links, initial = operands

    def enter(waiting: List, link: Value) -> Value:
        with m.setting(pending=[token]):
            result, resume = m.take_jumps(token, lambda: m.run(link))
        more = () if resume is None else when(not_(result.present), (resume,))
        return result, List(more + waiting.items)

    def descend(state: tuple[Optional, List], link: Value) -> Erased:
        return m.branch(state[0].present, lambda: state, lambda: enter(state[1], link))

    early, waiting = fold(m, links.items, (NONE, NIL), descend)
    rest = Closure(_ASCEND, (waiting,), 1)
    return m.branch(
        early.present, lambda: _ascend(m, (waiting, early.value)), lambda: bind(m, (initial, rest))
    )
