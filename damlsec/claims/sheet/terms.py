"""Expressions as the sheet reads them: compared by value, and with numbers as people write them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from damlsec.claims.paths import Path
from damlsec.claims.specs import types
from damlsec.claims.specs.core import Core
from damlsec.lf.syntax import Name, Type
from damlsec.lf.world import World

_CALLERS = frozenset(("arg", "picked", "controllers", "open"))
_STEPS = ("field", "content", "payload")
_ARITHMETIC = ("units", "add", "subtract", "multiply", "quotient", "truncated", "total")


@dataclass(frozen=True)
class Term:
    """The operations are those of a core, and a few more.

    `self` is the id of the contract that a line is about, and `picked` that of one that the caller picks.
    `item` is an item of the list that is its operand. `open` is a field that an effect leaves open.
    """

    op: str
    data: Any = None
    args: tuple[Term, ...] = ()
    type: Type = field(default=types.UNIT, compare=False)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.op, self.data, self.args))

    @cached_property
    def ops(self) -> frozenset[str]:
        return frozenset([self.op]).union(*[each.ops for each in self.args])

    @cached_property
    def size(self) -> int:
        return 1 + sum([each.size for each in self.args])

    @property
    def is_free(self) -> bool:
        """Whether the caller has a say in its value."""
        return not _CALLERS.isdisjoint(self.ops)

    @property
    def place(self) -> tuple[Term, Path]:
        """What this is a field of, and which field. An Optional is opened without a word."""
        root, labels = self, list[str]()
        while root.op in _STEPS:
            if root.op == "field" or root.data != "Some":
                labels.insert(0, root.data)
            root = root.args[0]
        return root, tuple(labels)

    def walk(self) -> Iterator[Term]:
        pending = [self]
        while pending:
            yield (term := pending.pop())
            pending += reversed(term.args)


SELF, NOW, TRUE = Term("self"), Term("now"), Term("constant", True)


def slot(template: Name, id_: Term, path: Path, type_: Type) -> Term:
    """A field of a stored contract."""
    term = Term("stored", template, (id_,))
    for label in path:
        term = Term("field", label, (term,))
    return replace(term, type=type_)


def negated(term: Term) -> Term:
    return term.args[0] if term.op == "not" else Term("not", None, (term,), types.BOOL)


def conjuncts(term: Term) -> list[Term]:
    if term.op == "and":
        return [part for each in term.args for part in conjuncts(each)]
    return [] if term == TRUE else [term]


def members(term: Term) -> list[Term]:
    """The single parties, and the collections of them, that a list of parties is made of."""
    if term.op == "append":
        return [part for each in term.args for part in members(each)]
    return list(term.args) if term.op == "list" else [term]


def rewritten(term: Term, rules: Mapping[Term, Term]) -> Term:
    """Operands first. No rule may lead back to its own left side."""
    args = tuple([rewritten(each, rules) for each in term.args])
    term = term if args == term.args else replace(term, args=args)
    return rewritten(rules[term], rules) if term in rules else term


def item_of(items: Term, variables: Mapping[int, Term]) -> Term:
    """The items of loops over one list, one inside the other, are numbered apart."""
    outer = sum(each.op == "item" and each.args == (items,) for each in variables.values())
    return Term("item", outer, (items,))


def _times(term: Term, exponent: int) -> Term:
    factor = Fraction(10) ** exponent
    if term.op == "number":
        return Term("number", term.data * factor)
    return Term("multiply", None, (term, Term("number", factor))) if exponent else term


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
    variables: Mapping[int, Term]

    def bound(self, level: int, items: Term) -> tuple[Term, Reading]:
        outer = {n: each for n, each in self.variables.items() if n < level}
        item = item_of(items, outer)
        return item, Reading(self.world, {**outer, level: item})

    def term(self, core: Core) -> Term:
        return replace(self._untyped(core), type=core.type)

    def _untyped(self, core: Core) -> Term:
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
                return Term("contract", newest, (SELF,))
            case "arg" | "now" | "controllers":
                return Term(core.op)
            case "any" | "flat":
                item, inner = self.bound(core.data, self.term(core.operands[0]))
                return Term(core.op, None, (item, inner.term(core.operands[1])))
        return self._operation(core, tuple([self.term(each) for each in core.operands]))

    def _operation(self, core: Core, args: tuple[Term, ...]) -> Term:
        """A set and an Optional stand for their members, and a span of time for its length."""
        if core.op == "field" and args[0].op == "contract":
            template, (id_,) = args[0].data, args[0].args
            if core.data == "fields":
                return Term("stored" if template else "view", template, (id_,))
            return id_ if core.data == "id" else Term("parties", core.data, (id_,))
        is_unwrapped = core.op == "field" and (core.type == types.DURATION or types.head(core.type) == "SET")
        if is_unwrapped or core.op in ("optional items", "keys", "set"):
            return args[0]
        if core.op == "not":
            return negated(args[0])
        return Term(core.op, None if core.op == "entries" else core.data, args)

    def _scaled(self, core: Core, places: int) -> Term:
        """An integer, divided by ten to the `places`."""
        if core.op == "constant":
            return _times(Term("number", Fraction(core.data)), -places)
        if core.op not in _ARITHMETIC or core.type != types.INT:
            return _times(self.term(core), -places)
        first, last = core.operands[0], core.operands[-1]
        if core.op == "units":
            return _times(self.term(first), _places(core) - places)
        if core.op == "total":
            own = types.scale_of(types.args(first.type)[0]) or 0
            return _times(Term("total", None, (self.term(first),)), own - places)
        if 0 < _shift(core) <= places:
            return self._scaled(first, places - _shift(core))
        if core.op == "multiply":
            own = _places(first)
            return Term(core.op, None, (self._scaled(first, own), self._scaled(last, places - own)))
        if core.op in ("quotient", "truncated"):
            own = _places(last)
            return Term(core.op, places, (self._scaled(first, own + places), self._scaled(last, own)))
        return Term(core.op, None, (self._scaled(first, places), self._scaled(last, places)))
