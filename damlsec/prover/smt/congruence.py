"""Congruence closure that can explain itself and backtrack.

A node is an integer term, a constant, or a Boolean application, which counts as 1 or 0.
A constant is the root of its class, and failing that a text is.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from certs.proofs import Rule
from certs.terms import TEXT, Int, Term
from damlsec.prover.smt.clauses import Clause, Undo, negate

Edge: TypeAlias = tuple[Int, Term | None]  # a neighbour and the literal; None for congruence


def _rigidity(node: Int) -> int:
    return (1 if node.op is TEXT else 0) if isinstance(node, Term) else 2


class Classes:
    def __init__(self, undo: Undo) -> None:
        self.undo = undo
        self.root: dict[Any, Int] = {}
        self.members: dict[Int, list[Int]] = {}
        self.uses: dict[Int, list[Term]] = {}
        self.apart: dict[Int, list[tuple[Int, Int, Term]]] = {}
        self.signatures: dict[tuple[Any, ...], Term] = {}
        self.edges: dict[Int, Edge] = {}
        self.anchors: dict[Int, Term] = {}  # for a root, a member that arithmetic knows
        self.shared: list[tuple[Int, Int]] = []  # equalities that arithmetic has yet to hear of
        self.congruent: list[tuple[Int, Int]] = []

    def _append(self, table: dict[Int, list[Any]], root: Int, item: Any) -> None:
        items = table.setdefault(root, [])
        items.append(item)
        self.undo.append((list.pop, items))

    def add_application(self, application: Term) -> None:
        root = self.root
        for arg in application.args:
            self._append(self.uses, root.get(arg, arg), application)
        self._sign(application)

    def _sign(self, application: Term) -> None:
        args = application.args
        signature = (application.data or application.op, *map(self.root.get, args, args))
        twin = self.signatures.get(signature)
        if twin is None:
            self.signatures[signature] = application
            self.undo.append((self.signatures.pop, signature))
        elif twin is not application:
            self.congruent.append((application, twin))

    def anchor(self, node: Term) -> None:
        """Arithmetic now knows this node, and so must hear what it equals."""
        root = self.root.get(node, node)
        known = self.anchors.get(root) if isinstance(root, Term) else root
        if known is None:
            self.anchors[root] = node
            self.undo.append((self.anchors.pop, root))
        else:
            self.shared.append((node, known))

    def separate(self, a: Int, b: Int, literal: Term) -> Clause | None:
        left, right = self.root.get(a, a), self.root.get(b, b)
        if left == right:
            return self.explain(a, b, negate(literal))
        entry = (a, b, literal)
        self._append(self.apart, left, entry)
        self._append(self.apart, right, entry)
        return None

    def close(self) -> Clause | None:
        while self.congruent:
            conflict = self.merge(*self.congruent.pop(), None)
            if conflict is not None:
                return conflict
        return None

    def merge(self, a: Int, b: Int, literal: Term | None) -> Clause | None:
        root, members = self.root, self.members
        old, new = root.get(a, a), root.get(b, b)
        if old == new:
            return None
        moved, stayed = members.get(old) or [old], members.get(new) or [new]
        old_rigidity, new_rigidity = _rigidity(old), _rigidity(new)
        if (old_rigidity, len(moved)) > (new_rigidity, len(stayed)):
            a, b, old, new, moved, stayed = b, a, new, old, stayed, moved
        self._link(a, (b, literal))
        members[new] = stayed
        uses, apart = self.uses.setdefault(new, []), self.apart.setdefault(new, [])
        self.undo.append((self._split, (a, b, old, new, len(stayed), len(uses), len(apart))))
        for node in moved:
            root[node] = new
        stayed += moved
        if old_rigidity and old_rigidity == new_rigidity:
            return self.explain(old, new, None)
        for entry in self.apart.get(old, ()):
            x, y, distinct = entry
            if root.get(x, x) == root.get(y, y):
                return self.explain(x, y, negate(distinct))
            apart.append(entry)
        for application in self.uses.get(old, ()):
            uses.append(application)
            self._sign(application)
        if old in self.anchors:
            self.anchor(self.anchors[old])
        return None

    def _link(self, node: Int, edge: Edge) -> None:
        """Make the node the root of its tree of explanations, and hang it on the edge."""
        edges = self.edges
        while True:
            previous = edges.get(node)
            edges[node] = edge
            if previous is None:
                return
            node, edge = previous[0], (node, previous[1])

    def _split(self, record: tuple[Int, Int, Int, Int, int, int, int]) -> None:
        a, b, old, new, size, uses, apart = record
        members = self.members[new]
        for node in members[size:]:
            self.root[node] = old
        del members[size:], self.uses[new][uses:], self.apart[new][apart:]
        del self.edges[a if a in self.edges and self.edges[a][0] == b else b]

    def _path(self, a: Int, b: Int) -> list[Int]:
        """The nodes whose edges join a to b."""
        edges, above = self.edges, {a: 0}
        while a in edges:
            a = edges[a][0]
            above[a] = len(above)
        path = []
        while b not in above:
            path.append(b)
            b = edges[b][0]
        return path + list(above)[: above[b]]

    def explain(self, a: Int, b: Int, equality: Term | None) -> Clause:
        """The clause by which two nodes of a class are equal. None stands for a false equality."""
        literals = {} if equality is None else {equality: None}
        operands: list[Int] = [a, b]
        done: dict[Int, bool] = {}  # False while a congruence waits for its operands
        stack = self._path(a, b)
        while stack:
            node: Any = stack.pop()
            other: Any
            other, literal = self.edges[node]
            if literal is None and node not in done:
                done[node] = False
                stack.append(node)
                for x, y in zip(node.args, other.args, strict=True):
                    stack += self._path(x, y)
            elif not done.get(node):
                done[node] = True
                operands += (node, other)
                if literal is not None:
                    literals[negate(literal)] = None
        return Clause(list(literals), Rule.CONGRUENCE, operands)
