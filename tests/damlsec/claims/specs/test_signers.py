"""`signatories(id as I)` speaks of a contract that implements `I`, and does not depend on its view."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify

SOURCE = """module M {
  record Shown = { rate : Decimal };
  interface Base where { viewtype Shown; };
  interface Quote where { requires Base; viewtype Shown; };
  interface Firm where { requires Base; requires Quote; viewtype Shown; };
  interface Other where { viewtype Shown; };
  %s
  template Swap { fixer : Party, payee : Party } where { signatories [this.payee];
    choice Fix { quote : ContractId %s, other : ContractId Quote, all_ : [ContractId Quote] } : (),
      controllers [this.payee] to do { %s }; };
}"""
FEED = """template Feed { payee : Party, rate : Decimal } where { signatories [this.payee];
  implements Base { view = Shown { rate = 1.0 }; };
  implements Quote { view = Shown { rate = 1.0 / this.rate }; }; };"""
TEST = "q <- fetch arg.quote; assert (elem this.fixer (signatory_interface @%s q))"
SIGNED = "this.fixer in signatories(arg.quote as M:Quote)"
CAST = "; assert (case from_required_interface @Base @Quote q of None -> False | Some x -> True)"


def status(interface, body, condition=SIGNED, feed=""):
    policy = f"template every other signed by payee power on M:Swap.Fix by payee when {condition} ends this"
    return certify(policy, dar_of(SOURCE % (feed, interface, body), "2.1"), ValuePlan)[1].status


@pytest.mark.parametrize(("interface", "more"), [("Quote", ""), ("Firm", ""), ("Base", CAST)])
def test_a_test_of_an_implementer_counts(interface, more):
    assert status(interface, TEST % interface + more) == "accepted"


@pytest.mark.parametrize(("interface", "more"), [("Other", ""), ("Base", ""), ("Other", "; fetch arg.other")])
def test_a_test_through_another_interface_does_not(interface, more):
    assert status(interface, f"{TEST % interface}{more}; pure ()") == "incomplete"


@pytest.mark.parametrize(("condition", "expected"), [(SIGNED, "accepted"), (f"not ({SIGNED})", "violated")])
def test_a_view_that_fails_changes_nothing(condition, expected):
    assert status("Quote", TEST % "Quote", condition, FEED) == expected


@pytest.mark.parametrize("feed", ["", FEED])
def test_each_of_a_list_may_be_tested(feed):
    body = f"forA_ arg.all_ (\\id -> do {{ {TEST.replace('arg.quote', 'id') % 'Quote'} }})"
    condition = f"forall id in arg.all_. {SIGNED.replace('arg.quote', 'id')}"
    assert status("Quote", body, condition, feed) == "accepted"
