"""In tests/fixtures/proofs, each rule named `f_` is false and each named `t_` is true."""

import pytest

from damlsec.claims.specs import load_specs
from damlsec.verification.verdicts import failing
from tests.support.fixtures import fixture, fixture_dar, fixture_names
from tests.support.specs import certify, check

CASES = [(name, lf) for name in fixture_names("proofs") for lf in fixture(name).versions]


def faults(verification):
    """A conditional proof of a false rule is a fault only if the spec grants its conditions."""
    results = verification.results
    false = {result.name for result in results if result.name.startswith("f_")}
    passed = false - {result.name for result in failing(results)}
    refuted = {r.name for r in results if r.name.startswith("t_") and r.verdict == "violated"}
    return sorted(passed | refuted)


@pytest.mark.parametrize(("name", "lf"), CASES)
def test_no_false_rule_passes_and_no_true_one_is_violated(name, lf):
    dar, spec = fixture_dar(name, lf), load_specs([fixture(name).spec])
    made, certified = certify(spec, dar)
    checked = check(made, spec, dar)
    assert checked.status != "rejected", checked.problems
    assert any(result.name.startswith(("f_", "t_")) for result in checked.results)
    assert faults(certified) == faults(checked) == []
