import csv

import pytest

from certs.terms import lt
from damlsec.drafting.assets.guess import guess_assets
from damlsec.drafting.harms import harmful_run
from damlsec.drafting.session import GuessingSession
from damlsec.engine.commands.scenarios import replay
from damlsec.lf.world import World
from tests.damlsec.drafting.faults import FAULTS, NAMED_FAULTS
from tests.damlsec.drafting.scrambling import scrambled
from tests.support.corpus import corpus_dar
from tests.support.fixtures import FIXTURES, dar_of, fixture, fixture_dar, fixture_names
from tests.support.specs import draft_of, session_of

with (FIXTURES / "twins" / "pairs.tsv").open(encoding="utf-8") as listing:
    # Only the author knows that a harm of intent is one, and a token that anyone can forge needs no run.
    TWINS = {
        row["name"]: row["choice"]
        for row in csv.DictReader(listing, delimiter="\t")
        if row["harm"] != "intent" and "." in row["choice"]
    }
HONEST = [
    *[name for name in fixture_names("twins") if name.endswith("_right")],
    *[name for name in fixture_names("honest") if name != "honest/bookkeeping"],
    *fixture_names("designs"),
    *fixture_names("patterns"),
]


def harms_in(session, **options):
    assets = guess_assets(session)
    found = {
        entry: harmful_run(session, assets, entry, solvers=False, **options) for entry in session.entries
    }
    return {str(entry): harm for entry, harm in found.items() if harm}


def harms(source, **options):
    return harms_in(session_of(dar_of(source)), **options)


@pytest.mark.parametrize("name", TWINS)
def test_a_harmful_twin_has_a_run_of_its_faulty_choice(name):
    session = session_of(dar_of(fixture(f"twins/{name}_wrong").source))
    found = harms_in(session)
    assert list(found) == [TWINS[name]]
    run = replay(session.program, found[TWINS[name]].scenario)[-1]
    assert (str(run.entry), run.success) == (TWINS[name], True)


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_design_has_none_whatever_its_names(name):
    source = fixture(name).source
    assert harms(source) == {}
    assert harms(scrambled(source)) == {}


@pytest.mark.parametrize(("design", "right", "wrong", "choice"), FAULTS)
def test_a_mistake_in_an_honest_design_has_a_run(design, right, wrong, choice):
    source = fixture(f"patterns/{design}").source
    assert right in source
    assert choice in {entry.rpartition(".")[2] for entry in harms(source.replace(right, wrong, 1))}


@pytest.mark.parametrize(("design", "right", "wrong", "choice", "words"), NAMED_FAULTS)
def test_a_mistake_is_named_for_what_it_is(design, right, wrong, choice, words):
    source = fixture(f"patterns/{design}").source
    assert right in source
    ((entry, harm),) = harms(source.replace(right, wrong, 1)).items()
    assert entry.endswith(f".{choice}")
    assert words in harm.words


def test_a_holding_may_not_grow_by_its_own_rate_at_will():
    source = """module M {
      template Note { issuer : Party, owner : Party, amount : Decimal, rate : Decimal, paid : Bool } where {
        signatories [this.issuer];
        observers [this.owner];
        choice Give { next : Party }, controllers [this.owner] to create { this with owner = arg.next };
        choice Accrue {}, controllers [this.owner] to do {
          assert (not this.paid);
          create { this with amount = this.amount + this.amount * this.rate%s }
        };
      };
    }"""
    assert harms(source % ", paid = True") == {}
    assert list(harms(source % "")) == ["M:Note.Accrue"]


def test_a_proof_of_funds_is_no_skipped_payment():
    paid = "c.amount == this.price);\n      exercise arg.cash Give { receiver = this.venue };"
    source = fixture("patterns/settled_bills").source
    assert paid in source
    assert harms(source.replace(paid, "c.amount >= this.price);")) == {}


NAMES = """module M {
  template Name { registrar : Party, owner : Party, label : Text } where {
    signatories [this.registrar];
    observers [this.owner];
    %s
    choice Assign { receiver : Party }, controllers [this.owner] to create { this with owner = arg.receiver };
  };
  template Desk { registrar : Party } where {
    signatories [this.registrar];
    choice @nonConsuming Register { owner : Party, label : Text }, controllers [arg.owner] to
      create Name { registrar = this.registrar, owner = arg.owner, label = arg.label };
  };
}"""


def test_anyone_may_register_a_title_only_if_a_key_keeps_it_unique():
    key = r"key @(Party, Text) (this.registrar, this.label) (\k -> [k._1]);"
    assert harms_in(session_of(dar_of(NAMES % key, "1.15"))) == {}
    assert list(harms_in(session_of(dar_of(NAMES % "", "1.15")))) == ["M:Desk.Register"]


def test_an_owner_may_not_raise_a_second_amount():
    source = fixture("twins/decoy_number_in_token_wrong").source
    assert harms(source) == {}
    assert list(harms(source.replace("usdPrice", "faceValue").replace("points", "amount"))) == [
        "Token:Token.Refresh"
    ]


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("overdraft_erased", "supply"),
        ("stranger_freezes", "custody"),
        ("stranger_pauses_registry", "consent"),
    ],
)
def test_a_waiver_lifts_its_own_claim_alone(name, claim):
    source = fixture(f"twins/{name}_wrong").source
    assert [harm.claim for harm in harms(source, allowed=lambda each, _: each != claim).values()] == [claim]
    assert harms(source, allowed=lambda each, _: each == claim) == {}


def test_a_waiver_with_a_condition_leaves_the_other_runs():
    def is_small(_, summary):
        return lt(summary.argument["amount"].units, 1000 * 10**10)

    (harm,) = harms(fixture("twins/custodian_mints_for_central_bank_wrong").source, allowed=is_small).values()
    assert float(harm.scenario["commands"][-1]["argument"]["amount"]) >= 1000


@pytest.mark.corpus
@pytest.mark.parametrize("prefix", ["quickstart", "erc20-canton", "vesting-lite", "splice-test-token-v1"])
def test_honest_real_code_has_none(prefix):
    assert harms_in(GuessingSession(World(corpus_dar(prefix)))) == {}


@pytest.mark.corpus
def test_a_settlement_for_more_than_its_escrow_is_a_harm():
    found = harms_in(GuessingSession(World(corpus_dar("stablecoin-escrow"))))
    assert list(found) == ["StablecoinEscrow:DisputedEscrow.ResolveDispute"]


def test_a_run_that_breaks_the_authors_invariant_is_no_harm():
    path, spec = fixture_dar("misleading/empty_induction"), fixture("misleading/empty_induction").spec
    signed = "assert (bonus.owner == this.issuer); create"
    source = fixture("misleading/empty_induction").source.replace(
        "create { this with amount = this.amount + b", signed + " { this with amount = this.amount + b"
    )
    for package, withheld in ((path, 1), (dar_of(source), 0)):
        assert len(draft_of(package, spec.read_text("utf-8")).withheld) == withheld
