"""A folder with several versions of a package is one world, as on a node that vets them all."""

from pathlib import Path

import pytest

from damlsec import api
from tests.support.commands import BANK_POLICY, FIXED, claim, damlsec, place, refusal

pytestmark = pytest.mark.usefixtures("bank")

MINT = """
metadata ('coin' : 'VERSION')
module Coin {
  template Rules { admin : Party, isTest : Bool } where {
    signatories [this.admin];
    choice @nonConsuming Note { text : Text }, controllers [this.admin] to do {
      assert (GUARD);
      create Memo { admin = this.admin, text = arg.text }
    };
    MORE
  };
  template Memo { admin : Party, text : Text } where { signatories [this.admin]; };
}
"""
API = """
metadata ('api' : '1.0.0')
module Api {
  record Shown = {};
  interface Job where {
    viewtype Shown;
    method work : Update ();
    choice @nonConsuming Work {} : (), controllers (signatory_interface this) to call_method @Job work this;
  };
}
"""
BOSS = """
metadata ('boss' : '1.0.0')
module Boss {
  template Idle { owner : Party } where {
    signatories [this.owner];
    implements Job { view = Shown {}; method work = pure (); };
  };
  template Boss { owner : Party } where {
    signatories [this.owner];
    choice @nonConsuming Order { job : ContractId Job } : (), controllers [this.owner]
      to exercise arg.job Work {};
  };
}
"""
WORKER = """
metadata ('worker' : '1.0.0')
module Worker {
  template Busy { owner : Party } where {
    signatories [this.owner];
    implements Job { view = Shown {}; method work = do { create this; pure () }; };
  };
}
"""


def coin(version, guard="this.isTest", more=""):
    source = MINT.replace("VERSION", version).replace("GUARD", guard).replace("MORE", more)
    place(source, Path(f"node/coin-{version}.dar"))


def run(*arguments):
    return damlsec(*arguments, "--jobs", "1", "--format", "json")


def exposed(report):
    return [(r["choice"], r["kind"], r["open_in"], r["fixed_in"]) for r in report["exposures"]]


def test_an_older_version_keeps_its_bug_open_until_it_is_unvetted():
    assert run("certify", ".", *BANK_POLICY).code == 1
    outcome = run("check", ".", *BANK_POLICY)
    assert (outcome.code, outcome.json["status"]) == (1, "violated")
    assert exposed(outcome.json) == [("Transfer", "violated", ["1.0.0"], "1.0.1")]
    assert [each["package"]["version"] for each in outcome.json["unvet"]] == ["1.0.0"]
    page = damlsec("check", ".", *BANK_POLICY, "--format", "html").out
    assert "1.0.1 fixes this, and it stays open while 1.0.0 is vetted" in page
    assert "unvet bank 1.0.0" in page
    Path("buggy.dar").unlink()
    assert run("certify", ".", *BANK_POLICY).json["status"] == "accepted"


def test_a_bug_of_the_newest_version_is_not_mended_by_unvetting_older_ones():
    place(FIXED.replace("1.0.1", "0.9.0"), Path("fixed.dar"))
    report = run("certify", ".", *BANK_POLICY).json
    assert (report["status"], report["exposures"], report["unvet"]) == ("violated", [], [])


def test_a_draft_says_which_guards_and_choices_only_older_versions_lack_or_have():
    wipe = "choice Wipe {}, controllers [this.admin] to create { this with isTest = True };"
    coin("1.9.0", "True", wipe), coin("1.10.0", "True"), coin("1.11.0"), coin("2.0.0")
    report = run("certify", "node").json
    assert exposed(report) == [
        ("Note", "unguarded", ["1.9.0", "1.10.0"], "1.11.0"),
        ("Wipe", "removed", ["1.9.0"], "1.10.0"),
    ]
    assert (report["status"], report["unvet"]) == ("conditional", [])
    assert any("[Note in 1.9.0 and 1.10.0]" in row["words"] for row in report["policy"])


def test_an_older_version_that_keeps_to_the_newest_ones_power_gets_no_line():
    coin("1.0.0", 'this.isTest && arg.text /= ""'), coin("2.0.0")
    lines = [line for line in damlsec("policy", "node").out.splitlines() if line.startswith("power")]
    assert lines == ["power on Coin:Rules.Note by this.admin alone"]


def test_what_shares_no_name_with_the_versions_stays_apart():
    coin("1.0.0")
    assert [len(each["given"]) for each in run("certify", ".", "node").json["reports"]] == [1, 0]


def test_two_builds_of_one_version_stay_apart():
    place(FIXED.replace("1.0.1", "1.0.0"), Path("fixed.dar"))
    assert len(run("certify", ".").json["reports"]) == 2
    assert "--together" in refusal("policy", ".")


def test_versions_that_were_certified_apart_are_accepted_only_alone():
    run("certify", ".", "--apart", *BANK_POLICY)
    reports = run("check", ".", *BANK_POLICY).json["reports"]
    assert [each["status"] for each in reports] == ["violated", "incomplete"]
    assert "apart from bank 1.0.0; for a node that vets them all, certify again" in reports[1]["problems"][-1]
    assert run("check", "fixed.dar", *BANK_POLICY).code == 0


def test_two_builds_of_a_bundled_package_do_not_hide_another_version():
    for version in ("1.0.0", "2.0.0"):
        padding = f"""metadata ('pad' : '1.0.0') module Pad {{
          val salt : Text = "{version}"; template Pad {{ p : Party }} where {{ signatories [this.p]; }};
        }}"""
        place(padding + FIXED.replace("1.0.1", version), Path(f"node/{version}.dar"))
    Path("draft.spec").write_text(damlsec("policy", "node/1.0.0.dar").out)
    assert run("certify", "node", "--spec", "draft.spec").code == 0
    assert run("check", "node", "--spec", "draft.spec").code == 3


def test_a_dar_is_judged_with_the_version_that_another_bundles_beside_its_own():
    coin("1.0.0")
    versions = [MINT.replace("VERSION", each).replace("GUARD", "True") for each in ("1.0.0", "2.0.0")]
    place("".join(versions).replace("MORE", "").replace("True", "this.isTest", 1), Path("node/both.dar"))
    assert "reports" not in run("certify", "node").json


def test_closed_is_false_if_another_of_the_dars_implements_the_interface():
    place(API + BOSS, Path("node/boss.dar")), place(API + WORKER, Path("node/worker.dar"))
    run("certify", "node")
    boss, _ = run("check", "node").json["reports"]
    assert boss["status"] == "incomplete"
    assert "`closed Api:Job` is false, since worker 1.0.0 implements it too" in boss["problems"][0]


def test_an_implementation_joins_the_world_of_the_versions_that_can_call_it():
    place(API + BOSS, Path("node/boss.dar")), place(API + WORKER, Path("node/worker.dar"))
    place(API + BOSS.replace("1.0.0", "2.0.0"), Path("node/boss2.dar"))
    rows = run("certify", "node").json["policy"]
    (power,) = [row for row in rows if row["text"].startswith("power on Boss:Boss.Order")]
    assert "Worker:Busy" in power["text"]


def test_a_submitter_can_make_an_interface_run_the_older_version():
    fixed = WORKER.replace("1.0.0", "2.0.0").replace("create this; ", "")
    place(API + BOSS, Path("node/boss.dar")), place(API + fixed, Path("node/worker2.dar"))
    Path("policy.spec").write_text(damlsec("policy", "node", "--together").out + "closed Api:Job\n")
    old = place(API + WORKER, Path("node/worker1.dar"))
    report = run("certify", "node", "--spec", "policy.spec").json
    row = claim(report, "consent", "Order")
    (command,) = row["counterexample"]["commands"]
    assert (row["verdict"], command["packageIdSelectionPreference"]) == ("violated", [api.load(old).main.id])
    assert row["replay"]["protocol"] == "its submitter to prefer worker 1.0.0"
    assert [each["package"]["version"] for each in report["unvet"]] == ["1.0.0"]
    assert (
        claim(run("check", "node", "--spec", "policy.spec").json, "consent", "Order")["verdict"] == "violated"
    )
