"""Plants bugs that break a given policy: `python -m tests.adversary.by_hand SPEC DAR_PREFIX [--count N]`.

A mutant counts if a replayed run breaks a required claim of a choice that runs the changed code. That claim
must then be proved neither by the prover nor by the original's proof.
"""

import argparse
import json
import random
import re
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from certs.certificate import Proof
from certs.terms import and_
from damlsec.calls import call
from damlsec.claims.session import Session
from damlsec.claims.specs.files import load_specs
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.core.effects import Unknown, is_write, nodes
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.sequences import any_of, has_repeat
from damlsec.errors import BadInput
from damlsec.host import on_large_stack
from damlsec.lf.dar import read_dar
from damlsec.lf.pretty import demangle
from damlsec.lf.world import World
from damlsec.prover.attempts import THOROUGH, Attempt, Limits
from damlsec.prover.runs.search import Found, find_run
from damlsec.verification.judging import refutes
from damlsec.verification.plan import Plan, Request
from tests.adversary.mutants import Original
from tests.adversary.trials import effects_of, of_each_kind, passes_relabelled
from tests.support.corpus import corpus_entry, corpus_folder

LIMITS = Limits(bound=1, seconds=60, solvers=False)
STEPS = 2_000_000
NEED_NEW_RUNS = ("guard", "controller")


def _outcome(session, scenario):
    try:
        run = replay(session.program, scenario)[-1]
    except (BadInput, Unsupported):
        return None
    return effects_of(run) if run.success else None


def _kind_of(node):
    return type(node) is not Unknown and is_write(node) and (type(node), node.contract.template)


class Choice:
    """One of the original's: the code that it runs, and a run for each sort of thing that it writes."""

    def __init__(self, plan, entry, given=None):
        self.plan, self.entry, self._session = plan, entry, Session(plan.world)
        self.has_loop = has_repeat(self._session.summary(entry).actions)
        self.code = {demangle(str(name)) for name in self._session.program.values}
        self.code.add(f"{entry.template}.{entry.choice}")
        self._given, self._proofs = given, {}

    @cached_property
    def runs(self):
        if self._given:
            return [(run, _outcome(self._session, run)) for run in self._given]
        summary, found = self._session.summary(self.entry, LIMITS.bound), {}
        for kind in dict.fromkeys(filter(None, map(_kind_of, nodes(summary.effects)))):
            wanted = and_(summary.success, any_of(summary.actions, lambda node, k=kind: _kind_of(node) == k))
            run = find_run(
                self._session.program,
                summary,
                wanted,
                lambda s: bool(_outcome(self._session, s)),
                LIMITS.effort(),
            )
            if isinstance(run, Found):
                found[json.dumps(run.scenario)] = run.scenario, _outcome(self._session, run.scenario)
        return list(found.values())

    def proof(self, name):
        if name not in self._proofs:
            claim = next(claim for claim in self.plan.claims(self.entry) if claim.name == name)
            attempt = Attempt(self.plan, claim, self.plan.summary(claim), LIMITS)
            self._proofs[name] = attempt.prove(attempt.assumptions(), THOROUGH)
        return self._proofs[name]


@dataclass
class Breach:
    """`accepted_by` must stay empty."""

    claim: str
    choice: str
    accepted_by: str


class Subject:
    """With `runs`, those serve in place of the ones that a search finds, and only their choices are tried."""

    def __init__(self, data, specs, runs=()):
        self.original, self._request = Original(data), Request(specs=specs)
        plan = Plan(Session(World(self.original.dar)), self._request)
        named = [entry for entry in plan.entries if plan.policy.names_choice(entry)]
        given = {}
        for run in runs:
            given.setdefault(replay(plan.session.program, run)[-1].entry, []).append(run)
        self.choices = [Choice(plan, entry, given.get(entry)) for entry in given or named]
        code = set().union(*[choice.code for choice in self.choices])
        values = {name for name in self.original.dar.main.values if demangle(str(name)) in code}
        self.mutations = [each for each in self.original.mutations(values) if each.where in code]

    def breach(self, mutation):
        """On one of the choices that run the changed code. None if no run is found that breaks the policy."""
        choice = random.Random(str(mutation)).choice([c for c in self.choices if mutation.where in c.code])
        session = Session(World(read_dar(self.original.mutant(mutation))))
        runs = [run for run, outcome in choice.runs if _outcome(session, run) not in (None, outcome)]
        may_search = mutation.kind in NEED_NEW_RUNS and not choice.has_loop
        if not runs and not may_search:
            return None
        plan = Plan(session, self._request)
        entry = next(each for each in plan.entries if plan.label(each) == choice.plan.label(choice.entry))
        for claim in [each for each in plan.claims(entry) if each.required and not each.follows_from]:
            is_broken = any(refutes(plan, claim, run, ()) for run in runs)
            if is_broken or may_search:
                attempt = Attempt(plan, claim, plan.summary(claim), LIMITS)
                if is_broken or isinstance(attempt.counterexample(LIMITS.bound), Found):
                    return Breach(claim.name, str(entry), self._accepted_by(attempt, choice))
        return None

    def _accepted_by(self, attempt, choice):
        if isinstance(attempt.prove(attempt.assumptions(), STEPS), Proof):
            return "the prover"
        old = choice.proof(attempt.claim.name)
        passes = isinstance(old, Proof) and passes_relabelled(
            attempt.plan, attempt.claim, attempt.summary, old
        )
        return "the original's proof" if passes else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec")
    parser.add_argument("dar")
    parser.add_argument("--count", type=int, default=100, help="mutants that break the policy")
    parser.add_argument("--runs", type=Path, help="a file with a scenario on each line")
    parser.add_argument("--where", default="", help="a regular expression for the functions to change")
    parser.add_argument("--seed", type=int, default=1)
    options, total = parser.parse_args(), Counter()
    with call():
        data = (corpus_folder() / corpus_entry(options.dar).file).read_bytes()
        runs = map(json.loads, options.runs.read_text("utf-8").splitlines()) if options.runs else ()
        subject = Subject(data, load_specs([options.spec]), runs)
        mutations = [each for each in subject.mutations if re.search(options.where, each.where)]
        for mutation in of_each_kind(mutations, len(mutations), options.seed):
            total.update(tried=1)
            if breach := subject.breach(mutation):
                total.update([mutation.kind, "broken", *["accepted"] * bool(breach.accepted_by)])
                print(f"{total['broken']} of {total['tried']}: {mutation}: {breach}", flush=True)
            if total["broken"] == options.count:
                break
    print(dict(total), f"accepted={total['accepted']}")
    return bool(total["accepted"])


if __name__ == "__main__":
    sys.exit(on_large_stack(main))
