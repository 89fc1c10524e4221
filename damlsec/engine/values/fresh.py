"""Fresh symbols, for values that the evaluator does not compute.

Inside a loop a fresh value may differ in each round, so it is a function of the open indices.
Names come from a counter within a named scope: they repeat from run to run.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from certs.pools import owned
from certs.terms import Int, Term, variable
from damlsec.engine.values.origins import Origin, Source


@dataclass(slots=True)
class _Supply:
    prefix: str = ""
    used: int = 0
    indices: list[Term] = field(default_factory=list)


_FIRST_SCRATCH = 1 << 40


def _scopes() -> list[_Supply]:
    """The scopes of names that are open, the innermost last. Each pool owns such a list."""
    return [_Supply()]


@contextmanager
def naming(prefix: str, *indices: Term) -> Iterator[None]:
    """Start a scope of names. Two scopes whose terms may meet need different prefixes."""
    scopes = owned(_scopes)
    scopes.append(_Supply(prefix, 0, list(indices)))
    try:
        yield
    finally:
        scopes.pop()


@contextmanager
def index() -> Iterator[Term]:
    """Open a bound variable."""
    indices = owned(_scopes)[-1].indices
    indices.append(variable())
    try:
        yield indices[-1]
    finally:
        indices.pop()


@contextmanager
def scratch_index() -> Iterator[Term]:
    """Open a bound variable for building a term.

    No run binds such a variable, so the same few serve again and again, and terms are shared.
    """
    scopes = owned(_scopes)
    indices = scopes[-1].indices
    indices.append(variable(number=_FIRST_SCRATCH + sum([len(supply.indices) for supply in scopes])))
    try:
        yield indices[-1]
    finally:
        indices.pop()


def open_indices() -> tuple[Int, ...]:
    return tuple(owned(_scopes)[-1].indices)


def fresh_origin(hint: str) -> Origin:
    supply = owned(_scopes)[-1]
    supply.used += 1
    return Origin(Source.FRESH, hint, f"{supply.prefix}{supply.used}")


def fresh(hint: str, *, is_bool: bool = False, lo: int | None = None, hi: int | None = None) -> Term:
    return fresh_origin(hint).term(open_indices(), is_bool=is_bool, lo=lo, hi=hi)
