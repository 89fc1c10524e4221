"""A counterexample is replayed under a protocol version that can run its packages."""

import pytest

from damlsec.engine.commands.scenarios import replay
from damlsec.engine.core.failures import Cause
from damlsec.engine.eval.program import Program
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from tests.support.fixtures import fixture_dar


@pytest.mark.parametrize(("lf", "causes"), [("1.15", []), ("2.2", []), ("2.3", [Cause.ROLLBACK])])
def test_rolling_back_a_create(lf, causes):
    world = World(load_dar(fixture_dar("language/exceptions", lf)))
    token = {"templateId": world.exact_name(world.templates[0]), "contractId": "#0"}
    payload = {"issuer": "Bank", "owner": "Alice", "currency": "USD", "amount": "1.0"}
    command = {"choice": "Attempt", "argument": {"mint": True}}
    command |= {"actAs": ["Alice"], "ledgerTime": "2030-01-01T00:00:00Z"}
    scenario = {"contracts": [token | {"payload": payload}], "commands": [token | command]}
    (run,) = replay(Program(world), scenario)
    assert [failure.cause for failure in run.failures] == causes
