"""From a contract id to the contract: its payload, at the version asked for, and its parties."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from certs.terms import Bool, Int, Term, all_, and_, any_, app, bounds, eq, not_, symbol, variable
from damlsec.engine.core.effects import Contract
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine, Outcome
from damlsec.engine.ledger.upgrades import convert
from damlsec.engine.values.data import ContractId, Node, Packed, Segments, Value
from damlsec.engine.values.fresh import fresh, naming
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.merging import as_set
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.rewriting import Rewriter, parts
from damlsec.engine.values.sequences import leaves, non_empty
from damlsec.lf.syntax import Name, TCon


def template_of(id_: Int) -> Term:
    """The tag of the template of an active contract from before the transaction."""
    return app(symbol("template of", 1), (id_,))


def describe(m: Machine, cid: ContractId, name: Name, payload: Value) -> Contract:
    """Run `ensure`, and compute the parties and the key, in the engine's order."""
    template = m.world.template(name)
    env = {template.param: payload}
    if template.ensure is not None:
        location = m.location
        holds = m.program.evaluate(m, name, template.ensure, env)
        m.location = location
        m.require(holds, Cause.ENSURE, str(name))
    if template.agreement is not None:
        m.program.evaluate(m, name, template.agreement, env)
    signatories = as_set(m.program.evaluate(m, name, template.signatories, env).items)
    observers = as_set(m.program.evaluate(m, name, template.observers, env).items)
    if template.key is None:
        return Contract(cid, name, payload, signatories, observers)
    key = m.program.evaluate(m, name, template.key.body, env)
    return Contract(cid, name, payload, signatories, observers, key, maintainers_of(m, name, key))


def maintainers_of(m: Machine, name: Name, key: Value) -> Segments:
    definition = m.world.template(name).key
    assert definition is not None
    maintainers: Segments = m.apply(m.program.evaluate(m, name, definition.maintainers, {}), (key,)).items
    if _holds_id(key):
        m.require(
            m.symbolic and fresh("key has no id", is_bool=True), Cause.ERROR, "a key holds a contract id"
        )
    return maintainers


def _holds_id(value: Value) -> bool:
    if isinstance(value, Node):
        return type(value) is ContractId or any(map(_holds_id, parts(value)))
    return type(value) is tuple and any(map(_holds_id, value))


def expect_parties(parties: Segments) -> None:
    """Ill-typed code is stopped here, before what reads the transaction trips over it."""
    if not all(type(each) is str or (type(each) is Term and not each.is_bool) for each in leaves(parties)):
        raise TypeError("not a party")


def check_parties(m: Machine, contract: Contract) -> None:
    expect_parties(contract.stakeholders)
    m.require(non_empty(contract.signatories), Cause.NO_PARTY, "signatories")
    if contract.key is not None:
        m.require(subset(contract.maintainers, contract.signatories), Cause.MAINTAINER)


def is_consumed(m: Machine, id_: Int) -> Bool:
    known = any_([and_(guard, eq(id_, other)) for guard, other in m.consumed])
    return any_([known, fresh("consumed", is_bool=True)]) if m.forgetful else known


def consume(m: Machine, cid: ContractId) -> None:
    m.consumed.append((m.stayed, cid.id))


def stored_payload(m: Machine, name: Name, id_: Int, may_be_local: bool = False) -> Value:
    """Fields are functions of the id, so equal ids give equal payloads."""
    inputs = Inputs(m.world, m.bound, may_be_local, numbered=len(m.world.versions(name)) > 1)
    return inputs.value(TCon(name), m.world.lineage(name), (id_,))


def _load_stored(m: Machine, name: Name, cid: ContractId) -> Contract:
    """Loading runs `ensure` again, and the parties must be those that a create once checked."""
    least = bounds(cid.id)[0]
    may_be_local = least is None or least < 0
    identity = (name, m.bound, may_be_local)
    if identity not in m.program.loaded:
        id_, clean = variable(), Machine(m.program, bound=m.bound)

        def load() -> Contract:
            contract = describe(clean, ContractId(id_), name, stored_payload(m, name, id_, may_be_local))
            check_parties(clean, contract)
            clean.require(contract.key is None or non_empty(contract.maintainers), Cause.NO_PARTY)
            if len(m.world.versions(name)) > 1 and m.bound is None:
                clean.require(fresh("fits this version", is_bool=True), Cause.UPGRADE)
            return contract

        with naming(f"{m.world.exact_name(name)}{'~' * may_be_local}/", id_):
            outcome = clean.scope(True, load)
        m.program.loaded[identity] = id_, Outcome(outcome.value, outcome.ok, True, (), ()), {}
    id_, outcome, instances = m.program.loaded[identity]
    if cid.id not in instances:
        instances[cid.id] = Rewriter({id_: cid.id})(outcome)
    m.require(instances[cid.id].ok, Cause.NOT_FOUND, str(name))
    contract: Contract = instances[cid.id].value
    return replace(contract, id=cid)


def _reload(m: Machine, name: Name, cid: ContractId, made: Packed) -> Contract:
    if made.template == name:
        return describe(m, cid, name, made.payload)
    contract = describe(m, cid, name, convert(m, made.payload, TCon(name)))
    original = describe(m, cid, made.template, made.payload) if m.store is None else _concrete(m, cid)
    assert original is not None
    alike = [
        and_(subset(a, b), subset(b, a))
        for a, b in (
            (original.signatories, contract.signatories),
            (original.stakeholders, contract.stakeholders),
            (original.maintainers, contract.maintainers),
        )
    ]
    both_keyed = original.key is not None and contract.key is not None
    same_key = (
        equal(convert_key(m, name, original.key), contract.key)
        if both_keyed
        else original.key is contract.key
    )
    m.require(all_([*alike, same_key]), Cause.UPGRADE, "the parties or the key differ")
    return contract


def convert_key(m: Machine, name: Name, key: Value) -> Value:
    definition = m.world.template(name).key
    assert definition is not None
    return convert(m, key, definition.type)


def _concrete(m: Machine, cid: ContractId) -> Contract | None:
    assert m.store is not None
    local = (contract for _, contract in m.created if contract.id.id == cid.id)
    return m.store.active.get(cid.id) or next(local, None)


def _preferred(
    m: Machine, versions: Sequence[Name], use: Callable[[Name], Value], by_preference: bool
) -> Value:
    """The submitter picks the version that an interface runs."""
    package = m.world.package(versions[0].package).name
    if m.store is not None:
        wanted = m.store.preferred.get(package) if by_preference else None
        fitting = [version for version in versions if wanted in (None, version.package)]
        m.require(bool(fitting), Cause.NOT_FOUND)
        return use(fitting[-1])
    preference = app(symbol(f"preferred version of {package}"))
    ids = [id_ for id_, other in m.world.packages.items() if other.name == package]
    if by_preference and len(m.world.versions(versions[0])) > len(versions):
        m.require(any_([eq(preference, ids.index(v.package)) for v in versions]), Cause.NOT_FOUND)
    return m.cases([(eq(preference, ids.index(v.package)), lambda v=v: use(v)) for v in versions])


def with_contract(
    m: Machine,
    cid: ContractId,
    candidates: Sequence[Name],
    use: Callable[[Contract], Value],
    otherwise: Callable[[], Value] | None = None,
    by_preference: bool = False,
) -> Value:
    """Load a contract as one of the candidates, and use it. A stored one of no such template goes to
    `otherwise`. Nothing that loading throws can be caught."""
    m.require(not_(is_consumed(m, cid.id)), Cause.INACTIVE)
    lineages: dict[int, list[Name]] = {}
    for name in candidates:
        lineages.setdefault(m.world.tag(name), []).append(name)

    def missing() -> Value:
        m.fail(Cause.NOT_FOUND)

    def open_as(tag: int, load: Callable[[Name], Contract]) -> Value:
        def loaded(name: Name) -> Value:
            with m.setting(tries=0, location=m.location):
                contract = load(name)
            return use(contract)

        return _preferred(m, lineages[tag], loaded, by_preference) if tag in lineages else missing()

    def made(packed: Packed) -> Value:
        return open_as(m.world.tag(packed.template), lambda name: _reload(m, name, cid, packed))

    def stored() -> Value:
        arms = [
            (
                eq(template_of(cid.id), tag),
                lambda tag=tag: open_as(tag, lambda name: _load_stored(m, name, cid)),
            )
            for tag in lineages
        ]
        return m.cases([*arms, (True, otherwise or missing)])

    if m.store is not None:
        found = _concrete(m, cid)
        return made(Packed(found.template, found.payload)) if found and found.template else missing()
    return m.branch(
        cid.made.value is not None and cid.made.present, lambda: m.each(cid.made.value, made), stored
    )
