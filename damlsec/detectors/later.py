"""What a later command can do with a contract that an earlier one makes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from certs.terms import Bool, Int, all_, and_, any_, eq, le
from damlsec.detectors.facts import Facts
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run, of_template
from damlsec.detectors.suspicions import Sequel
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import Summary, self_id
from damlsec.engine.values.ordering import equal
from damlsec.histories.steps import Step
from damlsec.lf.world import Entry
from damlsec.prover.decide import Sat, Unsat
from damlsec.prover.runs.model_to_scenario import ScenarioBuilder
from damlsec.prover.runs.models import ModelSearch


def cannot_follow(maker: Probe, given: Bool, user: Probe, wanted: Bool) -> bool:
    """Whether no run of `user` meets `wanted` on a contract that a run of `maker` with `given` just made."""
    program, name = user.facts.session.program, user.entry.template
    first = Step(program, maker.summary, 1, and_(maker.summary.success, given))
    is_made = any_([and_(each.guard, eq(each.id, self_id())) for each in first.made if each.template == name])
    second = Step(program, user.summary, 0, all_([wanted, is_made, le(first.now, user.summary.now)]))
    formula = and_(first.before(second.condition, second.needs), first.has_new_ids)
    return isinstance(ModelSearch(True, user.facts.effort).find(formula, exact=False, solvers=False), Unsat)


def attempt(facts: Facts, entry: Entry, wanted: Callable[[Run], Bool]) -> Sequel:
    """A second command, which fails: a choice on a contract that the first made, in a run that is `wanted`.

    There is none if the choice takes ids, since the scenario lacks their contracts.
    """
    program, probe = facts.session.program, facts.probe(entry, facts.options.bound)

    def extend(scenario: Json) -> Json:
        if probe is None or any(field.leaf.kind == "CONTRACT_ID" for field in probe.arguments):
            return scenario
        first, run, summary = Run(facts.plan, replay(program, scenario)[0]), probe.run, probe.summary
        for made in of_template(first.created, entry.template):
            is_it = all_(
                [eq(self_id(), made.id.id), equal(run.this.payload, made.payload), le(first.now, run.now)]
            )
            if isinstance(found := probe.solve(and_(is_it, wanted(run)), fails=True), Sat):
                builder = ScenarioBuilder(program, found.model, summary.bound)
                (second,) = builder.scenario(summary, (is_it, wanted(run), summary.success))["commands"]
                return scenario | {
                    "commands": [scenario["commands"][0], second | {"contractId": f"#{made.id.id}"}]
                }
        return scenario

    return Sequel(extend, lambda _, runs: all(run.success is False for run in runs[1:]))


def again(facts: Facts) -> Sequel:
    """The same command once more, on the successor if there is one. It must hand out as much."""

    def extend(scenario: Json) -> Json:
        first, command = Run(facts.plan, replay(facts.session.program, scenario)[0]), scenario["commands"][0]
        heirs = first.successors if first.consumes_this else ()
        target = {"contractId": f"#{heirs[0].id.id}"} if heirs else {}
        return scenario | {"commands": [command, command | target]}

    def handed_out(summary: Summary) -> list[Int]:
        run = Run(facts.plan, summary)
        return [h.amount for h in run.scene.given if h.contract.template != run.this.template]

    def shows(_: Json, runs: Sequence[Summary]) -> bool:
        is_done = len(runs) > 1 and all(run.success is True for run in runs)
        return is_done and handed_out(runs[0]) == handed_out(runs[1])

    return Sequel(extend, shows)
