"""Waivers, assets, invariants, lemmas and loop invariants."""

from dataclasses import replace

import pytest

from damlsec.claims.specs.files import load_specs
from damlsec.prover.induction.invariants import InvariantSearch
from damlsec.report.spec_review import policy_text, policy_text_of
from damlsec.verification.plan import Plan
from tests.support.certifying import verdict_of
from tests.support.fixtures import dar_of, fixture, fixture_dar
from tests.support.specs import adopting, certify, check, plan_of, session_of, verdict, verdicts, with_records

FAUCET = """
module Bank {
  template Coin { bank : Party, owner : Party, amount : Decimal, isTest : Bool } where {
    ensure this.amount > 0.0;
    signatories [this.bank];
    observers [this.owner];
    choice Split { part : Decimal }, controllers [this.owner] to do {
      create { this with amount = arg.part };
      create { this with amount = this.amount - arg.part }
    };
    choice Tap {}, controllers [this.owner] to do {
      assert this.isTest;
      create { this with amount = this.amount + 1.0 }
    };
  };
}
"""
COUNTER = """
module M {
  template Counter { p : Party, low : Int, high : Int } where {
    signatories [this.p];
    choice Step {}, controllers [this.p] to create { this with low = this.low + 1, high = this.high + 2 };
    choice Shift {}, controllers [this.p] to create { this with low = this.low - 1 };
  };
  template Reader { p : Party } where {
    signatories [this.p];
    choice Gap { of_ : ContractId Counter } : Int, controllers [this.p] to do {
      c <- fetch arg.of_;
      pure (c.high - c.low)
    };
  };
}
"""
GAP = "rule r on Reader.Gap ensures result >= 0"
ORDERED = "invariant ordered on Counter this.low <= this.high"
WAIVER = 'def testing = this.isTest waive supply, custody on Bank:Coin.Tap when testing because "a faucet"'
NO_MINT = """
asset Coin.amount issued by bank owned by owner
template Coin signed by bank
power on Coin.Split by this.owner regroups
"""


def whole(dar):
    return {"dar": dar, "kind": Plan}


def test_a_waiver_counts_only_where_the_verifier_grants_it():
    options = whole(dar_of(FAUCET))
    assert certify("", **options)[1].status == "violated"
    made, verification = certify(NO_MINT + WAIVER, **options)
    assert verification.status == "accepted"
    ungranted = check(made, NO_MINT, **options)
    assert ungranted.status == "conditional"
    assert [(r.name, r.entry.choice) for r in ungranted.results if r.verdict == "conditional"] == [
        ("supply", "Tap"),
        ("custody", "Tap"),
    ]

    def status(waiver):
        return check(made, NO_MINT + waiver, **options).status

    assert status("waive supply, custody on Coin.Tap when this.isTest") == "accepted"
    assert status("waive supply, custody on Coin.Tap when this.amount < 5") == "conditional"
    assert status("waive custody on Coin.Tap when this.isTest") == "conditional"


def test_a_draft_permits_the_mint_that_the_author_waives():
    made, verification = certify("waive supply on Coin.Tap when this.isTest", **whole(dar_of(FAUCET)))
    assert verification.status == "accepted"
    assert check(made, NO_MINT, **whole(dar_of(FAUCET))).status == "conditional"


def test_a_waived_claim_is_still_demanded_outside_its_condition():
    spec = "waive supply on Coin.Tap when this.amount < 5"
    assert certify(spec, **whole(dar_of(FAUCET)))[1].status == "violated"


def test_a_rule_can_be_waived():
    spec = "rule r on Till.Restock ensures result >= 0 waive r on Till.Restock when arg.count < 0"
    made, verification = certify(spec)
    assert verification.status == "accepted"
    assert verdicts(check(made, spec.partition("waive")[0])) == {"r": "conditional"}


@pytest.mark.parametrize(
    ("source", "spec"),
    [
        (FAUCET, f"def unused = 1 {WAIVER} -- a comment"),
        (COUNTER, f"{ORDERED} {GAP}"),
        (None, "rule r on Till.Take ensures null(created(Till))"),
    ],
)
def test_the_policy_that_an_author_asks_for_grants_it(source, spec):
    options = whole(dar_of(source)) if source == FAUCET else {"dar": source and dar_of(source)}
    made, _ = certify(spec, **options)
    results = check(made, **options).results
    assert "conditional" in [result.verdict for result in results]
    for policy in (policy_text(plan_of("", authors=made.specs, **options), results), policy_text_of(made)):
        assert "unused" not in policy and "a comment" not in policy
        assert "conditional" not in [result.verdict for result in check(made, policy, **options).results]


@pytest.mark.parametrize("name", ["amount_in_record", "amount_in_variant", "issuer_in_list", "set_currency"])
def test_an_inferred_asset_reads_back_as_its_declaration(name):
    dar = fixture_dar(f"honest/{name}")
    holders = [holder for asset in session_of(dar).assets() for holder in asset.holders]
    assert holders
    for holder in holders:
        assert list(map(str, plan_of(f"asset {holder}", dar).assets[0].holders)) == [str(holder)]


def test_an_authors_asset_cannot_excuse_a_mint():
    options = whole(dar_of(FAUCET))
    made, verification = certify("asset Bank:Coin.amount issued by owner", **options)
    assert verification.status == check(made, **options).status == "violated"
    assert verdict_of(verification, "supply", "(create)") == "violated"


def test_an_invariant_is_proved_by_induction_and_then_used():
    dar = dar_of(COUNTER)
    assert verdict(GAP, dar) == "violated"
    made, verification = certify(f"{ORDERED} {GAP}", dar)
    assert verdicts(verification) == {"ordered": "proved", "r": "proved"}
    assert "create directly" in plan_of(ORDERED, dar).verifiers.notes[0]
    assert verdicts(check(made, GAP, dar))["r"] == "conditional"


def test_an_invariant_that_a_choice_breaks_proves_nothing():
    spec = "invariant natural on Counter 0 <= this.low and this.low <= this.high " + GAP
    for only in ((), ("*Gap",)):
        found = verdicts(certify(spec, dar_of(COUNTER), only=only)[1])
        assert found == {"natural": "violated", "r": "unknown"}


def test_an_invariant_is_not_assumed_of_what_a_stranger_signs():
    name = "misleading/empty_induction"
    options = whole(fixture_dar(name))
    made, _ = certify(load_specs([fixture(name).spec]), **options)
    verification = check(made, adopting(made), **options)
    assert verification.status != "accepted"
    assert verdict_of(verification, "supply", "Collect") == "violated"


def test_a_lemma_is_used_only_if_it_is_proved():
    spec = "lemma wrong on Till.Restock ensures result > 0 rule r on Till.Restock ensures result >= 0"
    assert verdicts(certify(spec)[1]) == {"wrong": "violated", "r": "unknown"}


def test_lemmas_cannot_prove_each_other():
    a, b = "lemma a on Till.Restock ensures result > 0 ", "lemma b on Till.Restock ensures 0 < result + 0 "
    for verifiers, authors in (
        (a + b, a + b + a.replace(" a ", " c ")),
        (a + b, b + a),
        (a, b + a),
        ("", a + b),
    ):
        plan = plan_of(verifiers, authors=authors)
        (claims,) = plan.rules.values()
        uses = {(c.identity, each.needs[0]) for c in claims for each in plan.usable(c) if each.needs}
        assert not any((used, user) in uses for user, used in uses)


def test_a_record_cannot_assume_its_own_lemma():
    made, _ = certify("lemma a on Till.Restock ensures result > 0")
    (key,) = [key for key in plan_of(made.specs).assumptions if key.startswith("lemma")]
    forged = with_records(made, lambda record: record._replace(run="", assumes=(key,)))
    assert verdicts(check(forged)) == {"a": "unknown"}


def test_an_expert_supplies_what_inference_does_not_find(monkeypatch):
    monkeypatch.setattr(InvariantSearch, "refute", lambda self, *goals: self.refuter.refute(*goals))
    dar = fixture_dar("specs/sale_right")
    rule = """rule r on Sale.Buy requires this.raised <= this.cap
        ensures forall s in created(Sale). s.raised <= s.cap"""
    loop = " loop on Sale.Buy over arg.purchases keeps forall s in created(Sale). s.raised {} this.cap"
    assert verdict(rule, dar) == verdict(rule + loop.format(">"), dar) == "bounded"
    made, _ = certify(rule + loop.format("<="), dar)
    assert check(replace(made, specs=()), rule, dar).status == "accepted"
    assert verdict(rule + loop.format("<="), fixture_dar("specs/sale_wrong")) == "violated"
