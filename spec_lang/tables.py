"""The parser's tables. They ship with the package, since building them takes longer than a small check.

After a change to the grammar, run `python -m spec_lang.tables`.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import lark
from lark import Lark, Token
from lark.grammar import Rule
from lark.lark import PostLex
from lark.lexer import TerminalDef

_GRAMMAR = Path(__file__).with_name("grammar.lark")
_TABLES = Path(__file__).with_name("tables.json")


class _WholeWords(PostLex):
    """With NAME always in play, a keyword never matches the start of a longer word."""

    always_accept = ("NAME",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


def grammar_digest() -> str:
    return sha256(_GRAMMAR.read_text("utf-8").encode()).hexdigest()


def built() -> Lark:
    return Lark(_GRAMMAR.read_text("utf-8"), parser="lalr", postlex=_WholeWords(), propagate_positions=True)


def _with_number_keys(pairs: list[tuple[str, Any]]) -> dict[int | str, Any]:
    return {int(key) if key.isdigit() else key: value for key, value in pairs}


def stored() -> dict[str, Any]:
    found: dict[str, Any] = json.loads(_TABLES.read_bytes(), object_pairs_hook=_with_number_keys)
    return found


def loaded() -> Lark:
    """Stored tables are in the format of one version of lark. Under another they are built anew."""
    tables = stored()
    if (tables["lark"], tables["grammar"]) != (lark.__version__, grammar_digest()):
        return built()
    tables["data"]["options"]["postlex"] = _WholeWords()
    return Lark.load(tables)


def store() -> None:
    data, memo = built().memo_serialize([TerminalDef, Rule])
    data["options"] = {**data["options"], "postlex": None}
    tables = {"lark": lark.__version__, "grammar": grammar_digest(), "data": data, "memo": memo}
    _TABLES.write_text(json.dumps(tables, separators=(",", ":")) + "\n", "utf-8")


if __name__ == "__main__":
    store()
