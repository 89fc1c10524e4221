"""A rule named `t_` is proved and one named `f_` is refuted, by `certify` and again by `check`."""

from pathlib import Path

import pytest

from tests.support.fixtures import dar_of
from tests.support.specs import certify, check, verdicts

CASES = Path(__file__).parent / "cases"
RULES = [
    pytest.param(spec.with_suffix(".lf"), rule, id=rule.split()[1])
    for spec in sorted(CASES.glob("*.spec"))
    for rule in spec.read_text().splitlines()
]


@pytest.mark.parametrize(("source", "rule"), RULES)
def test_a_rule_is_settled_as_its_name_says(source, rule):
    dar, name = dar_of(source.read_text()), rule.split()[1]
    made, verification = certify(rule, dar)
    expected = {name: "proved" if name.startswith("t_") else "violated"}
    assert verdicts(verification) == verdicts(check(made, rule, dar)) == expected
