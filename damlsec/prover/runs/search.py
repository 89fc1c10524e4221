"""Finding a concrete run in which a formula over a bounded summary holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from certs.terms import Bool, and_
from damlsec.claims.small_inputs import all_small
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import initial_store, replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.eval.program import Program
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import BadInput
from damlsec.prover.decide import Effort, GaveUp, Sat
from damlsec.prover.runs.model_to_scenario import Params, ScenarioBuilder
from damlsec.prover.runs.models import ModelSearch
from damlsec.prover.runs.pinning import Pinning
from damlsec.prover.runs.readable_models import most_readable
from damlsec.prover.runs.stored_reads import reads_are_stored
from damlsec.prover.smt.models import Model

Confirm = Callable[[Json], bool]
"""Replays a scenario, and says whether it is what was sought."""


@dataclass(frozen=True, slots=True)
class Found:
    scenario: Json
    model: Model


@dataclass(frozen=True, slots=True)
class NoRun:
    """There is none within the bound."""


@dataclass(frozen=True, slots=True)
class Undecided:
    reason: str


def _possible(program: Program, scenario: Json) -> Json:
    """Leave out the contracts that cannot exist. The run did not load them."""
    kept: list[Json] = []
    for contract in scenario["contracts"]:
        try:
            initial_store(program, {"contracts": [contract]})
            kept.append(contract)
        except BadInput:
            continue
    return scenario | {"contracts": kept}


def _with_actors(program: Program, scenario: Json) -> Json:
    """A summary of a choice that never succeeds has no controllers, but a concrete run has them."""
    *earlier, command = scenario["commands"]
    if command["actAs"]:
        return scenario
    run = replay(program, scenario, checks_authority=False)[-1]
    return scenario | {"commands": [*earlier, command | {"actAs": list(dict.fromkeys(run.controllers))}]}


def _scenarios(
    program: Program, summary: Summary, formula: Bool, model: Model, params: Params
) -> Iterator[Json]:
    for ordered in (False, True):
        try:
            scenario = ScenarioBuilder(program, model, summary.bound, ordered).scenario(
                summary, (formula,), params
            )
            yield _with_actors(program, _possible(program, scenario))
        except (BadInput, Unsupported):
            return


def _confirmed(confirm: Confirm, scenario: Json) -> bool:
    try:
        return confirm(scenario)
    except (BadInput, Unsupported):
        return False


def _smallest(confirm: Confirm, scenario: Json) -> Json:
    for contract in scenario["contracts"][1:]:
        fewer = scenario | {"contracts": [other for other in scenario["contracts"] if other is not contract]}
        scenario = fewer if _confirmed(confirm, fewer) else scenario
    return scenario


def realize(
    program: Program,
    summary: Summary,
    formula: Bool,
    model: Model,
    confirm: Confirm,
    extend: Callable[[Json], Json] | None = None,
    params: Params = (),
    *,
    is_doubtful: bool = False,
) -> Found | None:
    """A model of the formula as a readable scenario that `confirm` accepts. `extend` adds later commands.

    `is_doubtful` says that `confirm` asks for more than the formula does, so that one refusal is final.
    """
    formula = and_(formula, summary.loaded)

    def replayed(candidate: Model) -> Found | None:
        for scenario in _scenarios(program, summary, formula, candidate, params):
            with suppress(BadInput, Unsupported):
                if confirm(scenario := extend(scenario) if extend else scenario):
                    return Found(scenario, candidate)
        return None

    found = replayed(model) if is_doubtful else None
    if is_doubtful and not found:
        return None
    found = replayed(most_readable(formula, model)) or found or replayed(model)
    return found and Found(_smallest(confirm, found.scenario), found.model)


def find_run(
    program: Program,
    summary: Summary,
    formula: Bool,
    confirm: Confirm,
    effort: Effort,
    params: Params = (),
    pinning: Pinning | None = None,
) -> Found | NoRun | Undecided:
    """A scenario for the summary's choice that meets the formula, and that `confirm` accepts."""
    search = ModelSearch(summary.loaded, effort, goal=formula)
    outcome = search.find(True, exact=True, solvers=True, pinning=pinning) if pinning else search.check()
    if not isinstance(outcome, Sat):
        return Undecided(outcome.reason) if isinstance(outcome, GaveUp) else NoRun()
    models, small = [outcome.model], all_small(formula)
    if not outcome.model(small) and isinstance(smaller := search.check([small]), Sat):
        models.insert(0, smaller.model)
    for model in models:
        if found := realize(program, summary, formula, model, confirm, params=params):
            return found
    with suppress(Unsupported):
        stored = reads_are_stored(program, summary, formula)
        if not outcome.model(stored) and isinstance(real := search.check([stored], solvers=False), Sat):
            found = realize(program, summary, and_(formula, stored), real.model, confirm, params=params)
    return found or Undecided(
        "a candidate run did not replay, since it rests on a function that is not modelled"
    )
