"""What several reports say of the package itself, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from damlsec.report.model import AssetRow, FieldRow, Report
from damlsec.report.page import Page, grouped


def title(page: Page, report: Report) -> None:
    package = report.package
    page.line(("title", str(package)), f"  Daml-LF {package.lf}, package id {package.id[:16]}")
    if report.given:
        page.wrapped(f"in one world with {', '.join(map(str, report.given))}")


def assets(page: Page, rows: Sequence[AssetRow], others: Sequence[FieldRow]) -> None:
    with page.section("Assets"):
        for first, *rest in grouped(rows, lambda row: row.group).values():
            page.wrapped(first.declaration)
            with page.under():
                for row in rest:
                    page.wrapped(f"also held in {row.declaration}")
        if not rows:
            page.line("none found, so nothing is claimed about value")
        if names := list(dict.fromkeys(f"{row.template}.{row.field}" for row in others)):
            page.wrapped(f"Numbers not taken for assets: {page.listed(names, 8)}")
