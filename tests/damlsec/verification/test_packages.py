"""No misleading package is accepted, and each honest one is."""

import pytest

from tests.support.certifying import certified, checked, verdict_of
from tests.support.fixtures import fixture, fixture_dar, fixture_names


@pytest.mark.parametrize("name", fixture_names("misleading") + fixture_names("honest"))
def test_the_verdicts_are_as_labelled(name):
    package, path = fixture(name), fixture_dar(name)
    made, _ = certified(path, package.spec.read_text("utf-8") if package.spec else "")
    verification = checked(path, made)
    assert verification.status != "rejected"
    assert (verification.status == "accepted") == name.startswith("honest/")
    for claim, template, choice, verdict in package.expectations:
        assert verdict_of(verification, claim, f"{template}.{choice}") == verdict
