"""The words for holdings, their kinds and their amounts. Each may raise `CannotSay`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from certs.terms import Int, linear, weighted
from damlsec.claims.paths import Path
from damlsec.claims.policy.things import shared_slots
from damlsec.claims.specs.types import numeric
from damlsec.drafting.powers.scene import Site
from damlsec.drafting.powers.writes import Range, Settings, Write, Writes, changed
from damlsec.drafting.spelling.shapes import is_nonlinear
from damlsec.drafting.spelling.text import CannotSay, Level, is_intricate, is_unwieldy
from damlsec.engine.values.data import Numeric


@dataclass(frozen=True, slots=True)
class HoldingWords:
    """The slots in `left_open` are not given for any new holding. `is_linear` omits products and folds."""

    writes: Writes
    left_open: frozenset[Path] = frozenset()
    is_linear: bool = False

    def amount(self, amount: Int, write: Write, site: Site) -> str:
        """In the units of a write's holder."""
        if self.is_linear and is_nonlinear(amount):
            raise CannotSay
        scene, scale = self.writes.scene, write.counting.scale
        form, constant = linear(amount)
        best = weighted([(scene.best(atom), factor) for atom, factor in form.items()], constant)
        for candidate in dict.fromkeys([best, amount]):
            words = scene.spell(Numeric(candidate, scale), numeric(scale), site)
            if (
                words is not None
                and not is_unwieldy(words.words)
                and not (self.is_linear and is_intricate(words.words))
            ):
                return words.at(Level.SUM)
        raise CannotSay

    def range(self, site: Site) -> Range:
        if (found := self.writes.range_of(site)) is None:
            raise CannotSay
        return found

    def named(self, write: Write) -> str:
        """A stored holding by its id, and an entry of a map by its key too. Any other goes by its kind."""
        if write.is_passing:
            if not self.is_spelt(write):
                raise CannotSay
            return self.pattern(write)
        name, key = self.writes.named(write), write.counting.key_slot
        settings = self.writes.settings(write, [key]) if key is not None and key in write.slots else {}
        if name is None or None in settings.values():
            raise CannotSay
        return name + self.writes.braces(write, settings)

    def settings(self, write: Write, slots: Sequence[Path]) -> Settings:
        opened = [slot for slot in write.counting.kind_slots if slot in self.left_open]
        return {**self.writes.settings(write, slots), **dict.fromkeys(opened)}

    def pattern(self, write: Write, slots: Sequence[Path] | None = None) -> str:
        """A template with some slots, by default those of the kind."""
        settings = self.settings(write, slots or write.counting.kind_slots)
        given = {slot: words for slot, words in settings.items() if words is not None}
        return self.writes.template(write.counting) + self.writes.braces(write, given)

    def is_spelt(self, write: Write) -> bool:
        """Whether its pattern leaves nothing open."""
        return None not in self.settings(write, write.counting.kind_slots).values()

    def differences(self, source: Write, target: Write) -> list[Path]:
        """The slots of the target's kind that are not the source's."""
        kept, theirs = dict(shared_slots(source.counting, target.counting)), source.kind
        site = max(target.site, source.site, key=lambda each: len(each.loops))

        def is_kept(slot: Path) -> bool:
            return slot in kept and self.writes.scene.is_same(target.kind[slot], theirs.get(kept[slot]), site)

        return [slot for slot in target.kind if not is_kept(slot)]

    def destination(self, source: Write, target: Write) -> str:
        braces = self.writes.braces(target, self.settings(target, self.differences(source, target)))
        if target.counting is source.counting:
            return braces.strip() or "{}"
        return self.writes.template(target.counting) + braces

    def change(self, old: Write, new: Write) -> str:
        counting = new.counting
        slots = [slot for slot in counting.types if slot not in (*counting.unchecked, counting.key_slot)]
        settings = self.settings(new, changed(self.writes, old, new, slots))
        if any(settings.get(slot, "") is None for slot in counting.amount_slots):
            raise CannotSay
        return f"changes {self.named(old)}{self.writes.braces(new, settings) or ' {}'}"
