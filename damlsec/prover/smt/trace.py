"""From a refutation to the kernel steps that it uses."""

from __future__ import annotations

from certs.proofs import Rule, Step
from certs.terms import Bool, Term
from damlsec.prover.smt.clauses import Clause, negate
from damlsec.prover.smt.search import Search


def _unit(search: Search, fact: Term) -> Clause:
    """The derivation of a literal that holds without any decision."""
    reason = search.reason(fact)
    if reason is None:
        return Clause([fact], Rule.GIVEN, (fact,))
    others = [negate(literal) for literal in reason.literals if literal is not fact]
    return Clause([fact], Rule.RESOLVE, (fact,), [*others, reason]) if others else reason


def givens(search: Search, refutation: Clause) -> set[Bool]:
    """The given facts at the leaves of a derivation."""
    found: set[Bool] = set()
    seen: set[Clause | Term] = set()
    stack: list[Clause | Term] = [refutation]
    while stack:
        goal = stack.pop()
        if goal not in seen:
            seen.add(goal)
            clause = _unit(search, goal) if isinstance(goal, Term) else goal
            stack += clause.premises
            if clause.rule is Rule.GIVEN:
                found.update(clause.literals or [False])
    return found


def steps(search: Search, refutation: Clause) -> list[Step]:
    found: list[Step] = []
    numbers: dict[Clause | Term, int] = {}
    units: dict[Term, Clause] = {}
    stack: list[Clause | Term] = [refutation]
    while stack:
        goal = stack[-1]
        if goal in numbers:
            stack.pop()
            continue
        if isinstance(goal, Term):
            clause = units.get(goal) or units.setdefault(goal, _unit(search, goal))
        else:
            clause = goal
        missing = [premise for premise in clause.premises if premise not in numbers]
        if missing:
            stack.extend(reversed(missing))
            continue
        if clause not in numbers:
            numbers[clause] = len(found)
            found.append(
                Step(clause.rule, [numbers[premise] for premise in clause.premises], clause.operands)
            )
        numbers[goal] = numbers[clause]
    return found
