"""The part of a formula that decides its value in a model."""

from __future__ import annotations

from collections.abc import Iterable

from certs.terms import AND, ITE, Scalar, Term
from damlsec.prover.smt.models import Model


def justify(model: Model, roots: Iterable[Scalar], found: dict[Term, None] | None = None) -> dict[Term, None]:
    """A false conjunction needs one false part, and an `ite` one arm. Adds to `found`, if given."""
    found = {} if found is None else found
    stack = [root for root in roots if isinstance(root, Term)][::-1]
    while stack:
        term = stack.pop()
        if term in found:
            continue
        found[term] = None
        args = term.args
        if term.op is AND and not model(term):
            false = [arg for arg in args if not model(arg)]
            args = (next((arg for arg in false if arg in found), false[0]),)
        elif term.op is ITE:
            args = args[0], args[1 if model(args[0]) else 2]
        stack.extend([arg for arg in args if type(arg) is Term])
    return found
