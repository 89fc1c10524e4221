"""Satisfying products, by guessing a value for one operand of each, which makes it linear."""

from __future__ import annotations

from certs.proofs import Rule
from certs.terms import APP, Term, equation, sub
from damlsec.prover.smt.theory import HUGE, Theory
from damlsec.prover.smt.valuation import Values


class Pins:
    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        self.options: dict[Term, list[tuple[Term, int]]] = {}  # for a product, the guesses left, best last
        self.partners: dict[Term, dict[Term, None]] = {}  # what each operand is multiplied by

    def extend(self, monomials: list[Term]) -> bool:
        """Take note of these products, and say whether an operand that is fixed already decides one."""
        lemmas = []
        for term in monomials:
            for x, y in (term.args, term.args[::-1]):
                self.partners.setdefault(x, {})[y] = None
                if (value := self._fixed(x)) is not None:
                    lemmas.append(self.theory.lemma(Rule.SCALE, sub(x, value), y))
        return any(lemmas)

    def _fixed(self, x: Term) -> int | None:
        root, variable = self.theory.classes.root.get(x), self.theory.simplex.variable(x)
        return root if type(root) is int else variable.lo if variable.lo == variable.hi else None

    def guess(self, values: Values, monomials: list[Term], unit: int) -> bool:
        for term in monomials:
            operands = sorted(term.args, key=lambda x: -len(self.partners[x]))
            plain = [(x, value) for value in (unit, unit // 2, 2 * unit) for x in operands]
            options = [*plain, *[(x, values[x]) for x in operands], *[(x, 2) for x in operands]]
            if abs(values[term]) > HUGE:
                ends = [(x, self.theory.simplex.variable(x).hi) for x in operands]
                options[:0] = [(x, hi) for x, hi in ends if hi is not None and hi != x.hi]
            self.options[term] = sorted(options, key=lambda option: option[0].op is not APP)[::-1]
        return self.decide()

    def decide(self) -> bool:
        """Try the best guess not yet refuted, for a product that is still free."""
        theory = self.theory
        for term, options in self.options.items():
            if not options or term not in theory.active or any(self._fixed(x) is not None for x in term.args):
                continue
            while options:
                x, value = options[-1]
                guess = theory.simplex.variable(x).admits(value) and equation(x, value)
                if isinstance(guess, Term) and guess not in theory.true and guess.negation not in theory.true:
                    theory.decide(guess)
                    for y in self.partners[x]:
                        if y in theory.active:
                            theory.lemma(Rule.SCALE, sub(x, value), y)
                    return True
                options.pop()
        return False
