"""The pages as chromium lays them out: on a laptop, on a phone and on paper."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.commands import BANK_POLICY, BUGGY, FIXED, damlsec, place

pytestmark = pytest.mark.usefixtures("bank")
LAPTOP, PHONE, A4 = (1280, 720), (390, 844), (718, 1040)
LONG = BUGGY.replace("Transfer", "Transfer" + "ToAnotherAccount" * 6)
BEYOND_THE_EDGE = """() => [...document.querySelectorAll('body *')].filter(each => {
  const box = each.getBoundingClientRect(), clips = getComputedStyle(each).overflowX != 'visible';
  const is_cut = clips && each.tagName != 'SELECT' && each.scrollWidth > each.clientWidth + 1;
  return box.width && (box.right > innerWidth + 1 || is_cut);
}).map(each => each.outerHTML.slice(0, 80))"""
DEAD_LINKS = """() => [...document.querySelectorAll('a')].map(each => each.getAttribute('href'))
  .filter(href => !document.getElementById(href.slice(1)))"""


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True, color_scheme="dark") as context:
        yield context.new_page()


def show(page, command):
    damlsec(*command.split(), "--jobs", "1", "--format", "html", "--report", "report.html")
    page.goto(Path("report.html").absolute().as_uri())


def resize(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})


def bottom(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["y"] + box["height"]


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_the_first_screen_answers(page, size):
    resize(page, size)
    damlsec("certify", "buggy.dar", "--jobs", "1")
    show(page, "check buggy.dar")
    for selector in ("h1", "text=buggy.dcert", ".banner", ".glance .violated", ".assumed"):
        assert bottom(page, selector) <= size[1]
    assert bottom(page, ".violated-edge") < bottom(page, "#r1-sheet") < bottom(page, ".matrix")


def test_the_worst_lines_are_on_the_first_screen_and_lead_to_the_sheet(page):
    fee = "choice Fee {}, controllers [this.bank] to create { this with balance = this.balance - 1.0 };\n"
    place(BUGGY.replace("    choice ", f"{fee}    choice ", 1), Path("fee.dar"))
    Path("my.spec").write_text(
        "asset Bank:Account.balance issued by bank owned by owner\ntemplate Bank:Account signed by bank\n"
        "power on Bank:Account.Fee by this.bank\n  burns any this\n  allows overdrafts"
    )
    resize(page, LAPTOP)
    show(page, "certify fee.dar --spec my.spec")
    assert bottom(page, ".worst") <= LAPTOP[1]
    page.click(".worst a")
    assert "Its owner may lose value" in page.inner_text(":target")


KINDS = {
    "analyze long.dar": (".error-edge summary",),
    "analyze fixed.dar": (".searched",),
    "analyze long.dar --claims": ("nav .violated",),
    "certify long.dar": (".glance .violated", ".assumed"),
    "check fixed.dar x": ("text=How to grant them", ".assumed"),
    "check long.dar x": (".banner.rejected",),
    "certify long.dar fixed.dar --spec POLICY": ("text=unvet bank 1.0.0", ".glance :text('in 1.0.0')"),
    "certify fixed.dar --old long.dar --same *": (".unmet",),
    "diff fixed.dar long.dar": (".contents .worse", ".contents a:text('Behaviour')"),
    "diff long.dar fixed.dar": (".contents .better",),
}
"""Each kind of page, and what its first screen must have besides the package and the banner."""


@pytest.mark.parametrize("command", KINDS)
def test_each_kind_of_page_answers_at_once_and_loses_nothing_on_a_phone_or_on_paper(page, command):
    place(LONG, Path("long.dar"))
    if command.startswith("check"):
        damlsec("certify", "fixed.dar", "--jobs", "1", "-o", "x")
    shutil.copy(BANK_POLICY[1], "POLICY")
    show(page, command)
    for size in (LAPTOP, PHONE):
        resize(page, size)
        assert [each for each in ("h1", ".banner", *KINDS[command]) if bottom(page, each) > size[1]] == []
    assert page.evaluate(DEAD_LINKS) == []
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for size, media in ((PHONE, "screen"), (A4, "print")):
        resize(page, size)
        page.emulate_media(media=media)
        assert page.evaluate(BEYOND_THE_EDGE) == []
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_a_choice_that_differs_shows_both_runs_with_their_differences_marked(page):
    show(page, "diff fixed.dar buggy.dar")
    page.click(".contents .review:has-text('choices that differ')")
    assert page.inner_text(":target") == "Behaviour"
    run = page.locator("h4:text('Other effects') ~ .beside")
    assert run.locator(".unlike").inner_text().split() == ["!", "exercise", "Archive", "on", "#0", "Account"]
    assert page.is_visible("summary:text('2 choices proved the same')")


def test_a_diagram_leaves_out_the_modules_that_tell_namesakes_apart(page):
    namesake = "module Other { template Account { p : Party } where { signatories [this.p]; }; }"
    place(FIXED.replace("module Bank", "module Issuer") + namesake, Path("two.dar"))
    show(page, "certify two.dar")
    arrow = page.locator(".powers svg").first
    assert arrow.get_attribute("aria-label").startswith("on an Account, its owner alone Transfer")
    arrow.click()
    assert "On an Issuer:Account" in page.inner_text(":target")


def test_a_closed_card_is_printed_in_full(page):
    show(page, "diff buggy.dar fixed.dar")
    fix = page.locator(".fixed-edge p:has-text('How to fix it')")
    assert not fix.evaluate("each => each.checkVisibility()")
    page.emulate_media(media="print")
    assert fix.evaluate("each => each.checkVisibility()")


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_the_matrix_is_filtered_by_verdict_and_by_choice(page, size):
    def choices():
        return page.locator(".matrix .choice:visible > :first-child").all_inner_texts()

    resize(page, size)
    show(page, "certify buggy.dar")
    every = choices()
    page.click(".banner a:has-text('violated')")
    assert page.inner_text(":target") == "What is not proved"
    page.click(".filters .violated")
    assert choices() == ["Transfer"] != every
    page.click("text=any verdict")
    page.select_option("select", label="Archive")
    assert choices() == ["Archive"]
    page.emulate_media(media="print")
    assert choices() == every
    label = page.locator(".matrix .violated").first.evaluate("e => getComputedStyle(e, '::before').content")
    assert label == '"supply: "'


def test_a_fixed_finding_does_not_look_like_an_open_one(page):
    show(page, "diff buggy.dar fixed.dar")
    assert page.locator(".error-edge").count() == 0
    assert page.locator("header code").count() == 2
    page.click(".contents .better:has-text('findings fixed')")
    page.click(".fixed-edge .permalink")
    assert "gains" in page.locator(":target .outcome").text_content()


def test_a_history_is_drawn_with_a_row_for_each_command(page):
    show(page, "analyze buggy.dar")
    card = page.locator(".error-edge").first
    assert card.locator(".message").count() == card.locator("ol > li").count() > 1
    assert card.locator(".party").all_text_contents() == ["Bank", "Owner", "Owner2"]
    assert "Transfer on #0" in card.locator(".message.last").text_content()
    assert (card.locator(".last circle").count(), card.locator(".last .arrow").count()) == (1, 2)


def test_a_policy_is_drawn_from_who_acts_to_whom_it_concerns_and_its_text_fits(page):
    overflowing = """() => [...document.querySelectorAll('.powers text')].filter(each => {
      const width = each.getBBox().width;
      return width > (each.classList.contains('party') ? 160 : 360);
    }).length"""
    resize(page, PHONE)
    show(page, "certify fixed.dar")
    arrow = page.locator(".powers svg").first
    label = arrow.get_attribute("aria-label")
    assert label == "on an Account, its owner alone Transfer: moves Account you, if you own an Account"
    assert page.evaluate(overflowing) == 0
    arrow.click()
    assert "[Transfer]" in page.inner_text(":target")
