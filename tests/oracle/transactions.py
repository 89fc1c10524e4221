"""Our evaluator on a step of a run, held against the official engine's answer."""

import json
from collections import Counter

from damlsec.engine.commands.codec import Codec, read_time
from damlsec.engine.commands.scenarios import entry_of, initial_store, submit
from damlsec.engine.core.effects import Contract
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.ledger import actions
from damlsec.engine.ledger.versions import is_upgradable
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import CREATE, Entry
from tests.oracle.client import identifier
from tests.oracle.failures import TESTED_SOONER, is_alike
from tests.oracle.reporter import Reporter
from tests.oracle.runs import Runs, Step, contracts_after, duplicates_a_key, versions_by_name


def name_of(text):
    return Name(*text.split(":"))


def _contract(world, node):
    name, codec = name_of(node["templateId"]), Codec(world)
    signatories = tuple(node["signatories"])
    observers = tuple(party for party in node["stakeholders"] if party not in signatories)
    key = codec.read(world.template(name).key.type, node["key"]) if "key" in node else None
    cid, payload = codec.read_id(node["contractId"]), codec.read(TCon(name), node["payload"])
    return Contract(cid, name, payload, signatories, observers, key, tuple(node.get("maintainers", ())))


def store_before(world, step):
    """The official engine's ledger, so that each step is compared on its own."""
    contracts = [_contract(world, node) for node in step.contracts.values()]
    return Store(
        active={contract.id.id: contract for contract in contracts},
        time=read_time(step.time),
        protocol=step.protocol,
        preferred={world.package(id_).name: id_ for id_ in step.preferred},
        next_id=step.next_id,
    )


def _version_that_runs(world, store, interface, cid):
    """The template through which a command on an interface enters, or None if there is none."""
    if cid.id not in store.active:
        return None
    name = store.active[cid.id].template
    if is_upgradable(world, interface):
        name = name._replace(package=store.preferred.get(world.package(name.package).name, name.package))
    return name if name in world.implementations(interface) else None


def run_step(program, step, observe=None):
    """Our outcome. `observe` sees each command that has an entry, with the ledger before it."""
    world, command, codec = program.world, step.command, Codec(program.world)
    interface = name_of(command["interfaceId"]) if "interfaceId" in command else None
    entry = Entry(name_of(command["templateId"]), command.get("choice", CREATE), interface)
    argument = codec.read(world.argument_type(entry), command.get("payload", command.get("argument")))
    cid = codec.read_id(command["contractId"]) if "contractId" in command else None
    store, actors = store_before(world, step), tuple(step.actors)

    def perform(action, *operands):
        m = Machine(program, store=store)
        m.authority = actors
        with evaluating():
            return m.scope(True, lambda: action(m, operands))

    if "key" in command:
        key = codec.read(world.template(entry.template).key.type, command["key"])
        return perform(actions.exercise_by_key, entry.template, entry.choice, key, argument)
    if interface:
        entry = entry._replace(template=_version_that_runs(world, store, interface, cid))
        if entry.template is None:
            return perform(actions.exercise_interface, interface, entry.choice, cid, argument)
    if observe:
        observe(program, store, entry, cid, argument)
    return submit(program, store, actors, entry, cid, argument)


def _agreement(engine, program, outcome, step):
    cause, answer = None if outcome.ok else outcome.failures[0].cause, step.answer
    if "failure" in answer:
        if cause and is_alike(engine, program, outcome.failures[0], answer["failure"]):
            return "failed alike"
        assert cause in TESTED_SOONER.get(engine.name, ()), (outcome.failures, answer["failure"])
        return "failed on another check"
    if duplicates_a_key(engine, step):
        assert cause is Cause.DUPLICATE_KEY
        return "duplicate key"
    assert outcome.ok, f"it commits only on the official engine: {outcome.failures}"
    ours = Reporter(program.world, outcome.effects, step.next_id).answer()
    theirs = answer | {"divulged": {id_: parties for id_, parties in answer["divulged"].items() if parties}}
    assert ours == theirs, "\n".join(json.dumps(each, sort_keys=True) for each in (ours, theirs))
    return "committed"


def compare_step(engine, program, step, observe=None):
    """Assert that our run is the official engine's, and say how it ended."""
    try:
        return _agreement(engine, program, run_step(program, step, observe), step)
    except Exception as error:
        if isinstance(error, Unsupported) and error.kind != "ill-typed":
            return "not compared"
        error.add_note(f"{step.actors} submit {step.command} on protocol {step.protocol}")
        raise


def compare_runs(engine, path, count, seed=0, observe=None):
    """Compare `count` random transactions on a DAR, and count how they ended."""
    runs = Runs(engine, path, seed)
    program = Program(runs.world)
    return Counter(compare_step(engine, program, step, observe) for step in runs.steps(count))


def official_command(entry, cid, argument):
    """A command for a driver. The id and the argument are JSON."""
    if entry.choice == CREATE:
        return {"templateId": identifier(entry.template), "payload": argument}
    command = {"templateId": identifier(entry.template), "choice": entry.choice}
    command |= {"interfaceId": identifier(entry.interface)} if entry.interface else {}
    return command | {"contractId": cid, "argument": argument}


def preferring(world, template, older=()):
    """The newest version of each package name, unless one is among `older`, or else is this template's."""
    wanted = (*older, template.package)
    return [next((id_ for id_ in wanted if id_ in ids), ids[-1]) for ids in versions_by_name(world)]


def scenario_steps(engine, program, scenario, protocol=None):
    """A counterexample's steps on an engine that has its packages. Signatories create its contracts."""
    world, store, contracts = program.world, initial_store(program, scenario), {}
    protocol, next_id = protocol or store.protocol, store.next_id
    for id_, contract in store.active.items():
        payload = Codec(world).write(TCon(contract.template), contract.payload)
        create = official_command(Entry(contract.template, CREATE), None, payload)
        step = Step(list(contract.signatories), create, contracts, next_id=id_, protocol=protocol)
        step = step.answered_by(engine)
        yield step
        contracts = contracts_after(engine, step)
    for row in scenario["commands"]:
        entry = entry_of(world, row)
        command = official_command(entry, row.get("contractId"), row["argument"])
        preferred = preferring(world, entry.template, row.get("packageIdSelectionPreference", ()))
        ledger = contracts, row["ledgerTime"], next_id, protocol, preferred
        step = Step(row["actAs"], command, *ledger).answered_by(engine)
        yield step
        contracts = contracts_after(engine, step)
        next_id += step.created


def compare_scenario(engine, program, scenario):
    for step in scenario_steps(engine, program, scenario):
        assert compare_step(engine, program, step) in ("committed", "failed alike")
