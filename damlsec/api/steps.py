"""The steps that the library's functions share. Each imports what it needs when it is called."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from damlsec.api.options import File, Options
from damlsec.errors import BadInput

if TYPE_CHECKING:
    from certs.certificate import Certificate
    from damlsec.claims.session import Session
    from damlsec.detectors import findings
    from damlsec.drafting.draft import Draft
    from damlsec.drafting.session import GuessingPlan
    from damlsec.lf.world import World
    from damlsec.parallel.mapping import Mapper
    from damlsec.prover.attempts import Limits
    from damlsec.report.earlier import Earlier
    from damlsec.report.model import AnalysisReport, ClaimsReport
    from damlsec.report.upgrades import Compared
    from damlsec.verification.judging import Verification
    from damlsec.verification.plan import Plan, Request
    from damlsec.verification.sameness import Pair


@dataclass(frozen=True, slots=True)
class Certified:
    """`certificate` is the content of a .dcert file."""

    certificate: bytes
    report: ClaimsReport

    def for_package(self, package_id: str) -> bytes:
        """The certificate of another DAR of the same world."""
        from certs.certificate import read, write

        return write(replace(read(self.certificate), main=package_id))


def earlier_report(path: File | None, table: str, command: str) -> Earlier | None:
    from damlsec.report.earlier import Earlier

    if path is None:
        return None
    earlier = Earlier.read(Path(path))
    earlier.require(table, command)
    return earlier


def require_members(options: Options, *worlds: World) -> None:
    """A mistyped id would leave its package unsearched."""
    if absent := [id_ for id_ in options.members if not any(id_ in world.packages for world in worlds)]:
        raise BadInput(f"the member {absent[0]} is the id of no package that was loaded")


def require_place(options: Options, world: World) -> None:
    from damlsec.claims.sheet.places import places_named

    if options.as_ is not None:
        places_named(world, options.as_)


def demanded_pairs(world: World, options: Options) -> list[Pair]:
    """The choices that must behave as in an older version."""
    if not (options.same or options.new_inputs or options.old):
        return []
    from damlsec.lf.dar import load_dar
    from damlsec.verification.sameness import pairs_of, releases_of

    if not options.same:
        raise BadInput("--old and --new-inputs are for --same, so they need that")
    releases = releases_of(world, [load_dar(Path(each)) for each in options.old])
    return [pair for pair in pairs_of(releases, options.same, options.new_inputs) if pair.is_demanded]


def compared_pairs(
    world: World, pairs: Sequence[Pair], options: Options, certificate: Certificate | None = None
) -> list[Compared]:
    """By the certificate's records if there is one, and else by the prover. A cluster has no old version."""
    if not pairs:
        return []
    from damlsec.report.upgrades import by_records, compare_all
    from damlsec.verification.judging import records_by_choice
    from damlsec.verification.plan import Plan, Request

    plan, mapper = Plan(session_of(world, options), Request()), mapper_for(replace(options, scheduler=None))
    if certificate is not None:
        return compare_all(plan, pairs, partial(by_records, records_by_choice(certificate)), mapper)
    from damlsec.prover.upgrades import settle

    return compare_all(plan, pairs, partial(settle, limits_of(options)), mapper)


def search_options(options: Options) -> findings.Options:
    from damlsec.detectors import findings

    asked = findings.Options(
        enable=tuple(options.detectors),
        disable=tuple(options.skip),
        all_packages=options.all_packages,
        packages=tuple(options.members),
        bound=options.bound,
        solvers=options.solvers,
    )
    return replace(asked, seconds=options.timeout or asked.seconds)


def analysis_of(plan: GuessingPlan, options: Options) -> AnalysisReport:
    from damlsec.detectors import analysis
    from damlsec.report.findings import analysis_report
    from damlsec.report.naming import Sources

    asked = search_options(options)
    found = analysis.analyze(plan, asked, mapper_for(options))
    return analysis_report(plan, asked, found, Sources(plan.world, options.source_roots))


def with_policy(plan: GuessingPlan, options: Options) -> tuple[Plan, Draft | None]:
    """The plan that a certificate is made from: with a drafted policy, unless the author has one."""
    from damlsec.drafting.draft import draft_policy
    from damlsec.verification.plan import Plan

    drafted = (
        None if plan.authors.is_policy else draft_policy(plan, mapper_for(options), solvers=options.solvers)
    )
    return Plan(
        plan.session, plan.request, (*plan.author_specs, *([drafted.spec] if drafted else []))
    ), drafted


def to_search(world: World, options: Options, claims: Iterable[str]) -> GuessingPlan:
    """The plan of a search. It has a policy if one of the claims is about a policy."""
    from damlsec.claims.builtin import REQUIRED
    from damlsec.detectors.line_ups import SearchPlan, SearchSession

    plan = authors_plan(world, options)
    if REQUIRED.keys().isdisjoint(claims):
        return SearchPlan(SearchSession(world, plan.session.progress), plan.request, plan.author_specs)
    return type(plan)(plan.session, plan.request, with_policy(plan, options)[0].author_specs)


def certify_plan(
    guessing: GuessingPlan, options: Options, reuse: Sequence[bytes] = (), compared: Sequence[Compared] = ()
) -> tuple[Plan, Certified]:
    from certs import certificate
    from damlsec.prover.certification import make_certificate
    from damlsec.report.details import detailing
    from damlsec.report.histories import with_histories
    from damlsec.report.naming import Sources
    from damlsec.report.redrafts import needed_changes

    clear_export(options)
    plan, drafted = with_policy(guessing, options)
    suspects = {entry: each.harm.scenario for entry, each in drafted.withheld.items()} if drafted else {}
    tell, proofs = detailing(options.source_roots, options.brief), drafted.proofs if drafted else ()
    data, verification = make_certificate(
        plan, limits_of(options), mapper_for(options), reuse, suspects, tell, proofs
    )
    if drafted and drafted.faults:
        verification = verification.with_faults(drafted.faults)
    content = certificate.read(data)
    if records := [record for each in compared for record in each.records]:
        data = certificate.write(replace(content, records=(*content.records, *records)))
    report = report_of("certify", plan, content, verification, options, drafted, compared)
    sources = Sources(plan.world, options.source_roots)
    report = with_histories(
        guessing.session, plan, report, verification.results, sources, options.bound, suspects
    )
    if drafted is None:
        changes = needed_changes(guessing, verification.results, mapper_for(options), solvers=options.solvers)
        report = replace(report, policy_changes=changes)
    return plan, Certified(data, report)


def authors_plan(world: World, options: Options, elsewhere: tuple[str, ...] = ()) -> GuessingPlan:
    """The rules in the sources' comments count as the author's. `elsewhere` is as in a `Request`."""
    from damlsec.claims.session import silent
    from damlsec.claims.specs.comments import source_specs
    from damlsec.drafting.session import GuessingPlan, GuessingSession

    session = GuessingSession(world, options.progress or silent)
    request = replace(request_of(options), elsewhere=elsewhere)
    dars = [world.dar, *[dar for dar in world.others if dar.main.id in options.members]]
    return GuessingPlan(
        session, request, (*request.specs, *[text for dar in dars for text in source_specs(dar)])
    )


def session_of(world: World, options: Options) -> Session:
    from damlsec.claims.session import Session, silent

    return Session(world, options.progress or silent)


def request_of(options: Options) -> Request:
    from damlsec.claims.specs.files import load_specs
    from damlsec.verification.plan import Request

    specs = load_specs([Path(each) for each in options.specs], [Path(each) for each in options.bind])
    params = tuple(options.params.items())
    return Request(specs, params, tuple(options.require), tuple(options.conserve), tuple(options.only))


def limits_of(options: Options) -> Limits:
    from damlsec.prover.attempts import Limits

    return Limits(options.bound, options.timeout or Limits().seconds, options.solvers)


def mapper_for(options: Options) -> Mapper:
    if options.scheduler is not None:
        from damlsec.parallel import cluster

        return cluster.mapper(options.scheduler)
    from damlsec.parallel.workers import mapper, may_fork

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return mapper((options.jobs or cores or 1) if may_fork() else 1)


def clear_export(options: Options) -> None:
    if options.export is not None:
        from damlsec.report.export import clear

        clear(Path(options.export))


def report_of(
    command: str,
    plan: Plan,
    certificate: Certificate | None,
    verification: Verification,
    options: Options,
    drafted: Draft | None = None,
    compared: Sequence[Compared] = (),
) -> ClaimsReport:
    from damlsec.report.claims import claims_report
    from damlsec.report.naming import Sources

    if options.export is not None and certificate is not None:
        from damlsec.report.export import export

        export(Path(options.export), plan, certificate, verification.results)
    if compared:
        from damlsec.report.upgrades import concluded

        verification = concluded(verification, compared)
    sources = Sources(plan.world, options.source_roots)
    report = claims_report(command, plan, verification, sources, drafted, options.as_)
    return replace(report, behaviour=tuple([each.row for each in compared]))
