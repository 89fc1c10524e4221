"""What is to be proved, taken apart for a refutation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from certs.terms import AND, NOT, Bool, Term, all_, conjuncts, not_, rebuild, subterms
from damlsec.engine.values import measures
from damlsec.engine.values.inputs import distinct_key

InputFact = Callable[[Term], Bool]
"""What may be taken to be true of an application, such as that a map's keys differ."""


def _simplified(formulas: Sequence[Bool], facts: Sequence[Bool]) -> list[Bool]:
    """Put in the facts' values. A waiver speaks of successful runs, and so repeats all the facts."""
    done: dict[Any, Any] = dict.fromkeys(facts, True) | dict.fromkeys(map(not_, facts), False)
    for term in subterms(formulas, lambda term: term in done or term.op not in (AND, NOT)):
        done[term] = rebuild(term, [done.get(arg, arg) for arg in term.args])
    return [done.get(formula, formula) for formula in formulas]


class Goal:
    """A closed formula, whose proof may use any of some `assumptions`.

    The conjuncts of its negation are of two kinds. The `hypotheses` are those that `given` has too,
    such as that the choice succeeds, and most of them do not matter. The others are its `own`.
    `small_inputs` says that the formula is about overflow, and that `input_fact` bounds the inputs.
    """

    def __init__(
        self,
        formula: Bool,
        given: Bool = True,
        assumptions: Sequence[Bool] = (),
        input_fact: InputFact = distinct_key,
        small_inputs: bool = False,
    ) -> None:
        self.input_fact, self.small_inputs = input_fact, small_inputs
        self.has_measures = any(map(measures.definition, subterms((formula, *assumptions))))
        parts, known = conjuncts(not_(formula)), set(conjuncts(given))
        own = [part for part in parts if part not in known]
        is_split = bool(own or assumptions)
        self.hypotheses = [part for part in parts if is_split and part in known]
        rest, *self.assumptions = _simplified(
            [all_(own if is_split else parts), *assumptions], self.hypotheses
        )
        self.own = conjuncts(rest)
