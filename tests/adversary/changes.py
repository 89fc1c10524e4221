"""Compares corpus DARs with their mutants: `python -m tests.adversary.changes [DAR prefix]... [--count N]`.

A choice that is called `same` must give the same transactions on runs of both versions, and on random
changes to those. That check writes the transactions as text, and shares no code with the comparison.
"""

import argparse
import json
import random
from collections import Counter
from contextlib import suppress

from damlsec.calls import call
from damlsec.claims.session import Session
from damlsec.claims.upgrades.comparison import Comparison
from damlsec.claims.upgrades.judging import Differs, Same
from damlsec.engine.commands.scenarios import initial_store, replay
from damlsec.engine.core.effects import nodes
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import BadInput
from damlsec.host import on_large_stack
from damlsec.lf.dar import read_dar
from damlsec.lf.syntax import TCon
from damlsec.lf.world import Entry, World
from damlsec.prover.runs.search import Found, find_run
from damlsec.prover.upgrades import compare
from damlsec.report.values import show_value
from tests.adversary.mutants import Original
from tests.adversary.trials import LIMITS, RANDOM_RUNS, disturbed, of_each_kind
from tests.support.corpus import corpus_folder, corpus_names


def _told(world, node):
    parts = [type(node).__name__, *[getattr(node, name, None) for name in ("choice", "consuming", "found")]]
    if contract := getattr(node, "contract", None):
        parts += [contract.id.id, set(contract.signatories), set(contract.stakeholders)]
        parts.append(show_value(world, TCon(contract.template), contract.payload))
    if hasattr(node, "controllers"):
        choice = world.choice(Entry(contract.template, node.choice, node.interface))
        parts.append(set(node.controllers))
        parts.append(node.result is not None and show_value(world, choice.result_type, node.result))
    return parts


def _outcome(session, scenario):
    try:
        run = replay(session.program, scenario)[-1]
    except BadInput:
        return None
    return [_told(session.world, node) for node in nodes(run.effects)] if run.success else None


def _example(session, entry):
    summary = session.summary(entry, LIMITS.bound)
    found = find_run(session.program, summary, summary.success, lambda _: True, LIMITS.effort(100_000))
    return [found.scenario] if isinstance(found, Found) else []


def _is_seen_to_differ(comparison, old, new, rng):
    sides = Session(comparison.old.world), Session(World(comparison.new.world.dar))
    examples = []
    for session, entry in zip(sides, (old, new), strict=True):
        with suppress(Unsupported):
            examples += _example(session, entry)
    for scenario in [*examples, *[disturbed(each, rng) for each in examples for _ in range(RANDOM_RUNS)]]:
        with suppress(BadInput, Unsupported):
            initial_store(sides[0].program, scenario)
            if _outcome(sides[0], scenario) != _outcome(sides[1], scenario):
                return True
    return False


def trial(original, mutation):
    """`differs`, `same`, `unknown` or, if a run shows that a `same` is false, `WRONG`."""
    comparison = Comparison(World(original.dar), World(read_dar(original.mutant(mutation))))
    rng, verdicts = random.Random(str(mutation)), []
    own = [pair for pair in comparison.entries if pair[0].template.package == original.dar.main.id]
    for old, new in own:
        verdicts.append(compare(comparison, old, new, LIMITS))
    changed = [verdict != Same(True) for verdict in verdicts]
    for (old, new), verdict, is_changed in zip(own, verdicts, changed, strict=True):
        is_checked = isinstance(verdict, Same) and (is_changed or not any(changed) or rng.random() < 0.05)
        if is_checked and _is_seen_to_differ(comparison, old, new, rng):
            return "WRONG"
    if any(isinstance(verdict, Differs) for verdict in verdicts):
        return "differs"
    return "same" if all(isinstance(verdict, Same) for verdict in verdicts) else "unknown"


def trials(data, count):
    """The mutations are of code that some choice runs."""
    original = Original(data)
    with call():
        session = Session(World(original.dar))
        for entry in session.entries:
            with suppress(Unsupported):
                session.summary(entry, 1)
        mutations = of_each_kind(original.mutations(session.program.values), count, 0)
    for mutation in mutations:
        with call():
            yield mutation, trial(original, mutation)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument("--count", type=int, default=25, help="mutants of each DAR")
    arguments, totals = parser.parse_args(), Counter()
    for name in corpus_names("small"):
        if not name.startswith(tuple(arguments.prefixes)):
            continue
        for mutation, outcome in trials((corpus_folder() / name).read_bytes(), arguments.count):
            totals[outcome] += 1
            if outcome != "differs":
                print(outcome, name, mutation)
        print(name, json.dumps(totals), flush=True)
    return int(totals["WRONG"] > 0)


if __name__ == "__main__":
    raise SystemExit(on_large_stack(main))
