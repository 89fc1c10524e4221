"""`can` rules: a proof must hold of every state, and a failure is a state from which nothing works."""

from dataclasses import replace

import pytest

import damlsec
from certs import certificate
from damlsec.report.formats import as_json
from tests.support.fixtures import FIXTURES, dar_of

FOLDER = FIXTURES / "ledger"
PAID = "reaches exists c in created(Cash). c.owner == this.owner and c.amount == this.amount"
PAY = "create Cash { bank = this.bank, owner = this.owner, amount = this.amount }"
RULE = f"can recover on Box by this.owner {PAID}"


def package(body=PAY, *, arg="", box="", more="", controllers="this.owner", fields=""):
    return f"""module M {{
      template Cash {{ bank : Party, owner : Party, amount : Int64 }} where {{
        signatories [this.bank]; observers [this.owner];
      }};
      template Box {{ bank : Party, owner : Party, amount : Int64, until : Timestamp {fields} }} where {{
        ensure this.amount > 0; signatories [this.bank]; observers [this.owner];
        choice Open {{ {arg} }}, controllers [{controllers}] to do {{ {body} }};
        {box}
      }};
      {more}
    }}"""


def ticket(body=PAY, observers="this.owner", more=""):
    """Open makes a Ticket, which Claim pays out."""
    made = "now <- get_time; " + PAY.replace("Cash {", "Ticket { at = now,")
    return package(
        made,
        more=f"""template Ticket {{ bank : Party, owner : Party, amount : Int64, at : Timestamp }} where {{
          signatories [this.bank]; observers [{observers}]; {more}
          choice Claim {{}}, controllers [this.owner] to do {{ {body} }};
        }};""",
    )


class Run:
    def __init__(self, tmp_path, source, spec, *version):
        (tmp_path / "can.spec").write_text(spec)
        self.world = damlsec.load(dar_of(source, *version))
        self.options = damlsec.Options(specs=[tmp_path / "can.spec"], jobs=1, solvers=False, only=["*(can)"])
        self.certified = damlsec.certify(self.world, self.options)
        self.row = own_row(self.certified.report)

    def checked(self, data=None):
        return damlsec.check(self.world, data or self.certified.certificate, self.options)

    def verdict(self):
        assert own_row(self.checked()).verdict == self.row.verdict
        return self.row.verdict

    def with_route(self, route):
        content = certificate.read(self.certified.certificate)
        records = [replace(r, route=route) if getattr(r, "route", "") else r for r in content.records]
        return self.checked(certificate.write(replace(content, records=tuple(records))))


def own_row(report):
    (row,) = [row for row in report.claims if row.choice == "(can)"]
    return row


def deposit(tmp_path, twin, spec=None):
    spec = spec or (FOLDER / "deposit.spec").read_text()
    return Run(tmp_path, (FOLDER / f"deposit_{twin}.lf").read_text(), spec)


def test_a_deposit_can_always_be_recovered(tmp_path):
    run = deposit(tmp_path, "right")
    assert run.verdict() == "proved"
    assert "via M:Lease.End then M:Refund.Collect { payee = this.tenant" in own_row(run.checked()).text
    assert any("lease_backed" in line for line in run.row.assumes)


def test_a_dispute_strands_it(tmp_path):
    run = deposit(tmp_path, "wrong")
    assert run.verdict() == "violated"
    assert [each["choice"] for each in run.row.history.run["commands"]] == [
        "(create)",
        "Pledge",
        "Dispute",
        "End",
    ]


def test_the_draft_supplies_the_invariants_that_it_needs(tmp_path):
    rule = "can " + (FOLDER / "deposit.spec").read_text().partition("\ncan ")[2]
    run = deposit(tmp_path, "right", rule)
    assert run.verdict() == "conditional"
    assert any("not null(active(this.deposit" in line for line in run.row.ungranted)


def test_without_them_the_deposit_may_be_gone(tmp_path):
    rule = "can " + (FOLDER / "deposit.spec").read_text().partition("\ncan ")[2]
    assert deposit(tmp_path, "right", f"template Cash signed by bank {rule}").verdict() == "violated"


DEADLINE = package(f"now <- get_time; assert (now > this.until); {PAY}")
POOL = package(
    f"pool <- fetch arg.pool; assert (pool.bank == this.bank); {PAY}",
    arg="pool : ContractId Pool",
    more="template Pool { bank : Party } where { signatories [this.bank]; };",
)
GIVEN = "can recover on Box given pool : Pool requires pool.bank == this.bank by this.owner"
EITHER = package(
    f"assert this.flag; {PAY}",
    fields=", flag : Bool",
    box=f"choice Force {{}}, controllers [this.owner] to do {{ assert (not this.flag); {PAY} }};",
)
PART = package(
    "create Cash { bank = this.bank, owner = this.owner, amount = this.amount }", arg="part : Int64"
)
KEYED = "key @Party this.bank (\\(k : Party) -> [k]);"
ENDLESS = "val spin (n : Int64) : Int64 = if n == 7 then spin n else n;"
FOREIGN = """record View = { n : Int64 };
  interface Hook where { viewtype View; method run : Update Unit; };"""

CASES = {
    "one choice": (package(), RULE, "proved"),
    "two choices": (ticket(), RULE, "proved"),
    "too few choices": (ticket(), f"{RULE} within 1 choices", "violated"),
    "before the deadline": (DEADLINE, RULE, "violated"),
    "after the deadline": (DEADLINE, f"{RULE} after this.until", "proved"),
    "a sequence for each kind of state": (EITHER, RULE, "proved"),
    "a given sequence that is not enough": (EITHER, f"{RULE} via Open", "violated"),
    "given sequences": (EITHER, f"{RULE} via Open or Force", "proved"),
    "another controller": (package(controllers="this.bank"), RULE, "violated"),
    "a second controller": (package(controllers="this.owner, this.bank"), RULE, "violated"),
    "both parties": (
        package(controllers="this.owner, this.bank"),
        RULE.replace("by this.owner", "by this.owner, this.bank"),
        "proved",
    ),
    "a fee": (package(PAY.replace("this.amount", "this.amount - 1")), RULE, "violated"),
    "an overflow": (package(f"assert (this.amount + 1 > 0); {PAY}"), RULE, "violated"),
    "a payment that is taken back": (package(f"paid <- {PAY}; archive paid"), RULE, "violated"),
    "authority that is missing": (
        package(PAY.replace("bank = this.bank", "bank = this.other"), fields=", other : Party"),
        RULE,
        "violated",
    ),
    "a contract that the party cannot see": (ticket(observers=""), RULE, "violated"),
    "one that is disclosed": (ticket(observers=""), f"{RULE} disclosed Ticket", "proved"),
    "a given contract": (POOL, f"{GIVEN} {PAID} disclosed Pool", "proved"),
    "one that may not be there": (POOL, f"{RULE} disclosed Pool", "violated"),
    "a contract that is already archived": (package(), f"{RULE} via Open then Open on self", "violated"),
    "a step that allows no time to pass": (
        ticket(f"now <- get_time; assert (now == this.at); {PAY}"),
        RULE,
        "unknown",
    ),
    "an argument out of range": (PART, f"{RULE} via Open {{ part = this.amount + 1 }}", "unknown"),
    "an argument in range": (PART, f"{RULE} via Open {{ part = this.amount - 1 }}", "proved"),
    "a recursion that may not end": (
        package(f"assert (spin this.amount > 0); {PAY}", more=ENDLESS),
        RULE,
        "unknown",
    ),
    "an unknown implementation": (
        package(f"h <- fetch this.hook; h.run; {PAY}", fields=", hook : ContractId Hook", more=FOREIGN),
        RULE,
        "violated",
    ),
    "a list past the bound": (
        package(f"assert (length arg.xs == 9); {PAY}", arg="xs : [Int64]"),
        RULE,
        "unknown",
    ),
    "a text past the bound": (
        package(f"assert (length (EXPLODE_TEXT arg.t) == 9); {PAY}", arg="t : Text"),
        RULE,
        "unknown",
    ),
    "a list that is of no help": (
        package(f"assert (length arg.xs == 9); {PAY}", arg="xs : [Int64]", controllers="this.bank"),
        RULE,
        "violated",
    ),
    "a step that changes nothing": (
        package(box="choice @nonConsuming Peek {} : (), controllers [this.owner] to pure ();"),
        f"{RULE} and not null(exercised(Box.Peek))",
        "proved",
    ),
    "no state": (package(), f"{RULE} requires this.amount < 0 via Open", "vacuous"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict(tmp_path, name):
    source, spec, verdict = CASES[name]
    assert Run(tmp_path, source, spec).verdict() == verdict


def test_a_key_may_be_taken(tmp_path):
    source = ticket(more=KEYED)
    assert Run(tmp_path, source, RULE, "1.15").verdict() != "proved"
    free = f"{RULE} requires not keyTaken(Ticket, this.bank)"
    assert Run(tmp_path, source, free, "1.15").verdict() == "proved"


def test_an_invariant_can_say_that_a_key_is_taken(tmp_path):
    source = package(
        f"found <- fetch_by_key @Till this.bank; assert (found._2.bank == this.bank); {PAY}",
        more=f"template Till {{ bank : Party }} where {{ signatories [this.bank]; {KEYED} }};",
    )
    rule = f"{RULE} disclosed Till"
    assert Run(tmp_path, source, rule, "1.15").verdict() == "violated"
    tilled = f"invariant tilled on Box exists t in all(Till). t.bank == this.bank\n{rule}"
    assert Run(tmp_path, source, tilled, "1.15").verdict() == "proved"


def test_a_key_that_is_not_unique_may_name_another_contract_in_a_later_command(tmp_path):
    source = ticket(f"found <- fetch_by_key @Ticket this.bank; assert (found._1 == self); {PAY}", more=KEYED)
    source = source.replace("choice Claim", "choice @nonConsuming Claim")
    assert Run(tmp_path, source, RULE, "2.3").verdict() == "unknown"


def test_a_failure_says_what_the_party_cannot_see(tmp_path):
    assert (
        "not a stakeholder"
        in Run(tmp_path, ticket(observers=""), f"{RULE} via Open then Ticket.Claim").row.shortfall
    )


def test_a_certificate_cannot_swap_the_sequence(tmp_path):
    run = Run(tmp_path, ticket(), RULE)
    assert own_row(run.with_route("via Open")).verdict == "unknown"
    assert own_row(run.with_route("")).verdict == "unknown"
    for route in (
        "via",
        "via Open requires False",
        "via Open\nrule r on Box.Open fails",
        "via " + "Open then " * 3 + "Open",
    ):
        assert run.with_route(route).status == "rejected"


def test_a_failure_can_be_replayed(tmp_path):
    run = deposit(tmp_path, "wrong")
    (tmp_path / "report.json").write_text(as_json([run.certified.report]))
    (row,) = damlsec.replay(run.world, tmp_path / "report.json", run.options).runs
    assert (row.reproduces, row.history) == (True, "reproduces")


def test_a_draft_keeps_a_rule_with_its_parameter(tmp_path):
    (tmp_path / "can.spec").write_text(f"param least : Int\n{RULE} requires this.amount > least")
    options = damlsec.Options(specs=[tmp_path / "can.spec"], params={"least": "5"}, jobs=1)
    assert "can recover" in damlsec.draft(damlsec.load(dar_of(package())), options)


def test_analyze_leaves_them_to_certify(tmp_path):
    run = Run(tmp_path, package(), RULE)
    assert not damlsec.analyze(run.world, replace(run.options, only=())).problems


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (f"can r on Box {PAID}", "needs `by PARTY`"),
        ("can r on Box by this.owner", "needs `reaches GOAL`"),
        (f"{RULE} by this.bank", "only once"),
        (f"{RULE} within 9 choices", "from 1 to 8"),
        (f"{RULE} requires null(created(Cash))", "its contracts alone"),
        (f"{RULE} via Open", "give the choice its argument"),
        (f"{RULE} via Cash.Archive", "say with `on`"),
        (f"{RULE} via Archive on this.amount", "a contract, or a field"),
        (f"{RULE} via Open {{ part = unixMicroseconds(now) }}", "its contracts alone"),
        (f"{RULE} given this : Cash", "is taken"),
        (f"{RULE} and made(Cash) == self", "only after `via`"),
    ],
)
def test_what_a_rule_cannot_say(tmp_path, text, error):
    with pytest.raises(damlsec.BadInput, match=error):
        Run(tmp_path, PART, text)
