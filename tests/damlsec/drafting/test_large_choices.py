"""A choice with many actions is drafted by purse, and within an allowance of steps."""

import re
from dataclasses import replace

import pytest

import damlsec
from damlsec.claims.assets import Holder
from damlsec.drafting.assets.inference import CARRIER
from damlsec.drafting.powers import search, spending, work
from damlsec.drafting.powers.scene import Scene
from damlsec.drafting.session import GuessingSession
from damlsec.prover.attempts import Attempt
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
    assert on_coins(cash("sum amounts - sum parts - 1.0")) == [*PAYS, f"burns 1.0 of {PURSE}"]


def test_a_mint_is_what_the_change_gains():
    mint = f"mints sum(voucher.worth for voucher in arg.vouchers) of {PURSE}"
    assert on_coins(cash("sum amounts + sum bonuses - sum parts")) == [*PAYS, mint]


def test_a_gain_of_either_sign_is_minted_or_burned():
    worth = "sum(voucher.worth for voucher in arg.vouchers)"
    both = [f"mints max(0.0, {worth} - 1.0) of {PURSE}", f"burns max(0.0, 1.0 - {worth}) of {PURSE}"]
    assert on_coins(cash("sum amounts + sum bonuses - sum parts - 1.0")) == [*PAYS, *both]


def test_a_gain_of_too_many_sums_is_bounded_by_what_is_used_up(monkeypatch):
    monkeypatch.setattr(spending, "_MAX_SUMS", 0)
    mint = f"mints at most sum(c.worth for c in consumed(M:Voucher)) of {PURSE}"
    assert on_coins(cash("sum bonuses + sum amounts - sum parts")) == [*PAYS, mint]


def test_where_no_total_can_be_proved_the_draft_still_says_whose_holdings_are_taken(monkeypatch):
    monkeypatch.setattr(search, "_BY_PURSE", 0)
    monkeypatch.setattr(search, "_EXACT_PURSE", 0)
    monkeypatch.setattr(search._Case, "_first_of", lambda *_: None)
    path = cash("sum amounts - sum parts - 3.0")
    assert on_coins(path) == [f"spends {PURSE}", "mints any M:Coin", "burns any M:Coin"]
    assert certify(ASSET, path, ValuePlan)[1].status == "accepted"


def test_false_candidates_fail_on_lists_of_two_where_no_run_has_shorter_ones(monkeypatch):
    on_long_lists, proves = [], Scene.proves

    def spied(scene, formula, steps):
        outcome = proves(scene, formula, steps)
        if steps == search._EXACT_PURSE:
            on_long_lists.append(outcome.is_proved)
        return outcome

    monkeypatch.setattr(Scene, "proves", spied)
    guard = 'case arg.outputs of [] -> abort "none" | _ :: rest -> assert (not (null rest));'
    source = CASH.replace("CHANGE", "sum amounts - sum parts - 1.0")
    path = dar_of(source.replace("amounts <- ", f"{guard} amounts <- "))
    assert on_coins(path) == [*PAYS, f"burns 1.0 of {PURSE}"]
    assert on_long_lists == [True]


def test_a_wide_effect_on_another_asset_allows_no_needless_debts_and_so_leaves_spending(monkeypatch):
    monkeypatch.setattr(search._Case, "_first_of", lambda *_: None)
    clauses = on_coins(cash(), f"{ASSET}\nasset M:Voucher.worth issued by bank")
    assert clauses == [*PAYS, "burns any M:Voucher"]


def test_a_carrier_that_is_taken_in_a_loop_and_cannot_be_spent_is_a_plain_contract():
    session = GuessingSession(damlsec.load(cash()))
    names = {name.name: name for name in session.world.templates}
    fund = Holder(names["Receipt"], ("step",), (("bank",),))
    voucher = Holder(names["Voucher"], ("worth",), (("bank",),), evidence=CARRIER)
    assert spending.spendable(session, (fund, voucher)) == (fund,)
    assert spending.spendable(session, (voucher, fund)) == (voucher, fund)


@pytest.mark.parametrize(
    ("spoilt", "kept"),
    [
        ({"conditions": ("arg.payer == this.bank",)}, "spends M:Coin"),
        ({"effects": (*PAYS, "ends this"), "on_holdings": 2}, "spends M:Coin"),
        ({"effects": (PAYS[0],), "on_holdings": 1}, "burns any M:Coin"),
    ],
)
def test_a_hard_choice_is_widened_until_its_claims_are_proved(monkeypatch, spoilt, kept):
    found = search._Case.power
    monkeypatch.setattr(search._Case, "power", lambda case: replace(found(case), **spoilt))
    monkeypatch.setattr(work, "_HARD", 0)
    options = damlsec.Options(jobs=1, solvers=False, only=["*Desk.Pay"])
    report = damlsec.certify(damlsec.load(cash()), options).report
    assert {row.verdict for row in report.claims if row.required} == {"conditional"}
    assert any(kept in line.text for line in report.policy)


def test_the_proofs_that_confirm_a_draft_are_not_sought_again(monkeypatch):
    monkeypatch.setattr(work, "_HARD", 0)
    settled, settle = [], Attempt.settle
    monkeypatch.setattr(Attempt, "settle", lambda a, runs: settled.append(a.claim.name) or settle(a, runs))
    damlsec.certify(damlsec.load(cash()), damlsec.Options(jobs=1, solvers=False, only=["*Desk.Pay"]))
    assert "conserves" in settled
    assert not {"custody", "consent"} & set(settled)


def test_a_claim_is_confirmed_from_the_proofs_of_its_parts(monkeypatch):
    searched, proof = [], Attempt.proof
    monkeypatch.setattr(Attempt, "proof", lambda a: searched.append(a.claim.name) or proof(a))
    options = damlsec.Options(jobs=1, solvers=False, only=["*Desk.Pay"])
    report = damlsec.certify(damlsec.load(cash()), options).report
    assert {row.verdict for row in report.claims if row.required} == {"conditional"}
    assert "custody" not in searched


def test_a_choice_whose_steps_are_spent_gets_a_wide_power_that_is_proved(monkeypatch):
    monkeypatch.setattr(work, "_FOR_A_CHOICE", 0)
    path = cash("sum amounts - sum parts - 2.0")
    assert on_coins(path) == ["burns any M:Coin", "mints any M:Coin"]
    assert certify(ASSET, path, ValuePlan)[1].status == "accepted"


def test_a_cycle_that_archives_what_the_round_before_made_only_regroups():
    clauses = on_coins(fixture_dar("cycles/three_way_split"), "")
    assert [each.split()[0] for each in clauses] == ["regroups"] * 3


RELAY = """
module M {
  template Coin { bank : Party, owner : Party, amount : Decimal } where {
    ensure this.amount > 0.0;
    signatories [this.bank];
    observers [this.owner];
    choice Send { payee : Party, part : Decimal } : ContractId Coin, controllers [this.owner] to do {
      create { this with amount = this.amount - arg.part };
      create { this with owner = arg.payee, amount = arg.part }
    };
    choice Join { other : ContractId Coin } : ContractId Coin, controllers [this.owner] to do {
      coin <- fetch arg.other;
      assert (coin.bank == this.bank && coin.owner == this.owner);
      archive arg.other;
      create { this with amount = this.amount + coin.amount }
    };
  };
  template Pot { keeper : Party, held : Optional (ContractId Coin) } where {
    signatories [this.keeper];
    observers [];
    choice @nonConsuming Add { payer : Party, coin : ContractId Coin, part : Decimal } : ContractId Coin,
      controllers [arg.payer] to do {
      paid <- if arg.payer == this.keeper then pure arg.coin
        else exercise arg.coin Send { payee = this.keeper, part = arg.part };
      case this.held of None -> pure paid | Some held -> exercise held Join { other = paid }
    };
  };
}
"""


def test_a_holding_that_is_handed_on_is_drafted_exercise_by_exercise():
    draft = draft_of(dar_of(RELAY), ASSET, ("*Pot.Add",)).spec.text
    effects = {line.split(" if ")[0].strip() for line in draft.splitlines() if re.match("  [mbr]", line)}
    assert effects == {"moves arg.part of arg.coin to { owner = this.keeper }", "regroups this.held.Some"}
