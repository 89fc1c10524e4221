"""For each claim about a choice: a proof, a counterexample, or the reason for having neither."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from certs.certificate import Record
from certs.digests import digest
from certs.proofs import encode
from certs.terms import APP, Bool, and_, not_, subterms
from damlsec.conditions.claims import Assumption, Claim, formula_of, goal_of, premise_of, vacuity
from damlsec.conditions.plan import Plan
from damlsec.conditions.small_inputs import all_small
from damlsec.conditions.verification import Records, granted_for, refutes, witnesses
from damlsec.engine import measures
from damlsec.engine.codec import Json
from damlsec.engine.interfaces import CLOSED
from damlsec.engine.limits import Unsupported
from damlsec.engine.summary import Summary
from damlsec.lf.world import Entry
from damlsec.prover.decide import Effort
from damlsec.prover.instances import Budget
from damlsec.prover.proofs import Open, Proved, prove_goal
from damlsec.prover.runs import Found, NoRun, Undecided, find_run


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
    """

    kind: str
    message: str
    limits: Limits
    bound: int | None = None
    has_run: bool = False

    def write(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @staticmethod
    def read(text: str) -> Note | None:
        try:
            fields = json.loads(text)
            return Note(**fields | {"limits": Limits(**fields["limits"])})
        except (ValueError, TypeError, LookupError):
            return None


def _symbol_names(goal: Bool) -> set[str]:
    names, pending = set[str](), [goal]
    while pending:
        for term in subterms((pending.pop(),)):
            if term.op is APP and term.data.name not in names:
                names.add(term.data.name)
                pending += meaning.bodies if (meaning := measures.definition(term)) else ()  # type: ignore[arg-type]
    return names


class Attempt:
    def __init__(self, plan: Plan, claim: Claim, summary: Summary, limits: Limits) -> None:
        self.plan, self.claim, self.summary, self.limits = plan, claim, summary, limits
        self.standing = plan.standing(claim)
        self.goal = goal_of(claim, summary, self.standing)
        self._proofs: dict[tuple[Bool, bool], Proved | Open] = {}

    def record(self, assumed: Sequence[Assumption] = (), **fields: object) -> Record:
        goal = goal_of(self.claim, self.summary, [*self.standing, *assumed]) if assumed else self.goal
        keys = tuple([each.key for each in assumed])
        return Record(self.plan.label(self.claim.entry), self.claim.identity, digest(goal), keys, **fields)  # type: ignore[arg-type]

    def prove(self, assumed: Sequence[Assumption], thorough: bool) -> Record | Open:
        goal = goal_of(self.claim, self.summary, [*self.standing, *assumed]) if assumed else self.goal
        if goal is True:
            return self.record(assumed)
        found = self._proofs.get((goal, False))
        if not isinstance(found, Proved):
            found = self._proofs.get((goal, thorough))
        if found is None:
            scale = 4 if self.claim.required else 1
            budget = Budget(100 * scale, 300 * scale, 1000 * scale) if thorough else Budget(12, 150, 400)
            effort = self.limits.effort(
                250_000 * scale if thorough else 100_000, thorough and self.claim.required
            )
            given = and_(self.summary.success, self.summary.loaded)
            found = prove_goal(self.claim, goal, given, effort, budget, self.claim.suggests(self.summary))
            self._proofs[goal, thorough] = found
        if isinstance(found, Open):
            return found
        return self.record(assumed, hints=found.hints, proof=found.proof.data, provers=found.proof.provers)

    def prove_with_fewest(self, assumed: list[Assumption], thorough: bool) -> Record | Open:
        """Those first in the list are the first to be dropped."""
        best = self.prove(assumed, thorough)
        for each in assumed[:] if isinstance(best, Record) else ():
            fewer = [other for other in assumed if other is not each]
            if isinstance(found := self.prove(fewer, thorough and not self.plan.is_granted(each)), Record):
                best, assumed = found, fewer
        return best

    def assumptions(self) -> list[Assumption]:
        """Those that could matter, the ungranted first."""
        usable = [each for each in self.plan.usable(self.claim) if each not in self.standing]
        names = _symbol_names(self.goal) if any(each.key.startswith(CLOSED) for each in usable) else set()
        found = [
            each
            for each in usable
            if (
                each.key in names
                if each.key.startswith(CLOSED)
                else each.holder or formula_of(each, self.summary) is not True
            )
        ]
        return sorted(found, key=self.plan.is_granted)

    def counterexample(self, bound: int) -> Found | NoRun | Undecided:
        plan, claim = self.plan, self.claim
        granted = granted_for(plan, claim)
        try:
            summary = plan.session.summary(claim.entry, bound)
            broken = not_(goal_of(claim, summary, granted))
        except Unsupported as reason:
            return Undecided(reason.message)
        broken = and_(broken, all_small(broken)) if claim.small_inputs else broken
        effort = self.limits.effort(1_000_000 if claim.required else 300_000, claim.required)
        return find_run(
            plan.session.program, summary, broken, lambda s: refutes(plan, claim, s, granted), effort
        )

    def witness(self) -> Json | None:
        plan, claim = self.plan, self.claim
        for bound in range(1, self.limits.bound + 1):
            try:
                summary = plan.session.summary(claim.entry, bound)
                premise = premise_of(claim, summary)
            except Unsupported:
                return None
            found = find_run(
                plan.session.program,
                summary,
                premise,
                lambda s: witnesses(plan, claim, s),
                self.limits.effort(),
            )
            if isinstance(found, Found):
                return found.scenario
        return None

    def settle(self) -> Record:
        """Cheap things first."""
        if self.goal is True:
            return self.record()
        assumed = self.assumptions()
        found = self.prove_with_fewest(assumed, False)
        if isinstance(found, Record):
            return found
        run = self.counterexample(min(1, self.limits.bound))
        if not isinstance(run, Found):
            found = self.prove_with_fewest(assumed, True)
        if isinstance(found, Record):
            return found
        for bound in range(2, self.limits.bound + 1):
            run = run if isinstance(run, Found) else self.counterexample(bound)
        if isinstance(run, Found):
            return self.record(run=json.dumps(run.scenario))
        note = Note(found.kind, found.message, self.limits)
        if isinstance(run, NoRun):
            note = replace(
                note, bound=self.limits.bound, has_run=self.claim.required and self.witness() is not None
            )
        elif found.kind == "model":
            note = replace(note, message=run.reason)
        return self.record(note=note.write())


def attempt_choice(plan: Plan, task: tuple[Entry, Limits, Records]) -> list[Record]:
    entry, limits, _ = task
    try:
        summary = plan.session.summary(entry)
    except Unsupported:
        return []
    records: dict[str, Record] = {}
    for claim in plan.claims(entry):
        try:
            attempt = Attempt(plan, claim, summary, limits)
            record = attempt.settle()
            shown = not (record.run or record.note)
            if shown and claim.premise is not None and (witness := attempt.witness()) is not None:
                record = replace(record, run=json.dumps(witness), proof=record.proof or encode(True, []))
            elif shown and (empty := vacuity(claim)).identity not in records:
                never = Attempt(plan, empty, summary, limits).prove((), claim.premise is not None)
                records[empty.identity] = never if isinstance(never, Record) else Record("", "", b"")
        except Unsupported:
            continue
        records[claim.identity] = record
    return [
        record for record in records.values() if record.proof or record.run or record.note or record.assumes
    ]
