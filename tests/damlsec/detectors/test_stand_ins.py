from dataclasses import replace

import pytest

from damlsec import api
from damlsec.report.formats import as_json
from tests.support.fixtures import dar_of, fixture, fixture_dar

INNER = api.Options(solvers=False, jobs=1)
ONE = replace(INNER, detectors=("forgeable",))
LENT = fixture("bugs/lent_authority_wrong").source
UNIMPLEMENTED = """module M {
  record View = { owner : Party, worth : Decimal };
  interface Thing where {
    viewtype View;
    method quote : Int -> Update Decimal;
    method later : Update (Int -> Int -> Int);
    method unreadable : AnyException;
    choice @nonConsuming Quote {} : Decimal, controllers [(view this).owner] to this.quote 1;
  };
  template Tab { user : Party, shop : Party, owed : Decimal } where {
    ensure this.owed > 0.0;
    signatories [this.user, this.shop];
    choice Close { actor : Party, thing : ContractId Thing } : Decimal, controllers [arg.actor]
      to do { it <- fetch arg.thing; assert ((view it).owner == this.user); exercise arg.thing Quote {} };
  };
}"""


def analysed(path, options=ONE):
    return api.analyze(api.load(path), options)


@pytest.mark.parametrize("lf", ["2.1", "1.15", "1.17"])
def test_lent_authority_is_shown_with_a_made_up_template(lf):
    (finding,) = analysed(fixture_dar("bugs/lent_authority_wrong", lf)).findings
    mandate, hostile = finding.counterexample["contracts"]
    assert (finding.detector, finding.choice) == ("forgeable", "Assign")
    assert hostile["templateId"] == "made-up-reward-api:Api:HostileAssignable"
    assert hostile["payload"]["victim"] == mandate["payload"]["principal"]
    assert "Forged" in str(finding.replay)


def test_a_stored_report_replays_until_the_signatory_is_checked(tmp_path):
    stored = tmp_path / "report.json"
    stored.write_text(as_json([analysed(dar_of(LENT))]), encoding="utf-8")
    check = "it <- fetch (coerceId arg.coupon : ContractId Coupon); exercise arg.coupon"
    for source, reproduces in ((LENT, True), (LENT.replace("exercise arg.coupon", check), False)):
        (run,) = api.replay(api.load(dar_of(source)), stored, INNER).runs
        assert (run.reproduces, run.reason) == (reproduces, None)


def test_a_made_up_contract_may_stand_beside_a_holding_that_is_taken():
    token = """template Coin { bank : Party, owner : Party, amount : Decimal } where {
      signatories [this.bank];
      observers [this.owner];
      choice Give { to_ : Party }, controllers [this.owner] to create { this with owner = arg.to_ };
      choice Take { actor : Party, thing : ContractId Thing }, controllers [arg.actor]
        to do { fetch arg.thing; create { this with owner = arg.actor } };
    };"""
    source = UNIMPLEMENTED.replace("template Tab", token + "template Tab")
    assert "Take" in {finding.choice for finding in analysed(dar_of(source), INNER).findings}


def test_an_interface_that_nothing_implements_gets_an_arbitrary_implementation():
    report = analysed(dar_of(UNIMPLEMENTED), INNER)
    assert "incomplete" not in {choice.status for choice in report.choices}
    assert {"open-actor", "forgeable"} <= {finding.detector for finding in report.findings}


def test_a_finding_with_a_made_up_template_has_a_history_and_no_script():
    (finding,) = analysed(dar_of(LENT)).findings
    created = [command["templateId"] for command in finding.history.run["commands"]]
    assert "made-up-reward-api:Api:HostileAssignable" in created
    assert "made up" in finding.history.script.reason


def test_a_made_up_contract_may_be_taken_for_a_permit():
    token = """template Token { issuer : Party, owner : Party, amount : Decimal } where {
    ensure this.amount > 0.0;
    signatories [this.issuer];
    choice Give { to_ : Party }, controllers [this.owner] to create { this with owner = arg.to_ };
    choice Take { actor : Party, thing : ContractId Thing }, controllers [arg.actor]
      to do { fetch arg.thing; create { this with owner = arg.actor } };
  };
  template Tab"""
    options = replace(INNER, detectors=("open-actor",), only=("*.Take",))
    report = analysed(dar_of(UNIMPLEMENTED.replace("template Tab", token)), options)
    assert [finding.choice for finding in report.findings] == ["Take"]
