"""Hash-consed integer and Boolean terms, simplified as they are built.

A constant is a plain Python `int` or `bool`, never a `Term`, so the constructors compute on
constants. Every constructor returns a term that equals the operation it names in every model.
Within a pool, equal structure means identical object: compare terms with `is`.

Operands are sorted by a hash of their structure, so a term does not depend on what was built
before it. A clash of that hash costs sharing and nothing else.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from math import gcd
from operator import attrgetter
from typing import Any, TypeAlias, final
from zlib import crc32

from certs.pools import current_pool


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
_FLATTEN_UP_TO = 6
_order = attrgetter("order")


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


def _make(op: Op, args: tuple[Any, ...], data: Any, seed: int, is_bool: bool) -> Term:
    pool = current_pool()
    if len(pool.terms) >= pool.ceiling:
        raise TooManyTerms
    term = pool.terms[op, args, data] = Term()
    key, free = seed + op, _CLOSED
    for arg in args:
        if type(arg) is Term:
            key = (key * 0x9E3779B97F4A7C15 + arg.key) % _PRIME
            if arg.vars and arg.vars is not free:
                free = free | arg.vars if free else arg.vars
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


# Leaves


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
        term = _make(APP, args, function, function.key, function.is_bool)
        term.lo, term.hi = function.lo, function.hi
    return term


def variable(*, is_bool: bool = False, number: int | None = None) -> Term:
    """A new bound variable. Negative numbers name the parameters of a definition."""
    identity = next(current_pool().variables) if number is None else number
    term = current_pool().terms.get((VAR, (), identity))
    if term is None:
        term = _make(VAR, (), identity, min(identity, 0), False)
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
        term = _make(TEXT, (), string, crc32(string.encode(errors="surrogatepass")), False)
        term.lo = 1
    return term


# Arithmetic


def _collect(form: Linear, value: Int, factor: int) -> int:
    """Add `factor * value` to `form`, and return the constant part."""
    if not isinstance(value, Term):
        return factor * value
    if value.op is not SUM:
        form[value] = form.get(value, 0) + factor
        return 0
    coefficients, constant = value.data
    for atom, coefficient in zip(value.args, coefficients, strict=True):
        form[atom] = form.get(atom, 0) + factor * coefficient
    return int(factor * constant)


def linear(value: Int) -> tuple[Linear, int]:
    """A value as its atoms' coefficients and a constant."""
    form: Linear = {}
    return form, _collect(form, value, 1)


def _span(atoms: Sequence[Term], coefficients: Sequence[int]) -> tuple[int | None, int | None]:
    lo: int | None = 0
    hi: int | None = 0
    for atom, coefficient in zip(atoms, coefficients, strict=True):
        least, most = (atom.lo, atom.hi) if coefficient > 0 else (atom.hi, atom.lo)
        lo = None if lo is None or least is None else lo + coefficient * least
        hi = None if hi is None or most is None else hi + coefficient * most
    return lo, hi


def _seed(coefficients: Sequence[int], constant: int) -> int:
    for coefficient in coefficients:
        constant = (constant * 1000003 + coefficient) % _PRIME
    return constant


def _sum(form: Linear, constant: int) -> Int:
    atoms = tuple(sorted([atom for atom, factor in form.items() if factor], key=_order))
    if not atoms:
        return constant
    coefficients = tuple([form[atom] for atom in atoms])
    if constant == 0 and coefficients == (1,):
        return atoms[0]
    data = (coefficients, constant)
    term = current_pool().terms.get((SUM, atoms, data))
    if term is None:
        term = _make(SUM, atoms, data, _seed(*data), False)
        lo, hi = _span(atoms, coefficients)
        term.lo = None if lo is None else lo + constant
        term.hi = None if hi is None else hi + constant
    return term


def weighted(pairs: Iterable[tuple[Int, int]], constant: int = 0) -> Int:
    """The sum of each value times its factor."""
    form: Linear = {}
    for value, factor in pairs:
        constant += _collect(form, value, factor)
    return _sum(form, constant)


def add(a: Int, b: Int) -> Int:
    if type(a) is int and type(b) is int:
        return a + b
    return weighted(((a, 1), (b, 1)))


def sub(a: Int, b: Int) -> Int:
    if type(a) is int and type(b) is int:
        return a - b
    return weighted(((a, 1), (b, -1)))


def _content(term: Term) -> tuple[int, Term]:
    """Split a term into a constant factor and a primitive part."""
    if term.op is not SUM:
        return 1, term
    form, constant = linear(term)
    factor = gcd(constant, *form.values()) * (1 if term.data[0][0] > 0 else -1)
    primitive = _sum({atom: c // factor for atom, c in form.items()}, constant // factor)
    assert isinstance(primitive, Term)
    return factor, primitive


def mul(a: Int, b: Int) -> Int:
    if not isinstance(a, Term):
        return weighted(((b, a),)) if isinstance(b, Term) else a * b
    if not isinstance(b, Term):
        return weighted(((a, b),))
    (left_factor, left), (right_factor, right) = _content(a), _content(b)
    args = (left, right) if left.order <= right.order else (right, left)
    term = current_pool().terms.get((MUL, args, None))
    if term is None:
        term = _make(MUL, args, None, 0, False)
        if not (left.lo is None or left.hi is None or right.lo is None or right.hi is None):
            corners = [x * y for x in (left.lo, left.hi) for y in (right.lo, right.hi)]
            term.lo, term.hi = min(corners), max(corners)
    return weighted(((term, left_factor * right_factor),))


def half_even(a: int, b: int) -> int:
    quotient, remainder = divmod(2 * a + b, 2 * b)
    return quotient - (remainder == 0 and quotient % 2)


def _quotient(op: Op, compute: Callable[[int, int], int], a: Int, b: Int) -> Int:
    if not isinstance(b, Term):
        if b <= 0:
            return 0
        if not isinstance(a, Term):
            return compute(a, b)
        form, constant = linear(a)
        common = gcd(b, constant, *form.values())
        a, b = _sum({atom: c // common for atom, c in form.items()}, constant // common), b // common
        if b == 1:
            return a
    elif type(a) is int and a == 0:
        return 0
    term = current_pool().terms.get((op, (a, b), None))
    if term is None:
        term = _make(op, (a, b), None, 0, False)
        lo, hi = bounds(a)
        if isinstance(b, Term):
            term.lo = None if lo is None else min(lo, 0)
            term.hi = None if hi is None else max(hi, 0)
        else:
            term.lo = None if lo is None else compute(lo, b)
            term.hi = None if hi is None else compute(hi, b)
    return term


def div(a: Int, b: Int) -> Int:
    """The floor of a / b, or 0 unless b > 0."""
    return _quotient(DIV, int.__floordiv__, a, b)


def round_div(a: Int, b: Int) -> Int:
    """a / b rounded half to even, or 0 unless b > 0."""
    return _quotient(ROUND, half_even, a, b)


def ite(condition: Bool, a: Int, b: Int) -> Int:
    if not isinstance(condition, Term):
        return a if condition else b
    if condition.op is NOT:
        condition, a, b = condition.args[0], b, a
    if isinstance(a, Term) and a.op is ITE and a.args[0] is condition:
        a = a.args[1]
    if isinstance(b, Term) and b.op is ITE and b.args[0] is condition:
        b = b.args[2]
    if a == b:
        return a
    term = current_pool().terms.get((ITE, (condition, a, b), None))
    if term is not None:
        return term
    if isinstance(a, Term) and isinstance(b, Term) and (a.op is SUM or b.op is SUM):
        other = linear(b)[0]
        shared = _sum({atom: c for atom, c in linear(a)[0].items() if other.get(atom) == c}, 0)
        if isinstance(shared, Term):
            return add(shared, ite(condition, sub(a, shared), sub(b, shared)))
    term = _make(ITE, (condition, a, b), None, 0, False)
    (a_lo, a_hi), (b_lo, b_hi) = bounds(a), bounds(b)
    term.lo = None if a_lo is None or b_lo is None else min(a_lo, b_lo)
    term.hi = None if a_hi is None or b_hi is None else max(a_hi, b_hi)
    return term


# Comparison


def _is_fixed(value: Int) -> bool:
    return not isinstance(value, Term) or value.op is TEXT


def _select(selection: Term, value: Int) -> Bool:
    """Push an equality with a constant into an `ite` that has a constant arm."""
    selections = current_pool().selections
    found = selections.get((selection, value))
    if found is None:
        condition, a, b = selection.args
        found = selections[selection, value] = choose(condition, eq(a, value), eq(b, value))
    return found


def _compare(op: Op, a: Int, b: Int) -> Bool:
    form: Linear = {}
    bound = -(_collect(form, a, 1) + _collect(form, b, -1))
    atoms = tuple(sorted([atom for atom, factor in form.items() if factor], key=_order))
    if not atoms:
        return bound >= 0 if op is LE else bound == 0
    factor = gcd(*form.values())
    flipped = form[atoms[0]] < 0
    if op is EQ and bound % factor:
        return False
    bound //= factor
    if flipped:
        factor, bound = -factor, -bound - (op is LE)
    coefficients = tuple([form[atom] // factor for atom in atoms])
    data = (coefficients, bound)
    result: Bool | None = current_pool().terms.get((op, atoms, data))
    if result is None:
        lo, hi = _span(atoms, coefficients)
        if lo is not None and bound < lo:
            result = False
        elif hi is not None and (bound >= hi if op is LE else bound > hi):
            result = op is LE
        else:
            result = _make(op, atoms, data, _seed(*data), True)
    return not_(result) if flipped and op is LE else result


def le(a: Int, b: Int) -> Bool:
    if type(a) is int and type(b) is int:
        return a <= b
    if isinstance(a, Term) and isinstance(b, Term) and a.op is TEXT and b.op is TEXT:
        return bool(a.data <= b.data)
    return _compare(LE, a, b)


def lt(a: Int, b: Int) -> Bool:
    return not_(le(b, a))


def eq(a: Int, b: Int) -> Bool:
    if a == b:
        return True
    if _is_fixed(a) and isinstance(b, Term):
        a, b = b, a
    if not isinstance(a, Term):
        return False
    if _is_fixed(b):
        if a.op is TEXT and isinstance(b, Term):
            return False
        if a.op is ITE and (_is_fixed(a.args[1]) or _is_fixed(a.args[2])):
            return _select(a, b)
    return _compare(EQ, a, b)


def equation(a: Int, b: Int) -> Bool:
    """As `eq`, but always one comparison or a constant: it does not look inside an `ite`."""
    if isinstance(a, Term) and isinstance(b, Term) and a.op is TEXT and b.op is TEXT:
        return a is b
    return _compare(EQ, a, b)


# Connectives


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
            seen.update(dict.fromkeys(conjunct.args))
        else:
            seen[conjunct] = None
    if len(seen) < 2:
        return next(iter(seen), True)
    kept = []
    for term in seen:
        if term.negation in seen:
            return False
        if term.op is NOT and term.args[0].op is AND:
            parts = term.args[0].args
            if any(part.negation in seen for part in parts):
                continue
            if all(part in seen for part in parts):
                return False
        kept.append(term)
    if len(kept) == 1:
        return kept[0]
    args = tuple(sorted(kept, key=_order))
    found = current_pool().terms.get((AND, args, None))
    return _make(AND, args, None, 0, True) if found is None else found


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


# Traversal


def subterms(roots: Iterable[Scalar], skip: Callable[[Term], bool] | None = None) -> Iterator[Term]:
    """Each term under the roots once, operands first. This order is the canonical numbering."""
    seen: set[Term] = set()
    stack: list[tuple[Term | None, Iterator[Any]]] = [(None, iter(roots))]
    while stack:
        for arg in stack[-1][1]:
            if type(arg) is Term and arg not in seen and not (skip and skip(arg)):
                seen.add(arg)
                stack.append((arg, iter(arg.args)))
                break
        else:
            done = stack.pop()[0]
            if done is not None:
                yield done


def conjuncts(formula: Bool) -> list[Bool]:
    """The leaves of a nest of conjunctions."""
    found: dict[Bool, None] = {}
    seen, stack = set(), [formula]
    while stack:
        part = stack.pop()
        if isinstance(part, Term) and part.op is AND:
            if part not in seen:
                seen.add(part)
                stack.extend(reversed(part.args))
        elif part is not True:
            found[part] = None
    return list(found)


def _relation(term: Term, args: Sequence[Any]) -> Bool:
    coefficients, bound = term.data
    relate = le if term.op is LE else eq
    if coefficients == (1, -1) and bound == 0:
        return relate(args[0], args[1])
    return relate(weighted(zip(args, coefficients, strict=True)), bound)


_REBUILD: dict[Op, Callable[[Term, Sequence[Any]], Scalar]] = {
    APP: lambda term, args: app(term.data, tuple(args)),
    VAR: lambda term, _: term,
    TEXT: lambda term, _: term,
    SUM: lambda term, args: weighted(zip(args, term.data[0], strict=True), term.data[1]),
    MUL: lambda _, args: mul(*args),
    ITE: lambda _, args: ite(*args),
    DIV: lambda _, args: div(*args),
    ROUND: lambda _, args: round_div(*args),
    LE: _relation,
    EQ: _relation,
    NOT: lambda _, args: not_(*args),
    AND: lambda _, args: all_(args),
}


def rebuild(term: Term, args: Sequence[Scalar]) -> Scalar:
    """The same operation on other operands."""
    return _REBUILD[term.op](term, args)


class Substitution:
    """Simultaneous replacement of terms, with a memory of what it has rewritten.

    Where only variables are replaced, the parts of a term without them are not visited.
    """

    __slots__ = ("_done", "_untouched", "replacements")

    def __init__(self, replacements: Mapping[Term, Scalar]) -> None:
        self.replacements = replacements
        done = self._done = dict(replacements)
        self._untouched: Callable[[Term], bool] = done.__contains__
        if all(term.op is VAR for term in replacements):
            numbers = frozenset(term.data for term in replacements)
            self._untouched = lambda term: term in done or numbers.isdisjoint(term.vars)

    def __call__(self, value: Scalar) -> Any:
        if not isinstance(value, Term):
            return value
        done: dict[Any, Scalar] = self._done
        if not self._untouched(value):
            for term in subterms((value,), self._untouched):
                done[term] = _REBUILD[term.op](term, [done.get(arg, arg) for arg in term.args])
        return done.get(value, value)
