"""The new version's world as a comparison sees it, and which of its choices stand for the old one's."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from damlsec.lf.syntax import Name, PackageId
from damlsec.lf.world import CREATE, Entry, World, is_optional

Key = tuple[str, str, str]
"""What a choice has in common with the same choice of another version."""


def _named(world: World, name: str) -> World:
    """The world with another name for its main package, unless a package there has that name."""
    if any(package.name == name for package in world.packages.values()):
        return world
    main = replace(world.main, name=name)
    dar = replace(world.dar, main=main, packages={**world.dar.packages, main.id: main})
    return World(dar, world.others)


class Upgrade(World):
    """The inputs of a command are such as `old` has: a new field is None, and a new constructor is unused.

    That is, unless it `takes_new_inputs`.
    """

    def __init__(self, old: World, new: World, takes_new_inputs: bool = False) -> None:
        super().__init__(new.dar, new.others)
        self.old, self._takes_new_inputs = old, takes_new_inputs

    @cached_property
    def _earlier_packages(self) -> dict[PackageId, PackageId]:
        by_name = {package.name: id_ for id_, package in self.old.packages.items()}
        changed = {
            id_: by_name[package.name]
            for id_, package in self.packages.items()
            if id_ not in self.old.packages and package.name in by_name
        }
        return changed | {self.main.id: self.old.main.id}

    def input_members(self, name: Name) -> int:
        return super().input_members(name) if self._takes_new_inputs else self.older_members(name)

    def older_members(self, name: Name) -> int:
        now, package = self.data_type(name), self._earlier_packages.get(name.package)
        was = package and self.old.package(package).data_types.get(name._replace(package=package))
        if not was or was.kind != now.kind or len(was.members) >= len(now.members):
            return len(now.members)
        added = now.members[len(was.members) :]
        is_valid = all(is_optional(type_) for _, type_ in added) if now.kind == "record" else was.members
        return len(was.members if is_valid else now.members)


def paired(old: World, new: World) -> tuple[World, Upgrade]:
    """The main packages are compared as versions of one package, even if the name has changed."""
    name = old.main.name or new.main.name or "main"
    old = _named(old, name)
    return old, Upgrade(old, _named(new, name))


def shared_name(world: World, name: Name) -> str:
    return str(name) if name.package == world.main.id else world.exact_name(name)


def entries_by_key(world: World) -> dict[Key, Entry]:
    """The create and the choices of each template."""
    entries = [entry for name in world.templates for entry in (Entry(name, CREATE), *world.entries(name))]
    return {
        (
            shared_name(world, entry.template),
            entry.choice,
            shared_name(world, entry.interface) if entry.interface else "",
        ): entry
        for entry in entries
    }
