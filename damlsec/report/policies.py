"""The rows of a report that are about a policy: its lines, and how they differ from another's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from damlsec.claims.builtin import CONSENT, REQUIRED, SUPPLY, UNCHECKED
from damlsec.claims.policy.lines import AssetLine, Line, PowerLine, TemplateLine
from damlsec.claims.policy.required import Policy
from damlsec.claims.sheet.places import Place
from damlsec.claims.sheet.sheet import assumption_statement, statements_of
from damlsec.claims.sheet.statements import Statement
from damlsec.lf.world import CREATE, Entry
from damlsec.report.model import LineChange, Point, PolicyRow
from damlsec.report.page import grouped
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Result, Verdict

SHOWN = (Verdict.PROVED, Verdict.CONDITIONAL, Verdict.VACUOUS)
_KINDS: dict[type, Any] = {AssetLine: "asset", TemplateLine: "template", PowerLine: "power"}


def _points(statements: Sequence[Statement]) -> tuple[Point, ...]:
    return tuple(
        [
            Point(each.place, int(each.weight), each.says, each.cautions, each.folds, each.who, each.deed)
            for each in statements
        ]
    )


def _names(entries: Iterable[Entry]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, entries)))


class _Lines:
    def __init__(self, plan: Plan, results: Sequence[Result]) -> None:
        self._plan = plan
        waivers = {each.text for each in plan.assumptions.values() if each.key.startswith("waiver ")}
        self._shown = {
            (r.entry, r.identity): r.verdict in SHOWN and waivers.isdisjoint(r.assumes)
            for r in results
            if r.identity in REQUIRED
        }

    def _parts(self, line: Line) -> list[tuple[str, Entry]]:
        """Each key of a line, with what it speaks of."""
        if isinstance(line, PowerLine):
            return [(grant.key, grant.entry) for grant in line.grants]
        if isinstance(line, AssetLine):
            named = [(line.key, holder.template) for holder in line.holders]
        else:
            named = [(key, signing.template) for key, signing in zip(line.keys, line.signings, strict=True)]
        return [(key, Entry(each, CREATE)) for key, name in named for each in self._plan.world.versions(name)]

    def _is_proved(self, line: Line, entries: Sequence[Entry]) -> bool:
        policy = self._plan.policy
        if isinstance(line, PowerLine):
            needed = [(entry, name) for entry in entries for name in policy.names(entry)]
        else:
            needed = [(entry, SUPPLY if isinstance(line, AssetLine) else CONSENT) for entry in entries]
        if isinstance(line, AssetLine) and line.holders[0].unchecked:
            needed += [each for each in self._shown if each[1] == UNCHECKED]
        return all(self._shown.get(each, False) for each in needed)

    def row(self, line: Line, statements: Sequence[Statement]) -> PolicyRow:
        parts = self._parts(line)
        entries = [entry for _, entry in parts]
        is_proved = self._is_proved(line, entries)
        return PolicyRow(
            text=line.text,
            words=" ".join(["Not proved:"] * (not is_proved) + [each.words for each in statements]),
            choices=_names(entries) if isinstance(line, PowerLine) else (),
            granted=all(self._plan.consent.grants(line, key, entry) for key, entry in parts),
            proved=is_proved,
            kind=_KINDS[type(line)],
            points=_points(statements),
        )


def _assumed(plan: Plan, results: Sequence[Result]) -> Iterator[PolicyRow]:
    """The waivers, closed interfaces and invariants that proofs use, or that the author asks for.

    One that no proof uses is adopted with the rest, and the next version could use it.
    """
    asked = {each.text for each in plan.authors.assumptions}
    users: dict[str, list[Result]] = {}
    for result in [each for each in results if each.required]:
        for text in result.assumes:
            users.setdefault(text, []).append(result)
    grants = [each for each in plan.assumptions.values() if each.needs_grant]
    for text, parts in grouped([*plan.authors.assumptions, *grants], lambda each: each.text).items():
        if parts[0].needs_grant and (text in asked or text in users):
            rows = users.get(text, [])
            choices = _names([row.entry for row in rows])
            said = assumption_statement(parts[0], [row.name for row in rows], choices)
            kind: Any = parts[0].key.partition(" ")[0]
            granted = all(map(plan.is_granted, parts))
            yield PolicyRow(text, said.words, choices, granted, False, kind, _points([said]))


def policy_rows(plan: Plan, results: Sequence[Result], places: Sequence[Place]) -> tuple[PolicyRow, ...]:
    lines = _Lines(plan, results)
    said = statements_of(plan.policy, places)
    return (*[lines.row(line, statements) for line, statements in said.items()], *_assumed(plan, results))


def unbound_templates(plan: Plan) -> tuple[str, ...]:
    """Those that a verifier's rules about roles cannot speak of."""
    world = plan.world
    bound = {world.lineage(b.template) for kind in plan.verifiers.roles.values() for b in kind.bindings}
    return tuple(dict.fromkeys([str(name) for name in world.templates if world.lineage(name) not in bound]))


def lines_about(policy: Policy, entry: Entry) -> dict[str, str]:
    """The text of each line about a choice or a create, by its key."""
    if entry.choice != CREATE:
        return {key: line.text for key, (line, _) in policy.grants.get(entry, {}).items()}
    signings = {key: line.text for key, (line, _) in policy.signings(entry.template).items()}
    return {line.key: line.text for line in policy.asset_lines(entry.template)} | signings


def line_change(entry: Entry, old: Mapping[str, str], new: Mapping[str, str]) -> LineChange:
    """Of two results of `lines_about`. A line that both have is left out."""

    def only(ours: Mapping[str, str], theirs: Mapping[str, str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([text for key, text in ours.items() if key not in theirs]))

    return LineChange((str(entry),), only(old, new), only(new, old))


def merged(changes: Iterable[LineChange]) -> tuple[LineChange, ...]:
    """The same change to several choices is told once."""
    found: dict[tuple[Any, ...], list[str]] = {}
    for each in changes:
        if each.old or each.new or each.harm:
            found.setdefault((each.old, each.new, each.wider, each.harm), []).extend(each.choices)
    return tuple([LineChange(tuple(dict.fromkeys(choices)), *rest) for rest, choices in found.items()])


def disagreements(plan: Plan) -> tuple[LineChange, ...]:
    """Where the verifier has a line, and the author asks for another."""
    pairs = [
        (each, lines_about(plan.demanded, each), lines_about(plan.policy, each)) for each in plan.entries
    ]
    changes = [line_change(*pair) for pair in pairs]
    return merged([change for change in changes if change.old and change.new])
