"""How much work a search may do."""

from __future__ import annotations

from time import thread_time

_STEPS_BETWEEN_LOOKS = 20_000


class Exhausted(Exception):
    """The search cannot go on. The argument says why."""


class Budget:
    """The steps that are left to a search. A step is about a microsecond of work.

    Steps make results repeat. The clock is a last resort, and counts processor time, so that a
    crowded machine gets the same results as an idle one. Hot loops subtract from `steps` directly,
    and the next `spend` notices. `owner` names the search in the reason for stopping.
    """

    __slots__ = ("_deadline", "_granted", "_next_look", "_owner", "steps")

    def __init__(self, steps: int = 0, seconds: float = 0.0, owner: str = "the prover") -> None:
        self._owner = owner
        self.grant(steps, seconds)

    def grant(self, steps: int, seconds: float) -> None:
        """Start again with so many steps and seconds."""
        self.refill(steps)
        self._deadline = thread_time() + seconds

    def refill(self, steps: int) -> None:
        """Start again with so many steps, and the time that is left."""
        self.steps = self._granted = steps
        self._next_look = max(steps - _STEPS_BETWEEN_LOOKS, 0)

    @property
    def spent(self) -> int:
        return self._granted - self.steps

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < self._next_look:
            self.check()
            self._next_look = max(self.steps - _STEPS_BETWEEN_LOOKS, 0)

    def check(self) -> None:
        """Raise `Exhausted` if the steps or the time have run out."""
        if self.steps < 0:
            raise Exhausted(f"{self._owner}'s step budget ran out")
        if thread_time() > self._deadline:
            raise Exhausted(f"{self._owner}'s time ran out")
