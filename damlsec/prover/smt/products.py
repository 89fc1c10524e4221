"""Refuting wrong values of products, by multiplying inequalities that hold in the candidate."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

from certs.proofs import Rule
from certs.terms import MUL, Int, Term, linear, mul, sub, weighted
from checker.polynomials import expand, factors, monomial
from damlsec.prover.smt.intervals import UNBOUNDED, intervals
from damlsec.prover.smt.nonlinear import width
from damlsec.prover.smt.theory import DISTANT, Theory
from damlsec.prover.smt.valuation import Values

_PRODUCTS_AT_ONCE = 10
_MONOMIALS_AT_ONCE = 8
_LONGEST_HYPOTHESIS = 4


class Hypothesis(NamedTuple):
    """A sum that is >= 0 in the candidate. A guess needs a case split; the others are known."""

    value: Int
    is_guess: bool
    is_zero: bool = False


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


def _splits(term: Term, values: Values) -> list[tuple[Term, Term]]:
    """The ways to write a monomial as a product of two active terms, one of them a single factor."""
    parts, found = factors(term), []
    for index, factor in enumerate(parts):
        rest: Any = reduce(expand, parts[:index] + parts[index + 1 :])  # type: ignore[arg-type]
        if rest in values and factor in values:
            found += [(factor, rest), (rest, factor)]
    return list(dict.fromkeys(found))


class Products:
    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        self.guessed: set[Term | None] = set()  # literals that only lemmas introduced
        self.invented: set[Term] = set()  # monomials that only lemmas introduced

    def _add(self, values: Values, rule: Rule, a: Int, b: Int) -> bool:
        theory = self.theory
        if rule is Rule.PRODUCT and isinstance(a, Term) and isinstance(b, Term) and b.order < a.order:
            a, b = b, a
        clause = theory.instance(rule, a, b)
        if clause is not None:
            for literal in clause.literals:
                if literal not in theory.true and literal.negation not in theory.true:
                    self.guessed.update((literal, literal.negation))
            atoms = linear(expand(a, b))[0]
            self.invented.update(atom for atom in atoms if atom not in values)
        return theory.lemma(rule, a, b)

    def _hypotheses(self, values: Values, atom: Term, unit: int, limit: int) -> list[Hypothesis]:
        """Where the atom stands to 0 and 1.0, and the short bounds on it and on its equals."""
        simplex, classes, value = self.theory.simplex, self.theory.classes, values[atom]
        found: dict[Int, Hypothesis] = {}
        for member in classes.members.get(classes.root.get(atom, atom), [atom])[:8]:
            if not isinstance(member, Term) or member not in self.theory.numeric:
                continue
            for x in (simplex.atoms[member], *simplex.sums_of.get(member, ())):
                if (x.lo is None and x.hi is None) or len(x.atoms) > _LONGEST_HYPOTHESIS:
                    continue
                if not all(a in values and (a is member or a.op is not MUL) for a in x.atoms):
                    continue
                total = weighted(
                    zip([atom if a is member else a for a in x.atoms], x.coefficients, strict=True)
                )
                for bound, why, sign in ((x.lo, x.lo_why, 1), (x.hi, x.hi_why, -1)):
                    if bound is None or why in self.guessed or not isinstance(total, Term):
                        continue
                    if sign * bound > -limit:
                        excess = mul(sign, sub(total, bound))
                        found[excess] = Hypothesis(excess, False, x.lo == x.hi)
        own = simplex.variable(atom)
        for point in (0, unit):
            if value >= point and (
                own.lo is None or own.lo < point + (value > point) or own.lo_why in self.guessed
            ):
                above = sub(atom, point + (value > point))
                found.setdefault(above, Hypothesis(above, True))
            if value <= point and (own.hi is None or own.hi > point or own.hi_why in self.guessed):
                below = sub(point - (value < point == 0), atom)
                found.setdefault(below, Hypothesis(below, True))
        return list(found.values())

    def _pairs(
        self, values: Values, monomials: list[Term], unit: int
    ) -> Iterator[tuple[Term, Hypothesis, Hypothesis]]:
        for term in monomials[:_MONOMIALS_AT_ONCE]:
            limit = max(DISTANT, abs(values[term]))
            for x, y in _splits(term, values)[::2]:
                for a, b in product(*(self._hypotheses(values, z, unit, limit) for z in (x, y))):
                    self.theory.budget.spend(10 + 5 * width(a.value) * width(b.value))
                    yield term, a, b

    def multiply(self, values: Values, monomials: list[Term], unit: int, inventive: bool) -> bool:
        """Add the simplest products that the values break, or if inventive those with new monomials."""
        costs: dict[tuple[Any, ...], int] = {}
        for term, a, b in self._pairs(values, monomials, unit):
            value, unseen = _product_value(values, a.value, b.value)
            guesses, is_zero = a.is_guess + b.is_guess, a.is_zero or b.is_zero
            is_broken = value < 0 or (value > 0 and is_zero)
            if unseen and not (inventive and unseen <= 2 and not guesses and term not in self.invented):
                continue
            if is_broken or unseen:
                first, second = (b, a) if b.is_zero else (a, b)
                key = (Rule.SCALE if is_zero else Rule.PRODUCT, first.value, second.value)
                costs[key] = 10 * guesses + 4 * unseen + width(a.value) * width(b.value) + 5 * (not is_broken)
        added, enough = 0, None
        for key in sorted(costs, key=costs.__getitem__):
            if added == _PRODUCTS_AT_ONCE or (enough is not None and costs[key] > enough):
                break
            if self._add(values, *key):
                added, enough = added + 1, enough or costs[key] + 9
        return added > 0

    def corners(self, values: Values, monomials: list[Term]) -> bool:
        """Keep each product within what the intervals of its operands allow."""
        known, lemmas = intervals(self.theory, monomials), []
        for term in monomials:
            x, y = term.args
            ends = [a * b for a in known[x] for b in known[y]]
            if min(ends) <= values[term] <= max(ends) or UNBOUNDED in map(abs, known[x] + known[y]):
                continue
            # Tangent planes at two opposite corners bound the product on the side that it left.
            left = [sub(x, known[x][0]), sub(known[x][1], x)]
            right = [sub(y, known[y][0]), sub(known[y][1], y)]
            if values[term] > max(ends):
                right.reverse()
            for a, b in zip(left, right, strict=True):
                lemmas.append(self._add(values, Rule.PRODUCT, a, b))
        return any(lemmas)

    def _rivals(self, values: Values, monomials: list[Term]) -> Iterator[tuple[Term, ...]]:
        """Each wrong product x y with each other product z w, in every arrangement."""
        others = [term for term in self.theory.arithmetic() if term.op is MUL and len(factors(term)) > 1]
        splits = {term: _splits(term, values) for term in others}
        for term, other in product(monomials[:_MONOMIALS_AT_ONCE], others):
            self.theory.budget.steps -= 4
            if term is not other:
                for left, right in product(splits[term], splits[other]):
                    yield term, other, *left, *right

    def order(self, values: Values, monomials: list[Term]) -> bool:
        """Products with an operand in common are ordered as their other operands are."""
        added = 0
        for _, _, x, y, z, w in self._rivals(values, monomials):
            if y is w and values[y] and added < _PRODUCTS_AT_ONCE:
                gap = sub(x, z) if values[x] >= values[z] else sub(z, x)
                non_negative = (gap, mul(-1, gap)) if values[x] == values[z] else (sub(gap, 1),)
                for a in non_negative:
                    if _product_value(values, a, _size(values, y))[0] < 0:
                        added += self._add(values, Rule.PRODUCT, a, _size(values, y))
        return added > 0

    def compare(self, values: Values, monomials: list[Term]) -> bool:
        """A product whose operands are both the smaller in size is the smaller in size."""
        for term, other, x, y, z, w in self._rivals(values, monomials):
            if abs(values[term]) == abs(values[other]) or term in self.invented or other in self.invented:
                continue
            if abs(values[term]) < abs(values[other]):
                x, y, z, w = z, w, x, y
            if abs(values[x]) <= abs(values[z]) and abs(values[y]) <= abs(values[w]):
                a, b, c, d = (_size(values, operand) for operand in (x, y, z, w))
                if self._add(values, Rule.PRODUCT, sub(c, a), b) | self._add(
                    values, Rule.PRODUCT, c, sub(d, b)
                ):
                    return True
        return False

    def tangents(self, values: Values, monomials: list[Term]) -> bool:
        """Bound each product by its tangent plane at the present point."""
        lemmas = []
        for term in monomials[:4]:
            x, y = term.args
            dx, dy = sub(x, values[x]), sub(y, values[y])
            if values[term] > values[x] * values[y]:
                dy = mul(-1, dy)
            lemmas.append(self._add(values, Rule.PRODUCT, dx, dy))
            lemmas.append(self._add(values, Rule.PRODUCT, mul(-1, dx), mul(-1, dy)))
        return any(lemmas)


def _size(values: Values, x: Term) -> Int:
    return x if values[x] >= 0 else mul(-1, x)
