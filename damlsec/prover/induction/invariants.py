"""Finding the invariant that a false model breaks.

A model may give sums and recurrences values that no run of the loop could. Each candidate that
rules the model out is tested on one round, and a counterexample to it rules out other candidates.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, permutations, product

from certs.terms import (
    APP,
    EQ,
    ITE,
    LE,
    Bool,
    Int,
    Scalar,
    Substitution,
    Term,
    add,
    all_,
    and_,
    app,
    bounds,
    eq,
    ite,
    le,
    lt,
    mul,
    not_,
    sub,
    subterms,
    symbol,
    weighted,
)
from damlsec.claims.hints import Hint, Instance, Invariant, round_number
from damlsec.claims.small_inputs import small_range
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Kind
from damlsec.prover.decide import Unsat
from damlsec.prover.external.spacer import Moment, find_invariant
from damlsec.prover.induction.chase import Chase
from damlsec.prover.induction.equalities import Equalities, by_loop
from damlsec.prover.induction.hint_writer import terms_of
from damlsec.prover.induction.instances import MAX_GENERATION, View, kind_of
from damlsec.prover.induction.linear_invariants import (
    RoundRange,
    Vector,
    at_round,
    growth,
    initial_value,
    is_counted,
    round_ranges,
    series_of,
)
from damlsec.prover.induction.refuter import Refuter

_MAX_TESTS = 24
_MAX_NESTING = 2
_MAX_COUNTINGS = 2
_SHORT = 2
_PER_SUM = 100_000
_TIGHT = 10**30
_PROBE = "a round under test"
"""The origin of the symbols that stand for such a round."""


def is_probe(term: Term) -> bool:
    """Whether a term is the round at which candidates are tested, which no final proof mentions."""
    return term.op is APP and term.data.origin == _PROBE


def is_about_probe(hint: Hint) -> bool:
    return _mentions_probe(terms_of(hint))


def _mentions_probe(values: Sequence[Int]) -> bool:
    return any(map(is_probe, subterms(values)))


def _case(view: View, goals: Sequence[Bool]) -> list[Bool]:
    """Which way the model goes on the claim's facts that no sum or recurrence decides."""
    loose = set[Term]()
    found = []
    for term in subterms(goals):
        if is_counted(term) or not loose.isdisjoint(term.args):
            loose.add(term)
        elif term in view.active and term.is_bool and term.op in (EQ, APP):
            found.append(term if view.model(term) else not_(term))
    return found


class InvariantSearch:
    """Gives a refuter the invariants that it lacks."""

    def __init__(self, refuter: Refuter) -> None:
        self.refuter = refuter
        self._chase = Chase(refuter) if refuter.goal.is_lemma else None
        self._countings = 0
        self._probes: dict[tuple[Int, Int], Term] = {}
        self._asked: set[tuple[Scalar, ...]] = set()
        self._failed: set[tuple[Scalar, ...]] = set()

    def assume(self, assumed: Sequence[Bool]) -> None:
        """A candidate that failed under other assumptions gets another chance."""
        if assumed != self.refuter.assumed:
            self.refuter.assumed = assumed
            self._asked.clear()
            self._failed.clear()

    def refute(
        self, goals: Sequence[Bool], assumptions: Sequence[Bool] = (), nesting: int = 0
    ) -> View | Unsat:
        """A refutation, or a model that no instance or invariant within reach rules out."""
        while isinstance(view := self.refuter.refute(goals, assumptions), View):
            if nesting >= _MAX_NESTING or not self._strengthen(view, goals, assumptions, nesting):
                break
        return view

    def _strengthen(
        self, view: View, goals: Sequence[Bool], assumptions: Sequence[Bool], nesting: int
    ) -> bool:
        """Learn something that may rule the model out, cheapest kind first, and say whether that worked.

        `nesting` counts the tests of candidates that are under way. Within one, only the loops inside
        the round under test get invariants.
        """
        steps = set(self.refuter.instances.invariants)
        terms = [
            term for term in view.active if is_counted(term) and steps.isdisjoint(subterms(term.args[:1]))
        ]
        if nesting:
            terms = [term for term in terms if _mentions_probe(term.args[1:])]
        else:
            terms = [term for term in terms if not _mentions_probe(term.args)]
        goal = self.refuter.goal
        if self._chase is not None:
            chase = self._chase
            return chase.state_hypotheses(view) or chase.bound_sums(view) or chase.name_witnesses(view)
        if not goal.is_about_sums and not nesting and self._count(view):
            return True
        if not terms:
            return not nesting and self._earliest(view)
        if self._bounds(view, terms):
            return True
        case = [*assumptions, *_case(view, goals)]
        ranges = round_ranges(view, terms)

        def linear(size: int, counting: bool = False) -> bool:
            return any(self._linear(each, each.candidates(size, counting), case, nesting) for each in ranges)

        return (
            (not nesting and (self._but_for_first(terms, case) or self._many_sums(view, case)))
            or linear(1)
            or linear(2)
            or (not nesting and self._split(view, terms))
            or self._predicates(view, terms, case, nesting)
            or (not nesting and (self._attained(view, terms) or self._earliest(view) or self._count(view)))
            or linear(2, counting=True)
            or linear(3, counting=True)
            or linear(4)
            or (not nesting and self._unroll(view, terms))
            or (not nesting and any(self._from_spacer(each) for each in ranges))
        )

    def _but_for_first(self, terms: Sequence[Term], case: Sequence[Bool]) -> bool:
        """That a sum which treats the first round on its own keeps step with another from then on."""
        sums, k = [term for term in terms if kind_of(term) is Kind.SUM], round_number()
        for odd, other, sign in product(filter(_tests_for_first_round, sums), sums, (1, -1)):
            count, series = odd.args[0], [series_of(odd), series_of(other)]
            if other is odd or other.args[0] is not count:
                continue
            gap = weighted(zip([growth(each, 0) for each in series], (1, sign), strict=True))
            holds = eq(weighted(zip(series, (1, sign), strict=True)), ite(le(k, 0), 0, gap))
            if (holds, count) not in self._asked:
                self._asked.add((holds, count))
                if isinstance(self._step_fails(holds, 0, count, series, case, _MAX_NESTING)[0], Unsat):
                    return self._adopt(holds, 0, count, series)
        return False

    def _split(self, view: View, terms: Sequence[Term]) -> bool:
        """Set apart each round whose item the claim names. The rounds on either side get invariants later."""
        known = len(self.refuter.facts)
        for term in [term for term in terms if kind_of(term) is Kind.SUM or _selects(term)]:
            named = self.refuter.instances.named_rounds(view, term, 1 if kind_of(term) is Kind.SUM else 2)
            for position in [each for each in named if not _mentions_probe([each])][:_SHORT]:
                self._unfold([series_of(term)], 0, position, term)
        return len(self.refuter.facts) > known

    def _attained(self, view: View, terms: Sequence[Term]) -> bool:
        """Name the round in which a state that selects, such as a maximum, took its final value."""
        found = False
        for state in [term for term in terms if _selects(term) and term in view.context]:
            series = series_of(state)
            pairs = zip(*[measures.states_at(state, k) for k in (round_number(), state.args[0])], strict=True)
            is_final = all_([measures.same(now, final) for now, final in pairs if _selects(final)])
            self._unfold([series], 0, 0, state)
            found |= self._adopt(not_(is_final), 1, state.args[0], [series])
        return found

    def _earliest(self, view: View) -> bool:
        """Where a loop reads what it has built, take the claim's witnesses to be the first and the last."""
        goal, found = self.refuter.goal, False
        if not goal.reads_back:
            return False
        for search in [term for term in subterms(goal.own) if kind_of(term) is Kind.ANY and view.model(term)]:
            for kind in (Kind.FIRST, Kind.LAST):
                witness = measures.sibling(search, kind)
                self.refuter.learn(Instance(witness, None), search)
                found |= self.refuter.instances.locate(witness)
        return found

    def _count(self, view: View) -> bool:
        """A count takes in each item that the claim names, and never falls."""
        known, model = len(self.refuter.facts), view.model
        if self._countings >= _MAX_COUNTINGS:
            return False
        steps = set(self.refuter.instances.invariants)
        counts = [t for t in view.active if kind_of(t) is Kind.SUM and t.lo == 0]
        counts = [t for t in counts if steps.isdisjoint(subterms(t.args)) and not _mentions_probe(t.args)]
        for early, late in permutations(counts, 2):
            is_later = series_of(early) is series_of(late) and 0 <= model(early.args[0]) < model(late.args[0])
            if is_later and model(late) < model(early):
                series = series_of(late)
                self._adopt(le(early, series), early.args[0], late.args[0], [series])
        if len(self.refuter.facts) == known:
            for count in counts:
                named = self.refuter.instances.named_rounds(view, count, MAX_GENERATION)
                for position in [each for each in named if not _mentions_probe([each])]:
                    self._unfold([series_of(count)], 0, position, count)
        self._countings += len(self.refuter.facts) > known
        return len(self.refuter.facts) > known

    def _unroll(self, view: View, terms: Sequence[Term]) -> bool:
        """A loop that the model runs once or twice may be one that a guard keeps that short."""
        known = len(self.refuter.facts)
        for term in terms:
            count = view.model(term.args[0])
            if count > _SHORT:
                continue
            for position in range(count):
                self._unfold([series_of(term)], 0, position, term)
        return len(self.refuter.facts) > known

    def _from_spacer(self, rounds: RoundRange) -> bool:
        """Ask z3 for an invariant of the recurrences. Their operands go along as constants of the loop."""
        refuter, lo, hi = self.refuter, rounds.lo, rounds.hi
        siblings = [
            state for each in rounds.series[:-1] for state in measures.states_at(each, round_number())
        ]
        series = [each for each in dict.fromkeys(siblings) if not each.is_bool]
        may_ask = refuter.effort.solvers and refuter.slice.relevant is None
        if not may_ask or Kind.STATE not in map(kind_of, series) or (hi, *series) in self._asked:
            return False
        self._asked.add((hi, *series))
        probe = self._probe(lo, hi)
        self._unfold(series, lo, probe)
        operands = [arg for each in series for arg in each.args[1:] if isinstance(arg, Term)]
        names = [*series, round_number(), *dict.fromkeys(operands)]
        facts, during = all_([*refuter.hypotheses, *refuter.facts.values()]), measures.within(lo, probe, hi)
        entry, before, after, end = (
            [at_round(name, at) for name in names] for at in (lo, probe, add(probe, 1), hi)
        )
        moments = (
            Moment(facts, entry),
            Moment(and_(facts, during), before),
            Moment(all_([facts, *refuter.own]), end),
        )
        found = find_invariant(names, moments[0], moments[1], after, moments[2], refuter.effort.seconds / 10)
        return found is not None and self._adopt(found, lo, hi, series)

    def _probe(self, lo: Int, hi: Int) -> Term:
        return self._probes.setdefault(
            (lo, hi), app(symbol(f"round under test {len(self._probes)}", origin=_PROBE))
        )

    def _adopt(self, holds: Bool, lo: Int, hi: Int, series: Sequence[Term]) -> bool:
        """Learn an invariant, and the step of each series before its first failure. Say if it is new."""
        if not isinstance(holds, Term) or (invariant := Invariant(holds, lo, hi)) in self.refuter.facts:
            return False
        self.refuter.learn(invariant, app(series[0].data, (hi, *series[0].args[1:])))
        self._failed.clear()
        first = invariant.first_failure()
        self._unfold(series, lo, sub(first, 1), first)
        return True

    def _unfold(self, series: Sequence[Term], lo: Int, position: Int, about: Term | None = None) -> None:
        """Learn where each series starts, and what the round at `position` does to it."""
        for each in series:
            start, after = (app(each.data, (count, *each.args[1:])) for count in (lo, add(position, 1)))
            self.refuter.learn(Instance(start, None), start)
            step = Instance(app(each.data, (0, *each.args[1:])), position)
            self.refuter.learn(step, after if about is None else about)

    def _bounds(self, view: View, terms: Sequence[Term]) -> bool:
        """A sum of terms within a known range is at most that many times the end of the range."""
        found = False
        for term in terms:
            count = view.model(term.args[0])
            if kind_of(term) is not Kind.SUM or count < 0:
                continue
            body, series = measures.bodies_at(term, round_number())[0], series_of(term)
            is_input = self.refuter.goal.small_inputs and isinstance(body, Term) and body.op is APP
            lo, hi = (is_input and small_range(body)) or bounds(body)
            for sign, limit in ((1, hi), (-1, lo)):
                if (
                    limit is not None
                    and abs(limit) < _TIGHT
                    and sign * view.model(term) > sign * limit * count
                ):
                    holds = le(mul(sign, series), mul(sign * limit, round_number()))
                    found |= self._adopt(holds, 0, term.args[0], [series])
        return found

    def _step_fails(
        self, holds: Bool, lo: Int, hi: Int, series: Sequence[Term], case: Sequence[Bool], nesting: int
    ) -> tuple[View | Unsat, Term]:
        """Look for a round at which `holds` stops being true."""
        probe = self._probe(lo, hi)
        self._unfold(series, lo, probe)
        now, then = (Substitution({round_number(): place})(holds) for place in (probe, add(probe, 1)))
        goals = [not_(then), now, le(lo, probe), lt(probe, hi)]
        return self.refute(goals, [*goals, *case], nesting + 1), probe

    def _linear(
        self, rounds: RoundRange, candidates: Iterator[Vector], case: Sequence[Bool], nesting: int
    ) -> bool:
        """Test each candidate on one round, and adopt those that it keeps. Say whether there were any."""
        self.refuter.budget.spend(min(len(rounds.generators) ** 3 * 10, 100_000))
        lo, hi, series = rounds.lo, rounds.hi, rounds.series[:-1]
        covered: set[Term] = set()
        for vector in islice(candidates, _MAX_TESTS):
            chosen = [each for each, factor in zip(series, vector, strict=False) if factor]
            holds = rounds.never_grows(vector)
            if covered.issuperset(chosen) or (holds, hi, *case) in self._failed:
                continue
            outcome, probe = self._step_fails(holds, lo, hi, chosen, case, nesting)
            if isinstance(outcome, Unsat):
                if self._adopt(holds, lo, hi, chosen):
                    covered.update(chosen)
            else:
                self._failed.add((holds, hi, *case))
                rounds.sample(outcome.model, probe)
        return bool(covered)

    def _equalities(self, view: View, count: Term, sums: Sequence[Term], case: Sequence[Bool]) -> bool:
        """Adopt, as one invariant, every equality among some sums that each round keeps, if there is any."""
        if view.active.keys().isdisjoint(sums) or (count, *case) in self._asked:
            return False
        self._asked.add((count, *case))
        series, candidates = list(map(series_of, sums)), Equalities(len(sums))
        probe, kept, used = self._probe(0, count), list[Vector](), list[Hint]()
        steps, during = [growth(each, probe) for each in series], [le(0, probe), lt(probe, count)]
        parts = [step for step in steps if isinstance(step, Term)]
        while candidates.basis:
            vector = candidates.take()
            changes = not_(eq(weighted(zip(steps, vector, strict=True)), 0))
            # Every step is among the goals, or the model might give the others values that no round has.
            outcome = self.refuter.refute([changes, *during, *parts], [changes, *during, *case])
            if isinstance(outcome, Unsat):
                kept.append(vector)
                used += self.refuter.used_hints()
            else:
                candidates.eliminate(vector, tuple(map(outcome.model, steps)))
        holds = all_([eq(weighted(zip(series, vector, strict=True)), 0) for vector in kept])
        chosen = [each for each, *factors in zip(series, *kept, strict=True) if any(factors)]
        if not isinstance(holds, Term) or not self._adopt(holds, 0, count, chosen):
            return False
        self._repeat_at(Invariant(holds, 0, count).first_failure(), probe, used)
        return True

    def _repeat_at(self, first: Term, probe: Term, used: Sequence[Hint]) -> None:
        """What showed that the round under test keeps an invariant shows it of the one before it fails."""
        moved = Substitution({probe: sub(first, 1)})
        for hint in used:
            if isinstance(hint, Instance):
                measure, at = moved(hint.measure), hint.position
                self.refuter.learn(Instance(measure, None if at is None else moved(at)), first)

    def _many_sums(self, view: View, case: Sequence[Bool]) -> bool:
        """At first the case counts only as far as it tells which way the run goes."""
        refuter = self.refuter
        given = set(subterms(refuter.goal.hypotheses))
        path = [each for each in case if each in given or not_(each) in given]
        loops = by_loop(refuter.goal.own, refuter.goal.hypotheses)
        for known in (path, case):
            # A turn that ended here would waste the tests so far.
            left = refuter.turn_ends - refuter.budget.spent
            refuter.turn_ends += _PER_SUM * sum(map(len, loops.values()))
            adopted = [self._equalities(view, count, sums, known) for count, sums in loops.items()]
            refuter.turn_ends = refuter.budget.spent + left
            if any(adopted):
                return True
        return False

    def _predicates(self, view: View, terms: Sequence[Term], case: Sequence[Bool], nesting: int) -> bool:
        """That a state keeps its first value, or never meets a condition that the model has it meet."""
        for state, wish in islice(_wishes(view, terms), _MAX_TESTS):
            count, series = state.args[0], [series_of(state)]
            pairs = zip(
                measures.states_at(state, count), measures.states_at(state, round_number()), strict=True
            )
            holds = Substitution(dict(pairs))(wish)
            if (holds, count, *case) in self._failed:
                continue
            self._unfold(series, 0, 0)
            entry = not_(Substitution({round_number(): 0})(holds))
            starts = isinstance(self.refuter.refute([entry], [entry, *case]), Unsat)
            if starts and isinstance(self._step_fails(holds, 0, count, series, case, nesting)[0], Unsat):
                return self._adopt(holds, 0, count, series)
            self._failed.add((holds, count, *case))
        return False


def _tests_for_first_round(total: Term) -> bool:
    """As where each round archives what the one before made, and the first what was made before the loop."""
    k = round_number()
    is_first = le(k, 0)
    return any(term is is_first for term in subterms(measures.bodies_at(total, k)))


def _selects(term: Term) -> bool:
    """Whether a term is a state that a round either keeps or replaces."""
    if kind_of(term) is not Kind.STATE or term.is_bool:
        return False
    series, k = series_of(term), round_number()
    arms = [measures.bodies_at(series, k)[measures.states_at(series, k).index(series)]]
    for arm in arms:
        if isinstance(arm, Term) and arm.op is ITE:
            arms += arm.args[1:]
    return len(arms) > 1 and series in arms


def _wishes(view: View, terms: Sequence[Term]) -> Iterator[tuple[Term, Bool]]:
    """Facts about the final state of a recurrence that would rule the model out."""
    for state in terms:
        if kind_of(state) is Kind.STATE and view.model(state.args[0]) > 0:
            initial = initial_value(state)
            atoms = [
                t for t in view.active if t.is_bool and (t is state or (t.op in (LE, EQ) and state in t.args))
            ]
            unchanged = measures.same(state, eq(initial, 1) if state.is_bool else initial)
            opposites = [not_(atom) if view.model(atom) else atom for atom in atoms]
            for wish in (unchanged, *opposites):
                if not view.model(wish):
                    yield state, wish
