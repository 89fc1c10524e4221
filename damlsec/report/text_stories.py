"""A replayed run, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from damlsec.report.model import Event, Step, Story
from damlsec.report.page import Page


def describe(event: Event) -> str:
    target = f"{event.contract} {event.template}"
    if event.kind == "exercise":
        return f"exercise {event.detail} on {target}, {'' if event.consuming else 'non'}consuming"
    return {
        "create": f"create {event.contract} {event.detail}",
        "lookup": f"look up {event.template} by key: {event.detail}",
        "rollback": "rolled back",
    }.get(event.kind, f"{event.kind} {target}")


def _tree(page: Page, events: Sequence[Event], lead: str | None) -> None:
    for event in events:
        is_last = event is events[-1]
        branch, below = ("", "") if lead is None else ("`- ", "   ") if is_last else ("|- ", "|  ")
        page.line(
            ("margin", (lead or "") + branch),
            describe(event),
            ("warning", f"  (divulged to {', '.join(event.divulged_to)})")
            if event.divulged_to and event.kind != "create"
            else "",
            "" if event.authorized else ("error", f"  needs the authority of {', '.join(event.actors)}"),
        )
        _tree(page, event.children, (lead or "") + below)


def _step(page: Page, step: Step) -> None:
    with page.under(
        ("title", f"{' and '.join(step.actors) or 'Nobody'} submit{'s' * (len(step.actors) < 2)}"),
        f", at {step.time}",
    ):
        _tree(page, step.tree, None)
        if not step.tree:
            page.wrapped(
                f"exercise {step.command} on {step.contract}" if step.contract else f"create {step.command}"
            )
    if step.failure:
        with page.under(("title", "It fails"), f" at {step.failed_at}" if step.failed_at else ""):
            page.wrapped(step.failure)
            page.source(step.failed_at)
    if step.totals:
        with page.under(("title", "Totals")):
            for asset, (whole, *shares) in [(a, list(g)) for a, g in groupby(step.totals, lambda t: t.asset)]:
                owners = ", ".join([f"{share.owner} {share.change}" for share in shares])
                page.wrapped(f"{asset}: {whole.change}" + (f" ({owners})" if owners else ""))


def tell(page: Page, story: Story) -> None:
    if story.contracts:
        with page.under(("title", "On the ledger")):
            for each in story.contracts:
                page.wrapped(f"{each.id} {each.payload}, signed by {', '.join(each.signatories)}", "   ")
    for step in story.steps:
        _step(page, step)
    if story.protocol:
        page.wrapped(f"This run needs {story.protocol}.")
