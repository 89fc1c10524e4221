"""Which numbers bear value, from the packages alone.

Evidence only adds: one choice that splits, merges or transfers a number makes it an asset,
whatever other choices do to it. Names only break ties, or add.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from damlsec.conditions.assets import Asset, Holder, Slot
from damlsec.conditions.flows import Creation, Flow, Origins, Place
from damlsec.conditions.paths import NUMBERS, Path, type_at
from damlsec.conditions.profiles import AMOUNT_NAME, OWNER_NAME, Profile, profile_of
from damlsec.engine.program import Program
from damlsec.lf.syntax import Name, TCon

VIEW, ARITHMETIC, TRANSFER, NAMES = (
    "its holding view",
    "a split, merge or change",
    "a transfer",
    "its field names",
)
_PAID_OUT_NAME = re.compile(r"(?i)withdrawn|claimed|released|spent|redeemed|paid")
_TOTAL_NAME = re.compile(r"(?i)total|amount")


@dataclass(slots=True)
class _Evidence:
    kinds: set[str] = field(default_factory=set)
    handed_over: set[Path] = field(default_factory=set)
    """The party fields that a transfer replaces."""
    controllers: set[Path] = field(default_factory=set)
    rewritten: set[Path] = field(default_factory=set)


class Inference:
    def __init__(self, program: Program, origins: Origins, flows: Sequence[Flow]) -> None:
        self.world, self.flows = program.world, flows
        numeric = [t for t in self.world.templates if any(leaf.kind in NUMBERS for leaf in origins.leaves(t))]
        self.profiles = {name: profile_of(program, origins, name) for name in numeric}
        self.creations: dict[Name, list[tuple[Flow, Creation]]] = {name: [] for name in self.world.templates}
        for flow in flows:
            for creation in flow.creations:
                self.creations[creation.template].append((flow, creation))
        self.evidence: dict[Place, _Evidence] = {}
        for profile in self.profiles.values():
            self._gather(profile)

    # Evidence that a number is an asset in its own right

    def _note(
        self, place: Place, kind: str, flow: Flow | None = None, made: Creation | None = None
    ) -> _Evidence:
        found = self.evidence.setdefault(place, _Evidence())
        found.kinds.add(kind)
        if flow is not None and made is not None:
            found.controllers |= {path for template, path in flow.controllers if template == place[0]}
            found.rewritten |= {path for path in made.copies if self._replaced(made, path)}
        return found

    @staticmethod
    def _replaced(made: Creation, path: Path) -> bool:
        return path in made.others or any(other != path for _, other in made.copies[path])

    def _gather(self, profile: Profile) -> None:
        name = profile.template
        numbers = [path for path, leaf in profile.leaves.items() if leaf.kind in NUMBERS]
        for path in profile.view.amounts if profile.view else ():
            self._note((name, path), VIEW)
        for flow, made in self.creations[name]:
            for path, number in made.numbers.items():
                if (name, path) in number.added and name in flow.exercised and number.terms > 1:
                    self._note((name, path), ARITHMETIC, flow, made)
        divisible = any((name, path) in self.evidence for path in numbers)
        for path in numbers:
            if not divisible or (name, path) in self.evidence or AMOUNT_NAME.fullmatch(path[-1]):
                for flow, made, party in self._transfers(profile, path):
                    self._note((name, path), TRANSFER, flow, made).handed_over.add(party)
        owned = [
            path for path in profile.parties() if OWNER_NAME.fullmatch(path[-1]) and path[-1] != "beneficiary"
        ]
        if (
            owned
            and set(profile.signatories) - set(owned)
            and not any((name, p) in self.evidence for p in numbers)
        ):
            for path in numbers:
                if path in (("amount",), ("balance",), ("quantity",)):
                    self._note((name, path), NAMES)

    def _transfers(self, profile: Profile, path: Path) -> Iterator[tuple[Flow, Creation, Path]]:
        """The number comes back unchanged, directly or from a wrapper, with a party replaced."""
        name = profile.template
        for flow, made in self.creations[name]:
            number = made.numbers[path]
            for source in sorted(number.added) if number.terms <= 1 else ():
                if source == (name, path) and name in flow.exercised:
                    yield from [
                        (flow, made, party) for party in profile.parties() if self._replaced(made, party)
                    ]
                elif source[0] != name and source[0] in flow.exercised:
                    yield from self._through(profile, path, made, source)

    def _through(
        self, profile: Profile, path: Path, back: Creation, wrapper: Place
    ) -> Iterator[tuple[Flow, Creation, Path]]:
        name = profile.template
        for flow, wrapped in self.creations[wrapper[0]]:
            if name in flow.consumed and (name, path) in wrapped.numbers[wrapper[1]].added:
                for party in profile.parties():
                    sources = [p for template, p in back.copies[party] if template == wrapper[0]]
                    if party in back.others or any((name, party) not in wrapped.copies[p] for p in sources):
                        yield flow, Creation(name, {}, {}, frozenset()), party

    # The issuer, the owner and the instrument of such a number

    def _owner(self, profile: Profile, found: _Evidence) -> Path | None:
        if profile.view and profile.view.owner:
            return profile.view.owner

        def rank(party: Path) -> tuple[bool, ...]:
            handed, controls = party in found.handed_over, party in found.controllers
            named = bool(OWNER_NAME.search(party[-1]))
            return (
                handed and controls,
                handed and named,
                handed,
                named,
                controls,
                party not in profile.signatories,
            )

        best = max(profile.parties(), key=rank, default=None)
        return best if best and any(rank(best)[:5]) else None

    def _issuers(self, profile: Profile, owner: Path | None) -> tuple[Path, ...]:
        """Lockers sit in lists and optionals, so those count only if no plain field signs."""
        signers = [path for path in profile.signatories if path != owner]
        plain = [path for path in signers if profile.leaves[path].is_single]
        shown = [path for path in plain if profile.view and path in profile.view.parties]
        return tuple(
            shown or plain or [path for path in signers if not re.search("(?i)lock", " ".join(path))]
        )

    def _slots(self, profile: Profile, found: _Evidence) -> dict[tuple[object, ...], Slot]:
        view, slots = profile.view, dict[tuple[object, ...], Slot]()
        for path, parts in view.instrument.items() if view else ():
            slots |= {(path, position): part for position, part in enumerate(parts)}
        if view is None or found.kinds - {VIEW}:
            own = [
                f
                for f in profile.identity_fields()
                if f not in slots.values() and not (view and f in view.aside)
            ]
            slots |= {("own", path): path for path in own}
        return slots

    def _holder(self, place: Place) -> tuple[Holder, dict[tuple[object, ...], Slot]]:
        profile, found = self.profiles[place[0]], self.evidence[place]
        owner, amount, paid_out = self._owner(profile, found), place[1], None
        if found.kinds == {ARITHMETIC} and _PAID_OUT_NAME.search(amount[-1]):
            totals = [
                path
                for path, leaf in profile.leaves.items()
                if leaf.kind == profile.leaves[amount].kind
                and leaf.is_single
                and _TOTAL_NAME.search(path[-1])
                if (place[0], path) not in self.evidence
            ]
            amount, paid_out = (totals[0], amount) if totals else (amount, None)
        kind = next(each for each in (VIEW, ARITHMETIC, TRANSFER, NAMES) if each in found.kinds)
        return Holder(
            place[0], amount, self._issuers(profile, owner), owner, (), paid_out, kind
        ), self._slots(profile, found)

    # Other templates that carry the same asset

    def assets(self, declared: Sequence[Holder] = ()) -> list[Asset]:
        """A declared holder takes the place of what would be inferred for its number."""

        def strength(place: Place) -> tuple[bool, ...]:
            kinds = self.evidence[place].kinds
            return VIEW not in kinds, ARITHMETIC not in kinds, TRANSFER not in kinds

        taken = {(holder.template, holder.amount) for holder in declared}
        assets = [Asset(self._with_carriers([holder], taken)) for holder in declared]
        for place in sorted(self.evidence, key=strength):
            if place not in taken:
                assets.append(self._asset(place, taken))
        return [self._with_end_points(asset, taken) for asset in assets]

    def _asset(self, first: Place, taken: set[Place]) -> Asset:
        kin = [place for place in self.evidence if place not in taken and self._alike(first, place)]
        described = [self._holder(place) for place in kin]
        keys = list(dict.fromkeys(key for _, slots in described for key in slots))
        holders = [replace(h, instrument=tuple([slots.get(key) for key in keys])) for h, slots in described]
        taken.update(kin, [(holder.template, holder.amount) for holder in holders])
        rewritten = self.evidence[first].rewritten
        doubtful = frozenset(n for n, key in enumerate(keys) if key[0] == "own" and key[1] in rewritten)
        return Asset(self._with_carriers(holders, taken), doubtful)

    def _with_carriers(self, holders: list[Holder], taken: set[Place]) -> tuple[Holder, ...]:
        while carrier := next(self._carriers(holders, taken), None):
            holders.append(carrier)
            taken.add((carrier.template, carrier.amount))
        return tuple(holders)

    def _alike(self, a: Place, b: Place) -> bool:
        """Versions of one template hold one asset, and so do templates with one holding view."""
        views = [
            self.profiles[name].view if VIEW in self.evidence[name, path].kinds else None
            for name, path in (a, b)
        ]
        if views[0] and views[1] and views[0].interface == views[1].interface:
            return True
        return a[1] == b[1] and b[0] in self.world.versions(a[0])

    def _carriers(self, holders: Sequence[Holder], taken: set[Place]) -> Iterator[Holder]:
        """A consumed number that becomes the asset, and is not paid for out of other holdings."""
        places = {(holder.template, holder.amount) for holder in holders}
        for holder in holders:
            for flow, made in self.creations[holder.template]:
                sums = [
                    c.numbers[path] for c in flow.creations for name, path in places if name == c.template
                ]
                added, subtracted = (
                    frozenset[Place]().union(*[getattr(s, side) for s in sums]) for side in _SIDES
                )
                if not {place for place in places if place[0] in flow.consumed} <= added:
                    continue
                for source in sorted(made.numbers[holder.amount].added - subtracted - taken):
                    if source[0] in flow.consumed and not any(source[0] == name for name, _ in places):
                        counterpart = {
                            path: _paths(copies, source[0]) for path, copies in made.copies.items()
                        }
                        if carrier := self._carrier(holder, source, counterpart, "it turns into the asset"):
                            yield carrier

    def _carrier(
        self, holder: Holder, place: Place, counterpart: dict[Path, list[Path]], why: str
    ) -> Holder | None:
        """`counterpart` gives, for fields of the holder, the carrier's fields that they are copied to or from."""
        profile, own = self.profiles[place[0]], self.profiles[holder.template]

        def match(path: Path, among: Iterable[Path]) -> Path | None:
            copies = [each for each in counterpart.get(path, ()) if each in among]
            named = [
                each
                for each in among
                if each[-1] == path[-1] and self._same_type(holder.template, path, place[0], each)
            ]
            return next(iter(copies + named), None)

        def slot(old: Slot) -> Slot:
            if not isinstance(old, tuple):
                return old
            fields = list(dict.fromkeys(leaf.field for leaf in profile.leaves.values()))
            inner = [path for path, leaf in own.leaves.items() if leaf.field == old]
            copies = [profile.leaves[p].field for path in inner for p in counterpart.get(path, ())]
            return next(
                (f for f in copies if self._same_type(holder.template, old, place[0], f)), match(old, fields)
            )

        issuers = [match(path, profile.signatories) for path in holder.issuers]
        instrument = tuple([slot(old) for old in holder.instrument])
        found = self.evidence.get(place)
        if None in issuers or (
            found and found.kinds & {ARITHMETIC, TRANSFER} and not self._covers(place, instrument)
        ):
            return None
        wrapped = [
            path
            for _, made in self.creations[place[0]]
            for path in profile.parties()
            if (holder.template, holder.owner) in made.copies[path]
        ]
        owner = next(iter(wrapped), holder.owner and match(holder.owner, profile.parties()))
        return Holder(*place, tuple(filter(None, issuers)), owner, instrument, None, why)

    def _covers(self, place: Place, instrument: tuple[Slot, ...]) -> bool:
        """A token in its own right joins another asset only if no part of its instrument is lost."""
        return all(slot in instrument for slot in self._holder(place)[1].values())

    def _same_type(self, a: Name, here: Path, b: Name, there: Path) -> bool:
        return type_at(self.world, TCon(a), here) == type_at(self.world, TCon(b), there)

    def _with_end_points(self, asset: Asset, taken: set[Place]) -> Asset:
        """A template that is only ever made of exactly what was consumed, in place of the asset."""
        holders = {(holder.template, holder.amount): holder for holder in asset.holders}
        ends = []
        for name, profile in self.profiles.items():
            made_by = self.creations[name]
            if not made_by or any(
                c.template in asset.templates for flow, _ in made_by for c in flow.creations
            ):
                continue
            for path in made_by[0][1].numbers if all(place[0] != name for place in taken) else ():
                sources = [
                    next(
                        (
                            p
                            for p in sorted(made.numbers[path].added)
                            if p in holders and p[0] in flow.consumed
                        ),
                        None,
                    )
                    for flow, made in made_by
                ]
                exact = all(made.numbers[path].terms <= 1 for _, made in made_by)
                if exact and sources[0] is not None and None not in sources:
                    holder, copies = holders[sources[0]], made_by[0][1].copies
                    counterpart = {
                        own: [p for p in copies if (holder.template, own) in copies[p]]
                        for own in self.profiles[holder.template].leaves
                    }
                    end = self._carrier(holder, (name, path), counterpart, "it receives what was consumed")
                    if end and all(
                        (old is None) == (new is None)
                        for old, new in zip(holder.instrument, end.instrument, strict=True)
                    ):
                        ends.append(end)
                        taken.add((name, path))
                        break
        return replace(asset, holders=asset.holders + tuple(ends))


_SIDES = ("added", "subtracted")


def _paths(places: Iterable[Place], template: Name) -> list[Path]:
    return sorted(path for name, path in places if name == template)
