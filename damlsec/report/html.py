"""One page with no script and no link to anything outside it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from damlsec.report import overview, sheet, text_versions
from damlsec.report.diagrams import powers, sequence
from damlsec.report.excerpts import excerpt
from damlsec.report.model import Report
from damlsec.report.outcomes import style_of
from damlsec.report.page import counted, grouped, plain
from damlsec.report.ranks import reach_of
from damlsec.report.text_claims import (
    awaits_consent,
    changes_title,
    consent_line,
    on_sheet,
    provisos,
    standing,
    status_line,
    trivially,
    violations,
)
from damlsec.report.text_findings import difference_line, findings_line, scope_lines
from damlsec.report.text_stories import history_lines
from damlsec.report.text_upgrades import new_input_words, why_unmet
from damlsec.report.upshots import flat, outcome


def _by(rows: Sequence[Any], *names: str) -> list[list[Any]]:
    """Groups in the order of their first rows."""
    return list(grouped(rows, lambda row: tuple([getattr(row, name) for name in names])).values())


def _text(value: object) -> object:
    return value if isinstance(value, Markup) else plain(str(value).expandtabs())


def page(reports: Sequence[Report]) -> str:
    environment = Environment(
        loader=PackageLoader("damlsec.report"),
        autoescape=True,
        finalize=_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    functions = (
        changes_title,
        consent_line,
        new_input_words,
        on_sheet,
        violations,
        counted,
        difference_line,
        excerpt,
        flat,
        outcome,
        powers,
        provisos,
        trivially,
        findings_line,
        history_lines,
        reach_of,
        scope_lines,
        sequence,
        standing,
        status_line,
        style_of,
        why_unmet,
    )
    environment.globals |= {function.__name__: function for function in functions} | {
        "overview": overview,
        "by": _by,
        "sheet": sheet,
        "versions": text_versions,
    }
    environment.tests["awaits"] = awaits_consent
    return environment.get_template("page.html").render(reports=reports)
