"""Values for the symbols of a formula, and the value of a term under them."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise
from operator import mul
from typing import Any

from certs.terms import (
    AND,
    APP,
    DIV,
    EQ,
    ITE,
    LE,
    MUL,
    NOT,
    ROUND,
    SUM,
    TEXT,
    Scalar,
    Symbol,
    Term,
    half_even,
    subterms,
)

TEXT_SPACING = 1 << 20
_MAX_DEPTH = 100


def default_value(function: Symbol) -> int | bool:
    """The value nearest to zero that the symbol's range allows."""
    if function.is_bool:
        return False
    if function.lo is not None and function.lo > 0:
        return function.lo
    return function.hi if function.hi is not None and function.hi < 0 else 0


@dataclass(slots=True)
class Model:
    """A point that `table` leaves out has the symbol's default value."""

    table: dict[tuple[Symbol, tuple[int, ...]], int | bool] = field(default_factory=dict)
    texts: dict[str, int] = field(default_factory=dict)
    _values: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    def __call__(self, value: Scalar) -> Any:
        """The `int` or `bool` that a closed term denotes. Fill the tables before the first call."""
        if not isinstance(value, Term):
            return value
        found = self._values.get(value)
        return self._evaluate(value, _MAX_DEPTH) if found is None else found

    def evaluated(self) -> int:
        """How many terms have been evaluated so far."""
        return len(self._values)

    def orders_texts(self) -> bool:
        """Whether the texts' numbers rise with their strings."""
        return all(a < b for (_, a), (_, b) in pairwise(sorted(self.texts.items())))

    def _evaluate(self, term: Term, depth: int) -> Any:
        """Recursion visits only the operands that matter. Deep terms go bottom-up instead."""
        values, op = self._values, term.op
        if not depth:
            for part in subterms((term,), values.__contains__):
                self._evaluate(part, 1)
            return values[term]
        result: Any
        if op is AND:
            result = self._all_hold(term.args, depth - 1)
        elif op is NOT or op is ITE:
            if (result := values.get(term.args[0])) is None:
                result = self._evaluate(term.args[0], depth - 1)
            result = not result if op is NOT else term.args[1 if result else 2]
            if type(result) is Term:
                result = values[result] if result in values else self._evaluate(result, depth - 1)
        else:
            args: list[Any] = []
            for arg in term.args:
                if type(arg) is Term:
                    arg = values[arg] if arg in values else self._evaluate(arg, depth - 1)
                args.append(arg)
            if op is not APP:
                result = self._computed(term, args)
            elif (result := self.table.get((term.data, tuple(args)))) is None:
                result = default_value(term.data)
        values[term] = result
        return result

    def _all_hold(self, parts: tuple[Term, ...], depth: int) -> bool:
        values = self._values
        for part in parts:  # noqa: SIM110 (a generator is slower, and this is the prover's hottest loop)
            if not (values[part] if part in values else self._evaluate(part, depth)):
                return False
        return True

    def _computed(self, term: Term, args: list[int]) -> Any:
        """The value of a comparison, a sum, a product, a quotient or a text."""
        if (op := term.op) is LE or op is EQ or op is SUM:
            total, constant = sum(map(mul, term.data[0], args)), term.data[1]
            return total <= constant if op is LE else total == constant if op is EQ else total + constant
        if term.op is MUL:
            return args[0] * args[1]
        if term.op is TEXT:
            return self._place(term.data)
        if term.op not in (DIV, ROUND):
            raise ValueError("a bound variable has no value")
        if args[1] <= 0:
            return 0
        return args[0] // args[1] if term.op is DIV else half_even(*args)

    def _place(self, string: str) -> int:
        """A text with no number yet goes between its neighbours, or last if they leave no room."""
        texts = self.texts
        if string not in texts:
            below = max((number for other, number in texts.items() if other < string), default=0)
            above = min((number for other, number in texts.items() if other > string), default=None)
            if above is not None and above - below > 1:
                texts[string] = (below + above) // 2
            else:
                texts[string] = TEXT_SPACING + max((0, *texts.values()))
        return texts[string]
