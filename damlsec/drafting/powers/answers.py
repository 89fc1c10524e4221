"""Candidates for what a choice returns, which other packages may act on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from damlsec.claims.specs.core import is_library
from damlsec.claims.specs.types import UNIT
from damlsec.drafting.powers.scene import TOP
from damlsec.drafting.powers.writes import Writes
from damlsec.drafting.spelling.text import CannotSay, Level, label
from damlsec.engine.values.data import ContractId, Map, Record, Value
from damlsec.lf.syntax import TCon, Type


def _parts(writes: Writes, path: str, value: Value, type_: Type) -> Iterator[str]:
    scene = writes.scene
    if type(value) is Record and isinstance(type_, TCon) and not is_library(type_, "DA.Set.Types:Set"):
        for (name, member), part in zip(scene.world.members(type_), value.fields, strict=False):
            with suppress(CannotSay):
                yield from _parts(writes, f"{path}.{label(name)}", part, member)
        return
    if type(value) is ContractId and isinstance(value.id, int):
        # `allMade` holds in whichever order a later version creates them.
        new = [each for each in writes.all if each.is_made and each.id == value.id]
        yield from (f"{path} in allMade({writes.told_apart(each)})" for each in new[:1])
        return
    is_blank = type_ == UNIT or (type(value) is Map and not value.writes)
    words = None if is_blank else scene.spell(value, type_, TOP)
    if words is not None:
        yield f"{path} == {words.at(Level.SUM)}"


def answers(writes: Writes) -> list[str]:
    """One for each field of the result. An empty map tells a reader nothing."""
    scene, summary = writes.scene, writes.scene.summary
    parts = _parts(writes, "result", summary.result, scene.world.choice(summary.entry).result_type)
    return list(map(scene.speller.places.with_positions, parts))
