"""What changed between two versions of a package."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from damlsec.claims.builtin import UNCHECKED
from damlsec.claims.session import NO_SUMMARY, Session
from damlsec.detectors.findings import Options
from damlsec.detectors.sightings import RULE
from damlsec.drafting.session import GuessingPlan
from damlsec.lf.world import CREATE, Entry
from damlsec.notation import show_parties
from damlsec.report.baselines import is_same_claim_gap, is_same_finding, is_same_gap
from damlsec.report.earlier import Row
from damlsec.report.model import (
    About,
    AnalysisReport,
    AssetRow,
    Behaviour,
    Change,
    ChoiceRow,
    ClaimRow,
    ClaimsReport,
    Difference,
    FindingRow,
    LineChange,
    Report,
)
from damlsec.report.naming import about
from damlsec.report.page import grouped
from damlsec.report.policies import line_change, lines_about, merged
from damlsec.report.redrafts import uncovered_entries
from damlsec.verification.plan import Plan, Request
from damlsec.verification.scope import in_scope
from damlsec.verification.verdicts import Result
from damlsec.version import VERSION

Prove = Callable[[Plan], Sequence[Result]]
Key = tuple[str, str, str, str | None]
_STRENGTH = {"proved": 3, "vacuous": 3, "conditional": 2, "bounded": 1, "unknown": 1, "violated": 0}
_PROOF = _STRENGTH["conditional"]
_IN_FULL = 5_000


@dataclass(frozen=True, slots=True)
class Side:
    """What is known of one version. `searched` is the plan of the analysis, which may exclude templates."""

    plan: GuessingPlan
    claims: ClaimsReport
    analysis: AnalysisReport
    searched: GuessingPlan

    @property
    def session(self) -> Session:
        return self.plan.session

    def findings(self) -> dict[tuple[Key, str, str], FindingRow]:
        """By what they are about. An id would not do, since it depends on the package's name."""
        return {(self.key(row), row.detector, row.key): row for row in self.analysis.findings}

    def key(self, row: About) -> Key:
        """The main packages are compared even if the name has changed."""
        return self._package(row.package), row.template, row.choice, row.interface

    def _package(self, name: str) -> str:
        return "" if name == self.claims.package.name else name

    def verdicts(self) -> dict[tuple[Key, str], ClaimRow]:
        """Of several versions of a package in one DAR, the weakest counts."""
        rows = sorted(map(_as_granted, self.claims.claims), key=lambda row: -_STRENGTH[row.verdict])
        return {(self.key(row), row.name): row for row in rows}

    def entries(self) -> dict[Key, tuple[About, Entry]]:
        world = self.session.world
        every = [*[Entry(name, CREATE) for name in world.templates], *self.session.entries]
        rows = [(About(*about(world, entry)), entry) for entry in every if in_scope(entry, self.claims.only)]
        return {self.key(row): (row, entry) for row, entry in rows}

    def controllers(self, entry: Entry) -> str:
        try:
            return show_parties(self.session.summary(entry).controllers, _IN_FULL)
        except NO_SUMMARY:
            return "unknown"

    def kind(self, entry: Entry) -> str:
        if entry.choice == CREATE:
            return "template"
        return "consuming" if self.session.world.choice(entry).consuming else "nonconsuming"

    def assets(self) -> dict[tuple[str, str], AssetRow]:
        return {(self._package(row.package), row.declaration): row for row in self.claims.assets}


def _as_granted(row: ClaimRow) -> ClaimRow:
    """Each version has a draft of its own, which nobody could have granted. The drafts are compared apart."""
    return replace(row, verdict="proved", passes=True, ungranted=()) if row.on_draft else row


def _stored(row: About) -> Row:
    """A row as a baseline would hold it."""
    return asdict(row) | {"generator": VERSION}


def _head(row: Any, base: type) -> list[Any]:
    return [getattr(row, each.name) for each in fields(base)]


def _change(row: About, name: str, old: str | None, new: str | None) -> Change:
    about_: Any = _head(row, About)
    return Change(*about_, name=name, old=old, new=new)  # type: ignore[misc]


def _kind_of_change(was: ClaimRow, now: ClaimRow) -> str | None:
    if was.verdict == now.verdict:
        return "lost" if set(now.ungranted) - set(was.ungranted) else None
    before, after = _STRENGTH[was.verdict], _STRENGTH[now.verdict]
    broke = now.required and (now.verdict == "violated" or (was.passes and not now.passes))
    if broke or (after < before and before >= _PROOF):
        return "lost"
    return "gained" if after > before and after >= _PROOF else "changed"


def _claims(old: Side, new: Side) -> Iterator[tuple[str, Change, ClaimRow | None]]:
    """Each claim that differs: whether it is lost, gained or changed, how, and its new row."""
    before, after, remaining = old.verdicts(), new.verdicts(), new.entries()
    for key, row in (before | after).items():
        was, now = before.get(key), after.get(key)
        if was and now:
            kind = _kind_of_change(was, now)
            if now.required and was.verdict == now.verdict == "violated":
                kind = kind if is_same_claim_gap(new.plan, _stored(was), now) else "lost"
        elif now and now.required and not now.passes:
            kind = "lost"
        elif now:
            kind = "changed" if now.verdict == "violated" else None
        else:
            # The choice remains and the claim does not, as when its asset is gone.
            was_telling = not row.trivial and row.name != UNCHECKED and _STRENGTH[row.verdict] >= _PROOF
            kind = "lost" if key[0] in remaining and was_telling else None
        if kind:
            yield (
                kind,
                _change(row, row.name, was.verdict if was else None, now.verdict if now else None),
                now,
            )


def _choices(old: Side, new: Side) -> Iterator[Change]:
    before, after = old.entries(), new.entries()
    for key, (row, _) in (before | after).items():
        kinds = [
            side.kind(rows[key][1]) if key in rows else None for side, rows in ((old, before), (new, after))
        ]
        if kinds[0] != kinds[1]:
            yield _change(row, "choice", *kinds)
        if None not in kinds:
            was, now = old.controllers(before[key][1]), new.controllers(after[key][1])
            if was != now:
                yield _change(row, "signatories" if row.choice == CREATE else "controllers", was, now)


def _policy_changes(old: Side, new: Side, results_of: Prove) -> tuple[LineChange, ...]:
    """A draft is wider for a choice if the new version is not proved to keep to the old one's lines there."""
    if new.plan.verifiers.is_policy:
        known = {(each.choices, each.new) for each in old.claims.policy_changes}
        fresh = [each for each in new.claims.policy_changes if (each.choices, each.new) not in known]
        return tuple([replace(each, wider=True) for each in fresh])
    before, changes = old.entries(), dict[Entry, LineChange]()
    withheld = {new.key(row) for row in new.claims.claims if row.harm}
    for key, (_, entry) in new.entries().items():
        was = lines_about(old.plan.policy, before[key][1]) if key in before else {}
        change = line_change(entry, was, lines_about(new.plan.policy, entry))
        if change.old != change.new and key not in withheld:
            changes[entry] = change
    if not changes:
        return ()
    request = Request(only=tuple(map(str, changes)))
    wider = uncovered_entries(results_of(Plan(new.session, request, old.plan.author_specs)))
    marked = [replace(change, wider=entry in wider) for entry, change in changes.items()]
    return merged(sorted(marked, key=lambda change: not change.wider))


def _only_in(ours: dict[Any, Any], theirs: Iterable[Any]) -> tuple[Any, ...]:
    return tuple([row for key, row in ours.items() if key not in theirs])


def _new_findings(old: Side, new: Side, options: Options) -> tuple[FindingRow, ...]:
    """Those that the old version lacks, or has for another cause."""
    before = old.findings()

    def is_new(row: FindingRow) -> bool:
        was = before.get((new.key(row), row.detector, row.key))
        return was is None or not is_same_finding(new.searched, options, _stored(was), row)

    return tuple(filter(is_new, new.analysis.findings))


def _new_gaps(old: Side, new: Side) -> tuple[ChoiceRow, ...]:
    before = {old.key(row): _stored(row) for row in old.analysis.choices}

    def is_new(row: ChoiceRow) -> bool:
        was = before.get(new.key(row))
        return row.status == "incomplete" and not (was and is_same_gap(was, row))

    return tuple(filter(is_new, new.analysis.choices))


def _is_fixed(row: FindingRow, new: Side) -> bool:
    """Whether the absence of an old finding means that it is gone, and not that nobody looked."""
    searches = [each for each in new.analysis.choices if each.subject == row.subject]
    shown = {subject for each in new.analysis.findings for subject in (each.subject, *each.also)}
    if any(each.status == "incomplete" for each in searches):
        return False
    if row.detector == RULE or any(
        row.detector in each.cleared or each.subject in shown for each in searches
    ):
        return True
    # A choice that has moved to a bundled package is still there, and the detectors leave it out.
    return all(each.subject != row.subject for each, _ in new.entries().values())


def difference(
    old: Side,
    new: Side,
    options: Options,
    results_of: Prove,
    behaviour: tuple[Behaviour, ...],
    faults: Sequence[str],
) -> Difference:
    """`faults` are the bugs of DamlSec's own that comparing the `behaviour` met."""
    claims, choices = list(_claims(old, new)), list(_choices(old, new))
    gone = grouped(_only_in(old.findings(), new.findings()), lambda row: _is_fixed(row, new))
    problems = [each for each in new.claims.problems if each not in old.claims.problems]
    reports = (old.claims, old.analysis, new.claims, new.analysis)
    faults = [*faults, *[fault for report in reports for fault in report.internal_errors]]

    def of(kind: str) -> tuple[Change, ...]:
        return tuple([change for each, change, _ in claims if each == kind])

    assumptions = tuple(dict.fromkeys([*new.claims.assumptions, *new.analysis.assumptions]))
    head: Any = _head(replace(new.claims, command="diff", assumptions=assumptions), Report)
    return Difference(  # type: ignore[misc]
        *head,
        old=old.claims.package,
        lost=of("lost"),
        gained=of("gained"),
        changed=of("changed"),
        new_findings=_new_findings(old, new, options),
        fixed_findings=tuple(gone.get(True, ())),
        unsearched=tuple(gone.get(False, ())),
        choices=tuple([change for change in choices if change.name == "choice"]),
        controllers=tuple([change for change in choices if change.name != "choice"]),
        new_assets=_only_in(new.assets(), old.assets()),
        removed_assets=_only_in(old.assets(), new.assets()),
        counterexamples=tuple(
            [r for kind, _, r in claims if kind == "lost" and r and r.verdict == "violated"]
        ),
        gaps=_new_gaps(old, new),
        policy_changes=_policy_changes(old, new, results_of),
        behaviour=behaviour,
        notes=new.claims.notes,
        skipped=new.analysis.skipped,
        excluded=new.analysis.excluded,
        problems=tuple(dict.fromkeys([*problems, *new.analysis.problems, *faults])),
        internal_errors=tuple(dict.fromkeys(faults)),
    )
