"""Agreed numbers that a choice passes over, for a constant or for its own copy."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, and_, not_
from damlsec.claims.paths import Leaf
from damlsec.detectors.probes import Probe
from damlsec.detectors.ranges import is_quantity
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.states import plain
from damlsec.detectors.suspicions import Suspicion
from damlsec.detectors.uses import Use
from damlsec.drafting.queries import apart, same
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of
from damlsec.lf.syntax import Name


def _differs(field: Field, template: Name, leaf: Leaf, run: Run) -> Bool:
    made = of_template(run.created, template)
    return any_of(made, lambda new: apart(run.at(new, [leaf.path]), run.values(field)))


def replaced_terms(probe: Probe) -> Iterator[Suspicion]:
    """The next contract gets a fixed number where this one has an agreed number of the same name."""
    agreed = {field.label: field for field in probe.own_fields if field.leaf.kind == "NUMERIC"}
    for new in [each for each in probe.created if each.template != probe.entry.template]:
        for leaf, numbers in probe.numbers(new):
            is_fixed = bool(numbers) and all(type(number) is int and number for number in numbers)
            if is_fixed and new.template and (field := agreed.get(leaf.path[-1])):
                place = f"{new.template.name}.{plain(leaf)}"
                yield Suspicion(
                    "warning",
                    f"The choice writes a constant into {place}, whatever {field} says.",
                    f"{place} == {field}",
                    partial(_differs, field, new.template, leaf),
                    key=place,
                    hint=any_of(probe.run.created, partial(same, new)),
                    fix=f"Copy {field}.",
                )


def _disagrees(own: Field, theirs: Field, use: Use, run: Run) -> Bool:
    is_others = any_of(use.contracts(run), lambda c: not_(subset(c.signatories, run.this.signatories)))
    return and_(is_others, apart(run.values(own), run.values(theirs)))


def outweighed_terms(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """The choice computes with its own copy of a term, and not with the one that another party signed."""
    computed = [number for number in probe.new_numbers if number not in probe.origins]
    inputs, compared = probe.mentioned(computed), [f for _, fields in probe.comparisons for f in fields]
    for own in [field for field in inputs if field.owner == "this" and is_quantity(field.leaf)]:
        theirs = Field(use.template, own.leaf)
        if own.leaf in probe.facts.leaves(use.template) and theirs not in inputs + compared:
            yield Suspicion(
                "warning",
                f"The choice computes with {own}, and never compares it with {theirs}.",
                f"{own} == {theirs}",
                partial(_disagrees, own, theirs, use),
                key=str(theirs),
                cause=str(theirs),
                fix=f"Use {theirs}, or require the two to be equal.",
            )
