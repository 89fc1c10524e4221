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

    __slots__ = ("_done", "_numbers", "replacements")

    def __init__(self, replacements: Mapping[Term, Scalar]) -> None:
        self.replacements = replacements
        self._done = dict(replacements)
        are_variables = all(term.op is VAR for term in replacements)
        self._numbers = frozenset([term.data for term in replacements]) if are_variables else None

    def __call__(self, value: Scalar) -> Any:
        done, numbers = self._done, self._numbers
        above: list[tuple[Term, Iterator[Any], list[Scalar]]] = []
        operands: Iterator[Any] = iter((value,))
        new: list[Scalar] = []
        while True:
            for arg in operands:
                if arg in done:
                    new.append(done[arg])
                elif type(arg) is not Term or (numbers is not None and numbers.isdisjoint(arg.vars)):
                    new.append(arg)
                else:
                    above.append((arg, operands, new))
                    operands, new = iter(arg.args), []
                    break
            else:
                if not above:
                    return new[0]
                term, operands, outer = above.pop()
                done[term] = result = _REBUILD[term.op](term, new)
                (new := outer).append(result)
