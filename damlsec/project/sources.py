"""Whether a DAR was built from the sources that its project has now. A DAR bundles its sources."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from damlsec import files
from damlsec.lf.limits import ENTRY_BYTES
from damlsec.project.layout import Member

if TYPE_CHECKING:
    from damlsec.lf.syntax import Dar

_SUFFIX = ".daml"


def _bundled(dar: Dar) -> dict[str, str]:
    """The DAR's entry for each source, by its path below the DAR's one top folder."""
    return {entry.partition("/")[2]: entry for entry in dar.sources}


def source_root(member: Member, dar: Dar) -> Path:
    """The folder that module paths start from. For `source: daml/App/Main.daml` it may be `daml`."""
    if member.source.suffix != _SUFFIX or os.path.isdir(member.source):
        return member.source
    bundled, main = _bundled(dar), member.source
    roots = [folder for folder in main.parents if main.relative_to(folder).as_posix() in bundled]
    return roots[-1] if roots else main.parent


def _modules_in(root: Path) -> Iterator[str]:
    """The files that the compiler would take from a source folder: all but the hidden ones."""
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        is_new = os.path.realpath(folder) not in seen
        seen.add(os.path.realpath(folder))
        subfolders[:] = sorted(name for name in subfolders if is_new and not name.startswith("."))
        for path in sorted(Path(folder, name) for name in names):
            if is_new and path.suffix == _SUFFIX and not path.name.startswith(".") and os.path.isfile(path):
                yield path.relative_to(root).as_posix()


def _is_same(path: Path, bundled: str) -> bool:
    """A checkout may change the line ends and the byte order mark, and neither changes the code."""
    on_disk = files.read(path, ENTRY_BYTES).decode("utf-8-sig", errors="replace")
    return on_disk.replace("\r\n", "\n") == bundled.replace("\r\n", "\n")


def changed_source(member: Member, dar: Dar) -> str | None:
    """The first difference between the DAR's sources and the project's, in words.

    There is nothing to compare if either has none, as in a job that only downloads what another built.
    """
    bundled, root = _bundled(dar), source_root(member, dar)
    if not bundled:
        return None
    # A main module brings only those that it imports, so other files beside it do not count.
    is_file = os.path.isfile(member.source)
    present = [member.source.relative_to(root).as_posix()] if is_file else list(_modules_in(member.source))
    if not present:
        return None
    # The compiler files a module under its path from the source folder, or else from the package's folder.
    for name in present:
        if (
            name not in bundled
            and Path(os.path.relpath(root / name, member.folder)).as_posix() not in bundled
        ):
            return f"{os.path.relpath(root / name)} was added"
    for name, entry in sorted(bundled.items()):
        path = next((each for each in (root / name, member.folder / name) if os.path.isfile(each)), None)
        if path is None:
            return f"{os.path.relpath(root / name)} was deleted"
        if not _is_same(path, dar.sources[entry]):
            return f"{os.path.relpath(path)} was changed"
    return None


def changed_dependency(dar: Dar, project: Sequence[Dar]) -> str | None:
    """Says so if the DAR bundles an earlier build of another package of its project."""
    built: Mapping[tuple[str, str], str] = {(d.main.name, d.main.version): d.main.id for d in project}
    for package in dar.packages.values():
        current = built.get((package.name, package.version), package.id)
        if package.name and package is not dar.main and current != package.id:
            return f"its dependency {package.name} {package.version} was rebuilt"
    return None
