"""What `diff` says of behaviour, and the gate --same."""

import json

import pytest

from tests.support.commands import damlsec, refusal
from tests.support.fixtures import dar_of

OLD = """
module Door {
  template Door { owner : Party, width : Int64 } where {
    signatories [this.owner];
    choice Widen { by : Int64 } : ContractId Door, controllers [this.owner] to create { this with width = 1 };
    choice @nonConsuming Knock {} : (), controllers [this.owner] to assertMsg "Narrow" (this.width > 0);
    choice @nonConsuming Ring { bells : List Int64 } : Bool, controllers [this.owner] to pure True;
    choice @nonConsuming Paint {} : (), controllers [this.owner] to pure ();
  };
}
"""
NEW = (
    OLD.replace("width = 1", "width = 2")
    .replace("Knock {} : ()", "Knock { loud : Optional Bool } : ()")
    .replace('"Narrow"', '"Too narrow"')
    .replace("pure True", "pure (length arg.bells < 50)")
    .replace("Paint", "Oil")
)


def arguments(*more):
    return "diff", dar_of(OLD), dar_of(NEW), "--jobs", "1", "--no-solvers", "--no-config", *more


def test_json_has_a_verdict_for_each_choice_of_either_version():
    rows = {
        row["choice"]: row for row in json.loads(damlsec(*arguments("--format", "json")).out)["behaviour"]
    }
    assert {choice: (row["verdict"], row["basis"]) for choice, row in rows.items()} == {
        "(create)": ("same", "code"),
        "Archive": ("same", "code"),
        "Knock": ("same", "proof"),
        "Widen": ("differs", None),
        "Ring": ("unknown", None),
        "Oil": ("added", None),
        "Paint": ("removed", None),
    }
    assert rows["Widen"]["template"] == "Door:Door"
    assert rows["Widen"]["counterexample"]["commands"][0]["choice"] == "Widen"
    assert rows["Widen"]["runs"][0]["direction"] == "other effects"
    assert (rows["Knock"]["new_inputs"]["names"], rows["Knock"]["new_inputs"]["verdict"]) == (
        ["Door:Knock.loud"],
        "unused",
    )
    assert "not ruled out" in rows["Ring"]["reason"]


def test_the_runs_are_side_by_side():
    lines = [" ".join(line.split()) for line in damlsec(*arguments()).out.splitlines()]
    start = lines.index("Old New")
    assert lines[start + 1 : start + 4] == [
        "exercise Widen on #0 Door | exercise Widen on #0 Door",
        "create #1 Door | create #1 Door",
        "width = 1 ! width = 2",
    ]
    assert "Door:Door.Knock: it does the same whatever is in Door:Knock.loud" in lines
    assert "<td>      width = 2</td>" in damlsec(*arguments("--format", "html")).out


@pytest.mark.parametrize(
    ("globs", "code"),
    [
        (["*.Knock"], 0),
        (["!*.Widen", "!*.Ring", "!*.Oil", "!*.Paint"], 0),
        (["*.Widen"], 1),
        (["*.Oil"], 1),
        (["*.Paint"], 1),
        (["*.Ring"], 3),
        (["*", "!*.Ring"], 1),
    ],
)
def test_same_is_a_gate_that_only_does_not_narrow(globs, code):
    demands = [each for glob in globs for each in ("--same", glob)]
    assert damlsec(*arguments("--only", "*.Archive", *demands)).code == code


@pytest.mark.parametrize(("glob", "message"), [("*.Nock", "matches no"), ("!*", "leaves out every choice")])
def test_a_glob_that_demands_nothing_is_refused(glob, message):
    assert message in refusal(*arguments("--same", glob))


RETRIES = """
module Door {
  template Door { owner : Party } where {
    signatories [this.owner];
    choice @nonConsuming Force {} : Int64, controllers [this.owner] to do { assert False; pure 0 };
    choice @nonConsuming Open {} : Int64, controllers [this.owner]
      to try (exercise self Force {}) catch _ -> Some (pure RESULT);
  };
}
"""


@pytest.mark.parametrize(("result", "verdict"), [("(2 - 1)", "same"), ("2", "differs")])
def test_an_exercise_that_is_rolled_back_has_no_result_to_compare(result, verdict):
    old, new = (dar_of(RETRIES.replace("RESULT", each)) for each in ("1", result))
    report = json.loads(damlsec("diff", old, new, "--jobs", "1", "--no-config", "--format", "json").out)
    assert [row["verdict"] for row in report["behaviour"] if row["choice"] == "Open"] == [verdict]
