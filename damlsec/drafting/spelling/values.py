"""Structured values as expressions: by the input that they are a copy of, or else part by part."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from certs.terms import Bool, Term, eq, le
from damlsec.claims.specs import types
from damlsec.claims.specs.types import BOOL, args
from damlsec.drafting.spelling.numbers import Loops
from damlsec.drafting.spelling.places import is_named
from damlsec.drafting.spelling.speller import Speller
from damlsec.drafting.spelling.text import CannotSay, Level, Text, joined, label, name_of, record, text
from damlsec.engine.ledger.actions import FIRST_LOOP_ID
from damlsec.engine.values.data import (
    ContractId,
    Erased,
    Lazy,
    List,
    Map,
    Node,
    Numeric,
    Optional,
    Order,
    Packed,
    Record,
    Repeat,
    Segments,
    Value,
    Variant,
    When,
    forced,
)
from damlsec.engine.values.limits import MAX_VALUE_NESTING
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Aspect, Origin, origin_of
from damlsec.engine.values.rewriting import body_at, parts, terms_in
from damlsec.engine.values.sequences import flat_map, leaves, reverse
from damlsec.engine.values.stable_packages import struct
from damlsec.lf.syntax import Name, TCon, TStruct, Type

_MAX_RECORDS = 4


def _first_symbol(value: Value, depth: int = 0) -> Iterator[tuple[Term, int]]:
    """A symbol that an input of this shape would have, and how many records deep it lies."""
    match value:
        case Lazy() if depth < MAX_VALUE_NESTING:
            yield from _first_symbol(value.force(), depth)
        case Record():
            for part in value.fields:
                yield from _first_symbol(part, depth + 1)
        case Numeric(found) | ContractId(found) | Optional(found) | Variant(_, found) | (Term() as found):
            yield from [(found, depth)] if isinstance(found, Term) else []
        case List((Repeat(_, _, Term() as length),)) | Map((Repeat(_, _, Term() as length),)):
            yield length, depth


def _lazy_parts(value: Value) -> Iterator[Lazy]:
    if type(value) is Lazy:
        yield value
    elif isinstance(value, Node):
        yield from _lazy_parts(parts(value))
    elif isinstance(value, tuple):
        for part in value:
            yield from _lazy_parts(part)


def _slots(value: Value, depth: int = 0) -> Iterator[Value]:
    if depth < _MAX_RECORDS and type(whole := forced(value)) is Record:
        for part in whole.fields:
            yield from _slots(part, depth + 1)
    else:
        yield value


def _is_copy(value: Value, built: Value) -> bool:
    """Two lazy parts are never known to be equal, so values with such parts go by their symbols' names."""

    def names(record: Value) -> list[Origin]:
        whole = tuple(_slots(record))
        firsts = [term for each in _lazy_parts(whole) for term, _ in islice(_first_symbol(each), 1)]
        return list(map(origin_of, [*terms_in(whole), *firsts]))

    lazy = list(_lazy_parts(value))
    if not lazy or any(each.sources for each in lazy):
        return equal(value, built) is True
    return names(value) == names(built)


def copy_of(speller: Speller, value: Value, type_: Type) -> Text | None:
    """The input that a structured value is, if it is one."""
    symbol, depth = next(_first_symbol(value), (None, 0))
    if symbol is None or not is_named(symbol) or depth > len(origin_of(symbol).path):
        return None
    own = origin_of(symbol)
    origin = own._replace(
        path=own.path[: len(own.path) - depth], aspect=Aspect.VALUE, scale=10, is_distinct=False
    )
    place = speller.places.at(origin, symbol.args)
    if place.type != type_:
        return None
    if type(value) is Lazy:
        return None if value.sources else Text(place.words)
    built = speller.places.input(type_, origin, symbol.args)
    return Text(place.words) if _is_copy(value, built) else None


def value_of(speller: Speller, value: Erased, type_: Type, around: Loops) -> Text:
    if type_ == BOOL:
        return speller.value(value, type_, around)
    match value:
        case Lazy():  # Part by part it might never end.
            if (copied := copy_of(speller, value, type_)) is not None:
                return copied
        case Numeric(term) | ContractId(term) | (Term() | int() | str() as term):
            return speller.scalar(term, type_, around)
        case Record() | Optional() | Variant() | List() | Map():
            return copy_of(speller, value, type_) or _Parts(speller, type_, around).of(value)
    raise CannotSay


def _made_in_a_loop(body: Segments) -> Name | None:
    """The template, if the items are the ids of contracts that a loop creates."""
    for item in leaves(body):
        if type(item) is ContractId and le(item.id, FIRST_LOOP_ID) is True and item.made.present is True:
            return item.made.value.template if type(item.made.value) is Packed else None
    return None


class _Parts:
    def __init__(self, speller: Speller, type_: Type, around: Loops) -> None:
        self._speller, self._type, self._around = speller, type_, around

    def of(self, value: Erased) -> Text:
        match value:
            case Optional():
                return self._optional(value)
            case List():
                return self._items(value.items, self._around)
            case Map():
                return self._writes(value.writes)
        if not isinstance(self._type, TCon | TStruct):
            raise CannotSay
        members = (
            self._type.fields if isinstance(self._type, TStruct) else self._speller.world.members(self._type)
        )
        if len(members) != len(value.layout.labels):
            raise CannotSay
        if type(value) is Variant:
            return self._variant(
                value, [(n, *each) for n, each in enumerate(members) if value.payloads[n] is not None]
            )
        pairs = zip(members, value.fields, strict=True)
        return record([(name, self._value(part, type_)) for (name, type_), part in pairs])

    def _value(self, value: Value, type_: Type) -> Text:
        return value_of(self._speller, value, type_, self._around)

    def _optional(self, value: Optional) -> Text:
        def some() -> Text:
            return text(f"Some({self._value(value.value, args(self._type)[0]).words})")

        present: Bool = value.value is not None and value.present
        return self._speller.choose(present, some, lambda: Text("None"), self._around)

    def _variant(self, value: Variant, arms: list[tuple[int, str, Type]]) -> Text:
        tag, name, type_ = arms[0]

        def this() -> Text:
            if type_ == types.UNIT:
                return Text(label(name))
            return text(f"{label(name)}({self._value(value.payloads[tag], type_).words})")

        if len(arms) == 1:
            return this()
        return self._speller.choose(
            eq(value.tag, tag), this, lambda: self._variant(value, arms[1:]), self._around
        )

    def _items(self, items: Segments, around: Loops) -> Text:
        parts: list[Text] = []
        plain: list[str] = []
        for item in (*items, None):
            if item is not None and type(item) not in (When, Repeat):
                plain.append(value_of(self._speller, item, args(self._type)[0], around).at(Level.OR))
                continue
            parts += [text(f"[{', '.join(plain)}]")] if plain else []
            parts += [] if item is None else [self._segment(item, around)]
            plain = []
        return joined(parts, "++", Level.SUM) if parts else Text("[]")

    def _segment(self, item: When | Repeat, around: Loops) -> Text:
        if isinstance(item, When):
            return self._speller.choose(
                item.guard, lambda: self._items(item.items, around), lambda: Text("[]"), around
            )
        if item.order == Order.UNKNOWN:
            raise CannotSay
        if item.order == Order.DESCENDING:
            return text(f"reverse({self._items(reverse((item,)), around).words})")
        if (copied := copy_of(self._speller, List((item,)), self._type)) is not None:
            return copied
        loop = self._speller.places.loop(item.lo, item.hi, around)
        body = body_at(item, loop.index)
        if self._speller.places.new_ids_have_words and (made := _made_in_a_loop(body)) is not None:
            return text(f"allMade({name_of(self._speller.world, made)})")
        inside, test = (*around, loop), ""
        if len(body) == 1 and type(body[0]) is When:
            test, body = f" if {value_of(self._speller, body[0].guard, BOOL, inside).words}", body[0].items
        source = loop.source
        if len(body) == 1 and type(body[0]) not in (When, Repeat):
            result = value_of(self._speller, body[0], args(self._type)[0], inside).at(Level.OR)
        else:
            result = f"{loop.variable}_part"
            source += f", {result} in {self._items(body, inside).at(Level.SUM)}"
        return text(f"[{result} for {source}{test}]")

    def _many_writes(self, writes: Segments) -> Text:
        """The newest are those of a loop or of a branch, which all insert or all delete."""
        newest: Segments = reverse(writes[:1])
        key, value = (types.TEXT, *args(self._type))[-2:]
        inserts = {write[1].present if type(write) is tuple else None for write in leaves(newest)}
        if inserts not in ({True}, {False}):
            raise CannotSay
        if inserts == {False} or value == types.UNIT:
            items, type_ = flat_map(newest, lambda write: write[:1]), key
        else:
            items = flat_map(newest, lambda write: (struct(_1=write[0], _2=write[1].value),))
            type_ = types.struct(_1=key, _2=value)
        listed = self._value(List(items), types.list_of(type_)).at(Level.OR)
        function = "insertAll" if inserts == {True} else "deleteAll"
        return text(f"{function}({listed}, {self._writes(writes[1:]).words})")

    def _writes(self, writes: Segments) -> Text:
        """Some insertions and deletions on top of an input map."""
        if not writes:
            return Text("{}")
        if type(writes[0]) is not tuple:
            return copy_of(self._speller, Map(writes, True), self._type) or self._many_writes(writes)
        (key, new), rest = writes[0], self._writes(writes[1:])
        key_type, item = (types.TEXT, *args(self._type))[-2:]
        words = self._value(key, key_type).words
        if new.present is False:
            return text(f"delete({words}, {rest.words})")
        if new.present is not True:
            raise CannotSay
        given = "" if item == types.UNIT else f" {self._value(new.value, item).words},"
        return text(f"insert({words},{given} {rest.words})")
