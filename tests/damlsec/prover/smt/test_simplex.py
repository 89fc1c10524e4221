import random
from collections import Counter
from itertools import product

import pytest

from certs import terms as t
from checker.axioms import AXIOMS
from damlsec.prover.budget import Budget, Exhausted
from damlsec.prover.smt.simplex import Simplex
from tests.support.formulas import model_of

ATOMS = x, y, z = [t.app(t.symbol(f"small {name}", lo=-3, hi=3)) for name in "xyz"]
POINTS = [model_of(dict(zip(ATOMS, values, strict=True))) for values in product(range(-3, 4), repeat=3)]


def constraints(seed):
    chance = random.Random(seed)
    sums = [t.weighted([(atom, chance.randint(-3, 3)) for atom in ATOMS]) for _ in range(5)]
    made = [chance.choice([t.le, t.le, t.lt, t.equation])(each, chance.randint(-5, 5)) for each in sums]
    return [each for each in made if isinstance(each, t.Term)]


def conflict_of(simplex, literals):
    for literal in literals:
        if conflict := simplex.constrain(literal) or simplex.check():
            return conflict
    return None


def new_simplex(steps=10**6):
    return Simplex([], Budget(steps, 60))


def test_it_meets_every_bound_or_gives_a_conflict_that_the_kernel_derives():
    seen = Counter()
    for seed in range(150):
        simplex, literals = new_simplex(), constraints(seed)
        conflict = conflict_of(simplex, literals)
        seen[conflict is None] += 1
        if conflict is None:
            assert all(v.admits(v.value, v.scale) for v in (*simplex.atoms.values(), *simplex.sums.values()))
        else:
            assert set(AXIOMS[conflict.rule](conflict.operands)) - {False} == set(conflict.literals)
            assert {t.not_(literal) for literal in conflict.literals} <= set(literals)
            assert not any(all(map(point, literals)) for point in POINTS)
    assert min(seen[True], seen[False]) > 30


def test_each_sum_keeps_the_value_of_its_atoms_through_pivots():
    for seed in range(100):
        simplex = new_simplex()
        conflict_of(simplex, constraints(seed))
        for total in simplex.sums.values():
            parts = zip(map(simplex.variable, total.atoms), total.coefficients, strict=True)
            assert total.value / total.scale == pytest.approx(sum(c * v.value / v.scale for v, c in parts))


def test_undoing_takes_bounds_back():
    simplex = new_simplex()
    assert conflict_of(simplex, [t.le(5, t.add(x, y)), t.le(x, 1)])
    while simplex.undo:
        revert, argument = simplex.undo.pop()
        revert(argument)
    assert conflict_of(simplex, [t.le(t.add(x, y), -5), t.le(x, -3)]) is None


def test_a_split_lies_between_the_integers_around_a_fraction():
    simplex = new_simplex()
    assert conflict_of(simplex, [t.equation(t.weighted([(x, 2), (y, 3)]), 1), t.equation(y, 0)]) is None
    half = simplex.variable(x)
    assert 2 * half.value == half.scale
    assert simplex.split(half, cut=False) is t.le(x, 0)


def test_it_stops_when_its_budget_is_spent():
    with pytest.raises(Exhausted):
        conflict_of(new_simplex(steps=0), [t.le(5, t.add(x, y))])
