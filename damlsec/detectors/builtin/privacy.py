"""The detector `privacy`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from certs.terms import Bool, all_, and_, not_
from damlsec.claims.assets import Holding
from damlsec.claims.paths import Path, leaves_of, select, show_path
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import apart, overlap, without
from damlsec.engine.core.effects import Contract, Exercise, nodes
from damlsec.engine.values.data import Value
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, flat_map, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry


def _shows_holding(probe: Probe, run: Run) -> Bool:
    ids = run.values_of([field for field in probe.arguments if field.leaf.kind == "CONTRACT_ID"])

    def is_shown(contract: Contract) -> Bool:
        is_holding = contract.template in run.scene.habits.holder
        return is_holding and and_(overlap((contract.id,), ids), not_(subset(run.lent, run.named(contract))))

    return all_([any_of(run.used, is_shown), not_(non_empty(run.created)), not_(non_empty(run.consumed))])


def _tells_dropped(run: Run) -> Bool:
    roles = [leaf.path for leaf in run.leaves(run.this, "PARTY") if leaf.is_single]
    onlookers = without(run.this.observers, run.controllers + run.at(run.this, roles))

    def is_seen(successor: Contract) -> Bool:
        is_news = not_(subset(run.at(successor, roles), run.named(run.this)))
        return and_(is_news, not_(subset(onlookers, flat_map(run.created, lambda c: c.stakeholders))))

    return and_(run.consumes_this, any_of(run.successors, is_seen))


def _shows_balance(keyed: set[Name | None], run: Run) -> Bool:
    """A controller sees another party's holding, which the choice found by its key."""

    def is_shown(h: Holding) -> Bool:
        is_strangers = and_(non_empty(h.owners), apart(run.controllers, h.contract.stakeholders))
        return h.contract.template in keyed and is_strangers

    return any_of(run.scene.taken + run.scene.untouched, is_shown)


def _tells_argument(choice: str, rows: Path, parties: list[Path], run: Run) -> Bool:
    """A signatory with no part in the root is handed a row about parties that its contracts never name."""

    def tells(node: Any) -> Bool:
        if type(node) is not Exercise or node.choice != choice:
            return False
        touched = [each.contract for each in nodes((node,)) if hasattr(each, "contract")]
        known = node.controllers + tuple([party for each in touched for party in run.named(each)])
        is_outsider = not_(subset(node.contract.signatories, run.controllers + run.this.signatories))

        def is_foreign(row: Value) -> Bool:
            named = tuple([party for path in parties for party in select(row, path)])
            return and_(non_empty(named), apart(named, known))

        return and_(is_outsider, any_of(select(node.argument, rows), is_foreign))

    return any_of(run.actions, tells)


def _arguments(probe: Probe) -> Iterator[Suspicion]:
    for node in probe.own_nodes:
        is_one_of_many = any(not field.leaf.is_single for field in probe.copied(node.contract.id.id))
        if (
            type(node) is Exercise
            and is_one_of_many
            and not is_made_up(probe.facts.plan, node.contract.template)
        ):
            name = template(node.contract)
            type_ = probe.world.argument_type(Entry(name, node.choice, node.interface))
            inner = [
                leaf for leaf in leaves_of(probe.world, type_) if leaf.path != leaf.field and not leaf.in_map
            ]
            for rows in dict.fromkeys([leaf.field for leaf in inner if leaf.kind == "NUMERIC"]):
                parties = [
                    leaf.path[len(rows) :] for leaf in inner if (leaf.field, leaf.kind) == (rows, "PARTY")
                ]
                yield Suspicion(
                    "warning",
                    f"The signatories of each {name.name} see the whole {show_path(rows)} "
                    f"argument of {node.choice}, with the parties and amounts of others' business.",
                    f"each item of {show_path(rows)} concerns a party of the contract that it is handed to",
                    partial(_tells_argument, node.choice, rows, parties),
                    key="argument",
                    fix=f"Pass each {name.name} only the items that concern its parties.",
                )


@detector(
    "privacy",
    "Do the step in a choice that the party does not witness, or drop the observer first.",
    Trait.ACTS,
    "no-divulgence",
)
def privacy(probe: Probe) -> Iterator[Suspicion]:
    """A party is shown something in which it has no stake.

    The signatories of a contract see the argument of each choice on it, and all that the choice fetches.
    Its controllers see every contract that it finds by key. Its observers see all that a consuming choice
    does, so those that a transfer drops still learn the new owner. A spec can state who may see what.

    It is quiet for a counterparty that checks a leg of its own trade.
    """
    yield from _arguments(probe)
    if keyed := {c.template for c in probe.used if c.key is not None and not probe.copied(c.id.id)}:
        message = "The choice finds another party's holding by its key, and so shows it to the caller."
        fix = "Create a new holding for the other party, and let them merge it."
        shows = partial(_shows_balance, keyed)
        yield Suspicion("warning", message, "the caller is a stakeholder", shows, key="key", fix=fix)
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
