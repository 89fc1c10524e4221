"""Terms and symbols, each made once in a pool."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from operator import attrgetter
from typing import Any, TypeAlias, final
from zlib import crc32

from certs.pools import Pool, current_pool


class Op(IntEnum):
    """What a term is. `args` and `data` are given for each."""

    APP = 0  # data: Symbol. args: its integer operands.
    VAR = 1  # data: a number. A bound variable, which no finished condition contains.
    TEXT = 2  # data: a non-empty str. Some integer >= 1; texts are ordered as their strings are.
    SUM = 3  # data: (coefficients, constant). args: the atoms, none of them a SUM.
    MUL = 4  # args: two non-constant factors.
    ITE = 5  # args: condition, then, else. Integer only.
    DIV = 6  # args: a, b. The floor of a / b, or 0 unless b > 0.
    ROUND = 7  # args: a, b. a / b rounded half to even, or 0 unless b > 0.
    LE = 8  # data: (coefficients, bound). args: the atoms. The weighted sum is <= bound.
    EQ = 9  # As LE, for ==.
    NOT = 10
    AND = 11


APP, VAR, TEXT, SUM, MUL, ITE, DIV, ROUND, LE, EQ, NOT, AND = Op


@dataclass(frozen=True, slots=True, eq=False)
class Symbol:
    """An uninterpreted function of integers, all of whose values lie in `lo..hi`.

    `origin` is what it stands for, in the words of whoever made it. The kernel never looks at it.
    """

    name: str
    arity: int
    is_bool: bool
    lo: int | None
    hi: int | None
    key: int
    origin: object = None


@final
class Term:
    """A node of the term graph. `lo..hi` holds an integer term's value in every model."""

    __slots__ = ("args", "data", "hi", "is_bool", "key", "lo", "negation", "op", "order", "vars")
    op: Op
    args: tuple[Any, ...]
    data: Any
    is_bool: bool
    lo: int | None
    hi: int | None
    vars: frozenset[int]
    key: int
    order: int
    negation: Term
    """Only a formula has one."""

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value; compare it with `is True` or `is False`")

    def __repr__(self) -> str:
        return f"<{self.op.name} {self.data.name if self.op is APP else self.data} /{len(self.args)}>"


Int: TypeAlias = int | Term
Bool: TypeAlias = bool | Term
Scalar: TypeAlias = int | bool | Term
Linear: TypeAlias = dict[Term, int]

_PRIME = (1 << 61) - 1
_CLOSED: frozenset[int] = frozenset()
by_order = attrgetter("order")


def term_count() -> int:
    return len(current_pool().terms)


class TooManyTerms(Exception):
    pass


@contextmanager
def at_most(limit: int) -> Iterator[None]:
    """Raise `TooManyTerms` once so many new terms have been built."""
    pool = current_pool()
    before = pool.ceiling
    pool.ceiling = min(before, len(pool.terms) + limit)
    try:
        yield
    finally:
        pool.ceiling = before


def _union(pool: Pool, a: frozenset[int], b: frozenset[int]) -> frozenset[int]:
    """Many terms have the same variables, and a set is larger than a term, so they share one."""
    both = a | b
    return pool.sets.setdefault(both, both)


def make_term(op: Op, args: tuple[Any, ...], data: Any, seed: int, is_bool: bool) -> Term:
    """Add a term that the pool lacks. Only the constructors call this, once they have simplified."""
    pool = current_pool()
    if len(pool.terms) >= pool.ceiling:
        raise TooManyTerms
    term = pool.terms[op, args, data] = Term()
    key, free = seed + op, _CLOSED
    for arg in args:
        if type(arg) is Term:
            key = (key * 0x9E3779B97F4A7C15 + arg.key) % _PRIME
            if arg.vars and arg.vars is not free:
                free = _union(pool, free, arg.vars) if free else arg.vars
        else:
            key = (key * 0x9E3779B97F4A7C15 + arg + 1) % _PRIME
    key = (key * key + key) % _PRIME
    term.op, term.args, term.data, term.is_bool, term.vars = op, args, data, is_bool, free
    term.key = key
    term.order = key << 48 | (max(free) if free else 0)
    term.lo = term.hi = None
    if is_bool:
        _pair_with_negation(term)
    return term


def _pair_with_negation(term: Term) -> None:
    """A formula and its negation are made together, so nobody can tell which was asked for before."""
    negation = term.negation = Term()
    key = NOT * 0x9E3779B97F4A7C15 + term.key
    key = negation.key = (key * key + key) % _PRIME
    negation.order = key << 48 | (max(term.vars) if term.vars else 0)
    negation.op, negation.args, negation.is_bool, negation.vars = NOT, (term,), True, term.vars
    negation.data = negation.lo = negation.hi = None
    negation.negation = term


def bounds(value: Int) -> tuple[int | None, int | None]:
    return (value.lo, value.hi) if isinstance(value, Term) else (value, value)


def symbol(
    name: str,
    arity: int = 0,
    *,
    is_bool: bool = False,
    lo: int | None = None,
    hi: int | None = None,
    origin: object = None,
) -> Symbol:
    """A digest knows a symbol by its name, so one name must not stand for two origins."""
    identity = (name, arity, is_bool, lo, hi)
    symbols = current_pool().symbols
    found = symbols.get(identity)
    if found is None:
        if lo is not None and hi is not None and lo > hi:
            raise ValueError(f"{name} has an empty range")
        found = symbols[identity] = Symbol(*identity, crc32(repr(identity).encode()), origin)
    elif found.origin != origin:
        raise AssertionError(f"two different things are named {name}")
    return found


def app(function: Symbol, args: tuple[Int, ...] = ()) -> Term:
    term = current_pool().terms.get((APP, args, function))
    if term is None:
        term = make_term(APP, args, function, function.key, function.is_bool)
        term.lo, term.hi = function.lo, function.hi
    return term


def variable(*, is_bool: bool = False, number: int | None = None) -> Term:
    """A new bound variable. Negative numbers name the parameters of a definition."""
    identity = next(current_pool().variables) if number is None else number
    term = current_pool().terms.get((VAR, (), identity))
    if term is None:
        term = make_term(VAR, (), identity, min(identity, 0), False)
        term.vars = frozenset((identity,))
        term.order |= max(identity, 0)
        if is_bool:  # only now, since its negation must mention the variable too
            term.is_bool = True
            _pair_with_negation(term)
    return term


def text(string: str) -> Int:
    """Where a string stands among the integers. The empty string is least, so it can be 0."""
    if not string:
        return 0
    term = current_pool().terms.get((TEXT, (), string))
    if term is None:
        term = make_term(TEXT, (), string, crc32(string.encode(errors="surrogatepass")), False)
        term.lo = 1
    return term


def seed_of(coefficients: Sequence[int], constant: int) -> int:
    """A hash of the data of a sum or a comparison."""
    for coefficient in coefficients:
        constant = (constant * 1000003 + coefficient) % _PRIME
    return constant
