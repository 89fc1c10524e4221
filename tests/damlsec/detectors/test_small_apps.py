"""The slips of small applications. Each case has `<<wrong|right>>` where its two packages differ."""

import re

import pytest

from damlsec.detectors.analysis import analyze, reproduces
from damlsec.detectors.findings import Options
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.verification.plan import Request
from tests.support.fixtures import dar_of

DEAL = """
  template Deal { bank : Party, user : Party, amount : Decimal } where {
    signatories [this.bank, this.user]; };
"""
BOND = """
  template Bond { bank : Party, owner : Party, amount : Decimal, viewers : [Party] } where {
    ensure this.amount > 0.0; signatories [this.bank]; observers this.owner :: VIEWERS; KEY
    choice Give { to_ : Party }, controllers [this.owner] to create { this with owner = arg.to_ };
  };
"""


def offer(choices, more="", head="ensure this.amount > 0.0; observers [this.bank];"):
    fields = f"bank : Party, user : Party, amount : Decimal{more}"
    return f"{DEAL} template T {{ {fields} }} where {{ signatories [this.user]; {head} {choices} }};"


def deal(amount="this.amount"):
    return f"create (Deal {{ bank = this.bank, user = this.user, amount = {amount} }})"


def accept(amount="this.amount"):
    return f"choice Accept {{}}, controllers [this.bank] to {deal(amount)};"


POLL = """
  template Passed { chair : Party } where { signatories [this.chair]; };
  template T { chair : Party, voters : [Party], yes : Int } where {
    signatories [this.chair]; observers this.voters;
    choice Cast { voter : Party }, controllers [arg.voter] to do {
      assert (elem arg.voter this.voters);
      create { { this with yes = this.yes + 1 } with voters = VOTERS }
    };
    choice Enact {}, controllers [this.chair] to do { CHECK create (Passed { chair = this.chair }) };
  };
"""
OTHERS = "filter (\\v -> v /= arg.voter) this.voters"
CASES = {
    "unseen offer": ("dead-choice M:T.Accept", offer(accept(), head="observers <<[]|[this.bank]>>;")),
    "unseen holding": (
        "dead-choice M:T.Take",
        BOND.replace("VIEWERS", "<<[]|this.viewers>>").replace("KEY", "")
        + """template T { seller : Party, buyer : Party, bond : ContractId Bond } where {
          signatories [this.seller]; observers [this.buyer];
          choice Take {}, controllers [this.buyer] to exercise this.bond Give { to_ = this.buyer }; };""",
    ),
    "lookup without a maintainer": (
        "dead-choice M:T.Look",
        """template Pass { bank : Party } where {
          signatories [this.bank]; key @Party (this.bank) (\\k -> [k]); };
        template T { bank : Party, user : Party } where { signatories [this.user<<|, this.bank>>];
          choice @nonConsuming Look {}, controllers [this.user] to lookup_by_key @Pass this.bank; };""",
    ),
    "receiver's key": (
        "key M:Bond.Give",
        BOND.replace("VIEWERS", "[]").replace(
            "KEY", "<<key @(Party, Party) (this.bank, this.owner) (\\k -> [k._1]);|>>"
        ),
    ),
    "negative term": (
        "sign M:T.Accept",
        offer(accept(), head="<<|ensure this.amount > 0.0;>> observers [this.bank];"),
    ),
    "overpayment": (
        "sign M:T.Lower",
        """template T { bank : Party, due : Decimal } where { signatories [this.bank];
          choice Lower { part : Decimal }, controllers [this.bank] to do {
            assert (arg.part > 0.0<<| && arg.part <= this.due>>);
            create { this with due = this.due - arg.part } }; };""",
    ),
    "consuming getter": (
        "consumption M:T.Read",
        offer("choice <<|@nonConsuming>> Read {} : Decimal, controllers [this.user] to pure this.amount;"),
    ),
    "role used up": (
        "consumption M:T.Bill",
        DEAL
        + """template T { bank : Party, user : Party } where { signatories [this.bank, this.user];
          choice <<|@nonConsuming>> Bill { amount : Decimal }, controllers [this.bank] to """
        + deal("arg.amount")
        + "; };",
    ),
    "nothing paid": (
        "unchecked-terms M:T.Pay",
        offer(
            "choice Pay {}, controllers [this.bank<<|, this.user>>] to create { this with paid = True };",
            ", paid : Bool",
        ),
    ),
    "constant term": ("ignored-input M:T.Accept", offer(accept("<<100.0|this.amount>>"))),
    "status overwritten": (
        "ignored-input M:T.Approve",
        offer(
            "".join(
                f"choice {name} {{}}, controllers [this.bank] to do {{ "
                '<<|assert (this.status == "New");>>'
                f' create {{ this with status = "{name}ed" }} }};'
                for name in ("Approve", "Reject")
            ),
            ", status : Text",
        ),
    ),
    "count unread": (
        "ignored-input M:T.Enact",
        POLL.replace("VOTERS", OTHERS).replace("CHECK", "<<|assert (this.yes > 2);>>"),
    ),
    "voter unrecorded": (
        "duplicate M:T.Cast",
        POLL.replace("VOTERS", f"<<this.voters|{OTHERS}>>").replace("CHECK", ""),
    ),
    "before maturity": (
        "deadline M:T.Redeem",
        offer(
            "choice Redeem {}, controllers [this.bank] to do {"
            "<<|now <- getTime; assert (now >= this.maturity);>>" + deal() + " };",
            ", maturity : Time",
        ).replace("[this.bank, this.user]", "[this.user]"),
    ),
    "charged at will": (
        "deadline M:T.Charge",
        """template T { shop : Party, user : Party, fee : Decimal, due : Decimal } where {
          signatories [this.shop, this.user];
          choice Charge {}, controllers [this.shop<<|, this.user>>]
            to create { this with due = this.due + this.fee }; };""",
    ),
    "stage never written": (
        "dead-choice M:Loan.Finish",
        """template Loan { bank : Party, stage : Text } where { signatories [this.bank];
          choice Amend {}, controllers [this.bank] to create { this with stage = "Amended" };
          choice Finish {}, controllers [this.bank] to do {
            assert (this.stage == <<"Active"|"Open">>); create { this with stage = "Done" } }; };
        template T { bank : Party } where { signatories [this.bank];
          choice Lend {}, controllers [this.bank]
            to create (Loan { bank = this.bank, stage = "Open" }); };""",
    ),
    "approval that the approver does not sign": (
        "guard-gap M:T.Use",
        """template Card { user : Party } where { signatories [this.user]; };
        template T { bank : Party, user : Party, ok : Bool } where {
          signatories [this.user<<|, this.bank>>]; observers [this.bank];
          choice Approve {}, controllers [this.bank] to create { this with ok = True };
          choice Use {}, controllers [this.user] to do {
            assert this.ok; create (Card { user = this.user }) }; };""",
    ),
    "own approval": (
        "guard-gap M:T.Use",
        """template Card { user : Party } where { signatories [this.user]; };
        template T { bank : Party, user : Party, ok : Bool } where {
          signatories [this.bank]; observers [this.user];
          choice Verify {}, controllers [this.<<user|bank>>] to create { this with ok = True };
          choice Use {}, controllers [this.user] to do {
            assert this.ok; create (Card { user = this.user }) }; };""",
    ),
    "title lost": (
        "stuck M:T.Reject",
        """template Title { owner : Party } where { signatories [this.owner];
          choice Offer { heir : Party }, controllers [this.owner]
            to create (T { owner = this.owner, heir = arg.heir }); };
        template T { owner : Party, heir : Party } where { signatories [this.owner]; observers [this.heir];
          choice Accept {}, controllers [this.heir] to create (Title { owner = this.heir });
          choice Reject {}, controllers [this.heir] to do {
            <<pure ()|create (Title { owner = this.owner })>> }; };""",
    ),
    "own copy of a fee": (
        "ignored-input M:T.Fill",
        DEAL
        + """template Desk { bank : Party, fee : Decimal } where { signatories [this.bank]; };
        template T { bank : Party, user : Party, fee : Decimal } where { signatories [this.user];
          choice Fill { desk : ContractId Desk }, controllers [this.bank] to do {
            desk <- fetch arg.desk; <<|assert (desk.fee == this.fee);>>"""
        + deal("1.0 + this.fee")
        + " }; };",
    ),
    "archived twice by key": (
        "dead-choice M:T.Clear",
        """template Pass { bank : Party } where {
          signatories [this.bank]; key @Party (this.bank) (\\k -> [k]); };
        template T { bank : Party } where { signatories [this.bank];
          choice Clear {}, controllers [this.bank] to do {
            found <- lookup_by_key @Pass this.bank;
            case found of None -> pure () | Some id -> do { <<archive id;|>> archive id } }; };""",
    ),
    "stale plan": (
        "dangling-id M:Plan.Reprice",
        """template Plan { shop : Party, price : Decimal } where { signatories [this.shop];
          choice Reprice { price : Decimal }, controllers [this.shop]
            to create { this with price = arg.price }; };
        template T { shop : Party, plan : ContractId Plan, due : Decimal } where { signatories [this.shop];
          choice Bill { plan : ContractId Plan }, controllers [this.shop] to do {
            plan <- fetch <<this|arg>>.plan; create { this with due = this.due + plan.price } }; };""",
    ),
}


def reported(text, side, name):
    source = re.sub(r"<<([^|]*)\|(.*?)>>", rf"\{side}", f"module M {{ {text} }}")
    plan = GuessingPlan(GuessingSession(World(load_dar(dar_of(source, "1.15")))), Request())
    analysis = analyze(plan, Options(enable=(name,), solvers=False))
    assert [choice for choice in analysis.choices if choice.status == "incomplete"] == []
    assert all(reproduces(plan, name, finding.scenario) for finding in analysis.findings)
    return [f"{name} {finding.entry}" for finding in analysis.findings if finding.severity != "note"]


@pytest.mark.parametrize("case", CASES)
def test_a_slip_is_found_and_its_fix_is_quiet(case):
    expected, text = CASES[case]
    name = expected.split()[0]
    assert reported(text, 1, name) == [expected]
    assert reported(text, 2, name) == []
