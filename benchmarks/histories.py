"""How many errors and warnings have a history, what finding them costs, and whether the engines agree.

python -m benchmarks.histories SET [--dars GLOB] [--official]
"""

import argparse
from collections import Counter
from fnmatch import fnmatch
from time import process_time
from unittest.mock import patch

import damlsec
from damlsec.calls import call
from damlsec.engine.eval.program import Program
from tests.oracle.client import ENGINES
from tests.oracle.transactions import compare_step, scenario_steps
from tests.support.corpus import corpus_folder, corpus_names


def timed(path):
    start = process_time()
    report = damlsec.analyze(damlsec.load(path), damlsec.Options(jobs=1))
    return report, process_time() - start


@call()
def officially(path, history):
    """Whether each command commits or fails on the official engine as here, with the same transaction."""
    program = Program(damlsec.load(path))
    engine = next(each for each in ENGINES.values() if program.world.main.lf in each.versions)
    engine.typecheck(path)
    for step, told in zip(scenario_steps(engine, program, history.run), history.replay.steps, strict=True):
        compare_step(engine, program, step)
        if ("failure" in step.answer) != bool(told.failure):
            return False
    return True


def measure(path, is_official):
    with patch("damlsec.detectors.sightings.find_history", return_value="gave up"):
        _, without = timed(path)
    report, seconds = timed(path)
    histories = [row.history for row in report.findings if row.severity != "note"]
    counts = Counter([history.who if history else "no history" for history in histories])
    for history in filter(None, histories):
        counts["with a script"] += not history.script.reason
        if is_official:
            counts["official" if officially(path, history) else "NOT OFFICIAL"] += 1
    print(f"{path.name}: {without:.2f} s without, {seconds:.2f} s with; {dict(counts)}", flush=True)
    return counts, without, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set")
    parser.add_argument("--dars", default="*")
    parser.add_argument("--official", action="store_true", help="replay each on the official engine")
    options = parser.parse_args()
    paths = [corpus_folder() / name for name in corpus_names(options.set) if fnmatch(name, options.dars)]
    timed(paths[0])  # so that no figure includes Python's imports
    counts, without, seconds = zip(*[measure(path, options.official) for path in paths], strict=True)
    print(f"In all: {sum(without):.1f} s without, {sum(seconds):.1f} s with; {dict(sum(counts, Counter()))}")


if __name__ == "__main__":
    main()
