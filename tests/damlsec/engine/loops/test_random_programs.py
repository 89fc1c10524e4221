"""Summaries of random nests of folds, maps, recursion, effects and exceptions admit the concrete runs.

For a longer run: python -m tests.damlsec.engine.loops.test_random_programs FIRST_SEED LAST_SEED
"""

import random
import sys
from collections import Counter

import pytest

from damlsec.engine.values.limits import Unsupported
from tests.damlsec.engine.boxes import fits, program_of
from tests.damlsec.engine.grammars import LOOPS
from tests.support.admits import Fit


def outcomes(seed):
    rng = random.Random(seed)
    bodies = [LOOPS.expression(rng, kind, 3 + (kind == "U")) for kind in "UUUILMBP"]
    cases = {f"Case{n}": body if n < 3 else f"pure {body}" for n, body in enumerate(bodies)}
    program, seen = program_of(cases, rng.choice(("1.15", "2.1"))), Counter()
    for choice, body in cases.items():
        for bound in (None, 2):
            try:
                seen.update(each.fit for each in fits(program, choice, bound, 5))
            except Unsupported as error:
                assert error.kind == "loop", body
                seen[error.message] += 1
            except AssertionError as error:
                raise AssertionError(f"{body}, bound {bound}: {error}") from None
    return seen


@pytest.mark.parametrize("seed", range(6))
def test_summaries_admit_the_concrete_runs(seed):
    seen = outcomes(seed)
    assert seen[Fit.DETERMINED] + seen[Fit.WITNESSED] > seen.total() * 0.7


if __name__ == "__main__":
    print(sum(map(outcomes, range(int(sys.argv[1]), int(sys.argv[2]) + 1)), Counter()))
