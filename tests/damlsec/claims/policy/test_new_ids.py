"""A power reads nothing through the id of a contract that the run itself has made."""

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify

SOURCE = r"""module M {
  template Permit { bank : Party, limit : Int } where {
    signatories [this.bank]; key @Party this.bank (\k -> [k]); };
  template Receipt { bank : Party, permit : ContractId Permit } where { signatories [this.bank]; };
  template Desk { bank : Party } where { signatories [this.bank];
    choice @nonConsuming Go { given : ContractId Permit, xs : [Int] } : ContractId Permit,
      controllers [this.bank] to do {
        forA_ arg.xs (\x -> create Permit { bank = this.bank, limit = 5 });
        found <- fetch_by_key @Permit this.bank;
        let id = %s;
        permit <- fetch id;
        assert (permit.limit == 5);
        create Receipt { bank = this.bank, permit = id };
        pure id };
  };
}"""
HEAD = "template every other signed by bank power on Desk.Go by bank makes any Permit, Receipt when "


@pytest.mark.parametrize(
    "condition",
    [
        "result is M:Permit",
        "(result as Permit).limit == 5",
        "fold((id, id is M:Permit) for x in [1] from (id, ok) = (result, False))._2",
        "fold(if (v as Permit).limit == 5 then arg.given else v for x in [1] from v = result) == arg.given",
        "forall r in created(Receipt). r.permit is M:Permit and r.permit.limit == 5",
    ],
)
def test_a_condition_on_a_stored_contract_is_not_met_by_a_new_one(condition):
    paths = [dar_of(SOURCE % id_, "2.3") for id_ in ("arg.given", "found._1")]
    found = [certify(HEAD + condition, path, ValuePlan)[1].status for path in paths]
    assert found == ["accepted", "violated"]
