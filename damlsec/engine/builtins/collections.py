"""Comparison, lists, maps and aborting."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

from certs.terms import Bool, add, and_, div, eq, iff, ite, le, mul, not_
from damlsec.engine.builtins.table import defines
from damlsec.engine.core import exceptions
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.functions import Closure, native
from damlsec.engine.core.machine import Machine
from damlsec.engine.loops.chains import fold_list
from damlsec.engine.loops.folds import fold
from damlsec.engine.values import maps, stable_packages
from damlsec.engine.values.data import NONE, UNIT, Erased, List, Optional, Segments, Value, Values
from damlsec.engine.values.fresh import index
from damlsec.engine.values.ordering import Incomparable, equal, less
from damlsec.engine.values.sequences import (
    dense,
    dense_item,
    flat_map,
    has_repeat,
    is_plain,
    length,
    repeat_of,
    uncons,
)

_APPLY = native(2, lambda m, operands: m.apply(operands[0], operands[1:]))


def _comparing(arity: int, name: str, compute: Callable[..., Value]) -> None:
    """Define a builtin that compares values. A ledger aborts if that reaches a function."""

    @defines(arity, name)
    def run(m: Machine, operands: Values) -> Value:
        try:
            return compute(*operands)
        except Incomparable as error:
            if m.symbolic:
                raise
            m.fail(Cause.ERROR, error.message)


_comparing(2, "EQUAL", equal)
_comparing(2, "LESS", less)
_comparing(2, "GREATER", lambda a, b: less(b, a))
_comparing(2, "LESS_EQ", lambda a, b: not_(less(b, a)))
_comparing(2, "GREATER_EQ", lambda a, b: not_(less(a, b)))
for _kind in ("GENMAP", "TEXTMAP"):
    _comparing(3, f"{_kind}_INSERT", lambda key, value, table: maps.write(table, key, Optional(True, value)))
    _comparing(2, f"{_kind}_DELETE", lambda key, table: maps.write(table, key, NONE))
    _comparing(2, f"{_kind}_LOOKUP", lambda key, table: maps.lookup(table, key))
    _comparing(1, f"{_kind}_SIZE", lambda table: length(maps.unsorted_entries(table)))
defines(1, "GENMAP_KEYS")(lambda m, operands: List(maps.keys(operands[0], m.program.thresholds)))


@defines(1, "GENMAP_VALUES")
def _values(m: Machine, operands: Values) -> Value:
    return List(flat_map(maps.entries(operands[0], m.program.thresholds), lambda pair: pair[1:]))


@defines(1, "TEXTMAP_TO_LIST")
def _to_list(m: Machine, operands: Values) -> Value:
    entries = maps.entries(operands[0], m.program.thresholds)
    return List(flat_map(entries, lambda pair: (stable_packages.struct(key=pair[0], value=pair[1]),)))


defines(3, "FOLDL")(lambda m, operands: fold_list(m, operands[0], operands[1], operands[2].items, False))
defines(2, "TRACE")(lambda _, operands: operands[1])
defines(1, "COERCE_CONTRACT_ID")(lambda _, operands: operands[0])
defines(1, "ERROR")(lambda m, operands: m.fail(Cause.ERROR, operands[0]))
defines(4, "FAIL_WITH_STATUS")(lambda m, operands: m.fail(Cause.STATUS, operands[2]))
defines(1, "ANY_EXCEPTION_MESSAGE")(lambda m, operands: exceptions.message(m, operands[0]))


@defines(3, "FOLDR")
def _fold_right(m: Machine, operands: Values) -> Erased:
    """FOLDR. LF 1 treats a step that takes only one argument at a time in its own way.

    It first applies the step to every item, from the left, and only then folds. That decides which of two
    failures comes first.
    """
    function, initial, items = operands[0], operands[1], operands[2].items
    if m.world.main.lf.major > 1:
        return fold_list(m, function, initial, items, True)

    def with_function(step: Closure) -> Erased:
        if step.missing == 1:
            if is_plain(items):
                return fold_list(m, _APPLY, initial, tuple([m.apply(step, (item,)) for item in items]), True)
            fold(m, items, UNIT, lambda _, item: (m.apply(step, (item,)), UNIT)[1])
        return fold_list(m, step, initial, items, True)

    return m.each(function, with_function)


def _is_equality(m: Machine, function: Value, items: Segments) -> bool:
    """Whether a function is the built-in equality on any two items of one dense repeat, and cannot fail."""
    with index() as i, index() as j:
        x, y = dense_item(items[0], i), dense_item(items[0], j)
        outcome = m.scope(True, lambda: m.apply(function, (x, y)))
        return outcome.ok is True and outcome.value is equal(x, y)


@defines(3, "EQUAL_LIST")
def _equal_list(m: Machine, operands: Values) -> Erased:
    function, xs, ys = operands
    for one, other in ((xs, ys), (ys, xs)):
        if one.sorts and one.sorts[0] is other.items and _is_equality(m, function, other.items):
            return one.sorts[1]()
    if type(function) is Closure and function.code.operation == "EQUAL" and function.missing == 2:
        return m.apply(function, (xs, ys))
    return _equal_by(m, function, xs.items, ys.items, True)


def _equal_by(m: Machine, function: Value, xs: Segments, ys: Segments, swapped: Bool) -> Erased:
    """Whether two lists are equal by a Daml function, which need not be symmetric.

    The official engine swaps the function's arguments at every other pair. `swapped` is for the first.
    """

    def compare(x: Value, y: Value, swap: Bool) -> Erased:
        return m.branch(swap, lambda: m.apply(function, (y, x)), lambda: m.apply(function, (x, y)))

    def step(alike: Bool, pair: Values) -> Erased:
        swap = iff(swapped, eq(mul(div(pair[2], 2), 2), pair[2]))
        return m.branch(alike, lambda: compare(pair[0], pair[1], swap), lambda: False)

    if is_plain(xs) and is_plain(ys):
        return and_(fold(m, tuple(zip(xs, ys, count())), True, step), len(xs) == len(ys))
    if has_repeat(xs) and has_repeat(ys) and (a := dense(xs)) and (b := dense(ys)):
        shorter = ite(le(length(xs), length(ys)), length(xs), length(ys))
        pairs = repeat_of(
            0, shorter, lambda i: ((dense_item(a, add(a.lo, i)), dense_item(b, add(b.lo, i)), i),)
        )
        return and_(fold(m, pairs, True, step), eq(length(xs), length(ys)))
    (here, x, xs), (there, y, ys) = uncons(xs), uncons(ys)

    def both() -> Erased:
        return m.branch(
            compare(x, y, swapped), lambda: _equal_by(m, function, xs, ys, not_(swapped)), lambda: False
        )

    return m.branch(x is not None and y is not None and and_(here, there), both, lambda: iff(here, there))
