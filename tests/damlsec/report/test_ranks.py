"""Bugs of one severity are told by who must act, and then by the value at stake."""

from dataclasses import replace

import damlsec
from damlsec.report.ranks import rank
from tests.support.fixtures import dar_of

SOURCE = """
module M {
  template Token { issuer : Party, owner : Party, amount : Decimal } where {
    ensure this.amount > 0.0;
    signatories [this.issuer];
    observers [this.owner];
    choice Give { to_ : Party }, controllers [this.owner] to create { this with owner = arg.to_ };
    choice Crumble {}, controllers [this.owner] to create { this with amount = this.amount + 0.0000000001 };
    choice Inflate {}, controllers [this.owner] to create { this with amount = this.amount + 5.0 };
  };
  template Diary { author : Party } where {
    signatories [this.author];
    choice Burn {}, controllers [this.author] to pure ();
  };
}
"""
CHOICES = {"Token.Inflate": "supply", "Token.Give": "holdings", "Token.Crumble": "dust", "Diary.Burn": "none"}


def findings(folder):
    rules = [f"rule never_{n} on M:{choice}\n  ensures False\n" for n, choice in enumerate(CHOICES)]
    (folder / "a.spec").write_text("".join(rules))
    options = damlsec.Options(jobs=1, specs=[folder / "a.spec"], detectors=["overflow"])
    return damlsec.analyze(damlsec.load(dar_of(SOURCE)), options).findings


def test_the_value_at_stake_orders_findings(tmp_path):
    found = [(row.subject.removeprefix("M:"), row.at_stake) for row in findings(tmp_path)]
    assert found == list(CHOICES.items())


def test_who_must_act_comes_before_the_value_and_giving_up_puts_nothing_back(tmp_path):
    gravest, *_, slightest = findings(tmp_path)
    approved = replace(gravest, history=replace(gravest.history, who="approval"))
    misconfigured = replace(gravest, history=replace(gravest.history, who="misconfiguration"))
    assert rank(slightest) < rank(approved) < rank(misconfigured) < rank(replace(gravest, severity="warning"))
    assert rank(replace(gravest, history=None, no_history="gave up")) == rank(gravest)
