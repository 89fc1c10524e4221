"""The detector `dangling-id`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product

from certs.terms import Bool, all_, and_, conjuncts, eq, not_
from damlsec.claims.paths import Leaf, leaves_of, select, show_path
from damlsec.detectors.builtin.dead_choice import fails_by
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.later import attempt
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run, is_one_value, of_template
from damlsec.detectors.states import plain
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.detectors.uses import Use, is_comparable, uses_in, uses_of
from damlsec.drafting.assets.flows import alternatives
from damlsec.drafting.queries import is_consuming, overlap
from damlsec.engine.core.effects import Contract, nodes
from damlsec.engine.core.failures import Cause
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import equal, member
from damlsec.engine.values.sequences import any_of, flat_map, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry


@fact
def _followers(facts: Facts, template: Name, leaf: Leaf) -> list[Entry]:
    """The choices that can load a contract whose id is in this field."""
    field, probes = Field("this", leaf), facts.probes(facts.choices(template))
    loading = [probe for probe in probes if any(field in probe.copied(each.id.id) for each in probe.used)]
    return [probe.entry for probe in loading if probe.can(non_empty(probe.run.referred(field)))]


def _gone(run: Run) -> Segments:
    return flat_map(run.summary.actions, lambda node: (node.contract.id,) if is_consuming(node) else ())


def _stores_lost_id(facts: Facts, follower: Entry, leaf: Leaf, run: Run) -> Bool:
    """Whether a new contract holds a consumed id, and is in a state that the follower accepts."""
    gone, uses = _gone(run), uses_of(facts, follower.template)
    refused = [
        s for use in uses if use.is_own and use.entry == follower for s in uses[use] if s.test != "past"
    ]

    def dangles(new: Contract) -> Bool:
        is_accepted = all_([not_(state.holds(run, new)) for state in refused])
        return all_([overlap(select(new.payload, leaf.path), gone), not_(member(new.id, gone)), is_accepted])

    return any_of(of_template(run.created, follower.template), dangles)


def _stored(probe: Probe, template: Name, leaf: Leaf) -> Iterator[Suspicion]:
    """The code must pass the id on, or assert that it is the same. Chance equality does not count."""
    stored = [each for c in probe.created if c.template == template for each in terms_at(c.payload, leaf)]
    gone = [node.contract.id.id for node in nodes(probe.summary.effects) if is_consuming(node)]
    ours, theirs = ([arm for id_ in ids for arm in alternatives(id_)] for ids in (stored, gone))
    same = [equal(*pair) for pair in product(dict.fromkeys(ours), dict.fromkeys(theirs))]
    asserted, place = {True, *conjuncts(probe.summary.ok)}, f"{template.name}.{plain(leaf)}"
    if asserted.isdisjoint(same) or not is_comparable(probe):
        return
    for follower in _followers(probe.facts, template, leaf):
        yield Suspicion(
            "error",
            f"The choice archives a contract and stores its id in {place}, so {follower.choice} fails.",
            f"{place} is the id of an active contract",
            partial(_stores_lost_id, probe.facts, follower, leaf),
            key=place,
            cause=place,
            hint=all_([not_(each) for each in same if each not in asserted]),
            sequel=attempt(probe.facts, follower, lambda run: run.summary.success),
        )


def _returns_lost_id(leaf: Leaf, run: Run) -> Bool:
    ids = select(run.summary.result, leaf.path)
    return any_of((run.this, *run.created), lambda c: and_(member(c.id, ids), member(c.id, _gone(run))))


def _returned(probe: Probe) -> Iterator[Suspicion]:
    """The result has the id of a new contract that is used up, or the old id for a successor's."""
    lost = probe.gone & {contract.id.id for contract in (probe.run.this, *probe.created)}
    result = probe.world.choice(probe.entry).result_type
    if not lost or not probe.created:
        return
    for leaf in leaves_of(probe.world, result):
        is_id = leaf.kind == "CONTRACT_ID" and (len(leaf.path) < 2 or is_one_value(probe.world, result, leaf))
        returned = terms_at(probe.summary.result, leaf) if is_id else []
        arms = {arm for id_ in returned for arm in alternatives(id_)}
        if arms & lost and arms != {probe.run.this.id.id}:
            place = show_path(("result", *leaf.path))
            yield Suspicion(
                "warning",
                f"The choice archives a contract, and returns its id in {place}.",
                f"{place} is the id of an active contract",
                partial(_returns_lost_id, leaf),
                key=place,
                fix="Return the id of its successor.",
            )


def _keeps_lost_id(field: Field, run: Run) -> Bool:
    return and_(not_(run.consumes_this), overlap(run.values(field), _gone(run)))


def _kept(probe: Probe, use: Use, via: Field) -> Iterator[Suspicion]:
    """The choice consumes a contract whose id it stores, and its own contract stays with that id."""
    is_replaced = any(new.template == use.template for new in probe.created)
    is_lost = any(c.id.id in probe.gone for c in probe.used if via in probe.copied(c.id.id))
    if is_lost and (is_replaced or via.leaf.is_single) and probe.run.consumes_this is not True:
        for follower in _followers(probe.facts, probe.entry.template, via.leaf)[:1]:
            yield Suspicion(
                "warning",
                f"The choice consumes the {use.template.name} in {via} and keeps the old id, "
                f"so {follower.choice} fails from then on.",
                f"{via} is the id of an active contract",
                partial(_keeps_lost_id, via),
                key=f"kept {via}",
                fix=f"Archive this contract too{', and store the new id in its successor' * is_replaced}.",
            )


def _referrers(facts: Facts, template: Name) -> list[tuple[Use, Field]]:
    """The choices that need a contract by an id that they store, unless it is one party's holding."""
    flows = facts.session.flows.values()
    holder = facts.holders.get(template)
    is_owned = holder and all(leaf.is_single for leaf in facts.leaves(template) if leaf.path == holder.owner)
    if is_owned or not any(flow.root != template and template in flow.used for flow in flows):
        return []
    stored = [(use, use.via) for use in uses_of(facts, template) if use.via and use.via.owner == "this"]
    return [(use, via) for use, via in stored if use.entry.template != template]


def _replaces(referrer: Name, run: Run) -> Bool:
    is_updated = non_empty(of_template(run.created + run.consumed, referrer))
    return all_([run.consumes_this, non_empty(run.successors), not_(is_updated)])


def _replaced(probe: Probe, name: Name) -> Iterator[Suspicion]:
    """A standing reference, which outlives its own choice, is not renewed with its contract."""
    for use, via in _referrers(probe.facts, name):
        referrer = use.entry.template
        flow = probe.facts.session.flows[use.entry]
        if referrer not in flow.consumed or any(made.template == referrer for made in flow.creations):
            place = f"{referrer.name}.{plain(via.leaf)}"
            message = (
                f"The choice replaces its {name.name} and leaves {place} alone, so {use.entry.choice} fails."
            )
            shows, fix = partial(_replaces, referrer), f"Update the {referrer.name} too, or look up by key."
            yield Suspicion(
                "warning", message, f"{place} is renewed", shows, place, f"{place} {name}", fix=fix
            )


def _contended(probe: Probe, use: Use, via: Field) -> Iterator[Suspicion]:
    """A stored id names a shared contract, which a party whom the caller names can replace."""
    name, flows = use.template, probe.facts.session.flows
    remade = [
        e
        for e, f in flows.items()
        if f.root == name and name in f.consumed & {c.template for c in f.creations}
    ]
    public = [
        entry for entry in remade if not all(map(probe.facts.session.origins.places, flows[entry].actors))
    ]
    if public and (use, via) in _referrers(probe.facts, name):
        yield Suspicion(
            "warning",
            f"The choice needs the {name.name} in {via}, which anyone's {public[0].choice} replaces.",
            f"{via} is the id of an active contract",
            partial(fails_by, Cause.NOT_FOUND),
            key=str(via),
            cause=probe.qualified(via),
            fails=True,
            hint=all_([eq(template_of(id_), 0) for id_ in terms_at(probe.run.this.payload, via.leaf)]),
            fix=f"Take the id as an argument and check which {name.name} it is, or look it up by key.",
        )


@detector(
    "dangling-id",
    "Keep the contract active, store the id of its successor, or store its payload.",
    Trait.ACTS,
)
def dangling_id(probe: Probe) -> Iterator[Suspicion]:
    """A contract holds the id of one that is gone, and its own choices need that one.

    A choice archives a holding and keeps only its id, so the offer can never be accepted. Or it replaces a
    contract and does not renew the listing that points to it. Or a request fixes the id of a shared contract,
    such as a pool, that anyone's next trade replaces. Or a choice returns the id of a new contract that it
    has archived again, or replaces a contract and keeps the old id in its own.

    It is quiet for an id that is only a record, and for an offer that lapses when its holding is spent.
    """
    for template in dict.fromkeys([contract.template for contract in probe.created if contract.template]):
        for leaf in [leaf for leaf in probe.facts.leaves(template) if leaf.kind == "CONTRACT_ID"]:
            yield from _stored(probe, template, leaf)
    yield from _returned(probe)
    for use in uses_in(probe):
        if use.is_own and probe.run.successors:
            yield from _replaced(probe, use.template)
        elif use.via and use.via.owner == "this":
            yield from _kept(probe, use, use.via)
            yield from _contended(probe, use, use.via)
