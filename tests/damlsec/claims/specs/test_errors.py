import re

import pytest

from damlsec.claims.closed import spelling
from damlsec.errors import BadInput
from tests.support.fixtures import dar_of
from tests.support.specs import certify, check, plan_of, texts, verdict

ON = "rule r on Till.Sell "
DOUBLING = "def d0(x) = x + x " + " ".join(f"def d{n + 1}(x) = d{n}(d{n}(x))" for n in range(30))


def test_an_error_gives_the_place_the_text_and_a_suggestion():
    with pytest.raises(BadInput) as error:
        plan_of("rule r on Shop:Till.Sell\n\tensures this.takngs > 0")
    assert str(error.value).splitlines() == [
        "test.spec:2:14: Till has no field takngs; did you mean takings?",
        "   ensures this.takngs > 0",
        "               ^^^^^^^",
    ]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("rule r on Shop:Til.Sell succeeds", "did you mean Shop:Till?"),
        ("rule r on Till.Sel succeeds", "did you mean Sell?"),
        ("rule r on other:Shop:Till.Sell succeeds", "there is no template or interface other:Shop:Till"),
        ("rule r on any choice of Note except Redeem, Archive succeeds", "matches no choice"),
        ("rule r on any choice of Till except Sel succeeds", "excepts no choice; did you mean Sell?"),
        ("rule r on any choice of Till ensures arg.count > 0", "the rule must name one"),
        ("rule r on function Shop:fee(a) succeeds", "has 2 parameters"),
        ("rule r on function Shop:fee(a, b) ensures null(created(Till))", "has no ledger"),
        ("rule supply on Till.Sell succeeds", "the name supply is taken"),
        ("param this : Int", "the name this is taken"),
        ("param p : Decimel", "did you mean Decimal?"),
        (ON + "requires True", "demands nothing"),
        (ON + "ensures True fails", "neither succeeds"),
        (ON + "requires arg.buyer in controllers succeeds", "cannot speak of"),
        (ON + "requires null(created(Till)) fails", "cannot speak of"),
        (ON + "ensures this.takings", "Bool is needed here, not Decimal"),
        (ON + "ensures this.shop == this.takings", "the types differ: Party and Decimal"),
        (ON + "ensures this.shop < arg.buyer", "Party has no order"),
        (ON + "ensures this.takings / 2 > 0", "division is not exact"),
        (ON + "ensures this == this with takings = this.takings * 0.5", "use round"),
        (ON + "ensures this.size == Smal", "did you mean Small?"),
        (ON + "ensures case this.size of Small -> True", "no arm for Large"),
        (ON + "ensures controllers == [arg.buyer]", "a set is compared with something else"),
        (ON + "ensures created(Till) == consumed(Till)", "contracts are not compared this way"),
        (ON + "ensures forall t in active(self). null(witnesses(t))", "has no witnesses"),
        (ON + "ensures null(creatd(Till))", "did you mean created?"),
        (ON + "ensures reslt == self", "did you mean result?"),
        (ON + 'ensures now < "noon"', "not a valid Time"),
        ("invariant i on Till now == now", "of no run"),
        ("param n : Int waive supply on Till.Sell when n > 0", "fix it with --param"),
        ("waive suply on Till.Sell", "did you mean supply?"),
        ("lemma l on Till.Sell ensures False waive l on Till.Sell", "no built-in claim or rule l"),
        ("asset Till.takings issued by takings", "takings is not a party"),
        ("closed Till", "an interface is needed"),
        ('import "other.spec"', "cannot import"),
        ("def f(x) = g(x) def g(x) = f(x) " + ON + "ensures f(1)", "in terms of itself"),
        (DOUBLING + ON.rjust(30) + "ensures d30(1) > 0", "too large"),
        (ON + "let a = [1] " + "let a = a ++ a " * 40 + "ensures null(a)", "too large"),
        (ON + "ensures " + "forall x in [1]. " * 9 + "True", "nest more than 8"),
        (ON + "let a = 0.1 " + "let a = a * a " * 9 + "ensures a > 0", "decimal places"),
        (ON + "ensures 0 < " + "9" * 81, "more than 80 digits"),
        ("-- " + "x" * 2_000_000, "2,000,000 characters"),
    ],
    ids=lambda text: text[:60],
)
def test_refusal(spec, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        plan_of(spec)


@pytest.mark.parametrize(
    "clauses",
    [
        "let a = arg.count " + "let a = a * a " * 9 + "ensures a >= 0",
        f"let a = {list(range(40))} ensures distinct((x, y) for x in a, y in a)",
    ],
    ids=["digits", "steps"],
)
def test_a_rule_that_is_too_costly_is_unknown(clauses):
    (result,) = certify(f"rule r on Till.Restock {clauses}")[1].results
    assert (result.verdict, result.reason.kind) == ("unknown", "limit")


@pytest.mark.parametrize(
    ("params", "message"), [({"m": "1"}, "no spec has"), ({"n": "x"}, "not a valid Int")]
)
def test_a_wrong_param(params, message):
    with pytest.raises(BadInput, match=message):
        plan_of("param n : Int", params=tuple(params.items()))


def test_an_authors_bad_spec_rejects_the_certificate():
    made, _ = certify(ON + "ensures True")
    made = type(made)(made.generator, made.main, made.packages, texts("rule \x1b[2J"), ())
    found = check(made)
    assert found.status == "rejected"
    assert "\x1b" not in found.problems[0]


def test_a_namesake_in_another_package_must_be_told_apart():
    module = "module M { template T { p : Party } where { signatories [this.p]; }; }"
    dar = dar_of(f"metadata ('decoy' : '1.0.0') {module} metadata ('real' : '1.0.0') {module}")
    with pytest.raises(BadInput, match="ambiguous; write one of decoy:M:T, real:M:T"):
        plan_of("rule r on M:T.Archive succeeds", dar)
    world = plan_of("", dar).world
    assert verdict(f"rule r on {spelling(world, world.templates[-1])}.Archive succeeds", dar) == "proved"
