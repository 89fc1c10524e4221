from pathlib import Path

import pytest

from tests.support.commands import damlsec, refusal

pytestmark = pytest.mark.usefixtures("bank")


def test_a_suppression_keeps_its_reason_and_an_unused_one_is_named():
    Path("damlsec.yaml").write_text(
        "detectors: [conservation]\nsuppress:\n"
        "- {detector: conservation, choice: 'Bank:*', reason: a demo}\n- {id: abc, reason: old}\n"
    )
    outcome = damlsec("analyze", "buggy.dar", "--format", "json")
    assert (outcome.code, outcome.json["findings"]) == (0, [])
    assert [row["suppressed_because"] for row in outcome.json["suppressed"]] == ["a demo"]
    assert "suppression 2 of damlsec.yaml matches no finding" in outcome.json["notes"]
    assert damlsec("analyze", "buggy.dar", "--no-config").code == 1


def test_certify_reads_its_specs_and_check_does_not():
    Path("rules").mkdir()
    Path("rules/waivers.spec").write_text('waive supply on Bank:Account.Transfer because "a demo"')
    Path("damlsec.yaml").write_bytes(b"\xef\xbb\xbfspecs:\r\n  - rules/waivers.spec\r\n")
    assert damlsec("certify", "buggy.dar").code == 0
    assert damlsec("check", "buggy.dar").code == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("spec: x", "no setting `spec`"),
        ("suppress: [{detector: sign}]", "needs a `reason`"),
        ("suppress: [{reason: all}]", "needs an `id`"),
        ("suppress: [{id: [1], reason: x}]", "must be a text"),
        ("fail-on: high", "must be one of"),
        ("specs: {a: b}", "list of texts"),
        ("specs: [", "not YAML"),
        ("- a", "name: value"),
    ],
)
def test_a_bad_file_is_refused(text, cause):
    Path("damlsec.yaml").write_text(text)
    line = refusal("analyze", "fixed.dar")
    assert "damlsec.yaml" in line
    assert cause in line
