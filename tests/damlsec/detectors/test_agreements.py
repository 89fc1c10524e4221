"""Approvals, limits, accruals and exchanges that a choice gets round. `<<wrong|right>>` marks each fault."""

import pytest

from tests.damlsec.detectors.test_audited import PLAIN
from tests.damlsec.detectors.test_small_apps import reported

TAKE = "c <- fetch arg.cash; assert (c.bank == this.bank && c.owner == {}); archive arg.cash;"
DONE = "template Done { bank : Party, amount : Decimal } where { signatories [this.bank]; };"


def cash(owner, amount):
    return f'create (Cash {{ bank = this.bank, owner = {owner}, unit = "EUR", amount = {amount} }})'


def joint(fields, *choices, more=PLAIN):
    """Each choice is its head, its controller and its body."""
    text = " ".join(f"choice {head}, controllers [{by}] to do {{ {body} }};" for head, by, body in choices)
    return f"""{more} template T {{ bank : Party, user : Party, {fields} }} where {{
      signatories [this.bank, this.user]; {text} }};"""


def loan(*choices):
    borrow = "assert (arg.part > 0.0 && this.debt + arg.part <= this.cover);"
    borrow += f"{cash('this.user', 'arg.part')}; create {{ this with debt = this.debt + arg.part }}"
    repay = TAKE.format("this.user") + "create { this with debt = this.debt - c.amount }"
    return joint(
        "debt : Decimal, cover : Decimal",
        ("Borrow { part : Decimal }", "this.user", borrow),
        ("Repay { cash : ContractId Cash }", "this.user", repay),
        *choices,
    )


def poll(*choices):
    vote = "assert (elem arg.who this.members && not (elem arg.who this.ayes));"
    enact = "assert (length this.ayes >= 2); create (Done { bank = this.bank, amount = this.amount })"
    return joint(
        "members : [Party], ayes : [Party], amount : Decimal",
        ("Enact {}", "this.user", enact),
        *choices,
        ("Vote { who : Party }", "arg.who", vote + "create { this with ayes = arg.who :: this.ayes }"),
        more=DONE,
    )


ELAPSED = "intToDecimal (TIMESTAMP_TO_UNIX_MICROSECONDS now - TIMESTAMP_TO_UNIX_MICROSECONDS this.since)"
ACCRUE = f"now <- getTime; create {{ this with owed = this.owed + this.rate * {ELAPSED} %s }}"
WITHOUT = "filter (\\p -> p /= arg.who)"
CASES = {
    "amended after the vote": (
        "guard-gap M:T.Amend",
        poll(("Amend { n : Decimal }", "this.user", "create { this with amount = arg.n<<|, ayes = []>> }")),
    ),
    "expelled voter counts": (
        "guard-gap M:T.Expel",
        poll(
            (
                "Expel { who : Party }",
                "this.bank",
                f"create {{ this with members = {WITHOUT} this.members<<|, ayes = {WITHOUT} this.ayes>> }}",
            )
        ),
    ),
    "vote in another's name": (
        "duplicate M:T.Proxy",
        poll(
            (
                "Proxy { who : Party, name : Party }",
                "arg.who",
                "assert (elem arg.who this.members<<| && arg.who == arg.name>>);"
                "assert (not (elem arg.name this.ayes));"
                "create { this with ayes = arg.name :: this.ayes }",
            )
        ),
    ),
    "deputy outlives the owner": (
        "guard-gap M:T.Give",
        """template T { bank : Party, owner : Party, deputy : Optional Party } where {
          signatories [this.bank];
          choice Name { who : Party }, controllers [this.owner] to create { this with deputy = Some arg.who };
          choice Give { to_ : Party }, controllers [this.owner]
            to create { this with owner = arg.to_<<|, deputy = None>> };
          choice Take { who : Party }, controllers [arg.who] to do {
            assert (this.deputy == Some arg.who);
            create { this with owner = arg.who, deputy = None } }; };""",
    ),
    "own request": (
        "guard-gap M:T.Grant",
        """template Paid { bank : Party, user : Party } where { signatories [this.bank]; };
        template Desk { bank : Party, staff : [Party] } where { signatories [this.bank];
          choice @nonConsuming Ask { who : Party }, controllers [arg.who] to do {
            assert (elem arg.who this.staff);
            create (T { bank = this.bank, user = arg.who, staff = this.staff }) }; };
        template T { bank : Party, user : Party, staff : [Party] } where { signatories [this.bank];
          choice Grant { who : Party }, controllers [arg.who] to do {
            assert (elem arg.who this.staff<<| && arg.who /= this.user>>);
            create (Paid { bank = this.bank, user = this.user }) }; };""",
    ),
    "no approvals at all": (
        "guard-gap M:T.Enact",
        joint(
            "members : [Party]",
            (
                "Enact { oks : [ContractId Ok] }",
                "this.user",
                "<<|assert (length arg.oks >= 1);>>"
                "forA_ arg.oks (\\id -> do { ok <- fetch id; assert (elem ok.who this.members) });"
                "create (Done { bank = this.bank, amount = 1.0 })",
            ),
            more=DONE + "template Ok { who : Party } where { signatories [this.who]; };",
        ),
    ),
    "cover withdrawn": (
        "guard-gap M:T.Free",
        loan(
            (
                "Free { part : Decimal }",
                "this.user",
                "assert (arg.part > 0.0 && arg.part <= this.cover<<| - this.debt>>);"
                f"{cash('this.user', 'arg.part')}; create {{ this with cover = this.cover - arg.part }}",
            )
        ),
    ),
    "debt left behind": (
        "guard-gap M:T.Close",
        loan(("Close {}", "this.user", "<<|assert (this.debt == 0.0);>>" + cash("this.user", "this.cover"))),
    ),
    "limit raised alone": (
        "guard-gap M:T.Raise",
        loan(("Raise {}", "this.user<<|, this.bank>>", "create { this with cover = this.cover + 1.0 }")),
    ),
    "time counted again": (
        "deadline M:T.Accrue",
        joint(
            "owed : Decimal, rate : Decimal, since : Time",
            ("Accrue {}", "this.bank", ACCRUE % "<<|, since = now>>"),
        ),
    ),
    "rate backdated": (
        "deadline M:T.Reprice",
        joint(
            "owed : Decimal, rate : Decimal, since : Time",
            ("Accrue {}", "this.bank", ACCRUE % ", since = now"),
            (
                "Reprice { rate : Decimal }",
                "this.bank, this.user",
                "<<create { this with rate = arg.rate }|" + ACCRUE % ", since = now, rate = arg.rate" + ">>",
            ),
        ),
    ),
    "period subtracted": (
        "deadline M:T.Renew",
        joint(
            "until : Time",
            ("Use {}", "this.user", "now <- getTime; assert (now < this.until); create this"),
            (
                "Renew {}",
                "this.bank, this.user",
                "now <- getTime; create { this with until = addRelTime now (days <<(-30)|30>>) }",
            ),
        ),
    ),
    "any quantity for one price": (
        "conservation M:T.Buy",
        joint(
            "price : Decimal",
            (
                "@nonConsuming Buy { cash : ContractId Cash, n : Decimal }",
                "this.user",
                TAKE.format("this.user && c.amount == this.price<<| * arg.n>>")
                + cash("this.bank", "c.amount")
                + '; create (Gold { bank = this.bank, owner = this.user, unit = "AU", amount = arg.n })',
            ),
            more=PLAIN + PLAIN.replace("Cash", "Gold").replace("Give", "Pass").replace("Cut", "Chip"),
        ),
    ),
    "credit for any payment": (
        "conservation M:T.Deposit",
        joint(
            "credit : Decimal",
            (
                "Deposit { cash : ContractId Cash, n : Decimal }",
                "this.user",
                TAKE.format("this.user<<| && c.amount == arg.n>>")
                + "create { this with credit = this.credit + arg.n }",
            ),
        ),
    ),
    "refund to the wrong party": (
        "conservation M:T.Bid",
        joint(
            "leader : Party, best : Decimal",
            (
                "Bid { who : Party, cash : ContractId Cash }",
                "arg.who",
                TAKE.format('arg.who && c.unit == "EUR" && c.amount > this.best')
                + cash("<<this.user|this.leader>>", "this.best")
                + "; create { this with leader = arg.who, best = c.amount }",
            ),
        ),
    ),
    "units mixed": (
        "guard-gap M:T.Add",
        joint(
            "sum : Money",
            (
                "Add { more : Money }",
                "this.user, this.bank",
                "<<|assert (arg.more.unit == this.sum.unit);>>"
                "create { this with sum = { this.sum with value = this.sum.value + arg.more.value } }",
            ),
            more="record Money = { unit : Text, value : Decimal };",
        ),
    ),
    "share above the whole": (
        "unchecked-terms M:T.SetFee",
        joint(
            "share : Decimal",
            (
                "SetFee { share : Decimal }",
                "this.bank",
                "<<|assert (arg.share <= 1.0 && arg.share <= this.share);>>"
                "create { this with share = arg.share }",
            ),
            (
                "@nonConsuming Sell { cash : ContractId Cash }",
                "this.user",
                TAKE.format("this.user")
                + cash("this.bank", "c.amount * this.share")
                + ";"
                + cash("this.user", "c.amount - c.amount * this.share"),
            ),
        ),
    ),
    "stock never lowered": (
        "consumption M:T.Draw",
        joint(
            "remaining : Decimal, runs : Int",
            (
                "Draw { part : Decimal }",
                "this.user",
                f"assert (arg.part <= this.remaining); {cash('this.user', 'arg.part')};"
                "create { this with runs = this.runs + 1<<|, remaining = this.remaining - arg.part>> }",
            ),
        ),
    ),
    "one key twice": (
        "ignored-input M:T.Swap",
        joint(
            "amount : Decimal",
            (
                "Swap { other : Party }",
                "this.user",
                "a <- lookup_by_key @Pass (this.bank, this.user);"
                "b <- lookup_by_key @Pass (this.bank, <<this.user|arg.other>>);"
                "assert (isSome a && isSome b); create { this with user = arg.other }",
            ),
            more="""template Pass { bank : Party, who : Party } where { signatories [this.bank];
              key @(Party, Party) (this.bank, this.who) (\\k -> [k._1]); };""",
        ).replace("controllers [this.user]", "controllers [this.user, arg.other]"),
    ),
    "each sees the others' pay": (
        "privacy M:T.Run",
        joint(
            "note : Text",
            (
                "Run { rows : [(Party, Decimal)] }",
                "this.user",
                "forA_ arg.rows (\\r -> create (Slip { bank = this.bank, who = r._1, sum = r._2,"
                " seen = <<map (\\x -> x._1) arg.rows|[r._1]>> }))",
            ),
            more="""template Slip { bank : Party, who : Party, sum : Decimal, seen : [Party] } where {
              signatories [this.bank]; observers this.seen; };""",
        ),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_fault_is_found_and_its_fix_is_quiet(case):
    expected, text = CASES[case]
    name = expected.split()[0]
    assert set(reported(text, 1, name)) == {expected}
    assert reported(text, 2, name) == []
