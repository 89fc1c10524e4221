import random
from collections import Counter
from itertools import product

from certs import terms as t
from damlsec.prover.smt.prover import Prover
from tests.support.formulas import model_of

FLAGS = [t.app(t.symbol(f"flag {n}", is_bool=True)) for n in range(7)]
POINTS = [model_of(dict(zip(FLAGS, values, strict=True))) for values in product((False, True), repeat=7)]


def literals(chance, count):
    return [flag if chance.random() < 0.5 else t.not_(flag) for flag in chance.sample(FLAGS, count)]


def prover_of(formulas, awake=True):
    prover = Prover()
    prover.budget.grant(10**7, 60)
    for formula in formulas:
        prover.add(formula, awake)
    return prover


def test_it_agrees_with_a_truth_table_and_blames_only_assumptions_that_conflict():
    seen = Counter()
    for seed in range(60):
        chance = random.Random(seed)
        clauses = [t.any_(literals(chance, 3)) for _ in range(22)]
        models = [point for point in POINTS if all(map(point, clauses))]
        prover = prover_of(clauses, awake=seed % 2 == 0)
        for _ in range(4):
            assumptions = literals(chance, chance.randint(0, 3))
            blame = prover.check(assumptions, True)
            seen[blame is None] += 1
            if blame is None:
                assert all(map(prover.model, clauses + assumptions))
            else:
                core = [t.not_(literal) for literal in blame.literals]
                assert set(core) <= set(assumptions)
                assert not any(all(map(point, core)) for point in models)
    assert min(seen[True], seen[False]) > 40


def test_a_fact_sleeps_until_a_model_breaks_it():
    p, q, r, s = FLAGS[:4]
    harmless, broken = t.or_(t.not_(p), t.not_(q)), t.or_(r, s)
    prover = prover_of([harmless, broken], awake=False)
    assert prover.check([], True) is None
    assert list(prover.asleep) == [harmless] and prover.model(broken)


def test_backtracking_forgets_decisions_and_keeps_facts():
    p, q = FLAGS[:2]
    prover = prover_of([p])
    prover.decide(q)
    prover.backtrack(0)
    assert p in prover.true and q not in prover.true
