"""The detector `deadline`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, Int, add, all_, and_, any_, lt, mul, not_, or_
from damlsec.claims.assets import Holding, change, same_parties
from damlsec.claims.paths import Leaf, select, show_path
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run, of_template
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import DAY, TIMES
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import without
from damlsec.engine.core.effects import Contract, Create, Exercise
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, non_empty
from damlsec.lf.syntax import Name


def _ends(contract: Contract, leaf: Leaf) -> Segments:
    """A date lasts until its midnight."""
    values = select(contract.payload, leaf.path)
    return flat_map(values, lambda day: (mul(add(day, 1), DAY),)) if leaf.kind == "DATE" else values


def _is_past(now: Int, contract: Contract, deadlines: list[Leaf]) -> Bool:
    ends = tuple([end for leaf in deadlines for end in _ends(contract, leaf)])
    return and_(non_empty(ends), all_of(ends, lambda end: lt(end, now)))


def _is_early(now: Int, contract: Contract, deadlines: list[Leaf]) -> Bool:
    ends = tuple([end for leaf in deadlines for end in _ends(contract, leaf)])
    return and_(non_empty(ends), all_of(ends, lambda end: lt(add(now, DAY), end)))


@fact
def _enforced(facts: Facts, template: Name) -> dict[Leaf, bool]:
    """The deadlines of a template, and for each whether one of its choices enforces it.

    A time that a choice other than a clean-up waits for is a maturity.
    """
    times = [leaf for leaf in facts.leaves(template) if leaf.kind in TIMES and not leaf.in_map]
    if not times:
        return {}
    probes = [probe for probe in facts.probes(facts.choices(template)) if probe.reads_time]
    found = {}
    for leaf in times:
        ended, cleaned, awaited = False, False, False
        for probe in probes:
            run = probe.run
            past, early = _is_past(run.now, run.this, [leaf]), _is_early(run.now, run.this, [leaf])
            if probe.cannot(past) and probe.can(early):
                ended = True
            elif probe.cannot(early) and probe.can(past):
                is_exit = vocabulary.is_exit(probe.entry)
                cleaned, awaited = cleaned or is_exit, awaited or not is_exit
        is_named = vocabulary.mentions(vocabulary.DEADLINE, leaf.path[-1]) and "not" not in vocabulary.words(
            leaf.path[-1]
        )
        is_lock = vocabulary.mentions(vocabulary.ENCUMBRANCE, template.name, *leaf.path)
        if not is_lock and not awaited and (is_named or (ended and cleaned)):
            found[leaf] = ended or cleaned
    return found


def _goes_ahead(run: Run) -> Bool:
    """Whether a new party comes to sign, or value reaches a new owner."""
    signers = flat_map((run.this, *run.used), lambda contract: contract.signatories)

    def gains(h: Holding, moved: Segments) -> Bool:
        is_moved = any_of(moved, lambda other: other.sign < 0)
        return and_(is_moved, lt(0, change(moved, lambda other: same_parties(h.owners, other.owners))))

    signs = any_of(run.created, lambda contract: not_(subset(contract.signatories, signers)))
    return or_(signs, run.any_holding(1, gains))


def _own(probe: Probe) -> Iterator[Suspicion]:
    enforced, run = _enforced(probe.facts, probe.entry.template), probe.run
    deadlines = list(enforced)
    if not deadlines or not probe.can(_is_early(run.now, run.this, deadlines)):
        return
    hands_over = any(field.owner == "this" for field in probe.copied(probe.summary.result))
    checked = [field for atom, fields in probe.comparisons if run.now in atom.args for field in fields]
    read = {field.leaf for field in checked if field.owner == "this" and field.leaf in enforced}
    is_guarded = any(enforced.values()) and not read
    only_splits = probe.entry.template in probe.facts.holders and all(
        contract.template == probe.entry.template for contract in probe.created
    )
    if only_splits or (read and len(deadlines) > 1):
        return

    def honoured(run: Run) -> Bool:
        outsider_acts = non_empty(without(run.controllers, run.this.signatories))
        counts = and_(is_guarded and hands_over, run.consumes_this)
        votes = all_([is_guarded, outsider_acts, non_empty(run.created)])
        return all_(
            [
                _is_past(run.now, run.this, deadlines),
                non_empty(run.lent),
                any_([_goes_ahead(run), counts, votes]),
            ]
        )

    shown = f"this.{show_path(deadlines[-1].path)}"
    yield Suspicion("warning", f"The choice still goes ahead after {shown}.", f"now < {shown}", honoured)


def _of_inputs(probe: Probe) -> Iterator[Suspicion]:
    """A contract that is used through a choice of its own is that choice's concern."""
    read = [
        n for n in probe.own_nodes if type(n) is not Create and getattr(n, "choice", "Archive") == "Archive"
    ]
    asked = {n.contract.template for n in probe.nodes if type(n) is Exercise and n.choice != "Archive"}
    ended = {n.contract.template for n in read if type(n) is Exercise}
    remade = {contract.template for contract in probe.created}
    for template in dict.fromkeys([node.contract.template for node in read]):
        if template not in ended or template in asked | remade | {probe.entry.template}:
            continue
        enforced = _enforced(probe.facts, template)
        deadlines = [leaf for leaf in enforced if enforced[leaf]]

        def is_stale(run: Run, template: Name = template, deadlines: list[Leaf] = deadlines) -> Bool:
            stale = any_of(
                of_template(run.consumed, template), partial(_is_past, run.now, deadlines=deadlines)
            )
            return and_(stale, non_empty(run.created))

        inputs = of_template(probe.run.consumed, template)
        if deadlines and probe.can(any_of(inputs, partial(_is_early, probe.run.now, deadlines=deadlines))):
            shown = f"{template.name}.{show_path(deadlines[-1].path)}"
            message = f"The choice honours a {template.name} after its {show_path(deadlines[-1].path)}."
            yield Suspicion("warning", message, f"now < {shown}", is_stale, key=shown)


@detector("deadline", "Call assertWithinDeadline on the deadline, or compare it with getTime.")
def deadline(probe: Probe) -> Iterator[Suspicion]:
    """An offer, a vote or an approval is honoured after its deadline.

    A time field is a deadline if its name says so, or if one choice works only before it and a clean-up
    only after it. The finding is a run after every deadline of the contract in which a new party signs,
    value changes hands, or the contract is counted.

    It is quiet for exits, for choices that all the signatories control, for locks, and for times that a
    choice waits for.
    """
    if not vocabulary.is_exit(probe.entry):
        yield from _own(probe)
        yield from _of_inputs(probe)
