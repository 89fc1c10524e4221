"""Made-up implementations of interfaces, so that a run with somebody's own code in it can be replayed.

They live in a second world, which only `analyze` and `replay` build. No proof is ever about that world.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from damlsec.engine.commands.codec import Json
from damlsec.lf import syntax as lf
from damlsec.lf.syntax import Expr, Form, Name, TBuiltin, TCon, Type
from damlsec.lf.world import World

_PREFIX = "made-up-"
_PARTY = TBuiltin("PARTY")
_THIS = lf.Var("this")


@dataclass(frozen=True, slots=True, order=True)
class StandIn:
    """A template whose fields hold its view and whatever its methods return.

    If it `is_hostile`, each method that can act also creates a contract that its `victim` signs.
    """

    interface: Name
    is_hostile: bool = False

    def package_name(self, world: World) -> str:
        return f"{_PREFIX}{world.exact_name(self.interface).partition(':')[0]}"

    def name(self, world: World) -> Name:
        package = sha256(self.package_name(world).encode()).hexdigest()
        prefix = "Hostile" if self.is_hostile else "Any"
        return Name(package, self.interface.module, prefix + self.interface.name)


def _field(record: Name, label: str) -> Expr:
    return Form("rec_proj", (_THIS,), (record,), (label,))


def _template(name: Name, observers: list[str], instances: dict[Name, lf.Instance]) -> lf.Template:
    def parties(labels: list[str]) -> Expr:
        nil = Form("nil", types=(_PARTY,))
        return (
            Form("cons", (*[_field(name, each) for each in labels], nil), types=(_PARTY,)) if labels else nil
        )

    signatories = parties(["signatory"])
    return lf.Template(name, "this", None, None, signatories, parties(observers), None, {}, instances, None)


def _with_relatives(world: World, interface: Name) -> list[Name]:
    """An interface, those that it requires, and those that its methods convert it to."""
    found = [interface]
    for name in found:
        definition = world.interface(name)
        converted = [each.name for each in definition.methods.values() if isinstance(each, TCon)]
        related = dict.fromkeys([*definition.requires, *converted])
        found += [each for each in related if each in world.interfaces and each not in found]
    return found


class _Writer:
    """The definitions of one stand-in."""

    def __init__(self, world: World, stand_in: StandIn) -> None:
        self.world, self.is_hostile, self.name = world, stand_in.is_hostile, stand_in.name(world)
        self.forged = Name(self.name.package, "MadeUp", "Forged")
        self.interfaces = _with_relatives(world, stand_in.interface)
        parties = ["signatory", "observer", *["victim"] * self.is_hostile]
        self.fields: dict[str, Type] = dict.fromkeys(parties, _PARTY)

    def _stored(self, label: str, type_: Type) -> Expr:
        while label in self.fields:
            label += "_"
        self.fields[label] = type_
        return _field(self.name, label)

    def _method(self, label: str, type_: Type) -> Expr:
        if isinstance(type_, TBuiltin) and type_.name == "ARROW":
            return lf.Lambda((("_", type_.args[0]),), self._method(label, type_.args[1]))
        if isinstance(type_, TBuiltin) and type_.name == "UPDATE":
            result = Form("pure", (self._method(label, type_.args[0]),), types=type_.args)
            return self._after_forging(result) if self.is_hostile else result
        if isinstance(type_, TCon) and type_.name in self.interfaces:
            return Form("to_interface", (_THIS,), (type_.name, self.name))
        if type_ == TBuiltin("UNIT"):
            return lf.Literal("UNIT", None)
        if self.world.is_data(type_):
            return self._stored(label, type_)
        reason = lf.Literal("TEXT", f"a made-up implementation has no {label}")
        return lf.App(lf.TypeApp(lf.Builtin("ERROR"), (type_,)), (reason,))

    def _after_forging(self, then: Expr) -> Expr:
        payload = Form("rec_con", (_field(self.name, "victim"),), (self.forged,), ("signatory",))
        id_ = TBuiltin("CONTRACT_ID", (TCon(self.forged),))
        return lf.Block((lf.Binding("_", id_, Form("create", (payload,), (self.forged,))),), then)

    def _instance(self, name: Name) -> lf.Instance:
        interface = self.world.interface(name)
        view = self._stored("view", interface.view)
        return lf.Instance(name, {m: self._method(m, type_) for m, type_ in interface.methods.items()}, view)

    def definitions(self) -> Iterator[tuple[lf.DataType, lf.Template]]:
        template = _template(
            self.name, ["observer"], {name: self._instance(name) for name in self.interfaces}
        )
        yield lf.DataType(self.name, "record", (), tuple(self.fields.items()), True), template
        if self.is_hostile:
            record = lf.DataType(self.forged, "record", (), (("signatory", _PARTY),), True)
            yield record, _template(self.forged, [], {})


def _dars(world: World, stand_ins: frozenset[StandIn]) -> Iterator[lf.Dar]:
    """One for each package of interfaces, in that package's version of Daml-LF."""
    by_package: dict[str, list[StandIn]] = {}
    for each in sorted(stand_ins):
        by_package.setdefault(each.package_name(world), []).append(each)
    for name, own in by_package.items():
        defined = [pair for each in own for pair in _Writer(world, each).definitions()]
        records = {record.name: record for record, _ in defined}
        templates = {template.name: template for _, template in defined}
        id_, version = own[0].name(world).package, world.package(own[0].interface.package).lf
        package = lf.Package(id_, name, "0.0.0", version, records, {}, {}, templates, {}, {})
        yield lf.Dar(package, {id_: package}, {})


def world_with(world: World, stand_ins: frozenset[StandIn]) -> World:
    return World(world.dar, (*world.others, *_dars(world, stand_ins)), world.excluded)


def named_in(world: World, scenario: Json) -> frozenset[StandIn]:
    """The stand-ins that a scenario has or creates. Replaying it tells whether it is malformed."""
    tables = [scenario.get("contracts"), scenario.get("commands")] if type(scenario) is dict else []
    rows = [row for table in tables if type(table) is list for row in table]
    named = [row.get("templateId") for row in rows if type(row) is dict]
    if not any(str(name).startswith(_PREFIX) for name in named):
        return frozenset()
    every = [StandIn(name, is_hostile) for name in world.interfaces for is_hostile in (False, True)]
    return frozenset(each for each in every if f"{each.package_name(world)}:{each.name(world)}" in named)


def world_for(world: World, scenario: Json) -> World:
    """A world in which a scenario can be replayed: the same one, if it lacks no stand-in."""
    lacking = [each for each in named_in(world, scenario) if each.name(world).package not in world.packages]
    return world_with(world, frozenset(lacking)) if lacking else world
