"""The type of an expression."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from damlsec.lf.syntax import (
    Alternative,
    App,
    Block,
    Builtin,
    Case,
    Expr,
    Form,
    Lambda,
    Let,
    Literal,
    Located,
    TBuiltin,
    TCon,
    TForall,
    TNat,
    TStruct,
    Type,
    TypeApp,
    TypeBinder,
    TypeLambda,
    Val,
    Var,
)
from damlsec.lf.type_check.signatures import BUILTINS, FORMS, UNKNOWN, arrows
from damlsec.lf.type_check.types import Scope, Types, demand, sketch, update_of

_COMPARISONS = ("EQUAL", "LESS", "LESS_EQ", "GREATER", "GREATER_EQ")
_MATCHED = {"unit": "UNIT", "true": "BOOL", "false": "BOOL", "nil": "LIST", "cons": "LIST"}
_MATCHED |= {"none": "OPTIONAL", "some": "OPTIONAL"}


class Checker(Types):
    """`is_early` says that the code at hand is older than LF 1.11, whose comparisons had other types."""

    is_early = False

    def check(self, expr: Expr, scope: Scope, wanted: Type) -> None:
        self.expect(self.type_of(expr, scope), wanted)

    def type_of(self, expr: Expr, scope: Scope) -> Type:
        self.step()
        match expr:
            case Var(name):
                demand(name in scope, f"the variable {name} is not bound")
                return scope[name]
            case Val(definition):
                return self.world.value(definition).type
            case Builtin(name):
                return UNKNOWN if self.is_early and name in _COMPARISONS else BUILTINS.get(name, UNKNOWN)
            case Literal(kind, _, scale):
                return TBuiltin(kind, (TNat(scale),) if kind == "NUMERIC" else ())
            case Located(_, body):
                return self.type_of(body, scope)
            case App(function, args):
                return self._called(self.type_of(function, scope), args, scope)
            case TypeApp():
                return self._type_application(expr, scope)
            case Lambda(params, body):
                types = [(name, self.filled(type_, scope)) for name, type_ in params]
                return arrows(*[type_ for _, type_ in types], self.type_of(body, {**scope, **dict(types)}))
            case TypeLambda():
                return self._generic(expr, scope)
            case Let() | Block():
                return self._bindings(expr, scope)
            case Case():
                return self._case(expr, scope)
        return self._form(expr, scope)

    def _called(self, function: Type, args: Iterable[Expr], scope: Scope) -> Type:
        for arg in args:
            param, function = self.arguments(function, TBuiltin("ARROW"), 2)
            self.check(arg, scope, param)
        return function

    def _type_application(self, expr: TypeApp, scope: Scope) -> Type:
        found = self.type_of(expr.body, scope)
        for argument in expr.types:
            found = self.specialised(found, self.filled(argument, scope))
        return found

    def _generic(self, expr: TypeLambda, scope: Scope) -> Type:
        own = [(binder, self.new_variable()) for binder in expr.binders]
        body = self.type_of(expr.body, {**scope, **{f"@{binder.name}": new for binder, new in own}})
        return TForall(tuple([TypeBinder(new.name, binder.is_nat) for binder, new in own]), body)

    def _bindings(self, expr: Let | Block, scope: Scope) -> Type:
        inner = dict(scope)
        for name, declared, bound in expr.bindings:
            type_ = self.filled(declared, inner)
            self.check(bound, inner, update_of(type_) if isinstance(expr, Block) else type_)
            inner[name] = type_
        result = self.type_of(expr.body, inner)
        self.expect(result, update_of(UNKNOWN) if isinstance(expr, Block) else UNKNOWN)
        return result

    def _case(self, expr: Case, scope: Scope) -> Type:
        matched = self.type_of(expr.scrutinee, scope)
        results = []
        for each in expr.alternatives:
            bound = dict(zip(each.binders, self._pattern(each, matched), strict=False))
            results.append(self.type_of(each.body, {**scope, **bound}))
            self.expect(results[-1], results[0])
        return results[0] if results else UNKNOWN

    def _pattern(self, alternative: Alternative, matched: Type) -> Sequence[Type]:
        """The types of what a pattern can bind."""
        if alternative.data_type is not None:
            return [self.member(matched, alternative.data_type, alternative.constructor)]
        if alternative.kind == "default":
            return []
        head = _MATCHED[alternative.kind]
        return [*self.arguments(matched, TBuiltin(head), int(head in ("LIST", "OPTIONAL"))), matched]

    def _form(self, form: Form, scope: Scope) -> Type:
        types = [self.filled(each, scope) for each in form.types]
        if form.kind in FORMS:
            return self._called(self.filled(FORMS[form.kind], self._parts(form, types)), form.args, scope)
        operands = [self.type_of(arg, scope) for arg in form.args]
        match form.kind:
            case "cons":
                for item in operands[:-1]:
                    self.expect(item, types[0])
                self.expect(operands[-1], whole := TBuiltin("LIST", (types[0],)))
                return whole
            case "rec_con" | "variant_con" | "enum_con":
                return self._constructed(form, TCon(form.refs[0], tuple(types)), operands)
            case "struct_con":
                return TStruct(tuple(sorted(zip(form.labels, operands, strict=True))))
            case "rec_proj" | "struct_proj":
                return self._field(form, operands[0])
            case "rec_upd" | "struct_upd":
                self.expect(operands[1], self._field(form, operands[0]))
                return operands[0]
        return UNKNOWN

    def _constructed(self, form: Form, whole: TCon, operands: Sequence[Type]) -> Type:
        definition = self.world.data_type(whole.name)
        if form.kind == "rec_con":
            fields = {label for label, _ in definition.members}
            demand(
                definition.kind == "record" and fields == set(form.labels), f"{whole.name} has other fields"
            )
        else:
            demand(form.kind == f"{definition.kind}_con", f"{whole.name} is another kind of type")
        for label, operand in zip(form.labels, operands or [UNKNOWN], strict=False):
            self.expect(operand, self.member(whole, whole.name, label))
        return whole

    def _field(self, form: Form, whole: Type) -> Type:
        if form.refs:
            return self.member(whole, form.refs[0], form.labels[0])
        if (whole := self.expanded(whole)) == UNKNOWN:
            return UNKNOWN
        fields = dict(whole.fields) if isinstance(whole, TStruct) else {}
        demand(form.labels[0] in fields, f"{sketch(whole)} has no field {form.labels[0]}")
        return fields[form.labels[0]]

    def _parts(self, form: Form, types: Sequence[Type]) -> Scope:
        """What the variables in the form's signature stand for."""
        parts = dict(zip(("@a", "@b"), types, strict=False))
        parts |= zip(("@r", "@s"), map(TCon, form.refs), strict=False)
        if form.kind.endswith("_by_key"):
            key = self.world.template(form.refs[0]).key
            demand(key, f"{form.refs[0]} has no key")
            parts["@key"] = key.type if key else UNKNOWN
        if form.kind.startswith("exercise"):
            owner = self.world.interface if form.kind == "exercise_interface" else self.world.template
            choice = owner(form.refs[0]).choices.get(form.labels[0])
            parts["@argument"] = choice.arg_type if choice else UNKNOWN
            parts["@result"] = choice.result_type if choice else UNKNOWN
        if form.kind == "view_interface":
            parts["@view"] = self.world.interface(form.refs[0]).view
        if form.kind == "call_interface":
            methods = self.world.interface(form.refs[0]).methods
            demand(form.labels[0] in methods, f"{form.refs[0]} has no method {form.labels[0]}")
            parts["@method"] = methods[form.labels[0]]
        return parts
