"""Turning a model into one that reads well: short lists, distinct parties, round numbers, near dates."""

from __future__ import annotations

from certs.terms import APP, Bool, Term, all_, and_, eq, le, not_, subterms
from damlsec.claims.small_inputs import all_small
from damlsec.engine.values.data import MAX_DATE, MAX_INT64, MAX_NUMERIC, MAX_TIME
from damlsec.engine.values.origins import Aspect, Source, origin_of
from damlsec.prover.decide import Effort, Sat, Solver, Unsat
from damlsec.prover.runs.pinning import DECIMAL_ONE, is_number, is_product, pins
from damlsec.prover.smt.models import Model
from damlsec.prover.smt.relevance import justify

START_DAY = 21_915
DAY = 86_400 * 10**6
_MAX_CONCESSIONS = 120
_WISH_EFFORT = Effort(40_000, solvers=False)
_FEW_PRODUCTS = 4
_MAX_EVALUATIONS = 150_000


def _readable_values(term: Term) -> list[int]:
    """Values that a reader would expect of a number or a time, best first."""
    if term.hi == MAX_NUMERIC:
        return [value * DECIMAL_ONE for value in (100, 10, 1, 50, 0, -10)]
    if term.hi == MAX_INT64:
        return [1, 0, 2]
    if term.hi in (MAX_DATE, MAX_TIME):
        return [(START_DAY + later) * (DAY if term.hi == MAX_TIME else 1) for later in (0, 1, -1, 2, -2)]
    return []


def wishes_for(term: Term, position: int) -> list[Bool]:
    """Conditions that would make an input read well, best first."""
    if term.is_bool:
        return [not_(term)] if origin_of(term).aspect in (Aspect.IS_PRESENT, Aspect.IS_SOME) else []
    if term.hi is None and term.lo is not None and origin_of(term).source is not Source.FRESH:
        return [eq(term, 1000 * (position + 1))]
    values = _readable_values(term)
    wishes = [eq(term, value) for value in values]
    if term.hi == MAX_NUMERIC:
        return [*wishes, and_(le(DECIMAL_ONE, term), le(term, 10**6 * DECIMAL_ONE))]
    if not wishes:
        return []
    near = and_(le(min(values), term), le(term, max(values) + 100 * (max(values) - min(values))))
    return [*wishes, near]


def _concede(formula: Bool, wishes: list[list[Bool]]) -> Model | None:
    """Ask for every wish, and give up one of those in each conflict. Parties and lengths go last."""
    solver = Solver(_WISH_EFFORT)
    solver.add(formula, goal=True)
    wishes = sorted(wishes, key=len)  # the solver keeps its work on those before the one given up
    for _ in range(_MAX_CONCESSIONS):
        wishes = [each for each in wishes if each]
        outcome = solver.check([each[0] for each in wishes])
        if not isinstance(outcome, Unsat) or not outcome.core:
            return outcome.model if isinstance(outcome, Sat) else None
        del wishes[max(outcome.core, key=lambda index: (len(wishes[index]), index))][0]
    return None


def _leading_digits(value: int) -> list[int]:
    unit = 10 ** (len(str(abs(value))) - 1)
    return [value // unit * unit, (value // unit + 1) * unit]


def _nudge(formula: Bool, model: Model, numbers: list[Term]) -> Model:
    """Change one number at a time, by evaluation alone, which products do not hinder."""
    spent = 0
    for term in numbers:
        readable, value = _readable_values(term), model(term)
        point = term.data, tuple([model(arg) for arg in term.args])
        if value in readable:
            continue
        rounded = [each for each in _leading_digits(value) if term.lo <= each <= term.hi]  # type: ignore[operator]
        for better in dict.fromkeys([*readable, *rounded]):
            if better == value or spent > _MAX_EVALUATIONS:
                break
            changed = Model(model.table | {point: better}, dict(model.texts))
            fits = changed(formula)
            spent += changed.evaluated()
            if fits:
                model = changed
                break
    return model


def most_readable(formula: Bool, model: Model) -> Model:
    """A model of the formula that reads well, or failing that the one given."""
    if model(small := all_small(formula)):
        formula = and_(formula, small)
    terms = list(subterms((formula,)))
    relevant = justify(model, (formula,))
    inputs = [term for term in terms if term.op is APP and (term in relevant or term.hi is None)]
    numbers = [term for term in inputs if _readable_values(term)]
    products = list(filter(is_product, relevant))
    factors = set(subterms(products)).intersection(numbers)

    def wishes(skipped: set[Term]) -> list[list[Bool]]:
        return [wishes_for(term, position) for position, term in enumerate(inputs) if term not in skipped]

    found = _concede(formula, wishes(set())) if len(products) <= _FEW_PRODUCTS else None
    for fixed in (factors, factors.union(filter(is_number, numbers))):
        pinned = pins([term for term in numbers if term in fixed], model)
        found = found or _concede(and_(formula, all_(pinned)), wishes(fixed))
    return _nudge(formula, found or model, numbers)
