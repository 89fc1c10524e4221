"""The templates, interfaces, types, functions and choices that a spec names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from damlsec.claims.specs import types
from damlsec.claims.specs.archives import Archives
from damlsec.claims.specs.hiding import Imports
from damlsec.claims.specs.places import label_in
from damlsec.claims.specs.types import EVERYTHING, Kind, Path
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name, Package, TCon, Type
from damlsec.lf.world import Entry, World
from spec_lang.syntax import Node, SpecError, suggestion

_SCALARS = {
    "Bool": types.BOOL,
    "Int": types.INT,
    "Decimal": types.numeric(10),
    "Text": types.TEXT,
    "Party": types.PARTY,
    "Time": types.TIME,
    "Date": types.DATE,
}
_MAX_SCALE = 37
_OWNER = "template or interface"


class NeedsPackages(Exception):
    """The spec is being read with no DAR."""


class Unbound(Exception):
    """A role has no template."""


class Absent(SpecError):
    """The packages lack what a spec names."""


def absent(node: Node, message: str, choices: Iterable[str] = (), given: str | None = None) -> Absent:
    return Absent(node.source, node.start, node.end, message + suggestion(given or node.text, choices))


class Found(NamedTuple):
    """The versions of one definition, oldest first, and the words that follow its name."""

    versions: tuple[Name, ...]
    rest: Path


def _in_package(package: Package, qualifier: str) -> bool:
    name, _, id_ = qualifier.partition("#")
    return name in ("", package.name) and package.id.startswith(id_)


def _owners(package: Package) -> tuple[Name, ...]:
    return (*package.templates, *package.interfaces)


class Names:
    """`roles` hides a template of the same bare name."""

    def __init__(self, world: World | None, imports: Imports | None = None) -> None:
        self._world, self.has_packages = world, world is not None
        self.imports = imports or Imports()
        self.roles: dict[str, Kind] = {}
        self.role_declarations: dict[str, Node] = {}
        self._indices: dict[str, dict[str, list[Name]]] = {}

    @property
    def world(self) -> World:
        if self._world is None:
            raise NeedsPackages
        return self._world

    @cached_property
    def archives(self) -> Archives:
        return Archives(self.world)

    def _index(self, what: str, defined: Callable[[Package], Iterable[Name]]) -> dict[str, list[Name]]:
        if what not in self._indices:
            index: dict[str, list[Name]] = {}
            for package in self.world.packages.values():
                for name in defined(package):
                    for key in {name.name, demangle(name.name), str(name), demangle(str(name))}:
                        index.setdefault(key, []).append(name)
            self._indices[what] = index
        return self._indices[what]

    def _find(self, node: Node, what: str, defined: Callable[[Package], Iterable[Name]]) -> Found:
        index = self._index(what, defined)
        qualifier, _, text = node.text.partition(":") if node.text.count(":") == 2 else ("", "", node.text)
        module, colon, tail = text.rpartition(":")
        words = tail.split(".")
        splits = []
        for count in range(len(words), 0, -1):
            names = index.get(module + colon + ".".join(words[:count]), ())
            if names := [n for n in names if _in_package(self.world.package(n.package), qualifier)]:
                splits.append(Found(tuple(names), tuple(words[count:])))
        if splits:
            return self._only(node, what, splits)
        given = module + colon + words[0]
        choices = [key for key in (*index, *self.roles) if (":" in key) == bool(colon)]
        if qualifier:
            given, choices = node.text, [self.world.lineage(n) for key in choices for n in index.get(key, ())]
        raise absent(node, f"there is no {what} {given}", choices, given)

    def _only(self, node: Node, what: str, splits: list[Found]) -> Found:
        """A name may hold dots, so `A.B` could be one definition, or a choice or a field of another."""
        found, *others = [split for split in splits if self._resolves(split)] or splits[:1]
        if others:
            meanings = [
                " with .".join([self.world.lineage(s.versions[-1]), *s.rest[:1]]) for s in (found, *others)
            ]
            raise node.error(f"this is ambiguous: it could be {' or '.join(meanings)}")
        lineages = dict.fromkeys(map(self.world.lineage, found.versions))
        if len(lineages) > 1:
            raise node.error(f"this {what} is ambiguous; write one of {', '.join(lineages)}")
        return found

    def _resolves(self, split: Found) -> bool:
        parts = [part for name in split.versions for part in self._parts(name)] if split.rest else []
        return not split.rest or split.rest[0] in (*parts, *map(demangle, parts))

    def _parts(self, name: Name) -> list[str]:
        """The choices and fields that can follow a name."""
        if self.is_interface(name):
            return list(self.world.interface(name).choices)
        if name not in self.world.package(name.package).templates:
            return []
        return [*[entry.choice for entry in self.world.entries(name)], *dict(self.world.members(TCon(name)))]

    def owner(self, node: Node) -> Found:
        return self._find(node, _OWNER, _owners)

    def is_interface(self, name: Name) -> bool:
        return name in self.world.package(name.package).interfaces

    def template(self, node: Node) -> Found:
        found = self.owner(node)
        if any(map(self.is_interface, found.versions)):
            raise node.error("this is an interface, and a template is needed")
        return found

    def function(self, node: Node) -> tuple[Name, ...]:
        return whole(node, self._find(node, "function", lambda package: package.values))

    def kind_of(self, versions: Sequence[Name], node: Node) -> Kind:
        newest = versions[-1]
        if not any(map(self.is_interface, versions)):
            return Kind(TCon(newest), tuple(versions))
        if len(versions) > 1:
            known = ", ".join(map(self.world.exact_name, versions))
            raise node.error(f"this interface has several versions; write one of {known}")
        return Kind(self.world.interface(newest).view, self.world.implementations(newest), newest)

    def kind_for(self, name: Name, node: Node) -> Kind:
        return self.kind_of([name] if self.is_interface(name) else self.world.versions(name), node)

    def kind_and_rest(self, node: Node) -> tuple[Kind, Path]:
        first, *rest = node.text.split(".")
        if first in self.roles and ":" not in node.text:
            if self._world is not None and (hidden := self._index(_OWNER, _owners).get(first)):
                self.imports.require(node, self.role_declarations[first], str(hidden[-1]))
            if self._world is not None and not self.roles[first].templates:
                raise Unbound
            return self.roles[first], tuple(rest)
        if node.text == "Contract":
            return EVERYTHING, ()
        found = self.owner(node)
        return self.kind_of(found.versions, node), found.rest

    def kind(self, node: Node) -> Kind:
        kind, rest = self.kind_and_rest(node)
        if rest:
            raise node.error("a template, an interface or a role is needed here, with nothing after it")
        return kind

    def entries(self, kind: Kind) -> list[Entry]:
        """An interface's own choices, on each implementation. Otherwise all the templates' choices."""
        if self._world is None:
            return []
        templates = self.world.templates if kind.is_everything else kind.templates
        found = [entry for template in templates for entry in self.world.entries(template)]
        return [entry for entry in found if kind.interface in (None, entry.interface)]

    def choice(self, node: Node) -> tuple[Kind, list[Entry]]:
        """`Template.Choice`. An interface with no implementation has the entry of the interface itself."""
        kind, rest = self.kind_and_rest(node)
        if len(rest) != 1:
            raise node.error("write Module:Template.Choice, or `any choice of` Module:Template")
        entries = self.entries(kind) if self.world else []
        if kind.interface and not entries:
            own = self.world.interface(kind.interface).choices
            entries = [Entry(kind.interface, choice, kind.interface) for choice in own]
        choice = label_in([entry.choice for entry in entries], rest[0], node)
        named = [entry for entry in entries if entry.choice == choice]
        if not named:
            raise node.error(f"there is no choice {rest[0]} here", [e.choice for e in entries], rest[0])
        return kind, named

    def type(self, node: Node) -> Type:
        if node.kind == "enclosed":
            return self.type(node.parts[0])
        if node.kind == "list_type":
            return types.list_of(self.type(node.parts[0]))
        if node.kind == "NUMBER":
            raise node.error("a type is needed here")
        name, *operands = node.parts
        match name.text, operands:
            case scalar, [] if scalar in _SCALARS:
                return _SCALARS[scalar]
            case "Numeric", [scale] if scale.text.isdigit() and int(scale.text) <= _MAX_SCALE:
                return types.numeric(int(scale.text))
            case "Optional", [item]:
                return types.optional(self.type(item))
            case "ContractId", [item] if item.kind == "type":
                target = self.kind(item.parts[0])
                return types.id_of(types.contract_of(target, False))
        if self._world is None and ":" not in name.text:
            raise name.error(f"there is no type {node.text}", [*_SCALARS, "Numeric", "Optional"])
        try:
            newest = whole(name, self._find(name, "type", lambda package: package.data_types))[-1]
        except Absent:
            raise name.error(f"there is no type {name.text}", [*_SCALARS, *self._indices["type"]]) from None
        definition = self.world.data_type(newest)
        if not definition.serializable or len(definition.params) != len(operands):
            raise node.error("this is not a type that a contract can hold")
        return TCon(newest, tuple(map(self.type, operands)))


def whole(node: Node, found: Found) -> tuple[Name, ...]:
    if found.rest:
        raise node.error(f"unexpected .{found.rest[0]} after the name")
    return found.versions
