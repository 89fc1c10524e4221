"""Concrete runs: some contracts, and commands on them. Counterexamples and witnesses are these.

A scenario is JSON:

    {"contracts": [{"contractId": "#0", "templateId": "package:Module:Template", "payload": ...}],
     "commands": [{"templateId": ..., "interfaceId": ..., "choice": ..., "contractId": "#0",
                   "argument": ..., "actAs": ["Alice"], "ledgerTime": "2030-01-01T00:00:00Z"}]}

The choice `(create)` creates its argument. New contracts take the ids after the greatest so far,
or from an optional "nextContractId" on.
The choice `(call)` applies the pure function in "templateId" to the fields of its argument.
A command's optional "packageIdSelectionPreference" lists the versions that interfaces run, if not the newest.
An optional "params" gives a value to each parameter of a rule.
A package goes by its name, or by `name#id` if the name alone would be ambiguous.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from damlsec.engine.commands.codec import Codec, Json
from damlsec.engine.commands.summary import Summary, summary_of
from damlsec.engine.core.exceptions import FIRST_STRICT_PROTOCOL
from damlsec.engine.core.machine import Machine
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.ledger import actions
from damlsec.engine.values.data import ContractId, Segments, Value
from damlsec.engine.values.inputs import PARTIES
from damlsec.engine.values.sequences import leaves
from damlsec.errors import BadInput
from damlsec.lf.syntax import Name, PackageId, TBuiltin, TCon, Version
from damlsec.lf.world import CALL, CREATE, Entry, World

MAX_COMMANDS, MAX_CONTRACTS = 100, 1_000
PREFERENCE = "packageIdSelectionPreference"
_NEEDS_STRICT_PROTOCOL = Version(2, 3)
_TIME = TBuiltin("TIMESTAMP")
_ID = TBuiltin("CONTRACT_ID")


def submit(
    program: Program, store: Store, actors: Segments, entry: Entry, cid: ContractId | None, argument: Value
) -> Summary:
    """Run one command, without committing it."""
    m = Machine(program, store=store)
    m.authority = actors
    return summary_of(entry, m, cid, argument)


def _named(world: World, names: tuple[Name, ...], text: Json) -> Name:
    for name in names:
        if text == world.exact_name(name):
            return name
    raise BadInput(f"a run names {text!r}, which these packages do not define")


def _field(json: Json, name: str) -> Json:
    if type(json) is not dict or name not in json:
        raise BadInput(f"a run lacks its {name}")
    return json[name]


def _rows(scenario: Json, name: str, most: int) -> list[Json]:
    rows = _field(scenario, name)
    if type(rows) is not list or len(rows) > most:
        raise BadInput(f"a run's {name} must be a list of at most {most:,}")
    return rows


def initial_store(program: Program, scenario: Json) -> Store:
    """The contracts of a scenario, each of which its signatories must be able to create."""
    world, store = program.world, Store()
    if any(package.lf >= _NEEDS_STRICT_PROTOCOL for package in world.packages.values()):
        store.protocol = FIRST_STRICT_PROTOCOL
    codec = Codec(world)
    rows = {
        codec.read(_ID, _field(row, "contractId")).id: row
        for row in _rows(scenario, "contracts", MAX_CONTRACTS)
    }
    for id_, row in sorted(rows.items()):
        name = _named(world, world.templates, _field(row, "templateId"))
        payload, m = codec.read(TCon(name), _field(row, "payload")), Machine(program, store=store)
        store.next_id = id_
        with evaluating(world):
            outcome = m.scope(True, partial(actions.create, m, (name, payload)))
        if outcome.ok is not True:
            raise BadInput(
                f"contract #{id_} of a run cannot exist: {next(leaves(outcome.failures)).cause.value}"
            )
        store.commit(outcome.effects)
    store.next_id = max(store.next_id, codec.read(_ID, scenario.get("nextContractId", "#0")).id)
    return store


def _function(world: World, text: Json) -> Name:
    names = [Name(id_, *str(text).split(":")[-2:]) for id_ in world.packages if ":" in str(text)]
    return _named(world, tuple(filter(world.is_callable, names)), text)


def entry_of(world: World, command: Json) -> Entry:
    if _field(command, "choice") == CALL:
        return Entry(_function(world, _field(command, "templateId")), CALL)
    template = _named(world, world.templates, _field(command, "templateId"))
    interface = command.get("interfaceId") and _named(world, world.interfaces, command["interfaceId"])
    entry = Entry(template, _field(command, "choice"), interface or None)
    if entry not in (*world.entries(template), Entry(template, CREATE)):
        raise BadInput(f"a run exercises {entry.choice!r}, which {template} lacks")
    return entry


def _preferred(world: World, command: Json) -> dict[str, PackageId]:
    ids = command.get(PREFERENCE, [])
    if type(ids) is not list or not all(type(id_) is str and id_ in world.packages for id_ in ids):
        raise BadInput("a run prefers a version that is not among these packages")
    return {world.package(id_).name: id_ for id_ in ids}


def replay(program: Program, scenario: Json, *, checks_authority: bool = True) -> list[Summary]:
    """The result of each command. One that fails leaves the ledger as it was.

    With `checks_authority` off, the last command goes on past missing authority and reports it.
    """
    store, codec = initial_store(program, scenario), Codec(program.world)
    commands, runs = _rows(scenario, "commands", MAX_COMMANDS), []
    for command in commands:
        entry = entry_of(program.world, command)
        cid = None if entry.choice in (CREATE, CALL) else codec.read(_ID, _field(command, "contractId"))
        argument = codec.read(program.world.argument_type(entry), _field(command, "argument"))
        actors = codec.read(PARTIES, _field(command, "actAs")).items
        store.time = codec.read(_TIME, _field(command, "ledgerTime"))
        store.preferred = _preferred(program.world, command)
        store.checks_authority = checks_authority or command is not commands[-1]
        before = replace(store, active=dict(store.active))
        run = submit(program, store, actors, entry, cid, argument)
        runs.append(replace(run, before=before, params=scenario.get("params")))
        if runs[-1].success is True:
            store.commit(runs[-1].effects)
    return runs
