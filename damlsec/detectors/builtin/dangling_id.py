"""The detector `dangling-id`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from certs.terms import Bool, and_, eq, le, not_
from damlsec.claims.paths import Leaf, select, show_path
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.suspicions import Sequel, Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting.assets.flows import alternatives
from damlsec.drafting.queries import is_consuming, keep
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import self_id
from damlsec.engine.core.effects import Contract
from damlsec.engine.core.failures import Cause
from damlsec.engine.values.data import ContractId, Segments
from damlsec.engine.values.ordering import equal, member
from damlsec.engine.values.sequences import any_of, flat_map, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry
from damlsec.prover.decide import Sat
from damlsec.prover.runs.model_to_scenario import ScenarioBuilder


@fact
def _followers(facts: Facts, template: Name, leaf: Leaf) -> list[Entry]:
    """The choices that can succeed, but only if they load a contract whose id is in this field."""

    def depends(probe: Probe) -> bool:
        follows, has_id = non_empty(probe.run.referred(field)), non_empty(probe.run.values(field))
        return follows is not False and probe.can(follows) and probe.cannot(has_id, not_(follows))

    field = Field("this", leaf)
    return [probe.entry for probe in facts.probes(facts.choices(template)) if depends(probe)]


def _gone(run: Run) -> Segments:
    return flat_map(run.summary.actions, lambda node: (node.contract.id,) if is_consuming(node) else ())


def _is_copy(id_: ContractId, others: Segments) -> Bool:
    """Whether the code passes one of these ids on. Two inputs that happen to be equal do not count."""
    sources = set(alternatives(id_.id))
    return any_of(others, lambda other: not sources.isdisjoint(alternatives(other.id)) and equal(id_, other))


def _left_dangling(template: Name, leaf: Leaf, run: Run) -> Segments:
    """The new contracts that stay active, and hold the id of one that the run consumes."""
    gone = _gone(run)

    def dangles(contract: Contract) -> Bool:
        holds_one = any_of(select(contract.payload, leaf.path), lambda id_: _is_copy(id_, gone))
        return and_(holds_one, not_(member(contract.id, gone)))

    return keep(of_template(run.created, template), dangles)


@dataclass(frozen=True, slots=True)
class _NextStep:
    """The search forwards from a run, for a command that its new contract would allow but for the lost id."""

    facts: Facts
    template: Name
    leaf: Leaf

    def _blocked(self, probe: Probe, first: Run, holder: Contract) -> list[Json] | None:
        summary = probe.summary
        is_holder = and_(eq(self_id(), holder.id.id), equal(probe.run.this.payload, holder.payload))
        formula = and_(is_holder, le(first.now, summary.now))
        needs_gone = any_of(probe.run.used, lambda contract: member(contract.id, _gone(first)))
        if not probe.cannot(formula, not_(needs_gone)) or not isinstance(
            outcome := probe.solve(formula), Sat
        ):
            return None
        if any(field.leaf.kind == "CONTRACT_ID" for field in probe.arguments):
            return []
        builder = ScenarioBuilder(self.facts.session.program, outcome.model, summary.bound)
        (command,) = builder.scenario(summary, (formula, summary.success))["commands"]
        return [command | {"contractId": f"#{holder.id.id}"}]

    def commands(self, scenario: Json) -> list[Json] | None:
        """None if there is none. One that takes ids is left out, since the scenario lacks their contracts."""
        facts = self.facts
        first = Run(facts.plan, replay(facts.session.program, scenario)[0])
        for holder in _left_dangling(self.template, self.leaf, first):
            for probe in facts.probes(_followers(facts, self.template, self.leaf), facts.options.bound):
                if (found := self._blocked(probe, first, holder)) is not None:
                    return found
        return None

    def exists(self, scenario: Json) -> bool:
        return self.commands(scenario) is not None

    def extend(self, scenario: Json) -> Json:
        return scenario | {"commands": [scenario["commands"][0], *(self.commands(scenario) or ())]}


def _suspicion(probe: Probe, template: Name, leaf: Leaf) -> Suspicion:
    place, next_step = f"{template.name}.{show_path(leaf.path)}", _NextStep(probe.facts, template, leaf)
    return Suspicion(
        "error",
        f"The choice archives a contract and stores its id in {place}, so the choices that need it fail.",
        f"{place} is the id of an active contract",
        lambda run: non_empty(_left_dangling(template, leaf, run)),
        key=place,
        cause=place,
        sequel=Sequel(
            next_step.extend, lambda _, runs: all(run.fails_by([Cause.NOT_FOUND]) is True for run in runs[1:])
        ),
        confirm=next_step.exists,
    )


@detector(
    "dangling-id",
    "Keep the contract active, store the id of its successor, or store its payload.",
    Trait.CREATES,
)
def dangling_id(probe: Probe) -> Iterator[Suspicion]:
    """A new contract holds the id of one that the same choice archives, and its own choices need that one.

    An offer that takes in a holding and keeps only its id can never be accepted, and the value is lost.

    It is quiet for an id that is only a record, and for a contract in a state where no choice follows the id.
    """
    for template in dict.fromkeys([contract.template for contract in probe.created]):
        assert template is not None
        for leaf in probe.facts.leaves(template):
            dangles = leaf.kind == "CONTRACT_ID" and non_empty(_left_dangling(template, leaf, probe.run))
            if dangles is not False and _followers(probe.facts, template, leaf) and probe.can(dangles):
                yield _suspicion(probe, template, leaf)
