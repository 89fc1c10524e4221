"""A run on which both engines agree fits the summaries of its choice."""

from collections import Counter
from functools import cache

import pytest

from damlsec.engine.commands.summary import summarize
from damlsec.engine.eval.program import Program
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from tests.oracle import subjects
from tests.oracle.client import CANTON, DAML_1
from tests.oracle.recordings import recorded_steps
from tests.oracle.transactions import compare_runs, run_step
from tests.support.admits import admits

# Choices of the workouts that run whatever they are given, and have no summary.
ANY_STEPS = ("Spend", "Peek", "One", "Two", "Undo")


def counting_fits(tally, bounds):
    """An observer of commands that counts how they fit, by the name of each `Fit`."""

    @cache
    def summary(program, entry, bound):
        try:
            return summarize(program, entry, bound)
        except Unsupported:
            return None

    def observe(program, store, entry, cid, argument):
        for bound in bounds:
            if (found := summary(program, entry, bound)) is None:
                tally["UNSUPPORTED"] += 1
                continue
            admission = admits(program, store, found, cid, argument)
            assert admission, f"{entry} at bound {bound}: {admission.detail}"
            tally[admission.fit.name] += 1

    return observe


@pytest.mark.engine
@pytest.mark.parametrize(
    "name",
    [
        *[n for n in subjects.fixtures(DAML_1) if n.startswith(("loops/", "cycles/"))],
        *subjects.corpus_dars(DAML_1),
    ],
)
def test_summaries_admit_runs(name):
    tally = Counter()
    compare_runs(DAML_1, subjects.path_of(DAML_1, name), 15, 3, counting_fits(tally, (2, None)))
    assert tally["DETERMINED"] + tally["WITNESSED"] >= tally.total() / 2


@subjects.for_each(subjects.workouts, [CANTON])
def test_cut_summaries_admit_what_an_engine_committed(engine, case):
    program, tally = Program(World(load_dar(subjects.path_of(engine, case)))), Counter()
    observe = counting_fits(tally, (None,))
    for step in recorded_steps(engine, case):
        if "roots" in step.answer and step.command.get("choice") not in ANY_STEPS:
            run_step(program, step, observe)
    assert tally["DETERMINED"] + tally["WITNESSED"] >= tally.total() / 2 > 100
