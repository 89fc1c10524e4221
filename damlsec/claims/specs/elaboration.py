"""Checking an expression's types, and resolving it to a core."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from damlsec.claims.specs import coercion, core, following, types
from damlsec.claims.specs.coercion import Use
from damlsec.claims.specs.core import Core, conjunction, constant, make, negation
from damlsec.claims.specs.named_ids import NamedIds
from damlsec.claims.specs.names import Names
from damlsec.claims.specs.places import label_in
from damlsec.claims.specs.types import BOOL, HOLE, INT, TEXT, args, describe, head
from damlsec.engine.commands.codec import Codec
from damlsec.errors import BadInput
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import TCon, TStruct, Type
from spec_lang.syntax import Node

MAX_SIZE = 20_000
MAX_DEPTH = 400
MAX_BINDERS = 8
MAX_DIGITS = 80
MAX_STEPS = 300_000
_QUOTED = (types.PARTY, types.TIME, types.DATE)
_LITERALS = ("name", "construct", "string", "list", "record")


@dataclass(frozen=True, slots=True)
class Scope:
    """`level` counts the enclosing binders. `missing` says why a word is not in scope here.

    In a policy's lines an expression `follows` a contract id to the stored contract's fields. An invariant
    `sees_ledger`, and no run. It and a rule can read `all(T)`. A route can read what it has made.
    """

    variables: Mapping[str, Core]
    missing: Mapping[str, str] = field(default_factory=dict)
    level: int = 0
    calls: tuple[str, ...] = ()
    outermost: Mapping[str, Core] | None = None
    follows: bool = False
    sees_ledger: bool = False
    is_rule: bool = False
    is_route: bool = False
    ambiguous: frozenset[str] = frozenset()
    """Words that name a field as well as a definition or a parameter."""
    floor: int = 0
    """The levels below this are not those of quantifiers."""
    ids: NamedIds | None = None
    """In a power, where the ids that it follows are noted."""

    def bind(self, variables: Mapping[str, Core]) -> Scope:
        return replace(self, variables={**self.variables, **variables}, outermost=self.given)

    @property
    def is_power(self) -> bool:
        return self.follows and "controllers" in self.given

    @property
    def given(self) -> Mapping[str, Core]:
        """What the run provides, which is all that a definition sees besides its operands."""
        return self.variables if self.outermost is None else self.outermost


Function = Callable[["Elaborator", Node, Sequence[Node], Scope, Type | None], Core]


class Elaborator:
    """Turns the syntax of expressions into cores. One serves all the specs of a policy."""

    def __init__(self, names: Names, functions: Mapping[str, Function]) -> None:
        self.names, self.functions = names, functions
        self.definitions: dict[str, Node] = {}
        self.effects: dict[str, Node] = {}
        self.params: dict[str, Callable[[], Core]] = {}
        self._steps = 0

    def expression(self, node: Node, scope: Scope, hint: Type | None = None) -> Core:
        """`hint` only tells what a constructor or a quoted literal stands for."""
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise node.error(f"the specs expand to more than {MAX_STEPS:,} expressions")
        result = _FORMS[node.kind](self, node, scope, hint)
        if result.size > MAX_SIZE or result.depth > MAX_DEPTH:
            raise node.error("this is too large once its definitions are expanded")
        return result

    def typed(self, node: Node, scope: Scope, wanted: Type) -> Core:
        found = self.expression(node, scope, wanted)
        fitted = coercion.fit(found, wanted) or coercion.fit(coercion.unwrapped(self.names, found), wanted)
        if fitted is None:
            lossy = head(wanted) == head(found.type) == "NUMERIC"
            advice = "; use round(...)" if lossy else ""
            raise node.error(f"{describe(wanted)} is needed here, not {describe(found.type)}{advice}")
        return fitted

    def condition(self, node: Node, scope: Scope) -> Core:
        return self.typed(node, scope, BOOL)

    def value(self, node: Node, scope: Scope) -> Core:
        return coercion.unwrapped(self.names, self.expression(node, scope))

    def several(self, nodes: Sequence[Node], scopes: Sequence[Scope], hint: Type | None) -> list[Core]:
        """Expressions of one type. Literals are read last, so that the others can tell them the type."""
        found: dict[int, Core] = {}
        for place in sorted(range(len(nodes)), key=lambda place: nodes[place].kind in _LITERALS):
            found[place] = self.expression(nodes[place], scopes[place], hint)
            hint = hint or found[place].type
        return [found[place] for place in range(len(nodes))]

    def items(self, node: Node, scope: Scope, use: Use, hint: Type | None = None) -> Core:
        while node.kind == "enclosed":
            node = node.parts[0]
        if node.kind == "comprehension":
            return self.comprehension(node, scope, use)
        return coercion.items(self.names, self.expression(node, scope, hint), node, use)

    # Binders

    def variable(self, source: Core, node: Node, scope: Scope) -> tuple[Core, Scope]:
        """A variable for the items of a list, and its scope. It has the list's size for MAX_SIZE."""
        if scope.level - scope.floor >= MAX_BINDERS:
            raise node.error(f"quantifiers nest more than {MAX_BINDERS} deep")
        item = replace(
            make("variable", args(source.type)[0], data=scope.level), size=source.size, source=source
        )
        return item, replace(scope, level=scope.level + 1)

    def over(
        self, op: str, sources: Sequence[Node], scope: Scope, use: Use, body: Callable[[Scope], Core]
    ) -> Core:
        """`op` is `any` of a condition or `flat` of a list. An item that fails its pattern is skipped."""
        if not sources:
            return body(scope)
        pattern, collection = sources[0].parts
        source = self.items(collection, scope, use)
        item, inner = self.variable(source, pattern, scope)
        tests, bound = self.match(pattern, item)
        rest = _only_if(tests, self.over(op, sources[1:], inner.bind(bound), use, body))
        return make(op, rest.type, source, rest, data=scope.level)

    def mapped(self, source: Core, node: Node, scope: Scope, change: Callable[[Core], Core]) -> Core:
        result = change(self.variable(source, node, scope)[0])
        single = make("list", types.list_of(result.type), result)
        return make("flat", single.type, source, single, data=scope.level)

    def comprehension(self, node: Node, scope: Scope, use: Use, hint: Type | None = None) -> Core:
        result, sources, test = node.parts
        wanted = args(hint)[0] if hint and head(hint) == "LIST" else None

        def body(inner: Scope) -> Core:
            item = self.expression(result, inner, wanted)
            item = (wanted and coercion.fit(item, wanted)) or item
            tests = [self.condition(test, inner)] if test else []
            return _only_if(tests, make("list", types.list_of(item.type), item))

        return self.over("flat", sources.parts, scope, use, body)

    def constructors(self, type_: Type) -> dict[str, Type]:
        if head(type_) == "OPTIONAL":
            return {"None": types.UNIT, "Some": args(type_)[0]}
        return coercion.members(self.names, type_, "variant") or coercion.members(self.names, type_, "enum")

    def constructor(self, word: Node, type_: Type) -> tuple[str, Type]:
        known = self.constructors(type_)
        label = label_in(known, word.text, word)
        if label is None:
            raise word.error(f"{describe(type_)} has no constructor {word.text}", map(demangle, known))
        return label, known[label]

    def match(self, pattern: Node, value: Core) -> tuple[list[Core], dict[str, Core]]:
        """The tests that a value must pass, in order, to match a pattern, and the variables that it binds."""
        if pattern.kind == "binder":
            return [], {pattern.text: value}
        if pattern.kind == "constructor":
            label, type_ = self.constructor(pattern.parts[0], value.type)
            inner = pattern.parts[1]
            tests, bound = self.match(inner, make("payload", type_, value, data=label)) if inner else ([], {})
            return [make("is", BOOL, value, data=label), *tests], bound
        known = coercion.members(self.names, value.type)
        if list(known) != [f"_{n + 1}" for n in range(len(pattern.parts))]:
            raise pattern.error(f"{describe(value.type)} is not a tuple of {len(pattern.parts)}")
        found = [
            self.match(part, core.field(value, *member))
            for part, member in zip(pattern.parts, known.items(), strict=True)
        ]
        return [t for tests, _ in found for t in tests], {
            k: v for _, bound in found for k, v in bound.items()
        }

    def expand(self, node: Node, name: Node, operands: Sequence[Node], scope: Scope) -> Core:
        """A definition is checked where it is used, so it serves any type that has its fields."""
        _, params, body = self.definitions[name.text].parts
        return self.expression(body, self.inside(node, name, params, operands, scope))

    def inside(
        self, node: Node, name: Node, params: Node | None, operands: Sequence[Node], scope: Scope
    ) -> Scope:
        """The scope of the body of what `node` calls."""
        words = [word.text for word in params.parts] if params else []
        if len(words) != len(operands):
            raise node.error(f"{name.text} takes {len(words)} operands")
        if name.text in scope.calls or len(scope.calls) >= MAX_DEPTH // 10:
            raise name.error(f"{name.text} is defined in terms of itself, or through too many definitions")
        values = {word: self.expression(each, scope) for word, each in zip(words, operands, strict=True)}
        inner = replace(scope, variables=scope.given, calls=(*scope.calls, name.text))
        return inner.bind(values)


def _only_if(tests: list[Core], body: Core) -> Core:
    if body.type == BOOL:
        return conjunction([*tests, body])
    return make("when", body.type, conjunction(tests), body) if tests else body


Form = Callable[[Elaborator, Node, Scope, Type | None], Core]


def _variable(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    word = node.text
    if word in scope.variables and word != "_":
        return scope.variables[word]
    if word in scope.ambiguous:
        raise node.error(f"{word} is both a field and a name in the spec; write this.{word}, or rename it")
    if word in e.params:
        return e.params[word]()
    if word in e.definitions:
        return e.expand(node, node, (), scope)
    if word in scope.missing:
        raise node.error(scope.missing[word])
    raise node.error(f"{word} is not defined", [*scope.variables, *e.params, *e.definitions])


def _call(e: Elaborator, node: Node, scope: Scope, hint: Type | None) -> Core:
    name, *operands = node.parts
    if name.text in e.definitions:
        if name.text in e.functions:
            e.names.imports.require(name, e.definitions[name.text], "the built-in function")
        return e.expand(node, name, operands, scope)
    if name.text not in e.functions:
        raise name.error(f"there is no function {name.text}", [*e.functions, *e.definitions])
    return e.functions[name.text](e, node, operands, scope, hint)


def _number(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    whole, point, fraction = node.text.replace("_", "").partition(".")
    if len(whole + fraction) > MAX_DIGITS:
        raise node.error(f"this has more than {MAX_DIGITS} digits")
    fraction = fraction.rstrip("0")
    return coercion.number(constant(INT, int(whole + fraction)), len(fraction) if point else None, node)


def _string(e: Elaborator, node: Node, scope: Scope, hint: Type | None) -> Core:
    text = node.parts[0].string
    if hint is None or hint not in _QUOTED:
        return constant(TEXT, text)
    try:
        return constant(hint, Codec(None).read(hint, text))  # type: ignore[arg-type]
    except BadInput:
        raise node.error(f"this is not a valid {describe(hint)}") from None


def _construct(e: Elaborator, node: Node, scope: Scope, hint: Type | None) -> Core:
    word, operand = (*node.parts, None)[:2]
    assert word is not None
    if word.text in ("True", "False") and operand is None:
        return constant(BOOL, word.text == "True")
    if word.text == "None" and operand is None:
        return make("none", types.optional(HOLE))
    if word.text == "Some" and operand is not None:
        item = args(hint)[0] if hint and head(hint) == "OPTIONAL" else None
        value = e.expression(operand, scope, item)
        value = (item and coercion.fit(value, item)) or value
        return make("some", types.optional(value.type), value)
    if not isinstance(hint, TCon):
        raise word.error(f"{word.text} is not a value here", ("True", "False", "None", "Some"))
    label, type_ = e.constructor(word, hint)
    if (operand is None) != (type_ == types.UNIT):
        raise node.error(f"{word.text} {'has no' if operand else 'needs an'} operand; or test with `is`")
    payload = [e.typed(operand, scope, type_)] if operand else []
    return make("construct", hint, *payload, data=(hint.name, tuple(e.constructors(hint)), label))


def _list(e: Elaborator, node: Node, scope: Scope, hint: Type | None) -> Core:
    item = args(hint)[0] if hint and head(hint) == "LIST" else None
    parts = list(filter(None, node.parts))
    found = e.several(parts, [scope] * len(parts), item)
    found = coercion.alike([(item and coercion.fit(each, item)) or each for each in found], node)
    return make("list", types.list_of(found[0].type if found else HOLE), *found)


def _tuple(e: Elaborator, node: Node, scope: Scope, hint: Type | None) -> Core:
    """It is one of Daml's own tuples where its place asks for that."""
    known = coercion.members(e.names, hint) if isinstance(hint, TCon) else {}
    if isinstance(hint, TCon) and list(known) == [f"_{n + 1}" for n in range(len(node.parts))]:
        fields = [e.typed(part, scope, type_) for part, type_ in zip(node.parts, known.values(), strict=True)]
        return make("record", hint, *fields, data=(hint.name, tuple(known)))
    wanted = args(hint) if isinstance(hint, TStruct) and len(hint.fields) == len(node.parts) else ()
    parts = [e.expression(part, scope, type_) for part, type_ in zip_longest(node.parts, wanted)]
    parts = [(type_ and coercion.fit(part, type_)) or part for part, type_ in zip_longest(parts, wanted)]
    return make("tuple", TStruct(tuple([(f"_{n + 1}", part.type) for n, part in enumerate(parts)])), *parts)


def _with(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    def update(record: Core, path: Sequence[Node], value: Node) -> Core:
        if types.is_contract(record.type):
            fields = update(coercion.fields_of(record), path, value)
            return make("update", record.type, record, fields, data="fields")
        old = coercion.project(e.names, record, path[0])
        new = update(old, path[1:], value) if path[1:] else e.typed(value, scope, old.type)
        return make("update", record.type, record, new, data=old.data)

    record = coercion.fields_of(e.expression(node.parts[0], scope))
    for each in node.parts[1:]:
        record = update(record, each.parts[0].parts, each.parts[1])
    return record


def _compare(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    left, relation, right = node.parts
    a, b = e.several((left, right), (scope, scope), None)
    return coercion.compare(e.names, relation.text, a, b, node)


def _member(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    """A contract is in a list by its id, and a key in a map."""
    left, right = node.parts
    value = None if left.kind in _LITERALS else e.expression(left, scope)
    collection = e.value(right, scope) if right.kind != "list" else None
    collection = collection or e.expression(right, scope, types.list_of(value.type) if value else None)
    if head(collection.type) in ("GENMAP", "TEXTMAP"):
        keys = types.list_of((TEXT, *args(collection.type))[-2])
        collection = make("keys", keys, collection, data=Use.MEMBERS.value)
    source = coercion.items(e.names, collection, right, Use.MEMBERS)
    item, _inner = e.variable(source, node, scope)
    value = value or e.expression(left, scope, item.type)
    if types.is_contract(value.type) and types.is_contract(item.type):
        value, item = (core.field(each, "id", types.TEXT) for each in (value, item))
    found = make("any", BOOL, source, coercion.equal(e.names, value, item, node), data=scope.level)
    return found if node.kind == "in" else negation(found)


def _choose(tests: list[Core], results: list[Core], node: Node) -> Core:
    results = coercion.alike(results, node)
    return make(
        "case", results[0].type, *[part for pair in zip(tests, results, strict=True) for part in pair]
    )


def _if(e: Elaborator, node: Node, scope: Scope, hint: Type | None) -> Core:
    tests = [e.condition(node.parts[0], scope), constant(BOOL, True)]
    return _choose(tests, e.several(node.parts[1:], (scope, scope), hint), node)


def _case(e: Elaborator, node: Node, scope: Scope, hint: Type | None) -> Core:
    value, arms = e.expression(node.parts[0], scope), node.parts[1:]
    matches = [e.match(arm.parts[0], value) for arm in arms]
    covered = {tests[0].data for tests, _ in matches if len(tests) == 1 and tests[0].operands[0] is value}
    labels = list(e.constructors(value.type)) or ["_"]
    lacking = [label for label in labels if label not in covered]
    if lacking and all(tests for tests, _ in matches):
        raise node.error(f"this case has no arm for {lacking[0]}")
    results = e.several([arm.parts[1] for arm in arms], [scope.bind(bound) for _, bound in matches], hint)
    return _choose([conjunction(tests) for tests, _ in matches], results, node)


def _quantifier(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    flip = negation if node.kind == "forall" else lambda same: same
    sources, body = node.parts
    return flip(e.over("any", sources.parts, scope, Use.MEMBERS, lambda s: flip(e.condition(body, s))))


def _connective(*signs: bool) -> Form:
    """A conjunction, with each operand and then the result negated where its sign is false."""

    def form(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
        parts = [e.condition(part, scope) for part in node.parts]
        both = conjunction([p if sign else negation(p) for p, sign in zip(parts, signs, strict=False)])
        return both if signs[-1] else negation(both)

    return form


def _sum(sign: int) -> Form:
    return lambda e, node, scope, _: coercion.add(
        e.value(node.parts[0], scope), e.value(node.parts[1], scope), sign, node
    )


def _append(e: Elaborator, node: Node, scope: Scope, hint: Type | None) -> Core:
    operands = e.several(node.parts, (scope, scope), hint)
    if all(each.type == TEXT for each in operands):
        return make("join", TEXT, *operands)
    a, b = coercion.alike([coercion.items(e.names, each, node, Use.ORDER) for each in operands], node)
    return make("append", a.type, a, b)


def _divide(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    raise node.error("division is not exact; multiply the other side, or write round(a / b, 10)")


def _is(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    value = e.expression(node.parts[0], scope)
    if scope.follows and head(value.type) == "CONTRACT_ID":
        if ":" not in node.parts[1].text:
            raise node.parts[1].error("write Module:Template, which cannot be taken for a constructor")
        test = following.is_of(e.names, value, node.parts[1])
        if scope.ids:
            scope.ids.name(value, test.data)
        return test
    return make("is", BOOL, value, data=e.constructor(node.parts[1], value.type)[0])


def _field(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    record, word = e.expression(node.parts[0], scope), node.parts[1]
    if not scope.follows:
        return coercion.project(e.names, record, word)
    if scope.ids and head(record.type) == "CONTRACT_ID":
        scope.ids.follow(record, node.parts[0])
    return following.part_of(e.names, record, word, e.constructors(record.type))


def _as(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    """In a rule its target is in the digest, since `active` goes by that, and its operand keeps its type."""
    declared = following.id_for(e.expression(node.parts[0], scope), node.parts[0])
    id_ = following.cast(e.names, declared, node.parts[1])
    (target,) = args(id_.type)
    assert isinstance(target, TCon)
    if scope.ids:
        scope.ids.name(replace(id_, is_named=False), target.name)
    return id_ if scope.follows else make("cast", id_.type, declared, data=target.name)


def _record(e: Elaborator, node: Node, scope: Scope, hint: Type | None) -> Core:
    """Every field once, of the record type that its place asks for. Where that is a map, `{}` is empty."""
    if hint is not None and head(hint) in ("GENMAP", "TEXTMAP") and not node.parts[0].parts:
        return make("empty map", hint)
    known = coercion.members(e.names, hint) if isinstance(hint, TCon) else {}
    if not isinstance(hint, TCon) or e.names.world.data_type(hint.name).kind != "record":
        raise node.error("no record is expected here")
    given: dict[str, Core] = {}
    for setting in node.parts[0].parts:
        place, value = setting.parts
        label = label_in(known, place.text, place)
        if label is None or label in given or value.kind == "any":
            raise place.error(f"give each field of {describe(hint)} one value", map(demangle, known))
        given[label] = e.typed(value, scope, known[label])
    if lacking := [label for label in known if label not in given]:
        raise node.error(f"this lacks the field {demangle(lacking[0])}")
    return make("record", hint, *[given[label] for label in known], data=(hint.name, tuple(known)))


def _amended(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    raise node.error("only a power's effect can name a contract this way; use `with` to change a record")


def _folding(e: Elaborator, node: Node, scope: Scope, _: Type | None) -> Core:
    raise node.error("`from` stands only in fold(...)")


_FORMS: dict[str, Form] = {
    "folding": _folding,
    "variable": _variable,
    "call": _call,
    "number": _number,
    "string": _string,
    "name": _construct,
    "construct": _construct,
    "list": _list,
    "tuple": _tuple,
    "with": _with,
    "field": _field,
    "as": _as,
    "record": _record,
    "amended": _amended,
    "enclosed": lambda e, node, scope, hint: e.expression(node.parts[0], scope, hint),
    "comprehension": lambda e, node, scope, hint: e.comprehension(node, scope, Use.ORDER, hint),
    "compare": _compare,
    "in": _member,
    "not_in": _member,
    "is": _is,
    "if": _if,
    "case": _case,
    "forall": _quantifier,
    "exists": _quantifier,
    "and": _connective(True, True, True),
    "or": _connective(False, False, False),
    "implies": _connective(True, False, False),
    "not": _connective(True, False),
    "add": _sum(1),
    "subtract": _sum(-1),
    "negate": lambda e, n, scope, _: coercion.multiply(constant(INT, -1), e.value(n.parts[0], scope), n),
    "multiply": lambda e, n, scope, _: coercion.multiply(*[e.value(p, scope) for p in n.parts], n),  # type: ignore[call-arg,arg-type]
    "divide": _divide,
    "append": _append,
}
