"""The detector `guard-gap`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, le, not_
from damlsec.claims.paths import Leaf, select
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.drafting import vocabulary
from damlsec.engine.values.data import units
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import all_of, any_of, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry

_FEWEST_SIBLINGS = 2


@fact
def _setters(facts: Facts, template: Name, leaf: Leaf) -> list[Entry]:
    """The choices that set a number from their argument, if all of them insist that it is positive."""
    found = []
    for probe in facts.probes(facts.creators(template)):
        made = of_template(probe.run.created, template)
        sources = [
            f
            for c in probe.created
            if c.template == template
            for f in probe.copied(select(c.payload, leaf.path))
        ]
        if any(not field.is_stored for field in sources):
            if not probe.cannot(any_of(made, lambda c: le(units(select(c.payload, leaf.path)[0]), 0))):
                return []
            found.append(probe.entry)
    return found


def _unchecked_numbers(probe: Probe) -> Iterator[Suspicion]:
    run = probe.run
    lists = [f for f in probe.arguments if not f.leaf.is_single and f.leaf.kind in ("CONTRACT_ID", "PARTY")]
    compared = {field for _, fields in probe.comparisons for field in fields} if lists else set()
    for field in probe.own_fields:
        if field not in compared or not field.is_number or not field.leaf.is_single:
            continue
        for evidence in lists:

            def passes(run: Run, field: Field = field, evidence: Field = evidence) -> Bool:
                is_broken = run.every(field, lambda number: le(number, 0))
                return all_([is_broken, not_(non_empty(run.values(evidence))), non_empty(run.lent)])

            bare = and_(run.every(field, partial(le, 1)), not_(non_empty(run.values(evidence))))
            if (
                probe.can(passes(run))
                and probe.cannot(bare)
                and (setters := _setters(probe.facts, probe.entry.template, field.leaf))
            ):
                yield Suspicion(
                    "warning",
                    f"{setters[0].choice} insists that {field} is positive, but ensure does not. A contract "
                    f"created with zero lets this choice pass with an empty {evidence}.",
                    f"{field} > 0",
                    passes,
                    key=str(field),
                )


def _is_in(flag: Field, value: bool, run: Run) -> Bool:
    return equal(run.values(flag)[0], value)


def _goes_on(flag: Field, run: Run) -> Bool:
    """Whether the choice does something for a party that is not in charge, and leaves the flag alone."""
    is_kept = all_of(run.successors, lambda c: equal(select(c.payload, flag.path)[0], run.values(flag)[0]))
    return all_([non_empty(run.created), non_empty(run.lent), is_kept])


@fact
def _respecting(facts: Facts, template: Name, flag: Field, value: bool) -> list[Entry]:
    """The choices that demand this value of a flag, if at least three quarters of the others like them do."""
    probes = [p for p in facts.probes(facts.choices(template)) if not vocabulary.is_exit(p.entry)]
    alike = [probe for probe in probes if probe.can(_goes_on(flag, probe.run))]
    strict = [probe.entry for probe in alike if probe.cannot(_is_in(flag, not value, probe.run))]
    return strict if len(strict) >= _FEWEST_SIBLINGS and 4 * len(strict) >= 3 * (len(alike) - 1) else []


def _unchecked_flags(probe: Probe) -> Iterator[Suspicion]:
    if vocabulary.is_exit(probe.entry):
        return
    flags = [field for field in probe.own_fields if field.leaf.kind == "BOOL" and field.leaf.is_single]
    for flag in flags:
        for value in (True, False):

            def ignores(run: Run, flag: Field = flag, value: bool = value) -> Bool:
                return and_(_is_in(flag, not value, run), _goes_on(flag, run))

            has_both = probe.can(ignores(probe.run)) and probe.can(_is_in(flag, value, probe.run))
            if has_both and (strict := _respecting(probe.facts, probe.entry.template, flag, value)):
                demand = f"{'' if value else 'not '}{flag}"
                message = f"The choice does not require {demand}, as {strict[0].choice} and others do."
                yield Suspicion("warning", message, demand, ignores, key=str(flag))


@detector("guard-gap", "Put the check in ensure, or make it on this path too.")
def guard_gap(probe: Probe) -> Iterator[Suspicion]:
    """A check that other paths make is missing on this one.

    The setters of a threshold refuse zero, but a contract can be created with zero, and a guard then passes
    with no evidence. Or most of a template's choices respect a flag, such as `paused`, and one does not.

    It is quiet for the choices that set the flag, for exits, and for choices that all signatories control.
    """
    yield from _unchecked_numbers(probe)
    yield from _unchecked_flags(probe)
