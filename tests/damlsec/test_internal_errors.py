"""A bug in the evaluator is reported as ours, costs only the choice that meets it, and never passes."""

from types import SimpleNamespace

import pytest

from damlsec.engine.commands import summary
from tests.support.commands import damlsec

QUICK = ("--no-solvers", "--jobs", "1", "--format", "json")


def trip(monkeypatch, choice, error=KeyError, only_if=lambda machine: True):
    """Break the evaluator for commands that exercise one choice."""
    real = summary.actions.exercise_on

    def exercise_on(machine, contract, interface, name, argument):
        if name == choice and only_if(machine):
            raise error("a bug")
        return real(machine, contract, interface, name, argument)

    monkeypatch.setattr(
        summary, "actions", SimpleNamespace(**vars(summary.actions) | {"exercise_on": exercise_on})
    )


def assert_is_ours(outcome, code=4):
    assert outcome.code == code, outcome.err
    assert "internal error in DamlSec" in outcome.json["internal_errors"][0]
    assert "ill-typed" not in outcome.out and "rebuild" not in outcome.out


@pytest.mark.parametrize("error", [KeyError, TypeError, AttributeError, ZeroDivisionError, AssertionError])
def test_certify_exits_4(bank, monkeypatch, error):
    trip(monkeypatch, "Transfer", error)
    outcome = damlsec("certify", "fixed.dar", *QUICK)
    assert_is_ours(outcome)
    assert outcome.json["status"] == "incomplete"
    faulty = {
        row["choice"]
        for row in outcome.json["claims"]
        if row["reason"] and row["reason"]["kind"] == "internal"
    }
    assert faulty == {"Transfer"}


@pytest.mark.parametrize("command", [["analyze"], ["check"], ["diff", "fixed.dar"]])
def test_the_other_commands_exit_4(bank, monkeypatch, command):
    assert damlsec("certify", "fixed.dar", *QUICK).code == 0
    trip(monkeypatch, "Transfer")
    assert_is_ours(damlsec(*command, "fixed.dar", "--jobs", "1", "--format", "json"))


def test_a_fault_in_a_choice_that_was_not_asked_about_may_have_hidden_an_asset(bank, monkeypatch):
    trip(monkeypatch, "Archive")
    assert_is_ours(damlsec("certify", "fixed.dar", "--only", "*.Transfer", *QUICK))


@pytest.mark.parametrize("command", ["certify", "analyze"])
def test_a_fault_in_a_replay_does_not_hide_a_bug(bank, monkeypatch, command):
    trip(monkeypatch, "Transfer", only_if=lambda machine: machine.store is not None)
    assert_is_ours(damlsec(command, "buggy.dar", "--only", "*.Transfer", *QUICK))


@pytest.mark.parametrize("command", ["certify", "analyze"])
def test_a_violation_elsewhere_still_exits_1(bank, monkeypatch, command):
    trip(monkeypatch, "Archive")
    assert_is_ours(damlsec(command, "buggy.dar", *QUICK), code=1)
