"""That no run creates a contract twice, or consumes one twice.

A round of a loop does not know what the other rounds did, so a summary allows both.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count

from certs.terms import Bool, Int, all_, app, eq, implies, symbol
from damlsec.engine.core.effects import Create, Exercise
from damlsec.engine.values import measures
from damlsec.engine.values.data import Erased, Repeat, Segments, When
from damlsec.engine.values.fresh import index
from damlsec.engine.values.rewriting import body_at
from damlsec.engine.values.sequences import flat_map, has_repeat

_DEEDS: dict[str, Callable[[Erased], bool]] = {
    "creation": lambda node: type(node) is Create,
    "consumption": lambda node: type(node) is Exercise and node.consuming,
}


def _has_one_place(ids: Segments, deed: str, sites: Iterator[int], rounds: tuple[Int, ...] = ()) -> Bool:
    """That where an id stands in the sequence is a function of the id. So no two are equal.

    The place is the number of the item as it is written, and the round of each loop around it.
    """
    parts = []
    for item in ids:
        if type(item) is When:
            parts.append(implies(item.guard, _has_one_place(item.items, deed, sites, rounds)))
        elif type(item) is Repeat:
            with index() as i:
                each = _has_one_place(body_at(item, i), deed, sites, (*rounds, i))
            parts.append(measures.forall(i, item.lo, item.hi, each))
        else:
            for level, place in enumerate((next(sites), *rounds)):
                parts.append(eq(app(symbol(f"place {level} of {deed}", 1), (item,)), place))
    return all_(parts)


def _ids(actions: Segments, is_wanted: Callable[[Erased], bool]) -> Segments:
    return flat_map(actions, lambda node: (node.contract.id.id,) if is_wanted(node) else ())


def each_once(actions: Segments) -> Bool:
    """What holds of the ids in the actions of any run that succeeds, those rolled back aside."""
    lists = {deed: _ids(actions, is_wanted) for deed, is_wanted in _DEEDS.items()}
    return all_([_has_one_place(ids, deed, count()) for deed, ids in lists.items() if has_repeat(ids)])
