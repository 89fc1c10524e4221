"""What stays open on a node because an older version is vetted, and which versions to unvet."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from damlsec.claims.sheet.english import listed
from damlsec.claims.upgrades.twins import later_versions
from damlsec.lf.syntax import PackageId
from damlsec.lf.world import CALL, Entry
from damlsec.report.model import EXPOSURES, Exposure, ExposureKind, Unvet
from damlsec.report.naming import about, package_info
from damlsec.report.page import grouped
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Result, Verdict, failing
from spec_lang.parser import parse

_GUARD = re.compile(r"when (?!.*\bresult\b)")
"""A condition on the result stops no run."""
_STATES: dict[ExposureKind, str] = {
    "violated": "breaks {}",
    "unproved": "is not shown to keep {}",
    "ungranted": "needs a line that you have not granted, for {}",
}


class _Powers(NamedTuple):
    """A version's powers as they are written, less their targets. Each of them has all the `guards`."""

    clauses: frozenset[tuple[str, ...]]
    guards: tuple[str, ...]


def _clauses(line: str) -> tuple[str, ...]:
    (node,) = parse("policy", line)
    _, actors, *clauses, _ = node.parts
    return tuple([" ".join(each.text.split()) for each in (actors, *clauses)])


def _kind(results: Sequence[Result]) -> ExposureKind:
    verdicts = {result.verdict for result in results}
    if Verdict.VIOLATED in verdicts:
        return "violated"
    return "ungranted" if verdicts == {Verdict.CONDITIONAL} else "unproved"


class _History:
    """The versions of one choice, oldest first. `gaps` are the required claims that do not pass."""

    def __init__(self, plan: Plan, entries: Sequence[Entry], gaps: Mapping[Entry, list[Result]]) -> None:
        self._plan, self._world, self._entries, self._gaps = plan, plan.world, entries, gaps
        last = self._world.package(entries[-1].template.package)
        releases = self._world.upgraded.get(last.name, [last])
        later = releases[releases.index(last) + 1 :] if last in releases else []
        self._dropped_in = later[0] if later else None

    def _version(self, entry: Entry) -> str:
        return self._world.package(entry.template.package).version

    def _row(
        self, kind: ExposureKind, open_in: Sequence[Entry], mended_in: str, news: str, *details: str
    ) -> Exposure:
        versions = tuple(map(self._version, open_in))
        vetted = f"{' or '.join(filter(None, [', '.join(versions[:-1]), versions[-1]]))} is vetted"
        words = f"{news}, and it stays open while {vetted}."
        return Exposure(*about(self._world, open_in[-1]), kind, versions, mended_in, details, words)

    def fixed(self) -> dict[Entry, str]:
        """Each version with a gap that the newest lacks, and the first version after it that has none."""
        ends = [self._dropped_in.version] if self._dropped_in else []
        if self._entries[-1] in self._gaps and not ends:
            return {}
        sound = [(place, self._version(e)) for place, e in enumerate(self._entries) if e not in self._gaps]
        return {
            entry: [*[version for later, version in sound if later > place], *ends][0]
            for place, entry in enumerate(self._entries)
            if entry in self._gaps
        }

    def _failures(self) -> Iterator[Exposure]:
        fixed = self.fixed()
        for (kind, mended_in), entries in grouped(fixed, lambda e: (_kind(self._gaps[e]), fixed[e])).items():
            results = [r for entry in entries for r in self._gaps[entry] if _kind([r]) == kind]
            claims = list(dict.fromkeys([result.name for result in results]))
            is_dropped = mended_in not in map(self._version, self._entries)
            mend = f"{mended_in} {'removes' if is_dropped else 'fixes'} this"
            news = f"It {_STATES[kind].format(listed(claims))}. {mend}"
            yield self._row(kind, entries, mended_in, news, *claims)

    def _powers(self, entry: Entry) -> _Powers:
        each = [_clauses(line.text) for line, _ in self._plan.policy.grants.get(entry, {}).values()]
        first = next(iter(each), ())
        shared = [clause for clause in first if all(clause in other for other in each)]
        return _Powers(frozenset(each), tuple([clause for clause in shared if _GUARD.match(clause)]))

    def _wider(self) -> Iterator[Exposure]:
        """Where the policy holds only because it gives older versions powers of their own."""
        powers = {entry: self._powers(entry) for entry in self._entries if entry not in self._gaps}
        rest = [entry for entry in powers if powers[entry].clauses]
        if self._dropped_in and rest:
            version = self._dropped_in.version
            yield self._row("removed", rest, version, f"{version} removes this")
            return
        if self._entries[-1] not in powers:
            return
        newest, told = powers[self._entries[-1]], set[Entry]()
        for place, (was, now) in enumerate(pairwise(rest), 1):
            added = [each for each in powers[now].guards if each not in powers[was].guards]
            if added and set(powers[was].guards) <= set(powers[now].guards) & set(newest.guards):
                lacking = [each for each in rest[:place] if not set(added) <= set(powers[each].guards)]
                news = f"{self._version(now)} fixes this with {listed([f'`{each}`' for each in added])}"
                yield self._row("unguarded", lacking, self._version(now), news, *added)
                told.update(lacking)
        if others := [each for each in rest if each not in told and powers[each] != newest]:
            version = self._version(self._entries[self._entries.index(others[-1]) + 1])
            yield self._row("other powers", others, version, f"{version} changes what this may do")

    def rows(self) -> list[Exposure]:
        return [*self._failures(), *self._wider()]


def _histories(plan: Plan, results: Sequence[Result]) -> Iterator[_History]:
    """With no policy of the verifier's, every line is ungranted, and that tells no versions apart."""
    world = plan.world
    open_ = [r for r in failing(results) if r.verdict not in (Verdict.CONDITIONAL, Verdict.VACUOUS)]
    open_ += [r for r in failing(results) if r.verdict is Verdict.CONDITIONAL and plan.consent.is_given]
    gaps = grouped(open_, lambda result: result.entry)
    entries = [entry for entry in plan.entries if entry.choice != CALL]
    for versions in grouped(entries, lambda entry: [entry, *later_versions(world, entry)][-1]).values():
        yield _History(plan, versions, gaps)


def exposures(plan: Plan, results: Sequence[Result]) -> tuple[tuple[Exposure, ...], tuple[Unvet, ...]]:
    """The gravest come first. Without the versions to unvet, no gap is left that a later version closes."""
    world = plan.world
    if not world.upgraded:
        return (), ()
    histories = list(_histories(plan, results))
    rows = [row for history in histories for row in history.rows()]
    faulty = grouped(
        [entry for history in histories for entry in history.fixed()], lambda e: e.template.package
    )

    def unvet(id_: PackageId) -> Unvet:
        holders = [
            dar.main for dar in (world.dar, *world.others) if id_ in dar.packages and dar.main.id != id_
        ]
        choices = tuple(dict.fromkeys(map(str, faulty[id_])))
        return Unvet(package_info(world.package(id_)), choices, tuple(map(package_info, holders)))

    rows.sort(key=lambda row: (EXPOSURES.index(row.kind), len(row.details)))
    return tuple(rows), tuple([unvet(id_) for id_ in world.packages if id_ in faulty])
