"""That a power says for itself which template each id that it follows is of.

The package declares a type for each id, but a later version may declare another that has the same fields.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from damlsec.claims.specs.core import Core
from damlsec.claims.specs.following import is_self
from damlsec.claims.specs.types import args
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import World
from spec_lang.syntax import Node

_Place: TypeAlias = tuple[object, ...]
"""Where ids lie, whichever item of a list or content of an Optional each is."""
_ROOTS = ("this", "arg", "result", "created", "stored", "view", "variable")
_STEPS = ("field", "content", "payload", "keys")
_GIVING = {
    "flat": slice(1, 2),
    "when": slice(1, 2),
    "case": slice(1, None, 2),
    "lookup": slice(1),
    "item at": slice(1),
}
"""The operands that the value comes from, where that is not all of them."""


class Followed(NamedTuple):
    """An id and its declared template. `node` is the id if that `is_written`, and otherwise leads to it."""

    id: Core
    declared: Name
    node: Node
    is_written: bool


class NamedIds:
    """The ids that one power follows, and those whose template it names."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._followed: list[Followed] = []
        self._named: set[tuple[_Place, str]] = set()
        self._known: dict[Core, frozenset[_Place]] = {}

    def _places(self, core: Core) -> frozenset[_Place]:
        """Of the ids that a value may hold, where the package gives them their type."""
        if core not in self._known:
            self._known[core] = frozenset(self._find_places(core))
        return self._known[core]

    def _find_places(self, core: Core) -> list[_Place]:
        if core.is_named or is_self(core) or core.op in ("consumed", "new id"):
            return []
        if core.source is not None:
            return list(self._places(core.source))
        if core.op in _ROOTS:
            return [(core.op, core.data)]
        step = (core.data if core.op != "keys" else core.op,) if core.op in _STEPS else ()
        step = () if step == ("Some",) else step
        giving = core.operands[_GIVING.get(core.op, slice(None))]
        return [(*place, *step) for each in giving for place in self._places(each)]

    def _pairs(self, id_: Core, target: Name) -> set[tuple[_Place, str]]:
        return {(place, self._world.lineage(target)) for place in self._places(id_)}

    def name(self, id_: Core, target: Name) -> None:
        self._named |= self._pairs(id_, target)

    def follow(self, id_: Core, node: Node, *, is_written: bool = True) -> None:
        (target,) = args(id_.type)
        if isinstance(target, TCon) and target.name in (*self._world.templates, *self._world.interfaces):
            self._followed.append(Followed(id_, target.name, node, is_written))

    def unnamed(self) -> list[Followed]:
        """Naming each of these would name them all."""
        found, named = [], set(self._named)
        for each in sorted(self._followed, key=lambda each: (not each.is_written, each.node.start)):
            if not (pairs := self._pairs(each.id, each.declared)) <= named:
                found.append(each)
                named |= pairs
        return found

    def require_all_named(self) -> None:
        for each in self.unnamed():
            id_ = each.node.line if each.is_written else "id"
            raise each.node.error(
                f"a later version could change the type of this id; if {each.declared} is meant, "
                f"write ({id_} as {each.declared})"
            )
