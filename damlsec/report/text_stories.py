"""A replayed run, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from damlsec.report.model import ClaimRow, Event, FindingRow, HistoryRow, Step, Story
from damlsec.report.page import Page, Part
from damlsec.report.ranks import reach_of
from damlsec.report.upshots import outcome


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


def tell_outcome(page: Page, story: Story) -> None:
    for line in outcome(story):
        page.wrapped(line)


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


def _made(events: Sequence[Event]) -> Iterator[str]:
    for event in events:
        if event.kind == "create":
            yield f"{event.contract} {event.template}"
        elif event.kind != "rollback":
            yield from _made(event.children)


def history_lines(history: HistoryRow) -> Iterator[str]:
    """One sentence for each command. A time is given where it has moved on."""
    steps = history.replay.steps
    for earlier, step, command in zip((steps[0], *steps), steps, history.run["commands"], strict=False):
        line = f"At {step.time}, " * (step.time != earlier.time) + " and ".join(step.actors)
        verb, made = step.verb + "s" * (len(step.actors) == 1), ", ".join(_made(step.tree))
        if step.contract:
            line += f" {verb} {step.command} on {step.contract}" + f", which creates {made}" * bool(made)
        else:
            line += (
                f" {verb} {step.tree[0].contract} {step.command}" if step.tree else f" {verb} {step.command}"
            )
        if readers := command.get("readAs"):
            line += f" (with disclosure from {' and '.join(readers)})"
        yield line + f". It fails: {step.failure}" * bool(step.failure)


def tell_history(page: Page, row: FindingRow | ClaimRow) -> None:
    """A set-up that only creates the counterexample's contracts is not worth its lines."""
    if words := reach_of(row):
        page.wrapped(words)
    history = row.history
    if history and (page.verbose or any(step.contract for step in history.replay.steps[: history.set_up])):
        with page.under(("title", "From an empty ledger")):
            for number, line in enumerate(history_lines(history), 1):
                page.wrapped(f"{number}. {line}", "   ")
