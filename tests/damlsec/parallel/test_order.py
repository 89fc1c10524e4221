"""A certificate's bytes do not depend on what ran before each choice in the same pool."""

from random import Random

import pytest

from certs import terms
from damlsec.calls import call
from damlsec.drafting.draft import draft_policy
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.parallel.mapping import here
from damlsec.prover.attempts import Limits
from damlsec.prover.certification import make_certificate
from damlsec.verification.plan import Plan, Request
from tests.damlsec.parallel.test_workers import tokens
from tests.support.fixtures import fixture_dar


def shuffled(seed):
    def mapper(plan, function, tasks, _):
        places = Random(seed).sample(range(len(tasks)), len(tasks))
        results = {place: function(plan, tasks[place]) for place in places}
        return [results[place] for place in range(len(tasks))]

    return mapper


@call()
def certificate_of(path, mapper):
    session = GuessingSession(World(load_dar(path)))
    drafted = draft_policy(GuessingPlan(session, Request()), mapper, solvers=False)
    return make_certificate(Plan(session, Request(), (drafted.spec,)), Limits(solvers=False), mapper)[0]


def test_many_alike_choices_in_any_order():
    path = tokens(30)
    assert {certificate_of(path, shuffled(seed)) for seed in range(6)} == {certificate_of(path, here)}


@pytest.mark.parametrize("name", ["bank/buggy", "loops/merge_right", "cycles/catch_up"])
def test_loops_and_counterexamples_in_any_order(name):
    path = fixture_dar(name)
    assert {certificate_of(path, shuffled(seed)) for seed in range(2)} == {certificate_of(path, here)}


@call()
def test_a_formula_does_not_show_whether_it_was_ever_negated():
    formula = terms.le(terms.app(terms.symbol("x")), 0)
    seen, count = formula.negation, terms.term_count()
    assert terms.not_(formula) is seen and terms.not_(seen) is formula
    assert terms.term_count() == count
