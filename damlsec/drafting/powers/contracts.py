"""Candidate effects on the contracts of a template that holds no asset, the narrowest first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from damlsec.claims.paths import Path
from damlsec.drafting.powers.writes import Settings, Write, Writes, is_together, is_within
from damlsec.engine.values.data import Numeric


def is_scalar(write: Write, slot: Path) -> bool:
    value = write.slots[slot]
    return type(value) is Numeric or not hasattr(value, "__match_args__")


def changed(writes: Writes, old: Write, new: Write, slots: Sequence[Path]) -> list[Path]:
    return [slot for slot in slots if not writes.scene.is_same(old.slots[slot], new.slots[slot])]


class Contracts:
    """The writes of one template."""

    def __init__(self, writes: Writes, own: Sequence[Write]) -> None:
        self._writes, self._scene = writes, writes.scene
        self._ended = [write for write in own if not write.is_made]
        self._made = [write for write in own if write.is_made]
        self._slots = list(own[0].counting.kind_slots)
        self._template = writes.template(own[0].counting)
        self._words = {made: writes.settings(made, self._slots) for made in self._made}
        self._bases = {made: self._base(made) for made in self._made}

    def _base(self, made: Write) -> Write | None:
        """The archived contract that a new one is most like, if they share half their slots."""
        named = [
            old
            for old in self._ended
            if self._writes.named(old) and is_within(made.site, old.site, self._scene)
        ]
        counts = {old: len(changed(self._writes, old, made, self._slots)) for old in named}
        best = min(counts, key=counts.__getitem__, default=None)
        return best if best is not None and 2 * counts[best] <= max(len(self._slots), 2) else None

    def _open(self, made: Write) -> set[Path]:
        base = self._bases[made]
        slots = changed(self._writes, base, made, self._slots) if base else self._slots
        return {slot for slot in slots if self._words[made][slot] is None}

    def _thing(self, made: Write, left: set[Path]) -> str:
        """A new contract, with some slots left open."""
        base, words = self._bases[made], self._words[made]
        if base is None:
            return self._template + self._writes.braces(
                made, {s: words[s] for s in self._slots if s not in left}
            )
        slots = [s for s in self._slots if s in left or s in changed(self._writes, base, made, [s])]
        settings: Settings = {slot: None if slot in left else words[slot] for slot in slots}
        return f"{self._writes.named(base)}{self._writes.braces(made, settings)}"

    def _end(self, old: Write, *, exact: bool) -> str:
        name, range_ = self._writes.named(old), self._writes.range_of(old.site)
        if name is None or range_ is None:
            return (
                f"ends any {self._template}{self._writes.braces(old, self._writes.fixed(old, self._slots))}"
            )
        return f"ends {'' if range_[1] and exact else 'at most '}{name}{range_[0]}"

    def _bounded(self, also_open: set[Path], *, exact: bool) -> list[str] | None:
        ranges = {made: self._writes.range_of(made.site) for made in self._made}
        if not all(ranges.values()):
            return None
        is_exact = exact and all(range_ and range_[1] for range_ in ranges.values())
        own = {made: self._open(made) for made in self._made}
        shared = also_open.union(*own.values())
        effects, ended = [], list(self._ended)
        for made, range_ in ranges.items():
            assert range_ is not None
            left, base = shared if own[made] or also_open or not is_exact else set(), self._bases[made]
            is_sure = range_[1] and exact
            if (
                is_sure
                and base in ended
                and base is not None
                and is_together(base.site, made.site, self._scene)
            ):
                ended.remove(base)
                effects.append(f"changes {self._thing(made, left)}{range_[0]}")
            else:
                effects.append(f"makes {'' if is_sure else 'at most '}{self._thing(made, left)}{range_[0]}")
        return [self._end(old, exact=exact) for old in ended] + effects

    def _any(self, *, described: bool) -> list[str]:
        def thing(write: Write) -> str:
            settings = self._writes.fixed(write, self._slots) if described else {}
            return self._template + self._writes.braces(
                write, {s: w for s, w in settings.items() if is_scalar(write, s)}
            )

        ends = [
            self._end(old, exact=False) if described else f"ends any {self._template}" for old in self._ended
        ]
        return list(dict.fromkeys(ends + [f"makes any {thing(made)}" for made in self._made]))

    def candidates(self) -> Iterator[list[str]]:
        structured = {slot for made in self._made for slot in self._slots if not is_scalar(made, slot)}
        differing = {
            slot
            for made, base in self._bases.items()
            for slot in (changed(self._writes, base, made, self._slots) if base else self._slots)
        }
        for left, exact in [
            (set(), True),
            (structured & differing, True),
            (structured, True),
            (structured, False),
        ]:
            if (effects := self._bounded(left, exact=exact)) is not None:
                yield effects
        if (effects := self._bounded(structured | differing, exact=False)) is not None:
            yield effects
        yield self._any(described=True)
        yield self._any(described=False)
