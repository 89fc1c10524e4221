"""The library: what the commands do, as functions that return reports.

Each function imports what it needs when it is called, so `check` never loads a prover or a detector.
They raise `BadInput` for what a user can mend.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from damlsec.calls import library_call
from damlsec.errors import BadInput, InternalError
from damlsec.host import on_large_stack

if TYPE_CHECKING:
    from certs.certificate import Certificate
    from damlsec.claims.session import Progress, Session
    from damlsec.detectors import findings
    from damlsec.drafting.draft import Draft
    from damlsec.drafting.session import GuessingPlan
    from damlsec.lf.dar import Shelf
    from damlsec.lf.world import World
    from damlsec.parallel.mapping import Mapper
    from damlsec.prover.attempts import Limits
    from damlsec.report.earlier import Earlier
    from damlsec.report.model import AnalysisReport, ClaimsReport, Difference, Inspection, ReplayReport
    from damlsec.report.upgrades import Compared
    from damlsec.verification.judging import Verification
    from damlsec.verification.plan import Plan, Request
    from damlsec.verification.sameness import Pair
    from damlsec.verification.verdicts import Result

File: TypeAlias = str | os.PathLike[str]
_LISTS = (
    "specs",
    "bind",
    "require",
    "conserve",
    "only",
    "detectors",
    "skip",
    "exclude",
    "members",
    "same",
    "new_inputs",
    "old",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """The command line's options of the same names. `as_` is --as. `jobs` is all cores by default.

    `members` are the ids of the other main packages of a project, which count as the DAR's own does.
    `source_roots` gives, by package id, the folder that locations should start with.
    `exclude` narrows only the search for findings: `certify` and `check` always take the whole.
    """

    specs: Sequence[File] = ()
    bind: Sequence[File] = ()
    params: Mapping[str, str] = field(default_factory=dict)
    require: Sequence[str] = ()
    conserve: Sequence[str] = ()
    only: Sequence[str] = ()
    same: Sequence[str] = ()
    new_inputs: Sequence[str] = ()
    old: Sequence[File] = ()
    as_: str | None = None
    detectors: Sequence[str] = ()
    skip: Sequence[str] = ()
    exclude: Sequence[str] = ()
    all_packages: bool = False
    members: Sequence[str] = ()
    bound: int = 2
    timeout: float | None = None
    solvers: bool = True
    jobs: int | None = None
    scheduler: str | None = None
    export: File | None = None
    source_roots: Mapping[str, str] = field(default_factory=dict)
    progress: Progress | None = None

    def __post_init__(self) -> None:
        for name in _LISTS:
            value = getattr(self, name)
            if isinstance(value, str | bytes | os.PathLike) or not isinstance(value, Iterable):
                raise BadInput(f"the option {name} takes a list")
            # An iterator would be empty for the second call that is given these options.
            if not isinstance(value, Sequence):
                object.__setattr__(self, name, tuple(value))
        if self.bound < 0 or any(each is not None and not each > 0 for each in (self.jobs, self.timeout)):
            raise BadInput("jobs and timeout must be positive, and bound must not be negative")


DEFAULTS = Options()


@dataclass(frozen=True, slots=True)
class Certified:
    """`certificate` is the content of a .dcert file."""

    certificate: bytes
    report: ClaimsReport

    def for_package(self, package_id: str) -> bytes:
        """The certificate of another DAR of the same world."""
        from certs.certificate import read, write

        return write(replace(read(self.certificate), main=package_id))


def load(dar: File, *others: File, shelf: Shelf | None = None) -> World:
    """A DAR, with any others whose packages belong to the same world. Threads may share the result.

    Worlds that are loaded with the same dictionary as their `shelf` decode a common package only once.
    """
    from damlsec.lf.dar import load_dar
    from damlsec.lf.world import World

    shelf = {} if shelf is None else shelf
    main, *rest = on_large_stack(lambda: [load_dar(Path(each), shelf) for each in (dar, *others)])
    return World(main, rest)


@library_call
def analyze(world: World, options: Options = DEFAULTS, *, baseline: File | None = None) -> AnalysisReport:
    """Run the detectors, and search for runs that break the rules and the demanded claims.

    Each finding has a counterexample that was replayed. Those of the JSON report `baseline` are suppressed.
    """
    from damlsec.detectors import exclusion
    from damlsec.report.baselines import new_findings

    _require_members(options, world)
    exclusion.require_matches(options.exclude, [world])
    world = exclusion.without(world, options.exclude)
    known = _baseline(baseline, "findings", "analyze")
    plan = _to_search(world, options, options.require)
    report = _analyze(plan, options)
    return new_findings(plan, _search_options(options), report, known) if known else report


@library_call
def certify(
    world: World, options: Options = DEFAULTS, *, reuse: Sequence[bytes] = (), baseline: File | None = None
) -> Certified:
    """Try every claim. The specs are both what is demanded and what the certificate carries.

    `reuse` are earlier certificates, of any packages. Their proofs that still apply are checked and kept.
    The gaps of the JSON report `baseline` are marked as known.
    """
    _require_place(options, world)
    guessing, known = _authors_plan(world, options), _baseline(baseline, "claims", "certify")
    plan, certified = _certify(guessing, options, reuse, _compare(world, _demanded(world, options), options))
    if known is None:
        return certified
    from damlsec.report.baselines import new_gaps

    return replace(certified, report=new_gaps(plan, certified.report, known))


@library_call
def check(world: World, certificate: bytes, options: Options = DEFAULTS) -> ClaimsReport:
    """Judge a certificate by the verifier's own options. A bad certificate gives a report, not an error."""
    from certs.certificate import read
    from certs.errors import Rejected
    from damlsec.parallel.checking import check_certificate
    from damlsec.report.details import detailing
    from damlsec.verification.judging import Verification
    from damlsec.verification.plan import Plan
    from damlsec.verification.verdicts import Status

    _require_place(options, world)
    session, request, pairs = _session(world, options), _request(options), _demanded(world, options)
    _clear_export(options)
    try:
        content = read(certificate)
        compared = _compare(world, pairs, options, content)
    except Rejected as fault:
        rejection = Verification(Status.REJECTED, (), (str(fault),))
        return _report("check", Plan(session, request), None, rejection, options)
    plan = Plan(session, request, content.specs)
    verification = check_certificate(plan, content, _mapper(options), detailing(options.source_roots))
    report = _report("check", plan, content, verification, options, compared=compared)
    if report.status == "incomplete" and (absent := len(set(content.packages) - world.packages.keys())):
        lack = f"the certificate was made with {absent} more packages; give their DARs too, or use --with"
        return replace(report, problems=(*report.problems, lack))
    return report


@library_call
def inspect(world: World, options: Options = DEFAULTS, *, assets: bool = False) -> Inspection:
    """Templates and choices. With `options.only`, what those choices do."""
    from damlsec.report.inspection import chosen, declared, inspection
    from damlsec.report.naming import Sources

    sources = Sources(world, options.source_roots)
    entries = chosen(world, options.only, options.all_packages, options.members)
    choices = {name: [declared(world, sources, entry) for entry in entries[name]] for name in entries}
    if not (assets or options.only):
        return inspection(world, choices, ())
    from damlsec.report.holdings import asset_rows, other_numbers

    plan = _authors_plan(world, options)
    session, found = plan.session, plan.assets if assets else []
    if options.only:
        from damlsec.report.behaviour import described
        from damlsec.report.stories import Narrator

        narrator = Narrator(session, sources, found)
        for done, name in enumerate(entries):
            session.progress("Running choices", done, len(entries))
            pairs = zip(choices[name], entries[name], strict=True)
            choices[name] = [described(info, session, e, narrator, _limits(options)) for info, e in pairs]
    report = inspection(world, choices, options.only)
    if assets:
        return replace(report, assets=asset_rows(session, found), not_assets=other_numbers(session, found))
    return report


@library_call
def diff(
    old: World,
    new: World,
    options: Options = DEFAULTS,
    *,
    reuse: Sequence[bytes] = (),
) -> Difference:
    """Compare what each choice of two versions does, and certify and analyse both with the same options.

    The new version reuses the old one's proofs, so an unchanged condition cannot lose its proof to chance.
    """
    from damlsec.detectors import exclusion
    from damlsec.detectors.analysis import require_search
    from damlsec.prover.certification import make_certificate
    from damlsec.report.comparison import Side, difference
    from damlsec.report.left_out import left_out
    from damlsec.verification.sameness import pairs_of
    from damlsec.verification.scope import every_entry, in_scope

    earlier, asked = list(reuse), _search_options(options)
    require_search(asked)
    _require_members(options, old, new)
    exclusion.require_matches(options.exclude, [old, new])
    every = pairs_of([(old, new)], options.same, options.new_inputs)
    pairs = [pair for pair in every if pair.is_demanded or in_scope(pair.entry, options.only)]
    compared = _compare(new, pairs, options)
    rows, faults = tuple([each.row for each in compared]), [each.fault for each in compared if each.fault]

    was, now = (
        _authors_plan(a, options, tuple(map(str, every_entry(b)))) for a, b in ((old, new), (new, old))
    )
    idle = left_out(was, now, every, compared)

    def side(whole: GuessingPlan) -> Side:
        world = whole.world
        plan = type(whole)(whole.session, replace(whole.request, left_out=idle.entries), whole.author_specs)
        proved, certified = _certify(plan, options, earlier)
        earlier.append(certified.certificate)
        plan = type(plan)(plan.session, plan.request, proved.author_specs)
        narrower, searched = exclusion.without(world, options.exclude), plan
        if narrower is not world:
            searched = type(plan)(
                plan.session_type(narrower, plan.session.progress), plan.request, plan.author_specs
            )
        return Side(plan, certified.report, _analyze(searched, options), searched)

    def results_of(plan: Plan) -> Sequence[Result]:
        return make_certificate(plan, _limits(options), _mapper(options), earlier)[1].results

    return replace(difference(side(was), side(now), asked, results_of, rows, faults), too_large=idle.large)


@library_call
def replay(world: World, report: File, options: Options = DEFAULTS) -> ReplayReport:
    """Run the counterexamples of a JSON report again, on the same packages or on later ones."""
    from damlsec.detectors import exclusion
    from damlsec.report.earlier import Earlier
    from damlsec.report.naming import Sources
    from damlsec.report.replays import replay_report

    earlier = Earlier.read(Path(report))
    world = exclusion.without(world, earlier.excluded())
    plan = _to_search(world, options, earlier.broken_claims())
    return replay_report(plan, _search_options(options), earlier, Sources(world, options.source_roots))


@library_call
def draft(world: World, options: Options = DEFAULTS) -> str:
    """The narrowest policy that can be proved, as a spec. It builds on any `asset` and `waive` lines."""
    from damlsec.drafting.draft import draft_policy
    from damlsec.report.redrafts import without_policy
    from damlsec.report.spec_review import draft_text

    plan = without_policy(_authors_plan(world, options), options.only)
    drafted = draft_policy(plan, _mapper(options), solvers=options.solvers)
    if drafted.faults:
        raise InternalError(drafted.faults[0])
    return draft_text(plan, drafted)


@library_call
def policy(world: World, certificate: bytes, options: Options = DEFAULTS) -> str:
    """What the author's proofs rest on, as a spec for the verifier to review and then give to `check`."""
    from certs.certificate import read
    from certs.errors import Rejected
    from damlsec.parallel.checking import check_certificate
    from damlsec.report.spec_review import policy_text
    from damlsec.verification.plan import Plan

    try:
        content = read(certificate)
    except Rejected as fault:
        raise BadInput(str(fault)) from None
    plan = Plan(_session(world, options), _request(options), content.specs)
    verification = check_certificate(plan, content, _mapper(options))
    if verification.status == "rejected":
        raise BadInput(verification.problems[0])
    return policy_text(plan, verification.results)


def _baseline(path: File | None, table: str, command: str) -> Earlier | None:
    from damlsec.report.earlier import Earlier

    if path is None:
        return None
    earlier = Earlier.read(Path(path))
    earlier.require(table, command)
    return earlier


def _require_members(options: Options, *worlds: World) -> None:
    """A mistyped id would leave its package unsearched."""
    if absent := [id_ for id_ in options.members if not any(id_ in world.packages for world in worlds)]:
        raise BadInput(f"the member {absent[0]} is the id of no package that was loaded")


def _require_place(options: Options, world: World) -> None:
    from damlsec.claims.sheet.places import places_named

    if options.as_ is not None:
        places_named(world, options.as_)


def _demanded(world: World, options: Options) -> list[Pair]:
    """The choices that must behave as in an older version."""
    if not (options.same or options.new_inputs or options.old):
        return []
    from damlsec.lf.dar import load_dar
    from damlsec.verification.sameness import pairs_of, releases_of

    if not options.same:
        raise BadInput("--old and --new-inputs are for --same, so they need that")
    releases = releases_of(world, [load_dar(Path(each)) for each in options.old])
    return [pair for pair in pairs_of(releases, options.same, options.new_inputs) if pair.is_demanded]


def _compare(
    world: World, pairs: Sequence[Pair], options: Options, certificate: Certificate | None = None
) -> list[Compared]:
    """By the certificate's records if there is one, and else by the prover. A cluster has no old version."""
    if not pairs:
        return []
    from damlsec.report.upgrades import by_records, compare_all
    from damlsec.verification.judging import records_by_choice
    from damlsec.verification.plan import Plan, Request

    plan, mapper = Plan(_session(world, options), Request()), _mapper(replace(options, scheduler=None))
    if certificate is not None:
        return compare_all(plan, pairs, partial(by_records, records_by_choice(certificate)), mapper)
    from damlsec.prover.upgrades import settle

    return compare_all(plan, pairs, partial(settle, _limits(options)), mapper)


def _search_options(options: Options) -> findings.Options:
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


def _analyze(plan: GuessingPlan, options: Options) -> AnalysisReport:
    from damlsec.detectors import analysis
    from damlsec.report.findings import analysis_report
    from damlsec.report.naming import Sources

    asked = _search_options(options)
    found = analysis.analyze(plan, asked, _mapper(options))
    return analysis_report(plan, asked, found, Sources(plan.world, options.source_roots))


def _with_policy(plan: GuessingPlan, options: Options) -> tuple[Plan, Draft | None]:
    """The plan that a certificate is made from: with a drafted policy, unless the author has one."""
    from damlsec.drafting.draft import draft_policy
    from damlsec.verification.plan import Plan

    drafted = (
        None if plan.authors.is_policy else draft_policy(plan, _mapper(options), solvers=options.solvers)
    )
    return Plan(
        plan.session, plan.request, (*plan.author_specs, *([drafted.spec] if drafted else []))
    ), drafted


def _to_search(world: World, options: Options, claims: Iterable[str]) -> GuessingPlan:
    """The plan of a search. It has a policy if one of the claims is about a policy."""
    from damlsec.claims.builtin import REQUIRED
    from damlsec.detectors.line_ups import SearchPlan, SearchSession

    plan = _authors_plan(world, options)
    if REQUIRED.keys().isdisjoint(claims):
        return SearchPlan(SearchSession(world, plan.session.progress), plan.request, plan.author_specs)
    return type(plan)(plan.session, plan.request, _with_policy(plan, options)[0].author_specs)


def _certify(
    guessing: GuessingPlan, options: Options, reuse: Sequence[bytes] = (), compared: Sequence[Compared] = ()
) -> tuple[Plan, Certified]:
    from certs import certificate
    from damlsec.prover.certification import make_certificate
    from damlsec.report.details import detailing
    from damlsec.report.histories import with_histories
    from damlsec.report.naming import Sources
    from damlsec.report.redrafts import needed_changes

    _clear_export(options)
    plan, drafted = _with_policy(guessing, options)
    suspects = {entry: each.harm.scenario for entry, each in drafted.withheld.items()} if drafted else {}
    data, verification = make_certificate(
        plan, _limits(options), _mapper(options), reuse, suspects, detailing(options.source_roots)
    )
    if drafted and drafted.faults:
        verification = verification.with_faults(drafted.faults)
    content = certificate.read(data)
    if records := [record for each in compared for record in each.records]:
        data = certificate.write(replace(content, records=(*content.records, *records)))
    report = _report("certify", plan, content, verification, options, drafted, compared)
    sources = Sources(plan.world, options.source_roots)
    report = with_histories(
        guessing.session, plan, report, verification.results, sources, options.bound, suspects
    )
    if drafted is None:
        changes = needed_changes(guessing, verification.results, _mapper(options), solvers=options.solvers)
        report = replace(report, policy_changes=changes)
    return plan, Certified(data, report)


def _authors_plan(world: World, options: Options, elsewhere: tuple[str, ...] = ()) -> GuessingPlan:
    """The rules in the sources' comments count as the author's. `elsewhere` is as in a `Request`."""
    from damlsec.claims.session import silent
    from damlsec.claims.specs.comments import source_specs
    from damlsec.drafting.session import GuessingPlan, GuessingSession

    session = GuessingSession(world, options.progress or silent)
    request = replace(_request(options), elsewhere=elsewhere)
    dars = [world.dar, *[dar for dar in world.others if dar.main.id in options.members]]
    return GuessingPlan(
        session, request, (*request.specs, *[text for dar in dars for text in source_specs(dar)])
    )


def _session(world: World, options: Options) -> Session:
    from damlsec.claims.session import Session, silent

    return Session(world, options.progress or silent)


def _request(options: Options) -> Request:
    from damlsec.claims.specs.files import load_specs
    from damlsec.verification.plan import Request

    specs = load_specs([Path(each) for each in options.specs], [Path(each) for each in options.bind])
    params = tuple(options.params.items())
    return Request(specs, params, tuple(options.require), tuple(options.conserve), tuple(options.only))


def _limits(options: Options) -> Limits:
    from damlsec.prover.attempts import Limits

    return Limits(options.bound, options.timeout or Limits().seconds, options.solvers)


def _mapper(options: Options) -> Mapper:
    if options.scheduler is not None:
        from damlsec.parallel import cluster

        return cluster.mapper(options.scheduler)
    from damlsec.parallel.workers import mapper, may_fork

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return mapper((options.jobs or cores or 1) if may_fork() else 1)


def _clear_export(options: Options) -> None:
    if options.export is not None:
        from damlsec.report.export import clear

        clear(Path(options.export))


def _report(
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
