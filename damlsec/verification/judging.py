"""Checking a certificate against conditions made afresh from the packages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from certs.certificate import Certificate, Counterexample, Open, Proof, Record
from certs.digests import digest
from certs.errors import Rejected
from certs.proofs import require
from certs.terms import APP, Bool, Term, all_, and_, implies, subterms
from checker import kernel
from damlsec import json_text
from damlsec.claims import hints
from damlsec.claims.builtin import REQUIRED
from damlsec.claims.claim import Assumption, Claim, goal_of, needs_witness, premise_of, vacuity
from damlsec.claims.small_inputs import is_small, is_small_scenario
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Cycle, nodes
from damlsec.engine.core.failures import Cause
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.inputs import distinct_key
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.sequences import leaves
from damlsec.errors import BadInput, InternalError
from damlsec.lf.world import Entry
from damlsec.verification.gaps import gaps
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Reason, ReasonKind, Result, Status, Verdict, settle, status_of
from damlsec.version import VERSION

Records = Mapping[str, Record]
"""Those of one choice, by the identity of the claim."""
Describe = Callable[[hints.Invariant], str]
"""Words for an invariant that a proof uses. They go in the report, and decide nothing."""


class Task(NamedTuple):
    """A choice, its records, and whether this release wrote them."""

    entry: Entry
    records: Records
    same_release: bool


NO_PROOF = Reason(ReasonKind.NO_PROOF, "no proof supplied; it may be false", "ask the author to certify it")
STALE = Reason(ReasonKind.STALE, "the proof is of a different condition", "certify again")
_NEXT_STEPS = {ReasonKind.ILL_TYPED: "rebuild the DAR", ReasonKind.INTERNAL: "please report it"}
_LOADING = (Cause.NOT_FOUND, Cause.NO_PARTY, Cause.UPGRADE)


@dataclass(frozen=True, slots=True)
class Verification:
    """`problems` say why a certificate is rejected, or what is lacking apart from claims."""

    status: Status
    results: tuple[Result, ...] = ()
    problems: tuple[str, ...] = ()
    internal_errors: tuple[str, ...] = ()

    def with_faults(self, faults: Sequence[str]) -> Verification:
        """With more internal errors, after which nothing passes."""
        new = tuple([fault for fault in dict.fromkeys(faults) if fault not in self.internal_errors])
        is_passing = self.status in (Status.ACCEPTED, Status.CONDITIONAL)
        status = Status.INCOMPLETE if is_passing else self.status
        return Verification(status, self.results, self.problems + new, self.internal_errors + new)


def input_fact(claim: Claim, term: Term) -> Bool:
    """What any proof of the claim may take to be true of an input."""
    return and_(distinct_key(term), not claim.small_inputs or is_small(term))


def condition_of(claim: Claim, goal: Bool, hinted: bytes) -> tuple[list[hints.Hint], Bool]:
    used, condition = hints.read(goal, hinted)
    inputs = [term for term in subterms((condition,)) if term.op is APP]
    return used, implies(all_([input_fact(claim, term) for term in inputs]), condition)


def _last(claim: Claim, runs: Sequence[Summary]) -> Summary | None:
    if claim.ability:
        return claim.ability.replayed(runs)
    return runs[-1] if runs and runs[-1].entry == claim.entry else None


def as_proved(claim: Claim, record: Record | None) -> Claim:
    """A `can` rule says that some sequence of choices works, and its proof says which."""
    return claim.ability.along(claim, record.route) if claim.ability and isinstance(record, Proof) else claim


def run_of(plan: Plan, claim: Claim, scenario: Any) -> Summary | None:
    """The last command of a scenario, if it is the claim's choice."""
    return _last(claim, replay(plan.session.program, scenario, checks_authority=claim.checks_authority))


def _breaks(claim: Claim, scenario: Any, run: Summary | None, assumed: Sequence[Assumption]) -> bool:
    in_range = not claim.small_inputs or is_small_scenario(scenario)
    return run is not None and in_range and goal_of(claim, run, assumed) is False


def refutes(plan: Plan, claim: Claim, scenario: Any, assumed: Sequence[Assumption]) -> bool:
    return _breaks(claim, scenario, run_of(plan, claim, scenario), assumed)


def _meets(claim: Claim, run: Summary | None, assumed: Sequence[Assumption]) -> bool:
    return run is not None and premise_of(claim, run, assumed) is True


def witnesses(plan: Plan, claim: Claim, scenario: Any, assumed: Sequence[Assumption] = ()) -> bool:
    return _meets(claim, run_of(plan, claim, scenario), assumed)


def granted_for(plan: Plan, claim: Claim) -> list[Assumption]:
    return [each for each in plan.usable(claim) if each.key in plan.granted]


def assumed_by(plan: Plan, claim: Claim, keys: Sequence[str]) -> list[Assumption] | None:
    """None if some key is of nothing that this claim may assume."""
    found = [plan.assumptions.get(key) for key in dict.fromkeys(keys)]
    usable = [each for each in found if each and each.applies(claim)]
    standing = plan.standing(claim)
    return standing + [each for each in usable if each not in standing] if len(usable) == len(found) else None


def serves(plan: Plan, claim: Claim, record: Record | None) -> bool:
    """Whether a proof of a stronger claim rests on nothing that this one may not, such as a waiver."""
    return record is None or assumed_by(plan, claim, record.assumes) is not None


def unsupported(reason: Unsupported) -> Reason:
    kind = ReasonKind(reason.kind)
    step = _NEXT_STEPS.get(kind, "simplify the code, or split the choice")
    return Reason(kind, reason.message, step, reason.location)


def _scenario(text: str) -> Any:
    try:
        return json_text.parse(text)
    except json_text.TooDeep:
        raise Rejected("a run nests too deeply") from None
    except ValueError:
        raise Rejected("a run is not JSON") from None


def is_stub(summary: Summary) -> bool:
    """Whether a choice aborts on purpose whatever it is given."""
    causes = [failure.cause for failure in leaves(summary.failures) if failure.cause not in _LOADING]
    return summary.ok is False and bool(causes) and all(cause.is_deliberate for cause in causes)


def undecided(claim: Claim, reason: Reason | None = None) -> Result:
    return Result(
        name=claim.name,
        identity=claim.identity,
        entry=claim.entry,
        required=claim.required,
        is_rule=claim.premise is not None,
        by_author=claim.by_author,
        text=claim.text,
        reason=reason,
    )


class _Judge:
    """Awards the verdicts of one choice. A record that is wrong raises `Rejected`."""

    def __init__(self, plan: Plan, task: Task, describe: Describe | None) -> None:
        self._plan, self._task, self._describe = plan, task, describe
        self._is_vacuous: dict[str, bool] = {}
        self._known: dict[str, Result] = {}

    def result(self, claim: Claim) -> Result:
        """A claim that is proved with no witness is vacuous if it is also proved that there can be none."""
        result = self._inherited(claim) or self._once(claim)
        if result.verdict is not Verdict.PROVED or result.witness is not None:
            return result
        empty = vacuity(claim)
        if empty.identity not in self._is_vacuous:
            shown = self._judged(empty)
            self._is_vacuous[empty.identity] = shown.verdict is Verdict.PROVED and not shown.assumes
        return replace(result, verdict=Verdict.VACUOUS) if self._is_vacuous[empty.identity] else result

    def _once(self, claim: Claim) -> Result:
        if claim.identity not in self._known:
            self._known[claim.identity] = self._judged(claim)
        return self._known[claim.identity]

    def _inherited(self, claim: Claim) -> Result | None:
        """A claim with no record of its own holds if the one that it follows from is proved."""
        if claim.follows_from is None or claim.identity in self._task.records:
            return None
        result = self._once(claim.follows_from)
        if result.verdict not in (Verdict.PROVED, Verdict.CONDITIONAL):
            return None
        if not serves(self._plan, claim, self._task.records.get(result.identity)):
            return None
        return replace(result, name=claim.name, identity=claim.identity, text=claim.text)

    def _judged(self, claim: Claim) -> Result:
        """A record of another release may fail through no fault of its author, so it is only stale."""
        record = self._task.records.get(claim.identity)
        try:
            claim = as_proved(claim, record)
            summary = self._plan.summary(claim)
            with naming("speaks/"), evaluating(summary.world):
                trivial = is_stub(summary) or not claim.speaks(summary)
            cycles = tuple(dict.fromkeys(node.name for node in nodes(summary.effects) if type(node) is Cycle))
            return replace(self._earned(claim, summary, record), trivial=trivial, cycles=cycles)
        except Unsupported as reason:
            return undecided(claim, unsupported(reason))
        except InternalError as fault:
            return undecided(claim, Reason(ReasonKind.INTERNAL, str(fault), _NEXT_STEPS[ReasonKind.INTERNAL]))
        except (Rejected, BadInput) as fault:
            if self._task.same_release and record is not None:
                raise Rejected(f"{claim.name} on {claim.entry}: {fault}") from None
            return undecided(claim, STALE)

    def _earned(self, claim: Claim, summary: Summary, record: Record | None) -> Result:
        """The verdict that a record earns. A goal that simplifies to true needs no record."""
        if isinstance(record, Open):
            return undecided(claim, NO_PROOF)
        assumed = assumed_by(self._plan, claim, record.assumes if record else ())
        if assumed is None:
            return undecided(claim, STALE)
        if isinstance(record, Counterexample):
            return self._counterexample(claim, summary, record, assumed)
        goal = goal_of(claim, summary, assumed)
        if record is not None:
            return self._proof(claim, record, assumed, goal)
        lack = NO_PROOF if self._task.same_release or claim.identity not in REQUIRED else STALE
        return self._proved(claim, assumed) if goal is True else undecided(claim, lack)

    def _counterexample(
        self, claim: Claim, summary: Summary, record: Counterexample, assumed: Sequence[Assumption]
    ) -> Result:
        """It must break the claim under all that the verifier grants, which the author may not know."""
        scenario = _scenario(record.run)
        run = _last(claim, self._plan.replayed(claim, scenario))
        if _breaks(claim, scenario, run, granted_for(self._plan, claim)):
            return replace(undecided(claim), verdict=Verdict.VIOLATED, counterexample=scenario)
        if record.goal == digest(goal_of(claim, summary, assumed)):
            require(_breaks(claim, scenario, run, assumed), "its counterexample does not replay")
        return undecided(claim, NO_PROOF)

    def _proof(self, claim: Claim, record: Proof, assumed: Sequence[Assumption], goal: Bool) -> Result:
        result, is_current = self._proved(claim, assumed), record.goal == digest(goal)
        if goal is not True:
            if not is_current:
                return undecided(claim, STALE)
            if not record.steps:
                return undecided(claim, NO_PROOF)
            used, condition = condition_of(claim, goal, record.hints)
            kernel.check(condition, record.steps)
            result = replace(result, provers=record.provers, invariants=self._invariants(used))
        witness = self._witness(claim, record, assumed, is_current)
        if result.verdict is Verdict.PROVED and (reason := self._cannot_run(assumed, witness)):
            return undecided(claim, reason)
        return replace(result, witness=witness) if result.is_rule else result

    def _proved(self, claim: Claim, assumed: Sequence[Assumption]) -> Result:
        ungranted = tuple([each.text for each in assumed if not self._plan.is_granted(each)])
        return replace(
            undecided(claim),
            verdict=Verdict.CONDITIONAL if ungranted else Verdict.PROVED,
            provers=("simplifier",),
            assumes=tuple([each.text for each in assumed]),
            ungranted=ungranted,
            needs=tuple([identity for each in assumed for identity in each.needs]),
        )

    def _invariants(self, used: Sequence[hints.Hint]) -> tuple[str, ...]:
        if self._describe is None:
            return ()
        return tuple(
            dict.fromkeys([self._describe(hint) for hint in used if isinstance(hint, hints.Invariant)])
        )

    def _witness(self, claim: Claim, record: Proof, assumed: Sequence[Assumption], is_current: bool) -> Any:
        """The record's scenario, if it is a run that the claim speaks of."""
        if record.witness is None or not needs_witness(claim, assumed):
            return None
        scenario = _scenario(record.witness)
        if _meets(claim, _last(claim, self._plan.replayed(claim, scenario)), assumed):
            return scenario
        require(not is_current, "its witness does not meet the rule")
        return None

    def _cannot_run(self, assumed: Sequence[Assumption], witness: Any) -> Reason | None:
        """Why the assumptions may leave the choice with no run at all, of which anything would hold."""
        limits = [each for each in assumed if each.limits_ledger]
        if gap := next((each.gap for each in limits if each.gap), None):
            return Reason(ReasonKind.NEEDS, gap, "give the DAR of an implementation with --with")
        if not limits or witness is not None:
            return None
        if not self._task.same_release:
            return STALE
        message = f"its proof assumes `{limits[0].text}`, and no run of the choice is known that meets this"
        return Reason(ReasonKind.NO_WITNESS, message, "raise --bound, or weaken the assumption")


def judge(
    plan: Plan, task: Task, claims: Sequence[Claim] | None = None, describe: Describe | None = None
) -> list[Result]:
    """The result of each claim about one choice, or of some of them."""
    if claims is None:
        claims = plan.own_claims(task.entry)
    return list(map(_Judge(plan, task, describe).result, claims))


def records_by_choice(certificate: Certificate) -> dict[str, dict[str, Record]]:
    found: dict[str, dict[str, Record]] = {}
    for record in certificate.records:
        found.setdefault(record.choice, {})[record.claim] = record
    return found


def verify(
    plan: Plan,
    certificate: Certificate,
    judge_all: Callable[[Sequence[Task]], Iterable[list[Result]]] | None = None,
) -> Verification:
    """`judge_all` may spread `judge` over other processes. By default it runs here."""
    try:
        require(
            certificate.main == plan.world.main.id,
            f"the certificate is for another package, whose id is {certificate.main[:64]}. "
            "Get the certificate of this DAR, or make one with `damlsec certify`",
        )
        try:
            _ = plan.authors
        except BadInput as fault:
            raise Rejected(f"the author's spec is unusable: {fault}") from None
        plan.prepare()
        records, same_release = records_by_choice(certificate), certificate.generator == VERSION
        tasks = [Task(entry, records.get(plan.label(entry), {}), same_release) for entry in plan.subjects]
        judged = judge_all(tasks) if judge_all else [judge(plan, task) for task in tasks]
        results = [result for _, each in zip(tasks, judged, strict=True) for result in each]
    except Rejected as fault:
        return Verification(Status.REJECTED, (), (str(fault),))
    return conclude(plan, results)


def _as_twin(plan: Plan, claim: Claim, later: Result) -> Result:
    """The result of a claim about a twin, from its later version's. A counterexample is replayed again."""
    if later.verdict is not Verdict.VIOLATED:
        return replace(later, entry=claim.entry)
    *before, last = later.counterexample["commands"]
    command = last | {"templateId": plan.world.exact_name(claim.entry.template)}
    scenario = later.counterexample | {"commands": [*before, command]}
    with suppress(Unsupported, BadInput):
        if _breaks(claim, scenario, _last(claim, plan.replayed(claim, scenario)), granted_for(plan, claim)):
            return replace(later, entry=claim.entry, counterexample=scenario)
    return undecided(claim, NO_PROOF)


def _with_twins(plan: Plan, judged: Sequence[Result]) -> list[Result]:
    by_claim = {(result.entry, result.identity): result for result in judged}
    borrowed = [
        _as_twin(plan, claim, by_claim[later, claim.identity])
        for twin, later in plan.shared.items()
        for claim in plan.built_in_claims(twin)
    ]
    places = {entry: place for place, entry in enumerate(plan.subjects)}
    return sorted([*borrowed, *judged], key=lambda result: places[result.entry])


def conclude(plan: Plan, judged: Sequence[Result]) -> Verification:
    """The one way to a status, for `certify` and `check` alike."""
    results = settle(_with_twins(plan, judged))
    problems = gaps(plan, results)
    faults = _faults(results)
    problems += faults
    status = status_of(results, problems, plan.consent.is_given)
    return Verification(status, tuple(results), tuple(problems), tuple(faults))


def _faults(results: Sequence[Result]) -> list[str]:
    """Our own bugs. One stands in the way of acceptance even if it met only a claim that is not required."""
    reasons = [result.reason for result in results if result.reason]
    return list(dict.fromkeys([each.message for each in reasons if each.kind is ReasonKind.INTERNAL]))
