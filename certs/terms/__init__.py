"""Hash-consed integer and Boolean terms, simplified as they are built.

A constant is a plain Python `int` or `bool`, never a `Term`, so the constructors compute on
constants. Every constructor returns a term that equals the operation it names in every model.
Within a pool, equal structure means identical object: compare terms with `is`.

Operands are sorted by a hash of their structure, so a term does not depend on what was built
before it. A clash of that hash costs sharing and nothing else.
"""

from certs.terms.arithmetic import add, div, half_even, ite, linear, mul, round_div, sub, weighted
from certs.terms.comparisons import eq, equation, le, lt
from certs.terms.connectives import all_, and_, any_, choose, iff, implies, not_, or_
from certs.terms.graph import (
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
    VAR,
    Bool,
    Int,
    Linear,
    Op,
    Scalar,
    Symbol,
    Term,
    TooManyTerms,
    app,
    at_most,
    bounds,
    symbol,
    term_count,
    text,
    variable,
)
from certs.terms.traversal import Substitution, conjuncts, rebuild, subterms

__all__ = [
    "AND",
    "APP",
    "DIV",
    "EQ",
    "ITE",
    "LE",
    "MUL",
    "NOT",
    "ROUND",
    "SUM",
    "TEXT",
    "VAR",
    "Bool",
    "Int",
    "Linear",
    "Op",
    "Scalar",
    "Substitution",
    "Symbol",
    "Term",
    "TooManyTerms",
    "add",
    "all_",
    "and_",
    "any_",
    "app",
    "at_most",
    "bounds",
    "choose",
    "conjuncts",
    "div",
    "eq",
    "equation",
    "half_even",
    "iff",
    "implies",
    "ite",
    "le",
    "linear",
    "lt",
    "mul",
    "not_",
    "or_",
    "rebuild",
    "round_div",
    "sub",
    "subterms",
    "symbol",
    "term_count",
    "text",
    "variable",
    "weighted",
]
