"""The source to show with a run: the start of the choice, and each line that the run goes through."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from damlsec.lf.world import Entry
from damlsec.report.model import Event, Place, Story
from damlsec.report.naming import Sources
from damlsec.report.upshots import decisive, flat

_STATEMENT_LINES = 3
"""Of a statement that the run goes through, this many lines are shown."""


class Line(NamedTuple):
    """The run acts at a line marked `run`, and goes wrong at a `fault`. A `gap` has no number."""

    number: int | None
    text: str
    mark: Literal["", "run", "fault", "gap"]

    @property
    def sign(self) -> str:
        return {"run": ">", "fault": "!"}.get(self.mark, "")


_GAP = Line(None, "...", "gap")


def _spellings(event: Event, is_alone: bool) -> list[str]:
    """How Daml writes an action. A bare verb tells only if the choice has no other action of the kind."""
    if event.kind == "exercise" and event.detail:
        return [rf"\b{re.escape(event.detail.name)}\b"]
    verb = rf"\b{event.kind}\w*"
    return [rf"{verb}\W.*\b{re.escape(event.template)}\b", *[verb] * is_alone]


def located(root: Event, entry: Entry, sources: Sources) -> Event:
    """With the choice's own line for each action that the compiler has placed elsewhere, or nowhere."""
    whole, kinds = sources.declaration(entry), Counter([each.kind for each in root.children])
    if whole is None:
        return root

    def placed(event: Event) -> Event:
        if event.location and _is_within(event.location, whole):
            return event
        found = sources.statement(entry, _spellings(event, kinds[event.kind] == 1))
        return replace(event, location=found or event.location)

    return replace(root, children=tuple(map(placed, root.children)))


def _is_within(inner: Place, outer: Place) -> bool:
    return inner.file == outer.file and outer.line <= inner.line <= outer.end_line


def _visits(story: Story, is_faulty: bool) -> Iterator[tuple[Place | None, bool]]:
    """Each place that the last command goes through, and whether it goes wrong there."""
    culprit = decisive(story) if is_faulty else None
    for step in story.steps[-1:]:
        yield from ((each.location, each is culprit or not each.authorized) for _, each in flat(step.tree))
        yield step.failed_at, True


def excerpt(place: Place, story: Story | None, most: int | None = None, is_faulty: bool = True) -> list[Line]:
    """The first `most` lines of a place, and those further down in it that the run goes through."""
    lines = {n: Line(n, text, "") for n, text in enumerate(place.source[:most], place.line)}
    visits = [(at, is_fault) for at, is_fault in _visits(story, is_faulty) if at] if story and lines else []
    for at, is_fault in sorted(visits, key=lambda visit: visit[1]):
        if not _is_within(at, place):
            continue
        for number, text in enumerate(at.source[:_STATEMENT_LINES], at.line):
            lines.setdefault(number, Line(number, text, ""))
        if at.line in lines:
            lines[at.line] = lines[at.line]._replace(mark="fault" if is_fault else "run")
    shown: list[Line] = []
    for number in sorted(lines):
        shown.append(lines[number])
        if number + 1 not in lines and number < place.end_line:
            shown.append(_GAP)
    return shown
