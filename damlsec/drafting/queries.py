"""Small questions about parties, contracts and actions, which the drafter and the detectors share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from certs.pools import pool_cache
from certs.terms import Bool, any_, eq, not_
from damlsec.engine.core.effects import Contract, Exercise
from damlsec.engine.values.data import Repeat, Segments
from damlsec.engine.values.merging import as_set, slots, when
from damlsec.engine.values.ordering import member
from damlsec.engine.values.sequences import any_of, flat_map


def keep(items: Segments, holds: Callable[[Any], Bool]) -> Segments:
    return flat_map(items, lambda item: when(holds(item), (item,)))


@pool_cache
def _distinct(parties: Segments) -> Segments | None:
    """The same set, with each party written once. None if it has a repeat."""
    guards: dict[Any, list[Bool]] = {}
    for guard, party in slots(as_set(parties)):
        if type(party) is Repeat:
            return None
        guards.setdefault(party, []).append(guard)
    return tuple([item for party, each in guards.items() for item in when(any_(each), (party,))])


_remembered_member = pool_cache(member)


def _among(parties: Segments) -> Callable[[Any], Bool]:
    """A large choice names the same few parties in hundreds of contracts, and is asked of them often."""
    distinct = _distinct(parties)
    if distinct is None:
        return lambda party: member(party, parties)
    return lambda party: _remembered_member(party, distinct)


def overlap(a: Segments, b: Segments) -> Bool:
    return any_of(_distinct(a) or a, _among(b))


def apart(a: Segments, b: Segments) -> Bool:
    return not_(overlap(a, b))


def without(a: Segments, b: Segments) -> Segments:
    is_among = _among(b)
    return keep(a, lambda party: not_(is_among(party)))


def same(a: Contract, b: Contract) -> Bool:
    return eq(a.id.id, b.id.id)


def is_consuming(node: Any) -> bool:
    return type(node) is Exercise and node.consuming
