"""Whether a summary admits a concrete run: the same outcome, transaction tree and result.

The ledger and the command fix the summary's inputs. Its fresh symbols are then chosen: those that
an equation forces at once, depths and indices by trying small numbers, and the rest by the prover.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum

from certs.terms import (
    APP,
    EQ,
    NOT,
    Bool,
    Scalar,
    Symbol,
    Term,
    all_,
    and_,
    app,
    conjuncts,
    iff,
    not_,
    subterms,
)
from damlsec.engine.commands.summary import Mode, Summary, summary_of
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.values.data import ContractId, Value
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.measures import same
from damlsec.prover.decide import Effort, Sat, Unsat, solve
from tests.support.matching import POSITION, Matcher, Stuck
from tests.support.meanings import Meanings, TooLong, concrete_id
from tests.support.valuation import OutOfRange, Valuation, is_point, range_of

_COUNTS_ROUNDS = ("depth of", "pick!", "failing!", "position!", "span!", "start!", "length!", "calls of")
_MOST_REPAIRS = 12


@dataclass(frozen=True)
class Patience:
    """How long to search, in terms evaluated and in steps of the prover.

    A depth or an index is taken to be less than `rounds`. Of any other number, that rules nothing out.
    """

    rounds: int = 128
    work: int = 400_000
    steps: int = 200_000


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
    *,
    besides: Bool = True,
    patience: Patience | None = None,
) -> Admission:
    """Run the summary's command on `store`, which stays as it is, unless `run` is that `unchecked_run`.

    `besides` is a formula over the summary that must hold too, such as that it breaks a rule.
    """
    run, patience = run or unchecked_run(program, store, summary, cid, argument), patience or Patience()
    with naming("admits/"), evaluating():
        meanings = Meanings(program, store, summary, cid, argument)
        try:
            hopeful = _Search(meanings, store.next_id, patience, guesses=True)
            admission = hopeful.admission(summary, run, besides)
            if not admission and hopeful.guessed:
                thorough = _Search(meanings, store.next_id, patience, guesses=False)
                admission = thorough.admission(summary, run, besides)
            if not admission and meanings.cut_short:
                return Admission(Fit.UNREFUTED, f"{meanings.cut_short} may be longer than the bound")
            return admission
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


def _is_ceiling(conjunct: Bool, point: Term) -> bool:
    """Whether it says that something holds of every index below the point. Once false, it stays so."""
    if type(conjunct) is not Term or conjunct.op is not NOT:
        return False
    search = conjunct.args[0]
    return range_of(search)[1:] == (point,) and point not in subterms((search.args[0], *search.args[2:]))


def _independent(goal: Term) -> list[Bool]:
    """The conjuncts, in groups that have no point in common."""
    points: dict[Term, frozenset[Term]] = {}
    for term in subterms((goal,)):
        below = [points[arg] for arg in term.args if type(arg) is Term]
        points[term] = below[0].union(*below[1:]) if below else frozenset((term,))
    groups: list[tuple[frozenset[Term], list[Bool]]] = []
    for conjunct in conjuncts(goal):
        shared, members, apart = points[conjunct], [conjunct], []
        for group in groups:
            if group[0].isdisjoint(points[conjunct]):
                apart.append(group)
            else:
                shared, members = shared | group[0], group[1] + members
        groups = [*apart, (shared, members)]
    return [all_(members) for _, members in groups]


class _Search:
    """With `guesses`, no contract is taken to have been consumed in an earlier round of a loop."""

    def __init__(self, meanings: Meanings, first_new_id: int, patience: Patience, *, guesses: bool) -> None:
        def meaning(function: Symbol, args: tuple[int, ...]) -> Scalar | None:
            if guesses and function.name.startswith("consumed!"):
                self.guessed = [app(function, args)]
                return False
            return meanings(function, args)

        self.valuation, self.first_new_id = Valuation(meaning, meanings.texts), first_new_id
        self.patience = patience
        self.guessed: list[Term] = []
        self.left_open = self.difference = ""

    def admission(self, summary: Summary, run: Summary, besides: Bool) -> Admission:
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
                found = self.satisfy(
                    all_([summary.ok, iff(summary.authorized, run.authorized), besides]), compare
                )
            else:
                causes = [run.failures[0].cause, Cause.FOREIGN]
                self.difference = f"the run fails: {run.failures[0].cause.value}"
                found = self.satisfy(all_([not_(summary.ok), summary.fails_by(causes), besides]))
            if found:
                chosen = _kinds(self.valuation.chosen + self.guessed)
                return Admission(Fit.WITNESSED if chosen else Fit.DETERMINED, chosen)
            if summary.mode is Mode.BOUNDED and self.satisfy(summary.fails_by([Cause.BOUND])):
                return Admission(Fit.BEYOND_BOUND, "a recursion")
        except _GaveUp:
            return Admission(Fit.UNREFUTED, self.left_open)
        return Admission(Fit.CONTRADICTED, self.difference)

    def satisfy(self, goal: Bool, more: Callable[[], Bool] | None = None) -> bool:
        """Make the goal hold, and `more`, which can be built once the ranges of the loops are known.

        If that cannot be done, no choice is left behind.
        """
        mark = self.valuation.mark()
        found = self._satisfy(self._propagate(goal), more)
        if not found:
            self.valuation.undo(mark)
        return found

    def _satisfy(self, goal: Bool, more: Callable[[], Bool] | None) -> bool:
        if goal is False or (goal is True and more is None):
            return goal
        applications = [term for term in subterms((goal,)) if term.op is APP]
        if self.valuation.work > self.patience.work:
            self._give_up(applications)
        ranges = list(filter(is_point, subterms(end for term in applications for end in range_of(term))))
        if more is not None:
            point = next((point for point in ranges if point.data.name.startswith("depth of")), None)
            if point is None:
                try:
                    return self.satisfy(and_(goal, more()))
                except Stuck as stuck:
                    point = next(filter(is_point, subterms((stuck.term,))))
            return self._try_each(point, goal, more)
        if len(parts := _independent(goal)) > 1:
            return self._satisfy_each(parts)
        return self._try_each(ranges[0], goal, None) if ranges else self._ask_prover(goal, applications)

    def _satisfy_each(self, parts: list[Bool]) -> bool:
        """Parts may share a point that shows only later, so a part is refuted only on its own."""
        mark = self.valuation.mark()
        for part in parts:
            if not self.satisfy(part):
                self.valuation.undo(mark)
                if part is not parts[0] and self.satisfy(part):
                    self._give_up(list(subterms((part,))))
                return False
        return True

    def _propagate(self, goal: Bool) -> Bool:
        while type(goal := self.valuation.reduce(goal)) is Term:
            units = [unit for conjunct in conjuncts(goal) if (unit := _forced(conjunct))]
            if not units:
                break
            for unit in units:
                self.valuation.choose(*unit)
        return goal

    def _try_each(self, point: Term, goal: Bool, more: Callable[[], Bool] | None) -> bool:
        least, mark, tried = point.lo or 0, self.valuation.mark(), set()
        most = (
            least + self.patience.rounds
            if point.hi is None
            else min(least + self.patience.rounds, point.hi + 1)
        )
        ceilings = [conjunct for conjunct in conjuncts(goal) if _is_ceiling(conjunct, point)]
        for value in (False, True) if point.is_bool else range(least, most):
            self.valuation.choose(point, value)
            if any(self.valuation.reduce(ceiling) is False for ceiling in ceilings):
                self.valuation.undo(mark)
                return False
            if self.valuation.work > self.patience.work:
                self._give_up([point])
            rest = self.valuation.reduce(goal)
            if (more is not None or rest not in tried) and self.satisfy(rest, more):
                return True
            tried.add(rest)
            self.valuation.undo(mark)
        if not (point.is_bool or point.hi == most - 1 or point.data.name.startswith(_COUNTS_ROUNDS)):
            self._give_up([point])
        return False

    def _ask_prover(self, goal: Term, applications: list[Term]) -> bool:
        """The prover takes every symbol for free. Tell it the real value wherever its model is wrong."""
        facts: list[Bool] = []
        for _ in range(_MOST_REPAIRS):
            answer = solve([all_([goal, *facts])], effort=Effort(steps=self.patience.steps, solvers=False))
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
                if self.satisfy(goal):
                    return True
                break
            facts += wrong
            applications = [term for term in subterms((goal, *facts)) if term.op is APP]
        self._give_up(applications)
        return False

    def _give_up(self, applications: list[Term]) -> None:
        self.left_open = _kinds(filter(is_point, applications))
        raise _GaveUp
