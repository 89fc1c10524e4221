import json
import subprocess
import sys
from pathlib import Path

import pytest

from damlsec import api
from tests.support.commands import BANK_POLICY, BUGGY, FIXED, claim, damlsec, place, refusal
from tests.support.fixtures import fixture

pytestmark = pytest.mark.usefixtures("bank")
NO_ASSET = (
    "module M { template Note { author : Party, stars : Int64 } where { signatories [this.author]; }; }"
)
RULE = """rule keeps_bank on Bank:Account.Transfer
  requires arg.amount > 1.0
  ensures forall a in created(Bank:Account). a.bank == this.bank"""


def test_a_sound_package_is_certified_and_accepted():
    assert damlsec("certify", "fixed.dar").code == 0
    assert damlsec("check", "fixed.dar").code == 3
    checked = damlsec("check", "fixed.dar", *BANK_POLICY)
    assert checked.code == 0
    assert checked.out.splitlines()[-1] == "accepted: 8 required claims: 8 proved"
    for said in (
        "An Account holds its balance, issued by its bank",
        "no other version",
        "No detectors were run",
    ):
        assert said in checked.out


def test_json_has_the_fixed_names_and_is_the_same_for_both_commands():
    certified = damlsec("certify", "buggy.dar", "--format", "json").json
    checked = damlsec("check", "buggy.dar", "--format", "json").json
    assert (checked["schema"], checked["status"], checked["package"]["lf"]) == (1, "violated", "2.1")
    assert checked["package"].keys() == {"name", "version", "id", "lf"}
    assert (
        checked["assets"][0].items()
        >= {"package": "bank", "template": "Bank:Account", "field": "balance"}.items()
    )
    row = claim(checked, "supply", "Transfer")
    assert row.keys() >= {"package", "template", "required", "trivial", "provers", "assumes", "reason"}
    assert (row["verdict"], row["counterexample"]["commands"][0]["choice"]) == ("violated", "Transfer")
    of_the_draft = {
        "history": None,
        "no_history": None,
        "at_stake": None,
        "on_draft": False,
        "harm": None,
        "shows_harm": False,
        "permit": [],
    }
    assert [row | of_the_draft for row in certified["claims"]] == checked["claims"]
    assert certified["policy"] == checked["policy"]


def test_a_violation_is_told_with_its_source_tree_totals_and_waiver():
    outcome = damlsec("certify", "buggy.dar")
    assert outcome.code == 1
    for said in (
        "Bank.daml:15:5: violated[supply]",
        "15 |     choice",
        "|- archive #1 Account",
        "Account.balance issued by Bank: +",
    ):
        assert said in outcome.out


def test_a_waiver_is_on_the_sheet_and_must_be_granted():
    rows = damlsec("certify", "buggy.dar", "--format", "json").json["claims"]
    waivers = [row["waiver"] for row in rows if row["waiver"]]
    Path("mine.spec").write_text("\n".join([BANK_POLICY[1].read_text(), *waivers]))
    assert damlsec("certify", "buggy.dar", "--spec", "mine.spec").code == 0
    checked = damlsec("check", "buggy.dar")
    assert checked.code == 3
    assert "So supply is not shown of Bank:Account.Transfer" in checked.out
    assert "Proved: these packages" not in checked.out
    Path("asked.spec").write_text(damlsec("inspect", "buggy.dcert", "--policy").out)
    granted = damlsec("check", "buggy.dar", "--spec", "asked.spec", "--format", "json")
    assert granted.code == 0
    assert [mint["choice"] for mint in granted.json["mints"]] == ["Transfer"]


def test_the_certificate_of_another_package_is_rejected():
    damlsec("certify", "fixed.dar")
    outcome = damlsec("check", "buggy.dar", "fixed.dcert")
    other = damlsec("inspect", "fixed.dar", "--format", "json").json["package"]["id"]
    assert (outcome.code, outcome.out.splitlines()[-1]) == (
        1,
        f"rejected: the certificate is for another package, whose id is {other}. "
        "Get the certificate of this DAR, or make one with `damlsec certify`",
    )


def test_a_package_with_no_asset_has_a_policy_too():
    place(NO_ASSET, Path("note.dar"))
    outcome = damlsec("certify", "note.dar")
    assert outcome.code == 0
    assert "A Note is signed by its author" in outcome.out
    assert "No line counts an asset" in outcome.out
    assert damlsec("check", "note.dar", "--require", "no-div-zero").code == 3


def test_a_narrow_certificate_passes_only_a_narrow_check():
    assert damlsec("certify", "buggy.dar", "--only", "*.Archive").code == 0
    assert damlsec("check", "buggy.dar", "--only", "*.Archive").out.endswith("; only for *.Archive\n")
    assert damlsec("check", "buggy.dar").code == 3


def test_require_and_conserve_demand_optional_claims():
    assert damlsec("certify", "fixed.dar", "--require", "no-divulgence").code == 1
    report = damlsec("check", "fixed.dar", "--conserve", "Bank:Account.balance", "--format", "json").json
    assert claim(report, "conserves", "Transfer")["required"]


def test_a_missing_rule_prints_a_command_that_proves_it():
    Path("rules.spec").write_text(f"any policy\n{RULE}")
    damlsec("certify", "fixed.dar")
    outcome = damlsec("check", "fixed.dar", "--spec", "rules.spec")
    (command,) = [line.split() for line in outcome.out.splitlines() if line.startswith("  damlsec certify")]
    assert (outcome.code, damlsec(*command[1:]).code) == (3, 0)
    assert damlsec("check", "fixed.dar", command[-1], "--spec", "rules.spec").code == 0
    authors = damlsec("check", "fixed.dar", command[-1]).out.split("The author's rules")[1]
    assert "| rule keeps_bank on" in authors
    assert "not covered unless arg.amount > 1.0" in authors


@pytest.mark.parametrize(
    ("name", "role"), [("three_way_split", "main flow"), ("three_way_split_extra", "breaks a claim")]
)
def test_a_cycle_is_named_with_its_role(name, role):
    found = fixture(f"cycles/{name}")
    place(found.source, Path("app.dar"))
    conserve = [f"--conserve={field}" for field in found.conserve]
    assert role in {
        row["role"] for row in damlsec("certify", "app.dar", *conserve, "--format", "json").json["cycles"]
    }
    assert "Recursion" in damlsec("check", "app.dar", *conserve).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("certify absent.dar", "No such file"),
        ("certify notes.txt", "not a DAR"),
        ("certify", "give a DAR"),
        ("certify .git", "no .dar file"),
        ("certify fixed.dar -o nowhere/x.dcert", "there is no folder"),
        ("certify fixed.dar -o fixed.dar", "uses that file"),
        ("certify fixed.dar --report fixed.dcert", "uses that file"),
        ("certify fixed.dar --report fixed.dar", "uses that file"),
        ("certify fixed.dar --export notes.txt", "cannot make the folder"),
        ("certify fixed.dar --require supplies", "there is no claim"),
        ("certify fixed.dar --only Nothing", "matches no"),
        ("certify fixed.dar --conserve Bank:Account.owner", "no such numeric"),
        ("certify fixed.dar --spec absent.spec", "absent.spec"),
        ("certify fixed.dar --param x", "NAME=VALUE"),
        ("certify fixed.dar --jobs 0", "--jobs"),
        ("certify fixed.dar --timeout nan", "--timeout"),
        ("certify fixed.dar --format xml", "--format"),
        ("check fixed.dar", "no certificate"),
        ("check fixed.dcert fixed.dar", "comes after"),
        ("check fixed.dar --baseline x.json", "No such option"),
        ("inspect fixed.dar --only Nothing", "matches no"),
        ("analyze fixed.dar --skip nothing", "there is no detector"),
        ("explain nothing", "no detector or claim"),
        ("analyze buggy.dar --detector sign --skip sign", "none would run"),
        ("diff fixed.dar buggy.dar --detector sign --skip sign", "none would run"),
        ("analyze buggy.dar --bound 0", "bound of at least 1"),
        ("diff fixed.dar buggy.dar --bound 0", "bound of at least 1"),
        ("analyze buggy.dar --only *.Archive --only *.Tranfser", "*.Tranfser matches no"),
        ("inspect buggy.dar --only *.Archive --only *.Tranfser", "*.Tranfser matches no"),
        ("analyze buggy.dar --config notes.txt --no-config", "not both"),
        ("analyze buggy.dar --config a.yaml --config b.yaml", "only once"),
        ("analyze buggy.dar --report new/", "names a folder"),
        ("analyze buggy.dar --baseline=", "is empty"),
        ("certify fixed.dar --output=", "is empty"),
        ("check fixed.dar notes.txt --certificates .", "not both"),
        ("inspect fixed.dar --require no-divulgence", "--require has no effect"),
        ("inspect fixed.dar --spec notes.txt", "--spec has no effect"),
        ("inspect fixed.dcert --conserve a", "--conserve has no effect"),
        ("inspect fixed.dcert --policy --format json", "--format has no effect"),
        ("replay fixed.dar notes.txt --require no-divulgence", "--require has no effect"),
        ("prove fixed.dar", "No such command"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(bank, arguments, cause):
    Path("notes.txt").write_text("notes")
    before = {path: path.read_bytes() for path in bank.glob("*.*") if path.is_file()}
    assert cause in refusal(*arguments.split())
    assert {path: path.read_bytes() for path in bank.glob("*.*") if path.is_file()} == before


@pytest.mark.parametrize(("fault", "code"), [(KeyError("x"), 4), (KeyboardInterrupt(), 130)])
def test_a_crash_leaves_the_old_certificate(monkeypatch, fault, code):
    def crash(*_, **__):
        raise fault

    Path("fixed.dcert").write_text("old")
    monkeypatch.setattr(api, "certify", crash)
    monkeypatch.delenv("DAMLSEC_DEBUG", raising=False)
    outcome = damlsec("certify", "fixed.dar")
    assert (outcome.code, Path("fixed.dcert").read_text()) == (code, "old")
    assert "Traceback" not in outcome.err


def test_check_imports_no_prover_and_opens_only_what_it_was_given(bank):
    place(FIXED, Path(".daml/dist/bank-1.dar"))
    damlsec("certify", ".daml/dist/bank-1.dar")
    for name in ("damlsec.yaml", "daml.yaml", "rules.spec"):
        Path(name).write_text("specs: rules.spec")
    script = """if True:
        import json, os, sys
        opened = []
        sys.addaudithook(lambda event, args: event == "open" and opened.append(os.path.abspath(str(args[0]))))
        from damlsec.cli.main import run
        code = run(["check", ".daml/dist/bank-1.dar"])
        print(json.dumps([code, list(sys.modules), opened]))"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True)
    code, modules, opened = json.loads(done.stdout.splitlines()[-1])
    assert code == 3
    untrusted = ("damlsec.prover", "damlsec.detectors", "damlsec.drafting", "z3", "cvc5")
    assert not [name for name in modules if name.startswith(untrusted)]
    assert {Path(path).name for path in opened if path.startswith(str(bank))} == {
        "bank-1.dar",
        "bank-1.dcert",
    }


def test_several_dars_are_separate_worlds_and_the_worst_status_counts():
    assert damlsec("certify", ".", "--apart", "-o", "proofs").code == 1
    outcome = damlsec("check", ".", "--certificates", "proofs", *BANK_POLICY, "--format", "json")
    assert (outcome.code, [each["status"] for each in outcome.json["reports"]]) == (
        1,
        ["violated", "incomplete"],
    )


def test_report_writes_the_document_and_prints_the_text():
    outcome = damlsec("certify", "fixed.dar", *BANK_POLICY, "--format", "json", "--report", "out.json")
    assert json.loads(Path("out.json").read_text())["status"] == "accepted"
    assert outcome.out.endswith("8 proved\n")


def test_an_unset_variable_does_not_mean_the_working_folder():
    assert "the path is empty" in refusal("certify", "")


def test_an_output_that_ends_in_a_slash_is_a_folder():
    assert damlsec("certify", "fixed.dar", "-o", "new/").code == 0
    assert damlsec("check", "fixed.dar", "new/fixed.dcert", *BANK_POLICY).code == 0


def test_another_dar_under_the_name_of_a_copy_is_certified():
    place(FIXED, Path("sent/app.dar")), place(BUGGY, Path("sent/app.certified.dar"))
    assert damlsec("certify", "sent").code == 1


def test_a_report_does_not_replace_the_config_file():
    Path("damlsec.yaml").write_text("require: [keys]")
    assert "uses that file" in refusal("certify", "fixed.dar", "--report", "damlsec.yaml")


def test_a_dar_that_is_named_like_an_option_is_not_passed_over():
    damlsec("certify", "fixed.dar")
    Path("buggy.dar").rename("--report=app.dar")
    assert "both an option and a file" in refusal("check", "--report=app.dar", "fixed.dar")
