"""From the paths on a command line to the DARs that they mean."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from damlsec.errors import BadInput
from damlsec.project import layout


class Target(NamedTuple):
    """DARs that form one world. `home` is where the search for a config file starts."""

    dars: tuple[Path, ...]
    home: Path


def shown(path: Path) -> Path:
    return Path(os.path.relpath(path))


def _project(folder: Path) -> Target | None:
    members = layout.members(folder)
    if unbuilt := [member.dar for member in members if not os.path.exists(member.dar)]:
        raise BadInput(
            f"{shown(unbuilt[0])} is not built yet; run `daml build{' --all' * (len(members) > 1)}`"
        )
    home = layout.nearest(folder, *[layout.PACKAGE_FILE] * (len(members) == 1), layout.PROJECT_FILE)
    return Target(tuple([shown(member.dar) for member in members]), home) if members and home else None


def _in(path: Path) -> list[Target]:
    """A folder means the DARs in it. With none, it may be a Daml project."""
    if not os.path.isdir(path):
        return [Target((path,), path.parent)]
    if dars := sorted(path.glob("*.[dD][aA][rR]")):
        return [Target((dar,), path) for dar in dars]
    is_project = any(os.path.exists(path / name) for name in (layout.PACKAGE_FILE, layout.PROJECT_FILE))
    if is_project and (project := _project(path)):
        return [project]
    raise BadInput(f"{path}: the folder has no .dar file, daml.yaml or multi-package.yaml")


def targets(paths: Sequence[Path], together: bool = False) -> list[Target]:
    if not paths:
        if project := _project(Path()):
            return [project]
        raise BadInput("give a DAR, or run this inside a Daml project")
    found = list(dict.fromkeys(target for path in paths for target in _in(path)))
    every = tuple(dict.fromkeys(dar for target in found for dar in target.dars))
    return [Target(every, found[0].home)] if together else found
