"""Sums, searches and recurrences over a range of indices, as quantifier-free terms.

A measure is a function symbol with a definition. The parts of its body that do not depend on
the index become operands, and the symbol is named by a hash of what is left. So one symbol has
one meaning everywhere, and its body has no free symbol that a substitution could miss.

`facts` states instances of the definitions. They are true whatever the other symbols mean and
at whatever index, so an untrusted hint may ask for any of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from hashlib import sha256
from typing import Any

from certs.digests import digest
from certs.pools import pool_cache
from certs.terms import (
    AND,
    APP,
    ITE,
    MUL,
    NOT,
    VAR,
    Bool,
    Int,
    Scalar,
    Substitution,
    Symbol,
    Term,
    add,
    all_,
    and_,
    any_,
    app,
    bounds,
    conjuncts,
    eq,
    iff,
    implies,
    ite,
    le,
    linear,
    lt,
    mul,
    not_,
    rebuild,
    sub,
    subterms,
    symbol,
    variable,
    weighted,
)

_UNROLL_UP_TO = 24


class Kind(Enum):
    """The operands of each kind, before the captured terms."""

    SUM = "sum"  # k. The body's total over 0 <= i < k.
    ANY = "any"  # lo, hi. Whether the body holds for some lo <= i < hi.
    FIRST = "first"  # lo, hi. The least such i, if there is one.
    LAST = "last"  # lo, hi. The greatest.
    STATE = "state"  # k, then the initial states. One state after k steps.


@dataclass(frozen=True, slots=True)
class Definition:
    """Parameter 0 of a body is the index. Then come any states, and then the captured terms."""

    kind: Kind
    bodies: tuple[Scalar, ...]
    identity: str
    captured: int


def definition(term: Term) -> Definition | None:
    """What a measure means. It is the origin of its symbol."""
    origin = term.data.origin if term.op is APP else None
    return origin if type(origin) is Definition else None


def all_symbols(formulas: Sequence[Scalar]) -> set[Symbol]:
    """Those inside the definitions of measures too."""
    found, pending = set[Symbol](), [formulas]
    while pending:
        for term in subterms(pending.pop()):
            if term.op is APP and term.data not in found:
                found.add(term.data)
                pending += [meaning.bodies] if (meaning := definition(term)) else []
    return found


def _meaning(measure: Term) -> Definition:
    meaning = definition(measure)
    assert meaning is not None
    return meaning


def is_bool(value: Scalar | str) -> bool:
    return value.is_bool if isinstance(value, Term) else isinstance(value, bool)


def same(a: Any, b: Any) -> Bool:
    """Equality at either sort."""
    return iff(a, b) if is_bool(a) else eq(a, b)


def as_int(value: Scalar) -> Int:
    if isinstance(value, Term):
        return ite(value, 1, 0) if value.is_bool else value
    return int(value)


def depends(value: Scalar, index: Term) -> bool:
    return isinstance(value, Term) and index.data in value.vars


def at(value: Scalar, index: Term, position: Int) -> Any:
    """A term of the same sort, with a position for the index."""
    return Substitution({index: position})(value)


def _parameter(number: int) -> Term:
    return variable(number=-1 - number)


def _lift(bodies: Sequence[Scalar], bound: Sequence[Term]) -> tuple[tuple[Scalar, ...], tuple[Int, ...]]:
    """Turn the bound variables, and each largest part that is free of them, into parameters."""
    numbers = frozenset(each.data for each in bound)
    lifted: dict[Scalar, Scalar] = {}
    captured: list[Int] = []

    def name(term: Term, number: int) -> None:
        lifted[term] = eq(_parameter(number), 1) if term.is_bool else _parameter(number)

    def operand(value: Scalar) -> Scalar:
        if not isinstance(value, Term):
            return value
        if value not in lifted:
            name(value, len(bound) + len(captured))
            captured.append(as_int(value))
        return lifted[value]

    for number, each in enumerate(bound):
        name(each, number)
    for term in subterms(bodies, lambda term: term.op is VAR or numbers.isdisjoint(term.vars)):
        lifted[term] = rebuild(term, [operand(arg) for arg in term.args])
    return tuple([operand(body) for body in bodies]), tuple(captured)


def _define(kind: Kind, bodies: tuple[Scalar, ...], captured: int) -> Definition:
    hashed = b"".join([_digest(body) if isinstance(body, Term) else digest(body) for body in bodies])
    return Definition(kind, bodies, sha256(hashed).hexdigest()[:40], captured)


_digest = pool_cache(digest)


@pool_cache
def _lift_index(body: Scalar, index: Term) -> tuple[tuple[Scalar, ...], tuple[Int, ...]]:
    return _lift((body,), (index,))


def _apply(meaning: Definition, args: tuple[Int, ...], which: int = 0) -> Term:
    kind, body = meaning.kind, meaning.bodies[which]
    least = bounds(body)[0] if kind is Kind.SUM else None
    function = symbol(
        f"{kind.value}{which if kind is Kind.STATE else ''}#{meaning.identity}",
        len(args),
        is_bool=kind is Kind.ANY or (kind is Kind.STATE and is_bool(body)),
        lo=0 if least is not None and least >= 0 else None,
        origin=meaning,
    )
    return app(function, args)


def _few(lo: Int, hi: Int) -> range | None:
    if isinstance(lo, int) and isinstance(hi, int) and hi - lo <= _UNROLL_UP_TO:
        return range(lo, hi)
    return None


def within(lo: Int, position: Int, hi: Int) -> Bool:
    return and_(le(lo, position), lt(position, hi))


def _split(condition: Bool, index: Term) -> tuple[Bool, Bool]:
    """The conjuncts that are the same at every index, and the others."""
    parts = conjuncts(condition)
    fixed = [part for part in parts if not depends(part, index)]
    if not fixed:
        return True, condition
    return all_(fixed), all_([part for part in parts if depends(part, index)])


def total(index: Term, lo: Int, hi: Int, body: Int) -> Int:
    """The sum of `body` over `lo <= index < hi`, given `0 <= lo <= hi`."""
    if (few := _few(lo, hi)) is not None:
        return weighted([(at(body, index, position), 1) for position in few])
    form, constant = linear(body)
    parts = [(_total_of_atom(index, lo, hi, atom), factor) for atom, factor in form.items()]
    return weighted([*parts, (sub(hi, lo), constant)])


def _total_of_atom(index: Term, lo: Int, hi: Int, atom: Term) -> Int:
    if not depends(atom, index):
        return mul(sub(hi, lo), atom)
    if atom.op is MUL:
        for fixed, varying in (atom.args, atom.args[::-1]):
            if not depends(fixed, index):
                return mul(fixed, total(index, lo, hi, varying))
    if atom.op is ITE:
        condition, a, b = atom.args
        if not depends(condition, index):
            return ite(condition, total(index, lo, hi, a), total(index, lo, hi, b))
        fixed, varying = _split(condition, index)
        if fixed is not True:
            return ite(fixed, total(index, lo, hi, ite(varying, a, b)), total(index, lo, hi, b))
    bodies, captured = _lift_index(atom, index)
    meaning = _define(Kind.SUM, bodies, len(captured))
    upper = _apply(meaning, (hi, *captured))
    return upper if isinstance(lo, int) and lo == 0 else sub(upper, _apply(meaning, (lo, *captured)))


def search(kind: Kind, index: Term, lo: Int, hi: Int, body: Bool) -> Term:
    """The measure itself, with nothing simplified away."""
    bodies, captured = _lift_index(body, index)
    return _apply(_define(kind, bodies, len(captured)), (lo, hi, *captured))


def exists(index: Term, lo: Int, hi: Int, body: Bool) -> Bool:
    if (few := _few(lo, hi)) is not None:
        return any_([at(body, index, position) for position in few])
    fixed, varying = _split(body, index)
    if not isinstance(varying, Term):
        return and_(fixed, lt(lo, hi))
    if varying.op is NOT and varying.args[0].op is AND:
        absent, rest = _split(varying.args[0], index)
        if absent is not True:
            either = [and_(not_(absent), lt(lo, hi)), exists(index, lo, hi, not_(rest))]
            return and_(fixed, any_(either))
    return and_(fixed, search(Kind.ANY, index, lo, hi, varying))


def forall(index: Term, lo: Int, hi: Int, body: Bool) -> Bool:
    return not_(exists(index, lo, hi, not_(body)))


def first(index: Term, lo: Int, hi: Int, body: Bool, *, descending: bool = False) -> Int:
    """The first index at which `body` holds. It means nothing if there is none."""
    if (few := _few(lo, hi)) is not None:
        found: Int = lo
        last_to_first = few if descending else few[::-1]
        for position in last_to_first:
            found = ite(at(body, index, position), position, found)
        return found
    varying = _split(body, index)[1]
    if not isinstance(varying, Term):
        return sub(hi, 1) if descending else lo
    return search(Kind.LAST if descending else Kind.FIRST, index, lo, hi, varying)


def recurrence(
    step: Term, states: Sequence[Term], initial: Sequence[Scalar], bodies: Sequence[Scalar], steps: Int
) -> list[Term]:
    """The states after `steps` rounds, where round number `step` takes `states` to `bodies`."""
    lifted, captured = _lift(bodies, (step, *states))
    meaning = _define(Kind.STATE, lifted, len(captured))
    args = (steps, *[as_int(value) for value in initial], *captured)
    return [_apply(meaning, args, which) for which in range(len(states))]


def sibling(term: Term, kind: Kind) -> Term:
    """The search of another kind for the same thing."""
    meaning = _meaning(term)
    return _apply(Definition(kind, meaning.bodies, meaning.identity, meaning.captured), term.args)


def states_at(term: Term, steps: Int) -> list[Term]:
    """A sum, or every state of a recurrence, after another number of steps."""
    meaning = _meaning(term)
    return [_apply(meaning, (steps, *term.args[1:]), which) for which in range(len(meaning.bodies))]


def bodies_at(term: Term, position: Int) -> list[Any]:
    """The bodies of a measure at one index."""
    meaning = _meaning(term)
    states = states_at(term, position) if meaning.kind is Kind.STATE else []
    operands = [position, *map(as_int, states), *term.args[len(term.args) - meaning.captured :]]
    fill = Substitution({_parameter(number): value for number, value in enumerate(operands)})
    return [fill(body) for body in meaning.bodies]


@pool_cache
def facts(term: Term, position: Int | None) -> Bool:
    """What a measure's definition says at one index or, with none, says outright."""
    kind = _meaning(term).kind
    if kind in (Kind.SUM, Kind.STATE):
        return _start(term, kind) if position is None else _step(term, kind, position)
    lo, hi = term.args[:2]
    found = sibling(term, Kind.ANY)
    witness = sibling(term, Kind.FIRST) if kind is Kind.ANY else term
    place = witness if position is None else position
    holds = and_(within(lo, place, hi), bodies_at(term, place)[0])
    if position is None:
        return implies(found, holds)
    if kind is Kind.ANY:
        return implies(holds, found)
    return implies(holds, and_(found, le(term, place) if kind is Kind.FIRST else le(place, term)))


def _start(term: Term, kind: Kind) -> Bool:
    steps = term.args[0]
    states = states_at(term, steps)
    initial = [0] if kind is Kind.SUM else term.args[1 : 1 + len(states)]
    pairs = zip(states, initial, strict=True)
    return implies(le(steps, 0), all_([same(s, eq(v, 1) if s.is_bool else v) for s, v in pairs]))


def _step(term: Term, kind: Kind, position: Int) -> Bool:
    after, bodies = states_at(term, add(position, 1)), bodies_at(term, position)
    if kind is Kind.SUM:
        bodies = [add(states_at(term, position)[0], bodies[0])]
    return implies(le(0, position), all_([same(a, b) for a, b in zip(after, bodies, strict=True)]))
