"""A replayed run, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from damlsec.report.model import Event, Step, Story
from damlsec.report.page import Page, Part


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
        branch, below = (
            ("", "") if lead is None else ("`- ", "   ") if event is events[-1] else ("|- ", "|  ")
        )
        inside, remarks = (lead or "") + below, list[Part]()
        if event.divulged_to and event.kind != "create":
            remarks.append(("warning", f"  (divulged to {', '.join(event.divulged_to)})"))
        if not event.authorized:
            remarks.append(("error", f"  needs the authority of {', '.join(event.actors)}"))
        lines = page.broken(describe(event), len(inside) + 4)
        for number, line in enumerate(lines, 1):
            margin = (lead or "") + branch if number == 1 else inside + ("|   " if event.children else "    ")
            page.line(("margin", margin), line, *remarks * (number == len(lines)))
        _tree(page, event.children, inside)


def _step(page: Page, step: Step) -> None:
    submits = f"{' and '.join(step.actors)} submit{'s' * (len(step.actors) < 2)}"
    with page.under(*[("title", submits), f", at {step.time}"] if step.actors else [("title", "The run")]):
        _tree(page, step.tree, None)
        if not step.tree:
            target = (
                f" on {step.contract}" if step.contract else f" returns {step.result}" * bool(step.result)
            )
            page.wrapped(f"{step.verb} {step.command}{target}", "    ")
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
    if story.params:
        page.wrapped(f"With {', '.join(story.params)}")
    if story.contracts:
        with page.under(("title", "On the ledger")):
            for each in story.contracts:
                page.wrapped(f"{each.id} {each.payload}, signed by {', '.join(each.signatories)}", "   ")
    for step in story.steps:
        _step(page, step)
    if story.protocol:
        page.wrapped(f"This run needs {story.protocol}.")
