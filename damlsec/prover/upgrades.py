"""For a choice of two versions: a proof that they behave alike, runs on which they differ, or why neither."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from certs.certificate import Counterexample, Proof, Record
from certs.digests import digest
from certs.terms import Bool, not_
from damlsec.claims.claim import Claim
from damlsec.claims.upgrades.comparison import Comparison, Direction
from damlsec.claims.upgrades.judging import (
    NO_PROOF,
    NONE_STRANDED,
    Same,
    Unknown,
    Verdict,
    claim_of,
    verdict_of,
)
from damlsec.claims.upgrades.replays import replay_both
from damlsec.engine.commands.codec import Json
from damlsec.engine.core.effects import nodes
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.world import Entry
from damlsec.prover.attempts import OPTIONAL, QUICK, Limits
from damlsec.prover.decide import Effort
from damlsec.prover.induction.proofs import ProofSearch
from damlsec.prover.induction.turns import Stuck
from damlsec.prover.runs.search import Found, find_run
from damlsec.verification.sameness import Outcome, Pair

_STEPS_FOR_A_RUN, _STEPS_FOR_ANOTHER = 600_000, 150_000
_MANY_ACTIONS = 20
_SAID = {Direction.ALLOWED: "newly allowed", Direction.OTHER: "different", Direction.REFUSED: "now refused"}


class _Attempt:
    """Its `records` are filed under `label`."""

    def __init__(
        self, comparison: Comparison, old: Entry, new: Entry, limits: Limits, label: str = ""
    ) -> None:
        self._comparison, self._old, self._new, self._limits = comparison, old, new, limits
        self._label = label
        self.records: dict[str, Record] = {}
        self._open = dict.fromkeys(comparison.ways, "")
        """The ways of differing that are not ruled out, each with the reason."""
        self._goals: dict[Direction, Bool] = {}
        self._shown: set[Direction] = set()

    @cached_property
    def _is_large(self) -> bool:
        """Such a choice costs seconds for each further question, and the solvers rarely answer one."""
        sides = (self._comparison.old, self._old), (self._comparison.new, self._new)
        try:
            return any(len(list(nodes(side.summary(entry).effects))) > _MANY_ACTIONS for side, entry in sides)
        except Unsupported:
            return False

    def _effort(self, steps: int, solvers: bool) -> Effort:
        """A choice may take several queries."""
        return replace(self._limits.effort(steps, solvers), seconds=self._limits.seconds / 4)

    def _stuck(self, name: str, goal: Bool, steps: int) -> str | None:
        """Why there is no proof, or None if there is one."""
        if goal is True:
            return None
        claim = Claim(name, name, self._old, True, lambda _: goal)
        search = ProofSearch(claim, self._comparison.old.summary(self._old), (), (), (), {})
        effort = self._effort(steps, solvers=steps > QUICK and not self._is_large)
        found = search.prove(steps, self._limits.seconds, lambda _: effort)
        if isinstance(found, Stuck):
            return found.message
        assert found.proof is not None
        self.records[name] = Proof(self._label, name, digest(goal), (), found.hints, found.proof.data)
        return None

    def _prove(self, steps: int) -> None:
        """A quick proof saves a search. A long one is of use only if all the others are found too."""
        for way, goal in self._goals.items():
            if way not in self._open:
                continue
            if reason := self._stuck(claim_of(self._comparison, way), goal, steps):
                self._open[way] = f"a run that is {_SAID[way]} is not ruled out: {reason}"
                if steps > QUICK:
                    return
            else:
                del self._open[way]

    def _run(self, way: Direction, formula: Bool, bound: int, solvers: bool = False) -> None:
        """Who submits a run that is newly allowed is as the new version says."""
        if formula is False:
            return
        comparison = self._comparison
        side, entry = (
            (comparison.new, self._new) if comparison.takes_new_inputs else (comparison.old, self._old)
        )
        summary = side.summary(entry, bound)
        if way is Direction.ALLOWED:
            summary = replace(summary, controllers=comparison.new.summary(self._new, bound).controllers)

        def direction(scenario: Json) -> Direction | None:
            found = replay_both(comparison, scenario, self._old, self._new).direction
            return found if found in comparison.ways else None

        effort = self._effort(
            _STEPS_FOR_ANOTHER if self._shown and self._is_large else _STEPS_FOR_A_RUN, solvers
        )
        found = find_run(side.program, summary, formula, lambda each: direction(each) is not None, effort)
        if isinstance(found, Found) and (shown := direction(found.scenario)) and shown not in self._shown:
            self._shown.add(shown)
            name = claim_of(comparison, shown)
            self.records[name] = Counterexample(self._label, name, b"", run=json.dumps(found.scenario))

    def _search(self, solvers: bool) -> None:
        """Once the versions are known to differ, longer lists are tried only for what is newly allowed."""
        for bound in range(1, self._limits.bound + 1):
            if self._shown and self._is_large:
                return
            wanted = {Direction.ALLOWED} - self._shown if self._shown else set(Direction)
            for way in filter(wanted.__contains__, self._open):
                with suppress(Unsupported):
                    formula = self._comparison.differences(self._old, self._new, bound)[way]
                    self._run(way, formula, bound, solvers and not self._shown)

    def _any_run(self) -> None:
        """Where a type has changed, or a formula is too hard, the first run that succeeds may differ."""
        with suppress(Unsupported):
            if not self._shown and not self._comparison.takes_new_inputs:
                self._run(Direction.REFUSED, self._comparison.old.summary(self._old, 1).success, 1)

    def _settle(self) -> None:
        """Cheap things first."""
        with suppress(Unsupported):
            goal = not_(self._comparison.stranded(self._old, self._new))
            if goal is not False and self._stuck(NONE_STRANDED, goal, OPTIONAL) is None:
                return
        with suppress(Unsupported):
            formulas = self._comparison.differences(self._old, self._new)
            self._goals = {way: not_(formulas[way]) for way in self._open}
        self._prove(QUICK)
        if not self._open:
            return
        self._search(False)
        self._any_run()
        if not self._shown:
            self._prove(OPTIONAL)
        if not self._shown and self._limits.solvers and not self._is_large:
            self._search(True)

    def verdict(self) -> Verdict:
        """What the checker makes of the records that are found."""
        if not self._comparison.is_identical(self._old, self._new):
            self._settle()
        verdict = verdict_of(self._comparison, self._old, self._new, self.records)
        return Unknown(next(iter(self._open.values()))) if verdict is NO_PROOF else verdict


def compare(comparison: Comparison, old: Entry, new: Entry, limits: Limits) -> Verdict:
    return _Attempt(comparison, old, new, limits).verdict()


def settle(limits: Limits, pair: Pair) -> tuple[Outcome, list[Record]]:
    """What `pair.judge` makes of the records, with the prover's reasons for what is unknown."""
    assert pair.old and pair.new
    attempt = _Attempt(pair.comparison, pair.old, pair.new, limits, pair.label)
    verdict = attempt.verdict()
    if not isinstance(verdict, Same) or not pair.new_inputs():
        return Outcome(verdict), list(attempt.records.values())
    further = _Attempt(pair.comparison.with_new_inputs, pair.old, pair.new, limits, pair.label)
    return Outcome(verdict, further.verdict()), [*attempt.records.values(), *further.records.values()]
