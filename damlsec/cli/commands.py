"""The commands that judge packages."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from damlsec import api, files
from damlsec.cli import certificates, options
from damlsec.cli.invocation import Exit, Invocation, Job, worst
from damlsec.cli.options import PATH
from damlsec.cli.targets import Target, targets
from damlsec.errors import BadInput
from damlsec.project import config
from damlsec.report.model import AnalysisReport, ClaimsReport, FindingRow, Report

if TYPE_CHECKING:
    from damlsec.report.baselines import Earlier

_BY_STATUS = {
    "accepted": Exit.OK,
    "violated": Exit.FOUND,
    "rejected": Exit.FOUND,
    "incomplete": Exit.INCOMPLETE,
}


def _fails(findings: Sequence[FindingRow], level: str | None, job: Job) -> bool:
    least = config.LEVELS.index(level or job.config.fail_on or config.LEVELS[0])
    return any(config.LEVELS.index(finding.severity) >= least for finding in findings)


def _baseline(path: Path | None, table: str, command: str) -> Earlier | None:
    from damlsec.report.baselines import Earlier

    earlier = Earlier.read(path) if path else None
    if earlier:
        earlier.require(table, command)
    return earlier


def _analysis_exit(report: AnalysisReport, level: str | None, job: Job) -> Exit:
    if _fails(report.findings, level, job):
        return Exit.FOUND
    is_open = any(row.status == "incomplete" and not row.known for row in report.choices)
    return Exit.INCOMPLETE if is_open else Exit.OK


@click.command()
@options.dars
@options.detectors
@click.option(
    "--claims", is_flag=True, help="Try the claims too, in the same report. No certificate is written."
)
@options.baseline("Silence the findings of this earlier JSON report.")
@options.shared
@options.config
@options.formats("html", "sarif")
def analyze(
    paths: Sequence[Path],
    together: bool,
    claims: bool,
    baseline: Path | None,
    fail_on: str | None,
    **flags: Any,
) -> Exit:
    """Find bugs, each with a counterexample that was replayed."""
    from damlsec.report.baselines import new_findings, new_gaps

    run, known = Invocation(**flags), _baseline(baseline, "findings", "analyze")
    reports, codes = list[Report](), []
    for job in run.each(run.load(targets(paths, together))):
        report = config.suppressed(api.analyze(job.world, job.options), job.config)
        reports.append(report := new_findings(report, known) if known else report)
        codes.append(_analysis_exit(report, fail_on, job))
        if claims:
            verdicts = api.certify(job.world, job.options).report
            reports.append(verdicts := new_gaps(verdicts, known) if known else verdicts)
            codes.append(_claims_exit(verdicts))
    run.show(reports)
    return worst(codes)


def _claims_exit(report: ClaimsReport) -> Exit:
    """The status, but for the gaps that a baseline knows."""
    gaps = [row for row in report.claims if row.required and not row.passes]
    if not any(row.known for row in gaps):
        return _BY_STATUS[report.status]
    new = [Exit.FOUND if row.verdict == "violated" else Exit.INCOMPLETE for row in gaps if not row.known]
    return worst([*new, Exit.INCOMPLETE if report.problems else Exit.OK])


def _without_copies(found: Sequence[Target]) -> list[Target]:
    """What --embed wrote beside a DAR is not certified again with it."""
    copies = {dar.parent / (dar.stem + certificates.EMBEDDED) for target in found for dar in target.dars}
    return [Target(dars, t.home) for t in found if (dars := tuple([d for d in t.dars if d not in copies]))]


def _write(job: Job, certified: api.Certified, outputs: dict[Path, certificates.Outputs]) -> None:
    from damlsec.cli.embedding import embed
    from damlsec.lf.limits import ARCHIVE_BYTES

    for path, dar in zip(job.dars, (job.world.dar, *job.world.others), strict=False):
        data = certified.certificate if dar is job.world.dar else certified.for_package(dar.main.id)
        if certificate := outputs[path].certificate:
            files.write(certificate, data)
        if copy := outputs[path].copy:
            files.write(copy, embed(files.read(path, ARCHIVE_BYTES), data))


@click.command()
@options.dars
@click.option(
    "-o", "--output", type=PATH, help="The certificate, or a folder for several (default: beside the DAR)."
)
@click.option(
    "--embed", is_flag=True, help="Also write NAME.certified.dar, a copy with the certificate inside."
)
@click.option(
    "--reuse",
    type=PATH,
    multiple=True,
    help="An earlier certificate to take proofs from, besides the output.",
)
@options.baseline("Fail only on gaps that this earlier JSON report does not have.")
@options.shared
@options.exports
@options.config
@options.formats("html", "sarif")
def certify(
    paths: Sequence[Path],
    together: bool,
    output: Path | None,
    embed: bool,
    reuse: Sequence[Path],
    baseline: Path | None,
    **flags: Any,
) -> Exit:
    """Prove claims, and write a certificate."""
    from damlsec.report.baselines import new_gaps

    run, known = Invocation(**flags), _baseline(baseline, "claims", "certify")
    found = _without_copies(targets(paths, together))
    jobs, reports = run.load(found), []
    in_use = run.inputs(found) + ([run.report] if run.report else [])
    outputs = certificates.outputs([dar for job in jobs for dar in job.dars], output, embed, in_use)
    shared = [certificates.to_reuse(path) for path in reuse]
    for job in run.each(jobs):
        last = certificates.previous([outputs[dar].certificate for dar in job.dars])
        certified = api.certify(job.world, job.options, reuse=[*last, *shared])
        shared.append(certified.certificate)
        _write(job, certified, outputs)
        written = tuple([str(path) for dar in job.dars for path in outputs[dar].paths])
        report = replace(certified.report, certificates=written)
        reports.append(new_gaps(report, known) if known else report)
    run.show(reports)
    return worst([_claims_exit(report) for report in reports])


def _next_command(run: Invocation, job: Job, report: ClaimsReport) -> str | None:
    """The `certify` that tries what the verifier demands and the author did not."""
    asked = {*run.require, *["conserves"] * bool(run.conserve)}
    if not any(
        row.required and row.reason and row.reason.kind in ("no-proof", "no-witness", "stale")
        for row in report.claims
        if row.origin == "verifier" or row.name in asked
    ):
        return None
    repeated = {
        "--with": run.others,
        "--spec": run.specs,
        "--bind": run.bind,
        "--param": [f"{name}={value}" for name, value in run.params.items()],
        "--require": run.require,
        "--conserve": run.conserve,
        "--only": run.only,
    }
    flags = [part for flag, values in repeated.items() for value in values for part in (flag, str(value))]
    output = ["--together", "-o", "mine"] if len(job.dars) > 1 else ["-o", "mine.dcert"]
    return shlex.join(["damlsec", "certify", *map(str, job.dars), *flags, *output])


@click.command()
@click.argument("paths", nargs=-1, type=PATH, metavar="DAR [CERTIFICATE] | DAR|FOLDER...")
@click.option(
    "--certificates",
    "folder",
    type=PATH,
    metavar="DIR",
    help="Where the .dcert files are (default: beside the DARs).",
)
@options.shared
@options.exports
@options.formats("html", "sarif")
def check(paths: Sequence[Path], folder: Path | None, **flags: Any) -> Exit:
    """Check a certificate against the DAR, with no solver.

    What is required follows from the DAR and these options, never from the certificate or a config file.
    DARs that were certified as one project are checked as one.
    """
    run, given = Invocation(reads_project=False, **flags), None
    if len(paths) == 2 and paths[1].suffix.lower() != ".dar" and not any(map(os.path.isdir, paths)):
        paths, given = paths[:1], paths[1]
    if misplaced := [path for path in paths if path.suffix == certificates.SUFFIX]:
        raise BadInput(
            f"{misplaced[0]}: a certificate comes after its one DAR; for several, use --certificates"
        )
    dars = list(dict.fromkeys(dar for target in targets(paths) for dar in target.dars))
    main_ids = [api.load(dar).main.id for dar in dars]
    groups = certificates.made_together([certificates.find(dar, given, folder) for dar in dars], main_ids)
    origins = [each.origin for group in groups for each in group]
    jobs = run.load([Target(tuple([each.dar for each in group]), Path()) for group in groups], *origins)
    reports = []
    for job, group in zip(run.each(jobs), groups, strict=True):
        report = api.check(job.world, group[0].data, job.options)
        read = tuple([str(each.origin) for each in group])
        reports.append(replace(report, certificates=read, next_command=_next_command(run, job, report)))
    run.show(reports)
    return worst([_BY_STATUS[report.status] for report in reports])


@click.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@options.detectors
@options.shared
@options.config
@options.formats("html")
def diff(old: Path, new: Path, fail_on: str | None, **flags: Any) -> Exit:
    """Compare two versions: claims, findings, choices, controllers and assets.

    It fails on a lost proof, a lost asset or a new finding.
    """
    run, (after,) = Invocation(**flags), targets([new], together=True)
    before, job = run.load([Target(targets([old], together=True)[0].dars, after.home), after])
    roots = {**before.options.source_roots, **job.options.source_roots}
    members = [*before.options.members, *job.options.members]
    beside = certificates.previous(
        [dar.with_suffix(certificates.SUFFIX) for dar in (*before.dars, *job.dars)]
    )
    asked = replace(job.options, source_roots=roots, members=members)
    report = api.diff(before.world, job.world, asked, reuse=beside)
    heard = [f for f in report.new_findings if not any(rule.matches(f) for rule in job.config.suppress)]
    run.show([replace(report, new_findings=tuple(heard))])
    if report.lost or report.removed_assets or _fails(heard, fail_on, job):
        return Exit.FOUND
    return Exit.INCOMPLETE if report.unsearched else Exit.OK


@click.command()
@click.argument("dar", type=PATH)
@click.argument("earlier", type=PATH, metavar="REPORT.json")
@options.shared
@options.config
@options.formats()
def replay(dar: Path, earlier: Path, **flags: Any) -> Exit:
    """Run a report's counterexamples again. It exits 1 if any still shows its bug."""
    run = Invocation(**flags)
    (job,) = run.load(targets([dar], together=True), earlier)
    report = api.replay(job.world, earlier, job.options)
    run.show([report])
    return Exit.FOUND if any(each.reproduces for each in report.runs) else Exit.OK
