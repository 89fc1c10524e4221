import json
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.commands import BUGGY, FIXED, damlsec, place, refusal
from tests.support.fixtures import EXAMPLES, fixture

pytestmark = pytest.mark.usefixtures("bank")


def test_a_finding_reads_like_a_compiler_error():
    outcome = damlsec("analyze", "buggy.dar", "--detector", "conservation")
    assert outcome.code == 1
    (headline,) = [
        line for line in outcome.out.splitlines() if "error[conservation]: Bank:Account.Transfer" in line
    ]
    assert headline.startswith("Bank.daml:")
    for said in (" | ", "On the ledger", "`- create", "How to fix it"):
        assert said in outcome.out


def test_json_has_the_fixed_names():
    report = damlsec("analyze", "buggy.dar", "--format", "json").json
    assert report["choices"][0].keys() >= {"package", "template", "choice", "status", "reason"}
    finding = report["findings"][0]
    assert finding.keys() >= {
        "id",
        "detector",
        "severity",
        "package",
        "message",
        "property",
        "counterexample",
    }
    assert finding["location"]["file"] == "Bank.daml"
    assert 15 <= finding["location"]["line"] <= 25


def test_fail_on_sets_the_exit_status_and_hides_nothing():
    assert damlsec("analyze", "fixed.dar", "--fail-on", "warning").code == 0
    assert damlsec("analyze", "buggy.dar", "--fail-on", "error").code == 1
    outcome = damlsec("analyze", "buggy.dar", "--fail-on", "never", "--format", "json")
    assert outcome.code == 0
    assert outcome.json["findings"]


@pytest.mark.parametrize("command", ["analyze", "certify"])
def test_replay_tells_whether_the_bug_is_still_there(command):
    damlsec(command, "buggy.dar", "--format", "json", "--report", "report.json")
    before = damlsec("replay", "buggy.dar", "report.json", "--format", "json")
    after = damlsec("replay", "fixed.dar", "report.json", "--format", "json")
    assert before.code == 1
    assert all(run["reproduces"] for run in before.json["runs"])
    assert not any(
        run["reproduces"] for run in after.json["runs"] if run["name"] in ("supply", "conservation")
    )


@pytest.mark.parametrize(
    "text", ["", "[]", '{"schema": 1}', '{"schema": 1, "findings": [1]}', '{"schema": 2}']
)
def test_replay_refuses_what_is_no_report(text):
    Path("report.json").write_text(text)
    assert "report.json" in refusal("replay", "buggy.dar", "report.json")


def test_a_broken_rule_is_shown_line_by_line():
    Path("rules.spec").write_text("rule small on Bank:Account.Transfer\n  ensures arg.amount < 5.0\n")
    outcome = damlsec("analyze", "fixed.dar", "--spec", "rules.spec")
    assert outcome.code == 1
    assert "  |   ensures arg.amount < 5.0\n" in outcome.out
    assert damlsec("explain", "rule").code == 0


def test_a_report_that_nests_without_end_is_refused():
    damlsec("certify", "fixed.dar")
    Path("report.json").write_text("[" * 500_000)
    assert "not JSON" in refusal("replay", "fixed.dar", "report.json")


NOTHING = "module Front { val one : Int64 = 1; }"
MARKER = "module Front { template Note { author : Party } where { signatories [this.author]; %s }; }"
WORKING = MARKER % "choice Drop {}, controllers [this.author] to pure ();"


def bundling(main):
    return place(f"{BUGGY}\nmetadata ('front' : '1.0.0')\n{main}", Path("front.dar"))


@pytest.mark.parametrize("main", [NOTHING, MARKER % ""])
def test_a_main_package_with_no_choices_stands_for_those_that_it_bundles(main):
    outcome = damlsec("analyze", bundling(main))
    assert (outcome.code, "error[conservation]" in outcome.out) == (1, True)


def test_bundled_packages_that_are_left_out_are_named_and_a_glob_brings_them_in():
    assert "the detectors leave out choices of bank" in damlsec("analyze", bundling(WORKING)).out
    assert damlsec("analyze", "front.dar", "--only", "*.Drop", "--only", "*.Transfer").code == 1


def test_nothing_to_search_is_incomplete():
    outcome = damlsec("analyze", place(NOTHING, Path("empty.dar")), "--fail-on", "never")
    assert (outcome.code, "no package here has a template" in outcome.out) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("fixed.dar --require no-divulgence", 1),
        ("fixed.dar --require conserves --require no-div-zero", 0),
        ("buggy.dar --conserve Bank:Account.balance", 1),
        ("front.dar --conserve Bank:Account.balance", 1),
        ("note.dar --require conserves", 3),
    ],
)
def test_a_demanded_claim_is_searched_for(arguments, code):
    bundling(WORKING), place(WORKING, Path("note.dar"))
    assert damlsec("analyze", *arguments.split(), "--detector", "key").code == code


def test_a_broken_claim_replays():
    options = [
        "--require",
        "no-divulgence",
        "--detector",
        "key",
        "--format",
        "json",
        "--report",
        "found.json",
    ]
    assert "The claim no-divulgence is broken" in damlsec("analyze", "fixed.dar", *options).out
    assert damlsec("replay", "fixed.dar", "found.json").code == 1


def test_too_little_time_is_no_pass():
    assert damlsec("analyze", "buggy.dar", "--timeout", "0.000001", "--jobs", "1").code in (1, 3)


def test_a_plug_in_cannot_choose_the_exit_status(monkeypatch):
    monkeypatch.setattr("damlsec.detectors.sightings.suspicions_of", lambda *_: sys.exit(0))
    assert damlsec("analyze", "buggy.dar", "--jobs", "1").code == 4


def test_replay_of_nothing_is_incomplete():
    damlsec("analyze", "fixed.dar", "--detector", "key", "--format", "json", "--report", "clean.json")
    outcome = damlsec("replay", "buggy.dar", "clean.json")
    assert (outcome.code, "no counterexample" in outcome.out) == (3, True)


@pytest.mark.parametrize(("old", "new"), [("'bank'", "'vault'"), ("Transfer", "Send"), ("amount", "sum_")])
def test_a_run_that_does_not_fit_shows_no_fix(old, new):
    damlsec(
        "analyze", "buggy.dar", "--detector", "conservation", "--format", "json", "--report", "found.json"
    )
    assert damlsec("replay", place(FIXED, Path("new.dar")), "found.json").code == 0
    outcome = damlsec("replay", place(BUGGY.replace(old, new), Path("new.dar")), "found.json")
    assert (outcome.code, "cannot be run" in outcome.out) == (3, True)


def test_replay_needs_the_very_rule_that_was_broken():
    Path("small.spec").write_text("rule small on Bank:Account.Transfer ensures arg.amount < 5.0")
    Path("other.spec").write_text("rule positive on Bank:Account.Transfer ensures arg.amount > 0.0")
    options = ["--spec", "small.spec", "--detector", "key", "--format", "json", "--report", "found.json"]
    damlsec("analyze", "fixed.dar", *options)
    assert damlsec("replay", "fixed.dar", "found.json", "--spec", "small.spec").code == 1
    assert "give its spec" in refusal("replay", "fixed.dar", "found.json", "--spec", "other.spec")


@pytest.mark.parametrize(
    ("spec", "options", "lack"),
    [
        ((EXAMPLES / "roles/holdings.spec").read_text(), [], "the role Holding is not bound"),
        (
            "rule r on Bank:Account.Transfer ensures arg.amount < 5.0",
            ["--only=*.Archive"],
            "leaves out every choice",
        ),
        (
            "rule r on Bank:Account.Transfer requires arg.amount < 0.0 ensures arg.amount > 5.0",
            [],
            "no run was found",
        ),
    ],
    ids=["unbound", "out of scope", "vacuous"],
)
def test_a_rule_that_is_never_tried_is_incomplete(spec, options, lack):
    Path("rules.spec").write_text(spec)
    outcome = damlsec("analyze", "fixed.dar", "--spec", "rules.spec", "--detector", "key", *options)
    assert (outcome.code, lack in outcome.out) == (3, True)


def test_a_rule_that_holds_passes():
    Path("rules.spec").write_text("rule positive on any choice of Bank:Account ensures this.balance >= 0.0")
    assert damlsec("analyze", "fixed.dar", "--spec", "rules.spec").code == 0


def test_a_choice_with_no_run_within_the_bound_is_named():
    vote = "choice Pass { votes : [Party] }, controllers [this.author] to assert (length arg.votes > 4);"
    outcome = damlsec("analyze", place(MARKER % vote, Path("vote.dar")))
    assert "no run within the bound succeeds in Front:Note.Pass" in outcome.out


def test_a_waiver_in_the_authors_comments_silences_nothing():
    waiver = '{-@ waive supply on Bank:Account.Transfer because "trust us" @-}\n'
    with zipfile.ZipFile("buggy.dar", "a") as archive:
        archive.writestr("bank/Notes.daml", waiver)
    assert "error[conservation]" in damlsec("analyze", "buggy.dar").out


@pytest.mark.parametrize(
    "body",
    [
        "do { assert (length arg.friends == 2); create { this with balance = this.balance + 1.0 } }",
        "create { this with balance = this.balance + (if length arg.friends > 1 then 1.0 else 0.0) }",
    ],
)
def test_a_bug_that_needs_a_list_as_long_as_the_bound_is_found(body):
    gift = f"choice Gift {{ friends : [Party] }}, controllers [this.owner] to {body};"
    outcome = damlsec("analyze", place(FIXED.replace("choice @non", f"{gift} choice @non"), Path("gift.dar")))
    assert "error[conservation]: Bank:Account.Gift" in outcome.out


def test_a_stricter_ensure_is_a_fix():
    pool = fixture("detectors/empty_pool_wrong").source
    damlsec("analyze", place(pool, Path("old.dar")), "--format", "json", "--report", "found.json")
    outcome = damlsec("replay", place(pool.replace(">= 0.0", "> 0.0"), Path("new.dar")), "found.json")
    assert (outcome.code, "can no longer be created" in outcome.out) == (0, True)


@pytest.mark.parametrize("run", [1, [1], {"contracts": 1}, {"contracts": [], "commands": []}])
def test_a_damaged_run_shows_no_fix_and_no_known_bug(run):
    report = damlsec("analyze", "buggy.dar", "--format", "json").json
    report["findings"][0]["counterexample"] = run
    Path("found.json").write_text(json.dumps(report))
    assert damlsec("replay", "buggy.dar", "found.json").code == 3
    assert damlsec("analyze", "buggy.dar", "--baseline", "found.json").code == 1
