"""The detector `div-zero`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import DIV, ROUND, Bool, Term, and_, any_, eq, not_, subterms
from damlsec.detectors.aborts import by_blame, fails_by, own_location, sites
from damlsec.detectors.probes import Probe
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.engine.core.failures import Cause
from damlsec.lf.syntax import Location
from damlsec.notation import show


@detector("div-zero", "Rule zero out in ensure, or handle it before dividing.", Trait.DIVIDES)
def div_zero(probe: Probe) -> Iterator[Suspicion]:
    """A valid contract makes a divisor zero, whatever the caller does.

    The divisor may be a field that `ensure` lets be zero, a difference, or a product that rounds to zero.
    The choice then aborts for as long as that contract stands. It is a note if the package's own choices
    never make such a contract.

    It is quiet for a caught exception, and for a zero that the caller passes or can avoid.
    """
    found = list(sites(probe.summary.failures, (Cause.DIVISION_BY_ZERO,)))
    terms = subterms([probe.summary.ok, *[site.guard for site in found]]) if found else ()
    divisors = {
        eq(t.args[1], 0): t.args[1] for t in terms if t.op in (DIV, ROUND) and isinstance(t.args[1], Term)
    }
    zeros: dict[Bool, list[Bool]] = {}
    places: dict[Bool, Location | None] = {}
    for site in found:
        zero = next(
            (part for part in site.nearest if part in divisors), site.nearest[-1] if site.nearest else True
        )
        zeros.setdefault(zero, []).append(site.guard)
        places.setdefault(zero, own_location(probe, site.failure))
    for zero, guards in zeros.items():
        fields = [field for field in probe.mentioned([zero]) if field.is_stored and field.is_number]
        cause = " ".join(sorted({probe.qualified(field) for field in fields}))
        if (zero is not True and not any(f.is_stored for f in probe.mentioned([zero]))) or not probe.can(
            any_(guards), fails=True
        ):
            continue
        blamed = " and ".join(map(str, fields[:3])) or "a contract's state"
        for severity, remark, given in by_blame(probe, [zero]):
            yield Suspicion(
                severity,
                f"{blamed} can make a divisor zero, and no argument then lets the choice succeed.{remark}",
                show(not_(zero), 12),
                partial(fails_by, Cause.DIVISION_BY_ZERO),
                key=cause,
                cause=cause,
                location=places[zero],
                fails=True,
                hint=and_(any_(guards), given),
                unavoidable=True,
            )
