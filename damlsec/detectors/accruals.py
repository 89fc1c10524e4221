"""Sums that grow with time, and the times from which they are counted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from certs.terms import DIV, MUL, ROUND, SUM, Bool, add, all_, eq, lt, mul, not_, subterms
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.suspicions import Suspicion
from damlsec.detectors.uses import own_choices
from damlsec.engine.values.sequences import non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry


@dataclass(frozen=True, slots=True)
class Accrual:
    """A choice multiplies some `factors` by the time since `start`, and may divide by some `spans`."""

    entry: Entry
    start: Field
    factors: tuple[Field, ...]
    spans: tuple[Field, ...]


def _accruals_in(probe: Probe) -> Iterator[Accrual]:
    if not any(term is probe.run.now for term in probe.terms):
        return
    timed = {probe.run.now}
    for term in probe.terms:
        if not timed.isdisjoint(term.args):
            timed.add(term)
    own = [field for field in probe.own_fields if field.leaf.is_single]
    products = [term for term in probe.terms if term.op is MUL and term in timed]
    sums = [t for t in subterms(products) if t.op is SUM and t in timed]
    plain = [t for t in sums if not any(each.op is MUL for each in subterms([t]))]
    factors = [
        f for f in probe.addends_of([a for t in products for a in t.args if a not in timed]) if f in own
    ]
    quotients = [term for term in probe.terms if term.op in (DIV, ROUND) and term in timed]
    spans = [field for field in probe.addends_of([term.args[1] for term in quotients]) if field in own]
    for start in [field for field in probe.addends_of(plain) if field in own and factors][:1]:
        yield Accrual(probe.entry, start, tuple(factors), tuple(spans))


@fact
def _accruals(facts: Facts, template: Name) -> list[Accrual]:
    return [accrual for probe in own_choices(facts, template) for accrual in _accruals_in(probe)]


def _backdates(accrual: Accrual, factor: Field, run: Run) -> Bool:
    return all_([run.is_replaced, run.keeps([accrual.start]), not_(eq(run.rise(factor), 0))])


def _is_counted_again(accrual: Accrual, field: Field, run: Run) -> Bool:
    return all_([run.is_replaced, run.keeps([accrual.start]), lt(0, run.rise(field)), non_empty(run.lent)])


def _overvests(whole: Field, paid: Field, run: Run) -> Bool:
    is_over = lt(mul(run.total(whole), 2), add(run.total(paid), run.rise(paid)))
    return all_([run.is_replaced, lt(0, run.total(whole)), eq(run.total(paid), 0), is_over])


def unsettled(probe: Probe) -> Iterator[Suspicion]:
    """A factor changes and the start does not, or a period is added and then counted again."""
    if not probe.run.successors:
        return
    for accrual in _accruals(probe.facts, probe.entry.template):
        start, is_timed = accrual.start, probe.run.now in probe.terms
        for factor in [field for field in accrual.factors if probe.changes(field) and not is_timed]:
            yield Suspicion(
                "warning",
                f"The choice changes {factor} and keeps {start}, so {accrual.entry.choice} applies the new "
                "value to the time that has already passed.",
                f"what has accrued is booked before {factor} changes",
                partial(_backdates, accrual, factor),
                key="accrual",
                fix=f"Book what has accrued, and set {start.label} to the present.",
            )
        if accrual.entry == probe.entry:
            yield from _of_own(probe, accrual)


def _of_own(probe: Probe, accrual: Accrual) -> Iterator[Suspicion]:
    run, start = probe.run, accrual.start
    for field in filter(probe.changes, probe.own_numbers):
        (new, *_) = [n for c in probe.created if c.template == run.this.template for n in probe.at(c, field)]
        sources = probe.addends(new)
        if start in sources and field in sources and len(probe.created) == 1 and not accrual.spans:
            yield Suspicion(
                "warning",
                f"The choice adds to {field} for the time since {start}, which it keeps, so the next run "
                "counts that time again.",
                f"{start} moves on",
                partial(_is_counted_again, accrual, field),
                key="accrual",
                fix=f"Set {start.label} to the present.",
            )
        if start in sources and accrual.spans and len(accrual.factors) == 1 and not probe.changes(start):
            whole = accrual.factors[0]
            yield Suspicion(
                "warning",
                f"{field} grows with the time since {start}, and does not stop at {whole}.",
                f"the new {field} <= {whole}",
                partial(_overvests, whole, field),
                key="uncapped",
                fix=f"Take the time as at most {accrual.spans[0]}.",
            )
