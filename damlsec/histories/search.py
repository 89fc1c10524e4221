"""The search for a history: put choices in front of a counterexample until all that it needs is made."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, count

from certs.pools import pool_cache
from certs.terms import Bool, all_, and_, any_, conjuncts, eq, implies, le, not_, or_, subterms
from damlsec.claims.claim import Assumption, formula_of
from damlsec.claims.small_inputs import all_small
from damlsec.drafting.queries import apart
from damlsec.drafting.session import GuessingSession
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import initial_store, replay
from damlsec.engine.commands.summary import Summary, evaluate
from damlsec.engine.core.effects import Contract, Exercise, Fetch, nodes
from damlsec.engine.core.machine import Outcome
from damlsec.engine.eval.program import evaluating
from damlsec.engine.ledger import keys
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.ledger.loading import with_contract
from damlsec.engine.values.data import ContractId, Erased, Segments, embed
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import slots
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.sequences import all_of
from damlsec.errors import BadInput
from damlsec.histories.actors import History, who_acts
from damlsec.histories.forwards import Outline, after_set_up, commands_of, outline_of
from damlsec.histories.outlines import likenesses, outline_in, tidying
from damlsec.histories.questions import Allowance, Questions
from damlsec.histories.steps import Need, Step
from damlsec.histories.workflows import workflows_of
from damlsec.lf.world import CALL, Entry
from damlsec.prover.decide import GaveUp, Sat
from damlsec.prover.runs.pinning import fewest_factors, one, pins
from damlsec.prover.runs.search import Confirm

MAX_CHOICES = 8
_MAX_USES_OF_A_CHOICE = 3
_STEPS_FOR_A_CHOICE, _LEAST_STEPS, _MOST_STEPS = 25_000, 400_000, 1_500_000
"""The allowance grows with the packages, as the rest of an analysis does."""


@dataclass(frozen=True, slots=True)
class Sought:
    """A counterexample, which is a model of `formula` over the bounded `summary` and passes `confirm`.

    A history may end in any such run, unless `is_exact`. `extend` adds the commands that follow it.
    """

    summary: Summary
    formula: Bool
    scenario: Json
    confirm: Confirm
    extend: Callable[[Json], Json] | None = None
    assumed: Sequence[Assumption] = ()
    is_exact: bool = False

    @property
    def is_timed(self) -> bool:
        """Whether it says more of the time than that the command succeeds."""
        success = set(conjuncts(self.summary.success))
        more = [part for part in conjuncts(self.formula) if part not in success]
        return any(term is self.summary.now for term in subterms(more))


@dataclass(frozen=True, slots=True)
class _Chain:
    """Some steps, the last first, and what must hold before the earliest."""

    steps: tuple[Step, ...]
    formula: Bool

    @property
    def needs(self) -> list[Need]:
        return list(dict.fromkeys([need for step in self.steps for need in step.needs]))


@dataclass(order=True, frozen=True, slots=True)
class _Branch:
    """A choice to put in front of a chain, which must make one of the contracts that are `lacking`."""

    detours: int
    serial: int
    chain: _Chain = field(compare=False)
    entry: Entry = field(compare=False)
    lacking: list[Need] = field(compare=False)


@pool_cache
def _step(session: GuessingSession, summary: Summary, number: int, assumed: tuple[Assumption, ...]) -> Step:
    condition = all_([summary.success, *[formula_of(each, summary) for each in assumed]])
    return Step(session.program, summary, number, condition)


def _itself(contract: Contract) -> Erased:
    return contract


@pool_cache
def _loaded(session: GuessingSession, need: Need, bound: int | None) -> Outcome:
    """Its value is the contract."""
    cid = ContractId(need.id)
    return evaluate(session.program, lambda m: with_contract(m, cid, need.template, _itself), bound)


def _is_one_party(parties: Segments) -> Bool:
    return all_of(parties, lambda party: subset(parties, (party,)))


class _Search:
    """With `is_strict`, a party creates only what it signs alone, and the parties keep their roles apart.

    Without, all the signatories of a primary template may create it together, and the actors may forge
    what they alone sign.
    """

    def __init__(self, session: GuessingSession, sought: Sought, *, is_strict: bool) -> None:
        self._session, self._program, self._sought = session, session.program, sought
        self._workflows, self._is_strict = workflows_of(session), is_strict
        self._invariants = tuple([each for each in sought.assumed if each.limits_ledger])
        self._allowance = Allowance(
            min(max(_STEPS_FOR_A_CHOICE * len(session.entries), _LEAST_STEPS), _MOST_STEPS)
        )
        self._counterexample = outline_of(self._program, sought.scenario)
        self._likenesses: list[Bool] = []
        self.is_exhaustive = True
        """That each chain which was dropped cannot happen."""

    def _may_create(self, contract: Contract, last: Summary) -> Bool:
        assert contract.template is not None
        is_alone = _is_one_party(contract.signatories)
        if self._workflows.is_primary(contract.template):
            return or_(
                is_alone, not (self._is_strict and self._workflows.is_made_from_others(contract.template))
            )
        if self._is_strict or last.this is None:
            return False
        has_victim = apart(last.controllers, last.this.signatories)
        return all_([is_alone, subset(contract.signatories, last.controllers), has_victim])

    def _can_start_with(self, need: Need) -> Bool:
        last = self._sought.summary
        is_there = eq(template_of(need.id), self._session.world.tag(need.template))
        if self._is_strict and not self._workflows.is_primary(need.template):
            return not_(is_there)
        loaded = _loaded(self._session, need, last.bound)
        return implies(
            is_there, loaded.ok is not False and and_(loaded.ok, self._may_create(loaded.value, last))
        )

    def _has_unique_keys(self, needs: Sequence[Need]) -> Bool:
        world, bound = self._session.world, self._sought.summary.bound
        keyed = [n for n in needs if world.template(n.template).key and keys.is_unique(world, n.template)]
        facts = []
        for a, b in combinations(keyed, 2):
            first, second = _loaded(self._session, a, bound), _loaded(self._session, b, bound)
            if a.template == b.template and (both := and_(first.ok, second.ok)) is not False:
                facts.append(implies(and_(both, equal(first.value.key, second.value.key)), eq(a.id, b.id)))
        return all_(facts)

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

    def _first_chain(self) -> _Chain:
        sought = self._sought
        last = Step(self._program, sought.summary, 0, and_(sought.formula, sought.summary.loaded))
        self._likenesses = likenesses(self._program, last, self._counterexample)
        kept = all_(self._likenesses) if sought.is_exact else not self._is_strict or self._roles(last)
        return _Chain((last,), and_(last.condition, kept))

    def _longer(self, branch: _Branch) -> _Chain:
        chain = branch.chain
        summary = self._session.summary(branch.entry, self._sought.summary.bound)
        step = _step(self._session, summary, len(chain.steps), self._invariants)
        is_useful = step.makes_any(branch.lacking)
        formula = is_useful is not False and step.before(chain.formula, chain.needs)
        return _Chain((*chain.steps, step), all_([is_useful, formula, le(step.now, chain.steps[-1].now)]))

    def _leaves_nothing_over(self, chain: _Chain) -> list[Bool]:
        """An invariant counts every contract, but a step's formula only those that it mentions."""
        return [
            implies(each.guard, any_([eq(each.id, n.id) for n in later.needs if n.template == each.template]))
            for later, step in zip(chain.steps, chain.steps[1:], strict=False)
            for each in step.made
            if self._invariants
        ]

    def _outlines(self, chain: _Chain, questions: Questions, starts: list[Bool]) -> Iterator[Outline]:
        """The one that reads better first. It may trip over a function that is not modelled."""
        formula = and_(questions.formula, all_(starts))
        at_once = [eq(step.now, later.now) for later, step in zip(chain.steps, chain.steps[1:], strict=False)]
        linear = pins(fewest_factors([formula]), one)
        wishes = [*self._leaves_nothing_over(chain), *self._likenesses, *at_once, *linear]
        model, kept = questions.nearest(starts, [[each] for each in wishes])
        if model is None:
            return
        tidier, more = questions.nearest([*starts, *kept], tidying(formula, model, kept))
        if tidier is not None:
            yield outline_in(self._program, chain.steps, all_([formula, *kept, *more]), tidier)
        yield outline_in(self._program, chain.steps, all_([formula, *kept]), model)

    def _examine(self, chain: _Chain) -> History | list[Need]:
        """A history that starts with the chain, or else the contracts of which a choice must make one."""
        needs = chain.needs
        new_ids = [step.has_new_ids for step in chain.steps[1:]]
        formula = all_([chain.formula, *new_ids, self._has_unique_keys(needs)])
        if formula is False:
            return []
        questions = Questions(and_(formula, all_small(formula)), self._allowance)
        starts = [self._can_start_with(need) for need in needs]
        outcome = questions.check(starts)
        if isinstance(outcome, GaveUp):
            self.is_exhaustive = False
            return []
        if not isinstance(outcome, Sat):
            is_possible = bool(outcome.core) and isinstance(questions.check([]), Sat | GaveUp)
            return [needs[index] for index in outcome.core if is_possible]
        self.is_exhaustive = False
        for outline in self._outlines(chain, questions, starts):
            if found := replayed(self._session, self._sought, outline):
                return found
        return []

    def _branches(self, chain: _Chain, lacking: list[Need]) -> Iterator[tuple[int, Entry]]:
        makers: dict[Entry, int] = {}
        for need in lacking:
            for detour, entry in self._workflows.makers(need.template):
                makers[entry] = min(detour, makers.get(entry, detour))
        for entry, detour in makers.items():
            uses = sum(step.summary.entry == entry for step in chain.steps[1:])
            if uses < _MAX_USES_OF_A_CHOICE and len(chain.steps) <= MAX_CHOICES:
                yield detour + uses, entry
            else:
                self.is_exhaustive = False

    def _needs_no_choice(self) -> bool:
        last = replay(self._program, self._sought.scenario, checks_authority=False)[0]
        assert last.before is not None
        return all(self._may_create(each, last) is True for each in last.before.active.values())

    def run(self) -> History | None:
        if self._needs_no_choice() and (found := replayed(self._session, self._sought, self._counterexample)):
            return found
        queue: list[_Branch] = []
        chain, detours, serials = self._first_chain(), 0, count()
        while True:
            outcome = self._examine(chain)
            if isinstance(outcome, History):
                return outcome
            for detour, entry in self._branches(chain, outcome):
                heapq.heappush(queue, _Branch(detours + detour, next(serials), chain, entry, outcome))
            if not queue or self._allowance.is_spent:
                self.is_exhaustive &= not queue
                return None
            branch = heapq.heappop(queue)
            try:
                chain, detours = self._longer(branch), branch.detours
            except Unsupported:
                chain, self.is_exhaustive = _Chain((), False), False


def replayed(session: GuessingSession, sought: Sought, outline: Outline) -> History | None:
    """The history of an outline, if each command succeeds from an empty ledger and it ends as is sought."""
    program, given = session.program, sought.scenario.get("params")
    try:
        *set_up, last = commands_of(program, outline)
        if not last["actAs"]:
            last["actAs"] = sought.scenario["commands"][0]["actAs"]
        run = {"contracts": [], "commands": [*set_up, last]} | ({"params": given} if given else {})
        ending = after_set_up(program, run, len(set_up))
        ending = sought.extend(ending) if ending and sought.extend else ending
        if ending is None or not sought.confirm(ending):
            return None
        who = who_acts(replay(program, run, checks_authority=False), is_timed=sought.is_timed)
    except (BadInput, Unsupported):
        return None
    return History(run | {"commands": [*set_up, *ending["commands"]]}, len(set_up), *who)


def _misconfigured(session: GuessingSession, sought: Sought) -> History | None:
    """The history in which signatories directly create what the choices would not."""
    program, workflows = session.program, workflows_of(session)
    found = replayed(session, sought, outline_of(program, sought.scenario))
    contracts = initial_store(program, sought.scenario).active.values()
    odd = [each for each in contracts if each.template and not workflows.is_primary(each.template)]
    parties = tuple(dict.fromkeys([party for each in odd for party in each.signatories]))
    return (
        History(found.run, found.set_up, "misconfiguration", found.actors, parties) if found and odd else None
    )


def find_history(session: GuessingSession, sought: Sought) -> History | None:
    """None if the search gives up, which says nothing about the counterexample."""
    if sought.summary.entry.choice == CALL:
        return None
    try:
        with naming("history/"), evaluating(session.world):
            strict, lax = _Search(session, sought, is_strict=True), _Search(session, sought, is_strict=False)
            found = strict.run() or lax.run()
            # That no choice leads to one exact run says nothing of the others that show the bug.
            is_ruled_out = (
                lax.is_exhaustive and not sought.is_exact and len(session.flows) == len(session.entries)
            )
            return found or (_misconfigured(session, sought) if is_ruled_out else None)
    except Unsupported:
        return None
