"""A power names the templates of the ids that it follows, so a later version cannot choose others."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify, check, draft_of, plan_of

SOURCE = """module M {
  record Claim = { issuer : Party, owner : Party, amount : Decimal };
  interface Note where { viewtype Claim; };
  template Gold { issuer : Party, owner : Party, amount : Decimal } where { signatories [this.issuer]; };
  template Junk { issuer : Party, owner : Party, amount : Decimal } where { signatories [this.issuer]; };
  template Desk { admin : Party, kept : ContractId Gold } where { signatories [this.admin];
    choice @nonConsuming Go { who : Party, one : %s, two : ContractId Junk, many : [ContractId Gold] } : (),
      controllers [arg.who] to do { %s }; };
}"""
HEAD = "template M:Gold, M:Junk signed by issuer template M:Desk signed by admin power on Desk.Go by "
GOLD, JUNK = (f"asset {each}.amount issued by issuer owned by owner " for each in ("Gold", "Junk"))
CHECK = "it <- fetch arg.one; assert (it.owner == arg.who)"
OTHER_TYPES = ["ContractId Junk", "ContractId Note", "Claim", "Gold"]


def misfits(power, assets="", type_="ContractId Gold"):
    return plan_of(assets + HEAD + power, dar_of(SOURCE % (type_, "pure ()"))).verifiers.misfits


@pytest.mark.parametrize(
    ("power", "assets"),
    [
        ("arg.who when arg.one.owner == arg.who", ""),
        ("arg.who when kept.owner == arg.who", ""),
        ("arg.one.owner", ""),
        ("arg.many.owner", ""),
        ("arg.who when forall id in arg.many. id.owner == arg.who", ""),
        ("arg.who when kept is M:Gold when arg.one.owner == arg.who", ""),
        ("arg.who when arg.one is M:Junk or arg.one.owner == arg.who", ""),
        ("arg.who when kept is M:Gold when (if kept == arg.one then kept else arg.one).amount > 0", ""),
        ("arg.who ends arg.one", ""),
        ("arg.who changes arg.one { owner = arg.who }", GOLD),
        ("arg.who moves arg.one to arg.who", GOLD + JUNK),
        ("arg.who burns kept when arg.one.owner == arg.who", GOLD),
    ],
)
def test_an_id_whose_template_is_not_named_is_refused(power, assets):
    (misfit,) = misfits(power, assets)
    assert "a later version could change the type of this id; if M:Gold is meant" in misfit


@pytest.mark.parametrize(
    ("power", "assets"),
    [
        ("arg.who when arg.one.owner == arg.who when arg.one is M:Gold", ""),
        ("arg.one.owner when (arg.one as Gold).amount > 0", ""),
        ("arg.many.owner when forall id in arg.many. id is M:Gold", ""),
        ("arg.who uses g : Gold when g.owner == arg.who and self.admin == admin", ""),
        ("arg.who when forall g in consumed(Gold). g.owner == arg.who", ""),
        ("arg.who moves arg.one to arg.who when arg.one.amount > 0", GOLD),
    ],
)
def test_one_mention_of_the_template_will_do(power, assets):
    assert misfits(power, assets) == ()


@pytest.mark.parametrize("type_", OTHER_TYPES)
def test_a_version_that_retypes_the_id_does_not_fit(type_):
    assert misfits("arg.who when arg.one is M:Gold or True when arg.one.owner == arg.who", type_=type_)
    assert misfits("arg.who burns arg.one when arg.one.owner == arg.who", GOLD, type_)


def test_a_version_that_fetches_another_template_breaks_a_cast():
    policy = HEAD + "arg.who when (arg.one as Gold).owner == arg.who"
    paths = [dar_of(SOURCE % (type_, CHECK)) for type_ in ("ContractId Gold", "ContractId Junk")]
    assert [certify(policy, path, ValuePlan)[1].status for path in paths] == ["accepted", "violated"]


def test_a_draft_names_an_id_that_only_some_runs_use():
    path = dar_of(
        SOURCE % ("ContractId Gold", f"if arg.who == this.admin then pure () else do {{ {CHECK} }}")
    )
    assert plan_of((draft_of(path).spec,), path).verifiers.misfits == ()


ENDING = """module M {
  record Shown = { p : Party };
  interface I where { viewtype Shown; };
  interface J where { viewtype Shown; };
  interface Elsewhere where { viewtype Shown; };
  template Slip { p : Party } where { signatories [this.p]; implements I { view = Shown { p = this.p }; }; };
  template Deed { p : Party } where { signatories [this.p]; implements J { view = Shown { p = this.p }; }; };
  template Desk { p : Party } where { signatories [this.p];
    choice @nonConsuming Go { x : ContractId %s, y : ContractId Slip, b : Bool } : (),
      controllers [this.p] to do { %s }; };
}"""
ON_GO = "template every other signed by p power on Desk.Go by p "


@pytest.mark.parametrize(
    ("type_", "power"),
    [
        ("Unit", "ends arg.x"),
        ("Shown", "when arg.b implies arg.x is M:Slip ends arg.x"),
        ("Deed", "when arg.b implies arg.x is M:Slip ends each for each in [arg.x, arg.y]"),
        ("Deed", "ends (if arg.b then (arg.x as Deed) else (arg.y as Slip))"),
    ],
)
def test_an_id_whose_type_names_no_template_cannot_be_ended(type_, power):
    (misfit,) = plan_of(ON_GO + power, dar_of(ENDING % (type_, "pure ()"))).verifiers.misfits
    assert "say which template this is" in misfit


def test_a_power_that_ends_one_interface_grants_none_that_ends_another():
    path = dar_of(ENDING % ("Deed", "archive arg.x"))
    made, _ = certify(ON_GO + "ends (arg.x as J)", path, ValuePlan)
    found = [check(made, f"{ON_GO} ends (arg.x as {each})", path, kind=ValuePlan).status for each in "JI"]
    assert found == ["accepted", "conditional"]


@pytest.mark.parametrize(("type_", "accepted"), [("I", True), ("Elsewhere", False)])
def test_what_is_not_at_hand_is_ended_only_through_the_interface_that_is_named(type_, accepted):
    path = dar_of(ENDING % (type_, "if arg.b then archive arg.x else pure ()"))
    status = certify(ON_GO + "ends at most (arg.x as I)", path, ValuePlan)[1].status
    assert (status == "accepted") == accepted


def test_a_draft_names_the_template_of_an_id_that_has_none():
    path = dar_of(ENDING % ("Unit", "archive (COERCE_CONTRACT_ID @Unit @Slip arg.x)"))
    assert "ends (arg.x as M:Slip)" in draft_of(path).spec.text


PAYING = """module M {
  template Coin { bank : Party, owner : Party, amount : Decimal } where { signatories [this.bank];
    choice Pay { amount : %s, payee : %s } : (), controllers [this.owner] to pure (); };
  template Share { bank : Party, series : Int, amount : Decimal } where { signatories [this.bank]; };
}"""
ON_PAY = """asset Coin.amount issued by bank owned by owner
template every other signed by bank
power on Coin.Pay by owner """


@pytest.mark.parametrize(
    "effect", ["moves arg.amount to arg.payee", "burns at most arg.amount", "mints arg.amount"]
)
def test_a_version_cannot_turn_an_amount_into_an_id(effect):
    paths = [dar_of(PAYING % (type_, "Party")) for type_ in ("Decimal", "ContractId Coin")]
    assert [len(plan_of(ON_PAY + effect, path).verifiers.misfits) for path in paths] == [0, 1]


def test_a_version_cannot_turn_a_payee_into_an_id():
    path = dar_of(PAYING % ("Decimal", "ContractId Coin"))
    effects = ["moves this to arg.payee", "moves this to (arg.payee as Coin)"]
    assert [len(plan_of(ON_PAY + effect, path).verifiers.misfits) for effect in effects] == [1, 0]


def test_the_types_of_an_instrument_pick_no_asset():
    policy = f"{ON_PAY} mints 1 of (bank, arg.amount) asset Share.amount issued by bank per series"
    policy = policy.replace("owned by owner", "per owner")
    (misfit,) = plan_of(policy, dar_of(PAYING % ("Int", "Party"))).verifiers.misfits
    assert "this names no one asset" in misfit
