"""Reports in each format."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from damlsec.report import text_inspection
from damlsec.report.model import (
    SCHEMA,
    AnalysisReport,
    ClaimsReport,
    Difference,
    Inspection,
    ReplayReport,
    Report,
)
from damlsec.report.page import Page, without_log_commands


def _plain(row: Any) -> dict[str, Any]:
    return {each.name: getattr(row, each.name) for each in fields(row)}


def json_line(document: object) -> str:
    return without_log_commands(json.dumps(document, default=_plain), lambda c: f"\\u{ord(c):04x}") + "\n"


def as_json(reports: Sequence[Report]) -> str:
    """Several reports are listed under `reports`."""
    document = reports[0] if len(reports) == 1 else {"schema": SCHEMA, "reports": reports}
    return json_line(document)


def _write(page: Page, report: Report) -> None:
    """Only `inspect` can do without the evaluator, which takes longer to import than a DAR to read."""
    if isinstance(report, Inspection):
        return text_inspection.write(page, report)
    from damlsec.report import text_claims, text_findings

    writers: dict[type, Callable[[Page, Any], None]] = {
        ClaimsReport: text_claims.write,
        AnalysisReport: text_findings.write_analysis,
        Difference: text_findings.write_difference,
        ReplayReport: text_findings.write_replay,
    }
    return writers[type(report)](page, report)


def as_text(reports: Sequence[Report], verbose: bool = False) -> str:
    """With ANSI colours, which `click.unstyle` removes."""
    page = Page(verbose)
    for report in reports:
        page.gap()
        _write(page, report)
    if len(reports) > 1 and not isinstance(reports[0], Inspection):
        from damlsec.report import text_findings

        with page.section("In all"):
            for each in reports:
                names = ", ".join(map(str, (each.package, *each.given)))
                if isinstance(each, ClaimsReport):
                    page.line((each.status, f"{each.status:<12}"), names)
                elif isinstance(each, AnalysisReport):
                    page.line(f"{'analysed':<12}{names}: {text_findings.findings_line(each)}")
    return str(page)


def as_sarif(reports: Sequence[Report]) -> str:
    from damlsec.report.sarif import sarif

    return json_line(sarif(reports))


def as_html(reports: Sequence[Report]) -> str:
    """In ASCII, so that no pipe's encoding can spoil it."""
    from damlsec.report.html import page

    text = page(reports).encode("ascii", "xmlcharrefreplace").decode()
    return without_log_commands(text, lambda c: f"&#{ord(c)};")


def as_daml(reports: Sequence[Report]) -> str:
    from damlsec.report.scripts.module import module

    return module(reports)


DOCUMENTS = {"daml": as_daml, "json": as_json, "sarif": as_sarif, "html": as_html}
