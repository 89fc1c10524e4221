"""The detector `ignored-input`: what is stored or supplied, and never consulted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from certs.terms import Bool, Term, all_, and_, le, not_
from damlsec.claims.paths import NUMBERS, Leaf
from damlsec.detectors.consulted import consulted, is_counted, passed_over, tallies
from damlsec.detectors.facts import Facts
from damlsec.detectors.findings import Severity
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.states import State, constants, is_collection, plain, states, writers
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.uses import Use, can, pays_out, uses_in
from damlsec.drafting import vocabulary
from damlsec.drafting.harms.reading import is_scaled
from damlsec.drafting.queries import overlap
from damlsec.engine.core.effects import Contract, Lookup
from damlsec.engine.values.data import List
from damlsec.engine.values.merging import slots
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.rewriting import terms_in
from damlsec.engine.values.sequences import any_of, flat_map, leaves, non_empty, total_of
from damlsec.lf.syntax import Name

Case = tuple[bool, str, Callable[[Run], Bool]]
"""Whether it deserves a warning, when the choice goes ahead, and a run that shows it."""
_RATES = (vocabulary.PRICE - vocabulary.COST) | {"rate"}


def _is_verdict(probe: Probe, use: Use, leaf: Leaf) -> bool:
    """Whether a field is the point of its contract: a flag in evidence, or all that its maker is told."""
    facts, name = probe.facts, use.template
    is_evidence = not use.is_own and name not in [*facts.holders, *[c.template for c in probe.created]]
    if is_evidence and len(leaf.path) == 1 and (leaf.kind == "BOOL" or not facts.creators(name)):
        return True
    for maker in facts.makers(name):
        given = maker.copied(
            tuple([maker.run.at(c, [leaf.path]) for c in maker.created if c.template == name])
        )
        has_terms = any(
            f.is_number or f.leaf.kind == "PARTY" for f in maker.arguments if f not in maker.actors
        )
        if (is_evidence or leaf.kind == "BOOL") and not has_terms and not all(f.is_stored for f in given):
            return True
    return False


def _flag(probe: Probe, use: Use, state: State) -> Iterator[Case]:
    """A flag or a status counts if it is a mark of use, another party's switch, a stage or a verdict."""
    facts, name, leaf, flows = probe.facts, use.template, state.leaf, probe.facts.session.flows
    setters = [entry for entry in writers(facts, name, leaf) if entry != use.entry]
    marks = [each for c in probe.made if c.template == name for each in terms_at(c.payload, leaf)]
    marks = [each for each in marks if not isinstance(each, Term)]
    is_named, when = vocabulary.says(leaf.path, vocabulary.STOP | vocabulary.STATUS), f"when {use.say(state)}"
    if marks and leaf.kind == "BOOL" and len(probe.created) > 1:
        yield True, when, lambda run: and_(marks[0] == state.value, use.meets(state, run))
    stages = [
        entry for entry in setters if constants(facts, name, leaf).get(entry) and entry.template == name
    ]
    if marks and use.is_own and leaf.kind != "BOOL" and any(can(facts, e, state.is_entered) for e in stages):
        yield len(stages) > 1 or vocabulary.says(leaf.path, vocabulary.STATUS), when, state.is_left
    is_switch = len(setters) > 1 and all(
        flows[e].controllers != flows[use.entry].controllers for e in setters
    )
    is_verdict = _is_verdict(probe, use, leaf)
    is_bad = leaf.kind != "BOOL" or state.value == vocabulary.says(leaf.path, vocabulary.STOP)
    if is_bad and (setters or is_verdict or (not use.is_own and name not in facts.holders)):
        is_grave = (is_switch or is_verdict or is_named) and leaf.kind != "TEXT" and leaf.is_single
        yield (
            is_grave,
            when,
            lambda run: all_([use.meets(state, run), use.matters(run), not use.is_own or use.binds(run)]),
        )


def _collection(probe: Probe, use: Use, leaf: Leaf) -> Iterator[Case]:
    """The choice adds one who is there already, or acts for a party who is not there.

    Former owners, observers and remarks may repeat, and so may those who bring an amount.
    """
    run, facts, name = probe.run, probe.facts, use.template
    listed = probe.copied(tuple([run.at(new, [leaf.path]) for new in probe.created if new.template == name]))
    added = [field for field in listed if field.leaf.is_single]
    is_audience = any(f.leaf == leaf for c in (run.this, *probe.used) for f in probe.copied(c.stakeholders))
    roles = [each for each in facts.leaves(name) if each.kind == "PARTY" and each.is_single]

    def is_repeat(run: Run) -> Bool:
        return any_of(use.contracts(run), lambda old: overlap(run.at(old, [leaf.path]), run.values_of(added)))

    def is_for_stranger(run: Run) -> Bool:
        subjects = run.supplied("PARTY") + flat_map(run.used, run.named)
        is_unlisted = any_of(
            use.contracts(run),
            lambda c: not_(
                subset(
                    subjects, run.at(c, [e.path for e in (leaf, *roles)]) + run.controllers * (not is_named)
                )
            ),
        )
        return and_(use.matters(run), is_unlisted)

    is_named = vocabulary.within(leaf.path, vocabulary.ROLL)
    if added and not any(use.entry in writers(facts, name, each) for each in roles):
        is_own_name = leaf.kind == "PARTY" and added[0] in probe.actors
        is_key = leaf.kind != "PARTY" and (leaf.in_map or pays_out(name, run) is not False)
        brings = any(f.is_number and f in probe.carried for f in probe.arguments) or any(
            c.template in facts.holders for c in probe.used
        )
        is_plain = is_own_name and not is_audience and not is_counted(facts, name, leaf.path)
        if is_key or is_own_name or (leaf.kind == "PARTY" and not is_audience):
            outcome = f"when it has {added[0]} already"
            yield (
                is_key or not brings,
                outcome,
                lambda run: and_(is_repeat(run), is_plain or use.matters(run)),
            )
    elif (
        leaf.kind == "PARTY" and use.entry not in writers(facts, name, leaf) and (is_named or not is_audience)
    ):
        yield is_named or bool(writers(facts, name, leaf)), "for a party who is not in it", is_for_stranger


def _with_place(facts: Facts, leaf: Leaf) -> list[Name]:
    names = [name for name in facts.world.templates if name.package in facts.packages]
    return [name for name in names if leaf in facts.leaves(name)]


def _is_bound_on_result(probe: Probe, leaf: Leaf) -> bool:
    """Whether one party states a number, and another's choice ends the contract for a sum from elsewhere."""
    facts, name = probe.facts, probe.entry.template
    amounts = [h.amount for h in leaves(probe.run.scene.given) if is_scaled([h.amount])]
    if probe.run.ends is not True or all(f.owner == "this" for f in probe.addends_of(amounts)):
        return False
    makers = facts.makers(name)
    is_stated = any(
        not field.is_stored
        for maker in makers
        for field in maker.copied(
            tuple([maker.run.at(c, [leaf.path]) for c in maker.made if c.template == name])
        )
    )
    return is_stated and leaf.is_single and Field("this", leaf) not in probe.carried


def _number(probe: Probe, use: Use, leaf: Leaf) -> Iterator[Case]:
    """A setting or a term that is dropped is a note, unless its name promises a check or a payment."""
    facts, name = probe.facts, use.template
    setters, is_limit = writers(facts, name, leaf), vocabulary.within(leaf.path, vocabulary.BOUND)
    if leaf.path[1:] and any(leaf.path in consulted(facts, other) for other in _with_place(facts, leaf)):
        return  # The record is a copy of settings that are consulted elsewhere.
    if name in facts.holders and leaf.path in facts.holders[name].numbers:
        return
    takes_number = use.is_own and any(field.is_number for field in probe.arguments)
    starts = [
        c.values[leaf.path]
        for _, c in probe.run.scene.habits.survey.creations[name]
        if not c.keeps(leaf.path)
    ]
    is_frozen = bool(starts) and all(values == [0] for values in starts)
    is_setting = leaf.path[-1] == "microseconds" or (takes_number and setters and not leaf.path[1:])
    if is_frozen and use.is_own and probe.run.scene.taken:
        is_total = vocabulary.says(leaf.path, vocabulary.TOTAL)
        yield is_total, "and leaves it at zero, like every other", use.matters
    if is_limit or is_setting:
        yield is_limit, "whatever it says", lambda run: and_(use.matters(run), use.binds(run))
    if use.is_own and _is_bound_on_result(probe, leaf):
        yield True, "and works out an amount whatever it says", lambda run: and_(run.pays_out, use.binds(run))
    if use.is_own:
        is_price = vocabulary.says(leaf.path, vocabulary.COST) and not probe.is_exit
        yield (
            is_price,
            "with nothing paid",
            lambda run: and_(run.gives_freely, not_(non_empty(run.successors))),
        )
        if leaf.kind == "NUMERIC" and vocabulary.says(leaf.path, _RATES) and not probe.is_exit:
            is_due = use.is_consumed or not vocabulary.is_just(leaf.path, _RATES)
            yield is_due, "and never applies it", lambda run: and_(run.caller_pays, non_empty(run.lent))


def _cases(probe: Probe, use: Use) -> Iterator[tuple[Leaf, Case]]:
    """Names pick which value of a status the run shows."""
    facts, name = probe.facts, use.template
    unread = [
        leaf for leaf in facts.leaves(name) if leaf.path not in consulted(facts, name) and len(leaf.path) < 4
    ]
    flags = [
        state
        for state in reversed(states(facts, name, "is"))
        if state.leaf in unread and not state.leaf.path[2:]
    ]
    for state in sorted(flags, key=lambda state: not vocabulary.mentions(vocabulary.STOP, str(state.value))):
        yield from [(state.leaf, case) for case in _flag(probe, use, state)]
    for leaf in unread:
        if "." not in plain(leaf) and is_collection(facts, name, leaf):
            yield from [(leaf, case) for case in _collection(probe, use, leaf)]
        elif (
            leaf.kind in NUMBERS
            and leaf.path == leaf.field[:2]
            and use.entry not in writers(facts, name, leaf)
        ):
            yield from [(leaf, case) for case in _number(probe, use, leaf)]


def _unread_fields(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """What an interface's view shows may be read elsewhere."""
    is_shown = bool(probe.world.template(use.template).instances)
    for leaf, (is_grave, outcome, shows) in _cases(probe, use):
        place = f"{use.template.name}.{plain(leaf)}"
        message, fix = (
            f"No choice consults {place}, so this one goes ahead {outcome}.",
            f"Check {place} here.",
        )
        level: Severity = "warning" if is_grave and not is_shown else "note"
        yield Suspicion(level, message, f"{place} is checked", shows, place, place, fix=fix)


def _uncounted(probe: Probe) -> Iterator[Suspicion]:
    """A choice acts on a poll for good, and neither tests a count nor hands one on."""
    if probe.run.successors or probe.run.ends is False:
        return
    counts = tallies(probe.facts, probe.entry.template)
    read = [field for field in probe.own_fields if probe.tests(field) or field in probe.carried]
    if not any(field.leaf.field in counts for field in read):
        for path, voting in list(counts.items())[:1]:
            tally = ".".join(("this", *path))
            yield Suspicion(
                "note" if probe.is_exit else "warning",
                f"The choice goes ahead whatever {tally} says, to which {voting.choice} adds.",
                f"{tally} is checked",
                lambda run: and_(run.ends, non_empty(run.created)),
                key="tally",
                fix=f"Check {tally} here.",
            )


def _unread_arguments(probe: Probe) -> Iterator[Suspicion]:
    """Each argument of which no part is used. One that holds only texts may be a remark."""
    passed = [(n.contract.id, getattr(n, "argument", ())) for n in probe.nodes if hasattr(n, "contract")]
    acting = terms_in((probe.run.controllers, *passed, probe.summary.effects[0].observers))
    used = {f.path[0] for f in (*probe.mentioned([*probe.terms, *acting]), *probe.carried) if not f.is_stored}
    for field in [f for f in probe.arguments if f.leaf.is_single or not f.path[1:]]:
        if field.path[0] not in used and field.leaf.kind in (*NUMBERS, "PARTY", "CONTRACT_ID"):
            is_promised = field in probe.copied(probe.summary.result) or field.is_number
            name = f"arg.{field.path[0]}"
            yield Suspicion(
                "warning" if is_promised else "note",
                f"{name} affects no guard and no action.",
                f"{name} has some effect",
                partial(_is_given, field),
                key=name,
            )


def _looked_up_twice(probe: Probe) -> Iterator[Suspicion]:
    """Two lookups of one key, with nothing done between them, are a copy whose key was not changed."""
    nodes = list(slots(probe.run.children))
    for (_, first), (guard, second) in pairwise(nodes):
        is_repeat = type(first) is type(second) is Lookup and first.template == second.template
        others = [
            f for f in probe.arguments + probe.own_fields if f.leaf.kind == "PARTY" and f in probe.carried
        ]
        if is_repeat and equal(first.key, second.key) is True and set(others) - set(probe.copied(first.key)):
            yield Suspicion(
                "warning",
                f"The choice looks up the same {first.template.name} twice, and no other party's.",
                "each lookup has its own key",
                lambda run: le(2, total_of(run.children, lambda node: int(type(node) is Lookup))),
                key="lookup",
                hint=guard,
                fix="Give the second lookup the key that it was meant to have.",
            )


def _is_given(field: Field, run: Run) -> Bool:
    return non_empty(run.values(field))


def _undoes_nothing(probe: Probe, own: Use) -> Iterator[Suspicion]:
    """The contract comes back with no change that any choice or stakeholder could act on."""
    facts, name = probe.facts, own.template
    shown = {field.leaf for field in probe.copied(probe.run.this.stakeholders)}
    paths = [
        f.path for f in facts.leaves(name) if not f.in_map or f in shown or f.path in consulted(facts, name)
    ]

    def stays(run: Run) -> Bool:
        def is_same(new: Contract) -> Bool:
            return all_([equal(List(run.at(new, [path])), List(run.at(run.this, [path]))) for path in paths])

        return any_of(run.successors, is_same)

    if own.is_consumed and len(probe.created) == 1 and probe.cannot(not_(stays(probe.run))):
        is_undoing = probe.is_named(vocabulary.UNDO)
        message = f"The {name.name} is as usable after the choice as before it."
        fix = "Archive the contract, or set a status that its choices check."
        yield Suspicion(
            "warning" if is_undoing else "note", message, "it has an effect", stays, "effect", fix=fix
        )


@detector("ignored-input", "Use the argument, or remove it.")
def ignored_input(probe: Probe) -> Iterator[Suspicion]:
    """An argument or a stored field looks as if it mattered, but changes nothing.

    Choices keep up a flag, a status, a limit or a list of parties, and none consults it: past voters vote
    again, a pause stops nothing, or a review counts whatever its verdict. Or a revocation leaves the contract
    usable. Or a poll is acted on whatever its count, or a constant takes the place of an agreed number. Or a
    number, party or id in the argument affects no guard and no action.

    An unused party or id is a note unless the result repeats it. It is quiet for texts and metadata, for
    lists of observers, and for the parameters of an interface.
    """
    if not probe.created:
        return
    for use in uses_in(probe):
        if use.template.package == probe.entry.template.package:
            yield from _unread_fields(probe, use)
        if use.is_own:
            yield from _undoes_nothing(probe, use)
            yield from _uncounted(probe)
            yield from _looked_up_twice(probe)
            yield from passed_over(probe, by_argument=False)
    if not probe.entry.interface and probe.is_last:
        yield from _unread_arguments(probe)
