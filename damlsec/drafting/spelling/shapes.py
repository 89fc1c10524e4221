"""Telling what a term says from its shape."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from certs.terms import (
    APP,
    DIV,
    EQ,
    LE,
    MUL,
    NOT,
    ROUND,
    TEXT,
    Bool,
    Int,
    Term,
    le,
    lt,
    not_,
    subterms,
    weighted,
)
from damlsec.claims.specs.native import NATIVES, Native
from damlsec.engine.builtins import texts
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.values.data import MAX_DATE, MAX_TIME, MIN_DATE, MIN_TIME, Value, embed
from damlsec.engine.values.origins import Aspect, Origin, Source, origin_of
from damlsec.engine.values.rewriting import terms_in

_HUGE = 10**30
_EDGES = ((2**63, 10**16), (-MIN_TIME, 10**15), (MAX_TIME, 10**15), (-MIN_DATE, 1), (MAX_DATE, 1))
"""The ends of the other types' ranges, each with how far an added constant may move it."""


def is_range_check(term: Term) -> bool:
    """Whether a comparison only tests that a result fits its type."""
    if term.op is not LE:
        return False
    size = abs(term.data[1])
    return size >= _HUGE or any(abs(size - edge) <= shift for edge, shift in _EDGES)


def tested_id(term: Term) -> Int | None:
    """The id, if the term says what its contract's template is."""
    if term.op is not EQ or len(term.args) != 1:
        return None
    (atom,) = term.args
    is_template = atom.op is APP and len(atom.args) == 1 and template_of(atom.args[0]) is atom
    return atom.args[0] if is_template else None


def is_form_test(term: Bool) -> bool:
    """Whether it tests a constructor or a template, which a reader wants to meet before what they hold."""
    if not isinstance(term, Term):
        return False
    core = term.args[0] if term.op is NOT else term
    symbol = core.args[0] if core.op is EQ else core
    return tested_id(core) is not None or origin_of(symbol).aspect in (Aspect.IS_SOME, Aspect.CONSTRUCTOR)


def mentions(value: Value, symbols: Collection[Term]) -> bool:
    return bool(symbols) and any(term in symbols for term in subterms(list(terms_in(value))))


def is_nonlinear(value: Value) -> bool:
    return any(term.op in (MUL, DIV, ROUND) for term in subterms(list(terms_in(value))))


def sides_of(term: Bool) -> tuple[Term, Int] | None:
    """Of an equation between two terms, or between a term and a constant."""
    if not isinstance(term, Term) or term.op is not EQ:
        return None
    match term.data:
        case (1, -1), 0:
            return term.args[0], term.args[1]
        case (1,), constant:
            return term.args[0], constant
    return None


def tightened(conjuncts: Sequence[Bool]) -> list[Bool]:
    """The parts of a conjunction, without each `a /= b` that another part can say or implies."""
    found = dict.fromkeys(conjuncts)
    fixed = {sides[0] for sides in map(sides_of, conjuncts) if sides and not isinstance(sides[1], Term)}
    for part in conjuncts:
        if not isinstance(part, Term) or part.op is not NOT or (core := part.args[0]).op is not EQ:
            continue
        a, b = weighted(zip(core.args, core.data[0], strict=True)), core.data[1]
        for low, high in ((a, b), (b, a)):
            if le(low, high) in found and part in found:
                del found[le(low, high)], found[part]
                found[lt(low, high)] = None
        if a in fixed and not_(part) not in found:
            found.pop(part, None)
    return list(found)


def native_behind(origin: Origin) -> tuple[str, Native] | None:
    """The function of a spec that a symbol is the value of, or a part of the value of."""
    builtin = origin.subject.partition(" ")[0] if origin.source is Source.BUILT_IN else None
    return next((each for each in NATIVES.items() if each[1].builtin == builtin), None)


def is_joined(term: Term) -> bool:
    return term.op is APP and len(term.args) == 2 and texts.append(*term.args) is term


def is_text(term: Term) -> bool:
    """Whether it is a literal, or two texts joined."""
    return term.op is TEXT or term is embed("") or is_joined(term)
