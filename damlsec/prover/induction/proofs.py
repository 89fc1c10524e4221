"""From a claim with measures to hints and a kernel proof, on as few assumptions as will do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from certs.terms import Bool, Term, all_, not_, sub, subterms
from damlsec.claims.claim import Assumption, Claim, formula_of, goal_of
from damlsec.claims.hints import Hint, Invariant, Pairing, round_number
from damlsec.engine.commands.summary import Summary
from damlsec.engine.values.measures import Kind, bodies_at
from damlsec.prover.decide import Effort, GaveUp, Proof, prove
from damlsec.prover.induction import hint_writer
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.instances import kind_of
from damlsec.prover.induction.invariants import is_about_probe
from damlsec.prover.induction.refuter import Lessons, Refuter
from damlsec.prover.induction.turns import UNMODELLED, Refuted, Stuck, Turns
from damlsec.verification.judging import condition_of, input_fact

_STEPS_TO_DO_WITHOUT, _MOST_TO_DO_WITHOUT = 60_000, 500_000
"""Doing without an assumption may take this much more than the first refutation took, and at most this."""


@dataclass(frozen=True, slots=True)
class Proved:
    """`used` indexes the assumptions. There is no `proof` where the goal simplifies to true."""

    used: tuple[int, ...]
    hints: bytes = b""
    proof: Proof | None = None


def _naming(term: Term, every: Sequence[Hint]) -> Iterator[Invariant]:
    """The invariants whose facts have a term's symbol: those that are known, then the one that it fails."""
    for hint in every:
        if isinstance(hint, Invariant) and any(each.data is term.data for each in subterms((hint.fact(),))):
            yield hint
    is_first = kind_of(term) is Kind.FIRST and not term.vars
    if is_first and isinstance(holds := not_(bodies_at(term, round_number())[0]), Term):
        yield Invariant(holds, term.args[0], sub(term.args[1], 1))


def _written(goal: Bool, needed: Sequence[Hint], every: Sequence[Hint]) -> bytes:
    """An invariant that the proof does not use may still have to name its first failure."""
    kept, ahead = set(needed), list[Hint]()
    while True:
        try:
            return hint_writer.write(goal, [*ahead, *[hint for hint in every if hint in kept]])
        except hint_writer.OutOfScope as missing:
            naming = [hint for hint in _naming(missing.term, every) if hint not in ahead]
            if not naming:
                raise
            if unused := [hint for hint in naming if hint in every and hint not in kept]:
                kept.add(unused[0])
            else:
                ahead.insert(0, naming[-1])


def _usable_hints(refuter: Refuter) -> list[Hint]:
    return [hint for hint in refuter.facts if not is_about_probe(hint)]


class ProofSearch:
    """A claim given the `fixed` assumptions, and any of the `optional` ones.

    Each call of `prove` goes on from where the last one stopped. The search starts from the `shared`
    hints, which proved other claims about the same choice, and adds those that prove this one.
    """

    def __init__(
        self,
        claim: Claim,
        summary: Summary,
        fixed: Sequence[Assumption],
        optional: Sequence[Assumption],
        suggested: Sequence[Hint],
        shared: Lessons,
    ) -> None:
        self._claim, self._summary, self._fixed, self._optional = claim, summary, fixed, optional
        self._shared, self._spent = shared, 0
        formula = goal_of(claim, summary, fixed)
        goal = Goal(
            formula,
            all_([summary.success, summary.loaded, claim.premise is None or summary.distinct_ids]),
            [formula_of(each, summary) for each in optional],
            partial(input_fact, claim),
            claim.small_inputs,
        )
        lessons: Lessons = dict.fromkeys(suggested)
        if goal.has_measures:
            lessons = {hint: shared[hint] for hint in hint_writer.in_scope(formula, shared)} | lessons
        self._turns = Turns(goal, lessons)

    def prove(self, steps: int, seconds: float, effort_for: Callable[[int], Effort]) -> Proved | Stuck:
        """The first of the optional assumptions are the first to be dropped.

        `effort_for` says what one query may take, in a search of so many steps.
        """
        available, effort = list(range(len(self._optional))), effort_for(steps)
        first = self._refute(available, effort, steps, seconds)
        self._spent += self._turns.budget.spent
        if isinstance(first, Stuck):
            return first
        if isinstance(first, Refuted) and any(isinstance(hint, Pairing) for hint in first.hints):
            # Its lemmas were shown one by one. Here they are one query, and a second search would be as long.
            return self._conclude(first, replace(effort, steps=steps))
        found, steps = [first], min(steps, self._spent + _STEPS_TO_DO_WITHOUT, _MOST_TO_DO_WITHOUT)
        for index in range(len(self._optional)):
            fewer = [other for other in available if other != index]
            if index not in found[-1].used:
                available = fewer
            elif not isinstance(outcome := self._refute(fewer, effort_for(steps), steps, seconds), Stuck):
                available = fewer
                found.append(outcome)
        for each in reversed(found):
            proved = each if isinstance(each, Proved) else self._conclude(each, effort)
            if isinstance(proved, Proved):
                break
        return proved

    def by_hints(self, hints: Sequence[Hint], effort: Effort) -> Proved | Stuck:
        """With no search, and on all the assumptions."""
        goal = goal_of(self._claim, self._summary, [*self._fixed, *self._optional])
        usable = hint_writer.in_scope(goal, hints)
        return self._finish(tuple(range(len(self._optional))), usable, usable, effort)

    def _refute(
        self, kept: Sequence[int], effort: Effort, steps: int, seconds: float
    ) -> Refuted | Proved | Stuck:
        has_measures = self._turns.goal.has_measures
        if not has_measures and not kept:
            return self._finish((), (), (), effort)
        found = self._turns.refute(kept, effort, steps, seconds)
        if isinstance(found, Stuck) and found.kind == "solver" and (effort.solvers or not has_measures):
            # cvc5, or a query with the whole effort, may do the arithmetic that the search could not.
            hints = _usable_hints(self._turns.whole().refuter)
            proved = self._finish(tuple(kept), hints, hints, effort)
            return proved if isinstance(proved, Proved) or not has_measures else found
        return found

    def _conclude(self, refuted: Refuted, effort: Effort) -> Proved | Stuck:
        """The hints that the refutation used nearly always do. Otherwise a new one chooses them."""
        every = _usable_hints(refuted.refuter)
        self._shared |= {
            hint: refuted.refuter.reasons[hint] for hint in refuted.hints if not is_about_probe(hint)
        }
        if not any(map(is_about_probe, refuted.hints)):
            proved = self._finish(refuted.used, refuted.hints, every, effort)
            if isinstance(proved, Proved):
                return proved
        return self._finish(refuted.used, refuted.refuter.core(every, refuted.used), every, effort)

    def _finish(
        self, used: tuple[int, ...], needed: Sequence[Hint], every: Sequence[Hint], effort: Effort
    ) -> Proved | Stuck:
        """Write the hints down, and prove the condition that the checker will make of them."""
        assumed = [*self._fixed, *[self._optional[index] for index in used]]
        goal = goal_of(self._claim, self._summary, assumed)
        if goal is True:
            return Proved(used)
        try:
            data = _written(goal, needed, every)
        except hint_writer.OutOfScope:
            return Stuck("loop", "an invariant was found that cannot be written down")
        proof = prove(condition_of(self._claim, goal, data)[1], effort)
        if isinstance(proof, Proof):
            return Proved(used, data, proof)
        return Stuck("solver", proof.reason) if isinstance(proof, GaveUp) else UNMODELLED
