"""Random values of a DAR's types, as JSON.

There are three parties, and values are reused from those seen before, so parties repeat and ids alias.
"""

import json
from collections import defaultdict

from damlsec.engine.commands.codec import Codec
from damlsec.engine.values.data import Numeric
from damlsec.lf.syntax import TCon
from tests.oracle import constants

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
BOUNDARIES = {
    "INT64": lambda random: random.choice(constants.INTEGERS),
    "TEXT": constants.text,
    "DATE": constants.date,
    "TIMESTAMP": constants.timestamp,
}
DEEPEST = 5


class Drawing:
    """`contract(name)` gives an id for a template or interface. `boldness` is the chance of a boundary."""

    def __init__(self, world, random, contract, parties=PARTIES, boldness=0.05):
        self.world, self.random, self.contract = world, random, contract
        self.parties, self.boldness = parties, boldness
        self.seen = defaultdict(list)

    def remember(self, type_, value, label=None):
        if label:
            self.seen[label, type_].append(value)
            self.seen[None, type_].append(value)
        if isinstance(type_, TCon) and self.world.data_type(type_.name).kind == "record":
            for field, member in self.world.members(type_):
                self.remember(member, value[field], field)

    def value(self, type_, label=None, depth=0):
        choose = self.random.choice
        for seen, chance in ((self.seen[label, type_], 0.5), (self.seen[None, type_], 0.3)):
            if seen and label and self.random.random() < chance:
                return choose(seen)
        if isinstance(type_, TCon):
            return self._data(type_, depth + 1)
        if type_.name in BOUNDARIES and self.random.random() < self.boldness:
            return Codec(self.world).write(type_, BOUNDARIES[type_.name](self.random))
        match type_.name, type_.args:
            case "PARTY", _:
                return choose(self.parties)
            case "NUMERIC", (scale,):
                return self._numeric(type_, scale.value)
            case "CONTRACT_ID", (target,):
                return self.contract(target.name if isinstance(target, TCon) else None)
        return choose(LEAVES[type_.name]) if type_.name in LEAVES else self._collection(type_, depth + 1)

    def changed(self, type_, value, label=None):
        """The value with one part drawn again, or with an item of a list doubled."""
        if self.random.random() < 0.1 or not value:
            return self.value(type_, label)
        kind = self.world.data_type(type_.name).kind if isinstance(type_, TCon) else type_.name
        if kind == "record":
            field, member = self.random.choice(self.world.members(type_))
            return value | {field: self.changed(member, value[field], field)}
        if kind == "variant":
            member = dict(self.world.members(type_))[value["tag"]]
            return value | {"value": self.changed(member, value["value"], value["tag"])}
        if kind == "OPTIONAL" and type_.args[0].name != "OPTIONAL":
            return self.changed(type_.args[0], value, label)
        if kind == "LIST":
            place = self.random.randrange(len(value))
            items = self.random.choice(
                ([value[place]] * 2, [self.changed(type_.args[0], value[place], label)])
            )
            return [*value[:place], *items, *value[place + 1 :]]
        return self.value(type_, label)

    def _numeric(self, type_, scale):
        if self.random.random() < self.boldness:
            return Codec(self.world).write(type_, Numeric(constants.units(self.random, scale), scale))
        whole, _, fraction = self.random.choice(AMOUNTS).partition(".")
        return f"{whole[: 38 - scale].rstrip('-') or 0}.{fraction[:scale]}".rstrip(".")

    def _collection(self, type_, depth):
        size = 0 if depth > DEEPEST + 1 else self.random.choice((0, 1, 1, 2, 2, 3))
        match type_.name, type_.args:
            case "OPTIONAL", (item,):
                return self._optional(item, size, depth, nested=item.name == "OPTIONAL")
            case "LIST", (item,):
                return [self.value(item, "", depth) for _ in range(size)]
            case "TEXTMAP", (item,):
                keys = (*LEAVES["TEXT"], *PARTIES)
                return {self.random.choice(keys): self.value(item, "", depth) for _ in range(size)}
        pairs = [[self.value(arg, "", depth) for arg in type_.args] for _ in range(size)]
        return list({json.dumps(pair[0]): pair for pair in pairs}.values())

    def _optional(self, item, present, depth, nested):
        if not present:
            return [] if nested else None
        if item.name == "OPTIONAL":
            return [self._optional(item.args[0], self.random.random() < 0.6, depth, nested=True)]
        return [self.value(item, "", depth)] if nested else self.value(item, "", depth)

    def _data(self, type_, depth):
        kind, members = self.world.data_type(type_.name).kind, self.world.members(type_)
        if kind == "record":
            return {label: self.value(member, label, depth) for label, member in members}
        tag, member = self.random.choice(members)
        return tag if kind == "enum" else {"tag": tag, "value": self.value(member, tag, depth)}
