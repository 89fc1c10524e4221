"""Which contract a key names. LF 1's keys are unique; those of LF 2.3 are not."""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import (
    Bool,
    Int,
    Term,
    add,
    all_,
    and_,
    div,
    eq,
    implies,
    ite,
    le,
    mul,
    not_,
    or_,
    sub,
    subterms,
)
from damlsec.engine.core.effects import Contract
from damlsec.engine.core.machine import Machine, any_guard
from damlsec.engine.ledger import key_hashes
from damlsec.engine.ledger.contracts import is_consumed
from damlsec.engine.ledger.upgrades import try_convert
from damlsec.engine.ledger.versions import is_lf1, refuse_invalid_upgrade
from damlsec.engine.values.data import (
    ContractId,
    Numeric,
    Optional,
    Record,
    Segments,
    Value,
    embed,
    units,
)
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.measures import as_int
from damlsec.engine.values.merging import from_slots, merge_all
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Origin, Source, origin_of
from damlsec.engine.values.sequences import repeat_of
from damlsec.lf.syntax import Name, Type
from damlsec.lf.world import World

_MOST_IN_A_QUERY = 1_000_000


def is_unique(world: World, template: Name) -> bool:
    return is_lf1(world, template)


def _scalars(key: Value) -> list[Int] | None:
    """A key as a row of integers, if it has a fixed shape."""
    if type(key) is Record:
        row: list[Int] = []
        for field in key.fields:
            if (scalars := _scalars(field)) is None:
                return None
            row += scalars
        return row
    return [as_int(embed(units(key)))] if isinstance(key, int | str | Term | Numeric) else None


def _holder(m: Machine, template: Name, key: Value) -> tuple[Bool, Int] | None:
    """Whether a contract had this key before the transaction, and its id."""
    row = _scalars(key)
    if row is None or not is_unique(m.world, template) or key_hashes.can_collide(m.world, template):
        return None
    name = m.world.lineage(template)
    exists = Origin(Source.HAS_KEY, name).term(tuple(row), is_bool=True)
    return exists, Origin(Source.KEY_HOLDER, name).term(tuple(row), lo=0)


def asked_keys(world: World, formula: Bool) -> Iterator[tuple[Name, Term, Int]]:
    """Each question outside loops whether a key was taken, with the template and the id of its holder."""
    by_lineage = {world.lineage(name): world.versions(name)[-1] for name in world.templates}
    for term in subterms((formula,)):
        if not term.vars and (origin := origin_of(term)).source is Source.HAS_KEY:
            holder = Origin(Source.KEY_HOLDER, origin.subject).term(term.args, lo=0)
            yield by_lineage[origin.subject], term, holder


def is_asked_key(question: Term, key: Value) -> Bool:
    row = _scalars(key)
    return row is None or all_([eq(a, b) for a, b in zip(row, question.args, strict=True)])


def note_loaded(m: Machine, contract: Contract) -> None:
    """A stored contract is the one that its key names."""
    if m.symbolic and contract.key is not None and contract.template is not None:
        holder, cid = _holder(m, contract.template, contract.key), contract.id
        if holder is not None:
            m.assume(implies(le(0, cid.id), and_(holder[0], eq(holder[1], cid.id))))


def _key_type(world: World, template: Name) -> Type:
    definition = world.template(template).key
    assert definition is not None
    return definition.type


def has_key(m: Machine, contract: Contract, template: Name, key: Value) -> Bool:
    """Whether the ledger takes the contract's key for this key of the template."""
    world, own = m.world, contract.template
    if own is None or contract.key is None or world.tag(own) != world.tag(template):
        return False
    refuse_invalid_upgrade(m, own, template)
    can_collide = key_hashes.can_collide(world, template)
    if can_collide and not m.symbolic:
        stored = key_hashes.encode(world, _key_type(world, own), contract.key)
        return stored == key_hashes.encode(world, _key_type(world, template), key)
    if own == template:
        same = equal(contract.key, key)
    else:
        converted, fits = try_convert(world, contract.key, _key_type(world, template))
        same = fits is not False and and_(fits, equal(converted, key))
    return or_(same, fresh("keys collide", is_bool=True)) if can_collide else same


def holders(m: Machine, template: Name, key: Value) -> list[tuple[Bool, ContractId]]:
    """The contracts that may have the key, in the order in which a lookup meets them.

    In a summary the last stands for those from before the transaction. Whoever loads it must
    require that it has the key.
    """
    if m.forgetful:
        return [(fresh("has key", is_bool=True), ContractId(fresh("with key")))]
    known = list(m.created)
    if m.store is not None:
        known[:0] = [(True, contract) for contract in m.store.active.values()]
    found = []
    for guard, contract in reversed(known):
        if (holds := and_(guard, has_key(m, contract, template, key))) is not False:
            found.append((and_(holds, not_(is_consumed(m, contract.id.id))), contract.id))
    if m.symbolic:
        exists, id_ = _holder(m, template, key) or (fresh("has key", is_bool=True), fresh("with key", lo=0))
        found.append((and_(exists, not_(is_consumed(m, id_))), ContractId(id_)))
    return [holder for holder in found if holder[0] is not False]


def holder(m: Machine, template: Name, key: Value) -> Optional:
    found = holders(m, template, key)
    return Optional(any_guard(found), merge_all(found))


def query_limit(asked: Int) -> Int:
    """Canton caps the number and then cuts it to 32 bits, so a very negative one may become positive."""
    low_bits = sub(asked, mul(div(add(asked, 2**31), 2**32), 2**32))
    return ite(le(0, asked), ite(le(asked, _MOST_IN_A_QUERY), asked, _MOST_IN_A_QUERY), low_bits)


def several_holders(m: Machine, template: Name, key: Value) -> Segments:
    """The ids that a query for more than one contract gives: any ids that load with the key."""
    if m.bound is not None:
        return from_slots(holders(m, template, key))
    return repeat_of(0, fresh("contracts with key", lo=0), lambda _: (ContractId(fresh("with key")),))
