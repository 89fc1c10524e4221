"""--exclude narrows the search for findings, says so, and leaves claims whole."""

from pathlib import Path

import pytest

import damlsec as library
from tests.support.commands import claim, damlsec, place, refusal
from tests.support.fixtures import dar_of, fixture

pytestmark = pytest.mark.usefixtures("bank")
SOURCE = fixture("histories/mocked").source
MOCK = ("--exclude", "*:Mock*")
ZERO = ("--detector", "div-zero", "--require", "no-div-zero")


@pytest.fixture
def shop(bank):
    return place(SOURCE, bank / "shop.dar")


def reached(report):
    return {
        name for row in report["findings"] for name in (f"{row['template']}.{row['choice']}", *row["also"])
    }


def test_a_mock_is_left_out_as_a_root_and_as_an_implementation(shop):
    whole = damlsec("analyze", shop, *ZERO, "--format", "json").json
    assert reached(whole) == {"Shop:MockCoin.Quote", "Shop:Till.Weigh"}
    outcome = damlsec("analyze", shop, *ZERO, *MOCK, "--format", "json")
    assert (outcome.code, outcome.json["findings"]) == (0, [])
    assert outcome.json["excluded"] == [f"{whole['package']['name']}:Shop:MockCoin"]
    assert {row["template"] for row in outcome.json["choices"]} == {"Shop:Coin", "Shop:Till"}


@pytest.mark.parametrize("form", ["text", "sarif", "html"])
def test_each_format_says_what_was_left_out(shop, form):
    assert "Shop:MockCoin" in damlsec("analyze", shop, *ZERO, *MOCK, "--format", form).out


def test_a_glob_must_match_in_one_of_the_dars(shop):
    assert "--exclude Shop matches no" in refusal("analyze", shop, *MOCK, "--exclude", "Shop")
    assert damlsec("analyze", shop, "fixed.dar", *ZERO, *MOCK).code == 0
    with pytest.raises(library.BadInput, match="matches no"):
        library.analyze(library.load(shop), library.Options(exclude=["Nothing:*"]))


def test_only_a_glob_with_two_colons_matches_a_package(shop):
    package = library.load(shop).main.name
    assert "matches no" in refusal("analyze", shop, "--exclude", f"{package}*")
    outcome = damlsec("analyze", shop, "--exclude", f"{package}:*:*")
    assert (outcome.code, "--exclude leaves no template" in outcome.out) == (3, True)


def test_the_config_key_leaves_claims_whole(shop):
    Path("damlsec.yaml").write_text('exclude: ["*:Mock*"]\n')
    assert damlsec("analyze", shop, *ZERO).code == 0
    outcome = damlsec("certify", shop, "--require", "no-div-zero", "--format", "json")
    assert (outcome.code, claim(outcome.json, "no-div-zero", "Quote")["verdict"]) == (1, "violated")
    assert damlsec("analyze", shop, "--claims", "--require", "no-div-zero").code == 1
    assert "--exclude" in refusal("check", shop, *MOCK)


def test_the_library_option_leaves_claims_whole(shop):
    world, options = library.load(shop), library.Options(exclude=["*:Mock*"], require=["no-div-zero"], jobs=1)
    assert not library.analyze(world, options).findings
    certified = library.certify(world, options)
    assert (
        certified.report.status == library.check(world, certified.certificate, options).status == "violated"
    )


def test_a_rule_on_an_excluded_template_is_still_tried(shop):
    Path("a.spec").write_text("rule quotes on Shop:MockCoin.Quote\n  succeeds\n")
    report = damlsec("analyze", shop, *MOCK, "--spec", "a.spec", "--format", "json").json
    assert [(row["detector"], row["choice"]) for row in report["findings"]] == [("rule", "Quote")]


def test_a_choice_that_needs_the_excluded_template_is_not_called_dead():
    cast = "assert (isSome (from_interface @Token @MockCoin token)); pure token.worth"
    world = library.load(dar_of(SOURCE.replace("pure token.worth", cast)))
    report = library.analyze(world, library.Options(exclude=["*:Mock*"], jobs=1))
    assert not report.findings
    (row,) = [row for row in report.choices if row.choice == "Weigh"]
    assert (row.status, "--exclude" in row.reason) == ("incomplete", True)


def test_diff_finds_no_new_bug_in_a_mock(shop, bank):
    place(SOURCE.replace("7 / this.parts", "7").replace("100 / this.parts", "1"), bank / "old.dar")
    assert damlsec("diff", "old.dar", shop, "--format", "json").json["new_findings"]
    report = damlsec("diff", "old.dar", shop, *MOCK, "--format", "json").json
    assert (report["new_findings"], len(report["excluded"])) == ([], 1)
    assert report["lost"]
