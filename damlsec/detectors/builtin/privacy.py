"""The detector `privacy`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

from certs.terms import Bool, all_, and_, not_
from damlsec.claims.assets import Holding
from damlsec.claims.paths import NUMBERS, Leaf, Path, leaves_of, select, show_path
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, is_one_value, of_template
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.harms.scene import agree, template
from damlsec.drafting.queries import apart, overlap, without
from damlsec.engine.core.effects import Contract, Exercise, nodes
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


def _tells_dropped(given: Field, run: Run) -> Bool:
    """An observer who is no former owner sees a successor that leaves them out, and has a new party."""
    owners = flat_map(run.scene.taken, lambda h: h.owners)
    dropped = without(run.this.observers, run.controllers + owners + flat_map(run.created, run.named))
    is_news = apart(run.values(given), run.named(run.this) + run.controllers)
    return all_(
        [
            run.consumes_this,
            non_empty(run.successors),
            non_empty(run.values(given)),
            is_news,
            non_empty(dropped),
        ]
    )


def _dropped(probe: Probe) -> Iterator[Suspicion]:
    """Only a consuming choice tells observers what it does. One that is replaced was dropped on purpose."""
    run, successors = probe.run, [new for new in probe.made if new.template == probe.entry.template]
    kept = probe.copied(tuple([new.payload for new in successors]))
    lost = [field for field in probe.copied(run.this.observers) if field not in kept + probe.actors]
    if lost and probe.world.choice(probe.entry).consuming:
        news = [field for field in kept if not field.is_stored and field.leaf.kind == "PARTY"]
        has_terms = any(not field.is_stored and field.is_number for field in kept)
        for field in news:
            yield Suspicion(
                "warning" if has_terms else "note",
                f"The choice drops the observer {lost[0]}, who still witnesses it, and so learns {field}.",
                "every witness of the create is a stakeholder",
                partial(_tells_dropped, field),
                key="dropped",
            )


def _shows_siblings(subject: Leaf, number: Leaf, run: Run) -> Bool:
    def sees(one: Contract, other: Contract) -> Bool:
        ours, theirs = run.at(one, [subject.path]), run.at(other, [subject.path])
        is_third = apart(ours, theirs + other.signatories + run.this.stakeholders + run.controllers)
        return all_([is_third, overlap(ours, other.observers), not_(agree(one, other, number))])

    return any_of(run.created, lambda one: any_of(of_template(run.created, one.template), partial(sees, one)))


def _siblings(probe: Probe) -> Iterator[Suspicion]:
    """A contract with a sum is made for each party in a list, and all the list's parties observe each."""
    made = probe.made
    if len(made) < 2 or len({contract.template for contract in made}) > 1:
        return
    run, name = probe.run, template(made[0])

    def varies(leaf: Leaf) -> bool:
        sources = probe.copied(run.at(made[0], [leaf.path]))
        return leaf.is_single and any(not field.leaf.is_single for field in sources)

    for subject in filter(varies, run.leaves(made[0], "PARTY")):
        theirs = set(scalars(run.at(made[1], [subject.path])))
        for number in filter(varies, run.leaves(made[0], *NUMBERS)):
            if theirs & set(scalars(made[0].observers)):
                yield Suspicion(
                    "warning",
                    f"Each {show_path(subject.path)} observes the others' {name.name}, and so learns their "
                    f"{show_path(number.path)}.",
                    f"only its own {show_path(subject.path)} observes a {name.name}",
                    partial(_shows_siblings, subject, number),
                    key="siblings",
                    fix=f"Give each {name.name} its own observers.",
                )


def _shows_balance(keyed: set[Name | None], run: Run) -> Bool:
    """A controller sees another party's holding, which the choice found by its key."""

    def is_shown(h: Holding) -> Bool:
        is_strangers = and_(non_empty(h.owners), apart(run.controllers, h.contract.stakeholders))
        return h.contract.template in keyed and is_strangers

    return any_of(run.scene.taken + run.scene.untouched, is_shown)


def _shows_copy(name: Name, run: Run) -> Bool:
    shown = flat_map(of_template(run.created, name), lambda new: new.stakeholders)
    return and_(run.is_replaced, not_(subset(shown, run.this.stakeholders + run.controllers)))


def _copied_balance(probe: Probe) -> Iterator[Suspicion]:
    """A part of a holding goes into another contract, and a copy of the whole goes with it."""
    name, holder = probe.entry.template, probe.facts.holders.get(probe.entry.template)
    whole = [f for f in probe.own_numbers if holder and f.path == holder.amount and probe.changes(f)]
    for new, field in product([c for c in probe.made if c.template != name], whole):
        if set(probe.own_fields) <= set(probe.copied(new.payload)):
            yield Suspicion(
                "warning",
                f"The new {template(new).name} holds a copy of the {name.name}, and so shows {field} to a "
                "party with no stake in it.",
                f"only the stakeholders of the {name.name} learn {field}",
                partial(_shows_copy, template(new)),
                key="copy",
                fix="Store only the fields that the other party needs.",
            )


def _tells_argument(choice: str, parties: Path, run: Run) -> Bool:
    """A signatory with no part in the root is handed rows about parties that its contracts never name."""

    def tells(node: Any) -> Bool:
        if type(node) is not Exercise or node.choice != choice:
            return False
        touched = [each.contract for each in nodes((node,)) if hasattr(each, "contract")]
        known = node.controllers + tuple([party for each in touched for party in run.named(each)])
        is_outsider = not_(subset(node.contract.signatories, run.controllers + run.this.signatories))
        return and_(is_outsider, not_(subset(select(node.argument, parties), known)))

    return any_of(run.actions, tells)


def _arguments(probe: Probe) -> Iterator[Suspicion]:
    """A row is an item of a list, or an entry of a map, with a party and something about it."""
    for node in [node for node in probe.own_nodes if type(node) is Exercise and node.contract.template]:
        name = template(node.contract)
        type_ = probe.world.argument_type(Entry(name, node.choice, node.interface))
        inner = [leaf for leaf in leaves_of(probe.world, type_) if not is_one_value(probe.world, type_, leaf)]
        tables = {leaf.field for leaf in inner if leaf.kind in NUMBERS}
        tables -= {leaf.field for leaf in inner if leaf.kind == "ENUM" and leaf.path[-1] == "value"}
        is_one_of_many = any(not field.leaf.is_single for field in probe.copied(node.contract.id.id))
        is_one_of_many |= (
            len({n.contract.id.id for n in probe.own_nodes if getattr(n, "choice", "") == node.choice}) > 1
        )
        if not is_one_of_many or is_made_up(probe.facts.plan, name):
            continue
        for leaf in [leaf for leaf in inner if leaf.kind == "PARTY" and leaf.field in tables]:
            rows = show_path(leaf.field)
            yield Suspicion(
                "warning",
                f"The signatories of each {name.name} see the whole {rows} argument of {node.choice}, "
                "with the parties and amounts of others' business.",
                f"each item of {rows} concerns a party of the contract that it is handed to",
                partial(_tells_argument, node.choice, leaf.path),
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
    does, so those that a transfer drops still learn the new owner. A copy of an account in another contract
    shows its balance. A spec can state who may see what.

    It is quiet for a counterparty that checks a leg of its own trade.
    """
    yield from _arguments(probe)
    yield from _siblings(probe)
    yield from _copied_balance(probe)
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
    yield from _dropped(probe)
