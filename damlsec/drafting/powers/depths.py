"""How deep a recursion over some lists or a counter goes, which a summary leaves to a symbol of its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from certs.terms import EQ, LE, NOT, Bool, Int, Term, add, div, eq, ite, le, sub, subterms, weighted
from damlsec.drafting.powers.glances import has_kind
from damlsec.engine.loops.recursion import DEPTH
from damlsec.engine.values import measures
from damlsec.engine.values.data import MAX_TIME
from damlsec.engine.values.fresh import scratch_index
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.origins import Aspect, Source, origin_of

_MAX_COUNTS = 8


@dataclass
class Depths:
    """The `premise` of the runs says that every level above the last makes a call."""

    premise: Bool
    is_proved: Callable[[Bool], bool]
    _found: dict[Term, Int] = field(default_factory=dict)

    def of(self, term: Int) -> Int:
        if not isinstance(term, Term) or term.args or origin_of(term).source is not Source.FRESH:
            return term
        if term not in self._found:
            is_depth = origin_of(term).subject.startswith(DEPTH)
            guesses = self._guesses(term) if is_depth else []
            self._found[term] = next((each for each in guesses if self.is_proved(eq(term, each))), term)
        return self._found[term]

    def is_defined_by(self, fact: Term) -> bool:
        """Whether it only says that no level stops before the first that does."""
        if fact.op is not NOT or not has_kind(search := fact.args[0], Kind.ANY):
            return False
        depth = self.of(search.args[1])
        if depth is search.args[1] or not isinstance(depth, Term) or not has_kind(depth, Kind.FIRST):
            return False
        return measures.sibling(depth, Kind.ANY).data is search.data

    def _guesses(self, depth: Term) -> list[Int]:
        """The length of a list, the least of two, the first level that makes no call, or a count."""
        searches = [each for each in subterms((self.premise,)) if has_kind(each, Kind.ANY)]
        for search in [each for each in searches if each.args[0] == 0 and each.args[1] is depth]:
            sizes = [each for each in subterms(search.args[2:]) if origin_of(each).aspect is Aspect.LENGTH]
            if 1 <= len(sizes) <= 2:
                with scratch_index() as level:
                    stops = measures.bodies_at(search, level)[0]
                    first = measures.first(level, 0, add(sizes[0], 1), stops)
                return list(dict.fromkeys([*sizes, ite(le(sizes[0], sizes[-1]), sizes[0], sizes[-1]), first]))
        return _counts(depth, self.premise)


def _counts(depth: Term, premise: Bool) -> list[Int]:
    """The levels at which a counter, which goes by a fixed step, may reach or pass its end."""
    found: list[Int] = []
    for test in [each for each in subterms((premise,)) if each.op in (EQ, LE) and depth in each.args]:
        factors, bound = dict(zip(test.args, test.data[0], strict=True)), test.data[1]
        step = factors.pop(depth)
        gap = weighted(factors.items(), -bound)
        if abs(bound) < MAX_TIME and depth not in subterms((gap,)):  # A greater bound is that of a type.
            gap = sub(0, gap) if step > 0 else gap
            ends = [div(add(gap, extra), abs(step)) for extra in (abs(step) - 1, abs(step))]
            found += [each for end in ends for each in (end, ite(le(0, end), end, 0))]
    return found[:_MAX_COUNTS]
