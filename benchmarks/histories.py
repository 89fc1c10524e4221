"""How many errors and warnings have a history, what finding them costs, and whether the engines agree.

python -m benchmarks.histories SET [--dars GLOB] [--official]
"""

import argparse
import tempfile
import zipfile
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path
from time import process_time
from unittest.mock import patch

import damlsec
from assembler.dar import manifest_text
from damlsec.calls import call
from damlsec.engine.eval.program import Program
from damlsec.histories.reach import find_history
from tests.oracle.client import ENGINES
from tests.oracle.transactions import compare_step, scenario_steps
from tests.support.corpus import corpus_folder, corpus_names

_MANIFEST = "META-INF/MANIFEST.MF"


def timed(path):
    """The report, the seconds that it took, and those of them that went to histories."""
    searches = []

    def search(*arguments):
        start = process_time()
        found = find_history(*arguments)
        searches.append(process_time() - start)
        return found

    start = process_time()
    with patch("damlsec.detectors.sightings.find_history", search):
        report = damlsec.analyze(damlsec.load(path), damlsec.Options(jobs=1))
    return report, process_time() - start, sum(searches)


def load_into(engine, path):
    """The engines refuse a manifest with long lines, so they get a copy with the lines wrapped."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as dar:
        lines = dar.read(_MANIFEST).decode().replace("\r", "").replace("\n ", "").splitlines()
        manifest = manifest_text(dict(line.split(": ", 1) for line in lines if line))
        with zipfile.ZipFile(Path(folder, "copy.dar"), "w") as copy:
            for name in dar.namelist():
                copy.writestr(name, manifest if name == _MANIFEST else dar.read(name))
        engine.typecheck(copy.filename)


@call()
def officially(path, history):
    """Whether each command commits or fails on the official engine as here, with the same transaction."""
    program = Program(damlsec.load(path))
    engine = next(each for each in ENGINES.values() if program.world.main.lf in each.versions)
    if any(command["templateId"].startswith("made-up-") for command in history.run["commands"]):
        return "with made-up code, which no engine has"
    load_into(engine, path)
    for step, told in zip(scenario_steps(engine, program, history.run), history.replay.steps, strict=True):
        compare_step(engine, program, step)
        if ("failure" in step.answer) != bool(told.failure):
            return "NOT OFFICIAL"
    return "official"


def measure(path, is_official):
    report, seconds, searching = timed(path)
    rows = [row for row in report.findings if row.history or row.no_history]
    counts = Counter([row.history.who if row.history else row.no_history for row in rows])
    for history in [row.history for row in rows if row.history]:
        counts["with a script"] += not history.script.reason
        if is_official:
            counts[officially(path, history)] += 1
    print(f"{path.name}: {seconds:.2f} s, {searching:.2f} s of it for histories; {dict(counts)}", flush=True)
    return counts, seconds, searching


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set")
    parser.add_argument("--dars", default="*")
    parser.add_argument("--official", action="store_true", help="replay each on the official engine")
    options = parser.parse_args()
    paths = [corpus_folder() / name for name in corpus_names(options.set) if fnmatch(name, options.dars)]
    counts, seconds, searching = zip(*[measure(path, options.official) for path in paths], strict=True)
    print(
        f"In all: {sum(seconds):.1f} s, {sum(searching):.1f} s for histories; {dict(sum(counts, Counter()))}"
    )


if __name__ == "__main__":
    main()
