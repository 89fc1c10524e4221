"""Seeded random runs over any LF 1 DAR, made from its types alone.

There are three parties, and values are reused from the contracts at hand, so parties repeat and ids
alias. The official engine screens the candidates, so that most of those kept succeed.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from random import Random

from damlsec.lf.dar import load_dar
from damlsec.lf.syntax import TCon
from damlsec.lf.world import World
from tests.oracle import client

PARTIES = ("Alice", "Bob", "Carol")
TIMES = ("1970-01-01T00:00:00Z", "2020-03-02T12:00:00Z", "2021-06-01T00:00:00.000001Z")
LEAVES = {
    "UNIT": ({},),
    "BOOL": (False, True),
    "INT64": ("0", "1", "1", "2", "3", "5", "20", "-1", "30"),
    "TEXT": ("a", "a", "b", "USD", ""),
    "DATE": ("2020-03-02", "2020-03-03", "2020-03-09", "2020-12-31", "1970-01-01"),
    "TIMESTAMP": TIMES,
}
AMOUNTS = ("1", "1", "2", "3", "10", "100", "0.5", "0", "-1", "0.3333333333", "9" * 28)
STEPS_IN_A_RUN = 25
CANDIDATES = 12


def identifier(name):
    return f"{name.package}:{name}"


@dataclass(frozen=True)
class Step:
    """A submission, the contracts that were active before it, and the official engine's answer."""

    actors: list
    command: dict
    time: str
    contracts: dict
    next_id: int
    answer: dict


def duplicates_a_key(contracts, roots):
    """Release 1.13.1 lets this pass. Later ones, in the mode that we follow, do not."""
    keys = {id_: (node["templateId"], node["key"]) for id_, node in contracts.items() if "key" in node}
    for node in client.walk(roots):
        if node["kind"] == "create" and "key" in node:
            if (node["templateId"], node["key"]) in keys.values():
                return True
            keys[node["contractId"]] = (node["templateId"], node["key"])
        elif node.get("consuming"):
            keys.pop(node["contractId"], None)
    return False


class Runs:
    """`endless` holds the choices that once ran on and on. They are not tried again."""

    def __init__(self, path, seed):
        client.typecheck(path)
        self.path, self.endless = path, set()
        self.world = world = World(load_dar(path))
        self.random = Random(seed)
        self.templates = {identifier(name): name for name in world.templates}
        self.successes = Counter()

    def steps(self, count):
        for number in range(count if self.templates else 0):
            if number % STEPS_IN_A_RUN == 0:
                self._restart()
            step = self._step(1000 * (1 + number % STEPS_IN_A_RUN))
            yield step
            roots = step.answer.get("roots")
            if roots and not duplicates_a_key(self.contracts, roots):
                self._commit(roots)

    def _restart(self):
        self.contracts, self.ids, self.seen = {}, [], defaultdict(list)
        self.missing = []
        self.parties = self.random.choice([PARTIES, PARTIES, PARTIES[:2], PARTIES[:1] * 4 + PARTIES])

    def _commit(self, roots):
        self.contracts = client.committed(self.contracts, roots)
        for node in client.walk(roots):
            self.successes[node["templateId"], node.get("choice")] += 1
            if node["kind"] == "create":
                self.ids.append(node["contractId"])
                self._remember(TCon(self.templates[node["templateId"]]), node["payload"])

    def _remember(self, type_, value):
        if isinstance(type_, TCon) and self.world.data_type(type_.name).kind == "record":
            for label, member in self.world.members(type_):
                self.seen[label, member].append(value[label])
                self.seen[None, member].append(value[label])
                self._remember(member, value[label])

    def _step(self, next_id):
        template, choice = self._goal()
        for _ in range(self.random.choice((1, CANDIDATES, CANDIDATES))):
            command = self._exercise(template, choice) if choice else self._create(template)
            actors = sorted(self.random.sample(PARTIES, self.random.choice((1, 1, 2, 3))))
            time = self.random.choice(TIMES)
            try:
                answer = client.submit(actors, [command], self.contracts, time, next_id)
            except client.Endless:
                self.endless.add((template, choice))
                client.typecheck(self.path)
                return self._step(next_id)
            if "roots" in answer:
                break
        return Step(actors, command, time, self.contracts, next_id, answer)

    def _goal(self):
        """A create or a choice, the likelier the less often it has succeeded."""
        if self.missing and self.random.random() < 0.7:
            return self.missing.pop(), None
        active = sorted({node["templateId"] for node in self.contracts.values()})
        goals = [(id_, choice) for id_ in active for choice in self._template(id_).choices]
        goals = [goal for goal in goals if goal not in self.endless]
        if not goals or self.random.random() < 0.3:
            goals = [(id_, None) for id_ in self.templates]
        return self.random.choices(goals, [(1 + self.successes[goal]) ** -0.5 for goal in goals])[0]

    def _template(self, id_):
        return self.world.template(self.templates[id_])

    def _create(self, template):
        return {"templateId": template, "payload": self._value(TCon(self.templates[template]))}

    def _exercise(self, template, choice):
        definition = self._template(template)
        command = {"templateId": template, "choice": choice}
        command["argument"] = self._value(definition.choices[choice].arg_type)
        target = self._contract(template)
        if definition.key and self.random.random() < 0.3:
            found = self.contracts.get(target, {})
            own = found.get("templateId") == template
            return command | {"key": found["key"] if own else self._value(definition.key.type)}
        return command | {"contractId": target}

    def _contract(self, template):
        """Mostly an active contract of the template; else a consumed, mistyped or dangling id."""
        fitting = [id_ for id_, node in self.contracts.items() if node["templateId"] == template]
        if not fitting and template in self.templates and template not in self.missing:
            self.missing.append(template)
        if fitting and self.random.random() < 0.93:
            return self.random.choice(fitting)
        return self.random.choice([*self.ids, "#999"])

    def _value(self, type_, label=None, depth=0):
        choose = self.random.choice
        for seen, chance in ((self.seen[label, type_], 0.5), (self.seen[None, type_], 0.3)):
            if seen and label and self.random.random() < chance:
                return choose(seen)
        if isinstance(type_, TCon):
            return self._data(type_, depth + 1)
        if type_.name in LEAVES:
            return choose(LEAVES[type_.name])
        size = 0 if depth > 5 else choose((0, 1, 1, 2, 2, 3))
        match type_.name, type_.args:
            case "PARTY", _:
                return choose(self.parties)
            case "NUMERIC", (scale,):
                whole, _, fraction = choose(AMOUNTS).partition(".")
                return f"{whole[: 38 - scale.value].rstrip('-') or 0}.{fraction[: scale.value]}".rstrip(".")
            case "CONTRACT_ID", (target,):
                return self._contract(identifier(target.name) if isinstance(target, TCon) else None)
            case "OPTIONAL", (item,):
                return self._optional(item, size, depth + 1, nested=item.name == "OPTIONAL")
            case "LIST", (item,):
                return [self._value(item, "", depth + 1) for _ in range(size)]
            case "TEXTMAP", (item,):
                keys = (*LEAVES["TEXT"], *PARTIES)
                return {choose(keys): self._value(item, "", depth + 1) for _ in range(size)}
        pairs = [[self._value(arg, "", depth + 1) for arg in type_.args] for _ in range(size)]
        return list({json.dumps(pair[0]): pair for pair in pairs}.values())

    def _optional(self, item, present, depth, nested):
        if not present:
            return [] if nested else None
        if item.name == "OPTIONAL":
            return [self._optional(item.args[0], self.random.random() < 0.6, depth, nested=True)]
        return [self._value(item, "", depth)] if nested else self._value(item, "", depth)

    def _data(self, type_, depth):
        kind, members = self.world.data_type(type_.name).kind, self.world.members(type_)
        if kind == "record":
            return {label: self._value(member, label, depth) for label, member in members}
        tag, member = self.random.choice(members)
        return tag if kind == "enum" else {"tag": tag, "value": self._value(member, tag, depth)}
