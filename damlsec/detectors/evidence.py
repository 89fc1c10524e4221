"""From a suspicion to a scenario that was replayed and shows it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from certs.terms import APP, Bool, Substitution, all_, and_, not_, subterms
from damlsec.claims.claim import Assumption, formula_of
from damlsec.detectors.findings import ARGUMENT
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run
from damlsec.detectors.stand_ins import plan_for
from damlsec.detectors.suspicions import Suspicion
from damlsec.drafting.session import GuessingPlan
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.values.origins import Source, origin_of
from damlsec.histories.sought import Sought
from damlsec.prover.decide import GaveUp, Sat
from damlsec.prover.runs.search import realize
from damlsec.prover.smt.models import Model
from damlsec.prover.smt.relevance import justify

_MAX_ESCAPES = 4


def _target(suspicion: Suspicion, run: Run, assumed: Sequence[Assumption]) -> Bool:
    shows = suspicion.shows(run)
    return shows is not False and all_([shows, *[formula_of(each, run.summary) for each in assumed]])


def bears_out(
    plan: GuessingPlan, suspicion: Suspicion, assumed: Sequence[Assumption], scenario: Json
) -> bool:
    plan = plan_for(plan, scenario)
    runs = replay(plan.session.program, scenario, checks_authority=suspicion.checks_authority)
    if runs[0].success is suspicion.fails:
        return False
    return (
        _target(suspicion, Run(plan, runs[0]), assumed) is True
        and (suspicion.sequel is None or suspicion.sequel.shows(scenario, runs))
        and (suspicion.confirm is None or suspicion.confirm(scenario))
    )


def _escape(probe: Probe, model: Model) -> Bool | None:
    """Success with numbers and a time that do succeed on the model's contracts. None if there are none."""
    success = probe.summary.success
    inputs = [t for t in subterms((success,)) if t.op is APP and (t.is_bool or t.hi is not None)]
    free = [t for t in inputs if origin_of(t).source in (Source.NOW, Source.ARGUMENT)]
    pinned = Substitution({term: model(term) for term in set(inputs).difference(free)})(success)
    outcome = probe.facts.solve_alone(pinned)
    if isinstance(outcome, GaveUp):
        probe.doubts += 1
        return True
    if not isinstance(outcome, Sat):
        return None
    return Substitution({term: outcome.model(term) for term in free})(success)  # type: ignore[no-any-return]


def _model(probe: Probe, suspicion: Suspicion, formula: Bool) -> tuple[Model, Bool] | None:
    """For an unavoidable failure, each way out that is found rules out the states that it suits."""
    for _ in range(_MAX_ESCAPES):
        outcome = probe.solve(formula, fails=suspicion.fails, is_minor=suspicion.severity == "note")
        if not isinstance(outcome, Sat):
            break
        if not suspicion.unavoidable or (escape := _escape(probe, outcome.model)) is None:
            return outcome.model, formula
        formula = and_(formula, not_(escape))
    return None


def _fields(probe: Probe, model: Model, formula: Bool) -> tuple[tuple[str, str], ...]:
    owners = {"arg": ARGUMENT, "this": probe.world.exact_name(probe.entry.template)}
    loading = justify(model, (probe.summary.loaded,))
    atoms = [term for term in justify(model, (formula,)) if term.is_bool and term not in loading]
    inputs = [term for term in justify(model, atoms) if term in probe.origins]
    fields = dict.fromkeys([probe.origins[term] for term in inputs])
    return tuple(
        [
            (
                owners[f.owner] if isinstance(f.owner, str) else probe.world.exact_name(f.owner),
                ".".join(f.path),
            )
            for f in fields
        ]
    )


def demonstrate(
    probe: Probe, suspicion: Suspicion, assumed: Sequence[Assumption]
) -> tuple[Sought, tuple[tuple[str, str], ...]] | None:
    """A scenario with what it shows, and the fields that matter in it."""
    plan, summary = probe.facts.plan, probe.summary
    target = _target(suspicion, probe.run, assumed)
    if (target := and_(target, suspicion.hint)) is False:
        return None
    found = _model(probe, suspicion, and_(target, suspicion.allows_negatives or probe.is_sane))
    if found is None:
        return None
    model, formula = found
    formula = and_(formula, summary.loaded if suspicion.fails else summary.success)
    confirm = partial(bears_out, plan, suspicion, assumed)
    extend = suspicion.sequel.extend if suspicion.sequel else None
    shown = realize(
        plan.session.program, summary, formula, model, confirm, extend, is_doubtful=bool(suspicion.confirm)
    )
    is_certain = suspicion.confirm is None and suspicion.sequel is None
    probe.doubts += shown is None and is_certain and suspicion.severity != "note"
    if shown is None:
        return None
    sought = Sought(summary, formula, shown.scenario, confirm, extend, assumed)
    return sought, _fields(probe, shown.model, formula)
