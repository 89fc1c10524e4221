"""The assets that some `asset` lines add up to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from damlsec.claims.assets import Asset, Holder
from damlsec.claims.paths import Path, innermost, type_at
from damlsec.claims.policy.counting import Counting, counts_by
from damlsec.claims.policy.lines import AssetLine, Effect, Power
from damlsec.claims.specs.types import scale_of
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import World


def _in_version(world: World, holder: Holder, version: Name) -> list[Holder]:
    """Less the fields that an older version lacks."""

    def kept(path: Path | None) -> Path | None:
        return path if path and type_at(world, TCon(version), path) else None

    if holder.amount and not kept(holder.amount):
        return []
    return [
        replace(
            holder,
            template=version,
            issuers=tuple(filter(kept, holder.issuers)),
            owner=kept(holder.owner),
            instrument=tuple([kept(slot) if isinstance(slot, tuple) else slot for slot in holder.instrument]),
            paid_out=kept(holder.paid_out),
            added=tuple(filter(kept, holder.added)),
        )
    ]


def _covers(line: AssetLine, other: AssetLine) -> bool:
    """Whether a line counts all that another does, in the same way."""
    ours, theirs = ([replace(holder, unchecked=()) for holder in each.holders] for each in (line, other))
    return ours[0] == theirs[0] and all(holder in ours for holder in theirs)


class Holders:
    """A line that repeats another with more carriers takes its place, so a draft can build on a line.

    A power's effects on a template are counted by its *main* holder, which is in the first line that has the
    template. A number that a later line counts is a field of the kind there, so only `changes` can alter it.
    """

    def __init__(self, world: World, lines: Sequence[AssetLine]) -> None:
        self.world, self.lines = world, tuple(lines)
        self.countings: list[list[Counting]] = []
        """For each asset, its holders."""
        fullest = sorted(lines, key=lambda line: (-len(line.holders), -len(line.holders[0].unchecked)))
        for line in dict.fromkeys([next(full for full in fullest if _covers(full, each)) for each in lines]):
            self._add([self._less_counted(holder) for holder in line.holders])
        self._main: dict[int, Counting] = {}
        for counting in [counting for asset in self.countings for counting in asset]:
            self._main.setdefault(world.tag(counting.template), counting)

    def _less_counted(self, holder: Holder) -> Holder:
        """A field that any line counts by is not unchecked."""
        others = [each for line in self.lines for each in line.holders if each.template == holder.template]
        kept = [path for path in holder.unchecked if not any(counts_by(each, path) for each in others)]
        return replace(holder, unchecked=tuple(kept))

    def _add(self, holders: Sequence[Holder]) -> None:
        numbers = [type_at(self.world, TCon(h.template), path) for h in holders for path in h.numbers]
        scale = max([scale_of(innermost(number)) or 0 for number in numbers], default=0)
        self.countings.append([Counting(self.world, h, len(self.countings), scale) for h in holders])

    def counting(self, template: Name) -> Counting:
        """Of any version of any template."""
        tag = self.world.tag(template)
        if tag not in self._main:
            self._main[tag] = Counting(self.world, Holder(self.world.versions(template)[-1], ()))
        return self._main[tag]

    def holds_asset(self, template: Name | None) -> bool:
        counting = None if template is None else self._main.get(self.world.tag(template))
        return counting is not None and counting.asset is not None

    def effects_on(self, power: Power, asset: int) -> list[Effect]:
        named = [(effect, effect.things[0].template) for effect in power.effects]
        return [effect for effect, name in named if name is not None and self.counting(name).asset == asset]

    def seconds(self, main: Counting) -> list[Counting]:
        """The holders of the same template in later lines."""
        every = [each for asset in self.countings for each in asset]
        return [each for each in every if each.template == main.template and each is not main]

    def main(self, asset: int) -> list[Counting]:
        return [each for each in self.countings[asset] if self.counting(each.template) is each]

    @property
    def assets(self) -> list[Asset]:
        """With a holder for each version, as the optional claims and the reports read them."""

        def versions(holder: Holder) -> list[Holder]:
            names = self.world.versions(holder.template)
            return [each for name in names for each in _in_version(self.world, holder, name)]

        return [
            Asset(tuple([h for each in asset for h in versions(each.holder)])) for asset in self.countings
        ]
