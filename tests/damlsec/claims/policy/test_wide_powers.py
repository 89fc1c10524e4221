"""A wide power holds by the shape of the effects, and still holds a run to what it does say."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify

SOURCE = """
module M {
  template Coin { bank : Party, amount : Decimal } where { signatories [this.bank]; observers []; };
  template Slip { bank : Party, next : ContractId Slip } where { signatories [this.bank]; observers []; };
  template Note { bank : Party } where { signatories [this.bank]; observers []; };
  template Desk { bank : Party } where {
    signatories [this.bank];
    observers [];
    choice @nonConsuming Go
      { coins : [ContractId Coin], slips : [ContractId Slip], note : ContractId Note,
        first : ContractId Slip },
      controllers [this.bank] to do { BODY };
  };
}
"""
LINES = "asset Coin.amount issued by bank template every other signed by bank"
BURN, SLIPS = "forA_ arg.coins (\\c -> archive c)", "forA_ arg.slips (\\s -> archive s)"
CHAIN = "foldlA (\\id c -> do { slip <- fetch id; archive id; pure slip.next }) arg.first arg.coins"
ENDS = "ends (arg.note as Note) ends any Slip"


def required(body, effects):
    spec = f"{LINES} power on Desk.Go by this.bank {effects}"
    verification = certify(spec, dar_of(SOURCE.replace("BODY", body)), ValuePlan, only=("*.Go",))[1]
    return [each for each in verification.results if each.required]


@pytest.mark.parametrize(
    ("body", "effects"), [(BURN, "burns any Coin allows overdrafts"), (CHAIN, "ends any Slip")]
)
def test_it_needs_no_invariant(body, effects):
    results = required(body, effects)
    assert {each.verdict for each in results} == {"proved"}
    assert not any(each.invariants for each in results)


@pytest.mark.parametrize(
    ("body", "effects", "broken"),
    [
        (
            f"{BURN}; create Coin {{ bank = this.bank, amount = 1.0 }}",
            "burns any Coin allows overdrafts",
            "supply custody",
        ),
        (f"{SLIPS}; create Slip {{ bank = this.bank, next = arg.first }}", "ends any Slip", "consent"),
        (f"{SLIPS}; archive arg.note", ENDS, ""),
        (SLIPS, ENDS, "consent"),
        (f"{SLIPS}; archive arg.note", "ends (arg.note as Note)", "consent"),
        (
            f"{SLIPS}; archive arg.note",
            "ends (arg.note as Note) ends any Slip { next = arg.first }",
            "consent",
        ),
        ("archive (COERCE_CONTRACT_ID @Note @Slip arg.note)", ENDS, "consent"),
    ],
)
def test_it_permits_nothing_else(body, effects, broken):
    verdicts = {each.name: each.verdict for each in required(body, effects)}
    assert verdicts == {name: "violated" if name in broken else "proved" for name in verdicts}
