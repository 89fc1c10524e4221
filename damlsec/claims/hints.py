"""Hints: which facts about a goal's sums, searches and recurrences its proof may use.

A hint only chooses. The facts are written here, and each is true whatever the goal's symbols
mean, so a bad hint can lose a proof but cannot make one. In particular, an invariant is never
assumed: it adds that, if it fails, there is a first round at which it does.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import msgpack

from certs.errors import Rejected
from certs.pools import pool_cache
from certs.proofs import MAX_INTEGER_BITS, formula, integer, require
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
    VAR,
    Bool,
    Int,
    Scalar,
    Symbol,
    Term,
    add,
    all_,
    and_,
    app,
    div,
    equation,
    implies,
    ite,
    le,
    lt,
    mul,
    not_,
    round_div,
    sub,
    subterms,
    variable,
    weighted,
)
from damlsec.engine.values import measures
from damlsec.engine.values.data import Repeat, Segments, Value
from damlsec.engine.values.maps import has_duplicate
from damlsec.engine.values.measures import Kind
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.rewriting import free_variables
from damlsec.engine.values.sequences import all_of, any_of, flat_map, total_of

MAX_HINTS = 5_000
MAX_NODES = 100_000
MAX_DEPTH = 300
MAX_DEGREE = 64
MAX_WORK = 5_000_000
MAX_CONDITION_TERMS = 2_000_000
MAX_ENTRIES = 32
MAX_LEVELS = 3
PAIRING, ROUNDS = "pairing", "rounds"
"""The first item of a pairing as it is written, and of its `Rounds`."""
_WORK_TO_COMPARE = 16
_SEARCHES = (Kind.ANY, Kind.FIRST, Kind.LAST)


@dataclass(frozen=True, slots=True)
class Instance:
    """A measure's definition at one index, or with None what it says outright."""

    measure: Term
    position: Int | None

    def fact(self) -> Bool:
        return measures.facts(self.measure, self.position)


@dataclass(frozen=True, slots=True)
class Invariant:
    """That `holds` is true for each `lo <= round <= hi`, where `round` is the variable ROUND_NUMBER."""

    holds: Term
    lo: Int
    hi: Int

    def first_failure(self) -> Term:
        return measures.search(Kind.FIRST, round_number(), self.lo, add(self.hi, 1), not_(self.holds))

    def fact(self) -> Bool:
        """The definition of the first round that fails: outright, at the round before it, and at the last."""
        first = self.first_failure()
        return all_([measures.facts(first, place) for place in (None, sub(first, 1), self.hi)])


@dataclass(frozen=True, slots=True)
class Entry:
    weight: Int
    key: tuple[Int, ...]


@dataclass(frozen=True, slots=True)
class Rounds:
    """Some entries for each `0 <= i < count`. Inside n other `Rounds`, `i` is the variable `level(n)`."""

    count: Term
    entries: tuple[Entry | Rounds, ...]


@dataclass(frozen=True, slots=True)
class Pairing:
    """That the weights of some entries add up to at most 0, if each positive one is outweighed by a
    negative one with its key, and no two positive ones have the same key."""

    entries: tuple[Entry | Rounds, ...]

    def total(self) -> Int:
        return total_of(_segments(self.entries), lambda entry: entry[0])

    def fact(self) -> Bool:
        return implies(self.pairs_off(), le(self.total(), 0))

    def pairs_off(self) -> Bool:
        entries = _segments(self.entries)
        gains = flat_map(entries, lambda entry: when(lt(0, entry[0]), (entry,)))

        def is_outweighed(gain: tuple[Int, Value]) -> Bool:
            return any_of(entries, lambda loss: and_(equal(gain[1], loss[1]), le(add(gain[0], loss[0]), 0)))

        shares_key = has_duplicate(gains, lambda a, b: equal(a[1], b[1]))
        return and_(all_of(gains, is_outweighed), not_(shares_key))


def _segments(entries: Sequence[Entry | Rounds], depth: int = 0) -> Segments:
    return tuple(
        [
            (each.weight, each.key)
            if isinstance(each, Entry)
            else Repeat(level(depth), 0, _at_least_0(each.count), _segments(each.entries, depth + 1))
            for each in entries
        ]
    )


def _at_least_0(count: Int) -> Int:
    return ite(le(0, count), count, 0)


Hint: TypeAlias = Instance | Invariant | Pairing


def level(depth: int) -> Term:
    """The index of a pairing's `Rounds`. Nothing else binds a variable with this number."""
    return variable(number=2**41 + depth)


def round_number() -> Term:
    """The one variable that an invariant may mention. No measure uses this number."""
    return variable(number=-(2**40))


class Pool:
    """The terms that hints can refer to by number: those of the goal and of the facts so far."""

    def __init__(self, goal: Bool) -> None:
        self.terms: list[Term] = []
        self.numbers: dict[Term, int] = {}
        self.symbols: dict[Symbol, int] = {}
        self.extend(goal)

    def extend(self, value: Scalar) -> None:
        pending = [value]
        while pending:
            for term in subterms((pending.pop(),), self.numbers.__contains__):
                self.numbers[term] = len(self.terms)
                self.terms.append(term)
                if term.op is APP and term.data not in self.symbols:
                    self.symbols[term.data] = self.numbers[term]
                    pending.extend(_related(term))
        require(len(self.terms) <= MAX_CONDITION_TERMS, "the hints make the condition too large")


def _related(term: Term) -> list[Scalar]:
    """Terms with the symbols that a measure's facts can bring in."""
    meaning = measures.definition(term)
    if meaning is None:
        return []
    if meaning.kind in _SEARCHES:
        return [*meaning.bodies, *[measures.sibling(term, kind) for kind in _SEARCHES]]
    return [*meaning.bodies, *measures.states_at(term, term.args[0])]


# A hint is written as a tree. A number is a term of the pool, bytes are an integer, and an array
# is an operation and its operands. Each operation's result joins the pool, so trees stay small.


def _weighted(operands: Sequence[Scalar]) -> Int:
    factors = operands[1::2]
    require(len(operands) % 2 == 0 and all(type(f) is int for f in factors), "a hint has a malformed sum")
    return weighted(zip(map(integer, operands[::2]), factors, strict=True))  # type: ignore[arg-type]


def _application(operands: Sequence[Scalar]) -> Scalar:
    like, *args = operands
    require(
        isinstance(like, Term) and like.op is APP and len(like.args) == len(args), "a hint misuses a symbol"
    )
    return app(like.data, tuple(map(integer, args)))  # type: ignore[union-attr]


def _variable(operands: Sequence[Scalar]) -> Term:
    if not operands:
        return round_number()
    (depth,) = operands
    require(type(depth) is int and 0 <= depth < MAX_LEVELS, "a hint mentions a variable out of scope")
    return level(depth)  # type: ignore[arg-type]


_OPERATIONS: dict[int, Callable[[Sequence[Scalar]], Scalar]] = {
    APP: _application,
    VAR: _variable,
    SUM: _weighted,
    MUL: lambda operands: mul(*map(integer, operands)),
    ITE: lambda operands: ite(formula(operands[0]), *map(integer, operands[1:])),
    DIV: lambda operands: div(*map(integer, operands)),
    ROUND: lambda operands: round_div(*map(integer, operands)),
    LE: lambda operands: le(_weighted(operands), 0),
    EQ: lambda operands: equation(_weighted(operands), 0),
    NOT: lambda operands: not_(*map(formula, operands)),
    AND: lambda operands: all_(map(formula, operands)),
}


def _numbers(value: Scalar) -> Sequence[int | None]:
    if not isinstance(value, Term):
        return (value,)
    return (value.lo, value.hi, *((*value.data[0], value.data[1]) if value.op in (SUM, LE, EQ) else ()))


@pool_cache
def _weight(bodies: tuple[Scalar, ...]) -> int:
    """The work of putting numbers in place of the variables. A high power of one would be a huge number."""
    degrees, work = dict[Scalar, int](), 0
    for term in subterms(bodies, lambda term: not term.vars):
        work += 1 + len(term.args)
        inner = [degrees.get(arg, 1) for arg in term.args]
        degrees[term] = sum(inner) if term.op is MUL else max(inner, default=1)
        require(degrees[term] <= MAX_DEGREE, "a hint is too large")
    return work


class _Reader:
    def __init__(self, goal: Bool) -> None:
        self.pool, self._nodes, self._work = Pool(goal), 0, 0

    def _spend(self, work: int) -> None:
        """Count work apart from the hints' size, since a short hint can name a large term."""
        self._work += work
        require(self._work <= MAX_WORK, "the hints take too much work")

    def value(self, tree: Any, depth: int = 0) -> Scalar:
        self._nodes += 1
        require(self._nodes <= MAX_NODES and depth < MAX_DEPTH, "the hints are too large")
        found: Scalar
        if type(tree) is bytes and 8 * len(tree) <= MAX_INTEGER_BITS:
            return int.from_bytes(tree, signed=True)
        if type(tree) is int and 0 <= tree < len(self.pool.terms):
            found = self.pool.terms[tree]
        else:
            require(type(tree) is tuple and len(tree) > 0 and type(tree[0]) is int, "a hint is malformed")
            found = _OPERATIONS[tree[0]]([self.value(operand, depth + 1) for operand in tree[1:]])
            self.pool.extend(found)
        numbers = _numbers(found)
        self._spend(len(numbers) + len(getattr(found, "args", ())))
        require(all(n is None or n.bit_length() <= MAX_INTEGER_BITS for n in numbers), "a hint is too large")
        return found

    def weigh(self, bodies: Sequence[Scalar]) -> None:
        self._spend(_weight(tuple(bodies)))

    def _entry(self, tree: Any, depth: int, terms: list[Int], widths: list[int]) -> Entry | Rounds:
        """`terms` gathers those of all the entries, and `widths` the length of each one's key."""
        require(type(tree) is tuple and len(tree) > 1 and len(widths) < MAX_ENTRIES, "a hint is malformed")
        is_rounds = tree[0] == ROUNDS
        parts = tree[1:2] if is_rounds else tree
        head, *key = [integer(self.value(part)) for part in parts]
        in_scope = {level(outer).data for outer in range(depth)}
        require(free_variables((head, *key)) <= in_scope, "a hint mentions a variable out of scope")
        terms += [head, *key]
        if not is_rounds:
            widths.append(len(key))
            return Entry(head, tuple(key))
        require(depth < MAX_LEVELS and len(tree) > 2, "a hint is malformed")
        require(isinstance(head, Term) and isinstance(_at_least_0(head), Term), "a hint has constant rounds")
        assert isinstance(head, Term)
        return Rounds(head, tuple([self._entry(inner, depth + 1, terms, widths) for inner in tree[2:]]))

    def _pairing(self, trees: Sequence[Any]) -> Pairing:
        """Its fact compares each entry with each, so each entry costs the work of them all."""
        terms, widths = list[Int](), list[int]()
        entries = tuple([self._entry(tree, 0, terms, widths) for tree in trees])
        require(len(set(widths)) == 1, "a hint has keys of different lengths")
        for _ in range(len(widths) * _WORK_TO_COMPARE):
            self._spend(len(terms))
            self.weigh(terms)
        return Pairing(entries)

    def hint(self, tree: Any) -> Hint:
        if type(tree) is tuple and tree[:1] == (PAIRING,):
            return self._pairing(tree[1:])
        require(type(tree) is tuple and 1 <= len(tree) <= 3, "a hint is malformed")
        head, *bounds = [self.value(part) for part in tree]
        require(
            not any(isinstance(b, Term) and b.vars for b in bounds), "a hint mentions a variable out of scope"
        )
        require(isinstance(head, Term), "a hint is malformed")
        assert isinstance(head, Term)
        if len(bounds) == 2:
            require(head.vars <= round_number().vars, "an invariant mentions a variable out of scope")
            self.weigh((head,))
            return Invariant(formula(head), integer(bounds[0]), integer(bounds[1]))
        meaning = measures.definition(head)
        if meaning is None or head.vars:
            raise Rejected("a hint is not about a measure")
        self.weigh(meaning.bodies)
        return Instance(head, integer(bounds[0]) if bounds else None)


def read(goal: Bool, data: bytes) -> tuple[list[Hint], Bool]:
    """The hints, and the condition that they make of the goal."""
    if not data:
        return [], goal
    reader, hints, facts = _Reader(goal), [], []
    try:
        for tree in msgpack.unpackb(data, use_list=False, max_map_len=0, max_array_len=MAX_HINTS):
            hints.append(reader.hint(tree))
            facts.append(hints[-1].fact())
            reader.pool.extend(facts[-1])
    except (LookupError, TypeError, ValueError, msgpack.UnpackException) as error:
        raise Rejected("a hint is malformed") from error
    return hints, implies(all_(facts), goal)
