"""How much work the search for one proof may do."""

from __future__ import annotations

from dataclasses import dataclass, field
from time import thread_time


class OutOfBudget(Exception):
    pass


class TurnOver(Exception):
    """The search may go on later, from what it has learnt."""


@dataclass(slots=True)
class Budget:
    """A step is about a microsecond, as in the inner prover. The clock is a last resort."""

    steps: int
    seconds: float
    spent: int = 0
    turn_ends: int = 0
    _started: float = field(default_factory=thread_time)

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.steps:
            raise OutOfBudget("the search for invariants ran out of steps")
        if thread_time() - self._started > self.seconds:
            raise OutOfBudget("the search for invariants ran out of time")
