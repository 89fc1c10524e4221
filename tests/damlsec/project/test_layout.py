import shutil
from pathlib import Path

import pytest

from tests.support.commands import BUGGY, FIXED, claim, damlsec, place, refusal
from tests.support.corpus import corpus_path
from tests.support.fixtures import fixture

pytestmark = pytest.mark.usefixtures("bank")


def package(folder, source, name="app", version="1.10", more=""):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "daml.yaml").write_text(f"name: {name}\nversion: {version}\nsource: daml\n{more}")
    return place(source, Path(folder, f".daml/dist/{name}-{version}.dar"))


@pytest.fixture
def project(bank):
    package("bank", FIXED, "bank"), package("shop", fixture("honest/bundled_mint").source, "shop")
    Path("multi-package.yaml").write_text("packages:\n- ./bank\n- shop\n")


def test_the_dar_and_its_sources_are_found_from_a_subfolder(monkeypatch):
    package("app", BUGGY)
    Path("app/daml").mkdir()
    monkeypatch.chdir("app/daml")
    assert (
        claim(damlsec("certify", "--format", "json").json, "supply", "Transfer")["location"]["file"]
        == "Bank.daml"
    )
    assert Path("../.daml/dist/app-1.10.dcert").exists()
    assert damlsec("check").code == 1
    results = damlsec("certify", "--format", "sarif").json["runs"][0]["results"]
    places = {result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results}
    assert places == {"app/daml/Bank.daml"}


@pytest.mark.parametrize(
    "options", ["[--output=../fixed.dar]", "[-o, '../${WHICH}.dar']", "[-Wall, --output, ../fixed.dar]"]
)
def test_build_options_may_move_the_dar(monkeypatch, options):
    monkeypatch.setenv("WHICH", "fixed")
    package("app", BUGGY, more=f"build-options: {options}")
    assert damlsec("inspect", "app", "--format", "json").json["package"]["version"] == "1.0.1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name: a\nversion: 1", "run `daml build`"),
        ("name: a", "no `version`"),
        ("name: ${UNSET_NAME}", "UNSET_NAME"),
    ],
)
def test_a_project_with_no_dar_says_why(text, cause):
    Path("daml.yaml").write_text(text)
    assert cause in refusal("certify")


@pytest.mark.usefixtures("project")
def test_a_project_is_one_world_and_checks_in_another_folder():
    Path("rules.spec").write_text(
        "any policy rule positive on Bank:Account.Transfer ensures arg.amount > 0.0"
    )
    assert damlsec("certify", "--spec", "rules.spec").code == 0
    Path("received").mkdir()
    for path in Path().glob("*/.daml/dist/*"):
        shutil.copy(path, "received")
    assert len(list(Path("received").glob("*.dcert"))) == 2
    outcome = damlsec("check", "received", "--spec", "rules.spec", "--format", "json")
    assert outcome.code == 0
    assert {row["package"] for row in outcome.json["claims"]} >= {"bank", "shop"}
    apart = ("received/shop-1.10.dar", "--with", "received/bank-1.10.dar", "--spec", "rules.spec")
    assert damlsec("check", *apart).code == 0


@pytest.mark.usefixtures("project")
def test_a_swapped_member_is_rejected():
    damlsec("certify")
    place(BUGGY, Path("bank/.daml/dist/bank-1.10.dar"))
    outcome = damlsec("check", "--format", "json")
    assert (outcome.code, outcome.json["reports"][0]["status"]) == (1, "rejected")


@pytest.mark.usefixtures("project")
def test_analyze_takes_every_member_from_inside_any(monkeypatch):
    monkeypatch.chdir("shop")
    report = damlsec("analyze", "--detector", "key", "--format", "json").json
    assert {row["package"] for row in report["choices"]} == {"bank", "shop"}


@pytest.mark.corpus
def test_real_packages_certify_together_and_check_apart_from_their_project():
    Path("received").mkdir()
    for name in ("holding-3", "account"):
        shutil.copy(corpus_path(f"daml-finance-{name}"), "received")
    only = ["--only", "*Fungible:*.Split", "--format", "json"]
    certified, checked = (
        damlsec("certify", "received", "--together", *only),
        damlsec("check", "received", *only),
    )
    assert len(checked.json["given"]) == 1
    assert (certified.code, certified.json["status"]) == (0, "conditional")
    assert (checked.code, checked.json["status"]) == (3, "conditional")


@pytest.mark.parametrize("variable", ["app.version", "app_version"])
def test_a_variable_may_have_a_dot_in_its_name(monkeypatch, variable):
    package("app", FIXED)
    Path("app/daml.yaml").write_text("name: app\nversion: 0\nversion: ${app.version}\nsource: daml")
    monkeypatch.setenv(variable, "1.10")
    assert damlsec("inspect", "app").code == 0


def test_a_stray_dar_does_not_hide_the_project():
    package("app", BUGGY), place(FIXED, Path("app/library.dar"))
    assert damlsec("certify", "app").code == 1


def test_a_dar_that_was_built_into_the_folder_is_taken():
    Path("app").mkdir()
    Path("app/daml.yaml").write_text("name: app\nversion: 1\nsource: daml")
    place(FIXED, Path("app/app.dar"))
    assert damlsec("certify", "app").code == 0


def test_the_package_beside_multi_package_yaml_is_a_member():
    package("bank", FIXED, "bank"), package(".", BUGGY.replace("'bank'", "'top'"), "top")
    Path("multi-package.yaml").write_text("packages: [bank]")
    assert damlsec("analyze", "--detector", "conservation").code == 1
    Path("daml.yaml").write_text("sdk-version: 3.3.0")
    assert damlsec("analyze", "--detector", "conservation").code == 0


def test_a_repeated_list_of_packages_is_refused():
    Path("multi-package.yaml").write_text("packages: [a]\npackages: [b]")
    assert "`packages` is given twice" in refusal("analyze")


@pytest.mark.usefixtures("project")
def test_a_members_settings_do_not_replace_those_of_the_whole_project(monkeypatch):
    Path("damlsec.yaml").write_text("detectors: [key, sign]")
    Path("shop/damlsec.yaml").write_text("detectors: [key]")
    monkeypatch.chdir("shop")
    assert damlsec("analyze", "--format", "json").json["detectors"] == ["sign", "key"]
