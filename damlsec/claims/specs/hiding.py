"""A definition may hide a built-in function, and a role a template. Neither may do so unnoticed.

A verifier gives the author's policy beside rules of their own, and the author's names must not change those.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence
from itertools import count

from certs.certificate import SpecText
from spec_lang.syntax import Node, Source

_WRITES = ("created", "consumed")
_OF_ROLES = (*_WRITES, "fetched", "exercised", "active")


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


def _renamed(
    declarations: Sequence[Node], names: Sequence[str], prefix: str, uses: Iterable[Node]
) -> list[SpecText]:
    """The texts, with a new name at the start of each use of one of the `names`. With no names, none."""
    if not names:
        return []
    sources = list(dict.fromkeys([node.source for node in declarations]))
    taken, new = {word for each in sources for word in re.findall(r"\w+", each.text)}, {}
    for name in dict.fromkeys(names):
        spellings = (f"{prefix}{name}{number or ''}" for number in count())
        new[name] = next(each for each in spellings if each not in taken)
        taken.add(new[name])
    pieces: dict[Source, list[str]] = {source: [] for source in sources}
    ends = dict.fromkeys(sources, 0)
    for use in sorted(uses, key=lambda use: use.start):
        if (name := use.text.partition(".")[0]) in new and ":" not in use.text:
            pieces[use.source] += [use.source.text[ends[use.source] : use.start], new[name]]
            ends[use.source] = use.start + len(name)
    return [SpecText(each.name, "".join(pieces[each]) + each.text[ends[each] :]) for each in sources]


def with_own_functions(declarations: Sequence[Node], functions: Container[str]) -> list[SpecText]:
    """The texts, with a new name for each definition that hides a function. With no such, there are none."""
    defined = [node.parts[0].text for node in declarations if node.kind == "def" and node.parts[1]]
    uses = (part.parts[0] for node in declarations for part in node.walk() if part.kind in ("def", "call"))
    return _renamed(declarations, [name for name in defined if name in functions], "own_", uses)


def _role_places(node: Node, is_power: bool) -> Sequence[Node]:
    """Those of its parts that can name a role. What a power creates or consumes is a template."""
    match node.kind, node.parts:
        case "role" | "bind" | "choice" | "any_choice", (word, *_):
            return [word]
        case "except", words:
            return [word for word in words if "." in word.text]
        case "type", (head, operand) if head.text == "ContractId" and operand.kind == "type":
            return [operand.parts[0]]
        case "call", (function, *_, last) if last.kind == "name" and function.text in _OF_ROLES:
            return [] if is_power and function.text in _WRITES else [last]
    return []


def with_own_roles(declarations: Sequence[Node]) -> list[SpecText]:
    """The texts, with a new name for each role, since any may hide a template. With no role, none."""
    uses = (
        word
        for node in declarations
        for part in node.walk()
        for word in _role_places(part, node.kind in ("power", "effects"))
    )
    return _renamed(
        declarations, [node.parts[0].text for node in declarations if node.kind == "role"], "Own", uses
    )
