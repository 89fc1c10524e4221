"""A history as part of a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from damlsec.drafting.session import GuessingSession
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.eval.program import Program
from damlsec.errors import InternalError
from damlsec.histories.actors import History
from damlsec.histories.violations import history_of_violation
from damlsec.lf.world import Entry
from damlsec.made_up import world_for
from damlsec.report.model import ClaimRow, ClaimsReport, HistoryRow, Script
from damlsec.report.naming import Sources
from damlsec.report.ranks import stake_of
from damlsec.report.scripts.commands import script_of
from damlsec.report.stories import Narrator
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Result

_MADE_UP = Script((), (), "it needs an implementation that is made up")


def _words(history: History) -> str:
    actors, others = " and ".join(history.actors), " and ".join(history.others)
    alone = f"{actors} {'alone' if len(history.actors) == 1 else 'together'}"
    return {
        "alone": alone + ", after an ordinary set-up" * bool(history.set_up),
        "approval": f"{actors}, with the routine approval of {others}",
        "misconfiguration": f"{others}, by creating directly what no choice makes",
        "unknown": f"{actors}, once {others} created directly what is meant to come from a choice; "
        "the search for a way through the choices gave up",
    }[history.who]


def holder_names(plan: Plan) -> list[str]:
    return [template.name for asset in plan.assets for template in asset.templates]


def history_row(
    plan: Plan, narrator: Narrator, history: History, fields: Sequence[tuple[str, str]] = ()
) -> HistoryRow:
    """`fields` are as for a story."""
    world = world_for(plan.world, history.run)
    program = plan.session.program if world is plan.world else Program(world)
    runs = replay(program, history.run, checks_authority=False)
    return HistoryRow(
        who=history.who,
        actors=history.actors,
        others=history.others,
        words=_words(history),
        run=history.run,
        set_up=history.set_up,
        replay=narrator.story(history.run, fields=fields, runs=runs),
        script=script_of(world, history, runs) if world is plan.world else _MADE_UP,
    )


def with_histories(
    session: GuessingSession,
    plan: Plan,
    report: ClaimsReport,
    results: Sequence[Result],
    sources: Sources,
    bound: int,
    harmful: Mapping[Entry, Json],
) -> ClaimsReport:
    """Add a history to each violation of a rule or a required claim. The report has one row for each result.

    Any run breaks a claim about a power that the draft withholds, so a `harmful` run is kept as it is.
    """
    narrator, faults = Narrator(session, sources, plan.assets), list[str]()

    def told(row: ClaimRow, result: Result) -> ClaimRow:
        if not (row.counterexample and row.replay) or (row.origin == "built-in" and not row.required):
            return row
        claim = next(each for each in plan.claims(result.entry) if each.identity == result.identity)
        is_exact = row.counterexample == harmful.get(result.entry)
        try:
            found = history_of_violation(session, plan, claim, row.counterexample, bound, is_exact=is_exact)
        except InternalError as fault:
            faults.append(str(fault))
            return row
        row = replace(row, at_stake=stake_of(row.replay, holder_names(plan)))
        if isinstance(found, History):
            return replace(row, history=history_row(plan, narrator, found))
        return replace(row, no_history=found)

    claims = tuple(map(told, report.claims, results))
    problems, errors = (*report.problems, *faults), (*report.internal_errors, *faults)
    return replace(report, claims=claims, problems=problems, internal_errors=errors)
