"""A drafted power, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
    is_likely: bool = False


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
    on_holdings: int = 0
    """How many of the effects are on holdings. They come first."""

    def with_others_of(self, other: Drafted) -> Drafted:
        return replace(self, effects=(*self.effects[: self.on_holdings], *other.effects[other.on_holdings :]))

    def with_holdings_of(self, other: Drafted) -> Drafted:
        effects = other.with_others_of(self).effects
        return replace(self, effects=effects, allowance=other.allowance, on_holdings=other.on_holdings)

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

    def effects(verb: str, countings: Sequence[Counting], *, of_assets: bool) -> list[str]:
        own = [each for each in dict.fromkeys(countings) if (each.asset is not None) == of_assets]
        return [f"{verb} any {name_of(world, each.template)}" for each in own]

    holdings = effects("burns", taken, of_assets=True) + effects("mints", given, of_assets=True)
    others = effects("ends", taken, of_assets=False) + effects("makes", given, of_assets=False)
    allowance = Allowance.OVERDRAFTS if holdings else Allowance.NONE
    return Drafted(effects=(*holdings, *others), allowance=allowance, on_holdings=len(holdings))
