"""A constructor's result, however simplified, equals the operation that it names."""

from fractions import Fraction
from math import floor

import pytest

from certs import terms as t
from damlsec.prover.smt.models import Model
from tests.support.formulas import Formulas, to_z3, z3, z3_quotient

# A constructor, its operands' sorts, and its meaning on constants and for z3.
OPERATIONS = [
    (t.add, "ii", lambda a, b: a + b, None),
    (t.sub, "ii", lambda a, b: a - b, None),
    (t.mul, "ii", lambda a, b: a * b, None),
    (t.div, "ii", lambda a, b: floor(Fraction(a, b)) if b > 0 else 0, lambda a, b: z3_quotient(t.DIV, a, b)),
    (
        t.round_div,
        "ii",
        lambda a, b: round(Fraction(a, b)) if b > 0 else 0,
        lambda a, b: z3_quotient(t.ROUND, a, b),
    ),
    (t.ite, "bii", lambda c, a, b: a if c else b, z3.If),
    (t.le, "ii", lambda a, b: a <= b, None),
    (t.lt, "ii", lambda a, b: a < b, None),
    (t.eq, "ii", lambda a, b: a == b, None),
    (t.equation, "ii", lambda a, b: a == b, None),
    (t.not_, "b", lambda a: not a, z3.Not),
    (t.and_, "bb", lambda a, b: a and b, z3.And),
    (t.or_, "bb", lambda a, b: a or b, z3.Or),
    (t.implies, "bb", lambda a, b: b or not a, z3.Implies),
    (t.iff, "bb", lambda a, b: a == b, None),
    (t.choose, "bbb", lambda c, a, b: a if c else b, z3.If),
]
every_operation = pytest.mark.parametrize(
    ("build", "sorts", "meaning", "z3_meaning"), OPERATIONS, ids=[each[0].__name__ for each in OPERATIONS]
)


def operands(source, sorts):
    """Parts of one formula, so that they overlap and simplifications fire."""
    parts = list(t.subterms([source.formula(2), source.formula(1), source.integer(2)]))
    formulas = [part for part in parts if part.is_bool]
    pools = {"b": [True, False, *formulas, *map(t.not_, formulas)], "i": [-1, 0, 2, 4, t.text("b")]}
    pools["i"] += [part for part in parts if not part.is_bool]
    return [source.random.choice(pools[sort]) for sort in sorts]


@every_operation
def test_a_constructor_agrees_with_evaluation(build, sorts, meaning, z3_meaning):
    for seed in range(300):
        source = Formulas(seed, nonlinear=True)
        args = operands(source, sorts)
        result = build(*args)
        for model in (source.model() for _ in range(4)):
            assert model(result) == meaning(*map(model, args))
            lo, hi = t.bounds(result)
            assert (lo is None or lo <= model(result)) and (hi is None or model(result) <= hi)


@every_operation
def test_a_constructor_agrees_with_z3(build, sorts, meaning, z3_meaning):
    for seed in range(8):
        args = operands(Formulas(seed), sorts)
        (result, *translated), facts = to_z3([build(*args), *args])
        solver = z3.SimpleSolver()
        solver.set("timeout", 300)
        solver.add(*facts, result != (z3_meaning or meaning)(*translated))
        assert solver.check() != z3.sat


def test_a_deep_term_is_evaluated():
    successor, term = t.symbol("successor", 1, lo=7), 0
    for _ in range(5000):
        term = t.add(t.app(successor, (term,)), 1)
    assert Model()(term) == 8


def test_a_text_that_a_model_lacks_is_placed_in_order():
    model = Model(texts={"b": 100, "d": 200})
    numbers = [model(t.text(string)) for string in "abcde"]
    assert numbers == sorted(set(numbers))


def test_the_negation_of_a_variable_mentions_it():
    flag = t.variable(is_bool=True)
    assert t.not_(flag).vars == flag.vars
    assert t.Substitution({flag: True})(t.not_(flag)) is False
