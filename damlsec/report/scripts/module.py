"""The Daml module with a test for each history of some reports."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from damlsec.report.model import AnalysisReport, ClaimRow, ClaimsReport, FindingRow, Report
from damlsec.report.ranks import rank

NAME = "DamlSecHistories"


def _comment(text: str) -> str:
    """Whatever a package has put in the text, it stays on its line."""
    return "-- " + re.sub(r"[^ -~]", "?", text)


def _bugs(reports: Sequence[Report]) -> Iterator[tuple[str, str, FindingRow | ClaimRow]]:
    for report in reports:
        if isinstance(report, AnalysisReport):
            yield from [(row.detector, row.message, row) for row in report.findings if row.severity != "note"]
        elif isinstance(report, ClaimsReport):
            broken = [row for row in report.claims if row.required and row.counterexample]
            yield from [
                (row.name, (row.shows_harm and row.harm) or "The claim is violated.", row)
                for row in sorted(broken, key=rank)
            ]


def module(reports: Sequence[Report]) -> str:
    imports, body, names = set[str](), list[str](), Counter[str]()
    for kind, message, row in _bugs(reports):
        body += ["", _comment(f"{kind} on {row.subject}: {message}")]
        if row.history is None or row.history.script.reason:
            reason = row.history.script.reason if row.history else "no history was found"
            body.append(_comment(f"It has no test, since {reason}."))
            continue
        name = "_".join(re.findall(r"[A-Za-z0-9]+", f"test {kind} {row.subject.partition(':')[2]}"))
        names[name] += 1
        imports.update(row.history.script.imports)
        body.append(_comment(f"Who must act: {row.history.words}."))
        body.append(name + f"'{names[name]}" * (names[name] > 1) + " = script $ do")
        body += [f"  {line}" for line in row.history.script.statements]
    head = [_comment("Written by DamlSec, and not compiled. Each test fails until its bug is fixed.")]
    head += [f"module {NAME} where", "", "import Daml.Script"]
    return "\n".join([*head, *[f"import qualified {each}" for each in sorted(imports)], *body, ""])
