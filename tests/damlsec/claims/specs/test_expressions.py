"""Each statement is proved and its negation refuted, or both are refuted. Refutations are replayed."""

import pytest

from damlsec.errors import BadInput
from tests.support.fixtures import dar_of
from tests.support.specs import verdict

ALWAYS = {
    "Sell": [
        "0.1 + 0.2 == 0.3 and 1 + 0.5 == 1.50 and -2 * 0.25 == -0.5 and 1_000 > 999.99",
        "0.00000000001 * 0.1 > 0 and 9223372036854775807 + 1 > 0",
        "round(2.5, 0) == 2 and round(0.35, 1) == 0.4 and round(1 / -3, 2) == -0.33 and round(1 / 0, 2) == 0",
        "min(1, 2.5) == 1 and max(1, 2.5) == 2.5",
        "(False implies False) and not (True implies False) and (False or True) && not (False || False)",
        "count(created(Receipt)) == length(arg.lines)",
        "forall maintained in [1], fold in [2]. maintained < fold",
        "range(3) == [0, 1, 2] and range(-2, 2) == [0, 1] and null(range(2, 1)) and item([4, 5], 1) == 5",
        "first([1, 2]) == Some(1) and last([1, 2]) == Some(2) and reverse([1, 2]) == [2, 1]",
        "forall (n, l) in indexed(arg.lines). n in range(length(arg.lines)) and item(arg.lines, n) == l",
        "fold((a * 2 + x, n + 1) for x in [1, 2] from (a, n) = (1, 0)) == (8, 2)",
        "fold(v + l.price for l in arg.lines from v = 0) == sum(l.price for l in arg.lines)",
        'parseNumeric("1.5", 2) == Some(1.5) and explode("ab") == ["a", "b"] and parseParty("") is None',
        "[r.amount for r in created(Receipt)] == [l.price for l in arg.lines]",
        "forall t in created(Till). t == this with takings = this.takings + sum(l.price for l in arg.lines)",
        "forall t in this.closes. now < t and t - now > seconds(0) and now - days(1) + hours(24) == now",
        "case this.closes of None -> True | Some(t) -> now < t",
        "controllers == set([arg.buyer, arg.buyer]) and count(controllers) == 1",
        "signatories(this) == set([this.shop]) and subset(this.staff, stakeholders(this))",
        "forall r in created(Receipt). subset(this.staff, witnesses(r)) and observers(r) == controllers",
        "exists t in created(Till). cid(t) == result and cid(t) /= self",
        "this in consumed(Till) and this not in created(Till) and null(fetched(Contract))",
        "forall n in created(Note). n.holder == arg.buyer and n.worth > 0",
        'forall x in exercised(Till.Sell). x.arg.buyer == arg.buyer and x.consuming and x.choice == "Sell"',
        "(this.terms is Cash) /= (exists Credit(_) in [this.terms]. True)",
        "this.size == Small or Large == this.size",
        "forall Credit(n) in [this.terms]. this.terms == Credit(n)",
        "distinct([(1, 2), (2, 1)]) and not distinct([1, 1.0]) and count([1] ++ Some(2) ++ None) == 2",
        "sum(a * b for a in [1, 2], b in [10, 20] if a < 2 or b < 20) == 50",
        '"a" < "b" and "a\\"" /= "a" and now >= "0001-01-01T00:00:00Z"',
    ],
    "Restock": [
        "forall t in created(Till). lookup(arg.item, t.stock) == Some(result) and arg.item in t.stock",
        "forall t in created(Till). t == this with stock = t.stock",
        "forall t in created(Till). exists (item, n) in t.stock. item == arg.item and n == arg.count",
    ],
    "Refund": [
        "exists r in active(arg.receipt). result == round(r.amount * 0.9, 10) and r in consumed(Receipt)",
        "count(fetched(Receipt)) == 1 and null(consumed(Till)) and count(exercised(Contract)) == 2",
        "exists n in active(arg.receipt, Note). n.worth >= result",
    ],
    "Undo": ["null(fetched(Till))"],
}
SOMETIMES = {
    "Sell": [
        "null(arg.lines)",
        "distinct(l.item for l in arg.lines)",
        "count(set(r.amount for r in created(Receipt))) == count(arg.lines)",
        "count(stakeholders(this)) == 1 + count(this.staff)",
        "this.closes is None",
        'arg.buyer == "Alice"',
        "exists t in created(Till). t == this",
        "sum(n for (_, n) in this.stock) > 5",
        "if this.size is Small then this.takings > 1 else False",
    ],
    "Refund": ["exists r in active(arg.receipt). result == r.amount * 0.9"],
}


def cases(table):
    return [(choice, statement) for choice, statements in table.items() for statement in statements]


def both(choice, statement):
    return [verdict(f"rule r on Till.{choice} ensures {sign}({statement})") for sign in ("", "not ")]


@pytest.mark.parametrize(("choice", "statement"), cases(ALWAYS))
def test_true_of_every_run(choice, statement):
    assert both(choice, statement) == ["proved", "violated"]


@pytest.mark.parametrize(("choice", "statement"), cases(SOMETIMES))
def test_true_of_some_runs(choice, statement):
    assert both(choice, statement) == ["violated", "violated"]


TWO_IDS = """module M {
  template A { p : Party, n : Int } where { signatories [this.p]; };
  template B { p : Party, n : Int } where { signatories [this.p]; };
  template T { p : Party, id : Int } where { signatories [this.p];
    choice Go { a : ContractId A, more : [ContractId A], b : ContractId B } : (), controllers [this.p]
      to do { fetch arg.a; fetch arg.b; pure () }; };
}"""


def test_with_changes_a_field_of_a_contract_inside_a_record():
    rule = "rule r on T.Go ensures forall x in exercised(T). (x with this.id = 5).this.id == %s"
    assert [verdict(rule % id_, dar_of(TWO_IDS)) for id_ in ("5", "x.this.id")] == ["proved", "violated"]


@pytest.mark.parametrize(
    "ids", ["[arg.a, arg.b]", "arg.more ++ [arg.b]", "(if this.id > 0 then Some(arg.a) else Some(arg.b))"]
)
def test_an_id_does_not_take_the_template_of_another(ids):
    rule = f"rule r on T.Go ensures forall i in {ids}, c in active(%s). cid(c) /= arg.b"
    assert verdict(rule % "i, B", dar_of(TWO_IDS)) == "violated"
    with pytest.raises(BadInput, match="say what to read it as"):
        verdict(rule % "i", dar_of(TWO_IDS))


def test_a_definition_does_not_capture_its_operand():
    spec = """
        def has(xs, y) = exists x in xs. x == y
        def all_in(xs, ys) = forall x in xs. has([y for y in ys], x)
        rule r on Till.Sell
          let small = [x for x in [1, 2, 3] if x < 3]
          ensures forall x in [3]. all_in(small, [1, 2]) and not all_in([x], small)
    """
    assert verdict(spec) == "proved"
