from pathlib import Path

import pytest

from tests.support.commands import BUGGY, damlsec, place, refusal
from tests.support.fixtures import fixture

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
        ("require: [no-divulgence]\nrequire: [keys]", ":2: `require` is given twice, first on line 1"),
        ("suppress: [{id: a, id: b, reason: x}]", "`id` is given twice"),
        ("suppress: [{id: '', detector: sign, reason: x}]", "`id` in suppression 1 is empty"),
    ],
)
def test_a_bad_file_is_refused(text, cause):
    Path("damlsec.yaml").write_text(text)
    line = refusal("analyze", "fixed.dar")
    assert "damlsec.yaml" in line
    assert cause in line


WAIVER = 'waive supply on Bank:Account.Transfer because "trust us"'


@pytest.mark.parametrize("settings", ["skip: [conservation]", "specs: [theirs.spec]", "fail-on: never", "["])
@pytest.mark.parametrize(
    "command", ["analyze vendor/app.dar", "analyze vendor", "diff fixed.dar vendor/app.dar"]
)
def test_a_file_beside_a_dar_supplies_no_settings(settings, command):
    place(BUGGY, Path("vendor/app.dar"))
    Path("vendor/theirs.spec").write_text(WAIVER)
    Path("vendor/damlsec.yaml").write_text(settings)
    outcome = damlsec(*command.split())
    assert outcome.code == 1
    assert "error[conservation]" in outcome.out
    assert "vendor/damlsec.yaml was not read" in outcome.out


def test_the_working_folders_project_supplies_them_wherever_the_dar_is(tmp_path_factory, monkeypatch):
    dar = place(BUGGY, tmp_path_factory.mktemp("elsewhere") / "app.dar")
    Path("damlsec.yaml").write_text("skip: [conservation]")
    Path("src").mkdir()
    monkeypatch.chdir("src")
    assert damlsec("analyze", dar, "--format", "json").json["skipped"] == ["conservation"]


@pytest.mark.parametrize(
    "command",
    [
        "analyze buggy.dar",
        "analyze buggy.dar --format=sarif",
        "analyze buggy.dar --format=html",
        "diff fixed.dar buggy.dar",
        "diff fixed.dar buggy.dar --format=html",
    ],
)
def test_every_skip_and_waiver_shows(command):
    Path("mine.spec").write_text(WAIVER)
    Path("damlsec.yaml").write_text("skip: [sign, key]\nspecs: [mine.spec]\nfail-on: error")
    out = damlsec(*command.split()).out
    for said in (
        "skipped detectors: sign, key",
        "granted: waive supply on",
        "fail-on: error",
        "damlsec.yaml",
    ):
        assert said in out


def test_diff_shows_what_it_suppresses():
    Path("damlsec.yaml").write_text("suppress: [{detector: conservation, reason: a demo}]")
    assert "conservation on Bank:Account.Transfer: a demo" in damlsec("diff", "fixed.dar", "buggy.dar").out


def test_a_suppression_does_not_cover_the_same_fault_in_another_choice():
    pool = fixture("detectors/empty_pool_wrong").source
    quote = pool[pool.index("choice @non") : pool.index("    };")] + "};"
    twice = pool.replace("    };", "    };" + quote.replace("Quote", "Value"))
    place(pool, Path("one.dar")), place(twice, Path("two.dar"))
    damlsec("analyze", "one.dar", "--detector", "div-zero", "--format", "json", "--report", "known.json")
    assert damlsec("analyze", "two.dar", "--detector", "div-zero", "--baseline", "known.json").code == 1
    Path("damlsec.yaml").write_text("detectors: [div-zero]\nsuppress: [{choice: '*.Quote', reason: known}]")
    assert (damlsec("analyze", "one.dar").code, damlsec("analyze", "two.dar").code) == (0, 1)


@pytest.mark.parametrize("name", ["damlsec.yml", ".damlsec.yaml", "DamlSec.yaml", "damlsec.yaml.txt"])
def test_a_misnamed_file_is_refused(name):
    Path(name).write_text("require: [no-divulgence]")
    assert f"{name} would not be read" in refusal("certify", "fixed.dar")
    assert damlsec("certify", "fixed.dar", "--config", name).code == 1
    assert damlsec("certify", "fixed.dar", "--no-config").code == 0
