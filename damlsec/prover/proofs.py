"""From a goal with measures to hints and a kernel proof."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from certs.terms import Bool, Term, all_, conjuncts, not_, subterms
from damlsec.conditions.claims import Claim
from damlsec.conditions.hints import Hint, Invariant
from damlsec.conditions.small_inputs import all_small, is_small
from damlsec.conditions.verification import condition_of
from damlsec.prover import hint_writer
from damlsec.prover.decide import Effort, GaveUp, Proof, Unsat, prove, solve
from damlsec.prover.instances import Budget, OutOfBudget, Refuter, kind_of
from damlsec.prover.invariants import InvariantSearch, is_probe


@dataclass(frozen=True, slots=True)
class Proved:
    hints: bytes
    proof: Proof


@dataclass(frozen=True, slots=True)
class Open:
    """`kind` is `loop` if a measure may be to blame, `solver` if a prover gave up, and else `model`."""

    kind: str
    message: str
    hints: tuple[Hint, ...] = ()


def _split(goal: Bool, given: Bool) -> tuple[list[Bool], list[Bool]]:
    """The negated goal's conjuncts: those that are among the given ones, and the claim's own."""
    known = set(conjuncts(given))
    parts = conjuncts(not_(goal))
    own = [part for part in parts if part not in known]
    return [part for part in parts if part in known and own], own or parts


def search(
    claim: Claim, goal: Bool, given: Bool, effort: Effort, budget: Budget, suggested: Sequence[Hint] = ()
) -> list[Hint] | Open:
    """Hints under which the goal is valid. `given` is the part of its hypotheses that is the same for every claim."""
    hypotheses, own = _split(goal, given)
    refuter = Refuter(
        hypotheses, replace(effort, solvers=False), budget, is_small if claim.small_inputs else None
    )
    refuter.state(all_(own), goal=True)
    refuter.locate(own)
    for hint in suggested:
        refuter.learn(hint, next(part for part in own if isinstance(part, Term)))
    try:
        outcome = InvariantSearch(refuter).refute(own)
    except OutOfBudget as stop:
        return Open("solver", str(stop), tuple(refuter.facts))
    if isinstance(outcome, Unsat):
        return list(refuter.facts)
    if not outcome.exact:
        return Open("solver", "the arithmetic is nonlinear", tuple(refuter.facts))
    if any(kind_of(term) for term in outcome.active):
        return Open("loop", "no invariant was found that shows it", tuple(refuter.facts))
    return Open("model", "it fails for some value of a function that is not modelled", tuple(refuter.facts))


def _needed(claim: Claim, goal: Bool, hints: Sequence[Hint], effort: Effort) -> list[Hint] | None:
    if not hints:
        return []
    facts = [hint.fact() for hint in hints]
    small = all_small(all_([not_(goal), *facts])) if claim.small_inputs else True
    outcome = solve([not_(goal), small], facts, effort)
    return [hints[index] for index in outcome.core] if isinstance(outcome, Unsat) else None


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


def finish(claim: Claim, goal: Bool, hints: Sequence[Hint], effort: Effort) -> Proved | Open:
    """Keep the hints that matter, and prove the condition that they give."""
    hints = [hint for hint in hints if not _mentions_probe(hint)]
    needed = _needed(claim, goal, hints, effort)
    if needed is None:
        return Open("solver", "the provers gave up", tuple(hints))
    try:
        data = _written(goal, needed, hints)
    except hint_writer.OutOfScope:
        return Open("loop", "an invariant was found that cannot be written down", tuple(hints))
    proof = prove(condition_of(claim, goal, data)[1], effort)
    if isinstance(proof, Proof):
        return Proved(data, proof)
    return Open("solver", proof.reason if isinstance(proof, GaveUp) else "the provers gave up", tuple(hints))


def _mentions_probe(hint: Hint) -> bool:
    parts = (hint.holds, hint.lo, hint.hi) if isinstance(hint, Invariant) else (hint.measure, hint.position)
    return any(is_probe(term) for term in subterms([part for part in parts if part is not None]))


def prove_goal(
    claim: Claim, goal: Bool, given: Bool, effort: Effort, budget: Budget, suggested: Sequence[Hint] = ()
) -> Proved | Open:
    if not any(kind_of(term) for term in subterms((goal,))):
        proof = prove(condition_of(claim, goal, b"")[1], effort)
        if isinstance(proof, Proof):
            return Proved(b"", proof)
        if isinstance(proof, GaveUp):
            return Open("solver", proof.reason)
        return Open("model", "it fails for some value of a function that is not modelled")
    found = search(claim, goal, given, effort, budget, suggested)
    if not isinstance(found, Open):
        return finish(claim, goal, found, effort)
    finished = finish(claim, goal, found.hints, effort) if found.kind == "solver" else found
    return finished if isinstance(finished, Proved) else found
