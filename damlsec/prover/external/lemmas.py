"""cvc5's theory lemmas as our terms. They are only hints, so one that does not translate is dropped."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

from certs import terms
from certs.errors import Rejected
from certs.terms import Bool, Int, Symbol, Term
from checker.polynomials import expand
from damlsec.prover.external.worker import Core


class Ratio(NamedTuple):
    """cvc5 reasons about integers with rational coefficients."""

    above: Int
    below: int = 1


def _add(a: Ratio, b: Ratio, sign: int = 1) -> Ratio:
    if a.below == b.below:
        return Ratio(terms.weighted([(a.above, 1), (b.above, sign)]), a.below)
    return Ratio(terms.weighted([(a.above, b.below), (b.above, sign * a.below)]), a.below * b.below)


def _multiply(a: Ratio, b: Ratio) -> Ratio:
    return Ratio(expand(a.above, b.above), a.below * b.below)


def _whole(a: Ratio) -> Int:
    if a.below != 1:
        raise ValueError("not an integer")
    return a.above


def _excess(a: Ratio, b: Ratio) -> Int:
    return _add(a, b, -1).above


def _equal(a: Any, b: Any) -> Bool:
    return terms.equation(_excess(a, b), 0) if isinstance(a, Ratio) else terms.iff(a, b)


def _ite(condition: Bool, a: Any, b: Any) -> Ratio | Bool:
    if isinstance(a, Ratio):
        return Ratio(terms.ite(condition, _whole(a), _whole(b)))
    return terms.choose(condition, a, b)


_KINDS: dict[str, Callable[..., Ratio | Bool]] = {
    "NOT": terms.not_,
    "AND": lambda *parts: terms.all_(parts),
    "OR": lambda *parts: terms.any_(parts),
    "IMPLIES": terms.implies,
    "EQUAL": _equal,
    "ITE": _ite,
    "LEQ": lambda a, b: terms.le(_excess(a, b), 0),
    "LT": lambda a, b: terms.lt(_excess(a, b), 0),
    "GEQ": lambda a, b: terms.le(0, _excess(a, b)),
    "GT": lambda a, b: terms.lt(0, _excess(a, b)),
    "ADD": lambda *parts: reduce(_add, parts),
    "SUB": lambda a, b: _add(a, b, -1),
    "NEG": lambda a: _add(Ratio(0), a, -1),
    "MULT": lambda *parts: reduce(_multiply, parts),
    "ABS": lambda a: Ratio(terms.ite(terms.le(0, a.above), a.above, terms.mul(-1, a.above)), a.below),
    "TO_REAL": lambda a: a,
}


def _leaf(datum: Any, parts: list[Ratio], declared: Mapping[str, Symbol | Int]) -> Ratio | Bool:
    if isinstance(datum, bool):
        return datum
    if isinstance(datum, int | Fraction):
        return Ratio(datum.numerator, datum.denominator)
    meaning = declared[datum]
    if isinstance(meaning, Symbol):
        meaning = terms.app(meaning, tuple(map(_whole, parts)))
    return meaning if isinstance(meaning, Term) and meaning.is_bool else Ratio(meaning)


def translate(core: Core, declared: Mapping[str, Symbol | Int]) -> list[Bool]:
    done: dict[int, Any] = {}
    for number, (kind, datum, parts) in enumerate(core.nodes):
        with suppress(KeyError, ValueError, Rejected):
            args = [done[part] for part in parts]
            done[number] = _KINDS[kind](*args) if datum is None else _leaf(datum, args, declared)
    return list(dict.fromkeys(done[root] for root in core.lemmas if root in done))
