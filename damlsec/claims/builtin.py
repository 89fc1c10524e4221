"""The built-in claims. The required ones are only named here: `claims/policy/required.py` states them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from certs.terms import Bool, all_, and_, eq, implies, le, not_
from damlsec.claims.assets import (
    Asset,
    Holding,
    any_kind,
    change,
    holdings,
    same_instrument,
)
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.core.effects import (
    Contract,
    Create,
    Exercise,
    Fetch,
    Lookup,
    Unknown,
    flatten,
    is_write,
    nodes,
)
from damlsec.engine.core.failures import Cause
from damlsec.engine.ledger import privacy
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import all_of, any_of, leaves


@dataclass(frozen=True, slots=True)
class Subject:
    summary: Summary
    assets: Sequence[Asset]


@dataclass(frozen=True, slots=True)
class BuiltIn:
    meaning: str
    holds: Callable[[Subject], Bool]
    speaks: Callable[[Subject], bool]
    about_value: bool = False


def is_stored(summary: Summary, contract: Contract) -> Bool:
    """Whether a contract is from before the transaction."""
    if summary.mode is Mode.CONCRETE:
        return not any(
            type(n) is Create and n.contract.id.id == contract.id.id for n in nodes(summary.effects)
        )
    return le(0, contract.id.id)


def only_archives(summary: Summary) -> Bool:
    """That the root's signatories all act, and that nothing else is created or archived."""

    def holds(root: Any) -> Bool:
        def writes_another(node: Any) -> Bool:
            is_root = type(node) is Exercise and eq(node.contract.id.id, root.contract.id.id)
            return and_(is_write(node), not_(is_root))

        writes = any_of(flatten(root.children), writes_another)
        return and_(not_(writes), subset(root.contract.signatories, root.controllers))

    return all_of(summary.effects, holds)


def _has(summary: Summary, *kinds: type) -> bool:
    return any(
        type(node) in kinds
        for root in leaves(summary.effects)
        for node in nodes(getattr(root, "children", ()))
    )


def runs_unknown_code(summary: Summary) -> Bool:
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
    return implies(subject.summary.success, all_([not_(runs_unknown_code(subject.summary)), *parts]))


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


def no_missing_authority(subject: Subject) -> Bool:
    """A command that its controllers did not submit shows nothing about the code."""
    summary = subject.summary
    actions = flatten(summary.effects, rolled_back=True)
    fetches = all_of(actions, lambda node: type(node) is not Fetch or node.authorized)
    others = all_of(actions, lambda node: type(node) not in (Create, Exercise, Lookup) or node.authorized)
    submitted = all_of(summary.effects, lambda root: root.authorized)
    return implies(all_([summary.ok, submitted, fetches]), and_(others, not_(runs_unknown_code(summary))))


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


KEYS, NO_OVERFLOW, CONSERVES = "keys", "no-overflow", "conserves"
NO_MISSING_AUTHORITY, NO_DIVULGENCE = "no-missing-authority", "no-divulgence"
SUPPLY, CUSTODY, CONSENT, UNCHECKED = "supply", "custody", "consent", "unchecked"
REQUIRED = {
    SUPPLY: "no asset's total rises but as a power says",
    CUSTODY: "no holding is made, moved, split or ended but as a power says",
    CONSENT: "no other contract is made or ended but as a power says",
    UNCHECKED: "fields that a policy leaves unchecked affect nothing else",
}
OPTIONAL = {
    CONSERVES: BuiltIn("every asset's total stays the same", conserves, _moves_value, True),
    "no-inflation": BuiltIn("no asset's total rises, whoever acts", no_inflation, _moves_value, True),
    NO_MISSING_AUTHORITY: BuiltIn(
        "no run fails only for lack of authority",
        no_missing_authority,
        lambda subject: _has(subject.summary, Create, Exercise, Lookup, Unknown),
    ),
    "no-div-zero": _never("no run divides by zero", Cause.DIVISION_BY_ZERO, Cause.FOREIGN),
    NO_OVERFLOW: _never("no run overflows from inputs of at most 10^12", Cause.OVERFLOW, Cause.FOREIGN),
    NO_DIVULGENCE: BuiltIn(
        "no contract is shown to a party with no stake in it",
        no_divulgence,
        lambda subject: (
            _has(subject.summary, Exercise, Fetch, Unknown)
            or any(getattr(root, "observers", ()) for root in leaves(subject.summary.effects))
        ),
    ),
    KEYS: _never("a key's maintainers are always signatories", Cause.MAINTAINER),
}
BUILT_INS = REQUIRED | {name: each.meaning for name, each in OPTIONAL.items()}
"""What each says."""
ABOUT_VALUE = frozenset([SUPPLY, CUSTODY, *[name for name, each in OPTIONAL.items() if each.about_value]])
