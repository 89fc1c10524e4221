"""The shipped rules, on a token whose view shows an admin who need not have signed."""

import pytest

from damlsec.claims.specs.files import load_specs
from tests.support.fixtures import dar_of
from tests.support.specs import certify, verdicts

TOKEN = """
module Splice.Api.Token.HoldingV1 {
  record InstrumentId = { admin : Party, id : Text };
  record HoldingView = { owner : Party, instrumentId : InstrumentId, amount : Decimal };
  interface Holding where { viewtype HoldingView; };
}
module Splice.Api.Token.TransferInstructionV1 {
  record Transfer = {
    sender : Party, receiver : Party, amount : Decimal, instrumentId : InstrumentId, executeBefore : Time,
    input : ContractId Holding
  };
  variant Output = TransferInstructionResult_Completed : () | TransferInstructionResult_Failed : ();
  record Result = { output : Output };
  record FactoryView = { admin : Party };
  interface TransferFactory where {
    viewtype FactoryView;
    method move : Transfer -> Update ();
    choice @nonConsuming TransferFactory_Transfer { transfer : Transfer } : Result,
      controllers [arg.transfer.sender] to do {
        this.move arg.transfer;
        pure (Result { output = TransferInstructionResult_Completed () })
      };
  };
}
module Token {
  template Coin { admin : Party, owner : Party, amount : Decimal } where {
    ensure this.amount > 0.0;
    signatories [this.admin];
    implements Holding { view = SHOWN; };
  };
  template Input { admin : Party, owner : Party, amount : Decimal } where {
    ensure this.amount > 0.0;
    signatories SIGNERS;
    implements Holding { view = SHOWN; };
  };
  template Factory { admin : Party } where {
    signatories [this.admin];
    implements TransferFactory {
      view = FactoryView { admin = this.admin };
      method move = \\transfer -> do {
        let id = (coerceId transfer.input : ContractId Input);
        old <- fetch id;
        assert (old.admin == this.admin);
        archive id;
        create Coin { admin = this.admin, owner = transfer.receiver, amount = old.amount };
        pure ()
      };
    };
  };
}
""".replace(
    "SHOWN",
    'HoldingView { owner = this.owner, instrumentId = InstrumentId { admin = this.admin, id = "X" }, '
    "amount = this.amount }",
)


@pytest.mark.parametrize(
    ("signers", "verdict"), [("[this.owner]", "violated"), ("[this.admin, this.owner]", "proved")]
)
def test_a_holding_counts_only_if_its_admin_has_signed(signers, verdict):
    verification = certify(load_specs(["token-standard.spec"]), dar_of(TOKEN.replace("SIGNERS", signers)))[1]
    assert verdicts(verification)["transfer_does_not_inflate"] == verdict
