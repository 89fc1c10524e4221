"""The specs under examples/ get the verdicts that their headers give, and the proofs check."""

import re

import pytest

from damlsec.claims.specs.files import load_specs
from tests.support.corpus import corpus_path
from tests.support.fixtures import EXAMPLES
from tests.support.specs import ValuePlan, certify, check, texts, verdicts

pytestmark = pytest.mark.corpus


def expected(pattern):
    return [
        pytest.param(path, *found, id=f"{path.stem} on {found[0]}")
        for path in sorted(EXAMPLES.glob(pattern))
        for found in re.findall(
            r"^-- ([\w.-]+): (proved|violated|accepted|conditional)$", path.read_text(), re.MULTILINE
        )
    ]


def status_under(specs, package, **request):
    """For a verifier who has these specs alone, and not the draft that the certificate is made with."""
    made, _ = certify(specs, corpus_path(package), ValuePlan, **request)
    return check(made, specs, corpus_path(package), kind=ValuePlan, **request).status


@pytest.mark.parametrize(("path", "package", "verdict"), expected("rules/*.spec"))
def test_rules(path, package, verdict):
    assert set(verdicts(certify(load_specs([path]), corpus_path(package))[1]).values()) == {verdict}


@pytest.mark.parametrize(("path", "package", "status"), expected("roles/*.bind"))
def test_roles(path, package, status):
    specs = load_specs([EXAMPLES / "roles" / "holdings.spec"], [path])
    only = re.findall(r"^-- The choice (\S+)", path.read_text(), re.MULTILINE)
    assert status_under(specs, package, only=tuple(only)) == status


@pytest.mark.parametrize(("path", "package", "status"), expected("policies/*.spec"))
def test_policies(path, package, status):
    """Drafting takes time, so a spec with waivers is tried on the choices that it waives."""
    waivers = re.findall(r"^waive .*?because", path.read_text(), re.MULTILINE | re.DOTALL)
    only = tuple(re.findall(r"[\w.]+:\w+\.\w+_\w+", " ".join(waivers)))
    assert status_under(load_specs([path]), package, only=only) == status


def test_the_policy_of_canton_coin_is_short_and_bounds_every_mint():
    text = (EXAMPLES / "policies" / "splice-amulet.spec").read_text("utf-8")
    assert len(text) <= 6_000
    assert not re.search(r"\bwaive\b|\bmints\s+any\b", text)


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
