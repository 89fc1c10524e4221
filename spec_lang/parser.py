"""From the text of a spec to its declarations."""

from __future__ import annotations

from functools import cache
from typing import Any

from lark import Lark, Tree, UnexpectedInput, UnexpectedToken

from spec_lang.syntax import MAX_CHARACTERS, Node, Source, SpecError, suggestion
from spec_lang.tables import loaded

MAX_DEPTH = 100
MAX_WORD = 1_000

_KEPT = {
    "PATH": "a name such as Module:Template",
    "NAME": "a name",
    "CLAIM": "a claim's name",
    "FIELD": "",
    "GLOB": "",
    "NUMBER": "a number",
    "STRING": "a text in quotes",
    "RELATION": "a comparison",
}
_LISTED_UP_TO = 6


@cache
def _parser() -> Lark:
    return loaded()


@cache
def keywords() -> frozenset[str]:
    return frozenset([each.pattern.value for each in _parser().terminals if each.pattern.value.isalpha()])


def _node(source: Source, tree: Any, depth: int) -> Node | None:
    if isinstance(tree, Tree):
        start, end = tree.meta.start_pos, tree.meta.end_pos
        if depth > MAX_DEPTH:
            raise SpecError(source, start, end, f"this nests more than {MAX_DEPTH} deep")
        parts = tuple([_node(source, child, depth + 1) for child in tree.children])
        return Node(str(tree.data), parts, source, start, end)
    if tree is None:
        return None
    word = Node(tree.type, (), source, tree.start_pos, tree.end_pos)
    if len(tree) > MAX_WORD:
        raise word.error(f"this is longer than {MAX_WORD:,} characters")
    if not tree.isprintable():
        raise word.error("this holds a control character")
    if tree.type == "PATH" and "--" in tree:
        raise word.error("this would read as a comment; name the package by #id")
    return word


def _unexpected(source: Source, error: UnexpectedInput) -> SpecError:
    if not isinstance(error, UnexpectedToken):
        start = error.pos_in_stream or 0
        found = source.text[start : start + 1]
        cause = "this text does not end on its line" if found == '"' else f"unexpected character {found!a}"
        return SpecError(source, start, start + 1, cause)
    terminals = {each.name: each.pattern for each in _parser().terminals}
    accepted = sorted(name for name in error.accepts or error.expected if name in terminals)
    words = [terminals[name].value for name in accepted if name not in _KEPT]
    wanted = [f"`{word}`" for word in words] + [_KEPT[name] for name in accepted if _KEPT.get(name)]
    expected = f"; expected {' or '.join(wanted)}" if len(wanted) <= _LISTED_UP_TO else ""
    if error.token.type == "$END":
        end = len(source.text.rstrip())
        return SpecError(source, end, end, f"the spec ends too soon{expected}")
    close = suggestion(error.token, filter(str.isalpha, words))
    hint = close if "did you mean" in close else expected
    start = error.token.start_pos or 0
    return SpecError(source, start, start + len(error.token), f"unexpected `{error.token[:40]}`{hint}")


def parse(name: str, text: str) -> list[Node]:
    source = Source(name, text)
    if len(text) > MAX_CHARACTERS:
        raise SpecError(source, 0, 0, f"the spec is longer than {MAX_CHARACTERS:,} characters")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise _unexpected(source, error) from None
    return [node for child in tree.children if (node := _node(source, child, 0))]
