"""The fact that no contract is created or consumed twice admits every run that succeeds."""

import pytest

from certs.terms import implies
from damlsec.engine.commands.summary import summarize
from damlsec.lf.world import Entry
from tests.damlsec.engine.boxes import fits, program_of

CASES = {
    "Archives": r"forA_ arg.boxes (\box -> archive box)",
    "Churns": r"forA_ arg.xs (\x -> forA_ arg.ys (\y -> do { box <- mint this 1; archive box }))",
    "RollsBack": r"""forA_ arg.xs (\x -> try do { archive self; throw (Stop { at = x }) }
        catch e -> Some (pure ()))""",
    "Recurs": "around this arg.n",
}


@pytest.mark.parametrize("choice", CASES)
def test_distinct_ids_admit_the_concrete_runs(choice):
    program = program_of(CASES, "1.15")
    (template,) = program.world.main.templates
    summary = summarize(program, Entry(template, choice))
    assert (summary.distinct_ids is True) == (choice == "RollsBack")
    assert all(fits(program, choice, None, 10, lambda each: implies(each.ok, each.distinct_ids)))
