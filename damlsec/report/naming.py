"""How reports name packages, choices and places in the source."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Location, Package, PackageId
from damlsec.lf.world import CALL, CAN, CREATE, Entry, World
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
        self._declarations: dict[Entry, Place | None] = {}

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
        if entry not in self._declarations:
            self._declarations[entry] = self.place(self._declared(entry))
        return self._declarations[entry]

    def statement(self, entry: Entry, patterns: Sequence[str]) -> Place | None:
        """The one line of a choice that matches a pattern, the earlier patterns first.

        Newer compilers record no location for a statement.
        """
        if (whole := self._declared(entry)) is None:
            return None
        lines = self._file(whole.package, whole.module)[1][: whole.end_line + 1]
        code = {
            n: line[:MAX_SOURCE_WIDTH].partition("--")[0] for n, line in enumerate(lines) if n > whole.line
        }
        for pattern in patterns:
            if len(found := [n for n, line in code.items() if re.search(pattern, line)]) == 1:
                (n,) = found
                return self.place(
                    whole._replace(line=n, column=_indent(code[n]), end_line=n, end_column=len(code[n]))
                )
        return None

    def _declared(self, entry: Entry) -> Location | None:
        """The compiler gives a choice no location, so it is looked for in its template's source."""
        if entry.template.package not in self._world.packages:  # an implementation that was made up
            return None
        if entry.choice == CALL:
            return self._world.value(entry.template).location
        template = self._world.template(entry.template).location
        if entry.choice in (CREATE, CAN, "Archive"):
            return template
        own = None if entry.interface else self._world.choice(entry).location
        return own or (template and self._within(template, entry)) or template

    def _within(self, template: Location, entry: Entry) -> Location | None:
        """An interface's choice is at the instance, or in it at the method that is named for the choice."""
        lines, choice = self._file(template.package, template.module)[1], re.escape(demangle(entry.choice))
        whole = _block(lines, max(template.line, 0))
        if entry.interface is None:
            found = _find(lines, whole, rf"(\w+\s+){{0,2}}{choice}\s*(:|$)")
        else:
            instance = _find(lines, whole, r"interface\s+instance\b", re.escape(entry.interface.name))
            found = instance and (_find(lines, instance, rf"(?i:{choice}(_?impl)?)\b") or instance)
        if not found:
            return None
        first, last = found[0], found[-1]
        return template._replace(
            line=first, column=_indent(lines[first]), end_line=last, end_column=len(lines[last])
        )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _block(lines: Sequence[str], first: int) -> range:
    """A line, and those after it that are indented further."""
    last = first
    for number in range(first + 1, len(lines)):
        if (text := lines[number].strip()) and not text.startswith("--"):
            if _indent(lines[number]) <= _indent(lines[first]):
                break
            last = number
    return range(first, min(last + 1, len(lines)))


def _find(lines: Sequence[str], among: range, start: str, word: str = "") -> range | None:
    pattern = re.compile(start + (rf".*\b{word}\b.*\bfor\b" if word else ""))
    return next(
        (_block(lines, n) for n in among[1:] if pattern.match(lines[n].strip()[:MAX_SOURCE_WIDTH])), None
    )
