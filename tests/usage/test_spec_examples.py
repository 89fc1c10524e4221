"""The specs under examples/ get the verdicts that their headers give, and the proofs check."""

import re

import pytest

from damlsec.claims.specs.files import load_specs
from damlsec.verification.plan import Plan
from tests.support.corpus import corpus_path
from tests.support.fixtures import EXAMPLES
from tests.support.specs import certify, texts, verdicts

pytestmark = pytest.mark.corpus


def expected(pattern):
    return [
        pytest.param(path, *found, id=f"{path.stem} on {found[0]}")
        for path in sorted(EXAMPLES.glob(pattern))
        for found in re.findall(r"^-- ([\w.-]+): (proved|violated|accepted)$", path.read_text(), re.MULTILINE)
    ]


@pytest.mark.parametrize(("path", "package", "verdict"), expected("rules/*.spec"))
def test_rules(path, package, verdict):
    assert set(verdicts(certify(load_specs([path]), corpus_path(package))[1]).values()) == {verdict}


@pytest.mark.parametrize(("path", "package", "status"), expected("roles/*.bind"))
def test_roles(path, package, status):
    specs = load_specs([EXAMPLES / "roles" / "holdings.spec"], [path])
    only = re.findall(r"^-- The choice (\S+)", path.read_text(), re.MULTILINE)
    assert certify(specs, corpus_path(package), only=tuple(only))[1].status == status


class RequiredOnly(Plan):
    def claims(self, entry):
        return [claim for claim in super().claims(entry) if claim.required]


@pytest.mark.parametrize(("path", "package", "status"), expected("policies/*.spec"))
def test_policies(path, package, status):
    assert certify(load_specs([path]), corpus_path(package), kind=RequiredOnly)[1].status == status


@pytest.mark.parametrize(
    ("grant", "inflation"), [("", "conditional"), ("closed Splice.Api.Token.HoldingV1:Holding", "proved")]
)
def test_the_token_standard_on_its_test_token(grant, inflation):
    """Its factory takes any holding by its view, so another implementation could name the admin falsely."""
    specs = (*load_specs(["token-standard.spec"]), *texts(grant))
    found = verdicts(certify(specs, corpus_path("splice-test-token"))[1])
    others = dict.fromkeys(["accept_meets_deadline", "allocation_meets_deadline"], "violated")
    others |= dict.fromkeys(["transfer_does_not_inflate", "allocation_does_not_inflate"], inflation)
    assert len(found) == 12
    assert found == {rule: others.get(rule, "proved") for rule in found}


def test_canton_coin_is_inflated_if_a_reward_is_left_out():
    (spec,) = load_specs([EXAMPLES / "rules" / "canton-coin.spec"])
    text = spec.text.replace("+ faucet(consumed(ValidatorFaucetCoupon))", "")
    assert text != spec.text
    assert set(verdicts(certify(text, corpus_path("splice-amulet-0.1.22"))[1]).values()) == {"violated"}
