"""What a summary's terms denote on one concrete ledger, with its fresh symbols still to be chosen.

Evaluation is partial: it gives a constant, or a term over the points that have no value yet.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import mul
from typing import Any

from certs import terms
from certs.terms import AND, APP, EQ, ITE, LE, NOT, SUM, TEXT, Int, Scalar, Symbol, Term
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Definition, Kind

_LONGEST_RANGE = 5_000
_TEXT_SPACING = 1 << 256

Meaning = Callable[[Symbol, tuple[int, ...]], Scalar | None]
"""The value that the ledger gives a symbol at a point, or None if it is free to choose."""


class OutOfRange(Exception):
    """A real value lies outside the range that its symbol declares."""


class Texts:
    """Numbers for strings, in their order. The empty string is 0."""

    def __init__(self) -> None:
        self._sorted, self._numbers = [""], {"": 0}
        self.strings = {0: ""}

    def number(self, string: str) -> int:
        if string not in self._numbers:
            place = bisect_left(self._sorted, string)
            below = self._numbers[self._sorted[place - 1]]
            above = self._numbers[self._sorted[place]] if place < len(self._sorted) else below + _TEXT_SPACING
            assert above - below > 1
            self._sorted.insert(place, string)
            self._numbers[string] = (below + above) // 2
            self.strings[self._numbers[string]] = string
        return self._numbers[string]


@dataclass(slots=True)
class Frame:
    """Values for some bound variables, by number, and for the terms that mention them."""

    variables: dict[int, Scalar]
    outer: Frame | None = None
    values: dict[Term, Scalar] = field(default_factory=dict)


def is_point(term: Scalar) -> bool:
    return type(term) is Term and term.op is APP and Term not in map(type, term.args)


class Valuation:
    def __init__(self, meaning: Meaning, texts: Texts) -> None:
        self._meaning, self.texts = meaning, texts
        self.chosen: list[Term] = []
        self.work = 0
        self._constants: dict[Any, Any] = {}
        self._residues: dict[Any, Any] = {}

    def choose(self, point: Term, value: Scalar) -> None:
        if (point.data, point.args) not in self._constants:
            self._constants[point.data, point.args] = value
            self.chosen.append(point)
            self._residues.clear()

    def mark(self) -> tuple[int, int]:
        return len(self._constants), len(self.chosen)

    def undo(self, mark: tuple[int, int]) -> None:
        """Forget the choices made since the mark."""
        while len(self._constants) > mark[0]:
            self._constants.popitem()
        del self.chosen[mark[1] :]
        self._residues.clear()

    def _recall(self, key: Any, compute: Callable[[], Any]) -> Any:
        value = self._constants.get(key)
        if value is None and (value := self._residues.get(key)) is None:
            value = compute()
            is_open = type(value) is Term or (type(value) is tuple and Term in map(type, value))
            (self._residues if is_open else self._constants)[key] = value
        return value

    def reduce(self, term: Any, frame: Frame | None = None) -> Any:
        if type(term) is not Term:
            return self.texts.number(term) if type(term) is str else term
        if not term.vars:
            value = self._constants.get(term)
            if value is None and (value := self._residues.get(term)) is None:
                value = self._compute(term, None)
                (self._residues if type(value) is Term else self._constants)[term] = value
            return value
        assert frame is not None, "a bound variable is outside its scope"
        while frame.outer is not None and term.vars.isdisjoint(frame.variables):
            frame = frame.outer
        value = frame.values.get(term)
        if value is None:
            value = frame.values[term] = self._compute(term, frame)
        return value

    def _compute(self, term: Term, frame: Frame | None) -> Scalar:
        self.work += 1
        op, reduce = term.op, self.reduce
        if op is NOT:
            return terms.not_(reduce(term.args[0], frame))
        if op is AND:
            undecided = []
            for arg in term.args:
                value = reduce(arg, frame)
                if value is False:
                    return False
                if value is not True:
                    undecided.append(value)
            return terms.all_(undecided) if undecided else True
        if op is ITE and type(condition := reduce(term.args[0], frame)) is bool:
            return reduce(term.args[1 if condition else 2], frame)
        args = tuple([reduce(arg, frame) for arg in term.args])
        if op is APP:
            return self._recall((term.data, args), lambda: self._apply(term, args))
        if (op is EQ or op is LE or op is SUM) and Term not in map(type, args):
            total, constant = sum(map(mul, term.data[0], args)), term.data[1]
            return total == constant if op is EQ else total <= constant if op is LE else total + constant
        if args:
            self.work += len(args)
            return terms.rebuild(term, args)
        return self.texts.number(term.data) if op is TEXT else frame.variables[term.data]

    def _apply(self, term: Term, args: tuple[Int, ...]) -> Scalar:
        function = term.data
        if (definition := measures.definition(term)) is not None:
            value = self._measure(term, definition, args)
        else:
            value = None if Term in map(type, args) else self._meaning(function, args)
        if value is None:
            return terms.app(function, args)
        if type(value) is int and not (
            (function.lo is None or function.lo <= value) and (function.hi is None or value <= function.hi)
        ):
            raise OutOfRange(f"{function.name} is {value}")
        return self.reduce(value)

    # Measures, by their definitions

    def _measure(self, term: Term, definition: Definition, args: tuple[Int, ...]) -> Scalar | None:
        kind, captured = definition.kind, args[len(args) - definition.captured :]
        lo, hi = (0, args[0]) if kind in (Kind.SUM, Kind.STATE) else args[:2]
        if type(lo) is Term or type(hi) is Term or hi - lo > _LONGEST_RANGE:
            return None
        if kind is Kind.STATE:
            states = args[1 : 1 + len(definition.bodies)]
            for step in range(hi):
                states = tuple(map(measures.as_int, self._bodies(definition, (step, *states, *captured))))
            state = states[[each.data for each in measures.states_at(term, 0)].index(term.data)]
            return terms.eq(state, 1) if term.is_bool else state
        places = range(hi - 1, lo - 1, -1) if kind is Kind.LAST else range(lo, hi)
        bodies = ((place, self._bodies(definition, (place, *captured))[0]) for place in places)
        if kind is Kind.SUM:
            return terms.weighted([(body, 1) for _, body in bodies])
        hits = []
        for place, body in bodies:
            hits += [(place, body)] if body is not False else []
            if body is True:
                break
        if kind is Kind.ANY:
            return terms.any_([body for _, body in hits])
        found = hits.pop()[0] if hits else lo
        for place, body in reversed(hits):
            found = terms.ite(body, place, found)
        return found

    def _bodies(self, definition: Definition, operands: tuple[Int, ...]) -> tuple[Scalar, ...]:
        def compute() -> tuple[Scalar, ...]:
            frame = Frame({-1 - number: value for number, value in enumerate(operands)})
            return tuple([self.reduce(body, frame) for body in definition.bodies])

        self.work += 1
        return self._recall((definition.identity, operands), compute)


def range_of(term: Term) -> tuple[Int, ...]:
    """The operands that say over which indices a measure goes. Any other term has none."""
    definition = measures.definition(term)
    return () if definition is None else term.args[: 1 if definition.kind in (Kind.SUM, Kind.STATE) else 2]
