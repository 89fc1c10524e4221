"""Lemmas for the products and quotients to which the linear search gave wrong values."""

from __future__ import annotations

from collections.abc import Iterator

from certs.proofs import Rule
from certs.terms import DIV, MUL, SUM, Int, Term, equation, half_even, linear, mul, sub
from checker.polynomials import MAX_MONOMIALS, factors, monomial
from damlsec.prover.inner.clauses import negate
from damlsec.prover.inner.theory import Theory
from damlsec.prover.inner.valuation import Values, value_of

_ONE = 10**10
_DISTANT = 1 << 62
_PRODUCTS_AT_ONCE = 12


def is_wrong(values: Values, term: Term) -> bool:
    a, b = value_of(values, term.args[0]), value_of(values, term.args[1])
    if term.op is MUL:
        return values[term] != a * b
    return values[term] != (0 if b <= 0 else a // b if term.op is DIV else half_even(a, b))


def _width(value: Int) -> int:
    return len(value.args) if isinstance(value, Term) and value.op is SUM else 1


def define(theory: Theory, wrong: list[Term]) -> bool:
    """Add what defines each term, leaving the rare tie of rounding until nothing else is new."""
    lemmas = []
    for term in wrong:
        if _width(term.args[1]) * (_width(term.args[0]) if term.op is MUL else 1) > MAX_MONOMIALS:
            continue
        if term.op is MUL:
            lemmas.append(theory.lemma(Rule.DISTRIBUTE, term))
        else:
            lemmas += [theory.lemma(Rule.QUOTIENT, term, case) for case in (0, 1, 2)]
    return any(lemmas)


def break_ties(theory: Theory, values: Values, wrong: list[Term]) -> bool:
    lemmas = []
    for term in wrong:
        if term.op is not MUL and term.op is not DIV and _width(term.args[1]) <= MAX_MONOMIALS:
            a, b = value_of(values, term.args[0]), value_of(values, term.args[1])
            excess = 2 * (a - b * values[term])
            if abs(excess) == b:
                lemmas.append(theory.lemma(Rule.QUOTIENT, term, 4 if excess > 0 else 3))
    return any(lemmas)


class Products:
    """Takes turns between products of hypotheses, which refute, and pinned operands, which satisfy."""

    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        self.rounds = 0

    def refine(self, values: Values, wrong: list[Term]) -> bool:
        monomials = [term for term in wrong if term.op is MUL and len(factors(term)) > 1]
        if not monomials:
            return False
        self.rounds += 1
        if self._multiply(values, monomials, 0):
            return True
        if self.rounds % 3 == 2 and self._multiply(values, monomials, 2):
            return True
        if self.rounds % 6 == 3 and self._tangents(values, monomials):
            return True
        return self._pin(values, monomials) or self._tangents(values, monomials)

    def _hypotheses(self, values: Values, atoms: dict[Term, None]) -> Iterator[tuple[Int, bool]]:
        """Each short sum over some of the atoms that is known to be >= 0, and whether it is 0."""
        simplex = self.theory.simplex
        for atom in atoms:
            variable = simplex.variable(atom)
            if variable.lo is None or variable.hi is None or variable.lo < 0 < variable.hi:
                yield (atom if values[atom] >= 0 else mul(-1, atom)), False
        for x in (*[simplex.atoms[atom] for atom in atoms], *simplex.sums.values()):
            if len(x.atoms) <= 4 and any(a in atoms for a in x.atoms) and all(a in values for a in x.atoms):
                if x.lo is not None and x.lo > -_DISTANT:
                    yield sub(x.term(), x.lo), x.lo == x.hi
                if x.hi is not None and x.hi < _DISTANT and x.lo != x.hi:
                    yield sub(x.hi, x.term()), False

    def _multiply(self, values: Values, monomials: list[Term], novelty: int) -> bool:
        """Add products that the values break, each with at most so many monomials not seen before."""
        theory = self.theory
        found: dict[tuple[Rule, Int, Int], int] = {}
        for term in monomials[:8]:
            x, y = term.args
            for a, a_is_zero in self._hypotheses(values, {x: None}):
                for b, b_is_zero in self._hypotheses(values, {y: None}):
                    theory.budget.spend(10 + 5 * _width(a) * _width(b))
                    value, unseen = _product_value(values, a, b)
                    if unseen > novelty:
                        continue
                    if value < 0 or (value and (a_is_zero or b_is_zero)) or unseen:
                        key = (
                            (Rule.SCALE, a, b)
                            if a_is_zero
                            else (Rule.SCALE, b, a)
                            if b_is_zero
                            else (Rule.PRODUCT, a, b)
                        )
                        found[key] = 8 * unseen + _width(a) * _width(b) + 100 * (value >= 0)
        added = 0
        for key in sorted(found, key=found.__getitem__):
            added += theory.lemma(*key)
            if added == _PRODUCTS_AT_ONCE:
                break
        return added > 0

    def _tangents(self, values: Values, monomials: list[Term]) -> bool:
        """Bound each product by its tangent plane at the present point."""
        lemmas = []
        for term in monomials[:4]:
            x, y = term.args
            dx, dy = sub(x, values[x]), sub(y, values[y])
            if values[term] > values[x] * values[y]:
                dy = mul(-1, dy)
            lemmas.append(self.theory.lemma(Rule.PRODUCT, dx, dy))
            lemmas.append(self.theory.lemma(Rule.PRODUCT, mul(-1, dx), mul(-1, dy)))
        return any(lemmas)

    def _pin(self, values: Values, monomials: list[Term]) -> bool:
        """Guess a value for one operand of a product, which makes the product linear."""
        theory = self.theory
        degree: dict[Term, int] = {}
        for term in monomials:
            for x in term.args:
                degree[x] = degree.get(x, 0) + 1
        operands = sorted(degree, key=lambda x: (x.op in (MUL, DIV) or len(x.args) == 2, -degree[x]))
        for attempt in range(6):
            for x in operands:
                variable = theory.simplex.variable(x)
                guess = (_ONE, 2 * _ONE, _ONE // 2, values[x], 2, 3)[attempt]
                pinned = equation(x, guess)
                if variable.lo == variable.hi or not variable.admits(guess) or not isinstance(pinned, Term):
                    continue
                if pinned not in theory.true and negate(pinned) not in theory.true:
                    theory.decide(pinned)
                    return True
        return False


def _product_value(values: Values, a: Int, b: Int) -> tuple[int, int]:
    """What the linear search takes a * b to be, and how many of its monomials it has not seen."""
    (left, left_constant), (right, right_constant) = linear(a), linear(b)
    value = left_constant * right_constant
    value += right_constant * sum([c * values[x] for x, c in left.items()])
    value += left_constant * sum([d * values[y] for y, d in right.items()])
    unseen = 0
    for x, c in left.items():
        for y, d in right.items():
            known = values.get(monomial(x, y))
            unseen += known is None
            value += c * d * (values[x] * values[y] if known is None else known)
    return value, unseen
