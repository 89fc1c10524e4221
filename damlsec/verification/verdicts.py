"""What is known of each claim, and the status that follows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from damlsec.lf.syntax import Location
from damlsec.lf.world import Entry


class Verdict(StrEnum):
    PROVED = "proved"
    CONDITIONAL = "conditional"
    VIOLATED = "violated"
    VACUOUS = "vacuous"
    BOUNDED = "bounded"
    UNKNOWN = "unknown"


class Status(StrEnum):
    ACCEPTED = "accepted"
    INCOMPLETE = "incomplete"
    VIOLATED = "violated"
    REJECTED = "rejected"


@dataclass(frozen=True, slots=True)
class Reason:
    """Why a claim is undecided, and what the user can do about it."""

    kind: str
    message: str
    next_step: str
    location: Location | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """One claim about one choice. `assumes` holds spec lines, and `ungranted` those of them that the
    verifier has not granted. `invariants` are those that the proof uses."""

    name: str
    identity: str
    entry: Entry
    required: bool
    is_rule: bool
    by_author: bool
    text: str
    verdict: Verdict = Verdict.UNKNOWN
    trivial: bool = False
    provers: tuple[str, ...] = ()
    assumes: tuple[str, ...] = ()
    ungranted: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    reason: Reason | None = None
    counterexample: Any = None
    witness: Any = None
    invariants: tuple[str, ...] = ()
    cycles: tuple[str, ...] = ()


_SHOWN = (Verdict.PROVED, Verdict.CONDITIONAL, Verdict.VACUOUS)


def settle(results: Sequence[Result]) -> list[Result]:
    """Apply what claims need of each other: a rule's witness, and the lemmas and invariants used."""
    witnessed = {result.identity for result in results if result.witness is not None}
    no_witness = Reason(
        "no-witness",
        "it has a proof, but no run is known that meets its `requires`",
        "raise --bound, or weaken `requires`",
    )
    settled = [
        replace(r, verdict=Verdict.UNKNOWN, reason=no_witness)
        if r.is_rule and r.verdict in (Verdict.PROVED, Verdict.CONDITIONAL) and r.identity not in witnessed
        else r
        for r in results
    ]
    while (again := _weakened(settled)) != settled:
        settled = again
    return settled


def _weakened(results: list[Result]) -> list[Result]:
    rows: dict[str, list[Result]] = {}
    for result in results:
        rows.setdefault(result.identity, []).append(result)

    def weaken(result: Result) -> Result:
        needed = [row for identity in result.needs for row in rows.get(identity, ())]
        if result.verdict not in _SHOWN or not needed:
            return result
        if broken := next((row for row in needed if row.verdict not in _SHOWN), None):
            reason = Reason(
                "needs", f"its proof uses {broken.name}, which is not proved", f"prove {broken.name}"
            )
            return replace(result, verdict=Verdict.UNKNOWN, reason=reason)
        ungranted = tuple(
            dict.fromkeys([*result.ungranted, *[line for row in needed for line in row.ungranted]])
        )
        assumes = tuple(dict.fromkeys([*result.assumes, *[line for row in needed for line in row.assumes]]))
        return replace(
            result,
            assumes=assumes,
            ungranted=ungranted,
            verdict=Verdict.CONDITIONAL if ungranted else result.verdict,
        )

    return [weaken(result) for result in results]


def failing(results: Sequence[Result]) -> list[Result]:
    """The required claims that do not pass. A rule may be vacuous for one choice if it applies to another."""
    applied = {result.identity for result in results if result.verdict is Verdict.PROVED}
    return [
        r
        for r in results
        if r.required and r.verdict is not Verdict.PROVED
        if r.verdict is not Verdict.VACUOUS or (r.is_rule and r.identity not in applied)
    ]


def status_of(results: Sequence[Result], problems: Sequence[str]) -> Status:
    """Nothing demanded is not acceptance."""
    open_ = failing(results)
    if any(result.verdict is Verdict.VIOLATED for result in open_):
        return Status.VIOLATED
    if open_ or problems or not any(result.required for result in results):
        return Status.INCOMPLETE
    return Status.ACCEPTED
