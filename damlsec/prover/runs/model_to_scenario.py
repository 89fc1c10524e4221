"""A model of a bounded summary as a scenario: contracts, a command, and names for the parties."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from certs.terms import APP, Scalar, Symbol, Term, subterms
from damlsec.engine.builtins.texts import time_text
from damlsec.engine.commands.codec import Codec, Json
from damlsec.engine.commands.scenarios import MAX_CONTRACTS, PREFERENCE
from damlsec.engine.commands.summary import Summary, self_id
from damlsec.engine.core.machine import Machine
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger.contracts import stored_payload, template_of
from damlsec.engine.values import maps
from damlsec.engine.values.data import (
    NONE,
    UNIT,
    ContractId,
    Erased,
    List,
    Numeric,
    Optional,
    Record,
    Value,
    construct,
)
from damlsec.engine.values.inputs import PARTIES, TEXT
from damlsec.engine.values.limits import MAX_VALUE_NESTING, Unsupported
from damlsec.engine.values.merging import slots
from damlsec.engine.values.ordering import place_of
from damlsec.engine.values.origins import Source, origin_of
from damlsec.lf.syntax import Name, TBuiltin, TCon, Type
from damlsec.lf.world import CALL, CREATE
from damlsec.prover.runs.party_names import party_names, role_of_item, role_within
from damlsec.prover.runs.readable_models import DAY, START_DAY
from damlsec.prover.smt.models import Model

T = TypeVar("T")
Params = Sequence[tuple[str, Type, Value]]
Point = tuple[Symbol, tuple[int, ...]]
_FIRST_SPARE = 1 << 80


def longest_list(json: Json) -> int:
    parts = list(json.values()) if type(json) is dict else json if type(json) is list else []
    return max([len(json) if type(json) is list else 0, *map(longest_list, parts)])


@dataclass(slots=True)
class ScenarioBuilder:
    """Reads values twice: once to collect the parties, texts and ids, and again with names for them.

    With `ordered`, texts keep their order among the literals, at some cost in looks.
    """

    program: Program
    model: Model
    bound: int | None
    ordered: bool = False
    _parties: dict[int, str] = field(default_factory=dict)
    _texts: dict[int, None] = field(default_factory=dict)
    _ids: dict[int, int] = field(default_factory=dict)
    _names: dict[int, str] = field(default_factory=dict)
    _fixed: set[Point] = field(default_factory=set)
    _spare: dict[Point, int] = field(default_factory=dict)

    def value(self, type_: Type, value: Erased, depth: int = 0, role: str = "") -> Erased:
        """The concrete value that a symbolic one has in the model. A party in it is named for its `role`."""
        if depth > MAX_VALUE_NESTING:
            raise Unsupported("limit", "a value of a recursive type does not end")
        model, depth = self.model, depth + 1
        if isinstance(type_, TCon):
            members = self.program.world.members(type_)
            if self.program.world.data_type(type_.name).kind == "record":
                fields = [
                    self.value(t, part, depth, role_within(role, label, len(members)))
                    for (label, t), part in zip(members, value.fields, strict=True)
                ]
                return Record(value.layout, tuple(fields))
            tag = model(value.tag)
            return construct(value.layout, tag, self.value(members[tag][1], value.payloads[tag], depth, role))
        assert isinstance(type_, TBuiltin)
        match type_.name, type_.args:
            case "UNIT", _:
                return UNIT
            case "NUMERIC", _:
                return Numeric(model(value.units), value.scale)
            case "CONTRACT_ID", _ if -MAX_CONTRACTS <= model(value.id) < 0:
                return ContractId(len(self._ids) - 1 - model(value.id))  # one that the run creates
            case "CONTRACT_ID", _:
                return ContractId(self._ids.setdefault(model(value.id), len(self._ids)))
            case "OPTIONAL", (item,):
                return (
                    Optional(True, self.value(item, value.value, depth, role))
                    if model(value.present)
                    else NONE
                )
            case "LIST", (item,):
                return List(
                    tuple(
                        [
                            self.value(item, each, depth, role_of_item(role))
                            for each in self._present(value.items)
                        ]
                    )
                )
            case (("GENMAP" | "TEXTMAP"), (*key, item)):
                writes = [
                    (self.value(key[0] if key else TEXT, k, depth, role_of_item(role)), v)
                    for k, v in self._present(value.writes)
                ]
                return maps.from_pairs(
                    [(k, self.value(item, v.value, depth, role)) for k, v in reversed(writes)]
                )
            case ("TEXT" | "PARTY") as kind, _:
                if isinstance(value, str):
                    return value
                number = self._number(kind, value)
                self._meet(kind, number, role)
                return self._names.get(number, str(number))
        return self._number(type_.name, value)

    def _meet(self, kind: str, number: int, role: str) -> None:
        if kind == "PARTY":
            self._parties[number] = self._parties.get(number) or role
        else:
            self._texts[number] = None

    def _number(self, kind: str, value: Scalar) -> Any:
        """A scalar's value. If no formula depends on it, a party is a new one and a time is `START_DAY`."""
        model = self.model
        if (
            self.ordered
            or not isinstance(value, Term)
            or value.op is not APP
            or self._point(value) in self._fixed
        ):
            return model(value)
        if kind == "PARTY":
            return self._spare.setdefault(self._point(value), _FIRST_SPARE + len(self._spare))
        return {"TIMESTAMP": START_DAY * DAY, "DATE": START_DAY}.get(kind, model(value))

    def _point(self, term: Term) -> Point:
        return term.data, tuple([self.model(arg) for arg in term.args])

    def _present(self, items: tuple[Erased, ...]) -> list[Erased]:
        return [item for guard, item in slots(items) if self.model(guard)]

    def _name_everything(self) -> None:
        literals = {number: text for text, number in self.model.texts.items()} | {0: ""}
        unnamed = {number: role for number, role in self._parties.items() if number not in literals}
        self._names = party_names(unnamed, self.model.texts, ordered=self.ordered) | literals
        for position, number in enumerate(sorted(set(self._texts) - set(self._names))):
            below = max(other for other in literals if other < number)
            pretty = chr(ord("A") + position % 26) * (1 + position // 26)
            pretty += str(position) * (pretty in self.model.texts)
            self._names[number] = f"{literals[below]}-{position:03}" if self.ordered else pretty
        if self.ordered:
            by_place = sorted(self._ids, key=lambda id_: (self.model(place_of(id_)), id_))
            self._ids = {id_: position for position, id_ in enumerate(by_place)}

    def _contracts(self, formulas: Iterable[Scalar], *root: Name) -> dict[int, tuple[Name, Value]]:
        """Each id whose template the formulas ask for, with a payload of that template."""
        world, asked = self.program.world, template_of(0).data
        by_tag = {world.tag(name): name for name in (*world.templates, *root)}
        found = {}
        for term in subterms(formulas):
            if term.op is APP and term.data is asked and self.model(term) in by_tag:
                name, id_ = by_tag[self.model(term)], self.model(term.args[0])
                if id_ >= 0 and id_ not in found:
                    found[id_] = name, stored_payload(Machine(self.program, bound=self.bound), name, id_)
        return found

    def _preferences(self, formulas: Iterable[Scalar]) -> Json:
        """The part of a command that says which older versions its interfaces run."""
        world, older = self.program.world, []
        origins = [(origin_of(term), term) for term in subterms(formulas) if term.op is APP]
        for origin, term in origins:
            if origin.source is Source.PREFERENCE:
                versions = [id_ for id_, each in world.packages.items() if each.name == origin.subject]
                older += [id_ for place, id_ in enumerate(versions[:-1]) if place == self.model(term)]
        return {PREFERENCE: sorted(older)} if older else {}

    def scenario(self, summary: Summary, formulas: Sequence[Scalar], params: Params = ()) -> Json:
        world, entry = self.program.world, summary.entry
        codec = Codec(world)
        root = [] if entry.choice == CALL else [entry.template]
        stored = self._contracts([*formulas, summary.ok, summary.loaded], *root)

        def written(type_: Type, value: Value) -> Json:
            return codec.write(type_, self.value(type_, value))

        def id_of(id_: Scalar) -> Json:
            return written(TBuiltin("CONTRACT_ID"), ContractId(id_))

        def build() -> Json:
            command = {"templateId": world.exact_name(entry.template), "choice": entry.choice}
            command |= {"interfaceId": world.exact_name(entry.interface)} if entry.interface else {}
            command |= {} if entry.choice in (CREATE, CALL) else {"contractId": id_of(self_id())}
            contracts = [
                {
                    "contractId": id_of(id_),
                    "templateId": world.exact_name(name),
                    "payload": written(TCon(name), payload),
                }
                for id_, (name, payload) in sorted(
                    stored.items(), key=lambda item: item[0] != self.model(self_id())
                )
            ]
            command["argument"] = written(world.argument_type(entry), summary.argument)
            command["actAs"] = list(dict.fromkeys(written(PARTIES, List(summary.controllers))))  # type: ignore[assignment]
            command |= self._preferences(formulas) if world.upgraded else {}
            command["ledgerTime"] = time_text(self._number("TIMESTAMP", summary.now))
            given = {"params": {name: written(type_, v) for name, type_, v in params}} if params else {}
            return {
                "contracts": contracts,
                "commands": [command],
                "nextContractId": f"#{len(self._ids)}",
            } | given

        return self.named(formulas, build)

    def named(self, formulas: Sequence[Scalar], build: Callable[[], T]) -> T:
        """What `build` makes of the values that it reads, once they have names. The model fits `formulas`."""
        self._fixed = {self._point(term) for term in subterms(formulas) if term.op is APP}
        build()
        self._name_everything()
        return build()
