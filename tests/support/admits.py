"""Whether a summary admits a concrete run: the same outcome, transaction tree and result.

The ledger and the command fix the summary's inputs. Its fresh symbols are then chosen: those that
an equation forces at once, depths and indices by trying small numbers, and the rest by the prover.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum

from certs.terms import APP, EQ, NOT, Bool, Scalar, Term, all_, and_, app, conjuncts, iff, not_, subterms
from damlsec.engine.failures import Cause
from damlsec.engine.fresh import naming
from damlsec.engine.machine import Machine
from damlsec.engine.measures import same
from damlsec.engine.program import Program, evaluating
from damlsec.engine.store import Store
from damlsec.engine.summary import Summary, summary_of
from damlsec.engine.values import ContractId, Value
from damlsec.prover.decide import Effort, Sat, Unsat, solve
from tests.support.matching import POSITION, Matcher, Stuck
from tests.support.meanings import Meanings, TooLong, concrete_id
from tests.support.valuation import OutOfRange, Valuation, is_point, range_of

MOST_ROUNDS = 64
"""A depth or an index is looked for among this many numbers."""
_MOST_WORK = 2_000_000
_MOST_REPAIRS = 12
_EFFORT = Effort(steps=200_000, solvers=False)


class Fit(Enum):
    DETERMINED = "the inputs alone give the run"
    WITNESSED = "some values of the fresh symbols give the run"
    UNREFUTED = "no such values were found, but none were ruled out"
    BEYOND_BOUND = "the run does not fit the bound"
    CONTRADICTED = "no values of the fresh symbols give the run"


@dataclass(frozen=True)
class Admission:
    """`detail` names the fresh symbols that were chosen or left open, or the difference."""

    fit: Fit
    detail: str = ""

    def __bool__(self) -> bool:
        return self.fit is not Fit.CONTRADICTED


def unchecked_run(
    program: Program, store: Store, summary: Summary, cid: ContractId | None, argument: Value
) -> Summary:
    """The concrete run as a summary describes it: by whoever it needs, and on past missing authority."""
    m = Machine(program, store=replace(store, checks_authority=False))
    return summary_of(summary.entry, m, cid, argument)


def admits(
    program: Program,
    store: Store,
    summary: Summary,
    cid: ContractId | None,
    argument: Value,
    run: Summary | None = None,
) -> Admission:
    """Run the summary's command on `store`, which stays as it is, unless `run` is that `unchecked_run`."""
    run = run or unchecked_run(program, store, summary, cid, argument)
    with naming("admits/"), evaluating():
        meanings = Meanings(program, store, summary, cid, argument)
        search = _Search(Valuation(meanings, meanings.texts), store.next_id)
        try:
            return search.admission(summary, run)
        except TooLong as input_:
            return Admission(Fit.BEYOND_BOUND, str(input_))
        except OutOfRange as value:
            return Admission(Fit.CONTRADICTED, f"{value}, outside its range")


class _GaveUp(Exception):
    pass


def _kinds(points: Iterable[Term]) -> str:
    """The kinds of fresh symbol among these. New ids and positions belong to the comparison itself."""
    names = {point.data.name for point in points if point.data is not concrete_id(0).data}
    return ", ".join(sorted({name.split("!")[0] for name in names if not name.startswith(POSITION)}))


def _forced(conjunct: Term) -> tuple[Term, Scalar] | None:
    if conjunct.op is NOT:
        return (conjunct.args[0], False) if is_point(conjunct.args[0]) else None
    if conjunct.op is EQ and conjunct.data[0] == (1,) and is_point(conjunct.args[0]):
        return conjunct.args[0], conjunct.data[1]
    return (conjunct, True) if is_point(conjunct) else None


def _first_point(roots: Iterable[Scalar]) -> Term | None:
    return next(filter(is_point, subterms(roots)), None)


class _Search:
    def __init__(self, valuation: Valuation, first_new_id: int) -> None:
        self.valuation, self.first_new_id = valuation, first_new_id
        self.chosen = self.left_open = ""
        self.difference = ""

    def admission(self, summary: Summary, run: Summary) -> Admission:
        def compare() -> Bool:
            matcher = Matcher(self.valuation, self.first_new_id)
            alike = matcher.effects(summary.effects, run.effects)
            if alike is not False:
                alike = and_(alike, matcher.fields(None, result=(summary.result, run.result)))
            self.difference = matcher.mismatch if alike is False else "the effects differ"
            return alike

        try:
            if run.ok is True:
                self.difference = f"the run succeeds, {'with' if run.authorized else 'without'} authority"
                found = self.satisfy(and_(summary.ok, iff(summary.authorized, run.authorized)), compare)
            else:
                self.difference = f"the run fails: {run.failures[0].cause.value}"
                found = self.satisfy(and_(not_(summary.ok), summary.fails_by([run.failures[0].cause])), None)
            if found:
                return Admission(Fit.WITNESSED if self.chosen else Fit.DETERMINED, self.chosen)
            if summary.bound is not None and self.satisfy(summary.fails_by([Cause.BOUND]), None):
                return Admission(Fit.BEYOND_BOUND, "a recursion")
        except _GaveUp:
            return Admission(Fit.UNREFUTED, self.left_open)
        return Admission(Fit.CONTRADICTED, self.difference)

    def satisfy(self, goal: Bool, more: Callable[[], Bool] | None) -> bool:
        """Whether the goal can hold, along with `more`, which is built once the loops' ranges are known."""
        with self.valuation.trial():
            return self._satisfy(goal, more)

    def _satisfy(self, goal: Bool, more: Callable[[], Bool] | None) -> bool:
        goal = self._propagate(goal)
        if goal is False:
            return False
        applications = [term for term in subterms((goal,)) if term.op is APP]
        if self.valuation.work > _MOST_WORK:
            self._give_up(applications)
        point = _first_point(end for term in applications for end in range_of(term))
        if point is None and more is not None:
            try:
                return self._satisfy(and_(goal, more()), None)
            except Stuck as stuck:
                point = _first_point((stuck.term,))
        if point is not None:
            return self._try_each(point, goal, more)
        if goal is True:
            self.chosen = _kinds(self.valuation.chosen)
            return True
        return self._ask_prover(goal, applications)

    def _propagate(self, goal: Bool) -> Bool:
        while type(goal := self.valuation.reduce(goal)) is Term:
            units = [unit for conjunct in conjuncts(goal) if (unit := _forced(conjunct))]
            if not units:
                break
            for unit in units:
                self.valuation.choose(*unit)
        return goal

    def _try_each(self, point: Term, goal: Bool, more: Callable[[], Bool] | None) -> bool:
        least = point.lo or 0
        most = least + MOST_ROUNDS if point.hi is None else min(least + MOST_ROUNDS, point.hi + 1)
        for value in (False, True) if point.is_bool else range(least, most):
            with self.valuation.trial():
                self.valuation.choose(point, value)
                if self._satisfy(goal, more):
                    return True
        return False

    def _ask_prover(self, goal: Term, applications: list[Term]) -> bool:
        """The prover takes every symbol for free. Tell it the real value wherever its model is wrong."""
        facts: list[Bool] = []
        for _ in range(_MOST_REPAIRS):
            answer = solve([all_([goal, *facts])], effort=_EFFORT)
            if isinstance(answer, Unsat):
                return False
            if not isinstance(answer, Sat):
                break
            points = [app(term.data, tuple(map(answer.model, term.args))) for term in applications]
            real = [same(point, self.valuation.reduce(point)) for point in points]
            wrong = [fact for fact in real if not answer.model(fact)]
            if not wrong:
                for point in points:
                    if self.valuation.reduce(point) is point:
                        self.valuation.choose(point, answer.model(point))
                if self._satisfy(goal, None):
                    return True
                break
            facts += wrong
            applications = [term for term in subterms((goal, *facts)) if term.op is APP]
        self._give_up(applications)
        return False

    def _give_up(self, applications: list[Term]) -> None:
        self.left_open = _kinds(filter(is_point, applications))
        raise _GaveUp
