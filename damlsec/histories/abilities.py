"""The history of a state from which the parties of a `can` rule cannot reach its goal."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

from damlsec.claims.claim import Claim
from damlsec.drafting.session import GuessingSession
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.eval.program import Program
from damlsec.histories.actors import History, NoHistory, who_acts
from damlsec.histories.reach import find_history
from damlsec.histories.sought import Sought
from damlsec.prover.abilities.search import RouteSearch
from damlsec.prover.attempts import Limits
from damlsec.prover.runs.model_to_scenario import longest_list
from damlsec.verification.judging import refutes
from damlsec.verification.plan import Plan

_TRIES = 3


class _Endings:
    """Turns a ledger that some history has reached into a counterexample, if nothing works from it."""

    def __init__(self, search: RouteSearch) -> None:
        self._search = search
        self.params: Json = None

    def __call__(self, ending: Json) -> Json | None:
        search, exact_name = self._search, self._search.plan.world.exact_name
        given = [
            [
                each["contractId"]
                for each in ending["contracts"]
                if each["templateId"] in map(exact_name, kind.templates)
            ]
            for kind in search.can.demand.kinds[1:]
        ]
        for ids in product([ending["commands"][0]["contractId"]], *given):
            self.params = dict(zip(search.can.words, ids, strict=True))
            state = ending | {"params": self.params}
            if search.is_unserved(state) and search.learn(state) is False:
                return search.failure(state)
        return None


def _by_the_parties(program: Program, found: History, params: Json) -> History:
    """The search knows only of the command that stands for the state, and of who would submit that."""
    run = found.run | {"params": params}
    who, actors, others = who_acts(replay(program, run), is_timed=True)
    if found.who in ("misconfiguration", "unknown"):
        return replace(found, run=run, actors=actors)
    return History(run, found.set_up, who, actors, others)


def history_of_stuck_state(
    session: GuessingSession, plan: Plan, claim: Claim, bound: int
) -> History | NoHistory:
    """A history may end in a state that has a way out after all. The next try then avoids such states."""
    search = RouteSearch(plan, claim, Limits(bound, solvers=False))
    if type(state := search.explore()) is not dict:
        return "gave up"
    longest = max(1, min(bound, longest_list(dict(enumerate(state["contracts"])))))
    for _ in range(_TRIES):
        routes, endings = search.routes, _Endings(search)
        sought = Sought(
            *(search.carrier(longest), search.fails_everywhere(longest), state),
            *(lambda ending: refutes(plan, claim, ending, search.granted), endings, search.granted),
        )
        found = find_history(session, sought, max(bound, 1))
        if search.routes == routes or isinstance(found, History):
            break
    return _by_the_parties(session.program, found, endings.params) if isinstance(found, History) else found
