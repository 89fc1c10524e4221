from certs import terms as t
from damlsec.engine.values.data import MAX_INT64
from damlsec.prover.decide import Effort, Unsat
from damlsec.prover.runs.models import ModelSearch
from damlsec.prover.runs.pinning import fewest_factors

ALONE = Effort(solvers=False)
price, a, b = (t.app(t.symbol(name, lo=-MAX_INT64 - 1, hi=MAX_INT64)) for name in ("price", "a", "b"))
COST = t.mul(price, t.add(a, b))


def test_the_operand_with_fewer_inputs_is_pinned():
    assert fewest_factors([t.le(COST, 7), t.le(t.div(a, 3), b)]) == [price]


def test_a_pin_that_is_in_the_way_is_released():
    search = ModelSearch(t.and_(t.le(2, price), t.le(price, 3)), ALONE)
    found = search.find(t.eq(COST, 15), exact=True, solvers=False)
    assert found.exact and found.model(COST) == 15 and found.model(price) == 3


def test_every_query_keeps_the_goal_and_the_given():
    search = ModelSearch(t.le(a, b), ALONE, goal=t.le(5, a))
    assert isinstance(search.check([t.le(b, 4)]), Unsat)
    assert search.check().model(b) >= 5
