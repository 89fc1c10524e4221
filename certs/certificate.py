"""The certificate file. docs/certificate.md specifies it.

Reading checks shapes, exact types and sizes. It believes nothing that the file says.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import msgpack

from certs.errors import Rejected
from certs.proofs import require

MAGIC = b"DamlSec certificate\n"
FORMAT = 1
MAX_BYTES = 256 << 20
MAX_RECORDS = 1_000_000


@dataclass(frozen=True, slots=True)
class SpecText:
    """`imported` are the texts that it imports, at any depth. Only a file has them. They are not stored."""

    name: str
    text: str
    imported: frozenset[str] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class _Filed:
    """What every record has: the claim and the choice that it is about.

    `goal` is the digest of the formula that it was made for, and `assumes` are the keys of the
    assumptions in that formula.
    """

    choice: str
    claim: str
    goal: bytes
    assumes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Proof(_Filed):
    """`steps` are for the kernel. `witness` is a scenario, as JSON text, which shows that the choice can run.

    A goal that simplifies to true needs no steps, unless there is a witness: in the file, a run
    without steps is a counterexample. `route` is the sequence of choices that a `can` rule takes.
    """

    hints: bytes = b""
    steps: bytes = b""
    provers: tuple[str, ...] = ()
    witness: str | None = None
    route: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Counterexample(_Filed):
    """`run` is a scenario, as JSON text, whose last command breaks the claim."""

    run: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Open(_Filed):
    """`note` is the prover's account of why it has neither a proof nor a counterexample."""

    note: str


Record: TypeAlias = Proof | Counterexample | Open


class Row(NamedTuple):
    """A record as the file holds it. The columns that its kind does not use are empty."""

    choice: str
    claim: str
    goal: bytes
    assumes: tuple[str, ...]
    hints: bytes = b""
    proof: bytes = b""
    provers: tuple[str, ...] = ()
    run: str = ""
    note: str = ""

    @staticmethod
    def of(record: Record) -> Row:
        filed = record.choice, record.claim, record.goal, record.assumes
        match record:
            case Proof():
                return Row(
                    *filed, record.hints, record.steps, record.provers, record.witness or "", record.route
                )
            case Counterexample():
                return Row(*filed, run=record.run)
            case Open():
                return Row(*filed, note=record.note)

    def record(self) -> Record:
        filed = self.choice, self.claim, self.goal, self.assumes
        if self.run and not self.proof:
            return Counterexample(*filed, run=self.run)
        if self.note and not self.proof:
            return Open(*filed, note=self.note)
        return Proof(*filed, self.hints, self.proof, self.provers, self.run or None, self.note)


@dataclass(frozen=True, slots=True)
class Certificate:
    """`generator` is the release that wrote it."""

    generator: str
    main: str
    packages: tuple[str, ...]
    specs: tuple[SpecText, ...]
    records: tuple[Record, ...]


def fields_of(certificate: Certificate) -> tuple[Any, ...]:
    """The array that the file holds."""
    specs = tuple([(spec.name, spec.text) for spec in certificate.specs])
    rows = tuple(map(Row.of, certificate.records))
    return FORMAT, certificate.generator, certificate.main, certificate.packages, specs, rows


def write(certificate: Certificate) -> bytes:
    return MAGIC + zlib.compress(msgpack.packb(fields_of(certificate)), 9)


def _row(value: Any, *kinds: type) -> tuple[Any, ...]:
    """The value, which must be an array of exactly these types."""
    require(type(value) is tuple and tuple(map(type, value)) == kinds, "the certificate is malformed")
    return value  # type: ignore[no-any-return]


def _strings(value: tuple[Any, ...]) -> tuple[str, ...]:
    return _row(value, *[str] * len(value))


def _record(value: Any) -> Record:
    row = Row(*_row(value, str, str, bytes, tuple, bytes, bytes, tuple, str, str))
    _strings(row.assumes + row.provers)
    return row.record()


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
