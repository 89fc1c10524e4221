"""What an expression means once its names are resolved and its types are checked.

Evaluation reads nothing but a core's operation, data and operands, and so does its digest. So two
rules with one digest mean the same, whatever they call things and however they are laid out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from damlsec.claims.specs import types
from damlsec.lf.syntax import Name, TCon, Type
from damlsec.lf.world import World


@dataclass(frozen=True, slots=True, eq=False)
class Core:
    """Named predicates and `let` are expanded, and a variable goes by the depth of its binder.

    `size` counts each use of a shared operand. `reads` holds what it needs of a run.
    """

    op: str
    type: Type
    data: Any
    operands: tuple[Core, ...]
    size: int
    depth: int
    reads: frozenset[Any]
    is_as_declared: bool = False
    """Of an `active`, that it does not narrow its id, which must be of its kind. The digest implies it."""
    is_named: bool = False
    """Of an id, that the spec gives it its type, and not the package."""
    source: Core | None = None
    """Of a variable, the list that it goes through."""
    is_carried: bool = False
    """Of a variable, that it is the value so far of a fold."""


OUTCOME, CONTROLLERS, WITNESSES = "outcome", "controllers", "witnesses"
"""What only a run that succeeds has; the root's controllers; and who sees each action."""
LEDGER = "ledger"
"""All the contracts of a template."""
STORED_VIEW = "stored view"
"""A read by id that may fail: of a view, or of a contract at the type that the package declares."""
WRAPPERS = ("DA.Set.Types:Set", "DA.Time.Types:RelTime")
"""The library's records that stand for their one field."""


def make(op: str, type_: Type, *operands: Core, data: Any = None, reads: tuple[Any, ...] = ()) -> Core:
    size = 1 + sum([operand.size for operand in operands])
    depth = 1 + max([operand.depth for operand in operands], default=0)
    return Core(op, type_, data, operands, size, depth, frozenset(reads).union(*[o.reads for o in operands]))


def parts_of(core: Core) -> Iterator[Core]:
    seen, stack = set[Core](), [core]
    while stack:
        if (each := stack.pop()) not in seen:
            seen.add(each)
            stack += each.operands
            yield each


def comes_from(core: Core, is_origin: Callable[[Core], bool]) -> bool:
    """Whether a value has such a part, or is computed from an item of a list that has."""
    return any(
        is_origin(p) or (p.source is not None and comes_from(p.source, is_origin)) for p in parts_of(core)
    )


def constant(type_: Type, value: bool | int | str) -> Core:
    return make("constant", type_, data=value)


def field(record: Core, label: str, type_: Type) -> Core:
    return make("field", type_, record, data=label)


def conjunction(parts: list[Core]) -> Core:
    return parts[0] if len(parts) == 1 else make("and", types.BOOL, *parts)


def negation(core: Core) -> Core:
    return make("not", types.BOOL, core)


def retyped(core: Core, type_: Type) -> Core:
    return replace(core, type=type_)


class Digests:
    """Names go in without their package ids where the world allows, so that a rebuild keeps them."""

    def __init__(self, world: World, name_of: Callable[[Name], str] | None = None) -> None:
        self._name_of = name_of or (lambda name: world.exact_name(name))
        self._known: dict[Core, str] = {}
        self._names: dict[Name, str] = {}

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Core):
            if value not in self._known:
                self._known[value] = self.of(value.op, value.data, value.operands)
            return self._known[value]
        if isinstance(value, Name):
            if value not in self._names:
                self._names[value] = self._name_of(value)
            return ["name", self._names[value]]
        if isinstance(value, tuple | list):
            return tuple([self._plain(part) for part in value])
        if hasattr(value, "__match_args__"):
            return [type(value).__name__, *[self._plain(getattr(value, n)) for n in value.__match_args__]]
        assert value is None or isinstance(value, int | str), value
        return value

    def of(self, *content: Any) -> str:
        return sha256(ascii(self._plain(content)).encode()).hexdigest()[:40]


def is_library(type_: Type, name: str) -> bool:
    """A package may borrow the name. The spec then reads the same one field of it."""
    return isinstance(type_, TCon) and str(type_.name) == name
