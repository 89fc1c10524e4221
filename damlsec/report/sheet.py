"""How the sheet is laid out, for a terminal and for a page alike."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from damlsec.claims.builtin import REQUIRED
from damlsec.report.model import ClaimRow, ClaimsReport, LineChange, Point, PolicyRow
from damlsec.report.page import Page, counted, grouped
from damlsec.report.text_versions import named

LEGEND = (
    'Each line is an upper bound: the packages may do less. "It" is the contract that a line starts with. '
    '"Chosen" is picked by the caller. [Choices] do it.'
)
WITHHELD = "That looks like a bug, so a draft has it only as a comment."
_ROOM_FOR_POWERS, _ROOM_FOR_OTHERS = 8_000, 3_000
"""In characters, unless `--verbose` is given."""
_OF_THE_POLICY = ("asset", "template", "power")


class Item(NamedTuple):
    """`marks` say what keeps its words from being a guarantee. `number` is its own within a report."""

    row: PolicyRow
    point: Point
    marks: str
    number: int


class Layout(NamedTuple):
    """`groups` go by their headings. `folded` are counted and not told, and `hidden` did not fit."""

    groups: dict[str, list[Item]]
    folded: list[Item]
    hidden: list[Item]


def uncovered(report: ClaimsReport) -> list[str]:
    """A sentence for each choice or create that may not keep to the sheet. The violated are first."""
    open_ = [r for r in report.claims if r.name in REQUIRED and r.origin == "built-in" and _is_open(r)]
    groups = grouped(sorted(open_, key=lambda row: row.verdict != "violated"), partial(named, report))

    def words(row: ClaimRow) -> str:
        if row.verdict != "violated":
            return f"{named(report, row)} is not shown to keep to this sheet, so it may do anything."
        return f"{named(report, row)} can do what this sheet does not say. {row.harm or ''}".strip()

    return [words(rows[0]) for rows in groups.values()]


def _is_open(row: ClaimRow) -> bool:
    return row.verdict in ("violated", "unknown", "bounded")


def is_partly_granted(report: ClaimsReport) -> bool:
    return len({row.granted for row in report.policy}) > 1


def _beyond(items: list[Item], room: int) -> list[Item]:
    """Those that would start after the room is used up. An item is told whole or not at all."""
    sizes = [sum(map(len, (*each.point.says, *each.point.cautions))) for each in items]
    starts = accumulate(sizes, initial=0)
    return [each for each, start in zip(items, starts, strict=False) if start > room]


def layout(report: ClaimsReport, verbose: bool) -> Layout:
    """The worst comes first. A line that is marked as not granted or not proved is never folded."""
    is_partly = is_partly_granted(report)

    def item(number: int, row: PolicyRow, point: Point) -> Item:
        marks = ["Not granted."] * (is_partly and not row.granted)
        marks += ["Not proved:"] * (not row.proved and row.kind in _OF_THE_POLICY)
        return Item(row, point, " ".join(marks), number)

    points = [(row, point) for row in report.policy for point in row.points]
    items = [item(number, *each) for number, each in enumerate(points, 1)]
    items.sort(key=lambda each: (not (is_partly and not each.row.granted), -each.point.weight))
    folded = [each for each in items if each.point.folds and not each.marks and not verbose]
    told = [each for each in items if verbose or each.marks or not each.point.folds]
    powers = [each for each in told if each.row.kind == "power"]
    others = [each for each in told if each.row.kind in ("asset", "template")]
    hidden = [] if verbose else _beyond(powers, _ROOM_FOR_POWERS) + _beyond(others, _ROOM_FOR_OTHERS)
    left_out = {id(each) for each in hidden}
    shown = [each for each in told if id(each) not in left_out]
    return Layout(grouped(shown, lambda each: each.point.place), folded, hidden)


def heading(report: ClaimsReport) -> str:
    return "What these packages can do" + (f" to a party who is {report.place}" if report.place else "")


def closing(report: ClaimsReport, laid_out: Layout) -> list[str]:
    """What the sheet leaves out, and what follows from it."""
    lines = []
    if folded := laid_out.folded:
        lines.append(
            f"{counted(len(folded), 'more power')} can be used only if all who sign what is touched act; "
            "--verbose shows them."
        )
    if hidden := laid_out.hidden:
        cautioned = sum(bool(each.point.cautions) for each in hidden)
        lines.append(
            f"The sheet is not complete: --verbose shows {counted(len(hidden), 'more line')}, "
            f"{cautioned:,} of them with a caution, and --as narrows it."
        )
    if not any(row.kind == "asset" for row in report.policy) and not report.place:
        lines.append("No line counts an asset, so nothing is said of amounts.")
    is_waived = any(row.kind == "waiver" and row.choices for row in report.policy)
    if report.only:
        lines.append(f"Only {', '.join(report.only)} was checked. Any other choice may do anything.")
    elif not (uncovered(report) or is_waived or report.place or hidden):
        lines.append("Proved: these packages create, change and end nothing else that outlasts a command.")
    lines.append("Not shown: that a power can always be used, who sees what, or what other packages can do.")
    return lines


def write(page: Page, report: ClaimsReport) -> None:
    laid_out, gaps = layout(report, page.verbose), uncovered(report)
    if not report.policy:
        return
    with page.section(heading(report)):
        page.wrapped(LEGEND, style="faint")
        for line in page.some(gaps, 8):
            page.wrapped(f"! {line}", style="error")
        for place, items in laid_out.groups.items():
            with page.under(("title", place)):
                for each in items:
                    _write_item(page, each)
        for line in closing(report, laid_out):
            page.wrapped(line)


def _write_item(page: Page, item: Item) -> None:
    first, *rest = item.point.says
    page.wrapped(" ".join(filter(None, ["-", item.marks, first])))
    with page.under():
        for paragraph in rest:
            page.wrapped(paragraph)
        if item.point.cautions:
            page.wrapped(f"! {' '.join(item.point.cautions)}", style="warning")
        if page.verbose:
            page.block(item.row.text)


def sides(command: str) -> tuple[str, str]:
    """Whose are the `old` and the `new` lines of a change."""
    if command == "check":
        return "Your policy has", "The author asks for"
    if command == "certify":
        return "The policy has", "A new draft would have"
    return "The old version has", "The new version has"


def subject(change: LineChange) -> str:
    return ", ".join(change.choices) + ": wider than before" * change.wider


def write_changes(page: Page, title: str, command: str, changes: Sequence[LineChange]) -> None:
    if not changes:
        return
    with page.section(title):
        for change in page.some(changes, 10):
            with page.under(subject(change)):
                for whose, lines in zip(sides(command), (change.old, change.new), strict=True):
                    page.line(f"{whose}:" if lines else f"{whose} no line for this.")
                    for line in lines:
                        page.block(line)
                if change.harm:
                    page.wrapped(f"! {WITHHELD} {change.harm}")
