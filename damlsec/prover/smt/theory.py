"""What the atoms mean: equalities go to congruence closure, and the rest to the simplex.

A term is active once a true literal mentions it, outside any arm of an `ite` that is not taken.
It is numeric once the simplex must choose its value. Both are undone on backtracking.
"""

from __future__ import annotations

from typing import Any

from certs.proofs import Rule
from certs.terms import APP, DIV, EQ, ITE, LE, MUL, NOT, ROUND, TEXT, Int, Scalar, Term, equation
from damlsec.prover.smt.clauses import Clause, axiom
from damlsec.prover.smt.congruence import Classes
from damlsec.prover.smt.search import Search
from damlsec.prover.smt.simplex import Simplex

DISTANT = 1 << 62  # a bound beyond this guards against overflow
HUGE = 1 << 100  # a product beyond this is about overflow


def sides(equality: Term) -> tuple[Term, Int] | None:
    """The two nodes of an equation that needs no arithmetic."""
    coefficients, bound = equality.data
    if len(coefficients) == 1:
        return equality.args[0], bound
    if coefficients == (1, -1) and not bound:
        a, b = equality.args
        if a.op is not TEXT or b.op is not TEXT:
            return a, b
    return None


def is_overflow_check(literal: Term) -> bool:
    """Whether a literal is an inequality that all modest values satisfy."""
    if literal.op is NOT:
        return literal.args[0].op is LE and literal.args[0].data[1] < -DISTANT
    return literal.op is LE and literal.data[1] > DISTANT


class Theory(Search):
    def __init__(self) -> None:
        super().__init__()
        self.classes = Classes(self.undo)
        self.simplex = Simplex(self.undo, self.budget)
        self.active: dict[Term, None] = {}
        self.numeric: dict[Term, None] = {}
        self.unequal: list[Term] = []  # equations that are false
        self.postponed: list[Term] = []  # overflow checks that no model has failed yet
        self.pressing: set[Term] = set()
        self.pressed: dict[Term, None] = {}
        self.lemmas: set[Clause] = set()
        self.axioms: dict[tuple[Any, ...], Clause | None] = {}

    def _push(self, items: list[Term], item: Term) -> None:
        items.append(item)
        self.undo.append((list.pop, items))

    def assume(self, literal: Term) -> None:
        atom = literal.args[0] if literal.op is NOT else literal
        if atom.op is LE:
            if is_overflow_check(literal) and literal not in self.pressing:
                self._push(self.postponed, literal)
            else:
                self.constrain(literal)
            return
        if atom.op is APP:
            self.activate((atom,))
            if atom.args:
                self._fail(self.classes.merge(atom, int(atom is literal), literal))
            return
        nodes = sides(atom)
        if atom is not literal:
            self.activate(atom.args)
            self._push(self.unequal, atom)
            if nodes is not None:
                self._fail(self.classes.separate(*nodes, literal))
            if self.conflict is None and (split := self.axioms.get((Rule.TRICHOTOMY, atom))):
                self.oblige(split)  # a model has needed it once, so the next would too
        elif nodes is None:
            self.constrain(literal)
        else:
            self.activate(atom.args)
            self._fail(self.classes.merge(*nodes, literal))

    def press(self, checks: list[Term]) -> bool:
        """Hand postponed checks to the simplex, now and whenever they hold. Say whether that is news."""
        self.pressing.update(checks)
        fresh = [check for check in self.postponed if check in self.pressing and check not in self.pressed]
        for check in fresh:
            if self.conflict is None:
                self.pressed[check] = None
                self.undo.append((self.pressed.pop, check))
                self.constrain(check)
        return bool(fresh)

    def _fail(self, conflict: Clause | None) -> None:
        if conflict is not None:
            self.conflict = conflict

    def constrain(self, literal: Term) -> None:
        atoms = (literal.args[0] if literal.op is NOT else literal).args
        self.activate(atoms)
        for atom in atoms:
            if atom not in self.numeric:
                self.make_numeric(atom)
        self._fail(self.simplex.constrain(literal))

    def make_numeric(self, atom: Term) -> None:
        self.numeric[atom] = None
        self.undo.append((self.numeric.pop, atom))
        self.simplex.variable(atom)
        self.classes.anchor(atom)

    def activate(self, terms: tuple[Any, ...]) -> None:
        active, stack = self.active, list(terms)
        while stack:
            term = stack.pop()
            if type(term) is not Term or term in active:
                continue
            active[term] = None
            self.undo.append((active.pop, term))
            self.budget.steps -= 3
            if term.op is ITE:
                self._activate_selection(term)
            elif term.args:
                stack += term.args
                self.classes.add_application(term)

    def _activate_selection(self, term: Term) -> None:
        condition = term.args[0]
        if condition in self.true or condition.negation in self.true:
            self._take_arm(term, 0 if condition in self.true else 1)
        else:
            self._push(self.selections.setdefault(condition, []), term)
            self.agenda.append(condition)

    def _take_arm(self, term: Term, arm: int) -> None:
        clause = self.instance(Rule.SELECT, term, arm)
        if clause is not None:
            self.oblige(clause)

    def choose_arms(self, literal: Term) -> None:
        negated = literal.op is NOT
        condition = literal.args[0] if negated else literal
        for term in self.selections.get(condition, ()):
            self._take_arm(term, int(negated))

    def instance(self, *key: Any) -> Clause | None:
        """The axiom with this rule and these operands."""
        if key not in self.axioms:
            self.budget.steps -= 25
            self.axioms[key] = axiom(*key)
        return self.axioms[key]

    def lemma(self, rule: Rule, *operands: Scalar) -> bool:
        """Demand an instance of an axiom, and say whether that is news."""
        clause = self.instance(rule, *operands)
        if clause is None:
            return False
        if clause not in self.lemmas:
            self.lemmas.add(clause)
            self.watch(clause)
        if any(literal in self.true for literal in clause.literals):
            return False
        self.oblige(clause)
        return True

    def settle(self) -> None:
        classes = self.classes
        self._fail(classes.close())
        while classes.shared and self.conflict is None:
            a, b = classes.shared.pop()
            equality = equation(a, b)
            if not isinstance(equality, Term):
                self.conflict = classes.explain(a, b, None)
                break
            if equality not in self.true:
                self.imply(classes.explain(a, b, equality))
            if self.conflict is None:
                self._fail(self.simplex.constrain(equality))
        if self.conflict is None and self.simplex.suspects:
            self._fail(self.simplex.check())

    def backtrack(self, level: int) -> None:
        if level < len(self.marks):
            self.classes.shared.clear()
            self.classes.congruent.clear()
            super().backtrack(level)

    def leaning(self, literal: Term) -> int:
        atom, sign = (literal.args[0], -1) if literal.op is NOT else (literal, 1)
        if atom.op is not EQ and atom.op is not LE:
            return 0
        if atom.op is EQ and (nodes := sides(atom)) is not None:
            root, (a, b) = self.classes.root, nodes
            left, right = root.get(a, a), root.get(b, b)
            if left == right:
                return 2 * sign
            if type(left) is int and type(right) is int:
                return -2 * sign
        if atom.op is EQ:
            return -sign  # terms that differ cost nothing, whereas equal ones set off congruence
        coefficients, bound = atom.data
        total, variables = 0, self.simplex.atoms
        for part, coefficient in zip(atom.args, coefficients, strict=True):
            if part not in variables:
                return sign if bound > DISTANT else -sign if bound < -DISTANT else 0
            x = variables[part]
            total += coefficient * x.value // x.scale
        return sign if total <= bound else -sign

    def arithmetic(self) -> list[Term]:
        """The active products and quotients, whose values the linear search treats as free."""
        return [term for term in self.active if term.op in (MUL, DIV, ROUND)]
