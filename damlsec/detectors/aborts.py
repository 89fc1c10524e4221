"""What the detectors of failures share: finding a failure's own condition, and ranking it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from certs.terms import Bool, Int, Scalar, all_, and_, conjuncts, eq, le, or_
from damlsec.detectors.findings import Severity
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run
from damlsec.engine.core.failures import Cause, Failure
from damlsec.engine.values.data import Segments, When
from damlsec.lf.syntax import Location

_CENT = 10**8


@dataclass(frozen=True, slots=True)
class Site:
    """One place where a run can fail. `nearest` are the conjuncts of its innermost guard."""

    failure: Failure
    guard: Bool
    nearest: list[Bool]


def sites(
    failures: Segments, causes: tuple[Cause, ...], above: Bool = True, last: Bool = True
) -> Iterator[Site]:
    for item in failures:
        if type(item) is When:
            yield from sites(item.items, causes, and_(above, item.guard), item.guard)
        elif type(item) is Failure and item.cause in causes:
            yield Site(item, above, conjuncts(last))


def fails_by(cause: Cause, run: Run) -> Bool:
    return run.summary.fails_by([cause])


def own_location(probe: Probe, failure: Failure) -> Location | None:
    """The compiler drops many locations, and one in the standard library helps nobody."""
    at = failure.location
    name = probe.world.package_name(at.package) if at else ""
    return None if name.startswith(("daml-stdlib", "daml-prim")) else at


def ordinary(probe: Probe, fields: list[Field]) -> Bool:
    """That decimals are neither negative nor dust."""

    def is_ordinary(number: Int) -> Bool:
        return or_(eq(number, 0), le(_CENT, number))

    return all_([probe.run.every(field, is_ordinary) for field in fields if field.leaf.kind == "NUMERIC"])


def by_blame(probe: Probe, values: list[Scalar]) -> Iterator[tuple[Severity, str, Bool]]:
    """A severity, a remark and a condition: first for states that choices make, and then for any."""
    fields = [field for field in probe.mentioned(values) if field.is_number]
    owners = {probe.entry.template if field.owner == "this" else field.owner for field in fields}
    packages = {owner.package for owner in owners if not isinstance(owner, str)}
    if packages and probe.entry.template.package not in packages:
        yield "note", " The contract is of another package.", ordinary(probe, fields)
        return
    kept = []
    for field in fields:
        template = probe.entry.template if field.owner == "this" else field.owner
        if not isinstance(template, str) and probe.facts.is_kept_positive(template, field.leaf):
            kept.append(probe.run.every(field, partial(le, 1)))
    yield "warning", "", all_([ordinary(probe, fields), *kept])
    if kept:
        yield "note", " It takes a contract that its signatories made by hand.", ordinary(probe, fields)
