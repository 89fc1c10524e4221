"""Every fixture gets the verdicts that its header expects, from `certify` and again from `check`."""

from dataclasses import replace

import pytest

from certs import certificate
from damlsec.claims.session import Session
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.prover import attempts
from damlsec.prover.attempts import Limits
from damlsec.prover.certification import make_certificate
from damlsec.verification.judging import verify
from damlsec.verification.plan import Plan, Request
from tests.support.corpus import corpus_path
from tests.support.fixtures import dar_of, fixture, fixture_dar, fixture_names
from tests.support.specs import texts, with_draft

ALONE = Limits(solvers=False)
NO_MINT = """
asset Token.amount issued by issuer owned by owner per currency
template Token signed by issuer
power on Token.Transfer by this.owner moves this to { owner = arg.newOwner }
power on Token.Split, Token.Tag by this.owner regroups
"""
GROUPS = ("cycles", "loops", "arithmetic", "language")


def plan_of(path, policy=None, **request):
    """Under a policy that is granted, which by default is the package's own draft."""
    specs = texts(policy) if policy else with_draft(path, only=request.get("only", ()))
    return Plan(Session(World(load_dar(path))), Request(specs=specs, **request), specs)


def verdicts(verification, claim, choice):
    return [r.verdict for r in verification.results if (r.name, str(r.entry)) == (claim, choice)]


@pytest.mark.parametrize("name", [name for group in GROUPS for name in fixture_names(group)])
def test_fixture(name):
    expected = fixture(name)
    policy = with_draft(fixture_dar(expected.policy))
    data, made = make_certificate(plan_of(fixture_dar(name), policy, conserve=expected.conserve), ALONE)
    checked = verify(plan_of(fixture_dar(name), policy, conserve=expected.conserve), certificate.read(data))
    for verification in (made, checked):
        for each in expected.expectations:
            assert each.verdict in verdicts(verification, each.claim, f"{each.template}.{each.choice}"), each
    assert checked.status == made.status
    if expected.status == "not-accepted":
        assert made.status != "accepted"
    else:
        assert expected.status in (None, made.status)


def test_a_cycle_is_named_with_its_invariant():
    made = make_certificate(plan_of(fixture_dar("cycles/three_way_split")), ALONE)[1]
    (row,) = [r for r in made.results if (r.name, r.entry.choice) == ("supply", "Divide")]
    assert row.cycles == ("Bank:Account.Divide",)
    assert any("rounds" in invariant for invariant in row.invariants)


def mints_past_every_search():
    return dar_of(fixture("misleading/mint_on_long_list").source.replace("> 40", "> 400"))


def test_a_run_is_sought_at_the_length_that_the_open_goal_points_to():
    path = fixture_dar("misleading/mint_on_long_list")
    data, _ = make_certificate(plan_of(path, NO_MINT), ALONE)
    checked = verify(plan_of(path, NO_MINT), certificate.read(data))
    assert verdicts(checked, "supply", "Token:Token.Tag") == ["violated"]


def test_what_only_a_long_list_breaks_is_bounded_and_never_proved():
    path = mints_past_every_search()
    data, made = make_certificate(plan_of(path, NO_MINT), ALONE)
    (row,) = [r for r in made.results if r.name == "supply" and r.verdict != "proved"]
    assert (row.verdict, made.status) == ("bounded", "incomplete")
    assert "up to 2 items" in row.reason.message
    assert verdicts(verify(plan_of(path, NO_MINT), certificate.read(data)), "supply", str(row.entry)) == [
        "unknown"
    ]


@pytest.fixture
def settled(monkeypatch):
    """The choices on which the prover does any work."""
    found, settle = set(), attempts.Attempt.settle

    def noting(attempt, runs):
        found.update([attempt.claim.entry.choice] * (attempt.goal is not True))
        return settle(attempt, runs)

    monkeypatch.setattr(attempts.Attempt, "settle", noting)
    return found


@pytest.mark.parametrize("name", ["loops/merge_right", "loops/merge_wrong", "misleading/mint_on_long_list"])
def test_nothing_is_tried_twice(name, settled):
    policy = NO_MINT if name.startswith("misleading") else None
    first, _ = make_certificate(plan_of(fixture_dar(name), policy), ALONE)
    assert settled
    settled.clear()
    assert make_certificate(plan_of(fixture_dar(name), policy), ALONE, reuse=[first])[0] == first
    assert not settled


def test_an_open_claim_is_tried_again_with_other_limits(settled):
    path = mints_past_every_search()
    first, _ = make_certificate(plan_of(path, NO_MINT), ALONE)
    settled.clear()
    make_certificate(plan_of(path, NO_MINT), replace(ALONE, bound=3), reuse=[first])
    assert settled


def test_proofs_survive_a_new_package_id(settled):
    source = fixture("honest/set_amount").source
    policy = with_draft(dar_of(source))
    first, _ = make_certificate(plan_of(dar_of(source), policy), ALONE)
    changed = dar_of(source.replace("this.amount - arg.part", "this.amount - arg.part - 1.0"))
    settled.clear()
    second, _ = make_certificate(plan_of(changed, policy), ALONE, reuse=[first])
    assert settled == {"Split"}
    assert second == make_certificate(plan_of(changed, policy), ALONE)[0]


@pytest.mark.parametrize("field", ["proof", "run"])
def test_a_bad_earlier_record_is_not_kept(field):
    path = fixture_dar("loops/merge_wrong")
    good, _ = make_certificate(plan_of(path), ALONE)
    content = certificate.read(good)
    spoil = {"proof": b"\x92\x90\x90", "run": '{"contracts": [], "commands": []}'}[field]
    records = tuple(
        (r._replace(**{field: spoil}) if getattr(r, field) else r).record()
        for r in map(certificate.Row.of, content.records)
    )
    bad = certificate.write(replace(content, records=records))
    assert bad != good
    assert make_certificate(plan_of(path), ALONE, reuse=[bad, b"not a certificate"])[0] == good


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("dar", "choice"),
    [
        ("daml-finance-holding-3.0.0", "*:Fungible.Split"),
        ("daml-finance-holding-3.0.0", "*:Fungible.Merge"),
        ("utility-registry-holding", "*:Holding.Holding_Split"),
        ("utility-registry-holding", "*:Holding.Holding_Merge"),
        ("splice-test-token", "*.TransferFactory_Transfer"),
        ("splice-amulet-0.1.14", "*.AmuletRules_MergeUnclaimedRewards"),
    ],
)
def test_real_splits_and_merges_conserve_for_any_length(dar, choice):
    made = make_certificate(plan_of(corpus_path(dar), only=(choice,)), ALONE)[1]
    rows = [r for r in made.results if r.name == "conserves"]
    assert rows
    assert all(r.verdict in ("proved", "conditional") and not r.trivial for r in rows)
    assert all(line.startswith("closed ") for r in rows for line in r.assumes)


LEAPFROG = r"""
module Game {
  record Pair = { x : Int, y : Int };
  template Game { player : Party } where {
    signatories [this.player];
    choice Play { moves : [Int] } : Int, controllers [this.player]
      to pure (100 / (foldl (\p move -> Pair { x = p.y, y = 10 - p.x }) (Pair { x = 3, y = 4 }) arg.moves).x);
  };
}"""


def test_z3_finds_an_invariant_that_needs_two_states_at_once():
    pytest.importorskip("z3")

    def row(limits):
        results = make_certificate(plan_of(dar_of(LEAPFROG), require=("no-div-zero",)), limits)[1].results
        return next(r for r in results if (r.name, r.entry.choice) == ("no-div-zero", "Play"))

    assert row(ALONE).verdict == "bounded"
    helped = row(Limits())
    assert helped.verdict == "proved"
    assert helped.invariants


def test_a_very_large_choice_gets_its_required_claims_only():
    head = "module M { template T { p : Party } where { signatories [this.p]; "
    path = dar_of(
        head + "choice Many {}, controllers [this.p] to do { " + "; ".join(["create this"] * 201) + " }; }; }"
    )

    def row(*require):
        results = make_certificate(plan_of(path, require=require), ALONE)[1].results
        return next(r for r in results if (r.name, r.entry.choice) == ("no-missing-authority", "Many"))

    assert (row().verdict, row().reason.kind) == ("unknown", "size")
    assert row("no-missing-authority").verdict == "proved"


def test_an_optional_claim_that_implies_an_open_one_gets_no_long_search(monkeypatch):
    searched, prove = set(), attempts.Attempt.prove

    def noting(attempt, assumed, steps):
        if steps >= attempts.OPTIONAL:
            searched.add(attempt.claim.name)
        return prove(attempt, assumed, steps)

    monkeypatch.setattr(attempts.Attempt, "prove", noting)
    made = make_certificate(plan_of(mints_past_every_search(), NO_MINT), ALONE)[1]
    assert {"supply", "no-inflation"} <= {r.name for r in made.results if r.verdict == "bounded"}
    assert "supply" in searched and "no-inflation" not in searched
