"""Where certificates are written and found."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from damlsec import files
from damlsec.cli.options import names_folder
from damlsec.errors import BadInput

SUFFIX, EMBEDDED = ".dcert", ".certified.dar"
MAX_BYTES = 256 << 20


class Outputs(NamedTuple):
    certificate: Path | None
    copy: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.certificate, self.copy) if path]


def outputs(
    dars: Sequence[Path], typed: str | None, embed: bool, inputs: Sequence[Path]
) -> dict[Path, Outputs]:
    """`typed` is the value of -o. It is a folder, which is made, if it looks like one or must be one."""
    output = None if typed is None else Path(typed)
    is_folder = typed is not None and (len(dars) > 1 or os.path.isdir(typed) or names_folder(typed))
    if output is not None and is_folder:
        files.make_folder(output)

    def of(dar: Path) -> Outputs:
        if output is None or is_folder:
            certificate = (output or dar.parent) / dar.with_suffix(SUFFIX).name
        elif embed and output.suffix == ".dar":
            return Outputs(None, output)
        else:
            certificate = output
        return Outputs(certificate, certificate.with_name(certificate.stem + EMBEDDED) if embed else None)

    found = {dar: of(dar) for dar in dars}
    files.require_outputs([path for each in found.values() for path in each.paths], inputs)
    return found


def to_reuse(path: Path) -> bytes:
    from certs.certificate import read
    from certs.errors import Rejected

    try:
        read(data := files.read(path, MAX_BYTES))
    except Rejected as fault:
        raise BadInput(f"{path}: {fault}") from None
    return data


def previous(paths: Sequence[Path | None]) -> list[bytes]:
    """The certificates that are about to be replaced."""
    return [files.read(path, MAX_BYTES) for path in paths if path and path.is_file()]


def named_after_dar(paths: Sequence[Path]) -> Path | None:
    """The certificate of `DAR CERTIFICATE`, whatever it is called."""
    is_pair = len(paths) == 2 and paths[1].suffix.lower() != ".dar" and not any(map(os.path.isdir, paths))
    return paths[1] if is_pair else None


class Found(NamedTuple):
    """`origin` is the file that `data` came from."""

    dar: Path
    origin: Path
    data: bytes


def find(dar: Path, given: Path | None, folder: Path | None) -> Found:
    """The one given, or the one beside the DAR or in `folder`, or else the one inside the DAR."""
    from damlsec.cli.embedding import embedded
    from damlsec.lf.limits import ARCHIVE_BYTES

    path = given or (folder or dar.parent) / dar.with_suffix(SUFFIX).name
    if given or folder or os.path.exists(path):
        return Found(dar, path, files.read(path, MAX_BYTES))
    if (inside := embedded(files.read(dar, ARCHIVE_BYTES))) is None:
        raise BadInput(
            f"{dar} has no certificate inside it, and there is no {path}; `damlsec certify` makes one"
        )
    return Found(dar, dar, inside)


def made_together(found: Sequence[Found], main_ids: Sequence[str]) -> list[list[Found]]:
    """DARs whose certificates differ only in naming each its own package form one world.

    A certificate can thus add to its world only DARs that the verifier asked to check.
    """
    from certs.certificate import read
    from certs.errors import Rejected

    groups: dict[object, list[Found]] = {}
    for each, main in zip(found, main_ids, strict=True):
        try:
            content = read(each.data) if len(found) > 1 else None
        except Rejected:
            content = None
        key = replace(content, main="") if content and content.main == main else each
        groups.setdefault(key, []).append(each)
    return list(groups.values())
