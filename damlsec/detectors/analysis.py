"""Running the detectors over every choice in scope, and saying how far each was searched."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from certs.terms import not_, subterms
from damlsec.detectors import scope
from damlsec.detectors.evidence import bears_out
from damlsec.detectors.facts import Facts, facts_of
from damlsec.detectors.findings import SEVERITIES, STATUSES, Analysis, Coverage, Options, Status
from damlsec.detectors.line_ups import newcomers
from damlsec.detectors.probes import Probe
from damlsec.detectors.registry import chosen
from damlsec.detectors.sightings import RULE, Sighting, Visit, assumed_for, one_for_each_cause, suspicions_of
from damlsec.detectors.stand_ins import plan_for
from damlsec.detectors.stored_runs import starts_from_forbidden_contract
from damlsec.detectors.suspicions import Detector
from damlsec.detectors.triage import Trait, traits
from damlsec.drafting.session import GuessingPlan
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import entry_of
from damlsec.engine.core.failures import Cause
from damlsec.engine.eval.program import blame
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.origins import Aspect, Item, origin_of
from damlsec.engine.values.sequences import leaves
from damlsec.errors import BadInput, InternalError
from damlsec.lf.world import CREATE, Entry
from damlsec.parallel.mapping import LOST, Lost, Mapper, here
from damlsec.verification.judging import granted_for, refutes

_MOST_TERMS_TO_GO_ON, _MOST_ACTIONS_TO_GO_ON = 2_000, 24
_IN_LINE_UPS = "the implementations of its interfaces taken a few at a time"
_NO_RUN = "; no such run succeeds"


def _line_ups(plan: GuessingPlan, options: Options, entry: Entry) -> list[Facts]:
    """Nearly every choice has just one."""
    return [facts_of(plan, options, each).about(entry) for each in newcomers(plan.session, entry)]


def _reads_lists(probe: Probe) -> bool:
    """Whether the outcome of a run depends on an item of some list or map, or on its length."""
    failures = [guard for guard, _ in probe.summary.guarded_failures()]
    origins = map(origin_of, [*probe.terms, *subterms([not_(probe.summary.loaded), *failures])])
    return any(each.aspect is Aspect.LENGTH or Item in map(type, each.path) for each in origins)


def _has_lists(probe: Probe) -> bool:
    """Whether a longer list could make a difference to any run.

    With one item at most, `length xs > 1` is simply false and leaves no trace. So the summary for
    lists of any length is asked too.
    """
    try:
        return _reads_lists(probe) or _reads_lists(
            Probe(probe.facts, probe.facts.session.summary(probe.entry))
        )
    except Unsupported:
        return True


def _gap(probe: Probe) -> str:
    """Why nothing is known of the successful runs, if the packages lack an implementation."""
    if probe.summary.success is False or probe.cannot(True):
        world, facts = probe.world, probe.facts
        if lacking := facts.unimplemented(probe.entry):
            name = world.exact_name(lacking[0])
            return f"no run succeeds with a made-up implementation of {name}; give one with --with"
        if facts.succeeds_only_with_excluded(probe.entry, probe.summary.bound or 1):
            return "no run succeeds without the templates that --exclude leaves out"
    return ""


def _run_detectors(wanted: list[Detector], probe: Probe, visit: Visit) -> list[str]:
    """Gives the detectors that had a question which the provers could not answer."""
    unsure = []
    for detector in wanted:
        doubts = probe.doubts
        visit.run_detector(detector, probe)
        if probe.doubts > doubts:
            unsure.append(detector.name)
    return unsure


def _up_to(bound: int, remark: str = "") -> tuple[Status, str]:
    return "bounded", f"lists and maps of up to {bound}{remark}"


def _examine(facts: Facts, entry: Entry, wanted: list[Detector], visit: Visit) -> tuple[Status, str]:
    """Search with ever longer lists. Gives the choice's status, and the reason for it."""
    reached, succeeds = 0, False
    for bound in range(1, facts.options.bound + 1):
        try:
            summary = facts.session.summary(entry, bound)
        except Unsupported as reason:
            if not reached:
                raise
            return _up_to(reached, f"; beyond that {reason.message}")
        if summary.this is None:
            continue
        probe = Probe(facts, summary)
        is_cut = any(failure.cause is Cause.BOUND for failure in leaves(summary.failures))
        is_whole = not is_cut and not _has_lists(probe)
        probe.is_last |= is_whole and facts.options.triage
        unsure = _run_detectors(wanted, probe, visit)
        if not reached:
            visit.undecided |= dict.fromkeys(unsure)
        elif unsure:
            return _up_to(bound, f", but {reached} for {', '.join(unsure)}")
        if probe.is_last and (gap := _gap(probe)):
            return "incomplete", gap
        if probe.is_last and is_whole:
            return "complete", ""
        reached, succeeds = bound, succeeds or not probe.cannot(True)
        is_large = len(probe.terms) > _MOST_TERMS_TO_GO_ON or len(probe.nodes) > _MOST_ACTIONS_TO_GO_ON
        if not probe.is_last and is_large and probe.can(True):
            return _up_to(bound, ", since the choice is large")
    return _up_to(facts.options.bound, "" if succeeds else _NO_RUN)


def _examine_line_ups(
    line_ups: list[Facts], entry: Entry, wanted: list[Detector], visit: Visit
) -> tuple[Status, str]:
    """One in which nothing succeeds may only lack the implementation that the choice asks for."""
    if len(line_ups) == 1:
        return _examine(line_ups[0], entry, wanted, visit)
    working = [facts for facts in line_ups if (probe := facts.probe(entry)) and not probe.cannot(True)]
    outcomes = [_examine(facts, entry, wanted, visit) for facts in working or line_ups[:1]]
    if not working and not line_ups[0].is_dead(entry):
        return "incomplete", f"no run succeeds with {_IN_LINE_UPS}"
    status, reason = max(outcomes, key=lambda outcome: STATUSES.index(outcome[0]))
    if status == "incomplete":
        return status, reason
    return "bounded", "; ".join(filter(None, [_IN_LINE_UPS, reason]))


def _worth_running(facts: Facts, entry: Entry, every: list[Detector]) -> list[Detector]:
    """The detectors whose needs the choice meets."""
    if not every:
        return []
    if entry.choice != CREATE and not facts.options.triage:
        return every
    if entry.choice != CREATE and facts.is_plain_archive(entry):
        has = Trait.ENDS if not entry.interface and facts.is_one_sided(entry.template) else Trait(0)
    else:
        has = traits(facts.session.program, entry)
    return [detector for detector in every if detector.needs in has]


def _search(facts: Facts, entry: Entry, wanted: list[Detector], visit: Visit) -> tuple[Status, str]:
    plan, options = facts.plan, facts.options
    claims = scope.claims_to_try(plan, entry)
    without_detectors: tuple[Status, str] = _up_to(options.bound) if claims else ("complete", "")
    outcome = (
        _examine_line_ups(_line_ups(plan, options, entry), entry, wanted, visit)
        if wanted
        else without_detectors
    )
    for claim in claims:
        visit.run_claim(plan, options, claim)
    visit.find_histories()
    return outcome


def _analyze_choice(plan: GuessingPlan, task: tuple[Entry, Options, bool]) -> tuple[Coverage, list[Sighting]]:
    """A choice that is no root is searched only for the claims that were asked for."""
    entry, options, is_root = task
    facts, visit = facts_of(plan, options, None), Visit()
    every = chosen(options) if is_root and entry.template in plan.world.templates else []
    wanted = _worth_running(facts, entry, every)
    cause = None
    try:
        status, reason = _search(facts, entry, wanted, visit)
    except BadInput:
        raise
    except Exception as failure:  # Whoever is to blame, it costs one choice.
        cause = failure if isinstance(failure, Unsupported | InternalError) else blame(plan.world, failure)
        status, reason = "incomplete", str(cause)
        visit.undecided |= dict.fromkeys([detector.name for detector in wanted])
    found = {name for name, _ in visit.sightings}
    undecided = tuple([name for name in visit.undecided if name not in found])
    if undecided and status != "incomplete":
        status, reason = "incomplete", f"the provers could not decide {', '.join(undecided)}"
    cleared = tuple([d.name for d in every if d.name not in found and d.name not in undecided])
    coverage = Coverage(
        entry, status, reason, cleared, undecided, tuple(visit.rules_met), isinstance(cause, InternalError)
    )
    return coverage, list(visit.sightings.values())


def require_search(options: Options) -> None:
    """Refuse options under which nothing could be found."""
    if not chosen(options):
        raise BadInput("every detector that was chosen is also skipped, so none would run")
    if options.bound < 1:
        raise BadInput("the detectors need a bound of at least 1")


def _assumptions(options: Options, choices: Sequence[Coverage], left_out: list[str]) -> tuple[str, ...]:
    lines = [
        f"lists and maps have at most {options.bound} items",
        "input numbers are at most 10^12, and times lie between 1970 and 2200",
        "an interface has the implementations in these packages, or with none an arbitrary one",
    ]
    if left_out:
        lines.append(f"without --all-packages, the detectors leave out choices of {', '.join(left_out)}")
    if crowded := [str(choice.entry) for choice in choices if choice.reason.startswith(_IN_LINE_UPS)]:
        lines.append(f"implementations of interfaces are taken a few at a time in {', '.join(crowded)}")
    if unreached := [str(choice.entry) for choice in choices if choice.reason.endswith(_NO_RUN)]:
        lines.append(f"no run within the bound succeeds in {', '.join(unreached)}")
    return tuple(lines)


def analyze(plan: GuessingPlan, options: Options = Options(), mapper: Mapper = here) -> Analysis:  # noqa: B008
    require_search(options)
    plan.prepare()
    roots = scope.roots(plan, options)
    entries = scope.searchable(plan)
    if not scope.demanded(plan):
        entries = list(dict.fromkeys([*roots, *[entry for entry in plan.rules if entry in entries]]))
    is_root = set(roots).__contains__
    tasks = [(entry, options, is_root(entry)) for entry in entries]
    results: list[tuple[Coverage, list[Sighting]]] = [
        (Coverage(entry, "incomplete", LOST.message), []) if isinstance(result, Lost) else result
        for entry, result in zip(
            entries, mapper(plan, _analyze_choice, tasks, "Analysing choices"), strict=True
        )
    ]
    rank = [RULE, *[detector.name for detector in chosen(options)]]
    findings = one_for_each_cause([each for _, sightings in results for each in sightings])
    findings.sort(key=lambda f: (SEVERITIES.index(f.severity), rank.index(f.detector), str(f.entry), f.id))
    faults = [coverage.reason for coverage, _ in results if coverage.is_internal_error]
    choices = tuple([coverage for coverage, _ in results])
    return Analysis(
        choices,
        tuple(findings),
        _assumptions(options, choices, scope.left_out(plan, roots)),
        tuple(scope.lacking(plan, choices)),
        tuple(dict.fromkeys([*map(str, plan.session.faults.values()), *faults])),
    )


def reproduces(
    plan: GuessingPlan,
    name: str,
    scenario: Json,
    options: Options = Options(),  # noqa: B008
    key: str | None = None,
) -> bool:
    """Whether a scenario, run on these packages, shows what a detector looks for; with `key`, that finding.

    It raises `BadInput` if the scenario does not fit them, and `Unsupported` if the choice cannot be read.
    """
    entry = entry_of(plan.world, scenario["commands"][0])
    if starts_from_forbidden_contract(plan_for(plan, scenario).session.program, scenario):
        return False
    if name == RULE:
        claims = (
            plan.rules.get(entry, []) if key is None else [c for c in plan.claims(entry) if c.name == key]
        )
        return any(refutes(plan, claim, scenario, granted_for(plan, claim)) for claim in claims)
    (detector,) = chosen(Options(enable=(name,)))
    line_ups, assumed = _line_ups(plan, options, entry), assumed_for(plan, detector, entry)
    line_ups[0].session.summary(entry, 1)
    for bound, facts in product(range(1, options.bound + 1), line_ups):
        if probe := facts.probe_at(entry, bound):
            suspicions = (
                each for each in suspicions_of(detector, probe) if key in (None, each.key, each.full_key())
            )
            if any(bears_out(plan, each, assumed, scenario) for each in suspicions):
                return True
    return False
