"""For a choice of two versions: a proof that they behave alike, runs on which they differ, or why neither."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

from certs.terms import Bool, not_
from checker import kernel
from damlsec.claims.claim import Claim
from damlsec.claims.upgrades.comparison import Comparison, Direction
from damlsec.claims.upgrades.replays import Replays, replay_both
from damlsec.engine.commands.codec import Json
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.world import CREATE, Entry
from damlsec.prover.attempts import OPTIONAL, QUICK, Limits
from damlsec.prover.decide import Effort
from damlsec.prover.induction.proofs import ProofSearch
from damlsec.prover.induction.turns import Stuck
from damlsec.prover.runs.search import Found, find_run
from damlsec.verification.judging import condition_of

_STEPS_FOR_A_RUN = 600_000


@dataclass(frozen=True, slots=True)
class Same:
    """Unless the code `is_identical`, the kernel has checked a proof that no run differs."""

    is_identical: bool


@dataclass(frozen=True, slots=True)
class Differs:
    """One run for each direction that was found, the most alarming first."""

    runs: tuple[Replays, ...]


@dataclass(frozen=True, slots=True)
class Unknown:
    reason: str


Verdict: TypeAlias = Same | Differs | Unknown


class _Attempt:
    def __init__(self, comparison: Comparison, old: Entry, new: Entry, limits: Limits) -> None:
        self._comparison, self._old, self._new, self._limits = comparison, old, new, limits
        self._open = dict.fromkeys(Direction, "")
        """The ways of differing that are not ruled out, each with the reason."""
        self._goals: dict[Direction, Bool] = {}
        self._bounded: dict[int, dict[Direction, Bool]] = {}

    def _effort(self, steps: int, solvers: bool) -> Effort:
        """A choice may take several queries."""
        return replace(self._limits.effort(steps, solvers), seconds=self._limits.seconds / 4)

    def _stuck(self, goal: Bool, steps: int) -> str | None:
        """Why there is no proof, or None if the kernel accepts one."""
        if goal is True:
            return None
        claim = Claim("same", "same", self._old, True, lambda _: goal)
        search = ProofSearch(claim, self._comparison.old.summary(self._old), (), (), (), {})
        effort = self._effort(steps, solvers=steps > QUICK)
        found = search.prove(steps, self._limits.seconds, lambda _: effort)
        if isinstance(found, Stuck):
            return found.message
        assert found.proof is not None
        kernel.check(condition_of(claim, goal, found.hints)[1], found.proof.data)
        return None

    def _prove(self, steps: int) -> None:
        for way, goal in self._goals.items():
            if way not in self._open:
                continue
            if reason := self._stuck(goal, steps):
                self._open[way] = f"it has changed, and a run that is {_SAID[way]} is not ruled out: {reason}"
            else:
                del self._open[way]

    def _run(self, way: Direction, formula: Bool, bound: int, solvers: bool = False) -> Replays | None:
        """Who submits a run that is newly allowed is as the new version says."""
        if formula is False:
            return None
        comparison = self._comparison
        summary = comparison.old.summary(self._old, bound)
        if way is Direction.ALLOWED:
            summary = replace(summary, controllers=comparison.new.summary(self._new, bound).controllers)

        def differs(scenario: Json) -> bool:
            return replay_both(comparison, scenario, self._new).direction is not None

        effort = self._effort(_STEPS_FOR_A_RUN, solvers)
        found = find_run(comparison.old.program, summary, formula, differs, effort)
        return replay_both(comparison, found.scenario, self._new) if isinstance(found, Found) else None

    def _formulas(self, bound: int) -> dict[Direction, Bool]:
        if bound not in self._bounded:
            try:
                self._bounded[bound] = self._comparison.differences(self._old, self._new, bound)
            except Unsupported:
                self._bounded[bound] = dict.fromkeys(Direction, False)
        return self._bounded[bound]

    def _search(self, solvers: bool) -> list[Replays]:
        """Once the versions are known to differ, longer lists are tried only for what is newly allowed."""
        found: list[Replays] = []
        for bound in range(1, self._limits.bound + 1):
            wanted = {Direction.ALLOWED} - {run.direction for run in found} if found else set(Direction)
            for way in filter(wanted.__contains__, self._open):
                run = self._run(way, self._formulas(bound)[way], bound, solvers and not found)
                found += [run] if run else []
        return found

    def _any_run(self) -> list[Replays]:
        """Where a type has changed, or a formula is too hard, the first run that succeeds may differ."""
        with suppress(Unsupported):
            if run := self._run(Direction.REFUSED, self._comparison.old.summary(self._old, 1).success, 1):
                return [run]
        return []

    def settle(self) -> Verdict:
        """Cheap things first."""
        try:
            formulas = self._comparison.differences(self._old, self._new)
            self._goals = {way: not_(formula) for way, formula in formulas.items()}
        except Unsupported as reason:
            self._open = dict.fromkeys(Direction, reason.message)
        self._prove(QUICK)
        if not self._open:
            return Same(False)
        found = self._search(False) or self._any_run()
        if not found:
            self._prove(OPTIONAL)
            found = self._search(True) if self._limits.solvers else []
        if by_direction := {run.direction: run for run in reversed(found)}:
            return Differs(tuple([by_direction[way] for way in Direction if way in by_direction]))
        return Unknown(next(iter(self._open.values()))) if self._open else Same(False)


_SAID = {Direction.ALLOWED: "newly allowed", Direction.OTHER: "different", Direction.REFUSED: "now refused"}


def compare(comparison: Comparison, old: Entry, new: Entry, limits: Limits) -> Verdict:
    """A template's own verdict, under its create, is also about its views and its methods."""
    is_identical = comparison.is_identical(old, new)
    verdict = Same(True) if is_identical else _Attempt(comparison, old, new, limits).settle()
    if isinstance(verdict, Same) and old.choice == CREATE:
        for method in comparison.unseen_methods(old.template, new.template):
            return Unknown(f"the method {method} has changed, and no choice of its interface calls it")
    return verdict
