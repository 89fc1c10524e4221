"""The allowance of steps for drafting one choice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from certs.terms import Bool
from damlsec.claims.hints import Hint

_FOR_A_CHOICE, _HARD = 24_000_000, 2_000_000
PER_TERM, PER_WORD = 100, 100
"""The prover's steps that take as long as building a term of a formula, and as spelling one."""


class Work:
    """Proofs, glances, formulas and words all count. Nothing is cut short: a search asks before each try."""

    def __init__(self) -> None:
        self.left = _FOR_A_CHOICE
        self.proved: dict[tuple[Bool, Bool], Sequence[Hint]] = {}
        """The hints for each formula that was proved from a premise. A whole claim is made of these."""

    @property
    def is_spent(self) -> bool:
        return self.left <= 0

    @property
    def is_half_spent(self) -> bool:
        return self.left <= _FOR_A_CHOICE // 2

    @property
    def was_hard(self) -> bool:
        return self.left <= _FOR_A_CHOICE - _HARD

    def spend(self, steps: int) -> None:
        self.left -= steps

    @contextmanager
    def keeping(self, steps: int) -> Iterator[None]:
        """So many are left for afterwards, even if the last try overdraws."""
        kept = max(min(steps, self.left), 0)
        self.left -= kept
        try:
            yield
        finally:
            self.left = max(self.left, 0) + kept

    @contextmanager
    def at_most(self, steps: int) -> Iterator[None]:
        with self.keeping(self.left - steps):
            yield
