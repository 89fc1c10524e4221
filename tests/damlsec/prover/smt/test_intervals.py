import random
from itertools import product

from certs import terms as t
from damlsec.prover.smt.intervals import UNBOUNDED, intervals
from damlsec.prover.smt.theory import Theory
from tests.support.formulas import model_of

x, y = t.app(t.symbol("narrow x", lo=-3, hi=4)), t.app(t.symbol("narrow y", lo=1, hi=5))


def theory_of(term, *literals):
    theory = Theory()
    theory.budget.grant(10**6, 60)
    theory.activate((term,))
    for literal in literals:
        theory.constrain(literal)
    return theory


def random_term(chance, depth):
    if not depth:
        return chance.choice([x, y])
    a, b = random_term(chance, depth - 1), random_term(chance, depth - 1)
    return chance.choice([t.mul, t.div, t.round_div, t.add, t.sub])(a, b)


def test_an_interval_holds_every_value_that_the_bounds_allow():
    points = [model_of({x: a, y: b}) for a, b in product(range(-3, 3), range(1, 6))]
    for seed in range(200):
        if isinstance(term := random_term(random.Random(seed), 2), t.Term):
            lo, hi = intervals(theory_of(term, t.le(x, 2)), [term])[term]
            assert all(lo <= point(term) <= hi for point in points)


def test_assumed_bounds_narrow_a_product():
    term = t.mul(x, y)
    assert intervals(theory_of(term, t.le(1, x), t.le(y, 2)), [term])[term] == (1, 8)


def test_a_free_symbol_is_unbounded():
    free = t.app(t.symbol("free"))
    assert intervals(theory_of(free), [free])[free] == (-UNBOUNDED, UNBOUNDED)
