"""Changing the terms or the contract ids throughout a value."""

from __future__ import annotations

from collections.abc import Callable

from certs.terms import Int, Scalar, Term
from damlsec.engine.values import maps
from damlsec.engine.values.data import ContractId, Erased, Lazy, Map, Node
from damlsec.engine.values.rewriting import parts


def changed(value: Erased, on_term: Callable[[Term], Scalar], on_id: Callable[[Int], Int]) -> Erased:
    """`on_id` is given the whole of each id, and `on_term` every other term."""

    def walk(part: Erased) -> Erased:
        match part:
            case Term():
                return on_term(part)
            case ContractId():
                return ContractId(on_id(part.id))
            case Lazy():
                return part.derived(lambda: walk(part.force()), part.free, (part,))
            case Map(ranks=list()):
                return maps.from_pairs([walk(entry) for entry in maps.entries(part)])
            case Node():
                return type(part)(*map(walk, parts(part)))
        return tuple(map(walk, part)) if type(part) is tuple else part

    return walk(value)


def with_ids(value: Erased, on_id: Callable[[Int], Int]) -> Erased:
    return changed(value, lambda term: term, on_id)
