"""What the drafter writes: narrow lines, the same in any order, and wide ones where something goes wrong."""

import pytest

from damlsec.drafting.draft import draft_policy
from damlsec.drafting.powers import guards, holdings
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.parallel.mapping import here
from damlsec.verification.plan import Request
from tests.support.fixtures import dar_of, fixture_dar
from tests.support.specs import ValuePlan, certify

TOKEN = """
module M {
  template Token { issuer : Party, owner : Party, memo : Text, amount : Decimal } where {
    ensure this.amount > 0.0;
    signatories [this.issuer];
    observers [this.owner];
    choice Transfer { newOwner : Party }, controllers [this.owner]
      to create { this with owner = arg.newOwner };
    choice Split { part : Decimal }, controllers [this.owner] to do {
      create { this with amount = arg.part };
      create { this with amount = this.amount - arg.part }
    };
    choice Give_up {}, controllers [this.issuer] to pure ();
  };
  template Desk { issuer : Party, open : Bool, one : ContractId Token, other : ContractId Token } where {
    signatories [this.issuer];
    observers [];
    choice @nonConsuming Pay { payer : Party, payee : Party, part : Decimal, inputs : [ContractId Token] },
      controllers [arg.payer] to do {
      amounts <- forA arg.inputs (\\id -> do {
        token <- fetch id;
        assert (token.issuer == this.issuer && token.owner == arg.payer);
        archive id;
        pure token.amount
      });
      create Token { issuer = this.issuer, owner = arg.payee, memo = "paid", amount = arg.part };
      create Token { issuer = this.issuer, owner = arg.payer, memo = "", amount = sum amounts - arg.part }
    };
    choice @nonConsuming Drop {}, controllers [this.issuer]
      to archive (if this.open then this.one else this.other);
  };
}
"""


def lines(path, mapper=here):
    plan = GuessingPlan(GuessingSession(World(load_dar(path))), Request())
    return draft_policy(plan, mapper, solvers=False).lines


def clauses(drafted, choice):
    (line,) = [each for each in drafted if f".{choice} by " in each.partition("\n")[0]]
    return [each.strip() for each in line.splitlines()[1:]]


def status(drafted, path):
    return certify("\n".join(drafted), path, ValuePlan)[1].status


@pytest.fixture(scope="module")
def token():
    return lines(dar_of(TOKEN))


def test_the_draft_is_proved(token):
    assert status(token, dar_of(TOKEN)) == "accepted"


def test_a_payment_from_many_inputs_mints_nothing(token):
    effects = [each for each in clauses(token, "Pay") if not each.startswith(("when", "--"))]
    assert [each.split()[0] for each in effects] == ["regroups", "moves", "moves"]
    assert effects[1].endswith("for input in arg.inputs")
    assert effects[2].startswith("moves arg.part of M:Token {")


def test_a_guard_in_a_loop_is_said_of_every_item(token):
    assert "when forall input in arg.inputs. input.owner == arg.payer" in clauses(token, "Pay")


def test_an_id_that_a_condition_picks_is_named(token):
    assert "burns (if this.open then this.one else this.other)" in clauses(token, "Drop")


def test_a_choice_that_only_archives_must_go_on_doing_so(token):
    assert clauses(token, "Give_up") == ["burns this"]


def test_a_map_of_balances_is_spoken_of_by_key():
    found = clauses(lines(fixture_dar("designs/erc20_map")), "Send")
    assert "when arg.sender in this.balances" in found
    assert found[-1] == (
        "moves arg.part of this { balances.key = arg.sender } to this { balances.key = arg.receiver }"
    )


def test_a_loop_over_the_keys_of_a_new_map_has_exact_amounts():
    found = clauses(lines(fixture_dar("loops/map_insert_right")), "Pay")
    assert found[-3:-1] == [
        "when sum(payment.amount for payment in arg.payments) == this.amount",
        "burns this",
    ]
    assert found[-1].startswith("mints sum(payment2.amount for payment2 in arg.payments if payment2.receiver")
    assert found[-1].endswith("item(arg.payments, i).receiver /= payment.receiver)")


def test_conditions_about_lists_stay_beside_the_effects_of_a_recursion():
    path = fixture_dar("bugs/batch_legs_right")
    drafted = lines(path)
    assert sum("exists authorization" in each for each in clauses(drafted, "SettleBatch")) == 2
    assert status(drafted, path) == "accepted"


def test_the_order_of_the_work_does_not_matter(token):
    def backwards(plan, work, tasks, title):
        return [work(plan, task) for task in reversed(tasks)][::-1]

    assert lines(dar_of(TOKEN), backwards) == token


def _fail(*_):
    raise ValueError("a fault of the drafter's")


def test_a_fault_in_the_effects_costs_only_their_precision(monkeypatch):
    monkeypatch.setattr(holdings.Holdings, "bounded_stages", _fail)
    drafted = lines(dar_of(TOKEN))
    assert "when forall input in arg.inputs. input.owner == arg.payer" in clauses(drafted, "Pay")
    assert "mints any M:Token" in clauses(drafted, "Pay")
    assert status(drafted, dar_of(TOKEN)) == "accepted"


def test_any_other_fault_gives_the_widest_power(monkeypatch):
    monkeypatch.setattr(guards.Conditions, "candidates", _fail)
    drafted = lines(dar_of(TOKEN))
    assert clauses(drafted, "Pay") == ["burns any M:Token", "mints any M:Token", "allows overdrafts"]
    assert status(drafted, dar_of(TOKEN)) == "accepted"
