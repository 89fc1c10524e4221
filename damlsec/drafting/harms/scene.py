"""The words in which the rules speak of a run: of a bounded summary, and of a replay alike."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from certs.pools import pool_cache
from certs.terms import Bool, Int, all_, and_, any_, le, lt, not_, or_
from damlsec.claims.assets import (
    Asset,
    Holder,
    Holding,
    change,
    holding_of,
    holdings,
    same_instrument,
    same_purse,
)
from damlsec.claims.builtin import is_stored
from damlsec.claims.paths import NUMBERS, Leaf, leaves_of, select, template_leaves
from damlsec.drafting import vocabulary
from damlsec.drafting.harms.habits import Habits
from damlsec.drafting.harms.reading import Inputs, Reading, comes_from, inputs
from damlsec.drafting.queries import is_consuming, keep, overlap, same
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Lookup
from damlsec.engine.values.data import List, Segments, Value
from damlsec.engine.values.merging import slots, when
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves
from damlsec.lf.syntax import Name

P = ParamSpec("P")
R = TypeVar("R")
SWITCHES = ("BOOL", "ENUM")
TIMES = ("TIMESTAMP", "DATE")
_leaves = pool_cache(template_leaves)


def template(contract: Contract) -> Name:
    assert contract.template is not None
    return contract.template


def signed_by(contract: Contract, parties: Segments) -> Bool:
    return overlap(contract.signatories, parties)


def is_same(a: Contract, b: Contract) -> Bool:
    return a.template == b.template and same(a, b)


def agree(a: Contract, b: Contract, leaf: Leaf) -> Bool:
    return equal(List(select(a.payload, leaf.path)), List(select(b.payload, leaf.path)))


def read(contract: Contract, leaf: Leaf) -> Inputs:
    return inputs(select(contract.payload, leaf.path))


def _remembered(method: Callable[Concatenate[Scene, P], R]) -> Callable[Concatenate[Scene, P], R]:
    """Each rule asks the same of each holding, and an answer goes through all the others."""

    @wraps(method)
    def remembered(scene: Scene, /, *args: P.args, **kwargs: P.kwargs) -> R:
        key = method, *map(id, args), *kwargs.items()
        if key not in scene.answers:
            scene.answers[key] = args, method(scene, *args, **kwargs)  # The arguments keep their ids.
        return scene.answers[key][1]  # type: ignore[no-any-return]

    return remembered


class Scene:
    """Sequences here are segments: their items may be guarded."""

    def __init__(self, habits: Habits, summary: Summary) -> None:
        self.habits, self.summary, self.actors = habits, summary, summary.controllers
        self.reading = Reading(summary)
        self.is_replay = summary.mode is Mode.CONCRETE
        self._focus: Asset | None = None
        self._is_wary = False
        self.answers: dict[tuple[object, ...], tuple[object, Any]] = {}

    def narrowed(self, focus: Asset | None, *, is_wary: bool) -> Scene:
        """The same run, with harm to one asset alone. If `is_wary`, nothing has the benefit of the doubt."""
        _ = self.stored, self.consumed, self.taken, self.given  # so that every copy shares them
        scene = copy(self)
        scene._focus, scene._is_wary = focus, is_wary
        return scene

    def doubt(self, *excuses: Bool) -> Bool:
        """Signs that a run is meant, which do not show it to be harmless."""
        return not self._is_wary and any_(excuses)

    def is_named_for_supply(self) -> Bool:
        return self.doubt(vocabulary.mentions(vocabulary.SUPPLY, vocabulary.verb(self.summary.entry)))

    # Contracts

    def _contracts(self, wanted: Callable[[Any], bool]) -> Segments:
        """Each once, however many actions it has."""
        found: dict[tuple[Name, Int], tuple[Bool, Contract]] = {}
        for guard, node in slots(self.summary.actions):
            if wanted(node) and node.contract.template:
                key = node.contract.template, node.contract.id.id
                found[key] = or_(guard, found.get(key, (False,))[0]), node.contract
        return tuple([item for guard, contract in found.values() for item in when(guard, (contract,))])

    @cached_property
    def size(self) -> int:
        """How many contracts the summary speaks of."""
        return len(self._contracts(lambda node: type(node) in (Create, Exercise, Fetch)))

    def _is_stored(self, contract: Contract) -> Bool:
        return is_stored(self.summary, contract)

    @cached_property
    def _ended(self) -> Segments:
        return self._contracts(is_consuming)

    @_remembered
    def is_ended(self, contract: Contract) -> Bool:
        return any_of(self._ended, lambda other: is_same(contract, other))

    @cached_property
    def stored(self) -> Segments:
        """The contracts from before the transaction that it uses."""
        return keep(self._contracts(lambda node: type(node) in (Exercise, Fetch)), self._is_stored)

    @cached_property
    def consumed(self) -> Segments:
        return keep(self._ended, self._is_stored)

    @cached_property
    def created(self) -> Segments:
        """Those that outlast the transaction."""
        return keep(self._contracts(lambda node: type(node) is Create), lambda c: not_(self.is_ended(c)))

    def any_successor(self, contract: Contract, holds: Callable[[Contract], Bool]) -> Bool:
        return any_of(self.created, lambda new: new.template == contract.template and holds(new))

    @_remembered
    def is_used_up(self, contract: Contract) -> Bool:
        """A new contract whose numbers only happen to be the same does not bring it back."""

        def is_copy(new: Contract) -> Bool:
            has_numbers = all(agree(contract, new, leaf) is True for leaf in self.fields(contract, *NUMBERS))
            return has_numbers and equal(new.payload, contract.payload)

        return and_(self.is_ended(contract), not_(self.any_successor(contract, is_copy)))

    @cached_property
    def leaves_mark(self) -> Bool:
        """Whether a key may keep the run from being repeated."""
        is_keyed = any_of(self.created, lambda c: c.key is not None and c.template not in self.habits.holder)
        return or_(is_keyed, any_of(self.summary.actions, lambda n: type(n) is Lookup and not_(n.found)))

    def is_alone(self, this: Contract) -> Bool:
        """Whether the run rests on no other contract, and waits for no time."""
        return and_(all_of(self.stored, lambda contract: is_same(contract, this)), not_(self.reading.waited))

    @cached_property
    def kept(self) -> Inputs:
        """What the new contracts depend on."""
        return inputs(tuple([contract.payload for contract in leaves(self.created)]))

    def arguments(self, *kinds: str) -> list[Leaf]:
        world = self.summary.world
        return [
            leaf for leaf in leaves_of(world, world.argument_type(self.summary.entry)) if leaf.kind in kinds
        ]

    def fields(self, contract: Contract, *kinds: str) -> list[Leaf]:
        return [leaf for leaf in _leaves(self.summary.world, template(contract)) if leaf.kind in kinds]

    def values(self, contract: Contract, fields: list[Leaf]) -> Segments:
        return tuple([value for leaf in fields for value in select(contract.payload, leaf.path)])

    @_remembered
    def names(self, contract: Contract, parties: Segments) -> Bool:
        return overlap(parties, self._named(contract))

    @_remembered
    def _named(self, contract: Contract) -> Segments:
        return self.values(contract, self.fields(contract, "PARTY")) + contract.stakeholders

    @_remembered
    def points_to(self, contract: Contract, other: Contract) -> Bool:
        ids = self.values(contract, self.fields(contract, "CONTRACT_ID"))
        return any_of(ids, lambda id_: equal(id_, other.id))

    @_remembered
    def is_switch(self, contract: Contract) -> bool:
        """Whether the run depends on a flag in a contract."""
        return any(read(contract, leaf) & self.reading.tested for leaf in self.fields(contract, *SWITCHES))

    # Holdings

    def holder(self, holding: Holding) -> Holder:
        return self.habits.holder[template(holding.contract)]

    def asset(self, holding: Holding) -> Asset:
        return self.habits.asset[template(holding.contract)]

    def is_token(self, holding: Holding) -> bool:
        """As against a carrier."""
        return self.habits.is_token(holding.contract.template, self.asset(holding))

    @cached_property
    def moved(self) -> dict[Asset, Segments]:
        touched = {contract.template for contract in leaves(self._ended + self.created)}
        return {a: holdings(a, self.summary) for a in self.habits.assets if a.templates & touched}

    @cached_property
    def taken(self) -> Segments:
        """The holdings from before the transaction that it consumes."""
        return keep(sum(self.moved.values(), ()), lambda h: h.sign < 0 and self._is_stored(h.contract))

    @cached_property
    def given(self) -> Segments:
        return keep(sum(self.moved.values(), ()), lambda h: h.sign > 0 and not_(self.is_ended(h.contract)))

    def _in_focus(self, holdings: Segments, holds: Callable[[Holding], Bool]) -> Bool:
        return any_of(holdings, lambda h: self._focus in (None, self.asset(h)) and holds(h))

    def any_taken(self, is_harmed: Callable[[Holding], Bool]) -> Bool:
        return self._in_focus(self.taken, is_harmed)

    def any_given(self, is_harmful: Callable[[Holding], Bool]) -> Bool:
        return self._in_focus(self.given, is_harmful)

    @cached_property
    def untouched(self) -> Segments:
        """The holdings that the run uses and does not consume."""

        def held(contract: Contract) -> Segments:
            holder = self.habits.holder.get(template(contract))
            return when(not_(self.is_ended(contract)), (holding_of(holder, contract, 0),)) if holder else ()

        return flat_map(self.stored, held)

    @_remembered
    def others(self, holding: Holding) -> Segments:
        """The stored contracts that hold none of this asset."""
        return keep(self.stored, lambda contract: contract.template not in self.asset(holding).templates)

    @_remembered
    def is_alike(self, a: Holding, b: Holding) -> Bool:
        return self.asset(a) is self.asset(b) and same_instrument(a, b)

    @_remembered
    def supply_change(self, holding: Holding, *, signed: bool = False) -> Int:
        moved = self.moved[self.asset(holding)]
        return change(moved, lambda other: same_instrument(holding, other), signed=signed)

    @_remembered
    def purse_change(self, holding: Holding) -> Int:
        """How much more its owner has of its instrument."""
        return change(self.moved[self.asset(holding)], lambda other: same_purse(holding, other))

    @_remembered
    def gains(self, parties: Segments, wanted: Callable[[Holding], Bool] = lambda _: True) -> Bool:
        return any_of(
            self.given, lambda h: all_([wanted(h), overlap(h.owners, parties), lt(0, self.purse_change(h))])
        )

    @_remembered
    def actor_spends(self, wanted: Callable[[Holding], Bool] = lambda _: True) -> Bool:
        """Whether an actor pays, or sets a holding aside."""

        def is_spent(h: Holding) -> Bool:
            is_given_up = and_(le(self.purse_change(h), 0), self.is_used_up(h.contract))
            return all_([wanted(h), overlap(h.owners, self.actors), is_given_up])

        return any_of(self.taken, is_spent)

    @cached_property
    def amounts(self) -> Inputs:
        """What the amounts of the new holdings depend on."""
        return inputs(tuple([holding.amount for holding in leaves(self.given)]))

    @_remembered
    def counts_on(self, contract: Contract, number: Leaf) -> bool:
        return bool(read(contract, number) & (self.amounts | self.reading.compared))

    # Evidence that only a summary shows. A replay is of a run that had it.

    def seen(self, evidence: object) -> bool:
        return self.is_replay or bool(evidence)

    def is_picked(self, contract: Contract) -> bool:
        """Whether the caller says which contract is used."""
        is_root = self.summary.this is not None and contract.id.id is self.summary.this.id.id
        return self.seen(is_root or comes_from(Source.ARGUMENT, inputs(contract.id.id)))

    def is_compared(self, a: Value, b: Value) -> bool:
        left, right = inputs(a), inputs(b)
        return self.seen(any(each & left and each & right for each in self.reading.comparisons))

    def is_callers(self, holding: Holding) -> bool:
        """Whether the code makes its owner one who acts, who is then not the same party by chance."""
        is_tied = self.is_compared(holding.owners, self.actors)
        return is_tied or bool(inputs(holding.owners) & inputs(self.actors))
