"""Reading a DAR: what the ledger would read, or a refusal that names the cause."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from damlsec.errors import BadInput
from damlsec.lf import features, limits
from damlsec.lf.container import Container
from damlsec.lf.lazy import LazyMapping
from damlsec.lf.names import Names
from damlsec.lf.package_decoder import PackageDecoder, decode_fully, refusals_in
from damlsec.lf.schema import schema
from damlsec.lf.syntax import Dar, PackageId
from damlsec.lf.wire import Message, Refusal, field_numbers, parse

# LF 1.6 may write a package id in place, as a string field of 64 (`@`) bytes.
_INLINE_PACKAGE_ID = re.compile(rb"\x12@([0-9a-f]{64})")
_PACKAGE_FIELDS = {2, 4}

Shelf = dict[bytes, PackageDecoder]
"""The packages read so far, by their bytes. DARs read with one shelf share their common packages."""


def load_dar(path: Path, shelf: Shelf | None = None) -> Dar:
    try:
        with path.open("rb") as file:
            return read_dar(file.read(limits.ARCHIVE_BYTES + 1), shelf)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def read_dar(data: bytes, shelf: Shelf | None = None) -> Dar:
    shelf = {} if shelf is None else shelf
    container = Container(data)
    dalfs = []
    for entry in container.package_entries():
        with refusals_in(ascii(entry.rpartition("/")[2][:200])):
            content = container.read(entry)
            if content not in shelf:
                shelf[content] = _read_dalf(content)
            dalfs.append(shelf[content])
    packages = {dalf.package.id: dalf.package for dalf in dalfs}
    for dalf in dalfs:
        _check_dependencies(dalf, packages)
    sources = LazyMapping(
        lambda: dict.fromkeys(name for name in container.entries if name.endswith(".daml")),
        lambda name, _: container.read(name).decode("utf-8-sig", errors="replace"),
    )
    return Dar(dalfs[0].package, packages, sources, data)


def _read_dalf(data: bytes) -> PackageDecoder:
    archive = _envelope(schema(2, lazy=True).Archive, data)
    if archive.hash_function:
        raise Refusal(f"unknown hash function {archive.hash_function}")
    package_id = hashlib.sha256(archive.payload).hexdigest()
    if package_id != archive.hash:
        raise Refusal(f"the package claims the id {archive.hash[:64]!a}, but its hash is {package_id}")
    payload = _envelope(schema(2, lazy=True).ArchivePayload, archive.payload)
    field = payload.WhichOneof("Sum")
    if field is None:
        raise Refusal("the package is neither Daml-LF 1 nor 2")
    lf = features.version(1 if field == "daml_lf_1" else 2, payload.minor)
    if payload.patch:
        raise Refusal(f"Daml-LF {lf}.{payload.patch} is not supported")
    package = parse(schema(lf.major, lazy=True).Package, getattr(payload, field))
    inline = [found.decode() for found in _INLINE_PACKAGE_ID.findall(data)] if lf < (1, 7) else []
    return PackageDecoder(Names(package_id, lf, package, inline), package)


def _envelope(message_class: Any, data: bytes) -> Message:
    """Of two packages in one payload, some ledgers keep the last and others merge them."""
    message = parse(message_class, data)
    numbers = field_numbers(schema(2, lazy=True).Unit.FromString(data))
    if len(set(numbers)) != len(numbers) or _PACKAGE_FIELDS.issubset(numbers):
        raise Refusal(f"a field of the {message_class.__name__} message occurs twice")
    return message


def _check_dependencies(dalf: PackageDecoder, present: Collection[PackageId]) -> None:
    """A package names the version that it upgrades, which a DAR rarely holds."""
    if all(mention in present or mention == dalf.upgrades for mention in dalf.names.mentioned_packages):
        return
    decode_fully(dalf.package)
    if missing := dalf.names.used_packages.difference(present, [features.PAIR.package]):
        raise BadInput(f"{dalf.title} depends on package {min(missing)}, which the DAR lacks")
