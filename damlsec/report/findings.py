"""From an analysis to its report."""

from __future__ import annotations

from damlsec.detectors.findings import Analysis, Finding, Options
from damlsec.detectors.registry import detectors
from damlsec.lf.world import CALL
from damlsec.report.holdings import asset_rows
from damlsec.report.model import AnalysisReport, ChoiceRow, FindingRow, Place
from damlsec.report.naming import Sources, about, heading
from damlsec.report.stories import Narrator
from damlsec.verification.plan import Plan


def analysis_report(plan: Plan, options: Options, analysis: Analysis, sources: Sources) -> AnalysisReport:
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
            replay=narrator.story(finding.scenario, fields=finding.fields) if finding.scenario else None,
            also=tuple(map(str, finding.also)),
        )

    return AnalysisReport(
        *heading(world, "analyze", analysis.assumptions, plan.request.only),
        bound=options.bound,
        detectors=tuple([name for name in options.enable or detectors() if name not in options.disable]),
        assets=asset_rows(plan.session, plan.assets),
        choices=tuple(
            ChoiceRow(*about(world, c.entry), c.status, c.reason or None, c.cleared, c.undecided)
            for c in analysis.choices
        ),
        findings=tuple(map(row, analysis.findings)),
    )
