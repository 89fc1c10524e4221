"""Choices whose controller is never shown a contract that the choice needs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, not_
from damlsec.claims.assets import Holding
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.suspicions import Suspicion
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.values.ordering import member, subset
from damlsec.engine.values.sequences import any_of


def _is_blind(run: Run) -> Bool:
    return apart(run.controllers, run.this.stakeholders)


def _is_private(h: Holding) -> Bool:
    return subset(h.contract.stakeholders, h.owners + h.issuers)


def _takes_unseen(field: Field, run: Run) -> Bool:
    """The caller is given a holding that only its owner and its issuer can see."""

    def is_unseen(h: Holding) -> Bool:
        is_hidden = and_(_is_private(h), apart(run.controllers, h.contract.stakeholders))
        return all_([member(h.contract.id, run.values(field)), is_hidden, overlap(h.owners, run.lent)])

    return and_(any_of(run.scene.taken, is_unseen), run.scene.gains(run.controllers))


def _own_contract(probe: Probe, strangers: Bool, discloses: bool) -> Iterator[Suspicion]:
    """Whoever submits another choice that exercises this one may see the contract."""
    run, name = probe.run, probe.entry.template
    actors = probe.copied(run.controllers)
    if not actors or probe.facts.is_called(probe.entry):
        return
    if all(actor.is_stored for actor in actors):
        is_service = discloses and run.consumes_this is False
        is_hidden = not is_service and probe.cannot(strangers, not_(_is_blind(run)))
    else:
        is_public = discloses or not probe.created
        is_hidden = not is_public and probe.cannot(not_(subset(run.this.observers, run.this.signatories)))
    if is_hidden:
        yield Suspicion(
            "warning",
            f"The controller {actors[0]} neither signs nor observes the {name.name}, and so cannot see it.",
            "a controller is a stakeholder",
            _is_blind,
            key="unseen",
            cause=f"{name} {actors[0].is_stored and actors[0]}",
            hint=strangers,
            fix=f"Make the controller an observer of the {name.name}, or disclose it to them.",
        )


def unseen(probe: Probe, strangers: Bool) -> Iterator[Suspicion]:
    """From LF 2 on, it is usual to attach a service's contract or another's holding to a command."""
    discloses = probe.world.package(probe.entry.template.package).lf.major > 1
    if probe.entry.interface:
        return
    yield from _own_contract(probe, strangers, discloses)
    ids = [field for field in probe.own_fields if field.leaf.kind == "CONTRACT_ID"]
    if (
        discloses
        or not ids
        or not probe.cannot(any_of(probe.run.scene.taken, lambda h: not_(_is_private(h))))
    ):
        return
    for field in ids:
        yield Suspicion(
            "warning",
            f"The controller cannot see the holding in {field}, which only its owner and its issuer observe.",
            f"a controller is a stakeholder of {field}",
            partial(_takes_unseen, field),
            key=f"unseen {field}",
            fix="Let the owner add the controller as an observer of the holding, or disclose it to them.",
        )
