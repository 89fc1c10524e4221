import pytest

import damlsec
from tests.support.fixtures import EXAMPLES

BUGGY, FIXED = (str(EXAMPLES / "bank" / f"{name}.dar") for name in ("buggy", "fixed"))


def test_certify_then_check():
    certified = damlsec.certify(damlsec.load(FIXED))
    assert damlsec.check(damlsec.load(FIXED), certified.certificate).status == "conditional"
    granting = damlsec.Options(specs=[EXAMPLES / "bank" / "policy.spec"], as_="Account.owner")
    assert damlsec.check(damlsec.load(FIXED), certified.certificate, granting).status == "accepted"
    assert damlsec.check(damlsec.load(BUGGY), certified.certificate).status == "rejected"
    strict = damlsec.Options(require=["no-divulgence"])
    assert damlsec.check(damlsec.load(FIXED), certified.certificate, strict).status == "violated"


def test_a_brief_report_has_the_same_verdicts_and_tells_only_of_required_claims():
    world = damlsec.load(BUGGY)
    full, brief = (damlsec.certify(world, damlsec.Options(brief=each)) for each in (False, True))
    assert brief.certificate == full.certificate
    assert [row.verdict for row in brief.report.claims] == [row.verdict for row in full.report.claims]
    told = [{row.required for row in each.report.claims if row.replay} for each in (full, brief)]
    assert told == [{False, True}, {True}]


def test_analyze():
    report = damlsec.analyze(damlsec.load(BUGGY), damlsec.Options(detectors=["conservation"]))
    assert [(each.detector, each.subject) for each in report.findings] == [
        ("conservation", "Bank:Account.Transfer")
    ]


def test_bad_input_is_raised():
    with pytest.raises(damlsec.BadInput, match="not a DAR"):
        damlsec.load(__file__)


@pytest.mark.parametrize(
    "field", [{"only": "*.Transfer"}, {"specs": "rules.spec"}, {"bound": -1}, {"jobs": 0}]
)
def test_options_that_would_be_misread_are_refused(field):
    with pytest.raises(damlsec.BadInput):
        damlsec.Options(**field)


def test_options_from_an_iterator_hold_for_every_call():
    world, strict = damlsec.load(FIXED), damlsec.Options(require=iter(["no-divulgence"]))
    certified = damlsec.certify(world, strict)
    assert damlsec.check(world, certified.certificate, strict).status == "violated"


@pytest.mark.parametrize(
    "field", [{"bound": 0}, {"members": ["bank"]}, {"detectors": ["key"], "skip": ["key"]}]
)
def test_an_analysis_that_would_miss_what_it_is_asked_for_is_refused(field):
    with pytest.raises(damlsec.BadInput):
        damlsec.analyze(damlsec.load(BUGGY), damlsec.Options(**field))
