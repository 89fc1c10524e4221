"""Stored numbers that nothing keeps from being negative."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, le, lt, not_
from damlsec.claims.paths import NUMBERS, Leaf, show_path
from damlsec.detectors.facts import Facts
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.suspicions import Suspicion
from damlsec.detectors.uses import is_comparable
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import scalars
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import units
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, non_empty
from damlsec.lf.syntax import Name

_SUMS = vocabulary.AMOUNT | vocabulary.PRICE


def is_quantity(leaf: Leaf) -> bool:
    """Whether a field is a plain sum, price or rate. Only its name tells a whole one from a count."""
    is_plain = leaf.is_single and len(leaf.path) <= 2 and leaf.kind in NUMBERS
    is_signed = vocabulary.says(leaf.path, vocabulary.SIGNED - {"rate"} | vocabulary.BOUND)
    return is_plain and not is_signed and (leaf.kind == "NUMERIC" or vocabulary.says(leaf.path, _SUMS))


def _passes_on(field: Field, template: Name, run: Run) -> Bool:
    """A number that binds only those who signed it counts if it is named as a sum or a price."""
    is_named = vocabulary.says(field.path, _SUMS)

    def concerns_others(new: Contract) -> Bool:
        is_shared = not_(subset(run.this.stakeholders + new.stakeholders, run.controllers))
        return and_(is_shared, is_named or not_(subset(new.signatories, run.this.signatories)))

    return and_(is_negative(field, run), any_of(of_template(run.created, template), concerns_others))


def is_negative(field: Field, run: Run) -> Bool:
    return run.some(field, lambda number: lt(number, 0))


def goes_on_negative(facts: Facts, template: Name, leaf: Leaf) -> bool:
    """False if choices make something of the contract, but none while this number is negative.

    To renew a contract without the number, as a counter is renewed on a refusal, makes nothing of it.
    """
    users = [probe for probe in facts.probes(facts.choices(template)) if probe.created]
    field = Field("this", leaf)

    def goes_on(probe: Probe) -> bool:
        run = probe.run

        def is_outcome(new: Contract) -> Bool:
            is_renewal = non_empty(of_template(run.consumed, new.template))
            is_holding = new.template in facts.holders
            return is_holding or field in probe.mentioned(scalars(new.payload)) or not_(is_renewal)

        return probe.can(is_negative(field, run), any_of(run.created, is_outcome))

    return not users or any(map(goes_on, users))


def _is_source(probe: Probe, field: Field) -> bool:
    """Whether a bare create, or an argument that binds nobody else, can make a number negative."""
    facts, name = probe.facts, probe.entry.template

    def states_it(maker: Probe) -> bool:
        made = of_template(maker.run.created, name)
        numbers = flat_map(made, lambda new: maker.run.at(new, [field.path]))
        is_own = all_of(made, lambda new: subset(new.signatories, maker.run.controllers))
        is_given = any(not each.is_stored for each in maker.copied(numbers))
        is_below = any_of(numbers, lambda number: lt(units(number), 0))
        return is_given and maker.can(is_below) and maker.cannot(not_(is_own))

    if makers := [entry for entry in facts.creators(name) if entry.template != name]:
        return any(map(states_it, facts.probes(makers)))
    return facts.admits(name, field.leaf, lambda number: lt(number, 0))


def _falls_below_zero(field: Field, inputs: list[Field], run: Run) -> Bool:
    def is_below(new: Contract) -> Bool:
        return any_of(run.at(new, [field.path]), lambda number: lt(units(number), 0))

    are_positive = all_([run.every(each, partial(le, 1)) for each in inputs])
    return and_(are_positive, any_of(run.successors, is_below))


def _is_charge(probe: Probe) -> bool:
    """Whether an issuer acts on a holding, which it may well mean to overdraw."""
    holder, actors = probe.facts.holders.get(probe.entry.template), probe.copied(probe.run.controllers)
    is_repayment = vocabulary.mentions(vocabulary.PAY, vocabulary.verb(probe.entry))
    return holder is not None and not is_repayment and all(actor.path != holder.owner for actor in actors)


def unbounded(probe: Probe) -> Iterator[Suspicion]:
    """A negative term reaches another number, or an argument takes more off a number than there is."""
    own, quantities = probe.entry.template, [field for field in probe.own_fields if is_quantity(field.leaf)]
    if not quantities or not is_comparable(probe):
        return
    is_overdraft = _is_charge(probe)
    for new in probe.created:
        assert new.template is not None
        for leaf in filter(is_quantity, probe.run.leaves(new, *NUMBERS)):
            inputs = [f for n in terms_at(new.payload, leaf) for f in probe.addends(n) if f.is_number]
            place = show_path((new.template.name, *leaf.path))
            for field in [each for each in inputs if each in quantities]:
                is_updated = (new.template, leaf) == (own, field.leaf)
                if is_updated and not is_overdraft and not all(each.is_stored for each in inputs):
                    yield Suspicion(
                        "warning",
                        f"The choice can take more off {field} than there is, and leave it negative.",
                        f"the new {place} >= 0",
                        partial(_falls_below_zero, field, inputs),
                        key=f"below {field}",
                        fix=f"Refuse more than {field}, in the choice or in ensure.",
                    )
                elif not is_updated and _is_source(probe, field):
                    yield Suspicion(
                        "warning",
                        f"ensure allows a negative {field}, and the choice lets it into {place}.",
                        f"{field} >= 0",
                        partial(_passes_on, field, new.template),
                        key="stored",
                        cause=str(own),
                        allows_negatives=True,
                        fix=f"Require {show_path(field.path)} to be positive in ensure.",
                    )
