"""What is known of each claim, and the status that follows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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
    CONDITIONAL = "conditional"
    INCOMPLETE = "incomplete"
    VIOLATED = "violated"
    REJECTED = "rejected"


class ReasonKind(StrEnum):
    # What the certificate lacks
    NO_PROOF = "no-proof"
    STALE = "stale"
    NO_WITNESS = "no-witness"
    NEEDS = "needs"
    # Why the evaluator gave up
    LIMIT = "limit"
    LOOP = "loop"
    CONSTRUCT = "construct"
    ILL_TYPED = "ill-typed"
    INTERNAL = "internal"
    # Why the prover gave up, besides LOOP
    SIZE = "size"
    SOLVER = "solver"
    MODEL = "model"
    ROUTE = "route"
    CRASH = "crash"


@dataclass(frozen=True, slots=True)
class Reason:
    """Why a claim is undecided, and what the user can do about it."""

    kind: ReasonKind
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
    details: object = field(default=None, compare=False)
    """What a report has made of it. It decides nothing."""


_SHOWN = (Verdict.PROVED, Verdict.CONDITIONAL, Verdict.VACUOUS)
_NO_WITNESS = Reason(
    ReasonKind.NO_WITNESS,
    "it has a proof, but no run is known that meets its `requires`",
    "raise --bound, or weaken `requires`",
)


def settle(results: Sequence[Result]) -> list[Result]:
    """Apply what claims need of each other: a rule's witness, and the lemmas and invariants used."""
    witnessed = {result.identity for result in results if result.witness is not None}

    def lacks_witness(result: Result) -> bool:
        has_proof = result.verdict in (Verdict.PROVED, Verdict.CONDITIONAL)
        return result.is_rule and has_proof and result.identity not in witnessed

    settled = [
        replace(r, verdict=Verdict.UNKNOWN, reason=_NO_WITNESS) if lacks_witness(r) else r for r in results
    ]
    while True:
        by_identity: dict[str, list[Result]] = {}
        for result in settled:
            by_identity.setdefault(result.identity, []).append(result)
        weakened = [_weakened(result, by_identity) for result in settled]
        if weakened == settled:
            return settled
        settled = weakened


def _unproved(result: Result, needed: str) -> Result:
    reason = Reason(ReasonKind.NEEDS, f"its proof uses {needed}, which is not proved", f"prove {needed}")
    return replace(result, verdict=Verdict.UNKNOWN, reason=reason)


def _weakened(result: Result, by_identity: Mapping[str, list[Result]]) -> Result:
    """A proof is no stronger than the claims that it uses, and assumes all that they assume."""
    if result.verdict not in _SHOWN or not result.needs:
        return result
    if any(identity not in by_identity for identity in result.needs):
        return _unproved(result, "a lemma or an invariant")
    needed = [row for identity in result.needs for row in by_identity[identity]]
    if broken := next((row for row in needed if row.verdict not in _SHOWN), None):
        return _unproved(result, broken.name)
    ungranted = tuple(dict.fromkeys([line for row in (result, *needed) for line in row.ungranted]))
    assumes = tuple(dict.fromkeys([line for row in (result, *needed) for line in row.assumes]))
    verdict = Verdict.CONDITIONAL if ungranted else result.verdict
    return replace(result, assumes=assumes, ungranted=ungranted, verdict=verdict)


def failing(results: Sequence[Result]) -> list[Result]:
    """The required claims that do not pass. A rule may be vacuous for one choice if it applies to another."""
    applied = {result.identity for result in results if result.verdict is Verdict.PROVED}

    def passes(result: Result) -> bool:
        if result.verdict is Verdict.VACUOUS:
            return not result.is_rule or result.identity in applied
        return result.verdict is Verdict.PROVED

    return [result for result in results if result.required and not passes(result)]


def status_of(results: Sequence[Result], problems: Sequence[str], has_consent: bool) -> Status:
    """If no claim is required, nothing was shown. Without the verifier's consent, nothing is accepted."""
    open_ = failing(results)
    if any(result.verdict is Verdict.VIOLATED for result in open_):
        return Status.VIOLATED
    applied = {result.identity for result in open_ if result.verdict is Verdict.CONDITIONAL}
    has_proofs = all(r.verdict in _SHOWN and r.identity in applied for r in open_)
    if not has_proofs or problems or not any(result.required for result in results):
        return Status.INCOMPLETE
    return Status.ACCEPTED if has_consent and not open_ else Status.CONDITIONAL
