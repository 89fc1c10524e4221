"""The detector `privacy`."""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import Bool, all_, and_, not_
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting.queries import overlap, without
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, flat_map, non_empty


def _shows_holding(probe: Probe, run: Run) -> Bool:
    ids = run.values_of([field for field in probe.arguments if field.leaf.kind == "CONTRACT_ID"])

    def is_shown(contract: Contract) -> Bool:
        is_holding = contract.template in probe.facts.holders
        return is_holding and and_(overlap((contract.id,), ids), not_(subset(run.lent, run.named(contract))))

    return all_([any_of(run.used, is_shown), not_(non_empty(run.created)), not_(non_empty(run.consumed))])


def _tells_dropped(run: Run) -> Bool:
    roles = [leaf.path for leaf in run.leaves(run.this, "PARTY") if leaf.is_single]
    onlookers = without(run.this.observers, run.controllers + run.at(run.this, roles))

    def is_seen(successor: Contract) -> Bool:
        is_news = not_(subset(run.at(successor, roles), run.named(run.this)))
        return and_(is_news, not_(subset(onlookers, flat_map(run.created, lambda c: c.stakeholders))))

    return and_(run.consumes_this, any_of(run.successors, is_seen))


@detector(
    "privacy",
    "Do the step in a choice that the party does not witness, or drop the observer first.",
    Trait.ACTS,
    "no-divulgence",
)
def privacy(probe: Probe) -> Iterator[Suspicion]:
    """A party is shown something in which it has no stake.

    The signatories of a contract see all that its choices fetch, so a choice that only reads a holding shows
    it to them. Its observers see all that a consuming choice does, so those that a transfer drops still
    learn the new owner. Both are notes. A spec can state exactly who may see what.

    It is quiet for a counterparty that checks a leg of its own trade.
    """
    yield Suspicion(
        "note",
        "The choice shows a holding to a signatory of this contract who has no stake in it.",
        "every witness of the fetch is a stakeholder",
        lambda run: _shows_holding(probe, run),
        key="fetch",
    )
    is_reset = any(
        field not in probe.copied(contract.observers)
        for field in probe.copied(probe.run.this.observers)
        for contract in probe.created
        if contract.template == probe.entry.template
    )
    if is_reset:
        message = "The observers that the choice drops still witness it, and so learn who the new party is."
        yield Suspicion(
            "note", message, "every witness of the create is a stakeholder", _tells_dropped, key="dropped"
        )
