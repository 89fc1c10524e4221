"""What a proof needs besides its steps, and what judging costs."""

from dataclasses import replace

import pytest

from certs.certificate import Counterexample
from damlsec.claims.specs.files import load_specs
from damlsec.engine.commands import scenarios
from damlsec.report.claims import claims_report
from damlsec.report.naming import Sources
from damlsec.verification.judging import verify
from damlsec.verification.plan import Plan
from tests.support.fixtures import dar_of, fixture, fixture_dar
from tests.support.specs import certify, check, plan_of, verdict, verdicts, with_records

MINT = """
module M {
  record V = { owner : Party };
  interface Permit where { viewtype V; };
  template Coin { bank : Party, owner : Party, amount : Decimal } where {
    ensure this.amount > 0.0;
    signatories [this.bank];
    observers [this.owner];
    choice Grow { permit : ContractId Permit }, controllers [this.owner] to do {
      fetch arg.permit;
      create { this with amount = this.amount + 1.0 }
    };
  };
}
"""
CONSERVED = {"kind": Plan, "conserve": ("M:Coin.amount",)}
SMALL = "invariant small on Small this.n < 5 rule r on Small.Read ensures result < 5"


def conserves(verification):
    return next(r for r in verification.results if r.name == "conserves" and r.entry.choice == "Grow")


def test_closing_an_interface_that_nothing_implements_is_incomplete():
    dar = dar_of(MINT)
    made, certified = certify("closed Permit", dar, **CONSERVED)
    for verification in (certified, check(made, "closed Permit", dar, **CONSERVED)):
        assert verification.status == "incomplete"
        assert "no package at hand implements M:Permit" in verification.problems[0]
        assert "implements M:Permit" in conserves(verification).reason.message


def test_an_invariant_that_nothing_meets_passes_no_built_in_claim():
    verification = certify("invariant none on Coin this.amount < 0.0", dar_of(MINT), **CONSERVED)[1]
    assert verification.status == "incomplete"
    assert conserves(verification).reason.kind == "no-witness"


@pytest.mark.parametrize(("generator", "kind"), [(None, "no-witness"), ("0.1.0", "stale")])
def test_a_proof_that_uses_an_invariant_needs_its_witness(generator, kind):
    dar = fixture_dar("proofs/assumed_away")
    made, verification = certify(SMALL, dar)
    assert verification.status == "accepted"
    bare = with_records(
        replace(made, generator=generator or made.generator), lambda row: row._replace(run="")
    )
    assert [r.reason.kind for r in check(bare, SMALL, dar).results if r.name == "r"] == [kind]


@pytest.mark.parametrize(
    "name",
    [
        "failing_view",
        "newer_ensure",
        "views_of_versions",
        "assumed_away",
        "active_observers",
        "scale_dropped",
    ],
)
def test_the_true_rules_beside_dropped_cases_are_proved(name):
    found = verdicts(certify(load_specs([fixture(f"proofs/{name}").spec]), fixture_dar(f"proofs/{name}"))[1])
    assert {verdict for rule, verdict in found.items() if rule.startswith("t_")} == {"proved"}


def test_a_contract_that_a_version_refuses_is_a_counterexample():
    rule = "rule r on Box.Take requires this.note is None succeeds"
    assert verdict(rule, fixture_dar("proofs/newer_ensure")) == "violated"


def test_a_version_that_is_named_by_id_hides_no_action_of_another():
    dar = fixture_dar("proofs/views_of_versions")
    older = plan_of("", dar).world.templates[1]
    name = f"#{older.package[:8]}:Coin:Coin"
    assert verdict(f"rule r on Agent.Double ensures null(consumed({name}))", dar) == "violated"
    role = f"role R {{ n : Int }} bind R to {name} rule r on Agent.Double ensures null(consumed(R))"
    assert verdict(role, dar) == "unknown"


def test_a_fixed_id_may_be_that_of_a_new_contract():
    rule = "param c : ContractId M:T rule r on Agent.Make ensures forall t in created(M:T). cid(t) /= c"
    assert verdict(rule, fixture_dar("proofs/failing_view"), params=(("c", "#1"),)) != "proved"


def test_check_replays_a_counterexample_once(monkeypatch):
    dar, stores = fixture_dar("bank/buggy"), []
    made = certify("", dar, kind=Plan)[0]
    original = scenarios.initial_store
    monkeypatch.setattr(scenarios, "initial_store", lambda *given: stores.append(given) or original(*given))
    plan = plan_of("", dar, made.specs, Plan)
    assert claims_report("check", plan, verify(plan, made), Sources(plan.world, {})).status == "violated"
    assert 0 < len(stores) <= sum(isinstance(record, Counterexample) for record in made.records)
