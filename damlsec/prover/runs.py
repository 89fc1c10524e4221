"""Finding a concrete run in which a formula over a bounded summary holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from certs.models import Model
from certs.terms import APP, Bool, Term, and_, eq, le, not_, subterms
from damlsec.conditions.small_inputs import all_small
from damlsec.engine.codec import Json
from damlsec.engine.limits import Unsupported
from damlsec.engine.program import Program
from damlsec.engine.scenarios import initial_store, replay
from damlsec.engine.summary import Summary
from damlsec.engine.values import MAX_DATE, MAX_INT64, MAX_NUMERIC, MAX_TIME
from damlsec.errors import BadInput
from damlsec.prover.decide import Effort, GaveUp, Sat, Solver, Unsat
from damlsec.prover.relevance import justify
from damlsec.prover.scenes import Params, Scene

Confirm = Callable[[Json], bool]
"""Replays a scenario, and says whether it is what was sought."""

_ONE = 10**10
_DAY = 86_400 * 10**6
_START_DAY = 21_915
_MAX_CONCESSIONS = 60
_WISH_STEPS = 60_000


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


def _wishes(term: Term, position: int) -> list[Bool]:
    """Plain values for an input, best first."""
    function = term.data
    if function.is_bool:
        return [not_(term)] if function.name.endswith(("#present", "?")) else []
    if function.hi == MAX_NUMERIC:
        values = [eq(term, value * _ONE) for value in (100, 10, 1, 50, 0, -10)]
        return [*values, and_(le(_ONE // 100, term), le(term, 10**6 * _ONE))]
    if function.hi == MAX_INT64:
        return [eq(term, 1), and_(le(0, term), le(term, 100))]
    if function.hi in (MAX_DATE, MAX_TIME):
        day = _DAY if function.hi == MAX_TIME else 1
        return [*[eq(term, (_START_DAY + later) * day) for later in (0, 1, -1, 2)], le(0, term)]
    if function.hi is None and function.lo is not None and "!" not in function.name[-6:]:
        return [eq(term, 1000 * (position + 1))]
    return []


def plainer(formula: Bool, model: Model) -> Model:
    """Ask for every wish, and concede one of those in each conflict."""
    solver = Solver(Effort(_WISH_STEPS, False))
    solver.add(formula, goal=True)
    if model(small := all_small(formula)):
        solver.add(small)
    inputs = [term for term in justify(model, (formula,)) if term.op is APP]
    inputs += [
        term for term in subterms((formula,)) if term.op is APP and term.data.name.endswith("#present")
    ]
    wishes = [
        found for position, term in enumerate(dict.fromkeys(inputs)) if (found := _wishes(term, position))
    ]
    for _ in range(_MAX_CONCESSIONS):
        outcome = solver.check([each[0] for each in wishes])
        if isinstance(outcome, Sat):
            return outcome.model
        if not isinstance(outcome, Unsat) or not outcome.core:
            break
        del wishes[max(outcome.core, key=lambda index: (len(wishes[index]), index))][0]
        wishes = [each for each in wishes if each]
    return model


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


def with_actors(program: Program, scenario: Json) -> Json:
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
            yield _possible(
                program, Scene(program, model, summary.bound, ordered).scenario(summary, (formula,), params)
            )
        except Unsupported:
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
) -> Found | None:
    """A model of the formula as a plain scenario that `confirm` accepts. `extend` adds later commands."""
    formula = and_(formula, summary.loaded)

    def replayed(candidate: Model) -> Found | None:
        for scenario in _scenarios(program, summary, formula, candidate, params):
            if _confirmed(confirm, scenario := extend(scenario) if extend else scenario):
                return Found(scenario, candidate)
        return None

    found = replayed(plainer(formula, model)) or replayed(model)
    return found and Found(_smallest(confirm, found.scenario), found.model)


def find_run(
    program: Program, summary: Summary, formula: Bool, confirm: Confirm, effort: Effort, params: Params = ()
) -> Found | NoRun | Undecided:
    """A scenario for the summary's choice that meets the formula, and that `confirm` accepts."""
    solver = Solver(effort)
    solver.add(formula, goal=True)
    solver.add(summary.loaded)
    outcome = solver.check()
    if not isinstance(outcome, Sat):
        return Undecided(outcome.reason) if isinstance(outcome, GaveUp) else NoRun()
    models, small = [outcome.model], all_small(formula)
    if not outcome.model(small) and isinstance(smaller := solver.check([small]), Sat):
        models.insert(0, smaller.model)
    for model in models:
        if found := realize(program, summary, formula, model, confirm, params=params):
            return found
    return Undecided("a candidate run did not replay, since it rests on a function that is not modelled")
