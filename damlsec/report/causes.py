"""Whether a bug of an earlier report and one of today have the same cause.

An id only says where a bug is and of what kind. It is the same bug if the earlier counterexample still
shows it. Where value is at stake, that run must also move the same amounts, and the choice must compute
them as before.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from damlsec.claims.assets import Holding, holdings
from damlsec.claims.builtin import ABOUT_VALUE, BUILT_INS
from damlsec.claims.session import NO_SUMMARY
from damlsec.engine.commands.codec import Json
from damlsec.engine.values.data import Repeat, Segments, When
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import BadInput
from damlsec.lf.world import Entry
from damlsec.notation import show
from damlsec.report.earlier import Row
from damlsec.report.model import ClaimRow, FindingRow, Lines, Story
from damlsec.report.naming import Sources
from damlsec.report.stories import Narrator
from damlsec.verification.plan import Plan
from damlsec.version import VERSION

_IN_FULL = 500


def _movements(moved: Segments, guards: str = "") -> Iterator[str]:
    for each in moved:
        if type(each) is When:
            yield from _movements(each.items, f"{guards} if {show(each.guard, _IN_FULL)}")
        elif type(each) is Repeat:
            yield from _movements(each.body, f"{guards} repeatedly")
        elif type(each) is Holding:
            verb = "creates" if each.sign > 0 else "consumes"
            yield f"{verb} {each.contract.template} of {show(each.amount, _IN_FULL, each.scale)}{guards}"


def moves(plan: Plan, entry: Entry, claim: str) -> Lines:
    """The holdings that a choice creates and consumes, as formulas, if they may be why it breaks a claim.

    They may for a built-in claim about value, and for a rule, which can speak of anything.
    """
    if claim in BUILT_INS and claim not in ABOUT_VALUE:
        return ()
    try:
        summary = plan.session.summary(entry)
        return tuple(sorted(line for asset in plan.assets for line in _movements(holdings(asset, summary))))
    except NO_SUMMARY:
        return ()


def _filled(old: Json, new: Json) -> Json:
    """The old value with the new one's record fields: those that were added since take the new values."""
    if isinstance(old, dict) and isinstance(new, dict) and "tag" not in new:
        return {label: _filled(old[label], value) if label in old else value for label, value in new.items()}
    return old


def _refitted(old: Json, new: Json) -> Json:
    """An old run, adapted to added or removed fields and a renamed package by the example of a new run."""

    def template(row: Row) -> str:
        return str(row["templateId"]).partition(":")[2]

    def fitted(row: Row, examples: list[Row], value: str) -> Row:
        example = next((each for each in examples if template(each) == template(row)), row)
        names = {key: example[key] for key in ("templateId", "interfaceId") if key in example}
        return row | names | {value: _filled(row[value], example[value])}

    return old | {
        "contracts": [fitted(row, new["contracts"], "payload") for row in old["contracts"]],
        "commands": [
            fitted(row, [each for each in new["commands"] if each["choice"] == row["choice"]], "argument")
            for row in old["commands"]
        ],
    }


def _changes(story: Row) -> list[tuple[str, str]]:
    """By how much a run changes each total and each owner's share."""
    return sorted(
        (total["owner"] or "", total["change"]) for step in story["steps"] for total in step["totals"]
    )


def _is_computed_alike(old: Row, new: FindingRow | ClaimRow) -> bool:
    """Another release, or another package name, may spell the same formulas differently."""
    is_comparable = (old.get("generator"), old["package"]) == (VERSION, new.package) and old.get("moves")
    return not is_comparable or not new.moves or list(old["moves"]) == list(new.moves)


def _still_runs(plan: Plan, old: Row, new: FindingRow | ClaimRow, shows: Callable[[Json], bool]) -> bool:
    def moves_the_same(story: Callable[[], Story | None]) -> bool:
        told = story() if new.moves else None
        return told is None or _changes(asdict(told)) == _changes(old["replay"])

    run: Any = old["counterexample"]
    if run is not None and run == new.counterexample:
        return moves_the_same(lambda: new.replay)
    narrator = Narrator(plan.session, Sources(plan.world, {}), plan.assets)
    try:
        narrator.story(run)
    except BadInput:
        if new.counterexample is None:
            raise
        run = _refitted(run, new.counterexample)
    return shows(run) and moves_the_same(lambda: narrator.story(run))


def has_same_cause(plan: Plan, old: Row, new: FindingRow | ClaimRow, shows: Callable[[Json], bool]) -> bool:
    """`shows` tells whether a run shows the new bug. An old row that cannot be used knows nothing."""
    try:
        return _is_computed_alike(old, new) and _still_runs(plan, old, new, shows)
    except (BadInput, Unsupported, LookupError, TypeError):
        return False
