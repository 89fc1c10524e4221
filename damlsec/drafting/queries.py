"""Small questions about parties, contracts and actions, which the drafter and the detectors share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from certs.terms import Bool, eq, not_
from damlsec.engine.core.effects import Contract, Exercise
from damlsec.engine.values.data import Segments
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import member
from damlsec.engine.values.sequences import any_of, flat_map


def keep(items: Segments, holds: Callable[[Any], Bool]) -> Segments:
    return flat_map(items, lambda item: when(holds(item), (item,)))


def overlap(a: Segments, b: Segments) -> Bool:
    return any_of(a, lambda party: member(party, b))


def apart(a: Segments, b: Segments) -> Bool:
    return not_(overlap(a, b))


def without(a: Segments, b: Segments) -> Segments:
    return keep(a, lambda party: not_(member(party, b)))


def same(a: Contract, b: Contract) -> Bool:
    return eq(a.id.id, b.id.id)


def is_consuming(node: Any) -> bool:
    return type(node) is Exercise and node.consuming
