"""Values of the data types that Daml Script and the standard library define."""

from __future__ import annotations

from functools import cached_property

from damlsec.engine.core.effects import Contract, Create, Exercise
from damlsec.engine.core.failures import Cause, Failure
from damlsec.engine.values.data import (
    EMPTY_MAP,
    NONE,
    UNIT,
    Boxed,
    List,
    Optional,
    Record,
    Segments,
    Value,
    construct,
    layout_of,
)
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import Entry, World

_MODULES = ("Daml.Script", "DA.Types", "DA.Internal.Any", "DA.Internal.LF", "DA.Internal.Fail", "DA.NonEmpty")
_DEPENDS_ON_STATE = 1  # The FailureCategory InvalidGivenCurrentSystemStateOther.


def constructor(variant: Value) -> tuple[str, Value]:
    return variant.layout.labels[variant.tag], variant.payloads[variant.tag]


def optional(value: Value) -> Optional:
    return NONE if value is None else Optional(True, value)


def named_by(type_rep: Record) -> Name:
    """The template or interface of a TemplateTypeRep."""
    return type_rep.fields[0].type.name


class Library:
    """Types go by their unqualified names, which are the same in every SDK."""

    def __init__(self, world: World) -> None:
        self.world = world

    @cached_property
    def _types(self) -> dict[str, Name]:
        return {
            name.name: name
            for package in self.world.packages.values()
            for name in package.data_types
            if name.module.startswith(_MODULES)
        }

    def record(self, type_: str, *fields: Value, **named: Value) -> Record:
        """A named field that this version of the type lacks is left out."""
        shape = layout_of(self.world, self._types[type_])
        return Record(shape, fields or tuple(named[label] for label in shape.labels))

    def variant(self, type_: str, label: str, payload: Value) -> Value:
        shape = layout_of(self.world, self._types[type_])
        return construct(shape, shape.positions[label], payload)

    def tuple(self, *fields: Value) -> Record:
        return self.record(f"Tuple{len(fields)}", *fields)

    def type_rep(self, name: Name) -> Record:
        return self.record("TemplateTypeRep", Boxed(TCon(name), UNIT))

    def any_template(self, name: Name, payload: Value) -> Record:
        return self.record("AnyTemplate", Boxed(TCon(name), payload))

    def _any_id(self, contract: Contract) -> Record:
        return self.record("AnyContractId", self.type_rep(contract.template), contract.id)

    def tree(self, effects: Segments) -> Record:
        return self.record("TransactionTree", self._events(effects))

    def _events(self, effects: Segments) -> List:
        return List(tuple(self._event(node) for node in effects if type(node) in (Create, Exercise)))

    def _event(self, node: Create | Exercise) -> Value:
        contract = node.contract
        if type(node) is Create:
            created = self.any_template(contract.template, contract.payload)
            return self.variant(
                "TreeEvent", "CreatedEvent", self.record("Created", self._any_id(contract), created)
            )
        type_ = self.world.argument_type(Entry(contract.template, node.choice, node.interface))
        choice = self.record("AnyChoice", Boxed(type_, node.argument), self.type_rep(contract.template))
        fields = self._any_id(contract), node.choice, choice, self._events(node.children)
        return self.variant("TreeEvent", "ExercisedEvent", self.record("Exercised", *fields))

    def submit_error(self, failure: Failure) -> Value:
        """From Daml 3.3 an uncaught exception is a status. Errors with an id or a key are UnknownError."""
        if failure.cause is Cause.STATUS:
            label, field = "FailureStatusError", self.record("FailureStatus", *failure.detail)
        elif failure.thrown is not None and "FailureStatus" in self._types:
            error_id = f"UNHANDLED_EXCEPTION/{failure.thrown.type.name}"
            status = self.record("FailureStatus", error_id, _DEPENDS_ON_STATE, failure.detail, EMPTY_MAP)
            label, field = "FailureStatusError", status
        elif failure.thrown is not None:
            label, field = "UnhandledException", Optional(True, failure.thrown)
        else:
            labels = {Cause.AUTHORITY: "AuthorizationError", Cause.ERROR: "UserError"}
            label, field = labels.get(failure.cause, "UnknownError"), failure.detail or failure.cause.value
        return self.variant("SubmitError", label, self.record(f"SubmitError.{label}", field))
