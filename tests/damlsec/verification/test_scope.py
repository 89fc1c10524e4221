import pytest

from damlsec.errors import BadInput
from tests.support.specs import certify, plan_of, verdicts

FUNCTION = "rule r on function Shop:fee(a, b) requires a == 0.0 ensures result == 0.0"


@pytest.mark.parametrize("only", [("*.Archive", "*.Sel"), ("*.Sel", "*.Archive"), ("*.Archive", "Shop:fee")])
def test_each_glob_must_match(only):
    with pytest.raises(BadInput, match=r"--only (\*.Sel|Shop:fee) matches no"):
        plan_of("", only=only)


@pytest.mark.parametrize("glob", ["Shop:fee", "*:fee*"])
def test_a_glob_can_select_a_function_rule(glob):
    verification = certify(FUNCTION, only=(glob,))[1]
    assert (verification.status, verdicts(verification)) == ("accepted", {"r": "proved"})


def test_a_glob_may_be_meant_for_the_other_side_of_a_comparison():
    plan = plan_of("", only=("*.Sell", "*.New"), elsewhere=("Shop:Till.New",))
    assert list(map(str, plan.entries)) == ["Shop:Till.Sell"]
