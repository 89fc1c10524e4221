"""What the last command of a run comes to: who gains or loses what, and by which of its actions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from damlsec.claims.sheet.english import listed
from damlsec.report.model import Event, Step, Story, Total

_MOST_CHANGES = 3


def flat(events: Sequence[Event], depth: int = 0) -> Iterator[tuple[int, Event]]:
    for event in events:
        yield depth, event
        yield from flat(event.children, depth + 1)


def _lasting(events: Sequence[Event]) -> Iterator[Event]:
    """The creates and archives that are not rolled back."""
    for event in events:
        if event.kind == "create" or event.consuming:
            yield event
        if event.kind != "rollback":
            yield from _lasting(event.children)


def _absent(story: Story, event: Event) -> list[str]:
    """Those who sign the event's contract and do not submit the command."""
    stored = [each.signatories for each in story.contracts if each.id == event.contract]
    signers = event.actors if event.kind == "create" else stored[0] if stored else ()
    return [party for party in signers if party not in story.steps[-1].actors]


def _gainers(step: Step) -> list[str]:
    return [total.owner for total in step.totals if total.owner and total.change.startswith("+")]


def _names(event: Event, parties: Sequence[str]) -> bool:
    fields = event.detail.fields if event.detail else ()
    return any(field.partition(" = ")[2] in parties for field in fields)


def _imposed(story: Story) -> list[Event]:
    """The changes that the last command makes in the name of parties who do not submit it."""
    if not story.steps or story.steps[-1].failure:
        return []
    return [each for each in _lasting(story.steps[-1].tree) if _absent(story, each)]


def decisive(story: Story) -> Event | None:
    """The create by which a party gains, or else the only change in the name of one who does not act."""
    if not story.steps or story.steps[-1].failure:
        return None
    step, imposed = story.steps[-1], _imposed(story)
    gains = [each for each in _lasting(step.tree) if each.kind == "create" and _names(each, _gainers(step))]
    below_root = [each for each in imposed if each is not step.tree[0]] or imposed
    return gains[-1] if gains else below_root[0] if len(below_root) == 1 else None


def _shifts(asset: str, totals: Sequence[Total]) -> str:
    """As "Payee gains 5.0 of Owner's USD", where it is that simple."""
    whole, *shares = totals
    sizes = {each.change.lstrip("+-") for each in shares}
    shares.sort(key=lambda each: each.change.startswith("-"))
    if whole.change[0] not in "+-" and len(shares) == 2 and len(sizes) == 1:
        return f"{shares[0].owner} gains {sizes.pop()} of {shares[1].owner}'s {asset}."
    parts = [f"{t.owner} {'loses' if t.change[0] == '-' else 'gains'} {t.change[1:]}" for t in shares]
    if whole.change[0] in "+-":
        parts.append(f"the total {'falls' if whole.change[0] == '-' else 'rises'} by {whole.change[1:]}")
    return f"Of {asset}, {listed(parts)}."


def _imposition(story: Story, events: Sequence[Event]) -> str:
    actors, told = story.steps[-1].actors, events[:_MOST_CHANGES]
    absent = list(dict.fromkeys([party for event in told for party in _absent(story, event)]))
    ending = "s" * (len(actors) == 1)
    deeds = [
        f"{'create' if e.kind == 'create' else 'archive'}{ending} {e.contract} {e.template}" for e in told
    ]
    more = ", and more," * (len(events) > _MOST_CHANGES)
    return f"{listed(actors)} {listed(deeds)}{more} in the name of {listed(absent)}, without their acting."


def outcome(story: Story) -> Iterator[str]:
    """Sentences that say only what the run does, whatever it is a run of."""
    totals = story.steps[-1].totals if story.steps else ()
    for asset, group in groupby(totals, lambda total: total.asset):
        yield _shifts(asset, list(group))
    if not totals and (imposed := _imposed(story)):
        yield _imposition(story, imposed)
