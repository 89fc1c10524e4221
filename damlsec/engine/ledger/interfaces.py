"""Interface values: casts, methods and views.

A value whose template is in no package at hand is `Foreign`. Its view and its parties are
arbitrary, and so is whatever its methods return or do.
"""

from __future__ import annotations

from dataclasses import replace

from certs.terms import Int, Term, not_, or_
from damlsec.engine.core.effects import Contract, Unknown
from damlsec.engine.core.exceptions import may_fail
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.functions import Action, Closure, Code
from damlsec.engine.core.machine import Machine
from damlsec.engine.ledger import versions
from damlsec.engine.ledger.upgrades import convert
from damlsec.engine.values.data import (
    FOREIGN_TYPE,
    NONE,
    UNIT,
    Boxed,
    ContractId,
    Erased,
    Foreign,
    List,
    Optional,
    Packed,
    Value,
    Values,
)
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.inputs import PARTIES, Inputs
from damlsec.engine.values.origins import Origin, Source
from damlsec.lf.syntax import Expr, Instance, Name, TBuiltin, TCon, Type
from damlsec.lf.world import World


def closed(world: World, interface: Name) -> Term:
    """That an interface has no implementations but those at hand."""
    return Origin(Source.CLOSED, world.exact_name(interface)).term(is_bool=True)


def implements(world: World, interface: Name, id_: Int) -> Term:
    """That a contract whose template is not at hand can be cast to an interface."""
    return Origin(Source.IMPLEMENTS, world.exact_name(interface)).term((id_,), is_bool=True)


def foreign_contract(m: Machine, cid: ContractId) -> Contract:
    inputs = Inputs(m.world, m.bound)
    signatories, observers = (
        inputs.value(PARTIES, role, (cid.id,)).items for role in ("signatories", "observers")
    )
    return Contract(cid, None, Foreign(cid.id), signatories, observers)


def load_foreign(m: Machine, interface: Name, cid: ContractId) -> Contract:
    """A stored contract of no implementation at hand.

    Where an old interface and a new one read it at different versions, the two values are unrelated.
    """
    world = m.world
    m.require(not_(closed(world, interface)), Cause.NOT_FOUND)
    m.require(fresh("foreign contract is active", is_bool=True), Cause.NOT_FOUND)
    contract = foreign_contract(m, cid)
    if not versions.is_upgradable(world, interface) and _spans_versions(world):
        return replace(contract, payload=Foreign(fresh("at its own version")))
    return contract


def _spans_versions(world: World) -> bool:
    """Whether a cast can lead from an interface from before LF 1.17 to a later one, or back."""
    return any(
        versions.is_upgradable(world, name) != versions.is_upgradable(world, required)
        for name in world.interfaces
        for required in world.interface(name).requires
    )


def pack(contract: Contract) -> Erased:
    return contract.payload if contract.template is None else Packed(contract.template, contract.payload)


def _arbitrary(m: Machine, interface: Name, type_: Type) -> Erased:
    if isinstance(type_, TBuiltin) and type_.name == "ARROW":
        return Closure(_FOREIGN_FUNCTION, (interface, type_.args[1]), 1)
    if isinstance(type_, TBuiltin) and type_.name == "UPDATE":
        return Action(foreign_update, (interface, type_.args[0]), m.location)
    return Inputs(m.world, m.bound).any(type_, "foreign")


def _foreign_result(m: Machine, operands: Values) -> Erased:
    may_fail(m, Cause.FOREIGN)
    return _arbitrary(m, operands[0], operands[1])


def foreign_update(m: Machine, operands: Values) -> Erased:
    m.emit((Unknown(operands[0], m.authority or (), m.location),))
    m.forget()
    return _foreign_result(m, operands)


_FOREIGN_FUNCTION = Code(1, _foreign_result)


def _instance(m: Machine, interface: Name, value: Packed) -> Instance:
    instance = m.world.instance(value.template, interface)
    if instance is None:
        m.fail(Cause.ERROR, f"{value.template} does not implement {interface}")
    return instance


def _member(m: Machine, interface: Name, value: Packed, expr: Expr) -> Erased:
    """Evaluate a method or the view. The template declares the instance, or else the interface does."""
    template = m.world.template(value.template)
    owner = template if interface in template.instances else m.world.interface(interface)
    return m.program.evaluate(m, owner.name, expr, {owner.param: value.payload})


def call_method(m: Machine, operands: Values) -> Erased:
    interface, method, value = operands

    def call(arm: Packed | Foreign) -> Erased:
        if type(arm) is Foreign:
            return _foreign_result(m, (interface, m.world.interface(interface).methods[method]))
        return _member(m, interface, arm, _instance(m, interface, arm).methods[method])

    return m.each(value, call)


def foreign_view(world: World, bound: int | None, interface: Name, id_: Int) -> Erased:
    origin = Origin(Source.VIEW, world.exact_name(interface))
    return Inputs(world, bound, may_be_local=True).value(world.interface(interface).view, origin, (id_,))


def view(m: Machine, operands: Values) -> Erased:
    interface, value = operands

    def of(arm: Packed | Foreign) -> Erased:
        if type(arm) is not Foreign:
            return _member(m, interface, arm, _instance(m, interface, arm).view)
        may_fail(m, Cause.FOREIGN)
        return foreign_view(m.world, m.bound, interface, arm.id)

    return m.each(value, of)


def compute_view(m: Machine, interface: Name, value: Packed) -> Erased:
    """The view as the ledger computes it for itself, where nothing can catch an exception."""
    with m.setting(tries=0, location=m.location):
        return view(m, (interface, value))


def check_view(m: Machine, interface: Name, contract: Contract) -> None:
    """LF 1 computes the view whenever a contract is fetched or exercised through an interface.

    From LF 1.17 the version that created the contract must give the same view. A summary does not
    know that version for a stored contract.
    """
    world, name = m.world, contract.template
    if name is None or not versions.is_lf1(world, interface):
        return
    by_preference = versions.is_upgradable(world, interface)
    m.require(not by_preference or versions.is_upgradable(world, name), Cause.UPGRADE)
    compute_view(m, interface, pack(contract))
    if by_preference and versions.is_for_proof(m) and len(world.versions(name)) > 1:
        same_view = or_(contract.id.made.present, fresh("has the same view", is_bool=True))
        m.require(same_view, Cause.UPGRADE, "the views differ")


def _parties(m: Machine, value: Value, role: str) -> Erased:
    def of(arm: Packed | Foreign) -> Erased:
        if type(arm) is Foreign:
            return List(getattr(foreign_contract(m, ContractId(arm.id)), role))
        template = m.world.template(arm.template)
        return m.program.evaluate(m, arm.template, getattr(template, role), {template.param: arm.payload})

    return m.each(value, of)


def signatories(m: Machine, operands: Values) -> Erased:
    return _parties(m, operands[1], "signatories")


def observers(m: Machine, operands: Values) -> Erased:
    return _parties(m, operands[1], "observers")


def template_type(m: Machine, operands: Values) -> Erased:
    def of(arm: Packed | Foreign) -> Value:
        return Boxed(FOREIGN_TYPE if type(arm) is Foreign else TCon(arm.template), UNIT)

    return m.each(operands[1], of)


def to_interface(m: Machine, operands: Values) -> Value:
    return Packed(operands[1], operands[2])


def from_interface(m: Machine, operands: Values) -> Erased:
    _, template, value = operands

    def cast(arm: Packed | Foreign) -> Value:
        if type(arm) is Foreign or m.world.tag(arm.template) != m.world.tag(template):
            return NONE
        versions.refuse_invalid_upgrade(m, arm.template, template)
        return Optional(
            True, arm.payload if arm.template == template else convert(m, arm.payload, TCon(template))
        )

    return m.each(value, cast)


def from_required(m: Machine, operands: Values) -> Erased:
    _, requiring, value = operands

    def cast(arm: Packed | Foreign) -> Erased:
        if type(arm) is not Foreign:
            return Optional(True, arm) if m.world.instance(arm.template, requiring) else NONE
        return Optional(implements(m.world, requiring, arm.id), arm)

    return m.each(value, cast)


def _or_fail(m: Machine, cast: Optional) -> Erased:
    m.require(cast.value is not None and cast.present, Cause.NOT_FOUND, "the contract has another template")
    return cast.value


def unsafe_from_interface(m: Machine, operands: Values) -> Erased:
    """Unlike `from_interface`, it takes no other version of the template."""

    def cast(arm: Packed | Foreign) -> Value:
        return Optional(True, arm.payload) if type(arm) is Packed and arm.template == operands[1] else NONE

    return _or_fail(m, m.each(operands[3], cast))


def unsafe_from_required(m: Machine, operands: Values) -> Erased:
    return _or_fail(m, from_required(m, (*operands[:2], operands[3])))
