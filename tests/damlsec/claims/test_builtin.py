"""The edges of the optional claims."""

import json

import pytest

from certs.certificate import Counterexample
from damlsec.verification.judging import refutes
from damlsec.verification.plan import Plan, Request
from tests.support.certifying import certified, verdict_of
from tests.support.fixtures import dar_of, fixture_dar
from tests.support.specs import session_of

SQUARES = """
module M {
  template T { owner : Party } where {
    signatories [this.owner];
    choice Plain { x : Decimal }, controllers [this.owner] to pure (arg.x * arg.x);
    choice Fine { x : Numeric 18 }, controllers [this.owner] to pure (arg.x * arg.x);
    choice Whole { x : Numeric 0 }, controllers [this.owner] to pure (arg.x * arg.x);
    choice Parsed { text : Text }, controllers [this.owner] to
      pure (fromOptional 0 (TEXT_TO_INT64 arg.text) + 1);
  };
}
"""


@pytest.mark.parametrize(
    ("choice", "holds"), [("Plain", True), ("Whole", True), ("Fine", False), ("Parsed", False)]
)
def test_only_inputs_are_taken_to_be_small_and_at_their_own_scale(choice, holds):
    _, verification = certified(dar_of(SQUARES), require=("no-overflow",))
    assert (verdict_of(verification, "no-overflow", choice) == "proved") == holds


def test_a_command_from_the_wrong_party_is_no_missing_authority():
    path = fixture_dar("bank/buggy")
    record = next(record for record in certified(path)[0].records if isinstance(record, Counterexample))
    scenario, plan = json.loads(record.run), Plan(session_of(path), Request())
    scenario["commands"][-1]["actAs"] = ["Nobody"]
    (entry,) = [entry for entry in plan.entries if plan.label(entry) == record.choice]
    (claim,) = [claim for claim in plan.claims(entry) if claim.name == "no-missing-authority"]
    assert not refutes(plan, claim, scenario, ())
