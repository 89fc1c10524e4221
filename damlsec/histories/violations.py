"""The history of a run that breaks a claim."""

from __future__ import annotations

from certs.terms import not_
from damlsec.claims.claim import Claim, goal_of
from damlsec.drafting.session import GuessingSession
from damlsec.engine.commands.codec import Json
from damlsec.engine.values.limits import Unsupported
from damlsec.histories.abilities import history_of_stuck_state
from damlsec.histories.actors import History, NoHistory
from damlsec.histories.reach import find_history
from damlsec.histories.sought import Sought
from damlsec.prover.runs.model_to_scenario import longest_list
from damlsec.verification.judging import granted_for, refutes
from damlsec.verification.plan import Plan


def history_of_violation(
    session: GuessingSession, plan: Plan, claim: Claim, scenario: Json, bound: int, *, is_exact: bool = False
) -> History | NoHistory:
    """With `is_exact` it ends in this very run, and otherwise in any that breaks the claim."""
    assumed = granted_for(plan, claim)
    inputs = {"argument": scenario["commands"][0]["argument"]} | dict(enumerate(scenario["contracts"]))
    try:
        if claim.ability:
            return history_of_stuck_state(session, plan, claim, bound)
        summary = session.summary(claim.entry, max(1, min(bound, longest_list(inputs))))
        broken = not_(goal_of(claim, summary, assumed))
    except Unsupported:
        return "gave up"

    def confirm(ending: Json) -> bool:
        return refutes(plan, claim, ending, assumed)

    return find_history(
        session, Sought(summary, broken, scenario, confirm, None, assumed, is_exact), max(bound, 1)
    )
