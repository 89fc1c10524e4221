"""Each fixture in tests/fixtures/detectors/ gives the findings that its header lists, and no others."""

import json
import re
from functools import cache

import pytest

from damlsec.detectors.analysis import analyze, reproduces
from damlsec.detectors.findings import Options
from damlsec.detectors.registry import BUILT_IN
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.verification.plan import Request
from tests.support.fixtures import fixture, fixture_dar, fixture_names

NAMES = fixture_names("detectors")
INNER = Options(solvers=False)


def plan_of(name):
    return GuessingPlan(GuessingSession(World(load_dar(fixture_dar(name)))), Request())


@cache
def analysed(name):
    plan = plan_of(name)
    return plan, analyze(plan, INNER)


def expected(name):
    return sorted(re.findall(r"^-- finds: (.*)$", fixture(name).source, re.MULTILINE))


@pytest.mark.parametrize("name", NAMES)
def test_findings_are_those_listed(name):
    plan, analysis = analysed(name)
    assert sorted(f"{f.severity} {f.detector} {f.entry}" for f in analysis.findings) == expected(name)
    assert [choice for choice in analysis.choices if choice.status == "incomplete"] == []
    assert all(reproduces(plan, finding.detector, finding.scenario) for finding in analysis.findings)


@pytest.mark.parametrize(
    "name", [name for name in NAMES if name.replace("_wrong", "_right") in NAMES and expected(name)]
)
def test_a_counterexample_stops_reproducing_after_the_fix(name):
    right = name.replace("_wrong", "_right")
    fixed = plan_of(right)
    for finding in analysed(name)[1].findings:
        run = json.dumps(finding.scenario).replace(name.rpartition("/")[2], right.rpartition("/")[2])
        assert not reproduces(fixed, finding.detector, json.loads(run))


@pytest.mark.parametrize("name", [name for name in NAMES if expected(name)])
def test_the_cheap_pass_loses_nothing(name):
    plan, analysis = analysed(name)
    thorough = analyze(plan, Options(solvers=False, triage=False))
    assert [finding.id for finding in thorough.findings] == [finding.id for finding in analysis.findings]


def test_every_detector_has_a_fixture():
    assert {line.split()[1] for name in NAMES for line in expected(name)} == set(BUILT_IN)
