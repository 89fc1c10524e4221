"""What a template makes of a payload: its parties and its key, and the checks on them."""

from __future__ import annotations

from certs.terms import Bool, Int, Term, and_, any_, app, eq, symbol
from damlsec.engine.core.effects import Contract
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.ledger.upgrades import types_within
from damlsec.engine.values import maps
from damlsec.engine.values.data import (
    ContractId,
    Erased,
    List,
    Map,
    Optional,
    Record,
    Segments,
    Value,
    Values,
    Variant,
)
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.limits import MAX_VALUE_NESTING
from damlsec.engine.values.merging import as_set
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.origins import Origin, Source
from damlsec.engine.values.sequences import leaves, non_empty
from damlsec.lf.syntax import Name, TBuiltin, TCon, Type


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
    if m.store is not None:
        m.require(not _holds_id(key), Cause.ERROR, "a key holds a contract id")
    elif any(_is_id(type_) for type_ in types_within(m.world, definition.type)):
        m.require(fresh("key has no id", is_bool=True), Cause.ERROR, "a key holds a contract id")
    return maintainers


def _is_id(type_: Type) -> bool:
    return isinstance(type_, TBuiltin) and type_.name == "CONTRACT_ID"


def _children(value: Value) -> Values:
    """The values that a concrete value holds directly."""
    match value:
        case Record():
            return value.fields
        case Variant(_, int(tag), payloads):
            return (payloads[tag],)
        case Optional(True, inner):
            return (inner,)
        case List():
            return value.items
        case Map():
            return tuple([part for entry in maps.unsorted_entries(value) for part in entry])
    return ()


def _holds_id(value: Value) -> bool:
    return type(value) is ContractId or any(map(_holds_id, _children(value)))


def _nesting(value: Value) -> int:
    return max([1 + _nesting(child) for child in _children(value)], default=0)


def check_nesting(m: Machine, value: Value) -> None:
    """Summaries ignore this limit."""
    if m.store is not None:
        m.require(_nesting(value) <= MAX_VALUE_NESTING, Cause.ERROR, "a value nests too deeply")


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
    may_be_forgotten = m.forgetful and id_ not in m.just_made[-1]
    return any_([known, fresh("consumed", is_bool=True)]) if may_be_forgotten else known


def consume(m: Machine, cid: ContractId) -> None:
    m.consumed.append((m.stayed, cid.id))


def stored_payload(m: Machine, name: Name, id_: Int, may_be_local: bool = False) -> Erased:
    """Fields are functions of the id, so equal ids give equal payloads."""
    inputs = Inputs(m.world, m.bound, may_be_local, numbered=len(m.world.versions(name)) > 1)
    return inputs.value(TCon(name), Origin(Source.PAYLOAD, m.world.lineage(name)), (id_,))
