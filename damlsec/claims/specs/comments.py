"""Specs in the `{-@ @-}` comments of Daml sources. LiquidHaskell and others use those brackets too."""

from __future__ import annotations

import re
from difflib import get_close_matches

from certs.certificate import SpecText
from damlsec.lf.syntax import Dar
from spec_lang.syntax import SpecError

_DAML_TOKEN = re.compile(r"""'(?:\\.|")'|"(?:[^"\\\n]|\\.)*"?|--[^\n]*|\{-(@)?([\s\S]*?)(?:-\}|\Z)""")
_FIRST_WORD = re.compile(r"(?:\s|--[^\n]*+)*+([A-Za-z]*+)([\s\S]*)")
_OPERAND = re.compile(r"""\s+[\w"]|\s*\Z""")
_RULE_SO_FAR = "rule r on T.C ensures x\n"


def _parses(text: str) -> bool:
    """Alone, or as the rest of a rule that an earlier comment began."""
    from spec_lang.parser import parse

    for attempt in (text, _RULE_SO_FAR + text):
        try:
            parse("comment", attempt)
        except SpecError:
            continue
        return True
    return False


def _is_ours(text: str) -> bool:
    """Whether a comment is meant as a spec. A faulty one is ours too, so that its fault is reported.

    It is if it starts as a declaration or a clause does, if it parses once its first word is
    mended, or if it has the words of a rule and is no type signature.
    """
    from spec_lang.parser import keywords

    start = _FIRST_WORD.match(text)
    assert start is not None
    word, rest = start.groups()
    if word.lower() in keywords() and _OPERAND.match(rest):
        return True
    mended = [near + rest for near in get_close_matches(word.lower()[:40], keywords(), cutoff=0.75)]
    words = set(re.findall(r"\w+|::", text))
    has_clause = not words.isdisjoint(("requires", "ensures", "succeeds", "fails"))
    return any(map(_parses, [text, *mended])) or (has_clause and "on" in words and "::" not in words)


def _comments(source: str) -> str:
    """Our comments, each at its own line and column."""
    kept, end = [], 0
    for found in _DAML_TOKEN.finditer(source):
        if found[1] and _is_ours(text := found[2].removesuffix("@")):
            *lines, last = source[end : found.start(2)].split("\n")
            kept += ["\n" * len(lines), " " * len(last), text]
            end = found.start(2) + len(text)
    return "".join(kept)


def source_specs(dar: Dar) -> tuple[SpecText, ...]:
    """The package id does not cover sources, so these count as the author's and no more."""
    sources = [(name, dar.sources[name]) for name in sorted(dar.sources)]
    found = [(name, _comments(text.replace("\r\n", "\n"))) for name, text in sources if "{-@" in text]
    return tuple([SpecText(name.partition("/")[2] or name, text) for name, text in found if text.strip()])
