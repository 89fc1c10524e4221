"""The contracts of a run, as the values that a spec speaks of.

Where a summary does not know something, the value here is arbitrary. So a real run fits these
values as it fits the summary, and no expression needs to know whether it stands under a `not`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from certs.terms import Bool, Int, and_, le, mul, not_
from damlsec.claims.builtin import is_stored
from damlsec.claims.paths import field_of, select
from damlsec.claims.specs import types
from damlsec.claims.specs.core import Digests
from damlsec.claims.specs.functions import Actions
from damlsec.claims.specs.types import Kind, args, head
from damlsec.engine.core.effects import Contract, Create, Cycle, Exercise, Fetch, Unknown, flatten, nodes
from damlsec.engine.core.machine import Machine, Outcome
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger import actions, interfaces, privacy, upgrades
from damlsec.engine.limits import Unsupported
from damlsec.engine.summary import Summary
from damlsec.engine.values.data import (
    EMPTY_MAP,
    UNIT,
    ContractId,
    Map,
    Numeric,
    Optional,
    Packed,
    Segments,
    Value,
)
from damlsec.engine.values.fresh import fresh, fresh_name, naming, open_indices
from damlsec.engine.values.inputs import PARTIES, Inputs
from damlsec.engine.values.merging import as_set, when
from damlsec.engine.values.sequences import any_of, flat_map, repeat_of, shuffled, total_of
from damlsec.engine.values.stable_packages import struct
from damlsec.lf.syntax import Name, TBuiltin, TCon, TStruct, Type
from damlsec.lf.world import Entry

_MATCHES: dict[str, Callable[[Any], bool]] = {
    "created": lambda node: type(node) is Create,
    "consumed": lambda node: type(node) is Exercise and node.consuming,
    "fetched": lambda node: type(node) is Fetch,
    "exercised": lambda node: type(node) is Exercise,
}
_ID = TBuiltin("CONTRACT_ID")


def set_of(items: Segments) -> Map:
    present = Optional(True, UNIT)
    return Map(flat_map(as_set(items), lambda item: ((item, present),))) if items else EMPTY_MAP


def _contract(
    id_: ContractId, fields: Value, signatories: Segments, observers: Segments, witnesses: Segments
) -> Value:
    parties = {"signatories": signatories, "observers": observers, "witnesses": witnesses}
    parties["stakeholders"] = signatories + observers
    return struct(id=ContractId(id_.id), fields=fields, **{k: set_of(v) for k, v in parties.items()})


def _units(number: Value, scale: int) -> Int:
    own, places = (number.units, number.scale) if type(number) is Numeric else (number, 0)
    return mul(own, 10 ** (scale - places))


def _bound(type_: Type, payload: Value, place: types.Path | str) -> Value:
    """A number that lies in a list or an optional is the total of those there."""
    if isinstance(place, str):
        return place
    scale = types.scale_of(type_)
    if scale is None:
        return field_of(payload, place)
    total = total_of(select(payload, place), lambda number: _units(number, scale))
    return total if type_ == types.INT else Numeric(total, scale)


class Run:
    """Each list is built once, under names of its own, so that a lemma and a rule share its symbols."""

    def __init__(self, program: Program, digests: Digests, summary: Summary, built: dict[Any, Any]) -> None:
        self.program, self.world, self.summary, self._digests = program, program.world, summary, digests
        self.is_concrete = isinstance(summary.now, int)
        self._built = built

    def _once(self, key: tuple[Any, ...], build: Callable[[], Any]) -> Any:
        if key not in self._built:
            with naming(f"spec {self._digests.of(*key)}/"):
                self._built[key] = build()
        return self._built[key]

    def _evaluate(self, body: Callable[[Machine], Value]) -> Outcome:
        before = self.summary.before or Store()
        m = Machine(self.program, bound=self.summary.bound, store=before if self.is_concrete else None)
        return m.scope(True, lambda: body(m))

    def arbitrary(self, type_: Type) -> Value:
        if self.is_concrete:
            raise Unsupported("construct", "a rule reads a value that the run does not have")
        if isinstance(type_, TStruct):
            return struct(**{label: self.arbitrary(member) for label, member in type_.fields})
        if types.is_contract(type_):
            parties = [self.arbitrary(PARTIES).items for _ in range(3)]
            return _contract(self.arbitrary(_ID), self.arbitrary(args(type_)[0]), *parties)
        if head(type_) == "SET":
            return set_of(self.arbitrary(PARTIES).items)
        return Inputs(self.world, None, may_be_local=True).value(type_, fresh_name("unknown"), open_indices())

    def upgraded(self, value: Value, own: Type, wanted: Type) -> Value:
        """A ledger takes no package whose older payloads its newer version cannot read."""
        if own == wanted:
            return value
        outcome = self._evaluate(lambda m: upgrades.convert(m, value, wanted))
        if outcome.ok is not True:
            raise Unsupported("construct", "a later version of a package cannot read an earlier one's value")
        return outcome.value

    def _readers(self, kind: Kind, template: Name) -> list[Name]:
        """A contract has the interfaces of every version of its template. Its own version comes last."""
        versions = self.world.versions(template) if kind.interface else ()
        return [name for name in (*versions, template) if name in kind.templates]

    def _pack(self, m: Machine, kind: Kind, contract: Contract) -> Value:
        if (
            contract.template is None
            or (name := self._readers(kind, contract.template)[-1]) == contract.template
        ):
            return interfaces.pack(contract)
        return Packed(name, upgrades.convert(m, contract.payload, TCon(name)))

    def _fields(self, kind: Kind, contract: Contract) -> tuple[Value, Bool]:
        """And whether they can be computed, which a view may not be."""
        if kind.interface is not None:
            outcome = self._evaluate(
                lambda m: interfaces.view(m, (kind.interface, self._pack(m, kind, contract)))
            )
            return outcome.value, contract.template is None or outcome.ok
        if kind.bindings:
            assert isinstance(kind.fields, TStruct)
            places = next(each.places for each in kind.bindings if each.template == contract.template)
            pairs = zip(kind.fields.fields, places, strict=True)
            return struct(**{label: _bound(t, contract.payload, place) for (label, t), place in pairs}), True
        if contract.template is None or kind.is_everything:
            return UNIT, True
        return self.upgraded(contract.payload, TCon(contract.template), kind.fields), True

    def _read(self, kind: Kind, contract: Contract, witnesses: Segments) -> tuple[Value, Bool]:
        """The value is None if the contract can never be read."""
        fields, readable = self._fields(kind, contract)
        if readable is False:
            return None, False
        return _contract(contract.id, fields, contract.signatories, contract.observers, witnesses), readable

    def _is_of(self, kind: Kind, node: Any) -> Bool:
        """A template that is not at hand may implement any interface."""
        if kind.is_everything or node.contract.template is not None:
            return kind.is_everything or bool(self._readers(kind, node.contract.template))
        if kind.interface is None or node.interface == kind.interface:
            return kind.interface is not None
        return fresh("implements", is_bool=True)

    @cached_property
    def _has_cycle(self) -> bool:
        return any(type(node) is Cycle for node in nodes(self.summary.effects))

    def _witnesses(self, node: Any, above: Segments) -> Segments:
        """The levels of a recursion are side by side, so they may have further witnesses."""
        further = self.arbitrary(PARTIES).items if self._has_cycle else ()
        return above + privacy.informees(node) + further

    def _exercise(self, actions: Actions, node: Exercise, this: Value) -> Value:
        assert isinstance(actions.item, TStruct)
        wanted, controllers = dict(actions.item.fields), set_of(node.controllers)
        fields = {
            "this": this,
            "choice": node.choice,
            "consuming": node.consuming,
            "controllers": controllers,
        }
        if "arg" in wanted:
            owner = node.contract.template or node.interface
            assert owner is not None
            choice = self.world.choice(Entry(owner, node.choice, node.interface))
            fields["arg"] = self.upgraded(node.argument, choice.arg_type, wanted["arg"])
            fields["result"] = (
                self.arbitrary(wanted["result"])
                if node.result is None
                else self.upgraded(node.result, choice.result_type, wanted["result"])
            )
        return struct(**fields)

    def actions(self, actions: Actions, witnessed: bool) -> tuple[Segments, Bool]:
        """The items in the order of execution, and whether some view among them fails."""

        def item(pair: Any) -> Segments:
            node, above = pair
            if type(node) is Unknown:
                return repeat_of(0, fresh("actions", lo=0), lambda _: ((self.arbitrary(actions.item), True),))
            if not _MATCHES[actions.verb](node) or (is_of := self._is_of(actions.kind, node)) is False:
                return ()
            if actions.choices and (node.choice, node.interface) not in actions.choices:
                return ()
            witnesses = self._witnesses(node, above) if witnessed else ()
            value, readable = self._read(actions.kind, node.contract, witnesses)
            if value is not None and actions.verb == "exercised":
                value = self._exercise(actions, node, value)
            return when(is_of, ((value, readable),))

        def build() -> tuple[Segments, Bool]:
            if witnessed:
                pairs = flat_map(privacy.seen(self.summary.effects, rolled_back=False, most=False), item)
            else:
                pairs = flat_map(self.summary.actions, lambda node: item((node, ())))
            found = flat_map(pairs, lambda pair: () if pair[0] is None else pair[:1])
            return shuffled(found) if self._has_cycle else found, any_of(pairs, lambda pair: not_(pair[1]))

        return self._once((actions, witnessed), build)  # type: ignore[no-any-return]

    def this(self, kind: Kind, witnessed: bool) -> tuple[Value, Bool]:
        """The root's contract, and whether its view can be computed."""

        def build() -> tuple[Value, Bool]:
            assert self.summary.this is not None
            witnesses = flat_map(self.summary.effects, privacy.informees) if witnessed else ()
            return self._read(kind, self.summary.this, witnesses)

        return self._once(("this", kind, witnessed), build)  # type: ignore[no-any-return]

    def active(self, kind: Kind, cid: ContractId) -> Segments:
        """The contract that had this id before the run, if a fetch could read it as one of the kind."""
        stored = ContractId(cid.id)
        if self.is_concrete and self.summary.before is None:
            raise Unsupported("construct", "a rule reads the ledger of a run that was not replayed")

        def fetched(outcome: Outcome) -> Segments:
            def item(node: Fetch) -> Segments:
                value, readable = self._read(kind, node.contract, ())
                return when(readable, (value,))

            return when(and_(le(0, cid.id), outcome.ok), flat_map(outcome.effects, item))

        if kind.interface is not None:
            return fetched(self._evaluate(lambda m: actions.fetch_interface(m, (kind.interface, stored))))
        newest = {self.world.tag(name): name for name in kind.templates}.values()
        outcomes = [self._evaluate(lambda m, name=name: actions.fetch(m, (name, stored))) for name in newest]  # type: ignore[misc]
        return tuple([segment for outcome in outcomes for segment in fetched(outcome)])

    def stored(self, kind: Kind) -> Segments:
        """The contracts of a template, from before the run, that it is known to use."""
        summary = self.summary

        def item(contract: Contract | None) -> Segments:
            if contract is None or contract.template not in kind.templates:
                return ()
            return when(is_stored(summary, contract), (self._read(kind, contract, ())[0],))

        def build() -> Segments:
            below = flat_map(summary.effects, lambda root: flatten(root.children, rolled_back=True))
            used = flat_map(below, lambda n: item(n.contract) if type(n) in (Exercise, Fetch) else ())
            return when(summary.loaded, item(summary.this)) + when(self.is_concrete or summary.ok, used)

        return self._once(("stored", kind), build)  # type: ignore[no-any-return]
