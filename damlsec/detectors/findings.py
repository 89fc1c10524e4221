"""What an analysis is asked, and what it answers. All of it is plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from damlsec.engine.commands.codec import Json
from damlsec.histories.actors import History, NoHistory
from damlsec.lf.syntax import Location, PackageId
from damlsec.lf.world import Entry

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
Status = Literal["complete", "bounded", "incomplete"]
STATUSES: tuple[Status, ...] = ("complete", "bounded", "incomplete")
ARGUMENT = "argument"


@dataclass(frozen=True, slots=True)
class Options:
    """`enable`, unless empty, names the only detectors to run. `seconds` is for one query to a solver.

    The roots are the templates of the main package and of `packages`, or of all.
    """

    enable: tuple[str, ...] = ()
    disable: tuple[str, ...] = ()
    all_packages: bool = False
    packages: tuple[PackageId, ...] = ()
    bound: int = 2
    seconds: float = 2.0
    solvers: bool = True
    triage: bool = True


@dataclass(frozen=True, slots=True)
class Finding:
    """`id` depends on names alone, so it outlives unrelated edits.

    `fields` are the inputs that matter, each as a scenario's `templateId` or `ARGUMENT`, and a dotted
    path. `also` are other choices that reach the same cause, and `repeated_in` those of them that have it
    in their own code. `key` is the suspicion's, or the name of the broken rule or claim. A history is
    sought for an error or a warning, and then `no_history` says why there is none.
    """

    id: str
    detector: str
    severity: Severity
    entry: Entry
    message: str
    property: str
    location: Location | None
    fix: str
    scenario: Json
    fields: tuple[tuple[str, str], ...] = ()
    also: tuple[Entry, ...] = ()
    repeated_in: tuple[Entry, ...] = ()
    key: str = ""
    history: History | None = None
    no_history: NoHistory | None = None


@dataclass(frozen=True, slots=True)
class Coverage:
    """`cleared` are the detectors that found nothing, and `undecided` those that could not tell.

    `rules_met` are the demanded rules that some run of the choice comes under.
    """

    entry: Entry
    status: Status
    reason: str = ""
    cleared: tuple[str, ...] = ()
    undecided: tuple[str, ...] = ()
    rules_met: tuple[str, ...] = ()
    is_internal_error: bool = False


@dataclass(frozen=True, slots=True)
class Analysis:
    """The gravest findings come first. `problems` are what was asked for and could not be searched."""

    choices: tuple[Coverage, ...]
    findings: tuple[Finding, ...]
    assumptions: tuple[str, ...]
    problems: tuple[str, ...] = ()
    internal_errors: tuple[str, ...] = ()
