"""What a reader sees first: the failures, the counts, and the sheet's worst lines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from damlsec.claims.sheet.cautions import Weight
from damlsec.report import sheet
from damlsec.report.model import ClaimRow, ClaimsReport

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
