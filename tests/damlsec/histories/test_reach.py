"""What no history reaches is a note, and a search that gave up lowers nothing."""

import json
from dataclasses import replace

import pytest

import damlsec
from damlsec.detectors import registry
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.engine.core.failures import Cause
from damlsec.histories import search
from damlsec.report.outcomes import Exit, exit_of
from damlsec.report.sarif import sarif
from tests.support.fixtures import FIXTURES, dar_of, fixture

LOANS = fixture("histories/loans").source
MAKER = "create Loan { bank = this.bank, owner = this.owner, parts = 4 }"


def divides_by_zero(run):
    return run.summary.fails_by([Cause.DIVISION_BY_ZERO])


@detector("zero", "Do not divide by zero.")
def zero(probe):
    """It knows nothing of how contracts are made."""
    yield Suspicion("error", "It divides by zero.", "it does not", divides_by_zero, fails=True)


@pytest.fixture(autouse=True)
def _with_that_detector(monkeypatch):
    monkeypatch.setitem(registry.detectors(), "zero", zero)


def report_of(source, **options):
    options = damlsec.Options(jobs=1, detectors=["zero"], **options)
    return replace(damlsec.analyze(damlsec.load(dar_of(source)), options), fail_on="warning")


def outcome(source, **options):
    (row,) = report_of(source, **options).findings
    return row.severity, row.history.who if row.history else row.no_history


def with_guarantors(least):
    """The loan has no parts if it has so many guarantors."""
    parts = f"if length this.guarantors >= {least} then 0 else 4"
    return LOANS.replace("parts = 4", f"parts = {parts}")


def test_what_no_history_reaches_is_a_note():
    assert outcome(LOANS) == ("note", "unreachable")
    assert exit_of(report_of(LOANS)) is Exit.OK


def test_once_a_choice_leads_there_it_is_an_error():
    assert outcome(LOANS.replace("parts = 4", "parts = 0")) == ("error", "approval")


def test_what_one_party_can_create_stays_an_error():
    source = LOANS.replace("[this.bank, this.owner]", "[this.bank]; observers [this.owner]")
    assert outcome(source) == ("error", "misconfiguration")


def test_a_search_that_gave_up_lowers_nothing(monkeypatch):
    monkeypatch.setattr(search, "MAX_CHOICES", 0)
    assert outcome(LOANS) == ("error", "gave up")
    assert exit_of(report_of(LOANS)) is Exit.FOUND


def test_the_set_up_may_have_longer_lists_than_the_counterexample():
    assert outcome(with_guarantors(2)) == ("error", "approval")


def test_a_maker_that_needs_lists_past_the_bound_rules_nothing_out():
    guarded = f"do {{ assert (length this.guarantors >= 3); {MAKER.replace('4', '0')} }}"
    assert outcome(LOANS.replace(MAKER, guarded)) == ("error", "gave up")
    assert outcome(LOANS.replace(MAKER, guarded), bound=3) == ("error", "approval")


def test_a_list_past_the_bound_may_change_what_a_maker_makes():
    assert outcome(with_guarantors(3)) == ("error", "gave up")


def test_another_suspicion_of_the_same_bug_is_tried(monkeypatch):
    @detector("zero", "Do not divide by zero.")
    def twice(probe):
        """The first is about a loan that nothing makes."""
        if probe.entry.choice == "Instalment":
            yield from zero.suspect(probe)
            yield Suspicion("error", "It succeeds.", "it does not", lambda run: True)

    monkeypatch.setitem(registry.detectors(), "zero", twice)
    assert outcome(LOANS) == ("error", "approval")


def test_a_rule_is_broken_all_the_same(tmp_path):
    (tmp_path / "a.spec").write_text("rule pays on M:Loan.Instalment\n  succeeds\n")
    row, _ = report_of(LOANS, specs=[tmp_path / "a.spec"]).findings
    assert (row.detector, row.severity, row.no_history) == ("rule", "error", "unreachable")


def test_steps_come_in_the_order_in_which_they_need_each_other():
    (row,) = report_of(
        fixture("histories/tickets").source, specs=[FIXTURES / "histories/tickets.spec"]
    ).findings
    assert [each["choice"] for each in row.history.run["commands"]] == ["(create)", "Book", "Issue", "Enter"]


def test_sarif_has_the_history_or_why_there_is_none():
    reports = [report_of(LOANS.replace("parts = 4", "parts = 0")), report_of(LOANS)]
    reached, unreached = sarif(reports)["runs"][0]["results"]
    assert "Who must act: " in reached["message"]["text"]
    assert "Approve" in json.dumps(reached["codeFlows"][1])
    assert (reached["properties"]["who"], unreached["properties"]["noHistory"]) == ("approval", "unreachable")
