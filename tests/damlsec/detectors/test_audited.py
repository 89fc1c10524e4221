"""The kinds of bug that audits of small applications report. `<<wrong|right>>` marks each fault."""

import pytest

from tests.damlsec.detectors.test_small_apps import reported

CASH = """
  template Cash { bank : Party, owner : Party, unit : Text, amount : Decimal } where {
    ensure this.amount > 0.0; signatories [this.bank]; observers [this.owner];
    choice Give { to_ : Party }, controllers [this.owner] to create { this with owner = arg.to_ };
    choice Cut { part : Decimal }, controllers [this.owner] to do {
      create { this with amount = arg.part }; create { this with amount = this.amount - arg.part } };
    MORE };
"""
PLAIN = CASH.replace("MORE", "")
PAID = "c <- fetch arg.cash; assert (c.owner == this.buyer && c.bank == this.bank && c.amount == %s);"
PAY = "exercise arg.cash Give { to_ = this.seller }"


def sale(more, body, how=""):
    fields = f"seller : Party, buyer : Party, bank : Party, price : Decimal{more}"
    return f"""{PLAIN} template T {{ {fields} }} where {{ signatories [this.seller, this.buyer];
      choice {how} Pay {{ cash : ContractId Cash }}, controllers [this.buyer] to do {{ {body} }}; }};"""


ACCOUNT = """
  template Account { bank : Party, owner : Party, balance : Decimal } where {
    signatories [this.bank]; observers [this.owner];
    choice Send { to_ : Party, amount : Decimal }, controllers [this.owner] to do {
      create (T { sender = this.owner, to_ = arg.to_, amount = arg.amount COPY });
      create { this with balance = this.balance - arg.amount } };
    choice Receive { sent : ContractId T }, controllers [this.owner] to do {
      sent <- fetch arg.sent; USE;
      create { this with balance = this.balance + sent.amount } }; };
  template T { sender : Party, to_ : Party, amount : Decimal FIELD } where {
    signatories [this.sender]; observers [this.to_]; CHOICE };
"""
ROLE = """
  template Deal { shop : Party, user : Party } where { signatories [this.shop, this.user]; };
  template T { shop : Party, user : Party } where { signatories [this.user<<|, this.shop>>];
    observers [this.shop];
    choice Accept {}, controllers [this.shop] to create (Deal { shop = this.shop, user = this.user }); };
"""


def account(**parts):
    text = ACCOUNT
    for name, part in ({"COPY": "", "FIELD": "", "CHOICE": "", "USE": "archive arg.sent"} | parts).items():
        text = text.replace(name, part)
    return text


CASES = {
    "unread due time": (
        "deadline M:T.Charge",
        """template T { shop : Party, user : Party, owed : Decimal, next : Time } where {
          signatories [this.shop, this.user];
          choice Charge {}, controllers [this.shop] to do { <<|now <- getTime; assert (now >= this.next);>>
            create { this with owed = this.owed + 1.0, next = addRelTime this.next (days 30) } }; };""",
    ),
    "period reversed": (
        "deadline M:T.Reset",
        """template T { shop : Party, user : Party, spent : Decimal, since : Time } where {
          signatories [this.shop, this.user];
          choice Reset {}, controllers [this.user] to do { now <- getTime;
            let end = addRelTime this.since (days 1);
            assert (<<end > now|now > end>>); create { this with spent = 0.0, since = now } }; };""",
    ),
    "rate never applied": (
        "ignored-input M:T.Pay",
        sale(", feeRate : Decimal", PAID % "this.price<<| * (1.0 + this.feeRate)>>" + PAY),
    ),
    "paid in anything": (
        "unbound-input M:T.Pay",
        sale(", wanted : Text", PAID % "this.price<<| && c.unit == this.wanted>>" + PAY),
    ),
    "bill stays": ("consumption M:T.Pay", sale("", PAID % "this.price" + PAY, "<<@nonConsuming|>>")),
    "debt signed by the debtor": (
        "open-actor M:T.Archive",
        sale("", PAID % "this.price" + PAY).replace(
            "[this.seller, this.buyer];", "[this.buyer<<|, this.seller>>]; observers [this.seller];"
        ),
    ),
    "no issuer": (
        "forgeable M:T.Send",
        """template T { <<|bank : Party,>> owner : Party, balance : Decimal } where {
          ensure this.balance >= 0.0; signatories [this.owner<<|, this.bank>>];
          choice Send { to_ : Party, other : ContractId T, part : Decimal }, controllers [this.owner, arg.to_]
            to do { o <- fetch arg.other; archive arg.other;
              assert (arg.part > 0.0 && o.owner == arg.to_<<| && o.bank == this.bank>>);
              create { o with balance = o.balance + arg.part };
              create { this with balance = this.balance - arg.part } }; };""",
    ),
    "mint used up": (
        "consumption M:T.Mint",
        PLAIN
        + """template T { bank : Party, unit : Text } where { signatories [this.bank];
          choice <<|@nonConsuming>> Mint { owner : Party, amount : Decimal }, controllers [this.bank] to
            create (Cash { bank = this.bank, owner = arg.owner, unit = this.unit, amount = arg.amount });
          choice Close {}, controllers [this.bank] to pure (); };""",
    ),
    "archived twice beside a key": (
        "dead-choice M:T.Drop",
        """template Pass { bank : Party } where {
          signatories [this.bank]; key @Party (this.bank) (\\k -> [k]); };
        template T { bank : Party } where { signatories [this.bank]; key @Party (this.bank) (\\k -> [k]);
          choice Drop {}, controllers [this.bank] to do { found <- lookup_by_key @Pass this.bank;
            case found of None -> pure () | Some id -> do { <<archive id;|>> archive id } }; };""",
    ),
    "funded too late": (
        "deadline M:T.Fund",
        PLAIN
        + """template T { bank : Party, user : Party, t : Time } where { signatories [this.bank];
          choice Fund { cash : ContractId Cash }, controllers [this.user] to do {
            <<|now <- getTime; assert (now < this.t);>> c <- fetch arg.cash; archive arg.cash;
            create (Pot { bank = this.bank, user = this.user, t = this.t, amount = c.amount }) }; };
        template Pot { bank : Party, user : Party, t : Time, amount : Decimal } where {
          signatories [this.bank, this.user];
          choice Use {}, controllers [this.user] to do { now <- getTime; assert (now < this.t);
            create (Cash { bank = this.bank, owner = this.user, unit = "X", amount = this.amount }) }; };""",
    ),
    "term lost": (
        "conservation M:T.Cut",
        """template T { bank : Party, owner : Party, amount : Decimal, coupon : Decimal } where {
          ensure this.amount > 0.0; signatories [this.bank]; observers [this.owner];
          choice Cut { part : Decimal }, controllers [this.owner] to do {
            create { this with amount = arg.part, coupon = <<0.0|this.coupon>> };
            create { this with amount = this.amount - arg.part, coupon = <<0.0|this.coupon>> } }; };
        template Desk { bank : Party } where { signatories [this.bank];
          choice @nonConsuming Issue { owner : Party, coupon : Decimal }, controllers [this.bank]
            to create (T { bank = this.bank, owner = arg.owner, amount = 1.0, coupon = arg.coupon }); };""",
    ),
    "helper called alone": (
        "stuck M:T.Take",
        account(
            CHOICE="<<choice Take {}, controllers [this.to_] to pure ();|>>",
            USE="<<exercise arg.sent Take {}|archive arg.sent>>",
        ),
    ),
    "balance copied": (
        "privacy M:Account.Send",
        account(COPY="<<, from_ = this|>>", FIELD="<<, from_ : Account|>>"),
    ),
    "vetting skipped": (
        "forgeable M:T.Accept",
        ROLE
        + """template Club { shop : Party, members : [Party] } where { signatories [this.shop];
          choice @nonConsuming Ask { user : Party }, controllers [arg.user] to do {
            assert (elem arg.user this.members); create (T { shop = this.shop, user = arg.user }) }; };""",
    ),
    "own approver": (
        "guard-gap M:T.Verify",
        """template T { user : Party, checker : Party, bank : Party } where {
          <<|ensure this.user /= this.checker;>> signatories [this.user]; observers [this.checker];
          choice Verify {}, controllers [this.checker]
            to create (Good { user = this.user, checker = this.checker, bank = this.bank }); };
        template Good { user : Party, checker : Party, bank : Party } where {
          signatories [this.user, this.checker]; observers [this.bank];
          choice Lend {}, controllers [this.bank] to create (Loan { user = this.user, bank = this.bank }); };
        template Loan { user : Party, bank : Party } where { signatories [this.user, this.bank]; };""",
    ),
    "pending payment": (
        "conservation M:T.Pay",
        """template Cash { bank : Party, owner : Party, amount : Decimal } where {
          ensure this.amount > 0.0; signatories [this.bank, this.owner];
          choice Cut { part : Decimal }, controllers [this.owner] to do {
            create { this with amount = arg.part }; create { this with amount = this.amount - arg.part } };
          choice Give { to_ : Party }, controllers [this.owner]
            to create (Sent { cash = this, to_ = arg.to_ }); };
        template Sent { cash : Cash, to_ : Party } where { signatories [this.cash.bank, this.cash.owner];
          choice Back {}, controllers [this.cash.owner] to create this.cash;
          choice Take {}, controllers [this.to_] to create { this.cash with owner = this.to_ }; };
        template Deed { seller : Party, buyer : Party } where { signatories [this.seller]; };
        template T { seller : Party, buyer : Party } where { signatories [this.seller];
          choice Pay { cash : ContractId Cash }, controllers [this.buyer] to do {
            sent <- exercise arg.cash Give { to_ = this.seller }; <<|exercise sent Take {};>>
            create (Deed { seller = this.seller, buyer = this.buyer }) }; };""",
    ),
    "authority of an absent issuer": (
        "dead-choice M:T.Pay",
        sale("", "c <- fetch arg.cash; assert (c.owner == <<this.bank|this.buyer>> && c.bank == this.bank)"),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_fault_is_found_and_its_fix_is_quiet(case):
    expected, text = CASES[case]
    name = expected.split()[0]
    assert reported(text, 1, name) == [expected]
    assert reported(text, 2, name) == []


def test_the_first_word_of_a_name_is_no_prefix_unless_it_names_the_template():
    text = """template T { lender : Party, borrower : Party, loan : Decimal } where {
      signatories [this.lender]; observers [this.borrower];
      choice <<Drop|Reject>>_Offer {}, controllers [this.borrower] to pure (); };"""
    assert reported(text, 1, "unchecked-terms") == ["unchecked-terms M:T.Drop_Offer"]
    assert reported(text, 2, "unchecked-terms") == []
