"""Making a certificate, and checking each record as a counterparty would."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from certs import certificate as container
from certs.certificate import Certificate, Counterexample, Open, Proof, Record
from certs.errors import Rejected
from certs.proofs import encode
from damlsec.claims.builtin import ABOUT_VALUE, CONSENT, NO_DIVULGENCE
from damlsec.claims.claim import Claim, needs_witness, vacuity
from damlsec.claims.session import NO_SUMMARY
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import nodes
from damlsec.engine.eval.program import blame
from damlsec.engine.values.data import Repeat, Segments, Value, When
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import InternalError
from damlsec.lf.syntax import Location
from damlsec.lf.world import Entry
from damlsec.notation import show_invariant
from damlsec.parallel.mapping import AGAIN, LOST, Lost, Mapper, Tell, here, untold
from damlsec.prover.abilities.search import RouteSearch
from damlsec.prover.attempts import OPTIONAL, Attempt, Limits, Note, Shared
from damlsec.prover.external.solvers import has_solvers
from damlsec.prover.induction.turns import Stuck
from damlsec.verification import judging
from damlsec.verification.judging import (
    NO_PROOF,
    Verification,
    assumed_by,
    conclude,
    judge,
    undecided,
    witnesses,
)
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Reason, ReasonKind, Result, Verdict
from damlsec.version import VERSION

Earlier = Mapping[str, Sequence[Record]]
"""Records of one choice from other certificates, by the identity of the claim."""

_MOST_ACTIONS = 200
"""Past this, a choice gets only its required claims tried, and its runs are sought at bound 1."""
_GLANCE = 40_000
"""The steps for showing that a choice never succeeds."""
_SHARES_RUNS = ABOUT_VALUE | {CONSENT, NO_DIVULGENCE}
"""A counterexample to one of these is a successful run, and often breaks the others too."""
_NEXT_STEPS = {
    ReasonKind.CRASH: "please report it",
    ReasonKind.INTERNAL: "please report it",
    ReasonKind.ILL_TYPED: "rebuild the DAR",
    ReasonKind.SIZE: "demand the claim with --require",
    ReasonKind.LOOP: "give the loop an invariant in a spec, or see the open condition with --export",
    ReasonKind.SOLVER: "raise --timeout, or see the open condition with --export",
    ReasonKind.ROUTE: "give the choices and their arguments with `via`",
    ReasonKind.MODEL: "see the open condition with --export",
}


class Task(NamedTuple):
    """`only` is the identity of the one claim to try, if not all. `suspects` are runs that may break one."""

    entry: Entry
    limits: Limits
    earlier: Earlier
    suspects: tuple[str, ...] = ()
    only: str | None = None
    tell: Tell = untold


def _is_telling(plan: Plan, claim: Claim, summary: Summary) -> bool:
    """A rule on many choices needs one witness, so few of those that it says nothing of are tried."""
    if claim.premise is None or claim.speaks(summary):
        return True
    entries = (e for e, rules in plan.rules.items() if any(r.identity == claim.identity for r in rules))
    return claim.entry in islice(entries, 3)


def _untried(plan: Plan, claim: Claim, note: Note) -> Record:
    return Open(plan.label(claim.entry), claim.identity, b"", note=note.write())


def _witnessed(attempt: Attempt, proof: Proof, others: Iterable[Record]) -> Proof:
    """The proof, with a witness if it needs one and one is found. Claims that are not rules can share one."""
    plan, claim = attempt.plan, attempt.claim
    assumed = assumed_by(plan, claim, proof.assumes) or []
    if not needs_witness(claim, assumed) or any(each.gap for each in assumed if claim.premise is None):
        return proof
    known = [r.witness for r in others if isinstance(r, Proof) and r.witness and claim.premise is None]
    shared = (run for run in map(json.loads, known) if witnesses(plan, claim, run, assumed))
    witness = next(shared, None) or attempt.witness(assumed)
    if witness is None:
        return proof
    return replace(proof, witness=json.dumps(witness), steps=proof.steps or encode(True, []))


def _vacuity_record(plan: Plan, claim: Claim, summary: Summary, task: Task) -> Record:
    attempt = Attempt(plan, vacuity(claim), summary, task.limits)
    found = attempt.reused(task.earlier.get(attempt.claim.identity, ()))
    shown = found or attempt.prove((), OPTIONAL if claim.premise else _GLANCE)
    if isinstance(shown, Stuck):
        return attempt.left_open(attempt.note(shown, attempt.assumptions()))
    return shown


def _settle(plan: Plan, claim: Claim, task: Task, records: dict[str, Record], shared: Shared) -> None:
    """Add the claim's record and, if it holds, its witness or whether a rule is vacuous."""
    summary = plan.session.summary(task.entry)
    if claim.ability:
        found = RouteSearch(plan, claim, task.limits).record(task.earlier.get(claim.identity, ()))
        records[claim.identity] = found
        if isinstance(found, Proof) and not found.witness:
            records[vacuity(claim).identity] = _vacuity_record(plan, claim, summary, task)
        return
    if sum(1 for _ in nodes(summary.effects)) > _MOST_ACTIONS:
        task = task._replace(limits=replace(task.limits, bound=min(task.limits.bound, 1)))
        if not claim.required and claim.premise is None and claim.speaks(summary):
            message = f"the choice has over {_MOST_ACTIONS} possible actions, so it was not tried"
            records[claim.identity] = _untried(plan, claim, Note(ReasonKind.SIZE, message, task.limits))
            return
    attempt = Attempt(plan, claim, summary, task.limits, shared)
    runs = _successful_runs(task, records)
    record = attempt.reused(task.earlier.get(claim.identity, ()))
    record = records[claim.identity] = record or attempt.settle(
        runs if claim.identity in _SHARES_RUNS else ()
    )
    if not isinstance(record, Proof) or record.witness:
        return
    is_telling = _is_telling(plan, claim, summary)
    if is_telling or record.assumes:
        record = records[claim.identity] = _witnessed(attempt, record, records.values())
    if is_telling and claim.premise is not None and record.witness is None:
        records[vacuity(claim).identity] = _vacuity_record(plan, claim, summary, task)


def _successful_runs(task: Task, records: Mapping[str, Record]) -> list[str]:
    refuted = [r for r in records.values() if isinstance(r, Counterexample) and r.claim in _SHARES_RUNS]
    return list(dict.fromkeys([*task.suspects, *[r.run for r in refuted]]))


def _settle_success(plan: Plan, claims: Sequence[Claim], task: Task, records: dict[str, Record]) -> None:
    """Whether the choice never succeeds, if a claim holds of it and none came upon a successful run."""
    proofs = {c: r for c in claims if c.premise is None and isinstance(r := records.get(c.identity), Proof)}
    if proofs and not _successful_runs(task, records) and not any(r.witness for r in proofs.values()):
        claim = next(iter(proofs))
        with _costing_only(plan, vacuity(claim), task, records):
            summary = plan.session.summary(task.entry)
            records[vacuity(claim).identity] = _vacuity_record(plan, claim, summary, task)


def _is_needless(record: Record) -> bool:
    """The checker sees for itself that a goal simplifies to true."""
    return isinstance(record, Proof) and not record.steps and not record.assumes


def _place(plan: Plan, entry: Entry) -> Location | None:
    """The first action in a loop, since that is where an invariant is likely to be missing."""
    effects = plan.session.summary(entry).effects
    return next(filter(None, [getattr(node, "location", None) for node in _repeated(effects)]), None)


def _repeated(items: Segments) -> Iterator[Value]:
    for item in items:
        inner = item.items if type(item) is When else getattr(item, "children", ())
        yield from nodes(item.body) if type(item) is Repeat else _repeated(inner)


def _explained(plan: Plan, result: Result, record: Record | None) -> Result:
    note = Note.read(record.note) if isinstance(record, Open) else None
    if note is None or note.kind not in list(_NEXT_STEPS) or result.verdict is not Verdict.UNKNOWN:
        return result
    message = note.message
    if note.bound is not None:
        message += f"; no counterexample has lists of up to {note.bound} items"
        message += "" if note.has_run or not result.required else ", but no successful run was found either"
    kind = ReasonKind(note.kind)
    install = "install the solvers extra or " if kind is ReasonKind.SOLVER and not has_solvers() else ""
    reason = Reason(kind, message, install + _NEXT_STEPS[kind], _place(plan, result.entry))
    return replace(result, reason=reason, verdict=Verdict.UNKNOWN if note.bound is None else Verdict.BOUNDED)


def _fault_note(plan: Plan, fault: Exception, limits: Limits) -> Note:
    """The prover is not trusted, so a fault in it costs one claim. A fault in the evaluator is graver."""
    if isinstance(fault, InternalError):
        return Note(ReasonKind.INTERNAL, str(fault), limits)
    if isinstance(cause := blame(plan.world, fault), Unsupported):
        return Note(ReasonKind.ILL_TYPED, cause.message, limits)
    return Note(ReasonKind.CRASH, f"the prover failed: {fault!r:.200}", limits)


@contextmanager
def _costing_only(plan: Plan, claim: Claim, task: Task, records: dict[str, Record]) -> Iterator[None]:
    """Whatever goes wrong leaves this one claim open."""
    try:
        yield
    except Unsupported:
        pass
    except Exception as fault:
        records[claim.identity] = _untried(plan, claim, _fault_note(plan, fault, task.limits))


def certify_choice(plan: Plan, task: Task) -> tuple[list[Record], list[Result]]:
    """The records of one choice, and what the checker makes of them."""
    claims = [claim for claim in plan.own_claims(task.entry) if task.only in (None, claim.identity)]
    records: dict[str, Record] = {}
    shared = Shared()
    stronger = {claim.follows_from.identity for claim in claims if claim.follows_from}
    for claim in sorted(claims, key=lambda claim: claim.identity not in stronger):
        proof = records.get(claim.follows_from.identity) if claim.follows_from else None
        if isinstance(proof, Proof) and judging.serves(plan, claim, proof):
            continue
        with _costing_only(plan, claim, task, records):
            _settle(plan, claim, task, records, shared)
    _settle_success(plan, claims, task, records)
    records = {key: r for key, r in records.items() if not _is_needless(r)}
    try:
        results = judge(plan, judging.Task(task.entry, records, True), claims, show_invariant)
    except Rejected as fault:
        if not task.earlier:
            raise AssertionError(f"the checker rejects the prover's own proof: {fault}") from fault
        return certify_choice(plan, task._replace(earlier={}))
    if task.earlier and any(
        r.reason is NO_PROOF and isinstance(records.get(r.identity), Counterexample) for r in results
    ):
        return certify_choice(plan, task._replace(earlier={}))
    return list(records.values()), [
        task.tell(plan, _explained(plan, result, records.get(result.identity))) for result in results
    ]


def _records_of(data: bytes) -> tuple[Record, ...]:
    try:
        return container.read(data).records
    except Rejected:
        return ()


def _earlier(plan: Plan, records: Iterable[Record]) -> dict[str, dict[str, list[Record]]]:
    found: dict[str, dict[str, list[Record]]] = {plan.label(entry): {} for entry in plan.subjects}
    for record in dict.fromkeys(records):
        if record.choice in found:
            found[record.choice].setdefault(record.claim, []).append(record)
    return found


def _outcomes(
    plan: Plan, tasks: Sequence[Task], mapper: Mapper
) -> Iterator[tuple[list[Record], list[Result]]]:
    """If a choice kills its worker, its claims are tried one by one, so that only the culprit is lost."""
    for task, outcome in zip(tasks, list(mapper(plan, certify_choice, tasks, "Proving")), strict=True):
        if not isinstance(outcome, Lost):
            yield outcome
            continue
        claims = plan.own_claims(task.entry)
        singly = [task._replace(only=claim.identity) for claim in claims]
        for claim, each in zip(claims, mapper(plan, certify_choice, singly, AGAIN), strict=True):
            yield ([], [undecided(claim, LOST)]) if isinstance(each, Lost) else each


def _weigh(plan: Plan) -> None:
    """A summary tells how long a choice will take, and the longest should start first."""
    for done, entry in enumerate(plan.subjects):
        plan.session.progress("Reading choices", done, len(plan.subjects))
        with suppress(*NO_SUMMARY):
            if plan.own_claims(entry):
                plan.session.summary(entry)


def make_certificate(
    plan: Plan,
    limits: Limits,
    mapper: Mapper = here,
    reuse: Sequence[bytes] = (),
    suspects: Mapping[Entry, Json] | None = None,
    tell: Tell = untold,
    proofs: Sequence[Proof] = (),
) -> tuple[bytes, Verification]:
    """The certificate's bytes, and what the checker makes of the records in them.

    `proofs` are used where they fit, as are the records of the certificates to `reuse`.
    """
    plan.prepare()
    earlier = _earlier(plan, [*proofs, *[record for data in reuse for record in _records_of(data)]])
    runs = {entry: (json.dumps(run),) for entry, run in (suspects or {}).items()}
    tasks = [Task(e, limits, earlier[plan.label(e)], runs.get(e, ()), tell=tell) for e in plan.subjects]
    if not reuse:
        _weigh(plan)
    outcomes = list(_outcomes(plan, tasks, mapper))
    records = {(record.choice, record.claim): record for each, _ in outcomes for record in each}
    packages = tuple(sorted(plan.world.packages))
    certificate = Certificate(
        VERSION, plan.world.main.id, packages, plan.author_specs, tuple(records.values())
    )
    data = container.write(certificate)
    if container.read(data) != certificate:
        raise AssertionError("the certificate does not read back as it was written")
    return data, conclude(plan, [result for _, each in outcomes for result in each])
