"""The ways in which a run can fail."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias, final

from damlsec.engine.values.data import Erased, Node, SegmentsOf
from damlsec.lf.syntax import Location


class Cause(Enum):
    THROW = "an exception is thrown"
    ERROR = "the code aborts"
    STATUS = "failWithStatus is called"
    ENSURE = "a contract's ensure clause is false"
    DIVISION_BY_ZERO = "division by zero"
    OVERFLOW = "arithmetic overflow"
    BAD_OPERAND = "a builtin function refuses its operand"
    NOT_FOUND = "there is no active contract of the right template with this id"
    INACTIVE = "the contract is already consumed"
    AUTHORITY = "authority is missing"
    NO_PARTY = "there is no signatory, controller or maintainer"
    MAINTAINER = "a key's maintainer is not a signatory"
    KEY_NOT_FOUND = "no active contract has this key"
    DUPLICATE_KEY = "an active contract already has this key"
    UPGRADE = "the contract does not fit this version of its template"
    ROLLBACK = "this protocol version cannot roll back a create or an archive"
    FOREIGN = "the code of an unknown interface implementation fails"
    BOUND = "the run is longer than the bound"
    JUMP = "the evaluator continues this path elsewhere"

    @property
    def is_deliberate(self) -> bool:
        return self in (Cause.THROW, Cause.ERROR, Cause.STATUS)


@final
@dataclass(slots=True, eq=False)
class Failure(Node):
    """One way in which a run can fail, and where in the code.

    `detail` is a message where one is known. `thrown` is the exception, if it was evaluated.
    """

    cause: Cause
    location: Location | None
    detail: Erased = ""
    thrown: Erased = None
    catchable: bool = False


Failures: TypeAlias = SegmentsOf[Failure]


class Dead(Exception):
    """No run goes on from here. The failures are already recorded."""
