from types import SimpleNamespace

import pytest

from damlsec.claims.specs.comments import source_specs
from damlsec.errors import BadInput
from tests.support.specs import plan_of

RULE = "rule r on Till.Sell ensures this.takings >= 0"


def rules_in(*comments):
    source = "\n".join([f"{{-@ {comment} @-}}" for comment in comments])
    return plan_of(source_specs(SimpleNamespace(sources={"pkg/M.daml": source}))).verifiers.rules


@pytest.mark.parametrize(
    "comment",
    [
        "type Nat = {v:Int | v >= 0}",
        "fee :: {v:Int | v > 0} -> Int",
        "loop :: Int -> Int",
        "rule, closed :: Bool",
        "invariant {v:[a] | len v >= 0}",
        'LIQUID "--no-termination"',
        "measure size",
        "reflect Fib",
        "decrease go 2",
        "assert f :: Int",
        "fail bad",
        "(++) :: [a] -> [a] -> [a]",
    ],
)
def test_another_tools_comment_is_left_alone(comment):
    assert [rule.identity for rule in rules_in(comment, RULE, comment)] == [rules_in(RULE)[0].identity]


@pytest.mark.parametrize(
    "comment",
    [
        "rul s on Till.Sell succeeds",
        "Rule s on Till.Sell succeeds",
        "rule S on Till.Sell succeeds",
        "rule s on Till.Sell ensure True",
        "theorem s on Till.Sell ensures True",
        "s on Till.Sell ensures True",
        "-- why\n invarient i on Till this.takings >= 0",
        "ensurs this.takings < 5",
        "close Note",
        "wave supply on Till.Sell",
    ],
)
def test_a_mistyped_comment_of_ours_is_refused(comment):
    with pytest.raises(BadInput, match=r"M\.daml:[23]:"):
        rules_in(RULE, comment)


@pytest.mark.parametrize("rest", ["ensures this.takings < 5", "&& this.takings < 5"])
def test_a_rule_may_go_on_in_the_next_comment(rest):
    assert rules_in(RULE, rest)[0].identity == rules_in(f"{RULE} {rest}")[0].identity
