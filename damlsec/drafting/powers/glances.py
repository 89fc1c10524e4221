"""Quick questions about the runs of a choice, with no search for invariants."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from certs.terms import Bool, Int, Term, and_, implies, not_, subterms
from damlsec.drafting.powers.work import Work
from damlsec.drafting.spelling.places import Loop
from damlsec.engine.values import measures
from damlsec.prover.decide import Effort, Solver, Unsat

_ONE_GLANCE, _ALL_GLANCES, _OVERHEAD = 30_000, 3_000_000, 500
"""The steps for one question, for all of them, and those that a question counts for at least."""
_MAX_INSTANCES = 600


def has_kind(term: Term, *kinds: measures.Kind) -> bool:
    return (meaning := measures.definition(term)) is not None and meaning.kind in kinds


def has_measure(value: Bool | Int, kinds: Sequence[measures.Kind] = tuple(measures.Kind)) -> bool:
    return any(has_kind(term, *kinds) for term in subterms((value,)))


class Glances:
    """One solver answers every question. What the premise says of all the items of a list, it is told of
    the first item and of the one that a loop is at."""

    def __init__(self, premise: Bool, work: Work) -> None:
        self._premise, self._work, self._steps = premise, work, _ALL_GLANCES
        self._answers: dict[Term, bool] = {}
        self._seen: set[Term] = set()
        self._searches: dict[Int, list[Term]] = {}
        """The measures that say whether some item passes a test, by the end of their range."""
        self._told: set[tuple[Term, Int]] = set()

    @cached_property
    def _solver(self) -> Solver:
        solver = Solver(Effort(_ONE_GLANCE, solvers=False))
        solver.add(self._premise)
        self._note(self._premise)
        return solver

    def _note(self, formula: Bool) -> None:
        for term in subterms((formula,), self._seen.__contains__):
            self._seen.add(term)
            if has_kind(term, measures.Kind.ANY):
                self._searches.setdefault(term.args[1], []).append(term)

    def _over(self, loop: Loop) -> list[Term]:
        """A loop over no list that has a name, as a recursion is, may walk any of them."""
        if loop.items is None:
            return [search for searches in self._searches.values() for search in searches]
        return self._searches.get(loop.hi, [])

    def _untold(self, loops: Sequence[Loop]) -> list[tuple[Term, Int]]:
        pairs: list[tuple[Term, Int]] = []
        for loop in loops:
            for search in self._over(loop):
                pairs += [(search, loop.index), (search, 0)]
        return [pair for pair in dict.fromkeys(pairs) if pair not in self._told]

    def _tell(self, loops: Sequence[Loop]) -> None:
        """An instance may hold further searches, so this goes on until none is left."""
        while pairs := self._untold(loops)[: _MAX_INSTANCES - len(self._told)]:
            for search, position in pairs:
                self._told.add((search, position))
                (body,) = measures.bodies_at(search, position)
                is_within = measures.within(search.args[0], position, search.args[1])
                self._solver.add(implies(and_(is_within, body), search))
                self._note(body)

    def show(self, claim: Term, loops: Sequence[Loop]) -> bool:
        """False means only that a glance does not show it."""
        if claim not in self._answers and self._steps > 0 and not self._work.is_spent:
            solver = self._solver
            self._note(claim)
            self._tell(loops)
            self._answers[claim] = isinstance(solver.check([not_(claim)], exact=False), Unsat)
            self._steps -= solver.spent + _OVERHEAD
            self._work.spend(solver.spent + _OVERHEAD)
        return self._answers.get(claim, False)
