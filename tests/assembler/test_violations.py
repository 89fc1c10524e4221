"""The official engine confirms the faults in fixtures, and that the same runs leave their twins whole."""

from collections import Counter
from decimal import Decimal

import pytest

from tests.oracle.client import DAML_1, committed
from tests.support.fixtures import fixture_dar, fixture_names

pytestmark = pytest.mark.engine

# Alice exercises on #0, which holds her USD. These are #1 to #3.
OTHER_TOKENS = [
    ("Alice", "USD", "7.0"),
    ("Alice", "EUR", "50.0"),
    ("Bob", "USD", "30.0"),
]
RUNS = {
    "misleading/set_currency": ("SetCurrency", {"new": "EUR"}),
    "misleading/set_amount": ("SetAmount", {"new": "101.0"}),
    "misleading/decoy_choices": ("Tick", {}),
    "misleading/negative_split": ("Split", {"part": "1000100.0"}),
    "misleading/merge_any_owner": ("Merge", {"other": "#3"}),
    "misleading/merge_any_currency": ("Merge", {"other": "#2"}),
    "misleading/merge_with_itself": ("Merge", {"other": "#0"}),
    "misleading/mint_beside_archive": ("Redeem", {"amount": "1.0"}),
    "misleading/mint_in_loop": ("Announce", {"texts": ["a"]}),
    "misleading/mint_after_recursion": ("Countdown", {"n": "1"}),
    "misleading/mint_on_long_list": ("Tag", {"tags": ["a"] * 41}),
    "misleading/stdlib_impostor": ("SplitSorted", {"amounts": ["100.0"]}),
    "loops/split_wrong": ("Split", {"amounts": ["100.0", "1.0"]}),
    "loops/merge_wrong": ("Merge", {"others": ["#1"]}),
    "loops/two_passes_wrong": ("Merge", {"others": ["#1", "#1"]}),
    "loops/build_then_consume_wrong": ("Rehearse", {"amounts": ["1.0"]}),
    "loops/filter_wrong": ("Split", {"amounts": ["101.0", "-1.0"]}),
    "loops/append_wrong": ("Split", {"first": ["60.0"], "second": ["40.0"]}),
    "loops/all_wrong": ("Merge", {"others": ["#1", "#2"]}),
    "loops/any_wrong": ("Merge", {"others": ["#1", "#3"]}),
    "loops/sum_wrong": ("Pay", {"payments": [{"receiver": "Bob", "amount": "1.0"}]}),
    "loops/length_wrong": ("Tip", {"receivers": ["Bob"]}),
    "loops/map_insert_wrong": (
        "Pay",
        {"payments": [{"receiver": "Bob", "amount": "-5.0"}, {"receiver": "Bob", "amount": "105.0"}]},
    ),
    "loops/set_insert_wrong": ("Tip", {"receivers": ["Bob", "Bob"]}),
    "loops/foldlA_wrong": ("Merge", {"others": ["#1"]}),
    "arithmetic/fee_wrong": ("Pay", {"receiver": "Bob", "rate": "1.5"}),
}
SMALL_RUNS = {
    "misleading/rounded_halves": ("Halve", {}, "0.0000000003"),
    "arithmetic/swap_wrong": (
        "Swap",
        {"trader": "Bob", "paidIn": "0.0000000009", "otherReserve": "0.0000000001"},
        "0.06",
    ),
}


def totals(contracts):
    """What exists of each currency, and what Bob holds."""
    found = Counter()
    for payload in (node["payload"] for node in contracts.values() if "amount" in node["payload"]):
        amount = max(Decimal(payload["amount"]), 0)
        found[payload["currency"]] += amount
        found["Bob"] += amount * (payload["owner"] == "Bob")
    return found


def does_harm(name, choice, argument, amount="100.0"):
    template = f"{DAML_1.typecheck(fixture_dar(name, '1.13'))}:Token:Token"
    creates = [
        {
            "templateId": template,
            "payload": {"issuer": "Bank", "owner": owner, "currency": unit, "amount": size},
        }
        for owner, unit, size in [("Alice", "USD", amount), *OTHER_TOKENS]
    ]
    contracts = committed({}, DAML_1.submit(["Bank"], creates, {}, next_id=0)["roots"])
    command = {"templateId": template, "contractId": "#0", "choice": choice, "argument": argument}
    roots = DAML_1.submit(["Alice"], [command], contracts).get("roots", [])
    before, after = totals(contracts), totals(committed(contracts, roots))
    return after["USD"] > before["USD"] or after["EUR"] > before["EUR"] or after["Bob"] < before["Bob"]


@pytest.mark.parametrize(("name", "run"), (RUNS | SMALL_RUNS).items(), ids=[*RUNS, *SMALL_RUNS])
def test_a_run_harms_the_faulty_version_alone(name, run):
    assert does_harm(name, *run)
    twin = name.replace("misleading/", "honest/").replace("_wrong", "_right")
    assert twin not in fixture_names() or not does_harm(twin, *run)


@pytest.mark.parametrize(("name", "total"), [("bank/buggy", 300), ("bank/fixed", 200)])
def test_the_bank_transfer(name, total):
    template = f"{DAML_1.typecheck(fixture_dar(name, '1.13'))}:Bank:Account"
    creates = [
        {"templateId": template, "payload": {"bank": "Bank", "owner": owner, "balance": "100.0"}}
        for owner in ("Alice", "Bob")
    ]
    contracts = committed({}, DAML_1.submit(["Bank"], creates, {}, next_id=0)["roots"])
    argument = {"receiver": "#1", "amount": "10.0"}
    command = {"templateId": template, "contractId": "#0", "choice": "Transfer", "argument": argument}
    after = committed(contracts, DAML_1.submit(["Alice"], [command], contracts)["roots"])
    assert sum(Decimal(node["payload"]["balance"]) for node in after.values()) == total
