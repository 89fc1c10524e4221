"""How far past the bound to search for a counterexample, and when that gets too costly."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from certs.terms import APP, EQ, ITE, LE, VAR, Bool, Scalar, Term, subterms
from damlsec.engine.values import measures
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.origins import Aspect, Source, origin_of

DEEPEST = 50
_BOUNDS = (3, 4, 5, 6, 8, 10, 14, 20, 30, DEEPEST)


def _is_count(term: Term) -> bool:
    """A length, a number of rounds or calls, an index, or a sum that is never negative."""
    if term.op is ITE:
        return (
            all(not isinstance(arm, Term) or arm.lo is not None for arm in term.args[1:]) and term.hi is None
        )
    if term.op is not APP:
        return term.op is VAR
    origin = origin_of(term)
    is_counted = origin.aspect is Aspect.LENGTH or origin.source is Source.FRESH
    return term.lo == 0 and (is_counted or measures.definition(term) is not None)


def length_pointed_to(goal: Bool) -> int:
    """One more than the greatest small number that a goal compares with counts, or 0."""
    bodies: list[Scalar] = [goal]
    for function in measures.all_symbols((goal,)):
        bodies += function.origin.bodies if isinstance(function.origin, measures.Definition) else ()
    comparisons = [
        term for term in subterms(bodies) if term.op in (LE, EQ) and 1 < abs(term.data[1]) < DEEPEST
    ]
    return max([abs(term.data[1]) + 1 for term in comparisons if all(map(_is_count, term.args))], default=0)


class Deepening:
    """Ever greater bounds, for as long as the formula at the next one promises to be small."""

    def __init__(self, formula_at: Callable[[int], Bool], bound: int) -> None:
        self._formula_at, self._bounds = formula_at, [bound - 1, bound]
        self._is_over = bound < 2

    def _size(self, bound: int) -> int:
        return 1 + sum(1 for _ in subterms((self._formula_at(bound),)))

    def stop(self) -> None:
        self._is_over = True

    def up_to(self, length: int, most_terms: int) -> Iterator[int]:
        """The next bounds, until one reaches `length`. Each further item is taken to cost the same factor."""
        for bound in _BOUNDS:
            earlier, last = self._bounds[-2:]
            if self._is_over or last >= length:
                return
            if bound <= last:
                continue
            try:
                growth = self._size(last) / self._size(earlier)
                if self._size(last) * growth ** ((bound - last) / (last - earlier)) > most_terms:
                    return
            except Unsupported:
                return
            self._bounds.append(bound)
            yield bound
