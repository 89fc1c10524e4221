"""A concrete run of ours, in the form that the official engines' drivers answer in."""

from collections import defaultdict

from damlsec.engine.commands.codec import Codec
from damlsec.engine.core.effects import Create, Fetch, Lookup, Rollback, nodes
from damlsec.engine.ledger import privacy
from damlsec.engine.ledger.versions import is_upgradable
from damlsec.lf.syntax import TBuiltin, TCon
from damlsec.lf.world import Entry
from tests.oracle.client import identifier

_ID = TBuiltin("CONTRACT_ID")


def _parties(parties):
    return sorted(set(parties))


def _key_json(codec, template, owner):
    key = codec.write(codec.world.template(template).key.type, owner.key)
    return {"key": key, "maintainers": _parties(owner.maintainers)}


def contract_json(codec, contract):
    """As much of the node that created it as a driver needs."""
    json = {
        "templateId": identifier(contract.template),
        "contractId": codec.write(_ID, contract.id),
        "payload": codec.write(TCon(contract.template), contract.payload),
        "signatories": _parties(contract.signatories),
        "stakeholders": _parties(contract.stakeholders),
    }
    return json if contract.key is None else json | _key_json(codec, contract.template, contract)


def _normal(effects):
    """The engines drop an empty rollback, and one at the start or end of another is not kept apart."""
    result = []
    for node in effects:
        if node["kind"] != "rollback":
            result.append(node)
            continue
        children = node["children"]
        while children and children[0]["kind"] == "rollback":
            result.append(children[0])
            children = children[1:]
        if children and children[-1]["kind"] == "rollback":
            children = [*children[:-1], *children[-1]["children"]]
        result += [node | {"children": children}] if children else []
    return result


class Renaming(Codec):
    """A create that throws takes a number of ours, and none of an engine's."""

    def __init__(self, world, names):
        super().__init__(world)
        self.names = names

    def write(self, type_, value, nested=False):
        if isinstance(type_, TBuiltin) and type_.name == "CONTRACT_ID":
            return self.name(value)
        return super().write(type_, value, nested)

    def name(self, cid):
        return f"#{self.names.get(cid.id, cid.id)}"


class Reporter:
    """New contracts are numbered from `next_id`."""

    def __init__(self, world, effects, next_id):
        created = [node.contract.id.id for node in nodes(effects) if type(node) is Create]
        self.world, self.effects, self.above = world, effects, dict(privacy.seen(effects))
        self.codec = Renaming(world, {id_: number for number, id_ in enumerate(created, next_id)})

    def answer(self):
        divulged = defaultdict(set)
        for node, parties in self.above.items():
            for party in privacy.shown_to(node, parties):
                if party not in node.contract.stakeholders:
                    divulged[self.codec.name(node.contract.id)].add(party)
        return {
            "roots": self._nodes(self.effects),
            "divulged": {id_: sorted(parties) for id_, parties in divulged.items()},
        }

    def _nodes(self, effects):
        return _normal([self._node(node) for node in effects])

    def _node(self, node):
        if isinstance(node, Rollback):
            return {"kind": "rollback", "children": self._nodes(node.children)}
        told = privacy.informees(node)
        json = {"kind": type(node).__name__.lower(), "informees": _parties(told)}
        json["witnesses"] = _parties(self.above[node] + told)
        if isinstance(node, Lookup):
            json |= {"templateId": identifier(node.template), "found": node.found}
            return json | _key_json(self.codec, node.template, node)
        contract, name = node.contract, node.contract.template
        json |= {"templateId": identifier(name), "contractId": self.codec.name(contract.id)}
        if isinstance(node, Create):
            return json | contract_json(self.codec, contract)
        # A fetch through an interface from before LF 1.17 does not record it.
        if node.interface and (not isinstance(node, Fetch) or is_upgradable(self.world, node.interface)):
            json["interfaceId"] = identifier(node.interface)
        if isinstance(node, Fetch):
            return json | {"actors": _parties(set(node.authority) & set(contract.stakeholders))}
        return json | self._exercise(node)

    def _exercise(self, node):
        choice = self.world.choice(Entry(node.contract.template, node.choice, node.interface))
        json = {
            "choice": node.choice,
            "consuming": node.consuming,
            "actors": _parties(node.controllers),
            "argument": self.codec.write(choice.arg_type, node.argument),
            "children": self._nodes(node.children),
        }
        return (
            json
            if node.result is None
            else json | {"result": self.codec.write(choice.result_type, node.result)}
        )
