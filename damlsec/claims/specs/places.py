"""The places in a payload that a declaration names."""

from __future__ import annotations

from damlsec.claims.paths import Leaf, Path, show_path
from damlsec.lf.pretty import demangle
from spec_lang.syntax import Node


def words_of(place: Node) -> Path:
    return tuple([word.text.lstrip(".") for word in place.parts])


def among(paths: list[Path], words: Path, node: Node, what: str) -> Path:
    for path in paths:
        if words in (path, tuple(map(demangle, path))):
            return path
    given = show_path(words)
    raise node.error(f"{given or 'this'} is not {what}", map(show_path, paths), given)


def record_fields(leaves: list[Leaf]) -> list[Path]:
    """The places that are reached through records alone."""
    return list(dict.fromkeys([leaf.field[: n + 1] for leaf in leaves for n in range(len(leaf.field))]))
