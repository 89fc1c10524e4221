"""When the evaluator starts to approximate, and when and why it gives up."""

from __future__ import annotations

from dataclasses import dataclass

from damlsec.lf.syntax import Location

MAX_CALLS = 3_000_000
MAX_SYMBOLIC_CALLS = 600_000
MAX_TERMS = 800_000
MAX_TERM_BITS = 1 << 16
MAX_ITEMS = 1_000_000
MAX_INPUT_LEAVES = 200_000
MAX_VALUE_NESTING = 100
MAX_WIDENINGS = 8
MIXED_TYPES = "a recursive function is called at more than one type"


@dataclass(frozen=True, slots=True)
class Thresholds:
    """How far the evaluator stays exact. A summary is sound for any values, so tests lower them."""

    sorted_items: int = 12
    """The order of a longer list that is sorted, or of a larger map, is left unknown."""
    comparison_cases: int = 200
    """The cases to try in showing that a comparison is the built-in order."""
    unfoldings: int = 6
    """How often a call that may not end is unfolded on one path, before the recursion is cut."""
    pure_calls: int = 12_000
    """The calls that a pure function may make before its result is left unknown."""
    calls_to_cut: int = 6_000
    """The same, for cutting its recursion."""
    link_actions: int = 300
    """A loop with more actions for one of its several items is taken to run over any list of them."""
    shown_scalars: int = 4
    """The result of showing a value with more unknown scalars is left unknown."""
    exponent: int = 8
    """A power with a larger constant exponent is an unknown function."""


class Unsupported(Exception):
    """The evaluator cannot summarise this. `kind` is `limit`, `loop`, `construct` or `ill-typed`.

    It is `internal` only where a session repeats one of its `faults`.
    """

    def __init__(self, kind: str, message: str, location: Location | None = None) -> None:
        super().__init__(kind, message, location)
        self.kind, self.message, self.location = kind, message, location

    def __str__(self) -> str:
        return self.message
