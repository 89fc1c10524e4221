"""The choices that `diff` compares by their behaviour alone, and neither certifies nor searches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from damlsec.claims.session import NO_SUMMARY, Session
from damlsec.drafting.session import GuessingPlan
from damlsec.engine.core.effects import is_write, nodes
from damlsec.lf.world import CREATE, Entry
from damlsec.report.holdings import asset_rows
from damlsec.report.upgrades import Compared
from damlsec.verification.sameness import Pair

_FEW = 40
"""So few choices take little time, and one may show a fault that a changed choice has brought about."""
_LARGE, _MOST_IN_ALL = 1_200, 30_000
"""As `Session.cost` measures them: a choice that takes seconds, and an upgrade that takes minutes."""


class LeftOut(NamedTuple):
    """`entries` are of both versions. The `large` ones among them may have got worse unseen."""

    entries: frozenset[Entry] = frozenset()
    large: tuple[str, ...] = ()


def _actions(session: Session, entry: Entry | None, *, writes: bool) -> set[tuple[type, str]]:
    """The kinds of action that a choice may take, each with its template."""
    try:
        actions = list(nodes(session.summary(entry).effects)) if entry else []
    except NO_SUMMARY:
        return set()
    wanted = [node for node in actions if hasattr(node, "contract") and (is_write(node) or not writes)]
    return {(type(node), str(node.contract.template)) for node in wanted}


def _assets(plan: GuessingPlan) -> set[str]:
    return {row.declaration for row in asset_rows(plan.session, plan.assets)}


def _undisturbed(
    old: Session, new: Session, identical: Sequence[Pair], changed: Sequence[Pair]
) -> list[Pair]:
    """Those that use no template whose contracts a changed choice has begun or ceased to write."""
    disturbed = {
        template
        for pair in changed
        for _, template in _actions(old, pair.old, writes=True) ^ _actions(new, pair.new, writes=True)
    }
    return [
        pair
        for pair in identical
        if disturbed.isdisjoint([template for _, template in _actions(new, pair.new, writes=False)])
    ]


def _large(old: GuessingPlan, new: GuessingPlan, pairs: Sequence[Pair]) -> list[Pair]:
    """None unless the upgrade is large, and the user has named no choices and demands nothing of them."""
    costs = [(p, max(old.session.cost(p.old), new.session.cost(p.new))) for p in pairs if p.old and p.new]
    if new.request.only or new.request.specs or sum([cost for _, cost in costs]) <= _MOST_IN_ALL:
        return []
    return [pair for pair, cost in costs if cost > _LARGE and pair.entry.choice != CREATE]


def _proved_alike(compared: Sequence[Compared]) -> set[Entry]:
    """The choices that are the same, even with the new inputs."""
    same = [each for each in compared if each.row.verdict == "same"]
    return {each.entry for each in same if not each.row.new_inputs or each.row.new_inputs.verdict == "unused"}


def left_out(
    old: GuessingPlan, new: GuessingPlan, pairs: Sequence[Pair], compared: Sequence[Compared]
) -> LeftOut:
    """Identical code gets the same answers in both versions, if they have the same assets.

    A demanded claim is tried everywhere. A create stays in if its template has gained or lost a choice, or
    is the main package's and has a choice that stays in, since a detector may judge a template as a whole.
    """
    identical, changed = list[Pair](), list[Pair]()
    for pair in pairs:
        is_identical = pair.old and pair.new and pair.comparison.is_identical(pair.old, pair.new)
        (identical if is_identical else changed).append(pair)
    if len(identical) <= _FEW or new.request.require or new.request.conserve:
        return LeftOut()
    has_same_assets = _assets(old) == _assets(new)
    large = _large(old, new, changed)
    kept = [pair for pair in changed if pair not in large]
    idle = [*large, *(_undisturbed(old.session, new.session, identical, kept) if has_same_assets else ())]
    own = [pair for pair in pairs if pair not in idle and pair.entry.template.package == new.world.main.id]
    busy = {str(pair.entry.template) for pair in (*own, *[p for p in changed if not (p.old and p.new)])}
    idle = [pair for pair in idle if pair.entry.choice != CREATE or str(pair.entry.template) not in busy]
    entries = frozenset([entry for pair in idle for entry in (pair.old, pair.new) if entry])
    alike = _proved_alike(compared) if has_same_assets else set()
    return LeftOut(entries, tuple([str(pair.entry) for pair in large if pair.entry not in alike]))
