import pytest

from damlsec.errors import BadInput
from tests.support.fixtures import fixture_dar
from tests.support.specs import ValuePlan, certify, check, plan_of

RULES = """
role Holding { owner : Party, unit : Text, amount : Decimal }
rule no_gain on any choice of Holding
  ensures sum(h.amount for h in created(Holding)) <= sum(h.amount for h in consumed(Holding))
"""
BANK = 'bind Holding to Bank:Account { amount = balance, unit = "USD" }'


def status(binding, name):
    return certify(RULES + binding, fixture_dar(name), ValuePlan)[1]


def test_one_file_of_rules_serves_differently_named_packages():
    assert status(BANK, "bank/fixed").status == "accepted"
    assert status("bind Holding to Token { unit = this.currency }", "language/upgrade").status == "accepted"
    assert status("bind Holding to Token { unit = currency }", "misleading/set_amount").status == "violated"


def test_the_bindings_are_printed_in_full():
    notes = plan_of(RULES + BANK, fixture_dar("bank/fixed")).verifiers.notes
    assert notes == ('bind Holding to Bank:Account { amount = balance, owner = owner, unit = "USD" }',)


def test_an_unbound_role_and_an_uncovered_asset_are_incomplete():
    found = status("", "bank/fixed")
    assert found.status == "incomplete"
    assert [problem.partition(";")[0] for problem in found.problems] == [
        "the role Holding is not bound",
        "no role covers the asset Bank:Account.balance",
    ]


def test_a_decoy_binding_leaves_the_asset_uncovered():
    found = status('bind Holding to Bonus { amount = extra, unit = "" }', "misleading/empty_induction")
    assert found.problems[0].startswith("no role covers the asset Token:Token.amount")


def test_a_proof_under_another_binding_does_not_count():
    dar = fixture_dar("bank/fixed")
    rules = RULES + "rule seen on any choice of Holding ensures this.owner in stakeholders(this) "
    made, _ = certify(rules + BANK.replace("{", "{ owner = bank,"), dar)
    assert check(made, rules + BANK, dar).status == "incomplete"


@pytest.mark.parametrize(
    ("binding", "message"),
    [
        ("bind Holding to Account", "amount is not a field of Bank:Account of type Decimal"),
        (BANK.replace("balance", "bank"), "bank is not a field"),
        (BANK.replace("balance", '"0"'), "only a Text can be bound to a constant"),
        (BANK.replace("unit", "unitt"), "did you mean unit?"),
        (BANK.replace("Holding", "Holdings"), "did you mean Holding?"),
        (BANK + BANK.replace("USD", "EUR"), "already bound"),
    ],
)
def test_a_wrong_binding(binding, message):
    with pytest.raises(BadInput, match=message):
        plan_of(RULES + binding, fixture_dar("bank/fixed"))
