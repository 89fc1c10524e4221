"""English that needs nothing of a package, so that a report can use it without loading the evaluator."""

from __future__ import annotations

from collections.abc import Iterable


def listed(words: Iterable[str], last: str = "and") -> str:
    *some, final = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(some)} {last} {final}" if some else final
