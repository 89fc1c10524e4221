"""The detector `guard-gap`: the one choice, or the one input, that lacks a check which its like have."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice

from certs.terms import Bool, all_, and_, not_, or_
from damlsec.detectors import consents, exchanges, limits, relations, stages
from damlsec.detectors.facts import Facts
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run, of_template
from damlsec.detectors.stages import self_approved
from damlsec.detectors.states import State, constants, plain, states, writers
from damlsec.detectors.suspicions import Reason, Suspicion, detector
from damlsec.detectors.uses import Use, are_alike, can, goes_on, is_small, refusing, uses_in, uses_of
from damlsec.drafting import vocabulary
from damlsec.engine.values.sequences import any_of

_MAJORITY = 3
"""So many siblings with a check outweigh one without."""
_FEW_USES = 8
"""Among more, a fixed setting that one choice checks is just that choice's."""
_OF_OWN_CONTRACT = (
    *(limits.debts, limits.loosened, stages.reserved, stages.unfunded, exchanges.mixed_units),
    *(consents.outlived, consents.own_request, consents.own_approver, consents.no_evidence),
)


def _ignores(use: Use, state: State, run: Run) -> Bool:
    """To change a status is to act on it. To change a flag or a list is to be its setter."""
    changes = any_of(of_template(run.created, use.template), lambda new: not_(state.holds(run, new)))
    if isinstance(state.value, str):
        return and_(use.meets(state, run), or_(use.matters(run), changes))
    is_setter = state.test != "above" and changes
    return all_(
        [use.meets(state, run), use.matters(run), not_(is_setter), or_(use.binds(run), run.concerns_others)]
    )


def _evidence(probe: Probe, use: Use, state: State) -> Iterator[Reason]:
    """The other uses that refuse a state and so make this one odd, the most telling first."""
    facts, flows, name = probe.facts, probe.facts.session.flows, use.template
    strict, setters = refusing(facts, name, state), writers(facts, name, state.leaf)
    if isinstance(state.value, str) and not setters and name in facts.holders:
        # It is a kind of holding, such as a currency. What one deal asks for says nothing of another.
        strict = [o for o in strict if o.entry != use.entry and o.entry.template == use.entry.template]
    is_told_apart = state.test != "above" and (use.via or use.is_own)
    for twin in strict:
        if is_told_apart and (twin.entry, twin.is_consumed) == (use.entry, use.is_consumed):
            yield True, f"it refuses for {twin.via or 'this'}"
    strict = [other for other in strict if other.entry != use.entry]
    is_status, own = isinstance(state.value, str), flows[use.entry].controllers
    is_own_flag = bool(setters) and all(set() < flows[entry].controllers <= own for entry in setters)
    is_exit, uses = probe.is_exit, uses_of(facts, name)
    for other in [other for other in strict if are_alike(facts, other.entry, use.entry)]:
        is_peer = flows[other.entry].controllers == own or not (is_own_flag or state.test == "above")
        is_user = is_status or other.entry not in setters or state.test in ("above", "lists")
        is_fixed = state.test == "above" or (state.test != "lists" and not is_status and not setters)
        is_setting = is_fixed and len(uses) > _FEW_USES
        if is_peer and is_user and not is_setting and _does_the_same(probe, other):
            yield True, f"{other.entry.choice} refuses"
    if not is_status:
        strict = [o for o in strict if o.entry not in setters and can(facts, o.entry, o.matters)]
    if state.test == "above" or len(strict) < (1 if setters and state.test != "lists" else 2):
        return
    if len(strict) == 1 and goes_on(facts, use) and not goes_on(facts, strict[0]):
        return  # The last step may well wait for what earlier ones need not.
    lax = [o for o in uses if o.entry != use.entry and not any(s.leaf == state.leaf for s in uses[o])]
    ignoring = (o for o in lax if can(facts, o.entry, partial(_ignores, o, state), o.matters))
    if (is_status or not is_own_flag) and not any(islice(ignoring, len(strict) // _MAJORITY, None)):
        is_peer = any(flows[other.entry].controllers == own for other in strict)
        is_final = is_status and is_peer and len(strict) > 1 and _is_final(facts, use, state)
        yield is_final or and_(not is_exit, use.matters(probe.run)), f"{strict[0].entry.choice} refuses"


def _does_the_same(probe: Probe, other: Use) -> bool:
    """Whether a choice has every effect of another, which does more than set the field."""
    return are_alike(probe.facts, other.entry, probe.entry, wholly=True) and can(
        probe.facts, other.entry, other.matters
    )


def _is_final(facts: Facts, use: Use, state: State) -> bool:
    """Whether every choice that looks at the field refuses this state."""
    looking = [
        each for each in uses_of(facts, use.template).values() if any(s.leaf == state.leaf for s in each)
    ]
    return all(state in refused for refused in looking)


def _ignored_states(probe: Probe, use: Use) -> Iterator[Suspicion]:
    facts, untimed = probe.facts, states(probe.facts, use.template, "is", "set", "lists", "above")
    if not untimed or not probe.created:
        return
    decided = {state.leaf.field for state in uses_of(facts, use.template).get(use, untimed)}
    decided |= {
        f.leaf.field
        for f in probe.checked
        if f.owner == use.owner and (f.is_number or f.leaf.kind == "PARTY")
    }
    asked = [s for s in untimed if s.leaf.field not in decided and refusing(facts, use.template, s)]
    resets = [s for s in asked if s.value is False and s.test == "is"]
    resets = [s for s in resets if constants(facts, use.template, s.leaf).get(use.entry) == [False]]
    is_named = (
        any(not actor.is_stored for actor in probe.actors) or len(uses_of(facts, use.template)) <= _FEW_USES
    )
    asked = [s for s in asked if s not in resets and (s.test != "lists" or s.value or is_named)]
    asked.sort(
        key=lambda s: (not vocabulary.mentions(vocabulary.STOP, str(s.value)), not _is_final(facts, use, s))
    )
    for state in [state for state in asked if probe.can(_ignores(use, state, probe.run))]:
        for is_grave, refuser in _evidence(probe, use, state):
            found = partial(
                Suspicion,
                message=f"The choice goes ahead when {use.say(state)}, which {refuser}.",
                property=f"not ({use.say(state)})",
                shows=partial(_ignores, use, state),
                key=f"{use.via or 'this'}.{plain(state.leaf)}",
                fix=f"Refuse the run when {use.say(state)}.",
            )
            yield from (found("warning", hint=is_grave), found("note"))


def _missing_fetches(probe: Probe, own: Use) -> Iterator[Suspicion]:
    """Siblings consult a switch or a credential, which they leave active, and this choice never loads one."""
    facts = probe.facts
    flows = {
        e: flow for e, flow in facts.session.flows.items() if e.template == own.template and flow.creations
    }
    consulted = [name for flow in flows.values() for name in sorted(flow.used - flow.exercised)]
    touched = {contract.template for contract in (*probe.created, *probe.used)}
    for name in dict.fromkeys(
        [name for name in consulted if consulted.count(name) > 1 and name not in touched]
    ):
        is_quote = any(leaf.kind == "NUMERIC" for leaf in facts.leaves(name))
        checked = states(facts, name, "is") if is_quote else states(facts, name, "is", "lists", "past")
        strict = [
            e for e in flows if checked and any(use.entry == e for use in refusing(facts, name, *checked))
        ]
        lax = (
            e
            for e in flows
            if name not in flows[e].used and e != own.entry and can(facts, e, own.matters, own.binds)
        )
        if len(strict) > 1 and not any(islice(lax, len(strict) // _MAJORITY, None)):
            yield Suspicion(
                "note" if probe.is_exit else "warning",
                f"The choice lacks the check on a {name.name} that {strict[0].choice} and others make.",
                f"a {name.name} allows it",
                lambda run: and_(own.matters(run), own.binds(run)),
                key=name.name,
                fix=f"Fetch the {name.name} and check it here too.",
            )


@detector("guard-gap", "Put the check in ensure, or make it on this path too.")
def guard_gap(probe: Probe) -> Iterator[Suspicion]:
    """A check that other paths make is missing on this one.

    Its siblings refuse a status, a flag or a listed party, or consult another contract, and this choice does
    not. Or it refuses a state in one input and not in the next. Or it breaks a bound or a sum that the
    other writers keep. Or setters refuse a threshold of zero, and one created with zero passes a guard.
    Or the choice waits for an approval that its own caller can give or forge, or whose giver the asker picks.

    It is a note for a way out that ignores a flag, and quiet for the party who sets the flag.
    """
    for use in uses_in(probe):
        yield from _ignored_states(probe, use)
        if use.is_own:
            yield from _missing_fetches(probe, use)
            yield from self_approved(probe)
            yield from relations.broken(probe)
            yield from relations.unguarded_thresholds(probe)
            for ask in _OF_OWN_CONTRACT:
                yield from ask(probe)
    if is_small(probe):
        yield from limits.exceeded(probe)
