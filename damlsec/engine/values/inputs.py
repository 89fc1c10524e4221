"""An arbitrary value of a serializable type, with a symbol for each leaf."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

from certs.pools import owned, pool_cache
from certs.terms import APP, Bool, Int, Term, and_, app, eq, implies, ite, le, lt, symbol, variable
from damlsec.engine.values.data import (
    MAX_DATE,
    MAX_INT64,
    MAX_NUMERIC,
    MAX_TIME,
    MIN_DATE,
    MIN_INT64,
    MIN_TIME,
    NONE,
    OPAQUE,
    UNIT,
    ContractId,
    Erased,
    Lazy,
    List,
    Map,
    Numeric,
    Optional,
    Record,
    Repeat,
    Segments,
    Value,
    Variant,
    When,
    layout_of,
)
from damlsec.engine.values.fresh import fresh_origin, open_indices
from damlsec.engine.values.limits import MAX_INPUT_LEAVES, Unsupported
from damlsec.engine.values.origins import Aspect, Content, Item, Member, Origin, Source, origin_of
from damlsec.engine.values.rewriting import free_variables
from damlsec.lf.schema import ENUMS
from damlsec.lf.syntax import Name, TBuiltin, TCon, TNat, TSyn, Type
from damlsec.lf.world import World

RANGES: dict[str, tuple[int, int | None]] = {
    "INT64": (MIN_INT64, MAX_INT64),
    "DATE": (MIN_DATE, MAX_DATE),
    "TIMESTAMP": (MIN_TIME, MAX_TIME),
    "TEXT": (0, None),
    "PARTY": (1, None),
    "BIGNUMERIC": (1, None),
    "ROUNDING_MODE": (0, len(ENUMS[2]["RoundingMode"]) - 1),
    "FAILURE_CATEGORY": (0, len(ENUMS[2]["FailureCategory"]) - 1),
}
TEXT = TBuiltin("TEXT")
PARTIES = TBuiltin("LIST", (TBuiltin("PARTY"),))
Operands = tuple[Int, ...]
_MAX_SELF_NESTING = 5
_VAST = 2_000
_GIVEN = (Source.ARGUMENT, Source.PAYLOAD)
_NEW = Member("(new)")


def older_tag(term: Term) -> Int | None:
    """If a term says which new constructor an input has: the one that the older version reads there."""
    origin = term.data.origin if term.op is APP else None
    if type(origin) is not Origin or origin.path[-1:] != (_NEW,):
        return None
    last: int = term.data.lo
    return origin._replace(path=origin.path[:-1]).term(term.args, lo=0, hi=last) if last else 0


def _lazy_inputs() -> dict[Hashable, Lazy]:
    return {}


@pool_cache
def is_vast(world: World, whole: Type) -> bool:
    """Whether a type has too many parts to build at once, with each recursive type entered once."""
    pending: list[tuple[Type, tuple[Name, ...]]] = [(whole, ())]
    for _ in range(_VAST):
        if not pending:
            break
        type_, inside = pending.pop()
        if isinstance(type_, TCon) and type_.name not in inside:
            pending += [(member, (*inside, type_.name)) for _, member in world.members(type_)]
        elif isinstance(type_, TBuiltin) and type_.name != "CONTRACT_ID":
            pending += [(each, inside) for each in type_.args]
    return bool(pending)


@dataclass(slots=True)
class Inputs:
    """Lists get up to `bound` items, or any number if it is None.

    `may_be_local` lets contract ids be of contracts that the transaction itself created.
    `numbered` adds each field's position to its origin, for symbols that versions of a type share.
    """

    world: World
    bound: int | None
    may_be_local: bool = False
    numbered: bool = False
    _leaves: int = 0
    _is_key: bool = False

    def _count(self) -> None:
        """A record counts too, since it may hold nothing but other records."""
        self._leaves += 1
        if self._leaves > MAX_INPUT_LEAVES:
            raise Unsupported("limit", f"an input has more than {MAX_INPUT_LEAVES:,} fields")

    def _leaf(
        self,
        origin: Origin,
        args: Operands,
        lo: int | None = None,
        hi: int | None = None,
        is_bool: bool = False,
    ) -> Term:
        self._count()
        if self._is_key:
            origin = origin._replace(is_distinct=True)
        return origin.term(args, is_bool=is_bool, lo=lo, hi=hi)

    def value(self, type_: Type, origin: Origin | str, args: Operands = ()) -> Erased:
        """The symbols are functions of `args`, and parts of `origin`. A string is a name of DamlSec's own."""
        whole = Origin(Source.BUILT_IN, origin) if isinstance(origin, str) else origin
        return self._value(type_, whole, args, ())

    def _value(self, type_: Type, origin: Origin, args: Operands, inside: tuple[TCon, ...]) -> Value:
        """`inside` are the data types around this value. One that recurs, or is vast, is built when used."""
        if isinstance(type_, TBuiltin):
            return self._builtin(type_, origin, args, inside)
        if isinstance(type_, TSyn):
            raise Unsupported("construct", f"unknown code gives a value of the type synonym {type_.name}")
        if not isinstance(type_, TCon):
            return OPAQUE
        recurs = type_ in inside or sum([outer.name == type_.name for outer in inside]) > _MAX_SELF_NESTING
        if recurs or (inside and is_vast(self.world, type_)):
            return self._lazy(type_, origin, args)
        return self._data(type_, origin, args, (*inside, type_))

    def _lazy(self, type_: TCon, origin: Origin, args: Operands) -> Lazy:
        """One input is one object, since only so is a lazy value known to equal another."""
        key = (self.world, self.bound, self.may_be_local, self.numbered, self._is_key, type_, origin, args)
        if key not in (known := owned(_lazy_inputs)):
            known[key] = Lazy(partial(self.value, type_, origin, args), free_variables(args), type_, self.any)
            known[key].as_input = partial(self._lazy, type_, origin), args
        return known[key]

    def _builtin(self, type_: TBuiltin, origin: Origin, args: Operands, inside: tuple[TCon, ...]) -> Value:
        match type_.name, type_.args:
            case "UNIT", _:
                return UNIT
            case "BOOL", _:
                return self._leaf(origin, args, is_bool=True)
            case "NUMERIC", (TNat(scale),):
                return Numeric(
                    self._leaf(origin._replace(scale=scale), args, -MAX_NUMERIC, MAX_NUMERIC), scale
                )
            case "CONTRACT_ID", _:
                return ContractId(self._leaf(origin, args, None if self.may_be_local else 0))
            case "OPTIONAL", (item,):
                present = self._leaf(origin.asking(Aspect.IS_SOME), args, is_bool=True)
                return Optional(present, self._value(item, origin.then(Content()), args, inside))
            case "LIST", (item,):
                return List(self._items(None, item, origin, args, inside))
            case (("GENMAP" | "TEXTMAP"), (*key, item)):
                return Map(
                    self._items(key[0] if key else TEXT, item, origin, args, inside), self.bound is None
                )
        return self._leaf(origin, args, *RANGES[type_.name]) if type_.name in RANGES else OPAQUE

    def any(self, type_: Type, hint: str) -> Erased:
        """A value made of fresh symbols."""
        return Inputs(self.world, self.bound, may_be_local=True).value(
            type_, fresh_origin(hint), open_indices()
        )

    def _data(self, type_: TCon, origin: Origin, args: Operands, inside: tuple[TCon, ...]) -> Value:
        kind, members = self.world.data_type(type_.name).kind, self.world.members(type_)
        if kind == "interface" or (kind != "record" and not members):
            return OPAQUE
        self._count()
        shape = layout_of(self.world, type_.name)
        is_given = origin.source in _GIVEN and not self.may_be_local
        used = self.world.input_members(type_.name) if is_given else len(members)
        parts = []
        for position, (label, member) in enumerate(members[:used]):
            step = Member(label, position if self.numbered else None)
            parts.append(self._value(member, origin.then(step), args, inside))
        if kind == "record":
            return Record(shape, (*parts, *[NONE] * (len(members) - used)))
        older = self.world.older_members(type_.name) if is_given else used
        tag = self._leaf(origin.asking(Aspect.CONSTRUCTOR), args, 0, older - 1) if older > 1 else 0
        if used > older:  # The version that this one is compared with reads the first symbol alone.
            newer = self._leaf(origin.then(_NEW).asking(Aspect.CONSTRUCTOR), args, older - 1, used - 1)
            tag = ite(le(older, newer), newer, tag)
        return Variant(shape, tag, (*parts, *[None] * (len(members) - used)))

    def _items(
        self, key: Type | None, item: Type, origin: Origin, args: Operands, inside: tuple[TCon, ...]
    ) -> Segments:
        def entry(place: Origin, at: Operands) -> Value:
            if key is None:
                return self._value(item, place, at, inside)
            value = self._value(item, place.then(Member("value")), at, inside)
            found = self._value(key, place.then(Member("key")), at, inside)
            if self.bound is None and _is_one_number(found):
                found = replace(self, _is_key=True)._value(key, place.then(Member("key")), at, inside)
            return found, Optional(True, value)

        if self.bound is None:
            i = variable()
            length = self._leaf(origin.asking(Aspect.LENGTH), args, 0)
            return (Repeat(i, 0, length, (entry(origin.then(Item()), (*args, i)),)),)
        items = []
        present: Bool = True
        for position in range(self.bound):
            place = origin.then(Item(position))
            present = and_(present, self._leaf(place.asking(Aspect.IS_PRESENT), args, is_bool=True))
            items.append(When(present, (entry(place, args),)))
        return tuple(items)


def _is_one_number(value: Value) -> bool:
    if type(value) is Record:
        return len(value.fields) == 1 and _is_one_number(value.fields[0])
    return type(value) in (Numeric, ContractId) or (type(value) is Term and not value.is_bool)


def distinct_key(term: Term) -> Bool:
    """If a term is a key of an input map, that no other index of the map has the same key."""
    origin = origin_of(term)
    if not origin.is_distinct:
        return True
    *outer, index = term.args
    entry = max(place for place, step in enumerate(origin.path) if type(step) is Item)
    length = origin._replace(path=origin.path[:entry]).asking(Aspect.LENGTH).term(tuple(outer), lo=0)
    index_of = app(symbol(f"index of {origin.name} from {term.data.lo}", len(term.args)), (*outer, term))
    return implies(and_(le(0, index), lt(index, length)), eq(index_of, index))
