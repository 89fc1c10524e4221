"""Expressions, from messages to syntax."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from damlsec.lf import features, limits
from damlsec.lf.names import Names, checked
from damlsec.lf.syntax import (
    Alternative,
    App,
    Binding,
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
    TVar,
    TypeApp,
    TypeBinder,
    TypeLambda,
    Val,
    Var,
)
from damlsec.lf.type_decoder import DECIMAL, DECIMAL_SCALE, TypeDecoder
from damlsec.lf.wire import Forest, Message, Refusal, distinct, inherited, some


class _Shape(NamedTuple):
    """The fields of a message that fill each part of a `Form`."""

    args: str = ""
    refs: str = ""
    label: str = ""
    types: str = ""


_TYPED = _Shape("expr", types="type")
_ON_INTERFACE = _Shape("expr", "interface")
_REQUIRED = _Shape("expr", "required_interface requiring_interface")
_SHAPES = {
    "enum_con": _Shape("", "tycon", "enum_con"),
    "struct_proj": _Shape("struct", label="field"),
    "struct_upd": _Shape("struct update", label="field"),
    "nil": _Shape(types="type"),
    "optional_none": _Shape(types="type"),
    "optional_some": _Shape("value", types="type"),
    "to_any": _TYPED,
    "from_any": _TYPED,
    "to_any_exception": _TYPED,
    "from_any_exception": _TYPED,
    "throw": _Shape("exception_expr", types="return_type exception_type"),
    "to_interface": _Shape("template_expr", "interface_type template_type"),
    "from_interface": _Shape("interface_expr", "interface_type template_type"),
    "unsafe_from_interface": _Shape("contract_id_expr interface_expr", "interface_type template_type"),
    "to_required_interface": _REQUIRED,
    "from_required_interface": _REQUIRED,
    "unsafe_from_required_interface": _REQUIRED._replace(args="contract_id_expr interface_expr"),
    "view_interface": _ON_INTERFACE,
    "signatory_interface": _ON_INTERFACE,
    "observer_interface": _ON_INTERFACE,
    "interface_template_type_rep": _ON_INTERFACE,
    "pure": _TYPED,
    "embed_expr": _Shape("body", types="type"),
    "create": _Shape("expr", "template"),
    "create_interface": _ON_INTERFACE,
    "fetch": _Shape("cid", "template"),
    "fetch_interface": _Shape("cid", "interface"),
    # The ledger ignores the `actor` that old compilers gave an exercise.
    "exercise": _Shape("cid arg", "template", "choice"),
    "exercise_interface": _Shape("cid arg", "interface", "choice"),
    "exercise_by_key": _Shape("key arg", "template", "choice"),
    "lookup_by_key": _Shape("key", "template"),
    "query_n_by_key": _Shape("", "template"),
    "get_time": _Shape(),
}

_CONSTANTS = {
    "CON_UNIT": Literal("UNIT", None),
    "CON_FALSE": Literal("BOOL", False),
    "CON_TRUE": Literal("BOOL", True),
}

_COMPARISONS = {"EQUAL": "EQUAL", "LEQ": "LESS_EQ", "LESS": "LESS", "GEQ": "GREATER_EQ", "GREATER": "GREATER"}
_COMPARED = {"INT64", "TEXT", "TIMESTAMP", "DATE", "PARTY", "BOOL", "TYPE_REP"}
_DECIMAL_LEGACY_SCALES = {"MUL_DECIMAL": 3, "DIV_DECIMAL": 3, "INT64_TO_DECIMAL": 1, "TEXT_TO_DECIMAL": 1}

# From 0001-01-01 to 9999-12-31.
_DAYS = range(-719_162, 2_932_897)
_MICROSECONDS = range(_DAYS.start * 86_400_000_000, _DAYS.stop * 86_400_000_000)
_NUMERIC_BOUND = 10**38


def _builtin(name: str) -> Expr:
    """A builtin, with LF 1's typed comparisons and Decimal functions in terms of the general ones."""
    operator, _, operand = name.partition("_")
    if operator in _COMPARISONS:
        comparison = Builtin(_COMPARISONS[operator])
        if operand == "CONTRACT_ID":
            return comparison
        if operand == "NUMERIC":
            at_scale = TypeApp(comparison, (TBuiltin("NUMERIC", (TVar("n"),)),))
            return TypeLambda((TypeBinder("n", True),), at_scale)
        if operand in _COMPARED or operand == "DECIMAL":
            return TypeApp(comparison, (DECIMAL if operand == "DECIMAL" else TBuiltin(operand),))
    numeric = name.replace("DECIMAL", "NUMERIC")
    if name in _DECIMAL_LEGACY_SCALES:
        return TypeApp(Builtin(f"{numeric}_LEGACY"), (DECIMAL_SCALE,) * _DECIMAL_LEGACY_SCALES[name])
    return Builtin(name) if numeric == name else TypeApp(Builtin(numeric), (DECIMAL_SCALE,))


def _numeric(text: str, scale: int | None = None) -> Literal:
    whole, _, fraction = text.partition(".")
    scale = len(fraction) if scale is None else scale
    digits = int(whole + fraction.ljust(scale, "0"))
    if abs(digits) >= _NUMERIC_BOUND:
        raise Refusal(f"the numeric literal {text} has too many digits")
    return Literal("NUMERIC", digits, scale)


class ExprDecoder:
    """`module` is the module of the definition being decoded, for locations that name none."""

    def __init__(self, names: Names, types: TypeDecoder, package: Message) -> None:
        self._names, self._types, self._lf = names, types, names.lf
        self.module = ""
        table = package.interned_exprs if names.lf.major == 2 else ()
        self.forest: Forest[Expr] = Forest(
            names.schema.Expr, table, self._sum, limits.NESTING, limits.EXPRESSION_NODES, self._locate
        )
        self._one = self.forest.one

    def _locate(self, message: Message, body: Expr) -> Expr:
        # An interned expression is shared between modules, so it has no current one.
        location = self._names.location(message, None if self.forest.in_table else self.module)
        return Located(location, body) if location else body

    def _sum(self, message: Message) -> Expr:
        """An Expr or an Update."""
        kind = message.WhichOneof("Sum")
        features.require(self._lf, kind)
        if kind in _DECODERS:
            return _DECODERS[kind](self, getattr(message, kind))
        if kind in _SHAPES:
            return self._form(kind, _SHAPES[kind], getattr(message, kind))
        raise Refusal(f"an {message.DESCRIPTOR.name} without a constructor")

    def _form(self, kind: str, shape: _Shape, message: Message) -> Form:
        return Form(
            kind,
            tuple([self._one(getattr(message, field)) for field in shape.args.split()]),
            tuple([self._names.type_name(getattr(message, field)) for field in shape.refs.split()]),
            (self._names.label(message, shape.label),) if shape.label else (),
            tuple([self._types.one(getattr(message, field)) for field in shape.types.split()]),
        )

    def _literal(self, message: Message) -> Literal:
        kind = message.WhichOneof("Sum")
        features.require(self._lf, kind)
        value: Message = kind and getattr(message, kind)
        if kind and kind.endswith("_interned_str"):
            kind, value = kind.replace("_interned", ""), self._names.string(value)
        match kind:
            case "int64":
                return Literal("INT64", value)
            case "text_str":
                return Literal("TEXT", value)
            case "party_str":
                return Literal("PARTY", checked("party", value))
            case "numeric_str":
                return _numeric(checked("numeric", value))
            case "decimal_str":
                return _numeric(checked("decimal", value), DECIMAL_SCALE.value)
            case "date" | "timestamp":
                if value not in (_DAYS if kind == "date" else _MICROSECONDS):
                    raise Refusal(f"the {kind} literal {value} is out of range")
                return Literal(kind.upper(), value)
            case "rounding_mode":
                return Literal("ROUNDING_MODE", features.member(self._lf, "RoundingMode", value))
            case "failure_category":
                return Literal("FAILURE_CATEGORY", features.member(self._lf, "FailureCategory", value))
        raise Refusal("a literal without a value")

    def _data_form(self, kind: str, message: Message, args: Iterable[Expr], labels: Iterable[str]) -> Form:
        """A form on a record or variant. Only a constructor keeps the type's arguments."""
        types = self._types.each(message.tycon.args)
        refs = (self._names.type_name(message.tycon.tycon),)
        return Form(kind, tuple(args), refs, tuple(labels), types if kind.endswith("_con") else ())

    def _fields(self, message: Message) -> dict[str, Expr]:
        pairs = [(self._names.label(field, "field"), self._one(field.expr)) for field in message.fields]
        return distinct(pairs, "field")

    def _rec_con(self, message: Message) -> Expr:
        fields = self._fields(message)
        return self._data_form("rec_con", message, fields.values(), fields)

    def _rec_proj(self, message: Message) -> Expr:
        return self._projection(message, self._one(message.record))

    def _projection(self, message: Message, record: Expr) -> Expr:
        return self._data_form("rec_proj", message, [record], [self._names.label(message, "field")])

    def _rec_upd(self, message: Message) -> Expr:
        args = [self._one(message.record), self._one(message.update)]
        return self._data_form("rec_upd", message, args, [self._names.label(message, "field")])

    def _variant_con(self, message: Message) -> Expr:
        label = self._names.label(message, "variant_con")
        return self._data_form("variant_con", message, [self._one(message.variant_arg)], [label])

    def _struct_con(self, message: Message) -> Expr:
        fields = self._fields(message)
        return Form("struct_con", tuple(fields.values()), labels=tuple(fields))

    def _app(self, message: Message) -> Expr:
        function, args = self._one(message.fun), some(self.forest.each(message.args), "arguments")
        if self._lf.major == 2 and isinstance(function, App):
            return App(function.function, inherited(function.args) + args)
        return App(function, args)

    def _ty_app(self, message: Message) -> Expr:
        body, types = self._one(message.expr), some(self._types.each(message.types), "type arguments")
        return (
            TypeApp(body.body, inherited(body.types) + types)
            if isinstance(body, TypeApp)
            else TypeApp(body, types)
        )

    def _abs(self, message: Message) -> Expr:
        params = some([self._types.variable(param) for param in message.param], "parameters")
        body = self._one(message.body)
        return (
            Lambda(params + inherited(body.params), body.body)
            if isinstance(body, Lambda)
            else Lambda(params, body)
        )

    def _ty_abs(self, message: Message) -> Expr:
        binders, body = some(self._types.binders(message.param), "type variables"), self._one(message.body)
        if isinstance(body, TypeLambda):
            return TypeLambda(binders + inherited(body.binders), body.body)
        return TypeLambda(binders, body)

    def _bindings(self, message: Message) -> tuple[Binding, ...]:
        bindings = [Binding(*self._types.variable(b.binder), self._one(b.bound)) for b in message.bindings]
        return some(bindings, "bindings")

    def _let(self, message: Message) -> Expr:
        bindings, body = self._bindings(message), self._one(message.body)
        return (
            Let(bindings + inherited(body.bindings), body.body)
            if isinstance(body, Let)
            else Let(bindings, body)
        )

    def _block(self, message: Message) -> Expr:
        return Block(self._bindings(message), self._one(message.body))

    def _cons(self, message: Message) -> Expr:
        front, tail = some(self.forest.each(message.front), "list items"), self._one(message.tail)
        rest = tail.args if isinstance(tail, Form) and tail.kind == "cons" else (tail,)
        return Form("cons", front + inherited(rest), types=(self._types.one(message.type),))

    def _case(self, message: Message) -> Expr:
        return Case(self._one(message.scrut), tuple([self._alternative(alt) for alt in message.alts]))

    def _alternative(self, message: Message) -> Alternative:
        label, type_name = self._names.label, self._names.type_name
        body, kind = self._one(message.body), message.WhichOneof("Sum")
        part: Message = kind and getattr(message, kind)
        match kind:
            case "default" | "nil" | "optional_none":
                return Alternative(kind.removeprefix("optional_"), body)
            case "builtin_con":
                constant = features.member(self._lf, "BuiltinCon", part)
                return Alternative(constant.removeprefix("CON_").lower(), body)
            case "cons":
                return Alternative(kind, body, (label(part, "var_head"), label(part, "var_tail")))
            case "optional_some":
                return Alternative("some", body, (label(part, "var_body"),))
            case "variant":
                return Alternative(
                    kind, body, (label(part, "binder"),), type_name(part.con), label(part, kind)
                )
            case "enum":
                return Alternative(kind, body, (), type_name(part.con), label(part, "constructor"))
        raise Refusal("a case alternative without a pattern")

    def _call_interface(self, message: Message) -> Expr:
        refs = (self._names.type_name(message.interface_type),)
        method = self._names.identifier(message.method_interned_name)
        return Form("call_interface", (self._one(message.interface_expr),), refs, (method,))

    def _exercise_interface(self, message: Message) -> Expr:
        if message.guard:
            features.require(self._lf, "guard")
        return self._form("exercise_interface", _SHAPES["exercise_interface"], message)

    def _fetch_by_key(self, message: Message) -> Expr:
        return self._form("fetch_by_key", _Shape("key" if self._lf.major == 1 else "", "template"), message)

    def _try_catch(self, message: Message) -> Expr:
        exception = self._names.identifier(message.var_interned_str), TBuiltin("ANY_EXCEPTION")
        args = self._one(message.try_expr), Lambda((exception,), self._one(message.catch_expr))
        return Form("try_catch", args, types=(self._types.one(message.return_type),))

    def key_expression(self, message: Message, contract: str) -> Expr:
        """The restricted form of a key that early compilers wrote."""
        if message.HasField("record"):
            record = message.record
            pairs = [
                (self._names.label(f, "field"), self.key_expression(f.expr, contract)) for f in record.fields
            ]
            fields = distinct(pairs, "field")
            return self._data_form("rec_con", record, fields.values(), fields)
        if not message.HasField("projections"):
            raise Refusal("a key without an expression")
        if len(message.projections.projections) > limits.NESTING:
            raise Refusal(f"a key nests deeper than the limit of {limits.NESTING}")
        key: Expr = Var(contract)
        for projection in message.projections.projections:
            key = self._projection(projection, key)
        return key


_DECODERS: dict[str, Callable[[ExprDecoder, Message], Expr]] = {
    "var_str": lambda _, name: Var(checked("identifier", name)),
    "var_interned_str": lambda self, index: Var(self._names.identifier(index)),
    "val": lambda self, name: Val(self._names.value_name(name)),
    "builtin": lambda self, number: _builtin(features.member(self._lf, "BuiltinFunction", number)),
    "builtin_con": lambda self, number: _CONSTANTS[features.member(self._lf, "BuiltinCon", number)],
    "builtin_lit": ExprDecoder._literal,
    "rec_con": ExprDecoder._rec_con,
    "rec_proj": ExprDecoder._rec_proj,
    "rec_upd": ExprDecoder._rec_upd,
    "variant_con": ExprDecoder._variant_con,
    "struct_con": ExprDecoder._struct_con,
    "app": ExprDecoder._app,
    "ty_app": ExprDecoder._ty_app,
    "abs": ExprDecoder._abs,
    "ty_abs": ExprDecoder._ty_abs,
    "case": ExprDecoder._case,
    "let": ExprDecoder._let,
    "cons": ExprDecoder._cons,
    "type_rep": lambda self, message: Form("type_rep", types=(self._types.forest.node(message),)),
    "call_interface": ExprDecoder._call_interface,
    "scenario": lambda _, __: Form("scenario"),
    "update": ExprDecoder._sum,
    "block": ExprDecoder._block,
    "exercise_interface": ExprDecoder._exercise_interface,
    "fetch_by_key": ExprDecoder._fetch_by_key,
    "ledger_time_lt": lambda self, time: Form("ledger_time_lt", (self.forest.node(time),)),
    "try_catch": ExprDecoder._try_catch,
}
