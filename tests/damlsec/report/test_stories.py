from pathlib import Path

import pytest

from tests.support.commands import claim, damlsec, place
from tests.support.corpus import corpus_path
from tests.support.fixtures import fixture

pytestmark = pytest.mark.usefixtures("bank")
WIDE = """module M {
  template Pool { owner : Party, size : Int64, share : Int64,
    a : Int64, b : Int64, c : Int64, d : Int64, e : Int64 } where {
    signatories [this.owner];
    choice Split {} : Int64, controllers [this.owner] to pure (this.size / this.share);
  };
}"""
ROLLS_BACK = """module M {
  record @serializable Oops = { message : Text };
  exception Oops = { message \\(e : Oops) -> e.message };
  template Coin { issuer : Party, owner : Party, amount : Decimal } where {
    signatories [this.issuer];
    choice Copy {}, controllers [this.owner] to do {
      try do { create this; throw Oops { message = "undo" } } catch e -> Some (create this);
      create this
    };
  };
}"""


def story(source, name, choice, lf="2.1"):
    place(source, Path("app.dar"), lf)
    return claim(damlsec("certify", "app.dar", "--format", "json").json, name, choice)["replay"]


def test_a_failure_is_told_with_its_place_and_only_the_fields_that_matter():
    told = story(WIDE, "no-div-zero", "Split")
    (step,), payload = told["steps"], told["contracts"][0]["payload"]
    assert (step["failure"].split(":")[0], step["failed_at"]["line"]) == ("division by zero", 5)
    assert "share = 0" in payload["fields"]
    assert payload["omitted"] >= 5


def test_missing_authority_is_marked_in_the_tree():
    place(fixture("language/authority").source, Path("app.dar"))
    out = damlsec("certify", "app.dar", "--require", "no-missing-authority").out
    assert "needs the authority of" in out
    assert "authority is missing" in out


@pytest.mark.parametrize(("lf", "needs_protocol"), [("2.1", True), ("1.15", False)])
def test_a_rolled_back_effect_names_the_protocol_version(lf, needs_protocol):
    told = story(ROLLS_BACK, "supply", "Copy", lf)
    assert [event["kind"] for event in told["steps"][0]["tree"][0]["children"]] == [
        "rollback",
        "create",
        "create",
    ]
    assert ("protocol version 34" in (told["protocol"] or "")) == needs_protocol


def test_a_function_is_told_with_its_result_and_the_parameters():
    place("module M { val twice (n : Int64) : Int64 = n * 2; }", Path("app.dar"))
    Path("rules.spec").write_text(
        "param cap : Int rule small on function M:twice(n) requires n == 4 ensures result < cap"
    )
    out = damlsec("certify", "app.dar", "--spec", "rules.spec").out
    assert "call twice {_1 = 4} returns 8" in out
    assert "With cap = " in out


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("dar", "choice", "starts"),
    [
        ("quickstart", "Iou_Merge", "Iou_Merge"),
        ("stablecoin", "ResolveDispute", "choice ResolveDispute"),
        ("splice-test-token", "TransferInstruction_Accept", "transferInstruction_acceptImpl"),
    ],
)
def test_a_compiled_choice_is_found_in_its_source(dar, choice, starts):
    templates = damlsec("inspect", corpus_path(dar), "--format", "json").json["templates"]
    (row,) = [row for template in templates for row in template["choices"] if row["choice"] == choice]
    assert row["location"]["source"][0].strip().startswith(starts)


def test_a_refused_rollback_names_the_protocol_version():
    place(ROLLS_BACK, Path("app.dar"), "2.3")
    Path("rules.spec").write_text("rule works on M:Coin.Copy succeeds")
    assert (
        "This run needs protocol version 35 or later"
        in damlsec("certify", "app.dar", "--spec", "rules.spec").out
    )
