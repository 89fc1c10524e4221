import json
from pathlib import Path

import jsonschema
import pytest

from tests.support.commands import BUGGY, FIXED, claim, damlsec, place, refusal
from tests.support.fixtures import fixture

pytestmark = pytest.mark.usefixtures("bank")
NOTE = "template Note { author : Party } where { signatories [this.author]; };\n"
EDITED = "\n\n" + BUGGY.replace("1.0.0", "1.1.0").replace("  template Account", f"{NOTE}  template Account")
GIFT = (
    "choice Gift { more : Decimal }, controllers [this.owner] to create { this with balance = arg.more };\n"
)
WORSE = EDITED.replace("    choice @non", f"{GIFT}    choice @non")


@pytest.mark.parametrize("command", ["analyze", "certify"])
def test_only_what_is_new_fails(command):
    assert damlsec(command, "buggy.dar", "--format", "json", "--report", "known.json").code == 1
    place(EDITED, Path("edited.dar")), place(WORSE, Path("worse.dar"))
    options = ["--baseline", "known.json", "--format", "json", "--report", "known.json"]
    assert damlsec(command, "edited.dar", *options).code == 0
    assert damlsec(command, "edited.dar", *options).code == 0
    outcome = damlsec(command, "worse.dar", "--baseline", "known.json")
    assert outcome.code == 1
    assert {line.split(": ")[2] for line in outcome.out.splitlines() if "]: " in line} == {
        "Bank:Account.Gift"
    }


def test_a_baseline_does_not_change_the_status_or_what_check_says():
    damlsec("certify", "buggy.dar", "--format", "json", "--report", "known.json")
    assert (
        damlsec("certify", "buggy.dar", "--baseline", "known.json", "--format", "json").json["status"]
        == "violated"
    )
    assert damlsec("check", "buggy.dar").code == 1


def test_an_unknown_that_becomes_a_violation_is_new():
    report = damlsec("certify", "buggy.dar", "--format", "json").json
    claim(report, "supply", "Transfer")["verdict"] = "unknown"
    Path("known.json").write_text(json.dumps(report))
    assert damlsec("certify", "buggy.dar", "--baseline", "known.json").code == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_by_another_shell_is_read(encoding):
    Path("known.json").write_text(damlsec("certify", "buggy.dar", "--format", "json").out, encoding)
    assert damlsec("certify", "buggy.dar", "--baseline", "known.json").code == 0


def test_the_other_commands_report_is_refused():
    damlsec("certify", "buggy.dar", "--format", "json", "--report", "known.json")
    assert "not a report of `analyze`" in refusal("analyze", "buggy.dar", "--baseline", "known.json")


STORED = Path(__file__).parents[2] / "golden" / "report-0.1.0.json"
CREDIT = "receiver.balance + arg.amount"
OTHER_CAUSES = {
    "mended and broken anew": FIXED.replace(CREDIT, f"{CREDIT} * 1000.0"),
    "broken twice": BUGGY.replace(CREDIT, f"{CREDIT} * 1000.0"),
}
SAME_CAUSE = {
    "another template": EDITED,
    "another message": BUGGY.replace("must be positive", "has to be above zero"),
    "another field": BUGGY.replace("balance : Decimal }", "balance : Decimal, active : Bool }"),
    "another argument": BUGGY.replace("amount : Decimal }", "amount : Decimal, memo : Text }"),
    "another guard": BUGGY.replace("receiver <-", 'assertMsg "" (arg.amount < 9000000.0); receiver <-'),
}


@pytest.fixture(params=["today", "0.1.0"])
def known(request):
    """A baseline of the buggy bank."""
    if request.param == "0.1.0":
        return STORED
    damlsec("analyze", "buggy.dar", "--claims", "--format", "json", "--report", "known.json")
    return "known.json"


def exits(source, known):
    place(source, Path("new.dar"))
    options = ["--baseline", known, "--jobs", "1"]
    return damlsec("analyze", "new.dar", *options).code, damlsec("certify", "new.dar", *options).code


@pytest.mark.parametrize("edit", OTHER_CAUSES)
def test_another_bug_in_the_same_place_is_new(known, edit):
    assert exits(OTHER_CAUSES[edit], known) == (1, 1)


@pytest.mark.parametrize("edit", SAME_CAUSE)
def test_the_same_bug_stays_known(known, edit):
    assert SAME_CAUSE[edit] != BUGGY
    assert exits(SAME_CAUSE[edit], known) == (0, 0)


def test_a_bug_on_a_branch_that_the_old_run_does_not_take_is_new():
    damlsec("analyze", "buggy.dar", "--claims", "--format", "json", "--report", "known.json")
    rare = BUGGY.replace(CREDIT, f"{CREDIT} + (if arg.amount == 777.0 then 1000.0 else 0.0)")
    assert exits(rare, "known.json") == (1, 1)


def test_a_report_of_the_last_release_meets_the_schema_and_replays():
    jsonschema.validate(json.loads(STORED.read_text()), damlsec("schema").json)
    assert damlsec("replay", "buggy.dar", STORED).code == 1
    runs = damlsec("replay", "fixed.dar", STORED, "--format", "json").json["runs"]
    assert {run["reproduces"] for run in runs if run["name"] in ("supply", "conservation")} == {False}


def test_a_demanded_claim_is_known_from_the_claims(known):
    assert damlsec("analyze", "buggy.dar", "--require", "conserves", "--baseline", known).code == 0


def test_the_baseline_of_another_package_knows_nothing(known):
    assert exits(BUGGY.replace("'bank'", "'other'"), known) == (1, 1)


@pytest.mark.parametrize("command", ["analyze", "certify"])
def test_a_rule_that_has_changed_is_new(command):
    rule = "rule small on Bank:Account.Transfer ensures arg.amount < {}"
    Path("rules.spec").write_text(rule.format("5.0"))
    options = [command, "fixed.dar", "--spec", "rules.spec"]
    damlsec(*options, "--format", "json", "--report", "known.json")
    assert damlsec(*options, "--baseline", "known.json").code == 0
    Path("rules.spec").write_text(rule.format("2.0"))
    assert damlsec(*options, "--baseline", "known.json").code == 1


@pytest.mark.parametrize("name", ["loops/split_wrong", "loops/merge_wrong"])
def test_a_bug_in_a_loop_stays_known_when_code_is_added_before_it(name):
    source = fixture(name).source
    options = ["--claims", "--jobs", "1", *[f"--conserve={each}" for each in fixture(name).conserve]]
    place(source, Path("old.dar"))
    assert damlsec("analyze", "old.dar", *options, "--format", "json", "--report", "known.json").code == 1
    count = "choice Count { xs : [Int64] } : Int64, controllers [this.author] to pure (length arg.xs);"
    note = NOTE.replace("};", f"{count} }};")
    place(source.replace("  template ", f"{note}  template ", 1), Path("new.dar"))
    assert damlsec("analyze", "new.dar", *options, "--baseline", "known.json").code == 0


@pytest.mark.parametrize("command", ["analyze", "certify"])
def test_a_failing_run_does_not_replace_its_baseline(command):
    options = ["--format", "json", "--report", "known.json"]
    damlsec(command, "fixed.dar", *options)
    codes = [damlsec(command, "buggy.dar", *options, "--baseline", "known.json").code for _ in range(2)]
    assert codes == [1, 1]
