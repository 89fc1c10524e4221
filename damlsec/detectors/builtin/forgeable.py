"""The detector `forgeable`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from certs.terms import Bool, all_, and_, any_, not_
from damlsec.claims.closed import closed_world
from damlsec.claims.paths import Path, field_of, leaves_of, show_path, type_at
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.drafting.harms.mints import unapproved_mint
from damlsec.drafting.harms.reading import comes_from, inputs
from damlsec.drafting.queries import apart, keep
from damlsec.engine.core.effects import Create, Exercise, Unknown, nodes
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import equal, member, subset
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import any_of, flat_map, leaves, non_empty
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
def _dictated(facts: Facts, issuer: Name, evidence: Name) -> dict[Path, Entry]:
    """The fields of `evidence` that a choice of `issuer` works out, and then does not sign."""
    found = {}
    for probe in facts.probes(facts.creators(evidence, issuer)):
        if not probe.can(_is_unsigned(evidence, probe.run.created, probe.run)):
            continue
        for contract in (c for c in probe.created if c.template == evidence):
            for leaf in facts.leaves(evidence):
                sources = probe.mentioned(terms_at(contract.payload, leaf))
                is_quantity = leaf.kind in ("TIMESTAMP", "DATE", "NUMERIC", "INT64")
                if is_quantity and sources and all(field.is_stored for field in sources):
                    found[leaf.path] = probe.entry
    return found


def _is_unsigned(template: Name, contracts: Segments, run: Run) -> Bool:
    return any_of(of_template(contracts, template), lambda c: apart(c.signatories, run.this.signatories))


def _relies_on(template: Name, run: Run) -> Bool:
    return all_([_is_unsigned(template, run.used, run), non_empty(run.lent), non_empty(run.created)])


def _unsigned_evidence(probe: Probe) -> Iterator[Suspicion]:
    compared = [field for _, fields in probe.comparisons for field in fields] + probe.mentioned(probe.amounts)
    passed = {c.template for c in probe.used if any(not f.is_stored for f in probe.copied(c.id.id))}
    for field in dict.fromkeys(compared):
        if (
            field.owner in passed
            and field.owner not in probe.run.scene.habits.holder
            and not isinstance(field.owner, str)
            and field.owner != probe.entry.template
        ):
            forged = partial(_relies_on, field.owner)
            if by := _dictated(probe.facts, probe.entry.template, field.owner).get(field.path):
                yield Suspicion(
                    "warning",
                    f"The choice relies on {field}, which {by.choice} works out. But no signatory of this "
                    f"contract signs a {field.owner.name}, so one can be created directly with any value.",
                    f"a signatory of this contract signs the {field.owner.name}",
                    forged,
                    key=str(field.owner),
                )


def _is_hearsay(template: Name, path: Path, run: Run) -> Bool:
    record = field_of(run.summary.argument, path)
    is_shown = any_of(
        of_template((run.this, *run.used, *run.created), template), lambda c: equal(c.payload, record)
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
def _is_vouched_for(facts: Facts, template: Name, role: Field) -> bool:
    """Whether choices make other contracts from this one, and only if the party acts or signs one in use."""

    def others(run: Run) -> Segments:
        return keep(run.created, lambda contract: contract.template != template)

    def needs_party(probe: Probe) -> bool:
        run = probe.run
        backers = run.controllers + flat_map(run.used, lambda contract: contract.signatories)
        return probe.cannot(non_empty(others(run)), apart(run.values(role), run.this.signatories + backers))

    for bound in (facts.options.bound, _LONGER):
        probes = [facts.probe(entry, bound) for entry in facts.choices(template)]
        if not all(probe and needs_party(probe) for probe in probes):
            return False
        if any(probe and probe.can(non_empty(others(probe.run))) for probe in probes):
            return True
    return False


def _unsigned_roles(probe: Probe) -> Iterator[Suspicion]:
    """A party that others go by need not sign: a holding's issuer, or one that a caller says it expects."""
    holder, name = probe.run.scene.habits.holder.get(probe.entry.template), probe.entry.template.name
    used = {
        *probe.copied(probe.run.controllers),
        *[f for c in probe.created for f in probe.copied(c.payload)],
    }
    required = [atom.args for atom, _ in probe.comparisons if atom in probe.run.scene.reading.guards]
    pairs = [pair for pair in map(probe.copied, required) if len(pair) == 2 and used.isdisjoint(pair)]
    expected = {a for pair in pairs for a, b in (pair, pair[::-1]) if not b.is_stored and not probe.nodes}
    for role in probe.own_fields:
        is_issuer = holder is not None and role.path in holder.issuers and bool(probe.created)
        if role.leaf.kind == "PARTY" and role.leaf.is_single and (is_issuer or role in expected):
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


def _usurps(interface: Name, run: Run) -> Bool:
    world, entry = run.summary.world, run.summary.entry
    ids = [leaf for leaf in leaves_of(world, world.argument_type(entry)) if leaf.kind == "CONTRACT_ID"]
    return _forges(interface, run.values_of([Field("arg", leaf) for leaf in ids]), run.controllers, run)


def _usurps_caller(interface: Name, field: Field, run: Run) -> Bool:
    proposers = run.this.signatories
    return and_(apart(run.controllers, proposers), _forges(interface, run.values(field), proposers, run))


def _picked(probe: Probe, source: Source = Source.ARGUMENT) -> list[Any]:
    """The exercises on an implementation whose id is from `source`, unless a spec rules out unknown ones."""
    return [
        node
        for node in probe.facts.open_actions(probe.entry)
        if type(node) is Exercise and comes_from(source, inputs(node.contract.id.id))
        if node.interface and closed_world(probe.world, node.interface).key not in probe.facts.plan.granted
    ]


def _with(probe: Probe, stand_in: StandIn) -> Probe | None:
    others = [StandIn(name) for name in probe.facts.unimplemented(probe.entry) if name != stand_in.interface]
    return probe.facts.among(frozenset([stand_in, *others])).probe(probe.entry)


def _is_minted_for_a_view(run: Run) -> Bool:
    is_fake = any_of(
        run.consumed, lambda c: is_made_up(run.plan, c.template) and subset(c.signatories, run.controllers)
    )
    return and_(is_fake, unapproved_mint(run.scene))


def _own_view(probe: Probe) -> Iterator[Suspicion]:
    if not probe.run.scene.given:
        return
    for interface in dict.fromkeys([node.interface for node in _picked(probe) if node.choice == "Archive"]):
        if on := _with(probe, StandIn(interface)):
            yield Suspicion(
                "error",
                f"The choice goes by the view of whichever {interface.name} the caller picks. The caller's "
                "own implementation can show anything, and is exchanged for the issuer's real holdings.",
                f"the issuer signs each {interface.name}",
                _is_minted_for_a_view,
                key="view",
                cause=f"view for {probe.entry.template}",
                fix=_CHECK_THE_SIGNER,
                on=on,
            )


def _own_implementation(probe: Probe) -> Iterator[Suspicion]:
    lent = {
        node.interface: node.choice for node in _picked(probe) if Unknown in map(type, nodes(node.children))
    }
    for interface, choice in lent.items():
        if on := _with(probe, StandIn(interface, is_hostile=True)):
            yield Suspicion(
                "warning",
                f"The choice exercises {choice} on whichever {interface.name} the caller picks. The caller's "
                "own implementation then runs any code with the authority of a party who does not act.",
                f"the {interface.name} is of a known template, or a trusted party signs it",
                partial(_usurps, interface),
                key="implementation",
                cause=f"implementation for {probe.entry.template}",
                fix=_CHECK_THE_SIGNER,
                on=on,
            )


def _proposed_implementation(probe: Probe) -> Iterator[Suspicion]:
    """No other choice makes this contract, so its signatories pick the id and nothing has checked it."""
    name = probe.entry.template
    stored = [node for node in _picked(probe, Source.PAYLOAD) if Unknown in map(type, nodes(node.children))]
    if not stored or any(entry.template != name for entry in probe.facts.creators(name)):
        return
    for node in stored:
        fields = [field for field in probe.copied(node.contract.id.id) if field.owner == "this"]
        if fields and (on := _with(probe, StandIn(node.interface, is_hostile=True))):
            yield Suspicion(
                "warning",
                f"The choice exercises {node.choice} on whichever {node.interface.name} is in {fields[0]}. "
                "The proposer's own implementation then runs any code with the authority of the caller.",
                f"the {node.interface.name} is of a known template, or a trusted party signs it",
                partial(_usurps_caller, node.interface, fields[0]),
                key="proposed implementation",
                cause=f"implementation in {name}",
                fix=_CHECK_THE_SIGNER,
                on=on,
            )


@detector("forgeable", "Have the relying party sign the evidence, and pass it by contract id.")
def forgeable(probe: Probe) -> Iterator[Suspicion]:
    """A guard relies on evidence that the party it protects never signed.

    One choice makes a confirmation and works out its terms, but the confirmation can also be created
    directly, with any terms. Or a template's record is passed as data and checked as if it were a contract.

    Or the caller passes an implementation of an interface that they wrote, and it runs with another party's
    authority. Or a proposer stores one for the party who accepts.
    The counterexample then has a made-up template.

    It is quiet for proposals, whose terms are the proposer's to choose.
    """
    if probe.summary.bound == 1:
        yield from _own_implementation(probe)
        yield from _proposed_implementation(probe)
        yield from _own_view(probe)
    yield from _unsigned_roles(probe)
    yield from _unsigned_evidence(probe)
    yield from _records_as_evidence(probe)
