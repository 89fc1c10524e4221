"""Certifying and checking specs that are given as text."""

from dataclasses import replace
from functools import cache

from certs import certificate
from certs.certificate import SpecText
from damlsec.drafting.session import GuessingSession
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.prover.attempts import Limits
from damlsec.prover.certification import make_certificate
from damlsec.verification.judging import verify
from damlsec.verification.plan import Plan, Request
from tests.support.fixtures import dar_of

SHOP = """
module Shop {
  record Line = { item : Text, price : Decimal, count : Int };
  variant Terms = Cash : () | Credit : Int;
  enum Size = Small | Large;
  record NoteView = { holder : Party, worth : Decimal };

  interface Note where {
    viewtype NoteView;
    method cash : () -> Update ();
    choice Redeem {} : (), controllers [(view this).holder] to this.cash ();
  };

  template Receipt { shop : Party, buyer : Party, amount : Decimal } where {
    ensure this.amount > 0.0;
    signatories [this.shop];
    observers [this.buyer];
    implements Note {
      view = NoteView { holder = this.buyer, worth = this.amount };
      method cash = \\u -> pure ();
    };
  };

  template Till {
    shop : Party, staff : [Party], takings : Decimal, stock : GenMap Text Int, closes : Optional Time,
    terms : Terms, size : Size
  } where {
    ensure this.takings >= 0.0;
    signatories [this.shop];
    observers this.staff;

    choice Sell { buyer : Party, lines : [Line] } : ContractId Till, controllers [arg.buyer] to do {
      now <- getTime;
      assert (case this.closes of None -> True | Some t -> now < t);
      total <- foldlA (\\total line -> do {
        create Receipt { shop = this.shop, buyer = arg.buyer, amount = line.price };
        pure (total + line.price)
      }) 0.0 arg.lines;
      create { this with takings = this.takings + total }
    };

    choice Restock { item : Text, count : Int } : Int, controllers [this.shop] to do {
      create { this with stock = Map:insert arg.item arg.count this.stock };
      pure arg.count
    };

    choice @nonConsuming Refund { receipt : ContractId Receipt } : Decimal, controllers [this.shop] to do {
      receipt <- fetch arg.receipt;
      assert (receipt.shop == this.shop);
      archive arg.receipt;
      pure (receipt.amount * 0.9)
    };

    choice @nonConsuming Take { note : ContractId Note } : (), controllers [this.shop] to
      exercise arg.note Redeem {};

    choice @nonConsuming Undo {} : (), controllers [this.shop] to
      try do { fetch self; error "no" } catch e -> Some (pure ());
  };

  val fee (amount : Decimal) (rate : Decimal) : Decimal = amount * rate;
  val countdown (n : Int) : Int = if n <= 0 then 0 else countdown (n - 1);
  val spin (n : Int) : Int = if n > 5 then spin (n / 2 + 4) else 0;
  val tree (n : Int) : Int = if n <= 0 then 0 else if tree (n - 1) == 0 then tree (n - 1) else 0;
}
"""


@cache
def session_of(path):
    return GuessingSession(World(load_dar(path)))


def texts(spec):
    return spec if isinstance(spec, tuple) else (SpecText("test.spec", spec),) if spec else ()


class RulesOnly(Plan):
    """It spares the time that inferring assets takes."""

    assets = ("not inferred",)
    subjects = property(lambda self: list(self.rules))

    def claims(self, entry):
        return [claim for claim in super().claims(entry) if claim.name != claim.identity]


def plan_of(spec, dar=None, authors=None, kind=RulesOnly, **request):
    session = session_of(dar or dar_of(SHOP))
    return kind(session, Request(specs=texts(spec), **request), texts(spec if authors is None else authors))


def certify(spec, dar=None, **options):
    """The certificate, and its verification under the same specs."""
    data, verification = make_certificate(plan_of(spec, dar, **options), Limits(solvers=False))
    return certificate.read(data), verification


def check(made, spec="", dar=None, **options):
    return verify(plan_of(spec, dar, made.specs, **options), made)


def with_records(made, change):
    """`change` is given each record as the row that the file holds, so it can forge any column."""
    return replace(made, records=tuple([change(row).record() for row in rows(made)]))


def rows(made):
    return [certificate.Row.of(record) for record in made.records]


def verdicts(verification):
    """Of each rule, the worst among its choices."""
    order = ["violated", "unknown", "bounded", "conditional", "proved", "vacuous"]
    results = sorted(verification.results, key=lambda result: -order.index(result.verdict))
    return {result.name: str(result.verdict) for result in results if result.name != result.identity}


def verdict(rule, dar=None, **options):
    return verdicts(certify(rule, dar, **options)[1])["r"]
