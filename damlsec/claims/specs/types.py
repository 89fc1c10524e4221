"""The types of expressions: those of Daml-LF, and a few that only specs have."""

from __future__ import annotations

from dataclasses import dataclass

from damlsec.lf.pretty import show_type
from damlsec.lf.syntax import Name, TBuiltin, TCon, TNat, TStruct, Type

BOOL, INT, TEXT, PARTY, TIME, DATE, UNIT = (
    TBuiltin(name) for name in ("BOOL", "INT64", "TEXT", "PARTY", "TIMESTAMP", "DATE", "UNIT")
)
DURATION = TBuiltin("DURATION")
"""A RelTime, as its microseconds."""
HOLE = TBuiltin("_")
"""The item of `[]` or `None`."""
ANY_ID = TBuiltin("CONTRACT_ID", (HOLE,))
Path = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Binding:
    """A template in a role. Each of the role's fields is a place in the payload, or a constant text."""

    template: Name
    places: tuple[Path | str, ...]


@dataclass(frozen=True, slots=True)
class Kind:
    """Some contracts, and the type of the fields that a spec sees of them.

    They are the versions of a template, the implementations of an interface, or what is bound to
    a role. With none of these, they are all contracts.
    """

    fields: Type = UNIT
    templates: tuple[Name, ...] = ()
    interface: Name | None = None
    bindings: tuple[Binding, ...] = ()

    @property
    def is_everything(self) -> bool:
        return not self.templates and self.interface is None


EVERYTHING = Kind()


def numeric(scale: int) -> Type:
    return TBuiltin("NUMERIC", (TNat(scale),))


def list_of(item: Type) -> Type:
    return TBuiltin("LIST", (item,))


def bag_of(item: Type) -> Type:
    """A list in no order. It can be summed, counted and searched, and no more."""
    return TBuiltin("BAG", (item,))


def set_of(item: Type) -> Type:
    """A map to Unit."""
    return TBuiltin("SET", (item,))


def optional(item: Type) -> Type:
    return TBuiltin("OPTIONAL", (item,))


def contract_of(kind: Kind, in_run: bool) -> Type:
    """A contract that is `in_run` belongs to an action, so it has witnesses."""
    target = kind.interface or (kind.templates[-1] if kind.templates and not kind.bindings else None)
    return TBuiltin("CONTRACT" if in_run else "STORED", (kind.fields, TCon(target) if target else HOLE))


def id_of(contract: Type) -> Type:
    return TBuiltin("CONTRACT_ID", args(contract)[1:])


def struct(**fields: Type) -> Type:
    return TStruct(tuple(sorted(fields.items())))


def head(type_: Type) -> str:
    return type_.name if isinstance(type_, TBuiltin) else ""


def args(type_: Type) -> tuple[Type, ...]:
    if isinstance(type_, TStruct):
        return tuple([member for _, member in type_.fields])
    return type_.args if isinstance(type_, TBuiltin | TCon) else ()


def is_contract(type_: Type) -> bool:
    return head(type_) in ("CONTRACT", "STORED")


def holds_contract(type_: Type) -> bool:
    return is_contract(type_) or any(map(holds_contract, args(type_)))


def scale_of(type_: Type) -> int | None:
    """The decimal places of a number."""
    match type_:
        case TBuiltin("NUMERIC", (TNat(scale),)):
            return scale
    return 0 if type_ == INT else None


def join(a: Type, b: Type) -> Type | None:
    """The type that two values have in common as they stand. That of two templates' ids names neither."""
    if a == b or b == HOLE:
        return a
    if a == HOLE:
        return b
    if head(a) == head(b) == "CONTRACT_ID":
        return ANY_ID
    if is_contract(a) and is_contract(b):
        return TBuiltin(max(head(a), head(b)), args(a)) if args(a) == args(b) else None
    parts = [part for x, y in zip(args(a), args(b), strict=False) if (part := join(x, y))]
    if not len(parts) == len(args(a)) == len(args(b)):
        return None
    if isinstance(a, TStruct) and isinstance(b, TStruct):
        labels = [label for label, _ in a.fields]
        alike = labels == [label for label, _ in b.fields]
        return TStruct(tuple(zip(labels, parts, strict=True))) if alike else None
    if isinstance(a, TBuiltin | TCon) and type(b) is type(a) and a.name == b.name:
        return type(a)(a.name, tuple(parts))  # type: ignore[arg-type]
    return None


def with_any_ids(type_: Type) -> Type:
    """The same type, but that its ids name no template."""
    if head(type_) == "CONTRACT_ID":
        return ANY_ID
    if isinstance(type_, TStruct):
        return TStruct(tuple([(label, with_any_ids(member)) for label, member in type_.fields]))
    if isinstance(type_, TBuiltin | TCon):
        return type(type_)(type_.name, tuple(map(with_any_ids, type_.args)))  # type: ignore[arg-type]
    return type_


def _plain(type_: Type) -> Type:
    if is_contract(type_):
        return TBuiltin("CONTRACT") if args(type_)[0] == UNIT else _plain(args(type_)[0])
    if isinstance(type_, TBuiltin) and type_.args:
        return TBuiltin(type_.name, tuple(map(_plain, type_.args)))
    return TBuiltin("REL_TIME") if type_ == DURATION else type_


def describe(type_: Type) -> str:
    return show_type(_plain(type_))[:200]
