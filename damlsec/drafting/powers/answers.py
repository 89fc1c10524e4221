"""Candidates for what a choice returns, which other packages may act on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from certs.terms import ITE, Int, Term
from damlsec.claims.specs.core import is_library
from damlsec.claims.specs.types import UNIT
from damlsec.drafting.powers.scene import TOP
from damlsec.drafting.powers.writes import Writes
from damlsec.drafting.spelling.text import CannotSay, Level, Text, label
from damlsec.engine.values.data import ContractId, Map, Record, Value
from damlsec.lf.syntax import TCon, Type


def _is_new(id_: Int) -> bool:
    """Whether some branch gives the id of a contract that the run creates."""
    if isinstance(id_, Term):
        return id_.op is ITE and any(_is_new(arm) for arm in id_.args[1:])
    return True


def _which(writes: Writes, path: str, id_: Int, type_: Type) -> Text:
    """`allMade` holds in whichever order a later version creates them."""
    speller = writes.scene.speller
    if not _is_new(id_):
        return Text(f"({path} == {speller.scalar(id_, type_, ()).at(Level.SUM)})")
    if isinstance(id_, Term):
        test, then, otherwise = id_.args
        return speller.choose(
            test,
            lambda: _which(writes, path, then, type_),
            lambda: _which(writes, path, otherwise, type_),
            (),
        )
    for each in writes.all:
        if each.is_made and each.id == id_:
            return Text(f"{path} in allMade({writes.told_apart(each)})")
    raise CannotSay


def _parts(writes: Writes, path: str, value: Value, type_: Type) -> Iterator[str]:
    scene = writes.scene
    if type(value) is Record and isinstance(type_, TCon) and not is_library(type_, "DA.Set.Types:Set"):
        for (name, member), part in zip(scene.world.members(type_), value.fields, strict=False):
            with suppress(CannotSay):
                yield from _parts(writes, f"{path}.{label(name)}", part, member)
        return
    if type(value) is ContractId and _is_new(value.id):
        with suppress(CannotSay):
            yield _which(writes, path, value.id, type_).words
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
