"""The contracts of a run, as the values that a spec speaks of.

Where a summary does not know something, the value here is arbitrary. So a real run fits these
values as it fits the summary, and no expression needs to know whether it stands under a `not`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from certs.terms import Bool, all_, and_, eq, implies, le, not_
from damlsec.claims.builtin import is_stored
from damlsec.claims.paths import field_of, select
from damlsec.claims.specs import types
from damlsec.claims.specs.core import Digests
from damlsec.claims.specs.functions import Actions
from damlsec.claims.specs.types import Kind, args, head
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.core.effects import Contract, Create, Cycle, Exercise, Fetch, Unknown, flatten, nodes
from damlsec.engine.core.machine import Machine, Outcome
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger import actions, interfaces, privacy, upgrades
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.ledger.versions import is_made_by
from damlsec.engine.values.data import (
    EMPTY_MAP,
    UNIT,
    ContractId,
    Erased,
    List,
    Map,
    Numeric,
    Optional,
    Packed,
    Segments,
    Value,
    units_at,
)
from damlsec.engine.values.fresh import fresh, fresh_origin, naming, open_indices
from damlsec.engine.values.inputs import PARTIES, Inputs
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import as_set, merge, slots, when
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
) -> Erased:
    parties = {"signatories": signatories, "observers": observers, "witnesses": witnesses}
    parties["stakeholders"] = signatories + observers
    return struct(id=ContractId(id_.id), fields=fields, **{k: set_of(v) for k, v in parties.items()})


def _bound(type_: Type, payload: Value, place: types.Path | str) -> Erased:
    """A number that lies in a list or an optional is the total of those there."""
    if isinstance(place, str):
        return place
    scale = types.scale_of(type_)
    if scale is None:
        return field_of(payload, place)
    total = total_of(select(payload, place), lambda number: units_at(number, scale))
    return total if type_ == types.INT else Numeric(total, scale)


def _readable(pairs: Segments) -> tuple[Segments, Bool]:
    """From pairs of a value and whether it can be read: the values, and whether any cannot be."""
    found = flat_map(pairs, lambda pair: () if pair[0] is None else pair[:1])
    return found, any_of(pairs, lambda pair: not_(pair[1]))


class Run:
    """What a spec can ask of one summary: its root contract, its actions and the ledger before it.

    Each list is built once, under names of its own, so that a lemma and a rule share its symbols.
    Runs that meet in one formula need different prefixes.
    """

    def __init__(
        self, program: Program, digests: Digests, summary: Summary, built: dict[Any, Any], prefix: str = ""
    ) -> None:
        self.program, self.world, self.summary, self.digests = program, program.world, summary, digests
        self.is_concrete = summary.mode is Mode.CONCRETE
        self.is_cut = summary.mode is Mode.CUT
        self._built, self._prefix = built, prefix

    def once(self, key: tuple[Any, ...], build: Callable[[], Any]) -> Any:
        if key not in self._built:
            with naming(f"{self._prefix}spec {self.digests.of(*key)}/"):
                self._built[key] = build()
        return self._built[key]

    def evaluate(self, body: Callable[[Machine], object]) -> Outcome:
        """Evaluate beside the run. The outcome is `ok` only where the evaluation ends."""
        before = self.summary.before or Store()
        m = Machine(self.program, bound=self.summary.bound, store=before if self.is_concrete else None)
        outcome = m.scope(True, lambda: body(m))
        if self.is_cut and (m.descents or any(map(self.program.reach.may_loop, m.skipped))):
            return replace(outcome, ok=and_(outcome.ok, fresh("evaluation ends", is_bool=True)))
        return outcome

    def arbitrary(self, type_: Type) -> Erased:
        if self.is_concrete:
            raise Unsupported("construct", "a rule reads a value that the run does not have")
        if isinstance(type_, TStruct):
            return struct(**{label: self._arbitrary_field(member) for label, member in type_.fields})
        if types.is_contract(type_):
            parties = [self.arbitrary(PARTIES).items for _ in range(3)]
            return _contract(self.arbitrary(_ID), self.arbitrary(args(type_)[0]), *parties)
        if head(type_) == "SET":
            return set_of(self.arbitrary(PARTIES).items)
        return Inputs(self.world, None, may_be_local=True).value(
            type_, fresh_origin("unknown"), open_indices()
        )

    def _arbitrary_field(self, type_: Type) -> Erased:
        """A role's number may be a total, and so lie outside the range of its type."""
        scale = types.scale_of(type_)
        if scale is None:
            return self.arbitrary(type_)
        return fresh("unknown") if type_ == types.INT else Numeric(fresh("unknown"), scale)

    def upgraded(self, value: Value, own: Type, wanted: Type) -> Erased:
        """A value at the type of another version. If it might not fit there, the claim is undecided."""
        if own == wanted:
            return value
        if not upgrades.line_up(self.world, own, wanted, by_name=True):
            raise Unsupported("construct", "two versions of a type differ in their names or fields")
        outcome = self.evaluate(lambda m: upgrades.convert(m, value, wanted))
        if outcome.ok is not True:
            raise Unsupported("construct", "one version of a package cannot read another's value")
        return outcome.value

    def _readers(self, kind: Kind, template: Name) -> list[Name]:
        """The versions of a template that are of the kind, with the template itself last."""
        others = [name for name in self.world.versions(template) if name != template]
        return [name for name in (*others, template) if name in kind.templates]

    def _view_by(self, interface: Name, reader: Name, contract: Contract) -> tuple[Outcome, Bool]:
        """The view that one version computes, and whether the payload fits that version."""
        if reader == contract.template:
            return self.evaluate(lambda m: interfaces.view(m, (interface, interfaces.pack(contract)))), True
        payload = self.evaluate(lambda m: upgrades.convert(m, contract.payload, TCon(reader)))
        if payload.ok is False:
            return payload, False
        return self.evaluate(
            lambda m: interfaces.view(m, (interface, Packed(reader, payload.value)))
        ), payload.ok

    def _view(self, kind: Kind, contract: Contract, is_root: bool) -> tuple[Erased, Bool]:
        """Versions may show one contract differently, so a proof must hold whichever of them is asked.

        The root's view is that of the version whose choice runs.
        """
        interface = kind.interface
        assert interface is not None
        if contract.template is None:
            return self.evaluate(lambda m: interfaces.view(m, (interface, contract.payload))).value, True
        *others, own = self._readers(kind, contract.template)
        outcome, fits = self._view_by(interface, own, contract)
        view, readable = outcome.value, and_(fits, outcome.ok)
        if is_root or not self.is_cut:
            return view, readable
        for other in others:
            outcome, fits = self._view_by(interface, other, contract)
            readable = and_(readable, implies(fits, outcome.ok))
            if outcome.ok is not False:
                view = merge(
                    and_(fits, fresh("viewed by another version", is_bool=True)), outcome.value, view
                )
        return view, readable

    def _role_fields(self, kind: Kind, contract: Contract) -> Erased:
        assert isinstance(kind.fields, TStruct)
        binding = next((each for each in kind.bindings if each.template == contract.template), None)
        if binding is None:
            raise Unsupported("construct", f"a version of {contract.template} is not bound to the role")
        pairs = zip(kind.fields.fields, binding.places, strict=True)
        return struct(**{label: _bound(t, contract.payload, place) for (label, t), place in pairs})

    def _fields(self, kind: Kind, contract: Contract, is_root: bool) -> tuple[Erased, Bool]:
        """What a spec sees of a contract, and whether that can be computed, which a view may not be."""
        if kind.interface is not None:
            return self._view(kind, contract, is_root)
        if kind.bindings:
            return self._role_fields(kind, contract), True
        if contract.template is None or kind.is_everything:
            return UNIT, True
        return self.upgraded(contract.payload, TCon(contract.template), kind.fields), True

    def _read(
        self, kind: Kind, contract: Contract, witnesses: Segments, is_root: bool = False
    ) -> tuple[Erased, Bool]:
        """A contract as a spec's value, and whether it can be read. The value is None if it never can."""
        fields, readable = self._fields(kind, contract, is_root)
        if readable is False:
            return None, False
        return _contract(contract.id, fields, contract.signatories, contract.observers, witnesses), readable

    def is_of(self, kind: Kind, node: Any) -> Bool:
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

    def _exercise(self, actions: Actions, node: Exercise, this: Value) -> Erased:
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
            if not _MATCHES[actions.verb](node) or (is_of := self.is_of(actions.kind, node)) is False:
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
            found, fails = _readable(pairs)
            return shuffled(found) if self._has_cycle else found, fails

        return self.once((actions, witnessed), build)  # type: ignore[no-any-return]

    def this(self, kind: Kind, witnessed: bool) -> tuple[Erased, Bool]:
        """The root's contract, and whether its view can be computed."""

        def build() -> tuple[Erased, Bool]:
            assert self.summary.this is not None
            witnesses = flat_map(self.summary.effects, privacy.informees) if witnessed else ()
            return self._read(kind, self.summary.this, witnesses, is_root=True)

        return self.once(("this", kind, witnessed), build)  # type: ignore[no-any-return]

    def method(self, interface: Name, name: str) -> Outcome:
        """A method of the root's contract."""
        assert self.summary.this is not None
        operands = (interface, name, interfaces.pack(self.summary.this))
        with naming(f"{self._prefix}spec {self.digests.of('method', interface, name)}/"):
            return self.evaluate(lambda m: interfaces.call_method(m, operands))

    def has_view(self) -> Bool:
        """That the root's view can be computed, if the choice is an interface's."""
        entry, this = self.summary.entry, self.summary.this
        if entry.interface is None or this is None:
            return True
        return self._view_by(entry.interface, entry.template, this)[0].ok

    def before(self, cid: ContractId) -> Contract | None:
        if self.summary.before is None:
            raise Unsupported("construct", "a rule reads the ledger of a run that was not replayed")
        return self.summary.before.active.get(cid.id)

    def _load(self, version: Name, cid: ContractId) -> tuple[list[tuple[Contract, Bool]], Bool]:
        """What a fetch at one version may give, each with its condition, and whether it gives anything."""
        outcome = self.evaluate(lambda m: actions.fetch(m, (version, cid)))
        if outcome.ok is False:
            return [], False
        return [
            (node.contract, and_(outcome.ok, guard)) for guard, node in slots(outcome.effects)
        ], outcome.ok

    def _as_made(self, contract: Contract, readings: list[tuple[Contract, Bool]]) -> Contract:
        """Versions need agree only on signatories and stakeholders, so its maker decides the observers."""
        if not self.is_cut:
            return contract
        observers = List(contract.observers)
        for other, exists in readings:
            if other.template is not None and other is not contract:
                is_maker = and_(exists, is_made_by(self.world, contract.id, other.template))
                observers = merge(is_maker, List(other.observers), observers)
        return replace(contract, observers=observers.items)

    def _candidates(self, kind: Kind, cid: ContractId) -> Iterator[tuple[Contract, Bool]]:
        """Each contract that an id may stand for, and when it does. At most one does.

        A newer version may refuse a contract, but the version that made it never does.
        """
        lineages = {self.world.tag(name): self.world.versions(name) for name in kind.templates}
        for versions in lineages.values():
            refused: Bool = True
            loaded = [self._load(version, cid) for version in reversed(versions)]
            readings = [reading for contracts, _ in loaded for reading in contracts]
            for contracts, loads in loaded:
                for contract, exists in contracts:
                    yield self._as_made(contract, readings), and_(refused, exists)
                refused = and_(refused, not_(loads))
        if (interface := kind.interface) is not None and self.is_cut:
            is_other = all_([not_(eq(template_of(cid.id), tag)) for tag in lineages])
            foreign = self.evaluate(lambda m: interfaces.load_foreign(m, interface, cid))
            yield foreign.value, and_(is_other, foreign.ok)

    def behind(self, kind: Kind, cid: ContractId) -> list[tuple[Contract, Bool]]:
        """Each contract of the kind that may have had this id before the run, and when it did."""
        if self.is_concrete:
            found = self.before(cid)
            is_of = found is not None and found.template is not None and self._readers(kind, found.template)
            candidates: list[tuple[Contract, Bool]] = [(found, True)] if found and is_of else []
        else:
            candidates = list(self._candidates(kind, ContractId(cid.id)))
        return [(contract, and_(le(0, cid.id), exists)) for contract, exists in candidates]

    def active(self, kind: Kind, cid: ContractId) -> tuple[Segments, Bool]:
        """The contract of the kind that had this id before the run, and whether its view fails."""
        pairs: Segments = ()
        for contract, exists in self.behind(kind, cid):
            pairs += when(exists, (self._read(kind, contract, ()),))
        return _readable(pairs)

    def refused(self) -> list[Summary]:
        """The runs on an active contract, made by another version, that this version cannot load.

        They all fail. In each, `this` is that contract and `loaded` says when it is so.
        """
        summary, template = self.summary, self.summary.entry.template
        if summary.target is None or len(versions := self.world.versions(template)) == 1:
            return []
        if self.is_concrete:
            found = self.before(summary.target) if summary.this is None else None
            return [replace(summary, this=found, loaded=True)] if found and found.template in versions else []
        runs = []
        for version in [other for other in versions if other != template]:
            for contract, exists in self._load(version, summary.target)[0]:
                made = Optional(True, Packed(version, contract.payload))
                loads = self._load(template, ContractId(summary.target.id, made))[1]
                runs.append(replace(summary, this=contract, loaded=and_(exists, not_(loads))))
        return runs

    def stored(self, kind: Kind) -> Segments:
        """The contracts of a template, from before the run, that it is known to use."""
        summary = self.summary

        def item(contract: Contract | None) -> Segments:
            if contract is None or contract.template not in kind.templates:
                return ()
            return when(is_stored(summary, contract), (self._read(kind, contract, ())[0],))

        def build() -> Segments:
            below = flat_map(
                summary.effects, lambda root: flatten(getattr(root, "children", ()), rolled_back=True)
            )
            used = flat_map(below, lambda n: item(n.contract) if type(n) in (Exercise, Fetch) else ())
            return when(summary.loaded, item(summary.this)) + when(self.is_concrete or summary.ok, used)

        return self.once(("stored", kind), build)  # type: ignore[no-any-return]
