"""Lines for a terminal. Everything written passes through `plain`, so no input can send it a command.

That goes for the log of a CI job too, which takes some plain text for commands.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from damlsec.report.excerpts import excerpt
from damlsec.report.model import Place, Story

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
WIDTH, SOURCE_LINES = 110, 12
_RED, _YELLOW, _GREEN = ({"fg": colour, "bold": True} for colour in ("red", "yellow", "green"))
STYLES: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("error", "violated", "rejected"), _RED),
    **dict.fromkeys(("warning", "incomplete", "unknown", "bounded", "conditional", "vacuous"), _YELLOW),
    **dict.fromkeys(("proved", "accepted"), _GREEN),
    "note": {"fg": "cyan", "bold": True},
    "title": {"bold": True},
    "margin": {"fg": "blue"},
    "faint": {"dim": True},
}
Part = str | tuple[str, str]
"""Text, or a style and text."""
_LOG_COMMAND = re.compile(r"#(?=#\w*\[)")
_LOG_COMMAND_LINE = re.compile(r"^((?:[ \t]|\x1b\[\d+m)*):(?=:)", re.MULTILINE)


def without_log_commands(text: str, spelled: Callable[[str], str] = lambda c: f"\\x{ord(c):02x}") -> str:
    """Spell out the first character of `##[error]` anywhere, and of `::warning` at the start of a line."""
    text = _LOG_COMMAND.sub(lambda _: spelled("#"), text)
    return _LOG_COMMAND_LINE.sub(lambda found: found[1] + spelled(":"), text)


def plain(text: str) -> str:
    """Control characters, line breaks and the marks that reorder text are spelled out."""
    return text if text.isprintable() else "".join([c if c.isprintable() else ascii(c)[1:-1] for c in text])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def grouped(rows: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


class Page:
    """`verbose` lifts the limits on how many rows are shown."""

    def __init__(self, verbose: bool = False) -> None:
        self.verbose, self._lines, self._indent = verbose, list[str](), ""

    def __str__(self) -> str:
        return without_log_commands("\n".join(self._lines).strip("\n")) + "\n"

    def line(self, *parts: Part) -> None:
        texts = [plain(p) if isinstance(p, str) else click.style(plain(p[1]), **STYLES[p[0]]) for p in parts]
        self._lines.append((self._indent + "".join(texts)).rstrip())

    def broken(self, text: str, margin: int) -> list[str]:
        """Lines that fit after a margin. A field stays beside its value."""
        width, joined = max(WIDTH - len(self._indent) - margin, 40), plain(text).replace(" = ", "\0=\0")
        lines = textwrap.wrap(joined, width, break_long_words=False, break_on_hyphens=False)
        return [line.replace("\0", " ") for line in lines]

    def wrapped(self, text: str, hang: str = "  ", style: str | None = None) -> None:
        for number, line in enumerate(self.broken(text, len(hang))):
            self.line(hang * (number > 0), (style, line) if style else line)

    def block(self, text: str) -> None:
        """Text of several lines, behind a margin so that it cannot pass for the report's own."""
        for line in text.strip("\n").split("\n"):
            self.line(("margin", "| "), line.rstrip().expandtabs())

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    @contextmanager
    def under(self, *title: Part) -> Iterator[None]:
        if title:
            self.line(*title)
        self._indent += "  "
        yield
        self._indent = self._indent[:-2]

    @contextmanager
    def section(self, title: str) -> Iterator[None]:
        self.gap()
        with self.under(("title", title)):
            yield

    def some(self, rows: Sequence[Any], most: int) -> Iterator[Any]:
        hidden = 0 if self.verbose or len(rows) <= most + 1 else len(rows) - most
        yield from rows[: len(rows) - hidden]
        if hidden:
            self.line(("faint", f"and {hidden:,} more, which --verbose shows"))

    def listed(self, names: Sequence[str], most: int) -> str:
        hidden = 0 if self.verbose or len(names) <= most + 1 else len(names) - most
        return ", ".join(names[: len(names) - hidden]) + (f" and {hidden:,} more" if hidden else "")

    def source(self, place: Place | None, story: Story | None = None) -> None:
        if place is None or not place.source:
            return
        lines = excerpt(place, story, None if self.verbose else SOURCE_LINES)
        width = len(str(max([line.number or 0 for line in lines])))
        for line in lines:
            self.line(("margin", f"{line.number or '':>{width}} {line.sign or '|'} "), line.text.expandtabs())
        if place.line == place.end_line and place.column <= (length := len(place.source[0].expandtabs())):
            marks = "^" * max(min(place.end_column - 1, length) - place.column + 1, 1)
            self.line(("margin", f"{'':>{width}} | "), " " * (place.column - 1), ("error", marks))
