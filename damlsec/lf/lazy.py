"""A mapping that does its work when asked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class LazyMapping(Mapping[K, V]):
    """`index` lists the keys with their undecoded entries, and `decode` makes each value once."""

    def __init__(self, index: Callable[[], Mapping[K, Any]], decode: Callable[[K, Any], V]) -> None:
        self._index, self._decode = index, decode
        self._values: dict[K, V] = {}

    @cached_property
    def _entries(self) -> Mapping[K, Any]:
        return self._index()

    def __getitem__(self, key: K) -> V:
        if key not in self._values:
            # If two threads decode the same entry, both go on with the first result.
            self._values.setdefault(key, self._decode(key, self._entries[key]))
        return self._values[key]

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[K]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
