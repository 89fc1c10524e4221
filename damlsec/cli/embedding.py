"""A certificate inside a DAR. A ledger reads only what the manifest lists, so it passes over this entry."""

from __future__ import annotations

import io
import zipfile

from damlsec.lf.container import Container

ENTRY = "META-INF/damlsec.dcert"


def embed(dar: bytes, certificate: bytes) -> bytes:
    """A copy of the DAR with this certificate, and no earlier one."""
    container, copy = Container(dar), io.BytesIO()
    with zipfile.ZipFile(copy, "w") as archive:
        for name in dict.fromkeys([*container.entries, ENTRY]):
            info = zipfile.ZipInfo(name)
            info.create_system = 3
            archive.writestr(
                info, certificate if name == ENTRY else container.read(name), zipfile.ZIP_DEFLATED
            )
    return copy.getvalue()


def embedded(dar: bytes) -> bytes | None:
    container = Container(dar)
    return container.read(ENTRY) if ENTRY in container.entries else None
