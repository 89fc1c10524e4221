"""Pieces of a spec's text, with the brackets and names that they need."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from enum import IntEnum
from typing import NamedTuple

from certs.pools import pool_cache
from damlsec.claims.closed import spelling
from damlsec.claims.paths import Path
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry, World
from spec_lang.parser import keywords

MAX_LENGTH = 4_000
"""A long expression tells a reader little, but it holds the next version to the same formula."""
_WORD = re.compile(r"[^\W\d][\w']*")
_VARIABLE = re.compile(r"[a-z_][A-Za-z0-9_']*")
_BY_ORDER = re.compile(r"\b(fold|item|first|last|range|reverse|made|\w+Made|\w+All)\(|\w_at\b")
_OVER_A_LIST = re.compile(r"\b(forall|exists|for|distinct)\b")
_GIVEN = frozenset(["arg", "controllers", "now", "result", "run", "self", "this", "_"])
"""The variables that every line has."""


class CannotSay(Exception):
    """No expression was found for a value."""


class Level(IntEnum):
    """How tightly an expression binds."""

    OPEN, OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(8)


class Text(NamedTuple):
    words: str
    level: Level = Level.ATOM

    def at(self, level: Level) -> str:
        """For a place that needs at least this level."""
        return self.words if self.level >= level else f"({self.words})"


def text(words: str, level: Level = Level.ATOM) -> Text:
    if len(words) > MAX_LENGTH:
        raise CannotSay
    return Text(words, level)


def joined(parts: Sequence[Text], word: str, level: Level) -> Text:
    if len(parts) == 1:
        return parts[0]
    return text(f" {word} ".join([part.at(Level(level + 1)) for part in parts]), level)


def label(name: str) -> str:
    """A field or a constructor."""
    if not _WORD.fullmatch(word := demangle(name)):
        raise CannotSay
    return word


def record(fields: Sequence[tuple[str, Text]]) -> Text:
    """For a place that tells its type."""
    if len(fields) > 1 and all(name == f"_{n + 1}" for n, (name, _) in enumerate(fields)):
        return text(f"({', '.join([value.at(Level.OR) for _, value in fields])})")
    return text(f"{{ {', '.join([f'{label(name)} = {value.at(Level.OR)}' for name, value in fields])} }}")


def is_intricate(words: str) -> bool:
    """Whether an expression goes by the order of a list, or of the contracts that a run makes."""
    return _BY_ORDER.search(words) is not None


def walks_a_list(words: str) -> bool:
    return _OVER_A_LIST.search(words) is not None


def is_unwieldy(words: str) -> bool:
    """Whether an amount or a guard of an effect would only use up the steps of its proof."""
    return len(words) > MAX_LENGTH // 4 and is_intricate(words)


def is_variable(word: str) -> bool:
    return bool(_VARIABLE.fullmatch(word)) and word not in _GIVEN and word not in keywords()


def place(path: Path) -> str:
    """A path that starts a setting or a part of an asset line."""
    words = ".".join(map(label, path))
    return words if _VARIABLE.match(words) and path[0] != "this" else f"this.{words}"


def quoted(string: str) -> Text:
    if not string.isprintable():
        raise CannotSay
    return text('"' + string.replace("\\", "\\\\").replace('"', '\\"') + '"')


def decimal(units: int, scale: int, *, point: bool = False) -> str:
    """`units` times ten to the minus `scale`. With `point`, a whole number ends in `.0`."""
    digits = format(Decimal((units < 0, tuple(map(int, str(abs(units)))), -scale)), "f")
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return digits + ".0" * (point and "." not in digits)


@pool_cache
def name_of(world: World, name: Name) -> str:
    """All versions of a template, or an interface."""
    is_interface = name in world.package(name.package).interfaces
    has_twin = (
        is_interface and sum(world.lineage(each) == world.lineage(name) for each in world.interfaces) > 1
    )
    return one_version(world, name) if has_twin else spelling(world, name)


def one_version(world: World, name: Name) -> str:
    return f"#{name.package[:12]}:{name}"


def choice_of(world: World, entry: Entry, *, one: bool = False) -> str:
    """The target that names a choice in all versions of its template, or in `one`."""
    template = one_version(world, entry.template) if one else name_of(world, entry.template)
    others = [each for version in world.versions(entry.template) for each in world.entries(version)]
    is_shared = any(each.choice == entry.choice and each.interface != entry.interface for each in others)
    owner = f" of {name_of(world, entry.interface or entry.template)}" if is_shared else ""
    return f"{template}.{entry.choice}{owner}"
