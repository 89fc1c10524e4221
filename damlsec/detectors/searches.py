"""Many questions about one set of runs, on one incremental solver."""

from __future__ import annotations

from certs.terms import APP, DIV, MUL, ROUND, Bool, Term, all_, eq, subterms
from damlsec.claims.small_inputs import is_small
from damlsec.detectors.findings import Options
from damlsec.engine.values.data import MAX_INT64, MAX_NUMERIC
from damlsec.prover.decide import Effort, GaveUp, Outcome, Sat, Solver, Unsat
from damlsec.prover.smt.models import Model

STEPS = 150_000
_KEPT_MODELS = 3
_MAX_RELEASES = 6
_ONE = 10**10


class Search:
    """The runs are those with small inputs in which `given` holds."""

    def __init__(self, given: Bool, options: Options) -> None:
        self._given, self._options = given, options
        self._models: list[Model] = []
        self._answers: dict[Bool, Outcome] = {}
        self._restart()

    def _restart(self) -> None:
        """What a failed search learnt only slows down the next."""
        self._solver, self._seen = Solver(), set[Term]()
        self._solver.add(self._given)

    def find(self, formula: Bool, *, exact: bool, solvers: bool) -> Outcome:
        if formula is False or self._given is False:
            return Unsat()
        known = self._answers.get(formula)
        if known is None:
            known = self._answers[formula] = self._remembered(formula) or self._check(formula, [], False)
        if exact and not isinstance(known, Unsat) and not (isinstance(known, Sat) and known.exact):
            known = self._exactly(formula, solvers and self._options.solvers)
            self._answers[formula] = self._answers[formula] if isinstance(known, GaveUp) else known
        return known

    def _bound_inputs(self, formula: Bool) -> None:
        fresh = list(subterms((self._given, formula), self._seen.__contains__))
        self._seen.update(fresh)
        self._solver.add(all_([is_small(term) for term in fresh if term.op is APP]))

    def _remembered(self, formula: Bool) -> Sat | None:
        return next((Sat(model) for model in self._models if model(formula) and model.orders_texts()), None)

    def _check(self, formula: Bool, pins: list[Bool], exact: bool, solvers: bool = False) -> Outcome:
        self._bound_inputs(formula)
        self._solver.effort = Effort(STEPS, solvers, self._options.seconds)
        outcome = self._solver.check([*pins, formula], exact=exact)
        if isinstance(outcome, Sat) and outcome.exact:
            self._models = [outcome.model, *self._models[: _KEPT_MODELS - 1]]
        elif isinstance(outcome, GaveUp):
            self._restart()
        return outcome

    def _exactly(self, formula: Bool, solvers: bool) -> Outcome:
        """With prices and rates at 1 most products are linear, so try that first."""
        pins = _pins([self._given, formula])
        for _ in range(_MAX_RELEASES if pins else 0):
            outcome = self._check(formula, pins, True)
            if isinstance(outcome, Sat):
                return outcome
            core = (
                [index for index in outcome.core if index < len(pins)] if isinstance(outcome, Unsat) else []
            )
            if not core:
                if isinstance(outcome, Unsat):
                    return outcome
                break
            del pins[core[-1]]
        return self._check(formula, [], True, solvers)


def _pins(formulas: list[Bool]) -> list[Bool]:
    """Equations that fix the divisor of each quotient and the simpler factor of each product."""
    pinned: dict[Term, None] = {}
    for term in subterms(formulas):
        if term.op is MUL or term.op in (DIV, ROUND):
            options = [_numbers(operand) for operand in (term.args if term.op is MUL else term.args[1:])]
            pinned |= dict.fromkeys(min(options, key=lambda found: sum(t not in pinned for t in found)))
    return [eq(term, _ONE if term.hi == MAX_NUMERIC else 1) for term in pinned]


def _numbers(value: Term | int) -> list[Term]:
    return [term for term in subterms((value,)) if term.op is APP and term.hi in (MAX_NUMERIC, MAX_INT64)]
