import pytest

from certs import terms as t
from damlsec.prover.smt.models import Model
from damlsec.prover.smt.relevance import justify
from tests.support.formulas import model_of

x, y = (t.app(t.symbol(name)) for name in "xy")


def test_a_point_that_is_left_out_is_as_near_to_zero_as_its_range_allows():
    ranges = [(None, None), (3, 9), (-9, -2)]
    assert [Model()(t.app(t.symbol("n", lo=lo, hi=hi))) for lo, hi in ranges] == [0, 3, -2]


@pytest.mark.parametrize(
    ("a", "b", "floor", "even"), [(7, 2, 3, 4), (5, 2, 2, 2), (-7, 2, -4, -4), (7, 0, 0, 0)]
)
def test_quotients(a, b, floor, even):
    model = model_of({x: a, y: b})
    assert (model(t.div(x, y)), model(t.round_div(x, y))) == (floor, even)


def test_a_very_deep_term_has_a_value():
    term = x
    for _ in range(5000):
        term = t.div(t.add(term, y), y)
    assert model_of({x: 0, y: 1})(term) == 5000


def test_new_texts_keep_their_order():
    model = Model()
    b, d, a, c = (model(t.text(string)) for string in "bdac")
    assert 0 < a < b < c < d and model.orders_texts()


def test_only_the_arm_taken_and_one_false_conjunct_are_relevant():
    model = model_of({x: 1, y: 1})
    assert y not in justify(model, [t.ite(t.le(0, x), x, t.mul(y, y))])
    assert len({x, y}.intersection(justify(model, [t.and_(t.le(x, 0), t.le(y, 0))]))) == 1
