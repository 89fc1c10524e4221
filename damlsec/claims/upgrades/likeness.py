"""That a value or a transaction of the old version is the same as one of the new.

The formulas imply likeness, and on concrete runs they decide it. The two sides' types must line up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from certs.terms import Bool, Int, Term, add, all_, and_, any_, eq, iff, implies, ite, le, or_, sub, subterms
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Lookup, Rollback, children_of
from damlsec.engine.values import maps, measures
from damlsec.engine.values.data import (
    ContractId,
    Erased,
    Lazy,
    List,
    Map,
    Node,
    Numeric,
    Optional,
    Order,
    Record,
    Repeat,
    Segments,
    Variant,
    forced,
)
from damlsec.engine.values.fresh import index
from damlsec.engine.values.inputs import older_tag
from damlsec.engine.values.merging import as_set, from_slots, slots
from damlsec.engine.values.ordering import equal, place_of, subset
from damlsec.engine.values.rewriting import body_at, terms_in
from damlsec.engine.values.sequences import all_of, has_repeat, leaves
from damlsec.lf.syntax import Name

Slots = list[tuple[Bool, Erased]]
_SCALARS = (bool, int, str, Term)


def _positions(items: Slots) -> list[Int]:
    """How many items are there before each, and then in all."""
    return list(accumulate([0, *[measures.as_int(guard) for guard, _ in items]], add))


def _creates(effects: Segments, guard: Bool = True) -> Iterator[tuple[Bool, Int]]:
    """The ids that are made outside loops, in order."""
    for here, node in slots(effects, guard):
        if type(node) is Create:
            yield here, node.contract.id.id
        elif type(node) is not Repeat:
            yield from _creates(children_of(node), here)


def _orders_ids(run: Summary) -> bool:
    terms = terms_in((run.success, run.effects, run.result), sources=True)
    return place_of(0).data in measures.all_symbols(list(terms))


def _paired_creates(runs: Sequence[Summary]) -> list[list[tuple[Bool, int]]]:
    """Those of each run that go by their place in it. The order of two ids is a symbol of their numbers,
    so a run that reads it keeps them.
    """
    old, new = [
        [(guard, id_) for guard, id_ in _creates(run.effects) if isinstance(id_, int) and id_ < 0]
        for run in runs
    ]
    return [[], []] if old != new and any(map(_orders_ids, runs)) else [old, new]


def _renumbering(creates: list[tuple[Bool, int]]) -> Callable[[Int], Int]:
    """A summary numbers a new contract by its place in the code. This numbers it by its place in the run."""
    places = list(zip(creates, _positions(creates), strict=False))

    def renumbered(id_: Int) -> Int:
        found = id_
        for (guard, made), position in places:
            found = ite(and_(eq(id_, made), guard), sub(-1, position), found)
        return found

    return renumbered


def _first_symbol(value: Erased) -> Term | None:
    if type(value) is Record:
        return next((each for each in map(_first_symbol, value.fields) if each is not None), None)
    inside = value.tag if type(value) is Variant else value.present if type(value) is Optional else value
    return inside if type(inside) is Term else None


def _is_carried(old: Variant, new: Variant) -> Bool:
    """That both hold the constructor of one input, which for the new version is a new one."""
    inputs = [(older_tag(term), term) for term in subterms((new.tag,))]
    ways = [and_(eq(old.tag, older), eq(new.tag, newer)) for older, newer in inputs if older is not None]
    return and_(le(len(old.payloads), new.tag), any_(ways))


class Likeness:
    """`is_same_name` pairs the templates and interfaces of two runs.

    `doubt` stands for the likeness of what a summary leaves open, such as an unknown order or unknown code.
    With both `runs`, the contracts that they create are paired by their order, and otherwise by their ids.
    With `new_inputs`, the new run's values may hold new fields and constructors that it was given.
    """

    def __init__(
        self,
        is_same_name: Callable[[Name, Name], bool],
        doubt: bool,
        runs: tuple[Summary, Summary] | None,
        new_inputs: bool = False,
    ) -> None:
        self._is_same_name, self._doubt, self._new_inputs = is_same_name, doubt, new_inputs
        self._old_id, self._new_id = map(_renumbering, _paired_creates(runs) if runs else [[], []])
        self._known: dict[tuple[Node, Node], Bool] = {}

    def of(self, old: Erased, new: Erased) -> Bool:
        if old is None and new is None:  # The results of exercises that threw, and were rolled back.
            return True
        if type(old) in _SCALARS and type(new) in _SCALARS:
            return measures.is_bool(old) == measures.is_bool(new) and equal(old, new)
        if type(old) is Lazy and type(new) is Lazy:
            return self._lazy(old, new)
        old, new = forced(old), forced(new)
        if type(old) is tuple and type(new) is tuple:
            return len(old) == len(new) and all_(list(map(self.of, old, new)))
        if type(old) not in _RULES or type(new) not in _RULES:
            return self._doubt
        if (old, new) not in self._known:
            self._known[old, new] = type(old) is type(new) and _RULES[type(old)](self, old, new)
        return self._known[old, new]

    def _lazy(self, old: Lazy, new: Lazy) -> Bool:
        """Two inputs that start with one symbol are one input."""
        first = None if old.sources or new.sources else _first_symbol(old.force())
        return (first is not None and first is _first_symbol(new.force())) or self._doubt

    def _names(self, old: Name | None, new: Name | None) -> bool:
        return self._is_same_name(old, new) if old and new else old is new

    def sequences(self, old: Segments, new: Segments) -> Bool:
        """A repeat counts as one item."""
        olds, news = slots(old), slots(new)
        if [guard for guard, _ in olds] == [guard for guard, _ in news]:
            pairs = zip(olds, news, strict=True)
            in_place = all_([implies(guard, self.of(a, b)) for (guard, a), (_, b) in pairs])
            if in_place is True or all(guard is True for guard, _ in olds):
                return in_place
        here, there = _positions(olds), _positions(news)
        parts = [eq(here[-1], there[-1])]
        for (guard, a), position in zip(olds, here, strict=False):
            for (other_guard, b), other in zip(news, there, strict=False):
                meet = all_([guard, other_guard, eq(position, other)])
                parts.append(meet is False or implies(meet, self.of(a, b)))
        return all_(parts)

    def among(self, parties: Segments, others: Segments) -> Bool:
        parties, others = _unordered(as_set(parties)), _unordered(as_set(others))
        return self.sequences(parties, others) is True or subset(parties, others)

    def parties(self, old: Segments, new: Segments) -> Bool:
        return and_(self.among(old, new), self.among(new, old))

    def _repeats(self, old: Repeat, new: Repeat) -> Bool:
        if old.order != new.order or old.order == Order.UNKNOWN:
            return self._doubt
        with index() as i:
            bodies = self.sequences(body_at(old, i), body_at(new, i))
        return all_([eq(old.lo, new.lo), eq(old.hi, new.hi), measures.forall(i, old.lo, old.hi, bodies)])

    def _records(self, old: Record, new: Record) -> Bool:
        count = len(old.fields)
        if old.layout.labels != new.layout.labels[:count]:
            return False
        added = () if self._new_inputs else new.fields[count:]
        unset = [type(field) is Optional and iff(field.present, False) for field in added]
        return all_([self.of(old.fields, new.fields[:count]), *unset])

    def _variants(self, old: Variant, new: Variant) -> Bool:
        parts = []
        for tag, (label, payload) in enumerate(zip(old.layout.labels, old.payloads, strict=True)):
            if payload is None or (chosen := eq(old.tag, tag)) is False:
                continue
            other = new.layout.positions.get(label)
            if other is None or new.payloads[other] is None:
                parts.append(implies(chosen, False))
            else:
                parts.append(implies(chosen, and_(eq(new.tag, other), self.of(payload, new.payloads[other]))))
        return or_(self._new_inputs and _is_carried(old, new), all_(parts))

    def _optionals(self, old: Optional, new: Optional) -> Bool:
        both = old.value is not None and new.value is not None and and_(old.present, new.present)
        return and_(
            iff(old.present, new.present), both is False or implies(both, self.of(old.value, new.value))
        )

    def _maps(self, old: Map, new: Map) -> Bool:
        writes = old.writes + new.writes
        if maps.is_set(old) and maps.is_set(new):
            in_step = self.sequences(_unordered(old.writes), _unordered(new.writes))
        else:
            in_step = self.sequences(old.writes, new.writes)
        has_scalar_keys = all(type(write[0]) in _SCALARS for write in leaves(writes))
        if in_step is True or not has_scalar_keys or (old.canonical and new.canonical):
            return in_step
        return all_of(writes, lambda w: self.of(maps.lookup(old, w[0]), maps.lookup(new, w[0])))

    def _contracts(self, old: Contract, new: Contract) -> Bool:
        """The id settles the payload, which is an input or was compared where it was created."""
        if old.template is None or new.template is None:
            return self._doubt
        if not self._names(old.template, new.template) or (old.key is None) != (new.key is None):
            return False
        return all_(
            [
                self.of(old.id, new.id),
                self.parties(old.signatories, new.signatories),
                self.parties(old.stakeholders, new.stakeholders),
                self.parties(old.maintainers, new.maintainers),
                old.key is None or self.of(old.key, new.key),
            ]
        )

    def _creates(self, old: Create, new: Create) -> Bool:
        contracts = self.of(old.contract, new.contract)
        return contracts is not False and and_(contracts, self.of(old.contract.payload, new.contract.payload))

    def _fetches(self, old: Fetch, new: Fetch) -> Bool:
        return self._names(old.interface, new.interface) and self.of(old.contract, new.contract)

    def _exercises(self, old: Exercise, new: Exercise) -> Bool:
        is_same = (old.choice, old.consuming) == (new.choice, new.consuming)
        if not is_same or not self._names(old.interface, new.interface):
            return False
        if (contracts := self.of(old.contract, new.contract)) is False:
            return False
        return all_(
            [
                contracts,
                self.of(old.argument, new.argument),
                self.parties(old.controllers, new.controllers),
                self.parties(old.observers, new.observers),
                self.sequences(old.children, new.children),
                self.of(old.result, new.result),
            ]
        )

    def _lookups(self, old: Lookup, new: Lookup) -> Bool:
        return self._names(old.template, new.template) and all_(
            [
                self.of(old.key, new.key),
                self.parties(old.maintainers, new.maintainers),
                iff(old.found, new.found),
            ]
        )


def _unordered(items: Segments) -> Segments:
    """The same items in some known order."""
    if not has_repeat(items):
        return items
    return from_slots(
        (guard, Repeat(item.index, item.lo, item.hi, _unordered(item.body)) if type(item) is Repeat else item)
        for guard, item in slots(items)
    )


_RULES: dict[type, Callable[[Likeness, Erased, Erased], Bool]] = {
    Numeric: lambda _, old, new: old.scale == new.scale and eq(old.units, new.units),
    ContractId: lambda likeness, old, new: eq(likeness._old_id(old.id), likeness._new_id(new.id)),
    Record: Likeness._records,
    Variant: Likeness._variants,
    Optional: Likeness._optionals,
    List: lambda likeness, old, new: likeness.sequences(old.items, new.items),
    Map: Likeness._maps,
    Repeat: Likeness._repeats,
    Contract: Likeness._contracts,
    Create: Likeness._creates,
    Fetch: Likeness._fetches,
    Exercise: Likeness._exercises,
    Lookup: Likeness._lookups,
    Rollback: lambda likeness, old, new: likeness.sequences(old.children, new.children),
}
