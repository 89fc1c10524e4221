"""Running the counterexamples of an earlier report again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from damlsec.detectors.analysis import reproduces
from damlsec.engine.limits import Unsupported
from damlsec.errors import BadInput
from damlsec.report.baselines import Earlier
from damlsec.report.model import Replayed, ReplayReport
from damlsec.report.naming import Sources, heading
from damlsec.report.stories import Narrator
from damlsec.verification.judging import granted_for, refutes
from damlsec.verification.plan import Plan
from damlsec.verification.scope import in_scope

Row = dict[str, Any]


def _shows_finding(plan: Plan, row: Row) -> bool:
    if row["detector"] == "rule" and not plan.rules:
        raise BadInput("the report has a broken rule; give its spec with --spec")
    return reproduces(plan, row["detector"], row["counterexample"])


def _breaks_claim(plan: Plan, row: Row) -> bool:
    subjects = [e for e in plan.subjects if (str(e.template), e.choice) == (row["template"], row["choice"])]
    claims = [claim for entry in subjects for claim in plan.claims(entry) if claim.name == row["name"]]
    if subjects and not claims and row.get("origin") != "built-in":
        raise BadInput(f"the report has the rule {row['name']}; give its spec with --spec")
    return any(refutes(plan, claim, row["counterexample"], granted_for(plan, claim)) for claim in claims)


def replay_report(plan: Plan, earlier: Earlier, sources: Sources) -> ReplayReport:
    """A run that no longer fits the packages does not reproduce."""
    if not earlier.has("claims"):
        earlier.require("findings", "analyze")
    narrator = Narrator(plan.session, sources, plan.assets)

    def again(row: Row, name: str, shows: Callable[[Plan, Row], bool]) -> Replayed:
        subject = row["package"], row["template"], row["choice"], None, ""
        try:
            story = narrator.story(row["counterexample"])
        except (BadInput, Unsupported) as fault:
            return Replayed(*subject, row["id"], name, False, str(fault), None)
        return Replayed(*subject, row["id"], name, shows(plan, row), None, story)

    def wanted(table: str) -> list[Row]:
        rows = [row for row in earlier.rows(table) if row.get("counterexample")]
        return [row for row in rows if in_scope(f"{row['template']}.{row['choice']}", plan.request.only)]

    runs = [again(row, row["detector"], _shows_finding) for row in wanted("findings")]
    runs += [again(row, row["name"], _breaks_claim) for row in wanted("claims")]
    return ReplayReport(*heading(plan.world, "replay", (), plan.request.only), runs=tuple(runs))
