import struct
import zipfile

import pytest

from damlsec.errors import BadInput
from damlsec.lf import limits
from damlsec.lf.container import MANIFEST
from damlsec.lf.dar import load_dar, read_dar
from tests.damlsec.lf.crafted import dalf, dar, manifest, package, payload, zipped

GOOD = dalf(payload(package()))
OTHER = dalf(payload(package(strings=["other"])))
ENTRIES = [(MANIFEST, manifest("a.dalf")), ("a.dalf", GOOD)]


def refused(data, cause):
    with pytest.raises(BadInput, match=cause) as error:
        read_dar(data)
    assert str(error.value).isprintable()


def patched(data, offset, layout, value):
    changed = bytearray(data)
    struct.pack_into(layout, changed, offset, value)
    return bytes(changed)


def local_entry(name, content):
    data = zipped((name, content))
    return data[: data.index(b"PK\1\2")]


def with_hidden(data, hidden):
    """Insert bytes between the last entry and the central directory."""
    start = data.index(b"PK\1\2")
    return patched(data[:start] + hidden + data[start:], -6, "<I", start + len(hidden))


@pytest.mark.parametrize("options", [{}, {"method": zipfile.ZIP_STORED}, {"descriptors": True}])
def test_ordinary_zips_are_read(options):
    assert read_dar(dar(GOOD, **options)).main.name == "pkg"


def test_manifest_folds_inside_a_character_and_may_use_crlf():
    text = b"main-dalf: \xc3\r\n \xa9.dalf\r\nDalfs: \xc3\xa9.dalf ,\r\n  b.dalf\r\n"
    text += b"Format: daml-lf\r\n\r\nName: x\r\n"
    assert len(read_dar(zipped((MANIFEST, text), ("é.dalf", GOOD), ("b.dalf", OTHER))).packages) == 2


def test_only_listed_packages_are_read_and_sources_are_kept():
    result = read_dar(zipped(*ENTRIES, ("b.dalf", b"junk"), ("src/M.daml", b"\xef\xbb\xbfmodule M \xff")))
    assert len(result.packages) == 1
    assert dict(result.sources) == {"src/M.daml": "module M \ufffd"}


def test_names_are_trimmed_as_the_ledger_trims_them():
    entries = [("a.dalf", GOOD), ("\x01a.dalf", OTHER), ("\xa0a.dalf", OTHER)]
    good, other = (read_dar(dar(content)).main.id for content in (GOOD, OTHER))
    assert read_dar(zipped((MANIFEST, manifest("\x01a.dalf")), *entries)).main.id == good
    assert read_dar(zipped((MANIFEST, manifest("\xa0a.dalf")), *entries)).main.id == other


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"Dalfs: a.dalf\nFormat: daml-lf\n", "no Main-Dalf"),
        (manifest("a.dalf")[:-1], "no Format"),
        (manifest("a.dalf").replace(b"daml-lf", b"jar"), "format is 'jar'"),
        (manifest("a.dalf") + b"DALFS: b.dalf\n", "DALFS twice"),
        (manifest("a.dalf") + b"\x1b[2J\n", "malformed line"),
        (manifest("a.dalf", "b.dalf"), "no entry 'b.dalf'"),
        (manifest("a.dalf", "", "a.dalf"), "no entry ''"),
    ],
)
def test_bad_manifests(text, cause):
    refused(zipped((MANIFEST, text), ("a.dalf", GOOD)), cause)


def test_other_files():
    refused(b"", "not a zip")
    refused(GOOD, "not a zip")
    refused(dar(GOOD)[:-30], "cut short")
    refused(zipped(("a.txt", b"")), "no META-INF/MANIFEST.MF")
    refused(dar(GOOD, method=zipfile.ZIP_BZIP2), "no ledger reads")
    refused(patched(dar(GOOD), 6, "<H", 1), "encrypted")


def test_a_path_that_cannot_be_read(tmp_path):
    with pytest.raises(BadInput, match=r"none\.dar: No such file"):
        load_dar(tmp_path / "none.dar")
    with pytest.raises(BadInput, match="directory"):
        load_dar(tmp_path)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_repeated_entry():
    refused(zipped(*ENTRIES, ("a.dalf", OTHER)), "two entries named 'a.dalf'")


def test_entries_that_only_a_streaming_reader_sees():
    refused(dar(OTHER) + dar(GOOD), "does not list")
    refused(local_entry("a.dalf", OTHER) + zipped(*ENTRIES), "does not list")
    refused(with_hidden(zipped(*ENTRIES), local_entry("a.dalf", OTHER)), "does not list")


def test_entry_hidden_after_the_end_of_a_deflate_stream():
    data = zipped(*ENTRIES, ("pad", b"padding"), descriptors=True)
    crc, packed, size = struct.unpack_from("<III", data, data.index(b"PK\1\2") - 12)
    hidden = local_entry("a.dalf", OTHER)
    stretched = packed + 16 + len(hidden)
    data = with_hidden(data, hidden + b"PK\7\x08" + struct.pack("<III", crc, stretched, size))
    refused(patched(data, data.rindex(b"PK\1\2") + 20, "<I", stretched), "'pad' is damaged")


def test_local_header_that_differs_from_the_directory():
    data = zipped(*ENTRIES, ("b.dalf", OTHER), method=zipfile.ZIP_STORED)
    header = data.rindex(b"PK\3\4")
    refused(patched(data, header + 30, "c", b"a"), "disagree")
    refused(patched(data, header + 8, "<H", zipfile.ZIP_DEFLATED), "disagree")
    refused(patched(data, header + 22, "<I", 0), "disagree")


def test_damaged_content():
    data = dar(GOOD, method=zipfile.ZIP_STORED)
    refused(patched(data, data.index(b"pkg"), "c", b"q"), "damaged")


def test_an_entry_is_not_unpacked_past_its_stated_size():
    data = dar(bytes(limits.MIB))
    data = patched(data, data.rindex(b"PK\3\4") + 22, "<I", 10)
    refused(patched(data, data.rindex(b"PK\1\2") + 24, "<I", 10), "damaged")


@pytest.mark.parametrize("limit", ["ARCHIVE_BYTES", "UNPACKED_BYTES", "ENTRY_BYTES", "ENTRIES"])
def test_size_limits(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    refused(dar(GOOD), "than the limit")
