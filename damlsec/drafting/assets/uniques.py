"""Contracts that change hands whole and have no amount, such as an NFT. Each is worth 1."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from damlsec.claims.assets import Holder
from damlsec.claims.paths import Path
from damlsec.drafting import vocabulary as names
from damlsec.drafting.assets.evidence import TRANSFER
from damlsec.drafting.assets.flows import Creation, Flow
from damlsec.drafting.assets.inference import CARRIER
from damlsec.drafting.assets.profiles import Profile, Survey
from damlsec.drafting.assets.roles import Roles
from damlsec.drafting.vocabulary import is_just, says, within
from damlsec.lf.syntax import Name

_IDENTIFYING = ("TEXT", "INT64", "ENUM", "DATE")
_NO_IDENTITY = names.REMARK | names.STATE | names.TERMS


def unique_holder(survey: Survey, name: Name) -> Holder | None:
    """A template that one party signs and another can give away."""
    owner = next(_owners(survey, name), None)
    if owner is None or says((name.name,), names.PAPERWORK):
        return None
    holder = Holder(name, (), (), owner, evidence=TRANSFER)
    roles = Roles(survey, holder)
    issuers = roles.issuers()
    if not issuers or not set(issuers) <= set(roles.profile.sure_signatories):
        return None
    identity = [
        path
        for path, leaf in roles.profile.leaves.items()
        if leaf.is_single and leaf.kind in _IDENTIFYING
        if is_just(path, names.MAIN_AMOUNT) or (roles.is_fixed(path) and not says(path, _NO_IDENTITY))
    ]
    return replace(holder, issuers=issuers, instrument=tuple(identity))


def _owners(survey: Survey, name: Name) -> Iterator[Path]:
    profile = survey.profile(name)
    parties = [p for p in profile.parties if profile.leaves[p].is_single and not within(p, names.STATE)]
    for party in sorted(parties, key=lambda path: not says(path, names.OWNER)):
        for flow, made in survey.recreations(name):
            is_replaced = flow.root == name and name in flow.consumed and not made.keeps(party)
            if is_replaced and (_is_owner(flow, name, party) or _is_sole_bearer(profile, party)):
                yield party
        for flow, wrapped, back in _round_trips(survey, name):
            sources = [path for template, path in back.copies[party] if template == wrapped.template]
            is_kept = sources and all((name, party) in wrapped.copies[path] for path in sources)
            if not is_kept and _is_owner(flow, name, party):
                yield party


def _is_owner(flow: Flow, name: Name, party: Path) -> bool:
    return is_just(party, names.OWNER) or (name, party) in flow.controllers


def _is_sole_bearer(profile: Profile, party: Path) -> bool:
    """Whether a contract has just its signatories, this party and some labels."""
    others = [leaf for path, leaf in profile.leaves.items() if path not in (party, *profile.signatories)]
    return profile.observers == [party] and all(leaf.is_single and leaf.kind == "TEXT" for leaf in others)


def _round_trips(survey: Survey, name: Name) -> Iterator[tuple[Flow, Creation, Creation]]:
    """A choice that turns the template into another, that contract, and what it turns back into."""
    for flow, back in survey.creations[name]:
        if flow.root != name and flow.root in flow.consumed and name not in flow.consumed:
            for first, wrapped in survey.creations[flow.root]:
                if name in first.consumed and all(each.template != name for each in first.creations):
                    yield first, wrapped, back


def unique_carriers(survey: Survey, holder: Holder) -> Iterator[Holder]:
    """The templates that stand in for it on its way, such as a transfer that awaits its receiver."""
    for _, wrapped, _ in _round_trips(survey, holder.template):
        copy_of = {
            path: own
            for own, places in reversed(list(wrapped.copies.items()))
            for name, path in places
            if name == holder.template
        }
        fields = [slot for slot in holder.instrument if isinstance(slot, tuple)]
        if holder.owner and all(path in copy_of for path in (*holder.issuers, holder.owner, *fields)):
            issuers = tuple([copy_of[path] for path in holder.issuers])
            instrument = tuple([copy_of[path] for path in fields])
            yield Holder(wrapped.template, (), issuers, copy_of[holder.owner], instrument, None, CARRIER)
