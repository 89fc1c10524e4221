"""Whose a number is, who issues it, and which fields say what kind of thing it counts.

Where a view, the code and the names disagree, each gives a reading, and a claim must hold of all.
"""

from __future__ import annotations

from dataclasses import dataclass

from damlsec.claims.assets import Holder, Slot
from damlsec.claims.paths import NUMBERS, Leaf, Path
from damlsec.drafting import vocabulary as names
from damlsec.drafting.assets.evidence import CHANGE, KINDS, PAYOUT, VIEW, Evidence
from damlsec.drafting.assets.profiles import HoldingView, Profile, SlotKey, Survey
from damlsec.drafting.vocabulary import is_just, says, within

_LABELS = ("TEXT", "ENUM", "DATE")


@dataclass(frozen=True, slots=True)
class Reading:
    """`holder` has no instrument yet. `doubtful` are the slots that may be no part of it."""

    holder: Holder
    slots: dict[SlotKey, Slot]
    doubtful: frozenset[SlotKey]
    is_viewed: bool


class Reader:
    def __init__(self, survey: Survey, profile: Profile, evidence: dict[Path, Evidence], path: Path) -> None:
        self.survey, self.profile, self.evidence, self.path = survey, profile, evidence, path
        self.name, self.found = profile.template, evidence[path]

    def readings(self) -> list[Reading]:
        views = [view for view in self.profile.views if self.path in view.amounts]
        owners = self._owners()
        found = [self._reading(view.owner or owners[0], view) for view in views]
        named = [
            owner
            for owner in owners
            if owner and (is_just(owner, names.OWNER) or owner in self.found.given_away)
        ]
        shown = [reading.holder.owner for reading in found]
        candidates = named if views else owners
        others = [owner for owner in candidates if owner not in shown]
        found += [self._reading(owner, None) for owner in others]
        distinct = {(r.holder, frozenset(r.slots.values())): r for r in reversed(found)}
        return [reading for reading in found if any(reading is kept for kept in distinct.values())]

    def _owners(self) -> list[Path | None]:
        """Each party that is called the owner or gives the number away. Failing those, the likeliest."""
        profile, found = self.profile, self.found
        parties = [path for path in profile.parties if not within(path, names.LOCK)]
        depth = min([len(path) for path in parties if is_just(path, names.OWNER)], default=0)
        named = [path for path in parties if is_just(path, names.OWNER) and len(path) == depth]
        given = [
            path
            for path in parties
            if path in found.given_away and not (named and says(path, names.ISSUER | names.PLATFORM))
        ]
        if named or given:
            return list(dict.fromkeys([*given, *named]))

        def rank(party: Path) -> tuple[bool, ...]:
            return (
                party in found.handed_over,
                not says(party, names.ISSUER | names.PLATFORM) and not within(party, names.ONLOOKER),
                party in found.controllers and says(party, names.CUSTOMER),
                party in found.controllers and party not in profile.signatories,
                says(party, names.CUSTOMER),
                party not in profile.signatories,
                party in found.controllers,
                party in profile.observers,
            )

        best = max(parties, key=rank, default=None)
        is_only_signer = [best] == profile.signatories and best not in found.handed_over
        return [None if best is None or (is_only_signer and not says(best, names.CUSTOMER)) else best]

    def _issuers(self, owner: Path | None, view: HoldingView | None) -> tuple[list[Path], list[Path]]:
        """The parties who must all act to mint, and the other signatories that tell holdings apart."""
        profile, found = self.profile, self.found
        signers = [path for path in profile.signatories if path != owner and not within(path, names.LOCK)]
        plain = [path for path in signers if profile.leaves[path].is_single]
        named = [path for path in signers if is_just(path, names.ISSUER)]
        if view and (shown := [*view.admins, *[path for path in plain if path in view.parties]]):
            return list(dict.fromkeys([*shown, *[path for path in named if path[-1] == "issuer"]])), []
        issuers = named or [path for path in plain if not says(path, names.PLATFORM)] or plain or signers
        is_guess = owner in profile.signatories and owner not in found.handed_over and not view
        if owner and issuers and is_guess and not named and not says(owner, names.CUSTOMER):
            issuers = [*issuers, owner]
        return issuers, [path for path in plain if path not in issuers]

    def _amount(self, view: HoldingView | None) -> tuple[Path, Path | None]:
        """The number held, and what says how much of it is gone."""
        path, leaves = self.path, self.profile.leaves
        if view:
            return path, view.paid_out
        if PAYOUT in self.found.kinds:
            flags = [p for p, leaf in leaves.items() if leaf.kind == "BOOL" and p[:-1] == path[:-1]]
            return path, next((flag for flag in flags if says(flag, names.PAID_OUT)), None)
        if self.found.kinds == {CHANGE} and says(path, names.PAID_OUT):
            for total, leaf in leaves.items():
                is_free = total not in self.evidence or self.evidence[total].rank > KINDS.index(CHANGE)
                if leaf.kind == leaves[path].kind and leaf.is_single and is_free and says(total, names.TOTAL):
                    return total, path
        return path, None

    def _reading(self, owner: Path | None, view: HoldingView | None) -> Reading:
        (amount, paid_out), (issuers, cosigners) = self._amount(view), self._issuers(owner, view)
        slots: dict[SlotKey, Slot] = dict(view.instrument) if view else {}
        slots |= {("own", path): path for path in cosigners}
        leaves, doubtful = self.profile.leaves, set()
        placed = [path for path in (amount, paid_out, owner, *issuers, *self.evidence) if path]
        taken = {*slots.values(), *[leaves[path].field for path in placed]}
        for field, inside in self.profile.fields.items():
            if field not in taken and self._identifies(field, inside, view):
                slots["own", field] = field
                if not says(field, names.INSTRUMENT) and self._is_doubtful(inside):
                    doubtful.add(("own", field))
        evidence = VIEW if view else KINDS[max(self.found.rank, 1) if self.found.kinds != {VIEW} else 0]
        holder = Holder(self.name, amount, tuple(issuers), owner, (), paid_out, evidence)
        return Reading(holder, slots, frozenset(doubtful), view is not None)

    def _is_doubtful(self, inside: list[Leaf]) -> bool:
        rewritten = any(not made.keeps(leaf.path) for made in self.found.moves for leaf in inside)
        return rewritten or any(leaf.kind not in _LABELS for leaf in inside)

    def _identifies(self, field: Path, inside: list[Leaf], view: HoldingView | None) -> bool:
        """A field is set aside for its role or its type, and never because some choice overwrites it."""
        kinds = {leaf.kind for leaf in inside}
        is_label = kinds <= set(_LABELS) and not any(leaf.in_map for leaf in inside)
        if says(field, names.INSTRUMENT) and not says(field, names.AMOUNT | names.TERMS | names.STATE):
            return True
        if within(field, names.STATE | names.ONLOOKER) or (view and (field in view.aside or not is_label)):
            return False
        if view and (self.found.kinds == {VIEW} or says(field, names.REMARK | {"label"})):
            return False
        if says(field, names.REMARK):
            return self._is_compared(inside, with_its_like=False)
        if is_label:
            return True
        if kinds <= {*_LABELS, *NUMBERS, "BOOL", "CONTRACT_ID"} and not any(leaf.in_map for leaf in inside):
            moves = self.found.moves
            is_kept = any(all(made.keeps(leaf.path) for leaf in inside) for made in moves)
            if is_kept and not says(field, names.COUNTER | names.TERMS | names.PAID_OUT | names.TOTAL):
                return True
        is_stakeholder = any(
            leaf.path in self.profile.observers + self.profile.signatories for leaf in inside
        )
        return not is_stakeholder and self._is_compared(inside, with_its_like=True)

    def _is_compared(self, inside: list[Leaf], *, with_its_like: bool) -> bool:
        """Whether a choice tests the field for equality: with anything, or with another contract's."""
        places = self.survey.origins.places
        return any(
            not with_its_like or any((self.name, leaf.path) in places(term) for term in others)
            for flow in self.survey.uses[self.name]
            for leaf in inside
            for others in flow.compared_with((self.name, leaf.path), equal=True)
        )
