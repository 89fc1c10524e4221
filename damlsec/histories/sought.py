"""What a history must lead to, and the replay that tells whether it does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from certs.terms import Bool, conjuncts, subterms
from damlsec.claims.claim import Assumption
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.eval.program import Program
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import BadInput
from damlsec.histories.actors import History, who_acts
from damlsec.histories.forwards import Outline, after_set_up, commands_of
from damlsec.prover.runs.search import Confirm


@dataclass(frozen=True, slots=True)
class Sought:
    """A counterexample, which is a model of `formula` over the bounded `summary` and passes `confirm`.

    A history may end in any such run, unless `is_exact`. `extend` adds the commands that follow it.
    """

    summary: Summary
    formula: Bool
    scenario: Json
    confirm: Confirm
    extend: Callable[[Json], Json] | None = None
    assumed: Sequence[Assumption] = ()
    is_exact: bool = False

    @property
    def is_timed(self) -> bool:
        """Whether it says more of the time than that the command succeeds."""
        success = set(conjuncts(self.summary.success))
        more = [part for part in conjuncts(self.formula) if part not in success]
        return any(term is self.summary.now for term in subterms(more))


def replayed(program: Program, sought: Sought, outline: Outline) -> History | None:
    """The history of an outline, if each command succeeds from an empty ledger and it ends as is sought."""
    given = sought.scenario.get("params")
    try:
        *set_up, last = commands_of(program, outline)
        if not last["actAs"]:
            last["actAs"] = sought.scenario["commands"][0]["actAs"]
        run = {"contracts": [], "commands": [*set_up, last]} | ({"params": given} if given else {})
        ending = after_set_up(program, run, len(set_up))
        ending = sought.extend(ending) if ending and sought.extend else ending
        if ending is None or not sought.confirm(ending):
            return None
        who = who_acts(replay(program, run, checks_authority=False), is_timed=sought.is_timed)
    except (BadInput, Unsupported):
        return None
    return History(run | {"commands": [*set_up, *ending["commands"]]}, len(set_up), *who)
