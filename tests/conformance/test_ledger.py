"""Each fact about Updates holds concretely, and the summaries of its choice allow it."""

from functools import cache
from pathlib import Path

import pytest

from assembler import assemble
from certs.terms import and_, not_
from damlsec.engine.commands.summary import summarize, summary_of
from damlsec.engine.core.effects import Create, Exercise, Fetch, Rollback
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program
from damlsec.engine.values.data import ContractId, Record, layout_of
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.ordering import equal
from damlsec.lf.dar import read_dar
from damlsec.lf.syntax import Name
from damlsec.lf.world import CREATE, Entry, World
from damlsec.prover.decide import Effort, Sat, solve
from tests.conformance.facts import Fails, cases, outcome_of
from tests.conformance.ledger_facts import TOPICS

SOURCE = (Path(__file__).parent / "ledger.lf").read_text("utf-8")
PARTIES = "let alice = this.alice in let bob = this.bob in"


def choices(number, fact):
    """`Whole` does everything in one transaction. `Given` and then `Then` do it in two."""
    given = f"do {{ made <- {fact.given}; pure (coerceId made) }}" if fact.given else "pure (coerceId self)"
    for heading, body in (
        (f"Whole{number} {{}} : Text", f"do {{ id : ContractId () <- {given}; {fact.code} }}"),
        (f"Given{number} {{}} : ContractId ()", given),
        (f"Then{number} {{ id : ContractId () }} : Text", f"let id = arg.id in {fact.code}"),
    )[: 3 if fact.given else 1]:
        yield f"choice @nonConsuming {heading}, controllers [this.alice] to {PARTIES} {body};"


def source_of(topic, lf):
    facts = [(number, fact) for number, fact in enumerate(TOPICS[topic]) if lf in fact.versions]
    return SOURCE.replace("CHOICES", "\n".join(line for each in facts for line in choices(*each)))


@cache
def program(topic, lf):
    return Program(World(read_dar(assemble(source_of(topic, lf), lf))))


def main(loaded, name):
    return Name(loaded.world.main.id, "Main", name)


def run(loaded, fact, *names):
    """Exercise Driver's choices in turn, each on the result of the one before."""
    world, driver = loaded.world, main(loaded, "Driver")
    preferred = {p.name: id_ for id_, p in world.packages.items() if p.version == fact.prefer}
    store, cid, summary = Store(protocol=fact.protocol, preferred=preferred), ContractId(0), None
    steps = [(CREATE, driver), *[(name, main(loaded, name)) for name in names]]
    for choice, record in steps:
        if summary:
            assert summary.ok, summary.failures
            store.commit(summary.effects)
        shape = layout_of(world, record)
        fields = ("Alice", "Bob") if choice == CREATE else (summary.result,)[: len(shape.labels)]
        summary = summary_of(Entry(driver, choice), Machine(loaded, store=store), cid, Record(shape, fields))
    return summary


def tree(nodes):
    def describe(node):
        if isinstance(node, Exercise | Rollback):
            return f"{getattr(node, 'choice', 'rollback')}({tree(node.children)})"
        return f"{type(node).__name__.lower()} {node.contract.template.name}"

    return "; ".join(
        describe(node) for node in nodes if isinstance(node, Exercise | Rollback | Create | Fetch)
    )


def last_choices(number, fact):
    return [f"Whole{number}", f"Then{number}"][: 2 if fact.given else 1]


@pytest.mark.parametrize(("topic", "number", "lf"), cases(TOPICS))
def test_fact(topic, number, lf):
    fact, loaded = TOPICS[topic][number], program(topic, lf)
    for last in last_choices(number, fact):
        summary = run(loaded, fact, *[f"Given{number}"] * last.startswith("Then"), last)
        assert outcome_of(summary.ok, summary.result, summary.failures, fact) == fact.outcome, (
            last,
            fact.code,
        )
    if fact.tree is not None:
        assert tree(summary.effects[0].children) == fact.tree


@pytest.mark.parametrize("bound", [2, None], ids=["bounded", "cut"])
@pytest.mark.parametrize(("topic", "number", "lf"), [each for each in cases(TOPICS) if each[0] != "limits"])
def test_summary_allows_fact(topic, number, lf, bound):
    fact, loaded = TOPICS[topic][number], program(topic, lf)
    for last in last_choices(number, fact):
        summary = summarize(loaded, Entry(main(loaded, "Driver"), last), bound)
        with naming("fact/"):
            if not isinstance(fact.outcome, Fails):
                happens = summary.ok is not False and and_(
                    summary.success, equal(summary.result, fact.outcome)
                )
            elif fact.outcome.cause == "AUTHORITY":
                happens = not_(summary.authorized)
            else:
                # A summary does not say why a stored contract fails to load.
                stored = last.startswith("Then") and fact.outcome.cause in ("UPGRADE", "ENSURE")
                happens = summary.fails_by([Cause.NOT_FOUND if stored else Cause[fact.outcome.cause]])
        assert isinstance(solve([happens], effort=Effort(solvers=False)), Sat), (last, fact.code)
