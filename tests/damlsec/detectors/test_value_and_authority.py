"""A faulty package gets an error or a warning on its faulty choice, whatever its names. Its fix gets none."""

import re

import pytest

from damlsec.detectors.analysis import analyze
from damlsec.detectors.findings import Options
from tests.damlsec.detectors.test_analysis import plan_of
from tests.damlsec.drafting.scrambling import scrambled
from tests.damlsec.drafting.test_harms import TWINS
from tests.support.fixtures import dar_of, fixture, fixture_names

OPTIONS = Options(
    enable=(
        *("unbound-input", "conservation", "open-actor", "consumption", "forgeable"),
        *("sign", "duplicate", "rounding", "privacy", "unchecked-terms"),
    ),
    solvers=False,
)
PAIRS = [
    *[name.removesuffix("_wrong") for name in fixture_names("audits") if name.endswith("_wrong")],
    *[f"bugs/{name}" for name in ("batch_legs", "lent_authority", "repeated_payee")],
    *[f"bugs/{name}" for name in ("seize_target", "unbacked_legs")],
]
WARNED = [
    f"patterns/{name}" for name in ("exchange_desk", "kept_clocks", "kept_sides", "kept_terms", "near_misses")
]
"""That desk may post a negative rate. In the others one party sets or ends a joint term, harmlessly, or
names a negative price."""
SOUND = [name for name in fixture_names("patterns") if name not in WARNED]


def flagged(source):
    findings = analyze(plan_of(dar_of(source)), OPTIONS).findings
    return {str(entry) for f in findings if f.severity != "note" for entry in (f.entry, *f.also)}


@pytest.mark.parametrize("name", PAIRS)
def test_a_reported_kind_of_bug_is_flagged_until_it_is_fixed(name):
    wrong = fixture(f"{name}_wrong").source
    choices = flagged(wrong)
    assert re.search(r"Should report: (\w+:\w+\.\w+)", wrong)[1] in choices
    assert len(flagged(scrambled(wrong))) >= len(choices)
    assert flagged(fixture(f"{name}_right").source) == set()


@pytest.mark.parametrize("name", TWINS)
def test_the_harm_that_the_drafter_sees_is_a_finding(name):
    assert TWINS[name] in flagged(fixture(f"twins/{name}_wrong").source)


@pytest.mark.parametrize("name", [*SOUND, *fixture_names("designs")])
def test_a_sound_design_is_quiet(name):
    assert flagged(fixture(name).source) == set()


MISTAKES = [
    ("audits/unpaid_deposit_right", "exercise arg.coin Give { receiver = this.vault };", "", "Deposit"),
    ("patterns/savings", "choice PayIn", "choice @nonConsuming PayIn", "PayIn"),
    ("patterns/regulated", " && k.customer == arg.receiver", "", "Transfer"),
    ("patterns/credit_line", "t.owner == this.customer && ", "", "Repay"),
]
LOAN = """module M {
  template Loan { lender : Party, borrower : Party, owed : Decimal } where {
    ensure this.owed >= 0.0;
    signatories [this.lender, this.borrower];
    choice Repay { sum : Decimal }, controllers [%s] to do {
      assert (arg.sum > 0.0);
      create { this with owed = this.owed - arg.sum }
    };
  };
}"""


@pytest.mark.parametrize(("name", "right", "wrong", "choice"), MISTAKES)
def test_one_mistake_in_a_sound_design_is_flagged(name, right, wrong, choice):
    source = fixture(name).source
    assert right in source
    assert choice in {entry.rpartition(".")[2] for entry in flagged(source.replace(right, wrong, 1))}


def test_a_debtor_cannot_lower_a_debt_alone():
    assert flagged(LOAN % "this.borrower") == {"M:Loan.Repay"}
    assert flagged(LOAN % "this.borrower, this.lender") == set()


def test_a_receipt_must_be_for_the_id_that_the_contract_has():
    source = """module M {
      template Bill { shop : Party } where { signatories [this.shop]; };
      template Paid { shop : Party, bill : ContractId Bill } where { signatories [this.shop]; };
      template Order { shop : Party, user : Party, bill : ContractId Bill } where {
        signatories [this.shop];
        choice Close { paid : ContractId Paid }, controllers [this.user]
          to do { it <- fetch arg.paid; assert (it.shop == this.shop%s) };
      };
    }"""
    assert flagged(source % "") == {"M:Order.Close"}
    assert flagged(source % " && it.bill == this.bill") == set()


def test_the_fix_to_another_kind_of_bug_is_quiet():
    assert flagged(fixture("bugs/freeze_lapse_right").source) == set()


@pytest.mark.parametrize(
    ("name", "words"),
    [("seize_target", "The owner of the Pledge in arg.target"), ("unbacked_legs", "create more")],
)
def test_a_finding_names_the_reported_fault(name, words):
    findings = analyze(plan_of(dar_of(fixture(f"bugs/{name}_wrong").source)), OPTIONS).findings
    assert any(words in finding.message for finding in findings)
