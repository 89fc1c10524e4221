"""The parts of a claim's row that need its choice's summary or a replay.

They are made by the worker that judged the claim, which has both at hand.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from certs.pools import pool_cache
from certs.terms import Scalar
from damlsec.claims.claim import Claim, goal_of
from damlsec.claims.session import NO_SUMMARY
from damlsec.engine.core.effects import Create, Unknown, nodes
from damlsec.lf.world import CAN, Entry
from damlsec.notation import show_parties
from damlsec.parallel.mapping import Tell
from damlsec.report.abilities import shortfall
from damlsec.report.causes import moves
from damlsec.report.model import Lines, Story
from damlsec.report.naming import Sources
from damlsec.report.stories import Narrator
from damlsec.verification.judging import granted_for
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Result, Verdict


@dataclass(frozen=True, slots=True)
class Details:
    """`minters` control the choice, if the claim is `no-inflation` and the choice may create value."""

    entry: Entry
    story: Story | None = None
    moves: Lines = ()
    shortfall: str | None = None
    minters: str | None = None


def _minters(plan: Plan, entry: Entry) -> str | None:
    holders = {name for asset in plan.assets for name in asset.templates}
    try:
        summary = plan.session.summary(entry)
    except NO_SUMMARY:
        return "unknown"
    may_create = any(
        type(node) is Unknown or (type(node) is Create and node.contract.template in holders)
        for node in nodes(summary.effects)
    )
    return show_parties(summary.controllers) if may_create else None


def _goal(plan: Plan, claim: Claim) -> list[Scalar]:
    try:
        return [goal_of(claim, plan.session.summary(claim.entry), granted_for(plan, claim))]
    except NO_SUMMARY:
        return []


def details_of(plan: Plan, narrator: Narrator, result: Result, is_brief: bool = False) -> Details:
    """Those that the result has, unless it was copied from another version's choice."""
    entry = result.entry
    if isinstance(result.details, Details) and result.details.entry == entry:
        return result.details
    found = Details(entry, minters=_minters(plan, entry) if result.identity == "no-inflation" else None)
    is_violated = result.verdict is Verdict.VIOLATED
    if not (is_violated and result.required if is_brief else is_violated or result.witness):
        return found
    claim = next(each for each in plan.claims(entry) if each.identity == result.identity)
    if result.counterexample is None:
        return replace(found, story=narrator.story(result.witness, _goal(plan, claim)))
    runs = plan.replayed(claim, result.counterexample)
    return replace(
        found,
        story=narrator.story(result.counterexample, _goal(plan, claim), runs=runs),
        moves=moves(plan, entry, result.name),
        shortfall=shortfall(claim, runs) if entry.choice == CAN else None,
    )


@pool_cache
def _narrator(plan: Plan, roots: tuple[tuple[str, str], ...]) -> Narrator:
    return Narrator(plan.session, Sources(plan.world, dict(roots)), plan.assets)


def _with_details(roots: tuple[tuple[str, str], ...], is_brief: bool, plan: Plan, result: Result) -> Result:
    return replace(result, details=details_of(plan, _narrator(plan, roots), result, is_brief))


def detailing(source_roots: Mapping[str, str], is_brief: bool) -> Tell:
    """A brief report tells only of the runs that break a required claim."""
    return partial(_with_details, tuple(source_roots.items()), is_brief)
