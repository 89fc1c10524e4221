"""Conflict-driven search on the circuit itself.

A literal is a Boolean term. Nothing is decided except to meet an obligation: a clause that the
literals assigned so far call for. So the parts of a formula that do not matter are never visited.
"""

from __future__ import annotations

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import Any

from certs.proofs import Rule
from certs.terms import AND, NOT, Term
from damlsec.prover.budget import Budget
from damlsec.prover.smt.clauses import Clause, Undo, negate

_RESTART_EVERY = 200
_LONGEST_JUMP = 8
"""The decisions that a longer jump back undoes would mostly be made again, so only the last is undone."""


class Search:
    """The Boolean engine. A subclass gives the atoms their meaning."""

    def __init__(self) -> None:
        self.budget = Budget()
        self.true: dict[Any, int] = {}  # each true literal, with its decision level
        self.reasons: dict[Term, Clause | Term | None] = {}  # a term: the conjunction it is part of
        self.trail: list[Term] = []
        self.head = 0
        self.marks: list[tuple[int, int, int, int]] = []
        self.undo: Undo = []
        self.watches: dict[Any, list[Clause]] = {}
        self.gates: dict[Term, Clause] = {}
        self.agenda: list[Clause | Term] = []  # a term: a formula that needs a value
        self.met = self.ranked = 0  # how much of the agenda is known to be met, and is in `urgent`
        self.urgent: list[tuple[float, int]] = []
        self.activity: dict[Any, float] = {}
        self.bump = 1.0
        self.selections: dict[Any, list[Term]] = {}  # the `ite` terms of a condition
        self.assumptions: Sequence[Term] = ()
        self.conflict: Clause | None = None
        self.refutation: Clause | None = None
        self.conflicts = 0

    def assume(self, literal: Term) -> None:
        """An atom, or its negation, has become true."""
        raise NotImplementedError

    def choose_arms(self, literal: Term) -> None:
        """The condition of some `selections`, or its negation, has become true."""
        raise NotImplementedError

    def settle(self) -> None:
        """Draw the cheap consequences of the atoms assumed."""
        raise NotImplementedError

    def refine(self) -> bool:
        """Every obligation is met. Add something to do, or return False to end the search."""
        raise NotImplementedError

    def leaning(self, literal: Term) -> int:
        """Above or below 0, as the atoms assumed so far suggest that the literal is true or false."""
        raise NotImplementedError

    # Assignment

    def assign(self, literal: Term, reason: Clause | Term | None) -> None:
        self.true[literal] = len(self.marks)
        self.reasons[literal] = reason
        self.trail.append(literal)

    def imply(self, clause: Clause) -> None:
        """Use a clause whose literals, but for the first, are false."""
        first = clause.literals[0] if clause.literals else None
        if first is None or first.negation in self.true:
            self.conflict = clause
        elif first not in self.true:
            self.assign(first, clause)

    def open_level(self) -> None:
        self.marks.append((len(self.trail), len(self.undo), len(self.agenda), self.met))

    def decide(self, literal: Term) -> None:
        self.open_level()
        self.assign(literal, None)

    def backtrack(self, level: int) -> None:
        if level >= len(self.marks):
            return
        assigned, logged, obliged, self.met = self.marks[level]
        true, undo = self.true, self.undo
        facts = []
        for literal in self.trail[assigned:]:
            if true[literal]:
                del true[literal]
            else:
                facts.append(literal)
        for revert, argument in reversed(undo[logged:]):
            revert(argument)
        del self.marks[level:], self.trail[assigned:], self.agenda[obliged:], undo[logged:]
        self.trail += facts  # a fact that joined the trail late must be propagated again
        self.head, self.ranked = assigned, 0
        self.urgent.clear()

    def watch(self, clause: Clause) -> None:
        """Keep a clause for propagation. The two literals that will be false last go first."""
        literals, true = clause.literals, self.true
        if len(literals) > 1:
            literals.sort(key=lambda literal: -true.get(literal.negation, 1 << 30))
            self.watches.setdefault(literals[0], []).append(clause)
            self.watches.setdefault(literals[1], []).append(clause)

    def oblige(self, clause: Clause) -> None:
        """The clause must get a true literal before the search can end."""
        true, left = self.true, []
        for literal in clause.literals:
            if literal in true:
                return
            if literal.negation not in true:
                left.append(literal)
        if not left:
            self.conflict = clause
        elif len(left) == 1:
            self.assign(left[0], clause)
        else:
            self.agenda.append(clause)

    # Propagation

    def _propagate(self) -> None:
        trail, true, selections, start = self.trail, self.true, self.selections, self.head
        while self.head < len(trail) and self.conflict is None:
            literal = trail[self.head]
            self.head += 1
            if literal.op is AND:
                for part in literal.args:
                    if part not in true:
                        if part.negation in true:
                            self.conflict = Clause([negate(literal), part], Rule.CONJUNCT, (literal, part))
                            break
                        self.assign(part, literal)
            elif literal.op is NOT and literal.args[0].op is AND:
                self._disjoin(literal.args[0])
            else:
                self.assume(literal)
            if (literal in selections or literal.negation in selections) and self.conflict is None:
                self.choose_arms(literal)
            if self.conflict is None and literal.negation in self.watches:
                self._visit(literal.negation)
        self.budget.spend(8 * (self.head - start) + 5)

    def _disjoin(self, gate: Term) -> None:
        clause = self.gates.get(gate)
        if clause is None:
            clause = self.gates[gate] = Clause([*map(negate, gate.args), gate], Rule.CONJUNCTION, (gate,))
            self.watch(clause)
        self.oblige(clause)

    def _visit(self, false: Any) -> None:
        true, watches = self.true, self.watches
        watching, kept = watches[false], []
        self.budget.steps -= len(watching)
        for clause in watching:
            literals = clause.literals
            other = literals[0]
            if other is false:
                other = literals[0] = literals[1]
                literals[1] = false
            if other in true or self.conflict is not None:
                kept.append(clause)
                continue
            for position in range(2, len(literals)):
                candidate = literals[position]
                if candidate.negation not in true:
                    literals[1], literals[position] = candidate, false
                    watches.setdefault(candidate, []).append(clause)
                    break
            else:
                kept.append(clause)
                self.imply(clause)
        watches[false] = kept

    # Learning

    def reason(self, literal: Term) -> Clause | None:
        """Why a literal is true. None for a decision or a given fact."""
        reason = self.reasons.get(literal)
        if isinstance(reason, Term):
            reason = Clause([literal, negate(reason)], Rule.CONJUNCT, (reason, literal))
            self.reasons[literal] = reason
        return reason

    def _analyse(self, conflict: Clause, level: int) -> Clause:
        """Resolve back to one literal of the level, or with level 0 to decisions alone."""
        true, activity, trail = self.true, self.activity, self.trail
        seen: set[Term] = set()
        facts: list[Clause | Term] = []
        learnt, used = [], []
        clause: Clause | None = conflict
        pending, position, pivot = 0, len(trail), None
        while True:
            if clause is not None:
                used.append(clause)
                for literal in clause.literals:
                    cause = negate(literal)
                    if literal is not pivot and cause not in seen:
                        seen.add(cause)
                        if not true[cause]:
                            facts.append(cause)
                            continue
                        activity[cause] = activity[literal] = activity.get(cause, 0.0) + self.bump
                        if true[cause] >= level:
                            pending += 1
                        else:
                            learnt.append(literal)
            if not pending:
                break
            position -= 1
            while trail[position] not in seen or not true[trail[position]]:
                position -= 1
            pivot = trail[position]
            pending -= 1
            clause = None if level and not pending else self.reason(pivot)
            if clause is None:
                learnt.append(negate(pivot))
        self.budget.steps -= 4 * len(seen) + 20
        return Clause(learnt, Rule.RESOLVE, tuple(learnt), facts + used[::-1])

    def _learn(self, conflict: Clause) -> None:
        self.conflict = None
        level = max([self.true[literal.negation] for literal in conflict.literals], default=0)
        clause = self._analyse(conflict, level)
        if not level:
            self.refutation = clause
            return
        self.conflicts += 1
        self.bump *= 1.1
        if self.bump > 1e100:
            self.activity = {literal: score / self.bump for literal, score in self.activity.items()}
            self.bump = 1.0
        self.watch(clause)
        target = self.true[clause.literals[1].negation] if len(clause.literals) > 1 else 0
        is_far = target and level - target > _LONGEST_JUMP and level > len(self.assumptions) + 1
        self.backtrack(level - 1 if is_far else target)
        self.assign(clause.literals[0], clause)

    # Decisions

    def _options(self, obligation: Clause | Term) -> list[Term] | None:
        """The literals that could still meet an obligation, or None if it is met."""
        true = self.true
        if isinstance(obligation, Term):
            return (
                None
                if obligation in true or obligation.negation in true
                else [negate(obligation), obligation]
            )
        left = []
        for literal in obligation.literals:
            if literal in true:
                return None
            if literal.negation not in true:
                left.append(literal)
        return left

    def _next_obligation(self) -> Clause | Term | None:
        """The one nearest to recent conflicts, or failing that the oldest that is not met."""
        agenda, urgent, options = self.agenda, self.urgent, self._options
        if self.conflicts > 2:
            activity, start = self.activity, max(self.ranked, self.met)
            self.budget.steps -= len(agenda) - start
            for position in range(start, len(agenda)):
                highest = 0.0
                for literal in options(agenda[position]) or ():
                    if literal in activity and activity[literal] > highest:
                        highest = activity[literal]
                if highest:
                    heappush(urgent, (-highest, position))
            self.ranked = len(agenda)
            while urgent:
                if options(agenda[urgent[0][1]]) is not None:
                    return agenda[urgent[0][1]]
                heappop(urgent)
        while self.met < len(agenda) and options(agenda[self.met]) is None:
            self.met += 1
        return agenda[self.met] if self.met < len(agenda) else None

    def _meet(self, obligation: Clause | Term) -> None:
        options, true = self._options(obligation), self.true
        assert options is not None
        if len(options) < 2:
            assert isinstance(obligation, Clause)
            self.oblige(obligation)
            return
        for option in options:
            if option.op is AND:
                for part in option.args:
                    if part.negation in true:
                        self.assign(
                            negate(option), Clause([negate(option), part], Rule.CONJUNCT, (option, part))
                        )
                        return
        self.decide(max(options, key=self._appeal))

    def _appeal(self, option: Term) -> float:
        """First what the atoms so far suggest, and then nearness to recent conflicts."""
        return 2 * self.leaning(option) + min(self.activity.get(option, 0.0) / self.bump, 1.0)

    def run(self) -> Clause | None:
        """Search until `refine` is content, or return a clause that refutes the assumptions."""
        assumptions, restart = self.assumptions, self.conflicts + _RESTART_EVERY
        while self.refutation is None:
            self._propagate()
            if self.conflict is None:
                self.settle()
            if self.conflict is not None:
                self._learn(self.conflict)
            elif self.head < len(self.trail):
                continue
            elif self.conflicts >= restart:
                restart = self.conflicts + _RESTART_EVERY + self.conflicts // 8
                self.backtrack(min(len(assumptions), len(self.marks)))
            elif len(self.marks) < len(assumptions):
                literal = assumptions[len(self.marks)]
                if literal.negation in self.true:
                    return self._blame(literal)
                self.open_level()
                if literal not in self.true:
                    self.assign(literal, None)
            elif (obligation := self._next_obligation()) is not None:
                self._meet(obligation)
            elif not self.refine():
                return None
        return self.refutation

    def _blame(self, assumption: Term) -> Clause:
        """A clause of negated assumptions, given one that the others have made false."""
        stub = Clause([assumption], Rule.GIVEN, ())
        learnt = self._analyse(stub, 0)
        literals = [*learnt.literals, negate(assumption)]
        return Clause(literals, Rule.RESOLVE, tuple(literals), learnt.premises[:-1])
