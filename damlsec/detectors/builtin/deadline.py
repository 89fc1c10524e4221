"""The detector `deadline`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, lt, not_, or_
from damlsec.claims.paths import Leaf
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.states import State, states, writers
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import TIMES
from damlsec.detectors.uses import Use, advances, can, pays_out, refusing, uses_in, uses_of
from damlsec.drafting import vocabulary
from damlsec.drafting.harms.scene import agree
from damlsec.drafting.queries import overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import units
from damlsec.engine.values.sequences import any_of, non_empty, total_of
from damlsec.lf.syntax import Name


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


@fact
def _evidence(facts: Facts, template: Name, late: State) -> str:
    """How choices show that a time ends a contract's use, if they do."""
    if ending := refusing(facts, template, late):
        return f"{ending[0].entry.choice} refuses it then"
    if (waiting := refusing(facts, template, ~late)) and not _is_made(facts, template, late.leaf, False):
        return f"{waiting[0].entry.choice} waits until then"
    if _is_made(facts, template, late.leaf, True):
        return "that time lies ahead when the contract is made"
    for made in [c for flow in facts.session.flows.values() if flow.root == template for c in flow.creations]:
        heirs = [
            s for s in lates(facts, made.template) if (template, late.leaf.path) in made.copies[s.leaf.path]
        ]
        if heirs and (ending := refusing(facts, made.template, *heirs)):
            return f"{ending[0].entry.choice} then refuses what it makes"
    return ""


def _is_honoured(use: Use, ends: list[State], hands_over: bool, run: Run) -> Bool:
    """Passing a holding on, with its time, is no use of it. Handing a contract's content to the caller is."""
    acts = and_(use.binds(run), or_(use.matters(run), and_(hands_over, run.consumes_this)))
    is_held = any(use.template in asset.templates for asset in run.moved)
    is_passed_on = all_([is_held, non_empty(of_template(run.created, use.template)), not_(use.counts(run))])
    return all_([*[use.meets(state, run) for state in ends], or_(acts, advances(run)), not_(is_passed_on)])


def _gravity(probe: Probe, use: Use, ends: list[State], is_final: bool) -> Bool:
    """Which late runs deserve a warning. Without a choice that the time ends, paying who waits does not."""
    run, facts = probe.run, probe.facts
    if is_final:
        compared = {f.leaf for atom, fields in probe.comparisons if run.now in atom.args for f in fields}
        return not use.is_own or ends[-1].leaf not in compared or or_(advances(run), use.counts(run))
    waiting = [
        other.entry for other in refusing(facts, use.template, *[~end for end in ends]) if other.is_own
    ]
    waiters = run.at(
        run.this, [path for entry in waiting for _, path in facts.session.flows[entry].controllers]
    )
    pays_them = run.any_holding(1, lambda h, _: overlap(h.owners, waiters))
    return all_([advances(run), not_(pays_them), not waiting or not_(non_empty(run.successors))])


def _too_late(probe: Probe, use: Use, ends: list[State]) -> Iterator[Suspicion]:
    """An input used through a choice of its own is that choice's concern, unless its twin is checked."""
    facts, template, last = probe.facts, use.template, ends[-1]
    ending, waiting = refusing(facts, template, *ends), refusing(facts, template, *[~end for end in ends])
    is_final = bool(ending) or any(
        not can(facts, o.entry, lambda run: non_empty(run.created)) for o in waiting
    )
    is_twin = any(other.entry == use.entry for other in ending)
    asked = [
        node.contract.template for node in probe.own_nodes if getattr(node, "choice", "Archive") != "Archive"
    ]
    remade = [probe.copied(new.payload) for new in probe.created if new.template == template]
    is_replaced = any(all(field.owner != template for field in sources) for sources in remade)
    is_relied_on = is_final and template not in asked and not is_replaced
    if use in ending + waiting or not (use.is_own or is_twin or is_relied_on):
        return
    evidence = _evidence(facts, template, last)
    is_left_to_caller = any(
        template in facts.session.flows[o.entry].exercised for o in ending if not o.is_own
    )
    is_term = not ending and vocabulary.mentions(vocabulary.TERM, template.name, *last.leaf.path)
    is_excused = not is_twin and (
        is_term or (use.is_own and is_left_to_caller) or vocabulary.is_exit(use.entry)
    )
    is_deadline = bool(evidence) or vocabulary.says(last.leaf.path, vocabulary.DEADLINE)
    hands_over = bool(evidence) and any(f.owner == "this" for f in probe.copied(probe.summary.result))
    found = partial(
        Suspicion,
        message=f"The choice goes ahead when {use.say(last)}{evidence and f', though {evidence}'}.",
        property=use.say(State(last.leaf, "ahead")),
        shows=partial(_is_honoured, use, ends, use.is_own and hands_over),
        key="" if use.is_own else use.say(last),
    )
    yield found("warning", hint=is_deadline and not is_excused and _gravity(probe, use, ends, is_final))
    yield found("note", hint=(bool(evidence) or not is_excused) and advances(probe.run))


def _has_quorum(probe: Probe, adding: list[Use]) -> bool:
    """Whether the choice waits for one tally to grow, which no later vote can undo, and hands none on."""
    template, facts = probe.entry.template, probe.facts
    tallies = [
        f for f in probe.own_fields if any(o.entry in writers(facts, template, f.leaf) for o in adding)
    ]
    compared = {field for _, fields in probe.comparisons for field in fields if field.is_number}
    handed = [field for new in probe.created for field in probe.copied(new.payload) if field.leaf.is_single]
    return (
        len(compared.intersection(tallies)) < 2
        and set(handed).isdisjoint(tallies)
        and probe.ends_deliberately
    )


def _reason_to_wait(probe: Probe, use: Use, late: State) -> str:
    """Why a choice that ends its contract should wait for a time, if there is a reason."""
    facts, template, flows = probe.facts, use.template, probe.facts.session.flows
    ending, waiting = refusing(facts, template, late), refusing(facts, template, ~late)
    if use in ending + waiting or use not in uses_of(facts, template):
        return ""
    alike = [
        other.entry for other in waiting if flows[other.entry].controllers == flows[use.entry].controllers
    ]
    if paying := [entry for entry in alike if can(facts, entry, partial(pays_out, template))]:
        return f"{paying[0].choice} waits for it"
    if ending and all(other.is_consumed and other.entry in facts.creators(template) for other in ending):
        is_meant = vocabulary.is_exit(use.entry) or _has_quorum(probe, ending)
        return "" if is_meant else f"others may call {ending[0].entry.choice} until then"
    if ending or waiting:
        return ""
    is_term = vocabulary.within(late.leaf.path, vocabulary.MATURITY)
    if template in facts.holders:
        is_term = is_term or _is_made(facts, template, late.leaf, True)
    elif vocabulary.is_exit(use.entry):
        return ""
    is_offer = not is_term or any(can(facts, entry, advances) for entry in facts.choices(template))
    return "" if is_offer else "no choice reads it, and it can be no deadline"


def _ends_early(use: Use, late: State, run: Run) -> Bool:
    is_kept = any_of(
        run.created, lambda new: overlap(run.all_in(new, *TIMES), run.at(run.this, [late.leaf.path]))
    )
    is_early = use.meets(State(late.leaf, "ahead"), run)
    return all_(
        [is_early, run.consumes_this, use.matters(run), not_(is_kept), not_(non_empty(run.successors))]
    )


def _may_be_deadline(facts: Facts, template: Name, leaf: Leaf) -> bool:
    """Of a time that no choice reads. A record of when something happened is none."""
    is_record = writers(facts, template, leaf) or _is_made(facts, template, leaf, False)
    return len(leaf.path) == 1 and not is_record and not vocabulary.says(leaf.path, vocabulary.PRESENT)


def _accrues(field: Field, run: Run) -> Bool:
    """A sum grows in a contract that an absent party signs, and nothing marks the period as done."""
    marks = run.leaves(run.this, "BOOL", "ENUM", "TEXT", "INT64", *TIMES)

    def only_grows(new: Contract) -> Bool:
        is_more = lt(run.total(field), total_of(run.at(new, [field.path]), units))
        return all_([is_more, *[agree(run.this, new, leaf) for leaf in marks if leaf != field.leaf]])

    return all_([run.consumes_this, non_empty(run.lent), any_of(run.successors, only_grows)])


def _at_will(probe: Probe) -> Iterator[Suspicion]:
    """Interest or a fee is worked out from the contract alone, so it is meant to fall due by the clock."""
    if probe.reads_time or probe.used or len(probe.created) != 1:
        return
    (new,) = probe.created
    for leaf, numbers in probe.numbers(new):
        field, inputs = Field("this", leaf), probe.mentioned(numbers)
        is_worked_out = field in inputs and len(inputs) > 1 and all(each.is_stored for each in inputs)
        is_capped = any(field in fields and set(fields) - set(inputs) for _, fields in probe.comparisons)
        if new.template == probe.entry.template and is_worked_out and not is_capped:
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

    A time is a deadline if some choice refuses the contract after it, makes the contract only before it, or
    clears the contract away after it. The finding is a run, after every deadline of the contract or of an
    input, in which a new party signs, value changes hands, or the contract is counted. It is too early if
    the same party's other way out waits, or if others may still bid or vote. Interest or a fee that one party
    can add at any time, again and again, is too early as well.

    It is a note for a way out, for a lock or a maturity, and for a time that no choice reads, unless that is
    named as a deadline.
    """
    facts = probe.facts
    yield from _at_will(probe)
    for use in uses_in(probe):
        times, is_early = lates(facts, use.template), False
        for late in [late for late in times if use.is_own and _ends_early(use, late, probe.run) is not False]:
            if reason := _reason_to_wait(probe, use, late):
                is_early, said = True, use.say(State(late.leaf, "ahead"))
                message, fix = f"The choice goes ahead when {said}, though {reason}.", "Wait for that time."
                yield Suspicion(
                    "warning", message, f"not ({said})", partial(_ends_early, use, late), "early", fix=fix
                )
        if is_early or not (use.is_own or probe.created):
            continue
        ends = [late for late in times if _evidence(facts, use.template, late)]
        ends = ends or [late for late in times if vocabulary.says(late.leaf.path, vocabulary.DEADLINE)]
        ends = ends or [
            late for late in times if use.is_own and _may_be_deadline(facts, use.template, late.leaf)
        ]
        if ends and use in uses_of(facts, use.template):
            yield from _too_late(probe, use, ends)
