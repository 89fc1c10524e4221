"""From an analysis to its report."""

from __future__ import annotations

from damlsec.detectors.exclusion import excluded_names
from damlsec.detectors.findings import Analysis, Finding, Options
from damlsec.detectors.registry import chosen, detectors
from damlsec.detectors.sightings import RULE
from damlsec.drafting.session import GuessingPlan
from damlsec.lf.world import CALL
from damlsec.report.causes import moves
from damlsec.report.claims import granted_lines
from damlsec.report.histories import history_row, holder_names
from damlsec.report.holdings import asset_rows
from damlsec.report.model import AnalysisReport, ChoiceRow, FindingRow, Place
from damlsec.report.naming import Sources, about, heading
from damlsec.report.ranks import rank, stake_of
from damlsec.report.stories import Narrator


def analysis_report(
    plan: GuessingPlan, options: Options, analysis: Analysis, sources: Sources
) -> AnalysisReport:
    world, narrator = plan.world, Narrator(plan.session, sources, plan.assets)

    def place(finding: Finding) -> Place | None:
        """A choice's own lines say more than its template's."""
        found = sources.place(finding.location)
        is_template = (
            finding.entry.choice != CALL
            and finding.location == world.template(finding.entry.template).location
        )
        return sources.declaration(finding.entry) if is_template or not found else found

    def row(finding: Finding) -> FindingRow:
        history, story = finding.history, narrator.story(finding.scenario, fields=finding.fields)
        claim = finding.key if finding.detector == RULE else detectors()[finding.detector].claim
        return FindingRow(
            *about(world, finding.entry),
            id=finding.id,
            detector=finding.detector,
            severity=finding.severity,
            message=finding.message,
            property=finding.property,
            fix=finding.fix,
            location=place(finding),
            counterexample=finding.scenario,
            replay=story,
            also=tuple(map(str, finding.also)),
            key=finding.key,
            repeated_in=tuple(map(str, finding.repeated_in)),
            moves=moves(plan, finding.entry, claim)
            if claim and finding.entry not in plan.session.large
            else (),
            history=history_row(plan, narrator, history, finding.fields) if history else None,
            no_history=finding.no_history,
            at_stake=stake_of(story, holder_names(plan)),
        )

    ran = [detector.name for detector in chosen(options)]
    return AnalysisReport(
        *heading(world, "analyze", [*analysis.assumptions, *granted_lines(plan)], plan.request.only),
        bound=options.bound,
        detectors=tuple(ran),
        skipped=tuple([name for name in detectors() if name not in ran]),
        excluded=excluded_names(world),
        problems=(*analysis.problems, *analysis.internal_errors),
        internal_errors=analysis.internal_errors,
        notes=plan.verifiers.notes,
        assets=asset_rows(plan.session, plan.assets),
        choices=tuple(
            ChoiceRow(*about(world, c.entry), c.status, c.reason or None, c.cleared, c.undecided)
            for c in analysis.choices
        ),
        findings=tuple(sorted(map(row, analysis.findings), key=rank)),
    )
