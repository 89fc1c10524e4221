"""Proving a choice's required claims as `certify` will, and widening its powers until that succeeds.

The search proves each part of a power alone. In a large choice, all of them together can be out of reach.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from certs.certificate import Proof, SpecText
from certs.terms import Bool, all_, conjuncts, not_
from damlsec.claims.builtin import CONSENT, CUSTODY, SUPPLY
from damlsec.claims.claim import formula_of
from damlsec.claims.hints import Hint
from damlsec.drafting.powers.lines import Drafted, line_on
from damlsec.drafting.powers.scene import Scene
from damlsec.drafting.powers.search import widest_power
from damlsec.drafting.powers.trial import Trial
from damlsec.drafting.spelling.text import choice_of, walks_a_list
from damlsec.engine.commands.summary import Summary
from damlsec.prover.attempts import Attempt, Limits, Shared
from damlsec.verification.plan import Plan

_LIMITS = Limits(seconds=60.0, solvers=False)
"""It is the steps that end a proof, so that a draft is the same on every machine."""
_FOR_THE_REST = 1_000_000
Powers = tuple[Drafted, ...]


class Confirmed(NamedTuple):
    """`certify` takes the `proofs` over, so that it need not find them again."""

    powers: Powers
    proofs: tuple[Proof, ...] = ()


def _keeping(power: Drafted, is_kept: Callable[[str], bool]) -> Drafted:
    kept = tuple(filter(is_kept, power.conditions))
    return replace(power, conditions=kept, left_out=power.left_out + len(power.conditions) - len(kept))


def _parts(scene: Scene, formula: Bool) -> list[Bool]:
    """Formulas that together imply it. Of a disjunction they are those of the arm that is most proved."""

    def proved(parts: Sequence[Bool]) -> int:
        return sum((scene.premise, part) in scene.work.proved for part in parts)

    def of(part: Bool) -> list[Bool]:
        arms = [conjuncts(not_(each)) for each in conjuncts(not_(part))]
        best = max(arms, key=proved, default=[part])
        return best if proved(best) and not proved([part]) else [part]

    return [each for part in conjuncts(scene.simplified(formula)) for each in of(part)]


def _hints_for(scene: Scene, formula: Bool) -> list[Hint] | None:
    """Those of the parts that are proved already, and of the rest. None if that would save no search."""
    proved, parts = scene.work.proved, _parts(scene, formula)
    rest = [part for part in parts if (scene.premise, part) not in proved]
    if len(rest) == len(parts) or not scene.proves(all_(rest), _FOR_THE_REST).is_proved:
        return None
    return list(dict.fromkeys([hint for part in parts for hint in proved.get((scene.premise, part), ())]))


@dataclass(frozen=True)
class Confirming:
    """`base` has the author's own lines, and `asset_lines` are the drafted ones."""

    base: Plan
    asset_lines: Sequence[str]
    trial: Trial
    scene: Scene

    @property
    def summary(self) -> Summary:
        return self.scene.summary

    def _plan_with(self, powers: Powers) -> Plan:
        base, entry = self.base, self.summary.entry
        target = choice_of(base.world, entry, one=len(base.world.versions(entry.template)) > 1)
        lines = [*self.asset_lines, *[line_on(target, self.trial.body(each, entry)) for each in powers]]
        return Plan(base.session, base.request, (*base.author_specs, SpecText("draft", "\n".join(lines))))

    def _from_parts(self, attempt: Attempt) -> Proof | None:
        """From the hints that the search found for the claim's parts.

        It rests on each `closed` line, so one that would leave a gap needs a search to do without it.
        """
        scene = self.scene
        closed = [each for each in attempt.assumptions() if formula_of(each, scene.summary) in scene.assumed]
        if any(each.gap for each in closed) or (hints := _hints_for(scene, attempt.goal)) is None:
            return None
        found = attempt.by_hints(closed, hints)
        return found if isinstance(found, Proof) else None

    def _proofs(self, powers: Powers) -> tuple[Proof, ...] | str:
        """Or the name of the first claim that stays open."""
        plan, proofs, shared = self._plan_with(powers), [], Shared()
        claims = {claim.identity: claim for claim in plan.claims(self.summary.entry)}
        for name in (CUSTODY, CONSENT, SUPPLY):  # The last has parts of the others.
            if name in claims and claims[name].follows_from is None:
                attempt = Attempt(plan, claims[name], self.summary, _LIMITS, shared)
                found = self._from_parts(attempt) or attempt.proof()
                if not isinstance(found, Proof):
                    return name
                proofs.append(found)
        return tuple(proofs)

    @cached_property
    def _widest(self) -> Drafted:
        return widest_power(self.trial, self.summary, self.scene.assumed)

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
