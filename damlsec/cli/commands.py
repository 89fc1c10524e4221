"""The commands that judge packages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from damlsec import api, files
from damlsec.cli import advice, certificates, nodes, options
from damlsec.cli.invocation import Invocation, Job
from damlsec.cli.options import PATH, PATH_AS_TYPED
from damlsec.cli.targets import Target, targets
from damlsec.errors import BadInput
from damlsec.project import config
from damlsec.report.earlier import Earlier
from damlsec.report.model import Level, Report
from damlsec.report.outcomes import Exit, exit_of, worst_exit


def _with_own_exclusions(jobs: Sequence[Job]) -> list[Job]:
    """Of several DARs, a glob of --exclude need match in only one."""
    from damlsec.detectors.exclusion import matching, require_matches

    require_matches(jobs[0].options.exclude, [job.world for job in jobs])
    own = [[glob for glob in job.options.exclude if matching(job.world, glob)] for job in jobs]
    return [
        job._replace(options=replace(job.options, exclude=globs))
        for job, globs in zip(jobs, own, strict=True)
    ]


@click.command()
@options.dars
@options.detectors
@click.option(
    "--claims", is_flag=True, help="Try the claims too, in the same report. No certificate is written."
)
@options.baseline("Silence the findings of this earlier JSON report.")
@options.shared
@options.config
@options.formats("html", "sarif", "daml")
def analyze(
    paths: Sequence[Path],
    together: bool,
    claims: bool,
    baseline: Path | None,
    fail_on: Level | None,
    default_level: Level = "note",
    **flags: Any,
) -> Exit:
    """Find bugs, each with a counterexample that was replayed."""
    run, reports = Invocation(**flags), list[Report]()
    for job in run.each(_with_own_exclusions(run.load(targets(paths, together)))):
        report = config.suppressed(api.analyze(job.world, job.options, baseline=baseline), job.config)
        reports.append(job.noted(replace(report, fail_on=fail_on or job.config.fail_on or default_level)))
        if claims:
            known = baseline if baseline and Earlier.read(baseline).has("claims") else None
            reports.append(job.noted(api.certify(job.world, run.as_shown(job), baseline=known).report))
    run.guard_baseline(baseline, reports)
    run.show(reports)
    return worst_exit(reports)


def _without_copies(found: Sequence[Target], embed: bool) -> list[Target]:
    """Leave out the copy that --embed wrote beside a DAR, if it has the same packages or will be replaced."""
    given = [dar for target in found for dar in target.dars]
    pairs = [
        (dar, copy) for dar in given if (copy := dar.parent / (dar.stem + certificates.EMBEDDED)) in given
    ]
    copies = {
        copy
        for dar, copy in pairs
        if embed or api.load(dar).packages.keys() == api.load(copy).packages.keys()
    }
    kept = [each._replace(dars=tuple([dar for dar in each.dars if dar not in copies])) for each in found]
    return [each for each in kept if each.dars]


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
    "-o",
    "--output",
    type=PATH_AS_TYPED,
    help="The certificate, or a folder for several (default: beside the DAR).",
)
@options.apart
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
@options.same
@options.old
@options.place
@options.exports
@options.config
@options.formats("html", "sarif", "daml")
def certify(
    paths: Sequence[Path],
    together: bool,
    apart: bool,
    output: str | None,
    embed: bool,
    reuse: Sequence[Path],
    baseline: Path | None,
    **flags: Any,
) -> Exit:
    """Prove claims, and write a certificate.

    DARs that hold several versions of a package are one world, as on a node that vets them all.
    """
    run = Invocation(**flags)
    if apart and together:
        raise BadInput("give --apart or --together, not both")
    # A copy that --embed writes elsewhere does not replace the one beside the DAR.
    found = _without_copies(targets(paths, together), embed and output is None)
    found = found if apart else nodes.as_vetted(found, run.shelf)
    jobs, reports = run.load(found), []
    in_use = run.inputs(found) + [path for path in (run.report, baseline) if path]
    outputs = certificates.outputs([dar for job in jobs for dar in job.dars], output, embed, in_use)
    shared = [certificates.to_reuse(path) for path in reuse]
    for job in run.each(jobs):
        last = certificates.previous([outputs[dar].certificate for dar in job.dars])
        certified = api.certify(job.world, job.options, reuse=[*last, *shared], baseline=baseline)
        shared.append(certified.certificate)
        _write(job, certified, outputs)
        written = tuple([str(path) for dar in job.dars for path in outputs[dar].paths])
        adopt = advice.adopt(run, job, certified.report, outputs[job.dars[0]].paths[0])
        reports.append(job.noted(replace(certified.report, certificates=written, adopt=adopt)))
    run.guard_baseline(baseline, reports)
    run.show(reports)
    return worst_exit(reports)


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
@options.same
@options.old
@options.place
@options.exports
@options.formats("html", "sarif")
def check(paths: Sequence[Path], folder: Path | None, **flags: Any) -> Exit:
    """Check a certificate against the DAR, with no solver.

    What is required follows from the DAR and these options, never from the certificate or a config file.
    DARs that were certified as one project are checked as one.
    """
    run, given = Invocation(reads_project=False, **flags), certificates.named_after_dar(paths)
    paths = paths[:1] if given else paths
    if misplaced := [path for path in paths if path.suffix == certificates.SUFFIX]:
        raise BadInput(
            f"{misplaced[0]}: a certificate comes after its one DAR; for several, use --certificates"
        )
    if given and folder:
        raise BadInput("give a certificate or --certificates, not both")
    (everything,) = targets(paths, together=True)
    dars = everything.dars
    main_ids = [api.load(dar, shelf=run.shelf).main.id for dar in dars]
    groups = certificates.made_together([certificates.find(dar, given, folder) for dar in dars], main_ids)
    origins = [each.origin for group in groups for each in group]
    jobs = run.load(
        [Target(tuple([each.dar for each in group]), everything.members) for group in groups], *origins
    )
    reports = []
    for job, group in zip(run.each(jobs), groups, strict=True):
        report = api.check(job.world, group[0].data, run.as_shown(job))
        read = tuple([str(each.origin) for each in group])
        next_command, adopt = (
            advice.next_command(run, job, report),
            advice.adopt(run, job, report, group[0].origin),
        )
        report = replace(report, certificates=read, next_command=next_command, adopt=adopt)
        reports.append(nodes.judged_apart(report, job.world, [each.world for each in jobs]))
    run.show(reports)
    return worst_exit(reports)


@click.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@options.same
@options.detectors
@options.shared
@options.config
@options.formats("html")
def diff(old: Path, new: Path, fail_on: Level | None, **flags: Any) -> Exit:
    """Compare two versions: what each choice does, the claims and the findings.

    It shows where the drafted policy got wider, and fails on a lost proof, a lost asset or a new finding.
    """
    run, (first,), (second,) = (
        Invocation(**flags),
        targets([old], together=True),
        targets([new], together=True),
    )
    before, job = run.load([first._replace(may_be_old=True), second])
    roots = {**before.options.source_roots, **job.options.source_roots}
    members = [*before.options.members, *job.options.members]
    beside = certificates.previous(
        [dar.with_suffix(certificates.SUFFIX) for dar in (*before.dars, *job.dars)]
    )
    asked = replace(job.options, source_roots=roots, members=members)
    report = config.suppressed_in_difference(
        api.diff(before.world, job.world, asked, reuse=beside), job.config
    )
    report = job.noted(replace(report, fail_on=fail_on or job.config.fail_on or "note"))
    run.show([report])
    return exit_of(report)


@click.command()
@click.argument("dar", type=PATH)
@click.argument("earlier", type=PATH, metavar="REPORT.json")
@options.shared
@options.config
@options.formats()
def replay(dar: Path, earlier: Path, **flags: Any) -> Exit:
    """Run a report's counterexamples again.

    It exits 1 if any still shows its bug, and 3 if one cannot be run or there is none.
    """
    run = Invocation(**flags)
    run.refuse("`replay`, which tries only the report's own runs", "require")
    (job,) = run.load(targets([dar], together=True), earlier)
    report = api.replay(job.world, earlier, job.options)
    run.show([report])
    return exit_of(report)
