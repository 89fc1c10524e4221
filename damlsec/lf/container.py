"""A DAR's zip container and its manifest.

The ledger streams the local headers from the first byte on, while other tools go by the central
directory. A DAR is read only if both give the same entries.
"""

from __future__ import annotations

import io
import re
import struct
import zipfile
import zlib

from damlsec.errors import BadInput
from damlsec.lf import limits

MANIFEST = "META-INF/MANIFEST.MF"

_LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_LOCAL, _CENTRAL, _DESCRIPTOR = b"PK\3\4", b"PK\1\2", b"PK\7\x08"
_ENCRYPTED, _HAS_DESCRIPTOR, _UTF8_NAME = 0x1, 0x8, 0x800
_ATTRIBUTE = re.compile(r"([A-Za-z0-9_-]+): (.*)")
# What the ledger trims from a name, which is not what Python would.
_BLANKS = "".join(map(chr, range(0x21)))


class Container:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.entries: dict[str, tuple[zipfile.ZipInfo, int]] = {}
        offset = 0
        for info in sorted(_directory(data), key=lambda info: info.header_offset):
            offset = self._add_entry(info, offset)
        if not data.startswith(_CENTRAL, offset):
            raise BadInput("the zip holds data that its directory does not list")

    def _add_entry(self, info: zipfile.ZipInfo, offset: int) -> int:
        """Check that the ledger finds this entry at `offset`, and return where it looks next."""
        data, start = self._data, offset + _LOCAL_HEADER.size
        if info.header_offset != offset or start > len(data):
            raise BadInput("the zip holds data that its directory does not list")
        magic, flags, method, crc, packed, size, name_size, extra = _LOCAL_HEADER.unpack_from(data, offset)
        stored_name = info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8_NAME else "cp437")
        name = stored_name.decode(errors="replace")
        mismatch = BadInput(f"the zip's directory and its entry {name!a} disagree")
        if (magic, method, data[start : start + name_size]) != (_LOCAL, info.compress_type, stored_name):
            raise mismatch
        if flags & _ENCRYPTED or method not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadInput(f"zip entry {name!a} is encrypted, or compressed in a way that no ledger reads")
        if name in self.entries:
            raise BadInput(f"the zip has two entries named {name!a}")
        start += int(name_size + extra)
        self.entries[name] = info, start
        end = start + info.compress_size
        listed = (info.CRC, info.compress_size, info.file_size)
        if not flags & _HAS_DESCRIPTOR and (crc, packed, size) == listed:
            return end
        # The header does not say where the entry ends, so only the end of the deflate stream does.
        if method != zipfile.ZIP_DEFLATED:
            raise mismatch
        self.read(name)
        if flags & _HAS_DESCRIPTOR:
            end += 4 * data.startswith(_DESCRIPTOR, end)
            if not data.startswith(struct.pack("<III", *listed), end):
                raise mismatch
            end += 12
        return end

    def read(self, name: str) -> bytes:
        if name not in self.entries:
            raise BadInput(f"the DAR has no entry {name!a}")
        info, start = self.entries[name]
        content = self._data[start : start + info.compress_size]
        damaged = BadInput(f"zip entry {name!a} is damaged")
        if info.compress_type == zipfile.ZIP_DEFLATED:
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            try:
                content = inflater.decompress(content, info.file_size + 1)
            except zlib.error:
                raise damaged from None
            if not inflater.eof or inflater.unused_data:
                raise damaged
        if len(content) != info.file_size or zlib.crc32(content) != info.CRC:
            raise damaged
        return content

    def package_entries(self) -> list[str]:
        """The entries that the manifest lists as packages, the main one first."""
        if MANIFEST not in self.entries:
            raise BadInput(f"not a DAR: the zip has no {MANIFEST}")
        attributes = _main_attributes(self.read(MANIFEST))
        for required in ("Main-Dalf", "Dalfs", "Format"):
            if required.lower() not in attributes:
                raise BadInput(f"not a DAR: the manifest has no {required}")
        if attributes["format"] != "daml-lf":
            raise BadInput(f"not a DAR: the manifest's format is {attributes['format'][:80]!a}")
        others = (name.strip(_BLANKS) for name in attributes["dalfs"].rstrip(",").split(","))
        return list(dict.fromkeys([attributes["main-dalf"], *others]))


def _directory(data: bytes) -> list[zipfile.ZipInfo]:
    if len(data) > limits.ARCHIVE_BYTES:
        raise BadInput(f"the file is larger than the limit of {limits.ARCHIVE_BYTES // limits.MIB} MiB")
    if data.count(_CENTRAL) > limits.ENTRIES:
        raise BadInput(f"the zip has more than the limit of {limits.ENTRIES} entries")
    try:
        entries = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError):
        entries = []
    if not entries:
        damaged = data.startswith(_LOCAL)
        raise BadInput("the zip is cut short or damaged" if damaged else "not a DAR: it is not a zip file")
    if any(max(entry.file_size, entry.compress_size) > limits.ENTRY_BYTES for entry in entries):
        raise BadInput(f"a zip entry is larger than the limit of {limits.ENTRY_BYTES // limits.MIB} MiB")
    if sum(entry.file_size for entry in entries) > limits.UNPACKED_BYTES:
        raise BadInput(f"the zip unpacks to more than the limit of {limits.UNPACKED_BYTES // limits.MIB} MiB")
    return entries


def _main_attributes(manifest: bytes) -> dict[str, str]:
    """The first section of a JAR manifest, by lower-case name."""
    section, blank_line, _ = re.sub(rb"\r\n?", b"\n", manifest).partition(b"\n\n")
    # Lines fold after a number of bytes, which may be inside a character.
    lines = section.replace(b"\n ", b"").decode(errors="replace").split("\n")
    if not blank_line:
        # The ledger does not see a last line that has no line end.
        lines.pop()
    attributes: dict[str, str] = {}
    for line in lines:
        match = _ATTRIBUTE.fullmatch(line)
        if not match:
            raise BadInput(f"the manifest has a malformed line {line[:80]!a}")
        if match[1].lower() in attributes:
            raise BadInput(f"the manifest gives {match[1][:80]} twice")
        attributes[match[1].lower()] = match[2].strip(_BLANKS)
    return attributes
