"""The detector `sign`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import EQ, Bool, all_, and_, lt, not_, or_, subterms
from damlsec.claims.assets import Holding, change, same_parties
from damlsec.claims.paths import show_path
from damlsec.detectors.builtin.conservation import rise
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import apart, keep
from damlsec.engine.values.data import Erased, Segments, units
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, flat_map, non_empty
from damlsec.lf.syntax import Name

Place = tuple[Name, tuple[str, ...]]


def _is_negative(field: Field, run: Run) -> Bool:
    return run.some(field, lambda number: lt(number, 0))


def _profits(run: Run) -> Bool:
    """Whether there is more value than before, or an owner who does not act has less."""

    def grows(h: Holding, moved: Segments) -> Bool:
        return and_(apart(h.issuers, run.controllers), lt(0, rise(h, moved)))

    def shrinks(h: Holding, moved: Segments) -> Bool:
        own = change(moved, lambda other: same_parties(h.owners, other.owners), signed=True)
        return all_([non_empty(h.owners), apart(h.owners + h.issuers, run.controllers), lt(own, 0)])

    return or_(run.any_holding(1, grows), or_(run.any_holding(-1, shrinks), run.any_holding(1, shrinks)))


def _written(run: Run, places: list[Place]) -> Segments:
    """The numbers at these places of new contracts that an absent party signs."""
    found: Segments = ()
    for template, path in places:
        signed = keep(
            of_template(run.created, template), lambda c: not_(subset(c.signatories, run.controllers))
        )
        found += flat_map(signed, partial(run.at, paths=[path]))
    return found


def _amounts_from(probe: Probe) -> dict[Field, list[Place]]:
    """Where each number goes, among the amounts of new contracts."""
    found: dict[Field, list[Place]] = {}
    for contract in probe.created:
        assert contract.template is not None
        holder = probe.facts.holders.get(contract.template)
        for leaf, numbers in probe.numbers(contract):
            is_held = holder is not None and leaf.path in (holder.amount, holder.paid_out)
            if is_held or vocabulary.ends_in(vocabulary.MONEY - {"price", "value"}, leaf.path[-1]):
                for field in {field: None for number in numbers for field in probe.addends(number)}:
                    found.setdefault(field, []).append((contract.template, leaf.path))
    return found


def _sum_with(probe: Probe, field: Field) -> tuple[list[Field], list[Field]]:
    """The arguments that a guard adds to this one, and the stored numbers that it holds their sum against."""
    partners: list[Field] = []
    limits: list[Field] = []
    for atom, fields in probe.comparisons:
        if field in fields and (stored := [f for f in fields if f.is_number and f.is_stored]):
            signs = [
                (c > 0, f)
                for term, c in zip(atom.args, atom.data[0], strict=True)
                for f in probe.copied(term)
            ]
            side = next((is_added for is_added, f in signs if f == field), None)
            added = [f for is_added, f in signs if is_added is side and not f.is_stored]
            if len(added) > 1:
                partners, limits = partners + added, limits + stored
    return partners, limits


def _of_argument(probe: Probe, field: Field, amounts: dict[Field, list[Place]]) -> Iterator[Suspicion]:
    negative = partial(_is_negative, field)
    found = partial(Suspicion, property=f"{field} >= 0")
    places = amounts.get(field, [])
    partners, limits = _sum_with(probe, field)
    if any(template in probe.facts.holders for template, _ in places) or partners:
        message = f"A negative {field} is accepted, and moves value the wrong way."
        yield found("error", message, shows=lambda run: and_(negative(run), _profits(run)))
    if paid := [place for partner in partners for place in amounts.get(partner, [])]:

        def overpays(run: Run) -> Bool:
            def is_above(number: Erased) -> Bool:
                return all_([lt(0, units(number)), *[lt(run.total(f), units(number)) for f in limits]])

            return and_(negative(run), any_of(_written(run, paid), is_above))

        message = f"A negative {field} passes the check on the sum, so another part can exceed the whole."
        yield found("error", message, shows=overpays)
    if places and len(field.path) <= 2:
        template, path = places[0]
        yield found(
            "warning" if template in probe.facts.holders else "note",
            f"A negative {field} is accepted, and others then sign a negative "
            f"{template.name}.{show_path(path)}.",
            cause=f"{template}.{show_path(path)}",
            shows=lambda run: and_(negative(run), any_of(_written(run, places), lambda n: lt(units(n), 0))),
        )


def _of_parts(probe: Probe, field: Field, places: list[Place]) -> Iterator[Suspicion]:
    """The parts of a stored list, where `ensure` checks only their total."""
    paid = [
        (t, path) for t, path in places if t != probe.entry.template and probe.facts.leaf(t, path).is_single
    ]

    def overpays(run: Run) -> Bool:
        total = run.total(field)
        is_above = any_of(_written(run, paid), lambda number: lt(total, units(number)))
        return all_([_is_negative(field, run), lt(0, total), is_above])

    checks = [atom for atom in subterms((probe.summary.loaded,)) if atom.op is EQ]
    if paid and any(field in probe.addends(atom) and len(atom.args) > 1 for atom in checks):
        yield Suspicion(
            "warning",
            f"ensure allows a negative {field}, so one part can pay out more than all the parts add up to.",
            f"{field} >= 0",
            overpays,
            key=str(field),
            allows_negatives=True,
            cause=f"{probe.entry.template}.{field.path[-2:]}",
        )


@detector("sign", "Require the number to be positive, in the choice or in ensure.", Trait.CREATES)
def sign(probe: Probe) -> Iterator[Suspicion]:
    """A negative amount is accepted.

    A negative number reverses a payment, or lets another part of a checked sum exceed the whole. It is an
    error if someone gains, and less if it only leaves a negative record that another party signs.

    It is quiet where a later `ensure` rejects the number, and for rates, deltas and adjustments.
    """
    amounts = _amounts_from(probe)
    if not amounts:
        return
    compared = {field for _, fields in probe.comparisons for field in fields}
    for field in probe.arguments + probe.own_fields:
        if not field.is_number or vocabulary.mentions(
            vocabulary.SIGNED, field.label, vocabulary.verb(probe.entry)
        ):
            continue
        is_part = field.is_stored and not field.leaf.is_single and field in amounts
        is_used = not field.is_stored and (field in amounts or (field in compared and len(field.path) <= 2))
        if (is_part or is_used) and probe.can(_is_negative(field, probe.run)):
            yield from (
                _of_parts(probe, field, amounts[field]) if is_part else _of_argument(probe, field, amounts)
            )
