"""What names mean: the definitions that a module sees, and the types written in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from assembler.errors import AssemblyError
from assembler.inference import DECIMAL, UNIT, arguments, builtin, function, substitute
from assembler.parser import Node, parts
from damlsec.lf.syntax import (
    DataType,
    Location,
    Name,
    Synonym,
    TBuiltin,
    TCon,
    TForall,
    TNat,
    TStruct,
    TVar,
    Type,
    TypeBinder,
)

BUILTIN_TYPES: Mapping[str, Type] = {"Decimal": DECIMAL} | {
    written: builtin(name)
    for name, spellings in {
        "UNIT": "Unit",
        "BOOL": "Bool",
        "INT64": "Int64 Int",
        "NUMERIC": "Numeric",
        "TEXT": "Text",
        "PARTY": "Party",
        "DATE": "Date",
        "TIMESTAMP": "Timestamp Time",
        "LIST": "List",
        "OPTIONAL": "Option Optional",
        "GENMAP": "GenMap Map",
        "TEXTMAP": "TextMap",
        "CONTRACT_ID": "ContractId",
        "UPDATE": "Update",
        "ARROW": "Arrow",
        "ANY": "Any",
        "ANY_EXCEPTION": "AnyException",
        "TYPE_REP": "TypeRep",
        "BIGNUMERIC": "BigNumeric",
        "ROUNDING_MODE": "RoundingMode",
        "FAILURE_CATEGORY": "FailureCategory",
    }.items()
    for written in spellings.split()
}

# These modules reuse each other's names, so a program writes `Map:insert`.
QUALIFIED_ONLY = {"DA.Map", "DA.Set"}


class ChoiceType(NamedTuple):
    arg: Type
    result: Type


@dataclass
class Contract:
    """The types that code elsewhere needs of a template or an interface."""

    choices: dict[str, ChoiceType] = field(default_factory=dict)
    methods: dict[str, Type] = field(default_factory=dict)
    key: Type | None = None
    view: Type | None = None


@dataclass
class Unit:
    """What one package declares. Its `Name`s hold `label` in place of the id, which comes last."""

    name: str
    version: str
    # (kind of name, last part) -> the definitions, where a constructor stands for its data type
    index: dict[tuple[str, str], list[Name]] = field(default_factory=lambda: defaultdict(list))
    data_types: dict[Name, DataType] = field(default_factory=dict)
    synonyms: dict[Name, Synonym] = field(default_factory=dict)
    values: dict[Name, Type] = field(default_factory=dict)
    contracts: dict[Name, Contract] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.name}-{self.version}"


@dataclass(frozen=True)
class Scope:
    """`units` starts with the module's own package, and ends with the prelude."""

    units: Sequence[Unit]
    module: str

    def own(self, name: str) -> Name:
        return Name(self.units[0].label, self.module, str(name))

    def unit(self, name: Name) -> Unit:
        return next(unit for unit in self.units if unit.label == name.package)

    def location(self, node: Node) -> Location:
        at = node.meta
        return Location(
            self.units[0].label, self.module, at.line - 1, at.column - 1, at.end_line - 1, at.end_column - 1
        )

    def find(self, kind: str, written: str) -> Name | None:
        """The nearest `type`, `value` or `constructor` of this name: `x`, `Mod:x` or `'package':Mod:x`."""
        path = written.split(":")
        package = path.pop(0).strip("'") if written[0] == "'" else None
        *qualifiers, last = path

        def matches(name: Name) -> bool:
            if not qualifiers:
                return name.module == self.module or name.module not in QUALIFIED_ONLY or kind == "type"
            return f".{name.module}".endswith(f".{qualifiers[0]}") and qualifiers[1:] in ([], [name.name])

        for unit in self.units:
            names = [name for name in unit.index.get((kind, last), ()) if matches(name)]
            if names and package in (None, unit.name, unit.label):
                return min(names, key=lambda name: name.module != self.module)
        return None

    def require(self, kind: str, written: str) -> Name:
        name = self.find(kind, written)
        if name is None:
            raise AssemblyError(f"unknown {kind} {written}")
        return name

    def library(self, kind: str, written: str) -> Name:
        """The prelude's definition, whatever the program has named alike."""
        return Scope(self.units[-1:], "").require(kind, written)

    def data_type(self, name: Name) -> DataType:
        return self.unit(name).data_types[name]

    def members(self, type_: Type) -> dict[str, Type]:
        """A record's or struct's fields, a variant's constructors or an interface's methods."""
        if isinstance(type_, TStruct):
            return dict(type_.fields)
        if not isinstance(type_, TCon):
            return {}
        data = self.data_type(type_.name)
        if data.kind == "interface":
            return self.contract(type_).methods
        values = arguments(data.name, data.params, type_.args)
        return {name: substitute(member, values) for name, member in data.members}

    def contract(self, type_: Type) -> Contract:
        if not isinstance(type_, TCon) or type_.name not in self.unit(type_.name).contracts:
            raise AssemblyError("expected a template or an interface")
        return self.unit(type_.name).contracts[type_.name]

    def tuple_type(self, items: Sequence[Type]) -> TCon:
        return TCon(self.library("type", f"Tuple{len(items)}"), tuple(items))

    def fields(self, nodes: Sequence[Node]) -> tuple[tuple[str, Type], ...]:
        return tuple((str(name), self.type(type_)) for name, type_ in map(parts, nodes))

    def type(self, node: Node, args: tuple[Type, ...] = ()) -> Type:
        match node.data, parts(node):
            case "type_application", [head, *rest]:
                return self.type(head, (*map(self.type, rest), *args))
            case "type_name", [written]:
                return self._named_type(written, args)
            case "type_variable", [name]:
                return TVar(str(name))
            case "type_nat", [digits]:
                return TNat(int(digits))
            case "type_arrow", sides:
                return function(*map(self.type, sides))
            case "type_forall", [binders, body]:
                return TForall(type_binders(binders), self.type(body))
            case "type_list", [item]:
                return builtin("LIST", self.type(item))
            case "type_tuple", items:
                return self.tuple_type([self.type(item) for item in items])
            case "type_struct", fields:
                return TStruct(tuple(sorted(self.fields(fields), key=lambda field: field[0])))
        return UNIT

    def _named_type(self, written: str, args: tuple[Type, ...]) -> Type:
        if isinstance(known := BUILTIN_TYPES.get(written), TBuiltin):
            return builtin(known.name, *known.args, *args)
        name = self.require("type", written)
        if synonym := self.unit(name).synonyms.get(name):
            return substitute(synonym.type, arguments(name, synonym.params, args))
        return TCon(name, args)


def type_binders(node: Node) -> tuple[TypeBinder, ...]:
    return tuple(TypeBinder(str(name), kind == ["nat"]) for name, *kind in map(parts, parts(node)))
