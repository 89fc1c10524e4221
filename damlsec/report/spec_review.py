"""Specs as people review them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from certs.certificate import Certificate, SpecText
from damlsec.claims.specs.files import declarations_of, load_specs, refusing
from damlsec.claims.specs.hiding import with_own_functions, with_own_roles
from spec_lang.syntax import Node, printable

if TYPE_CHECKING:
    from damlsec.drafting.draft import Draft
    from damlsec.verification.plan import Plan
    from damlsec.verification.verdicts import Result

_CLOSED = re.compile(r"closed [\w#$':.-]+", re.ASCII)
_GRANTS = ("asset", "template", "power", "closed", "waive", "invariant")
_DRAFT_HEADER = "-- All that these packages may do. Read it, narrow it if you can, and give it to --spec."
_HELPERS = ("param", "def", "effects", "role", "bind", "rule")
_HEADER = (
    "-- What the author asks you to grant. Delete what you do not accept, and give the rest to --spec.\n"
)


def check_file(path: Path | str) -> list[str]:
    """What can be said of a spec with no DAR."""
    from damlsec.claims.declarations import Reading

    texts = load_specs([path])
    with refusing():
        counts = Counter(node.kind.replace("_", " ") for node in declarations_of(texts))
        unchecked = Reading(None, texts, {}).unchecked
    listed = ", ".join(
        [f"{count} {kind}{'s' * (count > 1 and kind[-1] not in 'sd')}" for kind, count in counts.items()]
    )
    lines = [f"{path}: no errors in {listed}" if counts else f"{path}: it declares nothing"]
    if unchecked:
        lines.append(
            f"{len(unchecked)} of these name a package's definitions: their types are checked with its DAR"
        )
    return lines


def unless(text: str) -> list[str]:
    """The `requires` of a claim's text."""
    if not text.startswith(("rule ", "lemma ")) or "requires" not in text:
        return []
    with refusing():
        clauses = declarations_of([SpecText("rule", text)])[0].parts[2:]
    return [clause.parts[0].line for clause in clauses if clause.kind == "requires"]


def built_on(texts: Sequence[SpecText], is_kept: Callable[[Node], bool], closed: Iterable[str]) -> list[str]:
    """Some declarations, with the definitions, roles and rules that they mention, and `closed` lines."""
    with refusing():
        declarations = declarations_of(texts) if texts else []
    helpers: dict[str, list[int]] = {}
    for place, node in enumerate(declarations):
        if node.kind in _HELPERS:
            helpers.setdefault(node.parts[0].text, []).append(place)
    kept = [place for place, node in enumerate(declarations) if is_kept(node)]
    for place in kept:
        for word in declarations[place].walk():
            if word.kind in ("NAME", "PATH", "CLAIM"):
                kept += helpers.pop(word.text.partition(".")[0], ())
    listed = [declarations[place] for place in sorted(kept)]
    already = {f"closed {word.text}" for node in listed if node.kind == "closed" for word in node.parts}
    return ["\n".join(node.lines) for node in listed] + sorted(set(closed) - already)


def _policy(texts: Sequence[SpecText], closed: Iterable[str]) -> str:
    """None of its names hides a built-in function or a template from lines that the reader adds."""
    from damlsec.claims.specs.functions import FUNCTIONS

    with refusing():
        texts = with_own_functions(declarations_of(texts), FUNCTIONS) or texts
        texts = with_own_roles(declarations_of(texts)) or texts
    blocks = built_on(texts, lambda node: node.kind in _GRANTS, closed)
    return "\n".join([_HEADER, *blocks, ""]) if blocks else "-- The author asks for nothing.\n"


def policy_text(plan: Plan, results: Iterable[Result]) -> str:
    lines = [line for result in results for line in result.assumes]
    return _policy(plan.author_specs, [line for line in lines if line.startswith("closed ")])


def policy_text_of(certificate: Certificate) -> str:
    """With no packages at hand, an interface is spelt with its package."""
    keys = [key for record in certificate.records for key in record.assumes]
    return _policy(certificate.specs, filter(_CLOSED.fullmatch, keys))


def draft_text(plan: Plan, draft: Draft) -> str:
    """The author's own lines that the draft builds on, the draft, and as comments what it leaves out."""
    blocks = [_DRAFT_HEADER, *filter(None, [spec.text for spec in plan.author_specs]), *draft.lines]
    for entry, withheld in draft.withheld.items():
        lines = [
            f"Not drafted, since {entry} looks like a bug. {withheld.harm.words}",
            "This would permit it:",
        ]
        lines += [line for power in withheld.lines for line in power.splitlines()]
        blocks.append("\n".join([f"-- {printable(line)}" for line in lines]))
    return "\n\n".join(blocks) + "\n"
