"""What type each expression of a definition must have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from damlsec.errors import BadInput
from damlsec.lf.syntax import (
    Choice,
    Expr,
    Instance,
    Name,
    Package,
    TBuiltin,
    TCon,
    Type,
)
from damlsec.lf.type_check.expressions import Checker
from damlsec.lf.type_check.signatures import arrows
from damlsec.lf.type_check.types import Mismatch, Scope, TooMuchWork, demand, update_of
from damlsec.lf.world import World

Obligation = tuple[Expr | None, Scope, Type]
"""An expression, if there is one, with what it sees and the type that it must have."""

_PARTIES = TBuiltin("LIST", (TBuiltin("PARTY"),))


def _of_choices(owner: Name, scope: Scope, choices: Iterable[Choice]) -> Iterator[Obligation]:
    for choice in choices:
        inner = {**scope, choice.arg: choice.arg_type}
        yield choice.controllers, inner, _PARTIES
        yield choice.observers, inner, _PARTIES
        own_id = {choice.self_id: TBuiltin("CONTRACT_ID", (TCon(owner),))}
        yield choice.body, {**inner, **own_id}, update_of(choice.result_type)


def _of_instance(world: World, template: Name, instance: Instance) -> Iterator[Obligation]:
    interface, scope = world.interface(instance.interface), {world.template(template).param: TCon(template)}
    demand(instance.methods.keys() == interface.methods.keys(), f"{instance.interface} has other methods")
    yield instance.view, scope, interface.view
    for method, body in instance.methods.items():
        yield body, scope, interface.methods[method]


def _of_template(world: World, name: Name) -> Iterator[Obligation]:
    template = world.template(name)
    scope = {template.param: TCon(name)}
    yield template.ensure, scope, TBuiltin("BOOL")
    yield template.agreement, scope, TBuiltin("TEXT")
    yield template.signatories, scope, _PARTIES
    yield template.observers, scope, _PARTIES
    if template.key is not None:
        yield template.key.body, scope, template.key.type
        yield template.key.maintainers, {}, arrows(template.key.type, _PARTIES)
    yield from _of_choices(name, scope, template.choices.values())
    for instance in template.instances.values():
        yield from _of_instance(world, name, instance)


def _of_interface(world: World, name: Name) -> Iterator[Obligation]:
    interface = world.interface(name)
    yield from _of_choices(name, {interface.param: TCon(name)}, interface.choices.values())
    for template, instance in interface.retroactive.items():
        yield from _of_instance(world, template, instance)


def _of_value(world: World, name: Name) -> Iterator[Obligation]:
    yield world.value(name).body, {}, world.value(name).type


def _of_exception(world: World, name: Name) -> Iterator[Obligation]:
    yield world.package(name.package).exceptions[name].message, {}, arrows(TCon(name), TBuiltin("TEXT"))


def _first_in(checker: Checker, package: Package) -> str | None:
    """A definition that cannot be read, or that nests too deeply, is passed over."""
    checker.is_early = package.lf < (1, 11)
    tables = (package.templates, package.interfaces, package.exceptions, package.values)
    for names, obligations in zip(
        tables, (_of_template, _of_interface, _of_exception, _of_value), strict=True
    ):
        for name in names:
            try:
                with suppress(BadInput, RecursionError):
                    for expr, scope, wanted in obligations(checker.world, name):
                        if expr is not None:
                            checker.check(expr, scope, wanted)
            except Mismatch as mismatch:
                return f"in {name}, {mismatch}"
    return None


def type_error(world: World) -> str | None:
    """Where the code is ill-typed, and how. None if no such place was found."""
    checker = Checker(world)
    packages = sorted(world.packages.values(), key=lambda package: package is not world.main)
    with suppress(TooMuchWork):
        for package in packages:
            if found := _first_in(checker, package):
                return found
    return None
