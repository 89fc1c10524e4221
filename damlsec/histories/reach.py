"""Whether a counterexample can be reached from an empty ledger: by whom, not at all, or nobody can tell."""

from __future__ import annotations

from dataclasses import replace

from damlsec.drafting.session import GuessingSession
from damlsec.drafting.workflows import workflows_of
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.core.failures import Cause
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.limits import Unsupported
from damlsec.histories.actors import History, NoHistory, Who
from damlsec.histories.search import Search
from damlsec.histories.sought import Sought
from damlsec.histories.starts import Leeway
from damlsec.lf.world import CALL, CREATE

_MISSING = (Cause.NOT_FOUND, Cause.KEY_NOT_FOUND)


def _can_be_ruled_out(session: GuessingSession, sought: Sought) -> bool:
    """The search adds only steps that make a contract, so it misses a bug that needs one to be archived.

    And that no choice leads to one exact run says nothing of the others that show the bug.
    """
    failure = replay(session.program, sought.scenario, checks_authority=False)[0].first_failure
    needs_absence = failure is not None and failure.cause in _MISSING
    is_all_read = sum(flow.summary.bound is None for flow in session.flows.values()) == len(session.entries)
    return is_all_read and not (needs_absence or sought.is_exact)


def _attempt(session: GuessingSession, sought: Sought, leeway: Leeway, bound: int) -> History | NoHistory:
    """A history is sought with the counterexample's lists, and then longer ones. It is ruled out for all."""
    first = Search(session, sought, leeway, sought.summary.bound)
    if (found := first.run()) or first.is_spent:
        return found or "gave up"
    if first.is_exhaustive and _can_be_ruled_out(session, sought):
        every = Search(session, sought, leeway, None)
        if every.run() is None and every.is_exhaustive:
            return "unreachable"
    return (bound != sought.summary.bound and Search(session, sought, leeway, bound).run()) or "gave up"


def _blamed(session: GuessingSession, history: History, who: Who) -> History:
    """A history, put down to those who directly create what is meant to come from a choice."""
    workflows, runs = workflows_of(session), replay(session.program, history.run, checks_authority=False)
    creates = [run for run in runs[: history.set_up] if run.entry.choice == CREATE]
    odd = [run for run in creates if not workflows.is_primary(run.entry.template)]
    parties = tuple(dict.fromkeys([party for run in odd for party in run.controllers]))
    return replace(history, who=who, others=parties) if odd else history


def _reach(session: GuessingSession, sought: Sought, bound: int) -> History | NoHistory:
    ordinary = Search(session, sought, Leeway.ORDINARY, sought.summary.bound)
    if found := ordinary.run():
        return found
    # With more leeway there are only more chains to try.
    forging = "gave up" if ordinary.is_spent else _attempt(session, sought, Leeway.FORGING, bound)
    if isinstance(forging, History):
        return forging
    direct = _attempt(session, sought, Leeway.DIRECT, bound)
    if isinstance(direct, History):
        return _blamed(session, direct, "misconfiguration" if forging == "unreachable" else "unknown")
    return direct


def find_history(session: GuessingSession, sought: Sought, bound: int) -> History | NoHistory:
    """`bound` is the longest list that a history may have."""
    if sought.summary.entry.choice == CALL:
        return "gave up"
    try:
        with naming("history/"), evaluating(session.world):
            return _reach(session, sought, bound)
    except Unsupported:
        return "gave up"
