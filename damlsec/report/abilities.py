"""Why the commands of a counterexample to a `can` rule do not serve."""

from __future__ import annotations

from collections.abc import Sequence

from damlsec.claims.claim import Claim
from damlsec.claims.specs.abilities import Can
from damlsec.engine.commands.summary import Summary


def shortfall(claim: Claim, runs: Sequence[Summary]) -> str:
    """`runs` are the counterexample's. A replay lets its submitters see every contract."""
    can = claim.ability
    assert isinstance(can, Can)
    state = can.base(runs[0])
    walk = can.walk(state, can.start(state))
    for run in runs:
        assert run.target is not None
        walk.submit(run.entry, run.target, run.argument, state.now)
    if walk.runs[-1].success is not True:
        cause = "The last command fails."
    elif walk.succeeds is not True:
        cause = "The submitter is not a stakeholder of a contract that is used, nor is it `disclosed`."
    else:
        cause = "The commands succeed, but do not meet the rule."
    if can.is_fixed:
        return cause + " No other sequence of the rule works either." * (len(can.routes) > 1)
    return f"{cause} `certify` found no other sequence of up to {can.demand.longest} choices from this state."
