"""The whole comparison with the official engine. It stops at the first disagreement."""

import argparse
import tempfile
from collections import Counter
from math import ceil
from pathlib import Path

from tests.oracle import subjects
from tests.oracle.evaluations import VERSIONS, compare_expressions
from tests.oracle.transactions import compare_runs


def report(what, tally):
    print(
        f"{tally.total():>7,} {what}: {', '.join(f'{n:,} {how}' for how, n in tally.most_common())}",
        flush=True,
    )


def expressions(count, seed):
    total, builtins = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for version in VERSIONS:
            tally, used = compare_expressions(version, ceil(count / len(VERSIONS)), seed, Path(folder))
            total, builtins = total + tally, builtins + used
    report("expressions", total)
    print(f"        over {len(builtins)} builtins, each written at least {min(builtins.values()):,} times")


def transactions(count, seed):
    """Half go to the fixtures, and half to the corpus if there is one."""
    own, dars = subjects.fixtures(), subjects.runnable_dars()
    groups = {f"{len(own) - 1} fixtures": own[1:], subjects.WORKOUT: own[:1]} | {
        name: [name] for name in dars
    }
    total = Counter()
    for label, names in groups.items():
        share = count / (2 * len(dars)) if label in dars else count / (4 if dars else 2)
        tally = sum(
            (compare_runs(subjects.path_of(n), ceil(share / len(names)), seed) for n in names), Counter()
        )
        report(f"transactions on {label}", tally)
        total += tally
    report("transactions", total)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--expressions", type=int, default=100_000)
    parser.add_argument("--transactions", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.transactions:
        transactions(options.transactions, options.seed)
    if options.expressions:
        expressions(options.expressions, options.seed)
    print("No disagreement.")


if __name__ == "__main__":
    main()
