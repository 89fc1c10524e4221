"""The built-in functions that go by the order of a list: positions, ranges and folds."""

from __future__ import annotations

from dataclasses import replace

from damlsec.claims.specs import coercion, types
from damlsec.claims.specs.calls import Call, defines
from damlsec.claims.specs.coercion import Use
from damlsec.claims.specs.core import STORED_VIEW, Core, constant, field, make
from damlsec.claims.specs.types import INT, args, describe, head
from damlsec.lf.syntax import TCon, TStruct, Type
from spec_lang.syntax import Node

_SCALARS = ("BOOL", "INT64", "NUMERIC", "TEXT", "PARTY", "TIMESTAMP", "DATE", "DURATION", "CONTRACT_ID")


@defines("range", arity=(1, 2))
def _range(call: Call, *operands: Node) -> Core:
    ends = [constant(INT, 0), *[call.e.typed(each, call.scope, INT) for each in operands]]
    return make("range", types.list_of(INT), *ends[-2:])


@defines("indexed")
def _indexed(call: Call, operand: Node) -> Core:
    items = call.items(operand, Use.ORDER)
    return make("indexed", types.list_of(types.struct(_1=INT, _2=args(items.type)[0])), items)


@defines("reverse")
def _reverse(call: Call, operand: Node) -> Core:
    items = call.items(operand, Use.ORDER)
    return make("reverse", items.type, items)


@defines("first", "last")
def _end(call: Call, operand: Node) -> Core:
    items = call.items(operand, Use.ORDER)
    return make(call.name, types.optional(args(items.type)[0]), items)


@defines("item", arity=(2,))
def _item(call: Call, operand: Node, position: Node) -> Core:
    items = call.items(operand, Use.ORDER)
    if types.holds_contract(type_ := args(items.type)[0]):
        raise operand.error("contracts have no positions; use first(...), last(...) or indexed(...)")
    return make("item at", type_, items, call.e.typed(position, call.scope, INT))


def _is_tuple(type_: Type) -> bool:
    return isinstance(type_, TStruct) and all(f"_{n + 1}" == each[0] for n, each in enumerate(type_.fields))


def _is_carried(call: Call, type_: Type) -> bool:
    """Whether a fold can carry it: a scalar, or a tuple of such."""
    if _is_tuple(type_):
        return all(_is_carried(call, each) for each in args(type_))
    is_enum = isinstance(type_, TCon) and call.e.names.world.data_type(type_.name).kind == "enum"
    return is_enum or head(type_) in _SCALARS


def _wider(a: Type, b: Type) -> Type:
    """The first type, with as many decimal places as the second wherever that has more."""
    if isinstance(a, TStruct) and isinstance(b, TStruct) and len(a.fields) == len(b.fields):
        pairs = zip(a.fields, args(b), strict=True)
        return TStruct(tuple([(label, _wider(own, other)) for (label, own), other in pairs]))
    own, other = types.scale_of(a), types.scale_of(b)
    if own is not None and head(b) == "NUMERIC":
        return types.numeric(max(own, other or 0))
    return types.join(a, b) or a


def _fitted(core: Core, wanted: Type, node: Node) -> Core:
    if _is_tuple(wanted) and _is_tuple(core.type) and len(args(wanted)) == len(args(core.type)):
        fields = [field(core, f"_{n + 1}", type_) for n, type_ in enumerate(args(core.type))]
        pairs = zip(core.operands if core.op == "tuple" else fields, args(wanted), strict=True)
        return make("tuple", wanted, *[_fitted(part, type_, node) for part, type_ in pairs])
    if (fitted := coercion.fit(core, wanted)) is None or fitted.type != wanted:
        raise node.error(f"the fold carries {describe(wanted)}, not {describe(core.type)}; round a product")
    return fitted


@defines("fold")
def _fold(call: Call, operand: Node) -> Core:
    """The item is the next variable, and the value so far the one after it."""
    if operand.kind != "folding" or len(operand.parts[1].parts) != 1:
        raise operand.error("write fold(STEP for x in xs from v = START)")
    e, (step, sources, pattern, start) = call.e, operand.parts
    item_pattern, collection = sources.parts[0].parts
    source, initial = call.items(collection, Use.ORDER), call.value(start)
    if not _is_carried(call, initial.type):
        raise start.error(f"a fold carries scalars, or a tuple of them, not {describe(initial.type)}")
    item, inner = e.variable(source, item_pattern, call.scope)

    def next_value(type_: Type) -> Core:
        so_far = replace(make("variable", type_, data=inner.level), is_carried=True)
        (tests, bound), (others, carried) = e.match(item_pattern, item), e.match(pattern, so_far)
        if tests or others:
            raise operand.error("a fold skips nothing, so its patterns cannot name a constructor")
        scope = replace(inner, level=inner.level + 1).bind(bound | carried)
        return coercion.unwrapped(e.names, e.expression(step, scope))

    type_ = _wider(initial.type, next_value(initial.type).type)
    body = _fitted(next_value(type_), type_, step)
    if STORED_VIEW in body.reads:
        raise step.error("the step of a fold cannot use active(...); fold over a list of what it gives")
    return make("fold", type_, source, _fitted(initial, type_, start), body, data=call.scope.level)
