"""The detector `rounding`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs import terms
from certs.terms import DIV, MUL, ROUND, Bool, Int, Term, all_, and_, eq, le, lt, mul, or_, sub, subterms
from damlsec.claims.assets import Holding, change, same_instrument
from damlsec.detectors.builtin.aborts import own_location, sites
from damlsec.detectors.exchanges import rounded_away
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.evidence import is_amount
from damlsec.drafting.assets.flows import alternatives
from damlsec.drafting.harms.reading import is_scaled
from damlsec.engine.core.failures import Cause
from damlsec.engine.ledger.actions import now
from damlsec.engine.values.data import Erased, Segments, units
from damlsec.engine.values.sequences import any_of, leaves
from damlsec.lf.syntax import Name

_ONE = 10**10
_TOLERANCE = 10**4
_MOST_PRODUCTS = 3
_MOST_FACTORS = 3
_DUST = 10


def _is_amount(field: Field) -> bool:
    is_near = len(field.path) == 1 or (isinstance(field.owner, str) and is_amount(field.path))
    return field.is_number and is_near and not vocabulary.says(field.path, vocabulary.EACH_TIME)


def _only_shifts(divisor: Int) -> bool:
    """Dividing by a power of ten, as for basis points, is exact for any number that a person would write."""
    return isinstance(divisor, int) and str(divisor).rstrip("0") == "1"


def _magnified(probe: Probe) -> Iterator[tuple[Term, Term, Term]]:
    """Each product of a rounded quotient and a number, with those two."""
    for term in probe.terms:
        if term.op is not MUL:
            continue
        for left, right in (term.args, term.args[::-1]):
            quotients = [q for q in alternatives(left) if isinstance(q, Term) and q.op in (ROUND, DIV)]
            inexact = [q for q in quotients if q.op is DIV or not _only_shifts(q.args[1])]
            sums = [
                f
                for side in (right, *[q.args[0] for q in inexact])
                for f in probe.addends(side)
                if _is_amount(f)
            ]
            if (
                inexact
                and sums
                and probe.addends(right)
                and not any(each.op in (MUL, ROUND) for each in subterms([right]))
            ):
                yield from [(term, quotient, right) for quotient in inexact]


def _is_off(quotient: Term, factor: Int) -> Bool:
    """|quotient - a / b| * factor is above the tolerance, with both sides multiplied by b."""
    a, b = quotient.args
    error, limit = (
        mul(sub(mul(quotient, b), a), factor),
        mul(b, _TOLERANCE * _ONE if quotient.op is ROUND else 1),
    )
    return and_(lt(0, b), or_(lt(limit, error), lt(error, sub(0, limit))))


def _on_replay(probe: Probe, formula: Bool, run: Run) -> Bool:
    """A formula over the inputs, with a concrete run's values. Each list must have one item."""
    if run is probe.run:
        return formula
    values: dict[Term, Erased] = {now(): run.now}
    for term in subterms((formula,)):
        if term in probe.origins and probe.origins[term].leaf.kind not in ("CONTRACT_ID", "PARTY", "TEXT"):
            found = run.values(probe.origins[term])
            values[term] = getattr(units(found[0]), "tag", units(found[0])) if found else 0
    return terms.Substitution(values)(formula) is True


def _divides_first(probe: Probe) -> Iterator[Suspicion]:
    overflows, packages = list(sites(probe.summary.failures, (Cause.OVERFLOW,))), probe.facts.packages
    for product, quotient, factor in list(_magnified(probe))[: 2 * _MOST_PRODUCTS]:
        a, b = quotient.args
        if any(isinstance(f.owner, Name) and f.owner.package not in packages for f in probe.addends(factor)):
            continue  # That is a library's own arithmetic.
        is_third = all_(
            [
                eq(mul(a, 3), mul(b, 2 * _ONE if quotient.op is ROUND else 2)),
                le(10**5 * _ONE if quotient.op is ROUND else 3, factor),
            ]
        )
        is_taken = eq(quotient, next(side for side in product.args if side is not factor))
        near = (s for s in overflows if product in subterms(s.nearest))
        fields = sorted({probe.qualified(f) for f in probe.addends(quotient) if f.is_stored})
        hint = is_third if isinstance(b, Term) or b % 3 == 0 else le(10**5 * _ONE, factor)
        yield Suspicion(
            "warning",
            f"A quotient is rounded before it is multiplied by {probe.addends(factor)[0]}, so the error "
            "grows with the amount.",
            "the result is within 0.000001 of exact arithmetic",
            partial(_on_replay, probe, _is_off(quotient, factor)),
            fix="Multiply before dividing.",
            cause=" ".join(fields),
            location=next((own_location(probe, site.failure) for site in near), None),
            hint=all_([hint, is_taken]),
        )


def _is_off_by(least: int, most: int | None, sign: int, run: Run) -> Bool:
    """Of any number that choices divide up, whether or not it is an asset in its own right."""

    def differs(h: Holding, moved: Segments) -> Bool:
        gap = mul(sign, change(moved, partial(same_instrument, h)))
        is_divided = any_of(moved, lambda other: other.sign < 0)
        return all_([is_divided, le(least, gap), most is None or le(gap, most)])

    return run.any_holding(1, differs)


def _parts(probe: Probe) -> Iterator[Suspicion]:
    """A part is a plain share of a whole. A small loss is told from a fee by there being no large one."""
    own = {node.contract for node in probe.own_nodes}
    made = [h for h in leaves(sum(probe.run.moved.values(), ())) if h.sign > 0 and h.contract in own]
    rounded = [
        h.amount for h in made if is_scaled([h.amount]) and len(probe.addends(h.amount)) <= _MOST_FACTORS
    ]
    rounded = [part for part in rounded if any(_is_amount(f) for f in probe.addends(part))]
    sums = [part for part in rounded if isinstance(part, Term) and part.op is terms.SUM]
    taken_off = [term for whole in sums for term, factor in terms.linear(whole)[0].items() if factor < 0]
    has_remainder = is_scaled(taken_off) or any(part in whole.args for whole in sums for part in rounded)
    products = sum(term.op is MUL for term in subterms(rounded))
    if len(rounded) < 2 or has_remainder or products > 2 * _MOST_PRODUCTS:
        return
    for sign, word in ((1, "more"), (-1, "less")):
        if sign > 0 or probe.cannot(_is_off_by(_DUST + 1, None, sign, probe.run)):
            message = f"The parts are rounded one by one, and can add up to {word} than the whole."
            shows = partial(_is_off_by, 1, _DUST, sign)
            yield Suspicion("warning", message, "the parts add up to the whole", shows, key="parts")


@detector(
    "rounding",
    "Compute the last part as the remainder.",
    Trait.CREATES,
    "conserves",
)
def rounding(probe: Probe) -> Iterator[Suspicion]:
    """Rounding puts an amount off by more than its last digit.

    A Decimal quotient keeps ten places, so multiplying it by a large amount magnifies the error. Parts
    that are rounded one by one need not add up to the whole.

    It is quiet for one final rounding, and for a remainder that is computed by subtraction.
    """
    if probe.summary.bound == 1:
        yield from _divides_first(probe)
        yield from rounded_away(probe)
    yield from _parts(probe)
