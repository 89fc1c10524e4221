"""What older versions leave open, in words for a terminal and for a page alike."""

from __future__ import annotations

from damlsec.report.model import ClaimRow, ClaimsReport
from damlsec.report.page import Page

TITLE = "What older versions leave open"


def named(report: ClaimsReport, row: ClaimRow) -> str:
    """A choice, with its version if the world has others."""
    versions = {each.version for each in report.packages if each.name == row.package}
    return row.subject + f" in {row.version}" * (len(versions) > 1)


def unvet_lines(report: ClaimsReport) -> list[str]:
    if not report.unvet:
        return []
    gone = {(each.package.name, each.package.version) for each in report.unvet}
    remaining = [
        row
        for row in report.claims
        if row.required
        and not row.passes
        and row.verdict != "conditional"
        and (row.package, row.version) not in gone
    ]
    names = ", ".join([str(each.package) for each in report.unvet])
    lines = [f"For the policy to hold, unvet {names}, and certify the rest again."]
    lines += [
        f"{each.package} is also part of {', '.join(map(str, each.needed_by))}, which must go with it."
        for each in report.unvet
        if each.needed_by
    ]
    return lines + [
        f"That may not be enough: {named(report, row)} does not pass either." for row in remaining[:1]
    ]


def write_versions(page: Page, report: ClaimsReport) -> None:
    if not report.exposures:
        return
    with page.section(TITLE):
        for row in page.some(report.exposures, 12):
            page.wrapped(f"{row.subject}: {row.words}")
        for line in unvet_lines(report):
            page.wrapped(line, style="error")
