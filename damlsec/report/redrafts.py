"""Drafting again where there is a policy already, to show which of its lines a change needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from certs.certificate import SpecText
from damlsec.claims.builtin import REQUIRED
from damlsec.claims.specs.files import declarations_of
from damlsec.drafting.asset_lines import holders_of
from damlsec.drafting.assets.guess import guess_assets
from damlsec.drafting.draft import draft_policy
from damlsec.drafting.session import GuessingPlan
from damlsec.lf.world import CREATE, Entry
from damlsec.parallel.mapping import Mapper
from damlsec.report.model import LineChange
from damlsec.report.policies import SHOWN, line_change, lines_about, merged
from damlsec.report.spec_review import built_on
from damlsec.verification.plan import Plan, Request
from damlsec.verification.verdicts import Result
from spec_lang.syntax import Node


def without_policy(plan: GuessingPlan, only: Sequence[str]) -> GuessingPlan:
    """The same packages, with just those of the author's lines that a draft should build on.

    Of a whole policy, which may be stale, those are the `asset` lines that still fit and that differ from
    what a draft would count, and its assumptions.
    """
    assets = plan.policy.holders.lines
    if plan.authors.is_policy:
        guessed = {str(holders_of(plan.world, asset)[0]) for asset in guess_assets(plan.session, [])}
        assets = tuple([line for line in assets if str(line.holders[0]) not in guessed])
    texts = {line.text for line in assets}
    closed = [each.text for each in plan.authors.assumptions if each.key.startswith("closed ")]

    def is_kept(node: Node) -> bool:
        return node.kind in ("waive", "invariant", "can") or "\n".join(node.lines) in texts

    specs = (SpecText("own.spec", "\n\n".join(built_on(plan.author_specs, is_kept, closed))),)
    declared = {node.parts[0].text for node in declarations_of(specs) if node.kind == "param"}
    params = tuple([(name, value) for name, value in plan.request.params if name in declared])
    return GuessingPlan(plan.session, Request(specs, params, only=tuple(only)), specs)


def uncovered_entries(results: Sequence[Result]) -> list[Entry]:
    """The choices and creates that are not shown to keep to the policy."""
    return list(
        dict.fromkeys([r.entry for r in results if r.identity in REQUIRED and r.verdict not in SHOWN])
    )


def needed_changes(
    plan: GuessingPlan, results: Sequence[Result], mapper: Mapper, *, solvers: bool
) -> tuple[LineChange, ...]:
    """From the author's lines to a new draft's, wherever the former do not cover the packages."""
    if not (entries := uncovered_entries(results)):
        return ()
    base = without_policy(plan, [*map(str, entries), f"*.{CREATE}"])
    draft = draft_policy(base, mapper, solvers=solvers)
    drafted = Plan(plan.session, base.request, (*base.author_specs, draft.spec)).policy

    def changes() -> Iterator[LineChange]:
        for entry in entries:
            change = line_change(entry, lines_about(plan.policy, entry), lines_about(drafted, entry))
            withheld = draft.withheld.get(entry)
            yield replace(change, new=withheld.lines, harm=withheld.harm.words) if withheld else change

    return merged(changes())
