"""Earlier JSON reports: as baselines of what is known, and as counterexamples to replay."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from damlsec import files, json_text
from damlsec.errors import BadInput
from damlsec.report.model import SCHEMA, AnalysisReport, ClaimsReport

IN_BASELINE = "it is in the baseline"
_GRAVITY = {"violated": 2, "unknown": 1, "bounded": 1}
_SEVERITY = {"error": 2, "warning": 1}
_LABELS = ("package", "template", "choice")
_NEEDED = {
    "findings": ("id", "detector", "severity", *_LABELS),
    "suppressed": ("id", "detector", "severity", *_LABELS),
    "choices": ("status", *_LABELS),
    "claims": ("id", "name", "verdict", *_LABELS),
}


@dataclass(frozen=True, slots=True)
class Earlier:
    """The reports in one file."""

    path: Path
    reports: list[dict[str, Any]]

    @staticmethod
    def read(path: Path) -> Earlier:
        try:
            document = json_text.parse(files.read(path, 512 << 20))
        except (ValueError, RecursionError):
            raise BadInput(f"{path}: not JSON; make a report with --format json") from None
        is_ours = isinstance(document, dict) and document.get("schema") == SCHEMA
        reports = document.get("reports", [document]) if is_ours else None
        if not isinstance(reports, list) or not all(isinstance(each, dict) for each in reports):
            raise BadInput(f"{path}: not a DamlSec report of schema {SCHEMA}")
        return Earlier(path, reports)

    def has(self, table: str) -> bool:
        return any(table in report for report in self.reports)

    def require(self, table: str, command: str) -> None:
        if not self.has(table):
            raise BadInput(f"{self.path}: not a report of `{command}`, since it has no {table}")
        for each in _NEEDED:
            self.rows(each)

    def rows(self, table: str) -> list[dict[str, Any]]:
        def is_row(row: Any) -> bool:
            return isinstance(row, dict) and all(isinstance(row.get(key), str) for key in _NEEDED[table])

        tables = [report.get(table, []) for report in self.reports if report.get("command") != "diff"]
        if not all(isinstance(rows, list) and all(map(is_row, rows)) for rows in tables):
            raise BadInput(f"{self.path}: its {table} are malformed")
        return [row for rows in tables for row in rows]


def new_findings(report: AnalysisReport, baseline: Earlier) -> AnalysisReport:
    """A finding that has become more severe is new."""
    inherited = [row for row in baseline.rows("suppressed") if row.get("suppressed_because") == IN_BASELINE]
    known = {row["id"]: _SEVERITY.get(row["severity"], 0) for row in baseline.rows("findings") + inherited}
    gaps = {tuple(map(row.get, _LABELS)) for row in baseline.rows("choices") if row["status"] == "incomplete"}
    choices = [
        replace(row, known=row.status == "incomplete" and (row.package, row.template, row.choice) in gaps)
        for row in report.choices
    ]
    return replace(report, choices=tuple(choices)).silencing(
        lambda f: IN_BASELINE if known.get(f.id, -1) >= _SEVERITY.get(f.severity, 0) else None
    )


def new_gaps(report: ClaimsReport, baseline: Earlier) -> ClaimsReport:
    """A gap that has become graver is new. The status stays what it is."""
    known: dict[str, int] = {}
    for row in baseline.rows("claims"):
        if row.get("passes") is False:
            known[row["id"]] = max(known.get(row["id"], 0), _GRAVITY.get(row["verdict"], 0))
    claims = [
        replace(row, known=not row.passes and known.get(row.id, -1) >= _GRAVITY.get(row.verdict, 0))
        for row in report.claims
    ]
    return replace(report, claims=tuple(claims))
