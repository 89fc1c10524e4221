"""The detectors of guards, time and liveness, on pairs of packages that differ by one fault."""

import re
from functools import cache

import pytest

from damlsec.detectors.analysis import analyze, reproduces
from damlsec.detectors.findings import Options
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.engine.commands.scenarios import replay
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.verification.plan import Request
from tests.damlsec.drafting.scrambling import scrambled
from tests.support.fixtures import dar_of, fixture, fixture_dar, fixture_names

NAMES = "deadline caller-time dead-choice stuck dangling-id guard-gap ignored-input implicit-abort key"
OPTIONS = Options(enable=tuple(NAMES.split()), solvers=False)
REPORTED = {
    "bugs/freeze_lapse": "stuck Escrow:Escrow.LiftLapsed",
    "bugs/leg_deadlines": "deadline Pool:Rules.SettleDeposit",
    "bugs/stale_listing": "dangling-id Registry:Factory.SetViewers",
    "bugs/stream_backdate": "caller-time Streams:Stream.Cancel",
}
PAIRS = [name.removesuffix("_wrong") for name in fixture_names("guards") if name.endswith("_wrong")]
NEED_NAMES = ["guards/limit_unread", "guards/member_list", "guards/min_unread"]
"""Only its name tells a limit or a roll that no choice reads from information or a list of observers."""


def analysed(path):
    plan = GuessingPlan(GuessingSession(World(load_dar(path))), Request())
    return plan, analyze(plan, OPTIONS).findings


@cache
def of_fixture(name):
    return analysed(fixture_dar(name))


def expected(pair):
    return REPORTED.get(pair) or re.search(r"^-- finds: (.*)$", fixture(f"{pair}_wrong").source, re.M)[1]


@pytest.mark.parametrize("pair", [*PAIRS, *REPORTED])
def test_a_fault_is_found_at_its_choice_and_its_fix_is_quiet(pair):
    plan, findings = of_fixture(f"{pair}_wrong")
    assert {f"{f.detector} {f.entry}" for f in findings if f.severity != "note"} == {expected(pair)}
    assert all(reproduces(plan, finding.detector, finding.scenario) for finding in findings)
    assert of_fixture(f"{pair}_right")[1] == ()


@pytest.mark.parametrize("pair", [pair for pair in PAIRS if pair not in NEED_NAMES])
def test_no_name_is_needed(pair):
    wrong = fixture(f"{pair}_wrong")
    findings = analysed(dar_of(scrambled(wrong.source), "1.15"))[1]
    assert expected(pair).split()[0] in [f.detector for f in findings if f.severity != "note"]


@pytest.mark.parametrize(
    ("pair", "runs"),
    [
        ("no_refund", [("Commit", True), ("Collect", False)]),
        ("dispute_trap", [("Dispute", True), ("Release", False)]),
        ("wrong_start", [("Open", True), ("Pay", False)]),
        ("pulled_away", [("Relabel", True), ("Inspect", False)]),
    ],
)
def test_a_dead_end_is_shown_by_a_second_command_that_fails(pair, runs):
    plan, (finding,) = of_fixture(f"guards/{pair}_wrong")
    assert [(run.entry.choice, run.success) for run in replay(plan.session.program, finding.scenario)] == runs


@pytest.mark.parametrize(
    ("pair", "words"),
    [
        ("early_close", "this.closes is still to come, though others may call Bid until then"),
        ("status_ignored", "this.stage is Paid"),
        ("setter_bound", "Tariff.share <= 1, as Open does"),
        ("second_input", "arg.right.certified is False, which it refuses for arg.left"),
    ],
)
def test_a_message_describes_its_own_run(pair, words):
    (finding,) = of_fixture(f"guards/{pair}_wrong")[1]
    assert words in finding.message


def test_what_is_kept_only_for_information_gets_no_warning():
    assert {finding.severity for finding in of_fixture("guards/bookkeeping")[1]} == {"note"}
