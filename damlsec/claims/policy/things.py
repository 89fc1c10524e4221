"""Reading what an effect takes from, or gives to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from damlsec.claims.paths import Path, show_path
from damlsec.claims.policy.counting import Counting, starts
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Thing
from damlsec.claims.policy.template_lines import place_in
from damlsec.claims.specs import coercion, following
from damlsec.claims.specs.core import Core, field, make
from damlsec.claims.specs.elaboration import Elaborator, Scope
from damlsec.claims.specs.places import path_in, words_of
from damlsec.claims.specs.types import PARTY, describe
from damlsec.lf.syntax import TCon, Type
from spec_lang.syntax import Node

MATCHED = "a template that a glob matches"
_PATTERNS = (MATCHED, "name", "amended", "record", "tuple")


def is_pattern(node: Node) -> bool:
    """Whether the syntax shows that this is no amount."""
    return node.kind in _PATTERNS


def shared_slots(source: Counting, target: Counting) -> list[tuple[Path, Path]]:
    """The slots of two holders of an asset that stand for the same, as (the target's, the source's)."""
    if source is target:
        return [(slot, slot) for slot in target.types]
    here, there = target.holder.inner, source.holder.inner
    if here is not None and there is not None:
        return [(slot, (*there, *slot[len(here) :])) for slot in target.types if starts(slot, here)]
    pairs = list(zip(target.instrument, source.instrument, strict=True))
    ours, theirs = target.holder.owner or (), source.holder.owner or ()
    return [*pairs, (ours, theirs)] if target.types.get(ours) == PARTY == source.types.get(theirs) else pairs


class Things:
    """Reads the things of one effect, in its scope. `purse` is that of what the power spends."""

    def __init__(
        self, e: Elaborator, holders: Holders, scope: Scope, purse: Thing | None, *, are_holdings: bool
    ) -> None:
        self._e, self._holders, self._scope, self._purse = e, holders, scope, purse
        templates = {each.template for asset in holders.countings for each in asset}
        self._is_told_by_its_verb = are_holdings and len(templates) == 1

    def unnamed(self, node: Node) -> Thing:
        """What a bare amount is of."""
        return self._purse or self.contract(self._scope.given["this"], node)

    @property
    def takes_bare_amounts(self) -> bool:
        this = following.id_in(self._scope.given["this"])
        return this is not None and self._holders.holds_asset(following.template_in(self._e.names, this))

    def purse_of(self, thing: Thing, node: Node) -> Thing:
        """The asset's first template, with the instrument and the owner of a thing."""
        counting = self.counting(thing, node)
        holders = [] if counting.asset is None else self._holders.countings[counting.asset]
        if not holders or any(each.purse is None or self._holders.seconds(each) for each in holders):
            raise node.error(
                "`spends` needs an asset whose every holding is one amount, `owned by` one party"
            )
        if holders != self._holders.main(holders[0].asset or 0):
            raise node.error("`spends` needs an asset that no earlier line counts")
        given = dict(thing.fields)
        if thing.id is not None:
            given = {slot: self._stored_at(thing, slot) for slot in counting.purse or ()} | given
        pairs = tuple(zip(holders[0].purse or (), counting.purse or (), strict=True))
        known = [(own, given[theirs]) for own, theirs in pairs if given.get(theirs) is not None]
        return self._with(Thing(holders[0].template, kept=pairs), known, node)

    def _stored_at(self, thing: Thing, slot: Path) -> Core:
        assert thing.template is not None and thing.id is not None
        return self._part(make("stored", TCon(thing.template), thing.id, data=thing.template), slot)

    def counting(self, thing: Thing, node: Node) -> Counting:
        if thing.template is None:
            raise node.error("say which template this is: (it as Module:Template)")
        return self._holders.counting(thing.template)

    def contract(self, core: Core, node: Node, *, is_ambiguous: bool = False) -> Thing:
        """It `is_ambiguous` where an amount or a party would do too, so that only its type makes it an id."""
        id_ = following.id_in(core)
        if id_ is None:
            raise node.error(f"a contract, its id or a template is needed here, not {describe(core.type)}")
        template = following.template_in(self._e.names, id_)
        interface = following.interface_in(self._e.names, id_)
        if template is None and interface is None and not following.is_self(id_):
            raise node.error("say which template this is: (it as Module:Template)")
        if (ids := self._scope.ids) is not None:
            ids.follow(id_, node)
            if template is not None and self._is_told_by_its_verb and not is_ambiguous:
                ids.name(id_, template)
        return Thing(template, id_, interface=interface)

    def read(self, node: Node) -> Thing:
        """A contract or its id, or a template; either may have `{ field = value }` after it."""
        if node.kind == "amended":
            return self._amended(self.read(node.parts[0]), node.parts[1])
        if node.kind == MATCHED:
            return Thing(node.parts[0])
        if node.kind == "name":
            return Thing(following.newest(self._e.names, node.parts[0]))
        if node.kind == "tuple":
            return self._instrument(node)
        return self.contract(self._e.expression(node, self._scope), node)

    def destination(self, source: Thing, node: Node) -> Thing:
        """Where a move goes: a contract, a party, or fields of the same template or of another."""
        giving = self.counting(source, node)
        if node.kind == "record":
            target = self._amended(Thing(giving.template), node.parts[0])
        elif is_pattern(node):
            target = self.read(node)
        elif (core := self._e.expression(node, self._scope, PARTY)).type == PARTY:
            target = self.owned(Thing(giving.template), core, node)
        else:
            target = self.contract(core, node, is_ambiguous=True)
        taking = self.counting(target, node)
        if taking.asset != giving.asset:
            raise node.error("a move stays within one asset; use `burns` and `mints`")
        return target if target.id is not None else replace(target, kept=tuple(shared_slots(giving, taking)))

    def owned(self, thing: Thing, party: Core, node: Node) -> Thing:
        counting = self.counting(thing, node)
        owner = counting.holder.owner
        if owner is None or counting.types.get(owner) != PARTY:
            raise node.error(f"{counting.template} has no one owner; write {{ field = party }}")
        return self._with(thing, [(owner, party)], node)

    def _instrument(self, node: Node) -> Thing:
        """`(issuer, currency)` is the first holder of the only asset, or of the only one with so many fields.

        Their types do not tell two assets apart, since the package picks those.
        """
        cores = [self._e.expression(part, self._scope) for part in node.parts]
        firsts = [asset[0] for asset in self._holders.countings]
        if len(firsts) > 1:
            firsts = [c for c in firsts if len((*c.holder.issuers, *c.holder.instrument)) == len(cores)]
        if [[c.types[slot] for slot in c.instrument] for c in firsts] != [[core.type for core in cores]]:
            raise node.error("this names no one asset; write Module:Template { field = value }")
        return self._with(Thing(firsts[0].template), zip(firsts[0].instrument, cores, strict=True), node)

    def _amended(self, thing: Thing, settings: Node) -> Thing:
        counting = self.counting(thing, settings)
        for setting in settings.parts:
            place, value = setting.parts
            path, type_ = self._place(counting, place)
            slots = counting.slots_at(path)
            if set(slots) <= set(counting.unchecked) and slots:
                raise place.error("this field is unchecked")
            core = None if value.kind == "any" else self._e.typed(value, self._scope, type_)
            thing = self._with(
                thing, [(slot, core and self._part(core, slot[len(path) :])) for slot in slots], place
            )
        return thing

    def _place(self, counting: Counting, place: Node) -> tuple[Path, Type]:
        key = counting.key_slot
        if key is not None and path_in([key], words_of(place), place):
            return key, counting.types[key]
        path, type_ = place_in(self._e.names, TCon(counting.template), place)
        if not all(starts(slot, path) for slot in counting.slots_at(path)):
            raise place.error("this lies too deep; give the whole field that holds it")
        return path, type_

    def _part(self, record: Core, path: Path) -> Core:
        for label in path:
            record = field(record, label, coercion.members(self._e.names, record.type)[label])
        return record

    def _with(self, thing: Thing, fields: Iterable[tuple[Path, Core | None]], node: Node) -> Thing:
        given = dict(thing.fields)
        for slot, core in fields:
            if slot in given:
                raise node.error(f"{show_path(slot)} is given twice")
            given[slot] = core
        return replace(thing, fields=tuple(sorted(given.items(), key=lambda each: each[0])))


def known_slots(holders: Holders, thing: Thing, source: Thing | None = None) -> set[Path]:
    """The slots of a thing that are not open. `source` is that of the move whose target it is."""
    if thing.template is None:
        return set()
    counting = holders.counting(thing.template)
    known = set() if thing.id is None else set(counting.types) - {counting.key_slot}
    if source is not None:
        from_source = known_slots(holders, source)
        known |= {own for own, theirs in thing.kept if theirs in from_source}
    for slot, core in thing.fields:
        known = known - {slot} if core is None else known | {slot}
    return known
