"""Reports in each format."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from damlsec.report import text_claims, text_inspection
from damlsec.report.model import SCHEMA, ClaimsReport, Inspection, Report
from damlsec.report.page import Page

_WRITERS: dict[type, Any] = {ClaimsReport: text_claims.write, Inspection: text_inspection.write}


def _plain(row: Any) -> dict[str, Any]:
    return {each.name: getattr(row, each.name) for each in fields(row)}


def as_json(reports: Sequence[Report]) -> str:
    """Several reports are listed under `reports`."""
    document = reports[0] if len(reports) == 1 else {"schema": SCHEMA, "reports": reports}
    return json.dumps(document, default=_plain) + "\n"


def as_text(reports: Sequence[Report], verbose: bool = False) -> str:
    """With ANSI colours, which `click.unstyle` removes."""
    page = Page(verbose)
    for report in reports:
        page.gap()
        _WRITERS[type(report)](page, report)
    return str(page)
