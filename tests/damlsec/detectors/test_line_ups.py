"""A choice with many implementations is searched a few at a time, and none is passed over."""

import pytest

import damlsec
from benchmarks.scaling import implementations
from damlsec.detectors import line_ups
from damlsec.report.formats import DOCUMENTS
from tests.support.fixtures import dar_of

COUNT = line_ups.MOST_IMPLEMENTATIONS + 1
SOUND = "{ this with owner = owner }"
ONLY_SETTLE = damlsec.Options(jobs=1, only=["*.Settle"], detectors=["conservation"])


def market(faulty=None):
    """With `faulty`, that token doubles when it is given."""
    parts = implementations(COUNT)[0].split(SOUND)
    bodies = [
        SOUND.replace(" }", ", amount = this.amount * 2.0 }") if n == faulty else SOUND for n in range(COUNT)
    ]
    text = "".join(part + body for part, body in zip(parts, [*bodies, ""], strict=True))
    return damlsec.load(dar_of(text))


def test_the_report_says_that_they_were_taken_a_few_at_a_time():
    report = damlsec.analyze(market(), ONLY_SETTLE)
    (row,) = report.choices
    assert (report.findings, row.status) == ((), "bounded")
    assert any("a few at a time in Market:Swap.Settle" in line for line in report.assumptions)


@pytest.mark.parametrize("faulty", [0, 3, COUNT - 1])
def test_a_fault_in_any_one_is_found_and_replays(faulty, tmp_path):
    world = market(faulty)
    report = damlsec.analyze(world, ONLY_SETTLE)
    (row,) = report.findings
    assert any(each["templateId"].endswith(f":Token{faulty}") for each in row.counterexample["contracts"])
    (tmp_path / "report.json").write_text(DOCUMENTS["json"]([report]))
    assert [run.reproduces for run in damlsec.replay(world, tmp_path / "report.json").runs] == [True]


def test_a_large_choice_is_still_searched(monkeypatch):
    monkeypatch.setattr(line_ups, "MOST_TERMS", 200)
    assert [row.choice for row in damlsec.analyze(market(2), ONLY_SETTLE).findings] == ["Settle"]


def test_one_that_is_too_large_is_incomplete(monkeypatch):
    monkeypatch.setattr(line_ups, "MOST_TERMS", 200)
    monkeypatch.setattr(line_ups, "_MOST_TERMS_OF_A_LINE_UP", 0)
    (row,) = damlsec.analyze(market(), ONLY_SETTLE).choices
    assert (row.status, "too large" in row.reason) == ("incomplete", True)
