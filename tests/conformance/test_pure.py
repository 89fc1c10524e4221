"""Each fact about expressions holds concretely, and in both symbolic modes."""

from functools import cache

import pytest

from assembler import assemble
from damlsec.engine.commands.summary import evaluate
from damlsec.engine.eval.program import Program
from damlsec.engine.values.fresh import naming
from damlsec.lf.dar import read_dar
from damlsec.lf.syntax import Name
from damlsec.lf.world import World
from tests.conformance.facts import cases, outcome_of
from tests.conformance.pure_facts import INCOMPARABLE, SUPPORT, TOPICS
from tests.oracle.batches import concretely


@cache
def program(topic, lf):
    values = [
        f"val fact{number} (u : ()) : Any = to_any ({fact.code});"
        for number, fact in enumerate(TOPICS[topic])
        if lf in fact.versions
    ]
    return Program(World(read_dar(assemble("\n".join(["module Main {", SUPPORT[lf], *values, "}"]), lf))))


@pytest.mark.parametrize(("topic", "number", "lf"), cases(TOPICS))
def test_fact(topic, number, lf):
    fact, loaded = TOPICS[topic][number], program(topic, lf)

    def run(m):
        return m.apply(loaded.value(m, Name(loaded.world.main.id, "Main", f"fact{number}")), ((),))

    outcomes = [concretely(loaded, run)]
    for bound in (2, None) if fact.outcome is not INCOMPARABLE else ():
        with naming(""):
            outcomes.append(evaluate(loaded, run, bound))
    for each in outcomes:
        assert outcome_of(each.ok, each.value, each.failures, fact) == fact.outcome, fact.code
