"""The verdict that some records earn for a choice of two versions."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from certs.certificate import Counterexample, Proof, Record
from certs.digests import digest
from certs.terms import APP, Bool, all_, implies, not_, subterms
from checker import kernel
from damlsec import json_text
from damlsec.claims import hints
from damlsec.claims.upgrades.comparison import Comparison, Direction
from damlsec.claims.upgrades.replays import Replays, replay_both
from damlsec.engine.values.inputs import distinct_key
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import BadInput
from damlsec.lf.world import CREATE, Entry


@dataclass(frozen=True, slots=True)
class Same:
    """Unless the code `is_identical`, the kernel has checked a proof that no run differs."""

    is_identical: bool


@dataclass(frozen=True, slots=True)
class Differs:
    """One run for each direction that was found, the most alarming first."""

    runs: tuple[Replays, ...]


@dataclass(frozen=True, slots=True)
class Unknown:
    reason: str


Verdict: TypeAlias = Same | Differs | Unknown
NONE_STRANDED = "same: ensure accepts no less"
NO_PROOF = Unknown("it has changed, and the certificate has no proof for these two versions")


def claim_of(comparison: Comparison, way: Direction) -> str:
    """What a certificate files it under that no run differs in this way."""
    return f"{'new inputs' if comparison.takes_new_inputs else 'same'}: never {way.value}"


def _is_proved(goal: Bool, record: Record | None) -> bool:
    """A proof of this very goal that is wrong raises `Rejected`."""
    if goal is True:
        return True
    if not isinstance(record, Proof) or not record.steps or record.goal != digest(goal):
        return False
    condition = hints.read(goal, record.hints)[1]
    inputs = [distinct_key(term) for term in subterms((condition,)) if term.op is APP]
    kernel.check(implies(all_(inputs), condition), record.steps)
    return True


def _differing(comparison: Comparison, old: Entry, new: Entry, record: Record | None) -> Replays | None:
    if isinstance(record, Counterexample):
        with suppress(BadInput, Unsupported, ValueError, json_text.TooDeep):
            run = replay_both(comparison, json_text.parse(record.run), old, new)
            return run if run.direction in comparison.ways else None
    return None


def _by_records(comparison: Comparison, old: Entry, new: Entry, records: Mapping[str, Record]) -> Verdict:
    filed = {way: records.get(claim_of(comparison, way)) for way in comparison.ways}
    runs = [_differing(comparison, old, new, record) for record in filed.values()]
    if found := {run.direction: run for run in runs if run}:
        return Differs(tuple([found[way] for way in Direction if way in found]))
    with suppress(Unsupported):
        if _is_proved(not_(comparison.stranded(old, new)), records.get(NONE_STRANDED)):
            return Same(False)
    try:
        formulas = comparison.differences(old, new)
        is_proved = all(_is_proved(not_(formulas[way]), record) for way, record in filed.items())
    except Unsupported as reason:
        return Unknown(reason.message)
    return Same(False) if is_proved else NO_PROOF


def verdict_of(comparison: Comparison, old: Entry, new: Entry, records: Mapping[str, Record]) -> Verdict:
    """A template's own verdict, under its create, is also about its views and its methods."""
    is_identical = comparison.is_identical(old, new)
    verdict = Same(True) if is_identical else _by_records(comparison, old, new, records)
    if isinstance(verdict, Same) and old.choice == CREATE:
        for method in comparison.unseen_methods(old.template, new.template):
            return Unknown(f"the method {method} has changed, and no choice of its interface calls it")
    return verdict
