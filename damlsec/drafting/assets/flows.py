"""Where the fields of each created contract come from, read off a summary's terms.

Most of it is worked out only when asked for: few templates ever look like an asset.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from certs.terms import APP, EQ, ITE, LE, SUM, Scalar, Term, linear, subterms, variable
from damlsec.claims.paths import NUMBERS, Leaf, Path, template_leaves, written
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch
from damlsec.engine.core.machine import Machine
from damlsec.engine.eval.program import Program
from damlsec.engine.ledger.contracts import stored_payload
from damlsec.engine.values import measures
from damlsec.engine.values.data import (
    MAX_INT64,
    MAX_NUMERIC,
    Erased,
    Lazy,
    Node,
    Numeric,
    Repeat,
    Segments,
    Value,
    When,
    units,
)
from damlsec.engine.values.origins import Origin, origin_of
from damlsec.engine.values.rewriting import parts
from damlsec.engine.values.sequences import leaves
from damlsec.lf.syntax import Name

Place = tuple[Name, Path]
_MAX_TERMS = 2_000


@dataclass(frozen=True, slots=True)
class Sum:
    """What a number adds and subtracts, on any of its branches. Places are of stored contracts."""

    added: frozenset[Place]
    subtracted: frozenset[Place]
    merged: frozenset[Place]
    """Those that it adds from more than one contract or item."""
    has_other_terms: bool
    """Whether it adds or subtracts anything but those and constants."""
    terms: int
    is_stepped: bool
    """Whether it adds or subtracts a constant."""
    plus: frozenset[Term]
    minus: frozenset[Term]
    """All the terms that it adds, and that it subtracts."""

    @property
    def is_reduced(self) -> bool:
        return bool(self.minus)


class Creation:
    """One `create`, as it is written, under some guards. `repeats` if it is in a loop or a recursion."""

    def __init__(self, origins: Origins, contract: Contract, around: tuple[When | Repeat, ...]) -> None:
        assert contract.template is not None
        self._origins, self.contract = origins, contract
        self.template: Name = contract.template
        self.guards = {segment.guard for segment in around if isinstance(segment, When)}
        self.repeats = Repeat in map(type, around)

    @cached_property
    def values(self) -> Mapping[Path, list[Scalar | str]]:
        """What each field may be."""
        return {
            leaf.path: [arm for s in _own_scalars(self.contract.payload, leaf) for arm in alternatives(s)]
            for leaf in self._origins.leaves(self.template)
        }

    @cached_property
    def numbers(self) -> Mapping[Path, Sum]:
        return {
            leaf.path: self._origins.sum_of(_own_scalars(self.contract.payload, leaf))
            for leaf in self._origins.leaves(self.template)
            if leaf.kind in NUMBERS
        }

    @cached_property
    def copies(self) -> Mapping[Path, frozenset[Place]]:
        """For each field, the places that it may be a plain copy of."""
        return {path: self._origins.sources(values) for path, values in self.values.items()}

    @cached_property
    def others(self) -> frozenset[Path]:
        """The fields that may be something other than a copy."""
        return frozenset(
            path
            for path, values in self.values.items()
            if not values or not all(map(self._origins.places, values))
        )

    def keeps(self, path: Path) -> bool:
        """Whether a field is always the same field of a stored contract."""
        return path not in self.others and all(other == path for _, other in self.copies[path])

    def depends_on(self, path: Path) -> set[Path]:
        """The fields of stored contracts of this template that a field is computed from."""
        return self._origins.mentioned(self.template, tuple(self.values[path]))


class Flow:
    """What one choice does with contracts from before the transaction."""

    def __init__(self, origins: Origins, summary: Summary) -> None:
        self._origins, self.summary, self.root = origins, summary, summary.entry.template
        actions = list(_actions(summary.effects, ()))
        used = [
            node
            for node, _ in actions
            if type(node) in (Exercise, Fetch)
            and node.contract.template
            and node.contract.id.made.present is not True
        ]
        exercises = [node for node in used if type(node) is Exercise]
        self.used = frozenset(node.contract.template for node in used)
        self.exercised = frozenset(node.contract.template for node in exercises)
        consumed = [node.contract.template for node in exercises if node.consuming]
        self.consumed = frozenset(filter(None, consumed))
        self.creations = tuple(
            [Creation(origins, node.contract, around) for node, around in actions if type(node) is Create]
        )
        for template in self.used:
            origins.learn(template)
        self.actors = [party for each in scalars(summary.controllers) for party in alternatives(each)]
        self.controllers = origins.sources(self.actors)

    @cached_property
    def comparisons(self) -> list[Term]:
        """The comparisons that success depends on, apart from those with the end of a type's range."""
        found = []
        roots: list[Scalar] = [self.summary.ok]
        seen: set[Term] = set()
        while roots:
            for term in subterms((roots.pop(),), seen.__contains__):
                seen.add(term)
                if term.op in (EQ, LE) and abs(term.data[1]) <= 1:
                    found.append(term)
                elif meaning := measures.definition(term):
                    roots.extend(meaning.bodies)
        return found

    def compared_with(self, place: Place, equal: bool = False) -> list[list[Term]]:
        """For each comparison of a stored field with something else, the other terms in it."""
        return [
            [other for other in term.args if other is not atom]
            for term in self.comparisons
            if len(term.args) > 1 and (term.op is EQ or not equal)
            for atom in term.args
            if place in self._origins.added_in(atom)
        ]


def _actions(
    items: Segments, around: tuple[When | Repeat, ...]
) -> Iterator[tuple[Any, tuple[When | Repeat, ...]]]:
    for item in items:
        if type(item) is When or type(item) is Repeat:
            yield from _actions(item.items if isinstance(item, When) else item.body, (*around, item))
        else:
            yield item, around
            yield from _actions(getattr(item, "children", ()), around)


def scalars(value: Value) -> Iterator[Scalar | str]:
    """The leaves of a value, leaving out its guards and what is lazy."""
    if isinstance(value, Term | int | str):
        yield value
    elif type(value) is tuple:
        for item in leaves(value):
            yield from scalars(item)
    elif isinstance(value, Node) and type(value) is not Lazy:
        inside = (value.units,) if type(value) is Numeric else parts(value)
        for part in inside:
            if type(part) is not bool:
                yield from scalars(part)


def alternatives(value: Scalar | str) -> Iterator[Scalar | str]:
    """The arms of a nest of `ite`."""
    seen: set[Scalar] = set()
    stack = [value]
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
        self._places: dict[Origin, set[Place]] = {}
        self._learnt: set[Name] = set()
        self._added: dict[tuple[Term, int], frozenset[Place]] = {}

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
                    for origin in _origins(term):
                        self._places.setdefault(origin, set()).add((template, leaf.path))

    def places(self, value: Scalar | str) -> frozenset[Place]:
        return frozenset(self._places.get(origin_of(value), ()) if isinstance(value, Term) else ())

    def sources(self, values: Iterable[Scalar | str]) -> frozenset[Place]:
        return frozenset[Place]().union(*map(self.places, values))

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
        self.learn(template)
        terms = list(subterms([scalar for scalar in scalars(value) if isinstance(scalar, Term)]))
        bodies = [body for term in terms if (meaning := measures.definition(term)) for body in meaning.bodies]
        return {path for name, path in self.sources([*terms, *subterms(bodies)]) if name == template}

    def added_in(self, term: Term) -> frozenset[Place]:
        """The places that a term is, or adds up."""
        key = term, len(self._learnt)
        if key not in self._added:
            self._added[key] = self.sum_of([term]).added | self.places(term)
        return self._added[key]

    def sum_of(self, numbers: Iterable[Scalar | str]) -> Sum:
        signs: dict[int, Counter[Place]] = {1: Counter(), -1: Counter()}
        others = stepped = False
        most = 0
        stack: list[tuple[Any, int, bool]] = [(number, 1, False) for number in numbers]
        seen = set(stack)
        while stack and len(seen) < _MAX_TERMS:
            term, sign, repeats = stack.pop()
            inner: list[tuple[Any, int, bool]] = []
            if not isinstance(term, Term):
                continue
            meaning = measures.definition(term)
            if term.op is SUM:
                form, constant = linear(term)
                inner = [(atom, sign * factor, repeats) for atom, factor in form.items() if abs(factor) == 1]
                others, most = others or len(inner) < len(form), max(most, len(form))
                stepped = stepped or constant != 0
            elif term.op is ITE:
                inner = [(arm, sign, repeats) for arm in term.args[1:]]
            elif meaning is not None and meaning.kind in (measures.Kind.SUM, measures.Kind.STATE):
                inner = [(body, sign, True) for body in meaning.bodies if not measures.is_bool(body)]
                inner += [(arg, sign, False) for arg in term.args[1:] if meaning.kind is measures.Kind.STATE]
                most = max(most, 2)
            elif (places := self.places(term)) and term.hi in (MAX_INT64, MAX_NUMERIC):
                signs[sign].update(dict.fromkeys(places, 1 + repeats))
            else:
                others = True
            stack += [entry for entry in inner if entry not in seen]
            seen.update(inner)
        merged = frozenset(place for place, times in signs[1].items() if times > 1 and most > 1)
        plus, minus = (
            frozenset(t for t, sign, _ in seen if sign == side and isinstance(t, Term) and t.op is not SUM)
            for side in (1, -1)
        )
        return Sum(frozenset(signs[1]), frozenset(signs[-1]), merged, others, most, stepped, plus, minus)


def _own_scalars(payload: Erased, leaf: Leaf) -> list[Scalar | str]:
    found = [value.tag if leaf.kind == "ENUM" else value for value in written(payload, leaf.path)]
    return [value.id if leaf.kind == "CONTRACT_ID" else units(value) for value in found]


def _origins(term: Scalar | str) -> list[Origin]:
    return [origin_of(term)] if isinstance(term, Term) and term.op is APP else []
