"""`accepted` needs the verifier's own lines."""

import pytest

import damlsec
from tests.support.fixtures import EXAMPLES

BANK = EXAMPLES / "bank/fixed.dar"
ASSET = "asset Bank:Account.balance issued by bank owned by owner\n"
TEMPLATE = "template Bank:Account signed by bank\n"
POWER = "power on Account.Transfer by this.owner moves arg.amount of this to (arg.receiver as Account)\n"
WIDE = "power on Account.Transfer by anyone mints any Account burns any Account\n"
RULE = "rule positive on Account.Transfer ensures arg.amount > 0.0\n"
INVARIANT = "invariant funded on Account this.balance >= 0.0\n"
POLICY = ASSET + TEMPLATE + POWER


@pytest.fixture
def status(tmp_path):
    def of(authors, verifiers, **options):
        world, given = damlsec.load(BANK), []
        for name, text in (("author.spec", authors), ("verifier.spec", verifiers)):
            (tmp_path / name).write_text(text, "utf-8")
            given.append(damlsec.Options(specs=[tmp_path / name], jobs=1, solvers=False, **options))
        return damlsec.check(world, damlsec.certify(world, given[0]).certificate, given[1]).status

    return of


@pytest.mark.parametrize(
    ("authors", "verifiers", "expected"),
    [
        (POLICY, POLICY, "accepted"),
        (POLICY, "def sum_ = arg.amount\n" + POLICY.replace("arg.amount", "sum_"), "accepted"),
        (POLICY, POLICY + WIDE, "accepted"),
        (POLICY, "", "conditional"),
        (POLICY, ASSET + POWER, "conditional"),
        (POLICY, ASSET + TEMPLATE, "conditional"),
        (ASSET + TEMPLATE + WIDE, POLICY, "conditional"),
        (POLICY + WIDE, POLICY, "conditional"),
        (POLICY.replace("owned by owner", "unchecked owner"), POLICY, "incomplete"),
        (POLICY, POLICY + "power on Account.Archive by this.owner burns this", "incomplete"),
        (POLICY, POLICY + "template Account signed by bank ensures balance > 5.0", "incomplete"),
        (POLICY + RULE, "any policy\n" + RULE, "accepted"),
        (POLICY + RULE, RULE, "conditional"),
        (POLICY, "any policy", "incomplete"),
        (POLICY + INVARIANT, "any policy\n" + INVARIANT, "accepted"),
        (POLICY + INVARIANT, "any policy", "incomplete"),
        (POLICY, "any policy\n" + INVARIANT.replace("0.0", "5.0"), "incomplete"),
        (ASSET + TEMPLATE + WIDE + RULE, "any policy\n" + POLICY + RULE, "conditional"),
        (ASSET + TEMPLATE + RULE + "waive custody on Account.Transfer", "any policy\n" + RULE, "conditional"),
    ],
)
def test_the_status(status, authors, verifiers, expected):
    assert status(authors, verifiers) == expected


def test_a_narrow_scope_is_not_accepted_with_no_spec(status):
    assert status(POLICY, "", only=["*.Archive"]) == "conditional"


def test_any_policy_does_not_grant_how_a_demanded_claim_counts(status):
    assert status(POLICY + RULE, "any policy\n" + RULE, require=["conserves"]) == "conditional"
    assert status(POLICY + RULE, "any policy\n" + ASSET + RULE, require=["conserves"]) == "accepted"
