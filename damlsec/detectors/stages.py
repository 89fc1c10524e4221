"""The stages of a workflow: who can bring each about, and which of them a choice should keep out of."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, Term, all_, and_, any_, not_
from damlsec.claims.paths import Leaf
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.states import State, plain, states, writers
from damlsec.detectors.suspicions import Reason, Suspicion
from damlsec.detectors.uses import Use, are_peers, can, own_choices, refusing, uses_in, uses_of
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import apart
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import any_of, leaves, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry


def _is_one_of(leaf: Leaf, values: list[object], run: Run) -> Bool:
    return any_([equal(terms_at(run.this.payload, leaf)[0], value) for value in values])


def never_reached(probe: Probe) -> Iterator[Suspicion]:
    """Choices make the contract and write only constants into a field, and this choice refuses them all."""
    name, flows = probe.entry.template, probe.facts.session.flows
    made = [(flow.root, each) for flow in flows.values() for each in flow.creations if each.template == name]
    if all(root == name for root, _ in made) or len(flows) < len(probe.facts.session.entries):
        return
    tested = probe.mentioned([probe.summary.ok])
    for leaf in [f.leaf for f in tested if f.owner == "this" and f.leaf.kind in ("TEXT", "ENUM", "BOOL")]:
        changing = [each for root, each in made if root != name or not each.keeps(leaf.path)]
        values: list[object] = [value for each in changing for value in each.values[leaf.path]]
        is_fixed = leaf.is_single and not any(isinstance(value, Term) for value in values)
        is_written = partial(_is_one_of, leaf, values)
        if is_fixed and probe.cannot(is_written(probe.run)):
            yield Suspicion(
                "warning",
                f"The choice needs a value of this.{plain(leaf)} that no choice ever writes.",
                f"some choice makes a {name.name} that this one accepts",
                is_written,
                key=plain(leaf),
                cause=f"{name} {plain(leaf)}",
                fails=True,
                fix=f"Add the step that sets {plain(leaf)}, or accept a value that is written.",
            )


def _is_outsiders(run: Run) -> Bool:
    """Whether the caller signs neither the contract nor its successor."""
    signs = any_of((run.this, *run.successors), lambda c: not_(apart(run.controllers, c.signatories)))
    return not_(signs)


def _unsigned_approvals(probe: Probe, use: Use, state: State) -> Iterator[Reason]:
    """Why the state that the caller waits for is in the caller's own hands. A name makes it an approval."""
    facts, run, flows = probe.facts, probe.run, probe.facts.session.flows
    refused = [each for each in uses_of(facts, use.template)[use] if each.leaf == state.leaf]

    def opens(run: Run) -> Bool:
        return and_(state.is_left(run), all_([not_(each.among(run, run.successors)) for each in refused]))

    own = flows[use.entry].controllers
    setters = [e for e in writers(facts, use.template, state.leaf) if e != use.entry and flows[e].controllers]
    for entry in [e for e in setters if flows[e].used == {use.template} and can(facts, e, opens)]:
        is_approval = vocabulary.mentions(vocabulary.APPROVE, vocabulary.verb(entry))
        if flows[entry].controllers == own and probe.can(_is_outsiders(run)):
            yield is_approval, f"the caller gives that approval too, by {entry.choice}"
        elif probe.cannot(non_empty(run.lent)) and can(facts, entry, opens, _is_outsiders):
            yield (
                is_approval,
                f"the caller alone signs the contract, and can create it as {entry.choice} leaves it",
            )


def _acts_without(state: State, run: Run) -> Bool:
    return all_([not_(state.holds(run, run.this)), non_empty(run.created)])


def self_approved(probe: Probe) -> Iterator[Suspicion]:
    for use in [use for use in uses_in(probe) if use.is_own and probe.created]:
        refused = [s for s in uses_of(probe.facts, use.template).get(use, ()) if s.test == "is"]
        for state in refused:
            for is_approval, reason in _unsigned_approvals(probe, use, state):
                yield Suspicion(
                    "warning" if is_approval else "note",
                    f"The choice takes this.{plain(state.leaf)} for an approval, but {reason}.",
                    f"another party has signed for this.{plain(state.leaf)}",
                    partial(_acts_without, state),
                    key=plain(state.leaf),
                    cause=f"{use.template} {plain(state.leaf)}",
                    fix="Let the approver control that step, and sign the approved contract.",
                )


def _takes_in_state(state: State, run: Run) -> Bool:
    return all_([state.holds(run, run.this), run.pays_out, run.scene.gains(run.controllers)])


def _requires(facts: Facts, entry: Entry, state: State) -> bool:
    """Whether a choice refuses each other value of a flag or a status."""
    others = [s for s in states(facts, entry.template, "is") if s.leaf == state.leaf and s != state]
    return all(any(u.is_own and u.entry == entry for u in refusing(facts, entry.template, s)) for s in others)


def reserved(probe: Probe) -> Iterator[Suspicion]:
    """Another party moves the contract into a state that a choice is for, and the caller takes the value.

    A time-out may well cover several states, but not one that a third party is to decide.
    """
    facts, name = probe.facts, probe.entry.template
    if probe.run.pays_out is False or probe.run.takes_in is True:
        return
    for state in [each for each in states(facts, name, "is") if not _requires(facts, probe.entry, each)]:
        setters = [e for e in writers(facts, name, state.leaf) if e.template == name]
        setters = [e for e in setters if can(facts, e, state.is_entered)]
        if not setters or any(are_peers(facts, entry, probe.entry) for entry in setters):
            continue
        for user in [each.entry for each in own_choices(facts, name) if each.run.pays_out is not False]:
            is_third = not any(are_peers(facts, user, entry) for entry in (probe.entry, *setters))
            if (is_third or not probe.reads_time) and _requires(facts, user, state):
                yield Suspicion(
                    "warning",
                    f"The caller is paid when this.{state}, "
                    f"which {setters[0].choice} sets for {user.choice}.",
                    f"not (this.{state})",
                    partial(_takes_in_state, state),
                    key=f"this.{plain(state.leaf)}",
                    fix=f"Refuse the run when this.{state}.",
                )


@fact
def empty_states(facts: Facts, template: Name) -> dict[State, tuple[Field, str]]:
    """The states in which a stored sum is not paid in yet, or is paid out: only the state records that."""
    found: dict[State, tuple[Field, str]] = {}
    if not states(facts, template, "is"):
        return found
    for probe in own_choices(facts, template):
        run, numbers = probe.run, [field for field in probe.own_fields if field.is_number]
        if not run.successors or any(map(probe.changes, numbers)):
            continue
        paid = probe.addends_of(
            [h.amount for h in leaves(run.scene.given) if h.contract.template != template]
        )
        is_funding = run.takes_in is not False and probe.can(run.takes_in, not_(run.pays_out))
        sums = [field for field in numbers if field in (probe.checked if is_funding else paid)]
        if not sums:
            continue
        for state in states(facts, template, "is"):
            if is_funding and _requires(facts, probe.entry, state) and probe.cannot(not_(state.is_left(run))):
                found[state] = sums[0], f"before {probe.entry.choice} has paid it in"
            elif run.takes_in is False and probe.cannot(not_(state.among(run, run.successors))):
                is_left_so = probe.changes(Field("this", state.leaf))
                found |= (
                    {state: (sums[0], f"after {probe.entry.choice} has paid it out")} if is_left_so else {}
                )
    return found


def is_funded_by_stage(facts: Facts, template: Name) -> bool:
    """Its sum counts only in some states, which an asset cannot express."""
    return any(why.startswith("before") for _, why in empty_states(facts, template).values())


def _pays_in_state(state: State, run: Run) -> Bool:
    return all_([state.holds(run, run.this), run.pays_out, not_(run.takes_in)])


def unfunded(probe: Probe) -> Iterator[Suspicion]:
    name = probe.entry.template
    paid = probe.addends_of([h.amount for h in leaves(probe.run.scene.given) if h.contract.template != name])
    if not paid:
        return
    for state, (field, why) in empty_states(probe.facts, name).items():
        if field in paid:
            yield Suspicion(
                "error",
                f"The choice pays out {field} when this.{state}, {why}.",
                f"not (this.{state})",
                partial(_pays_in_state, state),
                key=f"this.{plain(state.leaf)}",
                fix=f"Refuse the run when this.{state}.",
            )
