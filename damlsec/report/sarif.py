"""SARIF 2.1.0, for code scanning and editors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from damlsec.report.model import (
    About,
    AnalysisReport,
    ClaimRow,
    ClaimsReport,
    Event,
    FindingRow,
    Place,
    Report,
    Story,
)
from damlsec.report.page import plain
from damlsec.report.text_claims import status_line
from damlsec.report.text_stories import describe
from damlsec.version import VERSION

Json = dict[str, Any]
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# In a SARIF message, brackets make links and braces make placeholders.
_LITERALLY = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def _message(text: str) -> Json:
    return {"text": plain(text).translate(_LITERALLY)}


def _location(place: Place | None) -> Json:
    if place is None:
        return {}
    region = {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }
    return {"physicalLocation": {"artifactLocation": {"uri": quote(place.file)}, "region": region}}


def _flow(events: Sequence[Event], place: Place | None, depth: int) -> Iterator[Json]:
    for event in events:
        here = event.location or place
        yield {"location": _location(here) | {"message": _message(describe(event))}, "nestingLevel": depth}
        yield from _flow(event.children, here, depth + 1)


def _code_flows(story: Story | None, place: Place | None) -> Json:
    if story is None:
        return {}

    def told(text: str, where: Place | None = None) -> Json:
        return {"location": _location(where or place) | {"message": _message(text)}}

    steps = [told(f"on the ledger: {each.id} {each.payload}") for each in story.contracts]
    for step in story.steps:
        steps.append(told(f"submitted by {', '.join(step.actors)} at {step.time}: {step.command}"))
        steps += _flow(step.tree, place, 1)
        steps += [told(f"it fails: {step.failure}", step.failed_at)] if step.failure else []
    return {"codeFlows": [{"threadFlows": [{"locations": steps}]}]}


def _result(row: FindingRow | ClaimRow, rule: str, level: str, text: str, silenced: str | None) -> Json:
    return {
        "ruleId": rule,
        "level": level,
        "message": _message(f"{row.subject}: {text}"),
        "locations": [_location(row.location) | {"logicalLocations": [_logical(row)]}],
        "partialFingerprints": {"damlsec/v1": row.id},
        **({"suppressions": [{"kind": "external", "justification": plain(silenced)}]} if silenced else {}),
        **_code_flows(row.replay if row.counterexample else None, row.location),
    }


def _logical(row: About) -> Json:
    return {"fullyQualifiedName": f"{row.package}:{row.subject}", "kind": "function"}


def _rule(name: str, summary: str, advice: str) -> Json:
    return {
        "id": name,
        "shortDescription": _message(summary),
        "help": _message(advice),
        "properties": {"tags": ["security"]},
    }


def _summary(detector: str) -> str:
    from damlsec.detectors.registry import detectors

    return detectors()[detector].summary if detector in detectors() else "A rule of a spec is broken."


def _gap(row: ClaimRow) -> str:
    why = row.reason.message if row.reason else "; ".join([f"it needs {line}" for line in row.ungranted])
    return f"{row.name} is {row.verdict}" + (f": {why}" if why else "")


def sarif(reports: Sequence[Report]) -> Json:
    """One run. Its results are the findings, and the required claims that do not pass."""
    rules: dict[str, Json] = {}
    results, notices = [], []
    for report in reports:
        if isinstance(report, AnalysisReport):
            for f in (*report.findings, *report.suppressed):
                rules.setdefault(f.detector, _rule(f.detector, _summary(f.detector), f.fix))
                results.append(_result(f, f.detector, f.severity, f.message, f.suppressed_because))
            notices += [
                f"{c.subject} is incomplete: {c.reason}" for c in report.choices if c.status == "incomplete"
            ]
        elif isinstance(report, ClaimsReport):
            for row in [row for row in report.claims if row.required and not row.passes]:
                name, level = f"claim/{row.name}", "error" if row.verdict == "violated" else "warning"
                rules.setdefault(
                    name, _rule(name, " ".join(row.text.split()), "Run damlsec certify for the details.")
                )
                results.append(_result(row, name, level, _gap(row), "it is in the baseline" * row.known))
            if report.status != "accepted":
                notices += [f"{report.package} is {report.status}: {status_line(report)}", *report.problems]
    invocation = {
        "executionSuccessful": True,
        "toolExecutionNotifications": [{"level": "warning", "message": _message(text)} for text in notices],
    }
    driver = {"name": "DamlSec", "version": VERSION, "rules": list(rules.values())}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [invocation],
        "results": results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
