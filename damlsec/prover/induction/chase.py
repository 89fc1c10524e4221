"""Showing a lemma about the items of lists, by going from item to item.

All that the hypotheses say of the items at hand is stated first, whatever the model makes of it.
Only then does a search that finds something get a witness, which is one more item.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from certs.pools import pool_cache
from certs.terms import APP, Bool, Int, Symbol, Term, le, subterms
from damlsec.claims.hints import Instance, round_number
from damlsec.engine.values import measures
from damlsec.engine.values.measures import Definition, Kind
from damlsec.prover.induction.instances import MAX_GENERATION, View, edges, is_length, kind_of
from damlsec.prover.induction.linear_invariants import series_of
from damlsec.prover.induction.openings import with_steps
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


def _is_field(value: Int) -> bool:
    return isinstance(value, Term) and _is_inner_field(value)


def _is_count(function: Symbol) -> bool:
    return isinstance(function.origin, Definition) and function.origin.kind is Kind.SUM and function.lo == 0


@pool_cache
def _tests_count(search: Int) -> bool:
    """The chase cannot work a count out. But where two searches test the same, one's witness fits both."""
    meaning = measures.definition(search) if isinstance(search, Term) else None
    return any(
        term.op is APP and _is_count(term.data) for term in subterms(meaning.bodies if meaning else ())
    )


@pool_cache
def _leads_to_count(search: Term) -> bool:
    return any(map(_is_count, _read_by(search)))


@pool_cache
def _read_by(search: Term) -> set[Symbol]:
    meaning = measures.definition(search)
    return measures.all_symbols(meaning.bodies if meaning else ())


def _searched(formulas: Sequence[Bool]) -> set[str]:
    origins = [each.origin for each in measures.all_symbols(formulas)]
    return {each.identity for each in origins if isinstance(each, Definition)}


class Chase:
    def __init__(self, refuter: Refuter) -> None:
        self._refuter, self._triggers = refuter, Triggers()
        self._compared = {
            field.data for field in refuter.goal.fields if field.op is APP and not is_length(field)
        }
        self._depths: dict[Term, int] = {}
        self._own = _searched(refuter.goal.own) - _searched(refuter.goal.hypotheses)

    def _searches(self, view: View) -> list[Term]:
        terms = dict.fromkeys([*view.active, *view.context])
        found = [term for term in terms if kind_of(term) in (Kind.ANY, Kind.FIRST, Kind.LAST)]
        rounds = {first.args for first in self._refuter.instances.invariants}
        return [term for term in found if term.args not in rounds and self._refuter.slice.matters(term)]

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
                if lo <= view.model(position) < hi and (not _tests_count(search) or _tests_count(position)):
                    yield search, position

    def state_hypotheses(self, view: View) -> bool:
        """State, of each item at hand, what holds of all. Say whether any of that is new."""
        refuter, known = self._refuter, len(self._refuter.facts)
        every = [each for each in self._searches(view) if refuter.instances.speaks_of_all(each, view.model)]
        for search, position in self._positions(view, every):
            occasion = position if isinstance(position, Term) and position in view.active else search
            refuter.learn(Instance(search, position), occasion)
        return len(refuter.facts) > known

    def bound_sums(self, view: View) -> bool:
        """Of each inner sum that is negative, name the item that made it so. Say if there was one."""
        refuter, known = self._refuter, len(self._refuter.facts)
        for term in list(view.active):
            is_inner = (
                kind_of(term) is Kind.SUM
                and isinstance(term.args[0], Term)
                and is_length(term.args[0])
                and bool(term.args[0].args)
            )
            if is_inner and view.model(term) < 0 and _is_field(measures.bodies_at(term, round_number())[0]):
                for hint in with_steps(le(0, series_of(term)), term.args[0]):
                    refuter.learn(hint, term)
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
            if is_found and is_new and self._is_worth_naming(search, view):
                tiers.setdefault(self._depth(search), []).append(search)
        if not tiers or min(tiers) > MAX_GENERATION:
            return False
        for search in tiers[min(tiers)]:
            if kind_of(search) is Kind.ANY:
                self._depths |= {measures.sibling(search, end): min(tiers) for end in (Kind.FIRST, Kind.LAST)}
            refuter.learn(
                Instance(refuter.instances.witness_of(search), None),
                search if search in view.active else None,
            )
        return True

    def _depth(self, search: Term) -> int:
        """How many steps from item to item a search is, from the lemma's own."""
        named = [self._depths[each] for each in subterms((search,)) if each in self._depths]
        meaning = measures.definition(search)
        is_step = meaning is not None and meaning.kind is Kind.ANY and meaning.identity not in self._own
        return max(named, default=0) + is_step

    def _is_worth_naming(self, search: Term, view: View) -> bool:
        """The lemma's own searches are, and those for an item like one at hand. So is a tested count,
        unless it is only that of an item at hand."""
        meaning, operands = measures.definition(search), list(subterms(search.args))
        if meaning is None or meaning.kind is not Kind.ANY or meaning.identity in self._own:
            return search in view.active
        if _leads_to_count(search):
            return all(_leads_to_count(each) for each in operands if each in self._depths)
        fields = subterms(search.args[2:], self._depths.__contains__)
        compares = any(each.op is APP and each.data in self._compared for each in fields)
        return search in view.active and compares and not self._compared.isdisjoint(_read_by(search))
