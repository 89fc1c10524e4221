"""Why the evaluator gives up, and when."""

from __future__ import annotations

from damlsec.lf.syntax import Location

MAX_CALLS = 3_000_000
MAX_SYMBOLIC_CALLS = 600_000
MAX_PURE_CALLS = 12_000
MAX_CALLS_TO_CUT = 6_000
MAX_TERMS = 800_000
MAX_TERM_BITS = 1 << 16
MAX_ITEMS = 1_000_000
MAX_INPUT_LEAVES = 200_000
MAX_VALUE_NESTING = 100
MAX_WIDENINGS = 8


class Unsupported(Exception):
    """The evaluator cannot summarise this. `kind` is `limit`, `loop`, `construct` or `ill-typed`."""

    def __init__(self, kind: str, message: str, location: Location | None = None) -> None:
        super().__init__(kind, message, location)
        self.kind, self.message, self.location = kind, message, location

    def __str__(self) -> str:
        return self.message
