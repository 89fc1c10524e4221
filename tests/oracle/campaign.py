"""The whole comparison with one official engine. It stops at the first disagreement."""

import argparse
import tempfile
from collections import Counter
from math import ceil
from pathlib import Path

from damlsec.engine.eval.program import Program
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from tests.oracle import subjects
from tests.oracle.client import DAML_1, ENGINES
from tests.oracle.evaluations import compare_expressions
from tests.oracle.functions import compare_functions
from tests.oracle.scripted import compare_scripts
from tests.oracle.transactions import compare_runs


def report(what, tally):
    counts = ", ".join(f"{n:,} {how}" for how, n in tally.most_common())
    print(f"{tally.total():>7,} {what}: {counts}", flush=True)
    return tally


def expressions(engine, count, seed):
    total, builtins = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for version in engine.versions:
            share = ceil(count / len(engine.versions))
            tally, used = compare_expressions(engine, version, share, seed, Path(folder))
            total, builtins = total + tally, builtins + used
    report("random expressions", total)
    print(f"        over {len(builtins)} builtins, each written at least {min(builtins.values()):,} times")


def own_transactions(engine, count, seed):
    """Half go to the workouts, and half to the fixtures."""
    for label, names in (("workouts", subjects.workouts(engine)), ("fixtures", subjects.fixtures(engine))):
        share, tally = ceil(count / 2 / len(names)), Counter()
        for name in names:
            tally += compare_runs(engine, subjects.path_of(engine, name), share, seed)
        report(f"transactions on {len(names)} {label}", tally)


def corpus(engine, calls, transactions, changes, seed):
    names, met = subjects.runnable_dars(engine), Counter()
    called, submitted, scripted = Counter(), Counter(), Counter()
    for name in names:
        path = subjects.path_of(engine, name)
        tally = compare_runs(engine, path, ceil(transactions / len(names)), seed)
        submitted += report(f"transactions on {name}", tally)
        program = Program(World(load_dar(path)))
        called += report(
            "calls of its functions", compare_functions(engine, program, ceil(calls / len(names)), seed, met)
        )
        if tally := compare_scripts(engine, program, changes, seed):
            scripted += report("more from its scripts", tally)
        engine.forget_packages()
    report(f"transactions on {len(names)} DARs", submitted)
    report("transactions from their scripts", scripted)
    report(f"calls of {len(met):,} of their functions", called)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("--expressions", type=int, default=50_000, help="random ones")
    parser.add_argument("--calls", type=int, default=55_000, help="of the functions in $DAMLSEC_CORPUS")
    parser.add_argument("--transactions", type=int, default=10_000, help="on the workouts and fixtures")
    parser.add_argument("--corpus-transactions", type=int, default=10_000)
    parser.add_argument("--changes", type=int, default=3, help="copies of each command of a script")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    engine = ENGINES[options.engine]
    if options.transactions:
        own_transactions(engine, options.transactions, options.seed)
    if options.expressions:
        expressions(engine, options.expressions, options.seed)
    if options.corpus_transactions:
        calls = 0 if engine == DAML_1 else options.calls
        corpus(engine, calls, options.corpus_transactions, options.changes, options.seed)
    print("No disagreement.")


if __name__ == "__main__":
    main()
