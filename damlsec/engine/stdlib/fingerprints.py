"""A hash of what a function computes: its code and all that it calls.

Package ids, the names of values and variables, locations and erased types are left out, so one
hash covers the same function in many SDK versions.
"""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import sha256

from damlsec.lf.syntax import (
    App,
    Block,
    Builtin,
    Case,
    Expr,
    Form,
    Lambda,
    Let,
    Literal,
    Located,
    Name,
    TBuiltin,
    TForall,
    TNat,
    TVar,
    Type,
    TypeApp,
    TypeLambda,
    Val,
    Var,
)
from damlsec.lf.world import World

_MAX_TOKENS = 50_000
Scope = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """`types` gives, for a bare name, the first data type of that name that the code mentions."""

    digest: str
    arity: int
    types: dict[str, Name]


class TooLarge(Exception):
    """The code has more tokens than are written."""


def signature(type_: Type) -> list[Type]:
    """The types of a function's parameters, and then that of its result."""
    found = []
    while isinstance(type_, TForall) or (isinstance(type_, TBuiltin) and type_.name == "ARROW"):
        if isinstance(type_, TBuiltin):
            found.append(type_.args[0])
        type_ = type_.body if isinstance(type_, TForall) else type_.args[1]
    return [*found, type_]


class CodeWriter:
    """Writes code in prefix form. Definitions are numbered as they are met."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.tokens: list[object] = []
        self.values: list[Name] = []
        self.types: list[Name] = []

    def value(self, name: Name) -> int:
        if name not in self.values:
            self.values.append(name)
        return self.values.index(name)

    def data_type(self, name: Name) -> int:
        if name not in self.types:
            self.types.append(name)
            self.tokens.append((name.name, [label for label, _ in self.world.data_type(name).members]))
        return self.types.index(name)

    def write(self, token: object, scope: Scope, *children: Expr) -> None:
        self.tokens.append((token, len(children)))
        if len(self.tokens) > _MAX_TOKENS:
            raise TooLarge
        for child in children:
            self.expr(child, scope)

    def expr(self, expr: Expr, scope: Scope) -> None:
        match expr:
            case Located():
                self.expr(expr.body, scope)
            case Var():
                self.write(("var", scope.index(expr.name)), scope)
            case Val():
                self.write(("val", self.value(expr.name)), scope)
            case Builtin() | Literal():
                self.write(repr(expr), scope)
            case App():
                self.write("app", scope, expr.function, *expr.args)
            case Lambda():
                for name, _ in expr.params:
                    self.tokens.append("lambda")
                    scope = (name, *scope)
                self.expr(expr.body, scope)
            case Let() | Block():
                for name, _, bound in expr.bindings:
                    self.write(type(expr).__name__, scope, bound)
                    scope = (name, *scope)
                self.expr(expr.body, scope)
            case Case():
                self.write(("case", len(expr.alternatives)), scope, expr.scrutinee)
                for arm in expr.alternatives:
                    pattern = (arm.kind, arm.data_type and self.data_type(arm.data_type), arm.constructor)
                    self.write(pattern, (*reversed(arm.binders), *scope), arm.body)
            case Form():
                refs = [self.data_type(name) for name in expr.refs]
                self.write((expr.kind, refs, expr.labels), scope, *expr.args)
            case _:
                self.scales(expr, scope)

    def scales(self, expr: TypeLambda | TypeApp, scope: Scope) -> None:
        """Of all types, only scales can reach run time."""
        if isinstance(expr, TypeLambda):
            for name, is_nat in expr.binders:
                self.tokens += ["scale"] * is_nat
                outer = tuple(["" if each == f"@{name}" else each for each in scope])
                scope = (f"@{name}", *outer) if is_nat else outer
        else:
            for each in expr.types:
                if isinstance(each, TNat):
                    self.tokens.append(("at", each.value))
                elif isinstance(each, TVar) and f"@{each.name}" in scope:
                    self.tokens.append(("at var", scope.index(f"@{each.name}")))
        self.expr(expr.body, scope)


def fingerprint(world: World, name: Name) -> Fingerprint | None:
    """None if the code is too large to be a library function."""
    writer, arity = CodeWriter(world), len(signature(world.value(name).type)) - 1
    writer.value(name)
    try:
        for each in writer.values:
            writer.write((arity, world.package(each.package).lf.major), (), world.value(each).body)
    except TooLarge:
        return None
    digest = sha256(ascii(writer.tokens).encode()).hexdigest()[:40]
    return Fingerprint(digest, arity, {each.name: each for each in reversed(writer.types)})
