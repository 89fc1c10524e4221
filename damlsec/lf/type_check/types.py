"""Substituting in types, and comparing them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from damlsec.lf.syntax import (
    Name,
    TBuiltin,
    TCon,
    TForall,
    TNat,
    TStruct,
    TSyn,
    TVar,
    Type,
)
from damlsec.lf.type_check.signatures import UNKNOWN
from damlsec.lf.world import World

Scope = Mapping[str, Type]
"""The type of each variable. A type variable is entered with `@` before its name."""

_MAX_STEPS = 30_000_000


class Mismatch(Exception):
    pass


class TooMuchWork(Exception):
    pass


def demand(holds: object, complaint: str) -> None:
    if not holds:
        raise Mismatch(complaint)


def sketch(type_: Type) -> str:
    if isinstance(type_, TBuiltin):
        return "a function" if type_.name == "ARROW" else type_.name
    if isinstance(type_, TCon | TSyn):
        return str(type_.name)
    return {TVar: "a type variable", TNat: "a scale", TForall: "a generic value"}.get(type(type_), "a struct")


def update_of(result: Type) -> Type:
    return TBuiltin("UPDATE", (result,))


class Types:
    """Substitution and comparison. A variable in scope is renamed to be unique, so none is ever captured."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._steps, self._numbers = 0, count()

    def step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise TooMuchWork

    def new_variable(self) -> TVar:
        return TVar(f"'{next(self._numbers)}")

    def filled(self, type_: Type, scope: Scope) -> Type:
        self.step()
        if isinstance(type_, TNat):
            return type_
        if isinstance(type_, TStruct):
            return TStruct(tuple([(label, self.filled(each, scope)) for label, each in type_.fields]))
        if isinstance(type_, TForall):
            own = {f"@{binder.name}": TVar(binder.name) for binder in type_.binders}
            return TForall(type_.binders, self.filled(type_.body, {**scope, **own}))
        args = tuple([self.filled(arg, scope) for arg in type_.args])
        if isinstance(type_, TVar) and (head := scope.get(f"@{type_.name}")) is not None:
            return self._applied(head, args)
        return type(type_)(type_.name, args) if args else type_  # type: ignore[arg-type]

    def _applied(self, head: Type, args: tuple[Type, ...]) -> Type:
        if not args or head == UNKNOWN:
            return head
        if isinstance(head, TNat | TForall | TStruct):
            raise Mismatch("a type that takes no arguments is given one")
        return replace(head, args=head.args + args)

    def instance(self, type_: Type, params: Sequence[str], args: Sequence[Type]) -> Type:
        demand(len(params) == len(args), "a type has the wrong number of arguments")
        return self.filled(type_, {f"@{param}": arg for param, arg in zip(params, args, strict=True)})

    def expanded(self, type_: Type) -> Type:
        while isinstance(type_, TSyn):
            synonym = self.world.package(type_.name.package).synonyms.get(type_.name)
            type_ = UNKNOWN if synonym is None else self.instance(synonym.type, synonym.params, type_.args)
        return type_

    def specialised(self, generic: Type, argument: Type) -> Type:
        """A generic type at its first parameter."""
        generic = self.expanded(generic)
        if not isinstance(generic, TForall):
            demand(generic == UNKNOWN, f"{sketch(generic)} is given a type argument")
            return UNKNOWN
        first, *rest = generic.binders
        body = TForall(tuple(rest), generic.body) if rest else generic.body
        return self.instance(body, [first.name], [argument])

    def expect(self, found: Type, wanted: Type) -> None:
        self.step()
        found, wanted = self.expanded(found), self.expanded(wanted)
        if found is wanted or UNKNOWN in (found, wanted):
            return
        if isinstance(found, TForall) and isinstance(wanted, TForall):
            variable = self.new_variable()
            return self.expect(self.specialised(found, variable), self.specialised(wanted, variable))
        (head, parts), (wanted_head, wanted_parts) = _split(found), _split(wanted)
        if head != wanted_head or len(parts) != len(wanted_parts):
            raise Mismatch(f"{sketch(found)} stands where {sketch(wanted)} is needed")
        for pair in zip(parts, wanted_parts, strict=True):
            self.expect(*pair)

    def arguments(self, found: Type, head: TBuiltin | TCon, arity: int) -> tuple[Type, ...]:
        """Those of a type that must be `head` applied to so many."""
        found, unknown = self.expanded(found), (UNKNOWN,) * arity
        self.expect(found, replace(head, args=unknown))
        return unknown if found == UNKNOWN else _split(found)[1]

    def member(self, found: Type, name: Name, label: str) -> Type:
        """The type of a field or a constructor's payload, in a value that must be of a data type."""
        definition = self.world.data_type(name)
        args, members = self.arguments(found, TCon(name), len(definition.params)), dict(definition.members)
        demand(label in members, f"{name} has no {label}")
        return self.instance(members[label], definition.params, args)


def _split(type_: Type) -> tuple[object, tuple[Type, ...]]:
    """What two types must have in common to be equal, and the parts that must be equal in turn."""
    if isinstance(type_, TStruct):
        return [label for label, _ in type_.fields], tuple([each for _, each in type_.fields])
    if isinstance(type_, TNat | TForall):
        return type_, ()
    return (type(type_), type_.name), type_.args
