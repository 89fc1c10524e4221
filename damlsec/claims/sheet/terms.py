"""Expressions as the sheet reads them: compared by value, and with numbers as people write them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from damlsec.claims.paths import Path
from damlsec.claims.specs import types
from damlsec.claims.specs.core import WRAPPERS, Core, is_library
from damlsec.lf.syntax import Name, Type
from damlsec.lf.world import World

_CALLERS = frozenset(("arg", "picked", "controllers", "open", "created", "consumed"))
_STEPS = ("field", "content", "payload")
_ARITHMETIC = ("units", "add", "subtract", "multiply", "quotient", "truncated", "total")


@dataclass(frozen=True, slots=True)
class Expr:
    """The operations are those of a core, and a few more.

    `self` is the id of the contract that a line is about, and `picked` that of one that the caller picks.
    `item` is an item of the list that is its operand. `open` is a field that an effect leaves open.
    """

    op: str
    data: Any = None
    args: tuple[Expr, ...] = ()
    type: Type = field(default=types.UNIT, compare=False)
    ops: frozenset[str] = field(init=False, compare=False)
    size: int = field(init=False, compare=False)
    _hash: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "ops", frozenset([self.op]).union(*[each.ops for each in self.args]))
        object.__setattr__(self, "size", 1 + sum([each.size for each in self.args]))
        object.__setattr__(self, "_hash", hash((self.op, self.data, self.args)))

    def __hash__(self) -> int:
        return self._hash

    @property
    def is_free(self) -> bool:
        """Whether the caller has a say in its value."""
        return not _CALLERS.isdisjoint(self.ops)

    @property
    def place(self) -> tuple[Expr, Path]:
        """What this is a field of, and which field. An Optional is opened without a word."""
        root, labels = self, list[str]()
        while root.op in _STEPS:
            if root.op == "field" or root.data != "Some":
                labels.insert(0, root.data)
            root = root.args[0]
        return root, tuple(labels)

    def walk(self) -> Iterator[Expr]:
        pending = [self]
        while pending:
            yield (term := pending.pop())
            pending += reversed(term.args)


SELF, NOW, TRUE = Expr("self"), Expr("now"), Expr("constant", True)


def slot(template: Name, id_: Expr, path: Path, type_: Type) -> Expr:
    """A field of a stored contract."""
    term = Expr("stored", template, (id_,))
    for label in path:
        term = Expr("field", label, (term,))
    return replace(term, type=type_)


def negated(term: Expr) -> Expr:
    return term.args[0] if term.op == "not" else Expr("not", None, (term,), types.BOOL)


def conjuncts(term: Expr) -> list[Expr]:
    if term.op == "and":
        return [part for each in term.args for part in conjuncts(each)]
    return [] if term == TRUE else [term]


def members(term: Expr) -> list[Expr]:
    """The single parties, and the collections of them, that a list of parties is made of."""
    if term.op == "append":
        return [part for each in term.args for part in members(each)]
    return list(term.args) if term.op == "list" else [term]


def sifted(items: Expr) -> Expr | None:
    """If a list just keeps some items of another: the variable for those, which only the test mentions."""
    if items.op != "flat":
        return None
    inner, body = items.args
    return inner if body.op == "when" and body.args[1] == Expr("list", None, (inner,)) else None


def source_of(item: Expr) -> tuple[Expr, list[Expr]]:
    """The list that an item first comes from, and the tests that it has passed on the way."""
    if (inner := sifted(item.args[0])) is None:
        return item.args[0], []
    source, tests = source_of(inner)
    return source, [_put(each, inner, item) for each in (*tests, *conjuncts(item.args[0].args[1].args[0]))]


def _put(term: Expr, old: Expr, new: Expr) -> Expr:
    return new if term == old else replace(term, args=tuple([_put(each, old, new) for each in term.args]))


def rewritten(term: Expr, rules: Mapping[Expr, Expr]) -> Expr:
    """Operands first. No rule may lead back to its own left side."""
    if not rules:
        return term
    args = tuple([rewritten(each, rules) for each in term.args])
    term = term if args == term.args else Expr(term.op, term.data, args, term.type)
    return rewritten(rules[term], rules) if term in rules else term


def item_of(items: Expr, variables: Mapping[int, Expr]) -> Expr:
    """The items of loops over one list, one inside the other, are numbered apart."""
    bound = [each.args[1] if each.op == "numbered item" else each for each in variables.values()]
    outer = sum(each.op == "item" and each.args == (items,) for each in bound)
    return Expr("item", outer, (items,))


def _members(items: Expr) -> Expr:
    """Where repeats make no difference, a set reads as the list that it is made of."""
    return items.args[0] if items.op == "set" else items


def _only_unwraps(core: Core) -> bool:
    """Any other field, and the keys of a map, are only a part of their operand."""
    if core.op == "keys":
        return types.head(core.operands[0].type) == "SET"
    is_bare = core.type == types.DURATION or types.head(core.type) == "SET"
    if core.op == "field" and is_bare:
        return any(is_library(core.operands[0].type, each) for each in WRAPPERS)
    return core.op == "optional items"


def _times(term: Expr, exponent: int) -> Expr:
    factor = Fraction(10) ** exponent
    if term.op == "number":
        return Expr("number", term.data * factor)
    return Expr("multiply", None, (term, Expr("number", factor))) if exponent else term


def _shift(core: Core) -> int:
    """The k of a product whose second factor is the bare constant 10^k, and otherwise 0."""
    if core.op != "multiply" or core.operands[1].op != "constant":
        return 0
    digits = str(core.operands[1].data)
    return len(digits) - 1 if digits.rstrip("0") == "1" else 0


def _places(core: Core) -> int:
    """The decimal places that an integer is likely to stand for. Any answer gives a true phrase."""
    if core.op == "units":
        return types.scale_of(core.operands[0].type) or 0
    return _places(core.operands[0]) + _shift(core) if _shift(core) else 0


@dataclass(frozen=True)
class Reading:
    """Turns cores into terms. `variables` go by level."""

    world: World
    variables: Mapping[int, Expr]
    _terms: dict[Core, Expr] = field(default_factory=dict, init=False)
    """A definition's operand is one core wherever it is used. As one term too, it is quick to compare."""

    def bound(self, level: int, items: Expr) -> tuple[Expr, Reading]:
        outer = {n: each for n, each in self.variables.items() if n < level}
        if items.op == "indexed":
            item = item_of(items.args[0], outer)
            pair = Expr("numbered item", None, (Expr("position", None, (item,), types.INT), item))
            return item, Reading(self.world, {**outer, level: pair})
        item = item_of(items, outer)
        return item, Reading(self.world, {**outer, level: item})

    def term(self, core: Core) -> Expr:
        if core not in self._terms:
            self._terms[core] = replace(self._untyped(core), type=core.type)
        return self._terms[core]

    def _untyped(self, core: Core) -> Expr:
        if core.op == "numeric":
            return self._scaled(core.operands[0], core.data)
        if core.type == types.INT and (core.op in _ARITHMETIC or core.op == "constant"):
            return self._scaled(core, 0)
        match core.op:
            case "variable":
                return self.variables[core.data]
            case "this":
                is_plain = core.data.templates and not (core.data.interface or core.data.bindings)
                newest = self.world.versions(core.data.templates[-1])[-1] if is_plain else None
                return Expr("contract", newest, (SELF,))
            case "arg" | "now" | "controllers" | "result":
                return Expr(core.op)
            case "any" | "flat":
                item, inner = self.bound(core.data, self.term(core.operands[0]))
                return Expr(core.op, None, (item, inner.term(core.operands[1])))
            case "fold":
                source, start, step = core.operands
                item, inner = self.bound(core.data, self.term(source))
                so_far = Expr("so far", core.data, (), core.type)
                inner = Reading(self.world, {**inner.variables, core.data + 1: so_far})
                return Expr(core.op, None, (item, so_far, self.term(start), inner.term(step)))
            case "view":
                return Expr(core.op, core.data.interface, (self.term(core.operands[0]),))
            case "new id":
                return Expr(core.op, core.data, tuple([self.term(each) for each in core.operands[1:]]))
        return self._operation(core, tuple([self.term(each) for each in core.operands]))

    def _operation(self, core: Core, args: tuple[Expr, ...]) -> Expr:
        """A set and an Optional stand for their members, and a span of time for its length."""
        if core.op == "field" and args[0].op == "numbered item":
            position, item = args[0].args
            return item if core.data == "_2" else position
        if core.op == "field" and args[0].op == "contract":
            template, (id_,) = args[0].data, args[0].args
            if core.data == "fields":
                return Expr("stored" if template else "view", template, (id_,))
            return id_ if core.data == "id" else Expr("parties", core.data, (id_,))
        if core.op in ("subset", "same members", "null"):
            args = tuple([_members(each) for each in args])
        if _only_unwraps(core):
            return args[0]
        if core.op == "not":
            return negated(args[0])
        return Expr(core.op, None if core.op in ("entries", "keys") else core.data, args)

    def _scaled(self, core: Core, places: int) -> Expr:
        """An integer, divided by ten to the `places`."""
        if core.op == "constant":
            return _times(Expr("number", Fraction(core.data)), -places)
        if core.op not in _ARITHMETIC or core.type != types.INT:
            return _times(self.term(core), -places)
        first, last = core.operands[0], core.operands[-1]
        if core.op == "units":
            return _times(self.term(first), _places(core) - places)
        if core.op == "total":
            own = types.scale_of(types.args(first.type)[0]) or 0
            return _times(Expr("total", None, (self.term(first),)), own - places)
        if 0 < _shift(core) <= places:
            return self._scaled(first, places - _shift(core))
        if core.op == "multiply":
            own = _places(first)
            return Expr(core.op, None, (self._scaled(first, own), self._scaled(last, places - own)))
        if core.op in ("quotient", "truncated"):
            own = _places(last)
            return Expr(core.op, places, (self._scaled(first, own + places), self._scaled(last, own)))
        return Expr(core.op, None, (self._scaled(first, places), self._scaled(last, places)))
