"""Recursion that does not end by itself is cut into levels, which are the rounds of a loop.

With at most one recursive call on each path, the levels are exact: the arguments flow down to
some depth and the result flows back. Otherwise there is a tree of calls, in an unknown order.
Bounded mode unfolds instead.

Exact levels evaluate the body three times: on the way down, at the last level and on the way up. These
fit together only if each sees every recursive call, so none may skip code that can make one.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from certs.terms import Bool, Int, all_, and_, not_, sub
from damlsec.engine.core import havoc
from damlsec.engine.core.effects import Again, Cycle, changes_ledger
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.functions import Action, Closure, Code
from damlsec.engine.core.machine import Descent, Machine, Outcome, any_guard, is_action
from damlsec.engine.loops.accumulators import Accumulator
from damlsec.engine.loops.call_trees import CallTree
from damlsec.engine.loops.closed_forms import Span
from damlsec.engine.loops.folds import conclude, fold
from damlsec.engine.loops.shapes import Fixed, Shape, widen
from damlsec.engine.values import measures
from damlsec.engine.values.data import OPAQUE, UNIT, Erased, List, Order, Record, Repeat, Value, Values
from damlsec.engine.values.fresh import fresh, index, open_indices
from damlsec.engine.values.limits import MAX_WIDENINGS, MIXED_TYPES, Unsupported
from damlsec.engine.values.merging import merge_all
from damlsec.engine.values.sequences import leaves
from damlsec.lf.syntax import Expr, Name

DEPTH = "depth of"
"""How the hint of the symbol for a recursion's depth starts."""

Body = Callable[[Values], Value]


@dataclass(frozen=True, slots=True)
class Callee:
    """A function or choice. `owner` is the definition that must reach itself, if it is a function."""

    key: Any
    name: str
    body: Body
    owner: Name | None = None
    postpone: Body | None = None
    """An Update that stands for a call, for a function that builds one."""
    is_cheap: bool = False
    is_update: bool = False
    """Whether this is the running of a function's Update, so that a last call adds nothing to the tree."""
    source: Expr | None = None


@dataclass(slots=True)
class _Activation:
    args: Values
    depth: int
    ok: Bool
    pending: tuple[int, int] = (0, 0)
    repeats: int = 0
    instead: Body | None = None
    takes_last_calls: bool = False


class _Restart(Exception):
    def __init__(self, activation: _Activation) -> None:
        self.activation = activation


class _NotLinear(Exception):
    def __init__(self, callee: Callee) -> None:
        self.callee = callee


def _size(value: Value, depth: int = 2) -> int:
    """The number of list items written near the top of a value. While it falls, unfolding ends."""
    if type(value) is List:
        return sum([1 + (_size(item, 0) if depth else 0) for item in leaves(value.items)])
    parts = value.fields if type(value) is Record else value
    if depth and type(parts) is tuple:
        return sum([_size(part, depth - 1) for part in parts])
    return 0


def enter(m: Machine, callee: Callee, args: Values) -> Erased:
    """Evaluate a call, which may turn out to be recursive."""
    if not m.symbolic:
        return callee.body(args)
    _check_patience(m)
    outer = m.active.get(callee.key)
    mine = _Activation(args, len(m.guards), m.ok, (id(m.pending), len(m.pending)))
    if outer is not None:
        if outer.instead is not None:
            return outer.instead(args)
        _leave_last_call_to(m, callee, outer, mine)
        _count_unfolding(m, callee, outer, mine)
    try:
        return m.attempt(lambda: _within(m, callee, mine, args))
    except _Restart as restart:
        if restart.activation is not mine:
            raise
    if m.bound is not None:
        return _iterate(m, callee, mine, args)
    patience = m.calls + m.program.thresholds.calls_to_cut if callee.is_cheap else m.patience
    with m.setting(patience=min(m.patience, patience)):
        _check_patience(m)
        return _cut(m, callee, args)


def _check_patience(m: Machine) -> None:
    if m.calls >= m.patience:
        raise Unsupported("loop", "a function takes too long to summarise", m.location)


def _leave_last_call_to(m: Machine, callee: Callee, outer: _Activation, inner: _Activation) -> None:
    """In bounded mode, the calls with which an Update's branches end are unfolded together."""
    if m.bound is not None and callee.is_update and outer.pending == inner.pending:
        if outer.takes_last_calls:
            m.jump(outer, inner.args)
        if outer.depth != inner.depth:
            raise _Restart(outer)


def _count_unfolding(m: Machine, callee: Callee, outer: _Activation, inner: _Activation) -> None:
    """After too many calls that may not end, cut the outer call, or in bounded mode end the path."""
    inner.repeats = outer.repeats
    if not _may_not_end(m, callee, outer, inner):
        return
    inner.repeats += 1
    if m.bound is not None:
        if inner.repeats > (2 * m.bound + 2 if callee.is_cheap else m.bound):
            m.fail(Cause.BOUND)
        return
    unbranched = outer.depth == inner.depth and inner.repeats <= m.program.thresholds.unfoldings
    # A choice's first level works on stored contracts and the others on new ones: set it apart.
    is_first_level = callee.owner is None and inner.repeats == 1
    if not unbranched and not is_first_level:
        raise _Restart(outer)


def _iterate(m: Machine, callee: Callee, activation: _Activation, args: Values) -> Erased:
    """Unfold a function once for all the calls with which its branches end."""
    activation = replace(activation, args=args, depth=len(m.guards), takes_last_calls=True)
    result, inner = m.take_jumps(activation, lambda: _within(m, callee, activation, args))

    def again() -> Erased:
        repeats = activation.repeats + (_size(inner) >= _size(args))
        m.require(repeats <= (m.bound or 0), Cause.BOUND)
        return _iterate(m, callee, replace(activation, repeats=repeats), inner)

    return m.branch(inner is None or result.present, lambda: result.value, again)


def _may_not_end(m: Machine, callee: Callee, outer: _Activation, inner: _Activation) -> bool:
    if outer.depth == inner.depth and outer.ok is inner.ok:
        return False
    if callee.owner is not None and not m.program.reach.is_recursive(callee.owner):
        return False
    return _size(inner.args) >= _size(outer.args)


def _within(m: Machine, callee: Callee, activation: _Activation, args: Values) -> Value:
    active, key = m.active, callee.key
    outer = active.get(key)
    active[key] = activation
    try:
        return callee.body(args)
    finally:
        active[key] = outer


def _level(m: Machine, callee: Callee, args: Values, instead: Body) -> Value:
    """One level, which is a round, with `instead` for the recursive calls. Those may be in inner loops."""
    tries, own_round = m.tries, len(m.just_made) - 1

    def call(inner: Values) -> Value:
        if m.tries > tries:
            raise Unsupported("loop", f"{callee.name} calls itself inside a try", m.location)
        if not callee.is_cheap:
            m.emit((Again(),))
            m.forget(own_round)
        return instead(inner)

    return _within(m, callee, _Activation(args, 0, True, instead=call), args)


def _may_hide_call(m: Machine, callee: Callee, skipped: Expr | None) -> bool:
    """Skipped code is pure: it can call a function, but it cannot run an Update or a choice."""
    if not callee.is_cheap:
        return False
    if skipped is None or callee.owner is None or callee.source is None:
        return True
    return m.program.reach.leads_to(skipped, callee.owner, callee.source)


def _until_call(m: Machine, callee: Callee, args: Values) -> tuple[Outcome, list[tuple[Bool, Value]]]:
    token = object()
    with m.in_some_round():
        return m.until_jump(token, lambda: _level(m, callee, args, lambda inner: m.jump(token, inner)))


def _cut(m: Machine, callee: Callee, args: Values) -> Erased:
    try:
        outcome = m.attempt(lambda: _in_order(m, callee, args))
    except _NotLinear as found:
        if found.callee is not callee:
            raise
        outcome = m.scope(True, lambda: _branching(m, callee, args))
    if outcome.effects:
        outcome = replace(outcome, effects=(Cycle(callee.name, outcome.effects),))
    if changes_ledger(outcome.effects):
        m.forget()
    return m.absorb(outcome)


def _in_order(m: Machine, callee: Callee, args: Values) -> Outcome:
    """Cut a recursion into exact levels, unless a call may be hidden or a `try` may catch a failure.

    Each level's effects are recorded on the way back up, so a failure further down would lose them.
    """
    skips = len(m.skipped)
    outcome = m.scope(True, lambda: _linear(m, callee, args))
    if any(_may_hide_call(m, callee, skipped) for skipped in set(m.skipped[skips:])):
        raise _NotLinear(callee)
    if m.tries and not callee.is_cheap and any(failure.catchable for failure in leaves(outcome.failures)):
        raise _NotLinear(callee)
    return outcome


def _descend(m: Machine, callee: Callee, args: Values, depth: Int) -> tuple[Repeat, Values]:
    """For each level above the last, the condition of its call and its arguments; and the last's."""
    shape: Shape = Fixed(args)
    for _ in range(MAX_WIDENINGS):
        with index() as level:
            state = Accumulator(shape, args, None, Span(level, 0, depth, Order.ASCENDING))
            calls = _until_call(m, callee, state.value)[1]
        wider = shape
        for _, inner in calls:
            wider = widen(wider, inner, suffixes=True)
        if wider == shape:
            in_round, last = state.solve(merge_all(calls))
            recurs = in_round(any_guard(calls))
            m.assume(measures.forall(level, 0, depth, recurs))
            return Repeat(level, 0, depth, ((recurs, in_round(state.value)),)), last
        shape = wider
    raise Unsupported("loop", f"the arguments of {callee.name} keep changing their shape", m.location)


def _note(m: Machine, descent: Descent) -> None:
    """A run that never ends breaks no claim, but in a comparison it differs from one that succeeds."""
    m.descents.append(descent)
    if m.program.side:
        m.require(fresh("recursion ends", is_bool=True), Cause.ERROR)


def _linear(m: Machine, callee: Callee, args: Values) -> Value:
    """Follow the arguments down to the last level, and fold its result back up through the others."""
    levels, last = _descend(m, callee, args, fresh(f"{DEPTH} {callee.name}", lo=0))
    bottom, calls = _until_call(m, callee, last)
    step = all_([*m.guards, m.ok, any_guard(calls)]), last, merge_all(calls)
    _note(m, Descent(callee.name, callee.key, None if open_indices() else step))
    base = m.absorb(bottom)
    postpone = callee.postpone if is_action(base) else None

    def ascend(below: Value, level: tuple[Bool, Values]) -> Value:
        paths: list[list[Bool]] = []
        loops = len(open_indices())

        def call(inner: Values) -> Value:
            apart = all(any(not_(guard) in m.guards for guard in path if guard is not True) for path in paths)
            if not apart or len(open_indices()) != loops:
                raise _NotLinear(callee)
            paths.append(m.guards[:])
            return postpone(inner) if postpone else below

        m.assume(level[0])
        result = _level(m, callee, level[1], call)
        if postpone:
            _expect_update(m, result)
        return UNIT if postpone else result

    result = fold(m, (levels,), UNIT if postpone else base, ascend, backward=True)
    return postpone(args) if postpone else result


def _expect_update(m: Machine, result: Value) -> None:
    """An Update may stand for each recursive call only if every level gives one."""
    if result is not None and result is not OPAQUE and not is_action(result):
        raise Unsupported("loop", MIXED_TYPES, m.location)


def _branching(m: Machine, callee: Callee, args: Values) -> Value:
    """Some calls in an unknown order, each with arguments and a result of the shapes that occur."""
    _note(m, Descent(callee.name, callee.key, None))
    shapes: tuple[Shape, Shape] = Fixed(args), None
    postpone: Body | None = None
    calls: list[Values] = []

    def call(inner: Values) -> Value:
        calls.append(inner)
        if postpone is None and shapes[1] is None:
            m.fail(Cause.BOUND)
        return postpone(inner) if postpone else tree.result_of_earlier(m, inner)

    for _ in range(MAX_WIDENINGS):
        with index() as which:
            tree = CallTree(which, *shapes)
            outcome = m.repeated(True, partial(_level, m, callee, tree.arguments, call))
        if postpone is None and callee.postpone and outcome.value is not None and is_action(outcome.value):
            postpone = callee.postpone
            continue
        if postpone:
            _expect_update(m, outcome.value)
        wider = shapes[0]
        while calls:
            wider = widen(wider, calls.pop())
        before, shapes = shapes, (wider, None if postpone else widen(shapes[1], outcome.value))
        if before == shapes:
            count = fresh(f"calls of {callee.name}", lo=1)
            each = replace(outcome, value=None, ok=and_(outcome.ok, tree.returns(outcome.value)))
            conclude(m, Span(which, 0, count, Order.UNKNOWN), each)
            m.assume(outcome.value is not None)
            return postpone(args) if postpone else tree.result_of(m, sub(count, 1), args)
    raise Unsupported("loop", f"the arguments of {callee.name} keep changing their shape", m.location)


# Functions. One that builds an Update may recur when it is called, when the Update runs, or both.


def _key(code: Code, args: Values) -> tuple[Any, ...]:
    """Two uses of a higher-order function are told apart by the functions that they are given."""
    return code, *[arg.code for arg in args if type(arg) is Closure]


def _name(code: Code) -> str:
    return str(code.owner or "a fold")


def _builder(m: Machine, code: Code, args: Values) -> Callee:
    def postpone(inner: Values) -> Value:
        return Action(_perform, (code, inner, None))

    body = partial(code.run, m)
    return Callee(_key(code, args), _name(code), body, code.owner, postpone, True, source=code.source)


def call(m: Machine, code: Code, args: Values) -> Erased:
    """Call a top-level function."""
    if havoc.can_be_vague(m, code):
        return _call_or_skip(m, code, args)
    builder = _builder(m, code, args)
    result = enter(m, builder, args)
    if not is_action(result) and m.active.get(builder.key):
        _settle_kind(m, builder, is_update=False)
    if not is_action(result) or (type(result) is Action and result.operands[:2] == (code, args)):
        return result
    return Action(_perform, (code, args, result))


def _settle_kind(m: Machine, builder: Callee, *, is_update: bool) -> None:
    """Types are erased, so an Update may stand for a function's own calls only if none gave anything else.

    Each call is evaluated in full before its Update runs, so one of another type is always seen.
    """
    if m.call_kinds.setdefault(builder.key, is_update) != is_update:
        raise Unsupported("construct", MIXED_TYPES, m.location)


def _call_or_skip(m: Machine, code: Code, args: Values) -> Erased:
    """A pure function that cannot be summarised, or not soon, gives an arbitrary result."""
    if code in m.given_up and havoc.is_symbolic(args):
        return havoc.arbitrary_result(m, code, args)
    patience = m.patience
    m.patience = min(patience, m.calls + m.program.thresholds.pure_calls)
    try:
        return enter(m, _builder(m, code, args), args)
    except Unsupported as error:
        if type(error) is not Unsupported or error.kind != "loop" or m.calls >= patience:
            raise
        if m.calls >= m.patience:
            m.given_up.add(code)
        return havoc.arbitrary_result(m, code, args)
    finally:
        m.patience = patience


def _perform(m: Machine, operands: Values) -> Erased:
    """`built` is what this call built. Another level may build another Update, even from `args` itself."""
    code, args, built = operands
    is_first_call = True

    def body(inner: Values) -> Erased:
        nonlocal is_first_call
        is_built, is_first_call = is_first_call and built is not None, False
        if is_built:
            return m.run(built)
        builder = _builder(m, code, inner)
        _settle_kind(m, builder, is_update=True)
        return m.run(_within(m, builder, _Activation(inner, 0, True, instead=builder.postpone), inner))

    return enter(
        m,
        Callee(("run", id(m.authority), *_key(code, args)), _name(code), body, code.owner, is_update=True),
        args,
    )
