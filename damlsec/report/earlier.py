"""Reading an earlier JSON report, to use as a baseline or to replay."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from damlsec import files, json_text
from damlsec.errors import BadInput
from damlsec.report.model import SCHEMA

Row = dict[str, Any]
_MAX_BYTES = 512 << 20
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
    reports: list[Row]

    @staticmethod
    def read(path: Path) -> Earlier:
        try:
            document = json_text.parse(files.read(path, _MAX_BYTES))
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
        """Refuse the report of another command, and one with malformed rows."""
        if not self.has(table):
            raise BadInput(f"{self.path}: not a report of `{command}`, since it has no {table}")
        for each in _NEEDED:
            self.rows(each)

    def excluded(self) -> list[str]:
        """The templates that its findings were made without. Claims are about all of them."""
        lists = [] if self.has("claims") else [report.get("excluded") for report in self.reports]
        return [str(name) for names in lists if isinstance(names, list) for name in names]

    def broken_claims(self) -> set[str]:
        """The names of the claims that its counterexamples break."""
        rows = [
            row for table in ("claims", "findings") for row in self.rows(table) if row.get("counterexample")
        ]
        return {str(row.get("name") or row.get("key")) for row in rows}

    def rows(self, table: str) -> list[Row]:
        """One table's rows from all the reports. Each gets the `generator` of its report."""

        def is_row(row: Any) -> bool:
            return isinstance(row, dict) and all(isinstance(row.get(key), str) for key in _NEEDED[table])

        found = []
        for report in self.reports:
            rows = [] if report.get("command") == "diff" else report.get(table, [])
            if not (isinstance(rows, list) and all(map(is_row, rows))):
                raise BadInput(f"{self.path}: its {table} are malformed")
            found += [row | {"generator": report.get("generator")} for row in rows]
        return found
