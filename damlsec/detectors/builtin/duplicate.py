"""The detector `duplicate`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product, takewhile

from certs.terms import Bool, Substitution, Term, all_, and_, eq, ite, le, lt, not_, or_
from damlsec.claims.paths import NUMBERS, Leaf, Path, select, show_path
from damlsec.detectors.consulted import has_second_item, is_counted, is_measured, last_label, tallies
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.drafting.harms.scene import agree, template
from damlsec.drafting.session import GuessingPlan
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import List, Segments, Value, units
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.origins import Item, Member, Source, origin_of
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, length, non_empty, total_of
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry


def _list_labels(term: Term) -> list[str]:
    """The fields that lead to the outermost list that a term speaks of."""
    steps = takewhile(lambda step: not isinstance(step, Item), origin_of(term).path)
    return [step.label for step in steps if isinstance(step, Member)]


def _count(item: Value, items: Segments) -> Term | int:
    return total_of(items, lambda other: ite(equal(item, other), 1, 0))


def _repeats(items: Segments) -> Bool:
    return any_of(items, lambda item: le(2, _count(item, items)))


def _made(run: Run) -> Term | int:
    return total_of(flat_map(run.created, lambda contract: run.all_in(contract, *NUMBERS)), units)


def _cut(json: Json, kept: slice, is_deep: bool) -> Json:
    """Each outermost list is cut, and if `is_deep` the lists in its items too."""
    if type(json) is dict:
        return {label: _cut(value, kept, is_deep) for label, value in json.items()}
    if type(json) is list:
        return [_cut(item, kept, is_deep) if is_deep else item for item in json[kept]]
    return json


def _needs_repeat(plan: GuessingPlan, shows: Callable[[Run], Bool], scenario: Json) -> bool:
    """Whether the command fails or yields less without the repeat, whichever of the two items is kept."""
    command, program = scenario["commands"][0], plan.session.program
    made = _made(Run(plan, replay(program, scenario)[0]))
    for kept, is_deep in product((slice(1), slice(-1, None)), (True, False)):
        shorter = command | {"argument": _cut(command["argument"], kept, is_deep)}
        run = Run(plan, replay(program, scenario | {"commands": [shorter]})[0])
        if run.summary.success is True and shows(run) is not True and lt(_made(run), made) is not True:
            return False
    return True


def _counted_twice(probe: Probe, field: Field) -> Suspicion:
    """The same command, with each list in its argument cut to one item, must fail or yield less."""
    run, plan, is_id = probe.run, probe.facts.plan, field.leaf.kind == "CONTRACT_ID"
    seconds = [term for term in probe.terms if has_second_item(term)]
    own = [term for term in seconds if origin_of(term).source is Source.ARGUMENT]
    is_one_list = [not_(term) for term in own if field.path[0] not in _list_labels(term)]
    shorter = Substitution(dict.fromkeys(own, False))
    passes = any(is_measured(probe, label) for label in field.path) and not_(shorter(probe.summary.success))
    gains = or_(passes, is_id and lt(shorter(_made(run)), _made(run)))

    def shows(run: Run) -> Bool:
        return _repeats(run.values(field))

    lists = [f for f in probe.own_fields if not f.leaf.is_single and f.leaf.kind != "PARTY"]
    return Suspicion(
        "error",
        f"{field} can hold the same {'contract' if is_id else 'party'} twice, and it then counts twice.",
        f"{field} has no repeats",
        shows,
        key=str(field),
        hint=all_([gains, *is_one_list, *[le(total_of(run.values(f), lambda _: 1), 1) for f in lists]]),
        confirm=partial(_needs_repeat, plan, shows),
    )


def _repeated(probe: Probe, field: Field) -> Iterator[Suspicion]:
    """In a list of lists, a repeat within one may count where a repeat between two does not."""
    yield (twice := _counted_twice(probe, field))
    seconds = [term for term in probe.terms if has_second_item(term) and last_label(term) == field.label]
    outer = [term for term in seconds if sum(isinstance(step, Item) for step in origin_of(term).path) == 1]
    if len(outer) < len(seconds):
        yield replace(twice, hint=all_([twice.hint, *map(not_, outer)]))


def _has_twins(field: Field, run: Run) -> Bool:
    named = flat_map(run.referred(field), lambda contract: (List(run.named(contract)),))
    ids = run.values(field)
    return all_(
        [
            not_(_repeats(ids)),
            le(2, length(ids)),
            all_of(named, lambda each: eq(_count(each, named), length(named))),
        ]
    )


def _are_equal(contracts: Segments) -> Bool:
    return all_of(
        contracts, lambda a: all_of(of_template(contracts, a.template), lambda b: equal(a.payload, b.payload))
    )


def _one_party_twice(probe: Probe, field: Field) -> Iterator[Suspicion]:
    """Two contracts of one party pass a threshold that is meant for two parties."""
    given = list(leaves(probe.run.referred(field)))
    is_vote = all(c.key is None and c.template not in probe.run.scene.habits.holder for c in given)
    limits = [
        f for _, fields in probe.comparisons for f in fields if f.owner == "this" and f.leaf.kind == "INT64"
    ]
    makers = [flow for c in given for flow, _ in probe.run.scene.habits.survey.creations[template(c)]]
    is_free = not makers or any(not flow.consumed for flow in makers)
    is_counted = given and is_vote and is_free and limits and is_measured(probe, field.label)
    two = le(2, length(probe.run.values(field)))
    if is_counted and probe.can(
        two, not_(_repeats(probe.run.values(field))), not_(_has_twins(field, probe.run))
    ):
        twins = replace(
            _counted_twice(probe, field),
            message=f"{field} can hold two contracts of the same party, who then counts twice.",
            property=f"each contract in {field} is another party's",
            shows=partial(_has_twins, field),
            confirm=partial(_needs_repeat, probe.facts.plan, partial(_has_twins, field)),
            fix="Count the distinct parties, and not the contracts.",
        )
        # Equal contracts come first, since a filter cannot let only one of them count.
        yield replace(twins, hint=and_(twins.hint, _are_equal(probe.run.referred(field))))
        yield twins


def _joins_twice(field: Field, run: Run) -> Bool:
    def has_twice(recorded: Segments) -> Bool:
        return any_of(
            run.controllers, lambda actor: and_(le(2, _count(actor, recorded)), le(1, _count(actor, before)))
        )

    before = run.values(field)
    is_twice = any_of(run.successors, lambda c: has_twice(select(c.payload, field.path)))
    return all_([not_(_repeats(before)), is_twice, not_(run.takes_in)])


def _enters_another(field: Field, run: Run) -> Bool:
    known = run.values(field) + run.controllers
    is_new = any_of(run.successors, lambda new: not_(subset(run.at(new, [field.path]), known)))
    return and_(is_new, not_(run.takes_in))


def _counts_again(field: Field, run: Run) -> Bool:
    """A number rises, and the choice leaves no trace of who raised it."""
    rest = run.leaves(run.this, "PARTY", "BOOL", "ENUM", "CONTRACT_ID")

    def only_rises(new: Contract) -> Bool:
        is_raised = lt(run.total(field), total_of(run.at(new, [field.path]), units))
        return all_([is_raised, *[agree(run.this, new, leaf) for leaf in rest]])

    is_free = and_(not_(non_empty(run.consumed)), not_(run.scene.leaves_mark))
    return all_([run.consumes_this, non_empty(run.lent), is_free, any_of(run.successors, only_rises)])


def _tallies(probe: Probe) -> Iterator[Suspicion]:
    habits, name = probe.run.scene.habits, probe.entry.template
    flow = habits.session.flows.get(probe.entry)
    if (
        flow is None
        or name in habits.tokens
        or probe.run.scene.given
        or all(f.is_stored for f in probe.actors)
    ):
        return
    for field in probe.own_fields:
        place = name, field.path
        is_free = field.is_number and field.leaf.is_single and not flow.compared_with(place)
        is_free = is_free and field not in probe.handed and len(probe.nodes) == len(probe.made)
        decides = is_free and any(other.compared_with(place) for other in habits.choices(name))
        if decides or (is_free and len(probe.created) == 1 and field.path in tallies(probe.facts, name)):
            outcome = ", and another choice decides by it" if decides else ""
            yield Suspicion(
                "error" if decides else "warning",
                f"One party can add to {field} again and again{outcome}.",
                "each party counts once",
                partial(_counts_again, field),
                key=str(field) if decides else "poll",
                fix="Record who has acted, and refuse a party that is on record.",
            )


@fact
def _refuses_repeats(facts: Facts, template: Name, leaf: Leaf) -> Entry | None:
    """A choice that works with two items in a stored list, and never if they have the same party."""
    field, origins = Field("this", leaf), facts.session.survey.origins
    readers = [
        flow.summary.entry
        for flow in facts.session.survey.uses[template]
        if flow.root == template and leaf.path in origins.mentioned(template, flow.summary.ok)
    ]
    for probe in facts.probes(readers, 2):
        items = probe.run.values(field)
        if probe.cannot(_repeats(items)) and probe.can(le(2, length(items))):
            return probe.entry
    return None


def _stores_repeat(template: Name, path: Path, run: Run) -> Bool:
    return any_of(of_template(run.created, template), lambda contract: _repeats(run.at(contract, [path])))


def _stored_repeats(probe: Probe) -> Iterator[Suspicion]:
    for contract in probe.made:
        name = template(contract)
        for leaf in probe.run.leaves(contract, "PARTY"):
            is_new = name != probe.entry.template and not leaf.is_single and not leaf.in_map
            shows = partial(_stores_repeat, name, leaf.path)
            if is_new and probe.can(shows(probe.run)) and (user := _refuses_repeats(probe.facts, name, leaf)):
                place = show_path((name.name, *leaf.path))
                message = (
                    f"The choice lets {place} hold one party twice, and {user.choice} then always fails."
                )
                yield Suspicion("warning", message, f"{place} has no repeats", shows, key=place)


def _by_proxy(probe: Probe, field: Field) -> Iterator[Suspicion]:
    """One of several parties adds any name to a list that is counted and bars a second entry."""
    is_open = probe.actors and not any(actor.is_stored for actor in probe.actors)
    is_audience = field in probe.copied(probe.run.this.stakeholders)
    shows = partial(_enters_another, field)
    if is_open and not is_audience and probe.changes(field) and probe.can(shows(probe.run)):
        is_vote = is_counted(probe.facts, probe.entry.template, field.path) and len(probe.created) == 1
        message = f"The caller can enter another party in {field}, and the list is counted."
        fix, wanted = "Enter the controller.", f"the new party in {field} is a controller"
        yield from [Suspicion("warning", message, wanted, shows, key=str(field), fix=fix)] * is_vote


@detector("duplicate", "Refuse repeats with DA.List.unique, use a Set, or consume each item.")
def duplicate(probe: Probe) -> Iterator[Suspicion]:
    """A contract or a party that is listed twice counts twice.

    A repeat in an argument passes a threshold or adds to an amount, and the same command without the repeat
    fails or yields less. Or a party that is already on a counted list can join it again, or add to a tally
    that keeps no list. Or a list with a repeat is stored, and the choice that uses it then always fails.

    It is quiet where each item is consumed, where the list becomes a set, and for lists of observers.
    """
    run = probe.run
    can_repeat = probe.summary.bound != 1
    yield from _stored_repeats(probe) if can_repeat else _tallies(probe)
    for field in probe.arguments:
        is_list = (
            field.leaf.kind in ("CONTRACT_ID", "PARTY") and not field.leaf.is_single and not field.leaf.in_map
        )
        is_list = is_list and (field.leaf.kind != "PARTY" or field.leaf.field == field.path)
        if can_repeat and is_list and probe.can(_repeats(run.values(field))):
            yield from _repeated(probe, field)
        if can_repeat and is_list and field.leaf.kind == "CONTRACT_ID":
            yield from _one_party_twice(probe, field)
    for field in probe.own_fields:
        if field.leaf.kind == "PARTY" and not field.leaf.is_single and not field.leaf.in_map:
            joins = partial(_joins_twice, field)
            if probe.can(joins(run)) and is_counted(probe.facts, probe.entry.template, field.path):
                message = f"A party that is already in {field} can add itself again, and the list is counted."
                yield Suspicion("error", message, f"{field} has no repeats", joins, key=str(field))
            yield from _by_proxy(probe, field)
