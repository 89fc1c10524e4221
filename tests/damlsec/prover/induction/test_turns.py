from certs import terms as t
from damlsec.engine.values import measures
from damlsec.prover.decide import Effort
from damlsec.prover.induction import hint_writer
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.turns import Refuted, Stuck, Turns, is_provable

ALONE, STEPS = Effort(solvers=False), 500_000
n, x, y = t.app(t.symbol("n", lo=0)), t.app(t.symbol("x")), t.app(t.symbol("y"))


def total(name):
    i = t.variable()
    return measures.total(i, 0, n, t.app(t.symbol(name, 1), (i,)))


def each_at_most(small, large):
    i = t.variable()
    above = t.lt(t.app(t.symbol(large, 1), (i,)), t.app(t.symbol(small, 1), (i,)))
    return t.not_(measures.search(measures.Kind.ANY, i, 0, n, above))


ORDERED, SUMS_ORDERED = each_at_most("paid", "owed"), t.le(total("paid"), total("owed"))


def test_a_goal_that_needs_induction_is_provable_and_its_converse_is_not():
    assert is_provable(Goal(t.implies(ORDERED, SUMS_ORDERED), given=ORDERED), STEPS)
    assert not is_provable(Goal(t.implies(SUMS_ORDERED, ORDERED)), STEPS)
    assert not is_provable(Goal(t.implies(ORDERED, SUMS_ORDERED)), 100)


def test_constants_and_goals_without_measures():
    assert is_provable(Goal(True), STEPS) and not is_provable(Goal(False), STEPS)
    assert is_provable(Goal(t.implies(t.lt(x, y), t.le(x, y))), STEPS)
    assert not is_provable(Goal(t.le(x, y)), STEPS)


def test_input_facts_count():
    assert is_provable(Goal(t.le(0, t.add(x, y)), input_fact=lambda term: t.le(0, term)), STEPS)


def test_a_refutation_names_the_assumptions_that_it_rests_on():
    turns = Turns(Goal(SUMS_ORDERED, assumptions=[t.le(x, y), ORDERED, each_at_most("fee", "owed")]), {})
    assert turns.refute([0, 1, 2], ALONE, STEPS, 60).used == (1,)
    assert isinstance(turns.refute([0, 2], ALONE, STEPS, 60), Stuck)
    assert turns.refute([2, 1], ALONE, STEPS, 60).used == (1,)


def test_a_search_goes_on_from_where_it_stopped():
    goal = Goal(t.implies(ORDERED, SUMS_ORDERED))
    whole, resumed = Turns(goal, {}), Turns(goal, {})
    assert isinstance(whole.refute([], ALONE, STEPS, 60), Refuted)
    assert resumed.refute([], ALONE, whole.budget.spent * 2 // 3, 60).kind == "solver"
    assert isinstance(resumed.refute([], ALONE, STEPS, 60), Refuted)
    assert resumed.budget.spent < whole.budget.spent


def test_the_hints_of_one_goal_shorten_the_search_for_another_that_has_their_symbols():
    first = Turns(Goal(t.implies(ORDERED, SUMS_ORDERED)), {}).refute([], ALONE, STEPS, 60)
    weaker = t.implies(ORDERED, t.or_(SUMS_ORDERED, t.le(x, y)))
    hints = hint_writer.in_scope(weaker, first.hints)
    alone, helped = Turns(Goal(weaker), {}), Turns(Goal(weaker), {h: first.refuter.reasons[h] for h in hints})
    assert all(isinstance(each.refute([], ALONE, STEPS, 60), Refuted) for each in (alone, helped))
    assert helped.budget.spent < alone.budget.spent
    assert hint_writer.in_scope(t.le(x, y), first.hints) == []


def test_a_search_can_be_stopped_anywhere():
    goal = Goal(t.implies(ORDERED, SUMS_ORDERED))
    whole = Turns(goal, {})
    whole.refute([], ALONE, STEPS, 60)
    for steps in range(0, whole.budget.spent, whole.budget.spent // 30):
        resumed = Turns(goal, {})
        resumed.refute([], ALONE, steps, 60)
        assert isinstance(resumed.refute([], ALONE, STEPS, 60), Refuted), steps
