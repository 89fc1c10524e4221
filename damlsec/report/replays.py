"""Running the counterexamples of an earlier report again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from damlsec.claims.builtin import BUILT_INS
from damlsec.claims.claim import Claim
from damlsec.detectors.analysis import reproduces
from damlsec.detectors.findings import Options
from damlsec.detectors.sightings import RULE, broken_message
from damlsec.detectors.stand_ins import plan_for
from damlsec.detectors.stored_runs import starts_from_forbidden_contract
from damlsec.drafting.session import GuessingPlan
from damlsec.engine.commands.codec import Json
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import BadInput
from damlsec.histories.forwards import after_set_up
from damlsec.report.claims import granted_lines
from damlsec.report.earlier import Earlier, Row
from damlsec.report.model import MAX_BOUND, Replayed, ReplayReport
from damlsec.report.naming import Sources, heading
from damlsec.report.stories import Narrator
from damlsec.verification.judging import granted_for, refutes
from damlsec.verification.scope import in_scope


class _CannotTell(Exception):
    """A run fits the packages, but what it should break is not at hand."""


def _breaks(plan: GuessingPlan, row: Row, is_meant: Callable[[Claim], bool], is_rule: bool) -> bool:
    """Whether a row's run breaks the claim that the row is about."""
    subjects = [e for e in plan.subjects if (str(e.template), e.choice) == (row["template"], row["choice"])]
    claims = [claim for entry in subjects for claim in plan.claims(entry) if is_meant(claim)]
    if not claims and is_rule:
        raise BadInput(f"the report has a broken rule on {_subject(row)}; give its spec with --spec")
    if not claims:
        raise _CannotTell("the claim is not made of this choice now; give the options that the report had")
    return any(refutes(plan, claim, row["counterexample"], granted_for(plan, claim)) for claim in claims)


def _shows(plan: GuessingPlan, options: Options, row: Row) -> bool:
    if "verdict" in row:
        return _breaks(plan, row, lambda claim: claim.name == row["name"], row.get("origin") != "built-in")
    if row["detector"] == RULE:
        is_rule = row.get("message") not in [broken_message(name) for name in BUILT_INS]
        return _breaks(plan, row, lambda claim: broken_message(claim.name) == row.get("message"), is_rule)
    return reproduces(plan, row["detector"], row["counterexample"], options)


def _ending_of(plan: GuessingPlan, history: Any) -> Json | None:
    match history:
        case {"run": {"contracts": [], "commands": list(commands)}, "set_up": int(n)} if (
            0 <= n < len(commands)
        ):
            return after_set_up(plan_for(plan, history["run"]).session.program, history["run"], n)
    raise BadInput("a history is malformed")


def _subject(row: Row) -> str:
    return f"{row['template']}.{row['choice']}"


def _require_policy(plan: GuessingPlan, earlier: Earlier) -> None:
    """A new draft would permit what broke a committed policy, and the run would then pass for mended."""
    had_one = any(each.get("command") == "certify" and each.get("policy_changes") for each in earlier.reports)
    if had_one and not plan.verifiers.is_policy:
        raise BadInput("the report's runs break a policy; give that policy with --spec")


def replay_report(plan: GuessingPlan, options: Options, earlier: Earlier, sources: Sources) -> ReplayReport:
    """A run that does not fit the packages gets a reason, since it shows neither the bug nor a fix."""
    earlier.require(*(("claims", "certify") if earlier.has("claims") else ("findings", "analyze")))
    _require_policy(plan, earlier)
    narrator = Narrator(plan.session, sources, plan.assets)
    bounds = [each["bound"] for each in earlier.reports if type(each.get("bound")) is int]
    options = replace(options, bound=min(max(options.bound, 1, *bounds), MAX_BOUND))

    def again(row: Row, name: str) -> Replayed:
        result = partial(Replayed, row["package"], row["template"], row["choice"], None, "", row["id"], name)
        try:
            if starts_from_forbidden_contract(plan.session.program, row["counterexample"]):
                return result(False, None, None)
            story = narrator.story(row["counterexample"])
        except (BadInput, Unsupported) as fault:
            return result(False, str(fault), None)
        if not story.steps:
            return result(False, "the run has no command", None)
        try:
            return result(_shows(plan, options, row), None, story)
        except (_CannotTell, Unsupported) as fault:
            return result(False, str(fault), story)

    def with_history(row: Row, name: str) -> Replayed:
        """A fix may break the set-up and leave the counterexample, or the other way round."""
        run = again(row, name)
        if run.reason or not row.get("history"):
            return run
        try:
            ending = _ending_of(plan, row["history"])
            if ending is None or not _shows(plan, options, row | {"counterexample": ending}):
                return replace(run, history="does not reproduce")
            story = narrator.story(row["history"]["run"])
        except (BadInput, _CannotTell, Unsupported):
            return replace(run, history="cannot be run")
        return replace(run, reproduces=True, replay=story, history="reproduces")

    def wanted(table: str) -> list[Row]:
        rows = [row for row in earlier.rows(table) if row.get("counterexample")]
        return [row for row in rows if in_scope(_subject(row), plan.request.only)]

    runs = [with_history(row, row["detector"]) for row in wanted("findings")]
    runs += [with_history(row, row["name"]) for row in wanted("claims")]
    return ReplayReport(
        *heading(plan.world, "replay", granted_lines(plan), plan.request.only), runs=tuple(runs)
    )
