"""The detector `stuck`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from certs.terms import Bool, all_, and_, linear, lt, not_, or_
from damlsec.claims.paths import Leaf, Path, show_path
from damlsec.detectors.builtin.dead_choice import never_succeeds
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.later import attempt
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run, of_template
from damlsec.detectors.states import State, constants, states, writers
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.uses import advances, can, is_comparable, pays_out, refusing, spent
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.queries import apart, keep
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments
from damlsec.engine.values.sequences import all_of, any_of, flat_map, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry

Trap = tuple[State, ...]


def _spenders(facts: Facts, template: Name) -> list[Entry]:
    """Its own choices come first."""
    flows = facts.session.flows
    found = [e for e in facts.session.entries if e not in flows or template in flows[e].consumed]
    return sorted([e for e in found if not facts.is_plain_archive(e)], key=lambda e: e.template != template)


def _is_in(trap: Trap, run: Run, contracts: Segments | None = None) -> Bool:
    """Whether one of some contracts is in the trap, or else the run's own."""
    among = (run.this,) if contracts is None else contracts
    return any_of(among, lambda contract: all_([state.holds(run, contract) for state in trap]))


def _inside(facts: Facts, template: Name, state: State) -> list[Leaf]:
    return [leaf for leaf in facts.leaves(template) if leaf.field == state.leaf.field and not leaf.is_single]


@fact
def _traps(facts: Facts, template: Name) -> list[Trap]:
    """The states that some choice refuses and none ever leads out of, and locks that name nobody."""
    found: list[Trap] = []
    for state in states(facts, template, "is", "set", "past"):
        is_reached = state.value if state.test == "past" else writers(facts, template, state.leaf)
        if is_reached and refusing(facts, template, state):
            found.append((state,))
        parts = [State(leaf, "set") for leaf in _inside(facts, template, state) if state.test == "set"]
        for part in [
            part for part in parts if part.leaf.kind == "PARTY" and part.leaf.path != state.leaf.path
        ]:
            found.append((~part, state, *[each for each in parts if each != part and each.leaf.in_map]))

    def is_freed(trap: Trap, entry: Entry) -> bool:
        if (probe := facts.probe(entry, facts.options.bound)) is None:
            return True
        run = probe.run
        moves_on = or_(not_(_is_in(trap, run, of_template(run.created, template))), advances(run))
        is_saved = template not in facts.holders or non_empty(run.created)
        return not probe.cannot(_is_in(trap, run, spent(template, run)), moves_on, is_saved)

    found = [trap for trap in found if not any(is_freed(trap, entry) for entry in _spenders(facts, template))]
    return [trap for trap in found if trap[1:2] not in found]


def _enters(template: Name, trap: Trap, run: Run) -> Bool:
    """Value goes in and waits for a deadline, or is moved into the state without being paid out."""
    made, gone = of_template(run.created, template), spent(template, run)
    if trap[0].test == "past":
        takes = run.any_holding(-1, lambda h, _: h.contract.template != template)
        return and_(takes, State(trap[0].leaf, "ahead").among(run, made))
    was_free = and_(non_empty(gone), not_(_is_in(trap, run, gone)))
    return all_([was_free, _is_in(trap, run, made), not_(pays_out(template, run))])


def _entrapment(probe: Probe, template: Name) -> Iterator[Suspicion]:
    """Of a holding, or of a contract with the id of a new one. Signatories can undo their own doing."""
    facts, run = probe.facts, probe.run
    ids = [
        each
        for c in probe.created
        if c.template == template
        for each in scalars(run.all_in(c, "CONTRACT_ID"))
    ]
    is_backed = template in facts.holders or any(
        c.id.id in ids for c in probe.created if c.template in facts.holders
    )
    if not is_backed or run.any_holding(-1, lambda *_: True) is False:
        return
    for trap in [trap for trap in _traps(facts, template) if probe.can(_enters(template, trap, run))]:
        exits = [
            e
            for e in facts.choices(template)
            if e != probe.entry and can(facts, e, lambda run: non_empty(run.created))
        ]
        paying = [entry for entry in exits if can(facts, entry, partial(pays_out, template))]
        is_grave = bool(paying) or len(trap) > 1
        if exits and (is_grave or (trap[0].test != "set" and probe.can(non_empty(run.lent)))):
            yield Suspicion(
                "warning"
                if is_grave or vocabulary.within(trap[0].leaf.path, vocabulary.ENCUMBRANCE)
                else "note",
                f"The choice can make a {template.name} whose value no choice frees once its {trap[0]}, "
                f"with lists of up to {facts.options.bound}.",
                f"some choice can free every {template.name}",
                partial(_enters, template, trap),
                key=str(trap[0]),
                cause=f"{template} {trap[0]}",
                sequel=attempt(facts, (paying or exits)[0], partial(_is_in, trap)),
                fix=f"Add a way out for a {template.name} whose {trap[0]}, or refuse that state.",
            )


def _drops(template: Name, lock: State, run: Run) -> Bool:
    made = of_template(run.created, template)
    is_kept = (
        all_of(made, partial(lock.holds, run))
        if template in run.scene.habits.tokens
        else lock.among(run, made)
    )
    return all_([lock.among(run, spent(template, run)), non_empty(made), not_(is_kept)])


@fact
def _lockers(facts: Facts, template: Name, lock: State) -> list[Path]:
    """The parties who set a state or are in it, if it blocks another's choice or is theirs to lift."""

    inside = [leaf.path for leaf in _inside(facts, template, lock) if leaf.kind == "PARTY"]
    setters = [
        e
        for e in writers(facts, template, lock.leaf)
        if e.template == template and can(facts, e, lock.is_entered)
    ]
    parties = inside + [
        path for entry in setters for _, path in sorted(facts.session.flows[entry].controllers)
    ]
    for probe in facts.probes([entry for entry in facts.choices(template) if parties]):
        run, actors = probe.run, [field.path for field in probe.copied(probe.run.controllers)]
        lockers = [path for path in dict.fromkeys(parties) if path not in actors]
        stays_free = and_(non_empty(run.created), not_(lock.among(run, (run.this, *run.successors))))
        is_absent = and_(
            non_empty(run.at(run.this, lockers)), apart(run.at(run.this, lockers), run.controllers)
        )
        if lockers and probe.can(stays_free) and probe.cannot(lock.holds(run, run.this), is_absent):
            return lockers
        keeps_roles = not any(map(probe.changes, probe.roles))
        only_lifts = all_([_drops(template, lock, run), not_(advances(run)), keeps_roles])
        is_theirs = partial(probe.cannot, apart(run.at(run.this, inside), run.controllers))
        if inside and probe.can(only_lifts) and is_theirs():
            return inside
    return []


def _sheds(template: Name, lock: State, lockers: list[Path], run: Run) -> Bool:
    holders = {template, *[name for asset in run.plan.assets for name in asset.templates]}
    permits = keep((run.this, *run.used), lambda contract: contract.template not in holders)
    consenting = run.controllers + flat_map(permits, lambda contract: contract.signatories)

    def is_bypassed(contract: Contract) -> Bool:
        parties = run.at(contract, lockers)
        in_force = all_of(run.all_in(contract, "TIMESTAMP"), partial(lt, run.now))
        return all_([lock.holds(run, contract), non_empty(parties), apart(parties, consenting), in_force])

    return and_(_drops(template, lock, run), any_of(spent(template, run), is_bypassed))


def _bypasses(probe: Probe, template: Name) -> Iterator[Suspicion]:
    """A choice that is there only to lift the state, and waits for nothing, may well be meant to."""
    facts, run, is_held = probe.facts, probe.run, template in probe.facts.holders
    for lock in [
        s for s in states(facts, template) if s.leaf.kind == "BOOL" or (s.test == "set" and is_held)
    ]:
        starts = [
            values for e, values in constants(facts, template, lock.leaf).items() if e.template != template
        ]
        if lock.test == "is" and any(lock.value in values for values in starts):
            continue  # Nobody has set the state in which a contract starts.
        if probe.can(_drops(template, lock, run)) and (lockers := _lockers(facts, template, lock)):
            is_meant = not probe.reads_time and probe.cannot(not_(lock.among(run, spent(template, run))))
            is_meant &= not vocabulary.within(lock.leaf.path, vocabulary.ENCUMBRANCE | vocabulary.STOP)
            yield Suspicion(
                "note" if is_meant else "error" if is_held else "warning",
                f"The choice frees a {template.name} whose {lock}, though no time has run out and "
                f"{show_path(lockers[0]).removesuffix('.map.key')} does not act.",
                "a locker is a controller, or the lock is kept",
                partial(_sheds, template, lock, lockers),
                key="bypass",
                fix="Keep the lock in the new contract, or refuse a locked one unless its lockers act.",
            )


def _no_way_out(probe: Probe) -> Iterator[Suspicion]:
    facts, own = probe.facts, probe.entry.template
    for dead in never_succeeds(probe):
        if all(facts.is_dead(e) for e in [probe.entry, *_spenders(facts, own)] if e.choice != "Archive"):
            message = f"No choice can move the value in a {own.name}: each one fails on every input."
            yield replace(
                dead, message=message, property=f"some choice can spend a {own.name}", cause=str(own)
            )


def _is_called_off(entry: Entry) -> bool:
    return vocabulary.mentions(vocabulary.CALL_OFF | {"withdraw"}, vocabulary.verb(entry))


def _not_restored(probe: Probe) -> Iterator[Suspicion]:
    """An offer takes a lasting contract's place, and calling it off does not bring that contract back.

    What turns into a holding is `conservation`'s concern. One that can be called off itself is another offer.
    """
    facts, name, flows = probe.facts, probe.entry.template, probe.facts.session.flows
    is_carrier = name in facts.holders and probe.run.scene.habits.payouts(facts.holders[name])
    if probe.nodes or is_carrier or probe.entry.choice == "Archive":
        return
    renewed = {made.template for flow in flows.values() if flow.root == name for made in flow.creations}
    renewed |= probe.run.scene.habits.tokens
    for maker in [entry for entry in facts.creators(name) if entry.template in renewed - {name}]:
        lost, flow = maker.template, flows[maker]
        is_taken = lost in flow.consumed and all(made.template != lost for made in flow.creations)
        if is_taken and not any(map(_is_called_off, facts.choices(lost))):
            yield Suspicion(
                "warning" if _is_called_off(probe.entry) else "note",
                f"The choice does not give back the {lost.name} that {maker.choice} took.",
                f"the {lost.name} is created again",
                lambda run: run.ends,
                key="restore",
                cause=f"{name} {lost}",
                fix=f"Create the {lost.name} again as it was.",
            )


def _not_refunded(probe: Probe) -> Iterator[Suspicion]:
    """A sum is taken off a holding and put into this contract, which a party ends with nothing to show."""
    facts, name = probe.facts, probe.entry.template
    if probe.nodes or name in facts.holders:
        return
    for maker in facts.probes([entry for entry in facts.creators(name) if entry.template in facts.holders]):
        debits = [maker.run.rise(f) for f in maker.own_numbers if maker.run.successors]
        debited = maker.copied(tuple([t for each in debits for t, n in linear(each)[0].items() if n < 0]))
        for new, field in product([c for c in maker.made if c.template == name], probe.own_numbers):
            if any(not f.is_stored and f in debited for f in maker.copied(tuple(maker.at(new, field)))):
                yield Suspicion(
                    "warning" if facts.is_called(probe.entry) or _is_called_off(probe.entry) else "note",
                    f"Exercised by itself, the choice ends the {name.name} and credits {field} to nobody, "
                    f"though {maker.entry.choice} has taken it off a {maker.entry.template.name}.",
                    f"{field} is paid or refunded",
                    lambda run: run.ends,
                    key="refund",
                    fix="Credit the sum in this choice, or add a controller that only its caller brings.",
                )


@detector("stuck", "Give every state a way out.")
def stuck(probe: Probe) -> Iterator[Suspicion]:
    """Value goes in and cannot come out, or a lock can be shed.

    The first is a holding whose choices all fail, or a state that no choice leads out of: a deadline with no
    refund, a dispute with no end, a lock with no lockers. A lock is any state that one party sets and that
    blocks another's choice. It is shed if a run removes it in time, though that party neither acts nor has
    signed a permission. Or an offer is called off, and the contract that it replaced does not come back,
    or the sum that was taken for it.

    It is quiet for receipts, for assets that are not meant to move, and for locks that expire.
    """
    if probe.entry.template in probe.facts.holders:
        yield from _no_way_out(probe)
    yield from _not_restored(probe)
    yield from _not_refunded(probe)
    for template in dict.fromkeys([contract.template for contract in probe.made]):
        if template and is_comparable(probe):
            yield from _bypasses(probe, template)
            yield from _entrapment(probe, template)
