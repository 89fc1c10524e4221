"""Drafting a choice again under invariants, where without them it looks like a bug or its power is wide."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from certs.terms import Bool, all_
from damlsec.claims.assets import Asset, holding_of
from damlsec.claims.claim import Claim, Formula, formula_of
from damlsec.drafting.harms import Harm
from damlsec.drafting.invariants.candidates import Candidate
from damlsec.drafting.invariants.induction import induction_of
from damlsec.drafting.invariants.steps import Needed
from damlsec.drafting.powers.lines import Allowance, Drafted
from damlsec.drafting.powers.scene import Scene
from damlsec.drafting.session import GuessingPlan
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Create, is_write
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import all_of, has_repeat

_MOST_TRIED = 8
_INEXACT = re.compile(r"\w+ (any|at most) ")


class Drafting(NamedTuple):
    """What the drafter makes of a choice."""

    powers: tuple[Drafted, ...] = ()
    harm: Harm | None = None

    @property
    def width(self) -> tuple[int, ...]:
        """All zero where no invariant could do better. To mint and to burn may be to move."""
        effects = [effect for power in self.powers for effect in power.effects]
        verbs = {effect.partition(" ")[0] for effect in effects}
        allowance = max([list(Allowance).index(power.allowance) for power in self.powers], default=0)
        inexact = sum(bool(_INEXACT.match(effect)) for effect in effects)
        return self.harm is not None, {"mints", "burns"} <= verbs, allowance, inexact


Redraft = Callable[[Formula], Drafting]
"""Drafts the choice for the runs that meet a formula."""


class _Option(NamedTuple):
    """With no `guess`, it is one of the author's own invariants."""

    formula: Formula
    guess: Candidate | None = None


def _is_vouched_for(scene: Scene, assets: Sequence[Asset]) -> bool:
    """Whether the root's signatories could make these holdings, and end these other contracts, anyway.

    An invariant trusts them not to forge the root. Otherwise that trust could be in the attacker.
    """
    holders, this = (
        {holder.template: holder for asset in assets for holder in asset.holders},
        scene.summary.this,
    )
    assert this is not None

    def is_theirs(node: Any) -> Bool:
        if not is_write(node) or not hasattr(node, "contract"):
            return True
        if holder := holders.get(node.contract.template):
            return subset(holding_of(holder, node.contract, 1).issuers, this.signatories)
        return type(node) is Create or subset(node.contract.signatories, this.signatories)

    return scene.holds_throughout(all_of(scene.summary.actions, is_theirs))


def _declared(plan: GuessingPlan, summary: Summary) -> list[_Option]:
    usable = plan.usable(Claim("", "", summary.entry, True, lambda _: True))
    return [_Option(partial(formula_of, each)) for each in usable if each.key.startswith("invariant ")]


def _guessed(plan: GuessingPlan, scene: Scene) -> list[_Option]:
    induction, versions = induction_of(plan.session), plan.world.versions(scene.summary.entry.template)
    own = [each for each in induction.likely(versions[-1]) if each.template in versions]
    options = [_Option(partial(induction.holds_of_root, each), each) for each in own]
    return [each for each in options if not scene.holds(each.formula(scene.summary))]


def _all_hold(options: Sequence[_Option], summary: Summary) -> Bool:
    return all_([each.formula(summary) for each in options])


def _may_help(plan: GuessingPlan, summary: Summary, first: Drafting, options: Sequence[_Option]) -> bool:
    """A run that looks like a bug must break one. A loop of actions is too slow to draft again."""
    if first.harm is None:
        return bool(options) and not has_repeat(summary.actions)
    return _all_hold(options, replay(plan.session.program, first.harm.scenario)[-1]) is False


def _fewest(options: Sequence[_Option], best: Drafting, redraft: Redraft) -> tuple[list[_Option], Drafting]:
    """The guesses come first, so they are the first to be dropped."""
    kept = list(options)
    for option in [each for each in options if each.guess][:_MOST_TRIED]:
        fewer = [each for each in kept if each is not option]
        if fewer and (without := redraft(partial(_all_hold, fewer))).width <= best.width:
            kept, best = fewer, without
    return kept, best


def narrowed(
    plan: GuessingPlan, scene: Scene, assets: Sequence[Asset], first: Drafting, redraft: Redraft
) -> tuple[Drafting, Needed]:
    """A narrower draft than the `first` with the invariants that it needs, or else the first with none."""
    summary, induction = scene.summary, induction_of(plan.session)
    options = [*(_guessed(plan, scene) if _is_vouched_for(scene, assets) else ()), *_declared(plan, summary)]
    while _may_help(plan, summary, first, options):
        best = redraft(partial(_all_hold, options))
        if best.width >= first.width:
            break
        kept, best = _fewest(options, best, redraft)
        supports = {each: induction.support(each.guess, summary.entry) for each in kept if each.guess}
        found = [each for each in supports.values() if each is not None]
        if len(found) == len(supports):
            return best, Needed.together(found)
        options = [each for each in options if supports.get(each, True) is not None]
    return first, Needed()
