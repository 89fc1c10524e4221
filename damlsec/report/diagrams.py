"""What the templates draw: a history as a sequence diagram, and who can do what to whom under a policy."""

from __future__ import annotations

import re
from textwrap import wrap
from typing import NamedTuple

from damlsec.claims.sheet.cautions import Weight
from damlsec.claims.sheet.phrases import a
from damlsec.report.model import Step, Story
from damlsec.report.sheet import Layout
from damlsec.report.upshots import flat

_MOST_ARROWS, _BOX, _LABEL = 10, 22, 46
"""The powers in a diagram, and the characters on a line of a box and of an arrow's label."""
_QUALIFIED = re.compile(r"(?<!\S)(?P<article>an? )?[\w.#:-]+:(?P<name>\w+)")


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


class Arrow(NamedTuple):
    """From those who can use a power to those whom it concerns, as lines of text. `number` is its item's."""

    who: list[str]
    deed: list[str]
    whom: list[str]
    is_grave: bool
    number: int


def _fitted(text: str, width: int, most: int) -> list[str]:
    """Names lose their modules, which the line that the arrow links to still has."""
    short = _QUALIFIED.sub(lambda found: a(found["name"]) if found["article"] else found["name"], text)
    return wrap(short, width, max_lines=most)


def powers(laid_out: Layout) -> tuple[list[Arrow], int]:
    """The worst powers that concern someone who need not act, and how many more there are."""
    items = [each for group in laid_out.groups.values() for each in group if each.point.who]
    told = sorted([each for each in items if not each.point.folds], key=lambda each: -each.point.weight)
    arrows = [
        Arrow(
            _fitted(each.point.who, _BOX, 4),
            _fitted(each.point.deed, _LABEL, 3),
            _fitted(each.point.place.replace("If you", "you, if you", 1), _BOX, 4),
            bool(each.point.cautions) and each.point.weight > Weight.NOTE,
            each.number,
        )
        for each in told[:_MOST_ARROWS]
    ]
    return arrows, len(items) - len(arrows)
