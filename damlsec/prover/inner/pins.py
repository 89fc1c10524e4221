"""Satisfying products, by guessing a value for one operand of each, which makes it linear."""

from __future__ import annotations

from certs.proofs import Rule
from certs.terms import APP, Term, equation, sub
from damlsec.prover.inner.theory import Theory
from damlsec.prover.inner.valuation import Values


class Pins:
    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        self.guesses: dict[Term, Term] = {}  # an operand, and the equation that guesses its value
        self.partners: dict[Term, dict[Term, None]] = {}  # what each operand is multiplied by

    def extend(self, monomials: list[Term]) -> bool:
        """Take note of these products, and say whether a guess that holds already fixes one."""
        for term in monomials:
            for x, y in (term.args, term.args[::-1]):
                self.partners.setdefault(x, {})[y] = None
        lemmas = [self._scale(x, guess) for x, guess in self.guesses.items() if guess in self.theory.true]
        return any(lemmas)

    def guess(self, values: Values, monomials: list[Term], unit: int) -> bool:
        true = self.theory.true
        self.guesses = {x: guess for x, guess in self.guesses.items() if guess in true}
        for term in monomials:
            if any(x in self.guesses for x in term.args):
                continue
            operands = sorted(term.args, key=lambda x: -len(self.partners[x]))
            options = [
                (x, (unit, 2 * unit, unit // 2, values[x], 3 * unit, 2)[attempt])
                for attempt in range(6)
                for x in operands
            ]
            for x, value in sorted(options, key=lambda option: option[0].op is not APP):
                if self.theory.simplex.variable(x).admits(value):
                    guess = equation(x, value)
                    if isinstance(guess, Term) and guess.negation not in true:
                        self.guesses[x] = guess
                        break
        return self.decide() or self.extend([])

    def decide(self) -> bool:
        """Try the next guess that is still open."""
        theory = self.theory
        for x, guess in self.guesses.items():
            if x in theory.active and guess not in theory.true and guess.negation not in theory.true:
                theory.decide(guess)
                self._scale(x, guess)
                return True
        return False

    def _scale(self, x: Term, guess: Term) -> bool:
        zero = sub(x, guess.data[1])
        lemmas = [self.theory.lemma(Rule.SCALE, zero, y) for y in self.partners[x] if y in self.theory.active]
        return any(lemmas)
