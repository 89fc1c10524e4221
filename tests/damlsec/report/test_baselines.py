import json
from pathlib import Path

import pytest

from tests.support.commands import BUGGY, claim, damlsec, place, refusal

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
