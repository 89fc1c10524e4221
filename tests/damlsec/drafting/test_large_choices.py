"""A choice with many actions is drafted by purse, and within an allowance of steps."""

from damlsec.drafting.powers import work
from tests.support.fixtures import dar_of, fixture_dar
from tests.support.specs import ValuePlan, certify, draft_of

ASSET = "asset M:Coin.amount issued by bank owned by owner"
RECEIPTS = "".join([f"create Receipt {{ bank = this.bank, step = {n} }};" for n in range(6)])
CASH = """
module M {
  record Output = { payee : Party, part : Decimal };
  template Coin { bank : Party, owner : Party, memo : Text, amount : Decimal } where {
    ensure this.amount > 0.0;
    signatories [this.bank];
    observers [this.owner];
  };
  template Voucher { bank : Party, worth : Decimal } where {
    ensure this.worth > 0.0;
    signatories [this.bank];
    observers [];
  };
  template Receipt { bank : Party, step : Int } where { signatories [this.bank]; observers []; };
  template Desk { bank : Party } where {
    signatories [this.bank];
    observers [];
    choice @nonConsuming Pay
      { payer : Party, outputs : [Output], inputs : [ContractId Coin], vouchers : [ContractId Voucher] },
      controllers [arg.payer, this.bank] to do {
      amounts <- forA arg.inputs (\\id -> do {
        coin <- fetch id;
        assert (coin.bank == this.bank && coin.owner == arg.payer);
        archive id;
        pure coin.amount
      });
      bonuses <- forA arg.vouchers (\\id -> do { voucher <- fetch id; archive id; pure voucher.worth });
      parts <- forA arg.outputs (\\each -> do {
        create Coin { bank = this.bank, owner = each.payee, memo = "paid", amount = each.part };
        pure each.part
      });
      RECEIPTS
      create Coin { bank = this.bank, owner = arg.payer, memo = "", amount = CHANGE }
    };
  };
}
""".replace("RECEIPTS", RECEIPTS)
PURSE = "M:Coin { bank = this.bank, owner = arg.payer }"
PAYS = [
    f"spends {PURSE}",
    f"moves output.part of {PURSE} to M:Coin {{ owner = output.payee }} for output in arg.outputs",
]


def cash(change="sum amounts - sum parts"):
    return dar_of(CASH.replace("CHANGE", change))


def on_coins(path, spec=ASSET):
    clauses = [line.strip() for line in draft_of(path, spec).spec.text.splitlines()]
    return [each for each in clauses if each.startswith(("spends", "moves", "mints", "burns", "regroups"))]


def test_a_payment_spends_the_payers_holdings_and_pays_the_outputs():
    assert on_coins(cash()) == PAYS


def test_a_fee_is_burned_and_nothing_is_minted():
    assert on_coins(cash("sum amounts - sum parts - 1.0")) == [*PAYS, f"burns any {PURSE}"]


def test_a_mint_is_bounded_by_what_is_used_up():
    mint = f"mints at most sum(c.worth for c in consumed(M:Voucher)) of {PURSE}"
    assert on_coins(cash("sum amounts + sum bonuses - sum parts")) == [*PAYS, mint]


def test_a_choice_whose_steps_are_spent_gets_a_wide_power_that_is_proved(monkeypatch):
    monkeypatch.setattr(work, "_FOR_A_CHOICE", 0)
    path = cash("sum amounts - sum parts - 2.0")
    assert on_coins(path) == ["burns any M:Coin", "mints any M:Coin"]
    assert certify(ASSET, path, ValuePlan)[1].status == "accepted"


def test_a_cycle_that_archives_what_the_round_before_made_only_regroups():
    clauses = on_coins(fixture_dar("cycles/three_way_split"), "")
    assert [each.split()[0] for each in clauses] == ["regroups"] * 3
