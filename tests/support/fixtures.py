"""The packages under tests/fixtures/ and examples/bank/: their DARs, and what their headers expect."""

from __future__ import annotations

import hashlib
import re
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from assembler import assemble

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXAMPLES = Path(__file__).parents[2] / "examples"
DEFAULT_VERSIONS = ("2.1", "2.2", "2.3", "1.13", "1.15", "1.17")
VERDICTS = ("proved", "violated", "vacuous", "conditional")
STATUSES = ("accepted", "violated", "incomplete", "not-accepted")


class Expectation(NamedTuple):
    claim: str
    template: str
    choice: str
    verdict: str


@dataclass(frozen=True)
class Fixture:
    """`versions` are those that it assembles to, the usual one first. `conserve` is for `--conserve`.

    `policy` names the fixture whose draft it is held to, and `shown` is text that its own draft has.
    """

    name: str
    path: Path
    source: str
    versions: tuple[str, ...]
    expectations: tuple[Expectation, ...]
    status: str | None
    conserve: tuple[str, ...]
    spec: Path | None
    policy: str
    shown: tuple[str, ...]


def fixture_names(group: str = "*") -> list[str]:
    """Such as "loops/split_right". The README's example is the group "bank"."""
    paths = [*FIXTURES.glob("*/*.lf"), *EXAMPLES.glob("bank/*.lf")]
    return sorted(f"{path.parent.name}/{path.stem}" for path in paths if group in ("*", path.parent.name))


@cache
def fixture(name: str) -> Fixture:
    path = (EXAMPLES if name.startswith("bank/") else FIXTURES) / f"{name}.lf"
    source = path.read_text("utf-8")

    def header(label: str) -> list[str]:
        return re.findall(rf"^-- {label}: (.*)$", source, re.MULTILINE)

    status, expectations = None, []
    for line in header("expect"):
        match line.split():
            case ["status", value] if value in STATUSES:
                status = value
            case [claim, target, verdict] if verdict in VERDICTS:
                template, _, choice = target.rpartition(".")
                expectations.append(Expectation(claim, template, choice, verdict))
            case _:
                raise ValueError(f"{path}: cannot read `expect: {line}`")
    versions = tuple(" ".join(header("lf")).split()) or DEFAULT_VERSIONS
    spec = path.with_suffix(".spec")
    return Fixture(
        *(name, path, source, versions, tuple(expectations), status),
        conserve=tuple(header("conserve")),
        spec=spec if spec.exists() else None,
        policy=next(iter(header("policy")), name),
        shown=tuple(header("draft")),
    )


@cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="damlsec-fixtures-")


@cache
def dar_of(source: str, lf: str = "2.1", name: str = "main") -> Path:
    """A DAR that tests share, so copy it before changing it. It lasts until the process ends."""
    dar = assemble(source, lf, name)
    folder = Path(scratch().name) / hashlib.sha256(dar).hexdigest()[:16]
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}.dar"
    path.write_bytes(dar)
    return path


def fixture_dar(name: str, lf: str | None = None) -> Path:
    """By default in the fixture's usual version, which is LF 2.1 unless its header says otherwise."""
    found = fixture(name)
    return dar_of(found.source, lf or found.versions[0], found.path.stem)
