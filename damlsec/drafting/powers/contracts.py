"""Candidate effects on the contracts of a template that holds no asset, the narrowest first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice

from damlsec.claims.paths import Path
from damlsec.drafting.powers.lines import Allowance, Candidate, Stage
from damlsec.drafting.powers.writes import Range, Settings, Write, Writes, changed, is_together, is_within
from damlsec.drafting.spelling.shapes import is_nonlinear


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

    def _differing(self, made: Write) -> list[Path]:
        base = self._bases[made]
        return changed(self._writes, base, made, self._slots) if base else self._slots

    def _open(self, made: Write) -> set[Path]:
        return {slot for slot in self._differing(made) if self._words[made][slot] is None}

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

    def _described(self, write: Write) -> str:
        settings = self._writes.fixed(write, [slot for slot in self._slots if write.is_scalar(slot)])
        return self._template + self._writes.braces(write, settings)

    def _end(self, old: Write, *, exact: bool) -> str:
        name, range_ = self._writes.named(old), self._writes.range_of(old.site)
        if name is None or range_ is None:
            return f"ends any {self._described(old)}{self._writes.only_if(old.site)}"
        return f"ends {range_.bound if exact else 'at most '}{name}{range_.words}"

    def _bounded(self, ranges: Mapping[Write, Range], also_open: set[Path], *, exact: bool) -> list[str]:
        """All that leave slots open must leave the same ones, and the rest must be exact."""
        is_exact = exact and all(each.is_exact for each in ranges.values())
        own = {made: self._open(made) for made in self._made}
        shared = also_open.union(*own.values())
        effects, ended = [], list(self._ended)
        for made, range_ in ranges.items():
            thing = self._thing(made, shared if own[made] or also_open or not is_exact else set())
            base, is_sure = self._bases[made], exact and range_.is_exact
            if (
                is_sure
                and base is not None
                and base in ended
                and is_together(base.site, made.site, self._scene)
            ):
                ended.remove(base)
                effects.append(f"changes {thing}{range_.words}")
            else:
                effects.append(f"makes {'' if is_sure else 'at most '}{thing}{range_.words}")
        return [self._end(old, exact=exact) for old in ended] + effects

    def bounded_stages(self) -> list[Stage]:
        return [islice(self._counted(), 1), self._counted()]

    def open_stages(self) -> list[Stage]:
        return [self._at_most_once(), self._any_number()]

    def allowances(self) -> list[Allowance]:
        return [Allowance.NONE]

    def _counted(self) -> Stage:
        """Products and lists are the first slots to be left open, since proofs about them are the hardest."""
        structured = {slot for made in self._made for slot in self._slots if not made.is_scalar(slot)}
        products = {slot for made in self._made for slot in self._slots if is_nonlinear(made.slots[slot])}
        differing = {slot for made in self._made for slot in self._differing(made)}
        ranges = {made: found for made in self._made if (found := self._writes.range_of(made.site))}
        if len(ranges) == len(self._made):
            hard = {slot for made in self._made for slot in self._writes.intricate(made, self._slots)}
            harder = hard | products
            for left in (set(), hard, harder, structured & differing | harder, structured | harder):
                yield Candidate(self._bounded(ranges, left, exact=True))
            for left in (structured | hard, structured | differing):
                yield Candidate(self._bounded(ranges, left, exact=False))

    def _at_most_once(self) -> Stage:
        """Outside loops each create makes one contract or none, whatever its guard."""
        if not self._made or any(made.site.loops for made in self._made):
            return
        scalars = [slot for slot in self._slots if self._made[0].is_scalar(slot)]
        fixed = {made: self._writes.fixed(made, scalars) for made in self._made}
        common = [slot for slot in scalars if all(slot in each for each in fixed.values())]
        things = [self._writes.braces(made, {s: each[s] for s in common}) for made, each in fixed.items()]
        makes = [f"makes at most {self._template}{thing}" for thing in things]
        for exact in (True, False):
            yield Candidate([*[self._end(old, exact=exact) for old in self._ended], *makes])

    def _any_number(self) -> Stage:
        makes = [f"makes any {self._described(made)}{self._writes.only_if(made.site)}" for made in self._made]
        for exact in (True, False):
            ends = [self._end(old, exact=exact) for old in self._ended]
            yield Candidate(list(dict.fromkeys(ends + makes)))
