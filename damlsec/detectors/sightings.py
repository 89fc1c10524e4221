"""From what a choice is suspected of to findings: each with its history, and one for each cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256

from damlsec.claims.builtin import BUILT_INS
from damlsec.claims.claim import Assumption, Claim
from damlsec.detectors.evidence import demonstrate
from damlsec.detectors.findings import SEVERITIES, Finding, Options
from damlsec.detectors.probes import Probe
from damlsec.detectors.stand_ins import home_of
from damlsec.detectors.suspicions import Detector, Suspicion
from damlsec.drafting.session import GuessingPlan
from damlsec.engine.core.effects import Exercise
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.fresh import naming
from damlsec.histories.actors import History, NoHistory
from damlsec.histories.reach import find_history
from damlsec.histories.violations import history_of_violation
from damlsec.lf.syntax import Location
from damlsec.lf.world import CREATE, Entry
from damlsec.prover.attempts import Attempt, Limits
from damlsec.prover.runs.search import Found, Undecided
from damlsec.verification.judging import granted_for

RULE = "rule"
Key = tuple[str, str]
"""A detector's name, and the key of its suspicion."""
Reach = Callable[[], History | NoHistory]


@dataclass(frozen=True, slots=True)
class Sighting:
    """`through` are the choices that the counterexample's choice may exercise."""

    finding: Finding
    cause: str
    through: frozenset[Entry] = frozenset()
    size: int = 0


def _fingerprint(plan: GuessingPlan, name: str, entry: Entry, key: str) -> str:
    package = plan.world.package(entry.template.package).name or ""
    return sha256(
        "\0".join([name, package, str(entry), str(entry.interface or ""), key]).encode()
    ).hexdigest()[:12]


def _definition(plan: GuessingPlan, entry: Entry) -> Location | None:
    world = plan.world
    if entry.template not in world.templates:
        return None
    template = world.template(entry.template)
    is_own = entry.choice != CREATE and entry.interface is None
    return (is_own and world.choice(entry).location) or template.location


def assumed_for(plan: GuessingPlan, detector: Detector, entry: Entry) -> list[Assumption]:
    """The user's waivers and invariants."""
    name = detector.claim or detector.name
    return granted_for(plan, Claim(name, name, entry, False, lambda *_: True))


def suspicions_of(detector: Detector, probe: Probe) -> Iterator[Suspicion]:
    with naming(f"{detector.name}/"), evaluating(probe.summary.world):
        yield from detector.suspect(probe)


def broken_message(name: str) -> str:
    return f"The {'claim' if name in BUILT_INS else 'rule'} {name} is broken."


def _exercised(probe: Probe) -> frozenset[Entry]:
    exercises = [node for node in probe.nodes if type(node) is Exercise]
    entries = {Entry(t, node.choice, node.interface) for node in exercises if (t := node.contract.template)}
    return frozenset(entries - {probe.entry})


def _sight(detector: Detector, probe: Probe, suspicion: Suspicion) -> tuple[Sighting, Reach] | None:
    plan, entry, on = probe.facts.plan, probe.entry, suspicion.on or probe
    shown = demonstrate(on, suspicion, assumed_for(plan, detector, entry))
    if shown is None:
        return None
    sought, fields = shown
    finding = Finding(
        id=_fingerprint(plan, detector.name, entry, suspicion.key),
        detector=detector.name,
        severity=suspicion.severity,
        entry=entry,
        message=suspicion.message,
        property=suspicion.property,
        location=suspicion.location or _definition(home_of(plan), entry),
        fix=suspicion.fix or detector.fix,
        scenario=sought.scenario,
        fields=fields,
        key=suspicion.key,
    )
    reach = partial(find_history, on.facts.session, sought, probe.facts.options.bound)
    return Sighting(finding, suspicion.cause, _exercised(probe), len(probe.nodes)), reach


def _with_history(sighting: Sighting, reach: Reach) -> Sighting:
    """A rule speaks of every contract, so it is no less broken if no history reaches the run."""
    finding = sighting.finding
    if finding.severity == "note":
        return sighting
    found = reach()
    if isinstance(found, History):
        return replace(sighting, finding=replace(finding, history=found))
    severity = "note" if found == "unreachable" and finding.detector != RULE else finding.severity
    return replace(sighting, finding=replace(finding, no_history=found, severity=severity))


@dataclass(slots=True)
class Visit:
    """What one choice has shown so far."""

    sightings: dict[Key, Sighting] = field(default_factory=dict)
    undecided: dict[str, None] = field(default_factory=dict)
    rules_met: list[str] = field(default_factory=list)
    _reaches: dict[Key, Reach] = field(default_factory=dict)
    _aspects: dict[Key, str] = field(default_factory=dict)
    _others: dict[Key, list[tuple[Detector, Probe, Suspicion]]] = field(default_factory=dict)
    """Later suspicions with a sighting's key. They are tried only if no history reaches it."""

    def run_detector(self, detector: Detector, probe: Probe) -> None:
        for suspicion in suspicions_of(detector, probe):
            first = self._aspects.get((detector.name, suspicion.key), suspicion.aspect)
            if suspicion.aspect not in ("", first) and first and suspicion.severity != "note":
                suspicion = replace(suspicion, key=suspicion.full_key())
            key = detector.name, suspicion.key
            known = self.sightings[key].finding.severity if key in self.sightings else None
            if known and (known != "note" or suspicion.severity == "note"):
                self._others.setdefault(key, []).append((detector, probe, suspicion))
            elif found := _sight(detector, probe, suspicion):
                self.sightings[key], self._reaches[key] = found
                if suspicion.severity != "note":
                    self._aspects[key] = suspicion.aspect

    def run_claim(self, plan: GuessingPlan, options: Options, claim: Claim) -> None:
        """Search for a run that breaks a rule, or a built-in claim that was asked for."""
        limits = Limits(options.bound, options.seconds, options.solvers)
        attempt = Attempt(plan, claim, plan.session.summary(claim.entry, 1), limits)
        for bound in range(1, options.bound + 1):
            run = attempt.counterexample(bound)
            if isinstance(run, Undecided):
                self.undecided[claim.name] = None
            elif isinstance(run, Found):
                key = RULE, claim.identity
                self.sightings[key] = Sighting(_broken(plan, claim, run), "")
                self._reaches[key] = partial(
                    history_of_violation, plan.session, plan, claim, run.scenario, options.bound
                )
                self.undecided.pop(claim.name, None)
                self.rules_met.append(claim.name)
                return
        if claim.required and claim.name not in BUILT_INS and attempt.witness() is not None:
            self.rules_met.append(claim.name)

    def find_histories(self) -> None:
        """This comes last, so that it cannot cost a finding."""
        for key, reach in self._reaches.items():
            first = _with_history(self.sightings[key], reach)
            is_unreachable = first.finding.no_history == "unreachable"
            self.sightings[key] = (is_unreachable and self._other_way(key)) or first

    def _other_way(self, key: Key) -> Sighting | None:
        """A sighting of the same bug that may be reached, as with a longer list."""
        for detector, probe, suspicion in self._others.get(key, ()):
            found = suspicion.severity != "note" and _sight(detector, probe, suspicion)
            if found and (other := _with_history(*found)).finding.severity != "note":
                return other
        return None


def _broken(plan: GuessingPlan, claim: Claim, run: Found) -> Finding:
    return Finding(
        id=_fingerprint(plan, RULE, claim.entry, claim.name),
        detector=RULE,
        severity="error",
        entry=claim.entry,
        message=broken_message(claim.name),
        property=claim.text,
        location=_definition(plan, claim.entry),
        fix="Change the choice so that the rule holds, or correct the rule.",
        scenario=run.scenario,
        key=claim.name,
    )


def _as_one(group: list[Sighting]) -> Finding:
    """A cause is reported where it is gravest, at the innermost such choice, and then at the most called."""
    entries = dict.fromkeys([each.finding.entry for each in group])
    calls = Counter([entry for each in group for entry in each.through])
    innermost = {each.finding.entry for each in group if each.through.isdisjoint(entries)}

    def place(each: Sighting) -> tuple[int, bool, int, int]:
        entry = each.finding.entry
        return SEVERITIES.index(each.finding.severity), entry not in innermost, -calls[entry], -each.size

    best = min(group, key=place).finding
    also = [entry for entry in entries if entry != best.entry]
    return replace(best, also=tuple(also), repeated_in=tuple([each for each in also if each in innermost]))


def one_for_each_cause(sightings: list[Sighting]) -> list[Finding]:
    groups: dict[Key, list[Sighting]] = {}
    for each in sightings:
        groups.setdefault((each.finding.detector, each.cause or each.finding.id), []).append(each)
    return [_as_one(group) for group in groups.values()]
