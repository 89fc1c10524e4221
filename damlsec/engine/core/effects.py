"""The nodes of a transaction tree. A sequence of them is made of segments, as a list is."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from certs.terms import Bool
from damlsec.engine.values.data import ContractId, Node, Segments, Value
from damlsec.engine.values.sequences import flat_map, leaves
from damlsec.lf.syntax import Location, Name


@dataclass(slots=True, eq=False)
class Contract(Node):
    """`template` is None for an implementation of an interface that is in no package at hand."""

    id: ContractId
    template: Name | None
    payload: Value
    signatories: Segments
    observers: Segments
    key: Value = None
    maintainers: Segments = ()

    @property
    def stakeholders(self) -> Segments:
        return self.signatories + self.observers


@dataclass(slots=True, eq=False)
class Create(Node):
    contract: Contract
    authorized: Bool
    location: Location | None


@dataclass(slots=True, eq=False)
class Fetch(Node):
    """`authority` is that of the code that fetches."""

    contract: Contract
    authority: Segments
    interface: Name | None
    authorized: Bool
    location: Location | None


@dataclass(slots=True, eq=False)
class Exercise(Node):
    contract: Contract
    choice: str
    interface: Name | None
    argument: Value
    consuming: bool
    controllers: Segments
    observers: Segments
    children: Segments
    result: Value
    authorized: Bool
    location: Location | None


@dataclass(slots=True, eq=False)
class Lookup(Node):
    template: Name
    key: Value
    maintainers: Segments
    found: Bool
    authorized: Bool
    location: Location | None


@dataclass(slots=True, eq=False)
class Rollback(Node):
    """Actions that an exception undid. They were authorized, and they are disclosed."""

    children: Segments


@dataclass(slots=True, eq=False)
class Cycle(Node):
    """The actions of every level of a recursion, side by side."""

    name: str
    children: Segments


@dataclass(slots=True, eq=False)
class Again(Node):
    """Where the next level of the enclosing `Cycle` belongs."""


@dataclass(slots=True, eq=False)
class Unknown(Node):
    """Code of an unknown implementation of `interface`, which may do whatever `authority` allows."""

    interface: Name
    authority: Segments
    location: Location | None


def flatten(effects: Segments, *, rolled_back: bool = False) -> Segments:
    """The nodes at every depth, each before its children."""

    def expand(node: Any) -> Segments:
        if type(node) is Rollback and not rolled_back:
            return ()
        return (node, *flatten(getattr(node, "children", ()), rolled_back=rolled_back))

    return flat_map(effects, expand)


def nodes(effects: Segments) -> Iterator[Any]:
    """Every node as it is written, whatever its guard, those rolled back too."""
    for node in leaves(effects):
        yield node
        yield from nodes(getattr(node, "children", ()))


def is_write(node: Any) -> bool:
    return type(node) in (Create, Unknown) or (type(node) is Exercise and node.consuming)


def changes_ledger(effects: Segments) -> bool:
    return any(is_write(node) for node in nodes(effects))
