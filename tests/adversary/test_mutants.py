"""A quick share of `python -m tests.adversary`, and planted bugs as a user meets them."""

from functools import cache

import pytest

from damlsec.lf.dar import read_dar
from tests.adversary.mutants import KINDS, Mutation
from tests.adversary.trials import Side, Subject
from tests.support.commands import claim, damlsec
from tests.support.corpus import corpus_path
from tests.support.fixtures import fixture_dar


@cache
def quickstart_subject():
    return Subject(corpus_path("quickstart").read_bytes())


def test_mutants_of_the_bank():
    subject = Subject(fixture_dar("bank/fixed").read_bytes())
    trials = [subject.trial(mutation) for mutation in subject.sample(10, seed=1)]
    assert [fault for trial in trials for fault in trial.faults] == []
    assert any(trial.relabelled for trial in trials)


@pytest.mark.corpus
def test_mutants_of_compiled_code():
    subject = quickstart_subject()
    trials = [subject.trial(mutation) for mutation in subject.sample(len(KINDS), seed=1)]
    assert {trial.kind for trial in trials} == set(KINDS)
    assert [fault for trial in trials for fault in trial.faults] == []
    assert any(trial.widens and trial.refused for trial in trials)


@pytest.mark.corpus
def test_a_new_package_id_alone_is_not_refused():
    subject = quickstart_subject()
    harmless = Mutation("none", "", "", (), lambda _, package: package.interned_strings.append("unused"))
    side = Side(read_dar(subject.original.mutant(harmless)), subject.side.policy)
    assert all(side.passes(key) for key in side.entries)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "quickstart.dcert"
    assert damlsec("certify", corpus_path("quickstart"), "-o", path, "--no-solvers", "--jobs", "1").code == 0
    return path


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("bug", "choice"),
    [
        ("variable in Iou:Iou: restAmount is now ds5", "Iou_Split"),
        ("guard in Iou:Iou: assert always passes", "Iou_Merge"),
        ("archive in Iou:Iou: dropped", "Iou_Merge"),
        ("ensure in Iou:Iou: dropped", "Iou_Split"),
        ("consuming in Iou:Iou.Iou_Transfer: now False", "Iou_Transfer"),
    ],
)
def test_a_planted_bug_spoils_the_old_certificate_and_is_shown(certificate, tmp_path, bug, choice):
    subject, path = quickstart_subject(), tmp_path / "mutant.dar"
    path.write_bytes(subject.original.mutant(next(each for each in subject.mutations if str(each) == bug)))
    old = damlsec("check", path, certificate, "--format", "json")
    assert (old.code, old.json["status"]) == (1, "rejected")
    new = damlsec("certify", path, "--only", f"*.{choice}", "--format", "json", "--no-solvers", "--jobs", "1")
    assert (new.code, new.json["status"]) == (1, "violated")
    assert claim(new.json, "supply", choice)["counterexample"]
