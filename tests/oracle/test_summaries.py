"""A run on which both engines agree fits the summaries of its choice."""

from collections import Counter
from functools import cache

import pytest

from damlsec.engine.limits import Unsupported
from damlsec.engine.summary import summarize
from tests.oracle import subjects
from tests.oracle.client import DAML_1
from tests.oracle.transactions import compare_runs
from tests.support.admits import admits

pytestmark = pytest.mark.engine
BOUNDS = (2, None)


def fits_of(engine, name, count, seed=0):
    """How the runs on a DAR fit, by the name of each `Fit`."""
    tally = Counter()

    @cache
    def summary(program, entry, bound):
        try:
            return summarize(program, entry, bound)
        except Unsupported:
            return None

    def observe(program, store, entry, cid, argument):
        for bound in BOUNDS:
            if (found := summary(program, entry, bound)) is None:
                tally["UNSUPPORTED"] += 1
                continue
            admission = admits(program, store, found, cid, argument)
            assert admission, f"{entry} at bound {bound}: {admission.detail}"
            tally[admission.fit.name] += 1

    compare_runs(engine, subjects.path_of(engine, name), count, seed, observe)
    return tally


@pytest.mark.parametrize(
    "name",
    [
        *[n for n in subjects.fixtures(DAML_1) if n.startswith(("loops/", "cycles/"))],
        *subjects.corpus_dars(DAML_1),
    ],
)
def test_summaries_admit_runs(name):
    tally = fits_of(DAML_1, name, 15, seed=3)
    assert tally["DETERMINED"] + tally["WITNESSED"] >= tally.total() / 2
