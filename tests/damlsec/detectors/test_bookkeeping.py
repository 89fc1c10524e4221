"""One change makes a sound package lose track of an id, a stock or a sum, or trust a proposer's code."""

import pytest

from damlsec.detectors.analysis import analyze
from damlsec.detectors.findings import Options
from tests.damlsec.detectors.test_analysis import plan_of
from tests.damlsec.drafting.scrambling import scrambled
from tests.support.fixtures import dar_of

DIARY = """module M {
  template Diary { owner : Party, line : Text } where {
    signatories [this.owner];
    choice Write { line : Text } : ContractId Diary, controllers [this.owner] to
      create { this with line = arg.line };
  };
  template Desk { owner : Party } where {
    signatories [this.owner];
    choice Start {} : ContractId Diary, controllers [this.owner] to do {
      first <- create Diary { owner = this.owner, line = "" };
      second <- exercise first Write { line = "hello" };
      pure second
    };
  };
  template Pen { owner : Party, diary : ContractId Diary } where {
    signatories [this.owner];
    choice @nonConsuming Jot {}, controllers [this.owner] to do {
      next <- exercise this.diary Write { line = "more" };
      archive self; create { this with diary = next }
    };
  };
}"""
HALL = """module M {
  template Hall { owner : Party, agent : Party, quantity : Int64 } where {
    signatories [this.owner];
    observers [this.agent];
    choice @nonConsuming Book { guest : Party, seats : Int64 }, controllers [this.agent] to do {
      assert (0 < arg.seats && arg.seats <= this.quantity);
      archive self; create { this with quantity = this.quantity - arg.seats };
      create Booking { owner = this.owner, guest = arg.guest, seats = arg.seats }
    };
  };
  template Booking { owner : Party, guest : Party, seats : Int64 } where {
    signatories [this.owner];
    observers [this.guest];
  };
}"""
STORE = """module M {
  template Store { keeper : Party, bought : Int64, shelved : Int64, gone : Int64 } where {
    signatories [this.keeper];
    choice Sell {}, controllers [this.keeper] to do {
      assert (this.shelved + this.gone == this.bought);
      create { this with shelved = this.shelved - 1, gone = this.gone + 1 }
    };
    choice Clear {}, controllers [this.keeper] to
      create { this with shelved = 0, gone = this.gone + this.shelved };
  };
}"""
PROPOSAL = """module M {
  record JobView = { client : Party };
  interface Job where {
    viewtype JobView;
    method work : Update ();
    choice Work {} : (), controllers [(view this).client] to this.work;
  };
  template Proposal { author : Party, board : Party, job : ContractId Job } where {
    signatories [this.author, this.board];
    choice Adopt {}, controllers [this.board] to exercise this.job Work {};
  };
}"""
PURSE = """module M {
  template Purse { bank : Party, owner : Party, amount : Decimal } where {
    signatories [this.bank, this.owner];
    choice Credit { sum : Decimal }, controllers [this.bank] to do {
      assert (arg.sum > 0.0);
      create { this with amount = this.amount + arg.sum }
    };
    choice Give { heir : Party }, controllers [this.owner, arg.heir] to create { this with owner = arg.heir };
  };
}"""
PLAN = """module M {
  record Fee = { sum : Decimal };
  template Plan { shop : Party, client : Party, fee : Optional Fee } where {
    signatories [this.shop, this.client];
    choice Reprice { fee : Optional Fee }, controllers [this.shop, this.client] to
      create { this with fee = arg.fee };
  };
}"""
MISTAKES = [
    (PLAN, "controllers [this.shop, this.client]", "controllers [this.shop]", "unchecked-terms", "Reprice"),
    (DIARY, "pure second", "pure first", "dangling-id", "Start"),
    (DIARY, "archive self; create { this with diary = next }", "pure ()", "dangling-id", "Jot"),
    (
        HALL,
        "archive self; create { this with quantity = this.quantity - arg.seats };",
        "",
        "consumption",
        "Book",
    ),
    (STORE, ", gone = this.gone + this.shelved", "", "guard-gap", "Clear"),
    (PROPOSAL, "this.author, this.board]", "this.author]; observers [this.board]", "forgeable", "Adopt"),
    (PURSE, "assert (arg.sum > 0.0);", "", "sign", "Credit"),
]


def flagged(source, detector):
    findings = analyze(plan_of(dar_of(source)), Options(enable=(detector,), solvers=False)).findings
    return {finding.entry.choice for finding in findings if finding.severity != "note"}


@pytest.mark.parametrize(
    ("sound", "old", "new", "detector", "choice"), MISTAKES, ids=[m[-1] for m in MISTAKES]
)
def test_a_mistake_is_flagged_until_it_is_fixed(sound, old, new, detector, choice):
    assert choice not in flagged(sound, detector)
    assert choice in flagged(sound.replace(old, new), detector)


@pytest.mark.parametrize("mistake", [m for m in MISTAKES if m[0] != HALL], ids=lambda m: m[-1])
def test_names_play_no_part(mistake):
    """Only a name tells a stock from a limit for each run."""
    sound, old, new, detector, _ = mistake
    assert len(flagged(scrambled(sound.replace(old, new)), detector)) > len(
        flagged(scrambled(sound), detector)
    )


def test_a_negative_number_beside_the_amount_is_not_blamed_for_a_taking():
    source = """module M {
      template Coin { bank : Party, owner : Party, agent : Party, amount : Decimal, terms : Terms } where {
        signatories [this.bank];
        observers [this.owner, this.agent];
        choice Give { heir : Party }, controllers [this.owner] to create { this with owner = arg.heir };
        choice Move { heir : Party, terms : Terms }, controllers [this.agent] to
          create { this with owner = arg.heir, terms = arg.terms };
      };
      record Terms = { rate : Decimal };
    }"""
    findings = analyze(plan_of(dar_of(source)), Options(enable=("sign",), solvers=False)).findings
    assert [finding.message for finding in findings if finding.severity == "error"] == []
