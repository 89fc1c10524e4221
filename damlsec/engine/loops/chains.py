"""The builtin folds, whose accumulator may be code: an Update or a function that wraps the one before."""

from __future__ import annotations

from functools import partial
from itertools import islice

from certs.terms import not_
from damlsec.engine.core.effects import nodes
from damlsec.engine.core.functions import Action, Closure, Code
from damlsec.engine.core.machine import Machine, bind, is_action
from damlsec.engine.loops import recursion
from damlsec.engine.loops.folds import fold
from damlsec.engine.values.data import NIL, NONE, Erased, List, Optional, Segments, Value, Values
from damlsec.engine.values.limits import MAX_ITEMS, Unsupported
from damlsec.engine.values.merging import when
from damlsec.engine.values.sequences import any_list_of, has_repeat, is_plain, leaves, reverse, uncons


def fold_list(m: Machine, function: Value, initial: Erased, items: Segments, backward: bool) -> Erased:
    """FOLDL, or FOLDR if `backward`."""
    if backward and type(function) is Closure and function.code.is_cons and function.missing == 2:
        if len(items) + len(initial.items) > MAX_ITEMS:
            raise Unsupported("limit", f"a list has more than {MAX_ITEMS:,} items", m.location)
        return List(items + initial.items)

    if not is_action(initial) or is_plain(items):
        result = fold(m, items, initial, partial(_step, m, function, backward), backward)
        if type(initial) is Closure and result is not initial and has_repeat(items):
            outermost_first = List(items if backward else reverse(items))
            return Closure(_CALL_CHAIN, (function, backward, initial, outermost_first), 1)
        return result
    token = object()
    links = _links(m, token, function, items, backward)
    return Action(_run_chain, (token, links, initial, function, List(items), backward))


def _step(m: Machine, function: Value, backward: bool, acc: Value, item: Value) -> Erased:
    return m.apply(function, (item, acc) if backward else (acc, item))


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


class _LargeLink(Exception):
    """Its argument is the chain's token."""


def _links(m: Machine, token: object, function: Value, items: Segments, backward: bool) -> Erased:
    link = partial(_step, m, function, backward, Action(_reach_hole, (token,)))
    return fold(m, items, NIL, lambda built, item: List((link(item), *built.items)), backward)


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


def _descend(m: Machine, token: object, links: List, most_actions: int | None) -> Erased:
    """The result of a link that never reaches its hole, if there is one, and what waits after the holes."""

    def enter(waiting: List, link: Value) -> Value:
        before = len(m.effects)
        with m.setting(pending=[token]):
            result, resume = m.take_jumps(token, lambda: m.run(link))
        if most_actions is not None and sum(1 for _ in nodes(tuple(m.effects[before:]))) > most_actions:
            raise _LargeLink(token)
        more = () if resume is None else when(not_(result.present), (resume,))
        return result, List(more + waiting.items)

    def descend(state: tuple[Optional, List], link: Value) -> Erased:
        return m.branch(state[0].present, lambda: state, lambda: enter(state[1], link))

    return fold(m, links.items, (NONE, NIL), descend)


def _run_chain(m: Machine, operands: Values) -> Erased:
    """Each link is evaluated apart. If they are large, one stands for all: that of any list of the items."""
    token, links, initial, function, source, backward = operands
    has_kinds = has_repeat(source.items) and len(list(islice(leaves(source.items), 2))) > 1
    most_actions = m.program.thresholds.link_actions if has_kinds else None
    try:
        early, waiting = m.attempt(lambda: _descend(m, token, links, most_actions))
    except _LargeLink as large:
        if large.args[0] is not token:
            raise
        links = _links(m, token, function, any_list_of(source.items), backward)
        early, waiting = _descend(m, token, links, None)
    rest = Closure(_ASCEND, (waiting,), 1)
    return m.branch(
        early.present, lambda: _ascend(m, (waiting, early.value)), lambda: bind(m, (initial, rest))
    )
