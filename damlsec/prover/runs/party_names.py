"""Names for the parties of a run: each after the first field that holds it, as `Owner` or `Owner2`."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping
from itertools import count

_PEOPLE = ("Alice", "Bob", "Carol", "Dave", "Eve", "Frank", "Grace", "Heidi", "Ivan", "Judy", "Mallory")
_WORD = re.compile(r"[a-z]{2}[A-Za-z]{0,30}")
"""A label that makes a valid party, and none that the names of texts or a numbered role could equal."""


def role_within(outer: str, label: str, fields: int) -> str:
    """The role of a record's field. A wrapper, as a set is, and a tuple pass on the role that they have."""
    return label if _WORD.fullmatch(label) and not (outer and fields == 1) else outer


def role_of_item(role: str) -> str:
    return re.sub(r"(?<=..)ies$", "y", role) if role.endswith("ies") else re.sub(r"(?<=.[^s])s$", "", role)


def _people() -> Iterator[str]:
    """In alphabetical order."""
    yield from _PEOPLE
    yield from (f"Party{number:03}" for number in count())


def _called(role: str) -> Iterator[str]:
    yield (name := role[0].upper() + role[1:])
    yield from (f"{name}{number}" for number in count(2))


def party_names(roles: Mapping[int, str], taken: Container[str], *, ordered: bool) -> dict[int, str]:
    """If `ordered`, the names must sort as the parties do, and so they tell nothing."""
    names: dict[str, int] = {}
    parties = sorted(roles) if ordered else list(roles)
    for party in parties:
        candidates = _called(roles[party]) if roles[party] and not ordered else _people()
        names[next(name for name in candidates if name not in names and name not in taken)] = party
    return {party: name for name, party in names.items()}
