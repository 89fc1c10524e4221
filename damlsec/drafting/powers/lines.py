"""A drafted power, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from damlsec.claims.policy.counting import Counting
from damlsec.drafting.powers.writes import Write
from damlsec.drafting.spelling.text import name_of
from damlsec.lf.world import World


class Allowance(StrEnum):
    """Each allows more than the one before."""

    NONE = ""
    DEBTS = "allows debts"
    OVERDRAFTS = "allows overdrafts"


class Candidate(NamedTuple):
    """Effects to be tried. A `regroups` among them says of what kind the `regrouped` holdings are."""

    effects: Sequence[str]
    regrouped: Sequence[Write] = ()


Stage = Iterator[Candidate]
"""Candidates that are about as hard to prove, the narrowest first. It ends where the steps run out."""


def remark(left_out: int) -> str:
    tests = "1 test" if left_out == 1 else f"{left_out} tests"
    return f"-- Left out, so a later version is not held to it: {tests} in the code." * bool(left_out)


@dataclass(frozen=True, slots=True)
class Drafted:
    """A power without its target."""

    actors: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()
    allowance: Allowance = Allowance.NONE
    alone: bool = False
    observed: str = ""
    left_out: int = 0
    """How many of the code's tests it does not hold a later version to."""

    @property
    def body(self) -> str:
        actors = ", ".join(self.actors) or "anyone"
        head = f"by {actors}{' alone' * self.alone}{self.observed}"
        clauses = [*self.uses, *[f"when {each}" for each in self.conditions], *self.effects, self.allowance]
        clauses.insert(0, remark(self.left_out))
        return "\n  ".join([head, *filter(None, clauses)])


def line_on(targets: str, body: str) -> str:
    return f"power on {targets} {body}"


def widest(world: World, taken: Sequence[Counting], given: Sequence[Counting]) -> Drafted:
    """The power to do anything to the contracts of some templates. It names no field, so it always fits."""
    ends = [f"{'ends' if c.asset is None else 'burns'} any {name_of(world, c.template)}" for c in taken]
    makes = [f"{'makes' if c.asset is None else 'mints'} any {name_of(world, c.template)}" for c in given]
    has_asset = any(each.asset is not None for each in (*taken, *given))
    allowance = Allowance.OVERDRAFTS if has_asset else Allowance.NONE
    return Drafted(effects=tuple(dict.fromkeys([*ends, *makes])), allowance=allowance)
