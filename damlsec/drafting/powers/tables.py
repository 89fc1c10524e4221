"""A contract that holds a map of amounts, as holdings of one entry each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from certs.terms import Int, and_, ite, mul
from damlsec.claims.paths import Path
from damlsec.drafting.powers.scene import Site
from damlsec.drafting.powers.writes import Write, Writes, changed, is_together
from damlsec.drafting.spelling.text import CannotSay
from damlsec.engine.values import maps
from damlsec.engine.values.data import Map, Optional, Value, units
from damlsec.engine.values.merging import slots


@dataclass(frozen=True, eq=False)
class _Entry(Write):
    held: Int = 0

    @property
    def amount(self) -> Int:
        return self.held


def _held(found: Optional) -> Int:
    if found.value is None:
        return 0
    return ite(found.present, units(found.value), 0)


def _entry(old: Write, key: Value, found: Optional, site: Site, *, is_made: bool) -> Write:
    counting = old.counting
    assert counting.key_slot is not None
    slots_: Mapping[Path, Value] = {**old.slots, counting.key_slot: key}
    held = mul(_held(found), 10 ** (counting.scale - counting.own_scale))
    return _Entry(counting, old.id, slots_, site, is_made, held)


def entry_changes(writes: Writes, own: Sequence[Write]) -> list[Write]:
    """What each write to the map takes and gives, and the asset's other holdings.

    Raises `CannotSay` unless one contract is replaced by the same with some writes on top of its map.
    """
    tables = [write for write in own if write.counting.table is not None]
    if (
        len(tables) != 2
        or tables[0].is_made
        or not tables[1].is_made
        or tables[0].counting is not tables[1].counting
    ):
        raise CannotSay
    old, new = tables
    counting, table = old.counting, old.counting.table or ()
    if changed(writes, old, new, counting.kind_slots[:-1]) or not is_together(
        old.site, new.site, writes.scene
    ):
        raise CannotSay
    log, taken, given = new.slots[table].writes, [], []
    while len(log) > len(old.slots[table].writes):
        first, log = slots(log[:1]), log[1:]
        if len(first) != 1 or type(first[0][1]) is not tuple:
            raise CannotSay
        guard, (key, value) = first[0]
        site = Site(new.site.loops, and_(new.site.guard, guard))
        taken.append(_entry(old, key, maps.lookup(Map(log), key), site, is_made=False))
        given.append(_entry(old, key, value, site, is_made=True))
    return [*taken, *given, *[write for write in own if write.counting.table is None]]
