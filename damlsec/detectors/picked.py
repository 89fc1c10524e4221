"""The contracts that one party picks for a choice, and another relies on."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from certs.terms import Bool, all_, and_, lt, not_, or_
from damlsec.claims.assets import Holding, holding_of
from damlsec.claims.paths import Leaf
from damlsec.detectors.harms import is_dispatcher
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.stand_ins import is_made_up
from damlsec.drafting.harms.reading import Inputs, inputs
from damlsec.drafting.queries import keep, overlap, without
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch
from damlsec.engine.values.data import Segments, Value
from damlsec.engine.values.ordering import member, subset
from damlsec.engine.values.sequences import any_of, non_empty

_IDENTITIES = ("PARTY", "TEXT", "CONTRACT_ID", "INT64")


class Input:
    """The contracts of one template that one party picks by a field, and another relies on.

    The caller picks by an argument. The signatories of a proposal picked by its own fields.
    """

    def __init__(self, probe: Probe, field: Field, contract: Contract, is_direct: bool) -> None:
        assert contract.template is not None
        self.probe, self.field, self.contract, self.template = probe, field, contract, contract.template
        self.is_direct = is_direct
        self.name = f"the {self.template.name} in {field}"
        self.holder = probe.run.scene.habits.holder.get(self.template)
        guests = [each for each in probe.actors if each not in probe.copied(probe.run.this.signatories)]
        self.actors = [each for each in probe.actors if not each.is_stored] or guests
        backers = set(probe.copied(self.backers(contract)))
        self._blind = {c.template for c in probe.made if backers.isdisjoint(probe.copied(probe.run.named(c)))}
        """What the choice itself creates, but for a record that says who backed the input."""

    @cached_property
    def recorded(self) -> Inputs:
        """What goes into new contracts of other templates."""
        return inputs(tuple([c.payload for c in self.probe.created if c.template != self.template]))

    def identities(self) -> list[Leaf]:
        """The fields that may say whose the input is, or what it belongs to."""
        found = [leaf for leaf in self.probe.run.leaves(self.contract, *_IDENTITIES) if leaf.is_single]
        if is_made_up(self.probe.facts.plan, self.template):
            return [leaf for leaf in found if leaf.path[0] == "view"]
        roles = (self.holder.owner, *self.holder.issuers) if self.holder else None
        return [leaf for leaf in found if roles is None or leaf.kind != "PARTY" or leaf.path in roles]

    def backers(self, contract: Contract) -> Segments:
        return (holding_of(self.holder, contract, -1).issuers if self.holder else ()) or contract.signatories

    def given(self, run: Run) -> Segments:
        return of_template(run.referred(self.field), self.template)

    def has(self, run: Run, contract: Contract) -> Bool:
        return contract.template == self.template and member(contract.id, run.values(self.field))

    def others(self, run: Run) -> Segments:
        return (run.this, *keep(run.used, lambda c: not_(member(c.id, run.values(self.field)))))

    def pickers(self, run: Run) -> Segments:
        """A controller who signs this contract, or whom it names, only approves what a guest brings."""
        return run.this.signatories if self.field.is_stored else run.values_of(self.actors) or run.controllers

    def victims(self, run: Run) -> Segments:
        return without(run.this.signatories + run.controllers, self.pickers(run))

    def commits(self, run: Run) -> Bool:
        """Whether a party who did not pick the input gives up a holding or a contract, or signs a new one."""
        victims, scene = self.victims(run), run.scene

        def is_paid(h: Holding) -> Bool:
            is_other = not_(member(h.contract.id, run.values(self.field)))
            return all_([is_other, overlap(h.owners, victims), lt(scene.purse_change(h), 0)])

        pays = scene.any_taken(is_paid)
        signs = any_of(run.created, lambda c: c.template in self._blind and overlap(c.signatories, victims))
        return or_(
            or_(pays, signs), all_([run.consumes_this, non_empty(victims), not_(non_empty(run.created))])
        )

    @cached_property
    def borrows(self) -> Bool:
        """Whether the choice does something that the pickers could not do by commands of their own."""
        run, pickers = self.probe.run, self.pickers(self.probe.run)

        def needs_more(node: Any) -> Bool:
            if type(node) is Create:
                return not_(subset(node.contract.signatories, pickers))
            if type(node) is Exercise:
                return not_(subset(node.controllers, pickers))
            return type(node) is not Fetch

        ends = and_(run.consumes_this, non_empty(self.victims(run)))
        return self.field.is_stored or or_(ends, any_of(run.children, needs_more))

    @cached_property
    def never_borrows(self) -> bool:
        return self.borrows is not True and self.probe.cannot(self.borrows)

    @cached_property
    def key(self) -> str:
        """That of its findings. The choice's first id needs none, since most choices have only one."""
        fields = self.probe.arguments + self.probe.own_fields
        first = next((field for field in fields if field.leaf.kind == "CONTRACT_ID"), None)
        return "" if self.field == first else str(self.field)

    def is_used(self, terms: Inputs) -> bool:
        return bool(terms & (self.recorded | self.probe.run.scene.reading.tested))

    def is_compared(self, value: Value) -> bool:
        return bool(inputs(value) & self.probe.run.scene.reading.compared)


def picked_inputs(probe: Probe) -> list[Input]:
    """Those that the choice's own code uses, and the holdings that it passes on to other choices."""
    run, habits = probe.run, probe.run.scene.habits
    direct = {node.contract.id.id for node in probe.own_nodes}
    is_proposal = len(run.this.signatories) == 1 and subset(run.controllers, run.this.signatories) is not True
    own = habits.asset[probe.entry.template] if probe.entry.template in habits.tokens else None
    passed_on = () if is_dispatcher(probe) else habits.tokens
    picked = {
        (field, contract.template): contract
        for contract in sorted(probe.used, key=lambda c: c.template not in habits.holder)
        if contract.id.id in direct or contract.template in passed_on
        if not (own and contract.template in own.templates)  # That is a matter of conservation.
        for field in probe.copied(contract.id.id)
        if field.owner == "arg" or (field.owner == "this" and is_proposal)
    }
    return [
        Input(probe, field, contract, contract.id.id in direct) for (field, _), contract in picked.items()
    ]
