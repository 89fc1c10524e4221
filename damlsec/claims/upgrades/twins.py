"""The choices that a later version in the same world has too, with the same code and the same types.

Such a choice is a twin. Its runs are those of the later one, but for the version that each action names.
"""

from __future__ import annotations

from damlsec.claims.upgrades.code import CodeMatcher
from damlsec.claims.upgrades.outlines import Kind, Outline, Part, entry_part
from damlsec.engine.ledger.versions import is_lf1
from damlsec.lf.syntax import DataType, Form, Name
from damlsec.lf.world import CREATE, Entry, World

_PACKING = ("to_interface", "from_interface", "unsafe_from_interface")


def shared_name(world: World, name: Name) -> str:
    """What all versions call a definition. Two interfaces are never versions of one."""
    is_interface = name in world.package(name.package).interfaces
    return world.exact_name(name) if is_interface else world.lineage(name)


class _InOneWorld(Outline):
    """Where a run could tell two versions of a type apart, the type is written with its package's id."""

    def __init__(self, world: World) -> None:
        super().__init__(world, lambda _: True, exact=True)

    def value(self, name: Name) -> int:
        return self.refer(Kind.VALUE, name)

    def _identity(self, name: Name) -> None:
        self.tokens.append((shared_name(self.world, name), self.world.package(name.package).lf))

    def _named_by(self, form: Form, name: Name) -> None:
        """A contract in an interface value runs the methods of the version that put it there."""
        self.tokens.append(form.kind in _PACKING and name)
        super()._named_by(form, name)

    def part(self, part: Part) -> None:
        """A policy may read a contract through its views, and say what a new one's methods give."""
        self.tokens.append(part.kind is Kind.TAG and part.name)
        super().part(part)
        if part.kind is Kind.CONTRACT:
            self.views(part.name)
        if part.kind is Kind.ENTRY and part.label == CREATE:
            for interface in self.world.implemented_by(part.name):
                for method, type_ in self.world.interface(interface).methods.items():
                    if self.world.is_data(type_):
                        self.refer(Kind.MEMBER, part.name, method, interface)


class _Matcher(CodeMatcher):
    def __init__(self, world: World) -> None:
        super().__init__()
        self._world = world

    def _outlines(self, exact: bool) -> tuple[Outline, Outline]:
        return _InOneWorld(self._world), _InOneWorld(self._world)

    def _may_extend(self, old: DataType, new: DataType) -> bool:
        return len(old.members) == len(new.members)


def later_versions(world: World, entry: Entry) -> list[Entry]:
    """The same choice or create in each later version that has it, oldest first."""
    versions = world.versions(entry.template)
    later = [entry._replace(template=name) for name in versions[versions.index(entry.template) + 1 :]]
    return [each for each in later if each.choice == CREATE or each in world.entries(each.template)]


def twins_of(world: World) -> dict[Entry, Entry]:
    """For each twin, the latest version up to which its code stays the same.

    An interface's choice runs its template's methods, and in Daml-LF 1 so may any use of a contract that
    the run has created. Neither has twins.
    """
    matcher, found = _Matcher(world), dict[Entry, Entry]()
    for name in reversed(world.templates):
        if is_lf1(world, name):
            continue
        for entry in [Entry(name, choice) for choice in (CREATE, *world.template(name).choices)]:
            later = later_versions(world, entry)
            if later and matcher.is_identical(entry_part(entry), entry_part(later[0]), exact=True):
                found[entry] = found.get(later[0], later[0])
    return found
