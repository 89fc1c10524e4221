"""Strict, bounded parsing of protobuf messages."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from google.protobuf.message import DecodeError
from google.protobuf.message import Message as ProtobufMessage
from google.protobuf.unknown_fields import UnknownFieldSet

from damlsec.errors import BadInput
from damlsec.lf import limits

# The classes are made at run time, so their fields have no static types.
Message: TypeAlias = Any

# Each occurrence of a deferred field, unparsed.
Deferred: TypeAlias = Sequence[bytes]

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Refusal(BadInput):
    """A fault in a package, not yet told where it lies."""


def parse(message_class: Any, data: bytes) -> Message:
    """Parse, and refuse unknown fields. What protobuf merges, it merges as the ledger does."""
    try:
        message = message_class.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise Refusal(f"a malformed {message_class.__name__} message") from None
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() != size:
        raise Refusal(_unknown_field(message_class.FromString(data)))
    return message


def _unknown_field(message: Message) -> str:
    pending = [message]
    while not (unknown := field_numbers(pending[-1])):
        for field, value in pending.pop().ListFields():
            if field.message_type:
                pending.extend([value] if isinstance(value, ProtobufMessage) else value)
    return f"unknown field {unknown[0]} in a {pending[-1].DESCRIPTOR.name} message"


def field_numbers(message: Message) -> list[int]:
    """The number of each occurrence of a field that the message's class does not declare."""
    fields: Any = UnknownFieldSet(message)
    return [field.field_number for field in fields]


def only(occurrences: Deferred) -> bytes:
    if len(occurrences) != 1:
        raise Refusal("a field that occurs twice" if occurrences else "a required field is missing")
    return occurrences[0]


def entry(table: Sequence[T], index: int, what: str) -> T:
    if not 0 <= index < len(table):
        raise Refusal(f"{what} index {index} is out of range")
    return table[index]


def distinct(pairs: Iterable[tuple[K, T]], what: str) -> dict[K, T]:
    found: dict[K, T] = {}
    for key, value in pairs:
        if key in found:
            raise Refusal(f"duplicate {what} {key}")
        found[key] = value
    return found


def some(items: Sequence[T], what: str) -> tuple[T, ...]:
    if not items:
        raise Refusal(f"an empty list of {what}")
    return tuple(items)


def inherited(items: tuple[T, ...]) -> tuple[T, ...]:
    """Items to copy out of a nested node. It may be interned, and so be copied many times."""
    if len(items) > limits.INHERITED_ITEMS:
        raise Refusal(f"a nested list is longer than the limit of {limits.INHERITED_ITEMS} items")
    return items


class Forest(Generic[T]):
    """The trees of one recursive message, decoded within the limits, and its interned table.

    An interned tree is decoded once, but counts in full at every use. So a walk over any result is
    bounded, and a refusal does not depend on what was decoded before.
    """

    def __init__(
        self,
        message_class: Any,
        table: Sequence[bytes],
        decode: Callable[[Message], T],
        max_depth: int,
        max_nodes: int,
        annotate: Callable[[Message, T], T] = lambda _, tree: tree,
    ) -> None:
        self._class, self._table, self._decode, self._max_nodes = message_class, table, decode, max_nodes
        self._annotate, self._max_depth = annotate, max_depth
        self._reference = f"interned_{message_class.__name__.lower()}"
        self._shared: dict[int, tuple[T, int, int, int]] = {}
        self._below = len(table)
        self._depth = self._height = self._nodes = self._bytes = 0

    @property
    def in_table(self) -> bool:
        return self._below < len(self._table)

    def one(self, occurrences: Deferred) -> T:
        return self.tree(only(occurrences))

    def each(self, items: Deferred) -> tuple[T, ...]:
        return tuple([self.tree(item) for item in items])

    def tree(self, data: bytes) -> T:
        return self.node(parse(self._class, data), len(data))

    def node(self, message: Message, size: int = 0) -> T:
        if not self._depth:
            self._height = self._nodes = self._bytes = 0
        if message.WhichOneof("Sum") == self._reference:
            return self._annotate(message, self._interned(getattr(message, self._reference)))
        return self._concrete(message, size)

    def _concrete(self, message: Message, size: int) -> T:
        self._count(1, 1, size)
        self._depth += 1
        try:
            return self._annotate(message, self._decode(message))
        finally:
            self._depth -= 1

    def _interned(self, index: int) -> T:
        if self._below <= index < len(self._table):
            raise Refusal(f"{self._reference} {self._below} refers forward to {index}")
        if index in self._shared:
            tree, height, nodes, size = self._shared[index]
            self._count(height, nodes, size)
            return tree
        data = entry(self._table, index, self._reference)
        below, height, nodes, size = self._below, self._height, self._nodes, self._bytes
        self._below, self._height = index, 0
        try:
            tree = self._concrete(parse(self._class, data), len(data))
        finally:
            self._below = below
        self._shared[index] = tree, self._height - self._depth, self._nodes - nodes, self._bytes - size
        self._height = max(self._height, height)
        return tree

    def _count(self, height: int, nodes: int, size: int) -> None:
        self._nodes += nodes
        self._bytes += size
        if self._depth + height > self._height:
            self._height = self._depth + height
            if self._height > self._max_depth:
                raise Refusal(f"{self._class.__name__} nests deeper than the limit of {self._max_depth}")
        if self._nodes > self._max_nodes:
            raise Refusal(f"{self._class.__name__} expands past the limit of {self._max_nodes} nodes")
        if self._bytes > limits.NESTED_BYTES:
            raise Refusal(f"{self._class.__name__} is too large for how deeply it nests")
