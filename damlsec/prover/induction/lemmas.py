"""A goal in three steps: some items pair off, their total bounds a number, and that bound will do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import TypeVar

from certs.terms import Bool, Int, Term, all_, conjuncts, implies, le, linear, sub, weighted
from damlsec.claims.hints import Hint, Pairing
from damlsec.engine.values.measures import Kind
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.instances import kind_of
from damlsec.prover.induction.linear_invariants import series_of
from damlsec.prover.induction.openings import with_steps
from damlsec.prover.induction.pairings import Guess

R = TypeVar("R")
Refute = Callable[[Goal, Sequence[Hint], int], R | None]
"""Refutes a goal's negation, starting from some hints, in that share of the steps that are left."""

_TO_GLANCE, _TO_SHOW = 10, 2


def _round_by_round(excess: Int) -> list[Hint]:
    """The invariant that a combination of sums is at most 0, if they are all of one loop."""
    form = linear(excess)[0]
    counts = {atom.args[0] if kind_of(atom) is Kind.SUM else None for atom in form}
    if len(counts) != 1 or not isinstance(count := counts.pop(), Term):
        return []
    return list(with_steps(le(weighted([(series_of(atom), c) for atom, c in form.items()]), 0), count))


def _all(refute: Refute[R], goals: Sequence[tuple[Goal, Sequence[Hint]]]) -> list[R] | None:
    found = []
    for goal, hints in goals:
        if (each := refute(goal, hints, _TO_SHOW)) is None:
            return None
        found.append(each)
    return found


def by_lemmas(goal: Goal, guess: Guess, refute: Refute[R]) -> tuple[list[Pairing], list[R]] | None:
    """The pairings that work, and the refutation of each step. The first step is the longest, so it waits."""

    def lemma(holds: Bool) -> Goal:
        return goal.lemma(holds, guess.case, guess.fields)

    totals = [each.total() for each in guess.pairings[0]]
    excesses = [sub(number, total) for number, total in zip_longest(guess.numbers, totals, fillvalue=0)]
    if (middle := _all(refute, [(lemma(le(each, 0)), _round_by_round(each)) for each in excesses])) is None:
        return None
    bounds = [implies(all_(guess.case), le(number, 0)) for number in guess.numbers]
    if (last := refute(goal.given(bounds), (), _TO_GLANCE)) is None:
        return None
    for pairings in guess.pairings:
        parts = [part for each in pairings for part in conjuncts(each.pairs_off())]
        if (first := _all(refute, [(lemma(part), ()) for part in parts])) is not None:
            return pairings, [*first, *middle, last]
    return None
