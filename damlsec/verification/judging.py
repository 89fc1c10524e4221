"""Checking a certificate against conditions made afresh from the packages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from certs.certificate import Certificate, Record
from certs.digests import digest
from certs.errors import Rejected
from certs.proofs import require
from certs.terms import APP, Bool, Term, all_, and_, implies, subterms
from checker import kernel
from damlsec import json_text
from damlsec.claims import hints
from damlsec.claims.claim import Assumption, Claim, goal_of, premise_of, vacuity
from damlsec.claims.small_inputs import is_small, is_small_scenario
from damlsec.engine.core.effects import Cycle, nodes
from damlsec.engine.core.failures import Cause
from damlsec.engine.eval.program import evaluating
from damlsec.engine.limits import Unsupported
from damlsec.engine.scenarios import replay
from damlsec.engine.summary import Summary
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.inputs import distinct_key
from damlsec.engine.values.sequences import leaves
from damlsec.errors import BadInput
from damlsec.lf.world import Entry
from damlsec.report.notation import show_invariant
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Reason, Result, Status, Verdict, settle, status_of
from damlsec.version import VERSION

Records = Mapping[str, Record]
"""Those of one choice, by the identity of the claim."""
Task = tuple[Entry, Records, bool]
"""A choice, its records, and whether this release wrote them."""
Mapper = Callable[[Plan, Callable[[Plan, Any], Any], Sequence[Any], str], Iterable[Any]]
"""Applies a function to each task, somewhere, and gives the results in order."""

NO_PROOF = Reason("no-proof", "no proof supplied; it may be false", "ask the author to certify it")
STALE = Reason("stale", "the proof is of a different condition", "certify again")
LOST = Reason("crash", "the process that worked on it died", "give it more memory, or use fewer --jobs")
_LOADING = (Cause.NOT_FOUND, Cause.NO_PARTY, Cause.UPGRADE)


@dataclass(frozen=True, slots=True)
class Verification:
    """`problems` say why a certificate is rejected, or what is lacking apart from claims."""

    status: Status
    results: tuple[Result, ...] = ()
    problems: tuple[str, ...] = ()


AGAIN = "Retrying"
"""The title of tasks that must not run in the main process, since they may have killed a worker."""


class Lost:
    """What a `Mapper` gives for a task whose worker keeps dying."""


def here(plan: Plan, function: Callable[[Plan, Any], Any], tasks: Sequence[Any], title: str) -> Iterable[Any]:
    for done, task in enumerate(tasks):
        plan.session.progress(title, done, len(tasks))
        yield function(plan, task)


def input_fact(claim: Claim, term: Term) -> Bool:
    """What any proof of the claim may take to be true of an input."""
    return and_(distinct_key(term), not claim.small_inputs or is_small(term))


def condition_of(claim: Claim, goal: Bool, hinted: bytes) -> tuple[list[hints.Hint], Bool]:
    used, condition = hints.read(goal, hinted)
    inputs = [term for term in subterms((condition,)) if term.op is APP]
    return used, implies(all_([input_fact(claim, term) for term in inputs]), condition)


def run_of(plan: Plan, claim: Claim, scenario: Any) -> Summary | None:
    """The last command of a scenario, if it is the claim's choice."""
    runs = replay(plan.session.program, scenario, checks_authority=claim.checks_authority)
    return runs[-1] if runs and runs[-1].entry == claim.entry else None


def refutes(plan: Plan, claim: Claim, scenario: Any, assumed: Sequence[Assumption]) -> bool:
    run = run_of(plan, claim, scenario)
    in_range = not claim.small_inputs or is_small_scenario(scenario)
    return run is not None and in_range and goal_of(claim, run, assumed) is False


def witnesses(plan: Plan, claim: Claim, scenario: Any) -> bool:
    run = run_of(plan, claim, scenario)
    return run is not None and premise_of(claim, run) is True


def granted_for(plan: Plan, claim: Claim) -> list[Assumption]:
    return [each for each in plan.usable(claim) if each.key in plan.granted]


def assumed_by(plan: Plan, claim: Claim, keys: Sequence[str]) -> list[Assumption] | None:
    """None if some key is of nothing that this claim may assume."""
    found = [plan.assumptions.get(key) for key in dict.fromkeys(keys)]
    usable = [each for each in found if each and each.applies(claim)]
    standing = plan.standing(claim)
    return standing + [each for each in usable if each not in standing] if len(usable) == len(found) else None


def unsupported(reason: Unsupported) -> Reason:
    step = "simplify the code, or split the choice" if reason.kind != "ill-typed" else "rebuild the DAR"
    return Reason(reason.kind, reason.message, step, reason.location)


def _scenario(record: Record) -> Any:
    try:
        return json_text.parse(record.run)
    except json_text.TooDeep:
        raise Rejected("a run nests too deeply") from None
    except ValueError:
        raise Rejected("a run is not JSON") from None


def _apply(plan: Plan, claim: Claim, summary: Summary, record: Record | None, result: Result) -> Result:
    """The verdict that a record earns."""
    if record is not None and record.note and not (record.proof or record.run):
        return replace(result, reason=NO_PROOF)
    assumed = assumed_by(plan, claim, record.assumes if record else ())
    if assumed is None:
        return replace(result, reason=STALE)
    goal = goal_of(claim, summary, assumed)
    is_current = record is not None and record.goal == digest(goal)
    if record is not None and record.run and not record.proof:
        if refutes(plan, claim, scenario := _scenario(record), granted_for(plan, claim)):
            return replace(result, verdict=Verdict.VIOLATED, counterexample=scenario)
        require(
            not is_current or refutes(plan, claim, scenario, assumed), "its counterexample does not replay"
        )
        return replace(result, reason=NO_PROOF)
    if goal is not True:
        if record is None or not record.proof or not is_current:
            return replace(result, reason=STALE if record and record.proof else NO_PROOF)
        used, condition = condition_of(claim, goal, record.hints)
        kernel.check(condition, record.proof)
        invariants = [show_invariant(hint) for hint in used if isinstance(hint, hints.Invariant)]
        result = replace(result, invariants=tuple(dict.fromkeys(invariants)))
    if record is not None and record.run and claim.premise is not None:
        meets = witnesses(plan, claim, scenario := _scenario(record))
        require(meets or not is_current, "its witness does not meet the rule")
        result = replace(result, witness=scenario if meets else None)
    ungranted = tuple([each.text for each in assumed if not plan.is_granted(each)])
    return replace(
        result,
        verdict=Verdict.CONDITIONAL if ungranted else Verdict.PROVED,
        provers=record.provers if record and goal is not True else ("simplifier",),
        assumes=tuple([each.text for each in assumed]),
        ungranted=ungranted,
        needs=tuple([identity for each in assumed for identity in each.needs]),
    )


def is_stub(summary: Summary) -> bool:
    """Whether a choice aborts on purpose whatever it is given."""
    causes = [failure.cause for failure in leaves(summary.failures) if failure.cause not in _LOADING]
    return summary.ok is False and bool(causes) and all(cause.is_deliberate for cause in causes)


def _blank(claim: Claim) -> Result:
    return Result(
        claim.name,
        claim.identity,
        claim.entry,
        claim.required,
        bool(claim.premise),
        claim.by_author,
        claim.text,
    )


def judge(plan: Plan, task: Task, claims: Sequence[Claim] | None = None) -> list[Result]:
    """The result of each claim about one choice, or of some of them."""
    entry, records, same_release = task
    never: dict[str, bool] = {}

    def outcome(claim: Claim) -> Result:
        blank = _blank(claim)
        try:
            summary = plan.session.summary(entry)
            with naming("speaks/"), evaluating():
                trivial = is_stub(summary) or not claim.speaks(summary)
            cycles = tuple(dict.fromkeys(node.name for node in nodes(summary.effects) if type(node) is Cycle))
            return _apply(
                plan,
                claim,
                summary,
                records.get(claim.identity),
                replace(blank, trivial=trivial, cycles=cycles),
            )
        except Unsupported as reason:
            return replace(blank, reason=unsupported(reason))
        except (Rejected, BadInput) as fault:
            if same_release and claim.identity in records:
                raise Rejected(f"{claim.name} on {entry}: {fault}") from None
            return replace(blank, reason=STALE)

    def with_vacuity(claim: Claim) -> Result:
        result, empty = outcome(claim), vacuity(claim)
        if result.verdict is Verdict.PROVED and result.witness is None:
            if empty.identity not in never:
                shown = outcome(empty)
                never[empty.identity] = shown.verdict is Verdict.PROVED and not shown.assumes
            return replace(result, verdict=Verdict.VACUOUS) if never[empty.identity] else result
        return result

    return [with_vacuity(claim) for claim in (plan.claims(entry) if claims is None else claims)]


def lost(claims: Sequence[Claim]) -> list[Result]:
    return [replace(_blank(claim), reason=LOST) for claim in claims]


def records_by_choice(certificate: Certificate) -> dict[str, dict[str, Record]]:
    found: dict[str, dict[str, Record]] = {}
    for record in certificate.records:
        found.setdefault(record.choice, {})[record.claim] = record
    return found


def verify(plan: Plan, certificate: Certificate, mapper: Mapper = here) -> Verification:
    try:
        require(certificate.main == plan.world.main.id, "the certificate is for another package")
        try:
            _ = plan.author_policy
        except BadInput as fault:
            raise Rejected(f"the author's spec is unusable: {fault}") from None
        plan.prepare()
        records, same_release = records_by_choice(certificate), certificate.generator == VERSION
        tasks = [(entry, records.get(plan.label(entry), {}), same_release) for entry in plan.subjects]
        judged = zip(plan.subjects, mapper(plan, judge, tasks, "Checking"), strict=True)
        results = [
            r
            for entry, each in judged
            for r in (lost(plan.claims(entry)) if isinstance(each, Lost) else each)
        ]
    except Rejected as fault:
        return Verification(Status.REJECTED, (), (str(fault),))
    return conclude(plan, results)


def conclude(plan: Plan, judged: Sequence[Result]) -> Verification:
    """The one way to a status, for `certify` and `check` alike."""
    results, problems = settle(judged), list(plan.policy.problems)
    demanded = {result.name for result in results if result.required}
    problems += [
        f"{name} is required, but no asset was found" for name in plan.request.require if name not in demanded
    ]
    missed = {rule.name for rule in plan.policy.rules if rule.required} - demanded
    problems += [f"--only leaves out every choice of the rule {name}" for name in sorted(missed)]
    return Verification(status_of(results, problems), tuple(results), tuple(problems))
