"""One change turns a sound choice into one that can be repeated, does nothing, or is open to anyone."""

import pytest

from tests.damlsec.detectors.test_value_and_authority import flagged
from tests.damlsec.drafting.scrambling import scrambled

SOUND = """module M {
  template Seat { holder : Party } where {
    signatories [this.holder];
    choice Offer { heir : Party }, controllers [this.holder] to
      create Handover { holder = this.holder, heir = arg.heir };
    choice Resign {}, controllers [this.holder] to pure ();
  };
  template Handover { holder : Party, heir : Party } where {
    signatories [this.holder];
    observers [this.heir];
    choice Take {}, controllers [this.heir] to create Seat { holder = this.heir };
  };
  template Order { shop : Party, client : Party, item : Text } where {
    signatories [this.shop];
    observers [this.client];
    choice Call {}, controllers [this.client] to
      create Delivery { shop = this.shop, client = this.client, item = this.item, place = "" };
  };
  template Gift { shop : Party, client : Party } where {
    signatories [this.shop];
    observers [this.client];
    choice Pick { item : Text }, controllers [this.client] to
      create Delivery { shop = this.shop, client = this.client, item = arg.item, place = "" };
    choice Refuse {}, controllers [this.client] to pure ();
  };
  template Delivery { shop : Party, client : Party, item : Text, place : Text } where {
    signatories [this.shop];
    observers [this.client];
  };
  template Club { chair : Party, members : List Party } where {
    signatories [this.chair];
    observers this.members;
    choice Admit { member : Party }, controllers [this.chair] to
      create { this with members = arg.member :: this.members };
    choice @nonConsuming Badge { bearer : Party }, controllers [this.chair] to
      create Pass { chair = this.chair, bearer = arg.bearer };
    choice @nonConsuming Propose { member : Party, text : Text }, controllers [arg.member] to do {
      assert (elem arg.member this.members);
      create Motion { chair = this.chair, member = arg.member, text = arg.text }
    };
    choice @nonConsuming Speak { guest : Party, pass : ContractId Pass }, controllers [arg.guest] to do {
      pass <- fetch arg.pass;
      assert (pass.bearer == arg.guest && pass.chair == this.chair);
      create Motion { chair = this.chair, member = arg.guest, text = "" }
    };
  };
  template Pass { chair : Party, bearer : Party } where {
    signatories [this.chair];
    observers [this.bearer];
  };
  template Motion { chair : Party, member : Party, text : Text } where {
    signatories [this.chair, this.member];
  };
}"""
MISTAKES = [
    *[
        (f"choice {name}", f"choice @nonConsuming {name}", name)
        for name in ("Offer", "Resign", "Call", "Pick")
    ],
    ("{ heir : Party }, controllers [this.holder]", "{ heir : Party }, controllers [arg.heir]", "Offer"),
    ("{ member : Party }, controllers [this.chair]", "{ member : Party }, controllers [arg.member]", "Admit"),
    ("{ bearer : Party }, controllers [this.chair]", "{ bearer : Party }, controllers [arg.bearer]", "Badge"),
]


def test_the_sound_package_is_quiet():
    assert flagged(SOUND) == set()


@pytest.mark.parametrize(("old", "new", "choice"), MISTAKES)
def test_a_mistake_is_flagged_whatever_the_names(old, new, choice):
    wrong = SOUND.replace(old, new)
    assert [each.rpartition(".")[2] for each in flagged(wrong)] == [choice]
    assert len(flagged(scrambled(wrong))) == 1
