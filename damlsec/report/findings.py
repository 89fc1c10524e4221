"""From an analysis to its report."""

from __future__ import annotations

from damlsec.conditions.plan import Plan
from damlsec.detectors.findings import Analysis, Finding, Options
from damlsec.detectors.registry import detectors
from damlsec.report.holdings import asset_rows
from damlsec.report.model import AnalysisReport, ChoiceRow, FindingRow
from damlsec.report.naming import Sources, about, heading
from damlsec.report.stories import Narrator


def analysis_report(plan: Plan, options: Options, analysis: Analysis, sources: Sources) -> AnalysisReport:
    world, narrator = plan.world, Narrator(plan.session, sources, plan.assets)

    def row(finding: Finding) -> FindingRow:
        return FindingRow(
            *about(world, finding.entry),
            id=finding.id,
            detector=finding.detector,
            severity=finding.severity,
            message=finding.message,
            property=finding.property,
            fix=finding.fix,
            location=sources.place(finding.location) or sources.declaration(finding.entry),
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
