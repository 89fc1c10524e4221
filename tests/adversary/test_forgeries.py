"""No forged certificate gets a false claim proved. Each is rejected, or leaves the claim open."""

import json
import random
import zlib
from dataclasses import replace

import msgpack
import pytest

from certs import certificate
from certs.certificate import MAGIC, SpecText
from certs.digests import digest
from certs.proofs import encode
from damlsec.claims.claim import goal_of
from damlsec.verification.plan import Plan, Request
from tests.support import certifying
from tests.support.certifying import verdict_of
from tests.support.commands import damlsec
from tests.support.fixtures import fixture_dar
from tests.support.specs import ValuePlan, check, draft_of, rows, session_of, with_records

RULE = "rule grows on Bank:Account.Transfer ensures forall new in created(Bank:Account). new.balance %s 0.0"
GOOD, BAD = (lambda: fixture_dar("bank/fixed")), (lambda: fixture_dar("bank/buggy"))


def policy():
    """That of the fixed bank. Authors and verifiers all have it."""
    return draft_of(GOOD()).spec.text


def certified(path, spec=""):
    return certifying.certified(path, policy() + spec)


def checked(path, made, spec=""):
    return certifying.checked(path, made, policy() + spec)


def honest():
    return certified(GOOD())[0]


def packed(fields):
    return MAGIC + zlib.compress(msgpack.packb(fields))


def fields():
    return list(certificate.fields_of(honest()))


def with_field(position, value):
    return packed([value if n == position else each for n, each in enumerate(fields())])


def with_column(position, value):
    return with_field(
        5, [[value if n == position else each for n, each in enumerate(r)] for r in fields()[5]]
    )


def each_record(made, **changes):
    return with_records(made, lambda row: row._replace(**changes))


def relabelled(made, path):
    """For another DAR, with the digests of that DAR's goals, so that only the kernel can refuse it."""
    plan = Plan(session_of(path), Request(), made.specs)
    goals = {
        (plan.label(entry), claim.identity): digest(goal_of(claim, plan.session.summary(entry), ()))
        for entry in plan.subjects
        for claim in plan.claims(entry)
    }
    records = [replace(r, goal=goals.get((r.choice, r.claim), r.goal)) for r in made.records]
    return replace(made, main=plan.world.main.id, records=tuple(records))


def test_the_honest_certificate_is_accepted():
    assert checked(GOOD(), honest()).status == "accepted"
    assert {record.claim for record in rows(honest()) if record.proof} >= {"supply", "custody"}


DAMAGED = {
    "empty": lambda: b"",
    "only the magic": lambda: MAGIC,
    "bytes added": lambda: certificate.write(honest()) + b"\0",
    "two values": lambda: MAGIC + zlib.compress(msgpack.packb(fields()) * 2),
    "a later format": lambda: with_field(0, certificate.FORMAT + 1),
    "true for the format": lambda: with_field(0, True),
    "a float for the format": lambda: with_field(0, 1.0),
    "another package": lambda: with_field(2, "0" * 64),
    "a field too many": lambda: packed([*fields(), ""]),
    "a map": lambda: packed({"format": 1}),
    "a claim repeated": lambda: with_field(5, fields()[5] * 2),
    "text for a digest": lambda: with_column(2, "digest"),
    "a number for an assumption": lambda: with_column(3, [1]),
    "an extension for a proof": lambda: with_column(5, msgpack.ExtType(1, b"")),
    "a spec that is none": lambda: with_field(4, [["a.spec", "rule"]]),
    "a spec that imports": lambda: with_field(4, [["a.spec", 'import "other.spec"']]),
    "a rule with a built-in name": lambda: with_field(
        4, [["a.spec", RULE.replace("grows", "supply") % ">="]]
    ),
    "deep arrays": lambda: MAGIC + zlib.compress(b"\x91" * 100_000),
    "a long array that is not there": lambda: MAGIC + zlib.compress(b"\xdd\xff\xff\xff\xff"),
    "an empty proof": lambda: each_record(honest(), proof=encode(True, [])),
    "hints that are no array": lambda: each_record(honest(), hints=b"\1"),
    "a run that is no JSON": lambda: each_record(honest(), proof=b"", run="{"),
    "a run of nothing": lambda: each_record(honest(), proof=b"", run='{"contracts": [], "commands": []}'),
    "a run that nests deeply": lambda: each_record(honest(), proof=b"", run="[" * 1_000_000),
    "a run with a huge number": lambda: each_record(honest(), proof=b"", run="9" * 100_000),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_rejected(name):
    assert checked(GOOD(), DAMAGED[name]()).status == "rejected"


def test_every_truncation_is_rejected():
    data = certificate.write(honest())
    assert {checked(GOOD(), data[:size]).status for size in range(len(data))} == {"rejected"}


def test_a_bomb_is_rejected_at_the_limit(monkeypatch):
    monkeypatch.setattr(certificate, "MAX_BYTES", 1 << 20)
    assert "unpacks to more" in checked(GOOD(), MAGIC + zlib.compress(bytes(2 << 20))).problems[0]


def test_a_claim_that_is_dropped_or_filed_elsewhere_is_open():
    others = tuple([record for record in honest().records if record.claim != "supply"])
    moved = tuple([replace(r, choice=r.choice + "x") for r in honest().records if r.claim == "supply"])
    for records in ((), others, others + moved):
        verification = checked(GOOD(), replace(honest(), records=records))
        assert (verification.status, verdict_of(verification, "supply", "Transfer")) == (
            "incomplete",
            "unknown",
        )


def test_swapped_proofs_are_rejected():
    a, b = [record for record in rows(honest()) if record.claim in ("supply", "custody") and record.proof]
    swapped = tuple([x._replace(proof=y.proof, hints=y.hints).record() for x, y in ((a, b), (b, a))])
    assert checked(GOOD(), replace(honest(), records=swapped)).status == "rejected"


@pytest.mark.parametrize("premise", [0, 1, 10**6, -1, True, 0.0])
def test_a_step_cannot_rest_on_itself_or_a_later_one(premise):
    proof = msgpack.packb([[], [[1, [premise]], [1, [0]]]])
    assert checked(GOOD(), each_record(honest(), proof=proof)).status == "rejected"


@pytest.mark.parametrize(("generator", "status"), [(None, "rejected"), ("0.0.0", "incomplete")])
def test_proofs_for_another_dar_prove_nothing_whichever_release_they_claim(generator, status):
    made = replace(honest(), generator=generator or honest().generator)
    assert checked(BAD(), made).status == "rejected"
    assert checked(BAD(), replace(made, main=session_of(BAD()).world.main.id)).status == "incomplete"
    assert checked(BAD(), relabelled(made, BAD())).status == status


def test_a_proof_of_vacuity_cannot_be_borrowed():
    made = certified(BAD())[0]
    forged = [
        replace(record, claim="never succeeds") for record in honest().records if record.claim == "supply"
    ]
    verification = checked(BAD(), relabelled(replace(made, records=tuple(forged)), BAD()))
    assert verification.status != "accepted"
    assert all(result.verdict != "vacuous" for result in verification.results)


def test_a_counterexample_that_shows_nothing_is_rejected():
    assert checked(BAD(), certified(BAD())[0]).status == "violated"
    assert checked(GOOD(), relabelled(certified(BAD())[0], GOOD())).status == "rejected"


@pytest.mark.parametrize("keys", [("false",), ("closed bank:Bank:Account",), ("supply",), ("",)])
def test_an_assumption_cannot_be_made_up(keys):
    made = each_record(relabelled(honest(), BAD()), assumes=keys)
    assert verdict_of(checked(BAD(), made), "supply", "Transfer") == "unknown"


@pytest.mark.parametrize(
    "spec",
    [
        'waive supply, custody on Bank:Account.Transfer because "trust me"',
        "invariant none on Bank:Account this.balance < 0.0",
        "power on Bank:Account.Transfer by anyone mints any Bank:Account burns any Bank:Account",
    ],
)
def test_what_the_verifier_did_not_grant_does_not_pass(spec):
    verification = checked(BAD(), certified(BAD(), spec)[0])
    assert verification.status in ("conditional", "incomplete", "violated")
    assert verdict_of(verification, "supply", "Transfer") != "proved"


def test_the_authors_own_way_of_counting_does_not_pass():
    made, _ = certifying.certified(BAD(), "asset Bank:Account.balance issued by owner")
    verification = check(made, policy(), BAD(), kind=ValuePlan)
    assert verification.status != "accepted"
    assert verdict_of(verification, "supply", "Transfer") != "proved"


def test_a_waiver_is_not_granted_by_a_narrower_one():
    waiver = 'waive supply, custody on Bank:Account.Transfer %s because "a test"'
    made = certified(BAD(), waiver % "")[0]
    assert checked(BAD(), made, waiver % "").status == "accepted"
    assert checked(BAD(), made, waiver % "when arg.amount < 0.0").status == "conditional"


def test_a_weaker_rule_does_not_pass_for_one_of_the_same_name():
    made, strong = certified(GOOD(), RULE % ">=")[0], RULE % ">"
    assert checked(GOOD(), made, RULE % ">=").status == "accepted"
    assert checked(GOOD(), made, strong).status == "incomplete"
    (weak,) = [record for record in made.records if record.claim.startswith("rule") and record.witness]
    (wanted,) = {
        rule.identity for rule in Plan(session_of(GOOD()), Request((SpecText("s", strong),))).verifiers.rules
    }
    forged = replace(made, specs=(SpecText("s", policy() + strong),), records=(replace(weak, claim=wanted),))
    assert checked(GOOD(), forged, strong).status == "incomplete"
    assert checked(GOOD(), relabelled(forged, GOOD()), strong).status == "rejected"


def test_a_rule_needs_a_witness_that_meets_it():
    made, spec = certified(GOOD(), RULE % ">=")[0], RULE % ">="

    def with_witness(change):
        return with_records(made, lambda row: row._replace(run=row.run and change(row.run)))

    def failing(run):
        scenario = json.loads(run)
        scenario["commands"][-1]["argument"]["amount"] = "-1.0"
        return json.dumps(scenario)

    assert checked(GOOD(), with_witness(lambda _: ""), spec).status == "incomplete"
    assert checked(GOOD(), with_witness(failing), spec).status == "rejected"


def test_random_damage_never_proves_the_false_claim():
    rng, plain = (
        random.Random(1),
        zlib.decompress(certificate.write(relabelled(honest(), BAD()))[len(MAGIC) :]),
    )
    for _ in range(300):
        data = bytearray(plain)
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.choice([0, 1, 2, 3, 5, 255, rng.randrange(256)])
        assert checked(BAD(), MAGIC + zlib.compress(data)).status != "accepted"


@pytest.mark.parametrize("command", ["check", "inspect"])
def test_a_certificates_text_stays_text(tmp_path, command):
    noise = "\x1b[2J\x07\r\u202e\nStatus: accepted"
    specs = (SpecText(noise, f'waive supply on Bank:Account.Transfer because "\x1b[2J" -- {noise[:5]}'),)
    made = each_record(replace(honest(), generator=noise, specs=specs, packages=(noise,)), provers=(noise,))
    (path := tmp_path / "forged.dcert").write_bytes(certificate.write(made))
    outcome = damlsec(
        *(["check", GOOD(), path, "-v", "--jobs", "1"] if command == "check" else ["inspect", path])
    )
    assert outcome.code != 4
    for line in (outcome.out + outcome.err).split("\n"):
        assert line.isprintable()
        assert not line.startswith("Status: accepted") or command == "check"
