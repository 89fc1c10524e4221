"""The contracts and the clock of a concrete ledger."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from certs.terms import Int
from damlsec.engine.core.effects import Contract, Create, Effects, Exercise, flatten
from damlsec.lf.syntax import Package, PackageId


@dataclass(slots=True)
class Store:
    """A ledger for concrete runs.

    `active` is in order of creation. `preferred` gives, by package name, the version that interfaces run.
    """

    active: dict[Int, Contract] = field(default_factory=dict)
    time: int = 0
    protocol: int = 34
    checks_authority: bool = True
    preferred: dict[str, PackageId] = field(default_factory=dict)
    next_id: int = 0

    def new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    @contextmanager
    def preferring(self, package: Package) -> Iterator[None]:
        before = self.preferred
        self.preferred = before | {package.name: package.id}
        try:
            yield
        finally:
            self.preferred = before

    def commit(self, effects: Effects) -> None:
        for node in flatten(effects):
            if type(node) is Create:
                self.active[node.contract.id.id] = node.contract
            elif type(node) is Exercise and node.consuming:
                del self.active[node.contract.id.id]
