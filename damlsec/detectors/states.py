"""The states that a contract can be in, read off its types. No name plays a part."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from certs.terms import Bool, add, and_, eq, iff, lt, mul, not_
from damlsec.claims.paths import Leaf, select, show_path, type_at
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.runs import Run
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.triage import DAY, TIMES
from damlsec.drafting.queries import overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments, Variant
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import all_of, any_of, flat_map, non_empty
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import Entry

_LONG = 400 * DAY
"""Longer than a period of grace, or a time to live, that a check may add to a stored time."""
_WORDS = {
    "set": ("is empty", "is set"),
    "lists": ("leaves out the party named", "has the party named"),
    "past": ("is far ahead", "is long past"),
    "ahead": ("", "is still to come"),
}


@dataclass(frozen=True, slots=True)
class State:
    """That a field `is` a value, is `set`, `lists` a party of the argument, or is `past` or `ahead`."""

    leaf: Leaf
    test: Literal["is", "set", "lists", "past", "ahead"]
    value: bool | str = True

    def __invert__(self) -> State:
        return replace(self, value=not self.value)

    def __str__(self) -> str:
        said = f"is {self.value}" if self.test == "is" else _WORDS[self.test][bool(self.value)]
        return f"{plain(self.leaf)} {said}"

    def holds(self, run: Run, contract: Contract) -> Bool:
        found = select(contract.payload, self.leaf.path)
        if self.test == "is" and type(found[0]) is Variant:
            return eq(found[0].tag, found[0].layout.positions[str(self.value)])
        if self.test == "is":
            return equal(found[0], self.value)
        if self.test == "set":
            return iff(non_empty(found), bool(self.value))
        if self.test == "lists":
            is_listed = overlap(found, run.named_in_argument)
            return is_listed if self.value else and_(non_empty(run.named_in_argument), not_(is_listed))
        times = flat_map(found, lambda time: (mul(time, DAY if self.leaf.kind == "DATE" else 1),))
        if self.test == "past" and self.value:
            return and_(non_empty(times), all_of(times, lambda time: lt(add(time, _LONG), run.now)))
        soon = add(run.now, _LONG if self.test == "past" else 0)
        return and_(non_empty(times), all_of(times, lambda time: lt(soon, time)))

    def among(self, run: Run, contracts: Segments) -> Bool:
        return any_of(contracts, lambda contract: self.holds(run, contract))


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


def _states_at(facts: Facts, template: Name, leaf: Leaf) -> list[State]:
    """A text is a status if choices write literals into it."""
    type_ = type_at(facts.world, TCon(template), leaf.field)
    found = []
    if leaf.kind in TIMES and not leaf.in_map:
        found = [State(leaf, "past"), State(leaf, "past", False)]
    elif leaf.is_single and leaf.kind == "BOOL":
        found = [State(leaf, "is"), State(leaf, "is", False)]
    elif leaf.is_single and isinstance(type_, TCon):
        found = [State(leaf, "is", label) for label, _ in facts.world.members(type_)]
    elif leaf.is_single and leaf.kind == "TEXT":
        made = [c for flow in facts.session.flows.values() for c in flow.creations if c.template == template]
        texts = {text for each in made for text in each.values[leaf.path] if isinstance(text, str)}
        found = [State(leaf, "is", text) for text in sorted(texts)]
    elif leaf.kind == "PARTY" and is_collection(facts, template, leaf):
        found = [State(leaf, "lists"), State(leaf, "lists", False)]
    if not leaf.is_single and not isinstance(type_, TCon) and writers(facts, template, leaf):
        is_map = getattr(type_, "name", "") in ("GENMAP", "TEXTMAP")
        found.append(
            State(Leaf((*leaf.field, "key") if is_map else leaf.field, "", leaf.field, False), "set")
        )
    return found


@fact
def states(facts: Facts, template: Name, *tests: str) -> list[State]:
    """Those of some kinds, or all. Of a made-up template only its views say anything."""
    if tests:
        return [state for state in states(facts, template) if state.test in tests]
    is_real = not is_made_up(facts.plan, template)
    leaves = [leaf for leaf in facts.leaves(template) if is_real or leaf.path[0].startswith("view")]
    return list(dict.fromkeys([state for leaf in leaves for state in _states_at(facts, template, leaf)]))
