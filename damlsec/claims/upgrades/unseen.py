"""What a run cannot see. That is where compiled Daml keeps source lines, which every release changes."""

from __future__ import annotations

from collections.abc import Iterable

from damlsec.lf.syntax import (
    App,
    Builtin,
    Expr,
    Form,
    Lambda,
    Let,
    Located,
    Name,
    TBuiltin,
    TCon,
    TForall,
    TNat,
    TStruct,
    TSyn,
    Type,
    TypeApp,
    TypeLambda,
    Val,
)
from damlsec.lf.world import World

_MOST_CALLS = 4


def bare(expr: Expr) -> Expr:
    """In LF 1 a function of a scale waits for it, so that abstraction stays."""
    while isinstance(expr, Located | TypeApp) or (
        isinstance(expr, TypeLambda) and not any(binder.is_nat for binder in expr.binders)
    ):
        expr = expr.body
    return expr


def always_fails(world: World, expr: Expr, operands: int = 0, calls: int = _MOST_CALLS) -> bool:
    """Whether an expression, applied to so many operands, can give no value."""
    match bare(expr):
        case Form("throw"):
            return True
        case Builtin("ERROR"):
            return operands > 0
        case App(function, args):
            return always_fails(world, function, operands + len(args), calls)
        case Lambda(params, body):
            return operands >= len(params) and always_fails(world, body, operands - len(params), calls)
        case Let(_, body):
            return always_fails(world, body, operands, calls)
        case Val(name):
            return (
                operands > 0
                and calls > 0
                and always_fails(world, world.value(name).body, operands, calls - 1)
            )
    return False


def held_by(
    world: World, types: Iterable[Type], *, by_functions: bool = False, by_ids: bool = True
) -> set[Name]:
    """The data types whose values a value of one of these types may hold. Functions cannot be compared."""
    closed = ["ARROW"] * (not by_functions) + ["CONTRACT_ID"] * (not by_ids)
    pending, seen, names = list(types), set[int](), set[Name]()
    while pending:
        if id(type_ := pending.pop()) in seen or isinstance(type_, TNat):
            continue
        seen.add(id(type_))
        if isinstance(type_, TForall):
            pending.append(type_.body)
        elif isinstance(type_, TStruct):
            pending += [field for _, field in type_.fields]
        elif not (isinstance(type_, TBuiltin) and type_.name in closed):
            pending += type_.args
        if isinstance(type_, TCon | TSyn) and type_.name not in names:
            names.add(type_.name)
            pending += _inside(world, type_)
    return names


def _inside(world: World, type_: TCon | TSyn) -> list[Type]:
    if isinstance(type_, TSyn):
        return [world.package(type_.name.package).synonyms[type_.name].type]
    return [member for _, member in world.data_type(type_.name).members]
