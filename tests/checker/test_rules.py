"""Each rule accepts its instances, with the conclusion that it documents, and rejects the rest."""

from collections import Counter

import pytest

from certs import terms as t
from certs.errors import Rejected
from certs.proofs import Rule, Step
from checker.kernel import conclude
from tests.support.formulas import satisfiable

x, y, z = (t.app(t.symbol(name)) for name in "xyz")
digit = t.app(t.symbol("digit", lo=0, hi=9))
p, q, r = (t.app(t.symbol(name, is_bool=True)) for name in "pqr")
not_p, not_q = t.not_(p), t.not_(q)
both = t.and_(p, q)
f, g, holds = t.symbol("f", 1), t.symbol("g", 1), t.symbol("holds", 1, is_bool=True)
fx, fy, gy, px, py = (t.app(s, (v,)) for s, v in [(f, x), (f, y), (g, y), (holds, x), (holds, y)])
choice, xy = t.ite(p, x, y), t.mul(x, y)
floor, third = t.div(x, y), t.round_div(x, 4)
a, b = t.text("a"), t.text("b")
wide = t.weighted((t.app(t.symbol(f"w{i}")), 1) for i in range(17))
FACTS = {p, not_q}


def case(rule, *operands, given=(), then=None):
    return pytest.param(rule, operands, given, then, id=rule.name.lower())


def ne(left, right):
    return t.not_(t.eq(left, right))


ACCEPTED = [
    case(Rule.GIVEN, p, then=[p]),
    case(Rule.GIVEN, not_q, then=[not_q]),
    case(Rule.RESOLVE, given=[[p], [not_p]], then=[]),
    case(Rule.RESOLVE, r, given=[[p, r], [not_p, q], [not_q, r]], then=[r]),
    case(Rule.CONJUNCT, both, q, then=[t.not_(both), q]),
    case(Rule.CONJUNCTION, both, then=[both, not_p, not_q]),
    case(Rule.CONGRUENCE, x, z, x, y, z, y, then=[t.eq(x, z), ne(x, y), ne(y, z)]),
    case(Rule.CONGRUENCE, fx, fy, x, y, fx, fy, then=[t.eq(fx, fy), ne(x, y)]),
    case(Rule.CONGRUENCE, 0, 1, x, y, px, py, px, 1, py, 0, then=[ne(x, y), t.not_(px), py]),
    case(Rule.CONGRUENCE, fx, gy, x, y, fx, gy, then=[t.eq(fx, gy), ne(x, y), ne(fx, gy)]),
    case(Rule.LINEAR, t.le(x, 2), 1, t.lt(2, x), 1, then=[t.lt(2, x), t.le(x, 2)]),
    case(Rule.LINEAR, t.eq(x, 3), -1, t.le(x, 2), 1, then=[ne(x, 3), t.lt(2, x)]),
    case(Rule.LINEAR, t.le(x, digit), 1, t.lt(9, x), 1, then=[t.lt(digit, x), t.le(x, 9)]),
    case(Rule.TRICHOTOMY, t.eq(x, y), then=[t.eq(x, y), t.lt(x, y), t.lt(y, x)]),
    case(Rule.SELECT, choice, 0, then=[not_p, t.eq(choice, x)]),
    case(Rule.SELECT, choice, 1, then=[p, t.eq(choice, y)]),
    case(Rule.TEXT_ORDER, a, b, then=[t.lt(t.sub(a, b), 0)]),
    case(Rule.QUOTIENT, floor, 0, then=[t.lt(0, y), t.eq(floor, 0)]),
    case(Rule.QUOTIENT, floor, 1, then=[t.le(y, 0), t.le(t.mul(floor, y), x)]),
    case(Rule.QUOTIENT, floor, 2, then=[t.le(y, 0), t.lt(x, t.add(t.mul(floor, y), y))]),
    case(Rule.QUOTIENT, third, 2, then=[t.le(x, t.add(t.mul(4, third), 2))]),
    case(
        Rule.QUOTIENT,
        third,
        4,
        then=[t.lt(x, t.add(t.mul(4, third), 2)), t.eq(third, t.mul(2, t.div(third, 2)))],
    ),
    case(Rule.DISTRIBUTE, t.mul(x, t.add(y, 1)), then=[t.eq(t.mul(x, t.add(y, 1)), t.add(xy, x))]),
    case(Rule.PRODUCT, x, t.sub(3, y), then=[t.lt(x, 0), t.lt(3, y), t.le(xy, t.mul(3, x))]),
    case(Rule.SCALE, t.sub(x, 2), y, then=[ne(x, 2), t.eq(xy, t.mul(2, y))]),
]

REJECTED = [
    *(case(Rule.GIVEN, *operands) for operands in [(q,), (not_p,), (r,), (1,), (x,), (), (p, not_q)]),
    case(Rule.GIVEN, p, given=[[p]]),
    case(Rule.RESOLVE),
    case(Rule.RESOLVE, given=[[p]]),
    case(Rule.RESOLVE, given=[[p], [p]]),
    case(Rule.RESOLVE, given=[[p, q], [not_p]]),
    case(Rule.RESOLVE, not_p, given=[[p]]),
    case(Rule.RESOLVE, p, given=[[p, q]]),
    case(Rule.RESOLVE, p, given=[[True], [p, q]]),
    case(Rule.RESOLVE, x, given=[[]]),
    case(Rule.RESOLVE, 1, given=[[True]]),
    *(case(Rule.CONJUNCT, *o) for o in [(both, r), (both, not_p), (not_p, p), (choice, p), (both,), (1, p)]),
    *(case(Rule.CONJUNCTION, *o) for o in [(t.not_(both),), (p,), (xy,), (0,), (), (both, both)]),
    case(Rule.CONGRUENCE, x, y),
    case(Rule.CONGRUENCE, x, z, x, y),
    case(Rule.CONGRUENCE, fx, fy, x, y),
    case(Rule.CONGRUENCE, 0, 1, x, 0, y, 1),
    case(Rule.CONGRUENCE, x, y, x, y, x),
    case(Rule.CONGRUENCE, p, x, p, x),
    case(Rule.CONGRUENCE, x, y, x, p, p, y),
    case(Rule.CONGRUENCE, x),
    case(Rule.LINEAR),
    case(Rule.LINEAR, t.le(x, 2), 1, t.lt(1, x), 1),
    case(Rule.LINEAR, t.le(x, 2), 2, t.lt(2, x), 1),
    case(Rule.LINEAR, t.le(x, 2), 1, t.le(x, 3), -1),
    case(Rule.LINEAR, t.le(x, 2), 0, t.lt(2, x), 0),
    case(Rule.LINEAR, ne(x, 2), 1, t.le(x, 2), 1),
    case(Rule.LINEAR, t.le(x, digit), 1, t.lt(8, x), 1),
    case(Rule.LINEAR, t.le(x, 2), y, t.lt(2, x), y),
    case(Rule.LINEAR, t.add(x, 1), 1),
    case(Rule.LINEAR, not_p, 1),
    case(Rule.LINEAR, t.le(x, 2), 1, t.lt(2, x)),
    *(case(Rule.TRICHOTOMY, *o) for o in [(t.le(x, 2),), (ne(x, y),), (t.add(x, 1),), (0,), ()]),
    *(case(Rule.SELECT, *o) for o in [(choice, 2), (choice, -1), (choice, p), (xy, 0), (both, 0), (choice,)]),
    *(case(Rule.TEXT_ORDER, *o) for o in [(b, a), (a, a), (a, x), (0, a), (a,)]),
    *(
        case(Rule.QUOTIENT, *o)
        for o in [(floor, 3), (floor, 4), (third, 5), (third, -1), (xy, 0), (choice, 1), (floor, x), (floor,)]
    ),
    *(case(Rule.DISTRIBUTE, *o) for o in [(floor,), (x,), (2,), (xy, xy), (t.mul(wide, wide),)]),
    *(case(Rule.PRODUCT, *o) for o in [(p, x), (x, t.le(x, 2)), (x,), (x, y, z), (wide, wide)]),
    *(case(Rule.SCALE, *o) for o in [(p, x), (x, p), (x,), (x, y, z), (wide, wide)]),
]


@pytest.mark.parametrize(("rule", "operands", "premises", "expected"), ACCEPTED)
def test_an_instance_has_its_conclusion(rule, operands, premises, expected):
    assert conclude(Step(rule, (), operands), FACTS, premises) == set(expected)


@pytest.mark.parametrize(("rule", "operands", "premises", "expected"), ACCEPTED)
def test_z3_agrees_with_the_conclusion(rule, operands, premises, expected):
    known = FACTS if rule is Rule.GIVEN else map(t.any_, premises)
    assert satisfiable([*known, *map(t.not_, expected)]) is False


@pytest.mark.parametrize(("rule", "operands", "premises", "_"), REJECTED)
def test_a_wrong_step_is_rejected(rule, operands, premises, _):
    with pytest.raises(Rejected):
        conclude(Step(rule, (), operands), FACTS, premises)


def test_each_rule_has_more_rejecting_than_accepting_tests():
    accepting, rejecting = (Counter(each.values[0] for each in cases) for cases in (ACCEPTED, REJECTED))
    assert [rule for rule in Rule if not 0 < accepting[rule] < rejecting[rule]] == []
