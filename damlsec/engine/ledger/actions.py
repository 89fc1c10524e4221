"""Creates, fetches and exercises, with the checks that the ledger makes, in its order."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from certs.terms import Bool, Int, Term, le, lt, not_
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Lookup
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.ledger import interfaces, keys, versions
from damlsec.engine.ledger.contracts import (
    check_nesting,
    check_parties,
    consume,
    describe,
    expect_parties,
    maintainers_of,
)
from damlsec.engine.ledger.loading import with_contract, with_implementation
from damlsec.engine.loops import recursion
from damlsec.engine.loops.folds import fold
from damlsec.engine.values import stable_packages
from damlsec.engine.values.data import (
    MAX_TIME,
    MIN_TIME,
    NIL,
    UNIT,
    ContractId,
    Erased,
    Foreign,
    List,
    Optional,
    Packed,
    Segments,
    SegmentsOf,
    Value,
    Values,
)
from damlsec.engine.values.fresh import fresh, fresh_origin, open_indices
from damlsec.engine.values.merging import as_set, when
from damlsec.engine.values.ordering import member, subset
from damlsec.engine.values.origins import Origin, Source
from damlsec.engine.values.sequences import any_of, length, non_empty
from damlsec.lf.syntax import Name, TBuiltin
from damlsec.lf.world import Entry

FIRST_LOOP_ID = -(10**9)
"""In a summary, a contract that a loop creates has an unknown id of at most this."""


def now() -> Term:
    return Origin(Source.NOW).term(lo=MIN_TIME, hi=MAX_TIME)


def get_time(m: Machine, _: Values) -> Int:
    if m.store is not None:
        return m.store.time
    return now() if m.time is None else m.time


def time_is_before(m: Machine, operands: Values) -> Value:
    return lt(get_time(m, ()), operands[0])


def embed(m: Machine, operands: Values) -> Erased:
    return m.run(m.apply(operands[0], (UNIT,)))


def _within_authority(m: Machine, parties: Segments, role: str) -> Bool:
    """With no authority set, the action is a command, submitted by whoever it needs."""
    return m.authority is None or m.authorize(m.decide(subset(parties, m.authority)), role)


# Creating


def _new_id(m: Machine, name: Name, payload: Value) -> ContractId:
    if m.store is not None:
        return ContractId(m.store.new_id())
    m.new_ids += 1
    id_: Int = -m.new_ids
    if indices := open_indices():
        origin = (
            Origin(Source.BUILT_IN, f"new contract {m.new_ids}")
            if m.program.side
            else fresh_origin("new contract")
        )
        id_ = origin.term(indices, hi=FIRST_LOOP_ID)
    return ContractId(id_, Optional(True, Packed(name, payload)))


def create(m: Machine, operands: Values) -> Value:
    name, payload = operands
    location = m.location
    contract = describe(m, _new_id(m, name, payload), name, payload)
    m.location = location
    check_nesting(m, payload)
    if contract.key is not None:
        m.require(non_empty(contract.maintainers), Cause.NO_PARTY, "maintainers")
    authorized = _within_authority(m, contract.signatories, "signatories")
    check_parties(m, contract)
    if contract.key is not None and keys.is_unique(m.world, name):
        m.require(not_(keys.holder(m, name, contract.key).present), Cause.DUPLICATE_KEY)
    m.created.append((m.stayed, contract))
    m.just_made[-1].add(contract.id.id)
    m.emit((Create(contract, authorized, location),))
    return contract.id


def create_interface(m: Machine, operands: Values) -> Erased:
    interface, value = operands

    def of(arm: Packed | Foreign) -> Erased:
        if type(arm) is Packed:
            cid = create(m, (arm.template, arm.payload))
            if versions.is_lf1(m.world, interface):
                interfaces.compute_view(m, interface, arm)
            return cid
        return interfaces.foreign_update(m, (interface, TBuiltin("CONTRACT_ID")))

    return m.each(m.apply(value, (UNIT,)), of)


# Finding the contract


def _by_template(m: Machine, name: Name, cid: ContractId, use: Callable[[Contract], Value]) -> Erased:
    def noted(contract: Contract) -> Value:
        keys.note_loaded(m, contract)
        return use(contract)

    return with_contract(m, cid, name, noted)


def _by_interface(m: Machine, interface: Name, cid: ContractId, use: Callable[[Contract], Value]) -> Erased:
    """Bounded runs are for replaying, so they use only the implementations at hand."""

    def known(contract: Contract) -> Value:
        keys.note_loaded(m, contract)
        interfaces.check_view(m, interface, contract)
        return use(contract)

    def foreign() -> Value:
        return use(interfaces.load_foreign(m, interface, cid))

    return with_implementation(
        m, cid, interface, known, foreign if m.bound is None or m.dispatch.is_open else None
    )


def _maintainers(m: Machine, name: Name, key: Value) -> Segments:
    with m.setting(tries=0, location=m.location):
        maintainers = maintainers_of(m, name, key)
    m.require(non_empty(maintainers), Cause.NO_PARTY, "maintainers")
    return maintainers


def _with_key(
    m: Machine, name: Name, key: Value, cid: ContractId, use: Callable[[Contract], Value]
) -> Erased:
    def matching(contract: Contract) -> Erased:
        m.require(keys.has_key(m, contract, name, key), Cause.KEY_NOT_FOUND)
        return use(contract)

    return _by_template(m, name, cid, matching)


def _by_key(m: Machine, name: Name, key: Value, use: Callable[[Contract], Value]) -> Erased:
    _maintainers(m, name, key)
    found = keys.holder(m, name, key)
    m.require(found.present, Cause.KEY_NOT_FOUND)
    return _with_key(m, name, key, found.value, use)


# Fetching


def _fetched(m: Machine, contract: Contract, interface: Name | None = None) -> Contract:
    authority = m.authority
    authorized: Bool = True
    if authority is not None:
        acts = any_of(contract.stakeholders, lambda party: member(party, authority))
        authorized = m.authorize(m.decide(acts), "stakeholders")
    m.emit((Fetch(contract, authority or (), interface, authorized, m.location),))
    return contract


def fetch(m: Machine, operands: Values) -> Erased:
    return _by_template(m, operands[0], operands[1], lambda contract: _fetched(m, contract).payload)


def fetch_interface(m: Machine, operands: Values) -> Erased:
    interface, cid = operands
    return _by_interface(
        m, interface, cid, lambda contract: interfaces.pack(_fetched(m, contract, interface))
    )


def fetch_by_key(m: Machine, operands: Values) -> Erased:
    name, key = operands

    def result(contract: Contract) -> Erased:
        _fetched(m, contract)
        if keys.is_unique(m.world, name):
            return stable_packages.struct(contractId=contract.id, contract=contract.payload)
        return stable_packages.pair(contract.id, contract.payload)

    return _by_key(m, name, key, result)


def _looked_up(m: Machine, name: Name, key: Value, maintainers: Segments, found: Bool) -> None:
    m.emit(
        (Lookup(name, key, maintainers, found, _within_authority(m, maintainers, "maintainers"), m.location),)
    )


def lookup_by_key(m: Machine, operands: Values) -> Value:
    name, key = operands
    maintainers, found = _maintainers(m, name, key), keys.holder(m, name, key)
    m.branch(found.present, lambda: _with_key(m, name, key, found.value, lambda _: UNIT), lambda: UNIT)
    _looked_up(m, name, key, maintainers, found.present)
    return found


def query_n_by_key(m: Machine, operands: Values) -> Value:
    name, asked, key = operands
    maintainers, limit = _maintainers(m, name, key), keys.query_limit(asked)
    m.require(le(1, limit), Cause.ERROR, "a key query for fewer than one contract")
    ids: SegmentsOf[ContractId]
    if m.store is not None:
        assert isinstance(limit, int)
        ids = tuple([cid for _, cid in keys.holders(m, name, key)][:limit])
    elif limit == 1:
        found = keys.holder(m, name, key)
        ids = when(found.present, (found.value,))
    else:
        ids = keys.several_holders(m, name, key)
        m.assume(le(length(ids), limit))

    def add(results: List, cid: ContractId) -> Value:
        return List(
            (*results.items, _with_key(m, name, key, cid, lambda c: stable_packages.pair(c.id, c.payload)))
        )

    results = fold(m, ids, NIL, add)
    _looked_up(m, name, key, maintainers, non_empty(ids))
    return Optional(True, results)


# Exercising


def _check_interface_version(m: Machine, interface: Name, template: Name) -> None:
    """Daml 2.10.1 and later refuse an older interface's choice on an LF 1.17 contract. 2.10.0 runs it."""
    if versions.is_upgradable(m.world, template) and not versions.is_upgradable(m.world, interface):
        allowed = versions.is_for_proof(m) and fresh("an older interface is allowed", is_bool=True)
        m.require(allowed, Cause.UPGRADE, f"{interface} is from before LF 1.17, and {template} is not")


def _preferring(m: Machine, interface: Name | None, template: Name | None) -> AbstractContextManager[None]:
    """The version that a concrete run reached through an interface is the one that its submitter prefers."""
    if m.store is None or not interface or not template or not versions.is_upgradable(m.world, interface):
        return nullcontext()
    return m.store.preferring(m.world.package(template.package))


def exercise_on(
    m: Machine, contract: Contract, interface: Name | None, choice: str, argument: Value
) -> Erased:
    owner = interface or contract.template
    assert owner is not None
    definition, location = m.world.choice(Entry(contract.template or owner, choice, interface)), m.location
    param = (m.world.interface(owner) if interface else m.world.template(owner)).param
    this = interfaces.pack(contract) if interface else contract.payload
    env = {param: this, definition.arg: argument}
    with m.setting(tries=0, location=location):
        controllers = as_set(m.program.evaluate(m, owner, definition.controllers, env).items)
        observers = (
            m.program.evaluate(m, owner, definition.observers, env).items if definition.observers else ()
        )
    if interface and contract.template:
        _check_interface_version(m, interface, contract.template)
    check_nesting(m, argument)
    if definition.consuming:
        consume(m, contract.id)
    expect_parties(controllers)
    m.require(non_empty(controllers), Cause.NO_PARTY, "controllers")
    authorized = _within_authority(m, controllers, "controllers")

    def body(args: Values) -> Erased:
        env = {param: args[0], definition.arg: args[1], definition.self_id: args[2]}
        with m.setting(authority=args[3].items), _preferring(m, interface, contract.template):
            result = m.run_before(m.program.evaluate(m, owner, definition.body, env))
        check_nesting(m, result)
        return result

    callee = recursion.Callee(
        (contract.template, interface, choice), f"{contract.template or owner}.{choice}", body
    )
    args = (this, argument, contract.id, List(controllers + contract.signatories))
    outcome = m.scope(True, lambda: recursion.enter(m, callee, args))
    node = Exercise(
        *(contract, choice, interface, argument, definition.consuming, controllers, observers),
        *(outcome.effects, outcome.value, authorized, location),
    )
    if outcome.ok is not False:
        m.location = location
    return m.absorb(replace(outcome, effects=(node,)))


def exercise(m: Machine, operands: Values) -> Erased:
    name, choice, cid, argument = operands
    return _by_template(m, name, cid, lambda contract: exercise_on(m, contract, None, choice, argument))


def exercise_interface(m: Machine, operands: Values) -> Erased:
    interface, choice, cid, argument = operands
    return _by_interface(
        m, interface, cid, lambda contract: exercise_on(m, contract, interface, choice, argument)
    )


def exercise_by_key(m: Machine, operands: Values) -> Erased:
    name, choice, key, argument = operands
    return _by_key(m, name, key, lambda contract: exercise_on(m, contract, None, choice, argument))
