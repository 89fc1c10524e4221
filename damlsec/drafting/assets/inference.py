"""The assets of some packages: the numbers that bear value, and the other templates that carry them.

A carrier is held to the same claims as the asset. So a wrong guess here can break a claim that a
counterparty would call true, but it opens no way to make value.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from certs.terms import APP, TEXT, Term
from damlsec.claims.assets import Asset, Holder, Slot
from damlsec.claims.paths import Path, type_at
from damlsec.drafting import vocabulary as names
from damlsec.drafting.assets.evidence import CHANGE, HANDED_ON, TRANSFER, VIEW, evidence_of, is_amount
from damlsec.drafting.assets.flows import Creation, Flow, Place
from damlsec.drafting.assets.profiles import Profile, Survey
from damlsec.drafting.assets.readings import Reader, Reading
from damlsec.engine.values.origins import origin_of
from damlsec.lf.syntax import Name, TCon

CARRIER, END_POINT = "it turns into the asset", "it receives what was consumed"
Counterparts = Mapping[Path, Sequence[Path | str]]
"""For fields of a holder, the constants or the fields of another template that they are copies of."""


def _place(holder: Holder) -> Place:
    return holder.template, holder.amount


def _view_shape(reading: Reading) -> frozenset[object]:
    return frozenset(key[0] for key in reading.slots) - {"own"}


class _Found:
    """The assets so far. One whose holders all turn out to carry a later asset gives way to that."""

    def __init__(self, declared: Iterable[Asset]) -> None:
        self._assets: list[Asset | None] = []
        self._starting_at: dict[Place, list[int]] = {}
        self._carried: set[Place] = set()
        self._netted: set[Place] = set()
        for asset in declared:
            self.add(asset)

    def add(self, asset: Asset) -> None:
        carried = {_place(holder) for holder in asset.holders if holder.evidence == CARRIER}
        for number in [number for place in carried for number in self._starting_at.get(place, ())]:
            if (old := self._assets[number]) and carried.issuperset(map(_place, old.holders)):
                self._assets[number] = None
        self._carried |= carried
        self._netted |= {_place(holder) for holder in asset.holders if holder.paid_out}
        self._starting_at.setdefault(_place(asset.holders[0]), []).append(len(self._assets))
        self._assets.append(asset)

    def holds(self, reading: Reading) -> bool:
        """Whether an asset already has this number, as a carrier or net of what is paid out."""
        place = _place(reading.holder)
        return place in self._carried or (place in self._netted and not reading.holder.paid_out)

    def assets(self) -> list[Asset]:
        return [asset for asset in self._assets if asset]


class Inference:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.world = survey, survey.world
        found = {name: evidence_of(survey, survey.profile(name)) for name in self.world.templates}
        evidence = {(name, path): each for name, paths in found.items() for path, each in paths.items()}
        self.evidence = dict(
            sorted(evidence.items(), key=lambda item: (item[1].rank, not is_amount(item[0][1])))
        )
        self.readings = {
            (name, path): Reader(survey, survey.profile(name), found[name], path).readings()
            for name, path in self.evidence
        }
        self._paid_out: dict[Place, Path] = {}
        for holder in [reading.holder for each in self.readings.values() for reading in each]:
            if holder.paid_out:
                self._paid_out.setdefault(_place(holder), holder.paid_out)

    def assets(self, declared: Sequence[Holder] = ()) -> list[Asset]:
        """A declared holder takes the place of what would be inferred for its number."""
        fixed = {(h.template, path) for h in declared for path in (h.amount, h.paid_out) if path}
        assets = [Asset(self._with_carriers([holder], fixed)) for holder in declared]
        pending = [r for place, each in self.readings.items() if place not in fixed for r in each]
        pending = [reading for reading in pending if _place(reading.holder) not in fixed]
        found = _Found(assets)
        alike: dict[object, list[int]] = {}
        for number, reading in enumerate(pending):
            for key in self._likenesses(reading):
                alike.setdefault(key, []).append(number)
        done: set[int] = set()
        for number, reading in enumerate(pending):
            if number in done or found.holds(reading):
                continue
            others = sorted({other for key in self._likenesses(reading) for other in alike[key]} - done)
            kin: dict[Place, int] = {}
            for other in others:
                if not found.holds(pending[other]) and self._alike(reading, pending[other]):
                    kin.setdefault(_place(pending[other].holder), other)
            done.update(kin.values())
            found.add(self._asset([pending[other] for other in kin.values()], fixed))
        return self._with_end_points(found.assets())

    def _likenesses(self, reading: Reading) -> list[object]:
        """Readings that are alike have one of these in common."""
        lineage = self.world.lineage(reading.holder.template)
        return [lineage, _view_shape(reading)] if reading.is_viewed else [lineage]

    def _alike(self, a: Reading, b: Reading) -> bool:
        """Versions of a template hold one asset. Views of one shape tell their holdings apart themselves."""
        if a.is_viewed and b.is_viewed:
            return _view_shape(a) == _view_shape(b)
        same_roles = (a.holder.amount, a.holder.owner) == (b.holder.amount, b.holder.owner)
        return same_roles and b.holder.template in self.world.versions(a.holder.template)

    def _asset(self, kin: Sequence[Reading], fixed: set[Place]) -> Asset:
        keys = list(dict.fromkeys(key for reading in kin for key in reading.slots))
        holders = [replace(r.holder, instrument=tuple([r.slots.get(key) for key in keys])) for r in kin]
        doubtful = frozenset(n for n, key in enumerate(keys) if any(key in r.doubtful for r in kin))
        return Asset(self._with_carriers(self._in_all_versions(holders, fixed), fixed), doubtful)

    def _in_all_versions(self, holders: list[Holder], fixed: set[Place]) -> list[Holder]:
        """Any version can use a contract, so what one version shows of a field is true of it in all."""
        found = {_place(holder): holder for holder in holders}
        for holder in holders:
            for version in self.world.versions(holder.template):
                profile, place = self.survey.profile(version), (version, holder.amount)
                if holder.amount in profile.numbers and place not in fixed:
                    own, other = found.get(place), _as_version(holder, profile)
                    slots = zip((own or other).instrument, other.instrument, strict=True)
                    merged = tuple([theirs if ours is None else ours for ours, theirs in slots])
                    found[place] = replace(own or other, instrument=merged)
        return list(found.values())

    # Carriers

    def _with_carriers(self, holders: list[Holder], fixed: set[Place]) -> tuple[Holder, ...]:
        amounts: dict[Name, set[Path]] = {}
        for holder in holders:
            amounts.setdefault(holder.template, set()).add(holder.amount)
        for holder in holders:
            made_by = self.survey.creations[holder.template]
            for flow, made in sorted(made_by, key=lambda each: not self._unwraps(holder, each[1])):
                for carrier in self._carriers(amounts, holder, flow, made, fixed):
                    holders.append(carrier)
                    amounts[carrier.template] = {carrier.amount}
        return tuple(holders)

    def _unwraps(self, holder: Holder, made: Creation) -> bool:
        """Whether a holding comes out of a field that has all of it, which is the best sign of a carrier."""
        return any(self.wraps(place, holder) for place in made.copies[holder.amount])

    def _carriers(
        self, amounts: Mapping[Name, set[Path]], holder: Holder, flow: Flow, made: Creation, fixed: set[Place]
    ) -> list[Holder]:
        """The consumed numbers that become the asset, and are not paid for out of other holdings."""
        outside = {name for name in flow.consumed if name not in amounts}
        if not outside:
            return []
        sums = [c.numbers[path] for c in flow.creations for path in amounts.get(c.template, ())]
        added = {place for each in sums for place in each.added}
        if not {(name, path) for name in flow.consumed for path in amounts.get(name, ())} <= added:
            return []
        number = made.numbers[holder.amount]
        subtracted = {place for each in sums for place in each.subtracted}
        net = [
            r.holder for place in number.subtracted for r in self.readings.get(place, ()) if r.holder.paid_out
        ]
        unpaid = number.plus.difference(*[each.minus for each in sums])
        drawn = {*map(_place, net), *_drawn_on(flow, unpaid, by_item=made.repeats)}
        found: dict[Name, Holder] = {}
        for source in sorted(((number.added - subtracted) | drawn) - fixed):
            is_each = made.repeats and source[0] == flow.root and source in number.added
            is_rate = is_each and self._is_unfunded(source, amounts)
            if source[0] in outside and self._is_plain(source) and not is_rate:
                counterparts = {
                    path: [p for name, p in sorted(copies) if name == source[0]] or _constants(made, path)
                    for path, copies in made.copies.items()
                }
                carrier = self._counterpart(holder, source, counterparts, CARRIER)
                if carrier and self._may_join(carrier, holder):
                    found.setdefault(source[0], self._net(carrier, holder, made))
        return list(found.values())

    def _is_plain(self, place: Place) -> bool:
        """A number under one constructor of a variant is part of a request, not what the contract holds."""
        leaves = self.survey.profile(place[0]).leaves
        return not any(place[1][:end] in leaves for end in range(len(place[1])))

    def _is_unfunded(self, place: Place, held: Collection[Name]) -> bool:
        """Whether no holding went into a single number. If a loop pays that out, it is a rate per head."""
        is_single = self.survey.profile(place[0]).leaves[place[1]].is_single
        is_funded = any(not flow.consumed.isdisjoint(held) for flow, _ in self.survey.creations[place[0]])
        return is_single and not is_funded

    def _net(self, carrier: Holder, holder: Holder, made: Creation) -> Holder:
        copied = (
            [p for name, p in sorted(made.copies[holder.paid_out]) if name == carrier.template]
            if holder.paid_out
            else []
        )
        return replace(carrier, paid_out=self._paid_out.get(_place(carrier)) or next(iter(copied), None))

    def _may_join(self, carrier: Holder, holder: Holder) -> bool:
        """A number with evidence of its own joins only if no part of its instrument is lost. A token in its
        own right must also be made of the asset: otherwise a cheap one could turn into a dear one."""
        place = _place(carrier)
        readings = self.readings.get(place, ())
        if not readings:
            return True
        kinds, kept = self.evidence[place].kinds, {*carrier.instrument, *carrier.issuers}
        if kinds <= {HANDED_ON, CHANGE} and self.wraps(place, holder):
            return True
        if TRANSFER in kinds and holder.evidence == CARRIER and not self.wraps(place, holder):
            return False
        parties = self.survey.profile(carrier.template).parties
        lost = {slot for r in readings for slot in r.slots.values()} - kept
        if (len(readings) > 1 or lost) if kinds & {VIEW, TRANSFER} else lost - set(parties):
            return False
        if not kinds & {VIEW, TRANSFER, HANDED_ON}:
            return True
        numbers = [
            (flow, made.numbers[carrier.amount])
            for flow, made in self.survey.creations[carrier.template]
            if holder.template in flow.consumed
        ]
        return any(
            _place(holder) in {*number.added, *_drawn_on(flow, number.plus)} for flow, number in numbers
        )

    def wraps(self, place: Place, holder: Holder) -> bool:
        """Whether a number is in a field that has a holder's whole payload."""
        field = place[1][: -len(holder.amount)]
        return bool(field) and type_at(self.world, TCon(place[0]), field) == TCon(holder.template)

    def _counterpart(self, holder: Holder, place: Place, copies: Counterparts, why: str) -> Holder | None:
        """Another template as a holder of the asset, if the issuers sign it and it has the instrument."""
        profile, own = self.survey.profile(place[0]), self.survey.profile(holder.template)

        def same_type(here: Path, there: Path) -> bool:
            return type_at(self.world, TCon(own.template), here) == type_at(self.world, TCon(place[0]), there)

        def match(path: Path, among: Iterable[Path]) -> Path | None:
            named = [each for each in among if each[-1] == path[-1] and same_type(path, each)]
            return next((each for each in among if each in copies.get(path, ())), next(iter(named), None))

        def slot(old: Slot) -> Slot:
            if not isinstance(old, tuple):
                return old
            sources = [source for leaf in own.fields.get(old, ()) for source in copies.get(leaf.path, ())]
            fields = [profile.leaves[source].field for source in sources if isinstance(source, tuple)]
            constants = [
                s for s in sources if isinstance(s, str) and old in own.leaves and own.leaves[old].is_single
            ]
            return next(
                iter([f for f in fields if same_type(old, f)] + constants), match(old, profile.fields)
            )

        issuers = [match(path, profile.signatories) for path in holder.issuers]
        instrument = tuple([slot(old) for old in holder.instrument])
        if None in issuers or instrument.count(None) > holder.instrument.count(None):
            return None
        owner = self._owner(holder, profile) or (holder.owner and match(holder.owner, profile.parties))
        others = [path for path in profile.parties if path not in issuers and path not in instrument]
        owner = owner or next(iter(others), None)
        return Holder(*place, tuple(filter(None, issuers)), owner, instrument, None, why)

    def _owner(self, holder: Holder, other: Profile) -> Path | None:
        """Value on its way stays the sender's. Failing a sender, it is its customer's."""
        kept = [
            path
            for _, made in self.survey.creations[other.template]
            for path in other.parties
            if (holder.template, holder.owner) in made.copies[path] and other.leaves[path].is_single
        ]
        named = [path for path in other.parties if names.is_just(path, names.CUSTOMER)]
        return next(iter(kept + named), None)

    # End points

    def _with_end_points(self, assets: list[Asset]) -> list[Asset]:
        held: dict[Name, list[int]] = {}
        for number, asset in enumerate(assets):
            for name in asset.templates:
                held.setdefault(name, []).append(number)
        waiting = deque(self.world.templates)
        while waiting:
            name = waiting.popleft()
            ends = {} if name in held else self._ends_at(name, assets, held)
            shared = frozenset([name] if len(ends) > 1 else [])
            for number, end in ends.items():
                old = assets[number]
                assets[number] = replace(old, holders=(*old.holders, end), shared=old.shared | shared)
            if ends:
                held[name] = list(ends)
                waiting.extendleft(
                    made.template for flow in self.survey.uses[name] for made in flow.creations
                )
        return assets

    def _ends_at(self, name: Name, assets: list[Asset], held: Mapping[Name, list[int]]) -> dict[int, Holder]:
        """The template as an end point of some assets, by their numbers. `held` has those of each holder."""

        def holders(flow: Flow) -> dict[Place, Holder]:
            touched = {*flow.consumed, *[made.template for made in flow.creations]}
            near = [assets[n] for n in sorted({n for each in touched for n in held.get(each, ())})]
            return {_place(h): h for asset in near for h in asset.holders if h.template not in asset.shared}

        made_by = self.survey.creations[name]
        if names.says((name.name,), names.RECEIPT) or not all(
            self._pays_out(holders(f), f) for f, _ in made_by
        ):
            return {}
        funds = [{n for each in flow.consumed for n in held.get(each, ())} for flow, _ in made_by]
        found = {n: next(self._end_points(assets[n], made_by), None) for n in sorted(set().union(*funds))}
        ends = {number: end for number, end in found.items() if end}
        return ends if all(numbers & ends.keys() for numbers in funds) else {}

    @staticmethod
    def _pays_out(holders: Mapping[Place, Holder], flow: Flow) -> bool:
        """Whether value leaves its holders. What a transfer makes beside the new holdings is a receipt."""
        left = [(h, made) for made in flow.creations for h in holders.values() if h.template == made.template]
        if not any(name in flow.consumed for name, _ in holders) or len(left) > 1:
            return False
        return all(
            not made.repeats
            and (made.numbers[h.amount].is_reduced or (h.paid_out and not made.keeps(h.paid_out)))
            for h, made in left
        )

    def _end_points(self, asset: Asset, made_by: Sequence[tuple[Flow, Creation]]) -> Iterator[Holder]:
        """The ways to read a template as holding what was consumed."""
        for flow, made in made_by:
            for holder in [each for each in asset.holders if each.template in flow.consumed]:
                for path in [path for path, number in made.numbers.items() if _place(holder) in number.added]:
                    counterparts = {
                        own: [p for p, places in made.copies.items() if (holder.template, own) in places]
                        for own in self.survey.profile(holder.template).leaves
                    }
                    if end := self._counterpart(holder, (made.template, path), counterparts, END_POINT):
                        gone = counterparts[holder.paid_out] if holder.paid_out else ()
                        yield replace(end, paid_out=next(iter(gone), None))


def _as_version(holder: Holder, version: Profile) -> Holder:
    """Less the fields that this version lacks."""

    def kept(path: Path | None) -> Path | None:
        return path if path in version.leaves or path in version.fields else None

    return Holder(
        *(version.template, holder.amount, tuple(filter(kept, holder.issuers)), kept(holder.owner)),
        tuple([kept(slot) if isinstance(slot, tuple) else slot for slot in holder.instrument]),
        *(kept(holder.paid_out), holder.evidence),
    )


def _drawn_on(flow: Flow, terms: frozenset[Term], *, by_item: bool = False) -> Iterator[Place]:
    """The numbers that a choice makes again, less one of these terms, or `by_item` of the same list."""
    items = {origin_of(term) for term in terms if by_item and term.op is APP}
    remade = [made for made in flow.creations if made.template in flow.consumed]
    for made in remade:
        for path, number in made.numbers.items():
            is_less = number.minus & terms or not items.isdisjoint(map(origin_of, number.minus))
            if (made.template, path) in number.added and is_less:
                yield made.template, path


def _constants(made: Creation, path: Path) -> list[Path | str]:
    values = [v.data if isinstance(v, Term) and v.op is TEXT else v for v in made.values[path]]
    return [values[0]] if len(set(values)) == 1 and isinstance(values[0], str) else []
