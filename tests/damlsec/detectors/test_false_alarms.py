"""Harmless code is quiet or a note, and the same code with the harm put in is not."""

import pytest

from damlsec.detectors.analysis import analyze
from damlsec.detectors.findings import Options
from tests.damlsec.detectors.test_analysis import plan_of
from tests.support.fixtures import dar_of

BOARD = """module M {
  template Vote { board : Party, voter : Party, until : Time } where {
    signatories [this.board, this.voter];
  };
  template Passed { board : Party } where { signatories [this.board]; };
  template Board { board : Party, clerk : Party, threshold : Int } where {
    ensure this.threshold > 0;
    signatories [this.board];
    choice @nonConsuming Pass { votes : [ContractId Vote] }, controllers [this.clerk] to do {
      now <- get_time;
      votes <- forA arg.votes (\\id -> do { vote <- fetch id; archive id; pure vote });
      let valid = filter (\\vote -> vote.until > now) votes;
      assert (all (\\vote -> vote.board == this.board) valid);
      assert (all (\\a -> length (filter (\\b -> a.voter == b.voter) valid) == 1) valid);
      assert (length valid >= this.threshold);
      create (Passed { board = this.board })
    };
  };
}"""
BATCHES = """module M {
  template Vote { board : Party } where { signatories [this.board]; };
  template Board { board : Party, clerk : Party } where {
    signatories [this.board];
    choice @nonConsuming Tidy { groups : [[ContractId Vote]] }, controllers [this.clerk] to
      forA_ arg.groups (\\ids -> do {
        assert (all (\\a -> length (filter (\\b -> a == b) ids) == 1) ids);
        assert (length ids >= 2);
        forA_ ids (\\id -> fetch id)
      });
  };
}"""
WRAPPER = """module M {
  template Entry { provider : Party, member : Party } where { signatories [this.provider, this.member]; };
  template Club { provider : Party, member : Party } where {
    signatories [this.provider];
    choice @nonConsuming Enter { user : Party }, controllers [arg.user] to do {
      assert (arg.user == this.member);
      create (Entry { provider = this.provider, member = arg.user })
    };
  };
  template Rules { provider : Party, host : Party } where {
    signatories [this.host];
    choice @nonConsuming Use { club : ContractId Club, user : Party }, controllers [arg.user]
      to exercise arg.club Enter { user = arg.user };
  };
}"""
AGENT = """module M {
  template Deal { sender : Party, receiver : Party } where { signatories [this.sender, this.receiver]; };
  template Offer { sender : Party, receiver : Party } where {
    signatories [this.sender];
    choice Accept {}, controllers [this.receiver]
      to create (Deal { sender = this.sender, receiver = this.receiver });
  };
  template Agency { user : Party, agent : Party } where {
    signatories [this.user];
    choice @nonConsuming Send { to_ : Party }, controllers [this.user]
      to create (Offer { sender = this.user, receiver = arg.to_ });
    choice @nonConsuming Take { offer : ContractId Offer }, controllers [this.agent]
      to exercise arg.offer Accept {};
  };
}"""
COMMAND = """module M {
  template Counter { bank : Party, next : Int } where { signatories [this.bank]; };
  template Sent { bank : Party, amount : Decimal } where { signatories [this.bank]; };
  template Command { bank : Party, sender : Party, amount : Decimal } where {
    signatories [this.bank, this.sender];
    choice Send { counter : ContractId Counter }, controllers [this.bank] to do {
      old <- fetch arg.counter;
      archive arg.counter;
      create { old with next = old.next + 1 };
      if this.amount > 0.0
        then do { create (Sent { bank = this.bank, amount = this.amount }); pure () }
        else pure ()
    };
  };
  template Rules { bank : Party } where {
    signatories [this.bank];
    choice @nonConsuming Order { sender : Party, amount : Decimal }, controllers [arg.sender]
      to create (Command { bank = this.bank, sender = arg.sender, amount = arg.amount });
  };
}"""
CONSENT = """module M {
  template Rule { admin : Party } where { signatories [this.admin]; };
  template Receipt { receiver : Party } where { signatories [this.receiver]; };
  template Consent { admin : Party, receiver : Party } where {
    signatories [this.receiver];
    choice @nonConsuming Show { actor : Party, expected : Party }, controllers [arg.actor]
      to assert (arg.expected == this.admin);
    choice @nonConsuming Send { sender : Party, rule : ContractId Rule }, controllers [arg.sender] to do {
      rule <- fetch arg.rule;
      assert (rule.admin == this.admin);
      create (Receipt { receiver = this.receiver })
    };
  };
}"""
TWO_INPUTS = """module M {
  template Quote { desk : Party, market : Text } where { signatories [this.desk]; };
  template Permit { desk : Party, region : Text } where { signatories [this.desk]; };
  template Trade { desk : Party, user : Party } where { signatories [this.desk, this.user]; };
  template Desk { desk : Party, user : Party, market : Text, region : Text } where {
    signatories [this.desk];
    choice Deal { quote : ContractId Quote, permit : ContractId Permit }, controllers [this.user] to do {
      quote <- fetch arg.quote;
      permit <- fetch arg.permit;
      assert (quote.desk == this.desk && permit.desk == this.desk);
      create (Trade { desk = this.desk, user = this.user })
    };
  };
}"""
OPERATIONS = """module M {
  template Pass { host : Party, holder : Party } where { signatories [this.host]; };
  template Used { host : Party } where { signatories [this.host]; };
  variant Step = Renew : ContractId Pass | Visit : ContractId Pass;
  template Gate { host : Party, user : Party } where {
    signatories [this.host];
    choice @nonConsuming Run { steps : [Step] }, controllers [this.user] to
      forA_ arg.steps (\\step -> case step of
          Renew id -> do {
            pass <- fetch id;
            assert (pass.host == this.host);
            create (Used { host = this.host })
          }
        | Visit id -> do {
            pass <- fetch id;
            assert (pass.host == this.host && pass.holder == this.user);
            create (Used { host = this.host })
          });
  };
}"""
CASES = {
    "a vote that is filtered out": (
        "duplicate",
        BOARD,
        [],
        "a.voter == b.voter) valid) == 1",
        "True) valid) > 0",
    ),
    "a repeat between batches": ("duplicate", BATCHES, [], "ids) == 1", "ids) >= 1"),
    "no authority lent": ("unbound-input", WRAPPER, ["note"], "{ user = arg.user }", "{ user = this.host }"),
    "a command that is never sent": ("sign", COMMAND, ["note"], "this.amount > 0.0", "this.amount /= 0.0"),
    "a signed rule vouches": ("forgeable", CONSENT, ["note"], "assert (rule.admin == this.admin);", ""),
}


def findings(detector, source):
    analysis = analyze(plan_of(dar_of(source)), Options(enable=(detector,), solvers=False))
    assert [choice for choice in analysis.choices if choice.status == "incomplete"] == []
    return analysis.findings


@pytest.mark.parametrize(("detector", "source", "expected", "old", "new"), CASES.values(), ids=CASES)
def test_only_the_harm_raises_an_alarm(detector, source, expected, old, new):
    assert [finding.severity for finding in findings(detector, source)] == expected
    assert {finding.severity for finding in findings(detector, source.replace(old, new))} - {"note"}


def test_a_party_whose_authority_is_lent_may_have_another_role():
    assert [finding.message for finding in findings("unbound-input", AGENT)] == []


def test_each_input_has_its_own_finding_and_keeps_its_id():
    both = {finding.property: finding.id for finding in findings("unbound-input", TWO_INPUTS)}
    assert set(both) == {"arg.quote.market == this.market", "arg.permit.region == this.region"}
    half_fixed = TWO_INPUTS.replace("assert (", "assert (quote.market == this.market && ")
    assert [f.id for f in findings("unbound-input", half_fixed)] == [both["arg.permit.region == this.region"]]


def test_the_separate_operations_of_a_batch_need_not_agree():
    assert [finding.message for finding in findings("unbound-input", OPERATIONS)] == []
