"""Seeded random runs over any DAR, made from its types alone.

The official engine screens the candidates, so that most of those kept succeed there.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from random import Random

from damlsec.lf.dar import load_dar
from damlsec.lf.syntax import TCon, Version
from damlsec.lf.world import CREATE, FIRST_UPGRADABLE, Entry, World
from tests.oracle import client
from tests.oracle.client import identifier
from tests.oracle.drawing import PARTIES, TIMES, Drawing

STEPS_IN_A_RUN = 25
CANDIDATES = 12
FIRST_WITH_SHARED_KEYS = Version(2, 3)


@dataclass(frozen=True)
class Step:
    """A submission, the contracts that were active before it, and the official engine's answer."""

    actors: list
    command: dict
    contracts: dict
    time: str = client.EPOCH
    next_id: int = 1000
    protocol: int = 34
    preferred: list = field(default_factory=list)
    answer: dict | None = None

    @property
    def created(self):
        """How many ids it took."""
        nodes = client.walk(self.answer.get("roots", ()), rolled_back=True)
        return sum(node["kind"] == "create" for node in nodes)

    def answered_by(self, engine):
        ledger = self.contracts, self.time, self.next_id, self.protocol, self.preferred
        return replace(self, answer=engine.submit(self.actors, [self.command], *ledger))


def protocols(world):
    """The protocol versions that can run these packages. LF 1 rolls back as version 34 does."""
    newest = max(package.lf for package in world.packages.values())
    return (34,) if newest.major == 1 else (35,) if newest >= FIRST_WITH_SHARED_KEYS else (34, 35)


def versions_by_name(world):
    """For each package name among whose versions a submitter chooses, their ids, oldest first."""
    ids = defaultdict(list)
    for id_, package in world.packages.items():
        if package.templates and package.lf >= FIRST_UPGRADABLE:
            ids[package.name].append(id_)
    return list(ids.values())


def duplicates_a_key(engine, step):
    """Release 1.13.1 lets this pass. Later ones, in the mode that we follow, do not."""
    if engine != client.DAML_1:
        return False
    keys = {id_: (node["templateId"], node["key"]) for id_, node in step.contracts.items() if "key" in node}
    for node in client.walk(step.answer["roots"]):
        if node["kind"] == "create" and "key" in node:
            if (node["templateId"], node["key"]) in keys.values():
                return True
            keys[node["contractId"]] = (node["templateId"], node["key"])
        elif node.get("consuming"):
            keys.pop(node["contractId"], None)
    return False


def contracts_after(engine, step):
    if "failure" in step.answer or duplicates_a_key(engine, step):
        return step.contracts
    return client.committed(step.contracts, step.answer["roots"])


class Runs:
    """`endless` holds the choices that once ran on and on. They are not tried again."""

    def __init__(self, engine, path, seed):
        engine.typecheck(path)
        self.engine, self.path, self.endless = engine, path, set()
        self.world = world = World(load_dar(path))
        self.random = Random(seed)
        self.templates = {identifier(name): name for name in world.templates}
        self.successes, self.versions, self.protocols = Counter(), versions_by_name(world), protocols(world)

    def steps(self, count):
        for number in range(count if self.templates else 0):
            if number % STEPS_IN_A_RUN == 0:
                self.restart({})
            step = self._step(1000 * (1 + number % STEPS_IN_A_RUN))
            yield step
            self.contracts = contracts_after(self.engine, step)
            if self.contracts is not step.contracts:
                self._learn(client.walk(step.answer["roots"], rolled_back=True))

    def restart(self, contracts):
        parties = self.random.choice([PARTIES, PARTIES, PARTIES[:2], PARTIES[:1] * 4 + PARTIES])
        self.drawing = Drawing(self.world, self.random, self._contract, parties)
        self.contracts, self.ids, self.missing = contracts, [], []
        self._learn(contracts.values())

    def _learn(self, nodes):
        for node in nodes:
            self.successes[self.templates.get(node.get("templateId")), node.get("choice", CREATE)] += 1
            if node["kind"] == "create":
                self.ids.append(node["contractId"])
                self.drawing.remember(TCon(self.templates[node["templateId"]]), node["payload"])

    def _step(self, next_id):
        goal, choose = self._goal(), self.random.choice
        for _ in range(choose((1, CANDIDATES, CANDIDATES))):
            command = self._create(goal.template) if goal.choice == CREATE else self._exercise(goal)
            actors = sorted(self.random.sample(PARTIES, choose((1, 1, 2, 3, 3))))
            preferred = [choose(ids) for ids in self.versions]
            ledger = self.contracts, choose(TIMES), next_id, choose(self.protocols), preferred
            try:
                step = Step(actors, command, *ledger).answered_by(self.engine)
            except client.Endless:
                self.endless.add(goal)
                self.engine.typecheck(self.path)
                return self._step(next_id)
            if "roots" in step.answer:
                break
        return step

    def _goal(self):
        """A create or a choice of any version, the likelier the less often it has succeeded."""
        if self.missing and self.random.random() < 0.7:
            return Entry(self.missing.pop(), CREATE)
        active = {self.templates[node["templateId"]] for node in self.contracts.values()}
        readers = sorted({version for name in active for version in self.world.versions(name)})
        goals = [entry for name in readers for entry in self.world.entries(name) if entry not in self.endless]
        if not goals or self.random.random() < 0.3:
            goals = [Entry(name, CREATE) for name in self.world.templates]
        weights = [(1 + self.successes[goal.template, goal.choice]) ** -0.5 for goal in goals]
        return self.random.choices(goals, weights)[0]

    def _create(self, template):
        return {"templateId": identifier(template), "payload": self.drawing.value(TCon(template))}

    def _exercise(self, entry):
        command = {"templateId": identifier(entry.template), "choice": entry.choice}
        command["argument"] = self.drawing.value(self.world.argument_type(entry))
        target, key = self._contract(entry.template), self.world.template(entry.template).key
        if entry.interface:
            return command | {"interfaceId": identifier(entry.interface), "contractId": target}
        if key and self.random.random() < 0.3:
            found = self.contracts.get(target, {})
            own = found.get("templateId") == command["templateId"]
            return command | {"key": found["key"] if own else self.drawing.value(key.type)}
        return command | {"contractId": target}

    def _contract(self, owner):
        """Mostly an active contract of the template or interface, or else any id."""
        templates = ()
        if owner in self.world.interfaces:
            templates = self.world.implementations(owner)
        elif owner in self.world.templates:
            templates = self.world.versions(owner)
        fitting = [
            id_ for id_, node in self.contracts.items() if self.templates[node["templateId"]] in templates
        ]
        if templates and not fitting and set(templates).isdisjoint(self.missing):
            self.missing.append(self.random.choice(templates))
        if fitting and self.random.random() < 0.93:
            return self.random.choice(fitting)
        return self.random.choice([*self.ids, "#999"])
