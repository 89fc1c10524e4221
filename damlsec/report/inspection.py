"""What a DAR declares. Nothing is evaluated."""

from __future__ import annotations

from collections.abc import Sequence

from damlsec.lf.pretty import displayed, show_type
from damlsec.lf.syntax import Name, TCon, Type
from damlsec.lf.world import Entry, World
from damlsec.report.model import ChoiceInfo, Inspection, Lines, TemplateInfo
from damlsec.report.naming import Sources, about, heading, package_info
from damlsec.verification.scope import every_entry, in_scope, require_matches


def _fields(world: World, type_: Type) -> Lines:
    if not isinstance(type_, TCon) or world.data_type(type_.name).kind != "record":
        return (show_type(type_),)
    return tuple([f"{displayed(label)} : {show_type(member)}" for label, member in world.members(type_)])


def declared(world: World, sources: Sources, entry: Entry) -> ChoiceInfo:
    choice = world.choice(entry)
    argument, result = _fields(world, choice.arg_type), show_type(choice.result_type)
    return ChoiceInfo(*about(world, entry), choice.consuming, argument, result, sources.declaration(entry))


def chosen(
    world: World, only: Sequence[str], all_packages: bool, members: Sequence[str]
) -> dict[Name, list[Entry]]:
    """The main package's templates, or with `only` those of any package that have a matching choice."""
    if not only:
        names = [
            name for name in world.templates if all_packages or name.package in (world.main.id, *members)
        ]
        return {name: world.entries(name) for name in names}
    require_matches(only, every_entry(world))
    selected = {entry.template for entry in every_entry(world) if in_scope(entry, only)}
    names = [name for name in world.templates if name in selected]
    return {name: [entry for entry in world.entries(name) if in_scope(entry, only)] for name in names}


def inspection(world: World, choices: dict[Name, list[ChoiceInfo]], only: Sequence[str]) -> Inspection:
    def template(name: Name) -> TemplateInfo:
        key = world.template(name).key
        return TemplateInfo(
            world.package_name(name.package),
            str(name),
            _fields(world, TCon(name)),
            show_type(key.type) if key else None,
            tuple(map(str, world.implemented_by(name))),
            tuple(choices[name]),
        )

    return Inspection(
        *heading(world, "inspect", (), only),
        packages=tuple([package_info(package) for package in world.packages.values()]),
        templates=tuple(map(template, choices)),
        interfaces=tuple(map(str, sorted(world.main.interfaces))),
    )
