"""The order in which bugs are told: by severity, by who must act, and then by the value at stake."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import get_args

from damlsec.report.model import LEVELS, ClaimRow, FindingRow, Stake, Story

_DUST = Fraction(1, 10**6)
_HELP_NEEDED = {"approval": 1, "misconfiguration": 2, "unreachable": 3}
"""A search that gave up puts no bug back."""
_STAKES = get_args(Stake)


def stake_of(story: Story, holders: Iterable[str]) -> Stake:
    """`holders` name the templates of assets. The search picks the amounts, so only dust counts as small."""
    totals = [total for step in story.steps for total in step.totals]
    changes = [abs(Fraction(total.change)) for total in totals if total.owner is None]
    if any(changes):
        return "supply" if max(changes) >= _DUST else "dust"
    named = {each.payload.name for each in story.contracts}
    return "holdings" if totals or not named.isdisjoint(holders) else "none"


def rank(row: FindingRow | ClaimRow) -> tuple[int, int, int]:
    """The gravest has the least."""
    severity = row.severity if isinstance(row, FindingRow) else "error" if row.required else "note"
    who = row.history.who if row.history else row.no_history
    return -LEVELS.index(severity), _HELP_NEEDED.get(who or "", 0), _STAKES.index(row.at_stake or "none")


def reach_of(row: FindingRow | ClaimRow) -> str:
    """A sentence on how the bug comes about. It is empty if no history was sought."""
    if row.history:
        return f"Who must act: {row.history.words}."
    if row.no_history == "unreachable":
        return "No history from an empty ledger reaches it: no choice or single party makes its contracts so."
    return "The search for a history from an empty ledger gave up." if row.no_history else ""
