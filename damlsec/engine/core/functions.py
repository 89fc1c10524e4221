"""The values that hold code: functions, and Updates that have yet to run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, final

from damlsec.engine.values.data import Procedure, Value, Values
from damlsec.lf.syntax import Expr, Location, Name

if TYPE_CHECKING:
    from damlsec.engine.core.machine import Machine

Native: TypeAlias = Callable[["Machine", Values], Value]
"""Python code that computes a value from the machine and some operands."""


@dataclass(slots=True, eq=False)
class Code:
    """The body of a function, called with the captured values and then `arity` arguments."""

    arity: int
    run: Native
    owner: Name | None = None
    """The top-level definition that it was compiled from."""
    symbolic: Native | None = None
    """What to call instead of `run` when values may be symbolic."""
    is_cons: bool = False
    operation: str = ""
    """The name of the builtin that it is."""
    source: Expr | None = None
    is_head: bool = False
    """Whether it is the whole of a top-level value, so that it has the owner's declared type."""
    can_be_vague: bool | None = None
    """Whether that type allows an arbitrary result, once that has been asked."""


@final
@dataclass(slots=True, eq=False)
class Closure(Procedure):
    """A function. `held` are its captured values and its arguments so far. It awaits `missing` more."""

    code: Code
    held: Values
    missing: int


def native(arity: int, run: Native, *held: Value) -> Closure:
    return Closure(Code(arity, run), held, arity)


@final
@dataclass(slots=True, eq=False)
class Action(Procedure):
    """An Update: `perform` has yet to be called on `operands`."""

    perform: Native
    operands: Values
    location: Location | None = None
