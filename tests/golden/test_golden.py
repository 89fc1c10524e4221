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
from tests.support.commands import damlsec
from tests.support.induction import TRUE_GOAL
from tests.support.specs import rows, session_of

HERE = Path(__file__).parent
DAR = HERE / "format-1.dar"
each_certificate = pytest.mark.parametrize("path", sorted(HERE.glob("*.dcert")), ids=lambda path: path.stem)


def check(release, *options):
    return damlsec(
        "check", DAR, HERE / f"release-{release}.dcert", "--format", "json", "--jobs", "1", *options
    )


@pytest.mark.parametrize("number", range(1, certificate.FORMAT + 1))
def test_the_digest_hints_and_proof_of_a_fixed_goal_still_check(number):
    made = certificate.read((HERE / f"format-{number}.dcert").read_bytes())
    (record,) = [record for record in made.records if record.claim == "fixed"]
    assert record.goal == digest(TRUE_GOAL)
    kernel.check(hints.read(TRUE_GOAL, record.hints)[1], record.steps)


@each_certificate
def test_each_proof_counts_or_asks_to_certify_again(path):
    made = certificate.read(path.read_bytes())
    plan = Plan(session_of(DAR), Request(specs=made.specs), made.specs)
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


@pytest.mark.parametrize(
    "options", [(), ("--spec", HERE / "release-0.1.0.spec")], ids=["no spec", "its spec"]
)
def test_a_certificate_with_no_policy_reads_certify_again(options):
    """Release 0.1.0 wrote it, from a spec with an `asset` and a `waive` line."""
    outcome = check("0.1.0", *options)
    assert (outcome.code, outcome.json["status"]) == (3, "incomplete")
    assert outcome.json["problems"] == ["the certificate has no policy; certify again"]


def test_a_spec_with_no_policy_is_drafted_on(tmp_path):
    options = ("--spec", HERE / "release-0.1.0.spec", "--no-solvers", "--jobs", "1", "--format", "json")
    outcome = damlsec("certify", DAR, "-o", tmp_path / "new.dcert", *options)
    assert (outcome.code, outcome.json["status"]) == (0, "conditional")


def test_a_stored_policy_still_fits_and_accepts_its_package(tmp_path):
    spec = HERE / "release-0.2.0.spec"
    assert check("0.2.0", "--spec", spec).json["problems"] == []
    options = ("--spec", spec, "--no-solvers", "--jobs", "1", "--format", "json")
    assert damlsec("certify", DAR, "-o", tmp_path / "new.dcert", *options).json["status"] == "accepted"


@each_certificate
def test_it_is_written_back_as_it_was(path):
    data = path.read_bytes()
    written = certificate.write(certificate.read(data))
    assert zlib.decompress(written[len(certificate.MAGIC) :]) == zlib.decompress(
        data[len(certificate.MAGIC) :]
    )
