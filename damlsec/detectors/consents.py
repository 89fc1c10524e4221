"""Votes and approvals that count though the approver never agreed to what is done."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, le, lt, not_
from damlsec.detectors.consulted import is_counted, tallies
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.states import State, constants, plain, states
from damlsec.detectors.suspicions import Suspicion
from damlsec.detectors.uses import are_peers, own_choices, refusing
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import apart
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, flat_map, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry

Mark = tuple[Field, State | None]
"""A tally, or a flag or a status with the state that stands for approval."""


@fact
def _marks(facts: Facts, name: Name) -> dict[Mark, Entry]:
    """Each with the choice that gives it. A switch that its setter also turns back is none."""
    votes, found = tallies(facts, name), dict[Mark, Entry]()
    for leaf in facts.leaves(name):
        if leaf.field in votes and (leaf.kind == "PARTY" or leaf.is_single):
            found[Field("this", leaf), None] = votes[leaf.field]
    for state in states(facts, name, "is"):
        written = constants(facts, name, state.leaf)
        for probe in [each for each in own_choices(facts, name) if each.entry in written]:
            is_switch = sum(are_peers(facts, e, probe.entry) for e in written if e.template == name) > 1
            is_plain = not (is_switch or probe.used) and len(probe.created) == 1
            is_plain &= not vocabulary.says(state.leaf.path, vocabulary.STOP)
            if is_plain and probe.can(state.is_entered(probe.run)):
                found[Field("this", state.leaf), state] = probe.entry
    return found


def _keeps_mark(mark: Mark, term: Field, run: Run) -> Bool:
    field, state = mark
    if state:
        is_given = state.holds(run, run.this)
    else:
        is_given = lt(0, run.total(field)) if field.is_number else non_empty(run.values(field))
    return all_([run.is_replaced, is_given, run.keeps([field]), not_(run.keeps([term]))])


def _is_needed(facts: Facts, mark: Mark, user: Probe) -> bool:
    field, state = mark
    if state is None:
        return user.tests(field) and not user.changes(field) and user.run.consumes_this is not False
    others = [each for each in states(facts, user.entry.template, "is") if each.leaf == state.leaf]
    refuses = [
        s for s in others if any(u.entry == user.entry for u in refusing(facts, user.entry.template, s))
    ]
    return bool(refuses) and state not in refuses


def _amended(probe: Probe, given: list[Field]) -> Iterator[Suspicion]:
    facts, name, flows = probe.facts, probe.entry.template, probe.facts.session.flows
    for mark, approver in _marks(facts, name).items():
        if (
            frozenset() < flows[approver].controllers <= flows[probe.entry].controllers
            or approver == probe.entry
        ):
            continue
        for user in own_choices(facts, name):
            products = [each for c in user.created if c.template != name for each in scalars(c.payload)]
            terms = [field for field in user.mentioned(products) if field in given and field != mark[0]]
            if not terms or not _is_needed(facts, mark, user):
                continue
            for term in terms:
                said = f"this.{plain(mark[0].leaf)}"
                yield Suspicion(
                    "warning",
                    f"The choice changes {term} and keeps {said}, so {user.entry.choice} acts on terms that "
                    f"{approver.choice} never agreed to.",
                    f"{said} is reset",
                    partial(_keeps_mark, mark, term),
                    key=f"stale {said}",
                    fix=f"Reset {said}, or refuse the change once it is set.",
                )


def _keeps_stranger(votes: Field, roll: Field, run: Run) -> Bool:
    is_left = any_of(
        run.successors, lambda new: not_(subset(run.at(new, [votes.path]), run.at(new, [roll.path])))
    )
    return all_([subset(run.values(votes), run.values(roll)), run.keeps([votes]), is_left])


def _expelled(probe: Probe, roll: Field) -> Iterator[Suspicion]:
    facts, name = probe.facts, probe.entry.template
    for (votes, state), voting in _marks(facts, name).items():
        is_roll = any(use.entry == voting for use in refusing(facts, name, State(roll.leaf, "lists", False)))
        if state or votes == roll or votes.is_number or not is_roll:
            continue
        pairs = [fields for each in own_choices(facts, name) for _, fields in each.comparisons]
        if not any({votes, roll} <= set(each) for each in pairs) and is_counted(facts, name, votes.path):
            yield Suspicion(
                "warning",
                f"A party that leaves this.{plain(roll.leaf)} stays in this.{plain(votes.leaf)}, and counts.",
                f"this.{plain(votes.leaf)} has only parties of this.{plain(roll.leaf)}",
                partial(_keeps_stranger, votes, roll),
                key=f"stale {votes}",
                fix="Drop the party's vote too, or count only those of members.",
            )


def _keeps_deputy(deputy: Field, owner: Field, run: Run) -> Bool:
    heirs = flat_map(run.successors, lambda new: run.at(new, [owner.path]))
    is_third = and_(non_empty(run.values(deputy)), apart(run.values(deputy), heirs + run.this.signatories))
    return all_([run.is_replaced, not_(run.keeps([owner])), run.keeps([deputy]), is_third])


def _handed_over(probe: Probe, owner: Field) -> Iterator[Suspicion]:
    """The old owner's appointee can still take the contract from the new one."""
    facts, name = probe.facts, probe.entry.template
    siblings = [each for each in own_choices(facts, name) if each.entry != probe.entry]
    naming = [each for each in siblings if are_peers(facts, each.entry, probe.entry)]
    for deputy in [f for f in probe.own_fields if f.leaf.kind == "PARTY" and not f.leaf.is_single]:
        if not any(each.changes(deputy) for each in naming):
            continue
        for user in siblings:
            is_theirs = partial(user.cannot, apart(user.run.controllers, user.run.values(deputy)))
            if user.changes(owner) and user not in naming and is_theirs():
                yield Suspicion(
                    "warning",
                    f"The choice changes {owner} and keeps this.{plain(deputy.leaf)}, so a party that the "
                    f"old one named can still call {user.entry.choice}.",
                    f"this.{plain(deputy.leaf)} is cleared",
                    partial(_keeps_deputy, deputy, owner),
                    key=f"stale {deputy}",
                    fix=f"Clear {plain(deputy.leaf)} in the new contract.",
                )


def outlived(probe: Probe) -> Iterator[Suspicion]:
    """What was approved changes, or who gave the approval, and the approval stays."""
    run, successors = probe.run, [new for new in probe.made if new.template == probe.entry.template]
    if len(successors) != len(probe.created) or not successors:
        return
    changed = [field for field in probe.own_fields if probe.changes(field)]
    given = [
        f
        for f in changed
        if any(not each.is_stored for each in probe.copied(run.at(successors[0], [f.path])))
    ]
    if terms := [field for field in given if field not in probe.actors]:
        yield from _amended(probe, terms)
    for field in [field for field in changed if field.leaf.kind == "PARTY"]:
        if not field.leaf.is_single:
            yield from _expelled(probe, field)
        elif field in given and field in probe.actors:
            yield from _handed_over(probe, field)


def _rolls(probe: Probe) -> list[Field]:
    """The contract's lists of parties that the choice looks into."""
    return [f for f in probe.checked if f.owner == "this" and f.leaf.kind == "PARTY" and not f.leaf.is_single]


def _approves_own(maker: Field, run: Run) -> Bool:
    is_free = and_(not_(run.takes_in), non_empty(run.created))
    return all_([subset(run.controllers, run.values(maker)), run.ends, is_free, non_empty(run.lent)])


def own_request(probe: Probe) -> Iterator[Suspicion]:
    """Any party on a list may decide a request, and so may the one who made it and gains by it."""
    facts, name = probe.facts, probe.entry.template
    rolls = _rolls(probe)
    if not rolls or any(actor.is_stored for actor in probe.actors) or probe.run.ends is False:
        return
    made = [c for c in probe.created if c.template != name]
    for maker in facts.makers(name):
        new = next(contract for contract in maker.made if contract.template == name)
        lists = set(maker.copied(maker.run.at(new, [roll.path for roll in rolls])))
        is_member = any(f.owner == "this" and f in maker.checked for f in lists)
        for field in [f for f in probe.copied(tuple([c.payload for c in made])) if f in probe.own_fields]:
            asking = [f for f in maker.copied(maker.run.at(new, [field.path])) if not f.is_stored]
            if is_member and field.leaf.is_single and set(asking) & set(maker.actors):
                yield Suspicion(
                    "warning",
                    f"{field}, who asks by {maker.entry.choice}, can also be the controller who decides.",
                    f"the controller is not {field}",
                    partial(_approves_own, field),
                    key="own request",
                    fix=f"Require the controller to differ from {field}.",
                )


def _vouches_for_self(run: Run) -> Bool:
    return all_([len(run.this.signatories) == 1, subset(run.controllers, run.this.signatories), run.yields])


def own_approver(probe: Probe) -> Iterator[Suspicion]:
    """Whoever asks names the approver, who may be themselves, and a third party acts on the approval."""
    facts, name, signers = probe.facts, probe.entry.template, probe.copied(probe.run.this.signatories)
    is_picked = len(probe.actors) == 1 and probe.actors[0] in set(probe.roles) - set(signers)
    if not is_picked or not probe.is_named(vocabulary.APPROVE - {"confirm"}) or facts.creators(name):
        return
    for new in [c for c in probe.made if c.template != name and c.template not in facts.holders]:
        for user in own_choices(facts, template(new)):
            paths = [field.path for field in user.actors if field.is_stored]
            is_third = set(probe.copied(probe.run.at(new, paths))).isdisjoint(signers + probe.actors)
            if is_third and user.run.yields is not False:
                yield Suspicion(
                    "warning",
                    f"Whoever creates the {name.name} picks {probe.actors[0]}, and may pick themselves. A "
                    f"third party's {user.entry.choice} then relies on the approval.",
                    f"{probe.actors[0]} is not a signatory",
                    _vouches_for_self,
                    key="own approver",
                    fix=f"Require {probe.actors[0]} to be another party, and one that others have agreed to.",
                )


def _passes_without(evidence: Field, rolls: list[Field], counts: list[Field], run: Run) -> Bool:
    is_set_up = [non_empty(run.values(f)) for f in rolls] + [run.every(f, partial(le, 1)) for f in counts]
    return all_([*is_set_up, not_(non_empty(run.values(evidence))), run.yields, non_empty(run.lent)])


def no_evidence(probe: Probe) -> Iterator[Suspicion]:
    """Each contract in a list is checked against a roll, and nothing says that there must be any."""
    rolls = _rolls(probe)
    for ids in [
        f for f in probe.arguments if f.leaf.kind == "CONTRACT_ID" and not f.leaf.is_single and rolls
    ]:
        shown = {c.template for c in probe.used if ids in probe.copied(c.id.id)} - set(probe.facts.holders)
        pairs = [fields for _, fields in probe.comparisons if set(rolls) & set(fields)]
        is_signed = any(field.owner in shown for fields in pairs for field in fields)
        if is_signed and not any(field.owner in shown for field in probe.carried):
            counts = [f for f in probe.own_fields if f.leaf.kind == "INT64"]
            yield Suspicion(
                "warning",
                f"Each contract in {ids} is checked, but the choice goes ahead with none.",
                f"{ids} is not empty",
                partial(_passes_without, ids, rolls, counts),
                key=f"empty {ids}",
                fix=f"Require enough contracts in {ids}.",
            )
