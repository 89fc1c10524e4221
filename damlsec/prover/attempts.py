"""For one claim about a choice: a proof, a counterexample, or the reason for having neither."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from certs import certificate
from certs.certificate import Counterexample, Proof, Record
from certs.digests import digest
from certs.terms import AND, ITE, NOT, Bool, Term, all_, and_, implies, not_, subterms
from damlsec import json_text
from damlsec.claims.builtin import REQUIRED
from damlsec.claims.claim import Assumption, Claim, formula_of, goal_of, premise_of
from damlsec.claims.hints import Hint
from damlsec.claims.small_inputs import all_small
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.summary import Summary
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.measures import all_symbols, definition, is_bool
from damlsec.lf.syntax import Name
from damlsec.lf.world import CALL
from damlsec.prover.decide import Effort
from damlsec.prover.induction.goals import Goal
from damlsec.prover.induction.proofs import ProofSearch, Proved
from damlsec.prover.induction.refuter import Lessons
from damlsec.prover.induction.suggestions import suggested
from damlsec.prover.induction.turns import Stuck, is_provable
from damlsec.prover.runs.deepening import DEEPEST, Deepening, length_pointed_to
from damlsec.prover.runs.pinning import extreme_pins
from damlsec.prover.runs.search import Found, NoRun, Undecided, find_run
from damlsec.verification.judging import assumed_by, granted_for, refutes, witnesses
from damlsec.verification.plan import Plan

QUICK, OPTIONAL, THOROUGH = 120_000, 1_200_000, 12_000_000
"""The steps for a first try at a proof, and for the last try at an optional or a required claim."""
_BEFORE_RUNS = 1_100_000
"""A required claim is likely to be true, so a first try that ran out of steps gets these before a search."""
_BEFORE_SHORT_RUNS, _BEFORE_LONG_RUNS = 15_000, 400_000
"""An optional claim is often false, so it gets only these before a search at bound 1, and before the rest."""
_ONE_QUERY = 2_000_000
_PAST_BOUND = 300_000
"""The steps for a counterexample at one bound past the limit."""
_POINTED, _UNPOINTED = 10_000, 4_000
"""The terms of a goal at such a bound, if the open goal points to that length and if it does not."""


@dataclass(frozen=True, slots=True)
class Limits:
    """`bound` is the longest list in a search for runs. `seconds` is for one claim."""

    bound: int = 2
    seconds: float = 20.0
    solvers: bool = True

    def effort(self, steps: int = 1_000_000, solvers: bool = True) -> Effort:
        return Effort(steps, self.solvers and solvers, self.seconds)


@dataclass(frozen=True, slots=True)
class Note:
    """Why a claim is open, for `certify` to report and to know what not to try again.

    `bound` is how far there is no counterexample, and `has_run` whether any run is that short.
    `tried` is a digest of the assumptions and the invariants that were on offer.
    """

    kind: str
    message: str
    limits: Limits
    bound: int | None = None
    has_run: bool = False
    tried: str = ""

    def write(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @staticmethod
    def read(text: str) -> Note | None:
        try:
            fields = json_text.parse(text)
            return Note(**fields | {"limits": Limits(**fields["limits"])})
        except (ValueError, TypeError, LookupError):
            return None


def _is_well_sorted(term: Term) -> bool:
    formulas = len(term.args) if term.op in (AND, NOT) else int(term.op is ITE)
    return all(is_bool(arg) == (position < formulas) for position, arg in enumerate(term.args))


@dataclass(slots=True)
class Shared:
    """What the attempts on one choice leave for those that follow.

    `lessons` are the hints of their proofs. `beyond_reach` has each goal, with all its assumptions,
    on which a thorough attempt failed.
    """

    lessons: Lessons = field(default_factory=dict)
    beyond_reach: dict[Bool, Stuck] = field(default_factory=dict)


class Attempt:
    def __init__(
        self, plan: Plan, claim: Claim, summary: Summary, limits: Limits, shared: Shared | None = None
    ) -> None:
        self._shared = shared or Shared()
        self.plan, self.claim, self.summary, self.limits = plan, claim, summary, limits
        self.standing = plan.standing(claim)
        self.goal = goal_of(claim, summary, self.standing)
        self._searches: dict[tuple[Assumption, ...], ProofSearch] = {}
        with evaluating(summary.world):
            if not all(map(_is_well_sorted, subterms((self.goal,)))):
                raise TypeError("a goal mixes numbers and formulas")

    def filing(self, assumed: Sequence[Assumption] = ()) -> tuple[str, str, bytes, tuple[str, ...]]:
        """The fields that each kind of record starts with."""
        goal = goal_of(self.claim, self.summary, [*self.standing, *assumed]) if assumed else self.goal
        keys = tuple([each.key for each in assumed])
        return self.plan.label(self.claim.entry), self.claim.identity, digest(goal), keys

    def left_open(self, note: Note) -> Record:
        return certificate.Open(*self.filing(), note=note.write())

    def prove(self, assumed: Sequence[Assumption], steps: int) -> Proof | Stuck:
        """A proof that rests on few of the assumptions. The first in the list are the first to be dropped."""
        if self.goal is True:
            return Proof(*self.filing())
        return self._filed(self._search(assumed).prove(steps, self.limits.seconds, self._effort_for), assumed)

    def by_hints(self, assumed: Sequence[Assumption], hints: Sequence[Hint]) -> Proof | Stuck:
        """A proof from hints that were found elsewhere. It rests on all the assumptions."""
        return self._filed(self._search(assumed).by_hints(hints, self._effort_for(THOROUGH)), assumed)

    def _search(self, assumed: Sequence[Assumption]) -> ProofSearch:
        if (key := tuple(assumed)) not in self._searches:
            hints = suggested(self.plan, self.summary)
            self._searches[key] = ProofSearch(
                self.claim, self.summary, self.standing, key, hints, self._shared.lessons
            )
        return self._searches[key]

    def _filed(self, found: Proved | Stuck, assumed: Sequence[Assumption]) -> Proof | Stuck:
        if isinstance(found, Stuck):
            return found
        filing = self.filing([assumed[index] for index in found.used])
        if found.proof is None:
            return Proof(*filing)
        return Proof(*filing, found.hints, found.proof.data, found.proof.provers)

    def _effort_for(self, steps: int) -> Effort:
        """What one query may take in a search of so many steps. Only a long search asks the solvers."""
        may_consult = steps >= OPTIONAL and not self.claim.small_inputs
        is_one_query = self.claim.identity in REQUIRED and not any(map(definition, subterms((self.goal,))))
        share = steps // 2 if is_one_query and steps == THOROUGH else min(steps // 4, _ONE_QUERY)
        effort = self.limits.effort(max(share, QUICK), may_consult)
        return effort if self.claim.required else replace(effort, seconds=effort.seconds / 5)

    def assumptions(self) -> list[Assumption]:
        """Those that could matter, the ungranted first."""
        usable = [each for each in self.plan.usable(self.claim) if each not in self.standing]
        is_open = any(each.switch for each in usable)
        origins = {each.origin for each in all_symbols((self.goal,))} if is_open else set()
        found = [
            each
            for each in usable
            if (each.switch in origins if each.switch else formula_of(each, self.summary) is not True)
        ]
        return sorted(found, key=self.plan.is_granted)

    def counterexample(self, bound: int, steps: int | None = None) -> Found | NoRun | Undecided:
        plan, claim = self.plan, self.claim
        granted = granted_for(plan, claim)
        try:
            summary = plan.session.summary(claim.entry, bound)
            broken = not_(goal_of(claim, summary, granted))
        except Unsupported as reason:
            return Undecided(reason.message)
        broken = and_(broken, all_small(broken)) if claim.small_inputs else broken
        effort = self.limits.effort(
            1_000_000 if claim.required else 300_000, claim.required or not claim.small_inputs
        )
        effort = effort if claim.required else replace(effort, seconds=effort.seconds / 10)
        effort = effort if steps is None else replace(effort, steps=steps, solvers=False)
        confirm = partial(refutes, plan, claim, assumed=granted)
        pinning = extreme_pins if claim.small_inputs else None
        found = find_run(
            plan.session.program, summary, broken, confirm, effort, claim.params(summary), pinning
        )
        demands_success = claim.premise is not None and not claim.checks_authority
        if not demands_success or claim.entry.choice == CALL:
            return found
        for version in plan.world.versions(claim.entry.template):
            if version != claim.entry.template and not isinstance(found, Found):
                other = self._on_contract_of(version, bound, broken, effort)
                found = found if isinstance(other, NoRun) else other
        return found

    def _on_contract_of(
        self, version: Name, bound: int, broken: Bool, effort: Effort
    ) -> Found | NoRun | Undecided:
        """A counterexample to `succeeds` whose contract was made by another version of the template."""
        plan, claim = self.plan, self.claim
        entry = claim.entry._replace(template=version)
        if entry not in plan.world.entries(version):
            return Undecided("another version of the template lacks the choice")

        def redirected(scenario: Json) -> Json:
            command = scenario["commands"][0] | {"templateId": plan.world.exact_name(claim.entry.template)}
            return scenario | {"commands": [command]}

        def confirm(scenario: Json) -> bool:
            return refutes(plan, claim, redirected(scenario), granted_for(plan, claim))

        try:
            summary = plan.session.summary(entry, bound)
        except Unsupported as reason:
            return Undecided(reason.message)
        found = find_run(plan.session.program, summary, broken, confirm, effort, claim.params(summary))
        return Found(redirected(found.scenario), found.model) if isinstance(found, Found) else found

    def witness(self, assumed: Sequence[Assumption] = ()) -> Json | None:
        plan, claim = self.plan, self.claim
        for bound in range(1, self.limits.bound + 1):
            try:
                summary = plan.session.summary(claim.entry, bound)
                premise = premise_of(claim, summary, assumed)
            except Unsupported:
                return None
            found = find_run(
                plan.session.program,
                summary,
                premise,
                lambda s: witnesses(plan, claim, s, assumed),
                self.limits.effort(),
                claim.params(summary),
            )
            if isinstance(found, Found):
                return found.scenario
        return None

    def note(self, found: Stuck, assumed: Sequence[Assumption]) -> Note:
        facts = [hint.fact() for hint in suggested(self.plan, self.summary)]
        offered = all_([goal_of(self.claim, self.summary, [*self.standing, *assumed]), *facts])
        return Note(
            found.kind,
            found.message,
            self.limits,
            tried=digest(offered).hex()[:16] if assumed or facts else "",
        )

    def reused(self, earlier: Sequence[Record]) -> Record | None:
        """A record of the same goal. The checker has yet to see it."""
        for record in earlier:
            assumed = assumed_by(self.plan, self.claim, record.assumes)
            if assumed is None or record.goal != digest(goal_of(self.claim, self.summary, assumed)):
                continue
            if not isinstance(record, certificate.Open):
                return record
            old = Note.read(record.note)
            if old and (old.limits, old.tried) == (
                self.limits,
                self.note(Stuck("", ""), self.assumptions()).tried,
            ):
                return record
        return None

    def _known_counterexample(self, runs: Sequence[str]) -> Record | None:
        granted = granted_for(self.plan, self.claim)
        found = (run for run in runs if refutes(self.plan, self.claim, json_text.parse(run), granted))
        return next((Counterexample(*self.filing(), run=run) for run in found), None)

    def _last_try(self, assumed: Sequence[Assumption]) -> Proof | Stuck:
        """An optional claim gets none if it implies a claim on which a longer search has failed."""
        goal = goal_of(self.claim, self.summary, [*self.standing, *assumed])
        if self.claim.required:
            if isinstance(found := self.prove(assumed, THOROUGH), Stuck):
                self._shared.beyond_reach[goal] = found
            return found
        for weaker, reason in self._shared.beyond_reach.items():
            if is_provable(Goal(implies(goal, weaker), self.summary.success), QUICK):
                return reason
        return self.prove(assumed, OPTIONAL // (4 if self.claim.small_inputs else 1))

    def _bounded_goal(self, bound: int) -> Bool:
        return goal_of(self.claim, self.plan.session.summary(self.claim.entry, bound), ())

    def _past_bound(self, deeper: Deepening, length: int, most_terms: int) -> Record | None:
        for bound in deeper.up_to(length, most_terms):
            if isinstance(run := self.counterexample(bound, _PAST_BOUND), Found):
                return Counterexample(*self.filing(), run=json.dumps(run.scenario))
            if isinstance(run, Undecided):
                deeper.stop()
        return None

    def _first_tries(self, assumed: Sequence[Assumption]) -> Proof | Stuck:
        found = self.prove(assumed, QUICK if self.claim.required else _BEFORE_SHORT_RUNS)
        if isinstance(found, Stuck) and found.kind == "solver" and self.claim.required:
            return self.prove(assumed, _BEFORE_RUNS)
        return found

    def proof(self) -> Proof | Stuck:
        """The proof that `settle` finds, with no search for a counterexample."""
        assumed = self.assumptions()
        found = self._first_tries(assumed)
        return found if isinstance(found, Proof) else self._last_try(assumed)

    def settle(self, runs: Sequence[str] = ()) -> Record:
        """Cheap things first. `runs` are counterexamples to other claims about the choice."""
        if self.goal is True:
            return Proof(*self.filing())
        assumed = self.assumptions()
        if all(map(self.plan.is_granted, assumed)) and (known := self._known_counterexample(runs)):
            return known
        found = self._first_tries(assumed)
        if isinstance(found, Proof):
            return found
        is_likely = found.kind == "solver" and self.claim.identity in REQUIRED
        early = self._before_searching(assumed) if is_likely else None
        if early is None or isinstance(early, Stuck):
            return self._by_searching(assumed, early)
        return early

    def _before_searching(self, assumed: Sequence[Assumption]) -> Record | Stuck:
        """For a claim of a policy that is still making progress. To find that no run breaks it takes long."""
        if isinstance(run := self.counterexample(min(1, self.limits.bound), _PAST_BOUND), Found):
            return Counterexample(*self.filing(), run=json.dumps(run.scenario))
        return self._last_try(assumed)

    def _by_searching(self, assumed: Sequence[Assumption], tried: Stuck | None) -> Record:
        """`tried` is how the last try at a proof ended, if it has been made."""
        run: Found | NoRun | Undecided = NoRun()
        for bound in range(min(1, self.limits.bound), self.limits.bound + 1):
            if isinstance(run := self.counterexample(bound), Found):
                return Counterexample(*self.filing(), run=json.dumps(run.scenario))
            is_likely = (
                bound == 1 and isinstance(run, NoRun) and not (self.claim.required or self.claim.small_inputs)
            )
            if is_likely and isinstance(found := self.prove(assumed, _BEFORE_LONG_RUNS), Proof):
                return found
        deeper = Deepening(self._bounded_goal, self.limits.bound if isinstance(run, NoRun) else 0)
        if self.claim.required and (
            broken := self._past_bound(deeper, length_pointed_to(self.goal), _POINTED)
        ):
            return broken
        if isinstance(found := tried or self._last_try(assumed), Proof):
            return found
        if self.claim.premise is not None and (broken := self._past_bound(deeper, DEEPEST, _UNPOINTED)):
            return broken
        note = self.note(found, assumed)
        if isinstance(run, NoRun):
            note = replace(
                note, bound=self.limits.bound, has_run=self.claim.required and self.witness() is not None
            )
        elif isinstance(run, Undecided) and found.kind == "model":
            note = replace(note, message=run.reason)
        return self.left_open(note)
