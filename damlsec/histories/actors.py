"""Who must act for a history to happen, read off its replay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from certs.terms import Int
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, nodes
from damlsec.lf.world import CREATE

Who: TypeAlias = Literal["alone", "approval", "misconfiguration", "unknown"]
"""The last two create directly what should come from a choice. With `unknown` there may be another way."""
NoHistory: TypeAlias = Literal["unreachable", "gave up"]
"""Only the first says anything of the bug."""


@dataclass(frozen=True, slots=True)
class History:
    """`run` is a scenario with no contracts. Its first `set_up` commands lead up to the counterexample.

    `others` approve what the `actors` ask for, or else they create a contract directly.
    """

    run: Json
    set_up: int
    who: Who
    actors: tuple[str, ...]
    others: tuple[str, ...]


def _created(run: Summary) -> list[Contract]:
    return [node.contract for node in run.actions if type(node) is Create]


def _is_acceptance(run: Summary) -> bool:
    """Whether the submitters take up what others signed, and add only their signature to it."""
    if run.success is not True or run.this is None or run.entry.choice == CREATE:
        return False
    newcomers = set(run.controllers) - set(run.this.signatories)
    signs = any(newcomers.intersection(each.signatories) for each in _created(run))
    return signs and not run.argument.fields and run.effects[0].consuming


def _instigators(runs: Sequence[Summary], is_timed: bool) -> tuple[str, ...]:
    """The last command's submitters, or those of the proposal that they merely accept."""
    *earlier, last = runs
    if last.target is not None and not is_timed and _is_acceptance(last):
        for run in earlier:
            if any(each.id.id == last.target.id for each in _created(run)):
                return tuple(dict.fromkeys(run.controllers))
    return tuple(dict.fromkeys(last.controllers))


def who_acts(runs: Sequence[Summary], *, is_timed: bool) -> tuple[Who, tuple[str, ...], tuple[str, ...]]:
    """The last run is the counterexample's. To approve is to act on a contract that the actors made.

    `is_timed` says that the bug lies in when the last command is submitted, which its submitters choose.
    """
    actors = _instigators(runs, is_timed)
    theirs, approvers = set[Int](), dict[str, None]()
    for run in runs:
        used = {node.contract.id.id for node in nodes(run.effects) if type(node) in (Exercise, Fetch)}
        others = [party for party in run.controllers if party not in actors]
        is_theirs = len(others) < len(run.controllers)
        if others and not used.isdisjoint(theirs):
            approvers |= dict.fromkeys(others)
            is_theirs = True
        if is_theirs and run.success is True:
            theirs.update([each.id.id for each in _created(run)])
    return "approval" if approvers else "alone", actors, tuple(approvers)
