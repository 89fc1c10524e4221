"""Substitution of terms for the bound variables in a value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from operator import is_

from certs.terms import Int, Scalar, Substitution, Term
from damlsec.engine.values.data import Erased, Layout, Lazy, Node, Repeat, Segments, Values
from damlsec.lf.syntax import Location, Name

_CLOSED: frozenset[int] = frozenset()
_PLAIN = frozenset((int, bool, str, type(None), Layout, Name, Location))


def parts(node: Node) -> Values:
    return type(node).read_parts(node)


def terms_in(value: object, *, sources: bool = False) -> Iterator[Term]:
    """The outermost ones. A node that occurs twice is visited once.

    A lazy value gives none, or with `sources` those that it is built from, before any rewriting.
    """
    pending, seen = [value], set[Node]()
    while pending:
        if isinstance(part := pending.pop(), Term):
            yield part
        elif type(part) is tuple:
            pending += reversed(part)
        elif isinstance(part, Node) and part not in seen:
            seen.add(part)
            if type(part) is not Lazy:
                pending.append(parts(part))
            elif sources:
                pending.append(part.sources)


def free_variables(value: object) -> frozenset[int]:
    """The numbers of the bound variables that a value mentions, but for the indices of its own repeats."""
    if type(value) is Term:
        return value.vars
    if type(value) is tuple:
        free = _CLOSED
        for item in value:
            inner = item.vars if type(item) is Term else type(item) not in _PLAIN and free_variables(item)
            if inner and inner is not free:
                free = free | inner if free else inner
        return free
    if not isinstance(value, Node):
        return _CLOSED
    known: frozenset[int] | None = getattr(value, "free", None)
    if known is None:
        known = free_variables(parts(value))
        value.free = known = known - value.index.vars if type(value) is Repeat else known
    return known


class Rewriter:
    """One substitution, for any number of values. Repeats are only ever opened at new variables,
    so no replacement mentions the index of a repeat that it goes under."""

    def __init__(self, replacements: Mapping[Term, Scalar]) -> None:
        self._terms = Substitution(replacements)
        self._replacements = replacements
        self._numbers = frozenset(term.data for term in replacements)
        self._done: dict[Node, Node] = {}

    def __call__(self, value: object) -> Erased:
        return self.rewrite(value)

    def rewrite(self, value: object) -> Erased:
        if type(value) is Term:
            return value if self._numbers.isdisjoint(value.vars) else self._terms(value)
        if type(value) is tuple:
            items = tuple([self.rewrite(item) for item in value])
            return value if all(map(is_, items, value)) else items
        if not isinstance(value, Node) or self._numbers.isdisjoint(free_variables(value)):
            return value
        done = self._done.get(value)
        if done is None:
            done = self._done[value] = self._lazily(value) if type(value) is Lazy else self._node(value)
        return done

    def _node(self, node: Node) -> Node:
        return type(node)(*[part if type(part) in _PLAIN else self.rewrite(part) for part in parts(node)])

    def _lazily(self, value: Lazy) -> Lazy:
        if value.as_input is not None:
            make, operands = value.as_input
            return make(self.rewrite(operands))
        entering = tuple([new for old, new in self._replacements.items() if old.data in value.free])
        return value.derived(
            lambda: self.rewrite(value.force()),
            value.free - self._numbers | free_variables(entering),
            (value, *entering),
        )


def opened_at(repeat: Repeat, scratch: Term) -> Segments:
    """`body_at`, remembered."""
    if scratch not in repeat.opened:
        repeat.opened[scratch] = body_at(repeat, scratch)
    return repeat.opened[scratch]


def body_at(repeat: Repeat, position: Int) -> Segments:
    """The items of a repeat at one index."""
    body: Segments = Rewriter({repeat.index: position}).rewrite(repeat.body)
    return body
