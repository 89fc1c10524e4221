"""Reading the files that a user names, and writing outputs whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from damlsec.errors import BadInput


def read(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: the file is larger than the limit of {limit >> 20} MiB")
    return data


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make the folder {path}: {error.strerror}") from None


def require_outputs(paths: Sequence[Path], others: Sequence[Path]) -> None:
    """So that long work does not end in an output with nowhere to go, or one that replaces an input."""
    taken = {os.path.realpath(path) for path in others}
    for path in paths:
        if os.path.isdir(path):
            raise BadInput(f"cannot write {path}: it is a folder")
        if not os.path.isdir(path.parent):
            raise BadInput(f"cannot write {path}: there is no folder {path.parent}")
        if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
            raise BadInput(f"cannot write {path}: permission denied")
        if os.path.realpath(path) in taken:
            raise BadInput(f"cannot write {path}: this command uses that file for something else")
        taken.add(os.path.realpath(path))


def write(path: Path, data: bytes) -> None:
    """A device or a pipe, such as /dev/null, is written to and not replaced."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
            return
        target = path.resolve()
        partial = target.with_name(f".{os.getpid()}.damlsec-partial")
        try:
            partial.write_bytes(data)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
