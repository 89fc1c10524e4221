"""How reports name packages, choices and places in the source."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from damlsec.lf.syntax import Location, Package, PackageId
from damlsec.lf.world import CREATE, Entry, World
from damlsec.report.model import SCHEMA, Lines, PackageInfo, Place
from damlsec.version import VERSION

MAX_SOURCE_LINES, MAX_SOURCE_WIDTH = 30, 200


def package_info(package: Package) -> PackageInfo:
    return PackageInfo(package.name or package.id[:8], package.version, package.id, str(package.lf))


def heading(
    world: World, command: str, assumptions: Sequence[str], only: Sequence[str]
) -> tuple[int, str, str, PackageInfo, tuple[PackageInfo, ...], Lines, Lines]:
    """The fields of `Report`."""
    given = tuple(
        dict.fromkeys(package_info(dar.main) for dar in world.others if dar.main.id != world.main.id)
    )
    return SCHEMA, command, VERSION, package_info(world.main), given, tuple(assumptions), tuple(only)


def about(world: World, entry: Entry) -> tuple[str, str, str, str | None, str]:
    """The fields of `About`."""
    package, interface = entry.template.package, str(entry.interface) if entry.interface else None
    version = world.package(package).version
    return world.package_name(package), str(entry.template), entry.choice, interface, version


class Sources:
    """`roots` gives the folder that a package's modules are in, where its project is at hand."""

    def __init__(self, world: World, roots: Mapping[PackageId, str]) -> None:
        self._world, self._roots = world, roots
        self._dars = {dar.main.id: dar for dar in (*world.others, world.dar)}
        self._files: dict[tuple[PackageId, str], tuple[str, list[str]]] = {}

    def _file(self, package: PackageId, module: str) -> tuple[str, list[str]]:
        """A DAR holds the sources of its main package alone, under one top folder."""
        if (package, module) not in self._files:
            path, lines = f"{module.replace('.', '/')}.daml", []
            sources = self._dars[package].sources if package in self._dars else {}
            if names := [name for name in sources if f"/{name}".endswith(f"/{path}")]:
                lines = sources[min(names, key=len)].split("\n")
            elif package not in self._dars and package in self._world.packages:
                path = f"{self._world.package_name(package)}/{path}"
            self._files[package, module] = str(PurePosixPath(self._roots.get(package, ""), path)), lines
        return self._files[package, module]

    def place(self, location: Location | None) -> Place | None:
        if location is None:
            return None
        file, lines = self._file(location.package, location.module)
        first, column = max(location.line, 0), max(location.column, 0)
        last, end_column = max((location.end_line, location.end_column), (first, column))
        shown = lines[first : min(last + 1, first + MAX_SOURCE_LINES)]
        source = tuple([line.rstrip()[:MAX_SOURCE_WIDTH] for line in shown])
        return Place(file, first + 1, column + 1, last + 1, max(end_column, 0) + 1, source)

    def declaration(self, entry: Entry) -> Place | None:
        """An interface's choice is implemented in the template."""
        if entry.choice == "(call)":
            return self.place(self._world.value(entry.template).location)
        own = entry.choice != CREATE and entry.interface is None
        location = self._world.choice(entry).location if own else None
        return self.place(location or self._world.template(entry.template).location)
