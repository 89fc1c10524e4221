"""The drafter adds an invariant only where it narrows a power, and only if every choice keeps it."""

import damlsec
from tests.support.fixtures import FIXTURES, dar_of
from tests.support.specs import draft_of

CHECKED = (FIXTURES / "ledger" / "deposit_right.lf").read_text("utf-8")
TRUSTING = CHECKED.replace(" held.tenant == this.tenant &&", "")
OPTIONS = damlsec.Options(jobs=1, solvers=False)
COUPON = """module M {
  template Cash { bank : Party, owner : Party, amount : Decimal } where {
    ensure this.amount > 0.0; signatories [this.bank]; observers [this.owner];
    choice Lock {}, controllers [this.owner] to create Locked { cash = this };
  };
  template Locked { cash : Cash } where {
    signatories [this.cash.bank]; observers [this.cash.owner];
    choice Burn {}, controllers [this.cash.bank, this.cash.owner] to create Burnt { bank = this.cash.bank };
    choice Unlock {}, controllers [this.cash.owner] to create this.cash;
  };
  template Burnt { bank : Party } where { signatories [this.bank]; };
}"""


def invariants(source, spec=""):
    return [line for line in draft_of(dar_of(source), spec).lines if line.startswith("invariant")]


def withheld(source, spec=""):
    return [entry.choice for entry in draft_of(dar_of(source), spec).withheld]


def test_none_is_drafted_where_the_code_checks_for_itself():
    assert invariants(CHECKED) == []


def test_a_link_through_two_templates_clears_a_choice_that_trusts_it():
    refund, lease = invariants(TRUSTING)
    assert "on M:Refund forall c in active(this.deposit, M:Deposit)." in refund
    assert "c.tenant == this.tenant" in refund
    assert "on M:Lease" in lease
    assert withheld(TRUSTING) == []


def test_the_verifier_is_asked_for_it_and_told_whom_it_trusts(tmp_path):
    world = damlsec.load(dar_of(TRUSTING))
    certified = damlsec.certify(world, OPTIONS)
    assert certified.report.status == "conditional"
    rows = [row for row in certified.report.policy if row.kind == "invariant"]
    assert [row.granted for row in rows] == [False, False]
    assert "trusts the parties that a M:Refund names" in rows[0].words
    (tmp_path / "policy.spec").write_text(damlsec.draft(world, OPTIONS))
    adopted = damlsec.Options(specs=[tmp_path / "policy.spec"], jobs=1, solvers=False)
    assert damlsec.check(world, certified.certificate, adopted).status == "accepted"
    assert damlsec.draft(world, adopted).count("\ninvariant ") == 2


def test_one_that_some_choice_breaks_is_not_drafted():
    swap = "choice Swap { other : ContractId Deposit }, controllers [this.tenant] to "
    source = TRUSTING.replace("choice End", swap + "create { this with deposit = arg.other }; choice End")
    assert invariants(source) == []
    assert "Collect" in withheld(source)


def test_none_trusts_a_party_who_could_not_do_the_harm_anyway():
    """A tenant could create such a Refund alone, with any deposit in it."""
    source = TRUSTING.replace(
        "signatories [this.bank];\n    observers [this.tenant];\n    choice Collect { payee : Party, "
        "expected : Decimal }, controllers [this.tenant]",
        "signatories [this.tenant];\n choice Collect { payee : Party, "
        "expected : Decimal }, controllers [this.bank]",
    )
    assert source != TRUSTING
    assert invariants(source) == []


def test_the_authors_own_is_used_in_place_of_a_guess():
    spec = (FIXTURES / "ledger" / "deposit.spec").read_text("utf-8")
    assert (invariants(TRUSTING, spec), withheld(TRUSTING, spec)) == ([], [])


def test_a_bound_spares_a_power_that_allows_debts():
    assert invariants(COUPON) == ["invariant locked_cash_amount_bound on M:Locked this.cash.amount > 0"]
    assert not any("allows" in line for line in draft_of(dar_of(COUPON)).lines)
