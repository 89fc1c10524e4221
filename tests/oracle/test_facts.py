"""The Updates of tests/conformance run on the official engines as they do on ours."""

import pytest

from damlsec.lf.world import CREATE, Entry
from tests.conformance.ledger_facts import TOPICS
from tests.conformance.test_ledger import main, program, source_of
from tests.oracle.client import CANTON, DAML_2
from tests.oracle.runs import Step, contracts_after, protocols, versions_by_name
from tests.oracle.transactions import compare_step, official_command
from tests.support.fixtures import dar_of

pytestmark = pytest.mark.engine
CASES = sorted({(topic, lf) for topic, facts in TOPICS.items() for fact in facts for lf in fact.versions})


def compare_choices(engine, loaded, fact, choices):
    """Create a Driver and exercise its choices in turn, each on the result of the one before."""
    world, driver = loaded.world, main(loaded, "Driver")
    preferred = [
        next((id_ for id_ in ids if world.package(id_).version == fact.prefer), ids[-1])
        for ids in versions_by_name(world)
    ]
    protocol = fact.protocol if fact.protocol in protocols(world) else protocols(world)[0]
    contracts, argument = {}, {"alice": "Alice", "bob": "Bob"}
    for number, choice in enumerate([CREATE, *choices]):
        command = official_command(Entry(driver, choice), "#0", argument)
        step = Step(
            ["Alice"], command, contracts, next_id=100 * number, protocol=protocol, preferred=preferred
        )
        step = step.answered_by(engine)
        assert compare_step(engine, loaded, step) != "not compared", fact.code
        contracts = contracts_after(engine, step)
        argument = {"id": step.answer["roots"][0]["result"]} if choice.startswith("Given") else {}


@pytest.mark.parametrize(("topic", "lf"), CASES)
def test_facts(topic, lf):
    engine, loaded = CANTON if lf.startswith("2.") else DAML_2, program(topic, lf)
    engine.typecheck(dar_of(source_of(topic, lf), lf))
    for number, fact in enumerate(TOPICS[topic]):
        if lf in fact.versions:
            compare_choices(engine, loaded, fact, [f"Whole{number}"])
        if lf in fact.versions and fact.given:
            compare_choices(engine, loaded, fact, [f"Given{number}", f"Then{number}"])
