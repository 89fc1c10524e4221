"""Padding a type with more parts than can be listed hides no field from a spec or from the sheet."""

import pytest

from damlsec.claims.sheet.cautions import other_numbers
from damlsec.claims.sheet.places import places_named
from damlsec.errors import BadInput
from damlsec.report import holdings
from damlsec.verification.plan import Plan
from tests.support.fixtures import dar_of
from tests.support.specs import certify, plan_of, verdict

LEVELS = " ".join(
    f"record R{n} = {{ a : Optional R{n + 1}, b : Optional R{n + 1}, c : Optional R{n + 1} }};"
    for n in range(11)
)
WIDE = ", ".join(f"f{n} : Text" for n in range(600))
MODULE = f"""module M {{
  {LEVELS} record R11 = {{ n : Int }}; record Wide = {{ {WIDE}, deep : R0 }};
  record Terms = {{ owner : Party, amount : Decimal, bonus : Decimal }};
  template Deal {{ bank : Party, terms : Terms%s }} where {{
    signatories [this.bank];
    choice @nonConsuming Copy {{}}, controllers [this.terms.owner] to create this;
  }};
}}"""
ASSET = "asset app:M:Deal.terms.amount issued by bank owned by terms.owner template app:M:Deal signed by bank"


@pytest.fixture(scope="module")
def dar():
    decoy, padded = MODULE % "", MODULE % ", pad : Optional Wide"
    return dar_of(f"metadata ('decoy' : '1.0.0') {decoy} metadata ('app' : '1.0.0') {padded}", "2.1")


def test_a_namesake_does_not_take_the_place_of_a_party(dar):
    world = plan_of("", dar).world
    places = places_named(world, "Deal.terms.owner")
    assert {world.package_name(each.template.package) for each in places} == {"app", "decoy"}


def test_an_asset_line_finds_its_fields_and_the_sheet_the_other_numbers(dar):
    plan = plan_of(ASSET, dar, kind=Plan)
    (holder,) = plan.assets[0].holders
    assert other_numbers(plan.world, holder) == [("terms", "bonus"), ("pad", "*")]


def test_a_binding_finds_its_fields(dar):
    spec = """role H { amount : Decimal } bind H to app:M:Deal { amount = terms.amount }
      rule r on any choice of H ensures forall h in created(H). h.amount == this.amount"""
    assert verdict(spec, dar) == "proved"


def test_a_namesake_does_not_take_the_place_of_a_number_to_conserve(dar):
    with pytest.raises(BadInput, match="ambiguous"):
        certify("", dar, Plan, conserve=("M:Deal.terms.amount",))


@pytest.mark.parametrize("padding", ["Wide", "Box (Box Wide)"])
def test_the_report_lists_the_numbers_that_are_not_counted(padding):
    box = "record Box (a : *) = { item : a }; record Terms"
    source = MODULE.replace("record Terms", box) % f", pad : Optional ({padding})"
    plan = plan_of(ASSET, dar_of(f"metadata ('app' : '1.0.0') {source}", "2.1"), kind=Plan)
    rows = holdings.other_numbers(plan.session, plan.assets)
    assert [row.field for row in rows] == ["terms.bonus", "pad.*"]
