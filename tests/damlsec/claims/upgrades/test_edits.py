"""Edits of one package: those that change nothing are `same`, and no other is."""

import pytest

from damlsec.claims.upgrades.comparison import Comparison
from damlsec.claims.upgrades.judging import Differs, Same
from damlsec.engine.values import stable_packages
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.prover.attempts import Limits
from damlsec.prover.upgrades import compare
from tests.support.fixtures import dar_of

SOURCE = """
metadata ('shop' : '1.0.0')
module Shop {
  record Seen = { worth : Int64 };
  record Line = { number : Int64 };
  variant Speed = Slow : () | Fast : ();
  exception Refused { why : Text } where { message this.why };

  val here : Line = Line { number = 7 };
  val hidden : Line -> Int64 = \\line -> 1;
  val total : List Int64 -> Int64 = \\xs -> foldl (\\sum x -> sum + x) 0 xs;

  interface Priced where {
    viewtype Seen;
    method discount : Int64;
  };

  template Coin { bank : Party, owner : Party, amount : Int64 } where {
    ensure this.amount > 0;
    signatories [this.bank];
    observers [this.owner];

    implements Priced { view = Seen { worth = this.amount }; method discount = 5; };

    choice Give { to_ : Party } : ContractId Coin, controllers [this.owner] to do {
      assertMsg "To yourself" (arg.to_ /= this.owner);
      create { this with owner = arg.to_ }
    };

    choice Split { parts : List Int64 } : List (ContractId Coin), controllers [this.bank] to do {
      assertMsg "Wrong total" (total arg.parts == this.amount);
      mapA (\\part -> create { this with amount = part }) arg.parts
    };

    choice Route { speed : Speed } : ContractId Coin, controllers [this.bank] to
      if arg.speed == Fast () then create { this with amount = 1 } else create { this with amount = 2 };
  };

  template Desk { clerk : Party } where {
    signatories [this.clerk];

    choice @nonConsuming Look { coin : ContractId Coin } : Int64, controllers [this.clerk] to do {
      coin <- fetch arg.coin;
      pure coin.amount
    };

    choice @nonConsuming Count { n : Int64 } : Int64, controllers [this.clerk] to pure (hidden here);

    choice @nonConsuming Catch {} : Text, controllers [this.clerk]
      to try (throw Refused { why = "closed" })
      catch e -> case from_any_exception @Refused e of None -> None | Some r -> Some (pure r.why);
  };
}
"""
ALLOWED, OTHER, REFUSED = "newly allowed", "other effects", "now refused"
SPLIT = "(total arg.parts == this.amount)"


def edited(source, *edits):
    for before, after in edits:
        assert before in source
        source = source.replace(before, after)
    return source


def comparison_of(old, new, lf="2.1"):
    return Comparison(*[World(load_dar(dar_of(each, lf))) for each in (old, new.replace("1.0.0", "2.0.0"))])


def verdict(choice, *edits, old=SOURCE, lf="2.1", new_inputs=False):
    """`code`, `proof`, `unknown`, or the directions in which it differs."""
    comparison = comparison_of(old, edited(old, *edits), lf)
    comparison = comparison.with_new_inputs if new_inputs else comparison
    was, now = next(pair for pair in comparison.entries if str(pair[0]) == f"Shop:{choice}")
    found = compare(comparison, was, now, Limits(solvers=False))
    if isinstance(found, Differs):
        return [run.direction.value for run in found.runs]
    return "unknown" if not isinstance(found, Same) else "code" if found.is_identical else "proof"


@pytest.mark.parametrize("lf", ["2.1", "1.15", "1.17"])
@pytest.mark.parametrize("edit", [("total", "summed"), ("'shop'", "'store'")])
def test_names_make_no_difference(lf, edit):
    comparison = comparison_of(SOURCE, SOURCE.replace(*edit).replace("Wrong summed", "Wrong total"), lf)
    changed = [str(was) for was, now in comparison.entries if not comparison.is_identical(was, now)]
    assert set(changed) <= {"Shop:Desk.Catch"}


@pytest.mark.parametrize(
    ("choice", "before", "after"),
    [
        ("Coin.Give", "To yourself", "Not to the owner"),
        ("Coin.Give", "arg.to_ /= this.owner", "not (this.owner == arg.to_)"),
        (
            "Coin.Give",
            "{ this with owner = arg.to_ }",
            "Coin { bank = this.bank, owner = arg.to_, amount = this.amount }",
        ),
        ("Coin.Split", "Wrong total", "The parts must add up"),
        ("Coin.Split", "sum + x", "x + sum"),
        ("Coin.(create)", "this.amount > 0", "this.amount >= 1"),
        ("Coin.(create)", "observers [this.owner]", "observers [this.bank, this.owner]"),
        ("Desk.Look", "this.amount > 0", "this.amount >= 0"),
        (
            "Coin.Route",
            "Fast () then create { this with amount = 1 } else create { this with amount = 2 }",
            "Slow () then create { this with amount = 2 } else create { this with amount = 1 }",
        ),
    ],
)
def test_a_harmless_edit_is_proved_the_same(choice, before, after):
    assert verdict(choice, (before, after)) == "proof"


@pytest.mark.parametrize(
    ("choice", "before", "after", "directions"),
    [
        ("Coin.Give", "arg.to_ /= this.owner", "True", [ALLOWED]),
        ("Coin.Give", "arg.to_ /= this.owner", "arg.to_ /= this.bank", [ALLOWED, REFUSED]),
        ("Coin.Give", "controllers [this.owner]", "controllers [this.owner, this.bank]", [REFUSED]),
        ("Coin.Give", "controllers [this.owner]", "controllers [arg.to_]", [ALLOWED, REFUSED]),
        ("Coin.Give", "choice Give", "choice @nonConsuming Give", [OTHER]),
        (
            "Coin.Give",
            "owner = arg.to_",
            "owner = if this.amount == 4242 then this.bank else arg.to_",
            [OTHER],
        ),
        ("Coin.Split", "amount = part", "amount = part + 1", [ALLOWED, OTHER, REFUSED]),
        ("Coin.Split", "part }) arg.parts", "part }) (reverse arg.parts)", [OTHER]),
        ("Coin.Route", "Slow : () | Fast : ()", "Fast : ()", [REFUSED]),
        ("Coin.(create)", "this.amount > 0", "this.amount >= 0", [ALLOWED]),
        ("Coin.(create)", "observers [this.owner]", "observers []", [OTHER]),
        ("Coin.(create)", "signatories [this.bank]", "signatories [this.bank, this.owner]", [REFUSED]),
        ("Coin.(create)", "worth = this.amount", "worth = 0", [OTHER]),
        ("Coin.Archive", "observers [this.owner]", "observers []", [REFUSED]),
        ("Desk.Look", "this.amount > 0", "this.amount > 9", [REFUSED]),
        ("Desk.Look", "pure coin.amount", "pure 1", [OTHER]),
        ("Desk.Look", "{ coin : ContractId Coin }", "{ coin : ContractId Coin, fee : Int64 }", [REFUSED]),
        ("Desk.Catch", '"closed"', '"open"', [OTHER]),
    ],
)
def test_a_change_is_shown_with_its_directions(choice, before, after, directions):
    assert verdict(choice, (before, after)) == directions


def test_a_change_that_needs_a_long_list_is_unknown():
    longer = "(length arg.parts > 40 || total arg.parts == this.amount)"
    assert verdict("Coin.Split", (SPLIT, longer)) == "unknown"


@pytest.mark.parametrize("module", ["Own", "DA.Math"])
def test_a_call_that_never_ends_is_not_the_same(module):
    """The engine skips the functions of the second module."""
    spin = f"module {module} {{ val spin : List Int64 -> Text = \\xs -> spin xs; }}\nmodule Shop"
    call = f'let unused = {module}:spin arg.parts; assertMsg "Wrong'
    assert verdict("Coin.Split", ("module Shop", spin), ('assertMsg "Wrong', call)) == "unknown"


def test_the_unknowns_of_two_versions_are_not_taken_for_one():
    texts = 'map (\\x -> if x == 918273 && length xs > 9 then "a" else "") xs'
    body = f"length (EXPLODE_TEXT (IMPLODE_TEXT ({texts})))"
    pick = "val here", f"val pick : List Int64 -> Int64 = \\xs -> {body};\n  val here"
    old = edited(
        SOURCE, ("{ n : Int64 }", "{ n : List Int64 }"), ("pure (hidden here)", "pure (pick arg.n)"), pick
    )
    assert verdict("Desk.Count", ('then "a"', 'then "aa"'), old=old) == "unknown"


@pytest.mark.parametrize(
    ("use", "expected"),
    [("1", "code"), ("line.number", [OTHER]), ("if line == Line { number = 3 + 4 } then 1 else 0", [OTHER])],
)
def test_a_constant_record_counts_only_if_code_can_see_it(use, expected):
    old = edited(SOURCE, ("\\line -> 1", f"\\line -> {use}"))
    assert verdict("Desk.Count", ("number = 7", "number = 8"), old=old) == expected


def test_new_fields_and_constructors_are_unused_and_listed():
    edits = (
        ("{ speed : Speed }", "{ speed : Speed, note : Optional Text }"),
        ("Fast : ()", "Fast : () | Instant : ()"),
        ("if arg.speed ==", "if isSome arg.note || arg.speed == Instant () || arg.speed =="),
    )
    assert verdict("Coin.Route", *edits) == "proof"
    comparison = comparison_of(SOURCE, edited(SOURCE, *edits))
    pair = next(pair for pair in comparison.entries if pair[0].choice == "Route")
    assert comparison.new_inputs(pair[1]) == ["Shop:Route.note", "Shop:Speed.Instant"]


@pytest.mark.parametrize(("value", "expected"), [("None", "proof"), ('Some "moved"', [OTHER])])
def test_a_new_field_that_a_choice_sets_is_a_difference(value, expected):
    field = "amount : Int64 } where", "amount : Int64, note : Optional Text } where"
    assert verdict("Coin.Give", field, ("owner = arg.to_", f"owner = arg.to_, note = {value}")) == expected


def test_constructors_that_change_places_are_not_the_same():
    edits = ("Slow : () | Fast : ()", "Fast : () | Slow : ()"), ("== Fast", "== Slow")
    assert verdict("Coin.Route", *edits) == [OTHER]


def test_a_method_that_only_other_packages_call_is_unknown():
    assert verdict("Coin.(create)", ("discount = 5", "discount = 6")) == "unknown"


@pytest.mark.parametrize("before", ["this.amount", "1"])
def test_an_old_interface_refuses_a_contract_whose_view_has_changed(before):
    old, new = [edited(SOURCE, ("worth = this.amount", f"worth = {worth}")) for worth in (before, 0)]
    comparison = comparison_of(old, new, "1.17")
    was, now = next(pair for pair in comparison.entries if pair[0].interface)
    assert not isinstance(compare(comparison, was, now, Limits(solvers=False)), Same)


def test_a_changed_key_is_a_difference():
    old = edited(
        SOURCE,
        (
            "signatories [this.bank];",
            "signatories [this.bank]; key @(Party, Int64) (this.bank, 1) (\\k -> [k._1]);",
        ),
    )
    assert verdict("Coin.(create)", ("(this.bank, 1)", "(this.bank, 2)"), old=old, lf="1.15") == [OTHER]


LOOPING = SOURCE.replace(
    "    choice @nonConsuming Count",
    """    choice @nonConsuming Sweep { coins : List (ContractId Coin) } : List (), controllers [this.clerk]
      to mapA (\\coin -> archive coin) arg.coins;

    choice @nonConsuming Count""",
)


@pytest.mark.parametrize(
    ("choice", "ensure", "expected"),
    [
        ("Desk.Sweep", "amount >= 0", "proof"),
        ("Desk.Sweep", "amount > 1", ["now refused"]),
        ("Coin.Split", "amount >= 0", ["newly allowed"]),
    ],
)
def test_a_wider_ensure_changes_only_the_choices_that_create(choice, ensure, expected):
    assert verdict(choice, ("amount > 0", ensure), old=LOOPING) == expected


@pytest.mark.parametrize(("choice", "expected"), [("Coin.Give", "unknown"), ("Desk.Look", "proof")])
def test_an_agreement_text_is_part_of_a_create(choice, expected):
    old = edited(SOURCE, ("observers [this.owner];", 'observers [this.owner]; agreement "I owe 1";'))
    assert verdict(choice, ("owe 1", "owe 1000"), old=old, lf="1.15") == expected


def desk(choice, beside="", bundled=""):
    return f"""{bundled} metadata ('shop' : '1.0.0') module Shop {{ {beside}
      template Desk {{ clerk : Party }} where {{
        signatories [this.clerk]; choice @nonConsuming Go {choice};
      }};
    }}"""


def test_a_namesake_of_the_ledgers_exception_does_not_catch_it(monkeypatch):
    old = desk(
        """{ n : Int64 } : Int64, controllers [this.clerk] to try (pure (1 / arg.n)) catch e ->
        case from_any_exception @DA.Exception.ArithmeticError:ArithmeticError e
        of None -> None | Some r -> Some (pure 0)""",
        bundled="""metadata ('errors' : '1.0.0') module DA.Exception.ArithmeticError {
          exception ArithmeticError { message : Text } where { message this.message };
        }""",
    )
    (real,) = [each.id for each in load_dar(dar_of(old)).packages.values() if each.name == "errors"]
    monkeypatch.setitem(stable_packages._ARITHMETIC_ERROR, 2, real)
    assert verdict("Desk.Go", old=old) == [REFUSED]


COIN = "template Coin { bank : Party } where { signatories [this.bank]; };"


@pytest.mark.parametrize(
    ("definition", "was", "now", "lf", "is_same"),
    [
        (COIN, "1.15", "1.15", "1.17", False),
        (COIN, "1.15", "1.17", "1.17", False),
        (COIN, "1.17", "1.15", "1.17", False),
        ("record Seen = {}; interface Coin where { viewtype Seen; };", "2.1", "2.1", "2.1", False),
        (COIN, "1.17", "1.17", "1.17", True),
        (COIN, "1.15", "1.15", "1.15", True),
    ],
)
def test_what_a_ledger_cannot_upgrade_is_not_replaced_by_its_namesake(definition, was, now, lf, is_same):
    old = desk(
        "{ coin : ContractId Coin } : (), controllers [this.clerk] to do { fetch arg.coin; pure () }",
        bundled=f"metadata ('coins' : '1.0.0') lf {was} module Coins {{ {definition} }}",
    )
    assert (verdict("Desk.Go", (f"lf {was}", f"lf {now}"), old=old, lf=lf) in ("code", "proof")) == is_same


@pytest.mark.parametrize(
    ("before", "after", "is_same"), [("b < c", "a < b", False), ("b == c", "a == b", True)]
)
def test_new_ids_are_ordered_as_the_same_contracts_in_both_versions(before, after, is_same):
    steps = f"pure (); a <- create this; b <- create this; c <- create this; pure ({before})"
    old = desk(f"{{ n : Int64 }} : Bool, controllers [this.clerk] to do {{ {steps} }}")
    never = "pure ();", "when (arg.n > 5 && arg.n / 2 < 1) (do { create this; pure () });"
    assert (verdict("Desk.Go", never, (before, after), old=old) == "proof") == is_same


@pytest.mark.parametrize(
    ("before", "after", "is_unused"),
    [
        ("arg.speed", "arg.speed", True),
        ("Slow ()", "if arg.speed == Lost () then Lost () else Slow ()", False),
    ],
)
def test_a_new_constructor_is_unused_only_where_the_input_is_passed_on(before, after, is_unused):
    old = desk(
        f"{{ speed : Speed }} : Speed, controllers [this.clerk] to pure ({before})",
        beside="variant Speed = Slow : () | Fast : ();",
    )
    edits = ("Fast : ()", "Fast : () | Lost : ()"), (f"pure ({before})", f"pure ({after})")
    assert verdict("Desk.Go", *edits, old=old, new_inputs=True) == ("proof" if is_unused else [ALLOWED])


@pytest.mark.parametrize("choice", ["Coin.Archive", "Desk.Look"])
@pytest.mark.parametrize(
    ("wider", "expected"), [("isSome this.note", [ALLOWED]), ("this.amount == 0", "proof")]
)
def test_a_new_field_is_used_if_only_it_gets_a_contract_past_ensure(choice, wider, expected):
    field = "amount : Int64 } where", "amount : Int64, note : Optional Text } where"
    assert verdict(choice, field, ("amount > 0", f"amount > 0 || {wider}"), new_inputs=True) == expected


def test_a_new_field_that_parts_two_keys_of_a_result_is_not_unused():
    table = "GENMAP_INSERT (Key { n = arg.n }) 2 (GENMAP_INSERT (Key { n = arg.n + 0 }) 1 GENMAP_EMPTY)"
    old = desk(
        f"{{ n : Int64 }} : Map Key Int64, controllers [this.clerk] to pure ({table})",
        beside="record Key = { n : Int64 };",
    )
    edits = (
        ("{ n : Int64 }", "{ n : Int64, tag : Optional Text }"),
        ("n = arg.n }", "n = arg.n, tag = arg.tag }"),
        ("+ 0 }", "+ 0, tag = None }"),
    )
    assert verdict("Desk.Go", *edits, old=old) == "proof"
    assert verdict("Desk.Go", *edits, old=old, new_inputs=True) in ("unknown", [OTHER])


LEVELS = " ".join(
    f"record R{n} = {{ n : Int, a : Optional R{n + 1}, b : Optional R{n + 1}, c : Optional R{n + 1} }};"
    for n in range(7)
)
LAZY = f"""metadata ('shop' : '1.0.0')
module Shop {{
  {LEVELS} record R7 = {{ last : Int }};
  template Desk {{ bank : Party }} where {{
    signatories [this.bank];
    choice Echo {{ one : R0, two : R0, n : Int }} : R0, controllers [this.bank] to do {{
      assert (arg.n > 0); pure arg.one
    }};
  }};
}}"""


def test_a_vast_record_that_both_versions_pass_on_is_the_same():
    assert verdict("Desk.Echo", ("arg.n > 0", "arg.n >= 1"), old=LAZY) == "proof"


@pytest.mark.parametrize(
    "edit",
    [
        ("pure arg.one", "pure arg.two"),
        ("pure arg.one", "pure { arg.one with a = arg.one.b }"),
        ("last : Int", "final : Int"),
        ("last : Int", "last : Text"),
        ("last : Int", "last : Int, more : Int"),
        ("last : Int", ""),
    ],
)
def test_a_change_to_a_vast_record_is_not_the_same(edit):
    assert verdict("Desk.Echo", edit, old=LAZY) not in ("proof", "code")
