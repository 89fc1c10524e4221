"""Recurrences as folds, and searches as the first or the last item that passes a test."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from certs.terms import ITE, Bool, Int, Term, eq
from damlsec.claims.specs.types import BOOL, INT, numeric, scale_of
from damlsec.drafting.spelling.numbers import Loops, Numbers
from damlsec.drafting.spelling.places import Loop, Place
from damlsec.drafting.spelling.text import CannotSay, Level, Text, text
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Kind
from damlsec.lf.syntax import Type


def _arms(term: Int) -> Iterator[Int]:
    if isinstance(term, Term) and term.op is ITE:
        yield from _arms(term.args[1])
        yield from _arms(term.args[2])
    else:
        yield term


def _together(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


@dataclass
class Measured:
    """`value` spells a scalar of any type, Booleans too."""

    numbers: Numbers
    value: Callable[[Int | Bool, Type, Loops], Text]
    _carried: dict[Term, Place] = field(default_factory=dict)
    """The variables of the folds around the present place."""
    _folds: dict[tuple[Term, int], Place] = field(default_factory=dict)

    def of(self, term: Term) -> Place:
        if term in self._carried:
            return self._carried[term]
        if _kind(term) is not Kind.STATE:
            loop, around = self._loop(term)
            return Place(self._search(term, loop.position, loop, around), INT)
        key = term, len(self._carried)
        if key not in self._folds:
            outer, carried = self.numbers.is_in_product, dict(self._carried)
            self.numbers.is_in_product = True  # The prover knows two folds for equal only by their shape.
            try:
                self._folds[key] = self._fold(term)
            finally:
                self.numbers.is_in_product, self._carried = outer, carried
        return self._folds[key]

    def found(self, index: Term, items: Place) -> str | None:
        """The item at an index, if that is the result of a search of the same list."""
        if _kind(index) not in (Kind.FIRST, Kind.LAST):
            return None
        loop, around = self._loop(index)
        is_same = loop.items is not None and loop.items.words == items.words
        return self._search(index, loop.variable, loop, around) if is_same else None

    def _loop(self, term: Term) -> tuple[Loop, Loops]:
        places = self.numbers.places
        around = places.around(term)
        lo, hi = (0, term.args[0]) if _kind(term) is Kind.STATE else term.args[:2]
        loop = places.loop(lo, hi, around)
        return loop, (*around, loop)

    def _search(self, term: Term, result: str, loop: Loop, inside: Loops) -> str:
        test = self.value(measures.bodies_at(term, loop.index)[0], BOOL, inside)
        end = "first" if _kind(term) is Kind.FIRST else "last"
        return text(f"{end}({result} for {loop.source} if {test.words}).Some").words

    def _type_of(self, start: Int, step: Int, inside: Loops) -> Type:
        """Of one state, as far as what it starts as and what it becomes show."""
        scale = 0
        for each in (start, *_arms(step)):
            with suppress(CannotSay):
                sort = self.numbers.sort(each)
                if sort is not None and scale_of(sort) is None:
                    return sort
                scale = max(scale, self.numbers.scale(each, inside))
        return numeric(scale) if scale else INT

    def _fold(self, term: Term) -> Place:
        loop, inside = self._loop(term)
        states, steps = measures.states_at(term, loop.index), measures.bodies_at(term, loop.index)
        names = [f"so_far{len(self._carried) + n or ''}" for n in range(len(states))]
        starts = [eq(v, 1) if s.is_bool else v for s, v in zip(states, term.args[1:], strict=False)]
        self._carried |= {s: Place(name, INT) for s, name in zip(states, names, strict=True)}
        for _ in states:  # One state may take its type from another.
            for state, name, start, step in zip(states, names, starts, steps, strict=True):
                type_ = BOOL if state.is_bool else self._type_of(start, step, inside)
                if self._carried[state].type == INT:
                    self._carried[state] = Place(name, type_)
        types = [self._carried[state].type for state in states]
        first, then = (
            _together([self.value(v, t, inside).at(Level.OR) for v, t in zip(values, types, strict=True)])
            for values in (starts, steps)
        )
        which = measures.states_at(term, term.args[0]).index(term)
        part = f"._{which + 1}" * (len(states) > 1)
        words = text(f"fold({then} for {loop.source} from {_together(names)} = {first}){part}").words
        return Place(words, types[which])


def _kind(term: Term) -> Kind | None:
    meaning = measures.definition(term)
    return meaning.kind if meaning else None
