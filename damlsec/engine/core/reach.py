"""What a piece of code can reach, read from its syntax alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from damlsec.lf.syntax import (
    App,
    Block,
    Builtin,
    Case,
    Expr,
    Form,
    Lambda,
    Let,
    Located,
    Name,
    TypeApp,
    TypeLambda,
    Val,
)
from damlsec.lf.world import World

RUNS_UNSEEN_CODE = (
    *("call_interface", "view_interface", "signatory_interface", "observer_interface"),
    *("ANY_EXCEPTION_MESSAGE", "scenario"),
)
_OPENS_A_BOX = ("from_any", "from_any_exception")


def children(expr: Expr) -> Iterable[Expr]:
    if isinstance(expr, Located | TypeApp | Lambda | TypeLambda):
        return (expr.body,)
    if isinstance(expr, App):
        return expr.function, *expr.args
    if isinstance(expr, Form):
        return expr.args
    if isinstance(expr, Let | Block):
        return *[binding.bound for binding in expr.bindings], expr.body
    if isinstance(expr, Case):
        return expr.scrutinee, *[alternative.body for alternative in expr.alternatives]
    return ()


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """Each node once, however often it is shared."""
    seen, stack = {expr}, [expr]
    while stack:
        yield (node := stack.pop())
        for child in children(node):
            if child not in seen:
                seen.add(child)
                stack.append(child)


@dataclass(frozen=True, slots=True)
class Mentions:
    """`operations` holds the names of builtins and the kinds of forms."""

    values: frozenset[Name]
    operations: frozenset[str]


def mentions(expr: Expr) -> Mentions:
    values, operations = set(), set()
    for node in subexpressions(expr):
        if isinstance(node, Val):
            values.add(node.name)
        elif isinstance(node, Builtin | Form):
            operations.add(node.name if isinstance(node, Builtin) else node.kind)
    return Mentions(frozenset(values), frozenset(operations))


def _opened(node: Expr) -> Iterable[Name]:
    """The data types whose values a node takes apart."""
    if isinstance(node, Case):
        return [arm.data_type for arm in node.alternatives if arm.data_type]
    return node.refs if isinstance(node, Form) and node.kind == "rec_proj" else ()


class Reach:
    def __init__(self, world: World) -> None:
        self._world = world
        self._direct: dict[Name, Mentions] = {}
        self._closed: dict[Name, Mentions] = {}
        self._operations: dict[Expr, frozenset[str]] = {}

    def direct(self, name: Name) -> Mentions:
        if name not in self._direct:
            self._direct[name] = mentions(self._world.value(name).body)
        return self._direct[name]

    def of(self, name: Name) -> Mentions:
        """What a top-level value mentions, and what those mention, and so on."""
        if name not in self._closed:
            values, operations = set[Name](), set[str]()
            stack = [name]
            while stack:
                current = stack.pop()
                finished = self._closed.get(current)
                found = finished or self.direct(current)
                stack.extend(() if finished else found.values - values)
                values |= found.values
                operations |= found.operations
            self._closed[name] = Mentions(frozenset(values), frozenset(operations))
        return self._closed[name]

    def operations(self, expr: Expr) -> frozenset[str]:
        """The builtins and forms that an expression can reach."""
        if expr not in self._operations:
            found = mentions(expr)
            self._operations[expr] = found.operations.union(*[self.of(v).operations for v in found.values])
        return self._operations[expr]

    def leads_to(self, expr: Expr, owner: Name, inner: Expr) -> bool:
        """Whether running an expression may run `inner`, a part of the top-level value `owner`."""
        values = mentions(expr).values
        is_named = owner in values or any(owner in self.of(value).values for value in values)
        return is_named or inner in subexpressions(expr)

    def is_recursive(self, name: Name) -> bool:
        return name in self.direct(name).values or name in self.of(name).values

    def may_loop(self, function: Expr | None) -> bool:
        """Code loops only by naming itself, by running unseen code, or by taking a function from a value."""
        if function is None:  # Code that is not known.
            return True
        direct = mentions(function).values
        names = direct.union(*[self.of(name).values for name in direct])
        if any(map(self.is_recursive, names)):
            return True
        if not self.operations(function).isdisjoint(RUNS_UNSEEN_CODE + _OPENS_A_BOX):
            return True
        bodies = (function, *[self._world.value(name).body for name in names])
        opened = [name for body in bodies for node in subexpressions(body) for name in _opened(node)]
        return not all(self._world.data_type(name).serializable for name in opened)
