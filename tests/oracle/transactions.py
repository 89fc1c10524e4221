"""Our evaluator on a step of a run, with its answer in the form that the official engine's has."""

import re
from collections import Counter, defaultdict

from damlsec.engine.codec import Codec, read_time
from damlsec.engine.core.effects import Create, Exercise, Fetch, Lookup
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.ledger import actions, privacy
from damlsec.engine.scenarios import entry_of, initial_store, submit
from damlsec.lf.syntax import TCon
from damlsec.lf.world import CREATE, Entry
from tests.oracle import client
from tests.oracle.runs import STEPS_IN_A_RUN, Runs, Step, duplicates_a_key, identifier

ARITHMETIC = {Cause.OVERFLOW, Cause.DIVISION_BY_ZERO, Cause.BAD_OPERAND}
# The official engine's failures differ only in their text. The first pattern that matches counts.
CAUSES = {
    r"User abort": {Cause.ERROR},
    r"precondition violation": {Cause.ENSURE},
    r"no signatories|no controllers|empty se. of maintainers": {Cause.NO_PARTY},
    r"not a subset of the signatories": {Cause.MAINTAINER},
    r"requires authorizers|requires one of the stakeholders": {Cause.AUTHORITY},
    r"inactive contract": {Cause.INACTIVE},
    r"couldn't find key|[Cc]ould not find key": {Cause.KEY_NOT_FOUND},
    r"could not be found|wrongly.typed|unexpected template": {Cause.NOT_FOUND},
    r"overflow|Attempt to|Could not convert|Error while": ARITHMETIC,
}
# Later releases, which we follow, test these sooner than 1.13.1 does, or where it does not.
TESTED_SOONER = {Cause.INACTIVE, Cause.DUPLICATE_KEY}


def causes_of(failure):
    return next((causes for pattern, causes in CAUSES.items() if re.search(pattern, failure)), set())


def _parties(parties):
    return sorted(set(parties))


class Reporter:
    """Writes transactions as the official engine's side of the tests does."""

    def __init__(self, world):
        self.world, self.codec = world, Codec(world)

    def answer(self, effects):
        above, divulged = dict(privacy.seen(effects)), defaultdict(set)
        for node, parties in above.items():
            for party in privacy.shown_to(node, parties):
                if party not in node.contract.stakeholders:
                    divulged[f"#{node.contract.id.id}"].add(party)
        roots = [self._node(node, above) for node in effects]
        return {"roots": roots, "divulged": {id_: sorted(parties) for id_, parties in divulged.items()}}

    def _key(self, name, owner):
        key = self.codec.write(self.world.template(name).key.type, owner.key)
        return {"key": key, "maintainers": _parties(owner.maintainers)}

    def _node(self, node, above):
        told = privacy.informees(node)
        json = {"kind": type(node).__name__.lower(), "informees": _parties(told)}
        json["witnesses"] = _parties(above[node] + told)
        if isinstance(node, Lookup):
            json |= {"templateId": identifier(node.template), "found": node.found}
            return json | self._key(node.template, node)
        contract, name = node.contract, node.contract.template
        json |= {"templateId": identifier(name), "contractId": f"#{contract.id.id}"}
        if isinstance(node, Create):
            json["payload"] = self.codec.write(TCon(name), contract.payload)
            json["signatories"], json["stakeholders"] = map(
                _parties, (contract.signatories, contract.stakeholders)
            )
            return json if contract.key is None else json | self._key(name, contract)
        if isinstance(node, Fetch):
            return json | {"actors": _parties(set(node.authority) & set(contract.stakeholders))}
        assert isinstance(node, Exercise)
        choice = self.world.template(name).choices[node.choice]
        return json | {
            "choice": node.choice,
            "consuming": node.consuming,
            "actors": _parties(node.controllers),
            "argument": self.codec.write(choice.arg_type, node.argument),
            "result": self.codec.write(choice.result_type, node.result),
            "children": [self._node(child, above) for child in node.children],
        }


def check_agreement(world, outcome, answer, contracts):
    """Assert that a concrete run is the official engine's, and say how it ended."""
    cause = None if outcome.ok else outcome.failures[0].cause
    if "failure" in answer:
        assert cause in causes_of(answer["failure"]) | TESTED_SOONER, (outcome.failures, answer["failure"])
        return "failed alike" if cause in causes_of(answer["failure"]) else "failed on another check"
    if duplicates_a_key(contracts, answer["roots"]):
        assert cause is Cause.DUPLICATE_KEY
        return "duplicate key"
    assert outcome.ok, outcome.failures
    divulged = {id_: parties for id_, parties in answer["divulged"].items() if parties}
    assert Reporter(world).answer(outcome.effects) == answer | {"divulged": divulged}
    return "committed"


def _run(program, store, step, name, observe):
    world, command, codec = program.world, step.command, Codec(program.world)
    entry, actors = Entry(name, command.get("choice", CREATE)), tuple(step.actors)
    argument = codec.read(world.argument_type(entry), command.get("payload", command.get("argument")))
    store.time, store.next_id = read_time(step.time), step.next_id
    if "key" not in command:
        cid = codec.read_id(command["contractId"]) if "contractId" in command else None
        if observe:
            observe(program, store, entry, cid, argument)
        return submit(program, store, actors, entry, cid, argument)
    key, m = codec.read(world.template(name).key.type, command["key"]), Machine(program, store=store)
    m.authority = actors
    with evaluating():
        return m.scope(True, lambda: actions.exercise_by_key(m, (name, entry.choice, key, argument)))


def compare_runs(path, count, seed=0, observe=None):
    """Compare `count` random transactions on a DAR, and count how they ended.

    `observe` sees each command that is not by key, with the ledger as it is before the command.
    """
    runs, tally = Runs(path, seed), Counter()
    program = Program(runs.world)
    for number, step in enumerate(runs.steps(count)):
        if number % STEPS_IN_A_RUN == 0:
            store = Store()
        try:
            outcome = _run(program, store, step, runs.templates[step.command["templateId"]], observe)
            tally[check_agreement(program.world, outcome, step.answer, step.contracts)] += 1
        except AssertionError as error:
            error.add_note(f"seed {seed}, step {number}: {step.actors} submit {step.command}")
            raise
        if outcome.ok:
            store.commit(outcome.effects)
    return tally


def compare_scenario(program, scenario):
    """Run a counterexample on both engines, and give the official engine's last answer.

    Its contracts are created there by their signatories. The packages must be loaded.
    """
    world, store, contracts = program.world, initial_store(program, scenario), {}
    for id_, contract in store.active.items():
        payload = Codec(world).write(TCon(contract.template), contract.payload)
        create = {"templateId": identifier(contract.template), "payload": payload}
        answer = client.submit(contract.signatories, [create], contracts, next_id=id_)
        assert "roots" in answer, answer
        contracts = client.committed(contracts, answer["roots"])
    for command in scenario["commands"]:
        name, actors, time = entry_of(world, command).template, command["actAs"], command["ledgerTime"]
        official = {"payload": command["argument"]}
        if command["choice"] != CREATE:
            official = {field: command[field] for field in ("contractId", "choice", "argument")}
        official["templateId"] = identifier(name)
        answer = client.submit(actors, [official], contracts, time, store.next_id)
        outcome = _run(
            program, store, Step(actors, official, time, contracts, store.next_id, answer), name, None
        )
        assert check_agreement(world, outcome, answer, contracts) in ("committed", "failed alike")
        if outcome.ok:
            store.commit(outcome.effects)
            contracts = client.committed(contracts, answer["roots"])
    return answer
