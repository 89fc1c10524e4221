"""A quick share of the corpus's scripts. `python -m tests.scripts` runs them all."""

from unittest.mock import patch

import pytest

from damlsec.claims.claim import Claim
from damlsec.drafting.session import GuessingSession
from damlsec.engine.builtins import builtin
from damlsec.engine.eval.program import Program
from damlsec.engine.values.data import Numeric
from damlsec.lf.dar import load_dar
from damlsec.lf.world import Entry, World
from damlsec.verification.verdicts import Verdict
from tests.scripts.claims import Claims
from tests.scripts.runner import Runner, scripts_of
from tests.scripts.suite import Suite
from tests.support.corpus import corpus_dar
from tests.support.fixtures import dar_of

pytestmark = pytest.mark.corpus

NEVER = """
module Never {
  template Note { owner : Party, count : Int64 } where {
    ensure this.count > 0;
    signatories [this.owner];
    choice Refuse {}, controllers [this.owner] to assert (this.count < 0);
  };
}
"""


@pytest.mark.parametrize(
    ("dar", "scripts", "transactions"),
    [
        ("quickstart", 1, 6),
        ("CantonExamples", 11, 41),
        ("erc20-canton", 3, 6),
        ("stablecoin-escrow", 4, 8),
        ("daml-bifrost-module", 4, 50),
    ],
)
def test_scripts_pass_and_agree_with_summaries_and_claims(dar, scripts, transactions):
    report = Suite(corpus_dar(dar), (None, 4)).run()
    assert (report.failed, report.contradictions) == ({}, [])
    assert (report.scripts, report.transactions) == (scripts, transactions)
    assert {fit for _, fit in report.fits} <= {"DETERMINED", "WITNESSED"}
    assert report.claims > 0


@pytest.mark.parametrize(
    ("dar", "scripts"),
    [
        ("splice-amulet-test", "*:testUsageFees"),
        ("splice-token-standard-test-v1", "*:test_wrong_admin"),
    ],
)
def test_splice_scripts_pass_and_agree_with_summaries(dar, scripts):
    report = Suite(corpus_dar(dar), (None,), "*Transfer", claims=False).run(scripts)
    assert (report.scripts, report.failed, report.contradictions) == (1, {}, [])
    assert report.fits[None, "WITNESSED"] + report.fits[None, "DETERMINED"] == report.commands > 0


def _failure(dar, script):
    world = World(corpus_dar(dar))
    (name,) = [name for name in scripts_of(world) if str(name).endswith(script)]
    return Runner(Program(world)).run(name).failure


def test_a_script_notices_wrong_arithmetic():
    code = builtin("MUL_NUMERIC", 2).code
    right = code.run

    def wrong(m, operands):
        product = right(m, operands)
        return Numeric(product.units + 1, product.scale)

    assert _failure("splice-amulet-test", "TestIssuance:testE1") is None
    with patch.object(code, "run", wrong):
        assert "Failure, expected" in _failure("splice-amulet-test", "TestIssuance:testE1")


def test_a_script_notices_a_submission_that_should_fail():
    with patch("damlsec.engine.core.machine.Machine.authorize", lambda *_: True):
        assert "succeeds, and should not" in _failure("stablecoin-escrow", ":testUnauthorizedApprove")


def test_a_broken_claim_that_is_proved_is_reported():
    with patch.object(Claims, "_verdict", lambda *_: Verdict.PROVED):
        report = Suite(corpus_dar("CantonExamples"), ()).run("Divulgence:*")
    assert any("Divulge: no-divulgence is proved" in each for each in report.contradictions)


def test_a_choice_that_cannot_succeed_is_seen_to_be_vacuous():
    """So a wrong proof of vacuity would be seen too."""
    world = World(load_dar(dar_of(NEVER)))
    claims, entry = Claims(GuessingSession(world)), Entry(*world.main.templates, "Refuse")
    assert claims._verdict(Claim("true", "true", entry, False, lambda *_: True)) is Verdict.VACUOUS
