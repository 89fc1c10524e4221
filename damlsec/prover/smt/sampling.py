"""Models by evaluation: change the inputs of products and quotients, and see which formulas hold."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from certs.terms import APP, Term, subterms
from damlsec.prover.smt.models import Model
from damlsec.prover.smt.simplex import Variable
from damlsec.prover.smt.theory import DISTANT, Theory


def _guess(random: Random, x: Variable, value: int, unit: int) -> int:
    """A plain amount, a bound, or a value near the present one."""
    roll = random.randrange(8)
    if roll < 3:
        return random.choice((1, 1, 2, 3, 7, 10, 100)) * unit // random.choice((1, 1, 1, 2, 10))
    if roll < 5:
        bound = x.lo if roll == 3 else x.hi
        return 0 if bound is None or (abs(bound) > DISTANT and random.randrange(2)) else bound
    return (value + random.randint(-3, 3), value * random.choice((2, 10, unit)), random.randint(1, 9))[
        roll - 5
    ]


def sample(
    theory: Theory, model: Model, formulas: Sequence[Term], terms: list[Term], unit: int, steps: int
) -> Model | None:
    """Climb from a candidate towards a model, for about so many steps."""
    inputs = [
        (theory.simplex.variable(term), (term.data, tuple(map(model, term.args))))
        for term in subterms(terms, lambda term: term.is_bool or term not in theory.active)
        if term.op is APP and term in theory.numeric
    ]
    random = Random(theory.budget.steps)
    failures = sum([not model(formula) for formula in formulas])
    while inputs and steps > 0:
        trial = Model(dict(model.table), dict(model.texts))
        for x, point in random.choices(inputs, k=random.randint(1, min(len(inputs), 4))):
            value = _guess(random, x, trial.table.get(point, 0), unit)
            if x.admits(value):
                trial.table[point] = value
        count = sum([not trial(formula) for formula in formulas])
        if not count:
            return trial
        if count <= failures:
            model, failures = trial, count
        work = 20 + 2 * trial.evaluated()
        theory.budget.spend(work)
        steps -= work
    return None
