"""The models of a bounded summary, for counterexamples, witnesses and findings alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from certs.terms import APP, Bool, Term, all_, subterms
from damlsec.claims.small_inputs import is_small
from damlsec.prover.decide import Effort, GaveUp, Outcome, Sat, Solver, Unsat
from damlsec.prover.runs.pinning import Pinning, plain_pins
from damlsec.prover.smt.models import Model

_KEPT_MODELS = 3
_MAX_RELEASES = 6


class ModelSearch:
    """Many questions about the runs in which `goal` and `given` hold, on one incremental solver.

    The search starts from `goal`, and looks at a part of `given` only when a model breaks it.
    `effort` is for each query. With `only_small`, every input is within the bound on small inputs.
    """

    def __init__(self, given: Bool, effort: Effort, *, goal: Bool = True, only_small: bool = False) -> None:
        self._given, self._goal, self._effort, self._only_small = given, goal, effort, only_small
        self._models: list[Model] = []
        self._answers: dict[Bool, Outcome] = {}
        self._restart()

    def _restart(self) -> None:
        """What a failed search learnt only slows down the next."""
        self._solver, self._seen = Solver(), set[Term]()
        self._solver.add(self._goal, goal=True)
        self._solver.add(self._given)

    def check(self, formulas: Sequence[Bool] = (), *, exact: bool = True, solvers: bool = True) -> Outcome:
        """One query. Unless `exact`, the model may be wrong about products."""
        if self._only_small:
            self._bound_inputs(formulas)
        self._solver.effort = replace(self._effort, solvers=solvers and self._effort.solvers)
        outcome = self._solver.check(formulas, exact=exact)
        if isinstance(outcome, Sat) and outcome.exact:
            self._models = [outcome.model, *self._models[: _KEPT_MODELS - 1]]
        elif isinstance(outcome, GaveUp):
            self._restart()
        return outcome

    def find(self, formula: Bool, *, exact: bool, solvers: bool, pinning: Pinning = plain_pins) -> Outcome:
        """Cheap things first: an earlier answer, an earlier model, and a query that ignores products."""
        if formula is False or self._given is False:
            return Unsat()
        if formula not in self._answers:
            remembered = self._remembered(formula)
            self._answers[formula] = remembered or self.check([formula], exact=False, solvers=False)
        known = self._answers[formula]
        is_final = isinstance(known, Unsat) or (isinstance(known, Sat) and known.exact)
        if is_final or not exact:
            return known
        found = self._with_pins(formula, pinning) or self.check([formula], solvers=solvers)
        if not isinstance(found, GaveUp):
            self._answers[formula] = found
        return found

    def _bound_inputs(self, formulas: Sequence[Bool]) -> None:
        fresh = list(subterms((self._goal, self._given, *formulas), self._seen.__contains__))
        self._seen.update(fresh)
        self._solver.add(all_([is_small(term) for term in fresh if term.op is APP]))

    def _remembered(self, formula: Bool) -> Sat | None:
        return next((Sat(model) for model in self._models if model(formula) and model.orders_texts()), None)

    def _with_pins(self, formula: Bool, pinning: Pinning) -> Sat | Unsat | None:
        """With some inputs fixed most products are linear. A pin that is in the way is released."""
        pinned = pinning([self._goal, self._given, formula])
        if not pinned:
            return None
        for _ in range(_MAX_RELEASES):
            outcome = self.check([*pinned, formula], solvers=False)
            if isinstance(outcome, GaveUp):
                return None
            if isinstance(outcome, Sat):
                return outcome
            blamed = [index for index in outcome.core if index < len(pinned)]
            if not blamed:
                return outcome
            del pinned[blamed[-1]]
        return None
