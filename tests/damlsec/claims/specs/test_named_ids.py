"""A power names the templates of the ids that it follows, so a later version cannot choose others."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify, draft_of, plan_of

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
