"""Negation, conjunction, and the connectives that are made of those two."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter

from certs.pools import current_pool
from certs.terms.graph import (
    AND,
    NOT,
    Bool,
    Term,
    by_order,
    make_term,
)

_FLATTEN_UP_TO = 6
_negation = attrgetter("negation")


def not_(a: Bool) -> Bool:
    return a.negation if isinstance(a, Term) else not a


def all_(conjuncts: Iterable[Bool]) -> Bool:
    """Conjunction. Only short ones are flattened, which keeps a growing chain linear."""
    seen: dict[Term, None] = {}
    for conjunct in conjuncts:
        if not isinstance(conjunct, Term):
            if not conjunct:
                return False
        elif conjunct.op is AND and len(conjunct.args) <= _FLATTEN_UP_TO:
            for part in conjunct.args:
                seen[part] = None
        else:
            seen[conjunct] = None
    if len(seen) < 2:
        return next(iter(seen), True)
    kept, present = [], seen.keys()
    for term in seen:
        if term.negation in seen:
            return False
        if term.op is NOT and term.args[0].op is AND:
            parts = term.args[0].args
            if not present.isdisjoint(map(_negation, parts)):
                continue
            if all(map(seen.__contains__, parts)):
                return False
        kept.append(term)
    if len(kept) == 1:
        return kept[0]
    kept.sort(key=by_order)
    args = tuple(kept)
    found = current_pool().terms.get((AND, args, None))
    return make_term(AND, args, None, 0, True) if found is None else found


def any_(disjuncts: Iterable[Bool]) -> Bool:
    return not_(all_(map(not_, disjuncts)))


def and_(a: Bool, b: Bool) -> Bool:
    if a is True or a is b:
        return b
    return a if b is True else all_((a, b))


def or_(a: Bool, b: Bool) -> Bool:
    return not_(and_(not_(a), not_(b)))


def implies(a: Bool, b: Bool) -> Bool:
    return not_(and_(a, not_(b)))


def choose(condition: Bool, a: Bool, b: Bool) -> Bool:
    """`ite` for Booleans."""
    if a is b or condition is True:
        return a
    if condition is False:
        return b
    if a is False or b is False:
        return and_(condition, a) if b is False else and_(not_(condition), b)
    return and_(implies(condition, a), or_(condition, b))


def iff(a: Bool, b: Bool) -> Bool:
    return True if a is b else choose(a, b, not_(b))
