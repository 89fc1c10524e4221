"""The states that a contract can be in, read off its types. No name plays a part."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from certs.terms import Bool, Term, add, all_, and_, eq, iff, lt, mul, not_, sub
from damlsec.claims.paths import NUMBERS, Leaf, innermost, select, show_path, type_at
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.runs import Run, is_one_value
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.triage import DAY, TIMES
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Erased, List, Segments, Variant, units
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import all_of, any_of, length, non_empty
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import Entry

_LONG = 400 * DAY
"""Longer than a period of grace, or a time to live, that a check may add to a stored time."""
_WORDS = {
    "set": ("is empty", "is set"),
    "lists": ("leaves out the one named", "has the one named"),
    "above": ("is less than the caller gives", "is more than the caller gives"),
    "past": ("is far ahead", "is long past"),
    "ahead": ("", "is still to come"),
}


@dataclass(frozen=True, slots=True)
class State:
    """That a field `is` a value, is `set`, `lists` an argument, is `above` them, or is `past` or `ahead`."""

    leaf: Leaf
    test: Literal["is", "set", "lists", "above", "past", "ahead"]
    value: bool | str = True

    def __invert__(self) -> State:
        return replace(self, value=not self.value)

    def __str__(self) -> str:
        said = f"is {self.value}" if self.test == "is" else _WORDS[self.test][bool(self.value)]
        return f"{plain(self.leaf)} {said}"

    def holds(self, run: Run, contract: Contract) -> Bool:
        found = select(contract.payload, self.leaf.path)
        if self.test == "set":
            return iff(non_empty(found), bool(self.value))
        if self.test == "lists":
            named = run.supplied(self.leaf.kind)
            return overlap(found, named) if self.value else and_(non_empty(named), apart(found, named))
        return and_(non_empty(found), all_of(found, partial(self._is_true_of, run)))

    def _is_true_of(self, run: Run, item: Erased) -> Bool:
        if self.test == "is":
            is_variant = type(item) is Variant
            return eq(item.tag, item.layout.positions[self.value]) if is_variant else equal(item, self.value)
        if self.test == "above":
            given, sign = _quantities(run, self.leaf.kind), 1 if self.value else -1
            is_beyond = all_of(given, lambda each: lt(0, mul(sub(units(item), units(each)), sign)))
            return all_([non_empty(given), is_beyond, lt(0, units(item))])
        time = mul(item, DAY if self.leaf.kind == "DATE" else 1)
        if self.test == "past" and self.value:
            return lt(add(time, _LONG), run.now)
        return lt(add(run.now, _LONG if self.test == "past" else 0), time)

    def among(self, run: Run, contracts: Segments) -> Bool:
        return any_of(contracts, lambda contract: self.holds(run, contract))

    def is_entered(self, run: Run) -> Bool:
        return and_(not_(self.holds(run, run.this)), self.among(run, run.successors))

    def is_left(self, run: Run) -> Bool:
        return and_(self.holds(run, run.this), any_of(run.successors, lambda new: not_(self.holds(run, new))))


def _quantities(run: Run, kind: str) -> Segments:
    """What a stored number may be held against: the argument's numbers, or the lengths of its lists."""
    fields = [f for f in getattr(run.summary.argument, "fields", ()) if type(f) is List and kind == "INT64"]
    return tuple([length(each.items) for each in fields]) or run.supplied(kind)


def plain(leaf: Leaf) -> str:
    """A place, without the steps by which a set keeps its items."""
    return show_path(leaf.path).removesuffix(".key").removesuffix(".map")


@fact
def writers(facts: Facts, template: Name, leaf: Leaf) -> list[Entry]:
    """The choices that replace a contract with one in which a field, or any part of it, may differ."""
    paths = [each.path for each in facts.leaves(template) if each.path[: len(leaf.path)] == leaf.path]
    return [
        entry
        for entry, flow in facts.session.flows.items()
        if template in flow.consumed
        and any(made.template == template and not all(map(made.keeps, paths)) for made in flow.creations)
    ]


def is_collection(facts: Facts, template: Name, leaf: Leaf) -> bool:
    """Whether the leaf is the items of a list or a set, or the keys of a map."""
    is_list = getattr(type_at(facts.world, TCon(template), leaf.field), "name", "") == "LIST"
    return leaf.path == (*leaf.field, "key") or (is_list and leaf.path == leaf.field)


@fact
def constants(facts: Facts, template: Name, leaf: Leaf) -> dict[Entry, list[object]]:
    """The literals that each choice writes into a field."""
    found = {
        entry: [v for c in flow.creations if c.template == template for v in c.values.get(leaf.path, ())]
        for entry, flow in facts.session.flows.items()
    }
    return {
        entry: [v for v in values if not isinstance(v, Term)] for entry, values in found.items() if values
    }


def _states_at(facts: Facts, template: Name, leaf: Leaf) -> list[State]:
    """A text is a status if choices write literals into it."""
    world, whole = facts.world, TCon(template)
    outer, inner = type_at(world, whole, leaf.field), innermost(type_at(world, whole, leaf.path))
    is_one = leaf.is_single or (leaf.path == leaf.field and is_one_value(world, whole, leaf))
    found = []
    if leaf.kind in TIMES and not leaf.in_map:
        found = [State(leaf, "past"), State(leaf, "past", False)]
    elif is_one and leaf.kind in ("BOOL", *NUMBERS):
        found = [State(leaf, "is" if leaf.kind == "BOOL" else "above", value) for value in (True, False)]
    elif is_one and isinstance(inner, TCon):
        found = [State(leaf, "is", label) for label, _ in world.members(inner)]
    elif is_one and leaf.kind == "TEXT":
        texts = {str(text) for each in constants(facts, template, leaf).values() for text in each}
        found = [State(leaf, "is", text) for text in sorted(texts)]
    elif leaf.kind in ("PARTY", "TEXT") and is_collection(facts, template, leaf):
        found = [State(leaf, "lists"), State(leaf, "lists", False)]
    if not leaf.is_single and not isinstance(outer, TCon) and writers(facts, template, leaf):
        is_map = getattr(outer, "name", "") in ("GENMAP", "TEXTMAP")
        place = Leaf((*leaf.field, "key") if is_map else leaf.field, "", leaf.field, False)
        found.append(State(place, "set"))
    return found


@fact
def states(facts: Facts, template: Name, *tests: str) -> list[State]:
    """Those of some kinds, or all. Of a made-up template only its views say anything."""
    if tests:
        return [state for state in states(facts, template) if state.test in tests]
    is_real = not is_made_up(facts.plan, template)
    leaves = [leaf for leaf in facts.leaves(template) if is_real or leaf.path[0].startswith("view")]
    return list(dict.fromkeys([state for leaf in leaves for state in _states_at(facts, template, leaf)]))
