"""The one shape of a detector: a function from a probe of a choice to suspicions about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from certs.terms import Bool
from damlsec.detectors.findings import SEVERITIES, Severity
from damlsec.detectors.runs import Run
from damlsec.detectors.triage import Trait
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.summary import Summary
from damlsec.lf.syntax import Location

if TYPE_CHECKING:
    from damlsec.detectors.probes import Probe


Reason = tuple[Bool, str]
"""In which runs some evidence deserves a warning, and the evidence in words."""


@dataclass(frozen=True, slots=True)
class Sequel:
    """More commands after the first, and what the replay of them all must show."""

    extend: Callable[[Json], Json]
    shows: Callable[[Json, Sequence[Summary]], bool]


@dataclass(frozen=True, eq=False)
class Suspicion:
    """A bug, if some run `shows` it. That function steers the search, and then judges the replay.

    The run must succeed, unless `fails`. `hint` narrows the search by terms that a replay does not have.
    Stored decimals are not negative and faucets are off, unless `allows_negatives`.
    `unavoidable` drops a failure that the caller could escape with other arguments. `confirm` has the
    last word, on the scenario. Of one choice's suspicions with one `key`, the first confirmed is kept.
    Findings of several choices are one if they have a `cause` and it is the same.
    """

    severity: Severity
    message: str
    property: str
    shows: Callable[[Run], Bool]
    key: str = ""
    cause: str = ""
    location: Location | None = None
    fails: bool = False
    checks_authority: bool = True
    hint: Bool = True
    unavoidable: bool = False
    allows_negatives: bool = False
    sequel: Sequel | None = None
    confirm: Callable[[Json], bool] | None = None
    fix: str = ""
    """If the detector's own would not describe this run."""
    aspect: str = ""
    """Tells apart the bugs that have one key. The first to be confirmed gets the plain key."""
    on: Probe | None = None
    """The same choice among other stand-ins, if the run is to be sought there."""

    def full_key(self) -> str:
        return f"{self.key} {self.aspect}".strip()


def gravest_first(suspicions: Iterable[Suspicion]) -> list[Suspicion]:
    return sorted(suspicions, key=lambda each: SEVERITIES.index(each.severity))


@dataclass(frozen=True, slots=True)
class Detector:
    """It is run only on choices with all the traits that it `needs`. A waiver of `claim` quiets it."""

    name: str
    summary: str
    explanation: str
    fix: str
    suspect: Callable[[Probe], Iterable[Suspicion]]
    needs: Trait = Trait.CHOICE
    claim: str = ""


def detector(
    name: str, fix: str, needs: Trait = Trait.CHOICE, claim: str = ""
) -> Callable[[Callable[[Probe], Iterable[Suspicion]]], Detector]:
    """Make a detector of a function. Its docstring is the summary and the explanation."""

    def define(suspect: Callable[[Probe], Iterable[Suspicion]]) -> Detector:
        summary, *rest = [" ".join(part.split()) for part in (suspect.__doc__ or name).split("\n\n")]
        return Detector(name, summary, "\n\n".join(rest), fix, suspect, needs, claim)

    return define
