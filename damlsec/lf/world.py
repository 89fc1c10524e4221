"""The packages that one analysis can see, and the questions that span them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, TypeVar

from damlsec.errors import BadInput
from damlsec.lf.syntax import (
    Choice,
    Dar,
    DataType,
    Instance,
    Interface,
    Name,
    Package,
    PackageId,
    TBuiltin,
    TCon,
    Template,
    TNat,
    TVar,
    Type,
    ValueDefinition,
    Version,
)

T = TypeVar("T")
FIRST_UPGRADABLE = Version(1, 17)
_DATA = frozenset(
    ("UNIT", "BOOL", "INT64", "NUMERIC", "TEXT", "PARTY", "DATE", "TIMESTAMP", "CONTRACT_ID")
) | {"OPTIONAL", "LIST", "GENMAP", "TEXTMAP"}


class Entry(NamedTuple):
    """A way into a template: its own choice, an interface's choice, or its creation."""

    template: Name
    choice: str
    interface: Name | None = None

    def __str__(self) -> str:
        return f"{self.template}.{self.choice}"


CREATE = "(create)"
CAN = "(can)"
"""What a `can` rule is filed under: a command that only needs its contract to be active."""
CALL = "(call)"
"""The entry of a pure top-level function, whose name stands where a template's would."""


def instantiate(type_: Type, arguments: Mapping[str, Type]) -> Type:
    """Replace type variables in a serializable type."""
    if isinstance(type_, TVar):
        return arguments.get(type_.name, type_)
    if isinstance(type_, TCon) and type_.args:
        return TCon(type_.name, tuple(instantiate(arg, arguments) for arg in type_.args))
    if isinstance(type_, TBuiltin) and type_.args:
        return TBuiltin(type_.name, tuple(instantiate(arg, arguments) for arg in type_.args))
    return type_


def is_optional(type_: Type) -> bool:
    return isinstance(type_, TBuiltin) and type_.name == "OPTIONAL"


def _found(table: Mapping[Name, T], name: Name) -> T:
    if name not in table:
        raise BadInput(f"the code refers to {name}, which its package does not define")
    return table[name]


class World:
    """A DAR's packages, and those of any DARs given with it.

    `excluded` templates have no contracts to start from, and no interface leads to a stored one. Only a
    search for bugs excludes any.
    """

    def __init__(self, dar: Dar, others: Iterable[Dar] = (), excluded: frozenset[Name] = frozenset()) -> None:
        self.dar, self.excluded = dar, excluded
        self.others = tuple(others)
        self.main = dar.main
        packages = {id_: p for each in (*self.others, dar) for id_, p in each.packages.items()}
        self.packages = dict(sorted(packages.items(), key=lambda item: _age(item[1])))
        self._implementations: dict[Name, tuple[Name, ...]] = {}

    def package(self, id_: PackageId) -> Package:
        if id_ not in self.packages:
            raise BadInput(f"package {id_} is missing; give its DAR with --with")
        return self.packages[id_]

    def template(self, name: Name) -> Template:
        return _found(self.package(name.package).templates, name)

    def interface(self, name: Name) -> Interface:
        return _found(self.package(name.package).interfaces, name)

    def data_type(self, name: Name) -> DataType:
        if name.name.endswith(CALL):
            *params, _ = self.signature(name._replace(name=name.name.removesuffix(CALL)))
            return DataType(name, "record", (), tuple((f"_{n + 1}", t) for n, t in enumerate(params)), True)
        return _found(self.package(name.package).data_types, name)

    def value(self, name: Name) -> ValueDefinition:
        return _found(self.package(name.package).values, name)

    def signature(self, function: Name) -> list[Type]:
        """The types of a function's parameters, and then of its result."""
        found = [self.value(function).type]
        while isinstance(last := found[-1], TBuiltin) and last.name == "ARROW":
            found[-1:] = last.args
        return found

    def is_data(self, type_: Type) -> bool:
        """Whether a contract could hold a value of this type."""
        if isinstance(type_, TCon):
            definition = self.data_type(type_.name)
            return definition.serializable and all(map(self.is_data, type_.args))
        if not isinstance(type_, TBuiltin) or type_.name not in _DATA:
            return isinstance(type_, TNat)
        return type_.name == "CONTRACT_ID" or all(map(self.is_data, type_.args))

    def is_callable(self, function: Name) -> bool:
        """Whether a function takes data and returns data."""
        return function in self.package(function.package).values and all(
            map(self.is_data, self.signature(function))
        )

    def members(self, type_: TCon) -> tuple[tuple[str, Type], ...]:
        """The fields or constructors of a data type, at these type arguments."""
        definition = self.data_type(type_.name)
        if not definition.params:
            return definition.members
        arguments = dict(zip(definition.params, type_.args, strict=True))
        return tuple((label, instantiate(member, arguments)) for label, member in definition.members)

    def input_members(self, name: Name) -> int:
        """How many of a type's fields or constructors a command's inputs may use: all, but in an upgrade."""
        return len(self.data_type(name).members)

    def older_members(self, name: Name) -> int:
        """How many of those the version that this one is compared with has too."""
        return self.input_members(name)

    @cached_property
    def templates(self) -> tuple[Name, ...]:
        """Every template. The versions of one package come oldest first."""
        return tuple(name for package in self.packages.values() for name in sorted(package.templates))

    @cached_property
    def included(self) -> tuple[Name, ...]:
        return tuple(name for name in self.templates if name not in self.excluded)

    @cached_property
    def interfaces(self) -> tuple[Name, ...]:
        return tuple(name for package in self.packages.values() for name in sorted(package.interfaces))

    def instance(self, template: Name, interface: Name) -> Instance | None:
        own = self.template(template).instances.get(interface)
        return own or self.interface(interface).retroactive.get(template)

    def implementations(self, interface: Name) -> tuple[Name, ...]:
        if interface not in self._implementations:
            found = tuple(name for name in self.templates if self.instance(name, interface))
            self._implementations[interface] = found
        return self._implementations[interface]

    def implemented_by(self, template: Name) -> tuple[Name, ...]:
        return tuple(name for name in self.interfaces if self.instance(template, name))

    def entries(self, template: Name) -> list[Entry]:
        """The choices of a template, those of its interfaces included."""
        own = [Entry(template, choice) for choice in self.template(template).choices]
        return own + [
            Entry(template, choice, interface)
            for interface in self.implemented_by(template)
            for choice in self.interface(interface).choices
        ]

    def choice(self, entry: Entry) -> Choice:
        owner = self.interface(entry.interface) if entry.interface else self.template(entry.template)
        if entry.choice not in owner.choices:
            raise BadInput(f"{owner.name} has no choice {entry.choice}")
        return owner.choices[entry.choice]

    def argument_type(self, entry: Entry) -> Type:
        if entry.choice == CALL:
            return TCon(entry.template._replace(name=entry.template.name + CALL))
        if entry.choice == CAN:
            return TBuiltin("UNIT")
        return TCon(entry.template) if entry.choice == CREATE else self.choice(entry).arg_type

    def package_name(self, id_: PackageId) -> str:
        """What reports call a package. One too old to have a name goes by its id."""
        return self.package(id_).name or id_[:8]

    @cached_property
    def _lineages(self) -> dict[PackageId, str]:
        names = Counter(package.name for package in self.packages.values())
        return {
            id_: package.name
            if package.lf >= FIRST_UPGRADABLE or (package.name and names[package.name] == 1)
            else f"{package.name}#{id_}"
            for id_, package in self.packages.items()
        }

    @cached_property
    def upgraded(self) -> dict[str, list[Package]]:
        """The versions, oldest first, of each package that has templates and several versions."""
        versions: dict[str, list[Package]] = {}
        for id_, package in self.packages.items():
            versions.setdefault(self._lineages[id_], []).append(package)
        return {
            name: each for name, each in versions.items() if len(each) > 1 and any(p.templates for p in each)
        }

    def lineage(self, name: Name) -> str:
        """What a definition shares with its other versions, and with nothing else.

        It leaves out the package id where it can, so that conditions survive a rebuild.
        """
        self.package(name.package)
        return f"{self._lineages[name.package]}:{name}"

    @cached_property
    def _versions(self) -> dict[str, list[Name]]:
        versions: dict[str, list[Name]] = {}
        for name in self.templates:
            versions.setdefault(self.lineage(name), []).append(name)
        if len({_tag(lineage) for lineage in versions}) != len(versions):
            raise BadInput("the names of two templates have the same hash")
        return versions

    def versions(self, template: Name) -> list[Name]:
        """The templates that can read this one's contracts, oldest first."""
        return self._versions[self.lineage(template)]

    def tag(self, template: Name) -> int:
        """A number that the versions of this template have, and no other template."""
        return _tag(self.lineage(self.versions(template)[0]))

    def exact_name(self, name: Name) -> str:
        """Like `lineage`, but different for each version in this world."""
        lineage = self._lineages[name.package]
        shared = sum(other == lineage for other in self._lineages.values()) > 1
        return f"{lineage}#{name.package}:{name}" if shared else f"{lineage}:{name}"


def _tag(lineage: str) -> int:
    return 1 + int.from_bytes(sha256(lineage.encode()).digest()[:5])


def _age(package: Package) -> tuple[str, list[tuple[int, str]], str]:
    return package.name, [(len(part), part) for part in re.findall(r"\d+", package.version)], package.id
