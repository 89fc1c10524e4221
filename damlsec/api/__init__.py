"""The library: what the commands do, as functions that return reports.

Each function imports what it needs when it is called, so `check` never loads a prover or a detector.
They raise `BadInput` for what a user can mend.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from damlsec.api import steps
from damlsec.api.options import DEFAULTS, File, Options
from damlsec.api.steps import Certified
from damlsec.calls import library_call
from damlsec.errors import BadInput, InternalError
from damlsec.host import on_large_stack

if TYPE_CHECKING:
    from damlsec.drafting.session import GuessingPlan
    from damlsec.lf.dar import Shelf
    from damlsec.lf.world import World
    from damlsec.report.model import (
        AnalysisReport,
        ClaimsReport,
        Difference,
        Inspection,
        ReplayReport,
    )
    from damlsec.verification.plan import Plan
    from damlsec.verification.verdicts import Result

__all__ = [
    "Certified",
    "Options",
    "analyze",
    "certify",
    "check",
    "diff",
    "draft",
    "inspect",
    "load",
    "policy",
    "replay",
]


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

    steps.require_members(options, world)
    exclusion.require_matches(options.exclude, [world])
    world = exclusion.without(world, options.exclude)
    known = steps.earlier_report(baseline, "findings", "analyze")
    plan = steps.to_search(world, options, options.require)
    report = steps.analysis_of(plan, options)
    return new_findings(plan, steps.search_options(options), report, known) if known else report


@library_call
def certify(
    world: World, options: Options = DEFAULTS, *, reuse: Sequence[bytes] = (), baseline: File | None = None
) -> Certified:
    """Try every claim. The specs are both what is demanded and what the certificate carries.

    `reuse` are earlier certificates, of any packages. Their proofs that still apply are checked and kept.
    The gaps of the JSON report `baseline` are marked as known.
    """
    steps.require_place(options, world)
    guessing, known = steps.authors_plan(world, options), steps.earlier_report(baseline, "claims", "certify")
    plan, certified = steps.certify_plan(
        guessing, options, reuse, steps.compared_pairs(world, steps.demanded_pairs(world, options), options)
    )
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

    steps.require_place(options, world)
    session, request, pairs = (
        steps.session_of(world, options),
        steps.request_of(options),
        steps.demanded_pairs(world, options),
    )
    steps.clear_export(options)
    try:
        content = read(certificate)
        compared = steps.compared_pairs(world, pairs, options, content)
    except Rejected as fault:
        rejection = Verification(Status.REJECTED, (), (str(fault),))
        return steps.report_of("check", Plan(session, request), None, rejection, options)
    plan = Plan(session, request, content.specs)
    verification = check_certificate(
        plan, content, steps.mapper_for(options), detailing(options.source_roots, options.brief)
    )
    report = steps.report_of("check", plan, content, verification, options, compared=compared)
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

    plan = steps.authors_plan(world, options)
    session, found = plan.session, plan.assets if assets else []
    if options.only:
        from damlsec.report.behaviour import described
        from damlsec.report.stories import Narrator

        narrator = Narrator(session, sources, found)
        for done, name in enumerate(entries):
            session.progress("Running choices", done, len(entries))
            pairs = zip(choices[name], entries[name], strict=True)
            choices[name] = [
                described(info, session, e, narrator, steps.limits_of(options)) for info, e in pairs
            ]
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

    earlier, asked = list(reuse), steps.search_options(options)
    require_search(asked)
    steps.require_members(options, old, new)
    exclusion.require_matches(options.exclude, [old, new])
    every = pairs_of([(old, new)], options.same, options.new_inputs)
    pairs = [pair for pair in every if pair.is_demanded or in_scope(pair.entry, options.only)]
    compared = steps.compared_pairs(new, pairs, options)
    rows, faults = tuple([each.row for each in compared]), [each.fault for each in compared if each.fault]

    was, now = (
        steps.authors_plan(a, options, tuple(map(str, every_entry(b)))) for a, b in ((old, new), (new, old))
    )
    idle = left_out(was, now, every, compared)

    def side(whole: GuessingPlan) -> Side:
        world = whole.world
        plan = type(whole)(whole.session, replace(whole.request, left_out=idle.entries), whole.author_specs)
        proved, certified = steps.certify_plan(plan, options, earlier)
        earlier.append(certified.certificate)
        plan = type(plan)(plan.session, plan.request, proved.author_specs)
        narrower, searched = exclusion.without(world, options.exclude), plan
        if narrower is not world:
            searched = type(plan)(
                plan.session_type(narrower, plan.session.progress), plan.request, plan.author_specs
            )
        return Side(plan, certified.report, steps.analysis_of(searched, options), searched)

    def results_of(plan: Plan) -> Sequence[Result]:
        return make_certificate(plan, steps.limits_of(options), steps.mapper_for(options), earlier)[1].results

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
    plan = steps.to_search(world, options, earlier.broken_claims())
    return replay_report(plan, steps.search_options(options), earlier, Sources(world, options.source_roots))


@library_call
def draft(world: World, options: Options = DEFAULTS) -> str:
    """The narrowest policy that can be proved, as a spec. It builds on any `asset` and `waive` lines."""
    from damlsec.drafting.draft import draft_policy
    from damlsec.report.redrafts import without_policy
    from damlsec.report.spec_review import draft_text

    plan = without_policy(steps.authors_plan(world, options), options.only)
    drafted = draft_policy(plan, steps.mapper_for(options), solvers=options.solvers)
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
    plan = Plan(steps.session_of(world, options), steps.request_of(options), content.specs)
    verification = check_certificate(plan, content, steps.mapper_for(options))
    if verification.status == "rejected":
        raise BadInput(verification.problems[0])
    return policy_text(plan, verification.results)
