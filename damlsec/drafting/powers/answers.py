"""Candidates for what a choice returns, which other packages may act on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from damlsec.claims.specs.core import is_library
from damlsec.claims.specs.types import UNIT
from damlsec.drafting.powers.scene import TOP, Scene
from damlsec.drafting.spelling.text import CannotSay, Level, label
from damlsec.engine.values.data import Map, Record, Value
from damlsec.lf.syntax import TCon, Type


def _parts(scene: Scene, path: str, value: Value, type_: Type) -> Iterator[str]:
    if type(value) is Record and isinstance(type_, TCon) and not is_library(type_, "DA.Set.Types:Set"):
        for (name, member), part in zip(scene.world.members(type_), value.fields, strict=False):
            with suppress(CannotSay):
                yield from _parts(scene, f"{path}.{label(name)}", part, member)
        return
    is_blank = type_ == UNIT or (type(value) is Map and not value.writes)
    words = None if is_blank else scene.spell(value, type_, TOP)
    if words is not None:
        yield f"{path} == {words.at(Level.SUM)}"


def answers(scene: Scene) -> list[str]:
    """One for each field of the result. The ids of new contracts and empty maps tell a reader nothing."""
    summary = scene.summary
    parts = _parts(scene, "result", summary.result, scene.world.choice(summary.entry).result_type)
    return list(map(scene.speller.places.with_positions, parts))
