"""A history as a sequence diagram. The template draws it, with a column for each party."""

from __future__ import annotations

from typing import NamedTuple

from damlsec.report.excerpts import flat
from damlsec.report.model import Step, Story


class Message(NamedTuple):
    """A command, the columns of those who submit it, and those of the others who see some of it."""

    label: str
    actors: list[int]
    witnesses: list[int]
    fails: bool


class Diagram(NamedTuple):
    parties: list[str]
    messages: list[Message]


def _witnesses(step: Step) -> list[str]:
    """Nobody sees a command that fails."""
    seen = {party for _, event in flat(step.tree) for party in event.witnesses}
    return [] if step.failure else sorted(seen - set(step.actors))


def sequence(story: Story) -> Diagram:
    """Parties stand in the order in which they first take part."""
    parties = list(dict.fromkeys([p for step in story.steps for p in (*step.actors, *_witnesses(step))]))

    def message(step: Step) -> Message:
        label = f"{step.command.name} on {step.contract}" if step.contract else f"create {step.command.name}"
        actors, witnesses = (list(map(parties.index, each)) for each in (step.actors, _witnesses(step)))
        return Message(label, actors, witnesses, bool(step.failure))

    return Diagram(parties, list(map(message, story.steps)))
