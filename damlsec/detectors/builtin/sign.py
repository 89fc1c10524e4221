"""The detector `sign`: for each number that goes into a new one, what happens if either is negative."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from certs.terms import EQ, Bool, all_, and_, le, lt, not_, or_, subterms
from damlsec.claims.assets import Holding, change, same_purse
from damlsec.claims.paths import Leaf
from damlsec.detectors.facts import Facts
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.states import plain
from damlsec.detectors.suspicions import Suspicion, detector, gravest_first
from damlsec.detectors.triage import Trait
from damlsec.detectors.uses import is_comparable
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.harms.reading import is_scaled
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import apart
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments, units
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, non_empty
from damlsec.lf.syntax import Name

Target = tuple[Name, Leaf]
_SUMS = vocabulary.AMOUNT | vocabulary.COST
_SIGNED = vocabulary.SIGNED - {"rate"}


def _is_negative(field: Field, run: Run) -> Bool:
    return run.some(field, lambda number: lt(number, 0))


def _written(target: Target, run: Run) -> Segments:
    return flat_map(of_template(run.created, target[0]), lambda new: run.at(new, [target[1].path]))


def _is_below_zero(target: Target, run: Run) -> Bool:
    return any_of(_written(target, run), lambda number: lt(units(number), 0))


def _profits(field: Field, run: Run) -> Bool:
    """Whether there is then more value than before, or an owner who does not act has less."""
    scene = run.scene

    def grows(h: Holding) -> Bool:
        return and_(apart(h.issuers, run.controllers), lt(0, scene.supply_change(h)))

    def shrinks(h: Holding) -> Bool:
        own = change(scene.moved[scene.asset(h)], partial(same_purse, h), signed=True)
        return all_([non_empty(h.owners), apart(h.owners + h.issuers, run.controllers), lt(own, 0)])

    gains = or_(scene.any_given(grows), any_of(scene.taken + scene.given, shrinks))
    return and_(_is_negative(field, run), gains)


def _overpays(field: Field, target: Target, wholes: list[Field], run: Run) -> Bool:
    """A part is negative, and so another is more than the whole."""
    totals = [run.total(whole) for whole in wholes]
    exceeds = any_of(_written(target, run), lambda n: all_([and_(lt(0, t), lt(t, units(n))) for t in totals]))
    return and_(_is_negative(field, run), exceeds)


def _reaches(field: Field, target: Target, run: Run) -> Bool:
    return all_([_is_negative(field, run), non_empty(_written(target, run)), run.concerns_others])


def _overdraws(target: Target, terms: list[Field], run: Run) -> Bool:
    return all_([*[run.every(each, partial(le, 1)) for each in terms], _is_below_zero(target, run)])


def _is_quantity(facts: Facts, target: Target) -> bool:
    """Whether a field is a sum, a price or a rate. A whole number may be a count, unless it is held."""
    leaf, holder = target[1], facts.holders.get(target[0])
    is_plain = len(leaf.path) <= 2 and not vocabulary.says(leaf.path, _SIGNED | vocabulary.BOUND)
    is_sum = leaf.kind == "NUMERIC" or vocabulary.says(leaf.path, _SUMS)
    return (holder is not None and leaf.path == holder.amount) or (is_plain and is_sum)


def _is_acted_on(facts: Facts, target: Target) -> bool:
    """False if choices make something of the contract, but none while this number is negative."""
    field = Field("this", target[1])

    def goes_on(probe: Probe) -> bool:
        def is_outcome(new: Contract) -> Bool:
            has_it = field in probe.mentioned(scalars(new.payload))
            return has_it or not_(non_empty(of_template(probe.run.consumed, new.template)))

        return probe.can(_is_negative(field, probe.run), any_of(probe.run.created, is_outcome))

    users = [probe for probe in facts.probes(facts.choices(target[0])) if probe.created]
    return not users or any(map(goes_on, users))


def _starts_negative(facts: Facts, target: Target) -> bool:
    """Whether a bare create can make it so, or an argument that is not reported where it is given."""

    def states_it(maker: Probe) -> bool:
        run, made = maker.run, of_template(maker.run.created, target[0])
        is_given = any(not each.is_stored for each in maker.copied(_written(target, run)))
        is_own = all_of(made, lambda new: subset(new.stakeholders, run.controllers))
        return is_given and maker.can(_is_below_zero(target, run)) and maker.cannot(not_(is_own))

    if makers := [entry for entry in facts.creators(target[0]) if entry.template != target[0]]:
        return any(map(states_it, facts.probes(makers)))
    return facts.admits(*target, lambda number: lt(number, 0))


def _wholes(probe: Probe, field: Field) -> Iterator[tuple[list[Field], list[Field]]]:
    """For each checked sum that a number is a part of, all its parts and the stored whole."""
    if field.is_stored:
        checks = [(atom, probe.addends(atom)) for atom in subterms((probe.summary.loaded,)) if atom.op is EQ]
    else:
        checks = probe.comparisons
    for atom, fields in checks:
        parts = [f for f in fields if f.owner == field.owner and (f == field or not f.is_stored)]
        is_sum = len(parts) > 1 or not field.leaf.is_single
        wholes = [f for f in fields if f.is_number and f.is_stored and f not in parts]
        if field in parts and wholes and is_sum and len(atom.args) > 2 and not is_scaled([atom]):
            yield parts, wholes


def _of_argument(probe: Probe, field: Field, flows: dict[Target, list[Field]]) -> Iterator[Suspicion]:
    facts, is_delta = probe.facts, probe.is_named(_SIGNED) or vocabulary.says(field.path, _SIGNED)
    lead, fix = f"A negative {field} is accepted, and", f"Require {field} to be positive."
    found = partial(Suspicion, property=f"{field} >= 0", fix=fix)
    targets, sums = [target for target in flows if field in flows[target]], list(_wholes(probe, field))
    held = [
        t
        for t in targets
        if t[0] in probe.run.scene.habits.tokens and t[1].path in facts.holders[t[0]].numbers
    ]
    if sums or held:
        shows = partial(_profits, field)
        yield found("note" if is_delta else "error", f"{lead} moves value the wrong way.", shows=shows)
    for parts, wholes in sums:
        for target in [target for target in flows if set(parts) & set(flows[target])]:
            message, shows = (
                f"{lead} lets another part exceed the whole.",
                partial(_overpays, field, target, wholes),
            )
            yield found("note" if is_delta else "error", message, shows=shows)
    if len(field.path) > 2:
        return
    for name, leaf in targets:
        place, terms = f"{name.name}.{plain(leaf)}", flows[name, leaf]
        is_listed = not (leaf.is_single or leaf.in_map)
        is_step = not is_listed and any(f.leaf == leaf and f.owner in (name, "this") for f in terms)
        is_token = name in probe.run.scene.habits.tokens
        is_setting = (
            name == probe.entry.template and leaf.kind == "NUMERIC" and not (is_token or field.path[1:])
        )
        is_quantity = (
            leaf.path == facts.holders[name].amount if is_token else _is_quantity(facts, (name, leaf))
        )
        if is_step or is_setting or is_quantity or leaf.kind == "NUMERIC":
            is_grave = is_step or is_setting or (is_quantity and _is_acted_on(facts, (name, leaf)))
            yield found(
                "warning" if is_grave and not is_delta else "note",
                f"{lead} changes {place} the wrong way." if is_step else f"{lead} goes into {place}.",
                shows=partial(_reaches, field, (name, leaf)),
                cause=place,
            )


def _of_stored(probe: Probe, field: Field, flows: dict[Target, list[Field]]) -> Iterator[Suspicion]:
    facts, own = probe.facts, (probe.entry.template, field.leaf)
    found = partial(Suspicion, "warning", property=f"{field} >= 0", allows_negatives=True, cause=str(own[0]))
    lead, fix = f"ensure allows a negative {field},", f"Require {plain(field.leaf)} to be positive in ensure."
    for target, terms in [(target, terms) for target, terms in flows.items() if field in terms]:
        place = f"{target[0].name}.{plain(target[1])}"
        if not field.leaf.is_single and target[0] != own[0] and any(_wholes(probe, field)):
            message = f"{lead} so one part can pay out more than all the parts add up to."
            shows, cause = partial(_overpays, field, target, [field]), f"{own[0]}.{field.path[-2:]}"
            yield found(message, shows=shows, key=str(field), fix=fix, cause=cause)
        if not (is_comparable(probe) and field.leaf.is_single and _is_quantity(facts, own)):
            continue
        holder = facts.holders.get(own[0])
        is_charge = holder is not None and all(actor.path != holder.owner for actor in probe.actors)
        if target == own and not all(each.is_stored for each in terms):
            yield Suspicion(
                "note" if is_charge and not probe.is_named(vocabulary.PAY) else "warning",
                f"The choice can take more off {field} than there is, and leave it negative.",
                f"the new {place} >= 0",
                partial(_overdraws, target, terms),
                key=f"below {field}",
                fix=f"Refuse more than {field}, in the choice or in ensure.",
            )
        elif target != own and _is_quantity(facts, target) and _starts_negative(facts, own):
            message = f"{lead} and the choice lets it into {place}."
            passed = found(message, shows=partial(_reaches, field, target), key="stored", fix=fix)
            is_sum = vocabulary.says(field.path, _SUMS | vocabulary.PRICE)
            binds = any_of(
                probe.run.created, lambda c: not_(subset(c.signatories, probe.run.this.signatories))
            )
            is_carried_along = len(field.path) > 1 and terms == [field] and target[1].path == field.path
            is_grave = not is_carried_along and or_(is_sum, binds)
            yield from (replace(passed, hint=is_grave), replace(passed, severity="note"))


@detector("sign", "Require the number to be positive, in the choice or in ensure.", Trait.CREATES)
def sign(probe: Probe) -> Iterator[Suspicion]:
    """A negative amount is accepted.

    A negative number reverses a payment, or lets another part of a checked sum exceed the whole. It is an
    error if someone gains, and a warning if it goes into a number in which another party has a stake. Or
    `ensure` allows a negative sum that a choice then acts on, or a choice takes more off one than there is.

    It is quiet where a later `ensure` rejects the number. One that is named as a delta is a note.
    """
    flows: dict[Target, list[Field]] = {}
    for contract in probe.wrought:
        for leaf, numbers in probe.numbers(contract):
            terms = [field for number in numbers for field in probe.addends(number) if field.is_number]
            flows.setdefault((template(contract), leaf), []).extend(terms)
    used, found = {field for terms in flows.values() for field in terms}, list[Suspicion]()
    for field in [field for field in probe.arguments if field.is_number and used]:
        is_used = field in used or (len(field.path) <= 2 and field in probe.checked)
        if is_used and probe.can(_is_negative(field, probe.run)):
            found += _of_argument(probe, field, flows)
    yield from gravest_first(found)
    for field in [field for field in probe.own_fields if field in used]:
        yield from _of_stored(probe, field, flows)
