"""Reading an id at a type that its contract does not have makes no claim pass."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify, verdict

SOURCE = """module M {
  template Decoy { admin : Party, owner : Party } where { signatories [this.admin]; };
  template Token { admin : Party, owner : Party } where { signatories [this.admin]; };
  template Desk { admin : Party } where { signatories [this.admin];
    choice @nonConsuming Burn { who : Party, token : ContractId Decoy, other : ContractId Token } : (),
      controllers [arg.who] to do { %s }; };
}"""
COERCED = "COERCE_CONTRACT_ID @Decoy @Token arg.token"
OWNED = "rule r on Desk.Burn ensures forall t in active(arg.token). t.owner in controllers"


@pytest.mark.parametrize("body", [f"archive ({COERCED})", f"t <- fetch ({COERCED}); pure ()"])
def test_a_coerced_id_breaks_a_rule_that_goes_by_its_declared_type(body):
    assert verdict(OWNED, dar_of(SOURCE % body)) == "violated"


def test_so_does_another_id_that_the_code_ties_to_the_coerced_one():
    assert (
        verdict(OWNED, dar_of(SOURCE % f"assert ({COERCED} == arg.other); archive arg.other")) == "violated"
    )


def test_naming_the_declared_type_changes_nothing():
    named = OWNED.replace("arg.token", "arg.token, Decoy")
    assert verdict(named, dar_of(SOURCE % f"archive ({COERCED})")) == "violated"


def test_an_id_that_is_used_as_declared_is_proved_of():
    body = "t <- fetch arg.token; assert (t.owner == arg.who); archive arg.other"
    assert verdict(OWNED, dar_of(SOURCE % body)) == "proved"


def test_a_caller_who_gives_one_id_twice_breaks_no_rule():
    rule = "rule r on Desk.Burn ensures forall t in active(arg.token). t.admin in signatories(t)"
    assert verdict(rule, dar_of(SOURCE % "archive arg.other")) == "proved"


def test_a_power_learns_nothing_of_a_coerced_id_by_its_declared_type():
    path = dar_of(SOURCE % f"t <- fetch ({COERCED}); assert (t.owner == arg.who); pure ()")
    policy = (
        "template M:Decoy, M:Token, M:Desk signed by admin power on Desk.Burn by arg.who when %s == arg.who"
    )
    assert certify(policy % "arg.token.owner", path, ValuePlan)[1].status == "violated"
    assert certify(policy % "(arg.token as M:Token).owner", path, ValuePlan)[1].status == "accepted"


@pytest.mark.parametrize(("used", "expected"), [(COERCED, "violated"), ("arg.token", "proved")])
def test_a_coerced_id_breaks_an_invariant_that_goes_by_its_declared_type(used, expected):
    source = SOURCE.replace("Desk { admin : Party }", "Desk { admin : Party, token : ContractId Decoy }")
    body = f"t <- fetch ({used.replace('arg.', 'this.')}); pure ()"
    invariant = "invariant r on Desk forall t in active(this.token). t.admin == this.admin"
    assert verdict(invariant, dar_of(source % body)) == expected
