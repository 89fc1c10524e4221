import pytest

from certs import terms as t
from damlsec.prover.smt import nonlinear
from damlsec.prover.smt.pins import Pins
from damlsec.prover.smt.products import Products
from damlsec.prover.smt.theory import Theory
from tests.support.formulas import model_of

x, y, z = (t.app(t.symbol(f"factor {name}", lo=1, hi=9)) for name in "xyz")
xy, zy = t.mul(x, y), t.mul(z, y)


def theory_of(*terms):
    theory = Theory()
    theory.budget.grant(10**6, 60)
    theory.activate(terms)
    for term in theory.active:
        theory.make_numeric(term)
    return theory


def value(values, literal):
    """Under values that take each product for an atom."""
    if literal.op is t.NOT:
        return not value(values, literal.args[0])
    total = sum(c * values[atom] for c, atom in zip(literal.data[0], literal.args, strict=True))
    return total <= literal.data[1] if literal.op is t.LE else total == literal.data[1]


@pytest.mark.parametrize(
    ("tactic", "wrong"),
    [
        (lambda products, values: products.multiply(values, [xy], 1, False), {xy: 2}),
        (lambda products, values: products.corners(values, [xy]), {xy: 82}),
        (lambda products, values: products.order(values, [xy]), {xy: 9}),
        (lambda products, values: products.tangents(values, [xy]), {xy: 19}),
        (lambda products, values: products.tangents(values, [xy]), {xy: 21}),
    ],
)
def test_a_tactic_adds_true_lemmas_that_rule_the_wrong_value_out(tactic, wrong):
    theory, values = theory_of(xy, zy), {x: 5, y: 4, z: 3, xy: 20, zy: 12} | wrong
    assert tactic(Products(theory), values)
    assert not all(any(value(values, literal) for literal in lemma.literals) for lemma in theory.lemmas)
    for point in [model_of({x: a, y: b, z: c}) for a in (1, 5, 9) for b in (1, 4, 9) for c in (1, 3, 9)]:
        assert all(any(map(point, lemma.literals)) for lemma in theory.lemmas)


def test_right_values_call_for_no_lemma():
    products, values = Products(theory_of(xy, zy)), {x: 5, y: 4, z: 3, xy: 20, zy: 12}
    assert not products.multiply(values, [xy], 1, False) and not products.order(values, [xy])
    assert not nonlinear.is_wrong(values, xy) and nonlinear.is_wrong(values | {xy: 21}, xy)


def test_a_guess_fixes_the_shared_operand_at_one():
    theory = theory_of(xy, zy)
    pins = Pins(theory)
    assert not pins.extend([xy, zy])
    assert pins.guess({x: 5, y: 4, z: 3, xy: 0, zy: 0}, [xy, zy], 1)
    assert t.equation(y, 1) in theory.true and len(theory.lemmas) == 2


def test_the_unit_is_what_products_are_divided_by():
    assert nonlinear.unit_of([xy, t.round_div(xy, 10)]) == 10
    assert nonlinear.unit_of([xy]) == 1
