"""The detector `open-actor`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from certs.terms import Bool, all_, and_, not_, or_
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.findings import Severity
from damlsec.detectors.harms import harms
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, is_one_value
from damlsec.detectors.states import plain
from damlsec.detectors.suspicions import Suspicion, detector, gravest_first
from damlsec.detectors.triage import Trait
from damlsec.detectors.uses import own_choices
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import Flow
from damlsec.drafting.harms.rules import ACTOR
from damlsec.drafting.queries import apart, keep, overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, flat_map, leaves, non_empty
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import Entry

_FEWEST_SIBLINGS = 2


def by_strangers(run: Run) -> Bool:
    """No controller pays, or is named here or in a contract in use that somebody else signed."""
    vouched = keep(run.used, lambda other: not_(subset(other.signatories, run.controllers)))
    is_unnamed = apart(run.controllers, flat_map((run.this, *vouched), run.named))
    return and_(is_unnamed, not_(run.scene.actor_spends()))


def _actors(probe: Probe) -> list[str]:
    return [str(field) for field in probe.actors if not field.is_stored]


@fact
def _is_closed(facts: Facts, template: Name) -> dict[Entry, bool]:
    """For each choice that takes its controller as an argument, whether it checks that party."""
    probes = [p for p in facts.probes(facts.choices(template)) if _actors(p) and (p.nodes or p.gone)]
    stated = [probe for probe in probes if not any(f.is_stored for f in probe.actors)]
    return {probe.entry: probe.cannot(by_strangers(probe.run)) for probe in stated}


def _checking(facts: Facts, template: Name) -> list[Entry]:
    """The choices that check their actor, if nearly all the others do."""
    closed = _is_closed(facts, template)
    found = [entry for entry in closed if closed[entry]]
    return found if 4 * len(found) >= 3 * (len(closed) - 1) else []


def _rewrites(run: Run) -> Bool:
    return and_(by_strangers(run), run.is_replaced)


def _meddles(run: Run) -> Bool:
    """A stranger archives or creates a contract of others, and is a party to nothing that comes of it."""
    signs = any_of(run.created, lambda contract: apart(contract.signatories, run.controllers))
    ends = or_(run.consumes_this, any_of(run.consumed, lambda c: apart(run.named(c), run.controllers)))
    is_party = any_of(run.created, lambda contract: overlap(run.named(contract), run.controllers))
    return all_([by_strangers(run), or_(signs, ends), not_(is_party)])


def _replaces(role: Field, run: Run) -> Bool:
    """A stranger ends up under the label of a stakeholder, who is then in nothing that is created."""

    def has_stranger(contract: Contract) -> Bool:
        places = [leaf.path for leaf in run.leaves(contract, "PARTY") if leaf.path[-1] == role.label]
        return overlap(run.at(contract, places), run.controllers)

    party = run.values(role)
    is_dropped = and_(overlap(party, run.this.stakeholders), apart(party, flat_map(run.created, run.named)))
    return all_([by_strangers(run), run.consumes_this, is_dropped, any_of(run.created, has_stranger)])


def _acts(run: Run) -> Bool:
    return and_(by_strangers(run), non_empty(run.created))


def _moves_value(run: Run) -> Bool:
    return and_(by_strangers(run), or_(run.pays_out, run.takes_in))


def _is_signed_for(run: Run) -> Bool:
    """A stranger gets a contract that names them, and signs nothing."""
    signs = any_of(run.created, lambda contract: overlap(contract.signatories, run.controllers))
    is_party = any_of(run.created, lambda contract: overlap(run.named(contract), run.controllers))
    return all_([by_strangers(run), is_party, not_(signs)])


def _privileges(probe: Probe) -> Iterator[tuple[Severity, str, Callable[[Run], Bool]]]:
    """What a stranger gains beyond signing up. Anyone may open an account in a map of numbers."""
    facts, run, name = probe.facts, probe.run, probe.entry.template
    successors = [contract for contract in probe.created if contract.template == name]
    books = {field.leaf.field for field in probe.own_fields if field.is_number}
    for roster in [f for f in probe.own_fields if f.leaf.kind == "PARTY" and not f.leaf.is_single]:
        listed = probe.copied(tuple([run.at(new, [roster.path]) for new in successors]))
        users = [f.summary.entry.choice for f in run.scene.habits.choices(name) if _asks(probe, f, roster)]
        if roster.leaf.field in books or is_one_value(probe.world, TCon(name), roster.leaf):
            continue
        if set(probe.actors).isdisjoint(listed):
            is_audience = vocabulary.within(roster.path, vocabulary.ONLOOKER) or roster.leaf.field[1:]
            yield (
                "note" if is_audience else "warning",
                f"act though they are not in this.{plain(roster.leaf)}",
                _acts,
            )
        elif keepers := [p.entry.choice for p in own_choices(facts, name) if _manages(p, roster)]:
            yield "warning", f"join this.{plain(roster.leaf)}, which {keepers[0]} manages", _is_signed_for
        elif users or name in run.scene.habits.tokens:
            outcome = f"which is all that {users[0]} asks of a party" if users else "and so see a holding"
            yield "warning", f"join this.{plain(roster.leaf)}, {outcome}", _is_signed_for
    is_unseen = set(probe.copied(run.this.observers)) <= set(probe.copied(run.this.signatories))
    if is_unseen and run.consumes_this is True and not successors:
        yield "warning", f"use up the {name.name}, which only its signatories are shown", _is_signed_for
    others = [flow for flow in run.scene.habits.choices(name) if flow.summary.entry != probe.entry]
    is_private = all(flow.controllers or _is_closed(facts, name).get(flow.summary.entry) for flow in others)
    if is_unseen and len(others) >= _FEWEST_SIBLINGS and is_private:
        yield "warning", f"use the {name.name}, whose other choices admit no stranger", _is_signed_for
    acting = {path for flow in others for _, path in flow.controllers}
    for role in [field for field in probe.copied(run.this.observers) if field in probe.roles]:
        is_idle = role.path not in acting and role not in probe.copied(run.this.signatories) + probe.checked
        if is_idle and not vocabulary.says(role.path, vocabulary.ONLOOKER):
            yield "warning", f"move value, though the {name.name} is meant for {role}", _moves_value
    for made in sorted({c.template for c in probe.created if c.template} - {name, *facts.holders}):
        for flow in run.scene.habits.survey.uses[made]:
            if flow.root != made and made not in flow.exercised and flow.creations and not flow.controllers:
                yield (
                    "warning",
                    f"get a {made.name}, which {flow.summary.entry.choice} takes as a credential",
                    _is_signed_for,
                )


def _manages(probe: Probe, roster: Field) -> bool:
    """Whether a signatory's choice does nothing but take a party off a list."""
    signers, changed = probe.copied(probe.run.this.signatories), list(filter(probe.changes, probe.own_fields))
    named = [field for field in probe.arguments if field.leaf.kind == "PARTY" and field.leaf.is_single]
    is_setter = changed == [roster] and bool(named) and set(probe.actors) <= set(signers)
    return is_setter and set(named).isdisjoint(probe.copied(tuple([c.payload for c in probe.created])))


def _asks(probe: Probe, flow: Flow, roster: Field) -> bool:
    """Whether another choice looks for its caller in a list of this contract."""
    is_open = flow.summary.entry != probe.entry and not flow.controllers
    return is_open and roster.path in probe.facts.session.origins.mentioned(
        probe.entry.template, flow.summary.ok
    )


def _signs_up(probe: Probe, other: Entry) -> bool:
    """Whether the choice changes a field in which another one looks for its caller."""
    checked = [field for each in probe.facts.probes([other]) for field in each.checked]
    return any(probe.changes(f) for f in checked if f.owner == "this" and f.leaf.kind == "PARTY")


def _strangers(probe: Probe, actors: str) -> Iterator[Suspicion]:
    is_sudden, lead = not_(probe.run.scene.reading.waited), f"Anyone can be the controller {actors}, and"
    found = partial(Suspicion, property=f"{actors} is a party that this contract names")
    checking = _checking(probe.facts, probe.entry.template)
    if len(checking) >= _FEWEST_SIBLINGS:
        message = f"{lead} use the signatories' authority. The template's other choices check their actor."
        yield found("error", message, shows=_meddles)
    is_contest = any(field.is_stored and field.is_number for field in probe.checked)
    taken = {
        leaf.path[-1]
        for contract in probe.created
        for leaf in probe.run.leaves(contract, "PARTY")
        if any(not field.is_stored for field in probe.copied(probe.run.at(contract, [leaf.path])))
    }
    for role in [field for field in probe.roles if field.label in taken]:
        message, takes = f"{lead} take the place of {role}.", partial(_replaces, role)
        yield found("note" if is_contest else "error", message, shows=takes, hint=is_sudden)
    message = f"{lead} archive, rewrite or create a contract that others sign."
    yield found("warning", message, shows=_meddles, hint=and_(is_sudden, not is_contest))
    for level, outcome, shows in _privileges(probe):
        yield found(level, f"{lead} {outcome}.", shows=shows, hint=is_sudden)
    if checking and not _signs_up(probe, checking[0]):
        odd = f"{lead} replace the {probe.entry.template.name}, though {checking[0].choice} checks its actor."
        yield found("warning", odd, shows=_rewrites, hint=is_sudden)
    yield found("note", message, shows=_meddles)


def _ends_without(party: Field, run: Run) -> Bool:
    return and_(run.consumes_this, apart(run.values(party), run.controllers))


def _bypassed(probe: Probe, end: Probe) -> Iterator[tuple[bool, Field, str]]:
    """Whom a choice that ends the contract protects from its one signatory, and how."""
    run, name, habits = end.run, probe.entry.template, probe.run.scene.habits
    if name in habits.tokens and (owner := habits.holder[name].owner):
        owners = habits.owners_choices(habits.holder[name])
        is_theirs = all(flow in owners for flow in habits.choices(name) if name in flow.consumed)
        if is_theirs and not end.used and end.can(run.ends, not_(non_empty(run.created))):
            # A token that only its issuer signs is an ordinary design.
            yield False, Field("this", probe.facts.leaf(name, owner)), "keeps that for its owner"
    if end.actors == end.copied(run.this.signatories):
        payees = end.copied(tuple([h.owners for h in leaves(run.scene.given)]))
        is_paid = any(not f.is_stored for f in end.copied(tuple([c.id.id for c in end.used])))
        is_debt = end.is_named(vocabulary.PAY) and vocabulary.says(end.actors[0].path, vocabulary.DEBTOR)
        for party in [f for f in end.copied(run.this.observers) if f in end.roles and f not in end.actors][
            :1
        ]:
            if is_debt or (
                is_paid and party in payees and set(end.own_numbers) & set(end.checked + end.carried)
            ):
                yield True, party, "is how they are to pay"


def _bare_archive(probe: Probe) -> Iterator[Suspicion]:
    name = probe.entry.template
    flows = [flow for flow in probe.run.scene.habits.choices(name) if name in flow.consumed]
    for end in probe.facts.probes([flow.summary.entry for flow in flows]):
        for is_grave, party, how in _bypassed(probe, end):
            yield Suspicion(
                "warning" if is_grave else "note",
                f"{party} does not sign the {name.name}, so its signatory can archive it alone, though "
                f"{end.entry.choice} {how}.",
                f"{party} is a signatory",
                partial(_ends_without, party),
                fix=f"Make {party.label} a signatory, by an offer and its acceptance.",
            )


@detector(
    "open-actor",
    "Check that the acting party is one that the contract names, or name the controller in the template.",
    Trait.ENDS,
    "custody",
)
def open_actor(probe: Probe) -> Iterator[Suspicion]:
    """A stranger can act in the signatories' name.

    A controller that is an argument can be anyone, and a contract that is hard to see is no defence, since it
    can be disclosed. The stranger then archives, rewrites or creates contracts that others sign, or gets onto
    a list or gets a credential that another choice relies on. A holding that is taken by a party with no say
    in it, or paid to whomever they name, is reported too. So is a plain `Archive` by which the one signatory
    gets round the choice that pays a debt. One that gets round an owner's burn is a note.

    It is quiet for read-only choices, for a stranger who only signs up or pays for something, and for an
    argument that only adds a party's consent. Cleaning up after a deadline or in a final state is a note,
    unless the template's other choices check their actor.
    """
    if probe.facts.is_plain_archive(probe.entry):
        yield from _bare_archive(probe)
        return
    run, actors = probe.run, " and ".join(_actors(probe))
    is_open = actors and probe.can(by_strangers(run), or_(run.consumes_this, non_empty(run.actions)))
    yield from gravest_first([*harms(probe, ACTOR), *(_strangers(probe, actors) if is_open else ())])
