"""The terms that a symbolic value is made of."""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import Term
from damlsec.engine.values.data import Lazy, Node, Value
from damlsec.engine.values.rewriting import parts


def terms_in(value: Value) -> Iterator[Term]:
    """The outermost ones."""
    if isinstance(value, Term):
        yield value
    elif type(value) is tuple:
        for item in value:
            yield from terms_in(item)
    elif isinstance(value, Node) and type(value) is not Lazy:
        yield from terms_in(parts(value))
