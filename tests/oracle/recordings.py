"""What an engine that Maven does not serve answered for our own inputs, so that tests need no engine.

A recording holds a digest of the code that the engine ran. Its test fails once that code has changed.
"""

import argparse
import hashlib
import json
import lzma
import re
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from damlsec.lf.dar import load_dar
from tests.oracle import subjects
from tests.oracle.client import ENGINES
from tests.oracle.evaluations import BATCH, answers_to, generator_for, next_batch
from tests.oracle.runs import STEPS_IN_A_RUN, Runs, Step, contracts_after
from tests.support.fixtures import fixture_names

FOLDER = Path(__file__).parent / "recorded"
RECORDED = [engine for engine in ENGINES.values() if engine.variable]
EXPRESSIONS, SEED = 2 * BATCH, 0
STEPS_ON_A_WORKOUT, STEPS_ON_A_FIXTURE = 1000, 12
_COMMENT_OR_TEXT = re.compile(r'--.*|("(?:[^"\\\n]|\\.)*")')


def _path(engine):
    return FOLDER / f"{engine.name}.json.xz"


@cache
def recording(engine):
    """`expressions` has a row for each LF version, and `runs` one for each workout and fixture."""
    return json.loads(lzma.decompress(_path(engine).read_bytes()))


def is_current(engine, subject, row):
    exists = subject in (*subjects.workouts(engine), *fixture_names())
    return exists and row["digest"] == source_digest(engine, subject)


def source_digest(engine, subject):
    """Comments and blank lines do not count, so a fixture's header can change."""
    source, lf = subjects.source_of(engine, subject)
    lines = (line.strip() for line in _COMMENT_OR_TEXT.sub(r"\1", source).splitlines())
    return hashlib.sha256("\n".join([lf, *filter(None, lines)]).encode()).hexdigest()[:16]


def expression_batch(version):
    return next_batch(generator_for(version, SEED), EXPRESSIONS)


def _renamed(rows, names):
    text = json.dumps(rows)
    for old, new in names.items():
        text = text.replace(f'"{old}', f'"{new}')
    return json.loads(text)


def _labels(path):
    """Package ids change with every comment, so a recording names packages in their stead."""
    return {id_: f"<{package.name}-{package.version}>" for id_, package in load_dar(path).packages.items()}


def recorded_steps(engine, subject):
    names = {label: id_ for id_, label in _labels(subjects.path_of(engine, subject)).items()}
    contracts = {}
    for number, fields in enumerate(_renamed(recording(engine)["runs"][subject]["steps"], names)):
        step = Step(**fields | {"contracts": contracts if number % STEPS_IN_A_RUN else {}})
        yield step
        contracts = contracts_after(engine, step)


def _record_runs(engine, subject):
    path = subjects.path_of(engine, subject)
    count = STEPS_ON_A_WORKOUT if subject in subjects.workouts(engine) else STEPS_ON_A_FIXTURE
    steps = [vars(replace(step, contracts=None)) for step in Runs(engine, path, SEED).steps(count)]
    return {"digest": source_digest(engine, subject), "steps": _renamed(steps, _labels(path))}


def _record_expressions(engine, version):
    batch = expression_batch(version)
    with tempfile.TemporaryDirectory() as folder:
        return {"package": batch.world.main.id, "answers": answers_to(engine, batch, Path(folder))}


def record(engine):
    names = [*subjects.workouts(engine), *subjects.fixtures(engine)]
    return {
        "expressions": {str(version): _record_expressions(engine, version) for version in engine.versions},
        "runs": {name: _record_runs(engine, name) for name in names},
    }


def pruned(engine):
    rows = recording(engine)["runs"].items()
    return recording(engine) | {"runs": {name: row for name, row in rows if is_current(engine, name, row)}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=[engine.name for engine in RECORDED])
    parser.add_argument(
        "--prune", action="store_true", help="only drop fixtures that changed; needs no engine"
    )
    options = parser.parse_args()
    engine = ENGINES[options.engine]
    content = pruned(engine) if options.prune else record(engine)
    _path(engine).write_bytes(lzma.compress(json.dumps(content, sort_keys=True).encode()))


if __name__ == "__main__":
    main()
