"""The table of summaries, and what their definitions share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from certs.terms import Bool, not_
from damlsec.engine.core.machine import Machine
from damlsec.engine.stdlib.fingerprints import Fingerprint
from damlsec.engine.values.data import UNIT, Erased, Record, Segments, Value, Values, layout_of
from damlsec.engine.values.limits import Thresholds
from damlsec.engine.values.merging import as_set
from damlsec.engine.values.sequences import any_of, flat_map

EQUALS = "$u003d$u003d"


class Declined(Exception):
    """The summary does not apply to these arguments, so the real code runs."""


@dataclass(frozen=True, slots=True)
class Call:
    """A call of a recognised function. `dictionaries` are the arguments before those that Daml shows."""

    m: Machine
    function: Value
    label: str
    code: Fingerprint
    dictionaries: Values

    @property
    def symbol(self) -> str:
        """A name for this function as an uninterpreted one."""
        return f"{self.label} {self.code.digest}"

    @property
    def thresholds(self) -> Thresholds:
        return self.m.program.thresholds

    def real(self, *args: Value) -> Erased:
        return self.m.apply(self.function, (*self.dictionaries, *args))

    def record(self, type_name: str, *fields: Value) -> Record:
        return Record(layout_of(self.m.world, self.code.types[type_name]), fields)

    def pair(self, first: Value, second: Value) -> Record:
        return self.record("Tuple2", first, second)

    def total(self, function: Value, *args: Value) -> Erased:
        """Apply a function that must not fail, so that how often and when it is applied is moot."""
        outcome = self.m.scope(True, lambda: self.m.apply(function, args))
        if outcome.ok is not True:
            raise Declined
        return outcome.value

    def method(self, name: str) -> Erased:
        """A method of the last dictionary."""
        only_if(f"m_{name}" in self.dictionaries[-1].layout.positions)
        return self.total(self.dictionaries[-1][f"m_{name}"], UNIT)


Meaning = Callable[..., Value]
SUMMARIES: dict[str, Meaning] = {}
"""By `Module:function`, without a compiler's numeric suffix. A meaning takes a `Call` first."""


def summarizes(*names: str) -> Callable[[Meaning], Meaning]:
    def register(meaning: Meaning) -> Meaning:
        SUMMARIES.update(dict.fromkeys(names, meaning))
        return meaning

    return register


def holds_of_any(items: Segments, test: Callable[[Erased], Bool]) -> Bool:
    """Every item is tested, even after a hit: the real code may meet first an item on which it fails."""
    return any_of(flat_map(as_set(items), lambda item: (test(item),)), lambda result: result)


def holds_of_all(items: Segments, test: Callable[[Erased], Bool]) -> Bool:
    return not_(holds_of_any(items, lambda item: not_(test(item))))


def only_if(applies: bool) -> None:
    if not applies:
        raise Declined
