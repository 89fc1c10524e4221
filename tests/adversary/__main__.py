"""Plants bugs in the corpus and tries each: `python -m tests.adversary [DAR prefix]... [--count N]`."""

import argparse
import sys
import time
from collections import Counter

from damlsec.host import on_large_stack
from tests.adversary.mutants import KINDS
from tests.adversary.trials import Subject
from tests.support.corpus import corpus_entry, corpus_folder

COUNTS = {
    "quickstart": 60,
    "CantonExamples": 50,
    "erc20-canton": 40,
    "minimal-token": 20,
    "davl-0.0.5": 30,
    "davl-v4": 15,
    "splitwise": 15,
    "openzeppelin-ownable": 25,
    "openzeppelin-access-control": 25,
    "daml-bifrost": 20,
    "stablecoin-escrow": 10,
    "vesting-lite": 10,
    "daml-finance-holding-3.0.0": 4,
    "governance-core-v1": 4,
}


def tally(trials):
    total = Counter()
    for trial in trials:
        total.update(mutants=1, widen=bool(trial.widens), refused=bool(trial.widens) and trial.refused)
        total.update(broken=trial.broken, relabelled=trial.relabelled, proved=trial.proved, runs=trial.runs)
        total.update(faults=len(trial.faults))
    return " ".join(f"{name}={int(count)}" for name, count in total.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dars", nargs="*", default=list(COUNTS))
    parser.add_argument("--count", type=int, help="mutants of each DAR")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--verbose", action="store_true", help="print each mutant, not only misses and faults"
    )
    options, every = parser.parse_args(), []
    for prefix in options.dars:
        subject, trials = Subject((corpus_folder() / corpus_entry(prefix).file).read_bytes()), []
        for mutation in subject.sample(options.count or COUNTS.get(prefix, 20), options.seed):
            trials.append(trial := subject.trial(mutation))
            if options.verbose or trial.faults or (trial.widens and not trial.refused):
                print(" ", trial, flush=True)
        print(f"{prefix}: {tally(trials)} (CPU so far: {time.process_time():.0f} s)", flush=True)
        every += trials
    for kind in KINDS:
        print(f"{kind}: {tally([trial for trial in every if trial.kind == kind])}")
    print(f"all: {tally(every)}")
    return any(trial.faults for trial in every)


if __name__ == "__main__":
    sys.exit(on_large_stack(main))
