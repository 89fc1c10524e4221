"""A draft keeps what protects a package, so a version that loses it breaks the draft."""

import pytest

import damlsec
from certs.certificate import SpecText
from damlsec.claims.session import Session
from damlsec.claims.sheet.limits import AS_ALLOWED
from damlsec.claims.sheet.sheet import statements_of
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.verification.plan import Plan, Request
from tests.support.fixtures import dar_of
from tests.support.specs import ValuePlan, certify, draft_of

SOURCE = """module M {
  template Name { registrar : Party, name : Text, rivals : [Party] } where {
    signatories [this.registrar];
    observers [];
    KEY
  };
  template Desk { registrar : Party, user : Party, lock : Text, due : Date, size : Int,
    crew : [Party] } where {
    signatories [this.registrar];
    observers [this.user];
    choice Use { word : Text, proof : Text }, controllers [this.user] to do {
      now <- getTime;
      GUARD
      create Name { registrar = this.registrar, name = "new", rivals = [] }
    };
  };
}"""
KEY = "key @(Party, Text) (this.registrar, this.name) (\\k -> [k._1]);"
LOOKUP = "found <- lookup_by_key @Name (this.registrar, arg.word);"
MICROSECONDS, DUE = "TIMESTAMP_TO_UNIX_MICROSECONDS now", "DATE_TO_UNIX_DAYS this.due"
GUARDS = [
    ("SHA256_TEXT arg.word == this.lock", "sha256(arg.word) == this.lock", "SHA-256 hash of the chosen word"),
    ("KECCAK256_TEXT arg.word == this.lock", "keccak256(arg.word) == this.lock", "Keccak-256 hash"),
    (
        "SECP256K1_BOOL arg.proof arg.word this.lock",
        "secp256k1(arg.proof, arg.word, this.lock)",
        "the chosen proof signs the message the chosen word under the key its lock",
    ),
    (
        "SHA256_TEXT (APPEND_TEXT (PARTY_TO_TEXT this.user) (INT64_TO_TEXT this.size)) == this.lock",
        "sha256(partyToText(this.user) ++ show(this.size)) == this.lock",
        "(its user as a text) followed by (its size as a text)",
    ),
    ("PARTY_TO_TEXT this.user == this.lock", "partyToText(this.user)", "its user as a text"),
    ("TEXT_TO_INT64 arg.word == Some this.size", "parseInt(arg.word)", "read as a whole number"),
    (f"{MICROSECONDS} / 86400000000 >= {DUE}", "toDateUTC(now)", "the UTC date of the time"),
    (f"{MICROSECONDS} >= {DUE} * 86400000000", "unixDays(this.due)", "the days from 1970 to its due"),
]


def package(guard="", key="", version="2.3", change=("", "")):
    source = SOURCE.replace("GUARD", guard).replace("KEY", key)
    assert change[0] in source
    return dar_of(source.replace(*change), version)


def status(spec, path):
    return certify(spec, path, ValuePlan)[1].status


def sheet(spec, path):
    plan = Plan(Session(World(load_dar(path))), Request(), (SpecText("policy.spec", spec),))
    return " ".join([each.words for said in statements_of(plan.policy, ()).values() for each in said])


def assert_told_apart(right, wrong, drafted, said):
    spec = draft_of(right).spec.text
    assert drafted in spec
    assert said in sheet(spec, right)
    assert (status(spec, right), status(spec, wrong)) == ("accepted", "violated")


@pytest.mark.parametrize(("guard", "drafted", "said"), GUARDS)
def test_a_guard_on_a_builtin_function_is_kept(guard, drafted, said):
    assert_told_apart(package(f"assert ({guard});"), package(), drafted, said)


def test_a_guard_on_the_date_is_not_told_as_none():
    path = package(f"assert ({MICROSECONDS} / 86400000000 >= {DUE});")
    assert f"at any time{AS_ALLOWED}" in sheet(draft_of(path).spec.text, path)


@pytest.mark.parametrize(
    ("test", "drafted", "said"),
    [
        ("isSome", "when keyTaken", "a Name has the key"),
        ("isNone", "when not keyTaken", "no Name has the key"),
    ],
)
def test_a_lookup_by_key_is_kept(test, drafted, said):
    right, wrong = (package(LOOKUP + each, KEY, "1.15") for each in (f"assert ({test} found);", ""))
    assert_told_apart(right, wrong, f"{drafted}(M:Name, (this.registrar, arg.word))", said)


def test_a_lookup_of_a_key_that_is_not_unique_proves_nothing():
    path = package(key=KEY)
    spec = draft_of(path).spec.text + '\n  when not keyTaken(M:Name, (this.registrar, "new"))'
    assert status(spec, path) == "incomplete"


@pytest.mark.parametrize(("key", "version"), [(KEY.replace("this.name", '""'), "1.15"), (KEY, "2.3")])
def test_a_key_and_its_uniqueness_are_kept(key, version):
    right, wrong = package("", KEY, "1.15"), package("", key, version)
    said = "Its key is (its registrar, its name). No two have the same."
    assert_told_apart(right, wrong, "keyed uniquely by (registrar, name)", said)


@pytest.mark.parametrize(
    "wrong",
    ["filter (\\p -> p == this.user) this.crew", "reverse (filter (\\p -> p /= this.user) this.crew)"],
)
def test_a_filtered_list_is_kept(wrong):
    right = "filter (\\p -> p /= this.user) this.crew"
    paths = [package(change=("rivals = []", f"rivals = {each}")) for each in (right, wrong)]
    assert_told_apart(*paths, "for item in this.crew if", "its crew")


def test_a_power_that_is_not_alone_says_so():
    spec = draft_of(package()).spec.text
    said = [
        "Others may have to agree" in sheet(each, package()) for each in (spec, spec.replace(" alone", ""))
    ]
    assert said == [False, True]


def test_nobody_gains_a_veto():
    wrong = package(change=("controllers [this.user]", "controllers [this.user, this.registrar]"))
    assert_told_apart(package(), wrong, "by this.user alone", "lets its user")


@pytest.mark.parametrize(
    ("change", "drafted", "said"),
    [
        (("observers []", "observers this.rivals"), "observed by nobody", "It has no other observer."),
        (("observers [this.user]", "observers []"), "observed by user", "It is also shown to its user."),
    ],
)
def test_the_observers_are_kept(change, drafted, said):
    assert_told_apart(package(), package(change=change), drafted, said)


@pytest.mark.parametrize(
    "fact",
    [
        'sha256("") == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"',
        'fromHex(toHex("a")) == "a" and keccak256("no hex") == "" and not secp256k1("z", this.lock, "")',
        'show(1.50) == "1.5" and parseInt("12") == Some(12) and parseInt("x") is None',
        'toDateUTC("1970-01-02T23:59:59Z") == "1970-01-02" and unixDays("1970-01-03") == 2',
    ],
)
def test_the_functions_on_constants(fact):
    rule = "any policy\nrule r on M:Desk.Use ensures {}"
    verdicts = [
        next(r.verdict for r in certify(rule.format(each), package())[1].results if r.name == "r")
        for each in (fact, f"not ({fact})")
    ]
    assert verdicts == ["proved", "violated"]


def test_a_spec_may_use_the_new_words_as_its_own_names():
    spec = "def sha256(alone) = alone\ndef keyed = 1\nrule r on M:Desk.Use ensures sha256(keyed) == 1"
    assert [r.verdict for r in certify(spec, package())[1].results if r.name == "r"] == ["proved"]


def test_a_controller_of_some_runs_only_is_kept():
    both = "controllers (if arg.word == this.lock then [this.user, this.registrar] else [this.user])"
    source = SOURCE.replace("KEY", "").replace("GUARD", "").replace("controllers [this.user]", both)
    assert "implies this.registrar in controllers" in damlsec.draft(damlsec.load(dar_of(source)))


def test_two_keys_that_may_find_one_contract_are_not_drafted_as_two():
    fetches = "".join(f"fetch_by_key @Name (this.registrar, arg.{word});" for word in ("word", "proof"))
    source = SOURCE.replace("KEY", KEY).replace("GUARD", fetches)
    assert damlsec.certify(damlsec.load(dar_of(source, "1.15"))).report.status == "conditional"


def test_the_template_of_an_id_that_is_only_read_is_kept():
    guard = "name <- fetch arg.proof; assert (name.registrar == this.registrar);"
    source = (
        SOURCE.replace("KEY", "").replace("GUARD", guard).replace("proof : Text", "proof : ContractId Name")
    )
    assert "when arg.proof is M:Name" in damlsec.draft(damlsec.load(dar_of(source)))
