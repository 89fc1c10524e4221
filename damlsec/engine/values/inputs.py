"""An arbitrary value of a serializable type, with a named symbol for each leaf."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from certs.terms import APP, Bool, Int, Term, and_, app, eq, implies, le, lt, symbol, variable
from damlsec.engine.limits import MAX_INPUT_LEAVES, Unsupported
from damlsec.engine.values.data import (
    MAX_DATE,
    MAX_INT64,
    MAX_NUMERIC,
    MAX_TIME,
    MIN_DATE,
    MIN_INT64,
    MIN_TIME,
    OPAQUE,
    UNIT,
    ContractId,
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
    layout,
)
from damlsec.engine.values.fresh import fresh_name, open_indices
from damlsec.engine.values.rewriting import free_variables
from damlsec.lf.syntax import TBuiltin, TCon, TNat, Type
from damlsec.lf.world import World

RANGES: dict[str, tuple[int, int | None]] = {
    "INT64": (MIN_INT64, MAX_INT64),
    "DATE": (MIN_DATE, MAX_DATE),
    "TIMESTAMP": (MIN_TIME, MAX_TIME),
    "TEXT": (0, None),
    "PARTY": (1, None),
}
TEXT = TBuiltin("TEXT")
PARTIES = TBuiltin("LIST", (TBuiltin("PARTY"),))
Operands = tuple[Int, ...]
_DISTINCT = "#distinct"
_MAX_SELF_NESTING = 5


@dataclass(slots=True)
class Inputs:
    """Lists get up to `bound` items, or any number if it is None.

    `may_be_local` lets contract ids be of contracts that the transaction itself created.
    `numbered` adds each field's position to its name, for symbols that versions of a type share.
    """

    world: World
    bound: int | None
    may_be_local: bool = False
    numbered: bool = False
    _leaves: int = 0
    _suffix: str = ""

    def _leaf(self, name: str, args: Operands, lo: int | None, hi: int | None, is_bool: bool = False) -> Term:
        self._leaves += 1
        if self._leaves > MAX_INPUT_LEAVES:
            raise Unsupported("limit", f"an input has more than {MAX_INPUT_LEAVES:,} fields")
        return app(symbol(name + self._suffix, len(args), is_bool=is_bool, lo=lo, hi=hi), args)

    def value(self, type_: Type, name: str, args: Operands = (), inside: tuple[TCon, ...] = ()) -> Value:
        """The symbols are functions of `args`, and their names start with `name`."""
        if isinstance(type_, TCon):
            if type_ in inside or sum([outer.name == type_.name for outer in inside]) > _MAX_SELF_NESTING:
                return Lazy(
                    lambda: self.value(type_, name, args), free_variables(args), partial(self.any, type_)
                )
            return self._data(type_, name, args, (*inside, type_))
        if not isinstance(type_, TBuiltin):
            return OPAQUE
        match type_.name, type_.args:
            case "UNIT", _:
                return UNIT
            case "BOOL", _:
                return self._leaf(name, args, None, None, True)
            case "NUMERIC", (TNat(scale),):
                name += f"#scale{scale}" if scale != 10 else ""
                return Numeric(self._leaf(name, args, -MAX_NUMERIC, MAX_NUMERIC), scale)
            case "CONTRACT_ID", _:
                return ContractId(self._leaf(name, args, None if self.may_be_local else 0, None))
            case "OPTIONAL", (item,):
                present = self._leaf(f"{name}?", args, None, None, True)
                return Optional(present, self.value(item, f"{name}!", args, inside))
            case "LIST", (item,):
                return List(self._items(None, item, name, args, inside))
            case (("GENMAP" | "TEXTMAP"), (*key, item)):
                return Map(self._items(key[0] if key else TEXT, item, name, args, inside), self.bound is None)
        return self._leaf(name, args, *RANGES[type_.name]) if type_.name in RANGES else OPAQUE

    def any(self, type_: Type, hint: str) -> Value:
        """A value made of fresh symbols."""
        return Inputs(self.world, self.bound, may_be_local=True).value(
            type_, fresh_name(hint), open_indices()
        )

    def _data(self, type_: TCon, name: str, args: Operands, inside: tuple[TCon, ...]) -> Value:
        kind, members = self.world.data_type(type_.name).kind, self.world.members(type_)
        if kind == "interface" or (kind != "record" and not members):
            return OPAQUE
        shape = layout(type_.name, tuple([label for label, _ in members]))
        parts = []
        for position, (label, member) in enumerate(members):
            path = f"{name}.{label}@{position}" if self.numbered else f"{name}.{label}"
            parts.append(self.value(member, path, args, inside))
        if kind == "record":
            return Record(shape, tuple(parts))
        tag = self._leaf(f"{name}#tag", args, 0, len(members) - 1) if len(members) > 1 else 0
        return Variant(shape, tag, tuple(parts))

    def _items(
        self, key: Type | None, item: Type, name: str, args: Operands, inside: tuple[TCon, ...]
    ) -> Segments:
        def entry(path: str, at: Operands) -> Value:
            if key is None:
                return self.value(item, path, at, inside)
            value = self.value(item, f"{path}.value", at, inside)
            found = self.value(key, f"{path}.key", at, inside)
            if self.bound is None and _is_one_number(found):
                found = replace(self, _suffix=_DISTINCT).value(key, f"{path}.key", at, inside)
            return found, Optional(True, value)

        if self.bound is None:
            i = variable()
            return (
                Repeat(i, 0, self._leaf(f"{name}#length", args, 0, None), (entry(f"{name}[]", (*args, i)),)),
            )
        items = []
        present: Bool = True
        for position in range(self.bound):
            present = and_(present, self._leaf(f"{name}[{position}]#present", args, None, None, True))
            items.append(When(present, (entry(f"{name}[{position}]", args),)))
        return tuple(items)


def _is_one_number(value: Value) -> bool:
    if type(value) is Record:
        return len(value.fields) == 1 and _is_one_number(value.fields[0])
    return type(value) in (Numeric, ContractId) or (type(value) is Term and not value.is_bool)


def distinct_key(term: Term) -> Bool:
    """If a term is a key of an input map, that no other index of the map has the same key."""
    if term.op is not APP or not term.data.name.endswith(_DISTINCT):
        return True
    name, (*outer, index) = term.data.name, term.args
    length = app(symbol(f"{name.rpartition('[].key')[0]}#length", len(outer), lo=0), tuple(outer))
    index_of = app(symbol(f"index of {name} from {term.data.lo}", len(term.args)), (*outer, term))
    return implies(and_(le(0, index), lt(index, length)), eq(index_of, index))
