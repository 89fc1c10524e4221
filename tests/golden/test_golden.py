"""A certificate of an earlier release opens, is not rejected, and counts wherever its goal is unchanged."""

import zlib
from pathlib import Path

import pytest

from certs import certificate
from certs.digests import digest
from checker import kernel
from damlsec.claims import hints
from damlsec.claims.claim import goal_of
from damlsec.verification.judging import assumed_by, verify
from damlsec.verification.plan import Plan, Request
from tests.support.induction import TRUE_GOAL
from tests.support.specs import rows, session_of

pytestmark = pytest.mark.parametrize("number", range(1, certificate.FORMAT + 1))


def golden(number):
    path = Path(__file__).with_name(f"format-{number}.dcert")
    return path.with_suffix(".dar"), certificate.read(path.read_bytes())


def test_the_digest_hints_and_proof_of_a_fixed_goal_still_check(number):
    (record,) = [record for record in golden(number)[1].records if record.claim == "fixed"]
    assert record.goal == digest(TRUE_GOAL)
    kernel.check(hints.read(TRUE_GOAL, record.hints)[1], record.steps)


def test_each_proof_counts_or_asks_to_certify_again(number):
    dar, made = golden(number)
    plan = Plan(session_of(dar), Request(specs=made.specs), made.specs)
    verification = verify(plan, made)
    assert verification.status in ("accepted", "incomplete")
    records = {(record.choice, record.claim): record for record in rows(made)}
    for result in verification.results:
        if record := records.get((plan.label(result.entry), result.identity)):
            (claim,) = [claim for claim in plan.claims(result.entry) if claim.identity == result.identity]
            assumed = assumed_by(plan, claim, record.assumes)
            if assumed is None or record.goal != digest(
                goal_of(claim, plan.session.summary(claim.entry), assumed)
            ):
                assert not record.proof or result.verdict == "proved" or result.reason.kind == "stale"
            elif not record.note:
                assert result.verdict == ("violated" if record.run and not record.proof else "proved")


def test_it_is_written_back_as_it_was(number):
    data = Path(__file__).with_name(f"format-{number}.dcert").read_bytes()
    written = certificate.write(certificate.read(data))
    assert zlib.decompress(written[len(certificate.MAGIC) :]) == zlib.decompress(
        data[len(certificate.MAGIC) :]
    )
