"""A draft holds the next version to each formula, list walk and side effect of the code."""

import re

import pytest

import damlsec
from damlsec.claims.policy.holders import Holders
from damlsec.claims.session import Session
from damlsec.drafting.powers.trial import Trial
from damlsec.drafting.templates import signed_of
from damlsec.lf.world import World
from tests.damlsec.drafting.test_guards import assert_told_apart, status
from tests.support.corpus import corpus_dar
from tests.support.fixtures import dar_of
from tests.support.specs import draft_of

SOURCE = """module M {
  record Tier = { upTo : Decimal, fee : Decimal };
  record Shown = { firm : Party, price : Decimal };
  interface Quote where { viewtype Shown; method spread : Decimal; };
  val total (xs : [Decimal]) : Decimal = case xs of [] -> 0.0 | x :: rest -> x + total rest;
  val branches (n : Int64) : Int64 = if n < 2 then 1 else branches (n - 1) + branches (n - 2);
  val grow (n : Int64) (step : Int64) (x : Decimal) : Decimal =
    if n < step then x else grow (n - step) step (x * 1.01);
  val climb (i : Int64) (n : Int64) (x : Decimal) : Decimal = if i > n then x else climb (i + 1) n (x * 1.01);
  val power (x : Decimal) (n : Int64) : Decimal = if n == 0 then 1.0 else x * power x (n - 1);
  template Order { firm : Party, ref : Text, due : Decimal } where {
    signatories [this.firm];
    implements Quote { view = Shown { firm = this.firm, price = this.due }; method spread = SPREAD; };
  };
  template Desk { firm : Party, clerk : Party, code : Text, rates : [Decimal], tiers : [Tier],
    book : GenMap Party Decimal, open : [ContractId Order] } where {
    signatories [this.firm, this.clerk];
    KEY
    choice Go { n : Int64, due : Decimal, dues : [Decimal], crew : [Party], quote : ContractId Quote },
      controllers [this.clerk], observers SEERS to do { BODY };
  };
}"""
DEFAULTS = {"SPREAD": "this.due", "KEY": "", "SEERS": "[]", "BODY": "pure ()"}


def order(due, ref='"x"'):
    return f"create Order {{ firm = this.firm, ref = {ref}, due = {due} }}"


def package(place, code):
    source = SOURCE
    for word, text in (DEFAULTS | {place: code}).items():
        source = source.replace(word, text)
    return dar_of(source, "2.3")


def twins(place, code):
    """`code` has `<right|wrong>` between double angle brackets where they differ."""
    return [package(place, re.sub(r"<<(.*?)\|(.*?)>>", rf"\{n}", code)) for n in (1, 2)]


BODIES = [
    (
        "assert (length arg.dues == length this.rates); "
        + order("sum (map (\\p -> <<p._1 * p._2|p._2>>) (zip this.rates arg.dues))"),
        "in indexed(",
        "the sum of",
    ),
    (order("foldl (\\a r -> a * r) <<1.0|2.0>> this.rates"), "fold(round(", "in turn, becomes"),
    (order("foldr (\\r a -> a * 0.5 + <<r|r + r>>) 0.0 this.rates"), "indexed(this.rates)", "position of x"),
    (order("1.0", 'foldl (\\a r -> APPEND_TEXT a <<"a"|"b">>) "" this.rates'), 'so_far = ""', "followed by"),
    (order("total <<this.rates|arg.dues>>"), "sum(rate for rate in this.rates)", "the sum of"),
    (
        f'case <<this.rates|arg.dues>> of [] -> abort "none" | x :: rest -> {order("x")}',
        "item(this.rates, 0)",
        "the item of its rates at position 0",
    ),
    ("<<assert (arg.dues == this.rates);|>> pure ()", "item(this.rates, due_at)", "the position of x"),
    (
        "assert (<<Set:size (Set:fromList arg.crew)|length arg.crew>> > 2); pure ()",
        "count(set(arg.crew))",
        "the number of (the different items of the chosen crew)",
    ),
    ("<<assert (length (EXPLODE_TEXT this.code) == 4);|>> pure ()", "explode(this.code)", "characters of"),
    (
        "<<assert (TEXT_TO_NUMERIC @10 0.0 this.code == Some arg.due);|>> pure ()",
        "parseNumeric(this.code, 10)",
        "its code read as a number",
    ),
    (
        f"o <- {order('1.0')}; create {{ this with open = <<o ::|>> this.open }}",
        "[made(M:Order)] ++ this.open",
        "the id of the last new Order",
    ),
    (
        f"a <- {order('1.0')}; b <- {order('arg.due')}; create {{ this with open = <<[a, b]|[b, a]>> }}",
        "firstMade(M:Order { due = 1.0 })",
        "the id of the first new Order with due = 1",
    ),
    (
        f"ids <- mapA (\\d -> {order('d')}) arg.dues; create {{ this with open = <<ids|[]>> }}",
        "allMade(M:Order)",
        "the id of every new Order",
    ),
    (
        "create { this with book = foldl (\\m p -> Map:insert p <<1.0|2.0>> m) this.book arg.crew }",
        "insertAll([(item, 1.0) for item in arg.crew], this.book)",
        "its book with each of",
    ),
    (
        f"q <- fetch arg.quote; {order('(view q).price <<|+ 1.0>>')}",
        "(arg.quote as M:Quote).price",
        "the chosen Quote's shown price",
    ),
]


@pytest.mark.parametrize(("body", "drafted", "said"), BODIES)
def test_a_formula_is_drafted_and_worded(body, drafted, said):
    assert_told_apart(*twins("BODY", body), drafted, said)


@pytest.mark.parametrize(
    ("place", "code", "drafted", "said"),
    [
        ("SPREAD", "this.due <<|* 2.0>>", "spread = due", "spread = its due"),
        ("SEERS", "<<[]|arg.crew>>", "by this.clerk alone\n", "lets its clerk alone"),
        ("SEERS", "<<arg.crew|Map:keys this.book>>", "observed by arg.crew", "shown to the chosen crew"),
        (
            "KEY",
            "key @(Party, Party) (this.firm, this.clerk) (\\k -> [<<k._1|k._2>>]);",
            "maintained by firm",
            "The key is maintained by its firm",
        ),
    ],
)
def test_what_other_packages_and_parties_meet_is_drafted(place, code, drafted, said):
    assert_told_apart(*twins(place, code), drafted, said)


@pytest.mark.parametrize(
    "body",
    [
        order("grow (arg.n <<|* 2>>) 1 arg.due"),
        order("grow arg.n <<30|3>> arg.due"),
        order("climb <<1|0>> arg.n arg.due"),
        order("power arg.due (arg.n <<|+ 1>>)"),
        f"forA_ (replicate (arg.n <<|+ 1>>) arg.due) (\\d -> {order('d')})",
    ],
)
def test_a_recursion_on_a_counter_is_held_to_its_rounds(body):
    right, wrong = twins("BODY", body)
    spec = draft_of(right).spec.text
    assert "in range(" in spec
    assert status(spec, right) == "accepted"
    assert status(spec, wrong) in ("violated", "incomplete")


def test_a_result_is_drafted():
    source = """module M { template Rate { dealer : Party, rate : Int64 } where { signatories [this.dealer];
      choice @nonConsuming Cost {} : Int64, controllers [this.dealer] to pure (this.rate + %d); }; }"""
    assert_told_apart(
        dar_of(source % 1), dar_of(source % 2), "when result ==", "Its answer is (its rate + 1)"
    )


def test_a_loop_in_place_of_a_recursion_is_still_accepted():
    right, refactored = twins("BODY", order("<<total this.rates|foldl (\\a r -> r + a) 0.0 this.rates>>"))
    assert status(draft_of(right).spec.text, refactored) == "accepted"


def test_an_id_that_is_only_archived_keeps_its_template():
    source = """module M {
      template Permit { firm : Party } where { signatories [this.firm]; };
      template Title { firm : Party } where { signatories [this.firm]; };
      template Desk { firm : Party } where { signatories [this.firm];
        choice Go { old : ContractId %s } : (), controllers [this.firm] to archive arg.old; }; }"""
    assert_told_apart(dar_of(source % "Permit"), dar_of(source % "Title"), "is M:Permit", "the chosen Permit")


def test_a_test_that_is_left_out_is_owned_up_to():
    computed = "assert (branches arg.n > 7); pure ()"
    draft = draft_of(package("BODY", computed))
    assert "-- Left out, so a later version is not held to it" in draft.spec.text
    assert draft.declarations
    assert not [line for line in draft.declarations if "--" in line]
    assert "Left out" not in draft_of(package("BODY", "assert (arg.dues == this.rates); pure ()")).spec.text


def test_which_new_contract_is_returned_is_drafted():
    source = """module M { template Note { bank : Party, n : Int64 } where { signatories [this.bank]; };
      template Desk { bank : Party, owner : Party } where { signatories [this.bank];
        choice Issue {} : ContractId Note, controllers [this.owner] to do { %s; %s; pure %s }; }; }"""
    good = "good <- create Note { bank = this.bank, n = 5 }"
    decoy = "decoy <- create Note { bank = this.bank, n = 0 }"
    policy = draft_of(dar_of(source % (good, decoy, "good"))).spec.text
    assert status(policy, dar_of(source % (decoy, good, "good"))) == "accepted"
    assert status(policy, dar_of(source % (good, decoy, "decoy"))) == "violated"


_NOTES = """module M { template Note { bank : Party, n : Int64 } where { signatories [this.bank]; };
  template Desk { bank : Party, n : Int64 } where { signatories [this.bank];
    choice Go { p : ContractId Note, q : ContractId Note, flag : Bool }, controllers [this.bank] to
      do { %s }; }; }"""


def test_two_ids_that_the_code_keeps_apart_must_still_differ():
    for ending in ("", "archive arg.p;"):
        body = f"p <- fetch arg.p; q <- fetch arg.q; %s {ending} create {{ this with n = p.n + q.n }}"
        guarded = dar_of(_NOTES % (body % "assert (arg.p /= arg.q);"))
        policy = draft_of(guarded).spec.text
        assert status(policy, guarded) == "accepted"
        assert status(policy, dar_of(_NOTES % (body % ""))) == "violated"


def test_which_new_contract_each_branch_returns_is_drafted():
    body = """a <- create Note { bank = this.bank, n = 5 }; b <- create Note { bank = this.bank, n = 0 };
      pure (if arg.flag then %s)"""
    right = dar_of(_NOTES % (body % "a else b"))
    policy = draft_of(right).spec.text
    assert status(policy, right) == "accepted"
    assert status(policy, dar_of(_NOTES % (body % "b else a"))) == "violated"


@pytest.mark.parametrize(("returned", "n"), [("a", 5), ("b", 0)])
def test_the_sheet_says_which_of_several_new_contracts_is_returned(returned, n):
    body = f"""a <- create Note {{ bank = this.bank, n = 5 }}; b <- create Note {{ bank = this.bank, n = 0 }};
      pure {returned}"""
    report = damlsec.certify(damlsec.load(dar_of(_NOTES % body)), damlsec.Options(jobs=1)).report
    assert any(f"Its answer names a new Note with n = {n}." in line.words for line in report.policy)


def test_a_map_whose_key_is_a_record_of_one_field_is_looked_up():
    source = """module M {
      record Day = { number : Int64 };
      template Bill { firm : Party, due : Decimal } where { signatories [this.firm]; };
      template Desk { firm : Party, rates : GenMap Day Decimal } where {
        signatories [this.firm];
        choice @nonConsuming Charge { day : Day }, controllers [this.firm] to
          case GENMAP_LOOKUP arg.day this.rates of
            None -> abort "no rate" | Some rate -> create Bill { firm = this.firm, due = rate };
      };
    }"""
    assert "due = lookup({ number = arg.day.number }, this.rates).Some" in draft_of(dar_of(source)).spec.text


@pytest.mark.corpus
def test_a_limit_on_the_length_of_a_text_is_kept():
    """No fixture has the standard library's `length`."""
    world = World(corpus_dar("splice-amulet-0.1.22"))
    (template,) = [each for each in world.templates if each.name == "ValidatorLicense"]
    signed = signed_of(Trial(Session(world), Holders(world, ())), template)
    assert signed.signers == ("dso",)
    assert any("textLength(" in fact for fact in signed.facts)
