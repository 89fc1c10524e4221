"""Which instances of the measures' definitions might rule out a model.

The choice starts from the terms of the claim and works outwards, since most of what a choice
checks has nothing to do with any one claim.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from certs.pools import pool_cache
from certs.terms import (
    APP,
    EQ,
    LE,
    Int,
    Symbol,
    Term,
    add,
    app,
    linear,
    mul,
    sub,
    subterms,
    variable,
    weighted,
)
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.origins import Aspect, Origin, Source, origin_of
from damlsec.prover.induction.slicing import Slice
from damlsec.prover.induction.triggers import Triggers, ground_operands
from damlsec.prover.smt.models import Model

Candidate = tuple[Term, Sequence[Int | None]]
"""A measure, and some indices that are equal in the model, those with the fewest nested witnesses first."""

MAX_GENERATION = 4
_MAX_OFFSET = 2
"""Where each round reads the one before, each index leads to the next. This limit ends that."""
FAR = 2**62
"""A comparison with a constant beyond this checks for overflow."""
_WITNESSES = (Kind.FIRST, Kind.LAST)


@dataclass(slots=True)
class View:
    """A model, with the terms that decide the claim in it (`active`) and those that decide the
    hypotheses (`context`). Unless `exact`, it may be wrong about products."""

    model: Model
    active: dict[Term, None]
    context: dict[Term, None]
    exact: bool


def kind_of(term: Term) -> Kind | None:
    meaning = measures.definition(term)
    return meaning.kind if meaning else None


def is_length(term: Term) -> bool:
    return origin_of(term).aspect is Aspect.LENGTH


def is_built_item(function: Symbol) -> bool:
    """Whether a symbol stands for a part of what a loop has built so far."""
    return (
        function.arity > 0
        and type(function.origin) is Origin
        and function.origin[:2] == (Source.FRESH, "some")
    )


class Instances:
    """Proposes instances. `located` has the searches whose exact index the formula uses.

    Any other search for a first or last index only supplies a witness, so nothing is stated about
    its being the first or the last.
    """

    def __init__(self, slice_: Slice, located: set[Symbol]) -> None:
        self._slice, self._located = slice_, located
        self._reads_back = any(map(is_built_item, located))
        self._triggers = Triggers()
        self._generations: dict[Term, int] = {}
        self.invariants: list[Term] = []
        """The first failure of each invariant."""

    def add_invariant(self, first_failure: Term) -> None:
        self.invariants.append(first_failure)
        self._located.add(first_failure.data)

    def locate(self, witness: Term) -> bool:
        """Have it stated that a witness is the first or the last. Say whether that is new."""
        is_new = witness.data not in self._located
        self._located.add(witness.data)
        return is_new

    def neighbours(self, view: View) -> Iterator[Term]:
        """The hypotheses' terms that look at the same lists as the claim, or that share an operand."""
        patterns = self._triggers.patterns
        searched = {trigger for term in view.active if kind_of(term) for trigger, _, _ in patterns(term)}
        searched |= set(ground_operands(view.active))
        atoms = {term for term in view.active if not term.is_bool}
        for term in view.context:
            if term in view.active:
                continue
            if kind_of(term):
                if term.args[-1] in atoms or any(trigger in searched for trigger, _, _ in patterns(term)):
                    yield term
            elif term.is_bool and term.op is not APP and not atoms.isdisjoint(term.args):
                yield term

    def candidates(self, view: View) -> list[list[Candidate]]:
        """In tiers, by how many witnesses deep they are: each witness leads to more, without end."""
        tiers: dict[int, list[Candidate]] = {}
        for measure, positions in self._candidates(view):
            depth = max(map(self._generation, (*measure.args, positions[0])))
            tiers.setdefault(depth, []).append((measure, positions))
        return [tiers[depth] for depth in sorted(tiers)]

    def _candidates(self, view: View) -> Iterator[Candidate]:
        model, ground = view.model, ground_operands(view.active)
        mine = [term for term in view.active if kind_of(term) and self._slice.matters(term)]
        others = [term for term in view.context if kind_of(term) is Kind.ANY and self._slice.matters(term)]
        witnesses: dict[int, list[Term]] = {}
        for term in mine:
            if kind_of(term) is not Kind.ANY or model(term):
                yield self.witness_of(term), [None]
            if kind_of(term) in _WITNESSES:
                witnesses.setdefault(model(term.args[1]), []).append(term)
        for term in dict.fromkeys([*mine, *others, *self.invariants]):
            kind = kind_of(term)
            if kind in (Kind.SUM, Kind.STATE):
                yield from _unfoldings(term, model)
            elif self.speaks_of_all(term, model):
                lo, hi = term.args[:2]
                positions = list(self._triggers.positions(term, ground))
                if not self._triggers.patterns(term):
                    positions += witnesses.get(model(hi), ())
                by_value = self._by_value(model, [*positions, *edges(term)], lo, hi)
                if not by_value and (positions or term in view.active):
                    by_value = self._by_value(model, [lo, sub(hi, 1)], lo, hi)
                yield from [(term, equal) for equal in by_value]

    def witness_of(self, measure: Term) -> Term:
        """Of a search before or after some item, the one furthest from it, or each would lead to another."""
        if kind_of(measure) is not Kind.ANY:
            return measure
        lo, hi = measure.args[:2]
        if isinstance(lo, Term) and self._generation(lo) > self._generation(hi):
            self.locate(last := measures.sibling(measure, Kind.LAST))
            return last
        if isinstance(hi, Term) and _is_witness(hi):
            self.locate(measures.sibling(measure, Kind.FIRST))
        return measure

    def speaks_of_all(self, search: Term, model: Model) -> bool:
        """That nothing is found, or that an index is the first or last, says something of all the others."""
        return not model(search) if kind_of(search) is Kind.ANY else search.data in self._located

    def named_rounds(self, view: View, total: Term, deepest: int = 1) -> list[Int]:
        """The rounds of a sum or a recurrence whose items the claim mentions by an index of its own."""
        items = [term for term in view.active if kind_of(term) is None]
        found = self._triggers.positions(total, ground_operands(items))
        steps = set(self.invariants)
        own = [
            p
            for p in found
            if isinstance(p, Term) and steps.isdisjoint(subterms((p,))) and self._generation(p) <= deepest
        ]
        return [equal[0] for equal in self._by_value(view.model, own, 0, total.args[0])]

    def _by_value(self, model: Model, positions: Sequence[Int], lo: Int, hi: Int) -> list[list[Int]]:
        found: dict[int, list[Int]] = {}
        for position in sorted(dict.fromkeys(positions), key=self._generation):
            is_near = not self._reads_back or abs(linear(position)[1]) <= _MAX_OFFSET
            is_within_reach = is_near and self._generation(position) <= MAX_GENERATION
            if is_within_reach and model(lo) <= model(position) < model(hi):
                found.setdefault(model(position), []).append(position)
        return list(found.values())

    def _generation(self, position: Int | None) -> int:
        """How many witnesses deep an index is."""
        if not isinstance(position, Term):
            return 0
        known = self._generations
        if position in known:
            return known[position]
        for term in subterms((position,), known.__contains__):
            inner = max([known[arg] for arg in term.args if isinstance(arg, Term)], default=0)
            known[term] = inner + _is_witness(term)
        return known[position]


def _is_witness(term: Term) -> bool:
    """The number of a recursive call counts too, since each such call leads to more."""
    origin = term.data.origin if term.op is APP else None
    return origin[:2] == (Source.FRESH, "callee") if type(origin) is Origin else kind_of(term) in _WITNESSES


@pool_cache
def edges(search: Term) -> tuple[Int, ...]:
    """Where a search's body compares the index itself: the indices at which that turns, and the last."""
    i = variable()
    found: list[Int] = []
    for term in subterms(measures.bodies_at(search, i), lambda term: not term.vars):
        if term.op not in (LE, EQ) or i not in term.args or abs(term.data[1]) > FAR:
            continue
        side = weighted(zip(term.args, term.data[0], strict=True), -term.data[1])
        sign = linear(side)[0][i]
        edge = sub(i, mul(sign, side))
        if not measures.depends(edge, i):
            found += [edge] if term.op is EQ else [edge, add(edge, sign), sub(search.args[1], 1)]
    return tuple(found)


def _unfoldings(term: Term, model: Model) -> list[Candidate]:
    """A sum or a recurrence is unfolded at a constant, and one step past an index."""
    steps, start = term.args[0], app(term.data, (0, *term.args[1:]))
    if isinstance(steps, int):
        return [(start, [position]) for position in range(min(steps, 3))]
    return [(start, [sub(steps, 1)])] if linear(steps)[1] > 0 and model(steps) > 0 else []
