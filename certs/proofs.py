"""Proof steps, their bytes and their limits. docs/calculus.md specifies the encoding."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import msgpack

from certs import terms
from certs.errors import Rejected
from certs.terms import AND, APP, DIV, EQ, ITE, LE, MUL, ROUND, SUM, Bool, Int, Scalar, Term

MAX_BYTES = 8 << 20
MAX_STEPS = 500_000
MAX_TERMS = 200_000
MAX_INTEGER_BITS = 4096
WORK_PER_BYTE = 64
MIN_WORK = 1 << 20
MAX_WORK = 1 << 25


class Rule(IntEnum):
    GIVEN = 0
    RESOLVE = 1
    CONJUNCT = 2
    CONJUNCTION = 3
    CONGRUENCE = 4
    LINEAR = 5
    TRICHOTOMY = 6
    SELECT = 7
    TEXT_ORDER = 8
    QUOTIENT = 9
    DISTRIBUTE = 10
    PRODUCT = 11
    SCALE = 12


class Step(NamedTuple):
    """A rule, the numbers of the earlier steps that it uses, and the terms that it is about."""

    rule: Rule
    premises: Sequence[int]
    operands: Sequence[Scalar]


def require(holds: bool, complaint: str) -> None:
    if not holds:
        raise Rejected(complaint)


# Sorts. Operands come from `Reader`, so each is a term or an exact `int`.


def formula(operand: Scalar) -> Term:
    if isinstance(operand, Term) and operand.is_bool:
        return operand
    raise Rejected("an operand is not a formula")


def integer(operand: Scalar) -> Int:
    if type(operand) is int or (isinstance(operand, Term) and not operand.is_bool):
        return operand
    raise Rejected("an operand is not an integer")


def constant(operand: Scalar) -> int:
    if type(operand) is int:
        return operand
    raise Rejected("an operand is not a constant")


def built_by(operand: Scalar, *ops: terms.Op) -> Term:
    if isinstance(operand, Term) and operand.op in ops:
        return operand
    raise Rejected(f"an operand is not {' or '.join(op.name for op in ops)}")


def exactly(count: int, operands: Sequence[Scalar]) -> Sequence[Scalar]:
    require(len(operands) == count, "wrong number of operands")
    return operands


def pairs(operands: Sequence[Scalar]) -> Iterator[tuple[Scalar, Scalar]]:
    require(len(operands) % 2 == 0, "operands do not come in pairs")
    return zip(operands[::2], operands[1::2], strict=True)


# Terms that a proof adds to those of its condition. It can add no symbol.


def _weighted(operands: Sequence[Scalar]) -> Int:
    return terms.weighted([(integer(value), constant(factor)) for value, factor in pairs(operands)])


def _application(operands: Sequence[Scalar]) -> Term:
    require(len(operands) > 0, "wrong number of operands")
    like = built_by(operands[0], APP)
    return terms.app(like.data, tuple(map(integer, exactly(len(like.args), operands[1:]))))


def _selection(operands: Sequence[Scalar]) -> Int:
    condition, a, b = exactly(3, operands)
    return terms.ite(formula(condition), integer(a), integer(b))


_BUILDERS: dict[int, Callable[[Sequence[Scalar]], Scalar]] = {
    APP: _application,
    SUM: _weighted,
    MUL: lambda operands: terms.mul(*map(integer, exactly(2, operands))),
    ITE: _selection,
    DIV: lambda operands: terms.div(*map(integer, exactly(2, operands))),
    ROUND: lambda operands: terms.round_div(*map(integer, exactly(2, operands))),
    LE: lambda operands: terms.le(_weighted(operands), 0),
    EQ: lambda operands: terms.equation(_weighted(operands), 0),
    AND: lambda operands: terms.all_(map(formula, operands)),
}


def _array(value: Any, limit: int, what: str) -> tuple[Any, ...]:
    if type(value) is not tuple:
        raise Rejected(f"the {what} are not an array")
    if len(value) > limit:
        raise Rejected(f"more than {limit} {what}")
    return value


def _index(value: Any, size: int, what: str) -> int:
    if type(value) is int and 0 <= value < size:
        return value
    raise Rejected(f"no such {what}")


class Reader:
    """The steps of an untrusted proof, and the work that checking them may still take."""

    def __init__(self, condition: Bool, data: bytes) -> None:
        require(len(data) <= MAX_BYTES, f"the proof is over {MAX_BYTES} bytes")
        try:
            added, self._steps = msgpack.unpackb(data, use_list=False, max_map_len=0)
        except (ValueError, TypeError, OverflowError, msgpack.UnpackException) as error:
            raise Rejected("the proof is not readable") from error
        self._terms = list(terms.subterms((condition,)))
        self._work = min(MAX_WORK, MIN_WORK + WORK_PER_BYTE * (len(data) + len(self._terms)))
        for entry in _array(added, MAX_TERMS, "terms"):
            self._add(_array(entry, MAX_BYTES, "parts of a term"))

    def spend(self, work: int) -> None:
        """A short step can name a long term or clause, so size alone does not bound the time."""
        self._work -= work
        if self._work < 0:
            raise Rejected("the proof takes too much work for its size")

    def _add(self, entry: tuple[Any, ...]) -> None:
        require(len(entry) > 0 and type(entry[0]) is int and entry[0] in _BUILDERS, "no such kind of term")
        term = _BUILDERS[entry[0]](self._operands(entry[1:]))
        if not isinstance(term, Term):
            raise Rejected("an added term is a constant")
        numbers = (*term.data[0], term.lo, term.hi, term.data[1]) if term.op is SUM else (term.lo, term.hi)
        require(all(n is None or n.bit_length() <= MAX_INTEGER_BITS for n in numbers), "a term is too large")
        self._terms.append(term)

    def _operands(self, values: Sequence[Any]) -> list[Scalar]:
        found: list[Scalar] = []
        known, work = self._terms, 0
        for value in values:
            if type(value) is int and -len(known) <= value < len(known):
                term = known[value] if value >= 0 else terms.not_(formula(known[~value]))
                assert isinstance(term, Term)
                work += len((term.args[0] if term.op is terms.NOT else term).args)
                found.append(term)
            elif type(value) is bytes and 8 * len(value) <= MAX_INTEGER_BITS:
                found.append(int.from_bytes(value, signed=True))
            else:
                raise Rejected(f"an operand is neither a term nor an integer of {MAX_INTEGER_BITS} bits")
        self.spend(work)
        return found

    def __iter__(self) -> Iterator[Step]:
        rules = list(Rule)
        for number, entry in enumerate(_array(self._steps, MAX_STEPS, "steps")):
            require(type(entry) is tuple and len(entry) >= 2, "a step is malformed")
            yield Step(
                rules[_index(entry[0], len(rules), "rule")],
                [_index(premise, number, "premise") for premise in _array(entry[1], MAX_STEPS, "premises")],
                self._operands(entry[2:]),
            )


def _recipe(term: Term, numbered: dict[Term, int]) -> Sequence[Scalar]:
    """The operands from which `_BUILDERS` makes the term again."""
    if term.op in (SUM, LE, EQ):
        coefficients, last = term.data
        parts = [part for pair in zip(term.args, coefficients, strict=True) for part in pair]
        return [*parts, last if term.op is SUM else -last, 1] if last else parts
    if term.op is APP:
        return [next(known for known in numbered if known.data is term.data), *term.args]
    return term.args


def encode(condition: Bool, steps: Sequence[Step]) -> bytes:
    numbered = {term: number for number, term in enumerate(terms.subterms((condition,)))}
    added: list[list[int | bytes]] = []

    def reference(operand: Scalar) -> int | bytes:
        if not isinstance(operand, Term):
            return operand.to_bytes(operand.bit_length() // 8 + 1, signed=True)
        if operand not in numbered:
            for term in terms.subterms((operand,), numbered.__contains__):
                if term.op is not terms.NOT:
                    added.append([int(term.op), *map(known, _recipe(term, numbered))])
                    numbered[term] = len(numbered)
        return known(operand)

    def known(operand: Scalar) -> int | bytes:
        if not isinstance(operand, Term):
            return reference(operand)
        return numbered[operand] if operand in numbered else ~numbered[operand.args[0]]

    written = [[int(step.rule), step.premises, *map(reference, step.operands)] for step in steps]
    return bytes(msgpack.packb([added, written]))
