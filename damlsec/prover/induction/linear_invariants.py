"""Candidate linear invariants: that some combination of sums and recurrences never grows.

The combinations that the formula itself compares come first, since an invariant is usually the
claim, or a guard, cut short at an earlier round.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, product
from math import gcd

from certs.terms import APP, EQ, ITE, LE, SUM, Bool, Int, Term, app, le, sub, weighted
from damlsec.claims.hints import round_number
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Kind
from damlsec.prover.induction.instances import View, kind_of
from damlsec.prover.smt.models import Model

Vector = tuple[int, ...]
_MAX_SERIES = 40
_MAX_COMBINATIONS = 20_000


def at_round(value: Int, position: Int) -> Int:
    found: Int = measures.at(value, round_number(), position)
    return found


def series_of(term: Term) -> Term:
    """A sum or a recurrence with `round_number` for its count."""
    return app(term.data, (round_number(), *term.args[1:]))


def is_counted(term: Term) -> bool:
    return term.op is APP and kind_of(term) in (Kind.SUM, Kind.STATE)


def initial_value(series: Term) -> Int:
    if kind_of(series) is Kind.SUM:
        return 0
    which = [state.data for state in measures.states_at(series, 0)].index(series.data)
    return series.args[1 + which]  # type: ignore[no-any-return]


def dot(a: Sequence[int], b: Sequence[int]) -> int:
    return sum([x * y for x, y in zip(a, b, strict=True) if x])


@dataclass(slots=True)
class RoundRange:
    """The rounds from `lo` to `hi`, and the sums and recurrences that a model gives values at both ends.

    Each of those is a series, and the last series is the count of rounds. A vector has a number for
    each series: `changes` is how far they move in the model, each of `samples` is what one real round
    can add, and candidates are signed sums of a few `generators`.
    """

    lo: Int
    hi: Int
    series: list[Term]
    changes: Vector
    generators: list[Vector]
    samples: list[Vector] = field(default_factory=list)

    def candidates(self, size: int, counting: bool) -> Iterator[Vector]:
        """Sums of `size` generators that grow in the model and in no sample. `counting` allows the count."""
        seen = set()
        generators = list(self.generators)
        if counting:
            generators.append((*[0] * (len(self.series) - 1), 1))
        values = [dot(generator, self.changes) for generator in generators]
        every = product(combinations(range(len(values)), size), product((1, -1), repeat=size))
        for members, signs in islice(every, _MAX_COMBINATIONS):
            if dot(signs, [values[member] for member in members]) > 0:
                vector = tuple(
                    [dot(signs, column) for column in zip(*[generators[m] for m in members], strict=True)]
                )
                if vector not in seen and any(vector[:-1]) and all(dot(vector, s) <= 0 for s in self.samples):
                    seen.add(vector)
                    yield vector

    def never_grows(self, vector: Vector) -> Bool:
        now = weighted(zip(self.series, vector, strict=True))
        if self.lo != 0:
            return le(now, at_round(now, self.lo))
        return le(now, weighted(zip(map(initial_value, self.series[:-1]), vector, strict=False)))

    def sample(self, model: Model, position: Int) -> None:
        self.samples.append((*[model(growth(each, position)) for each in self.series[:-1]], 1))


def growth(series: Term, position: Int) -> Int:
    here = app(series.data, (position, *series.args[1:]))
    body = measures.bodies_at(here, position)[measures.states_at(here, position).index(here)]
    return body if kind_of(series) is Kind.SUM else sub(body, here)


def _expansion(model: Model, term: Term, known: dict[Term, dict[Term, int]]) -> dict[Term, int]:
    """A term as a combination of applications, along the branches that the model takes."""
    if term not in known:
        parts: list[tuple[Int, int]] = []
        if term.op in (SUM, LE, EQ):
            parts = list(zip(term.args, term.data[0], strict=True))
        elif term.op is ITE:
            parts = [(term.args[1 if model(term.args[0]) else 2], 1)]
        form = {term: 1} if term.op is APP else {}
        for part, factor in parts:
            if not isinstance(part, Term):
                continue
            for atom, inner in _expansion(model, part, known).items():
                form[atom] = form.get(atom, 0) + factor * inner
        known[term] = form
    return known[term]


def _normal(vector: list[int]) -> Vector:
    factor = gcd(*vector) * (1 if next(filter(None, vector)) > 0 else -1)
    return tuple([each // factor for each in vector])


def round_ranges(view: View, terms: Sequence[Term]) -> list[RoundRange]:
    """Group the sums and recurrences by the pairs of rounds at which the model gives them values."""
    model = view.model
    ends: dict[Term, dict[int, Int]] = {}
    for term in terms:
        if not term.is_bool:
            ends.setdefault(series_of(term), {0: 0}).setdefault(model(term.args[0]), term.args[0])
    groups: dict[tuple[int, int], list[Term]] = {}
    for series, known in ends.items():
        for pair in combinations(sorted(value for value in known if value >= 0), 2):
            groups.setdefault(pair, []).append(series)
    expansions: dict[Term, dict[Term, int]] = {}
    forms = [_expansion(model, term, expansions) for term in view.active if term.op in (LE, EQ)]
    found = []
    for (start, stop), members in sorted(groups.items(), key=lambda item: (item[0][0], -item[0][1])):
        del members[_MAX_SERIES:]
        lo, hi = ends[members[0]][start], ends[members[0]][stop]
        last = [*[at_round(series, ends[series][stop]) for series in members], hi]
        first = [*[at_round(s, ends[s][start]) if start else initial_value(s) for s in members], lo]
        compared = [[form.get(term, 0) for term in last] for form in forms]  # type: ignore[arg-type]
        generators = [_normal(vector) for vector in compared if sum(map(bool, vector)) > 1]
        generators += [tuple([int(i == j) for j in range(len(last))]) for i in range(len(members))]
        changes = tuple([model(b) - model(a) for a, b in zip(first, last, strict=True)])
        found.append(RoundRange(lo, hi, [*members, round_number()], changes, list(dict.fromkeys(generators))))
    return found
