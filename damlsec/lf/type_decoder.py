"""Kinds and types, from messages to syntax."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from damlsec.lf import features, limits
from damlsec.lf.names import Names
from damlsec.lf.syntax import TBuiltin, TCon, TForall, TNat, TStruct, TSyn, TVar, Type, TypeBinder
from damlsec.lf.wire import Deferred, Forest, Message, Refusal, distinct, inherited, only, some

DECIMAL_SCALE = TNat(10)
DECIMAL = TBuiltin("NUMERIC", (DECIMAL_SCALE,))
_MAX_SCALE = 37


class TypeDecoder:
    def __init__(self, names: Names, package: Message) -> None:
        self._names = names
        kinds = package.interned_kinds if names.lf.major == 2 else ()
        self._kinds: Forest[bool] = Forest(
            names.schema.Kind, kinds, self._is_nat, limits.TYPE_NESTING, limits.TYPE_NODES
        )
        self.forest: Forest[Type] = Forest(
            names.schema.Type, package.interned_types, self._type, limits.TYPE_NESTING, limits.TYPE_NODES
        )
        self._roots: dict[bytes, Type] = {}

    def one(self, occurrences: Deferred) -> Type:
        """A type that is not part of another."""
        data = only(occurrences)
        if data not in self._roots:
            self._roots[data] = self.forest.tree(data)
        return self._roots[data]

    def each(self, items: Deferred) -> tuple[Type, ...]:
        return tuple([self.one((item,)) for item in items])

    def variable(self, binder: Message) -> tuple[str, Type]:
        return self._names.label(binder, "var"), self.one(binder.type)

    def binders(self, binders: Iterable[Message]) -> list[TypeBinder]:
        return [TypeBinder(self._names.label(each, "var"), self._kinds.one(each.kind)) for each in binders]

    def fields(self, message: Message) -> dict[str, Type]:
        pairs = [(self._names.label(field, "field"), self.forest.one(field.type)) for field in message.fields]
        return distinct(pairs, "field")

    def _is_nat(self, kind: Message) -> bool:
        form = kind.WhichOneof("Sum")
        if form == "arrow":
            self._kinds.each(some(kind.arrow.params, "kinds"))
            self._kinds.one(kind.arrow.result)
        elif form not in ("star", "nat"):
            raise Refusal("a Kind without a constructor")
        return bool(form == "nat")

    def _type(self, message: Message) -> Type:
        names, forest, form = self._names, self.forest, message.WhichOneof("Sum")
        part: Message = form and getattr(message, form)
        match form:
            case "builtin":
                name = features.member(names.lf, "BuiltinType", part.builtin)
                if name == "DECIMAL":
                    return _applied(DECIMAL, forest.each(part.args))
                return TBuiltin(name, forest.each(part.args))
            case "con":
                return TCon(names.type_name(part.tycon), forest.each(part.args))
            case "var":
                return TVar(names.label(part, "var"), forest.each(part.args))
            case "syn":
                return TSyn(names.type_name(part.tysyn), forest.each(part.args))
            case "tapp":
                return _applied(forest.one(part.lhs), (forest.one(part.rhs),))
            case "forall":
                binders, body = some(self.binders(part.vars), "type variables"), forest.one(part.body)
                if isinstance(body, TForall):
                    return TForall(binders + inherited(body.binders), body.body)
                return TForall(binders, body)
            case "struct":
                return TStruct(some(sorted(self.fields(part).items()), "struct fields"))
            case "nat":
                if not 0 <= part <= _MAX_SCALE:
                    raise Refusal(f"the scale {part} is out of range")
                return TNat(part)
        raise Refusal("a Type without a constructor")


def _applied(head: Type, args: tuple[Type, ...]) -> Type:
    if not isinstance(head, TVar | TCon | TSyn | TBuiltin):
        raise Refusal("a type that takes no arguments is given one")
    return replace(head, args=inherited(head.args) + args)
