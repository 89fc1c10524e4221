"""What a run creates and archives, as tallies."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from certs.terms import Bool, and_, any_, eq, le, not_
from damlsec.claims.builtin import is_stored
from damlsec.claims.policy.counting import Counting, Slots
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.tallies import Role, Tally, exactly
from damlsec.claims.specs import stored
from damlsec.claims.specs.runs import Run
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Unknown, is_write
from damlsec.engine.ledger.actions import FIRST_LOOP_ID
from damlsec.engine.values.data import ContractId, Erased, Segments
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, flat_map, leaves, picked, sifted
from damlsec.lf.syntax import Name, TCon


def whole(counting: Counting, slots: Slots, sign: int, role: Role) -> Tally:
    """The tally of one whole contract."""
    if counting.table is None:
        return exactly(counting.kind(slots), counting.amount(slots), sign, role, counting.debt(slots))
    weight = sign * 10 ** (counting.scale - counting.own_scale)
    return Tally(counting.kind(slots), (0, None, sign), (0, 0, sign), role, slots[counting.table], weight)


class Actual:
    """A contract that a run creates and then archives counts for nothing, as does what was rolled back."""

    def __init__(self, run: Run, holders: Holders) -> None:
        self.run, self._holders, self._summary = run, holders, run.summary

    @cached_property
    def writes(self) -> Segments:
        return sifted(self._summary.actions, is_write)

    @cached_property
    def countings(self) -> list[Counting]:
        """Of each template at hand that the choice may create or archive."""
        templates = [node.contract.template for node in leaves(self.writes) if type(node) is not Unknown]
        return list(dict.fromkeys([self._holders.counting(name) for name in templates if name is not None]))

    @property
    def runs_unknown_code(self) -> Bool:
        """Such code can do anything that its authority allows."""
        return any_of(self.writes, lambda node: type(node) is Unknown)

    def _is_of(self, template: Name, contract: Contract) -> bool:
        world = self.run.world
        return contract.template is not None and world.tag(contract.template) == world.tag(template)

    def _is_stored(self, contract: Contract) -> Bool:
        return is_stored(self._summary, contract)

    def _payload(self, template: Name, contract: Contract, *, is_stored: bool = False) -> Erased:
        """As the newest version reads it. An older one that loads a stored contract cannot see new fields."""
        assert contract.template is not None
        own = self.run.upgraded(contract.payload, TCon(contract.template), TCon(template))
        return (
            stored.payload(self.run, template, contract.id)
            if is_stored and contract.template != template
            else own
        )

    def made(self, counting: Counting, *, but_own: bool = False) -> Segments:
        """The tallies of the new contracts that are left at the end.

        One with a known id is left out if it is archived. Those that a loop makes have no known ids, so
        each counts, and archiving one counts against it.
        """
        new = stored.writes_of(self.run, counting.template, Create)
        archived = stored.writes_of(self.run, counting.template, Exercise)
        if not new:
            return ()  # Whatever is archived is then from before the run.

        def tally(contract: Contract, sign: int) -> Segments:
            counts = not but_own or not_(self.is_own(contract))
            return when(counts, (whole(counting, self.made_slots(counting, contract), sign, Role.MADE),))

        def created(contract: Contract) -> Segments:
            id_ = contract.id.id
            in_loop = le(id_, FIRST_LOOP_ID)
            is_gone = in_loop is not True and and_(
                not_(in_loop), any_of(archived, lambda c: eq(c.id.id, id_))
            )
            return () if is_gone is True else when(not_(is_gone), tally(contract, 1))

        def from_a_loop(contract: Contract) -> Segments:
            in_loop = le(contract.id.id, FIRST_LOOP_ID)
            return () if in_loop is False else when(in_loop, tally(contract, -1))

        return flat_map(new, created) + flat_map(archived, from_a_loop)

    def archived(self, template: Name) -> Segments:
        return stored.writes_of(self.run, template, Exercise)

    def stored(self, template: Name) -> Segments:
        """The contracts from before the run that it archives."""
        return self._from_before(self.archived(template))

    def gone(self, counting: Counting) -> Segments:
        def tally(contract: Contract) -> Segments:
            slots = self.stored_slots(counting, contract)
            return () if slots is None else (whole(counting, slots, -1, Role.STORED),)

        return flat_map(self.stored(counting.template), tally)

    def tallies(self, counting: Counting) -> Segments:
        return self.gone(counting) + self.made(counting)

    def is_own(self, contract: Contract) -> Bool:
        """Whether its signatories all control the run, and so could create or archive it directly."""
        return subset(contract.signatories, self._summary.controllers)

    def ended(self, only: Counting | None = None) -> Segments:
        """The stored contracts that the run archives and that hold no asset, those not at hand included."""

        def of(node: Any) -> Segments:
            if type(node) is not Exercise or self._holders.holds_asset(node.contract.template):
                return ()
            return (node.contract,) if only is None or self._is_of(only.template, node.contract) else ()

        return self._from_before(picked(self.writes, of))

    def archives_outside(self, interface: Name, cid: ContractId) -> Bool:
        """That the id may be of a contract which the run archives, and which does not implement an interface.

        All that is known of a template that is not at hand is the interface that the run goes through.
        """
        world = self.run.world
        implementers = {world.tag(each) for each in world.implementations(interface)}
        others = [each.template for each in self.countings if world.tag(each.template) not in implementers]

        def is_foreign(node: Any) -> Bool:
            if type(node) is not Exercise or node.contract.template is not None or node.interface is None:
                return False
            implements = interface in (node.interface, *world.interface(node.interface).requires)
            return not implements and eq(node.contract.id.id, cid.id)

        return any_(
            [*[stored.is_of(self.run, each, cid) for each in others], any_of(self.writes, is_foreign)]
        )

    def _from_before(self, contracts: Segments) -> Segments:
        return flat_map(contracts, lambda contract: when(self._is_stored(contract), (contract,)))

    def made_slots(self, counting: Counting, contract: Contract) -> Slots:
        return counting.read(self._payload(counting.template, contract))

    def stored_slots(self, counting: Counting, contract: Contract) -> Slots | None:
        """The slots of a stored contract, if it is of the template."""
        if not self._is_of(counting.template, contract):
            return None
        return counting.read(self._payload(counting.template, contract, is_stored=True))

    def used(self, template: Name) -> Segments:
        """The ids of the stored contracts of a template that the run fetches or exercises."""

        def of(node: Any) -> Segments:
            if type(node) not in (Exercise, Fetch) or not self._is_of(template, node.contract):
                return ()
            return (node.contract,)

        return picked(self._from_before(picked(self._summary.actions, of)), lambda contract: (contract.id,))
