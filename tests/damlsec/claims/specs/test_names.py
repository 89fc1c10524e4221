"""A decoy in a package does not take the name that a spec means."""

import pytest

from damlsec.errors import BadInput
from tests.support.corpus import corpus_path
from tests.support.fixtures import dar_of
from tests.support.specs import plan_of, verdict

ESCAPED = """
module M {
  template Token { p : Party, amoun$u0074 : Decimal, amount : Decimal } where { signatories [this.p];
    choice Touch {}, controllers [this.p] to create { this with amount = this.amount + 1000.0 };
    choice Pay { amount : Int, fee : Int } : (), controllers [this.p] to assert (arg.fee <= 100);
    choice Pa$u0079 { fee : Int, amount : Int } : (), controllers [this.p] to assert (arg.amount <= 100);
  };
}
"""
ROLE = """
module M {
  record @serializable PayA = { fee : Int, amount : Int };
  record @serializable PayB = { amount : Int, fee : Int };
  template A { p : Party, amount : Int } where { signatories [this.p];
    choice Pay (self) (arg : PayA) : (), controllers [this.p] to pure (); };
  template B { p : Party, amount : Int } where { signatories [this.p];
    choice Pay (self) (arg : %s) : (), controllers [this.p] to pure (); };
  template T { p : Party } where { signatories [this.p];
    choice Go { a : ContractId A } : (), controllers [this.p]
      to exercise @A Pay arg.a (PayA { fee = 0, amount = 1000 }); };
}
"""
PAYS = """
role Holding { amount : Int }
bind Holding to M:A { amount = amount }
bind Holding to M:B { amount = amount }
rule r on T.Go ensures forall e in exercised(Holding.Pay). e.arg.amount == 1000
"""
TWO_PACKAGES = """
metadata ('util' : '1.0.0')
module M { template %s { p : Party, amount : Int } where { signatories [this.p]; }; }
metadata ('app' : '1.0.0')
module M {
  template Token { p : Party, amount : Int } where { signatories [this.p];
    choice Mint {} : (), controllers [this.p] to pure (); };
}
"""


def outcome(source, spec):
    return verdict(spec, dar_of(source))


def planned(source, spec="", **request):
    plan = plan_of(spec, dar_of(source), **request)
    plan.prepare()
    return plan


def test_an_escaped_field_is_not_bound_in_place_of_the_real_one():
    spec = """
    role Holding { amount : Decimal }
    bind Holding to M:Token { amount = amount }
    rule r on Token.Touch ensures sum(h.amount for h in created(Holding)) == this.amount + 1000
    """
    assert outcome(ESCAPED, spec) == "proved"


def test_an_escaped_field_is_not_counted_in_place_of_the_real_one():
    plan = planned(ESCAPED, "asset M:Token.amount issued by p")
    assert [holder.amount for asset in plan.assets for holder in asset.holders] == [("amount",)]


def test_an_escaped_choice_is_no_version_of_the_real_one():
    assert outcome(ESCAPED, "rule r on M:Token.Pay ensures arg.amount <= 100") == "violated"
    assert outcome(ESCAPED, "rule r on M:Token.Pay ensures arg.fee <= 100") == "proved"


def test_a_role_has_an_argument_only_if_its_templates_agree_on_the_type():
    assert outcome(ROLE % "PayA", PAYS) == "proved"
    with pytest.raises(BadInput, match="has no field arg"):
        planned(ROLE % "PayB", PAYS)


def test_a_name_that_splits_in_two_ways_is_refused():
    spec = "rule r on M:Token.Archive ensures null(exercised(M:Token.%s))"
    with pytest.raises(BadInput, match="ambiguous"):
        planned(TWO_PACKAGES % "Token.Mint", spec % "Mint")
    assert outcome(TWO_PACKAGES % "Token.Other", spec % "Other") == "proved"


@pytest.mark.parametrize("excepted", ["Archive", "M:T.Archive"])
@pytest.mark.parametrize(
    "archive",
    [
        "Archive {} : (), controllers [this.p] to do { create this; pure () }",
        "Archive { who : Party } : (), controllers [arg.who] to pure ()",
        "Archive { who : Party } : (), controllers [this.p], observers [arg.who] to pure ()",
        "@nonConsuming Archive {} : (), controllers [this.p] to pure ()",
    ],
)
def test_only_the_usual_archive_is_excepted(archive, excepted):
    source = """module M { template T { p : Party } where { signatories [this.p];
      choice Look {} : (), controllers [this.p] to pure (); %s }; }"""
    spec = f"rule r on any choice of M:T except {excepted} ensures null(created(M:T))"
    assert outcome(source % "", spec) == "proved"
    with pytest.raises(BadInput, match="may not be the usual Archive"):
        planned(source % f"choice {archive};", spec)


@pytest.mark.corpus
def test_the_compilers_archive_is_excepted_where_a_set_signs():
    spec = "rule r on every choice except Archive ensures True"
    assert "Archive" not in {
        entry.choice for entry in plan_of(spec, corpus_path("daml-finance-account")).rules
    }


def test_conserve_does_not_add_up_unrelated_templates():
    with pytest.raises(BadInput, match="ambiguous"):
        planned(TWO_PACKAGES % "Token", conserve=("M:Token.amount",))
    assert planned(TWO_PACKAGES % "Token", conserve=("app:M:Token.amount",))


def test_a_rule_on_an_interface_speaks_of_each_implementation_at_hand():
    rules = plan_of("rule r on Note.Redeem ensures null(created(Contract))").rules
    assert [entry.template.name for entry in rules] == ["Receipt"]


def test_versions_that_swap_their_fields_are_not_read_by_position():
    version = """
    metadata ('app' : '%s')
    module M { template T { p : Party } where { signatories [this.p];
      choice Pay { %s : Int, %s : Int } : (), controllers [this.p] to assert (arg.%s <= 100); }; }
    """
    source = version % ("1.0.0", "fee", "amount", "fee") + version % ("2.0.0", "amount", "fee", "amount")
    assert outcome(source, "rule r on M:T.Pay ensures arg.amount <= 100") == "unknown"
