"""The nodes of a transaction tree. A sequence of them is made of segments, as a list is."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, final

from certs.terms import Bool
from damlsec.engine.values.data import ContractId, Erased, Node, Segments, SegmentsOf
from damlsec.engine.values.sequences import leaves, picked
from damlsec.lf.syntax import Location, Name


@final
@dataclass(slots=True, eq=False)
class Contract(Node):
    """A contract, with the parties and the key that its template gives it.

    `template` is None for an implementation of an interface that is in no package at hand.
    """

    id: ContractId
    template: Name | None
    payload: Erased
    signatories: Segments
    observers: Segments
    key: Erased = None
    maintainers: Segments = ()

    @property
    def stakeholders(self) -> Segments:
        return self.signatories + self.observers


class Effect(Node):
    """A node of a transaction tree."""

    __slots__ = ()


Effects: TypeAlias = SegmentsOf[Effect]


@final
@dataclass(slots=True, eq=False)
class Create(Effect):
    contract: Contract
    authorized: Bool
    location: Location | None


@final
@dataclass(slots=True, eq=False)
class Fetch(Effect):
    """A fetch. `authority` is that of the code that fetches."""

    contract: Contract
    authority: Segments
    interface: Name | None
    authorized: Bool
    location: Location | None


@final
@dataclass(slots=True, eq=False)
class Exercise(Effect):
    contract: Contract
    choice: str
    interface: Name | None
    argument: Erased
    consuming: bool
    controllers: Segments
    observers: Segments
    children: Effects
    result: Erased
    authorized: Bool
    location: Location | None


@final
@dataclass(slots=True, eq=False)
class Lookup(Effect):
    """A lookup or a query by key, whether or not it finds a contract."""

    template: Name
    key: Erased
    maintainers: Segments
    found: Bool
    authorized: Bool
    location: Location | None


@final
@dataclass(slots=True, eq=False)
class Rollback(Effect):
    """Actions that an exception undid. They were authorized, and they are disclosed."""

    children: Effects


@final
@dataclass(slots=True, eq=False)
class Cycle(Effect):
    """The actions of a recursion of unknown depth. Its levels are listed one after another, not nested."""

    name: str
    children: Effects


@final
@dataclass(slots=True, eq=False)
class Again(Effect):
    """Marks, in one level of a `Cycle`, the recursive call: a real run has the next level here."""


@final
@dataclass(slots=True, eq=False)
class Unknown(Effect):
    """Code of an unknown implementation of `interface`, which may do whatever `authority` allows."""

    interface: Name
    authority: Segments
    location: Location | None


def children_of(node: Effect) -> Effects:
    return node.children if isinstance(node, (Exercise, Rollback, Cycle)) else ()


def flatten(effects: Effects, *, rolled_back: bool = False) -> Segments:
    """The nodes at every depth, each before its children."""

    def expand(node: Effect) -> Effects:
        if type(node) is Rollback and not rolled_back:
            return ()
        return (node, *flatten(children_of(node), rolled_back=rolled_back))

    return picked(effects, expand)


def nodes(effects: Effects) -> Iterator[Any]:
    """Every node as it is written, whatever its guard, those rolled back too."""
    for node in leaves(effects):
        yield node
        yield from nodes(children_of(node))


def is_write(node: Effect) -> bool:
    """Whether a node may create or consume a contract, its children aside."""
    return type(node) in (Create, Unknown) or (type(node) is Exercise and node.consuming)


def changes_ledger(effects: Effects) -> bool:
    return any(is_write(node) for node in nodes(effects))
