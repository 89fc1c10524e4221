"""Finding the invariant that a false model breaks.

A model may give sums and recurrences values that no run of the loop could. Candidates say that
some of them, added and subtracted, never grow, or that a fact about a state holds in every
round. Each is tested on one round; a counterexample to it becomes a sample that rules out others.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, product

from certs.models import Model
from certs.terms import (
    APP,
    EQ,
    LE,
    Bool,
    Int,
    Substitution,
    Term,
    add,
    app,
    bounds,
    eq,
    le,
    lt,
    mul,
    not_,
    sub,
    subterms,
    symbol,
    weighted,
)
from damlsec.conditions.hints import Instance, Invariant, round_number
from damlsec.conditions.small_inputs import small_range
from damlsec.engine import measures
from damlsec.engine.measures import Kind
from damlsec.prover.decide import Unsat
from damlsec.prover.instances import Refuter, View, kind_of

_MAX_CANDIDATES = 40_000
_MAX_TESTS = 24
_MAX_SERIES = 24
_MAX_NESTING = 2
_PROBE = "round under test "


@dataclass(frozen=True, slots=True)
class Series:
    """A number that changes from round to round: a measure with `round_number` for its count."""

    term: Int
    measure: Term | None

    def at(self, position: Int) -> Int:
        return measures.at(self.term, round_number(), position)


@dataclass(frozen=True, slots=True)
class Stretch:
    """Some rounds, and the series of which a model says what they are at both ends."""

    lo: Int
    hi: Int
    series: tuple[Series, ...]
    changes: tuple[int, ...]


def is_probe(term: Term) -> bool:
    """Whether a term is the round at which candidates are tested, which no final proof mentions."""
    return term.op is APP and term.data.name.startswith(_PROBE)


def _counted(terms: Sequence[Term]) -> list[Term]:
    return [term for term in terms if term.op is APP and kind_of(term) in (Kind.SUM, Kind.STATE)]


def _stretches(view: View, terms: Sequence[Term]) -> list[Stretch]:
    model = view.model
    ends: dict[Term, dict[int, Int]] = {}
    for term in terms:
        if not term.is_bool:
            ends.setdefault(app(term.data, (round_number(), *term.args[1:])), {0: 0}).setdefault(
                model(term.args[0]), term.args[0]
            )
    groups: dict[tuple[int, int], list[Term]] = {}
    for series, known in ends.items():
        for pair in combinations(sorted(value for value in known if value >= 0), 2):
            groups.setdefault(pair, []).append(series)
    found = []
    for (start, stop), members in groups.items():
        lo, hi = ends[members[0]][start], ends[members[0]][stop]
        all_series = [Series(member, member) for member in members[:_MAX_SERIES]]
        all_series += [Series(mul(round_number(), step), None) for step in _steps(view, hi)]
        changes = [_value(model, each, stop) - _value(model, each, start) for each in all_series]
        found.append(Stretch(lo, hi, tuple(all_series), tuple(changes)))
    return found


def _steps(view: View, count: Int) -> list[int]:
    """The constants that the count of rounds is multiplied by."""
    factors = [1]
    for term in view.active:
        if count in term.args and isinstance(term.data, tuple):
            factors.append(abs(term.data[0][term.args.index(count)]))
    return list(dict.fromkeys(factors))[:3]


def _value(model: Model, series: Series, position: int) -> int:
    measure = series.measure
    if position or measure is None:
        return int(model(series.at(position)))
    if kind_of(measure) is Kind.SUM:
        return 0
    which = [state.data for state in measures.states_at(measure, 0)].index(measure.data)
    return int(model(measure.args[1 + which]))


def _combinations(count: int, size: int) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    return (
        (members, signs)
        for members in combinations(range(count), size)
        for signs in product((1, -1), repeat=size)
    )


def _dot(members: Sequence[int], signs: Sequence[int], values: Sequence[int]) -> int:
    return sum([sign * values[member] for member, sign in zip(members, signs, strict=True)])


class InvariantSearch:
    def __init__(self, refuter: Refuter) -> None:
        self.refuter = refuter
        self._probes: dict[tuple[Int, Int], Term] = {}

    def refute(
        self, goals: Sequence[Bool], assumptions: Sequence[Bool] = (), nesting: int = 0
    ) -> View | Unsat:
        while isinstance(view := self.refuter.refute(goals, assumptions), View):
            if nesting >= _MAX_NESTING or not self._strengthen(view, goals, assumptions, nesting):
                break
        return view

    def _strengthen(
        self, view: View, goals: Sequence[Bool], assumptions: Sequence[Bool], nesting: int
    ) -> bool:
        terms = [term for term in _counted(list(view.active)) if not self._is_probed(term, nesting)]
        if not terms:
            return False
        case = [*assumptions, *self._case(view, goals)]
        if self._bounds(view, terms) or self._predicates(view, terms, case, nesting):
            return True
        stretches = _stretches(view, terms)
        samples: dict[Stretch, list[list[int]]] = {stretch: [] for stretch in stretches}
        found = False
        for size in range(1, 6):
            for stretch in stretches:
                found |= self._linear(stretch, size, samples[stretch], case, nesting)
            if found:
                return True
        return False

    def _is_probed(self, term: Term, nesting: int) -> bool:
        """The series under test, at the round under test, are no subject for further invariants."""
        return nesting > 0 and any(map(is_probe, subterms(term.args[:1])))

    @staticmethod
    def _case(view: View, goals: Sequence[Bool]) -> list[Bool]:
        """Which way the model goes on the facts that the loops do not decide."""
        atoms = [
            term
            for term in view.active
            if term.op is EQ or (term.op is APP and term.is_bool and not kind_of(term))
        ]
        under = set(subterms(goals))
        fixed = [atom for atom in atoms if atom in under and not _counted(list(subterms((atom,))))]
        return [atom if view.model(atom) else not_(atom) for atom in fixed]

    def _adopt(self, holds: Bool, lo: Int, hi: Int, series: Sequence[Term]) -> bool:
        if not isinstance(holds, Term) or (invariant := Invariant(holds, lo, hi)) in self.refuter.facts:
            return False
        about = measures.at(series[0], round_number(), hi)
        assert isinstance(about, Term)
        self.refuter.learn(invariant, about)
        before = sub(invariant.first_failure(), 1)
        for measure in series:
            self._unfold(measure, lo, before, about)
        return True

    def _unfold(self, measure: Term, lo: Int, position: Int, about: Term) -> None:
        start = app(measure.data, (lo, *measure.args[1:]))
        self.refuter.learn(Instance(start, None), about)
        self.refuter.learn(Instance(start, position), about)

    def _bounds(self, view: View, terms: Sequence[Term]) -> bool:
        """A sum of terms within a known range is at most that many times the end of the range."""
        found = False
        for term in terms:
            meaning, count = measures.definition(term), term.args[0]
            if meaning and meaning.kind is Kind.SUM and view.model(count) >= 0:
                series = app(term.data, (round_number(), *term.args[1:]))
                lo, hi = bounds(meaning.bodies[0])
                if self.refuter.axiom is not None and meaning.bodies[0].op is APP:  # type: ignore[union-attr]
                    lo, hi = small_range(meaning.bodies[0].data) or (lo, hi)  # type: ignore[union-attr]
                for sign, limit in ((1, hi), (-1, lo)):
                    tight = limit is not None and (abs(limit) < 10**30)
                    if tight and sign * view.model(term) > sign * limit * view.model(count):  # type: ignore[operator]
                        holds = le(mul(sign, series), mul(sign * limit, round_number()))  # type: ignore[operator]
                        found |= self._adopt(holds, 0, count, [series])
        return found

    def _step_fails(
        self, holds: Bool, lo: Int, hi: Int, series: Sequence[Term], case: Sequence[Bool], nesting: int
    ) -> tuple[View | Unsat, Term]:
        """Look for a round at which `holds` stops being true."""
        probe = self._probes.setdefault((lo, hi), app(symbol(f"{_PROBE}{len(self._probes)}")))
        for measure in series:
            self._unfold(measure, lo, probe, app(measure.data, (add(probe, 1), *measure.args[1:])))
        now, then = (measures.at(holds, round_number(), place) for place in (probe, add(probe, 1)))
        goals = [not_(then), now, le(lo, probe), lt(probe, hi)]  # type: ignore[arg-type]
        return self.refute(goals, [*goals, *case], nesting + 1), probe  # type: ignore[list-item, arg-type]

    def _linear(
        self, stretch: Stretch, size: int, samples: list[list[int]], case: Sequence[Bool], nesting: int
    ) -> bool:
        series, lo, hi = stretch.series, stretch.lo, stretch.hi
        measured = [each.measure for each in series if each.measure is not None]
        tests, used = 0, set[int]()
        for members, signs in islice(_combinations(len(series), size), _MAX_CANDIDATES):
            if _dot(members, signs, stretch.changes) <= 0 or any(
                _dot(members, signs, s) > 0 for s in samples
            ):
                continue
            chosen = [m for member in members if (m := series[member].measure) is not None]
            if not chosen or (size > 1 and used.issuperset(members)):
                continue
            growth = [(series[member].term, sign) for member, sign in zip(members, signs, strict=True)]
            start = [
                (series[m].at(lo), -s)
                for m, s in zip(members, signs, strict=True)
                if not _starts_at_zero(series[m], lo)
            ]
            holds = le(weighted(growth + start), 0)
            outcome, probe = self._step_fails(holds, lo, hi, measured, case, nesting)
            if isinstance(outcome, Unsat):
                used.update(members if self._adopt(holds, lo, hi, chosen) else ())
            else:
                samples.append(
                    [outcome.model(sub(each.at(add(probe, 1)), each.at(probe))) for each in series]
                )
            tests += 1
            if tests >= _MAX_TESTS:
                break
        return bool(used)

    def _predicates(self, view: View, terms: Sequence[Term], case: Sequence[Bool], nesting: int) -> bool:
        """That a state keeps its first value, or never meets a condition that the model has it meet."""
        states = [term for term in terms if kind_of(term) is Kind.STATE and view.model(term.args[0]) > 0]
        tests = 0
        for state in states:
            count = state.args[0]
            siblings = measures.states_at(state, count)
            abstract = Substitution(
                dict(zip(siblings, measures.states_at(state, round_number()), strict=True))
            )
            atoms = [t for t in view.active if t is state or (t.op in (LE, EQ) and state in t.args)]
            initial = state.args[1 + siblings.index(state)]
            unchanged = measures.same(state, eq(initial, 1) if state.is_bool else initial)
            wishes = [
                unchanged,
                *[not_(atom) if view.model(atom) else atom for atom in atoms if atom.is_bool],
            ]
            for wish in [wish for wish in wishes if not view.model(wish)][: _MAX_TESTS - tests]:
                holds, series = abstract(wish), [abstract(state)]
                tests += 1
                self._unfold(series[0], 0, 0, app(state.data, (0, *state.args[1:])))
                entry = not_(measures.at(holds, round_number(), 0))  # type: ignore[arg-type]
                if not isinstance(self.refuter.refute([entry], [entry, *case]), Unsat):
                    continue
                if isinstance(self._step_fails(holds, 0, count, series, case, nesting)[0], Unsat):
                    if self._adopt(holds, 0, count, series):
                        return True
        return False


def _starts_at_zero(series: Series, lo: Int) -> bool:
    return lo == 0 and (series.measure is None or kind_of(series.measure) is Kind.SUM)
