import json

import pytest

from damlsec.claims.specs.files import load_specs
from tests.support.fixtures import FIXTURES, dar_of, fixture_dar
from tests.support.specs import certify, check, plan_of, verdict, verdicts, with_records


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Till.Restock succeeds", "proved"),
        ("Till.Restock succeeds ensures result == 0", "violated"),
        ("Till.Refund succeeds", "violated"),
        ("Till.Refund requires exists r in active(arg.receipt). r.shop == this.shop succeeds", "proved"),
        ("Till.Refund requires exists r in active(arg.receipt). r.shop /= this.shop fails", "proved"),
        ("Till.Refund requires not null(active(arg.receipt)) fails", "violated"),
        (
            "Till.Take requires exists r in active(arg.note, Receipt). r.buyer /= this.shop succeeds",
            "violated",
        ),
        ("Till.Sell requires exists t in this.closes. t <= now fails", "proved"),
        ("Till.Restock requires this.shop not in controllers fails", "vacuous"),
        ("Till.Sell requires this.takings < 0 ensures False", "vacuous"),
        ("any choice of Till except Take ensures forall t in created(Till). t.shop == this.shop", "proved"),
        ("every choice except Till.Take, Sell ensures null(created(Receipt))", "proved"),
        ("every choice except Take ensures null(created(Receipt))", "violated"),
        ("Note.Redeem ensures this.holder in controllers and this.worth > 0", "proved"),
        ("Till.Sell, Till.Restock ensures count(created(Till)) == 1", "proved"),
        ("function Shop:fee(a, rate) requires a >= 0 and rate == 0.5 ensures result <= a", "proved"),
        ("function Shop:fee(a, rate) ensures result == a * rate", "violated"),
        ("function Shop:fee(a, rate) succeeds", "violated"),
    ],
)
def test_verdict(rule, expected):
    assert verdict(f"rule r on {rule}") == expected


def test_unknown_code_may_do_anything_unless_the_interface_is_closed():
    for statement in ("null(created(Till))", "null(exercised(Till.Sell))", "count(consumed(Note)) <= 1"):
        rule = f"rule r on Till.Take ensures {statement}"
        assert verdict(rule) == "conditional"
        assert verdict(f"closed Note {rule}") == "proved"
    assert verdict("rule r on Till.Take ensures exists n in consumed(Note). cid(n) == arg.note") == "proved"


def test_a_view_that_fails_hides_no_contract():
    dar = dar_of("""
        module M {
          record V = { n : Int };
          interface I where { viewtype V; };
          template T { p : Party, n : Int } where {
            signatories [this.p];
            implements I { view = V { n = if this.n > 5 then error "no" else this.n }; };
            choice Set { n : Int }, controllers [this.p] to create { this with n = arg.n };
          };
        }""")
    assert verdict("rule r on T.Set ensures forall i in created(I). i.n <= 5", dar) == "violated"


def test_a_rule_covers_every_version_of_a_template():
    dar = fixture_dar("language/upgrade")
    rule = "rule r on Token:Token.Split ensures forall t in created(Token:Token). t.memo == this.memo"
    results = certify(rule, dar)[1].results
    assert [result.verdict for result in results] == ["proved", "proved"]


def test_a_contract_has_the_interfaces_of_a_later_version():
    template = """module M {{ template T {{ p : Party }} where {{ signatories [this.p]; {}
        choice Copy {{}}, controllers [this.p] to create this; }}; }}"""
    dar = dar_of(
        "metadata ('api' : '1.0.0') module Api { record V = {}; interface I where { viewtype V; }; }"
        + f"metadata ('app' : '1.0.0') {template.format('')}"
        + f"metadata ('app' : '2.0.0') {template.format('implements Api:I { view = Api:V {}; };')}"
    )
    results = certify("rule r on T.Copy ensures null(created(I))", dar)[1].results
    assert [result.verdict for result in results] == ["violated", "violated"]


def test_if_implemented_leaves_out_only_what_is_absent():
    plan = plan_of(
        "rule a on Other:Thing.Do, Till.Sell if implemented succeeds "
        "rule b on any choice of Other:Thing if implemented succeeds"
    )
    assert [rule.name for rule in plan.verifiers.rules] == ["a"]
    assert plan.verifiers.notes == ("b is left out, since nothing implements what it is on",)


def test_a_rule_that_is_given_twice_is_proved_once():
    assert certify("rule a on Till.Restock succeeds rule b on Till.Restock succeeds")[1].status == "accepted"


def test_the_levels_of_a_recursion_have_no_known_order_and_may_have_more_witnesses():
    dar, on = fixture_dar("cycles/functions"), "rule r on Account.Crumble ensures"
    assert verdict(f"{on} forall a in created(Account). this.owner in witnesses(a)", dar) == "proved"
    assert verdict(f"{on} forall a in created(Account). witnesses(a) == stakeholders(this)", dar) == "bounded"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("rule r on function Shop:countdown(n) ensures result == 0", "proved"),
        ("rule r on function Shop:countdown(n) succeeds", "bounded"),
        ("rule r on function Shop:countdown(n) succeeds decreases Shop:countdown(n) = n", "proved"),
        ("rule r on function Shop:countdown(n) succeeds decreases Shop:countdown(n) = -n", "bounded"),
        ("rule r on function Shop:spin(n) succeeds decreases Shop:spin(n) = n", "bounded"),
        ("rule r on function Shop:spin(n) requires n <= 5 succeeds decreases Shop:spin(n) = 0", "proved"),
        ("rule r on function Shop:tree(n) succeeds decreases Shop:tree(n) = n", "bounded"),
    ],
)
def test_succeeds_needs_a_recursion_to_end(spec, expected):
    assert verdict(spec) == expected


def test_a_function_that_is_not_followed_must_be_seen_to_end():
    source = """
        module DA.Math {{ val twist (n : Int) : Int = {}; }}
        module M {{ val f (n : Int) : Int = DA.Math:twist n; }}"""
    rule = "rule r on function M:f(n) succeeds"
    assert verdict(rule, dar_of(source.format("n"))) == "proved"
    assert verdict(rule, dar_of(source.format("if n == 7 then twist n else n"))) == "bounded"


def test_a_choice_that_calls_itself_ends_by_its_measure():
    dar = dar_of("""
        module M { template T { p : Party } where {
          signatories [this.p];
          choice @nonConsuming Tick { n : Int } : (), controllers [this.p] to
            when (arg.n > 0) (exercise self Tick { n = arg.n - 1 });
        }; }""")
    rule = "rule r on T.Tick requires arg.n < 0 succeeds"
    assert verdict(rule, dar) == "bounded"
    assert verdict(f"{rule} decreases T.Tick = arg.n", dar) == "proved"


WATCHED = "param who : Party rule r on Till.Sell requires who in this.staff ensures who {} witnesses(this)"


def test_a_parameter_is_any_value_and_runs_carry_one():
    (proved,), (violated,) = (certify(WATCHED.format(word))[1].results for word in ("in", "not in"))
    assert (proved.verdict, violated.verdict) == ("proved", "violated")
    for run in (proved.witness, violated.counterexample):
        assert run["params"]["who"] in run["contracts"][0]["payload"]["staff"]


def test_a_fixed_parameter_is_part_of_the_rule():
    spec = "param least : Decimal rule r on Till.Sell ensures this.takings >= least"
    assert verdict(spec) == "violated"
    made, verification = certify(spec, params=(("least", "0"),))
    assert verification.status == check(made, spec, params=(("least", "0.00"),)).status == "accepted"
    assert check(made, spec, params=(("least", "1"),)).status == "incomplete"


def test_rules_match_by_content():
    made, _ = certify(WATCHED.format("in"))
    same = """
        param p : Party
        def sees(c) = p in witnesses(c)  -- the same, laid out another way
        rule other on Shop:Till.Sell let everyone = this.staff
          requires (p in everyone) ensures sees(this)"""
    assert check(made, same).status == "accepted"
    assert check(made, WATCHED.format("in").replace("requires who in this.staff", "")).status == "incomplete"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("ensures 1 < 2", "requires 1 < 2 ensures True"),
        ("ensures 1 < 2", "ensures 1 <= 2"),
        ("ensures 1.5 < 2", "ensures 15 < 2"),
        ("succeeds", "fails"),
        ("ensures null(created(Till))", "ensures null(consumed(Till))"),
        ("ensures null(created(Note))", "ensures null(created(Receipt))"),
        ("ensures null(exercised(Till.Take))", "ensures null(exercised(Till.Undo))"),
        ("ensures forall a in [1], b in [2]. a < b", "ensures forall a in [1], b in [2]. b < a"),
    ],
)
def test_different_rules_have_different_identities(a, b):
    one, other = plan_of(f"rule a on Till.Sell {a} rule b on Till.Sell {b}").verifiers.rules
    assert one.identity != other.identity


def test_a_witness_must_meet_the_rule():
    spec = WATCHED.format("in")
    made, _ = certify(spec)
    for params in ({"who": "Nobody"}, {}, ["who"], {"who": 3}):

        def forged(record, params=params):
            return record._replace(run=json.dumps(json.loads(record.run) | {"params": params}))

        assert check(with_records(made, forged), spec).status == "rejected"


def test_a_run_by_the_wrong_actors_does_not_refute_succeeds():
    spec = "rule r on Till.Restock succeeds"
    made, _ = certify(spec)

    def forged(record):
        run = json.loads(record.run)
        run["commands"][0]["actAs"] = ["Nobody"]
        return record._replace(proof=b"", run=json.dumps(run))

    assert check(with_records(made, forged), spec).status == "rejected"


@pytest.mark.parametrize(
    ("name", "violated"),
    [
        ("sale_right", []),
        ("sale_wrong", ["never_above_the_cap"]),
        ("vesting_right", []),
        ("vesting_wrong_date", ["pays_only_after_the_date"]),
        ("vesting_wrong_payee", ["pays_only_the_beneficiary"]),
    ],
)
def test_the_sale_and_the_grant(name, violated):
    spec = load_specs([FIXTURES / "specs" / f"{name.partition('_')[0]}.spec"])
    found = verdicts(certify(spec, fixture_dar(f"specs/{name}"))[1])
    assert len(found) == 2
    assert found == {rule: "violated" if rule in violated else "proved" for rule in found}
