"""The places in a payload that a declaration names."""

from __future__ import annotations

from collections.abc import Iterable

from damlsec.claims.paths import Leaf, Path, show_path
from damlsec.lf.pretty import demangle
from spec_lang.syntax import Node


def words_of(place: Node) -> Path:
    return tuple([word.text.lstrip(".") for word in place.parts])


def path_in(paths: Iterable[Path], words: Path, node: Node) -> Path | None:
    """The one that the words spell, as the package or as its source has it."""
    found = [path for path in dict.fromkeys(paths) if words in (path, tuple(map(demangle, path)))]
    if len(found) > 1:
        raise node.error(f"this is ambiguous: it could be {' or '.join(map(show_path, found))}")
    return found[0] if found else None


def label_in(labels: Iterable[str], word: str, node: Node) -> str | None:
    found = path_in([(label,) for label in labels], (word,), node)
    return found[0] if found else None


def among(paths: list[Path], words: Path, node: Node, what: str) -> Path:
    if (path := path_in(paths, words, node)) is not None:
        return path
    given = show_path(words)
    raise node.error(f"{given or 'this'} is not {what}", map(show_path, paths), given)


def record_fields(leaves: list[Leaf]) -> list[Path]:
    """The places that are reached through records alone."""
    return list(dict.fromkeys([leaf.field[: n + 1] for leaf in leaves for n in range(len(leaf.field))]))
