"""Types with unknowns, and their unification.

An unknown is a type variable whose name no program can write: `?1` for a type, `#2` for a scale.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from assembler.errors import AssemblyError, at_line
from damlsec.lf.syntax import Name, TBuiltin, TCon, TForall, TNat, TStruct, TVar, Type

UNIT, BOOL, INT64, TEXT = (TBuiltin(name) for name in ("UNIT", "BOOL", "INT64", "TEXT"))
DECIMAL = TBuiltin("NUMERIC", (TNat(10),))
PARTIES = TBuiltin("LIST", (TBuiltin("PARTY"),))


def builtin(name: str, *args: Type) -> Type:
    return TBuiltin(name, args)


def function(*types: Type) -> Type:
    """`types[0] -> types[1] -> ...`"""
    return types[0] if len(types) == 1 else builtin("ARROW", types[0], function(*types[1:]))


def children(type_: Type) -> tuple[Type, ...]:
    match type_:
        case TNat():
            return ()
        case TForall():
            return (type_.body,)
        case TStruct():
            return tuple(field for _, field in type_.fields)
    return type_.args


def walk(type_: Type) -> Iterator[Type]:
    yield type_
    for child in children(type_):
        yield from walk(child)


def rebuild(type_: Type, change: Callable[[Type], Type]) -> Type:
    match type_:
        case TNat():
            return type_
        case TForall():
            return TForall(type_.binders, change(type_.body))
        case TStruct():
            return TStruct(tuple((name, change(field)) for name, field in type_.fields))
    return replace(type_, args=tuple(map(change, type_.args))) if type_.args else type_


def substitute(type_: Type, values: Mapping[str, Type]) -> Type:
    if isinstance(type_, TVar):
        return values.get(type_.name, type_)
    if isinstance(type_, TForall):
        bound = {binder.name for binder in type_.binders}
        values = {name: value for name, value in values.items() if name not in bound}
    return rebuild(type_, lambda child: substitute(child, values))


def arguments(name: Name, params: Sequence[str], args: Sequence[Type]) -> dict[str, Type]:
    if len(params) != len(args):
        raise AssemblyError(f"{name} takes {len(params)} type arguments")
    return dict(zip(params, args, strict=True))


def is_unknown(type_: Type) -> bool:
    return isinstance(type_, TVar) and type_.name[0] in "?#"


def show(type_: Type) -> str:
    match type_:
        case TNat():
            return str(type_.value)
        case TBuiltin() | TCon() | TVar() if not type_.args:
            return str(type_.name)
    head = getattr(type_, "name", type(type_).__name__)
    return f"({head} {' '.join(map(show, children(type_)))})"


class Solver:
    """The unknowns of one package, and the questions that wait for them."""

    def __init__(self) -> None:
        self._numbers = count()
        self._known: dict[Type, Type] = {}
        self._waiting: list[tuple[Type, Callable[[Type], None], int | None]] = []

    def unknown(self, is_nat: bool = False) -> Type:
        return TVar(f"{'#' if is_nat else '?'}{next(self._numbers)}")

    def head(self, type_: Type) -> Type:
        while isinstance(type_, TVar) and type_ in self._known:
            type_ = self._known[type_]
        return type_

    def _so_far(self, type_: Type) -> Type:
        return rebuild(self.head(type_), self._so_far)

    def resolve(self, type_: Type) -> Type:
        """The final type. What nothing constrains is Unit, or Decimal's scale."""
        type_ = self.head(type_)
        if isinstance(type_, TVar) and is_unknown(type_):
            return TNat(10) if type_.name[0] == "#" else UNIT
        return rebuild(type_, self.resolve)

    def unify(self, found: Type, expected: Type) -> None:
        if not self._match(found, expected):
            raise AssemblyError(f"expected {show(self._so_far(expected))}, found {show(self._so_far(found))}")

    def _match(self, left: Type, right: Type) -> bool:
        left, right = self.head(left), self.head(right)
        if left == right:
            return True
        if is_unknown(right):
            left, right = right, left
        if is_unknown(left):
            if left in walk(self._so_far(right)):
                return False
            self._known[left] = right
            return True
        if isinstance(left, TForall) and isinstance(right, TForall):
            renaming = {
                old.name: TVar(new.name) for old, new in zip(right.binders, left.binders, strict=False)
            }
            right = TForall(left.binders[: len(right.binders)], substitute(right.body, renaming))
        if rebuild(left, lambda _: UNIT) != rebuild(right, lambda _: UNIT):
            return False
        return all(map(self._match, children(left), children(right)))

    def once_known(self, type_: Type, then: Callable[[Type], None], line: int | None) -> None:
        """Calls `then` as soon as the outermost constructor of `type_` is known."""
        if is_unknown(self.head(type_)):
            self._waiting.append((type_, then, line))
        else:
            with at_line(line):
                then(self.head(type_))

    def settle(self) -> None:
        while waiting := self._waiting:
            self._waiting = []
            if all(is_unknown(self.head(type_)) for type_, _, _ in waiting):
                with at_line(waiting[0][2]):
                    raise AssemblyError("cannot infer a type here; add an annotation")
            for question in waiting:
                self.once_known(*question)
