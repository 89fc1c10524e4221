"""Source text to the bytes of a DAR."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from assembler.definitions import define
from assembler.encoding import encode_package
from assembler.errors import AssemblyError, at_line
from assembler.parser import Node, line_of, parse, parts
from assembler.scope import Unit
from damlsec.lf.syntax import Version

VERSIONS: Mapping[str, Version] = {
    str(version): version
    for version in (
        *(Version(2, minor) for minor in (1, 2, 3)),
        *(Version(1, minor) for minor in (11, 12, 13, 14, 15, 17)),
    )
}
PRELUDE = Path(__file__).parent / "prelude"
MANIFEST_WIDTH = 70


class Written(NamedTuple):
    """A package as the source gives it."""

    unit: Unit
    version: Version
    modules: Sequence[Node]


class Built(NamedTuple):
    unit: Unit
    version: Version
    id: str
    dalf: bytes


def _version(lf: str) -> Version:
    if lf not in VERSIONS:
        raise AssemblyError(f"cannot emit Daml-LF {lf}; the versions are {', '.join(VERSIONS)}")
    return VERSIONS[lf]


def _written(node: Node, default: Version, name: str) -> Written:
    if node.data != "named_package":
        return Written(Unit(name, "1.0.0"), default, parts(node))
    quoted_name, quoted_version, lf, *modules = parts(node)
    with at_line(line_of(node)):
        version = default if lf is None else _version(lf)
        if version.major != default.major:
            raise AssemblyError(f"Daml-LF {version} and {default} cannot share a DAR")
    return Written(Unit(quoted_name.strip("'"), quoted_version.strip("'")), version, modules)


def _build(package: Written, earlier: Sequence[Built]) -> Built:
    unit, version, modules = package
    if any(built.unit.label == unit.label for built in earlier):
        raise AssemblyError(f"the package {unit.label} is defined twice")
    definitions = define(modules, [unit, *(built.unit for built in reversed(earlier))], version)
    ids = {built.unit.label: built.id for built in earlier if built.version <= version}
    return Built(unit, version, *encode_package(unit, definitions, ids, version))


@cache
def _prelude(version: Version) -> Built:
    files = ("core.lf", "throwing.lf" if version >= Version(1, 14) else "fatal.lf")
    (package,) = parts(parse("".join((PRELUDE / name).read_text("utf-8") for name in files)))
    return _build(Written(Unit("prelude", "1.0.0"), version, parts(package)), ())


def _sources(source: str, modules: Sequence[Node], start: int) -> dict[str, str]:
    """Each module's share of the text from `start` on, at the lines and columns that its locations give."""
    files = {}
    for module in modules:
        end = len(source) if module is modules[-1] else module.meta.end_pos
        before = source[:start]
        padding = "\n" * before.count("\n") + " " * len(before.rpartition("\n")[2])
        files[f"{parts(module)[0].replace('.', '/')}.daml"] = padding + source[start:end]
        start = end
    return files


def manifest_text(fields: Mapping[str, str]) -> str:
    lines = (f"{name}: {value}" for name, value in fields.items())
    return "".join(
        "\n ".join(line[at : at + MANIFEST_WIDTH] for at in range(0, len(line), MANIFEST_WIDTH)) + "\n"
        for line in lines
    )


def assemble(source: str, lf: str = "2.1", name: str = "main") -> bytes:
    """The DAR whose main package is the last in `source`.

    `lf` is the version of each package that states none, and `name` names a package with no `metadata`.
    """
    default, nodes = _version(lf), parts(parse(source))
    written = [_written(node, default, name) for node in nodes]
    packages = [_prelude(min(package.version for package in written))]
    for package in written:
        packages.append(_build(package, packages))

    unit, _, modules = written[-1]
    folder = f"{unit.label}-{packages[-1].id}"
    dalfs = {f"{folder}/{built.unit.label}-{built.id}.dalf": built.dalf for built in reversed(packages)}
    sources = _sources(source, modules, nodes[-2].meta.end_pos if len(nodes) > 1 else 0)
    manifest = {
        "Manifest-Version": "1.0",
        "Name": unit.label,
        "Main-Dalf": next(iter(dalfs)),
        "Dalfs": ", ".join(dalfs),
        "Format": "daml-lf",
        "Encryption": "non-encrypted",
    }
    entries: dict[str, bytes | str] = {
        "META-INF/MANIFEST.MF": manifest_text(manifest),
        **dalfs,
        **{f"{folder}/{path}": text for path, text in sources.items()},
    }
    buffer = io.BytesIO()
    # Stored, since deflate's output differs between builds of zlib.
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in entries.items():
            info = zipfile.ZipInfo(path)
            info.create_system = 3
            archive.writestr(info, content)
    return buffer.getvalue()
