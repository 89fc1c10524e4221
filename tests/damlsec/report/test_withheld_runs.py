"""The run that is shown for a withheld power is the one that its words describe."""

import damlsec
from damlsec.report.text_claims import violations
from tests.support.fixtures import dar_of

CAUGHT = """module M {
  template Cash { bank : Party, owner : Party, amount : Decimal } where {
    ensure this.amount > 0.0; signatories [this.bank]; observers [this.owner];
    choice Give { next : Party }, controllers [this.owner] to create { this with owner = arg.next };
    choice Cut { part : Decimal }, controllers [this.owner] to do {
      create { this with amount = arg.part }; create { this with amount = this.amount - arg.part } };
  };
  template Entry { customs : Party, importer : Party, bank : Party, duty : Decimal } where {
    signatories [this.customs]; observers [this.importer];
    choice Clear { payment : ContractId Cash }, controllers [this.importer] to do {
      c <- fetch arg.payment;
      if c.bank == this.bank && c.owner == this.importer && c.amount == this.duty
        then do { exercise arg.payment Give { next = this.customs }; pure () } else pure ();
      create Cleared { customs = this.customs, importer = this.importer } };
  };
  template Cleared { customs : Party, importer : Party } where { signatories [this.customs]; };
}"""


def test_a_failed_payment_is_shown_by_a_run_that_moves_nothing():
    report = damlsec.certify(damlsec.load(dar_of(CAUGHT)), damlsec.Options(jobs=1, solvers=False)).report
    broken = [row for row in report.claims if row.harm]
    (shown,) = violations(broken)
    assert {row.name for row in broken} == {"custody", "consent"}
    assert "even if the payment fails" in shown.harm
    assert shown.name == "consent"
