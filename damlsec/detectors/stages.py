"""Who can put a contract in the state that a choice asks for: nobody, or the caller alone."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, Term, all_, and_, any_, not_
from damlsec.claims.paths import Leaf
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Run
from damlsec.detectors.states import State, plain, writers
from damlsec.detectors.suspicions import Reason, Suspicion
from damlsec.detectors.uses import Use, can, uses_in, uses_of
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import apart
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import any_of, non_empty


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
