"""SARIF 2.1.0, for code scanning and editors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from damlsec.report.model import (
    IN_BASELINE,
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
from damlsec.report.ranks import rank, reach_of
from damlsec.report.text_claims import status_line
from damlsec.report.text_findings import scope_lines
from damlsec.report.text_stories import describe
from damlsec.version import VERSION

Json = dict[str, Any]
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# In a SARIF message, brackets make links and braces make placeholders.
_LITERALLY = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def _message(text: str) -> Json:
    return {"text": plain(text).translate(_LITERALLY)}


def _location(place: Place) -> Json:
    region = {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }
    return {"physicalLocation": {"artifactLocation": {"uri": quote(place.file)}, "region": region}}


def _flow(events: Sequence[Event], place: Place, depth: int) -> Iterator[Json]:
    for event in events:
        here = event.location or place
        yield {"location": _location(here) | {"message": _message(describe(event))}, "nestingLevel": depth}
        yield from _flow(event.children, here, depth + 1)


def _code_flow(title: str, story: Story, place: Place) -> Json:
    def told(text: str, where: Place | None = None) -> Json:
        return {"location": _location(where or place) | {"message": _message(text)}}

    steps = [told(f"on the ledger: {each.id} {each.payload}") for each in story.contracts]
    for step in story.steps:
        steps.append(told(f"submitted by {', '.join(step.actors)} at {step.time}: {step.command}"))
        steps += _flow(step.tree, place, 1)
        steps += [told(f"it fails: {step.failure}", step.failed_at)] if step.failure else []
    return {"message": _message(title), "threadFlows": [{"locations": steps}]}


def _evidence(row: FindingRow | ClaimRow) -> Json:
    """The counterexample and its history, and what ranks the result."""
    if not (row.counterexample and row.replay):
        return {}
    flows = [_code_flow("The counterexample", row.replay, _place(row))]
    if row.history:
        flows.append(_code_flow("From an empty ledger", row.history.replay, _place(row)))
    facts = {"who": row.history and row.history.who, "noHistory": row.no_history, "atStake": row.at_stake}
    return {"codeFlows": flows, "properties": {name: fact for name, fact in facts.items() if fact}}


def _place(row: FindingRow | ClaimRow) -> Place:
    """Code scanning refuses a result with no location, so the start of the module stands in for one."""
    module = row.template.partition(":")[0]
    return row.location or Place(f"{module.replace('.', '/')}.daml", 1, 1, 1, 1)


def _result(row: FindingRow | ClaimRow, rule: str, level: str, text: str) -> Json:
    return {
        "ruleId": rule,
        "level": level,
        "message": _message(f"{row.subject}: {text.removesuffix('.')}. {reach_of(row)}".strip()),
        "locations": [_location(_place(row)) | {"logicalLocations": [_logical(row)]}],
        "partialFingerprints": {"damlsec/v1": row.id},
        **_evidence(row),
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
    return (
        f"{row.name} is {row.verdict}" + (f": {why}" if why else "") + (f". {row.harm}" if row.harm else "")
    )


@dataclass
class _Log:
    """`warnings` say what is incomplete, and `notes` what was left out on purpose."""

    rules: dict[str, Json] = field(default_factory=dict)
    results: list[Json] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_findings(self, report: AnalysisReport) -> None:
        for row in report.findings:
            self.rules.setdefault(row.detector, _rule(row.detector, _summary(row.detector), row.fix))
            self.results.append(_result(row, row.detector, row.severity, row.message))
        gaps = [row for row in report.choices if row.status == "incomplete"]
        self.warnings += [*[f"{row.subject} is incomplete: {row.reason}" for row in gaps], *report.problems]
        self.notes += scope_lines(report)
        for row in report.suppressed:
            self.notes.append(f"{row.detector} on {row.subject} is suppressed: {row.suppressed_because}")

    def add_claims(self, report: ClaimsReport) -> None:
        gaps = [row for row in report.claims if row.required and not row.passes]
        for row in sorted(gaps, key=lambda row: (row.verdict != "violated", rank(row))):
            if row.on_draft:
                continue
            if row.known:
                self.notes.append(f"{row.name} on {row.subject} is suppressed: {IN_BASELINE}")
                continue
            name, level = f"claim/{row.name}", "error" if row.verdict == "violated" else "warning"
            advice = "Run damlsec certify for the details."
            self.rules.setdefault(name, _rule(name, " ".join(row.text.split()), advice))
            self.results.append(_result(row, name, level, _gap(row)))
        if report.status == "conditional" and all(row.on_draft for row in gaps):
            self.notes.append(f"{report.package} keeps to its drafted policy, which no spec grants")
        elif report.status != "accepted":
            self.warnings += [f"{report.package} is {report.status}: {status_line(report)}", *report.problems]
        self.notes += [*report.assumptions, *report.notes]


def sarif(reports: Sequence[Report]) -> Json:
    """One run. Its results are the findings, and the required claims that do not pass.

    Code scanning ignores SARIF's suppressions, so what is silenced is a notification and not a result.
    """
    log = _Log()
    for report in reports:
        if isinstance(report, AnalysisReport):
            log.add_findings(report)
        elif isinstance(report, ClaimsReport):
            log.add_claims(report)
    notices = [
        {"level": level, "message": _message(text)}
        for level, texts in (("warning", log.warnings), ("note", log.notes))
        for text in dict.fromkeys(texts)
    ]
    is_rejected = any(isinstance(each, ClaimsReport) and each.status == "rejected" for each in reports)
    invocation = {"executionSuccessful": not is_rejected, "toolExecutionNotifications": notices}
    driver = {"name": "DamlSec", "version": VERSION, "rules": list(log.rules.values())}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [invocation],
        "results": log.results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
