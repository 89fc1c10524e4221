"""Infers the types in an expression.

The result still holds unknown types, and `Form`s whose meaning depends on them. `lowering` removes both.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Any

from lark import Token, Tree

from assembler.errors import AssemblyError, at_line
from assembler.inference import BOOL, UNIT, Solver, builtin, function, show, substitute
from assembler.parser import Node, line_of, parse, parts
from assembler.scope import Scope, type_binders
from assembler.signatures import BUILTINS, CONSTANTS, FORMS, SPELLINGS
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
    TCon,
    TForall,
    TStruct,
    TVar,
    Type,
    TypeApp,
    TypeLambda,
    Val,
    Var,
)

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LOCATED = {"application", "operation", "conditional", "case", "try_catch", "construction", "update"}


def branch(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    return Case(condition, (Alternative("true", then), Alternative("false", otherwise)))


@dataclass(frozen=True)
class Context:
    scope: Scope
    solver: Solver
    variables: Mapping[str, Type]

    def bind(self, *variables: tuple[str, Type]) -> Context:
        return replace(self, variables={**self.variables, **dict(variables)})

    def annotated(self, node: Node | None) -> Type:
        return self.solver.unknown() if node is None else self.scope.type(node)

    def inside(self, name: str, type_: Type) -> Type:
        """The `a` for which `type_` is the builtin type `name a`."""
        item = self.solver.unknown()
        self.solver.unify(builtin(name, item), type_)
        return item

    def check(self, node: Node, expected: Type) -> Expr:
        if isinstance(known := self.solver.head(expected), TForall) and node.data != "type_abstraction":
            return TypeLambda(known.binders, self.check(node, known.body))
        with at_line(line_of(node)):
            expr = RULES[node.data](self, node, expected)
        return Located(self.scope.location(node), expr) if node.data in LOCATED else expr

    def infer(self, node: Node) -> tuple[Expr, Type]:
        type_ = self.solver.unknown()
        return self.check(node, type_), type_


# Application


@cache
def _signature(text: str) -> Node:
    return parse(text, "type")


def _instantiate(cx: Context, type_: Type, given: list[Type]) -> tuple[dict[str, Type], Type]:
    """Takes the type arguments from the front of `given`, and leaves the missing ones to inference."""
    type_ = cx.solver.head(type_)
    if not isinstance(type_, TForall):
        return {}, type_
    values = {name: given.pop(0) if given else cx.solver.unknown(is_nat) for name, is_nat in type_.binders}
    return values, substitute(type_.body, values)


def _call(cx: Context, head: Expr, type_: Type, given: list[Type], args: list[Node], expected: Type) -> Expr:
    while isinstance(cx.solver.head(type_), TForall):
        values, type_ = _instantiate(cx, type_, given)
        head = TypeApp(head, tuple(values.values()))
    if given:
        raise AssemblyError("too many type arguments")
    params = [cx.solver.unknown() for _ in args]
    cx.solver.unify(type_, function(*params, expected))
    return App(head, tuple(map(cx.check, args, params))) if args else head


def _saturate(cx: Context, form: Form, types: Sequence[Type], args: list[Node], expected: Type) -> Expr:
    """Applies a form with these operand and result types. Missing operands become parameters."""
    *params, result = types
    missing = tuple((f"$x{index}", type_) for index, type_ in enumerate(params[len(args) :]))
    operands = (*map(cx.check, args, params), *(Var(name) for name, _ in missing))
    expr: Expr = replace(form, args=operands)
    if missing:
        expr, result = Lambda(missing, expr), function(*params[len(args) :], result)
    return _call(cx, expr, result, [], args[len(params) :], expected)


def _member(cx: Context, owner: Type, name: str, type_: Type, line: int | None) -> None:
    def settle(known: Type) -> None:
        members = cx.scope.members(known)
        if name not in members:
            raise AssemblyError(f"{show(known)} has no field {name}")
        cx.solver.unify(members[name], type_)

    cx.solver.once_known(owner, settle, line)


def _relate(cx: Context, form: Form, values: Mapping[str, Type], line: int | None) -> None:
    """Ties a form's key, view and choice types to its template or interface."""
    solver = cx.solver

    def choose(owner: Type, name: str) -> None:
        choices = cx.scope.contract(owner).choices
        if name not in choices:
            raise AssemblyError(f"{show(owner)} has no choice {name}")
        solver.unify(values["c"], choices[name].arg)
        solver.unify(choices[name].result, values["r"])

    def settle(owner: Type) -> None:
        contract = cx.scope.contract(owner)
        for letter, declared in (("k", contract.key), ("v", contract.view)):
            if letter in values:
                if declared is None:
                    raise AssemblyError(f"{form.kind} does not apply to {show(owner)}")
                solver.unify(values[letter], declared)
        if "c" in values and form.labels:
            choose(owner, form.labels[0])
        elif "c" in values:
            solver.once_known(values["c"], lambda arg: choose(owner, choice_name(arg)), line)

    if "m" in values:
        _member(cx, values["i"], form.labels[0], values["m"], line)
    elif values.keys() & {"k", "v", "c"}:
        solver.once_known(form.types[0], settle, line)


def choice_name(arg: Type) -> str:
    """As in Daml, the record that a choice takes has the choice's name."""
    return arg.name.name if isinstance(arg, TCon) else show(arg)


def _form(
    cx: Context, kind: str, given: list[Type], args: list[Node], expected: Type, line: int | None
) -> Expr:
    labels: tuple[str, ...] = ()
    if kind == "call_interface" or (kind.startswith("exercise") and len(args) == 3):
        labels, args = (str(parts(args[0])[0]),), args[1:]
    declared = replace(cx.scope, units=cx.scope.units[-1:]).type(_signature(FORMS[kind]))
    values, type_ = _instantiate(cx, declared, given)
    types = []
    for _ in range(FORMS[kind].count("->")):
        assert isinstance(type_, TBuiltin)
        param, type_ = type_.args
        types.append(param)
    form = Form(kind, labels=labels, types=tuple(values.values()))
    expr = _saturate(cx, form, [*types, type_], args, expected)
    _relate(cx, form, values, line)
    return expr


def _data(cx: Context, kind: str, written: str, given: list[Type]) -> TCon:
    name = cx.scope.require(kind, written)
    return TCon(
        name, tuple(given.pop(0) if given else cx.solver.unknown() for _ in cx.scope.data_type(name).params)
    )


def _constructor(cx: Context, written: str, given: list[Type], args: list[Node], expected: Type) -> Expr:
    data = _data(cx, "constructor", written, given)
    label = written.rpartition(":")[2]
    if cx.scope.data_type(data.name).kind == "enum":
        return _saturate(cx, Form("enum_con", (), (data.name,), (label,)), [data], args, expected)
    form = Form("variant_con", (), (data.name,), (label,), data.args)
    return _saturate(cx, form, [cx.scope.members(data)[label], data], args, expected)


def _apply(cx: Context, head: Node, rest: Sequence[Node], expected: Type) -> Expr:
    if head.data == "constructor":
        rest = [*parts(head)[1:], *rest]
    given = [cx.scope.type(parts(node)[0]) for node in rest if node.data == "type_argument"]
    args = [node for node in rest if node.data != "type_argument"]
    if head.data not in ("variable", "constructor"):
        return _call(cx, *cx.infer(head), given, args, expected)
    written = str(parts(head)[0])
    if written in cx.variables:
        return _call(cx, Var(written), cx.variables[written], given, args, expected)
    if name := cx.scope.find("value", written):
        return _call(cx, Val(name), cx.scope.unit(name).values[name], given, args, expected)
    if written in BUILTINS:
        return _call(
            cx, Builtin(written), cx.scope.type(_signature(BUILTINS[written])), given, args, expected
        )
    if written in CONSTANTS:
        kind, value = CONSTANTS[written]
        return _call(cx, Literal(kind, value), builtin(kind), given, args, expected)
    if (kind := SPELLINGS.get(written, written)) in FORMS:
        return _form(cx, kind, given, args, expected, line_of(head))
    if head.data == "variable":
        raise AssemblyError(f"unknown value {written}")
    return _constructor(cx, written, given, args, expected)


def _operation(cx: Context, node: Node, expected: Type) -> Expr:
    left, operator, right = parts(node)
    return _form(cx, str(operator), [], [left, right], expected, line_of(node))


# Data


def _literal(cx: Context, node: Node, expected: Type) -> Expr:
    token: Token = parts(node)[0]
    if token.type == "NUMERIC":
        scale = cx.solver.unknown(is_nat=True)
        cx.solver.unify(builtin("NUMERIC", scale), expected)
        return Form("numeric", labels=(str(token),), types=(scale,))
    readers: Mapping[str, Callable[[str], Any]] = {
        "INT": int,
        "TEXT": json.loads,
        "DATE": lambda text: (date.fromisoformat(text) - EPOCH.date()).days,
        "TIMESTAMP": lambda text: (datetime.fromisoformat(text) - EPOCH) // timedelta(microseconds=1),
    }
    kind = "INT64" if token.type == "INT" else token.type
    cx.solver.unify(builtin(kind), expected)
    try:
        return Literal(kind, readers[token.type](str(token)))
    except ValueError as error:
        raise AssemblyError(f"bad literal {token}: {error}") from None


def _unit(cx: Context, node: Node, expected: Type) -> Expr:
    cx.solver.unify(UNIT, expected)
    return Literal("UNIT", None)


def _list(cx: Context, node: Node, expected: Type) -> Expr:
    item = cx.inside("LIST", expected)
    items, nil = [cx.check(child, item) for child in parts(node)], Form("nil", types=(item,))
    return Form("cons", (*items, nil), types=(item,)) if items else nil


def _record(cx: Context, record: TCon, values: Sequence[tuple[str, Node]], expected: Type) -> Expr:
    cx.solver.unify(record, expected)
    members, given = cx.scope.members(record), dict(values)
    if sorted(name for name, _ in values) != sorted(members):
        raise AssemblyError(f"{record.name} has the fields {', '.join(members) or '(none)'}")
    fields = tuple(cx.check(given[name], type_) for name, type_ in members.items())
    return Form("rec_con", fields, (record.name,), tuple(members), record.args)


def _named_record(cx: Context, constructor: Node) -> TCon:
    written, *given = parts(constructor)
    return _data(cx, "type", written, [cx.scope.type(parts(node)[0]) for node in given])


def _assignments(nodes: Sequence[Node]) -> list[tuple[str, Node]]:
    return [(str(name), value) for name, value in map(parts, nodes)]


def _construction(cx: Context, node: Node, expected: Type) -> Expr:
    constructor, *fields = parts(node)
    return _record(cx, _named_record(cx, constructor), _assignments(fields), expected)


def _tuple(cx: Context, node: Node, expected: Type) -> Expr:
    fields = [(f"_{index}", item) for index, item in enumerate(parts(node), 1)]
    return _record(cx, cx.scope.tuple_type([cx.solver.unknown() for _ in fields]), fields, expected)


def _struct(cx: Context, node: Node, expected: Type) -> Expr:
    fields = dict(_assignments(parts(node)))
    types = {name: cx.solver.unknown() for name in sorted(fields)}
    cx.solver.unify(TStruct(tuple(types.items())), expected)
    return Form(
        "struct_con", tuple(cx.check(fields[name], types[name]) for name in fields), (), tuple(fields)
    )


def _projection(cx: Context, node: Node, expected: Type) -> Expr:
    owner, field = parts(node)
    expr, type_ = cx.infer(owner)
    _member(cx, type_, field[1:], expected, line_of(node))
    return Form("project", (expr,), labels=(field[1:],), types=(type_,))


def _projector(cx: Context, node: Node, expected: Type) -> Expr:
    constructor, field = parts(node)
    record, result = _named_record(cx, constructor), cx.solver.unknown()
    _member(cx, record, field, result, line_of(node))
    return _saturate(
        cx, Form("project", labels=(str(field),), types=(record,)), [record, result], [], expected
    )


def _update(cx: Context, node: Node, expected: Type) -> Expr:
    owner, *fields = parts(node)
    if node.data == "typed_update":
        cx.solver.unify(_named_record(cx, owner), expected)
        owner, *fields = fields
    expr = cx.check(owner, expected)
    for name, value in _assignments(fields):
        type_ = cx.solver.unknown()
        _member(cx, expected, name, type_, line_of(node))
        expr = Form("assign", (expr, cx.check(value, type_)), labels=(name,), types=(expected,))
    return expr


# Binding and control


def _annotation(cx: Context, node: Node, expected: Type) -> Expr:
    body, type_ = parts(node)[0], cx.scope.type(parts(node)[1])
    cx.solver.unify(type_, expected)
    return cx.check(body, type_)


def _abstraction(cx: Context, node: Node, expected: Type) -> Expr:
    *written, body = parts(node)
    params = tuple(
        (str(name), cx.annotated(type_[0] if type_ else None)) for name, *type_ in map(parts, written)
    )
    result = cx.solver.unknown()
    cx.solver.unify(function(*(type_ for _, type_ in params), result), expected)
    return Lambda(params, cx.bind(*params).check(body, result))


def _type_abstraction(cx: Context, node: Node, expected: Type) -> Expr:
    binders, body = type_binders(parts(node)[0]), parts(node)[1]
    known = cx.solver.head(expected)
    if not isinstance(known, TForall) or len(known.binders) < len(binders):
        raise AssemblyError("a type abstraction needs a declared `forall` type")
    rest = known.binders[len(binders) :]
    renaming = {old.name: TVar(new.name) for old, new in zip(known.binders, binders, strict=False)}
    return TypeLambda(
        binders, cx.check(body, substitute(TForall(rest, known.body) if rest else known.body, renaming))
    )


def _statements(cx: Context, nodes: Sequence[Node], expected: Type) -> Expr:
    first, *rest = nodes
    if not rest:
        if first.data in ("bind", "binding"):
            raise AssemblyError("a block ends in an expression")
        return cx.check(first, expected)
    name, written, bound = parts(first) if first.data in ("bind", "binding") else ("_", None, first)
    type_ = cx.annotated(written)
    is_let = first.data == "binding"
    binding = Binding(str(name), type_, cx.check(bound, type_ if is_let else builtin("UPDATE", type_)))
    body = _statements(cx.bind((name, type_)), rest, expected)
    if is_let:
        return Let((binding,), body)
    return Block((binding, *body.bindings), body.body) if isinstance(body, Block) else Block((binding,), body)


def _block(cx: Context, node: Node, expected: Type) -> Expr:
    cx.inside("UPDATE", expected)
    return _statements(cx, parts(node), expected)


def _conditional(cx: Context, node: Node, expected: Type) -> Expr:
    return branch(*map(cx.check, parts(node), (BOOL, expected, expected)))


def _pattern(cx: Context, pattern: Node, scrutinee: Type) -> tuple[Alternative, list[Type]]:
    """An alternative without its body, and the types of the variables that it binds."""
    spelled = {"cons_pattern": ["Cons"], "nil_pattern": ["Nil"], "unit_pattern": ["Unit"]}
    written, *binders = *spelled.get(pattern.data, []), *map(str, parts(pattern))
    item = cx.solver.unknown()
    items, optional = builtin("LIST", item), builtin("OPTIONAL", item)
    shapes: Mapping[str, list[Type]] = {
        "Unit": [UNIT],
        "True": [BOOL],
        "False": [BOOL],
        "Nil": [items],
        "Cons": [items, item, items],
        "None": [optional],
        "Some": [optional, item],
    }
    alternative = Alternative(written.lower(), Var("_"), tuple(binders))
    if written == "_":
        return replace(alternative, kind="default"), []
    if written in shapes:
        type_, *bound = shapes[written]
    else:
        type_ = data = _data(cx, "constructor", written, [])
        kind, label = cx.scope.data_type(data.name).kind, written.rpartition(":")[2]
        alternative = replace(alternative, kind=kind, data_type=data.name, constructor=label)
        bound = [cx.scope.members(data)[label]] if kind == "variant" else []
    cx.solver.unify(type_, scrutinee)
    if len(bound) != len(binders):
        raise AssemblyError(f"the pattern {written} binds {len(bound)} variables")
    return alternative, bound


def _case(cx: Context, node: Node, expected: Type) -> Expr:
    scrutinee, type_ = cx.infer(parts(node)[0])
    alternatives = []
    for pattern, body in map(parts, parts(node)[1:]):
        alternative, types = _pattern(cx, pattern, type_)
        inner = cx.bind(*zip(alternative.binders, types, strict=True))
        alternatives.append(replace(alternative, body=inner.check(body, expected)))
    return Case(scrutinee, tuple(alternatives))


def _try_catch(cx: Context, node: Node, expected: Type) -> Expr:
    written, body, name, handler = parts(node)
    result = cx.inside("UPDATE", expected)
    cx.solver.unify(cx.annotated(written), result)
    param = (str(name), builtin("ANY_EXCEPTION"))
    catch = Lambda((param,), cx.bind(param).check(handler, builtin("OPTIONAL", expected)))
    return Form("try_catch", (cx.check(body, expected), catch), types=(result,))


def abstraction(params: Sequence[Node], body: Node) -> Node:
    return Tree("abstraction", [*params, body], body.meta) if params else body


RULES: Mapping[str, Callable[[Context, Node, Type], Expr]] = {
    "variable": lambda cx, node, expected: _apply(cx, node, (), expected),
    "constructor": lambda cx, node, expected: _apply(cx, node, (), expected),
    "application": lambda cx, node, expected: _apply(cx, parts(node)[0], parts(node)[1:], expected),
    "operation": _operation,
    "literal": _literal,
    "unit": _unit,
    "list": _list,
    "tuple": _tuple,
    "struct": _struct,
    "construction": _construction,
    "projection": _projection,
    "projector": _projector,
    "update": _update,
    "typed_update": _update,
    "annotation": _annotation,
    "abstraction": _abstraction,
    "type_abstraction": _type_abstraction,
    "let": lambda cx, node, expected: _statements(cx, parts(node), expected),
    "block": _block,
    "conditional": _conditional,
    "case": _case,
    "try_catch": _try_catch,
}
