"""Walking through a term, and building it again with other parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from certs.terms.arithmetic import (
    div,
    ite,
    mul,
    round_div,
    weighted,
)
from certs.terms.comparisons import eq, le
from certs.terms.connectives import all_, not_
from certs.terms.graph import (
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
    VAR,
    Bool,
    Op,
    Scalar,
    Term,
    app,
)


def subterms(roots: Iterable[Scalar], skip: Callable[[Term], bool] | None = None) -> Iterator[Term]:
    """Each term under the roots once, operands first. This order is the canonical numbering."""
    seen: set[Term] = set()
    above: list[tuple[Term, Iterator[Any]]] = []
    operands: Iterator[Any] = iter(roots)
    while True:
        for arg in operands:
            if type(arg) is Term and arg not in seen and not (skip and skip(arg)):
                seen.add(arg)
                if arg.args:
                    above.append((arg, operands))
                    operands = iter(arg.args)
                    break
                yield arg
        else:
            if not above:
                return
            done, operands = above.pop()
            yield done


def conjuncts(formula: Bool) -> list[Bool]:
    """The leaves of a nest of conjunctions."""
    found: dict[Bool, None] = {}
    seen, stack = set(), [formula]
    while stack:
        part = stack.pop()
        if isinstance(part, Term) and part.op is AND:
            if part not in seen:
                seen.add(part)
                stack.extend(reversed(part.args))
        elif part is not True:
            found[part] = None
    return list(found)


def _relation(term: Term, args: Sequence[Any]) -> Bool:
    coefficients, bound = term.data
    relate = le if term.op is LE else eq
    if coefficients == (1, -1) and bound == 0:
        return relate(args[0], args[1])
    return relate(weighted(zip(args, coefficients, strict=True)), bound)


_REBUILD: dict[Op, Callable[[Term, Sequence[Any]], Scalar]] = {
    APP: lambda term, args: app(term.data, tuple(args)),
    VAR: lambda term, _: term,
    TEXT: lambda term, _: term,
    SUM: lambda term, args: weighted(zip(args, term.data[0], strict=True), term.data[1]),
    MUL: lambda _, args: mul(*args),
    ITE: lambda _, args: ite(*args),
    DIV: lambda _, args: div(*args),
    ROUND: lambda _, args: round_div(*args),
    LE: _relation,
    EQ: _relation,
    NOT: lambda _, args: not_(*args),
    AND: lambda _, args: all_(args),
}


def rebuild(term: Term, args: Sequence[Scalar]) -> Scalar:
    """The same operation on other operands."""
    return _REBUILD[term.op](term, args)


class Substitution:
    """Simultaneous replacement of terms, with a memory of what it has rewritten.

    Where only variables are replaced, the parts of a term without them are not visited.
    """

    __slots__ = ("_done", "_untouched", "replacements")

    def __init__(self, replacements: Mapping[Term, Scalar]) -> None:
        self.replacements = replacements
        done = self._done = dict(replacements)
        self._untouched: Callable[[Term], bool] = done.__contains__
        if all(term.op is VAR for term in replacements):
            numbers = frozenset(term.data for term in replacements)
            self._untouched = lambda term: term in done or numbers.isdisjoint(term.vars)

    def __call__(self, value: Scalar) -> Any:
        if not isinstance(value, Term):
            return value
        done: dict[Any, Scalar] = self._done
        if not self._untouched(value):
            for term in subterms((value,), self._untouched):
                done[term] = _REBUILD[term.op](term, [done.get(arg, arg) for arg in term.args])
        return done.get(value, value)
