"""What a report comes to. The exit status and the colour of a banner both follow from this."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum

from damlsec.report.model import (
    LEVELS,
    AnalysisReport,
    Behaviour,
    ClaimsReport,
    Difference,
    FindingRow,
    Level,
    ReplayReport,
    Report,
)


class Exit(IntEnum):
    OK, FOUND, BAD_INPUT, INCOMPLETE, INTERNAL_ERROR = range(5)


def _exit(is_found: object, is_open: object) -> Exit:
    return Exit.FOUND if is_found else Exit.INCOMPLETE if is_open else Exit.OK


def _fails(findings: Sequence[FindingRow], least: Level) -> bool:
    return any(LEVELS.index(finding.severity) >= LEVELS.index(least) for finding in findings)


def _breaks_same(rows: Sequence[Behaviour]) -> bool:
    """Whether a choice is shown not to meet --same, and is not merely unknown."""
    verdicts = [
        row.new_inputs.verdict if row.verdict == "same" and row.new_inputs else row.verdict
        for row in rows
        if not row.passes
    ]
    return any(verdict != "unknown" for verdict in verdicts)


def _claims_exit(report: ClaimsReport) -> Exit:
    """The status, but for the gaps that a baseline knows, and for `certify`'s own draft."""
    gaps = [row for row in report.claims if row.required and not row.passes]
    if not any(row.known or row.on_draft for row in gaps):
        return _exit(report.status in ("violated", "rejected"), report.status != "accepted")
    new = [row.verdict for row in gaps if not (row.known or row.on_draft)]
    return _exit("violated" in new or _breaks_same(report.behaviour), new or report.problems)


def exit_of(report: Report) -> Exit:
    """What was found stands even if DamlSec also met a bug of its own. No other outcome does."""
    code = _exit_by_content(report)
    has_fault = isinstance(report, AnalysisReport | ClaimsReport | Difference) and report.internal_errors
    return Exit.INTERNAL_ERROR if has_fault and code is not Exit.FOUND else code


def _exit_by_content(report: Report) -> Exit:
    match report:
        case AnalysisReport():
            has_gap = any(row.status == "incomplete" and not row.known for row in report.choices)
            return _exit(_fails(report.findings, report.fail_on), has_gap or report.problems)
        case ClaimsReport():
            return _claims_exit(report)
        case Difference():
            is_worse = report.lost or report.removed_assets or _fails(report.new_findings, report.fail_on)
            unmet = [row for row in report.behaviour if not row.passes]
            undecided = report.unsearched or report.gaps or report.problems or report.too_large or unmet
            return _exit(is_worse or _breaks_same(unmet), undecided)
        case ReplayReport():
            is_open = not report.runs or any(run.reason is not None for run in report.runs)
            return _exit(any(run.reproduces for run in report.runs), is_open)
    raise TypeError(f"a report of {report.command} has no outcome")


def worst_exit(reports: Iterable[Report]) -> Exit:
    codes = [exit_of(report) for report in reports]
    return Exit.FOUND if Exit.FOUND in codes else max(codes)


def style_of(report: Report) -> str:
    """Green only for a report that exits 0."""
    return {Exit.OK: "accepted", Exit.FOUND: "error"}.get(exit_of(report), "incomplete")
