"""From the paths on a command line to the DARs that they mean."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from damlsec.errors import BadInput
from damlsec.project import layout
from damlsec.project.layout import Member


class Target(NamedTuple):
    """DARs that form one world. `members` are the packages of the projects through which they were found.

    With `may_be_old`, they need not match their project's sources. `home` is the top of the project around
    the working folder, if they are all of its packages.
    """

    dars: tuple[Path, ...]
    members: tuple[Member, ...] = ()
    may_be_old: bool = False
    home: Path | None = None


def shown(path: Path) -> Path:
    return Path(os.path.relpath(path))


def _project(members: Sequence[Member]) -> Target:
    if unbuilt := [member.dar for member in members if not os.path.exists(member.dar)]:
        raise BadInput(f"{shown(unbuilt[0])} is not built yet; run `{layout.build_command(members)}`")
    return Target(tuple([shown(member.dar) for member in members]), tuple(members))


def _in(path: Path) -> list[Target]:
    """A folder means the DARs in it, and those of its Daml project. A stray DAR must not hide the project."""
    if not os.path.isdir(path):
        return [Target((path,))]
    loose = sorted(path.glob("*.[dD][aA][rR]"))
    is_project = layout.has(path, layout.PACKAGE_FILE, layout.PROJECT_FILE)
    if not loose and not is_project:
        raise BadInput(f"{path}: the folder has no .dar file, daml.yaml or multi-package.yaml")
    try:
        projects = [_project(layout.members(path))] if is_project else []
    except BadInput:
        # `daml build -o` puts the DAR in the folder, and not where daml.yaml says.
        if not loose:
            raise
        projects = []
    built = {os.path.realpath(dar) for project in projects for dar in project.dars}
    return [*projects, *[Target((dar,)) for dar in loose if os.path.realpath(dar) not in built]]


def joined(found: Sequence[Target]) -> Target:
    dars = dict.fromkeys(dar for target in found for dar in target.dars)
    return Target(tuple(dars), tuple([member for target in found for member in target.members]))


def targets(paths: Sequence[Path], together: bool = False) -> list[Target]:
    if not paths:
        if members := layout.members(Path()):
            home = layout.nearest(Path(), layout.PROJECT_FILE) if len(members) > 1 else None
            return [_project(members)._replace(home=home)]
        raise BadInput("give a DAR, or run this inside a Daml project")
    found = list(dict.fromkeys(target for path in paths for target in _in(path)))
    return [joined(found)] if together else found
