"""A definition may hide a built-in function, and a role a template. Neither may do so unnoticed.

A verifier gives the author's policy beside rules of their own, and the author's names must not change those.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from certs.certificate import SpecText
from spec_lang.syntax import Node, Source


class Imports:
    """Which files of some specs import which."""

    def __init__(self, texts: Sequence[SpecText] = ()) -> None:
        self._imported = {spec.text: spec.imported for spec in texts}

    def require(self, use: Node, declaration: Node, hidden: str) -> None:
        """A declaration takes the place of the `hidden` thing only in its file and those that import it."""
        own, theirs = use.source, declaration.source
        imported = self._imported.get(own.text)
        if imported is not None and theirs.text != own.text and theirs.text not in imported:
            raise use.error(
                f"this could be {hidden}, or the {declaration.kind} in {theirs.name}. "
                "Import that file if you mean the latter, and otherwise rename it there"
            )


def _unused(name: str, sources: Sequence[Source]) -> str:
    prefix = "own_"
    while any(prefix + name in source.text for source in sources):
        prefix += prefix
    return prefix + name


def renamed(declarations: Sequence[Node], functions: Container[str]) -> list[SpecText]:
    """The texts, with a new name for each definition that hides a function. With no such, there are none."""
    defined = [node.parts[0].text for node in declarations if node.kind == "def" and node.parts[1]]
    sources = list(dict.fromkeys([node.source for node in declarations]))
    new = {name: _unused(name, sources) for name in defined if name in functions}
    if not new:
        return []
    pieces: dict[Source, list[str]] = {source: [] for source in sources}
    ends = dict.fromkeys(sources, 0)
    words = [part.parts[0] for node in declarations for part in node.walk() if part.kind in ("def", "call")]
    for word in sorted(words, key=lambda word: word.start):
        if word.text in new:
            pieces[word.source] += [word.source.text[ends[word.source] : word.start], new[word.text]]
            ends[word.source] = word.end
    return [SpecText(each.name, "".join(pieces[each]) + each.text[ends[each] :]) for each in sources]
