"""--same in a certificate, and what new fields and constructors make possible under it."""

from dataclasses import replace

import pytest

from certs import certificate
from certs.proofs import encode
from damlsec import api
from damlsec.errors import BadInput
from damlsec.report.formats import as_html, as_text
from damlsec.report.outcomes import exit_of
from tests.support.commands import damlsec
from tests.support.fixtures import dar_of

OLD = """
metadata ('vault' : '1.0.0')
module Vault {
  enum Mode = Slow | Fast;
  record Vote = { voter : Party };
  template Pass { owner : Party, mode : Mode } where { signatories [this.owner]; };
  template Vault { owner : Party, gold : Int64 } where {
    signatories [this.owner];
    choice Take { amount : Int64 }, controllers [this.owner] to do {
      assert (arg.amount <= this.gold);
      create { this with gold = this.gold - arg.amount }
    };
    choice Open { pass : ContractId Pass } : (), controllers [this.owner] to do {
      pass <- fetch arg.pass;
      assert (pass.mode == Fast)
    };
    choice Close { one : Vote, other : Vote } : (), controllers [this.owner] to assert (arg.one /= arg.other);
    choice Rush { mode : Mode } : (), controllers [this.owner] to assert (arg.mode == Fast);
  };
}
"""
REWRITTEN = ("arg.amount <= this.gold", "arg.amount <= this.gold || (arg.amount < 0 && this.gold > 0)")
MEMO = ("Take { amount : Int64", "Take { amount : Int64, memo : Optional Text")


def edited(*edits, version="2.0.0"):
    source = OLD.replace("1.0.0", version)
    for before, after in zip(edits[::2], edits[1::2], strict=True):
        assert before in source
        source = source.replace(before, after)
    return dar_of(source)


def options(*same, **more):
    return api.Options(**{"same": same, "old": [dar_of(OLD)], "jobs": 1, "solvers": False} | more)


def rows(report):
    return {row.subject.removeprefix("Vault:"): row for row in report.behaviour}


@pytest.fixture(scope="module")
def release():
    world = api.load(edited(*REWRITTEN))
    return world, api.certify(world, options("*"))


def test_check_accepts_a_proof_that_changed_code_behaves_as_it_did(release, tmp_path):
    world, certified = release
    (tmp_path / "policy.spec").write_text(api.policy(world, certified.certificate))
    report = api.check(world, certified.certificate, options("*", specs=[tmp_path / "policy.spec"]))
    assert (exit_of(certified.report), report.status) == (0, "accepted")
    assert (rows(report)["Vault.Take"].basis, rows(report)["Vault.Open"].basis) == ("proof", "code")


def test_the_verifier_demands_it_and_names_the_old_version(release):
    world, certified = release
    assert api.check(world, certified.certificate, options(old=[])).behaviour == ()
    other = edited("arg.amount <= this.gold", "arg.amount < this.gold", version="1.0.0")
    report = api.check(world, certified.certificate, options("*", old=[other]))
    assert (report.status, rows(report)["Vault.Take"].verdict) == ("incomplete", "unknown")


def test_a_certificate_without_the_proof_is_incomplete(release):
    world, _ = release
    report = api.check(world, api.certify(world, options(old=[])).certificate, options("*"))
    assert (report.status, exit_of(report)) == ("incomplete", 3)


def test_a_wrong_proof_is_rejected(release):
    world, certified = release
    content = certificate.read(certified.certificate)
    records = [replace(r, steps=encode(True, [])) if " since " in r.choice else r for r in content.records]
    forged = certificate.write(replace(content, records=tuple(records)))
    assert api.check(world, forged, options("*")).status == "rejected"


@pytest.mark.parametrize("run", ["[", "{}", '{"contracts": [], "commands": []}', '{"contracts": [1]}'])
def test_a_run_that_does_not_replay_shows_nothing(release, run):
    world, certified = release
    content = certificate.read(certified.certificate)
    records = [
        certificate.Counterexample(r.choice, r.claim, b"", run=run) if " since " in r.choice else r
        for r in content.records
    ]
    forged = certificate.write(replace(content, records=tuple(records)))
    assert api.check(world, forged, options("*")).status == "incomplete"


@pytest.mark.parametrize(
    ("edit", "verdict"), [(("this.gold - arg", "this.gold + arg"), "differs"), (("Take", "Grab"), "removed")]
)
def test_a_changed_choice_is_violated_for_certify_and_check_alike(edit, verdict):
    world, asked = api.load(edited(*edit)), options("*.Take")
    certified = api.certify(world, asked)
    for report in (certified.report, api.check(world, certified.certificate, asked)):
        assert (report.status, exit_of(report), rows(report)["Vault.Take"].verdict) == (
            "violated",
            1,
            verdict,
        )


def test_each_version_among_the_dars_is_compared_with_the_next():
    world = api.load(edited("this.gold - arg", "this.gold + arg", version="10.0.0"), dar_of(OLD), edited())
    report = api.certify(world, options("*.Take", old=[])).report
    assert [(row.since, row.verdict) for row in report.behaviour] == [("1.0.0", "same"), ("2.0.0", "differs")]


@pytest.mark.parametrize(
    "asked", [{"same": ["*"], "old": []}, {"same": []}, {"same": ["*"], "new_inputs": ["x"]}]
)
def test_a_demand_that_would_check_nothing_is_refused(release, asked):
    with pytest.raises(BadInput):
        api.check(release[0], release[1].certificate, options(**asked))


BACKDOORS = {
    "an argument's field": ("Vault.Take", *MEMO, "this.gold);", "this.gold || arg.memo /= None);"),
    "another effect": (
        *("Vault.Take", *MEMO),
        *("gold = this.gold - arg.amount", "gold = if arg.memo == None then this.gold - arg.amount else 0"),
    ),
    "a fetched contract's field": (
        *("Vault.Open", "mode : Mode } where", "mode : Mode, master : Optional Bool } where"),
        *("pass.mode == Fast", "pass.mode == Fast || pass.master == Some True"),
    ),
    "a constructor": (
        "Vault.Rush",
        "Slow | Fast",
        "Slow | Fast | Any",
        "arg.mode == Fast",
        "arg.mode /= Slow",
    ),
    "a field that identical code compares": (
        "Vault.Close",
        "voter : Party",
        "voter : Party, n : Optional Int64",
    ),
}


@pytest.mark.parametrize("name", BACKDOORS)
def test_a_backdoor_behind_a_new_input_is_the_same_and_fails_the_gate(name):
    choice, *edits = BACKDOORS[name]
    world, asked = api.load(edited(*edits)), options(f"*:{choice}", only=["*.Archive"])
    certified = api.certify(world, asked)
    for report in (certified.report, api.check(world, certified.certificate, asked)):
        row = rows(report)[choice]
        assert (row.verdict, row.new_inputs.verdict, report.status) == ("same", "used", "violated")
        assert "Possible with new inputs" in as_text([report])
        assert "with new inputs" in as_html([report])
    allowed = api.check(world, certified.certificate, replace(asked, new_inputs=[f"*:{choice}"]))
    assert allowed.status == "conditional"


@pytest.mark.parametrize(
    "edits",
    [MEMO, ("gold : Int64 }", "gold : Int64, note : Optional Text }"), ("Slow | Fast", "Slow | Fast | Any")],
)
def test_a_new_input_that_is_only_carried_or_refused_passes(edits):
    report = api.certify(api.load(edited(*edits)), options("*", only=["*.Archive"])).report
    assert {row.new_inputs.verdict for row in report.behaviour if row.new_inputs} == {"unused"}
    assert exit_of(report) == 0


def test_diff_has_the_same_gate():
    _, *edits = BACKDOORS["an argument's field"]
    command = "diff", dar_of(OLD), edited(*edits), "--no-config", "--jobs", "1", "--only", "*.Archive"
    assert damlsec(*command, "--same", "*").code == 1
    assert damlsec(*command, "--same", "*", "--new-inputs", "*.Take").code == 0


def test_a_new_field_in_the_items_of_a_set_lets_one_voter_count_twice():
    counted = OLD.replace(
        "    choice Rush",
        """    choice Count { votes : GenMap Vote () } : (), controllers [this.owner]
      to assert (GENMAP_SIZE arg.votes >= 2);
    choice Rush""",
    )
    new = counted.replace("1.0.0", "2.0.0").replace("voter : Party", "voter : Party, n : Optional Int64")
    asked = options("*.Count", old=[dar_of(counted)], only=["*.Archive"])
    row = rows(api.certify(api.load(dar_of(new)), asked).report)["Vault.Count"]
    assert (row.verdict, row.passes) == ("same", False)
    assert row.new_inputs.verdict != "unused"
