"""From a goal with measures to hints and a kernel proof."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from certs.terms import AND, NOT, Bool, all_, conjuncts, not_, rebuild, subterms
from damlsec.claims.claim import Claim
from damlsec.claims.hints import Hint, Invariant
from damlsec.prover.budget import Budget, Exhausted
from damlsec.prover.decide import Effort, GaveUp, Proof, Unsat, prove
from damlsec.prover.induction import hint_writer
from damlsec.prover.induction.instances import kind_of
from damlsec.prover.induction.invariants import InvariantSearch, is_probe
from damlsec.prover.induction.refuter import Lesson, Refuter, TurnOver
from damlsec.prover.induction.slicing import Slice, narrow_slices, whole_slice
from damlsec.verification.judging import condition_of


@dataclass(frozen=True, slots=True)
class Proved:
    hints: bytes
    proof: Proof


@dataclass(frozen=True, slots=True)
class Open:
    """`kind` is `loop` if a measure may be to blame, `solver` if a prover gave up, and else `model`."""

    kind: str
    message: str


_FIRST_TURN = 250_000
_NO_INVARIANT = Open("loop", "no invariant was found that shows it")
_UNMODELLED = Open("model", "it fails for some value of a function that is not modelled")


def _split(goal: Bool, given: Bool) -> tuple[list[Bool], list[Bool]]:
    """The negated goal's conjuncts: those that are among the given ones, and the claim's own."""
    known = set(conjuncts(given))
    parts = conjuncts(not_(goal))
    hypotheses, own = [part for part in parts if part in known], [part for part in parts if part not in known]
    return (hypotheses, conjuncts(_given(all_(own), hypotheses))) if own else ([], parts)


def _given(formula: Bool, facts: Sequence[Bool]) -> Bool:
    """Simplify the connectives. A waiver speaks of successful runs, and so repeats all the facts."""
    done: dict[Any, Any] = dict.fromkeys(facts, True) | dict.fromkeys(map(not_, facts), False)
    for term in subterms((formula,), lambda term: term in done or term.op not in (AND, NOT)):
        done[term] = rebuild(term, [done.get(arg, arg) for arg in term.args])
    return done.get(formula, formula)  # type: ignore[no-any-return]


def _take_turn(
    search: InvariantSearch, lessons: dict[Lesson, None], steps: int
) -> Sequence[Hint] | Open | None:
    """The hints that a refutation needs, or why there is none, or None if the search is not over."""
    refuter = search.refuter
    refuter.turn_ends = refuter.budget.spent + steps
    try:
        for hint, about in lessons:
            refuter.learn(hint, about)
        outcome = search.refute(refuter.own)
    except TurnOver:
        return None
    except Exhausted as stop:
        return Open("solver", str(stop))
    finally:
        lessons |= dict.fromkeys([lesson for lesson in refuter.lessons if not _mentions_probe(lesson[0])])
    if isinstance(outcome, Unsat):
        hints = _hints(refuter)
        return hints and refuter.core(hints)
    if not outcome.exact:
        return Open("solver", "the arithmetic is nonlinear")
    return _NO_INVARIANT if any(map(kind_of, outcome.active)) else _UNMODELLED


def _hints(refuter: Refuter) -> list[Hint]:
    return [hint for hint in refuter.facts if not _mentions_probe(hint)]


def _written(goal: Bool, needed: Sequence[Hint], every: Sequence[Hint]) -> bytes:
    """An invariant that the proof does not use may still have to name its first failure."""
    kept = set(needed)
    while True:
        try:
            return hint_writer.write(goal, [hint for hint in every if hint in kept])
        except hint_writer.OutOfScope as missing:
            naming = [
                hint
                for hint in every
                if isinstance(hint, Invariant) and hint not in kept
                if any(term.data is missing.term.data for term in subterms((hint.fact(),)))
            ]
            if not naming:
                raise
            kept.add(naming[0])


def _finish(
    claim: Claim, goal: Bool, needed: Sequence[Hint], every: Sequence[Hint], effort: Effort
) -> Proved | Open:
    try:
        data = _written(goal, needed, every)
    except hint_writer.OutOfScope:
        return Open("loop", "an invariant was found that cannot be written down")
    proof = prove(condition_of(claim, goal, data)[1], effort)
    if isinstance(proof, Proof):
        return Proved(data, proof)
    return Open("solver", proof.reason) if isinstance(proof, GaveUp) else _UNMODELLED


def _mentions_probe(hint: Hint) -> bool:
    parts = (hint.holds, hint.lo, hint.hi) if isinstance(hint, Invariant) else (hint.measure, hint.position)
    return any(is_probe(term) for term in subterms([part for part in parts if part is not None]))


def prove_goal(
    claim: Claim, goal: Bool, given: Bool, effort: Effort, budget: Budget, suggested: Sequence[Hint] = ()
) -> Proved | Open:
    """`given` is the part of the goal's hypotheses that every claim about the choice has.

    A narrow slice may lack a fact and the whole may drown in them, so two searches take turns.
    """
    if not any(kind_of(term) for term in subterms((goal,))):
        return _finish(claim, goal, (), (), effort)
    hypotheses, own = _split(goal, given)
    inner = replace(effort, solvers=False)
    lessons: dict[Lesson, None] = {(hint, None): None for hint in suggested}

    def through(slice_: Slice, spacer_seconds: float = 0) -> InvariantSearch:
        return InvariantSearch(Refuter(claim, own, hypotheses, slice_, inner, budget), spacer_seconds)

    narrower = (through(slice_) for slice_ in narrow_slices(own, hypotheses, claim.small_inputs))
    narrow, whole, steps = next(narrower, None), None, _FIRST_TURN
    while True:
        if narrow is not None and budget.steps > 0:
            found = _take_turn(narrow, lessons, steps)
            if isinstance(found, Open):
                narrow = next(narrower, None)
                continue
            if found is not None:
                return _finish(claim, goal, found, _hints(narrow.refuter), effort)
        whole = whole or through(whole_slice(), effort.seconds / 10 * effort.solvers)
        found = _take_turn(whole, lessons, steps // 2 if narrow else budget.spent + budget.steps)
        if isinstance(found, Open):
            return _last_try(claim, goal, _hints(whole.refuter), effort, found)
        if found is not None:
            return _finish(claim, goal, found, _hints(whole.refuter), effort)
        steps *= 2


def _last_try(
    claim: Claim, goal: Bool, hints: Sequence[Hint], effort: Effort, failure: Open
) -> Proved | Open:
    """cvc5 may do the arithmetic that the search could not."""
    found = (
        _finish(claim, goal, hints, hints, effort) if failure.kind == "solver" and effort.solvers else None
    )
    return found if isinstance(found, Proved) else failure
