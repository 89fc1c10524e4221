"""Making a certificate, and checking it as a counterparty would."""

from __future__ import annotations

from dataclasses import replace

from certs import certificate as container
from certs.certificate import Certificate
from damlsec.conditions.plan import Plan
from damlsec.conditions.verdicts import Reason, Result, Status, Verdict
from damlsec.conditions.verification import Mapper, Verification, here, records_by_choice, verify
from damlsec.prover.attempts import Limits, Note, attempt_choice
from damlsec.version import VERSION

_NEXT_STEPS = {
    "loop": "give the loop an invariant in a spec, or see the open condition with --export",
    "solver": "install the solvers extra or raise --timeout, or see the open condition with --export",
    "model": "see the open condition with --export",
}


def _explained(result: Result, note: Note | None) -> Result:
    if note is None or result.verdict is not Verdict.UNKNOWN:
        return result
    message = note.message
    if note.bound is not None:
        message += f"; no counterexample has lists of up to {note.bound} items"
        message += "" if note.has_run or not result.required else ", but no successful run was found either"
    reason = Reason(note.kind, message, _NEXT_STEPS.get(note.kind, "certify again"))
    return replace(result, reason=reason, verdict=Verdict.UNKNOWN if note.bound is None else Verdict.BOUNDED)


def make_certificate(plan: Plan, limits: Limits, mapper: Mapper = here) -> tuple[bytes, Verification]:
    """The certificate's bytes, and what the checker makes of them."""
    plan.prepare()
    _ = plan.assumptions
    tasks = [(entry, limits, {}) for entry in plan.subjects]
    records = [record for each in mapper(plan, attempt_choice, tasks, "Proving") for record in each]
    packages = tuple(sorted(plan.world.packages))
    data = container.write(
        Certificate(VERSION, plan.world.main.id, packages, plan.author_specs, tuple(records))
    )
    certificate = container.read(data)
    verification = verify(plan, certificate, mapper)
    if verification.status is Status.REJECTED:
        raise AssertionError(f"the checker rejects the prover's own certificate: {verification.problems[0]}")
    by_choice = records_by_choice(certificate)

    def note_of(result: Result) -> Note | None:
        record = by_choice.get(plan.label(result.entry), {}).get(result.identity)
        return Note.read(record.note) if record else None

    return data, replace(
        verification, results=tuple([_explained(r, note_of(r)) for r in verification.results])
    )
