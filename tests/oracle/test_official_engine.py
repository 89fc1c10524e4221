"""A quick, seeded share of the comparison. `python -m tests.oracle.campaign` runs all of it."""

import pytest

from tests.oracle import client, subjects
from tests.oracle.evaluations import VERSIONS, compare_expressions
from tests.oracle.signatures import available
from tests.oracle.transactions import compare_runs

pytestmark = pytest.mark.engine


@pytest.mark.parametrize("version", VERSIONS, ids=str)
def test_expressions(version, tmp_path):
    tally, used = compare_expressions(version, 500, 0, tmp_path)
    assert {signature.name for signature in available(version)} <= set(used)
    assert tally["value"] > 300 and tally["probe"] and tally["arithmetic"]


@pytest.mark.parametrize("name", subjects.fixtures())
def test_runs_on_fixture(name):
    assert compare_runs(subjects.path_of(name), 500 if name == subjects.WORKOUT else 25)["committed"]


@pytest.mark.parametrize("name", subjects.corpus_dars())
def test_runs_on_dar(name):
    if not compare_runs(subjects.path_of(name), 250):
        pytest.skip("it is well typed, and has no template")


def test_a_broken_dar_is_rejected(tmp_path):
    (tmp_path / "empty.dar").write_bytes(b"")
    with pytest.raises(client.Rejected):
        client.typecheck(tmp_path / "empty.dar")
