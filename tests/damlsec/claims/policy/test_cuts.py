"""What one inexact move takes does not arrive at the end of another."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify

SOURCE = r"""module M {
  record Leg = { coin : ContractId Coin, payee : Party };
  template Coin { bank : Party, owner : Party, amount : Decimal } where {
    ensure this.amount > 0.0; signatories [this.bank]; };
  val pay (id : ContractId Coin) (payee : Party) : Update () =
    do { c <- fetch id; archive id; create { c with owner = payee }; pure () };
  val cross (x : Leg) (y : Leg) : Update () = do {
    small <- fetch x.coin; large <- fetch y.coin;
    assert (small.bank == large.bank && small.amount <= large.amount);
    pay x.coin y.payee };
  template Desk { bank : Party } where { signatories [this.bank];
    choice @nonConsuming Go { a : Leg, b : Leg, legs : [Leg], yes : Bool },
      controllers [this.bank] to do { %s }; };
}"""
HEAD = """asset Coin.amount issued by bank owned by owner
template Coin, Desk signed by bank
power on Desk.Go by bank """
A, B, LEG = (f"moves at most {leg}.coin to {leg}.payee " for leg in ("arg.a", "arg.b", "leg"))
STRAIGHT = "pay arg.a.coin arg.a.payee; pay arg.b.coin arg.b.payee"
CROSSED = "cross arg.a arg.b"
CROSSED_LEGS = "case arg.legs of [] -> pure () | x :: rest -> (case rest of [] -> pure () | y :: _ -> %s)"
WHEN = "if arg.yes then do { %s } else pure ()"


@pytest.mark.parametrize(
    ("power", "honest", "crossed"),
    [
        (f"{A} if arg.yes {B} if arg.yes", WHEN % STRAIGHT, WHEN % CROSSED),
        (A + B + "burns any Coin { bank = bank, owner = bank }", STRAIGHT, CROSSED),
        (
            f"{LEG} for leg in arg.legs",
            r"forA_ arg.legs (\leg -> pay leg.coin leg.payee)",
            CROSSED_LEGS % "cross x y",
        ),
    ],
    ids=["if", "five ends", "for"],
)
def test_payments_cannot_cross(power, honest, crossed):
    statuses = [
        certify(HEAD + power, dar_of(SOURCE % body), ValuePlan)[1].status for body in (honest, crossed)
    ]
    assert statuses == ["accepted", "violated"]
