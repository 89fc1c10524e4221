"""What users see of a policy: the sheet, adopting it, and the lines that a change needs."""

import json
import shlex
from pathlib import Path

import pytest

import damlsec as library
from tests.support.commands import FIXED, damlsec, place, refusal
from tests.support.fixtures import EXAMPLES, fixture

pytestmark = pytest.mark.usefixtures("bank")
HERE = ("--jobs", "1")
FEE = "choice Fee {}, controllers [this.bank] to create { this with balance = this.balance - 1.0 };\n"
WIDER = FIXED.replace("arg.amount > 0.0", "arg.amount >= 0.0")
WITH_FEE = FIXED.replace("    choice ", f"{FEE}    choice ", 1)


def certify(source, *options):
    place(source, Path("app.dar"))
    return damlsec("certify", "app.dar", *HERE, *options)


@pytest.mark.parametrize("output", [(), ("-o", "my proof.bin"), ("--embed", "-o", "copy.dar")])
def test_the_printed_commands_lead_to_accepted_and_overwrite_nothing(output):
    Path("policy.spec").write_text("mine")
    inspect, check = certify(FIXED, "--format", "json", *output).json["adopt"]
    *words, _, name = shlex.split(inspect)
    Path(name).write_text(damlsec(*words[1:]).out)
    outcome = damlsec(*shlex.split(check)[1:], "--format", "json")
    assert (outcome.code, outcome.json["status"], name) == (0, "accepted", "policy-2.spec")
    assert all(row["granted"] and row["proved"] for row in outcome.json["policy"])


def test_each_way_to_read_a_policy_gives_one_that_is_accepted():
    certify(FIXED)
    world, certificate = library.load("app.dar"), Path("app.dcert").read_bytes()
    texts = [library.policy(world, certificate), damlsec("inspect", "app.dcert", "--policy").out]
    for text in (*texts, damlsec("policy", "app.dar", *HERE).out):
        Path("mine.spec").write_text(text)
        assert damlsec("check", "app.dar", "--spec", "mine.spec", *HERE).code == 0


def test_the_sheet_comes_first_and_tells_each_ungranted_line_once():
    certify(FIXED)
    text, page = (damlsec("check", "app.dar", *HERE, "--format", form).out for form in ("text", "html"))
    for out in (text, page):
        assert out.index("If you own an Account") < out.index("Required")
        assert out.count("On an Account, the policy lets its owner") == 1
        assert "only if you grant" not in out
    rows = damlsec("check", "app.dar", *HERE, "--format", "json").json["policy"]
    assert [(row["kind"], row["choices"], row["granted"]) for row in rows] == [
        ("asset", [], False),
        ("template", [], False),
        ("power", ["Bank:Account.Transfer"], False),
    ]


def test_a_withheld_power_is_told_once_and_its_line_permits_it():
    out = damlsec("certify", "buggy.dar", *HERE).out
    assert "! Bank:Account.Transfer can do what this sheet does not say" in out
    assert "Proved: these packages" not in out
    assert out.count("If it is meant") == out.count("violated[") == 1
    rows = damlsec("certify", "buggy.dar", *HERE, "--format", "json").json["claims"]
    permit = next(row["permit"] for row in rows if row["permit"])
    Path("mine.spec").write_text("\n".join([damlsec("policy", "buggy.dar", *HERE).out, *permit]))
    assert damlsec("certify", "buggy.dar", *HERE, "--spec", "mine.spec").code == 0


def test_a_waiver_that_no_proof_uses_is_shown_since_it_would_be_adopted():
    Path("author.spec").write_text('waive custody on every choice because "later"')
    certify(FIXED, "--spec", "author.spec")
    assert "waive custody" in damlsec("inspect", "app.dar", "--policy").out
    row = damlsec("check", "app.dar", *HERE, "--format", "json").json["policy"][-1]
    assert (row["kind"], row["granted"], row["proved"]) == ("waiver", False, False)
    assert "a later version can" in row["words"]


def test_a_place_narrows_the_sheet_and_nothing_else():
    source = fixture("twins/amount_as_text_right").source
    whole = certify(source, "--format", "json").json
    narrow = damlsec("check", "app.dar", *HERE, "--as", "Points.owner", "--format", "json").json
    assert narrow["status"] == whole["status"]
    assert {c for row in narrow["policy"] for c in row["choices"]} == {
        "Token:Points.Split",
        "Token:Points.Transfer",
    }
    assert "did you mean Points.owner" in refusal("check", "app.dar", "--as", "Points.ownr")
    assert "no template has such a field" in refusal("certify", "app.dar", "--as", "Points.amount")


def test_a_change_that_needs_a_wider_power_shows_both_lines_and_a_run():
    Path("policy.spec").write_text(damlsec("policy", "fixed.dar", *HERE).out)
    outcome = certify(WIDER, "--spec", "policy.spec", "--format", "json", "--report", "report.json")
    report = json.loads(Path("report.json").read_text())
    old, new = outcome.out.split("The policy has:")[1].split("A new draft would have:")
    assert outcome.code == 1
    assert "when arg.amount > 0.0" in old
    assert "when arg.amount > 0.0" not in new
    assert "exercise Transfer" in new
    assert [row["proved"] for row in report["policy"]] == [True, True, False]
    assert "Not proved: On an Account" in outcome.out
    assert "give that policy with --spec" in refusal("replay", "app.dar", "report.json")
    assert damlsec("replay", "app.dar", "report.json", "--spec", "policy.spec").code == 1


def test_check_shows_the_authors_line_beside_the_verifiers():
    Path("policy.spec").write_text(damlsec("policy", "fixed.dar", *HERE).out)
    certify(WIDER)
    outcome = damlsec("check", "app.dar", "--spec", "policy.spec", *HERE)
    assert outcome.code == 3
    assert outcome.out.count("Not granted.") == 1
    assert outcome.out.index("Your policy has:") < outcome.out.index("The author asks for:")


def test_diff_shows_a_wider_draft_and_fails_on_it_only_under_a_policy():
    Path("policy.spec").write_text(damlsec("policy", "fixed.dar", *HERE).out)
    place(WIDER, Path("wider.dar"))

    def changes(*arguments):
        outcome = damlsec("diff", *arguments, *HERE, "--fail-on", "never", "--format", "json")
        return outcome.code, [(row["choices"], row["wider"]) for row in outcome.json["policy_changes"]]

    transfer = ["Bank:Account.Transfer"]
    assert changes("fixed.dar", "wider.dar") == (0, [(transfer, True)])
    assert changes("wider.dar", "fixed.dar") == (0, [(transfer, False)])
    assert changes("fixed.dar", "wider.dar", "--spec", "policy.spec") == (1, [(transfer, True)])


def test_a_stale_policy_does_not_shape_the_next_draft():
    fresh = damlsec("policy", "fixed.dar", *HERE).out
    Path("damlsec.yaml").write_text("specs: [policy.spec]")
    for stale in (fresh, "", fresh.replace("balance", "funds").replace("Transfer", "Send")):
        Path("policy.spec").write_text(stale)
        assert damlsec("policy", "fixed.dar", *HERE).out == fresh


@pytest.mark.parametrize("option", ["--bound=3", "--timeout=1", "--param=a=1", "--require=keys"])
def test_policy_refuses_what_it_would_ignore(option):
    assert "has no effect" in refusal("policy", "fixed.dar", option)


def test_any_policy_says_that_powers_were_not_reviewed():
    rule = "rule kept on every choice\n  ensures forall a in created(Bank:Account). a.balance >= 0.0"
    Path("rules.spec").write_text(f"any policy\n{rule}")
    outcome = certify(FIXED, "--spec", "rules.spec")
    assert outcome.out.splitlines()[-1].startswith("accepted")
    assert "powers were not reviewed" in outcome.out.splitlines()[-1]
    assert "Templates that no role binds\n  Bank:Account" in outcome.out


def test_a_draft_of_its_own_is_no_alert():
    (run,) = certify(WITH_FEE, "--format", "sarif").json["runs"]
    assert run["results"] == []
    assert {each["level"] for each in run["invocations"][0]["toolExecutionNotifications"]} == {"note"}


@pytest.mark.corpus
def test_the_quickstarts_sheet_fits_on_one_screen(quickstart):
    out = damlsec("certify", quickstart, "-o", "app.dcert", *HERE).out
    lines = out[out.index("What these packages can do") : out.index("\nRequired")].splitlines()
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 110
    assert "--verbose" not in "".join(lines)
    excerpt = (EXAMPLES.parent / "README.md").read_text("utf-8").split("```text\n")[1].split("```")[0]
    assert all(line.removesuffix("...").strip() in out for line in excerpt.splitlines())
