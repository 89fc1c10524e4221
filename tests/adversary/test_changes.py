"""No mutant of a small package is called the same while a run shows otherwise."""

from collections import Counter

from damlsec.prover.upgrades import Same
from tests.adversary import changes
from tests.support.fixtures import fixture_dar


def outcomes():
    return Counter(outcome for _, outcome in changes.trials(fixture_dar("bank/fixed").read_bytes(), 10))


def test_mutants_are_shown_to_differ():
    found = outcomes()
    assert found["WRONG"] == found["unknown"] == 0
    assert found["differs"] >= 8


def test_a_false_same_is_noticed(monkeypatch):
    monkeypatch.setattr(changes, "compare", lambda *_: Same(False))
    assert outcomes()["WRONG"] > 0
