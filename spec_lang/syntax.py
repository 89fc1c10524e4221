"""The syntax tree, and the error that points into a file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|--[^\n]*|\{-[\s\S]*?-\}')
_SHOWN_AROUND = 60
MAX_CHARACTERS = 2_000_000


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    name: str
    text: str


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """`kind` is a rule or a terminal of the grammar. A part that was left out is None."""

    kind: str
    parts: tuple[Any, ...]
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def string(self) -> str:
        """What a STRING stands for."""
        return re.sub(r"\\(.)", r"\1", self.text[1:-1])

    @property
    def lines(self) -> list[str]:
        """The text with no comments, which could say anything."""
        bare = _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", self.text)
        return [line.rstrip().expandtabs(2) for line in bare.splitlines() if line.strip()]

    @property
    def line(self) -> str:
        return " ".join([line.strip() for line in self.lines])

    def walk(self) -> Iterator[Node]:
        yield self
        for part in filter(None, self.parts):
            yield from part.walk()

    def error(self, message: str, choices: Iterable[str] = (), given: str | None = None) -> SpecError:
        """`choices` are what could have stood here."""
        return SpecError(self.source, self.start, self.end, message + suggestion(given or self.text, choices))


def suggestion(given: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    known = {choice.lower(): choice for choice in choices if choice != given}
    close = get_close_matches(given.lower()[:200], known, 1)
    if close:
        return f"; did you mean {known[close[0]]}?"
    return f"; there are {', '.join(known.values())}" if 1 < len(known) <= 8 else ""


def printable(text: str) -> str:
    return "".join([c if c.isprintable() else " " if c == "\t" else "?" for c in text])


class SpecError(Exception):
    """Three lines: the place and the cause, the offending text, and a mark under it."""

    def __init__(self, source: Source, start: int, end: int, message: str) -> None:
        text = source.text
        first = text.rfind("\n", 0, start) + 1
        self.line, self.column = text.count("\n", 0, start) + 1, start - first + 1
        first = max(first, start - _SHOWN_AROUND)
        shown = text[first : start + 2 * _SHOWN_AROUND].partition("\n")[0]
        mark = " " * (start - first) + "^" * max(1, min(end - start, first + len(shown) - start))
        lines = [f"{source.name}:{self.line}:{self.column}: {message}"[:600], f"  {shown}", f"  {mark}"]
        super().__init__("\n".join(map(printable, lines)))
