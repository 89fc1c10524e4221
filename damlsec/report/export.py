"""Conditions as SMT-LIB files, for a specialist and for a sceptic with a solver of their own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from certs.certificate import Certificate, Proof, Record
from certs.terms import APP, Bool, all_, implies, subterms
from damlsec import files
from damlsec.claims.claim import Claim, goal_of
from damlsec.claims.hints import Instance
from damlsec.claims.session import NO_SUMMARY
from damlsec.engine.values import measures
from damlsec.errors import BadInput
from damlsec.prover.external import smtlib
from damlsec.verification.judging import as_proved, assumed_by, condition_of, granted_for, records_by_choice
from damlsec.verification.plan import Plan
from damlsec.verification.verdicts import Result, Verdict

_MARK = "DamlSec: "
_SHOWN = (Verdict.PROVED, Verdict.CONDITIONAL, Verdict.VACUOUS)


def _condition(plan: Plan, claim: Claim, record: Record | None, is_shown: bool) -> Bool:
    """An open condition has no hints, so it gets what its sums and searches say outright."""
    claim = as_proved(claim, record) if is_shown else claim
    summary = plan.summary(claim)
    if is_shown:
        goal = goal_of(claim, summary, assumed_by(plan, claim, record.assumes if record else ()) or ())
        return (
            goal is True or condition_of(claim, goal, record.hints if isinstance(record, Proof) else b"")[1]
        )
    goal = goal_of(claim, summary, granted_for(plan, claim))
    closed = [t for t in subterms((goal,)) if t.op is APP and not t.vars and measures.definition(t)]
    return condition_of(claim, implies(all_([Instance(term, None).fact() for term in closed]), goal), b"")[1]


def clear(folder: Path) -> None:
    """Make the two folders, and remove an earlier export from them, which may no longer be true."""
    try:
        for part in (folder / "open", folder / "proved"):
            files.make_folder(part)
            for path in part.glob("*.smt2"):
                if path.read_bytes().startswith(f"; {_MARK}".encode()):
                    path.unlink()
    except OSError as error:
        raise BadInput(f"cannot export to {folder}: {error.strerror}") from None


def export(folder: Path, plan: Plan, certificate: Certificate, results: Sequence[Result]) -> None:
    """A claim that is trivial, or whose choice has no summary, has no file."""
    records, taken = records_by_choice(certificate), Counter[str]()
    for result in results:
        is_shown = result.verdict in _SHOWN
        claim = next(each for each in plan.claims(result.entry) if each.identity == result.identity)
        record = records.get(plan.label(result.entry), {}).get(result.identity)
        try:
            condition = (result.trivial and is_shown) or _condition(plan, claim, record, is_shown)
        except NO_SUMMARY:
            continue
        if condition is not True:
            name = re.sub(r"[^\w.-]+", ".", f"{result.entry}.{result.name}", flags=re.ASCII)[-180:].strip(".")
            taken[name.lower()] += 1
            name += f"~{taken[name.lower()]}" if taken[name.lower()] > 1 else ""
            given = "".join([f"; given {line}" for line in result.assumes])
            title = f"{_MARK}{result.name} on {plan.label(result.entry)} is {result.verdict}{given}"
            path = folder / ("proved" if is_shown else "open") / f"{name}.smt2"
            files.write(path, smtlib.export(condition, title).encode())
