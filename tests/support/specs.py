"""Certifying and checking specs that are given as text."""

from dataclasses import replace
from functools import cache, cached_property

from certs import certificate
from certs.certificate import SpecText
from damlsec.drafting.draft import NAME as DRAFT
from damlsec.drafting.draft import draft_policy
from damlsec.drafting.session import GuessingPlan, GuessingSession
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
    """The rules alone, as if some policy were proved and `any policy` said. It spares a draft."""

    subjects = property(lambda self: list(self.rules))

    def __init__(self, *given):
        super().__init__(*given)
        self.verifiers = replace(self.verifiers, any_policy=True)

    @cached_property
    def authors(self):
        return replace(super().authors, is_policy=True)

    def claims(self, entry):
        return [claim for claim in super().claims(entry) if claim.name != claim.identity]


class ValuePlan(Plan):
    """Only the required claims and the author's rules, which is quicker."""

    def claims(self, entry):
        return [claim for claim in super().claims(entry) if claim.required or claim.by_author]


def plan_of(spec, dar=None, authors=None, kind=RulesOnly, **request):
    session = session_of(dar or dar_of(SHOP))
    return kind(session, Request(specs=texts(spec), **request), texts(spec if authors is None else authors))


@cache
def draft_of(dar, spec="", only=()):
    return draft_policy(plan_of(spec, dar, kind=GuessingPlan, only=only), solvers=False)


def with_draft(dar, spec="", only=()):
    """The specs, and the policy that is drafted on them unless they have one."""
    if plan_of(spec, dar, kind=Plan).authors.is_policy:
        return texts(spec)
    return (*texts(spec), draft_of(dar, spec, only).spec)


def adopting(made, spec=""):
    """The specs of a verifier who has `spec`, and grants the policy that was drafted for a certificate."""
    return (*texts(spec), *[each for each in made.specs if each.name == DRAFT])


def certify(spec, dar=None, kind=RulesOnly, **request):
    """The certificate, and its verification under the same specs.

    Unless only rules are tried, a policy is drafted as `damlsec certify` does, and is granted too.
    """
    dar, only, suspects = dar or dar_of(SHOP), request.get("only", ()), {}
    specs = texts(spec) if kind is RulesOnly else with_draft(dar, spec, only)
    if specs != texts(spec):
        suspects = {entry: each.harm.scenario for entry, each in draft_of(dar, spec, only).withheld.items()}
    plan = plan_of(specs, dar, kind=kind, **request)
    data, verification = make_certificate(plan, Limits(solvers=False), suspects=suspects)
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
