"""The detector `overflow`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import APP, DIV, LE, MUL, ROUND, Substitution, Term, and_, conjuncts, not_, subterms
from damlsec.claims.small_inputs import small_range
from damlsec.detectors.aborts import Site, fails_by, ordinary, own_location, sites
from damlsec.detectors.probes import Probe
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.engine.core.failures import Cause
from damlsec.notation import show

_MOST_TERMS = 12
_LEAST_LIMIT = 10**12


def _can_exceed(limit: Term) -> bool:
    """Whether the largest inputs break a limit. That spares the prover most products."""
    inputs = [term for term in subterms(limit.args) if term.op is APP]
    largest = Substitution({term: found[1] for term in inputs if (found := small_range(term))})(limit.args[0])
    return isinstance(largest, int) and abs(largest) > abs(limit.data[1])


def _product(site: Site) -> Term | None:
    """The product that is out of range, if it is a plain one: a quotient can be as large as one likes."""
    for part in site.nearest:
        for atom in (part for part in conjuncts(not_(part)) if isinstance(part, Term)):
            if atom.op is LE and len(atom.args) == 1 and abs(atom.data[1]) >= _LEAST_LIMIT:
                terms = list(subterms(atom.args, lambda term: term.op is APP))
                is_plain = all(t.op not in (DIV, ROUND) or isinstance(t.args[1], int) for t in terms)
                if is_plain and len(terms) <= _MOST_TERMS and any(term.op is MUL for term in terms):
                    return atom.args[0] if _can_exceed(atom) else None
    return None


@detector("overflow", "Bound the factors in ensure, or divide before the product grows.", Trait.MULTIPLIES)
def overflow(probe: Probe) -> Iterator[Suspicion]:
    """A product of stored numbers overflows, whatever the caller does.

    Int64 ends near 9 * 10^18 and Decimal at 10^28, and Daml aborts beyond them. The search uses numbers
    of at most 10^12. It is a warning if two factors are enough, and a note if it takes more.

    It is quiet for sums, for quotients, and for numbers that the caller passes or can avoid.
    """
    for site in sites(probe.summary.failures, (Cause.OVERFLOW,)):
        product = _product(site) if str(site.failure.detail).startswith("MUL") else None
        fields = [] if product is None else [field for field in probe.addends(product) if field.is_stored]
        if product is None or not fields:
            continue
        factors = sum(term.op is MUL for term in subterms((product,))) + 1
        yield Suspicion(
            "warning" if factors == 2 else "note",
            f"{show(product, 8)} can overflow, and no argument then lets the choice succeed.",
            f"{show(product, 8)} is in range",
            partial(fails_by, Cause.OVERFLOW),
            cause=" ".join(sorted({probe.qualified(field) for field in fields})),
            location=own_location(probe, site.failure),
            fails=True,
            hint=and_(site.guard, ordinary(probe, fields)),
            unavoidable=True,
        )
