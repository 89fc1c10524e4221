"""The detector `deadline`: for each stored time, a run long after it and a run before it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import DIV, MUL, ROUND, Bool, all_, and_, any_, lt, not_, or_, subterms
from damlsec.claims.paths import Leaf
from damlsec.detectors.accruals import unsettled
from damlsec.detectors.consulted import tallies
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.states import State, plain, states, writers
from damlsec.detectors.suspicions import Reason, Suspicion, detector, gravest_first
from damlsec.detectors.triage import TIMES
from damlsec.detectors.uses import (
    Use,
    advances,
    are_alike,
    are_peers,
    can,
    goes_on,
    pays_out,
    refusing,
    uses_in,
    uses_of,
)
from damlsec.drafting import vocabulary
from damlsec.drafting.harms.scene import agree, template
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract, Exercise
from damlsec.engine.ledger.actions import now
from damlsec.engine.values.data import units
from damlsec.engine.values.sequences import any_of, flat_map, leaves, non_empty, total_of
from damlsec.lf.syntax import Name

_WHEN_DUE = vocabulary.LAPSE | (vocabulary.MATURITY - vocabulary.LOCK)


def lates(facts: Facts, template: Name) -> list[State]:
    return [state for state in states(facts, template, "past") if state.value]


@fact
def _is_made(facts: Facts, template: Name, leaf: Leaf, ahead: bool) -> bool:
    """Whether some choice that fills in a time puts it ahead of the present, or else never does."""

    def insists(probe: Probe) -> bool:
        made = of_template(probe.run.created, template)
        is_ahead, is_past = (State(leaf, test).among(probe.run, made) for test in ("ahead", "past"))
        if ahead:
            return probe.cannot(is_past) and probe.can(is_ahead)
        return probe.cannot(is_ahead) and probe.can(non_empty(made))

    flows = facts.session.flows
    filling = [
        e for e in flows if any(c.template == template and leaf.path in c.others for c in flows[e].creations)
    ]
    return any(map(insists, facts.probes([entry for entry in filling if entry in facts.creators(template)])))


def _sweepers(facts: Facts, use: Use, late: State) -> list[Use]:
    """The uses that wait for a time and then end the contract: for nothing, or as another party's due."""
    flows = facts.session.flows
    waiting = [other for other in refusing(facts, use.template, ~late) if not goes_on(facts, other)]
    others = [
        o
        for o in waiting
        if not flows[o.entry].creations or flows[o.entry].controllers != flows[use.entry].controllers
    ]
    return [] if others and _is_made(facts, use.template, late.leaf, False) else others


def _is_honoured(use: Use, late: State, hands_over: bool, run: Run) -> Bool:
    """Passing a holding on, with its time, is no use of it. Handing a contract's content to the caller is."""
    acts = and_(
        or_(use.binds(run), run.concerns_others), or_(use.matters(run), and_(hands_over, run.consumes_this))
    )
    is_held = any(use.template in asset.templates for asset in run.moved)
    is_passed_on = all_([is_held, non_empty(of_template(run.created, use.template)), not_(use.counts(run))])
    return all_([use.meets(late, run), or_(acts, advances(run)), not_(is_passed_on)])


def _late_for_input(probe: Probe, use: Use, late: State) -> Iterator[Reason]:
    """An input that is used through a choice of its own, or replaced, is not relied on."""
    closers, sweepers = refusing(probe.facts, use.template, late), _sweepers(probe.facts, use, late)
    if any(other.entry == use.entry for other in closers):
        yield True, "it refuses that in another input"
    asked = [n.contract.template for n in probe.own_nodes if getattr(n, "choice", "Archive") != "Archive"]
    remade = [probe.copied(new.payload) for new in probe.created if new.template == use.template]
    if use.template not in asked and all(any(f.owner == use.template for f in each) for each in remade):
        is_meant = probe.is_exit
        yield from [(not is_meant, f"{other.entry.choice} refuses it then") for other in closers]
        is_meant = is_meant or vocabulary.mentions(vocabulary.TERM, use.template.name, *late.leaf.path)
        is_named = vocabulary.says(late.leaf.path, vocabulary.DEADLINE)
        for other in sweepers:
            is_sure = is_named or not probe.facts.session.flows[other.entry].creations
            yield is_sure and not is_meant, f"{other.entry.choice} ends it then"
        if _is_made(probe.facts, use.template, late.leaf, True) or is_named:
            yield is_named and not is_meant and not use.is_consumed, ""
        elif _is_reading(probe, use, late):
            yield True, "a number in it decides an amount"


def _is_reading(probe: Probe, use: Use, late: State) -> bool:
    """Whether the caller shows a third party's price or measurement, with its one time, that nobody reads."""
    facts, name = probe.facts, use.template
    is_shown = use.via and not (use.via.is_stored or use.is_consumed or name in facts.holders)
    is_unread = len(lates(facts, name)) == 1 and not refusing(facts, name, late, ~late)
    if not is_shown or not is_unread or Field(name, late.leaf) in probe.checked + probe.carried:
        return False
    factors = probe.addends_of([term for term in probe.terms if term.op in (MUL, DIV, ROUND)])
    is_replaced = any(name in flow.consumed for flow, _ in probe.run.scene.habits.survey.creations[name])
    return any(field.owner == name for field in factors) and not is_replaced


def _delegates(probe: Probe) -> bool:
    """Whether it does its work through an implementation that is not at hand."""
    exercised = [node.contract.template for node in probe.own_nodes if type(node) is Exercise]
    return any(is_made_up(probe.facts.plan, name) for name in exercised)


def _late_for_own(probe: Probe, use: Use, late: State) -> Iterator[Reason]:
    """A time that closes a round of bids or votes is no deadline for what follows that round."""
    facts, run, flows, leaf = probe.facts, probe.run, probe.facts.session.flows, late.leaf
    closers, sweepers = refusing(facts, use.template, late), _sweepers(facts, use, late)
    is_left_to_caller = any(use.template in flows[o.entry].exercised for o in closers if not o.is_own)
    is_due = not (probe.is_exit or is_left_to_caller)
    has_own = any(use in refusing(facts, use.template, each) for each in lates(facts, use.template))
    is_read = any(
        run.now in atom.args and Field("this", leaf) in fields for atom, fields in probe.comparisons
    )
    matters = not is_read or or_(advances(run), use.counts(run))
    for other in closers:  # That a way out closes says nothing of when the deal may be done.
        is_deal, why = is_due and not vocabulary.is_exit(other.entry), f"{other.entry.choice} refuses it then"
        if are_alike(facts, other.entry, use.entry) and (goes_on(facts, other) or not goes_on(facts, use)):
            is_back = not goes_on(facts, use) and run.consumes_this is True and not_(advances(run))
            yield all_([is_deal, matters, not_(is_back)]), why
        elif not has_own and not (other.is_consumed and goes_on(facts, other)):
            yield and_(is_deal, advances(run)), why
    is_due = is_due and not vocabulary.mentions(vocabulary.TERM, use.template.name, *leaf.path)
    if has_own:
        return
    for other in sweepers:
        waiters = run.at(
            run.this, [path for name, path in flows[other.entry].controllers if name == use.template]
        )
        for_others = run.any_holding(1, lambda h, _: not_(overlap(h.owners, waiters)))  # noqa: B023
        takes = all_([advances(run), run.ends, or_(for_others, not_(run.any_holding(1, lambda *_: True)))])
        yield (
            all_([is_due, matters, not flows[other.entry].creations or takes]),
            f"{other.entry.choice} ends it then",
        )
    if not (closers or is_read or refusing(facts, use.template, ~late)):
        for new, each in [(c, each) for c in probe.made for each in lates(facts, template(c))]:
            if Field("this", leaf) in probe.copied(run.at(new, [each.leaf.path])):
                for other in refusing(facts, template(new), each):
                    why = f"{other.entry.choice} then refuses what it makes"
                    yield all_([is_due, run.takes_in, not vocabulary.is_exit(other.entry)]), why
        is_ahead = _is_made(facts, use.template, leaf, True)
        is_named = vocabulary.says(leaf.path, vocabulary.DEADLINE)
        is_record = (
            len(leaf.path) > 1
            or writers(facts, use.template, leaf)
            or _is_made(facts, use.template, leaf, False)
        )
        if is_ahead or is_named or not is_record:
            why = "that time lies ahead when the contract is made" * is_ahead
            acts = or_(advances(run), is_ahead and is_named and _delegates(probe))
            yield all_([is_due, is_ahead or is_named, acts]), why
        if is_named and use.entry in tallies(facts, use.template).values():
            yield True, "it adds to a tally"


def _too_late(probe: Probe, use: Use, late: State) -> Iterator[Suspicion]:
    hands_over = _delegates(probe) or any(f.owner == "this" for f in probe.copied(probe.summary.result))
    hands_over = use.is_own and (hands_over or use.entry in tallies(probe.facts, use.template).values())
    for is_grave, why in (_late_for_own if use.is_own else _late_for_input)(probe, use, late):
        found = partial(
            Suspicion,
            message=f"The choice goes ahead when {use.say(late)}{why and f', though {why}'}.",
            property=use.say(State(late.leaf, "ahead")),
            shows=partial(_is_honoured, use, late, hands_over and bool(why)),
            key="" if use.is_own else use.say(late),
        )
        yield found("warning", hint=is_grave)
        yield found("note", hint=and_(bool(why) or not probe.is_exit, advances(probe.run)))


def _has_quorum(probe: Probe, adding: list[Use]) -> bool:
    """Whether the choice waits for one tally to grow, which no later vote can undo, and hands none on."""
    name = probe.entry.template
    tallies = {
        f for f in probe.own_fields if any(o.entry in writers(probe.facts, name, f.leaf) for o in adding)
    }
    counted = {field for field in tallies.intersection(probe.checked) if field.is_number}
    handed = [field for field in probe.carried if field.leaf.is_single]
    return len(counted) < 2 and tallies.isdisjoint(handed) and probe.ends_deliberately


def _reasons_to_wait(probe: Probe, use: Use, late: State) -> Iterator[Reason]:
    facts, run, name, flows = probe.facts, probe.run, use.template, probe.facts.session.flows
    closers, waiting = refusing(facts, name, late), refusing(facts, name, ~late)
    payees = probe.copied(tuple([h.owners for h in leaves(run.scene.given)]))
    is_for_caller = any(payee in probe.actors or not payee.is_stored for payee in payees)
    for other in [o.entry for o in waiting if flows[o.entry].controllers == flows[use.entry].controllers]:
        if is_for_caller and can(facts, other, partial(pays_out, name)):
            yield True, f"{other.choice} waits for it"
    if closers and all(other.is_consumed and goes_on(facts, other) for other in closers):
        is_swept = any(not flows[other.entry].creations for other in waiting)
        if probe.created and not (is_swept or probe.is_exit or _has_quorum(probe, closers)):
            yield True, f"others may call {closers[0].entry.choice} until then"
    elif closers and not waiting and not flows[closers[0].entry].controllers & flows[use.entry].controllers:
        takers = [path for each, path in flows[closers[0].entry].controllers if each == name]
        if is_for_caller and probe.cannot(apart(run.at(run.this, takers), run.this.signatories)):
            yield True, f"another party may call {closers[0].entry.choice} until then"
    elif not (closers or waiting) and probe.created and Field("this", late.leaf) not in probe.checked:
        is_term = vocabulary.within(late.leaf.path, vocabulary.MATURITY)
        is_held = name in facts.holders
        is_term = is_term or (is_held and _is_made(facts, name, late.leaf, True))
        if is_term and not any(can(facts, entry, advances) for entry in facts.choices(name)):
            yield is_held or not probe.is_exit, "no choice reads it, and it can be no deadline"
    if closers and not waiting and probe.is_named(vocabulary.LAPSE) and not probe.reads_time:
        is_rival = not (are_peers(facts, closers[0].entry, use.entry) and probe.is_named(vocabulary.CALL_OFF))
        yield is_rival and (is_for_caller or not payees), f"{closers[0].entry.choice} is open until then"


def _ends_early(use: Use, late: State, run: Run) -> Bool:
    time = run.at(run.this, [late.leaf.path])
    is_kept = any_of(run.created, lambda new: overlap(run.all_in(new, *TIMES), time))
    has_effect = or_(use.matters(run), not_(non_empty(run.created)))
    return all_([use.meets(State(late.leaf, "ahead"), run), run.ends, has_effect, not_(is_kept)])


def _too_early(probe: Probe, use: Use, late: State) -> Iterator[Suspicion]:
    may_end = use.is_own and _ends_early(use, late, probe.run) is not False
    if may_end and not _is_made(probe.facts, use.template, late.leaf, False):
        said = use.say(State(late.leaf, "ahead"))
        for _, why in filter(lambda reason: reason[0], _reasons_to_wait(probe, use, late)):
            message, shows = (
                f"The choice goes ahead when {said}, though {why}.",
                partial(_ends_early, use, late),
            )
            yield Suspicion("warning", message, f"not ({said})", shows, "early", fix="Wait for that time.")


def _has_say(use: Use, late: State, is_named: bool, run: Run) -> Bool:
    """The time is still to come, and one party does more than pass the contract on, split it or merge it.

    To change a status counts if the choice `is_named` for a release or a lapse.
    """
    stages = [Field("this", leaf) for leaf in run.leaves(run.this, "ENUM", "BOOL", "TEXT")]
    moves_on = or_(and_(run.ends, run.yields), is_named and not_(run.keeps(stages)))
    acts = any_([run.pays_out, run.takes_in, use.counts(run), moves_on])
    return all_([use.meets(State(late.leaf, "ahead"), run), acts, run.concerns_others])


def _unread(probe: Probe, use: Use, late: State) -> Iterator[Suspicion]:
    """No choice holds a time against the clock, so the code does not say on which side of it to act.

    It is no mere record if the choice steps it on, takes from a joint contract for nothing, or by its name.
    """
    facts, run, name, field = probe.facts, probe.run, use.template, Field("this", late.leaf)
    handed = probe.copied(tuple([c.payload for c in probe.created if c.template != name]))
    if probe.reads_time or field in handed + probe.checked + probe.mentioned(probe.new_numbers):
        return
    is_record = vocabulary.says(field.path, vocabulary.PRESENT) or _is_made(facts, name, late.leaf, False)
    if is_record or not late.leaf.is_single or refusing(facts, name, late, ~late):
        return
    written = probe.mentioned([t for c in probe.made if c.template == name for t in probe.at(c, field)])
    is_stepped = field in written and probe.changes(field) and run.now not in probe.terms
    is_seized = all_([run.ends, run.gives_freely, overlap(run.controllers, run.this.signatories)])
    is_named = vocabulary.says(field.path, vocabulary.DEADLINE | vocabulary.TERM)
    is_meant = probe.is_named((vocabulary.EXIT - _WHEN_DUE) | vocabulary.CALL_OFF)
    yield Suspicion(
        "warning",
        f"No choice compares {field} with the ledger's time, so this one goes ahead at any time.",
        f"{field} is checked",
        partial(_has_say, use, late, probe.is_named(_WHEN_DUE)),
        cause=probe.qualified(field),
        hint=all_([not is_meant, not_(run.caller_pays), or_(is_stepped or is_named, is_seized)]),
    )


def _is_before_now(name: Name, leaf: Leaf, run: Run) -> Bool:
    made = flat_map(of_template(run.created, name), lambda new: run.at(new, [leaf.path]))
    return any_of(made, lambda time: lt(time, run.now))


def _backwards(probe: Probe) -> Iterator[Suspicion]:
    """A period is counted from the present, in the wrong direction, for a time that a choice goes by."""
    run = probe.run
    places = [(new, late) for new in probe.made for late in lates(probe.facts, template(new))]
    for new, late in places:
        times, name = terms_at(new.payload, late.leaf), template(new)
        is_counted = late.leaf.kind == "TIMESTAMP" and now() in subterms(times) and now() not in times
        shows = partial(_is_before_now, name, late.leaf)
        if is_counted and probe.cannot(non_empty(of_template(run.created, name)), not_(shows(run))):
            for user in refusing(probe.facts, name, late, ~late)[:1]:
                place = f"{name.name}.{plain(late.leaf)}"
                message = f"The new {place}, which {user.entry.choice} goes by, has always passed already."
                fix = "Add the period to the present time."
                yield Suspicion("warning", message, f"{place} lies ahead", shows, place, fix=fix)


def _reversed(probe: Probe, use: Use, late: State) -> Iterator[Suspicion]:
    """A choice waits for a time that should close it, or closes at one that it should wait for.

    Either way no choice is on the other side of that time.
    """
    facts, run, name = probe.facts, probe.run, use.template
    closers, waiting = refusing(facts, name, late), refusing(facts, name, ~late)
    if bool(closers) == bool(waiting) or use not in closers + waiting:
        return
    is_named = vocabulary.says(late.leaf.path, vocabulary.DEADLINE)
    is_named &= not vocabulary.within(late.leaf.path, vocabulary.ENCUMBRANCE | vocabulary.MATURITY | {"not"})
    is_named &= all(state.test != "is" for state in uses_of(facts, name)[use])  # Else a stage times out.
    is_moved = use.is_own and probe.changes(Field("this", late.leaf))
    is_named &= not (use.is_own and name in facts.holders and probe.can(run.gives_freely))
    is_lapse = probe.is_named(vocabulary.LAPSE - {"refund"})
    rivals = [o for o in waiting if o.is_own and not are_peers(facts, o.entry, use.entry)]
    rivals = [o for o in rivals if not goes_on(facts, o) and not can(facts, o.entry, advances)]
    found = partial(Suspicion, "warning", key="reversed", fix="Turn the comparison round.")
    if closers and use.is_own and is_lapse:
        message = f"The choice works only before this.{plain(late.leaf)}, and no choice works only after it."
        yield found(message, f"{use.say(late)} is allowed", lambda run: run.consumes_this)
    elif closers and use.is_own and not probe.is_exit:
        is_start = vocabulary.says(late.leaf.path, vocabulary.TERM - {"end", "ends", "due", "not"})
        is_tick = is_moved and all_([non_empty(run.lent), not_(run.caller_pays)])
        message = f"The choice works only before this.{plain(late.leaf)}, which no choice waits for."
        hint = or_(is_tick, is_start and run.gives_freely)
        yield found(message, f"{use.say(late)} is allowed", partial(_has_say, use, late, False), hint=hint)
    elif waiting and (rivals or is_named) and not (probe.is_exit or is_moved) and probe.created:
        why = f", as {rivals[0].entry.choice} does" if rivals else ""
        message = f"The choice waits until {use.say(late).removesuffix(' is long past')} has passed{why}."
        shows = partial(_is_honoured, use, late, False)
        yield found(message, use.say(State(late.leaf, "ahead")), shows, hint=advances(run))


def _accrues(field: Field, run: Run) -> Bool:
    """A sum grows in a contract that an absent party signs, and nothing marks the period as done."""
    marks = run.leaves(run.this, "BOOL", "ENUM", "TEXT", "INT64", *TIMES)

    def only_grows(new: Contract) -> Bool:
        is_more = lt(run.total(field), total_of(run.at(new, [field.path]), units))
        return all_([is_more, *[agree(run.this, new, leaf) for leaf in marks if leaf != field.leaf]])

    return all_([run.consumes_this, non_empty(run.lent), any_of(run.successors, only_grows)])


def _at_will(probe: Probe) -> Iterator[Suspicion]:
    """Interest or a fee is worked out from the contract alone, so it is meant to fall due by the clock."""
    if probe.reads_time or probe.used or [new.template for new in probe.created] != [probe.entry.template]:
        return
    for leaf, numbers in probe.numbers(probe.created[0]):
        field, inputs = Field("this", leaf), probe.mentioned(numbers)
        is_worked_out = field in inputs and len(inputs) > 1 and all(each.is_stored for each in inputs)
        is_capped = any(field in fields and set(fields) - set(inputs) for _, fields in probe.comparisons)
        if is_worked_out and not is_capped:
            yield Suspicion(
                "warning",
                f"One party can add to {field} again and again, with no time between.",
                f"{field} grows once in each period",
                partial(_accrues, field),
                key="accrues",
                fix="Store when the next one is due, and compare that with getTime.",
            )


@detector("deadline", "Call assertWithinDeadline on the deadline, or compare it with getTime.")
def deadline(probe: Probe) -> Iterator[Suspicion]:
    """An offer, a vote or a price is honoured after its time, or a contract is wound up before it.

    A time is a deadline if a like choice refuses the contract after it, another party's choice ends the
    contract after it, or the contract is made only before it. The finding is a run, long after it, in which
    a new party signs, value changes hands, or the contract is counted. It is too early if the same party's
    other way out waits, or if others may still bid, vote or claim. Interest or a fee that one party can add
    at any time, again and again, is too early as well. So is a choice that steps on a time which none reads.

    It is a note for a way out, for a lock or a maturity, and for a time that no choice reads, unless that is
    named as a deadline.
    """
    facts, uses, found = probe.facts, uses_in(probe), list(_at_will(probe))
    found += [*_backwards(probe), *unsettled(probe)] if uses else []
    for use in [use for use in uses if use.is_own or probe.created]:
        for late in reversed(lates(facts, use.template)):
            found += _reversed(probe, use, late) if probe.reads_time else ()
            if {late, ~late}.isdisjoint(uses_of(facts, use.template).get(use, [late])):
                early = list(_too_early(probe, use, late))
                found += early or _too_late(probe, use, late)
                found += _unread(probe, use, late) if use.is_own and not early else ()
    yield from gravest_first(found)
