"""What a choice creates and archives in the end, and the words for those contracts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from certs.terms import Bool, Int, Term, all_, and_, any_, conjuncts, eq, le, not_, or_
from damlsec.claims.paths import Path, type_at
from damlsec.claims.policy.actual import Actual
from damlsec.claims.policy.counting import Counting, nested, starts
from damlsec.claims.policy.holders import Holders
from damlsec.claims.specs.following import id_type
from damlsec.claims.specs.types import PARTY
from damlsec.drafting.powers.scene import TOP, Scene, Site
from damlsec.drafting.spelling.places import Place
from damlsec.drafting.spelling.shapes import is_nonlinear, mentions
from damlsec.drafting.spelling.text import (
    CannotSay,
    Level,
    Text,
    is_intricate,
    is_unwieldy,
    is_variable,
    name_of,
    place,
    text,
)
from damlsec.drafting.spelling.values import copy_of, value_of
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, is_write
from damlsec.engine.values.data import Erased, Node, Numeric
from damlsec.lf.syntax import TCon

MAX_USES = 4
Settings = Mapping[Path, str | None]
"""The words for some slots, or for records of them. None is `any`."""


@dataclass(frozen=True, eq=False)
class Write:
    """A contract that is made and left, or a stored one that is archived.

    One that `is_passing` is archived, and may have been made by the same run. No id names it.
    """

    counting: Counting
    id: Int
    slots: Mapping[Path, Erased]
    site: Site
    is_made: bool
    is_passing: bool = field(default=False, kw_only=True)

    @property
    def amount(self) -> Int:
        return self.counting.amount(self.slots)

    @cached_property
    def kind(self) -> dict[Path, Erased]:
        """A whole map of amounts has no key."""
        pairs = zip(self.counting.kind_slots, self.counting.kind(self.slots), strict=True)
        return {slot: value for slot, value in pairs if slot in self.slots}

    def is_scalar(self, slot: Path) -> bool:
        return type(self.slots[slot]) is Numeric or not isinstance(self.slots[slot], Node)


class Range(NamedTuple):
    """The `for` and the `if` of an effect. It is not exact if its guard has no words."""

    words: str
    is_exact: bool

    @property
    def bound(self) -> str:
        return "" if self.is_exact else "at most "


class Writes:
    def __init__(self, scene: Scene, actual: Actual, holders: Holders) -> None:
        self.scene, self._actual, self._holders = scene, actual, holders
        self.uses: list[str] = []
        self._spelt: dict[tuple[Write, Path], str | None] = {}
        self._name_unnamed()
        self.all = [*self._archived(), *self._made()]
        for write in self.all:
            if write.is_made and isinstance(write.id, int):
                scene.speller.places.new_ids[write.id] = partial(self._new_id, write)

    def _contracts(
        self, kind: type[Create | Exercise | Fetch], *, consuming: bool = False
    ) -> Iterator[tuple[Contract, Site]]:
        for node, site in self.scene.actions:
            is_wanted = isinstance(node, kind) and (not consuming or is_write(node))
            if is_wanted and node.contract.template is not None:
                yield node.contract, site

    def _name_unnamed(self) -> None:
        """Give a variable to each stored contract that every run uses and that no id names, as with a key."""
        scene, places = self.scene, self.scene.speller.places
        for contract, site in [*self._contracts(Exercise), *self._contracts(Fetch)]:
            id_, template = contract.id.id, contract.template
            if site.loops or not isinstance(id_, Term) or template is None or len(self.uses) == MAX_USES:
                continue
            is_spelt = scene.spell(contract.id, id_type(template), site) is not None
            # The contracts that a power uses must differ.
            differs = [
                not_(eq(id_, other)) for other in places.ids if places.ids[other].type == id_type(template)
            ]
            if not is_spelt and scene.holds(all_([site.guard, le(0, id_), *differs])):
                word = template.name[:1].lower() + template.name[1:]
                taken = [each.words for each in places.ids.values()]
                name = word if is_variable(word) and word not in taken else f"used{len(self.uses) + 1}"
                places.ids[id_] = Place(name, id_type(template))
                self.uses.append(f"uses {name} : {name_of(scene.world, template)}")

    def _archived(self) -> list[Write]:
        """One contract that several branches archive is one write."""
        found: dict[object, Write] = {}
        for contract, site in self._contracts(Exercise, consuming=True):
            assert contract.template is not None
            counting, id_ = self._holders.counting(contract.template), contract.id.id
            guard = self.scene.simplified(and_(site.guard, le(0, id_)))
            if guard is not False and (slots := self._actual.stored_slots(counting, contract)) is not None:
                key = counting, id_, site.loops
                guard = or_(found[key].site.guard, guard) if key in found else guard
                found[key] = Write(counting, id_, slots, Site(site.loops, guard), False)
        return self._possible(list(found.values()))

    def _made(self) -> list[Write]:
        archived, found = list(self._contracts(Exercise, consuming=True)), []
        for contract, site in self._contracts(Create):
            assert contract.template is not None
            counting, id_ = self._holders.counting(contract.template), contract.id.id
            gone: list[Bool] = [
                and_(there.guard, eq(other.id.id, id_))
                for other, there in archived
                if other.id.id is id_ or (isinstance(id_, int) and not there.loops)
            ]
            guard = self.scene.simplified(and_(site.guard, not_(any_(gone))))
            found.append(
                Write(
                    counting, id_, self._actual.made_slots(counting, contract), Site(site.loops, guard), True
                )
            )
        return self._possible(found)

    def as_written(self, node: Create | Exercise, site: Site) -> list[Write]:
        """The write of one action, whatever becomes of its contract later. There is none if no run has it."""
        contract, is_made = node.contract, type(node) is Create
        if contract.template is None:
            return []
        counting, id_ = self._holders.counting(contract.template), contract.id.id
        is_stored = not is_made and self.scene.holds(le(0, id_), site)
        stored = self._actual.stored_slots(counting, contract) if is_stored else None
        slots = stored or self._actual.made_slots(counting, contract)
        return self._possible(
            [Write(counting, id_, slots, site, is_made, is_passing=not (is_made or is_stored))]
        )

    def _possible(self, writes: Sequence[Write]) -> list[Write]:
        """Without those that no run has, and with no guard on those that every run has."""

        def settled(write: Write) -> list[Write]:
            guard, around = write.site.guard, Site(write.site.loops)
            if self.scene.holds(guard, around):
                return [replace(write, site=around)]
            return [] if self.scene.holds(not_(guard), around) else [write]

        return [each for write in writes for each in settled(write)]

    # Words

    def template(self, counting: Counting) -> str:
        return name_of(self.scene.world, counting.template)

    def _alike(self, write: Write) -> list[Write]:
        return [each for each in self.all if each.is_made and each.counting is write.counting]

    def told_apart(self, write: Write) -> str:
        """A new contract, by its template and the fields that tell it from the other new ones of that."""
        counting, alike = write.counting, self._alike(write)
        slots = [s for s in write.slots if write.is_scalar(s) and s not in counting.unchecked]
        others, settings = [each for each in alike if each is not write], {}
        for slot in dict.fromkeys([s for other in others for s in changed(self, other, write, slots)]):
            with suppress(CannotSay):
                value = value_of(self.scene.speller, write.slots[slot], counting.types[slot], ())
                settings[slot] = value.at(Level.OR)
        return f"{self.template(counting)}{self.braces(write, settings)}"

    def _new_id(self, write: Write) -> Place:
        first, *others = self._alike(write)
        function = "firstMade" if others and first is write else "made"
        return Place(text(f"{function}({self.told_apart(write)})").words, id_type(write.counting.template))

    def named(self, write: Write) -> str | None:
        """A stored contract, by its id."""
        try:
            return self.scene.speller_at(write.site).places.contract(write.id, write.counting.template)
        except CannotSay:
            return None

    def range_of(self, site: Site) -> Range | None:
        """None if a loop has no words."""
        try:
            sources = ", ".join([loop.source for loop in site.loops])
        except CannotSay:
            return None
        each, guard = f" for {sources}" * bool(sources), self.scene.spell_guard(site)
        if isinstance(guard, bool) or guard is None or is_unwieldy(guard.words):
            return Range(each, guard is True)
        return Range(f"{each} if {guard.at(Level.OR)}", True)

    def only_if(self, site: Site) -> str:
        """An `if` that holds wherever the site is reached, for an effect with no `for`."""
        indices = [loop.index for loop in site.loops]
        guard = all_([part for part in conjuncts(site.guard) if not mentions(part, indices)])
        try:
            words = self.scene.speller_at(TOP).formula(guard, (), True)
        except CannotSay:
            return ""
        return f" if {words.at(Level.OR)}" if isinstance(words, Text) and not is_unwieldy(words.words) else ""

    def settings(self, write: Write, slots: Sequence[Path]) -> Settings:
        """The words for each of some slots."""
        for slot in slots:
            if (write, slot) not in self._spelt:
                words = self.scene.spell(write.slots[slot], write.counting.types[slot], write.site)
                self._spelt[write, slot] = words and words.at(Level.OR)
        return {slot: self._spelt[write, slot] for slot in slots}

    def intricate(self, write: Write, slots: Sequence[Path]) -> set[Path]:
        """Those of the slots whose words the prover is least likely to follow."""
        return {slot for slot, words in self.settings(write, slots).items() if words and is_intricate(words)}

    def fixed(self, write: Write, slots: Sequence[Path]) -> Settings:
        """Those of the slots that have the same plain words in every round of the loops around a write."""
        indices = [loop.index for loop in write.site.loops]

        def words_for(slot: Path) -> str | None:
            value = write.slots[slot]
            is_steady = write.is_made and not mentions(value, indices) and not is_nonlinear(value)
            words = self.settings(write, [slot])[slot] if is_steady else None
            words = None if words and is_intricate(words) else words
            return words or (self._equal_input(write, slot) if write.counting.types[slot] == PARTY else None)

        return {slot: words for slot in slots if (words := words_for(slot)) is not None}

    def _equal_input(self, write: Write, slot: Path) -> str | None:
        """A party of the root, or a controller, that a slot always is."""
        scene, summary = self.scene, self.scene.summary
        assert summary.this is not None
        known = [*summary.this.signatories, *summary.controllers, *summary.this.observers]
        for party in dict.fromkeys([each for each in known if isinstance(each, Term)]):
            words = scene.spell(party, PARTY, Site())
            if words is not None and scene.is_same(write.slots[slot], party, write.site):
                return words.at(Level.OR)
        return None

    def braces(self, write: Write, settings: Settings) -> str:
        """With one setting for a record that is a copy of an input as a whole."""
        parts = [f"{place(path)} = {words or 'any'}" for path, words in self._compact(write, settings, ())]
        return f" {{ {', '.join(parts)} }}" if parts else ""

    def _compact(self, write: Write, settings: Settings, prefix: Path) -> Iterator[tuple[Path, str | None]]:
        counting = write.counting
        if prefix in settings:
            yield prefix, settings[prefix]
            return
        under = [slot for slot in counting.types if starts(slot, prefix) and slot != counting.key_slot]
        if prefix and len(under) > 1 and all(slot in settings for slot in under):
            if not any(settings[slot] for slot in under):
                yield prefix, None
                return
            if all(settings[slot] for slot in under) and (whole := self._copy(write, prefix, under)):
                yield prefix, whole
                return
        depth = len(prefix) + 1
        for path in dict.fromkeys([slot[:depth] for slot in settings if starts(slot, prefix)]):
            yield from self._compact(write, settings, path)

    def _copy(self, write: Write, prefix: Path, under: list[Path]) -> str | None:
        type_ = type_at(self.scene.world, TCon(write.counting.template), prefix)
        record = nested({slot[len(prefix) :]: write.slots[slot] for slot in under})
        try:
            found = type_ and copy_of(self.scene.speller, record, type_)
        except CannotSay:
            return None
        return found.words if found else None


def changed(writes: Writes, old: Write, new: Write, slots: Sequence[Path]) -> list[Path]:
    return [slot for slot in slots if not writes.scene.is_same(old.slots[slot], new.slots[slot])]


def is_within(inner: Site, outer: Site, scene: Scene) -> bool:
    """Whether the outer site is reached whenever the inner one is."""
    return inner.loops[: len(outer.loops)] == outer.loops and scene.holds(outer.guard, inner)


def is_together(a: Site, b: Site, scene: Scene) -> bool:
    return is_within(a, b, scene) and is_within(b, a, scene)
