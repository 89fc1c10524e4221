"""Every counterexample that the commands report runs on the official engine as it does on ours."""

import json
import subprocess
import sys

import pytest

from damlsec.engine.eval.program import Program
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from tests.oracle import subjects
from tests.oracle.client import DAML_1, ENGINES
from tests.oracle.transactions import compare_scenario

pytestmark = pytest.mark.engine
ROWS = {"analyze": "findings", "certify": "claims"}
FAULTY = ["bank/buggy", "language/authority", "misleading/mint_in_loop"]


def replay_report(engine, command, name, folder):
    """The number of counterexamples in the report."""
    path = subjects.path_of(engine, name)
    options = ["--all-packages"] if command == "analyze" else ["-o", folder / "out.dcert"]
    program = [sys.executable, "-c", "from damlsec.cli.main import main; main()"]
    done = subprocess.run([*program, command, path, "--format", "json", *options], capture_output=True)
    assert done.returncode in (0, 1, 3), done.stderr
    rows = json.loads(done.stdout)[ROWS[command]]
    scenarios = [row["counterexample"] for row in rows if row.get("counterexample")]
    engine.typecheck(path)
    ours = Program(World(load_dar(path)))
    for scenario in scenarios:
        compare_scenario(engine, ours, scenario)
    return len(scenarios)


@pytest.mark.parametrize("command", ROWS)
@pytest.mark.parametrize("name", subjects.corpus_dars(DAML_1))
def test_counterexamples_of_dar(name, command, tmp_path, record_property):
    record_property("counterexamples", replay_report(DAML_1, command, name, tmp_path))


@pytest.mark.parametrize("command", ROWS)
@pytest.mark.parametrize("name", FAULTY)
@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_counterexamples_of_fixture(engine, name, command, tmp_path):
    assert replay_report(engine, command, name, tmp_path)
