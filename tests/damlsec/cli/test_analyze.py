from pathlib import Path

import pytest

from tests.support.commands import damlsec, refusal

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
