"""The words for a line. They follow from what it means, so nothing is proved here."""

from functools import cache

import pytest

from certs.certificate import SpecText
from damlsec.claims.policy.lines import PowerLine
from damlsec.claims.session import Session
from damlsec.claims.sheet.phrases import Names, a, spelt
from damlsec.claims.sheet.places import places_named
from damlsec.claims.sheet.sheet import statements_of
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.verification.plan import Plan, Request
from tests.support.fixtures import dar_of

SOURCE = """module M {
  template Token { issuer : Party, owner : Party, currency : Text, amount : Decimal, rate : Decimal } where {
    signatories [this.issuer];
    choice Use { actor : Party, part : Decimal, flag : Bool, permit : ContractId Permit, all_ : [Party] },
      controllers [arg.actor] to pure ();
  };
  template Permit { issuer : Party, spender : Party, backers : [Party], until : Time } where {
    signatories [this.issuer];
    choice Spend { actor : Party, cash : ContractId Token, more : [ContractId Token], when_ : Time },
      controllers [arg.actor] to pure ();
  };
  template Desk { issuer : Party } where {
    signatories [this.issuer];
    choice Ask { actor : Party, quote : ContractId Quote }, controllers [arg.actor] to pure ();
  };
  template Loan { issuer : Party, lender : Party, borrower : Party, currency : Text,
    pledge : Decimal } where {
    signatories [this.issuer, this.lender, this.borrower];
    choice Seize {}, controllers [this.lender] to pure ();
  };
  template Vault { issuer : Party, guardians : [Party], quorum : Int, votes : Map Party Int,
    heirs : Set Party } where {
    signatories [this.issuer];
    choice Open { one : Party, two : Party, group : [Party], rest : [Party] },
      controllers [arg.one] to pure ();
  };
  record QuoteView = { source : Party };
  interface Quote where { viewtype QuoteView; };
  template Note { author : Party } where {
    signatories [this.author];
    choice Drop { actor : Party }, controllers [arg.actor] to pure ();
  };
}"""
ASSET = "asset M:Token.amount issued by issuer owned by owner per currency\n"
TEMPLATES = "template M:Token, M:Permit, M:Desk signed by issuer\ntemplate M:Note signed by author\n"
TOKEN, PERMIT = "power on M:Token.Use by ", "power on M:Permit.Spend by "
TAKE = "\n  moves this to arg.actor"
COLLECT = "\n  moves arg.cash to this.spender"


@cache
def session():
    return Session(World(load_dar(dar_of(SOURCE, "2.1"))))


def statements(text, place=None):
    plan = Plan(session(), Request(), (SpecText("policy.spec", text),))
    assert plan.authors.misfits == ()
    return statements_of(plan.policy, places_named(plan.world, place) if place else ())


def statement(power):
    said = statements(ASSET + TEMPLATES + power)
    return next(each[0] for line, each in said.items() if isinstance(line, PowerLine))


@pytest.mark.parametrize(
    "actors",
    [
        "anyone",
        "arg.actor",
        "controllers",
        "arg.actor\n  when arg.actor == this.owner or arg.flag",
        "arg.actor\n  when arg.actor == arg.actor",
        "arg.actor\n  when arg.actor /= this.owner",
        "arg.actor\n  when arg.actor in arg.all_",
        "arg.actor\n  when arg.actor == (if arg.flag then arg.actor else this.owner)",
        "arg.actor\n  when forall p in arg.all_. arg.actor == this.owner",
        "arg.actor\n  when arg.actor == (arg.permit as Permit).spender",
        (
            "arg.actor\n  when arg.actor == arg.permit.spender\n"
            "  when (arg.permit as Permit).issuer == arg.actor"
        ),
        "holder\ndef holder = arg.actor",
    ],
)
def test_an_actor_that_nothing_ties_to_the_contract_is_anyone(actors):
    actors, _, definition = actors.partition("\ndef")
    words = statement(TOKEN + actors + TAKE + (definition and f"\ndef{definition}")).words
    assert words.startswith("On a Token, the policy lets anyone")
    assert "ts owner may lose value without acting or signing for this, and is promised nothing" in words
    token = "this Token" if "permit" in actors else "it"
    assert f"limit who acts, and they need not own or sign {token}." in words


@pytest.mark.parametrize(
    ("line", "who"),
    [
        (TOKEN + "arg.actor\n  when this.owner == arg.actor" + TAKE, "its owner,"),
        (PERMIT + "arg.actor\n  when arg.actor in this.backers\n  ends this", "any one of its backers,"),
        (
            PERMIT + "arg.actor, other\n  when arg.actor in this.backers and other in this.backers\n"
            "  ends this\ndef other = (arg.cash as Token).owner",
            "any one of its backers (as",
        ),
        (
            PERMIT + "this.backers, arg.actor\n  ends this",
            "all of its backers (or anyone, if there are none)",
        ),
        (PERMIT + "this.backers\n  ends this", "all of its backers (or anyone, if there are none),"),
        (PERMIT + "this.backers alone\n  ends this", "all of its backers, with nobody else,"),
        (
            TOKEN + "(arg.permit as Permit).spender\n  when arg.permit.issuer == this.issuer" + TAKE,
            "the chosen Permit's spender (whoever that is),",
        ),
    ],
)
def test_a_limit_on_who_acts_is_said(line, who):
    assert f"the policy lets {who}" in statement(line).words


def opening(clauses):
    return statement(f"template M:Vault signed by issuer\npower on M:Vault.Open by {clauses} ends this").words


GROUP = "arg.group when forall p in arg.group. p in guardians"
REPEATS = ", in which one party may count several times unless a condition forbids it"
PAIR = "arg.one, arg.two when arg.one in guardians when arg.two in guardians"


@pytest.mark.parametrize(
    ("clauses", "end"),
    [
        (GROUP.replace("group when", "group alone when"), "), with nobody else"),
        (GROUP, ", which may be empty) (or anyone, if there are none)"),
        (f"{GROUP} when not null(arg.group)", ")"),
        (f"issuer, {GROUP}", ", which may be empty)"),
        (f"issuer, {GROUP} when count(guardians) > 0", ", which may be empty)"),
        (f"issuer, {GROUP} when count(arg.group) >= 0", ", which may be empty if the conditions allow)"),
        (
            f"issuer, {GROUP} when count(arg.group) >= quorum",
            f", which may be empty if the conditions allow{REPEATS})",
        ),
        (f"issuer, {GROUP} when count(arg.group) > 0", ")"),
        (f"issuer, {GROUP} when count(arg.group) == 2", f"{REPEATS})"),
        (f"issuer, {GROUP} when count(arg.group) > 1", f"{REPEATS})"),
        (f"issuer, {GROUP} when count(arg.group) > 0 when 2 * count(arg.group) > quorum", f"{REPEATS})"),
        (f"issuer, {GROUP} when count(arg.group) > 1 when distinct(arg.group)", ")"),
        (f"issuer, {GROUP} when count(arg.group) > 0 when count(set(arg.group)) > quorum", ")"),
        (f"issuer, {GROUP} when not null(arg.group)", ")"),
    ],
)
def test_a_group_that_need_hold_nobody_is_not_said_to_act(clauses, end):
    assert f"some of its guardians (as the chosen group{end}, once" in opening(clauses)


@pytest.mark.parametrize(
    ("clauses", "note"),
    [
        (PAIR, " (one party may count as both)"),
        (f"{PAIR} when arg.one /= issuer", " (one party may count as both if the conditions allow)"),
        (f"{PAIR} when arg.two /= arg.one", ""),
        (
            f"issuer, arg.rest, {GROUP} when forall p in arg.rest. p in guardians when arg.group /= arg.rest",
            " (one party may count as both if the conditions allow)",
        ),
        (PAIR.replace("two in guardians", "two in heirs"), " (one party may count as both)"),
        (
            "arg.one when arg.one in guardians when exists c in controllers. c in guardians",
            " (one party may count as both)",
        ),
    ],
)
def test_two_drawn_parties_are_not_said_to_differ_unless_they_must(clauses, note):
    words = opening(clauses)
    assert f"{note}, once" in words
    assert ("may count as" in words) == bool(note)


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ("arg.one in votes", "lets any one of the keys of its votes,"),
        ("arg.one in heirs", "lets any one of its heirs,"),
        ("arg.one in (heirs, set(guardians))._2", "._2"),
        ("(days(1), days(2))._1 > days(quorum)", "._1"),
    ],
)
def test_only_a_set_or_a_span_of_time_stands_for_its_field(condition, said):
    assert said in opening(f"arg.one when {condition}")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (TOKEN + "this.issuer\n  burns arg.part of this", "destroy any amount (the chosen part) of it"),
        (TOKEN + "this.issuer\n  when arg.part <= arg.part + 1.0\n  burns arg.part of this", "any amount"),
        (TOKEN + "this.issuer\n  when arg.part <= 5.0 or arg.flag\n  burns arg.part of this", "any amount"),
        (TOKEN + "this.issuer\n  when arg.part <= 5.5\n  burns arg.part of this", "part (at most 5.5) of"),
        (TOKEN + "this.owner\n  burns round(this.amount / 300, 2) of this", "amount / 300, rounded to 2 pl"),
        (TOKEN + "this.owner\n  burns this.rate * 100 + 0.25 of this", "((its rate * 100) + 0.25) of it"),
        (TOKEN + "this.owner\n  mints this", "new value in the name of its issuer, who need not act"),
        (TOKEN + "this.owner\n  changes this { amount = arg.part }", "may alter the amount of a holding"),
        (
            TOKEN + 'this.owner alone\n  changes this { currency = "a. B" }',
            'to "a. B". [Use] This may alter the inst',
        ),
        (TOKEN + "this.owner\n  moves this to { rate = arg.part }", "No issuer need agree to the new rate"),
        (TOKEN + "this.owner\n  regroups", "If this splits a Token, each part may get a full copy of rate"),
        (TOKEN + "this.owner\n  burns arg.part of this\n  allows debts", "Amounts may be negative"),
        (TOKEN + "this.owner\n  burns arg.part of this\n  allows overdrafts", "more may be taken than there"),
        (TOKEN + "this.owner\n  burns any this\n  moves any M:Token to M:Token", "These amounts are pooled"),
        (TOKEN + "this.owner\n  moves any M:Token to M:Token", "need not have the owner and rate of what"),
        (TOKEN + "this.owner\n  makes M:Desk", "any number of times (it is not used up), at any time"),
        (TOKEN + "this.owner\n  makes M:Desk", "no limit on issuer"),
        (
            TOKEN + "this.owner\n  makes M:Desk { issuer = this.issuer }",
            "signed for its issuer, who need not",
        ),
        (TOKEN + "this.owner\n  moves this to this.owner\n  makes M:Desk", "once for each Token, old or new"),
        (TOKEN + 'this.owner\n  regroups\n  because "safe"', 'author says, unchecked: "safe"'),
        (
            PERMIT + "this.spender" + COLLECT,
            "may be of any issuer, even the payer; of any owner; of any curr",
        ),
        (PERMIT + "this.spender\n  when now < this.until\n  ends this", "once, only before its until, end"),
        (PERMIT + "this.spender\n  when now >= this.until\n  ends this", "once, only from its until, end"),
        (PERMIT + "this.spender\n  when now < arg.when_\n  ends this", "once, at any time"),
        (PERMIT + "this.spender\n  when now < this.until or now >= this.until\n  ends this", "at any time"),
    ],
)
def test_what_a_power_leaves_open_is_spelled_out(line, said):
    assert said in statement(line).words


@pytest.mark.parametrize(
    ("line", "said", "unsaid"),
    [
        (TOKEN + "arg.actor" + TAKE, "The policy does not limit who acts", "conditions"),
        (
            TOKEN + "arg.actor\n  when arg.actor == this.owner or this.issuer == arg.actor" + TAKE,
            "lets either its owner or its issuer,",
            "limit who",
        ),
        (
            TOKEN + "arg.actor\n  when arg.actor == this.owner or arg.flag" + TAKE,
            "Only the conditions limit who acts",
            "does not limit",
        ),
        (TOKEN + "this.owner\n  changes this { rate = any }", "set its rate to any value", "caller"),
        (
            PERMIT + "this.spender\n  when microseconds(now - this.until) > 5\n  ends this",
            "at any time that the conditions allow,",
            "at any time,",
        ),
        (
            TOKEN + "this.owner\n  when arg.part + this.rate <= 5.0\n  burns arg.part of this",
            "any amount that the conditions allow (the chosen part)",
            "any amount (",
        ),
        (TOKEN + "this.owner\n  when arg.part > 0.0\n  burns arg.part of this", "any amount (", "allow"),
        (
            PERMIT + "this.spender\n  when arg.cash.owner == this.spender or now < this.until" + COLLECT,
            "Unless the conditions rule it out, the chosen Token's owner may lose value",
            "The chosen Token may be of any",
        ),
        (
            TOKEN + "this.owner\n  changes this { amount = this.amount + 0.0 }",
            "no line says that value is conserved",
            "make or destroy",
        ),
        (TOKEN + "this.owner\n  moves arg.part of this to { rate = 1.0 }", "the new rate", "split"),
        (TOKEN + "this.owner\n  changes this { rate = 1.0 }\n  allows debts", "may be negative", "payment"),
        (TOKEN + "this.owner\n  changes this { owner = arg.actor }\n  allows debts", "payment", "holding's"),
    ],
)
def test_what_a_policy_fails_to_exclude_is_not_said_of_the_packages(line, said, unsaid):
    words = statement(line).words
    assert said in words
    assert unsaid not in words


@pytest.mark.parametrize("effect", ["moves this to M:Token", "burns this"])
def test_a_signatory_who_is_not_called_the_owner_is_told_of_their_loss(effect):
    policy = f"""{ASSET}  also held in M:Loan.pledge issued by issuer owned by lender per currency
{TEMPLATES}template M:Loan signed by issuer, lender, borrower
power on M:Loan.Seize by this.lender
  {effect}"""
    *_, (said,) = statements(policy).values()
    assert said.place == "If you sign or rely on a Loan"
    assert said.cautions[0] == (
        "Its borrower signed it, and may stop being a party to the value without acting, "
        "and is promised nothing in return."
    )
    assert "same owner" not in said.words


def test_a_tie_of_each_item_holds_of_the_items_that_are_taken():
    burn = "\n  burns c for c in arg.more"
    tied = statement(PERMIT + "this.spender\n  when forall c in arg.more. c.owner == this.spender" + burn)
    one = statement(PERMIT + "this.spender\n  when exists c in arg.more. c.owner == this.spender" + burn)
    assert "without acting" not in tied.words
    assert "of any owner" in one.words


def test_a_long_expression_is_told_whole():
    total = " + ".join([f"{n}.5" for n in range(100, 160)])
    words = statement(f"{TOKEN}this.owner\n  burns {total} of this").words
    assert all(f"{n}.5" in words for n in range(100, 160))


def test_an_escape_cannot_make_one_name_pass_for_another():
    assert len({spelt("owner"), spelt("$u006fwner"), spelt("$u043ewner")}) == 3
    assert spelt("owner$u0027") == "owner'"


def test_a_power_folds_only_if_all_signatories_act_and_it_enables_nothing():
    make = "power on M:Desk.Ask by this.issuer\n  makes M:Permit { issuer = this.issuer }\n"
    assert statement(make).folds
    assert not statement(make + PERMIT + "this.spender\n  ends this").folds
    assert not statement(PERMIT + "this.spender\n  ends this").folds
    assert not statement(TOKEN + "this.issuer\n  burns this").folds


def test_contracts_say_who_can_make_them():
    asset, template = statements(
        "asset M:Token.amount\ntemplate M:Token signed by issuer and others"
    ).values()
    assert "No issuer stands behind this" in asset[0].words
    assert "Not counted as value here: a Token's rate" in asset[0].words
    assert "its issuer and perhaps others, who together can create or end one at will" in template[0].words


def test_a_place_keeps_what_enables_a_power_over_it():
    powers = [
        TOKEN + "(arg.permit as Permit).spender\n  when arg.permit.issuer == this.issuer" + TAKE,
        "power on M:Desk.Ask by anyone\n  makes M:Permit { issuer = this.issuer }",
        "power on M:Note.Drop by anyone\n  ends this",
    ]
    said = statements(ASSET + TEMPLATES + "\n".join(powers), "Token.owner")
    assert [line.text for line in said if isinstance(line, PowerLine)] == powers[:2]


@pytest.mark.parametrize(
    ("line", "said", "unsaid"),
    [
        (TOKEN + "this.owner burns any this moves any this to arg.actor", "destroy any amount", "pooled"),
        (
            TOKEN + "owner spends this moves arg.part to arg.actor",
            "optionally turn it into Token of the same owner and value (with no limit on rate)",
            "without acting",
        ),
        (
            PERMIT + "spender spends M:Token moves any to { owner = any }",
            "may lose value without acting",
            "pooled",
        ),
        (
            PERMIT + "spender spends M:Token { owner = spender } moves any M:Token to { owner = any }",
            "move any amount",
            "may lose value",
        ),
        (
            PERMIT
            + "spender mints sum(c.amount for c in [t for t in consumed(M:Token) if t.issuer == issuer])"
            ' of (issuer, "USD")',
            "for each x in (every earlier Token that this ends) where (the Token x's issuer is its issuer)",
            "any amount",
        ),
        (
            PERMIT + 'spender mints sum(c.amount for c in consumed(M:Token)) of (issuer, "USD")',
            "may have made up the Token x",
            "where",
        ),
        (
            PERMIT + "anyone when exists p in controllers. p in backers allows own contracts",
            "any one of its backers, any number of times, at any time, optionally create and end contracts",
            "anyone",
        ),
    ],
)
def test_the_words_for_a_short_power(line, said, unsaid):
    words = statement(line).words
    assert said in words
    assert unsaid not in words


SPENDS = PERMIT + 'spender spends M:Token { issuer = issuer, currency = "USD", owner = spender }'
OWN = "power on M:Desk.Ask by arg.actor allows own contracts\n"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (PERMIT + "spender moves at most c to c.issuer for c in arg.more", "These amounts are pooled"),
        (SPENDS + " moves 5 to issuer burns any M:Token", "Any owner may lose value"),
        (
            SPENDS + ' mints 5 of (issuer, "USD") to issuer moves any M:Token to spender',
            "Any owner may lose value",
        ),
        (SPENDS + " burns sum(1 for n in created(M:Note))", "even if it ends that again"),
        (PERMIT + "issuer ends this allows own contracts", "once for each Permit, old or new"),
        (OWN + PERMIT + "spender" + COLLECT, "may enable Spend"),
    ],
)
def test_what_a_short_power_leaves_open_is_said(lines, said):
    assert said in statement(lines).words


def test_own_contracts_that_enable_a_power_are_neither_folded_nor_left_out():
    lines = OWN + PERMIT + "spender" + COLLECT
    assert not statement(lines).folds
    assert OWN.strip() in [line.text for line in statements(ASSET + TEMPLATES + lines, "Token.owner")]


PAY_IF = PERMIT + "this.spender\n  moves arg.cash to this.issuer if "


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (PAY_IF + "arg.cash.amount == 5.0\n  ends this", "to its issuer; in any case, end this Permit."),
        (PAY_IF + "arg.cash.amount == 5.0\n  ends this", "have the rest without the payment to its issuer"),
        (
            PAY_IF + "arg.cash.amount == 5.0 and now < this.until and arg.cash.rate == 1.0",
            "if (the chosen Token's amount is 5 and the time is less than its until and the chosen",
        ),
        (TOKEN + "this.owner\n  regroups\n  moves 1.0 of this to arg.actor if arg.flag", "until it runs out"),
        (TOKEN + "this.owner\n  moves 1.0 of this to arg.actor if arg.flag\n  makes M:Desk", "any number of"),
    ],
)
def test_an_effect_that_may_not_happen_is_told_apart(line, said):
    assert said in statement(line).words


def test_a_payment_that_the_caller_cannot_avoid_has_no_such_caution():
    assert "without the payment" not in statement(PAY_IF + "now > this.until\n  ends this").words


def test_an_article_goes_by_sound():
    phrases = ["a Utility", "a Unit", "a Euro", "a Note", "an Update", "an Unused", "an NFT", "an Iou"]
    assert [a(each.split()[1]) for each in phrases] == phrases


def test_a_name_has_only_as_much_of_its_module_as_tells_it_apart():
    note = "{ template Note { author : Party } where { signatories [this.author]; }; }"
    modules = ["Big.Old.Api", "Big.New.Api", "Big.Desk", "Api"]
    world = World(load_dar(dar_of("\n".join(f"module {each} {note}" for each in modules), "2.1")))
    told = {name.module: Names(world)(name) for name in world.templates}
    assert [told[each] for each in modules[:3]] == ["Old.Api:Note", "New.Api:Note", "Desk:Note"]
    assert told["Api"].endswith("Api:Note")
    assert len(set(told.values())) == len(modules)


@pytest.mark.parametrize(
    ("effect", "is_said"),
    [
        ("moves any arg.cash to this.spender", True),
        ("burns at most arg.cash", True),
        ("burns 1.0 of arg.cash", True),
        ("moves arg.cash to this.spender", False),
        ("when arg.cash.owner == this.spender burns any arg.cash", False),
    ],
)
def test_a_holding_that_is_not_taken_whole_stands_for_its_kind(effect, is_said):
    said = "from any Token that differs from the chosen Token only in amount"
    assert (said in statement(f"{PERMIT} this.spender {effect}").words) == is_said


def test_own_contracts_are_not_under_the_test_of_an_earlier_effect():
    line = PERMIT + "this.spender ends this if now < this.until allows own contracts"
    assert "; in any case, optionally create and end" in statement(line).words


BOOK = """module M {
  record Shown = { holder : Party };
  interface Paper where { viewtype Shown; };
  template Slip { bank : Party, holder : Party } where { signatories [this.bank];
    implements Paper { view = Shown { holder = this.holder }; }; };
  template Book { bank : Party, entries : GenMap Party Decimal } where { signatories [this.bank];
    choice Go { a : Party, b : Party, yes : Bool, paper : ContractId Paper },
      controllers [this.bank] to pure (); };
}"""


def on_a_book(effect, place):
    lines = "asset Book.entries.value issued by bank owned by entries.key template every other signed by bank"
    spec = SpecText("policy.spec", f"{lines} power on Book.Go by bank {effect}")
    plan = Plan(Session(World(load_dar(dar_of(BOOK)))), Request(), (spec,))
    found = statements_of(plan.policy, places_named(plan.world, place))
    return [each.words for line, said in found.items() if isinstance(line, PowerLine) for each in said]


@pytest.mark.parametrize("steps", ["", "if arg.yes"])
def test_a_map_does_not_run_out_by_moves_between_its_entries(steps):
    move = "moves 1.0 of this { entries.key = arg.a } to this { entries.key = arg.b }"
    (words,) = on_a_book(f"{move} {steps}", "Book.bank")
    assert "any number of times" in words


def test_a_place_is_affected_by_what_ends_its_contract_through_an_interface():
    (words,) = on_a_book("ends (arg.paper as Paper)", "Slip.holder")
    assert "end the chosen contract" in words


@pytest.mark.parametrize(
    ("actor", "often"),
    [
        ("this.owner", "once"),
        ("this.issuer", "once for each Token, old or new"),
        ("arg.actor", "once for each Token, old or new"),
        ("this.owner, this.issuer", "once"),
        ("(if this.rate > 0.0 then this.owner else this.issuer)", "once for each Token, old or new"),
        (
            "anyone when exists c in controllers. c in [this.owner, this.issuer]",
            "once for each Token, old or new",
        ),
    ],
)
def test_a_move_is_not_said_to_happen_once_if_its_actor_can_move_the_holding_on(actor, often):
    assert f", {often}, at any time" in statement(TOKEN + actor + TAKE).words


def test_a_view_that_names_a_party_is_not_taken_for_their_word():
    power = "power on M:Desk.Ask by arg.actor when (arg.quote as M:Quote).source == issuer ends this"
    assert "may have made up what the chosen Quote shows" in statement(power).words
