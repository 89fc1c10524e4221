"""Baselines: which of today's findings and gaps an earlier report already has."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from damlsec.claims.builtin import BUILT_INS, REQUIRED
from damlsec.detectors.analysis import reproduces
from damlsec.detectors.findings import Options
from damlsec.detectors.sightings import RULE
from damlsec.drafting.session import GuessingPlan
from damlsec.engine.commands.codec import Json
from damlsec.report.causes import has_same_cause
from damlsec.report.earlier import Earlier, Row
from damlsec.report.model import (
    IN_BASELINE,
    LEVELS,
    AnalysisReport,
    ChoiceRow,
    ClaimRow,
    ClaimsReport,
    FindingRow,
)
from damlsec.report.naming import about
from damlsec.report.page import grouped
from damlsec.verification.judging import granted_for, refutes
from damlsec.verification.plan import Plan
from damlsec.version import VERSION

_PACKAGE_ID = re.compile(r"#[0-9a-f]+")


def _texts(row: Row, key: str) -> set[Any]:
    value = row.get(key)
    return {each for each in value if isinstance(each, str)} if isinstance(value, list | tuple) else set()


def _has_same_cause(plan: GuessingPlan, options: Options, old: Row, new: FindingRow) -> bool:
    return has_same_cause(plan, old, new, lambda run: reproduces(plan, new.detector, run, options, new.key))


def is_same_finding(plan: GuessingPlan, options: Options, old: Row, new: FindingRow) -> bool:
    """Of two findings of one kind on one choice: whether the new one is the old one, and no worse."""
    if old["severity"] not in LEVELS[LEVELS.index(new.severity) :]:
        return False
    if not set(new.repeated_in) <= _texts(old, "also"):
        return False
    if old.get("generator") == VERSION and old.get("message") != new.message:
        return False
    if new.detector == RULE and str(old.get("property")).split() != new.property.split():
        return False
    return _has_same_cause(plan, options, old, new)


def is_same_gap(old: Row, new: ChoiceRow) -> bool:
    """Of two searches of one choice: whether both are incomplete, and the new one no more so."""
    if not old["status"] == new.status == "incomplete":
        return False
    if new.undecided:
        return set(new.undecided) <= _texts(old, "undecided")
    # A package goes by `name#id` where its name is ambiguous, and the id changes with each build.
    return _PACKAGE_ID.sub("", str(old.get("reason"))) == _PACKAGE_ID.sub("", str(new.reason))


def new_findings(
    plan: GuessingPlan, options: Options, report: AnalysisReport, baseline: Earlier
) -> AnalysisReport:
    """The report with what the baseline knows moved to `suppressed`, and its known gaps marked."""
    inherited = [row for row in baseline.rows("suppressed") if row.get("suppressed_because") == IN_BASELINE]
    by_id = grouped(baseline.rows("findings") + inherited, lambda row: row["id"])
    by_choice = grouped(
        baseline.rows("choices"), lambda row: (row["package"], row["template"], row["choice"])
    )

    violated = [row for row in baseline.rows("claims") if row["verdict"] == "violated"]
    by_claim = grouped(violated, lambda row: (row["package"], row["template"], row["choice"], row["name"]))

    def is_known(new: FindingRow) -> bool:
        """A broken claim is known from the claims of `certify` too."""
        if any(is_same_finding(plan, options, old, new) for old in by_id.get(new.id, ())):
            return True
        if new.detector != RULE or new.key not in BUILT_INS:
            return False
        claims = by_claim.get((new.package, new.template, new.choice, new.key), ())
        return any(_has_same_cause(plan, options, old, new) for old in claims)

    def marked(new: ChoiceRow) -> ChoiceRow:
        earlier = by_choice.get((new.package, new.template, new.choice), ())
        return replace(new, known=any(is_same_gap(old, new) for old in earlier))

    found = grouped(report.findings, is_known)
    return replace(
        report,
        choices=tuple(map(marked, report.choices)),
        findings=tuple(found.get(False, ())),
        suppressed=tuple([replace(row, suppressed_because=IN_BASELINE) for row in found.get(True, ())]),
    )


def _breaks(plan: Plan, row: ClaimRow, run: Json) -> bool:
    subject = row.package, row.template, row.choice, row.interface, row.version
    entries = [entry for entry in plan.subjects if about(plan.world, entry) == subject]
    claims = [claim for entry in entries for claim in plan.claims(entry) if claim.name == row.name]
    return any(refutes(plan, claim, run, granted_for(plan, claim)) for claim in claims)


def is_same_claim_gap(plan: Plan, old: Row, new: ClaimRow) -> bool:
    """Of two rows of one claim on one choice: whether the new one fails as the old one did, or less badly."""
    if old.get("passes") is not False:
        return False
    if new.origin != "built-in" and str(old.get("text")).split() != new.text.split():
        return False
    if old["verdict"] == "violated":
        return has_same_cause(plan, old, new, lambda run: _breaks(plan, new, run))
    if new.verdict == "violated":
        return False
    if new.verdict == "conditional":
        return old["verdict"] != "conditional" or set(new.ungranted) <= _texts(old, "ungranted")
    if new.verdict == "unknown":
        why = old.get("reason")
        return isinstance(why, dict) and new.reason is not None and why.get("kind") == new.reason.kind
    return old["verdict"] in (new.verdict, "unknown")


def new_gaps(plan: Plan, report: ClaimsReport, baseline: Earlier) -> ClaimsReport:
    """The report with the gaps that the baseline knows marked. The status stays what it is."""
    by_id = grouped(baseline.rows("claims"), lambda row: row["id"])

    broken = [
        row for row in baseline.rows("claims") if row["verdict"] == "violated" and row["name"] in REQUIRED
    ]
    of_other_releases = [row for row in broken if row.get("generator") != VERSION]
    by_choice = grouped(of_other_releases, lambda row: (row["package"], row["template"], row["choice"]))

    def is_known(new: ClaimRow) -> bool:
        """Another release may have filed the same run under another of the required claims."""
        earlier = list(by_id.get(new.id, ()))
        if new.name in REQUIRED and new.verdict == "violated":
            earlier += by_choice.get((new.package, new.template, new.choice), ())
        return not (new.passes or new.on_draft) and any(is_same_claim_gap(plan, old, new) for old in earlier)

    return replace(report, claims=tuple([replace(row, known=is_known(row)) for row in report.claims]))
