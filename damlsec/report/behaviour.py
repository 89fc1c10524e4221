"""What a choice does: its conditions, its effects, and one run that succeeds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from certs.terms import LE, NOT, Bool, Term, conjuncts
from damlsec.claims.paths import Path, show_path
from damlsec.claims.session import Session
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Again, Create, Cycle, Exercise, Fetch, Lookup, Rollback
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.data import (
    MAX_INT64,
    MAX_NUMERIC,
    ContractId,
    Numeric,
    Record,
    Repeat,
    Segments,
    Value,
    When,
)
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.pretty import displayed
from damlsec.lf.world import Entry
from damlsec.notation import show, show_parties
from damlsec.prover.attempts import Limits
from damlsec.prover.runs.search import Found, Undecided, find_run
from damlsec.report.model import ChoiceInfo
from damlsec.report.stories import Narrator

MAX_DEPTH = 12
_EDGES = {edge + step for edge in (MAX_INT64, MAX_NUMERIC) for step in (0, 1, 2)}


def _fields(value: Value, path: Path = ()) -> Iterator[str]:
    """The scalars of a new payload. Lists, maps and the like are left out."""
    if type(value) is Record:
        for label, part in zip(value.layout.labels, value.fields, strict=True):
            yield from _fields(part, (*path, label))
    elif type(value) is Numeric:
        yield f"{displayed(show_path(path))} = {show(value.units, 12, value.scale)}"
    elif isinstance(value, Term | int | str | ContractId):
        scalar = value.id if isinstance(value, ContractId) else value
        yield f"{displayed(show_path(path))} = {show(scalar, 12)}"


def _action(node: Any) -> str:
    kind = type(node)
    if kind is When:
        return f"if {show(node.guard, 12)}:"
    if kind is Repeat:
        return f"for each of {show(node.hi, 8)} items:"
    if kind in (Create, Fetch, Exercise):
        name = displayed(node.contract.template.name) if node.contract.template else "of an unknown template"
        if kind is Create:
            return f"create {name} {{{', '.join(_fields(node.contract.payload))}}}"
        is_new = node.contract.id.made.present is True
        target = f"the new {name}" if is_new else f"{show(node.contract.id.id, 6)} ({name})"
        if kind is Fetch or (node.choice == "Archive" and node.consuming and not node.children):
            return f"{'fetch' if kind is Fetch else 'archive'} {target}"
        return f"exercise {displayed(node.choice)} on {target}{', which archives it' * node.consuming}"
    if kind is Lookup:
        return f"look up {displayed(node.template.name)} by key"
    if kind is Cycle:
        return f"at each level of {displayed(node.name)}:"
    return {Rollback: "rolled back:", Again: "the next level"}.get(
        kind
    ) or f"unknown code of {node.interface}"


def _effects(effects: Segments, certain: set[Bool], depth: int = 0) -> Iterator[str]:
    """A guard that success implies is left out."""
    if depth > MAX_DEPTH:
        return
    for node in effects:
        if type(node) is When and certain.issuperset(conjuncts(node.guard)):
            yield from _effects(node.items, certain, depth)
            continue
        yield "  " * depth + _action(node)
        inner = node.items if type(node) is When else node.body if type(node) is Repeat else ()
        yield from _effects(getattr(node, "children", inner), certain, depth + 1)


def _condition(part: Bool) -> str:
    """A comparison with the edge of a type's range is an overflow check."""
    atom = part.args[0] if isinstance(part, Term) and part.op is NOT else part
    if isinstance(atom, Term) and atom.op is LE and abs(atom.data[1]) in _EDGES:
        return "no arithmetic overflows"
    return show(part, 30)


def _conditions(summary: Summary) -> list[str]:
    given = set(conjuncts(summary.loaded))
    lines = sorted({_condition(part) for part in conjuncts(summary.ok) if part not in given}, key=str.lower)
    return lines + ["each action has the authority that it needs"] * (summary.authorized is not True)


def _successful_run(session: Session, entry: Entry, limits: Limits) -> tuple[Json, str | None]:
    def succeeds(scenario: Json) -> bool:
        return replay(session.program, scenario)[-1].success is True

    reason = f"no run succeeds with lists of up to {limits.bound} items"
    for bound in range(min(1, limits.bound), limits.bound + 1):
        summary = session.summary(entry, bound)
        found = find_run(session.program, summary, summary.success, succeeds, limits.effort())
        if isinstance(found, Found):
            return found.scenario, None
        reason = f"no successful run was found: {found.reason}" if isinstance(found, Undecided) else reason
    return None, reason


def described(
    info: ChoiceInfo, session: Session, entry: Entry, narrator: Narrator, limits: Limits
) -> ChoiceInfo:
    try:
        summary = session.summary(entry)
        with evaluating(summary.world):
            info = replace(
                info,
                controllers=show_parties(summary.controllers),
                conditions=tuple(_conditions(summary)),
                effects=tuple(_effects(summary.effects, set(conjuncts(summary.success)))),
            )
        scenario, reason = _successful_run(session, entry, limits)
    except Unsupported as stop:
        return replace(info, reason=stop.message)
    return replace(info, reason=reason, example=scenario, replay=scenario and narrator.story(scenario))
