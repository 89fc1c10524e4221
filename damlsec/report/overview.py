"""What a reader sees first: the failures, the counts, and the sheet's worst lines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from damlsec.claims.sheet.cautions import Weight
from damlsec.report import sheet
from damlsec.report.model import Behaviour, ClaimRow, ClaimsReport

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


def short(subject: str) -> str:
    """A choice without its module, and without its template if its own name starts with that."""
    name = subject.split(":", 1)[-1]
    template, _, choice = name.partition(".")
    return choice if choice.startswith(f"{template}_") else name


def _allows_more(row: Behaviour) -> bool:
    return any(run.direction != "now refused" for run in row.runs)


def told_and_listed(rows: Sequence[Behaviour]) -> tuple[list[Behaviour], list[Behaviour]]:
    """The compared choices that have more to tell than a verdict, gravest first, and the others."""
    told = [row for row in rows if row.runs or row.reason or row.new_inputs or not row.passes]
    told.sort(key=lambda row: (row.passes, row.verdict == "same", not _allows_more(row), not row.runs))
    return told, [row for row in rows if row not in told]


def cards(report: ClaimsReport, told: Sequence[ClaimRow]) -> dict[ClaimRow, ClaimRow]:
    """The claim among `told` that tells of each row. One run tells of all that a withheld power breaks."""
    withheld = {(row.package, row.version, row.subject): row for row in told if row.harm}
    keys = {row: (row.package, row.version, row.subject) for row in report.claims if row.harm}
    return {row: withheld[key] for row, key in keys.items() if key in withheld} | {row: row for row in told}
