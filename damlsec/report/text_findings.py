"""The reports of `analyze`, `diff` and `replay`, for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from damlsec.report import sheet
from damlsec.report.model import (
    IN_BASELINE,
    AnalysisReport,
    Change,
    ChoiceRow,
    Difference,
    FindingRow,
    ReplayReport,
)
from damlsec.report.outcomes import style_of
from damlsec.report.page import Page, counted, grouped
from damlsec.report.text_claims import violation, violations
from damlsec.report.text_headings import assets, title
from damlsec.report.text_stories import tell, tell_history, tell_outcome
from damlsec.report.text_upgrades import behaviour_parts, write_behaviour

SEVERITIES = ("error", "warning", "note")


def headline(page: Page, row: FindingRow) -> None:
    where = f"{row.location}: " if row.location else ""
    page.line(
        where, (row.severity, row.severity), ("title", f"[{row.detector}]: {row.subject}: "), row.message
    )


def finding(page: Page, row: FindingRow) -> None:
    page.gap()
    headline(page, row)
    with page.under():
        page.source(row.location, row.replay)
        if "\n" in row.property:
            page.block(row.property)
        else:
            page.wrapped(f"What should hold: {row.property}")
        if row.replay and (row.severity != "note" or page.verbose):
            tell_outcome(page, row.replay)
            tell(page, row.replay)
        tell_history(page, row)
        if row.also:
            page.wrapped(f"Also reached from {page.listed(row.also, 4)}")
        page.wrapped(f"How to fix it: {row.fix}")
        page.line(("faint", f"id {row.id}; `damlsec explain {row.detector}` says more"))


def _limits(report: AnalysisReport | Difference) -> str:
    """What a reader of the last line alone must know was left out."""
    said = f"; only for {', '.join(report.only)}" if report.only else ""
    said += f"; {counted(len(report.skipped), 'detector')} skipped" if report.skipped else ""
    said += f"; {counted(len(report.excluded), 'template')} excluded" if report.excluded else ""
    return said + ("; incomplete" if report.problems else "")


def scope_lines(report: AnalysisReport | Difference) -> list[str]:
    """All that narrowed the search or eased its result."""
    lines = [*report.assumptions, *report.notes]
    if report.skipped:
        lines.append(f"skipped detectors: {', '.join(report.skipped)}")
    if report.excluded:
        lines.append(f"excluded from the search for findings: {', '.join(report.excluded)}")
    if isinstance(report, Difference) and report.too_large:
        names = ", ".join(report.too_large)
        lines.append(f"too large to certify and search unless --only names them (--only '*' does): {names}")
    if report.fail_on != "note":
        lines.append(f"fail-on: {report.fail_on}")
    return lines


def _suppressed(page: Page, rows: Sequence[FindingRow]) -> None:
    """Each suppression shows. Only what a baseline knows may be cut short."""

    def write(row: FindingRow) -> None:
        page.wrapped(f"{row.detector} on {row.subject}: {row.suppressed_because}")

    if not rows:
        return
    with page.section("Suppressed"):
        by_baseline = grouped(rows, lambda row: row.suppressed_because == IN_BASELINE)
        for row in by_baseline.get(False, []):
            write(row)
        for row in page.some(by_baseline.get(True, []), 5):
            write(row)


def _gaps(page: Page, gaps: Sequence[ChoiceRow]) -> None:
    if gaps:
        with page.section("Not searched to the end"):
            for reason, rows in page.some(list(grouped(gaps, lambda row: row.reason).items()), 8):
                page.wrapped(f"{page.listed([row.subject for row in rows], 3)}: {reason}")


def _ending(page: Page, heading: str, report: AnalysisReport | Difference, last_line: str) -> None:
    with page.section(heading):
        for line in scope_lines(report):
            page.wrapped(line)
    page.gap()
    for problem in report.problems:
        page.wrapped(f"Lacking: {problem}")
    page.line((style_of(report), last_line))


def findings_line(report: AnalysisReport) -> str:
    levels = Counter[str](row.severity for row in report.findings)
    found = ", ".join([counted(levels[level], level) for level in SEVERITIES if levels[level]])
    silenced = f" ({len(report.suppressed):,} suppressed)" if report.suppressed else ""
    coverage = Counter(row.status for row in report.choices if row.choice != "(create)")
    searched = ", ".join([f"{count:,} {status}" for status, count in sorted(coverage.items())])
    choices = counted(coverage.total(), "choice") + (f": {searched}" if searched else "")
    return f"{found or 'No findings'}{silenced} in {choices}{_limits(report)}"


def write_analysis(page: Page, report: AnalysisReport) -> None:
    title(page, report)
    for row in report.findings:
        finding(page, row)
    _suppressed(page, report.suppressed)
    _gaps(page, [row for row in report.choices if row.status == "incomplete"])
    assets(page, report.assets, ())
    _ending(page, "Searched", report, findings_line(report))


def _changes(page: Page, heading: str, changes: Sequence[Change], most: int) -> None:
    if changes:
        with page.section(heading):
            for each in page.some(changes, most):
                name = "" if each.name == "choice" else f"{each.name} of "
                page.wrapped(
                    f"{name}{each.subject}: {each.old or 'absent':.200} -> {each.new or 'absent':.200}"
                )


def difference_line(report: Difference) -> str:
    proofs = f"{counted(len(report.lost), 'proof')} lost, {len(report.gained):,} gained"
    findings = f"{counted(len(report.new_findings), 'new finding')}, {len(report.fixed_findings):,} fixed"
    parts = [proofs, findings + (f", {len(report.suppressed):,} suppressed" if report.suppressed else "")]
    if wider := {choice for change in report.policy_changes if change.wider for choice in change.choices}:
        parts.append(f"a wider policy for {counted(len(wider), 'choice')}")
    if report.removed_assets:
        parts.append(f"{counted(len(report.removed_assets), 'asset')} removed")
    if unsearched := {row.subject for row in (*report.gaps, *report.unsearched)}:
        parts.append(f"{counted(len(unsearched), 'choice')} not searched to the end")
    if report.too_large:
        parts.append(f"{counted(len(report.too_large), 'large choice')} compared by behaviour alone")
    return "; ".join(parts + behaviour_parts(report.behaviour)) + _limits(report)


def write_difference(page: Page, report: Difference) -> None:
    page.line(
        ("title", f"{report.old} -> {report.package}"),
        f"  package id {report.old.id[:16]} -> {report.package.id[:16]}",
    )
    sheet.write_changes(page, "Policy", report.command, report.policy_changes)
    write_behaviour(page, report.behaviour)
    for claim in page.some(violations(report.counterexamples), 3):
        violation(page, claim)
    for row in report.new_findings:
        finding(page, row)
    _changes(page, "Proofs lost", report.lost, 50)
    _changes(page, "Proofs gained", report.gained, 10)
    _changes(page, "Other verdicts", report.changed, 10)
    for heading, rows in (
        ("Findings fixed", report.fixed_findings),
        ("Findings not searched for again", report.unsearched),
    ):
        if rows:
            with page.section(heading):
                for row in rows:
                    page.wrapped(f"{row.detector} on {row.subject}: {row.message}")
    _suppressed(page, report.suppressed)
    _gaps(page, report.gaps)
    _changes(page, "Templates and choices", report.choices, 30)
    _changes(page, "Controllers and signatories", report.controllers, 30)
    if report.new_assets or report.removed_assets:
        with page.section("Assets"):
            for sign, changed in (("removed", report.removed_assets), ("new", report.new_assets)):
                for asset in changed:
                    page.wrapped(f"{sign}: {asset.declaration}")
    _ending(page, "Assumed", report, difference_line(report))


def write_replay(page: Page, report: ReplayReport) -> None:
    title(page, report)
    for line in report.assumptions:
        page.wrapped(line)
    for run in report.runs:
        page.gap()
        outcome = ("error", "reproduces") if run.reproduces else ("proved", "does not reproduce")
        if run.reason:
            outcome = ("unknown", "cannot be run")
        with page.under(outcome, ("title", f": {run.name} on {run.subject}")):
            if run.reason:
                page.wrapped(run.reason)
            if run.history:
                page.line(f"Its history from an empty ledger {run.history}.")
            if run.replay:
                tell(page, run.replay)
            elif not run.reason:
                page.line("it starts from a contract that can no longer be created")
    page.gap()
    again = sum(run.reproduces for run in report.runs)
    unfit = sum(run.reason is not None for run in report.runs)
    said = f"{again:,} of {counted(len(report.runs), 'counterexample')} reproduced"
    said += f"; {unfit:,} cannot be run on these packages" if unfit else ""
    page.line((style_of(report), said if report.runs else "The report has no counterexample to run"))
