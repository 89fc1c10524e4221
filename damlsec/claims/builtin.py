"""The built-in claims."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from certs.terms import Bool, all_, and_, eq, implies, le, not_, or_
from damlsec.claims.assets import (
    Asset,
    Holding,
    any_kind,
    change,
    holding_of,
    holdings,
    same_instrument,
    same_purse,
)
from damlsec.claims.paths import select
from damlsec.claims.permits import includes_a_controller, named_in
from damlsec.claims.session import Session
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Lookup, Unknown, flatten, nodes
from damlsec.engine.core.failures import Cause
from damlsec.engine.ledger import privacy
from damlsec.engine.summary import Summary
from damlsec.engine.values.data import Segments
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import member, subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, non_empty


@dataclass(frozen=True, slots=True)
class Subject:
    session: Session
    summary: Summary
    assets: Sequence[Asset]


@dataclass(frozen=True, slots=True)
class BuiltIn:
    meaning: str
    holds: Callable[[Subject], Bool]
    speaks: Callable[[Subject], bool]
    about_value: bool = False
    required: bool = False


def is_stored(summary: Summary, contract: Contract) -> Bool:
    """Whether a contract is from before the transaction."""
    if isinstance(summary.now, int):
        return not any(
            type(n) is Create and n.contract.id.id == contract.id.id for n in nodes(summary.effects)
        )
    return le(0, contract.id.id)


def _has(summary: Summary, *kinds: type) -> bool:
    return any(
        type(node) in kinds
        for root in leaves(summary.effects)
        for node in nodes(getattr(root, "children", ()))
    )


def _runs_unknown_code(summary: Summary) -> Bool:
    return _has(summary, Unknown) and any_of(
        flatten(summary.effects, rolled_back=True), lambda n: type(n) is Unknown
    )


def _moved(subject: Subject) -> list[Segments]:
    """For each asset that the choice touches, the holdings that it creates and consumes."""
    touched = {
        node.contract.template for node in nodes(subject.summary.effects) if type(node) in (Create, Exercise)
    }
    found = [holdings(asset, subject.summary) for asset in subject.assets if asset.templates & touched]
    return [moved for moved in found if moved]


def _moves_value(subject: Subject) -> bool:
    return bool(_moved(subject)) or _has(subject.summary, Unknown)


def _of_each_asset(subject: Subject, holds: Callable[[Segments], Bool]) -> Bool:
    """Unknown code can do anything that its authority allows, so it breaks every claim about value."""
    parts = [holds(moved) for moved in _moved(subject)]
    return implies(subject.summary.success, all_([not_(_runs_unknown_code(subject.summary)), *parts]))


def _of_each_kind(
    subject: Subject, matters: Callable[[Holding], Bool], holds: Callable[[Holding, Segments], Bool]
) -> Bool:
    """`holds` may look only at a holding's issuers and instrument."""

    def of_asset(moved: Segments) -> Bool:
        if not any(matters(h) is not False for h in leaves(moved)):
            return True
        if (kind := any_kind(moved)) is not None:
            return implies(
                any_of(moved, lambda h: and_(matters(h), same_instrument(kind, h))), holds(kind, moved)
            )
        return all_of(moved, lambda h: (counts := matters(h)) is False or implies(counts, holds(h, moved)))

    return _of_each_asset(subject, of_asset)


def _does_not_rise(h: Holding, moved: Segments) -> Bool:
    return le(change(moved, lambda other: same_instrument(h, other)), 0)


def issuer_acts(summary: Summary, h: Holding) -> Bool:
    return and_(non_empty(h.issuers), subset(h.issuers, summary.controllers))


def supply(subject: Subject) -> Bool:
    return _of_each_kind(
        subject, lambda h: h.sign > 0 and not_(issuer_acts(subject.summary, h)), _does_not_rise
    )


def _is_archive(summary: Summary) -> bool:
    """Any choice can be called Archive, so it must also do nothing else."""
    roots = list(leaves(summary.effects))
    return summary.entry.choice == "Archive" and not any(getattr(root, "children", ()) for root in roots)


def no_inflation(subject: Subject) -> Bool:
    return _of_each_kind(subject, lambda h: h.sign > 0, _does_not_rise)


def conserves(subject: Subject) -> Bool:
    def holds(h: Holding, moved: Segments) -> Bool:
        return eq(change(moved, lambda other: same_instrument(h, other), signed=True), 0)

    return _is_archive(subject.summary) or _of_each_kind(subject, lambda _: True, holds)


def names_a_controller(subject: Subject, contract: Contract) -> Bool:
    return includes_a_controller(subject.summary, named_in(subject.session.origins, contract))


class _Custody:
    """The three parts of `custody`. Two of them keep a stranger from getting, in one run, the standing
    to take a holding in the next."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.summary = subject, subject.summary
        self.holders = frozenset().union(*[asset.templates for asset in subject.assets])
        self.permits = subject.session.permits(self.holders)

    @cached_property
    def used(self) -> Segments:
        """The stored contracts, other than holdings, that name a controller."""

        def permit(node: Any) -> Segments:
            contract = node.contract if type(node) in (Exercise, Fetch) else None
            if contract is None or contract.template is None or contract.template in self.holders:
                return ()
            names = and_(is_stored(self.summary, contract), names_a_controller(self.subject, contract))
            return when(names, (contract,))

        return flat_map(self.summary.actions, permit)

    def allowed(self, h: Holding) -> Bool:
        def consents(permit: Contract) -> Bool:
            assert permit.template is not None
            signers = permit.signatories
            by_issuer = any_of(h.issuers, lambda party: member(party, signers))
            if not self.permits.is_office(permit.template):
                paths = self.permits.askers(permit.template)
                askers = tuple([party for path in paths for party in select(permit.payload, path)])
                by_issuer = and_(by_issuer, any_of(h.owners, lambda party: member(party, askers)))
            return or_(any_of(h.owners, lambda party: member(party, signers)), by_issuer)

        stored = and_(non_empty(h.owners), is_stored(self.summary, h.contract))
        parties = h.owners + named_in(self.subject.session.origins, h.contract)
        named = stored is False or implies(stored, includes_a_controller(self.summary, parties))
        return named is True or or_(named, any_of(self.used, consents))

    def takes_nothing(self, moved: Segments) -> Bool:
        """What a stranger consumes must return to its owner, in the same template and naming nobody new."""
        taken = flat_map(moved, lambda h: when(not_(self.allowed(h)), (h,)) if h.sign < 0 else ())
        session = self.subject.session

        def tag(h: Holding) -> int:
            assert h.contract.template is not None
            return session.world.tag(h.contract.template)

        def comes_back(kind: Holding, is_safe: Callable[[Holding], Bool]) -> Bool:
            safe = all_of(moved, lambda h: h.sign < 0 or implies(same_purse(kind, h), is_safe(h)))
            return and_(le(0, change(moved, partial(same_purse, kind))), safe)

        def of(old: Holding) -> Bool:
            return comes_back(
                old, lambda h: tag(h) == tag(old) and self._names_no_more(h.contract, old.contract)
            )

        if not taken or (kind := any_kind(moved, with_owners=True)) is None:
            return all_of(taken, of)
        template, party = fresh("some template"), fresh("some party")

        def fits(h: Holding) -> Bool:
            return and_(eq(tag(h), template), not_(member(party, named_in(session.origins, h.contract))))

        return implies(any_of(taken, lambda h: and_(same_purse(kind, h), fits(h))), comes_back(kind, fits))

    def _names_no_more(self, new: Contract, old: Contract) -> Bool:
        origins = self.subject.session.origins
        return subset(named_in(origins, new), named_in(origins, old))

    def signs_nothing(self, node: Any) -> Bool:
        """A holding lends its owner's signature to its choices."""
        if type(node) is not Exercise or node.contract.template not in self.holders:
            return True

        def is_paper(made: Any) -> bool:
            return type(made) is Create and made.contract.template not in self.holders

        if not any(map(is_paper, nodes(node.children))):
            return True

        def unsigned(h: Holding) -> Bool:
            def signs(made: Any) -> Bool:
                return is_paper(made) and any_of(h.owners, lambda p: member(p, made.contract.signatories))

            allowed = self.allowed(h)
            return allowed is True or or_(allowed, not_(any_of(flatten(node.children), signs)))

        own = [h for a in self.subject.assets for h in a.holders if h.template == node.contract.template]
        return all_([unsigned(holding_of(holder, node.contract, -1)) for holder in own])

    def appoints_nobody(self) -> Bool:
        this = self.summary.this
        if this is None or not self.permits.reappoints(self.summary.entry):
            return True

        def same_officers(node: Any) -> Bool:
            is_office = type(node) is Create and node.contract.template == this.template
            return not is_office or self._names_no_more(node.contract, this)

        return or_(names_a_controller(self.subject, this), all_of(self.summary.actions, same_officers))


def custody(subject: Subject) -> Bool:
    parts, summary = _Custody(subject), subject.summary
    standing = and_(all_of(summary.actions, parts.signs_nothing), parts.appoints_nobody())
    return and_(_of_each_asset(subject, parts.takes_nothing), implies(summary.success, standing))


def _touches_custody(subject: Subject) -> bool:
    return _moves_value(subject) or custody(subject) is not True


def no_missing_authority(subject: Subject) -> Bool:
    """A command that its controllers did not submit shows nothing about the code."""
    summary = subject.summary
    actions = flatten(summary.effects, rolled_back=True)
    fetches = all_of(actions, lambda node: type(node) is not Fetch or node.authorized)
    others = all_of(actions, lambda node: type(node) not in (Create, Exercise, Lookup) or node.authorized)
    submitted = all_of(summary.effects, lambda root: root.authorized)
    return implies(all_([summary.ok, submitted, fetches]), and_(others, not_(_runs_unknown_code(summary))))


def no_divulgence(subject: Subject) -> Bool:
    summary = subject.summary

    def discreet(pair: Any) -> Bool:
        node, above = pair
        if type(node) not in (Exercise, Fetch):
            return type(node) is not Unknown
        stored = is_stored(summary, node.contract)
        return stored is False or implies(
            stored, subset(privacy.shown_to(node, above), node.contract.stakeholders)
        )

    return implies(summary.success, all_of(privacy.seen(summary.effects), discreet))


def _never(meaning: str, *causes: Cause) -> BuiltIn:
    def speaks(subject: Subject) -> bool:
        return any(failure.cause in causes for failure in leaves(subject.summary.failures))

    return BuiltIn(
        meaning, lambda subject: not speaks(subject) or not_(subject.summary.fails_by(causes)), speaks
    )


KEYS, NO_OVERFLOW, NO_MISSING_AUTHORITY, CONSERVES = (
    "keys",
    "no-overflow",
    "no-missing-authority",
    "conserves",
)
BUILT_INS = {
    "supply": BuiltIn("no asset's total rises unless its issuer acts", supply, _moves_value, True, True),
    "custody": BuiltIn("no stranger takes a holding", custody, _touches_custody, True, True),
    CONSERVES: BuiltIn("every asset's total stays the same", conserves, _moves_value, True),
    "no-inflation": BuiltIn("no asset's total rises, whoever acts", no_inflation, _moves_value, True),
    NO_MISSING_AUTHORITY: BuiltIn(
        "no run fails only for lack of authority",
        no_missing_authority,
        lambda subject: _has(subject.summary, Create, Exercise, Lookup, Unknown),
    ),
    "no-div-zero": _never("no run divides by zero", Cause.DIVISION_BY_ZERO, Cause.FOREIGN),
    NO_OVERFLOW: _never("no run overflows from inputs of at most 10^12", Cause.OVERFLOW, Cause.FOREIGN),
    "no-divulgence": BuiltIn(
        "no contract is shown to a party with no stake in it",
        no_divulgence,
        lambda subject: (
            _has(subject.summary, Exercise, Fetch, Unknown)
            or any(getattr(root, "observers", ()) for root in leaves(subject.summary.effects))
        ),
    ),
    KEYS: _never("a key's maintainers are always signatories", Cause.MAINTAINER),
}
