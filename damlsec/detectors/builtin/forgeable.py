"""The detector `forgeable`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from certs.terms import Bool, all_, and_, any_, le, lt, not_, or_
from damlsec.claims.assets import Holding
from damlsec.claims.closed import closed_world
from damlsec.claims.paths import Leaf, Path, field_of, leaves_of, show_path, type_at
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.states import plain
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.uses import Use, uses_in
from damlsec.drafting.harms.mints import unapproved_mint
from damlsec.drafting.harms.reading import inputs
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import apart, keep, overlap
from damlsec.engine.core.effects import Contract, Create, Exercise, Unknown, nodes
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import equal, member, subset
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.sequences import any_of, flat_map, leaves, length, non_empty
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import Entry
from damlsec.made_up import StandIn

_LONGER = 4
"""A bound for choices that succeed only with several items, such as the entries of a context."""
_CHECK_THE_SIGNER = (
    "Fetch the contract first and check its signatories, or fetch it as a known template. "
    "Its view proves nothing, since the implementation computes it."
)


@fact
def _vouchers(facts: Facts, name: Name) -> dict[Leaf, Entry]:
    """The parties of a template on whose authority a choice makes it, though they do not sign it."""
    found: dict[Leaf, Entry] = {}
    for maker in facts.makers(name):
        run = maker.run
        for new in [contract for contract in maker.made if contract.template == name]:
            giving = set(maker.copied(run.controllers + run.this.signatories)) - set(
                maker.copied(new.signatories)
            )
            parties = [leaf for leaf in run.leaves(new, "PARTY") if leaf.is_single]
            found |= {
                leaf: maker.entry for leaf in parties if giving & set(maker.copied(run.at(new, [leaf.path])))
            }
    return found


def _takes_word(use: Use, leaf: Leaf, run: Run) -> Bool:
    """The party has no hand in a contract that names them, and another party acts on it."""

    def is_hearsay(contract: Contract) -> Bool:
        party = run.at(contract, [leaf.path])
        signers = contract.signatories
        is_foreign = and_(le(length(signers), 1), apart(signers, run.this.signatories))
        is_relied_on = not_(subset(run.this.signatories + run.controllers, signers))
        return all_([apart(party, signers + run.controllers), use.is_own or is_foreign, is_relied_on])

    return and_(any_of(use.contracts(run), is_hearsay), or_(non_empty(run.created), non_empty(run.consumed)))


def _unsigned_evidence(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """A contract can be created directly, so a step that makes it proves only what its signatories say."""
    if use.template in probe.facts.holders or not (use.is_own or (use.via and not use.via.is_stored)):
        return
    for leaf, maker in _vouchers(probe.facts, use.template).items():
        field, name = Field(use.owner, leaf), use.template.name
        is_dropped = maker.template in probe.facts.session.flows[maker].consumed
        if field in (probe.carried if use.is_own else probe.checked):
            yield Suspicion(
                "warning" if not use.is_own or (is_dropped and not probe.run.successors) else "note",
                f"The choice relies on a {name}, which {maker.choice} makes in the name of its "
                f"{plain(leaf)}. That party need not sign it, so it can be created without them.",
                f"{field} is a signatory",
                partial(_takes_word, use, leaf),
                key=str(use.template),
                cause=str(use.template.package) if use.is_own else "",
                fix=f"Make {plain(leaf)} a signatory of {name}.",
            )


def _is_self_made(run: Run) -> Bool:
    is_alone = le(length(run.this.signatories), 1)
    return all_([is_alone, apart(run.this.signatories, run.controllers), run.yields])


def _skipped_maker(probe: Probe) -> Iterator[Suspicion]:
    """A choice on another's contract vets its caller's request, which the caller can also just create."""
    facts, name = probe.facts, probe.entry.template
    if probe.run.yields is False or probe.run.ends is False:
        return
    for maker in facts.makers(name):
        signers = maker.copied(tuple([new.signatories for new in maker.made if new.template == name]))
        is_theirs = set() < set(signers) <= set(maker.actors) - set(maker.copied(maker.run.this.signatories))
        tests = [fields for _, fields in maker.comparisons if any(not f.is_stored for f in fields)]
        vetted = [f for fields in tests for f in fields if f.owner == "this" and f in maker.checked]
        checked = {field.leaf.field for field in probe.checked}
        for field in [f for f in vetted if is_theirs and f.leaf.field not in checked][:1]:
            yield Suspicion(
                "warning",
                f"{maker.entry.choice} checks {plain(field.leaf)} and makes a {name.name}, which only its "
                "caller signs. One that is created directly skips the check, and this choice honours it.",
                f"a signatory of the {maker.entry.template.name} signs the {name.name}",
                _is_self_made,
                key=str(name),
                cause=f"skipped {name}",
                fix=f"Make the check here too, or let another party sign the {name.name}.",
            )


def _pays_with_own_word(name: Name, run: Run) -> Bool:
    def gains(h: Holding) -> Bool:
        return lt(0, run.scene.purse_change(h))

    def is_passed_on(old: Holding) -> Bool:
        is_own = old.contract.template == name and subset(old.contract.signatories, old.owners)
        is_paid = any_of(run.scene.given, lambda h: and_(run.scene.is_alike(h, old), gains(h)))
        return all_([is_own, lt(run.scene.purse_change(old), 0), is_paid])

    return any_of(run.scene.taken, is_passed_on)


def _unissued(probe: Probe) -> Iterator[Suspicion]:
    """A balance that only its owner signs is paid to another party."""
    habits = probe.run.scene.habits
    for name in dict.fromkeys([template(new) for new in probe.made if new.template in habits.tokens]):
        holder = habits.holder[name]
        if holder.amount and not holder.issuers and habits.survey.profile(name).signatories == [holder.owner]:
            yield Suspicion(
                "warning",
                f"Only its owner signs a {name.name}, so they can create one of any size, and pay with it.",
                f"an issuer signs each {name.name}",
                partial(_pays_with_own_word, name),
                key=f"unissued {name}",
                cause=f"unissued {name}",
                fix=f"Make an issuer a signatory of {name.name}.",
            )


def _names_another(name: Name, leaf: Leaf, run: Run) -> Bool:
    return any_of(of_template(run.created, name), lambda c: apart(run.at(c, [leaf.path]), c.signatories))


def _unsigned_instruments(probe: Probe) -> Iterator[Suspicion]:
    """An interface shows whose instrument a newly issued holding is of, and that party need not sign it."""
    world, holders = probe.world, probe.facts.holders
    for new in [c for c in probe.made if c.template in holders and not probe.gone]:
        name, owner = template(new), holders[template(new)].owner
        views = [leaves_of(world, world.interface(each).view) for each in world.template(name).instances]
        for leaf in [f for f in probe.run.leaves(new, "PARTY") if f.is_single and f.path[1:]]:
            if owner and not owner[1:] and any(leaf in view for view in views):
                yield Suspicion(
                    "warning",
                    f"The {plain(leaf)} of the new {name.name} need not sign it, so anyone can issue a "
                    "holding whose view names another party's instrument.",
                    f"{name.name}.{plain(leaf)} is a signatory",
                    partial(_names_another, name, leaf),
                    key=plain(leaf),
                    cause=f"{name}.{plain(leaf)}",
                    fix=f"Require in ensure that {plain(leaf)} is the issuer.",
                )


def _is_hearsay(name: Name, path: Path, run: Run) -> Bool:
    record = field_of(run.summary.argument, path)
    is_shown = any_of(
        of_template((run.this, *run.used, *run.created), name), lambda c: equal(c.payload, record)
    )
    return all_([not_(is_shown), non_empty(run.lent), non_empty(run.created)])


def _records_as_evidence(probe: Probe) -> Iterator[Suspicion]:
    argument = probe.world.argument_type(probe.entry)
    related = [fields for _, fields in probe.comparisons if any(f.owner == "this" for f in fields)]
    checked = [
        field for fields in related for field in fields if not field.is_stored and field.leaf.is_single
    ]
    stored = (
        {field for contract in probe.created for field in probe.copied(contract.payload)}
        if checked
        else set()
    )
    checked = [field for field in checked if field not in stored]
    for path in dict.fromkeys([f.path[:end] for f in checked for end in range(1, len(f.path))]):
        type_ = type_at(probe.world, argument, path)
        if isinstance(type_, TCon) and type_.name in probe.world.templates:
            yield Suspicion(
                "warning",
                f"arg.{show_path(path)} is a {type_.name.name} passed as plain data. The choice checks "
                "it as if it were a contract, but nobody need have signed it.",
                f"arg.{show_path(path)} is an active contract",
                partial(_is_hearsay, type_.name, path),
                key=show_path(path),
            )


def _is_unsigned_role(role: Field, run: Run) -> Bool:
    return apart(run.values(role), run.this.signatories + run.controllers)


@fact
def _is_vouched_for(facts: Facts, name: Name, role: Field) -> bool:
    """Whether choices make other contracts from this one, and only if the party acts or signs one in use."""

    def others(run: Run) -> Segments:
        return keep(run.created, lambda contract: contract.template != name)

    def needs_party(probe: Probe) -> bool:
        run = probe.run
        backers = run.controllers + flat_map(run.used, lambda contract: contract.signatories)
        return probe.cannot(non_empty(others(run)), apart(run.values(role), run.this.signatories + backers))

    for bound in (facts.options.bound, _LONGER):
        probes = [facts.probe(entry, bound) for entry in facts.choices(name)]
        if not all(probe and needs_party(probe) for probe in probes):
            return False
        if any(probe and probe.can(non_empty(others(probe.run))) for probe in probes):
            return True
    return False


def _unsigned_roles(probe: Probe) -> Iterator[Suspicion]:
    """A party that others go by need not sign: a holding's issuer, or one that a caller says it expects."""
    holder, name = probe.run.scene.habits.holder.get(probe.entry.template), probe.entry.template.name
    used = {
        *probe.actors,
        *[f for c in probe.created for f in probe.copied(c.payload)],
    }
    required = [atom.args for atom, _ in probe.comparisons if atom in probe.run.scene.reading.guards]
    pairs = [pair for pair in map(probe.copied, required) if len(pair) == 2 and used.isdisjoint(pair)]
    expected = {a for pair in pairs for a, b in (pair, pair[::-1]) if not b.is_stored and not probe.nodes}
    for role in probe.roles:
        is_issuer = holder is not None and role.path in holder.issuers and bool(probe.created)
        if is_issuer or role in expected:
            is_idle = not is_issuer and _is_vouched_for(probe.facts, probe.entry.template, role)
            doubt = " Its choices make nothing without that party or a contract that it signs." * is_idle
            yield Suspicion(
                "error" if is_issuer else "note" if is_idle else "warning",
                f"Others go by the {role.label} of a {name}, who need not sign it, so anyone can make one."
                + doubt,
                f"{role} is a signatory",
                partial(_is_unsigned_role, role),
                key=str(role),
                cause=probe.qualified(role),
                fix=f"Make {role.label} a signatory of {name}.",
            )


def _forges(interface: Name, ids: Segments, pickers: Segments, run: Run) -> Bool:
    """A stranger's contract among `ids` acts in the name of a party who did not pick it."""

    def forges(node: Any) -> Bool:
        if type(node) is not Exercise or node.interface != interface:
            return False
        signers = node.contract.signatories
        made = [each.contract for each in leaves(node.children) if type(each) is Create]
        forged = [each for each in made if is_made_up(run.plan, each.template)]
        return all_(
            [
                member(node.contract.id, ids),
                apart(signers, run.named(run.this) + run.controllers + node.controllers),
                any_([apart(each.signatories, pickers + signers) for each in forged]),
            ]
        )

    return any_of(run.actions, forges)


def _usurps(interface: Name, field: Field, run: Run) -> Bool:
    if not field.is_stored:
        return _forges(interface, run.values(field), run.controllers, run)
    proposers = run.this.signatories
    return and_(apart(run.controllers, proposers), _forges(interface, run.values(field), proposers, run))


def _believes(is_spent: bool, field: Field, run: Run) -> Bool:
    """The caller's own contract is exchanged for real holdings, or else binds a party who does not act."""
    is_fake = any_of(
        run.referred(field),
        lambda c: is_made_up(run.plan, c.template) and subset(c.signatories, run.controllers),
    )
    binds = or_(run.ends, any_of(run.created, lambda new: overlap(new.signatories, run.lent)))
    return and_(is_fake, unapproved_mint(run.scene) if is_spent else and_(non_empty(run.lent), binds))


def _picked(probe: Probe) -> Iterator[tuple[Field, Name, list[Any]]]:
    """Each id of an interface that the caller or a proposer picks, with what the choice does with it.

    A stored id is a proposer's if no other choice makes this contract. A spec may rule out unknown code.
    """
    facts, found = probe.facts, dict[tuple[Field, Name], list[Any]]()
    opened = facts.open_actions(probe.entry)
    is_proposal = bool(opened) and all(
        e.template == probe.entry.template for e in facts.creators(probe.entry.template)
    )
    ids = [
        field
        for field in probe.arguments + probe.own_fields * is_proposal
        if field.leaf.kind == "CONTRACT_ID"
    ]
    for node in [n for n in opened if closed_world(probe.world, n.interface).key not in facts.plan.granted]:
        places = {
            (origin.source, origin.outer_labels) for origin in map(origin_of, inputs(node.contract.id.id))
        }
        for field in ids:
            if (Source.PAYLOAD if field.is_stored else Source.ARGUMENT, field.leaf.field) in places:
                found.setdefault((field, node.interface), []).append(node)
    return ((field, interface, actions) for (field, interface), actions in found.items())


def _with(probe: Probe, stand_in: StandIn) -> Probe | None:
    """The choice among stand-ins, with lists just long enough for it to succeed."""
    others = [StandIn(name) for name in probe.facts.unimplemented(probe.entry) if name != stand_in.interface]
    facts = probe.facts.among(frozenset([stand_in, *others]))
    found = facts.probe(probe.entry)
    return facts.probe(probe.entry, facts.options.bound) if found and found.cannot(True) else found


def _own_implementations(probe: Probe) -> Iterator[Suspicion]:
    picked, name = list(_picked(probe)), probe.entry.template
    runs_code = [
        n
        for n in probe.facts.open_actions(probe.entry)
        if Unknown in map(type, nodes((n,))) and type(n) is Exercise
    ]
    for field, interface, actions in picked:
        who, where = ("proposer", f"is in {field}") if field.is_stored else ("caller", "the caller picks")
        found = partial(
            Suspicion,
            property=f"a trusted party signs {field}, or it is of a known template",
            fix=_CHECK_THE_SIGNER,
        )
        lent, is_spent = [n for n in actions if n in runs_code], any(type(n) is Exercise for n in actions)
        if lent and (on := _with(probe, StandIn(interface, is_hostile=True))):
            message = (
                f"The choice exercises {lent[0].choice} on whichever {interface.name} {where}. The {who}'s "
                "own implementation then runs any code with the authority of a party who did not pick it."
            )
            key = "proposed implementation" if field.is_stored else "implementation"
            yield found(
                "warning",
                message,
                shows=partial(_usurps, interface, field),
                key=key,
                cause=f"{key} {name}",
                on=on,
            )
        is_relied_on = bool(probe.run.scene.given) if is_spent else not runs_code
        if not (lent or field.is_stored) and is_relied_on and (on := _with(probe, StandIn(interface))):
            outcome = "is exchanged for real holdings" if is_spent else "binds others"
            message = (
                f"The choice goes by the view of whichever {interface.name} the caller picks. The caller's "
                f"own implementation can show anything, and {outcome}."
            )
            shows = partial(_believes, is_spent, field)
            yield found(
                "error" if is_spent else "warning",
                message,
                shows=shows,
                key="view",
                cause=f"view {name}",
                hint=on.are_strangers,
                on=on,
            )


@detector("forgeable", "Have the relying party sign the evidence, and pass it by contract id.")
def forgeable(probe: Probe) -> Iterator[Suspicion]:
    """A guard relies on evidence that the party it protects never signed.

    One party's choice makes a contract in their name that they do not sign, so it can also be created
    directly, with any terms. Or a template's record is passed as data and checked as if it were a contract.
    Or the caller, or a proposer, picks an implementation of an interface that they wrote: it runs with
    another party's authority, or its view is believed. The counterexample then has a made-up template.
    Or a request can be created without the choice that vets it, or nobody vouches for a holding.

    It is quiet for proposals, whose terms are the proposer's to choose.
    """
    if probe.summary.bound == 1:
        yield from _own_implementations(probe)
    yield from _unsigned_roles(probe)
    yield from _records_as_evidence(probe)
    yield from _unsigned_instruments(probe)
    yield from _skipped_maker(probe)
    yield from _unissued(probe)
    for use in uses_in(probe):
        yield from _unsigned_evidence(probe, use)
