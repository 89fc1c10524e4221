"""Showing a lemma about the items of lists, by going from item to item.

All that the hypotheses say of the items at hand is stated first, whatever the model makes of it.
Only then does a search that finds something get a witness, which is one more item.
"""

from __future__ import annotations

from collections.abc import Iterator

from certs.pools import pool_cache
from certs.terms import APP, Int, Term, subterms
from damlsec.claims.hints import Instance, round_number
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Definition, Kind
from damlsec.prover.induction.instances import MAX_GENERATION, View, edges, kind_of
from damlsec.prover.induction.refuter import Refuter
from damlsec.prover.induction.triggers import Triggers, ground_operands

_Place = tuple[object, tuple[Int, ...]]
"""A symbol, and all its operands but the last."""


@pool_cache
def _lists_read(search: Term) -> list[_Place]:
    """The fields that a search reads of the items of a list within a list."""
    k = round_number()
    terms = subterms(measures.bodies_at(search, k), lambda term: not term.vars)
    return [(t.data, t.args[:-1]) for t in terms if _is_inner_field(t) and t.args[-1] is k]


def _is_inner_field(term: Term) -> bool:
    return term.op is APP and len(term.args) > 1 and kind_of(term) is None


@pool_cache
def _adds_up(search: Term) -> bool:
    """Whether a search tests a sum. The chase cannot work one out, but two searches may test the same."""
    meaning = measures.definition(search)
    origins = [each.origin for each in measures.all_symbols(meaning.bodies if meaning else ())]
    return any(isinstance(each, Definition) and each.kind is Kind.SUM for each in origins)


def _is_found_by_sum(position: Int) -> bool:
    return isinstance(position, Term) and _adds_up(position)


class Chase:
    def __init__(self, refuter: Refuter) -> None:
        self._refuter, self._triggers = refuter, Triggers()
        origins = [each.origin for each in measures.all_symbols(refuter.goal.own)]
        self._own = {each.identity for each in origins if isinstance(each, Definition)}

    def _searches(self, view: View) -> list[Term]:
        terms = dict.fromkeys([*view.active, *view.context])
        found = [term for term in terms if kind_of(term) in (Kind.ANY, Kind.FIRST, Kind.LAST)]
        return [term for term in found if self._refuter.slice.matters(term)]

    def _positions(self, view: View, searches: list[Term]) -> Iterator[tuple[Term, Int]]:
        """Each search with the index of each item at hand in its list."""
        items = [term for term in view.active if term.op is APP and kind_of(term) is None]
        ground, inner = ground_operands(items), dict[_Place, dict[Int, None]]()
        for item in filter(_is_inner_field, items):
            inner.setdefault((item.data, item.args[:-1]), {})[item.args[-1]] = None
        for search in searches:
            lists, (lo, hi) = _lists_read(search), map(view.model, search.args[:2])
            found = [position for each in lists for position in inner.get(each, ())]
            found += () if lists else self._triggers.positions(search, ground)
            for position in dict.fromkeys([*found, *edges(search)]):
                if lo <= view.model(position) < hi and (not _adds_up(search) or _is_found_by_sum(position)):
                    yield search, position

    def state_hypotheses(self, view: View) -> bool:
        """State, of each item at hand, what holds of all. Say whether any of that is new."""
        refuter, known = self._refuter, len(self._refuter.facts)
        every = [each for each in self._searches(view) if refuter.instances.speaks_of_all(each, view.model)]
        for search, position in self._positions(view, every):
            occasion = position if isinstance(position, Term) and position in view.active else search
            refuter.learn(Instance(search, position), occasion)
        return len(refuter.facts) > known

    def name_witnesses(self, view: View) -> bool:
        """Name the items that searches find, the nearest to the lemma's own. Say whether there were any."""
        refuter, tiers = self._refuter, dict[int, list[Term]]()
        for search in self._searches(view):
            is_found = kind_of(search) is not Kind.ANY or view.model(search)
            answered = measures.sibling(search, Kind.ANY) if kind_of(search) is Kind.FIRST else search
            is_new = refuter.facts.keys().isdisjoint(
                [Instance(each, None) for each in (refuter.instances.witness_of(search), answered)]
            )
            if is_found and is_new and (search in view.active or _adds_up(search)):
                tiers.setdefault(self._depth(search), []).append(search)
        if not tiers or min(tiers) > MAX_GENERATION:
            return False
        for search in tiers[min(tiers)]:
            refuter.learn(
                Instance(refuter.instances.witness_of(search), None),
                search if search in view.active else None,
            )
        return True

    def _depth(self, term: Int) -> int:
        """How many searches deep a term is, the lemma's own aside."""
        depths: dict[object, int] = {}
        for each in subterms((term,)):
            meaning = measures.definition(each)
            is_step = meaning is not None and meaning.identity not in self._own
            depths[each] = is_step + max([depths.get(arg, 0) for arg in each.args], default=0)
        return depths.get(term, 0)
