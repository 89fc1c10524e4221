"""Products and quotients start as free variables, and are defined once a model gets them wrong."""

from __future__ import annotations

from certs.proofs import Rule
from certs.terms import DIV, MUL, ROUND, SUM, Int, Term, half_even, linear
from checker.polynomials import MAX_MONOMIALS
from damlsec.prover.smt.theory import Theory
from damlsec.prover.smt.valuation import Values, value_of


def is_wrong(values: Values, term: Term) -> bool:
    a, b = value_of(values, term.args[0]), value_of(values, term.args[1])
    if term.op is MUL:
        return values[term] != a * b
    return values[term] != (0 if b <= 0 else a // b if term.op is DIV else half_even(a, b))


def width(value: Int) -> int:
    return len(value.args) if isinstance(value, Term) and value.op is SUM else 1


def define(theory: Theory, wrong: list[Term]) -> bool:
    """Add what defines each term, but for the rare tie in rounding."""
    lemmas = []
    for term in wrong:
        if width(term.args[1]) * (width(term.args[0]) if term.op is MUL else 1) > MAX_MONOMIALS:
            continue
        if term.op is MUL:
            lemmas.append(theory.lemma(Rule.DISTRIBUTE, term))
        else:
            lemmas += [theory.lemma(Rule.QUOTIENT, term, case) for case in (0, 1, 2)]
    return any(lemmas)


def break_ties(theory: Theory, values: Values, wrong: list[Term]) -> bool:
    lemmas = []
    for term in wrong:
        if term.op is ROUND and width(term.args[1]) <= MAX_MONOMIALS:
            a, b = value_of(values, term.args[0]), value_of(values, term.args[1])
            excess = 2 * (a - b * values[term])
            if abs(excess) == b:
                lemmas.append(theory.lemma(Rule.QUOTIENT, term, 4 if excess > 0 else 3))
    return any(lemmas)


def unit_of(terms: list[Term]) -> int:
    """What stands for 1.0: the constant that products are divided by, or dividends are scaled by."""
    for term in terms:
        if term.op is not MUL:
            a, b = term.args
            if isinstance(b, Term) and isinstance(a, Term) and a.op is SUM:
                return int(abs(a.data[0][0]))
            if isinstance(a, Term) and type(b) is int and any(x.op is MUL for x in linear(a)[0]):
                return b
            if type(a) is int:
                return int(10 ** (len(str(abs(a))) // 2))
    return 1
