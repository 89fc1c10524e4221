"""The forms that keep a policy short: `spends`, `does`, globs, `every other` and own contracts."""

from pathlib import Path

import pytest

import damlsec
from tests.damlsec.claims.policy.test_powers import failing
from tests.support.fixtures import dar_of

WALLET = Path(__file__).with_name("wallet.lf").read_text("utf-8")
LINES = """
asset Coin.amount issued by bank owned by owner also held in Held.coin
template Held signed by coin.bank
template M* signed by author
template every other signed by bank
effects own_coin(p) spends Coin { bank = bank, owner = p }
def coupons = sum(c.amount for c in consumed(Coupon) if c.bank == bank)
"""
PAIR = "by bank when arg.a is W:Coin and arg.b is W:Coin"
OF_B = "Coin { bank = bank, owner = arg.b.owner }"
MINE = "by arg.me does own_coin(arg.me)"


def certified(tmp_path, power, choice):
    (tmp_path / "policy.spec").write_text(f"{LINES} power on {power}", "utf-8")
    options = damlsec.Options(specs=[tmp_path / "policy.spec"], only=[choice], jobs=1, solvers=False)
    return damlsec.certify(damlsec.load(dar_of(WALLET)), options).report


@pytest.mark.parametrize(
    ("choice", "power", "broken"),
    [
        ("Pay", f"{MINE} moves arg.part to arg.to_", ""),
        ("Pay", f"{MINE} moves at most arg.part + 1 to arg.to_", ""),
        ("Pay", f"{MINE} moves any to {{ owner = any }}", ""),
        ("Pay", MINE, "custody"),
        ("Pay", f"{MINE} moves arg.part to bank", "custody"),
        ("Pay", f"{MINE} moves arg.part + 1 to arg.to_", "custody"),
        ("Pay", f"{MINE} moves arg.part to Held {{ coin.owner = arg.to_ }}", "custody"),
        ("Pay", f"{MINE} moves arg.part to arg.to_ burns 1", "custody"),
        ("Lock", f"{MINE} moves any to Held", ""),
        ("Lock", MINE, "custody"),
        ("Grab", f"{MINE} moves any to {{ owner = any }}", "custody"),
        ("Grab", "by anyone spends Coin", "custody"),
        ("Grab", "by anyone spends (arg.coin as Coin) moves any to arg.me", ""),
        ("Claim", f"{MINE} mints coupons ends any Coupon", ""),
        ("Claim", f"{MINE} mints coupons", "consent"),
        ("Claim", f"{MINE} mints at most 5 ends any C*pon, Memo", "supply custody"),
        ("Claim", f"{MINE} moves any Coin to {{ owner = any }} ends any Coupon", "supply custody"),
        ("Forge", f"{MINE} mints at most coupons", "supply custody"),
        ("Forge", f"{MINE} mints sum(c.amount for c in created(Coupon))", ""),
        ("Note", "by anyone allows own contracts", ""),
        ("Note", "by anyone allows own contracts makes Memo { author = bank }", "consent"),
        ("Sign", "by anyone allows own contracts", "consent"),
        ("Wipe", "by anyone allows own contracts", "consent"),
        ("Cross", "by bank allows own contracts", "custody"),
        ("Cross", f"{PAIR} moves any arg.a to arg.x moves any arg.b to arg.y", ""),
        ("Cross", f"{PAIR} moves any arg.a to arg.y moves any arg.b to arg.x", "custody"),
        ("Cross", f"{PAIR} moves at most arg.a to arg.x moves any arg.b to arg.y", ""),
        ("Cross", f"{PAIR} moves any arg.a to arg.y burns any arg.b mints any arg.b to arg.x", "custody"),
        ("Cross", f"{PAIR} spends arg.a spends arg.b moves any to arg.x moves any {OF_B} to arg.y", ""),
        (
            "Cross",
            f"{PAIR} spends arg.a spends arg.b moves any to arg.y moves any {OF_B} to arg.x",
            "custody",
        ),
    ],
)
def test_a_power_permits_what_it_says(tmp_path, choice, power, broken):
    report = certified(tmp_path, f"Desk.{choice} {power}", f"W:Desk.{choice}")
    assert not report.problems
    assert failing(report) == dict.fromkeys(broken.split(), "violated")


def test_a_waiver_of_custody_does_not_carry_over_to_supply(tmp_path):
    report = certified(tmp_path, f"Desk.Forge {MINE} waive custody on Desk.Forge", "W:Desk.Forge")
    assert failing(report) == {"supply": "violated"}


@pytest.mark.parametrize(
    ("powers", "is_allowed"),
    [
        ("*.S* by arg.me makes Memo", True),
        ("W:D*.Sign by arg.me makes Memo", True),
        ("*.N* by arg.me makes Memo", False),
        ("every other choice by anyone makes any Memo", True),
        ("every other choice by anyone makes any Memo power on Desk.Sign by anyone", False),
    ],
)
def test_a_target_covers_what_it_matches(tmp_path, powers, is_allowed):
    report = certified(tmp_path, powers, "W:Desk.Sign")
    assert not report.problems
    assert failing(report) == ({} if is_allowed else {"consent": "violated"})


@pytest.mark.parametrize(
    ("power", "error"),
    [
        ("*.Nothing by anyone", "matches no choice"),
        ("Desk.Pay by anyone makes any Z*", "matches no template"),
        ("Desk.Pay by anyone makes Co*", "matches both"),
        ("Desk.Pay by anyone does nothing", "there are no effects nothing"),
        ("Desk.Pay by anyone does again effects again does again", "in terms of itself"),
        ("Desk.Pay by anyone spends Memo", "needs an asset"),
        (f"Desk.Pay {MINE} allows debts", "allows no debts"),
        (f"Desk.Pay {MINE} moves arg.part to {{ age = 1 }}", "give no field but"),
        (f"Desk.Pay {MINE} moves any Coin to Held", "say whose"),
        (f"Desk.Pay {MINE} mints 1 of Coin {{ bank = bank }}", "say whose"),
        (f"Desk.Pay {MINE} burns any Held {{ coin.bank = bank }}", "first template"),
        (f"Desk.Lock {MINE} burns arg.coin", "moves an amount"),
    ],
)
def test_a_line_that_does_not_fit_permits_nothing(tmp_path, power, error):
    report = certified(tmp_path, power, "W:Desk.Note")
    assert report.status == "violated"
    assert error in report.problems[0]


def report_on(tmp_path, templates, policy):
    (tmp_path / "policy.spec").write_text(f"template every other signed by bank\n{policy}", "utf-8")
    options = damlsec.Options(specs=[tmp_path / "policy.spec"], jobs=1, solvers=False)
    return damlsec.certify(damlsec.load(dar_of(f"module M {{ {templates} }}")), options).report


def test_spending_cannot_hide_a_debt_in_a_list_of_amounts(tmp_path):
    coin = """template Coin { bank : Party, owner : Party, amount : [Decimal] } where {
      signatories [this.bank];
      choice Swell {}, controllers [this.owner] to create { this with amount = [9.0, -9.0] ++ this.amount };
    };"""
    policy = "asset Coin.amount issued by bank owned by owner power on Coin.Swell by owner spends this"
    report = report_on(tmp_path, coin, policy)
    assert report.status == "violated"
    assert "one amount" in report.problems[0]


@pytest.mark.parametrize("power", ["Desk.Ask by bank when is_one", "Desk.Ask by bank does quotes"])
@pytest.mark.parametrize(("answer", "status"), [(1, "accepted"), (2, "violated")])
def test_a_field_does_not_stand_in_for_the_result(tmp_path, power, answer, status):
    desk = f"""template Desk {{ bank : Party, result : Int }} where {{
      signatories [this.bank];
      choice Ask {{}} : Int, controllers [this.bank] to do {{ assert (this.result == 1); pure {answer} }};
    }};"""
    policy = f"def is_one = result == 1 effects quotes when is_one power on {power} ends this"
    assert report_on(tmp_path, desk, policy).status == status
