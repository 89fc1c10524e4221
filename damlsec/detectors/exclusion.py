"""Which templates the globs of `--exclude` leave out of an analysis."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from damlsec.errors import BadInput
from damlsec.lf.syntax import Name
from damlsec.lf.world import World


def full_name(world: World, template: Name) -> str:
    return f"{world.package_name(template.package)}:{template}"


def matching(world: World, glob: str) -> list[Name]:
    """Only a glob with two colons speaks of packages, so `*test*` cannot take a whole one by accident."""
    if glob.count(":") > 1:
        return [name for name in world.templates if fnmatchcase(full_name(world, name), glob)]
    return [name for name in world.templates if fnmatchcase(str(name), glob)]


def require_matches(globs: Iterable[str], worlds: Sequence[World]) -> None:
    for glob in globs:
        if not any(matching(world, glob) for world in worlds):
            raise BadInput(f"--exclude {glob} matches no Module:Template or package:Module:Template")


def without(world: World, globs: Iterable[str]) -> World:
    """The same packages, with the templates that match excluded."""
    names = frozenset([name for glob in globs for name in matching(world, glob)])
    return World(world.dar, world.others, names) if names else world


def excluded_names(world: World) -> tuple[str, ...]:
    return tuple(sorted({full_name(world, name) for name in world.excluded}))
