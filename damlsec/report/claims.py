"""From a verification to its report."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from damlsec.claims.builtin import ABOUT_VALUE, BUILT_INS, REQUIRED
from damlsec.claims.closed import spelling
from damlsec.claims.sheet.places import places_named
from damlsec.lf.pretty import displayed
from damlsec.lf.world import Entry
from damlsec.report.details import details_of
from damlsec.report.holdings import asset_rows, other_numbers
from damlsec.report.model import ClaimRow, ClaimsReport, CycleRow, Mint, Why
from damlsec.report.naming import Sources, about, heading, package_info
from damlsec.report.policies import disagreements, policy_rows, unbound_templates
from damlsec.report.spec_review import unless
from damlsec.report.stories import Narrator
from damlsec.report.versions import exposures
from damlsec.verification.judging import Verification
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Reason, ReasonKind, Result, Status, Verdict, failing

if TYPE_CHECKING:
    from damlsec.drafting.draft import Draft

_SETTLED = (Verdict.PROVED, Verdict.VACUOUS)
_NO_RUN = Reason(
    ReasonKind.NO_WITNESS, "no run supplied that meets it; it may say nothing", "ask the author to certify it"
)


def standing_assumptions(plan: Plan) -> list[str]:
    return [
        f"the node vets these {len(plan.world.packages)} package ids, and no other version of their names",
        *[
            f"a submitter can run each of {name} {', '.join([each.version for each in versions])} "
            "on the contracts of all of them"
            for name, versions in plan.world.upgraded.items()
        ],
        "no two active contracts share a key, in the Daml-LF versions that make keys unique",
        "the ledger validates each package before it vets it",
    ]


def granted_lines(plan: Plan) -> list[str]:
    return list(
        dict.fromkeys([f"granted: {each.text}" for each in plan.granted.values() if each.needs_grant])
    )


def _mints(plan: Plan, narrator: Narrator, results: Sequence[Result]) -> Iterator[Mint]:
    """A proof that rests on a waiver says nothing of the runs that the waiver covers."""
    for r in results:
        waived = any(line.startswith("waive") for line in r.assumes)
        is_open = r.identity == "no-inflation" and (r.verdict not in _SETTLED or waived)
        if is_open and (minters := details_of(plan, narrator, r).minters) is not None:
            yield Mint(*about(plan.world, r.entry), minters, r.verdict is Verdict.VIOLATED)


def _cycles(plan: Plan, results: Sequence[Result]) -> Iterator[CycleRow]:
    """A cycle is judged by the claims about value and the required ones."""
    found: dict[tuple[Entry, str], list[Result]] = {}
    for result in results:
        for name in result.cycles:
            found.setdefault((result.entry, name), []).append(result)
    for (entry, name), rows in found.items():
        telling = [r for r in rows if r.required or (r.identity in BUILT_INS and r.name in ABOUT_VALUE)]
        breaks = tuple([r.name for r in telling if r.verdict is Verdict.VIOLATED])
        is_main = all(r.verdict in (*_SETTLED, Verdict.CONDITIONAL) for r in telling if r.required)
        yield CycleRow(
            *about(plan.world, entry),
            displayed(name),
            tuple(dict.fromkeys(line for r in telling or rows for line in r.invariants)),
            "breaks a claim" if breaks else "main flow" if is_main else "undecided",
            breaks,
        )


class _Rows:
    def __init__(self, plan: Plan, sources: Sources, results: Sequence[Result], draft: Draft | None) -> None:
        self._plan, self._sources, self._draft = plan, sources, draft
        self.narrator = Narrator(plan.session, sources, plan.assets)
        self._failing = {id(result) for result in failing(results)}

    def _is_on_draft(self, result: Result) -> bool:
        """A claim that the user asked for may rest on how the draft counts, and on nothing else of it."""
        if self._draft is None or result.verdict is not Verdict.CONDITIONAL:
            return False
        if result.identity in REQUIRED:
            return set(result.ungranted) <= self._draft.declarations
        counting = {line.text for line in self._plan.policy.holders.lines}
        return set(result.ungranted) <= self._draft.declarations & counting

    def row(self, r: Result) -> ClaimRow:
        world, reason = self._plan.world, r.reason
        subject, declared = about(world, r.entry), self._sources.declaration(r.entry)
        place = self._sources.place(reason.location if reason else None) or declared
        violated, details = r.verdict is Verdict.VIOLATED, details_of(self._plan, self.narrator, r)
        withheld = (
            self._draft.withheld.get(r.entry) if self._draft and violated and r.identity in REQUIRED else None
        )
        waiver = f'waive {r.name} on {spelling(world, r.entry.template)}.{r.entry.choice} because "..."'
        return ClaimRow(
            *subject,
            name=r.name,
            id=hashlib.sha256(repr((r.name, r.by_author, *subject[:4])).encode()).hexdigest()[:16],
            text=r.text,
            required=r.required,
            trivial=r.trivial,
            origin="author" if r.by_author else "verifier" if r.is_rule else "built-in",
            verdict=cast(Any, r.verdict.value),
            provers=r.provers,
            assumes=r.assumes,
            ungranted=r.ungranted,
            not_covered_unless=tuple(unless(r.text)) if r.is_rule else (),
            invariants=r.invariants,
            reason=Why(reason.kind.value, reason.message, reason.next_step, place) if reason else None,
            location=declared,
            counterexample=r.counterexample,
            witness=r.witness,
            replay=details.story,
            waiver=waiver if violated and r.identity in ("supply", "custody") else None,
            passes=id(r) not in self._failing if r.required else r.verdict in _SETTLED,
            moves=details.moves,
            shortfall=details.shortfall,
            on_draft=self._is_on_draft(r),
            harm=withheld.harm.words if withheld else None,
            shows_harm=withheld is not None and r.counterexample == withheld.harm.scenario,
            permit=withheld.lines if withheld else (),
        )


def claims_report(
    command: str,
    plan: Plan,
    verification: Verification,
    sources: Sources,
    draft: Draft | None = None,
    place: str | None = None,
) -> ClaimsReport:
    """A rejected certificate has no rows."""
    world, results = plan.world, verification.results
    is_judged = verification.status is not Status.REJECTED
    problems = list(verification.problems)
    if is_judged and not problems and not any(result.required for result in results):
        problems.append("no claim is required, since no template is in scope")
    if command == "check":
        results = tuple(
            [replace(r, reason=_NO_RUN) if r.reason and r.reason.kind == _NO_RUN.kind else r for r in results]
        )
    rows = _Rows(plan, sources, results, draft) if is_judged else None
    exposed, unvet = exposures(plan, results) if is_judged else ((), ())
    return ClaimsReport(
        *heading(world, command, standing_assumptions(plan) + granted_lines(plan), plan.request.only),
        status=cast(Any, verification.status.value),
        problems=tuple(problems),
        internal_errors=verification.internal_errors,
        packages=tuple([package_info(package) for package in world.packages.values()]),
        assets=asset_rows(plan.session, plan.assets) if is_judged else (),
        not_assets=other_numbers(plan.session, plan.assets) if is_judged else (),
        mints=tuple(_mints(plan, rows.narrator, results)) if rows else (),
        cycles=tuple(_cycles(plan, results)),
        claims=tuple([rows.row(result) for result in results]) if rows else (),
        notes=plan.verifiers.notes,
        policy=policy_rows(plan, results, places_named(world, place) if place is not None else ())
        if is_judged
        else (),
        place=place,
        exposures=exposed,
        unvet=unvet,
        policy_changes=disagreements(plan) if is_judged else (),
        any_policy=plan.verifiers.any_policy,
        unbound=unbound_templates(plan) if plan.verifiers.any_policy else (),
    )
