import os
import subprocess
import sys
from collections import Counter
from itertools import combinations

import pytest

from certs import terms as t
from checker.kernel import check
from damlsec.prover.decide import Effort, GaveUp, Proof, Sat, Solver, Unsat, prove, solve
from tests.support import arithmetic
from tests.support.formulas import Formulas, satisfiable

ALONE = Effort(solvers=False)
x, y, z = (t.app(t.symbol(name)) for name in "xyz")


@pytest.mark.parametrize("nonlinear", [False, True])
def test_the_inner_prover_agrees_with_z3(nonlinear):
    seen = Counter()
    for seed in range(200):
        formulas = Formulas(seed, nonlinear).several()
        condition = t.not_(t.all_(formulas))
        outcome = prove(condition, ALONE)
        seen[type(outcome)] += 1
        if isinstance(outcome, Proof):
            check(condition, outcome.data)
            assert satisfiable(formulas) is not True
        elif isinstance(outcome, Sat):
            assert all(map(outcome.model, formulas))
            assert satisfiable(formulas) is not False
    assert seen[Proof] > 40 and seen[Sat] > 40 and seen[GaveUp] <= nonlinear


def test_a_solver_that_grows_agrees_with_a_fresh_proof():
    seen = Counter()
    for seed in range(200):
        source, solver, added = Formulas(seed, texts=False), Solver(ALONE), []
        assumptions = []
        for formula in source.several():
            solver.add(formula, goal=seed % 2 == 0)
            added.append(formula)
            kept = source.random.choice([0, 2, 3, 3])
            assumptions = [*assumptions[:kept], *(source.formula(1) for _ in range(3))][: seed % 4]
            outcome = solver.check(assumptions)
            seen[type(outcome)] += 1
            if isinstance(outcome, Sat):
                assert all(map(outcome.model, added + assumptions))
            else:
                condition = t.not_(t.all_([*added, *(assumptions[index] for index in outcome.core)]))
                check(condition, prove(condition, ALONE).data)
    assert seen[Sat] > 300 and seen[Unsat] > 300


def test_the_core_leaves_out_what_was_not_needed():
    optional = [t.le(z, 0), t.le(x, y), True, t.le(y, 3)]
    assert solve([t.lt(5, x)], optional, ALONE) == Unsat((1, 3))


@pytest.mark.parametrize("name", arithmetic.TRUE)
def test_a_true_claim_about_decimals_gets_a_proof(name):
    check(arithmetic.TRUE[name], prove(arithmetic.TRUE[name], ALONE).data)


@pytest.mark.parametrize("name", arithmetic.FALSE)
def test_a_false_claim_about_decimals_gets_a_model(name):
    assert prove(arithmetic.FALSE[name], ALONE).model(arithmetic.FALSE[name]) is False


def test_integers_are_not_rationals():
    parity = t.not_(t.and_(t.eq(x, t.mul(2, y)), t.eq(x, t.add(t.mul(2, z), 1))))
    check(parity, prove(parity, ALONE).data)


def test_an_inexact_model_says_so():
    root = [t.eq(t.mul(x, x), 2)]
    assert solve(root, effort=ALONE, exact=False).exact is False
    assert not isinstance(solve(root, effort=ALONE), Sat)


def test_a_solver_goes_on_after_its_budget_ran_out():
    pigeons = [t.app(t.symbol(f"pigeon{i}", lo=1, hi=9)) for i in range(10)]
    apart = [t.not_(t.eq(a, b)) for a, b in combinations(pigeons, 2)]
    solver = Solver(Effort(20_000, solvers=False))
    assert "budget" in solver.check(apart).reason
    assert isinstance(solver.check(apart[:2]), Sat)


def test_the_clock_stops_a_search_with_steps_to_spare():
    prime = [t.eq(t.mul(x, y), 1_000_003), t.lt(1, x), t.lt(1, y)]
    assert "time" in solve(prime, effort=Effort(10**12, solvers=False, seconds=0.05)).reason


def test_a_few_conjuncts_among_thousands_give_a_short_proof():
    amounts = [t.app(t.symbol(f"amount{i}")) for i in range(3000)]
    success = True
    for a, b in zip(amounts, amounts[1:], strict=False):  # noqa: RUF007
        success = t.and_(success, t.le(t.add(a, b), arithmetic.LIMIT))
    condition = t.implies(t.all_([success, t.lt(0, x), t.le(x, amounts[9])]), t.lt(0, amounts[9]))
    proof = prove(condition, ALONE)
    check(condition, proof.data)
    assert len(proof.data) < 100


def test_proofs_do_not_depend_on_the_hash_seed():
    program = (
        "from damlsec.prover.decide import *; from tests.support.arithmetic import TRUE;"
        "print([prove(claim, Effort(solvers=False)) for claim in TRUE.values()])"
    )
    environments = [
        {**os.environ, "PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)} for seed in "12"
    ]
    assert (
        len({subprocess.check_output([sys.executable, "-c", program], env=env) for env in environments}) == 1
    )
