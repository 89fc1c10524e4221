"""Daml-LF's built-in equality and order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from certs.terms import (
    Bool,
    Int,
    Term,
    add,
    all_,
    and_,
    any_,
    app,
    eq,
    iff,
    implies,
    lt,
    not_,
    or_,
    sub,
    symbol,
)
from damlsec.engine.values import identity, maps, measures
from damlsec.engine.values.data import (
    FOREIGN_TYPE,
    Boxed,
    ContractId,
    Erased,
    Foreign,
    Lazy,
    List,
    Map,
    Numeric,
    Optional,
    Order,
    Packed,
    Procedure,
    Record,
    Repeat,
    Segments,
    Tagged,
    Union,
    Value,
    Values,
    Variant,
    embed,
    forced,
)
from damlsec.engine.values.fresh import fresh, index
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import arms_of, slots
from damlsec.engine.values.rewriting import body_at
from damlsec.engine.values.sequences import (
    all_of,
    any_of,
    dense_item,
    flat_map,
    has_repeat,
    is_dense,
    is_plain,
    leaves,
    length,
    non_empty,
    nth,
    uncons,
    without_members,
)
from damlsec.lf.syntax import TBuiltin, TCon, TNat, TStruct, Type

_BUILTIN_TYPES = {
    1: "UNIT BOOL INT64 TEXT TIMESTAMP PARTY LIST UPDATE SCENARIO DATE CONTRACT_ID OPTIONAL ARROW TEXTMAP "
    "NUMERIC ANY TYPE_REP GENMAP BIGNUMERIC ROUNDING_MODE ANY_EXCEPTION",
    2: "UNIT BOOL INT64 DATE TIMESTAMP NUMERIC PARTY TEXT CONTRACT_ID OPTIONAL LIST GENMAP ANY ANY_EXCEPTION "
    "TYPE_REP ARROW UPDATE FAILURE_CATEGORY TEXTMAP",
}
_TAGGED = (Boxed, Packed, Foreign, Union)
Unpacked: TypeAlias = tuple[tuple[Any, ...], Value]
"""The rank of a value's type, which is empty if it is unknown, and the value inside."""


class Incomparable(Unsupported):
    """A comparison reached a function or an Update, which aborts the transaction."""

    def __init__(self) -> None:
        super().__init__("construct", "functions cannot be compared")


class NotConcrete(Exception):
    """The place of a value in the order depends on a term."""


def type_rank(type_: Type, major: int = 2) -> tuple[Any, ...]:
    if isinstance(type_, TNat):
        return 2, type_.value
    if isinstance(type_, TStruct):
        return (
            3,
            tuple(label for label, _ in type_.fields),
            tuple(type_rank(t, major) for _, t in type_.fields),
        )
    head: tuple[Any, ...]
    if isinstance(type_, TBuiltin):
        head = 0, _BUILTIN_TYPES[major].split().index(type_.name)
    elif isinstance(type_, TCon):
        head = 1, type_.name.package, type_.name.module.split("."), type_.name.name.split(".")
    else:
        raise Incomparable
    for arg in type_.args:
        head = 4, head, type_rank(arg, major)
    return head


def _unpack(value: Tagged) -> Unpacked:
    if type(value) is Packed:
        return type_rank(TCon(value.template)), value.payload
    if type(value) is Foreign or value.type == FOREIGN_TYPE:
        return (), None
    return type_rank(value.type, value.major), value.value


def rank(value: Value) -> Any:
    """A Python value that sorts as this one does. Raises `NotConcrete` if its place is not known."""
    if type(value) is str or type(value) is int or type(value) is bool:
        return value
    if type(value) is Numeric:
        return rank(value.units)
    if type(value) is ContractId and type(value.id) is int and value.id >= 0:
        return value.id
    if type(value) is Boxed or type(value) is Packed:
        tag, inner = _unpack(value)
        return [tag, rank(inner)]
    return [rank(part) for part in _ranked_parts(value)]


def _ranked_parts(value: Value) -> Values:
    """The parts by which a concrete value is ordered, the most significant first."""
    if type(value) is Record:
        return value.fields
    if type(value) is tuple:
        return value
    if type(value) is Variant and type(value.tag) is int:
        return value.tag, value.payloads[value.tag]
    if type(value) is Optional and type(value.present) is bool:
        return (value.value,) if value.present else ()
    if type(value) is List and is_plain(value.items):
        return value.items
    if type(value) is Map and value.ranks is not None:
        return value.writes
    raise NotConcrete


def _is_one_value(a: Value, b: Value) -> bool:
    return a is b and identity.equals_itself(a)


def _all_equal(pairs: Iterable[tuple[Value, Value]]) -> Bool:
    parts = []
    for a, b in pairs:
        parts.append(equal(a, b))
        if parts[-1] is False:
            return False
    return all_(parts)


def _variant_arms(a: Variant, b: Variant) -> Iterator[tuple[Bool, Value, Value]]:
    for tag, (x, y) in enumerate(zip(a.payloads, b.payloads, strict=True)):
        both = x is not None and y is not None and x != ()
        if both and (guard := and_(eq(a.tag, tag), eq(b.tag, tag))) is not False:
            yield guard, x, y


def _pairs_of_arms(a: Value, b: Value) -> Iterator[tuple[Bool, Unpacked, Unpacked]]:
    for here, x in arms_of(a):
        for there, y in arms_of(b):
            if type(x) not in _TAGGED:
                raise Incomparable
            yield and_(here, there), _unpack(x), _unpack(y)


def equal(a: Value, b: Erased) -> Bool:
    """Whether two values of one type are equal. Raises `Incomparable` if it comes to code."""
    if type(a) is bool or (type(a) is Term and a.is_bool):
        return iff(a, b)
    if type(a) is Term or type(a) is str or type(a) is int:
        if isinstance(b, Procedure):  # An Update that stands for a recursive call of another type.
            raise Incomparable
        return a == b if type(a) is str and type(b) is str else eq(embed(a), embed(b))
    if type(a) is Lazy and type(b) is Lazy:
        return _is_one_value(a, b) or fresh("equal", is_bool=True)
    if type(a) is Lazy or type(b) is Lazy:
        return equal(forced(a), forced(b))
    return _EQUAL.get(type(a), _equal_tagged)(a, b)


def _equal_variants(a: Variant, b: Variant) -> Bool:
    return all_([eq(a.tag, b.tag), *[implies(g, equal(x, y)) for g, x, y in _variant_arms(a, b)]])


def _equal_optionals(a: Optional, b: Optional) -> Bool:
    both = and_(a.present, b.present) if a.value is not None and b.value is not None else False
    return and_(iff(a.present, b.present), both is False or implies(both, equal(a.value, b.value)))


def _equal_tagged(a: Value, b: Value) -> Bool:
    alike = [(g, x, y) for g, x, y in _pairs_of_arms(a, b) if x[0] == y[0]]
    return any_([and_(g, equal(x[1], y[1]) if x[0] else fresh("equal", is_bool=True)) for g, x, y in alike])


def check_comparable(items: Segments) -> None:
    any_of(items, lambda item: not_(equal(item, item)))


def member(value: Value, items: Segments) -> Bool:
    return any_of(items, lambda item: equal(value, item))


def subset(items: Segments, others: Segments) -> Bool:
    shared = {id(other) for other in others}

    def is_among_others(segment: Value) -> bool:
        return id(segment) in shared and identity.equals_itself(tuple(leaves((segment,))))

    doubtful = tuple([segment for segment in items if not is_among_others(segment)])
    return all_of(doubtful, lambda item: member(item, others))


def equal_sequences(a: Segments, b: Segments) -> Bool:
    """Exact if the items line up. Otherwise unknown, but equal sequences are permutations of each other."""
    if is_plain(a) and is_plain(b):
        return and_(_all_equal(zip(a, b, strict=False)), len(a) == len(b))
    if _is_one_value(a, b):
        return True
    if a and b and is_plain((a[0], b[0])):
        return and_(equal(a[0], b[0]), equal_sequences(a[1:], b[1:]))
    if a and b and is_plain((a[-1], b[-1])):
        return and_(equal_sequences(a[:-1], b[:-1]), equal(a[-1], b[-1]))
    if (aligned := _equal_repeats(a, b)) is not None:
        return aligned
    if has_repeat(a) and has_repeat(b):
        return _equal_unaligned(a, b)
    if not a or not b:
        return not_(non_empty(a + b))
    (here, x, a), (there, y, b) = uncons(a), uncons(b)
    both = False if x is None or y is None else and_(here, there)
    return and_(iff(here, there), both is False or implies(both, and_(equal(x, y), equal_sequences(a, b))))


def _equal_repeats(a: Segments, b: Segments) -> Bool | None:
    """Equality index by index, if each sequence is one dense repeat and they run the same way."""
    if len(a) == len(b) == 1 and is_dense(a[0]) and is_dense(b[0]) and a[0].order == b[0].order:
        x, y = a[0], b[0]
        with index() as i:
            alike = equal(dense_item(x, i), dense_item(y, add(y.lo, sub(i, x.lo))))
        return and_(eq(length(a), length(b)), measures.forall(i, x.lo, x.hi, alike))
    return None


def _equal_unaligned(a: Segments, b: Segments) -> Bool:
    if (exact := _equal_by_position(a, b)) is not None:
        return exact
    may_be = [fresh("equal", is_bool=True), eq(length(a), length(b)), subset(a, b), subset(b, a)]
    return or_(_written_alike(a, b), all_([*may_be, _is_permutation(a, b)]))


def _equal_by_position(a: Segments, b: Segments) -> Bool | None:
    """Equality position by position, if each sequence is made of items and dense repeats."""
    if not all(is_dense(item) or is_plain((item,)) for item in a + b):
        return None
    with index() as i:
        alike = equal(nth(a, i), nth(b, i))
    return and_(eq(length(a), length(b)), measures.forall(i, 0, length(a), alike))


def _written_alike(a: Segments, b: Segments) -> Bool:
    """Enough for equality: the same guards, repeats over the same rounds, and equal items in them."""
    ours, theirs = slots(a), slots(b)
    if [type(item) is Repeat for _, item in ours] != [type(item) is Repeat for _, item in theirs]:
        return False
    parts = []
    for (here, x), (there, y) in zip(ours, theirs, strict=True):
        alike = _repeats_alike(x, y) if type(x) is Repeat else equal(x, y)
        parts.append(and_(iff(here, there), implies(here, alike)))
    return all_(parts)


def _repeats_alike(x: Repeat, y: Repeat) -> Bool:
    if x.order == Order.UNKNOWN or x.order != y.order:
        return False
    with index() as i:
        alike = _written_alike(body_at(x, i), body_at(y, add(y.lo, sub(i, x.lo))))
    return and_(eq(sub(x.hi, x.lo), sub(y.hi, y.lo)), measures.forall(i, x.lo, x.hi, alike))


def _is_permutation(a: Segments, b: Segments) -> Bool:
    """That the items can be paired off. Of equal sequences it holds with their positions for the labels."""
    ours, theirs = (
        flat_map(without_members(each), lambda item: ((fresh("label"), item),)) for each in (a, b)
    )
    repeats = [maps.has_duplicate(each, lambda x, y: eq(x[0], y[0])) for each in (ours, theirs)]
    return all_([not_(any_(repeats)), subset(ours, theirs), subset(theirs, ours)])


def _equal_maps(a: Map, b: Map) -> Bool:
    if _is_one_value(a, b):
        return True
    if a.ranks is not None and b.ranks is not None:
        return equal_sequences(a.writes, b.writes)
    if a.canonical and b.canonical and len(a.writes) == len(b.writes) == 1:
        return equal_sequences(a.writes, b.writes)
    if maps.is_set(a) and maps.is_set(b) and has_repeat(a.writes + b.writes):
        ours, theirs = maps.key_set(a), maps.key_set(b)
        return and_(subset(ours, theirs), subset(theirs, ours))

    def agree(write: Values) -> Bool:
        return equal(maps.lookup(a, write[0]), maps.lookup(b, write[0]))

    return all_of(a.writes + b.writes, agree)


def _lexicographic(pairs: Iterable[tuple[Value, Value]], otherwise: Bool = False) -> Bool:
    steps = []
    for a, b in pairs:
        steps.append((less(a, b), equal(a, b)))
        if steps[-1][1] is False:
            break
    for smaller, same in reversed(steps):
        otherwise = or_(smaller, and_(same, otherwise))
    return otherwise


def place_of(id_: Int) -> Term:
    """Contract ids are ordered by this, and then by id: any strict total order can arise."""
    return app(symbol("place of contract id", 1), (id_,))


def less(a: Value, b: Erased) -> Bool:
    """Whether a value comes before another of its type. Raises `Incomparable` if it comes to code."""
    if type(a) is bool or (type(a) is Term and a.is_bool):
        return and_(not_(a), b)
    if type(a) is Term or type(a) is str or type(a) is int:
        return a < b if type(a) is str and type(b) is str else lt(embed(a), embed(b))
    if type(a) is Lazy or type(b) is Lazy:
        return not _is_one_value(a, b) and fresh("less", is_bool=True)
    return _LESS.get(type(a), _less_tagged)(a, b)


def _less_ids(a: ContractId, b: ContractId) -> Bool:
    if type(a.id) is int and type(b.id) is int and min(a.id, b.id) >= 0:
        return a.id < b.id
    return _lexicographic([(place_of(a.id), place_of(b.id)), (a.id, b.id)])


def _less_variants(a: Variant, b: Variant) -> Bool:
    return any_([lt(a.tag, b.tag), *[and_(g, less(x, y)) for g, x, y in _variant_arms(a, b)]])


def _less_optionals(a: Optional, b: Optional) -> Bool:
    inner = a.value is not None and b.value is not None and less(a.value, b.value)
    return and_(b.present, or_(not_(a.present), inner))


def _less_tagged(a: Value, b: Value) -> Bool:
    return any_([and_(guard, _less_unpacked(x, y)) for guard, x, y in _pairs_of_arms(a, b)])


def _less_unpacked(a: Unpacked, b: Unpacked) -> Bool:
    if not (a[0] and b[0]):
        return fresh("less", is_bool=True)
    return less(a[1], b[1]) if a[0] == b[0] else bool(a[0] < b[0])


def _less_sequences(a: Segments, b: Segments) -> Bool:
    if is_plain(a) and is_plain(b):
        return _lexicographic(zip(a, b, strict=False), len(a) < len(b))
    if has_repeat(a) and has_repeat(b):
        return and_(fresh("less", is_bool=True), not_(equal_sequences(a, b)))
    (here, x, a), (there, y, b) = uncons(a), uncons(b)
    inner = x is not None and y is not None and _lexicographic([(x, y)], _less_sequences(a, b))
    return and_(there, or_(not_(here), inner))


_EQUAL: dict[type, Callable[[Erased, Erased], Bool]] = {
    tuple: lambda a, b: _all_equal(zip(a, b, strict=True)),
    Record: lambda a, b: _all_equal(zip(a.fields, b.fields, strict=True)),
    Numeric: lambda a, b: eq(a.units, b.units),
    ContractId: lambda a, b: eq(a.id, b.id),
    Variant: _equal_variants,
    Optional: _equal_optionals,
    List: lambda a, b: equal_sequences(a.items, b.items),
    Map: _equal_maps,
}
_LESS: dict[type, Callable[[Erased, Erased], Bool]] = {
    tuple: lambda a, b: _lexicographic(zip(a, b, strict=True)),
    Record: lambda a, b: _lexicographic(zip(a.fields, b.fields, strict=True)),
    Numeric: lambda a, b: lt(a.units, b.units),
    ContractId: _less_ids,
    Variant: _less_variants,
    Optional: _less_optionals,
    List: lambda a, b: _less_sequences(a.items, b.items),
    Map: lambda a, b: _less_sequences(maps.entries(a), maps.entries(b)),
}
