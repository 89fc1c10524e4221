"""The commands of a DAR's own Daml Scripts, and changed copies of them, on an official engine and on ours.

Random values rarely get far into a real application. These start from ledgers and arguments that do.
"""

from collections import Counter
from dataclasses import replace
from random import Random

from damlsec.engine.builtins.texts import time_text
from damlsec.engine.commands.codec import Codec
from damlsec.lf.syntax import TCon
from tests.oracle.drawing import Drawing
from tests.oracle.reporter import contract_json
from tests.oracle.runs import Step, protocols
from tests.oracle.transactions import compare_step, official_command, preferring
from tests.scripts.runner import Runner, scripts_of

TIME_SHIFTS = (0, 0, 0, 0, 1, -1, 10**9, 10**13)


def _commands(program):
    """Each command that the scripts run. Set-up that they share comes once."""
    runner, codec, met = Runner(program), Codec(program.world), set()
    for name in scripts_of(program.world):
        _, transactions = runner.run(name)
        for store, cid, run in (step for transaction in transactions for step in transaction.steps):
            argument = codec.write(program.world.argument_type(run.entry), run.argument)
            identity = repr((run.entry, cid and cid.id, argument, store.time, list(store.active)))
            if identity not in met:
                met.add(identity)
                yield store, run, cid and f"#{cid.id}", argument


def _drawing(world, random, store, contracts):
    def any_id(owner):
        fitting = [id_ for id_, node in contracts.items() if node["templateId"].endswith(f":{owner}")]
        return random.choice(fitting or [*contracts, "#999999"])

    parties = sorted({party for node in contracts.values() for party in node["stakeholders"]})
    drawing = Drawing(world, random, any_id, parties or ["Alice"], boldness=0.2)
    for contract, node in zip(store.active.values(), contracts.values(), strict=True):
        drawing.remember(TCon(contract.template), node["payload"])
    return drawing


def scripted_steps(program, changes, seed):
    """Each command as it is, and then `changes` times with another value in one place."""
    world, random = program.world, Random(seed)
    for store, run, cid, argument in _commands(program):
        contracts = {f"#{id_}": contract_json(Codec(world), each) for id_, each in store.active.items()}
        drawing = _drawing(world, random, store, contracts)
        actors = sorted(set(run.controllers)) or drawing.parties
        step = Step(actors, official_command(run.entry, cid, argument), contracts, time_text(store.time))
        step = replace(step, next_id=store.next_id, preferred=preferring(world, run.entry.template))
        yield step
        for _ in range(changes):
            changed = drawing.changed(world.argument_type(run.entry), argument)
            yield replace(
                step,
                actors=random.choice((actors, drawing.parties)),
                command=official_command(run.entry, cid, changed),
                time=time_text(store.time + random.choice(TIME_SHIFTS)),
                protocol=random.choice(protocols(world)),
            )


def compare_scripts(engine, program, changes, seed):
    """The engine must have the packages."""
    steps = scripted_steps(program, changes, seed)
    return Counter(compare_step(engine, program, step.answered_by(engine)) for step in steps)
