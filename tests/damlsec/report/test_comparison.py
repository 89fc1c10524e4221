from pathlib import Path

import pytest

from damlsec import api
from damlsec.prover import certification
from damlsec.report import left_out
from damlsec.report.formats import as_text
from damlsec.report.outcomes import Exit, exit_of
from tests.support.commands import BUGGY, FIXED, damlsec, place
from tests.support.fixtures import dar_of

pytestmark = pytest.mark.usefixtures("bank")


def changes(report, table):
    return {(row["name"], row["choice"], row["old"], row["new"]) for row in report[table]}


def against_fixed(source):
    place(source, Path("new.dar"))
    return damlsec("diff", "fixed.dar", "new.dar", "--fail-on", "never", "--format", "json")


def test_a_fix_gains_proofs():
    outcome = damlsec("diff", "buggy.dar", "fixed.dar", "--fail-on", "warning", "--format", "json")
    assert (outcome.code, outcome.json["lost"]) == (0, [])
    assert ("supply", "Transfer", "violated", "proved") in changes(outcome.json, "gained")
    assert "conservation" in {row["detector"] for row in outcome.json["fixed_findings"]}


def test_a_lost_proof_fails_and_shows_its_counterexample():
    outcome = damlsec("diff", "fixed.dar", "buggy.dar", "--fail-on", "never")
    assert outcome.code == 1
    for said in (
        "supply of Bank:Account.Transfer: proved -> violated",
        "violated[supply]",
        "error[conservation]",
    ):
        assert said in outcome.out


def test_a_rebuild_changes_nothing():
    outcome = against_fixed("\n\n" + FIXED.replace("1.0.1", "1.0.2"))
    report = outcome.json
    assert {row["verdict"] for row in report.pop("behaviour")} == {"same"}
    tables = [
        value for value in report.values() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    assert (outcome.code, tables) == (0, [])


def test_a_new_choice_that_breaks_a_required_claim_fails():
    gift = (
        "choice Gift { more : Decimal }, controllers [this.owner] to create { this with balance = arg.more };"
    )
    outcome = against_fixed(FIXED.replace("    choice @non", f"{gift} choice @non"))
    assert outcome.code == 1
    assert changes(outcome.json, "choices") == {("choice", "Gift", None, "consuming")}
    assert ("supply", "Gift", None, "violated") in changes(outcome.json, "lost")


def test_changed_controllers_are_shown():
    outcome = against_fixed(FIXED.replace("controllers [this.owner]", "controllers [this.bank]"))
    assert changes(outcome.json, "controllers") == {("controllers", "Transfer", "this.owner", "this.bank")}


def test_an_asset_that_is_no_longer_found_fails():
    hidden = FIXED.replace("balance", "level").replace("this.level - arg.amount", "1.0")
    outcome = against_fixed(hidden.replace("receiver.level + arg.amount", "1.0"))
    assert outcome.code == 1
    assert [row["field"] for row in outcome.json["removed_assets"]] == ["balance"]
    assert ("supply", "Transfer", "proved", None) in changes(outcome.json, "lost")


def against_buggy(source, *options):
    place(source, Path("new.dar"))
    return damlsec("diff", "buggy.dar", "new.dar", "--format", "json", *options)


def test_a_new_name_makes_no_finding_new_or_fixed():
    outcome = against_buggy(BUGGY.replace("'bank'", "'vault'"))
    assert (outcome.code, outcome.json["new_findings"], outcome.json["fixed_findings"]) == (0, [], [])


def test_another_bug_in_the_same_place_is_new():
    outcome = against_buggy(FIXED.replace("balance + arg.amount", "balance + arg.amount * 1000.0"))
    assert outcome.code == 1
    assert "conservation" in {row["detector"] for row in outcome.json["new_findings"]}
    assert ("supply", "Transfer", "violated", "violated") in changes(outcome.json, "lost")


def test_a_bug_that_moves_to_a_bundled_package_is_not_fixed():
    front = """metadata ('front' : '1.0.0') module Front {
      template Note { author : Party } where {
        signatories [this.author]; choice Drop {}, controllers [this.author] to pure (); }; }"""
    outcome = against_buggy(BUGGY + front)
    assert outcome.code != 0
    assert outcome.json["fixed_findings"] == []
    assert "conservation" in {row["detector"] for row in outcome.json["unsearched"]}


def test_a_new_choice_that_cannot_be_searched_is_incomplete():
    plain = """module M {
      interface I where { viewtype () ; method odd : Update AnyException; };
      template T { p : Party } where { signatories [this.p];
        choice Keep {}, controllers [this.p] to pure (); %s }; }"""
    look = """choice Look { it : ContractId I }, controllers [this.p]
      to do { i <- fetch arg.it; i.odd; pure () };"""
    place(plain % "", Path("old.dar")), place(plain % look, Path("new.dar"))
    outcome = damlsec("diff", "old.dar", "new.dar", "--fail-on", "never")
    assert outcome.code == 3
    assert "M:T.Look: no run succeeds with a made-up implementation" in outcome.out


def test_a_glob_may_match_in_one_version_but_must_match_in_some():
    gift = "choice Keep {}, controllers [this.owner] to create this;"
    source = BUGGY.replace("    choice @non", f"{gift} choice @non")
    assert against_buggy(source, "--only", "*.Keep").json["choices"][0]["choice"] == "Keep"
    assert against_buggy(source, "--only", "*.Keep", "--only", "*.Kepe").code == 2


def _with_many_choices(source):
    idle = "".join(
        f"choice @nonConsuming Idle{n} {{}} : (), controllers [this.owner] to pure ();" for n in range(45)
    )
    extra = f"template Idle {{ owner : Party }} where {{ signatories [this.owner]; {idle} }};"
    return api.load(dar_of(source.replace("module Bank {", "module Bank {" + extra)))


def test_identical_choices_are_not_certified_or_searched_and_a_changed_one_is(monkeypatch):
    tried = []
    certify_choice = certification.certify_choice
    monkeypatch.setattr(
        certification,
        "certify_choice",
        lambda plan, task: tried.append(task.entry) or certify_choice(plan, task),
    )
    report = api.diff(_with_many_choices(FIXED), _with_many_choices(BUGGY), api.Options(jobs=1))
    assert {entry.template.name for entry in tried} == {"Account"}
    assert {row.choice for row in (*report.lost, *report.new_findings)} == {"Transfer"}
    assert (report.too_large, report.choices) == ((), ())


@pytest.mark.parametrize(("only", "too_large"), [((), ("Bank:Account.Transfer",)), (("*",), ())])
def test_a_large_choice_is_compared_by_behaviour_alone_unless_it_is_named(monkeypatch, only, too_large):
    monkeypatch.setattr(left_out, "_LARGE", 0), monkeypatch.setattr(left_out, "_MOST_IN_ALL", 0)
    report = api.diff(_with_many_choices(FIXED), _with_many_choices(BUGGY), api.Options(jobs=1, only=only))
    assert (report.too_large, bool(report.lost)) == (too_large, not too_large)
    assert [row.choice for row in report.behaviour if row.verdict == "differs"] == ["Transfer"]
    assert ("1 large choice compared by behaviour alone" in as_text([report])) == bool(too_large)
    assert exit_of(report) is (Exit.INCOMPLETE if too_large else Exit.FOUND)


def test_a_large_choice_that_is_proved_the_same_needs_no_more(monkeypatch):
    monkeypatch.setattr(left_out, "_LARGE", 0), monkeypatch.setattr(left_out, "_MOST_IN_ALL", 0)
    reworded = FIXED.replace('assertMsg "', 'assertMsg "Sorry: ')
    report = api.diff(_with_many_choices(FIXED), _with_many_choices(reworded), api.Options(jobs=1))
    assert [row.basis for row in report.behaviour if row.choice == "Transfer"] == ["proof"]
    assert (report.too_large, exit_of(report)) == ((), Exit.OK)
