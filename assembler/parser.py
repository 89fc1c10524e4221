"""Source text to a parse tree."""

from __future__ import annotations

from functools import cache
from typing import Any, TypeAlias

from lark import Lark, Tree, UnexpectedInput

from assembler.errors import AssemblyError

# The grammar fixes what each child is: a token, a tree, or None for a part that was left out.
Node: TypeAlias = Tree[Any]


@cache
def _parser() -> Lark:
    return Lark.open(
        "grammar.lark", __file__, parser="lalr", start=["file", "type"], propagate_positions=True, cache=True
    )


def parse(source: str, start: str = "file") -> Node:
    try:
        return _parser().parse(source, start)
    except UnexpectedInput as cause:
        error = AssemblyError(f"syntax error\n{cause.get_context(source, 120)}")
        error.line = cause.line
        raise error from None


def parts(node: Node) -> list[Any]:
    return node.children


def line_of(node: Node) -> int | None:
    return None if node.meta.empty else node.meta.line
