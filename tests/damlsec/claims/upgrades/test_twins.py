"""One proof serves two versions only where their runs are the same."""

import pytest

from certs.certificate import read
from damlsec import api
from damlsec.claims.upgrades.twins import twins_of
from tests.support.fixtures import dar_of

API = """
metadata ('api' : '1.0.0')
module Api {
  record Shown = { n : Int64 };
  interface Priced where { viewtype Shown; method price : Int64; };
}
"""
SHOP = """
metadata ('shop' : 'VERSION')
module Shop {
  val fee : Int64 = 1;
  template Card { bank : Party, owner : Party, limit : Int64 } where {
    ensure this.limit >= 0;
    signatories [this.bank];
    observers [this.owner];
    choice Charge {}, controllers [this.bank] to create { this with limit = this.limit - fee };
    choice Give { to_ : Party }, controllers [this.owner] to create { this with owner = arg.to_ };
    choice @nonConsuming Relay {}, controllers [this.bank] to exercise self Charge {};
    choice @nonConsuming Share { parts : Int64 } : Int64, controllers [this.bank]
      to pure (this.limit / arg.parts);
    choice @nonConsuming Fail { n : Int64 } : (), controllers [this.bank]
      to abort (INT64_TO_TEXT (arg.n / 2));
  };
}
"""
EVERY = {"(create)", "Archive", "Charge", "Give", "Relay", "Share", "Fail"}


def two(*edits, source=SHOP, lf="2.1"):
    old = source
    for before, after in zip(edits[::2], edits[1::2], strict=True):
        assert before in old
        old = old.replace(before, after)
    return dar_of(old.replace("VERSION", "1.0.0"), lf), dar_of(source.replace("VERSION", "2.0.0"), lf)


def twins(dars):
    return {entry.choice for entry in twins_of(api.load(*dars))}


@pytest.mark.parametrize(
    ("edits", "apart"),
    [
        ((), set()),
        (("Int64 = 1", "Int64 = 2"), {"Charge", "Relay"}),
        (("controllers [this.owner]", "controllers [arg.to_]"), {"Give"}),
        (("choice Give", "choice @nonConsuming Give"), {"Give"}),
        (("arg.n / 2", "2 / arg.n"), {"Fail"}),
        (("limit >= 0", "limit >= 1"), EVERY),
        (("observers [this.owner]", "observers [this.bank]"), EVERY),
        (("to_ : Party", "to_ : Party, memo : Optional Text"), {"Give"}),
    ],
)
def test_a_change_to_anything_that_a_choice_reaches_ends_the_sharing(edits, apart):
    assert twins(two(*edits)) == EVERY - apart


def test_daml_lf_1_has_no_twins():
    assert not twins(two(lf="1.17"))


PRICED = API + SHOP.replace(
    "    choice Charge",
    """    implements Api:Priced { view = Api:Shown { n = 0 }; method price = 7; };
    choice @nonConsuming Ask {} : Int64, controllers [this.bank]
      to pure (call_method @Api:Priced price (to_interface @Api:Priced @Card this));
    choice Charge""",
)


def test_a_choice_that_runs_its_own_versions_method_is_no_twin():
    assert twins(two("price = 7", "price = 8", source=PRICED)) == EVERY - {"(create)"}


def test_a_changed_view_ends_all_sharing():
    assert not twins(two("n = 0", "n = 1", source=PRICED))


def verdicts(report, choice, name):
    return {row.version: row.verdict for row in report.claims if (row.choice, row.name) == (choice, name)}


def test_a_twin_has_no_records_and_its_counterexample_is_its_own():
    world = api.load(*two())
    certified = api.certify(world, api.Options(jobs=1, solvers=False))
    assert not [each for each in read(certified.certificate).records if world.main.id in each.choice]
    checked = api.check(world, certified.certificate, api.Options(jobs=1))
    assert verdicts(checked, "Charge", "consent") == {"1.0.0": "conditional", "2.0.0": "conditional"}
    assert verdicts(checked, "Share", "no-div-zero") == {"1.0.0": "violated", "2.0.0": "violated"}
    (old,) = [r for r in checked.claims if (r.choice, r.name, r.version) == ("Share", "no-div-zero", "1.0.0")]
    assert world.main.id in old.counterexample["commands"][0]["templateId"]


POLICY = """
template Shop:Card signed by bank
power on Shop:Card.Charge, Shop:Card.Relay by this.bank
  changes this { limit = this.limit - 1 }
power on TARGETS by this.owner
  changes this { owner = arg.to_ }
"""


def spec(tmp_path, name, targets):
    (tmp_path / name).write_text(POLICY.replace("TARGETS", targets))
    return [tmp_path / name]


def test_a_power_for_one_version_does_not_cover_its_twin(tmp_path):
    world = api.load(*two())
    specs = spec(tmp_path, "new.spec", f"#{world.others[0].main.id[:12]}:Shop:Card.Give")
    report = api.certify(world, api.Options(specs=specs, jobs=1, solvers=False)).report
    assert verdicts(report, "Give", "consent") == {"1.0.0": "violated", "2.0.0": "proved"}


def test_a_grant_for_one_version_does_not_cover_its_twin(tmp_path):
    world = api.load(*two())
    authors = spec(tmp_path, "all.spec", "Shop:Card.Give")
    verifiers = spec(tmp_path, "new.spec", f"#{world.others[0].main.id[:12]}:Shop:Card.Give")
    certificate = api.certify(world, api.Options(specs=authors, jobs=1, solvers=False)).certificate
    report = api.check(world, certificate, api.Options(specs=verifiers, jobs=1))
    assert report.status != "accepted"
    assert verdicts(report, "Give", "consent")["1.0.0"] != "proved"


def test_a_waiver_for_one_version_does_not_cover_its_twin(tmp_path):
    old, new = two()
    text = POLICY.split("power on TARGETS")[0]
    text += f'waive consent on #{api.load(new).main.id[:12]}:Shop:Card.Give because "meant"\n'
    (tmp_path / "w.spec").write_text(text)
    options = api.Options(specs=[tmp_path / "w.spec"], jobs=1, solvers=False)
    report = api.certify(api.load(old, new), options).report
    assert verdicts(report, "Give", "consent") == {"1.0.0": "violated", "2.0.0": "proved"}


def test_each_version_must_give_what_the_policy_says_of_a_method(tmp_path):
    (tmp_path / "shows.spec").write_text("template Shop:Card signed by bank shows Api:Priced { price = 7 }\n")
    options = api.Options(specs=[tmp_path / "shows.spec"], only=["*.(create)"], jobs=1, solvers=False)
    report = api.certify(api.load(*two("price = 7", "price = 8", source=PRICED)), options).report
    assert verdicts(report, "(create)", "consent") == {"1.0.0": "violated", "2.0.0": "proved"}
