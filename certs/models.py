"""Values for the symbols of a formula, and the value of a term under them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from certs.terms import APP, TEXT, Scalar, Symbol, Term, rebuild, subterms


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
        values = self._values
        if value not in values:
            for term in subterms((value,), values.__contains__):
                args = [values.get(arg, arg) for arg in term.args]
                if term.op is APP:
                    found = self.table.get((term.data, tuple(args)))
                    values[term] = default_value(term.data) if found is None else found
                elif term.op is TEXT:
                    values[term] = self._place(term.data)
                else:
                    values[term] = rebuild(term, args)
        return values[value]

    def _place(self, string: str) -> int:
        """A text that the formula did not mention gets a number that nothing else has."""
        if string not in self.texts:
            self.texts[string] = 1 + max((0, *self.texts.values(), *self.table.values()))
        return self.texts[string]
