"""The detector `unbound-input`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, le, lt, not_, or_
from damlsec.claims.assets import Holder, Holding, holding_of
from damlsec.claims.paths import select, show_path
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import apart, keep, overlap, without
from damlsec.engine.core.effects import Contract, Create
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import member, subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, non_empty, total_of
from damlsec.lf.syntax import Name


class Input:
    """The contracts of one template that the caller passes in one field."""

    def __init__(self, probe: Probe, field: Field, contract: Contract) -> None:
        assert contract.template is not None
        self.probe, self.field, self.template = probe, field, contract.template
        self.holder = probe.facts.holders.get(self.template)
        backers = set(probe.copied(self.backers(contract)))
        own = [node.contract for node in probe.own_nodes if type(node) is Create]
        self.commitments = {c.template for c in own if backers.isdisjoint(probe.copied(probe.run.named(c)))}
        """What the choice itself creates. A record that says who backed the input misleads nobody."""

    def backers(self, contract: Contract) -> Segments:
        issuers = holding_of(self.holder, contract, -1).issuers if self.holder else ()
        return issuers or contract.signatories

    def given(self, run: Run) -> Segments:
        return of_template(run.referred(self.field), self.template)

    def commits(self, run: Run) -> Bool:
        """Whether a party that lends its authority signs something new, or gives up a holding."""
        ids = run.values_of([field for field in self.probe.own_fields if field.leaf.kind == "CONTRACT_ID"])

        def is_given_up(h: Holding, _: Segments) -> Bool:
            is_pledged = member(h.contract.id, (run.this.id, *ids))
            return is_pledged is not False and and_(is_pledged, overlap(h.owners, run.lent))

        signs = any_of(
            run.created, lambda c: c.template in self.commitments and overlap(c.signatories, run.lent)
        )
        return or_(signs, run.any_holding(-1, is_given_up))


def _inputs(probe: Probe) -> Iterator[Input]:
    seen: set[tuple[Field, Name | None]] = set()
    for contract in sorted(probe.used, key=lambda c: c.template not in probe.facts.holders):
        for field in probe.copied(contract.id.id):
            if field.owner == "arg" and (field, contract.template) not in seen:
                seen.add((field, contract.template))
                yield Input(probe, field, contract)


def _trusted(probe: Probe, given: Input, fields: list[Field], run: Run) -> Segments:
    """The parties that this contract names, or that a contract it points to or a lender signed names."""
    stored_ids = run.values_of([field for field in probe.own_fields if field.leaf.kind == "CONTRACT_ID"])
    given_ids = run.values(given.field)

    def vouched(other: Contract) -> Bool:
        trusted = or_(member(other.id, stored_ids), overlap(other.signatories, run.lent))
        return and_(trusted, not_(member(other.id, given_ids)))

    return run.values_of(fields) + flat_map(keep(run.used, vouched), run.named)


def _is_relied_on(probe: Probe, given: Input) -> bool:
    """Whether the choice spends the input, or cannot do without it and lets one of its fields decide.

    What a holding does with another of its kind is a matter of conservation.
    """
    if given.holder:
        own = {probe.entry.template, given.template}
        return not any(own <= asset.templates for asset in probe.facts.plan.assets)
    is_direct = any(node.contract.template == given.template for node in probe.own_nodes)
    fields = probe.mentioned(probe.new_numbers) + [field for _, found in probe.comparisons for field in found]
    decides = is_direct and any(field.owner == given.template for field in fields)
    return decides and probe.cannot(not_(non_empty(given.given(probe.run))), given.commits(probe.run))


def _counterfeit(probe: Probe, given: Input, independent: list[Field]) -> Iterator[Suspicion]:
    def forged(run: Run) -> Bool:
        trusted = _trusted(probe, given, independent, run)
        told = given.backers if given.holder else run.named

        def is_unbound(c: Contract) -> Bool:
            owners = holding_of(given.holder, c, -1).owners if given.holder else ()
            strangers = given.backers(c) + without(told(c), run.controllers)
            return and_(apart(strangers, trusted), apart(owners, run.lent))

        inputs = given.given(run)
        unbound = any_of(inputs, is_unbound) if given.holder else all_of(inputs, is_unbound)
        return all_([non_empty(inputs), unbound, given.commits(run)])

    run = probe.run
    is_foreign = any_of(given.given(run), lambda c: not_(subset(given.backers(c), run.controllers)))
    if probe.can(forged(run)) and probe.can(is_foreign):
        role = "issuer" if given.holder else "signatory"
        yield Suspicion(
            "error" if given.holder else "warning",
            f"Nothing checks the {role} of the {given.template.name} in {given.field}, so the caller can "
            "pass one that they made themselves, and another party is bound all the same.",
            f"the {role} of {given.field} is a party that this contract names",
            forged,
        )


def _unrelated(probe: Probe, given: Input, fields: list[Field]) -> bool:
    """Whether no comparison and no new number brings these fields together with the input."""
    numbers = probe.new_numbers
    groups = [found for _, found in probe.comparisons] + [probe.addends(number) for number in numbers]
    return not any(
        any(field in group for field in fields) and any(field.owner == given.template for field in group)
        for group in groups
    )


def _short(probe: Probe, given: Input, holder: Holder) -> Iterator[Suspicion]:
    asked = [
        field
        for field in probe.own_fields
        if field.leaf.kind == "NUMERIC"
        and field.leaf.is_single
        and len(field.path) <= 2
        and vocabulary.ends_in(vocabulary.MONEY, field.label)
    ]

    def underpaid(run: Run) -> Bool:
        paid = keep(given.given(run), lambda c: member(c.id, flat_map(run.consumed, lambda x: (x.id,))))
        total = total_of(paid, lambda c: holding_of(holder, c, -1).worth)
        is_less = [run.every(field, partial(lt, total)) for field in asked]
        return all_([non_empty(paid), *is_less, given.commits(run)])

    if asked and _unrelated(probe, given, asked):
        yield Suspicion(
            "error",
            f"The amount of the {given.template.name} in {given.field} is never compared with {asked[0]}, "
            "so the caller can pay less than was agreed.",
            f"{given.field}.{show_path(holder.amount)} >= {asked[0]}",
            underpaid,
        )


def _other_instrument(probe: Probe, given: Input, holder: Holder) -> Iterator[Suspicion]:
    for leaf in probe.facts.leaves(given.template):
        slots = [slot for slot in holder.instrument if isinstance(slot, tuple)]
        label = vocabulary.words(leaf.path[-1])
        if leaf.kind != "TEXT" or not any(leaf.path[: len(slot)] == slot for slot in slots):
            continue
        asked = [
            field
            for field in probe.own_fields
            if field.leaf.kind == "TEXT"
            and set(label) <= set(vocabulary.words(field.label))
            and (label not in (["id"], ["unpack"], ["name"]) or field.path[-2:] == leaf.path[-2:])
        ]

        def differs(run: Run, path: tuple[str, ...] = leaf.path, asked: list[Field] = asked) -> Bool:
            spent = keep(
                of_template(run.consumed, given.template), lambda c: member(c.id, run.values(given.field))
            )
            wrong = any_of(spent, lambda c: apart(select(c.payload, path), run.values_of(asked)))
            return all_([wrong, non_empty(run.values_of(asked)), given.commits(run)])

        if asked:
            yield Suspicion(
                "error",
                f"The {show_path(leaf.path)} of the {given.template.name} in {given.field} need not be "
                f"{asked[0]}, so the caller can pay in something else.",
                f"{given.field}.{show_path(leaf.path)} == {asked[0]}",
                differs,
            )


def _other_owner(probe: Probe, given: Input) -> Iterator[Suspicion]:
    def pays_from(run: Run, payers: Segments) -> Bool:
        def spent(h: Holding, _: Segments) -> Bool:
            is_given = member(h.contract.id, run.values(given.field))
            return all_(
                [
                    is_given,
                    overlap(h.owners, payers),
                    apart(h.owners + run.controllers, h.issuers),
                    le(1, h.worth),
                ]
            )

        return run.any_holding(-1, spent)

    def misspent(run: Run) -> Bool:
        return and_(pays_from(run, run.lent), given.commits(run))

    run = probe.run
    if probe.can(misspent(run)) and probe.can(pays_from(run, without(run.controllers, run.this.signatories))):
        yield Suspicion(
            "error",
            f"Nothing checks the owner of the {given.template.name} in {given.field}, so the caller can pay "
            "with the other party's own holding.",
            f"the owner of {given.field} is the controller",
            misspent,
        )


@detector(
    "unbound-input",
    "Fetch the contract, and compare its issuer, owner, instrument and amount with the agreed terms.",
    Trait.TAKES_ID | Trait.CREATES,
)
def unbound_input(probe: Probe) -> Iterator[Suspicion]:
    """A contract that the caller supplies is not tied to the agreed terms.

    A choice runs with its signatories' authority, on contracts that the caller picks. Anyone can make a
    contract that only they sign, so a payment, a price or a credential means nothing until its signatory
    is compared with a party that the others agreed to.

    It is quiet where authorization, a callee or a chain of equalities makes the comparison, and where no
    other party signs anything new or gives anything up.
    """
    run = probe.run
    inputs = [
        given for given in _inputs(probe) if given.commits(run) is not False and _is_relied_on(probe, given)
    ]
    independent = [
        field
        for field in probe.own_fields
        if inputs and field.leaf.kind == "PARTY"
        if not field.leaf.is_single or not probe.cannot(apart(run.values(field), run.controllers))
    ]
    for given in inputs:
        yield from _counterfeit(probe, given, independent)
        if given.holder and probe.entry.template not in probe.facts.holders:
            yield from _short(probe, given, given.holder)
            yield from _other_instrument(probe, given, given.holder)
            yield from _other_owner(probe, given)
