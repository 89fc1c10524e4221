"""Throwing, catching and rolling back."""

from __future__ import annotations

from dataclasses import replace
from typing import NoReturn

from certs.terms import Bool, and_, app, not_, or_, symbol
from damlsec.engine.core.effects import Rollback, flatten, is_write
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine, Outcome, any_guard
from damlsec.engine.values.data import NONE, UNIT, Boxed, Erased, Optional, Record, Value, Values
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.inputs import Inputs
from damlsec.engine.values.merging import from_slots, merge_all, slots, when
from damlsec.engine.values.sequences import any_of
from damlsec.engine.values.stable_packages import arithmetic_error_name
from damlsec.lf.syntax import TCon, TVar, Type

FIRST_STRICT_PROTOCOL = 35
_ANY_TYPE = TVar("any exception")


def throw(m: Machine, type_: Type, operand: Value) -> NoReturn:
    """Fail with an exception. `operand` is a function of Unit that builds it.

    A failed `ensure` builds a message that shows the whole contract, which takes many terms. A summary
    skips that where no `try` could look at it.
    """
    name = type_.name.name if isinstance(type_, TCon) else ""
    cause = Cause.ENSURE if name == "PreconditionFailed" else Cause.THROW
    if m.symbolic and not m.tries and cause is Cause.ENSURE:
        m.fail(cause)
    exception = m.apply(operand, (UNIT,))
    has_message = type(exception) is Record and "message" in exception.layout.positions
    detail = exception["message"] if has_message else name
    if m.symbolic and not m.tries:
        m.fail(cause, detail if type(detail) is str else "")
    m.fail(cause, detail, Boxed(type_, exception))


def any_exception() -> Boxed:
    """An exception of unknown type and content. It holds a fresh symbol, so that two of them can differ."""
    return Boxed(_ANY_TYPE, fresh("exception"))


def may_fail(m: Machine, *causes: Cause) -> None:
    """Unknown code may abort, or throw an exception of any type. An abort stands for never ending too."""
    for cause in causes:
        m.require(fresh("foreign code returns", is_bool=True), cause)
        if m.tries:
            m.require(fresh("foreign code returns", is_bool=True), cause, "", any_exception())


def unbox(m: Machine, box: Boxed, type_: Type) -> Optional:
    """The value in an Any or an AnyException, if it has this type."""
    if box.type == _ANY_TYPE:
        value = Inputs(m.world, m.bound).any(type_, "thrown")
        return Optional(fresh("has this type", is_bool=True), value)
    return Optional(True, box.value) if box.type == type_ else NONE


def message(m: Machine, exception: Value) -> Erased:
    """The message of an exception of unknown type is computed by unknown code, which may be at hand."""

    def of(box: Boxed) -> Erased:
        if box.type == _ANY_TYPE:
            may_fail(m, Cause.THROW, Cause.DIVISION_BY_ZERO, Cause.OVERFLOW)
            return fresh("message", lo=0)
        assert isinstance(box.type, TCon)
        name = box.type.name
        if name in (arithmetic_error_name(1), arithmetic_error_name(2)):
            return box.value.fields[0]
        function = m.program.evaluate(m, name, m.world.package(name.package).exceptions[name].message, {})
        return m.apply(function, (box.value,))

    return m.each(exception, of)


def _rollback_is_fatal(m: Machine) -> Bool:
    """Whether the ledger aborts on rolling back a create or an archive. A summary allows both answers."""
    if m.store is not None:
        return m.store.protocol >= FIRST_STRICT_PROTOCOL
    return m.world.main.lf.major > 1 and app(
        symbol(f"protocol version >= {FIRST_STRICT_PROTOCOL}", is_bool=True)
    )


def try_catch(m: Machine, operands: Values) -> Erased:
    """Run `body`. Where it throws, roll back its effects and ask `handler`, which may decline to recover."""
    body, handler = operands
    consumed, created = len(m.consumed), len(m.created)
    with m.setting(tries=m.tries + 1):
        outcome = m.scope(True, lambda: m.run_before(m.apply(body, (UNIT,))))
    failures = slots(outcome.failures)
    thrown = [
        (guard, failure)
        for guard, failure in failures
        if failure.catchable and failure.cause is not Cause.JUMP
    ]
    if not thrown:
        return m.absorb(outcome)
    caught, finished = any_guard(thrown), outcome.ok
    m.consumed[consumed:] = [(and_(guard, finished), id_) for guard, id_ in m.consumed[consumed:]]
    m.consumed += [(and_(guard, not_(finished)), contract.id.id) for guard, contract in m.created[created:]]
    effects = when(finished, outcome.effects) + when(caught, outcome.effects and (Rollback(outcome.effects),))
    fatal = from_slots([entry for entry in failures if entry not in thrown])
    m.absorb(Outcome(None, or_(finished, caught), outcome.authorized, effects, fatal))

    def rethrow() -> Erased:
        again = [(guard, replace(failure, catchable=m.tries > 0)) for guard, failure in thrown]
        return m.absorb(Outcome(None, False, True, (), from_slots(again)))

    def handle() -> Erased:
        if (strict := _rollback_is_fatal(m)) is not False:
            m.require(not_(and_(strict, any_of(flatten(outcome.effects), is_write))), Cause.ROLLBACK)
        recovery = m.apply(handler, (merge_all([(guard, failure.thrown) for guard, failure in thrown]),))
        return m.branch(
            recovery.value is not None and recovery.present, lambda: m.run(recovery.value), rethrow
        )

    return m.branch(finished, lambda: outcome.value, handle)
