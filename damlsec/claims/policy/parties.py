"""The parties that a line names, as lists."""

from __future__ import annotations

from damlsec.claims.specs import coercion, following, types
from damlsec.claims.specs.coercion import Use
from damlsec.claims.specs.core import Core, field, make
from damlsec.claims.specs.elaboration import Elaborator, Scope
from damlsec.claims.specs.types import PARTY, args, describe, head
from spec_lang.syntax import Node

_COLLECTIONS = ("LIST", "OPTIONAL", "SET", "GENMAP", "TEXTMAP")
_OF_AN_ENTRY = {".key": "_1", ".value": "_2"}


def _reached(e: Elaborator, core: Core, words: list[Node], node: Node, scope: Scope) -> Core:
    """Every party at the end of some fields. Lists, Optionals and sets on the way need no word."""
    if scope.ids and words and head(core.type) == "CONTRACT_ID":
        written = next(each for each in node.walk() if each.kind == "field" and each.parts[1] is words[0])
        scope.ids.follow(core, written.parts[0], is_written=scope.level == scope.floor)
    if core.type == PARTY and not words:
        return make("list", types.list_of(PARTY), core)
    collection = coercion.unwrapped(e.names, core)
    constructors = e.constructors(core.type)
    if words and (head(collection.type) not in _COLLECTIONS or words[0].text[1:] in constructors):
        return _reached(e, following.part_of(e.names, core, words[0], constructors), words[1:], node, scope)
    is_map = head(collection.type) in ("GENMAP", "TEXTMAP")
    if head(collection.type) not in _COLLECTIONS or (
        is_map and not (words and words[0].text in _OF_AN_ENTRY)
    ):
        raise node.error(f"parties are needed here, not {describe(core.type)}")
    items = coercion.items(e.names, collection, node, Use.MEMBERS)
    if args(items.type)[0] == PARTY and not words:
        return items
    item, inner = e.variable(items, node, scope)
    if is_map:
        label, words = _OF_AN_ENTRY[words[0].text], words[1:]
        item = field(item, label, coercion.members(e.names, item.type)[label])
    return make("flat", types.list_of(PARTY), items, _reached(e, item, words, node, inner), data=scope.level)


def parties_of(e: Elaborator, listed: Node, scope: Scope) -> tuple[Core, ...]:
    def one(node: Node) -> Core:
        start, words = node, list[Node]()
        while start.kind == "field":
            start, word = start.parts
            words.insert(0, word)
        return _reached(e, e.expression(start, scope), words, node, scope)

    return tuple([one(node) for node in listed.parts])


def observers_of(e: Elaborator, observed: Node, scope: Scope) -> tuple[Core, ...]:
    """What follows `observed by`."""
    (listed,) = observed.parts
    return () if listed.kind == "nobody" else parties_of(e, listed, scope)
