"""Running the detectors over every choice in scope, and keeping one finding for each cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256

from certs.pools import pool_cache
from certs.terms import not_, subterms
from damlsec.claims.claim import Assumption, Claim
from damlsec.detectors.evidence import bears_out, demonstrate
from damlsec.detectors.facts import Facts
from damlsec.detectors.findings import SEVERITIES, Analysis, Coverage, Finding, Options
from damlsec.detectors.probes import Probe
from damlsec.detectors.registry import chosen, detectors
from damlsec.detectors.suspicions import Detector, Suspicion
from damlsec.detectors.triage import Trait, traits
from damlsec.engine.codec import Json
from damlsec.engine.core.effects import Exercise
from damlsec.engine.core.failures import Cause
from damlsec.engine.eval.program import evaluating
from damlsec.engine.limits import Unsupported
from damlsec.engine.scenarios import entry_of
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.origins import Item, origin_of
from damlsec.engine.values.sequences import leaves
from damlsec.errors import BadInput
from damlsec.lf.syntax import Location
from damlsec.lf.world import CREATE, Entry
from damlsec.parallel.mapping import LOST, Lost, Mapper, here
from damlsec.prover.attempts import Attempt, Limits
from damlsec.prover.runs.search import Found, Undecided
from damlsec.verification.judging import granted_for, refutes
from damlsec.verification.plan import Plan

RULE = "rule"
_MOST_TERMS_TO_GO_ON = 2_000


@dataclass(slots=True)
class _Sighting:
    """`through` are the choices that the counterexample's choice may exercise."""

    finding: Finding
    cause: str
    through: frozenset[Entry] = frozenset()
    size: int = 0


@dataclass(slots=True)
class _Visit:
    """What one choice has shown so far."""

    sightings: dict[tuple[str, str], _Sighting] = field(default_factory=dict)
    undecided: dict[str, None] = field(default_factory=dict)


@pool_cache
def _facts_of(plan: Plan, options: Options) -> Facts:
    return Facts(plan, options)


def _fingerprint(plan: Plan, name: str, entry: Entry, key: str) -> str:
    package = plan.world.package(entry.template.package).name or ""
    return sha256(
        "\0".join([name, package, str(entry), str(entry.interface or ""), key]).encode()
    ).hexdigest()[:12]


def _definition(plan: Plan, entry: Entry) -> Location | None:
    world = plan.world
    if entry.template not in world.templates:
        return None
    template = world.template(entry.template)
    is_own = entry.choice != CREATE and entry.interface is None
    return (is_own and world.choice(entry).location) or template.location


def _assumed(plan: Plan, detector: Detector, entry: Entry) -> list[Assumption]:
    """The user's waivers and invariants."""
    name = detector.claim or detector.name
    return granted_for(plan, Claim(name, name, entry, False, lambda *_: True))


def _suspicions(detector: Detector, probe: Probe) -> Iterator[Suspicion]:
    with naming(f"{detector.name}/"), evaluating():
        yield from detector.suspect(probe)


def _run_detector(detector: Detector, probe: Probe, visit: _Visit) -> None:
    plan, entry = probe.facts.plan, probe.entry
    assumed = _assumed(plan, detector, entry)
    for suspicion in _suspicions(detector, probe):
        key = detector.name, suspicion.key
        if key not in visit.sightings and (shown := demonstrate(probe, suspicion, assumed)):
            id_ = _fingerprint(plan, detector.name, entry, suspicion.key)
            location = suspicion.location or _definition(plan, entry)
            said = suspicion.message, suspicion.property
            finding = Finding(
                id_, detector.name, suspicion.severity, entry, *said, location, detector.fix, *shown
            )
            exercises = [node for node in probe.nodes if type(node) is Exercise]
            through = frozenset(
                Entry(t, n.choice, n.interface) for n in exercises if (t := n.contract.template)
            )
            visit.sightings[key] = _Sighting(finding, suspicion.cause, through - {entry}, len(probe.nodes))


def _run_rule(plan: Plan, options: Options, claim: Claim, visit: _Visit) -> None:
    limits = Limits(options.bound, options.seconds, options.solvers)
    attempt = Attempt(plan, claim, plan.session.summary(claim.entry, 1), limits)
    for bound in range(1, options.bound + 1):
        run = attempt.counterexample(bound)
        if isinstance(run, Undecided):
            visit.undecided[claim.name] = None
        elif isinstance(run, Found):
            finding = Finding(
                *(_fingerprint(plan, RULE, claim.entry, claim.name), RULE, "error", claim.entry),
                *(f"The rule {claim.name} is broken.", claim.text, _definition(plan, claim.entry)),
                *("Change the choice so that the rule holds, or correct the rule.", run.scenario),
            )
            visit.sightings[RULE, claim.identity] = _Sighting(finding, "")
            visit.undecided.pop(claim.name, None)
            return


def _has_lists(probe: Probe) -> bool:
    """Whether a longer list could make a difference to any run."""
    failures = [guard for guard, _ in probe.summary.guarded_failures()]
    terms = [*probe.terms, *subterms([not_(probe.summary.loaded), *failures])]
    return any(isinstance(step, Item) for term in terms for step in origin_of(term).path)


def _gap(probe: Probe) -> str:
    """Why nothing is known of the successful runs, if the packages lack an implementation."""
    if probe.summary.success is False or probe.cannot(True):
        world, facts = probe.world, probe.facts
        if lacking := facts.unimplemented(probe.entry):
            return f"no package implements {world.exact_name(lacking[0])}; give one with --with"
    return ""


def _examine(facts: Facts, entry: Entry, wanted: list[Detector], visit: _Visit) -> tuple[str, str]:
    """Short lists come first. Gives the choice's status, and the reason for it."""
    reached, gap, succeeds = 0, "", False
    for bound in range(1, facts.options.bound + 1):
        try:
            summary = facts.session.summary(entry, bound)
        except Unsupported as reason:
            if not reached:
                raise
            return "bounded", f"lists and maps of up to {reached}; beyond that {reason.message}"
        if summary.this is None:
            continue
        probe = Probe(facts, summary)
        is_cut = any(failure.cause is Cause.BOUND for failure in leaves(summary.failures))
        is_whole = not is_cut and not _has_lists(probe)
        probe.is_last |= is_whole and facts.options.triage
        unsure = []
        for detector in wanted:
            doubts = probe.doubts
            _run_detector(detector, probe, visit)
            unsure += [detector.name] * (probe.doubts > doubts)
        if not reached:
            visit.undecided |= dict.fromkeys(unsure)
        elif unsure:
            return "bounded", f"lists and maps of up to {bound}, but {reached} for {', '.join(unsure)}"
        reached, gap = bound, _gap(probe) if probe.is_last else ""
        succeeds = succeeds or not probe.cannot(True)
        if probe.is_last and is_whole and not gap:
            return "complete", ""
        if probe.is_last:
            break
        if len(probe.terms) > _MOST_TERMS_TO_GO_ON and probe.can(True):
            return "bounded", f"lists and maps of up to {bound}, since the choice is large"
    if gap:
        return "incomplete", gap
    return (
        "bounded",
        f"lists and maps of up to {facts.options.bound}{'' if succeeds else '; no such run succeeds'}",
    )


def _analyze_choice(plan: Plan, task: tuple[Entry, Options]) -> tuple[Coverage, list[_Sighting]]:
    entry, options = task
    facts, visit, status, reason = _facts_of(plan, options), _Visit(), "complete", ""
    every = chosen(options) if entry.template in plan.world.templates else []
    has = traits(plan.session.program, entry) if every else Trait(0)
    if not options.triage and entry.choice != CREATE:
        has = ~Trait(0)
    elif every and entry.choice != CREATE and facts.is_plain_archive(entry):
        has = Trait(0)
    wanted = [detector for detector in every if detector.needs in has]
    try:
        if wanted:
            status, reason = _examine(facts, entry, wanted, visit)
        for claim in plan.rules.get(entry, ()):
            _run_rule(plan, options, claim, visit)
            if not wanted:
                status, reason = "bounded", f"lists and maps of up to {options.bound}"
    except Exception as failure:  # Ill-typed code can trip a detector, which costs one choice.
        if isinstance(failure, BadInput):
            raise
        status, reason = (
            "incomplete",
            f"{failure}" if isinstance(failure, Unsupported) else f"a detector failed: {failure!r:.200}",
        )
        visit.undecided |= dict.fromkeys([detector.name for detector in wanted])
    found = {name for name, _ in visit.sightings}
    undecided = tuple([name for name in visit.undecided if name not in found])
    if undecided and status != "incomplete":
        status, reason = "incomplete", f"the provers could not decide {', '.join(undecided)}"
    cleared = tuple([d.name for d in every if d.name not in found and d.name not in undecided])
    return Coverage(entry, status, reason, cleared, undecided), list(visit.sightings.values())  # type: ignore[arg-type]


def _one_for_each_cause(sightings: list[_Sighting]) -> list[Finding]:
    """A cause is reported at the innermost choice that has it, and then at the most called."""
    groups: dict[tuple[str, str], list[_Sighting]] = {}
    for each in sightings:
        groups.setdefault((each.finding.detector, each.cause or each.finding.id), []).append(each)
    findings = []
    for group in groups.values():
        entries = list(dict.fromkeys([each.finding.entry for each in group]))
        calls = Counter([entry for each in group for entry in each.through])
        best = min(group, key=lambda s: (not s.through.isdisjoint(entries), -calls[s.finding.entry], -s.size))
        findings.append(replace(best.finding, also=tuple([e for e in entries if e != best.finding.entry])))
    return findings


def analyze(plan: Plan, options: Options = Options(), mapper: Mapper = here) -> Analysis:  # noqa: B008
    rank = [RULE, *[detector.name for detector in chosen(options)]]
    plan.prepare()
    roots = {plan.world.main.id, *options.packages}
    entries = [
        e for e in plan.subjects if options.all_packages or e.template.package in roots or e in plan.rules
    ]
    results = list(
        mapper(plan, _analyze_choice, [(entry, options) for entry in entries], "Analysing choices")
    )
    results = [
        (Coverage(entry, "incomplete", LOST.message), []) if isinstance(result, Lost) else result
        for entry, result in zip(entries, results, strict=True)
    ]
    findings = _one_for_each_cause([each for _, sightings in results for each in sightings])
    findings.sort(key=lambda f: (SEVERITIES.index(f.severity), rank.index(f.detector), str(f.entry), f.id))
    assumptions = (
        f"lists and maps have at most {options.bound} items",
        "input numbers are at most 10^12, and times lie between 1970 and 2200",
        "an interface has no implementations but those in these packages",
    )
    return Analysis(tuple([coverage for coverage, _ in results]), tuple(findings), assumptions)


def reproduces(plan: Plan, name: str, scenario: Json, options: Options = Options()) -> bool:  # noqa: B008
    """Whether a scenario, run on these packages, shows something that a detector looks for."""
    try:
        entry = entry_of(plan.world, scenario["commands"][0])
        if name == RULE:
            return any(refutes(plan, c, scenario, granted_for(plan, c)) for c in plan.rules.get(entry, ()))
        (detector,) = chosen(Options(enable=(name,)))
        facts, assumed = _facts_of(plan, options), _assumed(plan, detector, entry)
        for probe in (p for bound in range(1, options.bound + 1) for p in facts.probes([entry], bound)):
            if any(bears_out(plan, each, assumed, scenario) for each in _suspicions(detector, probe)):
                return True
    except (BadInput, Unsupported, LookupError, TypeError):
        if name != RULE and name not in detectors():
            raise
    return False
