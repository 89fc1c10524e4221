"""Histories from an empty ledger: that they are found, that they replay, and who must act in them."""

from functools import cache

import pytest

import damlsec
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.eval.program import Program
from damlsec.histories import search, sought
from tests.support.fixtures import FIXTURES, dar_of, fixture, fixture_dar

LEDGER_RULES = {"escrow": 1, "ids": 0, "pause": 0, "pool": 2, "sale": 1, "votes": 1}
"""The fewest choices that lead up to the one which breaks the fixture's invariant."""


def options(spec):
    return damlsec.Options(jobs=1, specs=[FIXTURES / f"{spec}.spec"] if spec else [])


@cache
def findings(name, spec=None):
    return damlsec.analyze(damlsec.load(fixture_dar(name)), options(spec)).findings


def broken(rule):
    (row,) = [row for row in findings("histories/accounts", "histories/accounts") if row.key == rule]
    return row


def choices(history):
    return [command["choice"] for command in history.run["commands"]]


@pytest.mark.parametrize("name", LEDGER_RULES)
def test_a_broken_invariant_has_a_history_that_each_party_submits_alone(name):
    rows = [row for row in findings(f"ledger/{name}_wrong", f"ledger/{name}") if row.detector == "rule"]
    history = rows[0].history
    assert history.run["contracts"] == []
    assert sum(choice != "(create)" for choice in choices(history)[:-1]) == LEDGER_RULES[name]
    assert all(len(command["actAs"]) == 1 for command in history.run["commands"])
    runs = replay(Program(damlsec.load(fixture_dar(f"ledger/{name}_wrong"))), history.run)
    assert all(run.success is True for run in runs)


def test_a_contract_that_a_choice_makes_is_made_by_it_with_the_approval_that_it_takes():
    history = broken("never_rises").history
    assert choices(history) == ["(create)", "Approve", "Withdraw"]
    request, approval, attack = [tuple(command["actAs"]) for command in history.run["commands"]]
    assert (history.who, history.actors, history.others) == ("approval", attack, approval)
    assert request == attack != approval


def test_a_contract_that_no_choice_makes_is_a_misconfiguration_and_comes_last():
    row = broken("has_parts")
    assert (row.history.who, choices(row.history)) == ("misconfiguration", ["(create)", "Quote"])
    assert row.history.others == (row.history.run["commands"][0]["argument"]["bank"],)
    errors = [
        each for each in findings("histories/accounts", "histories/accounts") if each.severity == "error"
    ]
    assert errors[-1] is row


def test_once_a_choice_makes_that_contract_it_is_no_misconfiguration():
    source = fixture("histories/accounts").source.replace("parts = 4", "parts = 0")
    report = damlsec.analyze(damlsec.load(dar_of(source)), options("histories/accounts"))
    (row,) = [row for row in report.findings if row.key == "has_parts"]
    assert choices(row.history) == ["(create)", "Approve", "Quote"]


def test_whoever_accepts_too_late_is_the_attacker():
    (row,) = [row for row in findings("detectors/expiry_wrong") if row.detector == "deadline"]
    assert (row.history.who, list(row.history.actors)) == ("alone", row.history.run["commands"][-1]["actAs"])


def test_giving_up_leaves_each_finding_as_grave_as_it_was(monkeypatch):
    whole = findings("histories/accounts", "histories/accounts")
    monkeypatch.setattr(search, "MAX_CHOICES", 0)
    cut = findings.__wrapped__("histories/accounts", "histories/accounts")
    assert {row.id: row.severity for row in cut} == {row.id: row.severity for row in whole}
    assert {row.no_history or row.history.who for row in cut} == {"gave up", "unknown"}


def test_a_history_that_does_not_replay_is_not_reported(monkeypatch):
    commands_of = sought.commands_of

    def by_a_stranger(program, outline):
        first, *rest = commands_of(program, outline)
        return [first | {"actAs": ["Mallory"]}, *rest]

    monkeypatch.setattr(sought, "commands_of", by_a_stranger)
    rows = findings.__wrapped__("ledger/escrow_wrong", "ledger/escrow")
    assert {row.detector: row.history for row in rows} == {"rule": None, "dangling-id": None}


def test_a_violation_has_a_history_too():
    report = damlsec.certify(damlsec.load(fixture_dar("ledger/votes_wrong")), options("ledger/votes")).report
    (row,) = [row for row in report.claims if (row.name, row.verdict) == ("one_vote", "violated")]
    assert choices(row.history) == ["(create)", "Vote", "Vote"]


def violations(name):
    report = damlsec.certify(damlsec.load(fixture_dar(f"twins/{name}_wrong")), options(None)).report
    return {row.name: row.history for row in report.claims if row.harm}


def test_each_violation_of_one_choice_has_its_own_actors():
    """Any proposal can be lost, but only one with a negative amount raises the supply."""
    histories = violations("reject_burns_funds")
    assert (histories["custody"].who, histories["supply"].who) == ("alone", "misconfiguration")


def test_a_harmful_run_with_odd_values_is_not_blamed_on_a_signatory():
    history = violations("shared_end_point_destroyed")["consent"]
    assert history.who in ("alone", "unknown")
