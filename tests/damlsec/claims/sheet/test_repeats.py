"""The sheet says "once" of a move only if those who act lose their places by it."""

import pytest

from damlsec.claims.policy.lines import PowerLine
from damlsec.claims.sheet.sheet import statements_of
from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, plan_of

SOURCE = """module M {
  template Token { issuer : Party, owner : Party, agent : Party, agents : [Party], amount : Decimal } where {
    signatories [this.issuer];
    choice Use { next : Party, flag : Bool }, controllers [this.agent] to pure (); };
}"""
POLICY = """asset M:Token.amount issued by issuer owned by owner
  template M:Token signed by issuer
  power on M:Token.Use by %s moves this to M:Token { owner = %s }"""
AGAIN = "once for each Token, old or new"


@pytest.mark.parametrize(
    ("actors", "settings", "often"),
    [
        ("this.agent", "arg.next, agent = this.issuer", "once"),
        ("this.agent", "arg.next, agent = any", AGAIN),
        ("this.agent", "arg.next, agent = if arg.flag then this.agent else this.issuer", AGAIN),
        ("this.owner, this.agent", "this.agent, agent = this.owner", AGAIN),
        (
            "anyone when exists c in controllers. c in this.agents",
            "arg.next, agents = [this.owner] ++ this.agents",
            AGAIN,
        ),
    ],
)
def test_a_changed_field_may_still_name_those_who_act(actors, settings, often):
    policy = plan_of(POLICY % (actors, settings), dar_of(SOURCE), kind=ValuePlan).policy
    (words,) = [e[0].words for line, e in statements_of(policy, ()).items() if isinstance(line, PowerLine)]
    assert f", {often}, at any time" in words
