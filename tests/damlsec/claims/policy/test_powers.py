"""What each form of a power permits, and what it does not."""

from pathlib import Path

import pytest

import damlsec
from tests.support.fixtures import dar_of

MARKET = Path(__file__).with_name("market.lf").read_text("utf-8")
LINES = """
asset Token.amount issued by issuer owned by owner per currency
asset Account.balance issued by bank owned by owner
template Token signed by issuer
template Account signed by bank
template Offer signed by seller
"""
CASH = "(arg.cash as Token)"
OWNER = "by this.owner"
SWAP = "by this.buyer moves (this.item as Token) to this.buyer ends this moves"


def certified(tmp_path, spec, only):
    (tmp_path / "policy.spec").write_text(spec, "utf-8")
    options = damlsec.Options(specs=[tmp_path / "policy.spec"], only=[only], jobs=1, solvers=False)
    return damlsec.certify(damlsec.load(dar_of(MARKET)), options).report


def failing(report):
    return {row.name: row.verdict for row in report.claims if row.required and not row.passes}


@pytest.mark.parametrize(
    ("choice", "power", "broken"),
    [
        # With no power, only the signatories' own archive and what leaves no trace are free.
        ("Token.Give", None, "custody"),
        ("Token.Renew", None, "custody"),
        ("Token.Copy", None, "supply custody"),
        ("Token.Blink", None, ""),
        ("Token.Undo", None, ""),
        ("Token.Archive", None, ""),
        ("Offer.Drop", None, ""),
        ("Offer.Count", None, "consent"),
        ("Offer.Peek", None, ""),
        # Who acts, and when.
        ("Offer.Peek", "by this.seller", "consent"),
        ("Offer.Peek", "by anyone", ""),
        ("Offer.Peek", "by [p for p in [this.seller] if False]", "consent"),
        ("Offer.Drop", "by this.seller when this.price > 0.0 ends this", "consent"),
        ("Token.Give", "by this.issuer moves this to arg.to_", "custody"),
        # Moves keep the fields that they do not name.
        ("Token.Give", f"{OWNER} moves this to arg.to_", ""),
        ("Token.Give", f"{OWNER} moves this to {{ owner = any }}", ""),
        ("Token.Give", f"{OWNER} moves this to {{ lock = any }}", "custody"),
        (
            "Token.Give",
            f"{OWNER} moves this.amount of (this.issuer, this.currency) from this.owner to arg.to_",
            "",
        ),
        (
            "Token.Give",
            f'{OWNER} moves this.amount of (this.issuer, "USD") from this.owner to arg.to_',
            "custody",
        ),
        ("Token.Lock", f"{OWNER} regroups", "custody"),
        ("Token.Lock", f"{OWNER} changes this {{ lock = Some(arg.by_) }}", ""),
        ("Token.Lock", f"{OWNER} changes this {{ lock = Some(this.issuer) }}", "custody"),
        ("Token.Show", f"{OWNER} changes this {{ seen = [arg.to_] ++ this.seen }}", ""),
        ("Token.Split", f"{OWNER} regroups", ""),
        ("Token.Split", f"{OWNER} changes this {{}}", "custody"),
        ("Token.Renew", f"{OWNER} regroups Token {{ owner = this.issuer }}", "custody"),
        # Amounts.
        ("Token.Pay", f"{OWNER} moves arg.part to arg.to_", ""),
        ("Token.Pay", f"{OWNER} moves this.amount to arg.to_", "custody"),
        ("Token.Pay", f"{OWNER} moves at most this.amount to arg.to_", ""),
        ("Token.Pay", f"{OWNER} moves at most 5.0 to arg.to_", "custody"),
        ("Token.Pay", f"{OWNER} moves any of this to arg.to_", ""),
        ("Token.Pay", f"{OWNER} moves arg.part to {{ owner = any }}", ""),
        ("Token.Pay", f"{OWNER} moves 5.0 to {{ owner = any }}", "custody"),
        ("Token.PayMany", f"{OWNER} moves arg.each to p for p in arg.to_ regroups", ""),
        ("Token.PayMany", f"{OWNER} moves arg.each to this.issuer for p in arg.to_", "custody"),
        ("Token.Copy", f"{OWNER} mints this.amount of this {{ owner = this.owner }}", ""),
        ("Token.Copy", f"{OWNER} mints at most 5.0 of (this.issuer, this.currency)", "supply custody"),
        ("Token.Copy", f"{OWNER} moves any of this to Token", "supply custody"),
        ("Token.Burn", f"{OWNER} burns this", ""),
        ("Token.Burn", f"{OWNER} moves any of this to Token", "custody"),
        ("Token.Burn", f"{OWNER} regroups", "custody"),
        # Debts, and holdings of nothing.
        ("Account.Halve", f"{OWNER} regroups", "supply custody"),
        ("Account.Halve", f"{OWNER} regroups allows debts", "supply custody"),
        ("Account.Halve", f"{OWNER} regroups allows overdrafts", ""),
        ("Account.Hand", f"{OWNER} moves this to arg.to_", "custody"),
        ("Account.Hand", f"{OWNER} moves this to arg.to_ allows debts", ""),
        ("Account.Close", f"{OWNER} regroups", "custody"),
        ("Account.Close", f"{OWNER} burns this", ""),
        # Effects happen together.
        ("Offer.Take", f"{SWAP} {CASH} to this.seller", "custody"),
        ("Offer.Take", f"{SWAP} {CASH} to this.seller if arg.pay", ""),
        ("Offer.Take", f"{SWAP} at most {CASH} to this.seller", ""),
        ("Offer.Take", f"{SWAP} {CASH} to this.seller if arg.pay when arg.cash.amount == this.price", ""),
        (
            "Offer.Take",
            f"{SWAP} {CASH} to this.seller if arg.pay when arg.cash.issuer == this.seller",
            "custody consent",
        ),
        # Other contracts.
        ("Offer.Count", "by this.buyer changes this { uses_ = this.uses_ + 1 }", ""),
        ("Offer.Count", "by this.buyer changes this { uses_ = this.uses_ + 2 }", "consent"),
        ("Offer.Count", "by this.buyer ends this makes Offer { seller = this.seller }", ""),
        ("Offer.Count", "by this.buyer makes Offer { seller = this.seller }", "consent"),
        ("Offer.Count", "by this.buyer ends this makes Offer makes Offer", "consent"),
        ("Offer.Count", "by this.buyer ends this makes Offer makes at most Offer", ""),
        ("Offer.Sweep", "by this.seller ends (o as Offer) for o in arg.others", ""),
        ("Offer.Sweep", "by this.seller ends any Offer { seller = this.seller }", ""),
        ("Offer.Sweep", "by this.seller ends any Offer { buyer = this.buyer }", "consent"),
        (
            "Offer.Bump",
            "by this.seller changes (arg.a as Offer) { uses_ = 0 } changes (arg.b as Offer) { uses_ = 0 }",
            "consent",
        ),
    ],
)
def test_a_power_permits_what_it_says(tmp_path, choice, power, broken):
    report = certified(tmp_path, LINES + (f"power on {choice} {power}" if power else ""), f"M:{choice}")
    assert not report.problems
    assert failing(report) == dict.fromkeys(broken.split(), "violated")


def test_two_powers_cannot_be_mixed(tmp_path):
    spec = f"""{LINES}
        power on Offer.Take by this.buyer moves (this.item as Token) to this.buyer
          moves {CASH} to this.seller if arg.pay
        power on Offer.Take by this.buyer ends this"""
    assert failing(certified(tmp_path, spec, "M:Offer.Take")) == {"consent": "violated"}


@pytest.mark.parametrize(
    ("line", "broken"),
    [
        ("template Token signed by issuer ensures amount > 0.0", ""),
        ("template Token signed by issuer ensures amount > 1.0", "consent"),
        ("template Token signed by issuer, owner", "consent"),
        ("template Token signed by issuer, lock", "consent"),
        ("template Token signed by issuer and others", ""),
        ("template Token signed by seen and others", "consent"),
        ("template Offer signed by seller", "consent"),
        ("template Token signed by issuer asset Token.amount issued by owner", "supply"),
    ],
)
def test_a_template_s_lines_are_proved_of_its_create(tmp_path, line, broken):
    assert failing(certified(tmp_path, line, "M:Token.(create)")) == dict.fromkeys(broken.split(), "violated")


@pytest.mark.parametrize(("field", "is_free"), [("seen", True), ("lock", True), ("owner", False)])
def test_an_unchecked_field_must_affect_nothing(tmp_path, field, is_free):
    spec = f"asset Token.amount issued by issuer unchecked {field} template Token signed by issuer "
    report = certified(tmp_path, spec + "power on Token.Split by anyone regroups", "M:Token.Split")
    assert list(failing(report)) == ([] if is_free else ["unchecked"])


@pytest.mark.parametrize(
    ("power", "error"),
    [
        ("Token.Give by this.owner moves this to { holder = arg.to_ }", "has no field holder"),
        ("Token.Give by this.owner makes Token", "this holds an asset"),
        ("Token.Give by this.owner mints 1 of Offer", "no `asset` line counts this"),
        ("Token.Give by this.owner moves this to Account", "stays within one asset"),
        ("Token.Give by this.owner when null(fetched(Token)) burns this", "before the run"),
        ("Token.Give by this.owner mints 1.0 of Token", "nothing without its issuer"),
        ("Token.Give by this.owner mints 1.0 of this { lock = any } burns any Token", "must be exact"),
        (
            "Token.Give by this.owner mints 1.0 of this { lock = any } mints 1.0 of this { owner = any }",
            "same fields open",
        ),
    ],
)
def test_a_line_that_does_not_fit_permits_nothing(tmp_path, power, error):
    report = certified(tmp_path, f"{LINES} power on {power}", "M:Token.Give")
    assert report.status == "violated"
    assert error in report.problems[0]
