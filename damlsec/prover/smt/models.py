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
        args: list[Any] = []
        result: Any
        needed = term.args[:1] if op is ITE else term.args
        for arg in needed:
            value = values.get(arg) if type(arg) is Term else arg
            if value is None:
                value = self._evaluate(arg, depth - 1)
            if op is AND and not value:
                values[term] = False
                return False
            args.append(value)
        if op is APP:
            result = self.table.get((term.data, tuple(args)))
            if result is None:
                result = default_value(term.data)
        elif op is NOT:
            result = not args[0]
        elif op is AND:
            result = True
        elif op is LE or op is EQ or op is SUM:
            total, constant = sum(map(mul, term.data[0], args)), term.data[1]
            result = total <= constant if op is LE else total == constant if op is EQ else total + constant
        elif op is ITE:
            arm = term.args[1 if args[0] else 2]
            result = values.get(arm) if type(arm) is Term else arm
            if result is None:
                result = self._evaluate(arm, depth - 1)
        else:
            result = self._rare_value(term, args)
        values[term] = result
        return result

    def _rare_value(self, term: Term, args: list[int]) -> int:
        """The value of a product, a quotient or a text."""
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
