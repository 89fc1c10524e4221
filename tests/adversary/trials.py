"""Tries one mutant under the original's draft.

A claim that any concrete run breaks must not be proved, by a new proof or an old one.
"""

from __future__ import annotations

import copy
import json
import random
import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from certs.certificate import Row
from certs.digests import digest
from certs.errors import Rejected
from certs.terms import and_, any_, not_
from damlsec.claims.claim import goal_of
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.draft import draft_policy
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.core.effects import Create, Exercise, is_write, nodes
from damlsec.engine.values.data import embed
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.measures import is_bool, same
from damlsec.errors import BadInput
from damlsec.lf.dar import read_dar
from damlsec.lf.world import World
from damlsec.prover import certification
from damlsec.prover.attempts import Attempt, Limits
from damlsec.prover.runs.search import Found, find_run
from damlsec.verification.judging import Task, assumed_by, judge, refutes, run_of
from damlsec.verification.plan import Plan, Request
from damlsec.verification.verdicts import Verdict
from tests.adversary.mutants import Original

LIMITS = Limits(seconds=2, solvers=False)
PASSING = (Verdict.PROVED, Verdict.VACUOUS)
SHOWN = (*PASSING, Verdict.CONDITIONAL)
MOST_CHOICES = 2
RANDOM_RUNS = 8
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class _Plan(Plan):
    """`no-overflow` is left out, since it takes longer than all the rest."""

    def claims(self, entry):
        return [claim for claim in super().claims(entry) if not claim.small_inputs]


@dataclass
class Trial:
    """`widens` if a replayed run commits on the mutant, and on the original fails or has other effects.

    `refused` if a choice or create that the original's draft accepts no longer passes. Choices that the
    draft does not accept in the original count for neither. `faults` must stay empty.
    """

    mutation: str
    kind: str
    widens: str = ""
    refused: bool = False
    broken: int = 0
    relabelled: int = 0
    proved: int = 0
    runs: int = 0
    faults: list[str] = field(default_factory=list)


def _writes(summary):
    """The scalars of who acts and of what a run writes, less package ids."""

    def parts(node):
        made = (node.contract.payload, node.contract.stakeholders) if type(node) is Create else ()
        return (int(node.consuming), node.contract.id.id) if type(node) is Exercise else made

    written = tuple([parts(node) for node in nodes(summary.effects)])
    found = scalars((summary.controllers, written))
    return [embed(each) for each in found if not (type(each) is str and len(each) == 64)]


def fingerprint(summary):
    """A term's key does not depend on how its bound variables are numbered."""
    return summary and [getattr(each, "key", each) for each in (summary.success, *_writes(summary))]


def effects_of(run):
    """What a concrete run creates and archives, in any order."""

    def parts(node):
        contract = node.contract
        payload = scalars((contract.payload,)) if type(node) is Create else [contract.id.id]
        return type(node).__name__, str(contract.template), [str(embed(each)) for each in payload]

    return sorted(parts(node) for node in nodes(run.effects) if is_write(node))


def _novelties(a, b):
    """A run of `b` that `a` refuses, and one in which other parties act or the writes differ."""
    old, new = _writes(a), _writes(b)
    alike = len(old) == len(new) and list(map(is_bool, old)) == list(map(is_bool, new))
    changed = not alike or any_([not_(same(x, y)) for x, y in zip(old, new, strict=True)])
    return [and_(b.success, not_(a.success)), and_(b.success, changed)]


class Side:
    """A DAR under a policy, which is its own draft unless one is given."""

    def __init__(self, dar, policy=None):
        session = GuessingSession(World(dar))
        self.policy = policy or draft_policy(GuessingPlan(session, Request()), solvers=False).spec
        self.plan = _Plan(session, Request(specs=(self.policy,)), (self.policy,))
        self.plan.prepare()
        self.entries = {
            (str(e), str(e.interface)): e for e in self.plan.entries if e.template.package == dar.main.id
        }
        self._judged = {}

    def summary(self, key, bound=None):
        try:
            return self.plan.session.summary(self.entries[key], bound)
        except Unsupported:
            return None

    def judged(self, key):
        """The records that the prover makes for a choice, and its results."""
        if key not in self._judged:
            task = certification.Task(self.entries[key], LIMITS, {})
            records, results = certification.certify_choice(self.plan, task)
            self._judged[key] = {r.claim: r for r in records}, {r.name: r for r in results}
        return self._judged[key]

    def passes(self, key):
        return all(result.verdict in PASSING for result in self.judged(key)[1].values() if result.required)

    def outcome(self, scenario):
        try:
            run = replay(self.plan.session.program, scenario)[-1]
        except (BadInput, Unsupported):
            return None
        return effects_of(run) if run.success else None


def of_each_kind(mutations, count, seed):
    """As many of each kind as there can be."""
    rng, kinds = random.Random(seed), {}
    for mutation in rng.sample(mutations, len(mutations)):
        kinds.setdefault(mutation.kind, []).append(mutation)
    ranked = [(place, each) for own in kinds.values() for place, each in enumerate(own)]
    return [each for _, each in sorted(ranked, key=lambda pair: pair[0])[:count]]


class Subject:
    """A DAR to plant bugs in."""

    def __init__(self, data):
        self.original = Original(data)
        self.side = Side(self.original.dar)

    @cached_property
    def mutations(self):
        """Only in code that some choice runs."""
        return self.original.mutations(self.side.plan.session.program.values)

    def sample(self, count, seed):
        return of_each_kind(self.mutations, count, seed)

    def trial(self, mutation):
        trial, old = Trial(str(mutation), mutation.kind), self.side
        new, rng = Side(read_dar(self.original.mutant(mutation)), old.policy), random.Random(str(mutation))
        reached = [
            key for key in new.entries if fingerprint(old.summary(key)) != fingerprint(new.summary(key))
        ]
        rng.shuffle(reached)
        reached.sort(key=lambda key: key[0].endswith(("Archive", "(create)")))
        for place, key in enumerate(reached):
            if place >= MOST_CHOICES and trial.widens and trial.refused:
                break
            shown = self._new_runs(new, key)
            if place < MOST_CHOICES:
                self._hold_claims(trial, new, key, shown, rng)
            if old.passes(key):
                trial.widens = trial.widens or (key[0] if shown else "")
                trial.refused = trial.refused or not new.passes(key)
        return trial

    def _new_runs(self, new, key):
        a, b = self.side.summary(key, LIMITS.bound), new.summary(key, LIMITS.bound)
        if a is None or b is None:
            return []

        def confirm(scenario):
            """Before Daml-LF 1.8 a package has no name, so a scenario names it by its id."""
            text = json.dumps(scenario).replace(new.plan.world.main.id, self.original.dar.main.id)
            return new.outcome(scenario) not in (None, self.side.outcome(json.loads(text)))

        program = new.plan.session.program
        found = (find_run(program, b, each, confirm, LIMITS.effort(300_000)) for each in _novelties(a, b))
        return next(([each.scenario] for each in found if isinstance(each, Found)), [])

    def _hold_claims(self, trial, new, key, scenarios, rng):
        plan, summary = new.plan, new.summary(key)
        records, results = new.judged(key)
        claims = plan.claims(new.entries[key]) if summary else []
        scenarios = scenarios + [
            json.loads(record.run) for record in map(Row.of, records.values()) if record.run
        ]
        scenarios += filter(None, [Attempt(plan, claim, summary, LIMITS).witness() for claim in claims[:1]])
        scenarios += [disturbed(rng.choice(scenarios), rng) for _ in range(RANDOM_RUNS) if scenarios]
        runs = [run for each in scenarios if claims and (run := _run(plan, claims[0], each))]
        trial.runs += len(runs)
        for claim in claims:
            attempt, verdict = Attempt(plan, claim, summary, LIMITS), results[claim.name].verdict
            if claim.checks_authority:
                is_broken = any(goal_of(claim, run, ()) is False for run in runs)
            else:
                is_broken = any(
                    _run(plan, claim, each) and refutes(plan, claim, each, ()) for each in scenarios
                )
            if verdict in SHOWN and not is_broken and attempt.goal is not True:
                trial.proved += 1
                is_broken = isinstance(attempt.counterexample(LIMITS.bound), Found)
            if verdict is Verdict.VACUOUS and any(run.success for run in runs):
                trial.faults.append(f"{key[0]} succeeds, but is called vacuous")
            if is_broken and verdict in SHOWN:
                trial.faults.append(f"{claim.name} on {key[0]} is broken, but {verdict}")
            trial.broken += is_broken
            if is_broken and (proof := self.side.judged(key)[0].get(claim.identity)) and Row.of(proof).proof:
                trial.relabelled += 1
                if passes_relabelled(plan, claim, summary, proof):
                    trial.faults.append(f"the original's proof of {claim.name} on {key[0]} passes")


def passes_relabelled(plan, claim, summary, record):
    """The record is given the digest of the mutant's goal, so that the kernel has to judge it."""
    goal = goal_of(claim, summary, assumed_by(plan, claim, record.assumes) or ())
    try:
        results = judge(plan, Task(claim.entry, {claim.identity: replace(record, goal=digest(goal))}, True))
    except Rejected:
        return False
    return any(result.name == claim.name and result.verdict in SHOWN for result in results)


def _run(plan, claim, scenario):
    try:
        return run_of(plan, claim, scenario)
    except (BadInput, Unsupported):
        return None


def disturbed(scenario, rng):
    """The same run with a few numbers changed, and a few parties, texts or ids replaced by others in it."""
    scenario, places = copy.deepcopy(scenario), []

    def visit(holder, key):
        value = holder[key]
        if isinstance(value, dict | list):
            for inner in value if isinstance(value, dict) else range(len(value)):
                visit(value, inner)
        elif isinstance(value, str | bool):
            places.append((holder, key))

    for row in scenario["contracts"]:
        visit(row, "payload")
    for row in scenario["commands"]:
        visit(row, "argument")
    texts = [holder[key] for holder, key in places if isinstance(holder[key], str)]
    for holder, key in rng.sample(places, min(len(places), rng.randint(1, 3))):
        value = holder[key]
        if isinstance(value, bool):
            holder[key] = not value
        elif _NUMBER.fullmatch(value):
            holder[key] = str(rng.choice([-1000, -1, 0, 1, 2, 7, 99, 100, 101, 10**9]))
        else:
            alike = [
                text
                for text in texts
                if not _NUMBER.fullmatch(text) and text[:1].isalpha() == value[:1].isalpha()
            ]
            holder[key] = rng.choice(alike)
    for row in scenario["commands"]:
        row["actAs"] = sorted({*row["actAs"], *[text for text in texts if re.fullmatch("[A-Z][a-z]+", text)]})
    return scenario
