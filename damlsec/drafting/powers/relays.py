"""A run that hands a holding from one nested exercise to the next, taken exercise by exercise.

What is left in the end can be hard to tell, while each exercise only moves, splits or merges.
"""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import conjuncts
from damlsec.drafting.powers.scene import TOP, Site
from damlsec.drafting.powers.writes import Write, Writes
from damlsec.engine.core.effects import Create, Exercise, Rollback, children_of, is_write
from damlsec.engine.values.data import Segments


def _by_exercise(writes: Writes, effects: Segments, site: Site, own: list[Write]) -> Iterator[list[Write]]:
    """Adds to `own`, and yields a new list for each exercise that does more than archive."""
    for node, here in writes.scene.opened(effects, site):
        if type(node) is Rollback:
            continue
        group = own
        if type(node) is Exercise and node.children:
            yield (group := [])
        if isinstance(node, (Create, Exercise)) and is_write(node):
            group += writes.as_written(node, here)
        yield from _by_exercise(writes, children_of(node), here, group)


def _rank(write: Write) -> tuple[bool, int]:
    """The first holding of a kind lends it its name, and must be there whenever the others are."""
    return write.is_passing, len(conjuncts(write.site.guard))


def legs_of(writes: Writes, asset: int | None) -> list[list[Write]]:
    """The writes of one asset in each exercise. There are none if no holding is handed on, or with loops."""
    groups = list(_by_exercise(writes, writes.scene.summary.effects, TOP, []))
    legs = [[write for write in group if write.counting.asset == asset] for group in groups]
    every = [write for leg in legs for write in leg]
    if any(write.site.loops for write in every) or not any(write.is_passing for write in every):
        return []
    return [sorted(leg, key=_rank) for leg in legs if leg]
