"""The inferred assets, narrowed to what `asset` lines can say.

A template is in at most one asset, by its newest version. The holders of an asset have issuers and
instrument fields of the same types, place by place.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from damlsec.claims.assets import Asset, Holder, Slot
from damlsec.claims.paths import Path, type_at
from damlsec.drafting import vocabulary as names
from damlsec.drafting.assets.evidence import CHANGE, HANDED_ON, NAMES, SPLIT, TRANSFER, VIEW, is_amount
from damlsec.drafting.assets.inference import CARRIER, END_POINT, Inference
from damlsec.drafting.assets.roles import Roles
from damlsec.drafting.assets.uniques import unique_carriers, unique_holder
from damlsec.drafting.session import GuessingSession
from damlsec.drafting.vocabulary import says
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import BadInput
from damlsec.lf.syntax import Name, TCon, Type


def guess_assets(session: GuessingSession, declared: Sequence[Holder] = ()) -> list[Asset]:
    """Each declared holder comes first in an asset of its own, unchanged."""
    _ = session.flows  # Each summary has its own allowance of terms.
    try:
        with evaluating(session.world):
            return _Guess(session.inference, declared).assets()
    except Unsupported as reason:
        raise BadInput(f"the assets cannot be inferred: {reason}") from reason


def is_carrier(holder: Holder) -> bool:
    return holder.evidence in (CARRIER, END_POINT)


class _Guess:
    def __init__(self, inference: Inference, declared: Sequence[Holder]) -> None:
        self.inference, self.survey, self.world = inference, inference.survey, inference.world
        by_age = sorted(declared, key=lambda h: self.world.versions(h.template).index(h.template))
        newest = {self._newest(holder.template): holder for holder in by_age}
        self.declared = [holder for holder in declared if newest[self._newest(holder.template)] is holder]
        self.taken = set(newest)
        self.carries_whole: dict[Name, bool] = {}
        """For each template that carries an asset, whether it has a whole holding in a field."""

    def _newest(self, template: Name) -> Name:
        return self.world.versions(template)[-1]

    def _take(self, holder: Holder) -> bool:
        """Whether the template was still free."""
        is_free = holder.template not in self.taken and holder.template == self._newest(holder.template)
        if is_free:
            self.taken.add(holder.template)
        return is_free

    def assets(self) -> list[Asset]:
        """Holders in their own right take their templates first, then carriers, then what has no amount."""
        inferred = self.inference.assets([holder for holder in self.declared if holder.amount])
        for asset in inferred:
            for carrier in [holder for holder in asset.holders if holder.evidence == CARRIER]:
                is_whole = self.inference.wraps((carrier.template, carrier.amount), asset.holders[0])
                self.carries_whole[carrier.template] = is_whole
        families = [(asset, family) for asset in inferred for family in self._families(asset)]
        carried = Counter(
            holder.template for asset in inferred for holder in filter(is_carrier, asset.holders)
        )
        shared = {template for template, count in carried.items() if count > 1}
        found = [self._with_carriers(asset, family, shared) for asset, family in families]
        return found + list(self._uniques())

    def _uniques(self) -> Iterator[Asset]:
        """Of two templates that turn into each other, the smaller is the thing and the other carries it."""
        found = [unique_holder(self.survey, name) for name in self.world.templates if name not in self.taken]
        guessed = sorted(filter(None, found), key=lambda each: len(self.survey.profile(each.template).leaves))
        for holder in [*[each for each in self.declared if not each.amount], *guessed]:
            if holder in self.declared or self._take(holder):
                carriers = [each for each in unique_carriers(self.survey, holder) if self._fits(each, holder)]
                yield Asset((holder, *filter(self._take, carriers)))

    # Holders in their own right

    def _families(self, asset: Asset) -> list[list[tuple[Holder, Holder]]]:
        """The holders that can share a line, each as it was inferred and as the line has it."""
        first = asset.holders[0]
        if first in self.declared:
            return [[(first, first)]]
        families: dict[object, list[tuple[Holder, Holder]]] = {}
        for holder in asset.holders:
            if not is_carrier(holder) and self._bears_value(holder) and self._take(holder):
                line = self._line(holder)
                constants = tuple([slot for slot in holder.instrument if isinstance(slot, str)])
                families.setdefault((constants, self._types(line)), []).append((holder, line))
        return list(families.values())

    def _is_beside_value(self, holder: Holder) -> bool:
        """Whether it is a term of a contract that has a whole holding, or a tally of what a carrier pays."""
        if holder.template not in self.carries_whole or holder.evidence in (VIEW, SPLIT):
            return False
        if self.carries_whole[holder.template]:
            return True
        numbers = [made.numbers[holder.amount] for _, made in self.survey.recreations(holder.template)]
        is_tally = holder.evidence == CHANGE and not any(number.is_reduced for number in numbers)
        return is_tally and not (holder.paid_out or is_amount(holder.amount))

    def _bears_value(self, holder: Holder) -> bool:
        if self._is_beside_value(holder):
            return False
        if holder.evidence == NAMES:
            return not self._is_paperwork(holder)
        if holder.evidence not in (TRANSFER, HANDED_ON) or is_amount(holder.amount):
            return True
        # A number that only goes along with a transfer may be a serial number or a price.
        is_whole = self.survey.profile(holder.template).leaves[holder.amount].kind == "INT64"
        is_term = says(holder.amount, names.TERMS | names.COUNTER | names.IDENTIFIER)
        return not (is_term or self._is_price(holder) or (is_whole and self._only_goes_along(holder)))

    def _only_goes_along(self, holder: Holder) -> bool:
        """Whether each choice copies the number, or counts it up or down."""
        numbers = [made.numbers[holder.amount] for _, made in self.survey.recreations(holder.template)]
        return not any(number.has_other_terms for number in numbers)

    def _is_price(self, holder: Holder) -> bool:
        """Whether a choice of the template wants as much of something else."""
        return any(
            name != holder.template and name in flow.consumed
            for flow in self.survey.uses[holder.template]
            if flow.root == holder.template
            for others in flow.compared_with((holder.template, holder.amount))
            for name, _ in self.survey.origins.sources(others)
        )

    def _is_paperwork(self, holder: Holder) -> bool:
        """Whether its number only speaks of other holdings, as that of a receipt or a bill does."""
        name, evidence = holder.template, self.inference.evidence
        flows = [flow for flow, _ in self.survey.creations[name]]
        flows += [flow for flow in self.survey.uses[name] if flow.root == name]
        others = {other for flow in flows for other in flow.used} - {*self.world.versions(name)}
        places = [(other, path) for other in others for path in self.survey.profile(other).numbers]
        return any(place in evidence and evidence[place].kinds != {NAMES} for place in places)

    def _line(self, holder: Holder) -> Holder:
        key = self._key(holder)
        profile = self.survey.profile(holder.template)
        if key in profile.parties and holder.evidence != VIEW:
            holder = replace(holder, owner=key)
        roles = Roles(self.survey, holder)
        issuers = roles.issuers()
        fields = [
            slot for slot in holder.instrument if _is_field(slot) and slot not in (*issuers, holder.owner)
        ]
        instrument = [field for field in _paths(fields) if roles.is_instrument(field)]
        if key and key != holder.owner:
            instrument.append(key)
        added = tuple([path for path in roles.other_pockets() if path not in instrument])
        return replace(holder, issuers=issuers, instrument=tuple(dict.fromkeys(instrument)), added=added)

    def _key(self, holder: Holder) -> Path | None:
        """The keys of a map of balances."""
        if not holder.amount:
            return None
        leaf = self.survey.profile(holder.template).leaves[holder.amount]
        return (*leaf.field, "key") if leaf.in_map and leaf.path == (*leaf.field, "value") else None

    # Carriers

    def _with_carriers(self, asset: Asset, family: list[tuple[Holder, Holder]], shared: set[Name]) -> Asset:
        inferred, line = family[0]
        holders = [each for _, each in family]
        for carrier in filter(is_carrier, asset.holders):
            if carrier.template not in shared and not says(carrier.amount, names.DEBT):
                fitted = self._fitted(carrier, inferred, line)
                if fitted and self._fits(fitted, line) and self._take(fitted):
                    holders.append(fitted)
        return Asset(tuple(holders))

    def _fitted(self, carrier: Holder, inferred: Holder, line: Holder) -> Holder | None:
        """The carrier with the fields that match those of the line."""
        old, new = (*inferred.issuers, *inferred.instrument), (*carrier.issuers, *carrier.instrument)
        if len(old) != len(new):
            return None
        match: dict[Slot, Slot] = dict(zip(old, new, strict=True))
        match.setdefault(self._key(inferred), self._key(carrier))
        issuers = _paths([match.get(path) for path in line.issuers])
        fields = [match.get(slot) for slot in line.instrument]
        fields = [slot if _is_field(slot) else next(self._ignored(carrier), None) for slot in fields]
        profile, key = self.survey.profile(carrier.template), self._key(carrier)
        owner = key if key in profile.parties else carrier.owner
        if key and key != owner and key not in fields:
            return None
        return replace(carrier, issuers=issuers, owner=owner, instrument=_paths(fields))

    def _ignored(self, carrier: Holder) -> Iterator[Path]:
        """A field that is named as the instrument, though the asset is not made from it."""
        for field in self.survey.profile(carrier.template).fields:
            if says(field, names.INSTRUMENT | names.UNIT) and field not in carrier.instrument:
                yield field

    def _fits(self, carrier: Holder, line: Holder) -> bool:
        signers = self.survey.profile(carrier.template).sure_signatories
        return set(carrier.issuers) <= set(signers) and self._types(carrier) == self._types(line)

    def _types(self, holder: Holder) -> tuple[tuple[Type | None, ...], ...]:
        return tuple(
            tuple([type_at(self.world, TCon(holder.template), path) for path in paths])
            for paths in (holder.issuers, _paths(holder.instrument))
        )


def _is_field(slot: Slot) -> bool:
    return type(slot) is tuple


def _paths(slots: Sequence[Slot]) -> tuple[Path, ...]:
    return tuple([slot for slot in slots if type(slot) is tuple])
