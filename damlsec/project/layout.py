"""Daml projects: finding their DARs and sources through daml.yaml and multi-package.yaml."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from damlsec.errors import BadInput
from damlsec.project.yaml_files import read_yaml, strings

PACKAGE_FILE, PROJECT_FILE = "daml.yaml", "multi-package.yaml"
_VARIABLE = re.compile(r"(\\*)\$\{([^}]*)\}")
_OUTPUT = re.compile(r"(?:^|\0)(?:--output[=\0 ]|-o[=\0 ]?)([^\0]+)")
_FALSE = ("false", "no", "off", "n")


class Member(NamedTuple):
    """One package of a project. `source` is the folder of its modules, or its main module's file."""

    folder: Path
    dar: Path
    source: Path


def _expanded(path: Path, content: dict[str, Any], key: str) -> list[str]:
    """The texts under a key, with each `${NAME}` replaced by that environment variable.

    A shell cannot set `app.version`, so `app_version` stands in for it. A backslash escapes the `$`.
    """

    def value(match: re.Match[str]) -> str:
        (kept, is_escaped), name = divmod(len(match[1]), 2), match[2]
        text = f"${{{name}}}" if is_escaped else os.environ.get(name, os.environ.get(name.replace(".", "_")))
        if text is None:
            raise BadInput(f"{path}: `{key}` uses the environment variable {name}, which is not set")
        return "\\" * kept + text

    texts = strings(path, content, key)
    if "".join(strings(path, content, "environment-variable-interpolation")).lower() in _FALSE:
        return texts
    return [_VARIABLE.sub(value, text) for text in texts]


def _package_file(folder: Path) -> dict[str, Any]:
    """The compiler takes the last value of a repeated key, so that one says where the DAR is."""
    return read_yaml(folder / PACKAGE_FILE, allows_repeats=True)


def _member(folder: Path) -> Member:
    path, content = folder / PACKAGE_FILE, _package_file(folder)
    name, version, source = ("".join(_expanded(path, content, key)) for key in ("name", "version", "source"))
    outputs = _OUTPUT.findall("\0".join(_expanded(path, content, "build-options")))
    if not (outputs or (name and version)):
        raise BadInput(f"{path}: it has no `{'version' if name else 'name'}`, so its DAR cannot be found")
    dar = folder / (outputs[-1] if outputs else f".daml/dist/{name}-{version}.dar")
    return Member(folder, dar, folder / source)


def _package_folders(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder not in seen:
        seen.add(folder)
        path = folder / PROJECT_FILE
        content = read_yaml(path)
        yield from [(folder / each).resolve() for each in _expanded(path, content, "packages")]
        for each in _expanded(path, content, "projects"):
            yield from _package_folders((folder / each).resolve(), seen)


def folders_above(start: Path) -> Iterator[Path]:
    """A folder and its parents, up to the top of its git repository."""
    for folder in (start.resolve(), *start.resolve().parents):
        yield folder
        if os.path.exists(folder / ".git"):
            return


def has(folder: Path, *names: str) -> bool:
    return any(os.path.exists(folder / name) for name in names)


def nearest(start: Path, *names: str) -> Path | None:
    """The closest folder at or above `start` that has one of these files, within its git repository."""
    return next((folder for folder in folders_above(start) if has(folder, *names)), None)


def members(start: Path) -> list[Member]:
    """The packages of the project around a folder. One that multi-package.yaml lists brings them all."""
    own = nearest(start, PACKAGE_FILE, PROJECT_FILE)
    if own is None:
        return []
    root = nearest(own, PROJECT_FILE)
    listed = list(_package_folders(root, set())) if root else []
    if root == own:
        # A daml.yaml beside multi-package.yaml is a package too, unless it only names the SDK.
        if has(own, PACKAGE_FILE) and "source" in _package_file(own):
            listed.append(own)
        if not listed:
            raise BadInput(f"{own / PROJECT_FILE}: it lists no packages")
    elif own not in listed:
        listed = [own]
    return [_member(folder) for folder in dict.fromkeys(listed)]


def build_command(project: Sequence[Member]) -> str:
    return "daml build --all" if len(project) > 1 else "daml build"


def member_that_builds(dar: Path) -> Member | None:
    """The package whose build writes this very file. It is looked for around the DAR, and then here.

    A DAR can be judged without its project, so one that cannot be read is passed over.
    """
    candidates = []
    with suppress(BadInput):
        if folder := nearest(dar.parent, PACKAGE_FILE):
            candidates.append(_member(folder))
    for start in (dar.parent, Path()):
        with suppress(BadInput):
            candidates += members(start)
    return next((each for each in candidates if os.path.realpath(each.dar) == os.path.realpath(dar)), None)
