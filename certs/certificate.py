"""The certificate file. docs/certificate.md specifies it.

Reading checks shapes, exact types and sizes. It believes nothing that the file says.
"""

from __future__ import annotations

import zlib
from dataclasses import astuple, dataclass
from typing import Any

import msgpack

from certs.errors import Rejected
from certs.proofs import require

MAGIC = b"DamlSec certificate\n"
FORMAT = 1
MAX_BYTES = 256 << 20
MAX_RECORDS = 1_000_000


@dataclass(frozen=True, slots=True)
class SpecText:
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Record:
    """What the author offers for one claim about one choice.

    `goal` is the digest of the formula that it was made for. `run` is a scenario as JSON text: a
    witness beside a proof, and a counterexample without one. `note` is why there is neither.
    """

    choice: str
    claim: str
    goal: bytes
    assumes: tuple[str, ...] = ()
    hints: bytes = b""
    proof: bytes = b""
    provers: tuple[str, ...] = ()
    run: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Certificate:
    """`generator` is the release that wrote it."""

    generator: str
    main: str
    packages: tuple[str, ...]
    specs: tuple[SpecText, ...]
    records: tuple[Record, ...]


def write(certificate: Certificate) -> bytes:
    return MAGIC + zlib.compress(msgpack.packb((FORMAT, *astuple(certificate))), 9)


def _row(value: Any, *kinds: type) -> tuple[Any, ...]:
    """A tuple inside a row is of strings."""
    require(type(value) is tuple and tuple(map(type, value)) == kinds, "the certificate is malformed")
    return value  # type: ignore[no-any-return]


def _strings(value: tuple[Any, ...]) -> tuple[str, ...]:
    return _row(value, *[str] * len(value))


def _record(value: Any) -> Record:
    record = Record(*_row(value, str, str, bytes, tuple, bytes, bytes, tuple, str, str))
    _strings(record.assumes + record.provers)
    return record


def read(data: bytes) -> Certificate:
    require(data.startswith(MAGIC), "this is not a DamlSec certificate")
    stream = zlib.decompressobj()
    try:
        packed = stream.decompress(data[len(MAGIC) :], MAX_BYTES)
        require(not stream.unconsumed_tail, f"the certificate unpacks to more than {MAX_BYTES >> 20} MiB")
        require(stream.eof and not stream.unused_data, "the certificate is cut short or has bytes added")
        fields = msgpack.unpackb(packed, use_list=False, max_map_len=0, max_array_len=MAX_RECORDS)
    except (zlib.error, ValueError, TypeError, msgpack.UnpackException) as error:
        raise Rejected("the certificate is damaged") from error
    require(
        type(fields) is tuple and len(fields) > 0 and type(fields[0]) is int, "the certificate is malformed"
    )
    require(fields[0] == FORMAT, f"the certificate has format {fields[0]}, which needs a later DamlSec")
    _, generator, main, packages, specs, rows = _row(fields, int, str, str, tuple, tuple, tuple)
    records = tuple([_record(row) for row in rows])
    require(len({(r.choice, r.claim) for r in records}) == len(records), "the certificate repeats a claim")
    texts = tuple([SpecText(*_row(spec, str, str)) for spec in specs])
    return Certificate(generator, main, _strings(packages), texts, records)
