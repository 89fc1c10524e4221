"""From a contract id to the contract, as a template or an interface reads it.

Nothing that loading throws can be caught.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from certs.terms import Bool, Term, all_, and_, bounds, eq, not_, variable
from damlsec.engine.core.effects import Contract
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine, Outcome, Thunk, Unseen
from damlsec.engine.ledger import versions
from damlsec.engine.ledger.contracts import check_parties, describe, is_consumed, stored_payload, template_of
from damlsec.engine.ledger.interfaces import compute_view
from damlsec.engine.ledger.upgrades import convert
from damlsec.engine.values.data import ContractId, Erased, Packed, Value
from damlsec.engine.values.fresh import fresh, naming
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.rewriting import Rewriter
from damlsec.engine.values.sequences import non_empty
from damlsec.lf.syntax import Name, TCon

Use = Callable[[Contract], Value]


def _load_any(m: Machine, name: Name, id_: Term, may_be_local: bool) -> tuple[Outcome, Unseen]:
    """Load the stored contract whose id is a variable. Also gives what skipped functions were given.

    Loading runs `ensure` again, and the parties must be those that a create once checked. That fails
    only where there is no such contract, unless another version may have created it.
    Only then can it also never end, and the failure that is allowed then stands for that too.
    """
    clean = Machine(m.program, bound=m.bound)
    may_be_other_version = versions.is_for_proof(m) and len(m.world.versions(name)) > 1

    def load() -> Contract:
        if may_be_other_version:
            clean.require(fresh("fits this version", is_bool=True), Cause.UPGRADE)
        contract = describe(clean, ContractId(id_), name, stored_payload(m, name, id_, may_be_local))
        check_parties(clean, contract)
        clean.require(contract.key is None or non_empty(contract.maintainers), Cause.NO_PARTY)
        return contract

    with naming(f"{m.world.exact_name(name)}{'~' * may_be_local}/", id_):
        outcome = clean.scope(True, load)
    failures = outcome.failures if may_be_other_version else ()
    return Outcome(outcome.value, outcome.ok, True, (), failures), clean.unseen


def _load_stored(m: Machine, name: Name, cid: ContractId) -> Contract:
    least = bounds(cid.id)[0]
    may_be_local = least is None or least < 0
    m.program.local_reads += may_be_local
    identity = (name, m.bound, may_be_local)
    if identity not in m.program.loaded:
        id_ = variable()
        m.program.loaded[identity] = id_, *_load_any(m, name, id_, may_be_local), {}
    id_, outcome, unseen, instances = m.program.loaded[identity]
    m.unseen |= unseen
    if cid.id not in instances:
        instances[cid.id] = Rewriter({id_: cid.id})(outcome)
    m.record(True, instances[cid.id])
    m.require(instances[cid.id].ok, Cause.NOT_FOUND, str(name))
    contract: Contract = instances[cid.id].value
    return replace(contract, id=cid)


def _load_known(
    m: Machine, name: Name, cid: ContractId, original: Packed, interface: Name | None
) -> Contract:
    """Read a payload as the template `name`. Another version must find the same parties and key.

    Through an interface of LF 1, both versions must also implement it, and give the same view.
    """
    with m.setting(tries=0, location=m.location):
        if original.template == name:
            return describe(m, cid, name, original.payload)
        versions.refuse_invalid_upgrade(m, original.template, name)
        viewed = interface if interface and versions.is_lf1(m.world, interface) else None
        if viewed:
            is_version = original.template in m.world.versions(name)
            m.require(is_version and m.world.instance(original.template, viewed) is not None, Cause.NOT_FOUND)
        payload = convert(m, original.payload, TCon(name))
        view = compute_view(m, viewed, original) if viewed else None
        contract = describe(m, cid, name, payload)
        _require_unchanged(m, describe(m, cid, original.template, original.payload), contract, name)
        if viewed:
            same_view = equal(view, compute_view(m, viewed, Packed(name, payload)))
            m.require(same_view, Cause.UPGRADE, "the views differ")
    return contract


def _require_unchanged(m: Machine, original: Contract, contract: Contract, name: Name) -> None:
    same_parties = [
        and_(subset(a, b), subset(b, a))
        for a, b in (
            (original.signatories, contract.signatories),
            (original.stakeholders, contract.stakeholders),
            (original.maintainers, contract.maintainers),
        )
    ]
    key = m.world.template(name).key
    if key is None or original.key is None:
        same_key: Bool = original.key is contract.key
    else:
        same_key = equal(convert(m, original.key, key.type), contract.key)
    m.require(all_([*same_parties, same_key]), Cause.UPGRADE, "the parties or the key differ")


def _as_created(m: Machine, cid: ContractId, known: Callable[[Packed], Value], stored: Thunk) -> Erased:
    """Give `known` the contract as it was created. In a summary, one from before goes to `stored`."""
    if m.store is None:
        is_known = cid.made.value is not None and cid.made.present
        return m.branch(is_known, lambda: m.each(cid.made.value, known), stored)
    local = (contract for _, contract in m.created if contract.id.id == cid.id)
    found = m.store.active.get(cid.id) or next(local, None)
    if found is None or found.template is None:
        m.fail(Cause.NOT_FOUND)
    return known(Packed(found.template, found.payload))


def _by_tag(m: Machine, cid: ContractId, uses: Mapping[int, Thunk], otherwise: Thunk | None) -> Erased:
    """Choose by the template of a stored contract."""
    arms = [(eq(template_of(cid.id), tag), use) for tag, use in uses.items()]
    return m.cases([*arms, (True, otherwise or partial(m.fail, Cause.NOT_FOUND))])


def with_contract(m: Machine, cid: ContractId, name: Name, use: Use, interface: Name | None = None) -> Erased:
    """Load a contract as the template `name`, and use it. A command may reach it through an `interface`."""
    versions.refuse_namesakes(m, name)
    m.require(not_(is_consumed(m, cid.id)), Cause.INACTIVE)

    def known(original: Packed) -> Erased:
        versions.require_readable(m, original.template, name)
        return use(_load_known(m, name, cid, original, interface))

    def stored() -> Erased:
        return _by_tag(m, cid, {m.world.tag(name): lambda: use(_load_stored(m, name, cid))}, None)

    return _as_created(m, cid, known, stored)


def with_implementation(
    m: Machine, cid: ContractId, interface: Name, use: Use, otherwise: Thunk | None
) -> Erased:
    """Load a contract through an interface. A stored one of no implementation at hand goes to `otherwise`.

    An interface from before LF 1.17 reads each contract at the version that created it. A later one
    reads it at the version that the submitter prefers.
    """
    m.require(not_(is_consumed(m, cid.id)), Cause.INACTIVE)
    by_preference = versions.is_upgradable(m.world, interface)

    def known(original: Packed) -> Erased:
        def read_as(name: Name) -> Erased:
            return use(_load_known(m, name, cid, original, interface))

        names = [name for name in m.world.versions(original.template) if m.world.instance(name, interface)]
        if by_preference and names:
            return versions.preferred(m, names, read_as)
        m.require(original.template in names, Cause.NOT_FOUND)
        return read_as(original.template)

    def stored_as(names: list[Name]) -> Erased:
        def read_as(name: Name) -> Erased:
            return use(_load_stored(m, name, cid))

        return (
            versions.preferred(m, names, read_as) if by_preference else versions.own(m, cid, names, read_as)
        )

    def stored() -> Erased:
        by_tag: dict[int, list[Name]] = {}
        for name in m.world.implementations(interface):
            if name not in m.dispatch.absent and name not in m.world.excluded:
                by_tag.setdefault(m.world.tag(name), []).append(name)
        uses = {tag: partial(stored_as, names) for tag, names in by_tag.items()}
        return _by_tag(m, cid, uses, otherwise)

    return _as_created(m, cid, known, stored)
