"""The powers of one choice: each part is the narrowest of its candidates that can be proved."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from certs.terms import Bool, Term, conjuncts, not_, subterms
from damlsec.claims.builtin import only_archives
from damlsec.claims.policy.counting import Counting
from damlsec.claims.policy.matching import Match
from damlsec.drafting.powers import guards
from damlsec.drafting.powers.contracts import Contracts
from damlsec.drafting.powers.holdings import Holdings
from damlsec.drafting.powers.scene import Scene, Site
from damlsec.drafting.powers.trial import Trial
from damlsec.drafting.powers.writes import Write, Writes
from damlsec.drafting.spelling.text import choice_of
from damlsec.engine.commands.summary import Summary
from damlsec.engine.values.sequences import has_repeat

_QUICK, _THOROUGH = 150_000, 1_500_000
"""The steps for proving one candidate, of a choice with no loop of actions and with one."""
_MAX_CASES = 4
_MAX_WRITES_TO_SPLIT = 12
_ALLOWANCES = ("", "allows debts", "allows overdrafts")


@dataclass(frozen=True, slots=True)
class Drafted:
    """A power without its target."""

    actors: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()
    allowance: str = ""

    def on(self, targets: str) -> str:
        clauses = [*self.uses, *[f"when {each}" for each in self.conditions], *self.effects, self.allowance]
        return "\n  ".join(
            [f"power on {targets} by {', '.join(self.actors) or 'anyone'}", *filter(None, clauses)]
        )


class _Case:
    """The runs in which `assumed` holds."""

    def __init__(self, trial: Trial, summary: Summary, assumed: Sequence[Bool]) -> None:
        self._trial, self._summary, self.assumed = trial, summary, assumed
        self.scene = Scene(summary, assumed)
        self.writes = Writes(self.scene, trial.actual(summary), trial.holders)
        self._target = choice_of(
            summary.world, summary.entry, one=len(summary.world.versions(summary.entry.template)) > 1
        )
        self._blank = Drafted(uses=tuple(self.writes.uses))
        self._steps = _THOROUGH if has_repeat(summary.actions) else _QUICK
        self._regrouped: list[Write] = []

    def _is_proved(self, power: Drafted, holds: Callable[[Match], Bool], steps: int = _QUICK) -> bool:
        formula = self._trial.formula(power.on(self._target), self._summary, holds)
        return formula is not False and self.scene.proves(formula, steps)

    def _first(
        self, candidates: Iterable[list[str]], allowances: Sequence[str], holds: Callable[[Match], Bool]
    ) -> Drafted:
        """The last candidate is the widest, so it stands even if it is not proved."""
        tried: dict[Drafted, None] = {}
        for effects in candidates:
            for allowance in allowances:
                power = replace(self._blank, effects=tuple(effects), allowance=allowance)
                if power not in tried and self._is_proved(power, holds, self._steps):
                    return power
                tried[power] = None
        return list(tried)[-1]

    def _on_asset(self, asset: int, own: list[Write]) -> Drafted:
        holdings = Holdings(self.writes, own)
        found = self._first(holdings.candidates(), holdings.allowances(), lambda match: match.asset(asset))
        self._regrouped += holdings.regrouped
        return found

    def _on_template(self, counting: Counting, own: list[Write]) -> Drafted:
        return self._first(
            Contracts(self.writes, own).candidates(), [""], lambda match: match.template(counting)
        )

    def _effects(self) -> Iterator[Drafted]:
        groups: dict[int | Counting, list[Write]] = {}
        for write in self.writes.all:
            groups.setdefault(
                write.counting if write.counting.asset is None else write.counting.asset, []
            ).append(write)
        for group, own in sorted(groups.items(), key=lambda each: isinstance(each[0], Counting)):
            yield self._on_template(group, own) if isinstance(group, Counting) else self._on_asset(group, own)

    def _proved(self, candidates: list[str], power_of: Callable[[tuple[str, ...]], Drafted]) -> list[str]:
        """Those that hold. Most do, so they are tried together first, and then by halves."""
        if not candidates or self._is_proved(power_of(tuple(candidates)), Match.applies):
            return candidates
        if len(candidates) == 1:
            return []
        half = len(candidates) // 2
        return self._proved(candidates[:half], power_of) + self._proved(candidates[half:], power_of)

    def power(self) -> Drafted:
        parts = list(self._effects())
        actors = self._proved(guards.actors(self.scene), lambda some: replace(self._blank, actors=some))
        conditions = guards.Conditions(self.scene, self._trial.session.program, self._regrouped)
        effects = tuple([effect for part in parts for effect in part.effects])
        found = self._proved(conditions.candidates(), lambda some: replace(self._blank, conditions=some))
        return Drafted(
            tuple(actors),
            self._blank.uses,
            tuple(_informative(found, effects)),
            effects,
            max([part.allowance for part in parts], key=_ALLOWANCES.index, default=""),
        )

    def unspelt_guard(self) -> Term | None:
        """A condition that decides what the run does, and that has no words: as whether a key is found."""
        if len(self.writes.all) > _MAX_WRITES_TO_SPLIT:
            return None
        for write in self.writes.all:
            if not write.site.loops and (
                self.scene.spell_guard(write.site) is None or self._is_unnamed(write)
            ):
                parts = [part for part in conjuncts(write.site.guard) if isinstance(part, Term)]
                unspelt = [part for part in parts if self.scene.spell_guard(Site((), part)) is None]
                if unspelt or parts:
                    return min(unspelt or parts, key=lambda part: sum(1 for _ in subterms((part,))))
        return None

    def _is_unnamed(self, write: Write) -> bool:
        return not write.is_made and self.writes.named(write) is None


def _informative(conditions: Sequence[str], effects: Sequence[str]) -> list[str]:
    """Without `id is T` where the id's fields are read anyway, or the contract is ended."""

    def is_told(words: str) -> bool:
        id_, is_, template = words.partition(" is ")
        if not is_ or " " in id_ or ":" not in template or " " in template:
            return False
        others = [each for each in (*conditions, *effects) if each != words]
        return id_ == "self" or any(f"{id_}{end}" in f"{each} " for each in others for end in ". ")

    return [words for words in conditions if not is_told(words)]


def _cases(trial: Trial, summary: Summary, assumed: Sequence[Bool]) -> list[_Case]:
    """One for each way that the guards with no words can go, if there are few."""
    first = _Case(trial, summary, assumed)
    done, pending = [], [first]
    while pending:
        case = pending.pop(0)
        if (guard := case.unspelt_guard()) is None:
            done.append(case)
        elif len(done) + len(pending) + 2 > _MAX_CASES:
            return [first]
        else:
            pending += [_Case(trial, summary, [*case.assumed, side]) for side in (guard, not_(guard))]
    return done


def powers_of(trial: Trial, summary: Summary, assumed: Sequence[Bool]) -> list[Drafted]:
    """None for a choice that cannot succeed, or that only lets its signatories archive at will."""
    if summary.success is False:
        return []
    powers = list(dict.fromkeys([case.power() for case in _cases(trial, summary, assumed)]))
    is_plain = len(powers) == 1 and not powers[0].conditions
    return [] if is_plain and Scene(summary, assumed).holds(only_archives(summary)) else powers
