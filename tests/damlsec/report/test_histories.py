"""Histories in each format, and their replay."""

import json

import jsonschema
import pytest
import tree_sitter
import tree_sitter_haskell

from damlsec.report.schema import schema
from damlsec.report.scripts.expressions import quoted
from tests.support.commands import damlsec
from tests.support.fixtures import FIXTURES, dar_of, fixture, fixture_dar

ESCROW = ("--spec", FIXTURES / "ledger" / "escrow.spec", "--no-config", "--jobs", "1")
RULE_ALONE = (*ESCROW, "--skip", "dangling-id")
EVERY_KIND = """
module M {
  variant Term = Open : Unit | Until : Date;
  template Loan { bank : Party, owner : Party, rate : Decimal, since : Timestamp, term : Term,
                  note : Optional Text, tags : [Text], limits : GenMap Party Int64,
                  pair : Tuple2 Int64 Bool } where {
    ensure this.rate < 0.0 && this.note == Some "a \\"b\\"\\n";
    signatories [this.bank];
    choice Share { parts : Int64 } : Int64, controllers [this.owner] to pure (100 / arg.parts);
  };
}
"""


def analyzed(*more):
    return damlsec("analyze", fixture_dar("ledger/escrow_wrong"), *RULE_ALONE, *more)


def parses(source):
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_haskell.language()))
    return not parser.parse(source.encode()).root_node.has_error


def replayed(dar, report, tmp_path):
    (tmp_path / "report.json").write_text(json.dumps(report))
    outcome = damlsec("replay", dar, tmp_path / "report.json", *ESCROW[:3], "--format", "json")
    (run,) = outcome.json["runs"]
    return outcome.code, run["reproduces"], run["history"]


@pytest.mark.parametrize("form", ["text", "html"])
def test_a_page_tells_who_must_act_and_each_command(form):
    page = analyzed("--format", form).out
    assert "Payer alone, after an ordinary set-up" in page
    assert "Payer exercises Pledge {payee = Payee} on #0, which creates #1 Deposit, #2 Escrow" in page


def test_the_json_fits_the_schema_with_a_history_or_without():
    report = analyzed("--format", "json").json
    jsonschema.validate(report, schema())
    assert report["findings"][0].pop("history")["who"] == "alone"
    jsonschema.validate(report, schema())


def test_replay_runs_the_history(tmp_path):
    report = analyzed("--format", "json").json
    assert replayed(fixture_dar("ledger/escrow_wrong"), report, tmp_path) == (1, True, "reproduces")
    fixed = dar_of(fixture("ledger/escrow_right").source, name="escrow_wrong")
    assert replayed(fixed, report, tmp_path) == (0, False, "does not reproduce")


def test_a_fix_to_the_set_up_alone_leaves_the_counterexample(tmp_path):
    source = fixture("ledger/escrow_wrong").source.replace(
        "held <- create", "assert False; held <- create", 1
    )
    outcome = replayed(dar_of(source, name="escrow_wrong"), analyzed("--format", "json").json, tmp_path)
    assert outcome == (1, True, "does not reproduce")


@pytest.mark.parametrize(
    ("history", "said"), [(None, None), ("text", "cannot be run"), ({"run": {}}, "cannot be run")]
)
def test_a_report_with_no_history_or_a_malformed_one_still_replays(history, said, tmp_path):
    report = analyzed("--format", "json").json
    report["findings"][0]["history"] = history
    assert replayed(fixture_dar("ledger/escrow_wrong"), report, tmp_path) == (1, True, said)


def test_a_script_finds_the_contracts_that_choices_made_and_asserts_that_the_bug_is_gone():
    script = analyzed("--format", "daml").out
    assert parses(script)
    assert not parses(script.replace("(exerciseCmd", "exerciseCmd"))
    assert 'thePayer <- allocateParty "Payer"' in script
    assert (
        "trySubmit (actAs [thePayer] <> readAs [theBank]) (exerciseCmd c2 (M.Release {part = 10.0}))"
        in script
    )
    assert "holding = c1, amount = 90.0" in script
    assert script.splitlines()[-1].startswith('  assertMsg "The bug is still there"')


def test_a_script_for_daml_2_has_no_try_submit():
    script = damlsec(
        "analyze", fixture_dar("ledger/escrow_wrong", "1.15"), *RULE_ALONE, "--format", "daml"
    ).out
    assert parses(script)
    assert script.splitlines()[-1].startswith("  submitMultiMustFail [thePayer] [theBank]")


def test_a_script_spells_every_kind_of_value(tmp_path):
    (tmp_path / "a.spec").write_text("rule shares on M:Loan.Share succeeds")
    arguments = dar_of(EVERY_KIND), "--spec", tmp_path / "a.spec", "--no-config", "--jobs", "1"
    script = damlsec("analyze", *arguments, "--format", "daml").out
    assert parses(script)
    for text in (
        "rate = (-",
        "DA.Time.time (DA.Date.date 2030",
        "term = M.Open",
        "DA.Map.fromList []",
        "(0, False)",
    ):
        assert text in script
    assert 'note = (Some "a \\34\\&b\\34\\&\\10\\&")' in script
    assert "-- The bug: this command fails." in script


def test_any_text_stays_inside_its_literal():
    assert quoted('"\\\n\u202e1') == '"\\34\\&\\92\\&\\10\\&\\8238\\&1"'
