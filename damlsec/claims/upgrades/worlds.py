"""The new version's world as a comparison sees it, and which of its choices stand for the old one's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from damlsec.lf.syntax import Dar, Name, PackageId
from damlsec.lf.world import CREATE, FIRST_UPGRADABLE, Entry, World, is_optional

Key = tuple[str, str, str]
"""What a choice has in common with the same choice of another version."""


def _renamed(world: World, names: Mapping[PackageId, str]) -> World:
    def renamed(dar: Dar) -> Dar:
        packages = {
            id_: replace(p, name=names[id_]) if id_ in names else p for id_, p in dar.packages.items()
        }
        return replace(dar, main=packages[dar.main.id], packages=packages)

    return World(renamed(world.dar), map(renamed, world.others)) if names else world


def _named(world: World, name: str) -> World:
    """The world with another name for its main package, unless a package there has that name."""
    is_taken = any(package.name == name for package in world.packages.values())
    return world if is_taken else _renamed(world, {world.main.id: name})


def _lookalikes(old: World, new: World) -> dict[PackageId, str]:
    """A name of its own for each bundled package that only has the name of the one that it replaces.

    A ledger upgrades no interface, and no template from before Daml-LF 1.17. Where it could not upgrade
    the main package either, all packages go by their names.
    """
    if old.main.lf < FIRST_UPGRADABLE:
        return {}
    gone = [package for id_, package in old.packages.items() if id_ not in new.packages]
    come = [
        package for id_, package in new.packages.items() if id_ not in old.packages and id_ != new.main.id
    ]
    fixed = {
        each.name
        for each in (*gone, *come)
        if each.interfaces or (each.templates and each.lf < FIRST_UPGRADABLE)
    }
    names = fixed & {each.name for each in gone}
    counts = Counter(package.name for package in new.packages.values())
    return {
        each.id: f"{each.name}#{each.id[:12]}"
        for each in come
        if each.name in names and counts[each.name] == 1
    }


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
    return old, Upgrade(old, _named(_renamed(new, _lookalikes(old, new)), name))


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
