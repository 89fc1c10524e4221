"""Sorting, and dropping duplicates.

Merge sort permutes its input whatever the comparison does. All else needs one that is an order.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from certs.terms import (
    APP,
    EQ,
    LE,
    VAR,
    Bool,
    Scalar,
    Substitution,
    Term,
    all_,
    and_,
    eq,
    equation,
    iff,
    ite,
    le,
    lt,
    not_,
    or_,
    sub,
    subterms,
    variable,
)
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.havoc import hazards, may_fail_by, skip
from damlsec.engine.loops.shapes import Leaf, Parts, Shape, put_together, shape_of_items
from damlsec.engine.stdlib.table import Call, Declined, summarizes
from damlsec.engine.values import identity, maps, measures, ordering
from damlsec.engine.values.data import OPAQUE, Erased, List, Record, Repeat, Segments, Value
from damlsec.engine.values.fresh import fresh, index
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import as_set, when, with_members
from damlsec.engine.values.sequences import (
    all_of,
    dense_item,
    flat_map,
    has_repeat,
    non_empty,
    only_repeat,
    shuffled,
    some_item,
    without_members,
)

Key = Callable[[Erased], Value]
_LESS, _EQUAL, _GREATER = range(3)


def _whole(item: Value) -> Value:
    return item


def _field(position: int, item: Record) -> Erased:
    return item.fields[position]


# Whether a comparison is the built-in order, of the items or of one of their fields


def _generic(shape: Shape) -> Value:
    """Any value of a shape, with a variable for each leaf. Its lists cannot be looked into."""
    if isinstance(shape, Parts):
        return put_together(shape.key, tuple([_generic(child) for child in shape.children]))
    if isinstance(shape, Leaf):
        return variable(is_bool=shape.is_bool)
    return None if shape is None else OPAQUE


def _cases(formula: Term) -> list[dict[Term, Scalar]]:
    """Substitutions, one of which leaves the formula's value as it is in any given model."""
    atoms = [term for term in subterms((formula,)) if term.is_bool and term.op in (LE, EQ, VAR)]
    pairs = [atom for atom in atoms if atom.op is not VAR and atom.data[0] == (1, -1)]
    for atom in sorted(pairs, key=lambda atom: any(arg.op is not VAR for arg in atom.args)):
        a, b = atom.args
        below, same, at_most = lt(a, b), equation(a, b), le(a, b)
        if atom in (below, same, at_most) and a.op is b.op and a.op in (VAR, APP):
            equal: dict[Any, Scalar] = {a: b} if a.op is VAR else {below: False, same: True, at_most: True}
            apart: list[dict[Any, Scalar]] = [{below: c, same: False, at_most: c} for c in (True, False)]
            if all(isinstance(each, Term) for each in (below, same, at_most)):
                return [equal, *apart]
    return [{atoms[0]: True}, {atoms[0]: False}] if atoms else []


def _is_valid(formula: Bool, most_cases: int) -> bool:
    """Whether a split into a few cases shows a formula to hold always."""
    pending = [formula]
    for _ in range(most_cases):
        if not pending:
            return True
        formula = pending.pop()
        cases = _cases(formula) if isinstance(formula, Term) else []
        if formula is not True and not cases:
            return False
        pending += [Substitution(case)(formula) for case in cases]
    return False


def _sort_key(call: Call, compare: Value, items: Segments) -> Key | None:
    """The part of an item by which a comparison that cannot fail goes, as the built-in order does."""
    shape = shape_of_items(items)
    x, y = _generic(shape), _generic(shape)
    if x is None:
        return None
    fields = range(len(x.fields)) if type(x) is Record else ()
    try:
        tag = call.total(compare, x, y).tag
    except (Declined, Unsupported):
        return None
    keys: list[Key] = [_whole, *[partial(_field, position) for position in fields]]
    for key in keys:
        with suppress(Unsupported):
            a, b = key(x), key(y)
            expected = ite(ordering.equal(a, b), _EQUAL, ite(ordering.less(a, b), _LESS, _GREATER))
            agrees = all_([iff(eq(tag, each), eq(expected, each)) for each in (_LESS, _EQUAL)])
            if _is_valid(agrees, call.thresholds.comparison_cases):
                return key
    return None


def _compare_some(call: Call, compare: Value, items: Segments) -> None:
    """Fail as a comparison may on some two of the items."""
    causes = hazards(call.m, skip(call.m, compare, items))
    if set(causes) <= {Cause.ERROR}:
        may_fail_by(call.m, *causes)
    elif (x := some_item(items)) is not None:
        pair = (x, some_item(items))
        is_reached = and_(fresh("compared", is_bool=True), non_empty(items))
        call.m.branch(is_reached, lambda: call.m.apply(compare, pair).tag, lambda: _EQUAL)


def _alike(key: Key) -> maps.Relation:
    return ordering.equal if key is _whole else lambda a, b: ordering.equal(key(a), key(b))


def _sorted(call: Call, items: Segments, key: Key) -> Segments:
    return with_members(maps.sort(items, lambda a, b: ordering.less(key(a), key(b)), call.thresholds), items)


def _sorting(xs: List, items: Segments, may_precede: maps.Relation) -> List:
    """The sorted `items` of `xs`. The sort is stable, so they are `xs` again just if that was in order."""
    result, whole = List(items), only_repeat(xs.items)

    def was_in_order(repeat: Repeat) -> Bool:
        with index() as i:
            in_order = may_precede(dense_item(repeat, sub(i, 1)), dense_item(repeat, i))
        return measures.forall(i, repeat.lo, repeat.hi, or_(eq(i, repeat.lo), in_order))

    if whole is not None and identity.equals_itself(xs):
        result.sorts = xs.items, partial(was_in_order, whole)
    return result


def _distinct(items: Segments, key: Key) -> Segments:
    firsts = maps.first_occurrences(items, _alike(key))
    return with_members(firsts, items) if key is _whole else firsts


def _is_unique(items: Segments, key: Key) -> Bool:
    return not_(maps.has_duplicate(items, _alike(key)))


def _relation(call: Call, compare: Value, tag: int) -> maps.Relation:
    """Bounded runs are replayed, so there any comparison that cannot fail is taken for an order."""
    return lambda a, b: eq(call.total(compare, a, b).tag, tag)


@summarizes("DA.List:sortBy")
def _sort_by(call: Call, compare: Value, xs: List) -> Value:
    if (key := _sort_key(call, compare, xs.items)) is not None:
        return _sorting(xs, _sorted(call, xs.items, key), lambda a, b: not_(ordering.less(key(b), key(a))))
    if call.m.bound is not None and not has_repeat(xs.items):
        is_after = _relation(call, compare, _GREATER)
        return List(with_members(maps.sort(xs.items, lambda a, b: is_after(b, a), call.thresholds), xs.items))
    _compare_some(call, compare, xs.items)
    return List(with_members(shuffled(xs.items), xs.items))


@summarizes("DA.List:dedupBy")
def _dedup_by(call: Call, compare: Value, xs: List) -> Value:
    if (key := _sort_key(call, compare, xs.items)) is not None:
        return List(_distinct(xs.items, key))
    if call.m.bound is not None and not has_repeat(xs.items):
        return List(maps.first_occurrences(xs.items, _relation(call, compare, _EQUAL)))
    _compare_some(call, compare, xs.items)
    return List(flat_map(without_members(xs.items), lambda x: when(fresh("kept", is_bool=True), (x,))))


@summarizes("DA.List:dedupSortBy")
def _dedup_sort_by(call: Call, compare: Value, xs: List) -> Value:
    key = _sort_key(call, compare, xs.items)
    if key is None:
        return _sort_by(call, compare, _dedup_by(call, compare, xs))
    items = _sorted(call, _distinct(xs.items, key), key)
    return _sorting(xs, items, lambda a, b: ordering.less(key(a), key(b)))


@summarizes("DA.List:uniqueBy")
def _unique_by(call: Call, compare: Value, xs: List) -> Value:
    if (key := _sort_key(call, compare, xs.items)) is not None:
        return _is_unique(xs.items, key)
    if call.m.bound is not None and not has_repeat(xs.items):
        return not_(maps.has_duplicate(xs.items, _relation(call, compare, _EQUAL)))
    _compare_some(call, compare, xs.items)
    return fresh("unique", is_bool=True)


# These go by the built-in order of a key, which they compute once for each item.


def _by_key(call: Call, key: Value, xs: List, change: Callable[[Segments, Key], Segments]) -> Value:
    ordering.check_comparable(flat_map(as_set(xs.items), lambda x: (call.total(key, x),)))
    if all_of(xs.items, lambda x: call.total(key, x) is x) is True:
        return List(change(xs.items, _whole))
    keyed = flat_map(xs.items, lambda x: ((call.total(key, x), x),))
    return List(flat_map(change(keyed, lambda pair: pair[0]), lambda pair: pair[1:]))


_BUILTIN = "DA.List.BuiltinOrder"
summarizes(f"{_BUILTIN}:sortOn")(lambda call, key, xs: _by_key(call, key, xs, partial(_sorted, call)))
summarizes(f"{_BUILTIN}:dedupOn")(lambda call, key, xs: _by_key(call, key, xs, _distinct))


@summarizes(f"{_BUILTIN}:uniqueOn")
def _unique_on(call: Call, key: Value, xs: List) -> Value:
    keys = flat_map(xs.items, lambda x: (call.total(key, x),))
    ordering.check_comparable(keys)
    return _is_unique(keys, _whole)
