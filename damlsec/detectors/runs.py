"""The words in which detectors speak of a run. Each has a meaning for a summary and for a replay."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from certs.terms import Bool, Int, all_, and_, not_, sub
from damlsec.claims.assets import Asset, Holding, holdings
from damlsec.claims.builtin import is_stored
from damlsec.claims.paths import NUMBERS, Leaf, Path, leaves_of, select, show_path, type_at
from damlsec.detectors.stand_ins import home_of
from damlsec.drafting.harms.habits import habits_for, habits_of
from damlsec.drafting.harms.scene import Scene, agree
from damlsec.drafting.queries import is_consuming, keep, overlap, same, without
from damlsec.drafting.session import GuessingPlan
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, flatten, nodes
from damlsec.engine.core.failures import Failure
from damlsec.engine.values.data import ContractId, Segments, units
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import member, subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, non_empty, picked, total_of
from damlsec.lf.syntax import Name, TBuiltin, Type
from damlsec.lf.world import World

Owner = Literal["arg", "this"] | Name


@dataclass(frozen=True, slots=True)
class Field:
    """A place in the argument, in this contract, or in any other contract of a template."""

    owner: Owner
    leaf: Leaf

    @property
    def path(self) -> Path:
        return self.leaf.path

    @property
    def label(self) -> str:
        return self.path[-1] if self.path else ""

    @property
    def is_number(self) -> bool:
        return self.leaf.kind in NUMBERS

    @property
    def is_stored(self) -> bool:
        return self.owner != "arg"

    def __str__(self) -> str:
        return show_path((self.owner if isinstance(self.owner, str) else self.owner.name, *self.path))


def is_one_value(world: World, whole: Type, leaf: Leaf) -> bool:
    """Whether a leaf is in no list or map, though it may be optional."""
    ways = (type_at(world, whole, leaf.path[: end + 1]) for end in range(len(leaf.path)))
    return leaf.is_single or not (leaf.in_map or any(map(_is_list, ways)))


def _is_list(type_: Type | None) -> bool:
    return isinstance(type_, TBuiltin) and (type_.name == "LIST" or any(map(_is_list, type_.args)))


class Run:
    """Sequences here are segments: their items may be guarded. `used` and `consumed` leave `this` out."""

    def __init__(self, plan: GuessingPlan, summary: Summary) -> None:
        self.plan, self.summary = plan, summary
        self.this = summary.this or Contract(ContractId(-1), summary.entry.template, summary.argument, (), ())
        """A create that fails has only its payload."""
        self.controllers, self.now = summary.controllers, summary.now
        self._values: dict[Field, Segments] = {}
        self._named: dict[int, tuple[Contract, Segments]] = {}

    @cached_property
    def scene(self) -> Scene:
        """The run as the drafter sees it, with the assets that it would draft."""
        home = home_of(self.plan)
        habits = habits_for(home)
        if home is not self.plan:  # The stand-ins have profiles too.
            habits = habits_of(self.plan.session, tuple(habits.assets))
        return Scene(habits, self.summary)

    @cached_property
    def children(self) -> Segments:
        return picked(self.summary.effects, lambda root: getattr(root, "children", ()))

    @cached_property
    def actions(self) -> Segments:
        """Those below the root, at every depth."""
        return flatten(self.children)

    @cached_property
    def lent(self) -> Segments:
        """The signatories whose authority is used though they do not act."""
        return without(self.this.signatories, self.controllers)

    @cached_property
    def concerns_others(self) -> Bool:
        """Whether a stakeholder of this contract, or of a new one, does not act."""
        return any_of((self.this, *self.created), lambda c: not_(subset(c.stakeholders, self.controllers)))

    @cached_property
    def ends(self) -> Bool:
        return and_(self.consumes_this, not_(non_empty(self.successors)))

    @cached_property
    def is_replaced(self) -> Bool:
        return and_(self.consumes_this, non_empty(self.successors))

    @cached_property
    def yields(self) -> Bool:
        """Whether it creates a contract of another template."""
        return any_of(self.created, lambda new: new.template != self.this.template)

    @cached_property
    def pays_out(self) -> Bool:
        return any_of(self.scene.given, lambda h: h.contract.template != self.this.template)

    @cached_property
    def takes_in(self) -> Bool:
        return any_of(self.scene.taken, lambda h: h.contract.template != self.this.template)

    def _is_callers(self, h: Holding) -> Bool:
        return h.contract.template != self.this.template and overlap(h.owners, self.controllers)

    @cached_property
    def caller_pays(self) -> Bool:
        return any_of(self.scene.taken, self._is_callers)

    @cached_property
    def gives_freely(self) -> Bool:
        """Whether the caller gets a holding by another's authority, and pays none."""
        gets = any_of(self.scene.given, self._is_callers)
        return all_([gets, not_(self.caller_pays), non_empty(self.lent)])

    def keeps(self, fields: Iterable[Field]) -> Bool:
        """Whether each successor has these fields of this contract as they were."""
        places = [field.leaf for field in fields]
        return all_of(self.successors, lambda new: all_([agree(self.this, new, leaf) for leaf in places]))

    def rise(self, field: Field) -> Int:
        """How much more of one of its numbers the successors have than this contract."""
        after = total_of(flat_map(self.successors, lambda new: self.at(new, [field.path])), units)
        return sub(after, self.total(field))

    @cached_property
    def created(self) -> Segments:
        return picked(self.actions, lambda node: (node.contract,) if type(node) is Create else ())

    def _others(self, wanted: Callable[[Any], bool]) -> Segments:
        def other(node: Any) -> Segments:
            if not wanted(node) or node.contract.template is None:
                return ()
            contract = node.contract
            is_this = contract.template == self.this.template and same(contract, self.this)
            return when(and_(is_stored(self.summary, contract), not_(is_this)), (contract,))

        return flat_map(self.actions, other)

    @cached_property
    def used(self) -> Segments:
        return self._others(lambda node: type(node) in (Exercise, Fetch))

    @cached_property
    def consumed(self) -> Segments:
        return self._others(is_consuming)

    @cached_property
    def consumes_this(self) -> Bool:
        def ends(node: Any) -> Bool:
            is_twin = is_consuming(node) and node.contract.template == self.this.template
            return is_twin and same(node.contract, self.this)

        return any_of(self.summary.actions, ends)

    @cached_property
    def successors(self) -> Segments:
        return of_template(self.created, self.this.template)

    @cached_property
    def moved(self) -> dict[Asset, Segments]:
        """The holdings created and consumed, for each asset that has any."""
        touched = {
            node.contract.template for node in nodes(self.summary.effects) if hasattr(node, "contract")
        }
        found = {a: holdings(a, self.summary) for a in self.plan.assets if a.templates & touched}
        return {asset: moved for asset, moved in found.items() if moved}

    def any_holding(self, sign: int, holds: Callable[[Holding, Segments], Bool]) -> Bool:
        """`holds` is also given all that moves of the holding's asset."""
        return any_of(
            tuple(self.moved.values()),
            lambda moved: any_of(moved, lambda h: h.sign == sign and holds(h, moved)),
        )

    def leaves(self, contract: Contract, *kinds: str) -> list[Leaf]:
        assert contract.template is not None
        return [leaf for leaf in self.plan.session.origins.leaves(contract.template) if leaf.kind in kinds]

    def at(self, contract: Contract, paths: Iterable[Path]) -> Segments:
        return tuple([value for path in paths for value in select(contract.payload, path)])

    def all_in(self, contract: Contract, *kinds: str) -> Segments:
        return self.at(contract, [leaf.path for leaf in self.leaves(contract, *kinds)])

    def named(self, contract: Contract) -> Segments:
        """Every party in a contract's payload."""
        if id(contract) not in self._named:
            self._named[id(contract)] = contract, self.all_in(contract, "PARTY")
        return self._named[id(contract)][1]

    def supplied(self, kind: str) -> Segments:
        """The values of one kind in the argument that are in no list or map."""
        world = self.summary.world
        places = leaves_of(world, type_ := world.argument_type(self.summary.entry))
        places = [leaf for leaf in places if leaf.kind == kind and is_one_value(world, type_, leaf)]
        return self.values_of([Field("arg", leaf) for leaf in places])

    def values(self, field: Field) -> Segments:
        if field not in self._values:
            self._values[field] = self._select(field)
        return self._values[field]

    def _select(self, field: Field) -> Segments:
        if isinstance(field.owner, str):
            return select(self.summary.argument if field.owner == "arg" else self.this.payload, field.path)
        return flat_map(of_template(self.used, field.owner), lambda other: select(other.payload, field.path))

    def values_of(self, fields: Iterable[Field]) -> Segments:
        return tuple([value for field in fields for value in self.values(field)])

    def some(self, field: Field, holds: Callable[[Int], Bool]) -> Bool:
        """Of a number or a time."""
        return any_of(self.values(field), lambda value: holds(units(value)))

    def every(self, field: Field, holds: Callable[[Int], Bool]) -> Bool:
        return all_of(self.values(field), lambda value: holds(units(value)))

    def total(self, field: Field) -> Int:
        return total_of(self.values(field), units)

    def referred(self, field: Field) -> Segments:
        """The other contracts in use whose id is in a field."""
        ids = self.values(field)
        return keep(self.used, lambda contract: member(contract.id, ids))

    def fails(self, wanted: Callable[[Failure], bool]) -> Bool:
        return any_of(self.summary.failures, wanted)


def of_template(contracts: Segments, template: Name | None) -> Segments:
    return keep(contracts, lambda contract: contract.template == template)


def templates(contracts: Segments) -> list[Name]:
    return list(dict.fromkeys([contract.template for contract in leaves(contracts)]))
