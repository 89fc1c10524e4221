"""Who is told of each action, and who sees it."""

from __future__ import annotations

from damlsec.engine.core.effects import (
    Again,
    Create,
    Cycle,
    Effect,
    Effects,
    Exercise,
    Fetch,
    Lookup,
    Rollback,
    children_of,
)
from damlsec.engine.values.data import Segments
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import member
from damlsec.engine.values.sequences import flat_map


def informees(node: Effect) -> Segments:
    match node:
        case Create(contract):
            return contract.stakeholders
        case Exercise(contract):
            told = contract.stakeholders if node.consuming else contract.signatories
            return told + node.controllers + node.observers
        case Fetch(contract, authority):
            acting = flat_map(contract.observers, lambda party: when(member(party, authority), (party,)))
            return contract.signatories + acting
    return node.maintainers if isinstance(node, Lookup) else ()


def seen(effects: Effects, above: Segments = (), *, rolled_back: bool = True, most: bool = True) -> Segments:
    """Each node at any depth, as `(node, the witnesses of its parent)`.

    A node's own witnesses are those and its informees. The levels of a `Cycle` are side by side,
    so there the list is not exact: with `most` it may have too many parties, and otherwise too few.
    """

    def expand(node: Effect) -> Segments:
        if type(node) is Rollback and not rolled_back:
            return ()
        witnesses = above + informees(node)
        if type(node) is Cycle and most:
            levels = seen(node.children, rolled_back=rolled_back)
            witnesses += flat_map(levels, lambda pair: pair[1] if type(pair[0]) is Again else ())
        below = seen(children_of(node), witnesses, rolled_back=rolled_back, most=most)
        return ((node, above), *below)

    return flat_map(effects, expand)


def shown_to(node: Effect, above: Segments) -> Segments:
    """The parties to whom an action shows a contract that it uses. Those with no stake are divulgees."""
    return above + node.observers if type(node) is Exercise else above if type(node) is Fetch else ()
