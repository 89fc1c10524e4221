"""A power says who must have signed a contract that is read through an interface."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify, draft_of, plan_of

SOURCE = """module M {
  record Shown = { source : Party, rate : Decimal };
  interface Quote where { viewtype Shown; };
  template Feed { source : Party, maker : Party, rate : Decimal } where { signatories [this.%s];
    implements Quote { view = Shown { source = this.source, rate = this.rate }; }; };
  template Swap { fixer : Party, payer : Party, payee : Party, rate : Decimal } where {
    signatories [this.payer, this.payee];
    choice Fix { quote : ContractId Quote, other : ContractId Quote }, controllers [this.payee] to do {
      q <- fetch arg.quote; other <- fetch arg.other;
      assert ((view q).source == this.fixer && %s);
      create { this with rate = (view q).rate } };
  };
}"""
SIGNED = "elem this.fixer (signatory_interface @Quote q)"
POLICY = """template M:Feed signed by %s template M:Swap signed by payer, payee
  power on M:Swap.Fix by this.payee when this.fixer in signatories(%s) changes this { rate = any }"""


def status(spec, signer, test):
    return certify(spec, dar_of(SOURCE % (signer, test)), ValuePlan)[1].status


def test_the_draft_holds_a_version_to_the_test():
    draft = draft_of(dar_of(SOURCE % ("source", SIGNED))).spec.text
    assert "this.fixer in signatories(arg.quote as M:Quote)" in draft
    assert status(draft, "source", SIGNED) == "accepted"
    assert status(draft, "source", "True") == "conditional"  # on `closed`, since each Feed is signed


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (SIGNED, "accepted"),
        ("True", "violated"),
        (SIGNED.replace("@Quote q", "@Quote other"), "violated"),
        (SIGNED.replace("this.fixer", "this.payer"), "violated"),
    ],
)
def test_it_speaks_of_that_party_and_that_contract(test, expected):
    assert status(POLICY % ("maker", "arg.quote as M:Quote"), "maker", test) == expected


def test_the_interface_must_be_named():
    plan = plan_of(POLICY % ("maker", "arg.quote"), dar_of(SOURCE % ("maker", SIGNED)), kind=ValuePlan)
    (misfit,) = plan.verifiers.misfits
    assert "an id with its interface" in misfit
