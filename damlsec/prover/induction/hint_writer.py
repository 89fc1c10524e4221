"""Hints as the bytes that `damlsec.claims.hints.read` takes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import msgpack

from certs.terms import APP, EQ, LE, SUM, TEXT, VAR, Bool, Scalar, Term
from damlsec.claims.hints import (
    MAX_LEVELS,
    PAIRING,
    ROUNDS,
    Entry,
    Hint,
    Instance,
    Invariant,
    Pairing,
    Pool,
    Rounds,
    level,
)


class OutOfScope(Exception):
    """A hint mentions a symbol that neither the goal nor an earlier hint has."""

    def __init__(self, term: Term) -> None:
        self.term = term


def _tree(pool: Pool, value: Scalar) -> Any:
    if not isinstance(value, Term):
        return value.to_bytes(value.bit_length() // 8 + 1, signed=True)
    if value in pool.numbers:
        return pool.numbers[value]
    operands: list[Scalar] = list(value.args)
    if value.op is TEXT or (value.op is APP and value.data not in pool.symbols):
        raise OutOfScope(value)
    if value.op is APP:
        operands.insert(0, pool.terms[pool.symbols[value.data]])
    elif value.op is VAR:
        operands = [depth for depth in range(MAX_LEVELS) if level(depth) is value]
    elif value.op in (SUM, LE, EQ):
        coefficients, last = value.data
        operands = [part for pair in zip(value.args, coefficients, strict=True) for part in pair]
        operands += [last if value.op is SUM else -last, 1] if last else []
    tree = (int(value.op), *[_tree(pool, operand) for operand in operands])
    pool.extend(value)
    return tree


def _entry(pool: Pool, entry: Entry | Rounds) -> list[Any]:
    if isinstance(entry, Entry):
        return [_tree(pool, part) for part in (entry.weight, *entry.key)]
    return [ROUNDS, _tree(pool, entry.count), *[_entry(pool, inner) for inner in entry.entries]]


def terms_of(hint: Hint | Entry | Rounds) -> list[Scalar]:
    """The terms that a hint, or a part of one, is written with."""
    match hint:
        case Instance(measure, position):
            return [measure] if position is None else [measure, position]
        case Invariant(holds, lo, hi):
            return [holds, lo, hi]
        case Entry(weight, key):
            return [weight, *key]
    inner = [term for entry in hint.entries for term in terms_of(entry)]
    return [hint.count, *inner] if isinstance(hint, Rounds) else inner


def _trees(pool: Pool, hint: Hint) -> list[Any]:
    if isinstance(hint, Pairing):
        trees = [PAIRING, *[_entry(pool, entry) for entry in hint.entries]]
    else:
        trees = [_tree(pool, part) for part in terms_of(hint)]
    pool.extend(hint.fact())
    return trees


def in_scope(goal: Bool, hints: Collection[Hint]) -> list[Hint]:
    """Those of the hints that can be written for this goal, one after another."""
    if not hints:
        return []
    pool, found = Pool(goal), []
    for hint in hints:
        with suppress(OutOfScope):
            _trees(pool, hint)
            found.append(hint)
    return found


def write(goal: Bool, hints: Sequence[Hint]) -> bytes:
    if not hints:
        return b""
    pool = Pool(goal)
    return bytes(msgpack.packb([_trees(pool, hint) for hint in hints]))
