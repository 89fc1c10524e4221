"""The ways in which two versions of a choice can differ, as formulas over both summaries.

Both sides read the same symbols for the argument, the time and the stored contracts. Any other unknown
is each side's own, since one name need not be one value in two programs.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from enum import Enum
from functools import cached_property, partial

from certs.terms import APP, EQ, Bool, Int, Symbol, Term, all_, and_, eq, iff, implies, le, not_, subterms
from damlsec.claims.session import Session
from damlsec.claims.upgrades.code import CodeComparison
from damlsec.claims.upgrades.likeness import Likeness
from damlsec.claims.upgrades.outlines import Kind, Part, entry_part
from damlsec.claims.upgrades.unseen import held_by
from damlsec.claims.upgrades.worlds import Upgrade, entries_by_key, paired, shared_name
from damlsec.engine.commands.summary import Mode, Summary, evaluate
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Lookup, nodes
from damlsec.engine.core.machine import Machine, Outcome
from damlsec.engine.core.reach import mentions, subexpressions
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.ledger.interfaces import compute_view
from damlsec.engine.ledger.loading import with_contract
from damlsec.engine.ledger.upgrades import types_within
from damlsec.engine.ledger.versions import is_lf1
from damlsec.engine.values import measures
from damlsec.engine.values.data import UNIT, ContractId, Packed
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.origins import Origin, Source
from damlsec.lf.syntax import Expr, Form, Name, TBuiltin, TCon, Type
from damlsec.lf.world import CREATE, Entry, World

_OLD, _NEW, _NEW_INPUTS, _BOTH = "old version/", "new version/", "new inputs/", "both versions/"
_SHARED = (
    *(Source.ARGUMENT, Source.NOW, Source.PAYLOAD, Source.HAS_KEY, Source.KEY_HOLDER),
    *(Source.CLOSED, Source.VIEW, Source.IMPLEMENTS, Source.BUILT_IN),
)
"""The sources of symbols that no package's code decides."""


class Direction(Enum):
    ALLOWED = "newly allowed"
    OTHER = "other effects"
    REFUSED = "now refused"


def _unknown(message: str) -> Unsupported:
    return Unsupported("construct", message)


class _Side(Session):
    def __init__(self, world: World, side: str) -> None:
        super().__init__(world)
        self.program = Program(world, side=side)
        self.reads_by_id: set[Entry] = set()
        """The choices whose cut summaries may read a contract of their own making as a stored one."""

    def summary(self, entry: Entry, bound: int | None = None) -> Summary:
        before = self.program.local_reads
        found = super().summary(entry, bound)
        if bound is None and self.program.local_reads > before:
            self.reads_by_id.add(entry)
        return found

    def loads(self, template: Name, id_: Int, bound: int | None) -> Bool:
        load = partial(with_contract, cid=ContractId(id_), name=template, use=lambda _: UNIT)
        return evaluate(self.program, load, bound).ok


def views(program: Program, run: Summary) -> dict[str, tuple[Name, Outcome]]:
    """The views of the contract that a create makes, by interface."""
    if run.entry.choice != CREATE or run.success is False:
        return {}
    world, packed = program.world, Packed(run.entry.template, run.argument)
    found = {}
    for interface in world.implemented_by(run.entry.template):
        m = (
            Machine(program, store=Store())
            if run.mode is Mode.CONCRETE
            else Machine(program, bound=run.bound)
        )
        with evaluating(world):
            outcome = m.scope(True, partial(compute_view, m, interface, packed))
        found[shared_name(world, interface)] = interface, outcome
    return found


class Comparison:
    """Two versions. `entries` has each choice of either, as the old and the new one have it."""

    def __init__(self, old: World, new: World) -> None:
        old, upgrade = paired(old, new)
        self.old, self.new = _Side(old, _OLD), _Side(upgrade, _NEW)
        self._on_old_inputs = self.new
        self.code = CodeComparison(old, upgrade)
        self._but_for_loads = CodeComparison(old, upgrade, checks_loads=False)
        before, after = entries_by_key(old), entries_by_key(upgrade)
        self.entries = [(before.get(key), after.get(key)) for key in after | before]
        self.successors = {was.template: now.template for was, now in self.entries if was and now}
        self.takes_new_inputs = False
        self._differences: dict[tuple[Entry, int | None], dict[Direction, Bool]] = {}

    @cached_property
    def with_new_inputs(self) -> Comparison:
        """The new version may be given new fields and constructors, and the old one gets the rest."""
        other = copy(self)
        other.new = _Side(Upgrade(self.old.world, self.new.world, takes_new_inputs=True), _NEW_INPUTS)
        other.takes_new_inputs, other._differences = True, {}
        return other

    @property
    def ways(self) -> list[Direction]:
        """A run with a new input that is refused makes nothing possible."""
        return [way for way in Direction if not (self.takes_new_inputs and way is Direction.REFUSED)]

    def is_identical(self, old: Entry, new: Entry) -> bool:
        """Even identical code can tell values apart by a new field, when it compares them."""
        return not self.takes_new_inputs and self.code.is_identical(entry_part(old), entry_part(new))

    def stranded(self, old: Entry, new: Entry) -> Bool:
        """If only the `ensure` of one template that a choice reads has changed: that a contract now fails it.

        If none can, the choice is the same, whatever its own code does. This is True where it does not apply.
        May raise `Unsupported`.
        """
        parts = entry_part(old), entry_part(new)
        if self.takes_new_inputs or not self._but_for_loads.is_identical(*parts):
            return True
        changed = [
            (Entry(was, "Archive"), Entry(now, "Archive"))
            for was, now in self._but_for_loads.contracts_read(*parts)
            if not self.code.is_identical(Part(Kind.ENSURE, was), Part(Kind.ENSURE, now))
        ]
        if len(changed) != 1 or changed[0] not in self.entries:
            return True
        was, now = self.old.summary(changed[0][0]), self.new.summary(changed[0][1])
        formula = and_(was.loaded, not_(now.loaded))
        self._require_comparable(was, now, measures.all_symbols([formula]))
        return formula

    def _members(self, old: Name, new: Name, interface: Name, label: str) -> list[tuple[Part, Part]]:
        """A method or view of both versions of a template, if the new one has the interface too."""
        others = filter(partial(self._is_same_name, interface), self.new.world.implemented_by(new))
        return [
            (Part(Kind.MEMBER, old, label, interface), Part(Kind.MEMBER, new, label, each)) for each in others
        ]

    def unseen_methods(self, old: Name, new: Name) -> Iterator[str]:
        """A template's changed methods that no choice of their interface calls. Other packages may."""
        world = self.old.world
        for interface in world.implemented_by(old):
            definition = world.interface(interface)
            bodies = [choice.body for choice in definition.choices.values()]
            for method in definition.methods:
                is_same = all(
                    self.code.is_identical(*pair) for pair in self._members(old, new, interface, method)
                )
                if not is_same and not _calls(self.old.program, bodies, interface, method):
                    yield f"{interface}.{method}"

    def _is_same_name(self, old: Name, new: Name) -> bool:
        return shared_name(self.old.world, old) == shared_name(self.new.world, new)

    def input_types(self, old: Entry, new: Entry) -> list[tuple[Type, Type]]:
        arguments = self.old.world.argument_type(old), self.new.world.argument_type(new)
        return [arguments, (TCon(old.template), TCon(new.template))]

    def _new_members(self, types: Iterable[Type]) -> list[str]:
        world = self.new.world
        return [
            f"{name}.{label}"
            for name in sorted(held_by(world, types, by_ids=False))
            for label, _ in world.data_type(name).members[world.older_members(name) :]
        ]

    @cached_property
    def _has_new_payloads(self) -> bool:
        return bool(self._new_members(map(TCon, self.new.world.templates)))

    def _given(self, new: Entry) -> list[Type]:
        """The types of a choice's argument and, if any has changed, of the contracts that it may read."""
        read = self.code.templates_reached(entry_part(new)) if self._has_new_payloads else ()
        return [self.new.world.argument_type(new), *map(TCon, read)]

    def new_inputs(self, new: Entry) -> list[str]:
        """What only the new version can be given."""
        return self._new_members(self._given(new))

    def _require_old_keys(self, run: Summary, new: Entry) -> None:
        """Two keys that differ only in a new field are one to the old version, which no symbol shows."""
        world = self.new.world
        types = [*self._given(new), *[now for _, now in self._choice_types(run)]]
        within = {each for type_ in types for each in types_within(world, type_)}
        keys = [each.args[0] for each in within if isinstance(each, TBuiltin) and each.name == "GENMAP"]
        templates = [world.template(name) for name in self.code.templates_reached(entry_part(new))]
        if members := self._new_members([*keys, *[each.key.type for each in templates if each.key]]):
            raise _unknown(f"{members[0]} is part of a key, or of an item of a set")

    def _likeness(self, old: Summary, new: Summary) -> Likeness:
        """A new contract that is read as a stored one has symbols of its id, which must keep its number."""
        reads_by_id = old.entry in self.old.reads_by_id or new.entry in self.new.reads_by_id
        runs = None if reads_by_id and old.mode is Mode.CUT else (old, new)
        return Likeness(self._is_same_name, old.mode is Mode.BOUNDED, runs, self.takes_new_inputs)

    def is_unchanged(self, old: Contract, new: Contract) -> bool:
        """Whether both versions give a concrete contract the same parties and key."""
        return Likeness(self._is_same_name, False, None).of(old, new) is True

    def alike(self, old: Summary, new: Summary) -> Bool:
        """That two runs which succeed have the same effects, parties and result, and give the same views."""
        likeness = self._likeness(old, new)
        before, after = views(self.old.program, old), views(self.new.program, new)
        parts = [likeness.sequences(old.effects, new.effects), before.keys() == after.keys()]
        for name in sorted(before.keys() & after.keys()):
            was, now = before[name][1], after[name][1]
            both = and_(was.ok, now.ok)
            parts += [iff(was.ok, now.ok), both is False or implies(both, likeness.of(was.value, now.value))]
        return all_(parts)

    def differences(self, old: Entry, new: Entry, bound: int | None = None) -> dict[Direction, Bool]:
        """The runs that differ in each way. With no bound, there are none if each formula is unsatisfiable.

        May raise `Unsupported`.
        """
        if (old, bound) not in self._differences:
            self._differences[old, bound] = self._ways_to_differ(old, new, bound)
        return self._differences[old, bound]

    def _ways_to_differ(self, old: Entry, new: Entry, bound: int | None) -> dict[Direction, Bool]:
        if self.takes_new_inputs and bound is None:
            self._require_old_keys(self.old.summary(old), new)
        was, now = self.old.summary(old, bound), self.new.summary(new, bound)
        with naming(f"{_BOTH}{bound}/"), evaluating(self.new.world):
            likeness = self._likeness(was, now)
            # That each version succeeds when the controllers of the other submit the command.
            old_allows = and_(was.success, likeness.among(was.controllers, now.controllers))
            new_allows = and_(now.success, likeness.among(now.controllers, was.controllers))
            both = and_(old_allows, new_allows)
            ways = {
                Direction.ALLOWED: and_(now.success, not_(old_allows)),
                Direction.OTHER: both is not False and and_(both, not_(self.alike(was, now))),
                Direction.REFUSED: and_(was.success, not_(new_allows)),
            }
            loaded = self._is_accepted(was, new)
            ways = {way: all_([holds, loaded, self._existed(holds, bound)]) for way, holds in ways.items()}
        if bound is None:
            self._require_comparable(was, now, measures.all_symbols(list(ways.values())))
        return ways

    def _is_accepted(self, old: Summary, new: Entry) -> Bool:
        """That the old version accepts `this`, unless the new one does so only by a new input."""
        if not self.takes_new_inputs:
            return old.loaded
        is_same = self._has_same_contracts(old.entry.template, new.template)
        return is_same or implies(self._on_old_inputs.summary(new, old.bound).loaded, old.loaded)

    def _existed(self, formula: Bool, bound: int | None) -> Bool:
        """As `_is_accepted`, of the other stored contracts."""
        world, asked = self.old.world, template_of(0).data
        ids = [term.args[0] for term in subterms((formula,)) if term.op is APP and term.data is asked]
        tags = {term.data[1] for term in subterms((formula,)) if _is_test_of(term, asked)}
        facts = []
        for was, now in self.successors.items():
            if world.tag(was) not in tags or self._has_same_contracts(was, now):
                continue
            for id_ in ids:
                is_stored = and_(le(0, id_), eq(template_of(id_), world.tag(was)))
                if self.takes_new_inputs:
                    is_stored = and_(is_stored, self._on_old_inputs.loads(now, id_, bound))
                facts.append(implies(is_stored, self.old.loads(was, id_, bound)))
        return all_(facts)

    def _has_same_contracts(self, old: Name, new: Name | None, *, exact: bool = False) -> bool:
        return new is not None and self.code.is_identical(
            Part(Kind.CONTRACT, old), Part(Kind.CONTRACT, new), exact=exact
        )

    def _require_comparable(self, old: Summary, new: Summary, symbols: set[Symbol]) -> None:
        """Refuse where a symbol or a value could mean one thing to the old version and another to the new."""
        was, now = self.old.world, self.new.world
        if was.main.lf.major != now.main.lf.major:
            raise _unknown("the versions are of Daml-LF 1 and 2")
        origins = [each.origin for each in symbols if type(each.origin) is Origin]
        if not all(map(self._is_shared_rightly, origins)):
            raise _unknown("it has changed, and rests on a function that is not modelled")
        read = {each.subject for each in origins if each.source is not Source.FRESH}
        used = {name for name in was.templates if was.lineage(name) in read} | {old.entry.template}
        types = self.input_types(old.entry, new.entry)
        for node in nodes(old.effects):
            if type(node) is Lookup:
                used.add(node.template)
                self._require_same_keys(node.template)
            elif type(node) in (Create, Fetch, Exercise) and node.contract.template:
                used.add(node.contract.template)
                self._require_same_view(node.contract.template, getattr(node, "interface", None))
        for name in sorted(used):
            types += self._types_of(name)
        self._require_same_agreements(old)
        if not all(self.code.lines_up(*pair) for pair in [*types, *self._choice_types(old)]):
            raise _unknown(
                "a type that it uses has changed by more than new optional fields and constructors"
            )

    def _require_same_agreements(self, run: Summary) -> None:
        """In Daml-LF 1 a create records a text, which no summary has."""
        created = {node.contract.template for node in nodes(run.effects) if type(node) is Create}
        for name in sorted(filter(None, created)):
            if not self.code.is_identical(
                Part(Kind.AGREEMENT, name), Part(Kind.AGREEMENT, self.successors[name])
            ):
                raise _unknown(f"it creates a {name}, whose agreement text has changed")

    def _require_same_keys(self, template: Name) -> None:
        """A lookup loads its contract, and leaves no node that would show other parties."""
        if not self._has_same_contracts(template, self.successors.get(template)):
            raise _unknown(f"it looks up a key of {template}, which has changed")

    def _require_same_view(self, template: Name, interface: Name | None) -> None:
        """Daml-LF 1 refuses to read an old contract through an interface if its view has changed."""
        if interface is None or not is_lf1(self.old.world, interface):
            return
        successor = self.successors.get(template)
        members = self._members(template, successor, interface, "") if successor else []
        if not members or not all(self.code.is_identical(*pair) for pair in members):
            raise _unknown(f"it reads a {template} through {interface}, whose view has changed")

    def _types_of(self, template: Name) -> Iterator[tuple[Type, Type]]:
        """Of its payload, its key and its views."""
        was, now, successor = self.old.world, self.new.world, self.successors.get(template)
        if successor is None or len(was.versions(template)) + len(now.versions(successor)) > 2:
            raise _unknown(f"it has changed, and a DAR has no version of {template} or several")
        if was.lineage(template) != now.lineage(successor):
            raise _unknown(f"it has changed, and {template} goes by another package name")
        yield TCon(template), TCon(successor)
        keys = was.template(template).key, now.template(successor).key
        if keys[0] and keys[1]:
            yield keys[0].type, keys[1].type

    def _choice_types(self, run: Summary) -> Iterator[tuple[Type, Type]]:
        """Of the arguments and results in a run, and of the views that a create gives."""
        was, now = self.old.world, self.new.world
        successors = {before: after for before, after in self.entries if before and after}
        for node in nodes(run.effects):
            if type(node) is not Exercise or node.contract.template is None:
                continue
            if after := successors.get(before := Entry(node.contract.template, node.choice, node.interface)):
                yield was.choice(before).arg_type, now.choice(after).arg_type
                yield was.choice(before).result_type, now.choice(after).result_type
        if run.entry.choice != CREATE:
            return
        for interface in was.implemented_by(run.entry.template):
            for other in filter(partial(self._is_same_name, interface), now.interfaces):
                yield was.interface(interface).view, now.interface(other).view

    def _is_shared_rightly(self, origin: Origin) -> bool:
        """The unknowns of loading a contract are named after its template, so both sides have them."""
        if origin.source is not Source.FRESH:
            return origin.source in _SHARED
        if origin.serial.startswith((_OLD, _NEW, _NEW_INPUTS, _BOTH)):
            return True
        scope = origin.serial.rpartition("/")[0].removesuffix("~")
        return any(
            self.old.world.exact_name(was) == scope and self._has_same_contracts(was, now, exact=True)
            for was, now in self.successors.items()
        )


def _calls(program: Program, bodies: list[Expr], interface: Name, method: str) -> bool:
    direct = {name for body in bodies for name in mentions(body).values}
    values = direct.union(*[program.reach.of(name).values for name in direct])
    return any(
        isinstance(node, Form)
        and (node.kind, node.refs, node.labels) == ("call_interface", (interface,), (method,))
        for body in (*bodies, *[program.world.value(name).body for name in values])
        for node in subexpressions(body)
    )


def _is_test_of(term: Term, function: Symbol) -> bool:
    return term.op is EQ and len(term.args) == 1 and term.args[0].op is APP and term.args[0].data is function
