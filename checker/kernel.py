"""A proof assumes that its condition is false, and derives clauses until one is empty."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TypeAlias

from certs.errors import Rejected
from certs.proofs import Reader, Rule, Step, exactly, formula, require
from certs.terms import NOT, Bool, Term, conjuncts, not_
from checker.axioms import AXIOMS, Literals, Operands

Clause: TypeAlias = Collection[Bool]

# These rules may build a new monomial for each atom of their conclusion.
_ATOM_COST = dict.fromkeys((Rule.QUOTIENT, Rule.DISTRIBUTE, Rule.PRODUCT, Rule.SCALE), 32)


def given(facts: Collection[Bool], operands: Operands) -> Literals:
    """For p a leaf of the conjunction that the negated condition is:  |- p."""
    fact = formula(exactly(1, operands)[0])
    require(fact in facts, "not among the facts given")
    return [fact]


def resolve(premises: Sequence[Clause], operands: Operands) -> Literals:
    """From clauses C1, .., Cn:  |- l1, .., lk.

    Suppose each li false. Each Ci in turn must have one literal left that is not false, which is
    then true, until some Ci has none.
    """
    clause: Literals = [formula(operand) for operand in operands]
    false = set(clause)
    for premise in premises:
        left = [literal for literal in premise if literal not in false]
        if not left:
            return clause
        require(len(left) == 1, "a premise has several literals left")
        false.add(not_(left[0]))
    raise Rejected("the premises do not conflict")


def conclude(step: Step, facts: Collection[Bool], premises: Sequence[Clause]) -> Clause:
    if step.rule is Rule.RESOLVE:
        literals = resolve(premises, step.operands)
    else:
        require(not premises, "the rule takes no premises")
        literals = (
            given(facts, step.operands) if step.rule is Rule.GIVEN else AXIOMS[step.rule](step.operands)
        )
    return {literal for literal in literals if literal is not False}


def _width(literal: Bool) -> int:
    return len((literal.args[0] if literal.op is NOT else literal).args) if isinstance(literal, Term) else 0


def check(condition: Bool, proof: bytes) -> None:
    """Raise `Rejected` unless the proof shows that the condition holds in every model."""
    reader = Reader(condition, proof)
    facts = set(conjuncts(not_(condition)))
    clauses: list[Clause] = []
    for step in reader:
        premises = [clauses[number] for number in step.premises]
        try:
            clause = conclude(step, facts, premises)
        except Rejected as error:
            raise Rejected(f"step {len(clauses)} ({step.rule.name.lower()}): {error}") from None
        reader.spend(sum(map(len, premises)) + _ATOM_COST.get(step.rule, 1) * sum(map(_width, clause)))
        clauses.append(clause)
    require(condition is True or (len(clauses) > 0 and not clauses[-1]), "the last clause is not empty")
