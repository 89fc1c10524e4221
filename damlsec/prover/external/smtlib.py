"""Formulas as SMT-LIB 2 text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from certs.terms import (
    AND,
    APP,
    DIV,
    EQ,
    ITE,
    LE,
    MUL,
    NOT,
    ROUND,
    SUM,
    TEXT,
    Bool,
    Int,
    Scalar,
    Symbol,
    Term,
    conjuncts,
    div,
    not_,
    subterms,
)

_OPERATORS = {MUL: "*", ITE: "ite", NOT: "not", AND: "and", LE: "<=", EQ: "="}
_UNQUOTABLE = re.compile(r"[^ -~]|[|\\]")
_LONGEST_NAME = 120
_LONGEST_INLINE = 100


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def _sum(parts: list[str]) -> str:
    return "0" if not parts else parts[0] if len(parts) == 1 else f"(+ {' '.join(parts)})"


class Script:
    """Declarations and definitions for some formulas, in `lines`, and an expression for each term.

    A quotient is a constant with assertions that fix its value, which solvers find easier than `div`.
    """

    def __init__(self, formulas: Sequence[Bool]) -> None:
        self.lines: list[str] = []
        self.declared: dict[str, Symbol | Int] = {}
        self._functions: dict[Symbol, str] = {}
        self._expressions: dict[Term, str] = {}
        self.terms = list(subterms(formulas))
        uses = Counter(arg for term in self.terms for arg in term.args)
        for term in self.terms:
            expression = self._write(term)
            if expression[0] == "(" and len(expression) > (_LONGEST_INLINE if uses[term] < 2 else 40):
                name = f"t{len(self._expressions)}"
                self.lines.append(f"(define-fun {name} () {'Bool' if term.is_bool else 'Int'} {expression})")
                expression = name
            self._expressions[term] = expression
            if term.op is APP:
                self._bound(term)
        texts = sorted((term for term in self.terms if term.op is TEXT), key=lambda term: term.data)
        self.lines += [f"(assert (< {a} {b}))" for a, b in pairwise(["0", *map(self, texts)])]
        is_linear = not any(
            term.op is MUL or (term.op in (DIV, ROUND) and isinstance(term.args[1], Term))
            for term in self.terms
        )
        self.lines.insert(0, f"(set-logic {'QF_UFLIA' if is_linear else 'QF_UFNIA'})")

    def __call__(self, value: Scalar) -> str:
        if isinstance(value, Term):
            return self._expressions[value]
        return str(value).lower() if isinstance(value, bool) else _number(value)

    def _declare(self, label: str, meaning: Symbol | Int, arity: int = 0) -> str:
        """The number keeps a name apart from every other, and from the words of SMT-LIB."""
        name = f"{_UNQUOTABLE.sub('?', label[:_LONGEST_NAME]).lstrip('@.')}!{len(self.declared)}"
        self.declared[name] = meaning
        sort = "Bool" if isinstance(meaning, Symbol) and meaning.is_bool else "Int"
        self.lines.append(f"(declare-fun |{name}| ({' '.join(['Int'] * arity)}) {sort})")
        return f"|{name}|"

    def _bound(self, term: Term) -> None:
        if term.lo is not None:
            self.lines.append(f"(assert (<= {_number(term.lo)} {self(term)}))")
        if term.hi is not None:
            self.lines.append(f"(assert (<= {self(term)} {_number(term.hi)}))")

    def _write(self, term: Term) -> str:
        op, args = term.op, [self(arg) for arg in term.args]
        if op is APP:
            if term.data not in self._functions:
                self._functions[term.data] = self._declare(term.data.name, term.data, len(args))
            return f"({self._functions[term.data]} {' '.join(args)})" if args else self._functions[term.data]
        if op is TEXT:
            return self._declare(f'"{term.data}"', term)
        if op in (DIV, ROUND):
            return self._quotient(term, *args)
        if op not in (SUM, LE, EQ):
            return f"({_OPERATORS[op]} {' '.join(args)})"
        coefficients, constant = term.data
        left: list[str] = []
        right: list[str] = []
        for c, arg in zip(coefficients, args, strict=True):
            (left if c > 0 else right).append(arg if abs(c) == 1 else f"(* {abs(c)} {arg})")
        if constant:
            (left if op is SUM else right).append(_number(constant))
        if op is SUM:
            return f"(- {_sum(left)} {_sum(right)})" if right else _sum(left)
        return f"({_OPERATORS[op]} {_sum(left)} {_sum(right)})"

    def _quotient(self, term: Term, a: str, b: str) -> str:
        q = self._declare("floor" if term.op is DIV else "round", term)
        if term.op is DIV:
            exact = f"(let ((r (- {a} (* {b} {q})))) (and (<= 0 r) (< r {b})))"
        else:
            half = self._declare("half", div(term, 2))
            self.lines.append(f"(assert (<= (* 2 {half}) {q} (+ (* 2 {half}) 1)))")
            tie = f"(or (and (< (- {b}) r) (< r {b})) (= {q} (* 2 {half})))"
            exact = f"(let ((r (* 2 (- {a} (* {b} {q}))))) (and (<= (- {b}) r) (<= r {b}) {tie}))"
        self.lines.append(f"(assert (ite (> {b} 0) {exact} (= {q} 0)))")
        return q


def export(condition: Bool, title: str = "") -> str:
    """A script for any SMT solver, in which `unsat` means that the condition holds."""
    facts = conjuncts(not_(condition))
    script = Script(facts)
    heading = [f"; {_UNQUOTABLE.sub('?', title)}"] if title else []
    heading.append("; unsat means that the condition holds.")
    assertions = [f"(assert {script(fact)})" for fact in facts]
    return "\n".join([*heading, *script.lines, *assertions, "(check-sat)", ""])
