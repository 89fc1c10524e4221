"""What is to be proved, taken apart for a refutation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any

from certs.terms import AND, NOT, Bool, Scalar, Term, all_, conjuncts, not_, rebuild, subterms
from damlsec.engine.values import measures
from damlsec.engine.values.inputs import distinct_key
from damlsec.prover.induction.instances import is_built_item

InputFact = Callable[[Term], Bool]
"""What may be taken to be true of an application, such as that a map's keys differ."""


def _simplified(formulas: Sequence[Bool], facts: Sequence[Bool]) -> list[Bool]:
    """Put in the facts' values. A waiver speaks of successful runs, and so repeats all the facts."""
    done: dict[Any, Any] = dict.fromkeys(facts, True) | dict.fromkeys(map(not_, facts), False)
    for term in subterms(formulas, lambda term: term in done or term.op not in (AND, NOT)):
        done[term] = rebuild(term, [done.get(arg, arg) for arg in term.args])
    return [done.get(formula, formula) for formula in formulas]


def has_sum(values: Sequence[Scalar]) -> bool:
    """Whether there is a sum outside every other measure."""
    meanings = map(measures.definition, subterms(values))
    return any(meaning is not None and meaning.kind is measures.Kind.SUM for meaning in meanings)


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
        self.is_lemma = self.is_aside = False
        """Whether this is a lemma for another goal, and whether it is any step towards one."""
        self.fields: Sequence[Term] = ()
        """What a lemma's proof may need to know about, besides its own symbols."""

    @cached_property
    def reads_back(self) -> bool:
        """Whether the claim is about items that a loop computed from those that it had made before."""
        return any(map(is_built_item, measures.all_symbols(self.own)))

    @cached_property
    def is_about_sums(self) -> bool:
        return has_sum(self.own)

    def lemma(self, holds: Bool, case: Sequence[Bool], fields: Sequence[Term]) -> Goal:
        """The goal of showing a formula in some case, given what this goal's negation says but of sums."""
        goal = copy(self)
        goal.hypotheses = [*self.hypotheses, *case, *[part for part in self.own if not has_sum((part,))]]
        goal.own = conjuncts(not_(holds))
        goal.is_lemma, goal.is_aside, goal.fields = True, True, fields
        return goal

    def given(self, lemmas: Sequence[Bool]) -> Goal:
        """This goal, once some lemmas are shown."""
        goal = copy(self)
        goal.own, goal.is_aside = [*self.own, *lemmas], True
        return goal
