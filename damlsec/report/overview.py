"""What a reader sees first: the failures, the counts, the sheet's worst lines, and who gains from a run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from damlsec.claims.sheet.cautions import Weight
from damlsec.claims.sheet.phrases import listed
from damlsec.report import sheet
from damlsec.report.model import ClaimRow, ClaimsReport, Story, Total
from damlsec.report.page import grouped

VERDICTS = ("proved", "vacuous", "conditional", "bounded", "unknown", "violated")
MOST = 3
"""The entries of a list on the first screen."""


class Count(NamedTuple):
    verdict: str
    words: str


def counts(rows: Sequence[ClaimRow]) -> list[Count]:
    """Each row is counted once, under its verdict."""
    found = Counter[str](row.verdict for row in rows)
    is_of_choices = all(row.origin == "built-in" for row in rows if row.verdict == "vacuous")
    gloss = {"vacuous": " (can never succeed)" if is_of_choices else " (no run meets it)"}
    return [Count(v, f"{found[v]:,} {v}{gloss.get(v, '')}") for v in VERDICTS if v in found]


def worst_lines(laid_out: sheet.Layout) -> list[sheet.Item]:
    """Those with a caution that is more than a note, worst first."""
    items = [each for group in laid_out.groups.values() for each in group]
    grave = [each for each in items if each.point.cautions and each.point.weight > Weight.NOTE]
    return sorted(grave, key=lambda each: -each.point.weight)


def gravest_first(rows: Sequence[ClaimRow]) -> list[ClaimRow]:
    return sorted(rows, key=lambda row: -VERDICTS.index(row.verdict))


def cards(report: ClaimsReport, told: Sequence[ClaimRow]) -> dict[ClaimRow, ClaimRow]:
    """The claim among `told` that tells of each row. One run tells of all that a withheld power breaks."""
    withheld = {(row.package, row.version, row.subject): row for row in told if row.harm}
    keys = {row: (row.package, row.version, row.subject) for row in report.claims if row.harm}
    return {row: withheld[key] for row, key in keys.items() if key in withheld} | {row: row for row in told}


def _with_role(party: str, story: Story) -> str:
    """A party, and the first field that has them, in a contract from before the run or in the command."""
    holders = [(each.id, each.payload) for each in story.contracts] + [
        ("the command", story.steps[-1].command)
    ]
    fields = [(name, *field.partition(" = ")) for name, shown in holders for field in shown.fields]
    return next((f"{party} ({label} in {name})" for name, label, _, value in fields if value == party), party)


def _shifts(asset: str, totals: Sequence[Total], story: Story) -> str:
    parts = []
    for total in sorted(totals, key=lambda total: (total.owner is None, total.change.startswith("-"))):
        size, is_loss = total.change.lstrip("+-"), total.change.startswith("-")
        if total.owner is not None:
            parts.append(f"{_with_role(total.owner, story)} {'loses' if is_loss else 'gains'} {size}")
        elif size != total.change:
            parts.append(f"the total {'falls' if is_loss else 'rises'} by {size}")
    return f"Of {asset}, {listed(parts)}."


def outcome(story: Story) -> Iterator[str]:
    """Who gains and who loses by the last command, which is the one at fault."""
    totals = story.steps[-1].totals if story.steps else ()
    for asset, group in grouped(totals, lambda total: total.asset).items():
        yield _shifts(asset, group, story)
