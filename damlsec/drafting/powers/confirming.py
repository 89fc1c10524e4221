"""Proving a choice's required claims as `certify` will, and widening its powers until that succeeds.

The search proves each part of a power alone. In a large choice, all of them together can be out of reach.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from certs.certificate import Proof, SpecText
from certs.terms import Bool
from damlsec.claims.builtin import CONSENT, CUSTODY, SUPPLY
from damlsec.drafting.powers.lines import Drafted, line_on
from damlsec.drafting.powers.search import widest_power
from damlsec.drafting.powers.trial import Trial
from damlsec.drafting.spelling.text import choice_of, walks_a_list
from damlsec.engine.commands.summary import Summary
from damlsec.prover.attempts import Attempt, Limits, Shared
from damlsec.verification.plan import Plan

_LIMITS = Limits(seconds=60.0, solvers=False)
"""It is the steps that end a proof, so that a draft is the same on every machine."""
Powers = tuple[Drafted, ...]


class Confirmed(NamedTuple):
    """`certify` takes the `proofs` over, so that it need not find them again."""

    powers: Powers
    proofs: tuple[Proof, ...] = ()


def _keeping(power: Drafted, is_kept: Callable[[str], bool]) -> Drafted:
    kept = tuple(filter(is_kept, power.conditions))
    return replace(power, conditions=kept, left_out=power.left_out + len(power.conditions) - len(kept))


@dataclass(frozen=True)
class Confirming:
    """`base` has the author's own lines, and `asset_lines` are the drafted ones."""

    base: Plan
    asset_lines: Sequence[str]
    trial: Trial
    summary: Summary
    assumed: Sequence[Bool]

    def _plan_with(self, powers: Powers) -> Plan:
        base, entry = self.base, self.summary.entry
        target = choice_of(base.world, entry, one=len(base.world.versions(entry.template)) > 1)
        lines = [*self.asset_lines, *[line_on(target, self.trial.body(each, entry)) for each in powers]]
        return Plan(base.session, base.request, (*base.author_specs, SpecText("draft", "\n".join(lines))))

    def _proofs(self, powers: Powers) -> tuple[Proof, ...] | str:
        """Or the name of the first claim that stays open."""
        plan, proofs, shared = self._plan_with(powers), [], Shared()
        for claim in plan.claims(self.summary.entry):
            if claim.identity in (SUPPLY, CUSTODY, CONSENT) and claim.follows_from is None:
                found = Attempt(plan, claim, self.summary, _LIMITS, shared).proof()
                if not isinstance(found, Proof):
                    return claim.identity
                proofs.append(found)
        return tuple(proofs)

    @cached_property
    def _widest(self) -> Drafted:
        return widest_power(self.trial, self.summary, self.assumed)

    def _wider(self, powers: Powers, claim: str) -> Iterator[Powers]:
        """Each takes away more than the one before, if there is any of that left to take."""
        yield tuple([_keeping(each, lambda words: not walks_a_list(words)) for each in powers])
        yield tuple([_keeping(each, lambda _: False) for each in powers])
        if len(powers) == 1 and not (power := powers[0]).uses:
            widen = power.with_others_of if claim == CONSENT else power.with_holdings_of
            yield (widen(self._widest),)
        yield (replace(self._widest, left_out=max(each.left_out for each in powers)),)

    def _is_readable(self, powers: Powers) -> bool:
        return all(self.trial.power(each, self.summary) is not None for each in powers)

    def of(self, powers: Powers) -> Confirmed:
        """If not even the widest power is proved, the powers are not to blame, and they stay."""
        tried = [powers]
        while isinstance(found := self._proofs(tried[-1]), str):
            untried = (each for each in self._wider(tried[-1], found) if each not in tried)
            if (wider := next(filter(self._is_readable, untried), None)) is None:
                return Confirmed(powers)
            tried.append(wider)
        return Confirmed(tried[-1], found)
