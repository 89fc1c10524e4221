"""The detector `stuck`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from certs.terms import Bool, all_, and_, lt, not_
from damlsec.claims.assets import Holding
from damlsec.claims.paths import Leaf, select, show_path
from damlsec.detectors.builtin.dead_choice import never_succeeds
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run, of_template
from damlsec.detectors.suspicions import Sequel, Suspicion, detector
from damlsec.detectors.triage import TIMES
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import apart, keep, without
from damlsec.engine.commands.codec import Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.core.effects import Contract, Create
from damlsec.engine.values.data import Segments
from damlsec.engine.values.sequences import all_of, any_of, flat_map, non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry
from damlsec.prover.runs.model_to_scenario import ScenarioBuilder
from damlsec.prover.smt.models import Model

State = Callable[[Contract], Bool]


def _is_lock(leaf: Leaf) -> bool:
    return vocabulary.mentions(vocabulary.ENCUMBRANCE, *leaf.path) and not vocabulary.mentions(
        vocabulary.OBSERVER, *leaf.path
    )


def _spenders(facts: Facts, template: Name) -> list[Entry]:
    flows = facts.session.flows
    found = [e for e in facts.session.entries if e not in flows or template in flows[e].consumed]
    return [entry for entry in found if not facts.is_plain_archive(entry)]


def _frees(template: Name, state: State, run: Run) -> Bool:
    """Whether a run takes a contract in this state, and makes something that is not in it."""
    spent = run.consumed + keep((run.this,), lambda _: run.consumes_this)
    is_kept = any_of(of_template(run.created, template), state)
    return all_([any_of(of_template(spent, template), state), not_(is_kept), non_empty(run.created)])


def _is_unlockable(lock: Leaf, rest: list[Leaf], contract: Contract) -> Bool:
    """Whether the contract has its lock, with all else in it filled in, and the lock names nobody."""
    present = [
        non_empty(select(contract.payload, path)) for path in (lock.field, *[leaf.path for leaf in rest])
    ]
    return and_(all_(present), not_(non_empty(select(contract.payload, lock.path))))


def _is_set(flag: Leaf, contract: Contract) -> Bool:
    return select(contract.payload, flag.path)[0]  # type: ignore[no-any-return]


@fact
def _traps(facts: Facts, template: Name) -> list[tuple[str, State]]:
    """The states of a holding that no choice leads out of, though choices do lead out of others."""
    states: list[tuple[str, State]] = []
    for leaf in facts.leaves(template):
        if _is_lock(leaf) and leaf.kind == "PARTY" and leaf.field != leaf.path:
            rest = [
                other
                for other in facts.leaves(template)
                if other.field == leaf.field and other.in_map and other != leaf
            ]
            states.append(
                (
                    f"{show_path(leaf.path).removesuffix('.map.key')} is empty",
                    partial(_is_unlockable, leaf, rest),
                )
            )
        elif _is_lock(leaf) and leaf.kind == "BOOL" and leaf.is_single:
            states.append((f"{show_path(leaf.path)} is set", partial(_is_set, leaf)))
    expires = any(_is_lock(leaf) and leaf.kind in TIMES for leaf in facts.leaves(template))
    entries = _spenders(facts, template) if states and not expires else []
    probes = list(facts.probes(entries, facts.options.bound))

    def is_trap(state: State) -> bool:
        can_move = any(
            p.entry.template == template and p.can(not_(state(p.run.this)), non_empty(p.run.created))
            for p in probes
        )
        return can_move and all(p.cannot(_frees(template, state, p.run)) for p in probes)

    return [(text, state) for text, state in states if len(probes) == len(entries) and is_trap(state)]


def _attempt(facts: Facts, template: Name) -> Sequel | None:
    """The same parties then try the choice that is meant as the way out, and it fails."""
    program = facts.session.program
    exits = [entry for entry in facts.choices(template) if vocabulary.is_exit(entry)] or facts.choices(
        template
    )
    probe = next(
        facts.probes(
            sorted(exits, key=lambda entry: not vocabulary.mentions(vocabulary.UNLOCK, entry.choice))
        ),
        None,
    )
    if probe is None:
        return None
    attempt = ScenarioBuilder(program, Model(), 1).scenario(probe.summary, ())["commands"][0]

    def extend(scenario: Json) -> Json:
        first = scenario["commands"][0]
        made = [n.contract for n in replay(program, scenario)[0].actions if type(n) is Create]
        ids = [f"#{contract.id.id}" for contract in made if contract.template == template]
        later = [
            attempt | {"contractId": id_, "actAs": first["actAs"], "ledgerTime": first["ledgerTime"]}
            for id_ in ids[-1:]
        ]
        return scenario | {"commands": [first, *later]}

    return Sequel(extend, lambda _, runs: runs[-1].success is False)


def _entrapment(probe: Probe) -> Iterator[Suspicion]:
    for template in dict.fromkeys([c.template for c in probe.created if c.template in probe.facts.holders]):
        assert template is not None
        for text, state in _traps(probe.facts, template):

            def enters(run: Run, template: Name = template, state: State = state) -> Bool:
                before = of_template((run.this, *run.used), template)
                is_new = and_(non_empty(before), not_(any_of(before, state)))
                return and_(is_new, any_of(of_template(run.created, template), state))

            yield Suspicion(
                "warning",
                f"The choice can make a {template.name} whose {text}. No choice can then free its value, "
                f"with lists of up to {probe.facts.options.bound}.",
                f"some choice can free every {template.name}",
                enters,
                key=text,
                cause=f"{template} {text}",
                sequel=_attempt(probe.facts, template),
            )


def _no_way_out(probe: Probe) -> Iterator[Suspicion]:
    facts, template = probe.facts, probe.entry.template
    if template not in facts.holders:
        return
    for dead in never_succeeds(probe):
        spenders = [entry for entry in _spenders(facts, template) if entry.choice != "Archive"]
        if all(facts.is_dead(entry) for entry in [probe.entry, *spenders]):
            message = f"No choice can move the value in a {template.name}: each one fails on every input."
            yield replace(
                dead,
                message=message,
                property=f"some choice can spend a {template.name}",
                cause=str(template),
            )


def _lock(run: Run, contract: Contract, kind: str) -> Segments:
    locks = [leaf.path for leaf in run.leaves(contract, kind) if _is_lock(leaf)]
    return run.at(contract, locks)


def _drops_lock(holders: frozenset[Name], run: Run) -> Bool:
    permits = keep((run.this, *run.used), lambda contract: contract.template not in holders)
    consenting = run.controllers + flat_map(permits, lambda contract: contract.signatories)
    still_locking = flat_map(run.created, lambda contract: _lock(run, contract, "PARTY"))

    def bypassed(h: Holding, moved: Segments) -> Bool:
        lockers = without(_lock(run, h.contract, "PARTY"), h.owners)
        in_force = all_of(_lock(run, h.contract, "TIMESTAMP"), partial(lt, run.now))
        is_remade = any_of(moved, lambda other: other.sign > 0)
        return all_([non_empty(lockers), apart(lockers, consenting + still_locking), in_force, is_remade])

    return run.any_holding(-1, bypassed)


@detector("stuck", "Give every state a way out, and refuse locked inputs unless the lockers act.")
def stuck(probe: Probe) -> Iterator[Suspicion]:
    """Value is locked for good, or a lock can be shed.

    The first is a holding whose choices all fail, or a choice that puts a holding into a state that no choice
    leads out of, such as a lock with no lockers. The second is a run that removes a lock before it expires,
    though no locker acts or has signed a permission.

    It is quiet for receipts, for assets that are not meant to move, and for locks that expire.
    """
    yield from _no_way_out(probe)
    yield Suspicion(
        "error",
        "The choice can shed a holding's lock though no locker acts and the lock has not expired.",
        "a locker is a controller, or the lock is kept",
        partial(_drops_lock, frozenset(probe.facts.holders)),
        key="bypass",
    )
    yield from _entrapment(probe)
