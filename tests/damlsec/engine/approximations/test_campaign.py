"""A quick share of the campaign, and the programs that need an unknown order to be handled with care."""

import re
from functools import cache
from pathlib import Path

import pytest

from damlsec.engine.commands.summary import summarize
from damlsec.engine.core.effects import Create, nodes
from damlsec.engine.values.limits import Thresholds
from damlsec.engine.values.ordering import Incomparable
from damlsec.lf.world import Entry
from tests.damlsec.engine.approximations.campaign import ROWS, Tally, Trial, campaign
from tests.damlsec.engine.approximations.programs import Sample
from tests.damlsec.engine.boxes import program_of

SEMANTICS = Path(__file__).parents[4] / "docs" / "semantics.md"
RANKINGS = r"(map (\k -> sortOn (\x -> x == k) arg.xs) (arg.ys ++ arg.xs))"
DELICATE = {
    "equal lists": (rf"let rs = {RANKINGS} in pure (all (\a -> all (\b -> a == b) rs) rs)", "result"),
    "a set of lists": (f"pure (Set:size (Set:fromList {RANKINGS}))", "result < 2"),
    "a subset of lists": (f"pure {RANKINGS}", "forall a in result, b in result. subset([a], [b])"),
    "changes that cancel": (
        r"""pure (foldl (\s x -> (s._1 + x, s._2 + (if x == 0 then s._1 else 0))) (0, 0)
            (sortOn (\x -> x) (0 :: concatMap (\x -> [x, 0 - x]) arg.xs)))._2""",
        "result == sum(arg.xs)",
    ),
    "sorting the list so far": (
        r"pure (foldl (\xs k -> sortBy (comparing (\x -> x * k)) xs) arg.xs arg.ys)",
        "result == arg.xs",
    ),
    "two sorts that are written alike": (
        r"""let ps = map (\x -> (0, x)) arg.xs in pure (EQUAL_LIST (\p q -> p == q) ps
            (iterate (\_ _ -> sortBy (comparing (\(p : (Int, Int)) -> p._2)) ps) (arg.n + 2)
              (sortBy (comparing (\(p : (Int, Int)) -> p._1)) ps)))""",
        "result",
    ),
    "a failure before the first hit": (
        r"pure (any (\x -> 6 / x > 0) (sortOn (\x -> x) (1 :: arg.xs)))",
        "not result",
    ),
    "a failure before the first miss": (
        r"pure (all (\x -> 6 / x < 0) (sortOn (\x -> x) (1 :: arg.xs)))",
        "result",
    ),
}
"""A choice, and a rule that some of its runs break."""


@cache
def share():
    return campaign(range(12))


def test_every_run_fits_its_summary_and_breaks_the_same_rules_there():
    tally = share()
    assert tally.faults == []
    assert tally.unsupported < tally.programs * 0.05
    assert tally.runs["UNREFUTED"] < tally.runs.total() * 0.1
    assert tally.broken_rules["WITNESSED"] > 50


def test_every_row_is_reached():
    assert set(share().rows) == set(ROWS)


def test_the_rows_are_those_of_the_manual():
    table = SEMANTICS.read_text("utf-8").split("## Over-approximated")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (.*?) \|", table, re.MULTILINE)[1:]
    assert len(rows) == len(ROWS)


@pytest.mark.parametrize(
    "body",
    [
        r"let fs = map (\x -> \y -> x + y) arg.xs in pure (fs == fs)",
        r"pure (foldl (\s x -> ((\y -> x + y) :: s._1, s._1 == s._1)) ([], True) arg.xs)._2",
    ],
)
def test_a_list_of_functions_is_not_equal_to_itself(body):
    program = program_of({"Case": body}, "2.1")
    (template,) = program.world.main.templates
    with pytest.raises(Incomparable):
        summarize(program, Entry(template, "Case"))


@pytest.mark.parametrize("name", DELICATE)
def test_an_unknown_order_loses_no_run(name):
    body, rule = DELICATE[name]
    tally = Tally()
    Trial(Sample({"Case": body}, {"Case": rule}, "2.3", Thresholds(), trusted=True), 0, tally).run(runs=12)
    assert tally.faults == []
    assert tally.broken_rules["WITNESSED"] + tally.broken_rules["DETERMINED"] > 0


PAIRS = r"(concatMap (\x -> [x, x + 1]) arg.xs ++ arg.ys)"
LARGE_STEPS = {
    "results": (rf"forA {PAIRS} (\x -> do {{ mint this x; pure x }})", "length(result) < 2"),
    "a caught failure": (
        rf"try do {{ forA_ {PAIRS} (\x -> do {{ mint this x; pure (6 / x) }}); pure 1 }}"
        " catch e -> Some (pure 2)",
        "result == 2",
    ),
}


@pytest.mark.parametrize("name", LARGE_STEPS)
def test_a_loop_with_large_steps_takes_one_for_all_its_items_and_loses_no_run(name):
    body, rule = LARGE_STEPS[name]
    trials = [
        Trial(Sample({"Case": body}, {"Case": rule}, "2.3", limits, trusted=True), 0, Tally())
        for limits in (Thresholds(), Thresholds(link_actions=0))
    ]
    entry = next(entry for entry in trials[0].session.entries if entry.choice == "Case")
    creates = [
        sum(type(node) is Create for node in nodes(summarize(trial.session.program, entry).effects))
        for trial in trials
    ]
    assert creates[1] < creates[0]
    trials[1].run(runs=8)
    assert trials[1].tally.faults == []
    assert trials[1].tally.broken_rules["WITNESSED"] > 0
