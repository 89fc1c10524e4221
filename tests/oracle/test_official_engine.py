"""A quick, seeded share of the comparison. `python -m tests.oracle.campaign` runs all of it."""

import pytest

from damlsec.lf.dar import load_dar
from tests.oracle import client, subjects
from tests.oracle.client import DAML_1, ENGINES
from tests.oracle.evaluations import compare_expressions
from tests.oracle.signatures import available
from tests.oracle.transactions import compare_runs
from tests.support.fixtures import fixture_dar, fixture_names

pytestmark = pytest.mark.engine


@subjects.for_each(lambda engine: engine.versions)
def test_expressions(engine, case, tmp_path):
    tally, used = compare_expressions(engine, case, 500 if engine == DAML_1 else 1000, 0, tmp_path)
    assert {signature.name for signature in available(case)} <= set(used)
    assert tally["value"] > 300 and tally["failure"] and tally["exception"]


@subjects.for_each(lambda engine: [name for name in fixture_names() if subjects.versions_of(engine, name)])
def test_a_fixture_is_valid(engine, case):
    for lf in subjects.versions_of(engine, case):
        path = fixture_dar(case, lf)
        assert engine.typecheck(path) == load_dar(path).main.id


@subjects.for_each(subjects.workouts)
def test_runs_on_workout(engine, case):
    assert compare_runs(engine, subjects.path_of(engine, case), 500)["committed"]


@subjects.for_each(subjects.fixtures)
def test_runs_on_fixture(engine, case):
    assert compare_runs(engine, subjects.path_of(engine, case), 25)["committed"]


@pytest.mark.parametrize("name", subjects.corpus_dars(DAML_1))
def test_runs_on_dar(name):
    if not compare_runs(DAML_1, subjects.path_of(DAML_1, name), 250):
        pytest.skip("it is well typed, and has no template")


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_a_broken_dar_is_rejected(engine, tmp_path):
    (tmp_path / "empty.dar").write_bytes(b"")
    with pytest.raises(client.Rejected):
        engine.typecheck(tmp_path / "empty.dar")
