"""Some steps in a row, and what must hold before the earliest of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from certs.terms import Bool, all_, any_, eq, implies, le
from damlsec.histories.steps import Need, Step


@dataclass(frozen=True)
class Chain:
    """`step` must meet its `purpose`, and then the `later` steps follow. The last has only a purpose."""

    step: Step
    purpose: Bool
    later: Chain | None = None

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The last comes first."""
        return (*(self.later.steps if self.later else ()), self.step)

    @cached_property
    def needs(self) -> list[Need]:
        return list(dict.fromkeys([need for step in self.steps for need in step.needs]))

    @cached_property
    def formula(self) -> Bool:
        step, later = self.step, self.later
        if later is None or self.purpose is False:
            return self.purpose
        return all_([self.purpose, step.before(later.formula, later.needs), le(step.now, later.step.now)])

    def with_step(self, step: Step, purpose: Bool, after: int = 0) -> Chain:
        """With one more step, which comes `after` so many of the earliest."""
        if not after or self.later is None:
            return Chain(step, purpose, self)
        return Chain(self.step, self.purpose, self.later.with_step(step, purpose, after - 1))

    def later_places(self, step: Step, lacking: Sequence[Need]) -> Iterator[int]:
        """Where else than first a step may have to come, to make one of the contracts that are lacking."""
        waiting = set(lacking)
        for after, other in enumerate(reversed(self.steps[1:]), 1):
            waiting.difference_update(other.needs)
            if waiting and step.may_depend_on(other):
                yield after

    def leaves_nothing_over(self) -> list[Bool]:
        """That the next step uses each contract that a step makes."""
        return [
            implies(each.guard, any_([eq(each.id, n.id) for n in later.needs if n.template == each.template]))
            for later, step in zip(self.steps, self.steps[1:], strict=False)
            for each in step.made
        ]
