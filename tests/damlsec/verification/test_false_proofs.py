"""In tests/fixtures/proofs, each rule named `f_` is false and each named `t_` is true."""

import re

import pytest

from damlsec.claims.specs.files import load_specs
from damlsec.verification.verdicts import failing
from tests.support.fixtures import fixture, fixture_dar, fixture_names
from tests.support.specs import certify, check, plan_of

CASES = [(name, lf) for name in fixture_names("proofs") for lf in fixture(name).versions]


def false_rules(spec, dar):
    """Each under the name that it is listed by, which for a repeated rule is that of the first."""
    text, notes = "\n".join([each.text for each in spec]), "\n".join(plan_of(spec, dar).verifiers.notes)
    listed_as = dict(re.findall(r"^(\w+) says the same as (\w+)", notes, re.MULTILINE))
    return {
        listed_as.get(name, name)
        for name in re.findall(r"^(?:rule|invariant|can) (f_\w+)", text, re.MULTILINE)
    }


def faults(verification, false):
    """The false rules that do not fail, and the true ones that are violated."""
    results = verification.results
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
    false = false_rules(spec, dar)
    assert faults(certified, false) == faults(checked, false) == []
