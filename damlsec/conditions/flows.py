"""Where the fields of each created contract come from, read off a summary's terms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from certs.terms import APP, ITE, SUM, Scalar, Term, linear, subterms, variable
from damlsec.conditions.paths import NUMBERS, Leaf, Path, template_leaves, written
from damlsec.engine import measures
from damlsec.engine.contracts import stored_payload
from damlsec.engine.effects import Contract, Create, Exercise, Fetch, nodes
from damlsec.engine.machine import Machine
from damlsec.engine.program import Program
from damlsec.engine.rewriting import parts
from damlsec.engine.sequences import leaves
from damlsec.engine.summary import Summary
from damlsec.engine.values import MAX_INT64, MAX_NUMERIC, Lazy, Node, Value
from damlsec.lf.syntax import Name

Place = tuple[Name, Path]
_MAX_TERMS = 2_000


@dataclass(frozen=True, slots=True)
class Sum:
    """What a number adds and subtracts, on any of its branches. Places are of stored contracts."""

    added: frozenset[Place]
    subtracted: frozenset[Place]
    has_other_terms: bool
    """Whether it adds or subtracts anything but those and constants."""
    terms: int


@dataclass(frozen=True, slots=True)
class Creation:
    """`copies` gives, for each field, the places that it may be a plain copy of."""

    template: Name
    numbers: Mapping[Path, Sum]
    copies: Mapping[Path, frozenset[Place]]
    others: frozenset[Path]
    """The fields that may be something other than a copy."""


@dataclass(frozen=True, slots=True)
class Flow:
    """What one choice does with contracts from before the transaction."""

    root: Name
    consumed: frozenset[Name]
    exercised: frozenset[Name]
    controllers: frozenset[Place]
    creations: tuple[Creation, ...]


def scalars(value: Value) -> Iterator[Scalar | str]:
    """The leaves of a value, leaving out its guards and what is lazy."""
    if isinstance(value, Term | int | str):
        yield value
    elif type(value) is tuple:
        for item in leaves(value):
            yield from scalars(item)
    elif isinstance(value, Node) and type(value) is not Lazy:
        for part in parts(value)[:1] if hasattr(value, "scale") else parts(value):
            if type(part) is not bool:
                yield from scalars(part)


def alternatives(value: Scalar | str) -> Iterator[Scalar | str]:
    """The arms of a nest of `ite`."""
    seen, stack = set(), [value]
    while stack:
        if isinstance(top := stack.pop(), Term) and top.op is ITE:
            stack += [arm for arm in top.args[1:] if arm not in seen]
            seen.update(top.args[1:])
        else:
            yield top


class Origins:
    """Tells which field of a stored contract a symbol stands for."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._leaves: dict[Name, list[Leaf]] = {}
        self._places: dict[str, set[Place]] = {}
        self._learnt: set[Name] = set()

    def leaves(self, template: Name) -> list[Leaf]:
        if template not in self._leaves:
            self._leaves[template] = template_leaves(self._program.world, template)
        return self._leaves[template]

    def learn(self, template: Name) -> None:
        if template not in self._learnt:
            self._learnt.add(template)
            payload = stored_payload(Machine(self._program), template, variable())
            for leaf in self.leaves(template):
                for term in _own_scalars(payload, leaf):
                    for symbol in _symbols(term):
                        self._places.setdefault(symbol, set()).add((template, leaf.path))

    def places(self, value: Scalar | str) -> frozenset[Place]:
        is_input = isinstance(value, Term) and value.op is APP
        return frozenset(self._places.get(value.data.name, ()) if is_input else ())  # type: ignore[union-attr]

    def paths(self, template: Name, value: Value) -> list[Path]:
        """The fields of a template that a value, computed from its payload, may be a copy of."""
        self.learn(template)
        found = {
            path
            for s in scalars(value)
            for a in alternatives(s)
            for name, path in self.places(a)
            if name == template
        }
        return sorted(found)

    def mentioned(self, template: Name, value: Value) -> set[Path]:
        """The fields of a template that a value depends on."""
        terms = subterms([scalar for scalar in scalars(value) if isinstance(scalar, Term)])
        return {path for term in terms for path in self.paths(template, term) if term.op is APP}

    def sum_of(self, numbers: list[Scalar | str]) -> Sum:
        signs: dict[int, set[Place]] = {1: set(), -1: set()}
        others, most = False, 0
        stack: list[tuple[Any, int]] = [(number, 1) for number in numbers]
        seen = set(stack)
        while stack and len(seen) < _MAX_TERMS:
            term, sign = stack.pop()
            inner: list[tuple[Any, int]] = []
            if not isinstance(term, Term):
                continue
            meaning = measures.definition(term)
            if term.op is SUM:
                form = linear(term)[0]
                inner = [(atom, sign * factor) for atom, factor in form.items() if abs(factor) == 1]
                others, most = others or len(inner) < len(form), max(most, len(form))
            elif term.op is ITE:
                inner = [(arm, sign) for arm in term.args[1:]]
            elif meaning is not None and meaning.kind in (measures.Kind.SUM, measures.Kind.STATE):
                inner = [(body, sign) for body in meaning.bodies if not measures.is_bool(body)]
                inner += [(arg, sign) for arg in term.args[1:] if meaning.kind is measures.Kind.STATE]
                most = max(most, 2)
            elif (places := self.places(term)) and term.hi in (MAX_INT64, MAX_NUMERIC):
                signs[sign] |= places
            else:
                others = True
            stack += [entry for entry in inner if entry not in seen]
            seen.update(inner)
        return Sum(frozenset(signs[1]), frozenset(signs[-1]), others, most)

    def creation(self, contract: Contract) -> Creation:
        assert contract.template is not None
        numbers, copies, others = {}, {}, set()
        for leaf in self.leaves(contract.template):
            if leaf.kind in NUMBERS:
                numbers[leaf.path] = self.sum_of(_own_scalars(contract.payload, leaf))
            if leaf.is_single or leaf.kind not in NUMBERS:
                sources = [
                    self.places(a) for s in _own_scalars(contract.payload, leaf) for a in alternatives(s)
                ]
                copies[leaf.path] = frozenset[Place]().union(*sources)
                others |= set() if sources and all(sources) else {leaf.path}
        return Creation(contract.template, numbers, copies, frozenset(others))

    def flow(self, summary: Summary) -> Flow:
        actions = list(nodes(summary.effects))
        used = [
            node
            for node in actions
            if type(node) in (Exercise, Fetch)
            and node.contract.template
            and node.contract.id.made.present is not True
        ]
        for node in used:
            self.learn(node.contract.template)
        exercises = [node for node in used if type(node) is Exercise]
        controllers = [
            self.places(party) for each in scalars(summary.controllers) for party in alternatives(each)
        ]
        return Flow(
            summary.entry.template,
            frozenset(node.contract.template for node in exercises if node.consuming),
            frozenset(node.contract.template for node in exercises),
            frozenset[Place]().union(*controllers),
            tuple([self.creation(node.contract) for node in actions if type(node) is Create]),
        )


def _own_scalars(payload: Value, leaf: Leaf) -> list[Scalar | str]:
    found = [value.tag if leaf.kind == "ENUM" else value for value in written(payload, leaf.path)]
    return [value.id if leaf.kind == "CONTRACT_ID" else getattr(value, "units", value) for value in found]


def _symbols(term: Scalar | str) -> list[str]:
    return [term.data.name] if isinstance(term, Term) and term.op is APP else []
