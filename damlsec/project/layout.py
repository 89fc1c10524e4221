"""Daml projects: finding their DARs and sources through daml.yaml and multi-package.yaml."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from damlsec import files
from damlsec.errors import BadInput

PACKAGE_FILE, PROJECT_FILE = "daml.yaml", "multi-package.yaml"
_VARIABLE = re.compile(r"(\\?)\$\{([^}]*)\}")
_OUTPUT = re.compile(r"(?:^|\0)(?:--output[=\0 ]|-o[=\0 ]?)([^\0]+)")


class Member(NamedTuple):
    """One package of a project: where its DAR is built, and the folder that its modules are in."""

    dar: Path
    sources: Path


def read_yaml(path: Path) -> dict[str, Any]:
    """Every scalar is a string, so that the version 1.10 is not the number 1.1."""
    import yaml

    try:
        content = yaml.load(files.read(path, 1 << 20), yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else path
        raise BadInput(f"{where}: not YAML: {getattr(error, 'problem', None) or 'it is not text'}") from None
    if not isinstance(content, dict):
        raise BadInput(f"{path}: expected lines of the form `name: value`")
    return content


def strings(path: Path, content: dict[str, Any], key: str) -> list[str]:
    """One string counts as a list of it."""
    value = content.get(key) or []
    value = [value] if isinstance(value, str) else value
    if not isinstance(value, list) or not all(isinstance(item, str) and "\0" not in item for item in value):
        raise BadInput(f"{path}: `{key}` must be a text or a list of texts")
    return value


def _expanded(path: Path, content: dict[str, Any], key: str) -> list[str]:
    def value(match: re.Match[str]) -> str:
        name = match[2].replace(".", "_")
        if match[1] or content.get("environment-variable-interpolation") == "false":
            return match[0].removeprefix("\\")
        if name not in os.environ:
            raise BadInput(f"{path}: `{key}` uses the environment variable {name}, which is not set")
        return os.environ[name]

    return [_VARIABLE.sub(value, item) for item in strings(path, content, key)]


def _member(folder: Path) -> Member:
    path = folder / PACKAGE_FILE
    content = read_yaml(path)
    name, version, source = ("".join(_expanded(path, content, key)) for key in ("name", "version", "source"))
    outputs = _OUTPUT.findall("\0".join(_expanded(path, content, "build-options")))
    if not (outputs or (name and version)):
        raise BadInput(f"{path}: it has no `{'version' if name else 'name'}`, so its DAR cannot be found")
    sources = folder / source
    dar = folder / (outputs[-1] if outputs else f".daml/dist/{name}-{version}.dar")
    return Member(dar, sources.parent if sources.suffix == ".daml" else sources)


def _package_folders(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder not in seen:
        seen.add(folder)
        path = folder / PROJECT_FILE
        content = read_yaml(path)
        yield from [(folder / each).resolve() for each in _expanded(path, content, "packages")]
        for each in _expanded(path, content, "projects"):
            yield from _package_folders((folder / each).resolve(), seen)


def nearest(start: Path, *names: str) -> Path | None:
    """The closest folder at or above `start` that has one of these files, within its git repository."""
    for folder in (start.resolve(), *start.resolve().parents):
        if any(os.path.exists(folder / name) for name in names):
            return folder
        if os.path.exists(folder / ".git"):
            break
    return None


def members(start: Path) -> list[Member]:
    """The packages of the project around a folder. One that multi-package.yaml lists brings them all."""
    own = nearest(start, PACKAGE_FILE, PROJECT_FILE)
    if own is None:
        return []
    root = nearest(own, PROJECT_FILE)
    listed = list(dict.fromkeys(_package_folders(root, set()))) if root else []
    if root == own and not listed:
        raise BadInput(f"{own / PROJECT_FILE}: it lists no packages")
    return [_member(folder) for folder in (listed if root == own or own in listed else [own])]


def sources_of(dar: Path) -> Path | None:
    """The sources of the package that builds this DAR. A project that cannot be read has none."""
    folder = nearest(dar.parent, PACKAGE_FILE)
    try:
        member = _member(folder) if folder else None
    except BadInput:
        return None
    return member.sources if member and member.dar.resolve() == dar.resolve() else None
