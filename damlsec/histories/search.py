"""The search for a history: put choices in front of a counterexample until all that it needs is made."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, count

from certs.pools import pool_cache
from certs.terms import Bool, all_, and_, eq, not_
from damlsec.claims.claim import Assumption, formula_of
from damlsec.claims.small_inputs import all_small
from damlsec.drafting.session import GuessingSession
from damlsec.drafting.workflows import workflows_of
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Exercise, Fetch, nodes
from damlsec.engine.values.data import embed
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import slots
from damlsec.histories.actors import History
from damlsec.histories.chains import Chain
from damlsec.histories.forwards import Outline, outline_of
from damlsec.histories.outlines import likenesses, outline_in, tidying
from damlsec.histories.questions import Allowance, Questions
from damlsec.histories.sought import Sought, replayed
from damlsec.histories.starts import Leeway, Starts
from damlsec.histories.steps import Need, Step
from damlsec.lf.world import Entry
from damlsec.prover.decide import GaveUp, Sat, Unsat
from damlsec.prover.runs.pinning import plain_pins

MAX_CHOICES = 8
_MAX_USES_OF_A_CHOICE = 3
_STEPS_FOR_A_CHOICE, _LEAST_STEPS, _MOST_STEPS = 25_000, 400_000, 1_000_000
"""The allowance grows with the packages, as the rest of an analysis does."""


@dataclass(order=True, frozen=True, slots=True)
class _Branch:
    """A choice to add to a chain, `after` so many of its steps. It must make one of the `lacking`."""

    detours: int
    serial: int
    chain: Chain = field(compare=False)
    entry: Entry = field(compare=False)
    lacking: list[Need] = field(compare=False)
    after: int = field(compare=False)


@pool_cache
def _step(session: GuessingSession, summary: Summary, number: int, assumed: tuple[Assumption, ...]) -> Step:
    condition = all_([summary.success, *[formula_of(each, summary) for each in assumed]])
    return Step(session.program, summary, number, condition)


class Search:
    """One search, with lists of up to `bound` items in the steps that it adds.

    With no bound its steps stand for all their runs and more, so it finds no history but can rule one out.
    With the least leeway the parties also keep their roles apart.
    """

    def __init__(self, session: GuessingSession, sought: Sought, leeway: Leeway, bound: int | None) -> None:
        self._session, self._program, self._sought = session, session.program, sought
        self._leeway, self._bound = leeway, bound
        self._starts = Starts(session, sought.summary, leeway, bound)
        self._invariants = tuple([each for each in sought.assumed if each.limits_ledger])
        self._allowance = Allowance(
            min(max(_STEPS_FOR_A_CHOICE * len(session.entries), _LEAST_STEPS), _MOST_STEPS)
        )
        self._counterexample = outline_of(self._program, sought.scenario)
        self._likenesses: list[Bool] = []
        self._queue: list[_Branch] = []
        self._serials = count()
        self._drops_only_impossible = True

    @property
    def is_spent(self) -> bool:
        return self._allowance.is_spent

    @property
    def is_exhaustive(self) -> bool:
        """After a run that found nothing: whether there is nothing to find, or the search only gave up."""
        return self._drops_only_impossible and not self._queue

    def _roles(self, last: Step) -> Bool:
        """That the actors and the signatories who differ in the counterexample still do."""
        model, _ = Questions(last.condition, self._allowance).nearest([], [[w] for w in self._likenesses])
        if model is None:
            return True
        summary = last.summary
        used = [node.contract for node in nodes(summary.effects) if type(node) in (Exercise, Fetch)]
        facts = []
        for contract in used:
            parties = [
                embed(p) for guard, p in slots(contract.signatories + summary.controllers) if model(guard)
            ]
            facts += [not_(eq(a, b)) for a, b in combinations(parties, 2) if model(a) != model(b)]
        return all_(facts)

    def _first_chain(self) -> Chain:
        sought = self._sought
        last = Step(self._program, sought.summary, 0, and_(sought.formula, sought.summary.loaded))
        self._likenesses = likenesses(self._program, last, self._counterexample)
        if sought.is_exact:
            return Chain(last, all_([last.condition, *self._likenesses]))
        return Chain(last, and_(last.condition, self._leeway is not Leeway.ORDINARY or self._roles(last)))

    def _longer(self, branch: _Branch) -> Chain:
        """A step is tried first as the earliest, and later behind those that it may depend on."""
        chain, summary = branch.chain, self._session.summary(branch.entry, self._bound)
        step = _step(self._session, summary, len(chain.steps), self._invariants)
        self._drops_only_impossible &= step.made_in_loops.isdisjoint(
            [self._session.world.tag(need.template) for need in branch.lacking]
        )
        if not branch.after:
            for after in chain.later_places(step, branch.lacking):
                self._add(branch.detours + 1, chain, branch.entry, branch.lacking, after)
        return chain.with_step(step, step.makes_any(branch.lacking), branch.after)

    def _add(self, detours: int, chain: Chain, entry: Entry, lacking: list[Need], after: int = 0) -> None:
        heapq.heappush(self._queue, _Branch(detours, next(self._serials), chain, entry, lacking, after))

    def _outlines(self, chain: Chain, questions: Questions, starts: list[Bool]) -> Iterator[Outline]:
        """The one that reads better first. It may trip over a function that is not modelled."""
        formula = and_(questions.formula, all_(starts))
        at_once = [eq(step.now, later.now) for later, step in zip(chain.steps, chain.steps[1:], strict=False)]
        linear = plain_pins([formula])
        # An invariant counts every contract, but a step's formula only those that it mentions.
        counted = chain.leaves_nothing_over() if self._invariants else []
        wishes = [*counted, *self._likenesses, *at_once, *linear]
        model, kept = questions.nearest(starts, [[each] for each in wishes])
        if model is None:
            return
        tidier, more = questions.nearest([*starts, *kept], tidying(formula, model, kept))
        if tidier is not None:
            yield outline_in(self._program, chain.steps, all_([formula, *kept, *more]), tidier)
        yield outline_in(self._program, chain.steps, all_([formula, *kept]), model)

    def _examine(self, chain: Chain) -> History | list[Need]:
        """A history that starts with the chain, or else the contracts of which a choice must make one."""
        needs = chain.needs
        formula = all_([chain.formula, *[step.has_new_ids for step in chain.steps[1:]]])
        if formula is False:
            return []
        questions = Questions(and_(formula, all_small(formula)), self._allowance)
        starts = [*map(self._starts.can_start_with, needs), self._starts.have_unique_keys(needs)]
        outcome = questions.check(starts)
        if isinstance(outcome, Unsat):
            # Two contracts may have one key at different times, which no chain allows for.
            self._drops_only_impossible &= len(needs) not in outcome.core
            is_possible = bool(outcome.core) and isinstance(questions.check([]), Sat | GaveUp)
            return [need for index, need in enumerate(needs) if is_possible and index in outcome.core]
        self._drops_only_impossible = False
        if isinstance(outcome, Sat) and self._bound is not None:
            for outline in self._outlines(chain, questions, starts):
                if found := replayed(self._program, self._sought, outline):
                    return found
        return []

    def _branch_out(self, chain: Chain, detours: int, lacking: list[Need]) -> None:
        makers: dict[Entry, int] = {}
        for need in lacking:
            for detour, entry in workflows_of(self._session).makers(need.template):
                makers[entry] = min(detour, makers.get(entry, detour))
        for entry, detour in makers.items():
            uses = sum(step.summary.entry == entry for step in chain.steps[1:])
            if uses < _MAX_USES_OF_A_CHOICE and len(chain.steps) <= MAX_CHOICES:
                self._add(detours + detour + uses, chain, entry, lacking)
            else:
                self._drops_only_impossible = False

    def _needs_no_choice(self) -> bool:
        last = replay(self._program, self._sought.scenario, checks_authority=False)[0]
        assert last.before is not None
        starts = Starts(self._session, last, self._leeway, self._bound)
        return all(starts.allows(each) is True for each in last.before.active.values())

    def run(self) -> History | None:
        if self._needs_no_choice() and (found := replayed(self._program, self._sought, self._counterexample)):
            return found
        chain, detours = self._first_chain(), 0
        while True:
            try:
                outcome = self._examine(chain)
                if isinstance(outcome, History):
                    return outcome
                self._branch_out(chain, detours, outcome)
                is_moot = self._bound is None and not self._drops_only_impossible
                if not self._queue or self.is_spent or is_moot:
                    return None
                branch = heapq.heappop(self._queue)
                chain, detours = self._longer(branch), branch.detours
            except Unsupported:
                chain, self._drops_only_impossible = Chain(chain.steps[0], False), False
