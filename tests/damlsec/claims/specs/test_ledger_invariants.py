"""Invariants across contracts, proved by induction for a ledger of any size."""

import re

import pytest

import damlsec
from tests.support.fixtures import FIXTURES, dar_of

FOLDER = FIXTURES / "ledger"
BREAKS = {
    "escrow": ("backed", "Release"),
    "ids": ("below_next", "Issue"),
    "pause": ("still_while_paused", "Start"),
    "pool": ("shares_add_up", "Leave"),
    "sale": ("within_cap", "Buy"),
    "votes": ("one_vote", "Vote"),
}


def judged(source, spec):
    """The rows of the spec's own claims, as `check` gives them."""
    world, options = damlsec.load(dar_of(source)), damlsec.Options(specs=[spec], jobs=1, solvers=False)
    report = damlsec.check(world, damlsec.certify(world, options).certificate, options)
    return [
        row for row in report.claims if re.search(rf"^(invariant|rule) {row.name} ", spec.read_text(), re.M)
    ]


def violated(rows):
    return [(row.name, row.choice) for row in rows if row.verdict == "violated"]


def source_of(name):
    return (FOLDER / f"{name}.lf").read_text("utf-8")


@pytest.mark.parametrize("name", BREAKS)
def test_they_are_proved_of_the_right_package(name):
    rows = judged(source_of(f"{name}_right"), FOLDER / f"{name}.spec")
    assert {row.verdict for row in rows} == {"proved"}


@pytest.mark.parametrize("name", BREAKS)
def test_the_faulty_choice_breaks_one(name):
    assert violated(judged(source_of(f"{name}_wrong"), FOLDER / f"{name}.spec")) == [BREAKS[name]]


def test_a_stranger_must_not_be_able_to_break_one_directly():
    source = source_of("sale_right").replace("[this.seller, this.buyer]", "[this.buyer]")
    rows = judged(source, FOLDER / "sale.spec")
    assert sorted(violated(rows)) == [("within_cap", "(create)"), ("within_cap", "Archive")]


@pytest.mark.parametrize(
    "choice",
    [
        "Burn {} : (), controllers [this.operator] to pure ()",
        "@nonConsuming Burn {} : (), controllers [this.operator] to archive self",
    ],
)
def test_a_signatorys_choice_that_only_archives_must_keep_them(choice):
    source = source_of("pool_right").replace("choice Split", f"choice {choice}; choice Split")
    assert violated(judged(source, FOLDER / "pool.spec")) == [("shares_add_up", "Burn")]


@pytest.mark.parametrize(("when", "broken"), [("True", []), ("this.n /= 7", [("natural", "Try")])])
def test_a_contract_that_a_choice_archives_again_need_not_meet_one(tmp_path, when, broken):
    source = f"""module M {{ template T {{ p : Party, n : Int64 }} where {{
      signatories [this.p];
      choice Try {{}} : (), controllers [this.p] to do {{
        made <- create {{ this with n = -1 }}; if {when} then archive made else pure ()
      }};
    }}; }}"""
    (tmp_path / "natural.spec").write_text("invariant natural on T this.n >= 0")
    rows = judged(source, tmp_path / "natural.spec")
    assert [(row.name, row.choice) for row in rows if row.verdict != "proved"] == broken


def test_one_that_needs_another_is_not_proved_alone(tmp_path):
    (tmp_path / "alone.spec").write_text(
        (FOLDER / "pool.spec").read_text().partition("invariant one_pool")[0]
    )
    assert ("shares_add_up", "Join") in violated(judged(source_of("pool_right"), tmp_path / "alone.spec"))


def test_a_rule_can_use_them(tmp_path):
    rule = "rule is_backed on Escrow.Release ensures forall d in consumed(Deposit). d.amount == this.amount"
    (tmp_path / "with.spec").write_text((FOLDER / "escrow.spec").read_text() + rule)
    (tmp_path / "without.spec").write_text(rule)
    assert not violated(rows := judged(source_of("escrow_right"), tmp_path / "with.spec"))
    assert [row.verdict for row in rows if row.name == "is_backed"] == ["proved"]
    assert violated(judged(source_of("escrow_right"), tmp_path / "without.spec")) == [
        ("is_backed", "Release")
    ]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("waive supply on Sale.Buy when null(all(Sale))", "only an invariant or a rule"),
        ("rule r on Sale.Buy requires null(all(Sale)) succeeds", "write a `can` rule"),
        ("invariant i on Sale [s.cap for s in all(Sale)] == [this.cap]", "have no order"),
        ("invariant i on Sale null(all(Contract))", "not of an interface or a role"),
        ("invariant i on Sale null(created(Sale))", "of no run"),
    ],
)
def test_what_an_invariant_cannot_say(tmp_path, text, error):
    (tmp_path / "bad.spec").write_text(text)
    with pytest.raises(damlsec.BadInput, match=error):
        judged(source_of("sale_right"), tmp_path / "bad.spec")


def test_versions_need_not_agree_on_observers(tmp_path):
    template = "module M { template T { p : Party } where { signatories [this.p]; }; }"
    source = "".join(f"metadata ('app' : '{version}.0.0') {template}\n" for version in (1, 2))
    (tmp_path / "seen.spec").write_text("invariant seen on M:T this.p in observers(this)")
    with pytest.raises(damlsec.BadInput, match="speak of stakeholders"):
        judged(source, tmp_path / "seen.spec")
