"""Two concrete runs of one command, line by line and side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from damlsec.claims.paths import show_path
from damlsec.claims.upgrades.comparison import views
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Lookup, children_of
from damlsec.engine.eval.program import Program
from damlsec.engine.values.data import Segments, Value
from damlsec.lf.pretty import displayed
from damlsec.lf.syntax import TCon, Type
from damlsec.lf.world import Entry, World
from damlsec.report.model import Beside
from damlsec.report.stories import failure_text
from damlsec.report.values import whole_fields

_UNSET = " = None"


class _Node(NamedTuple):
    """`payload` are the fields of a contract that is created, and `details` all else that may differ."""

    depth: int
    head: str
    details: Sequence[str] = ()
    payload: Sequence[str] = ()

    def title(self) -> str:
        return "  " * self.depth + self.head

    def below(self, line: str) -> str:
        return line and "  " * (self.depth + 2) + line

    def alone(self) -> list[str]:
        """The lines of a node that the other run lacks."""
        fields = ", ".join([line for line in self.payload if not line.endswith(_UNSET)])
        return [self.title(), *[self.below(fields)] * bool(fields)]


def _parties(role: str, parties: Segments) -> str:
    return f"{role} {', '.join(sorted(set(parties))) or 'nobody'}"


def _fields(world: World, type_: Type, value: Value, *whole: str) -> list[str]:
    fields = whole_fields(world, type_, value)
    return [f"{displayed(show_path((*whole, *path)))} = {text}" for path, text in fields]


def _contract(world: World, contract: Contract) -> list[str]:
    assert contract.template is not None
    observers = tuple(set(contract.observers) - set(contract.signatories))
    lines = [_parties("signed by", contract.signatories), _parties("observed by", observers)]
    if key := world.template(contract.template).key:
        lines += [
            *_fields(world, key.type, contract.key, "key"),
            _parties("maintained by", contract.maintainers),
        ]
    return lines


def _node(world: World, node: Any, depth: int) -> _Node:
    if type(node) is Lookup:
        key = world.template(node.template).key
        assert key is not None
        details = [*_fields(world, key.type, node.key, "key"), _parties("maintained by", node.maintainers)]
        outcome = "found" if node.found else "not found"
        return _Node(depth, f"look up {displayed(node.template.name)}: {outcome}", details)
    if type(node) not in (Create, Fetch, Exercise):
        return _Node(depth, "rolled back")
    template = node.contract.template
    target, details = f"#{node.contract.id.id} {displayed(template.name)}", _contract(world, node.contract)
    if type(node) is Create:
        return _Node(
            depth, f"create {target}", details, _fields(world, TCon(template), node.contract.payload)
        )
    target += f" as {displayed(node.interface.name)}" if node.interface else ""
    if type(node) is Fetch:
        return _Node(depth, f"fetch {target}", details)
    choice = world.choice(Entry(template, node.choice, node.interface))
    details += [_parties("controlled by", node.controllers), _parties("shown to", node.observers)]
    details += _fields(world, choice.arg_type, node.argument, "arg")
    if node.result is not None:  # It has none if it threw, and was rolled back.
        details += _fields(world, choice.result_type, node.result, "result")
    target += "" if node.consuming else ", nonconsuming"
    return _Node(depth, f"exercise {displayed(node.choice)} on {target}", details)


def _tree(world: World, effects: Segments, depth: int = 0) -> Iterator[_Node]:
    for node in effects:
        yield _node(world, node, depth)
        yield from _tree(world, children_of(node), depth + 1)


def _transcript(program: Program, run: Summary | None) -> Iterator[_Node]:
    world = program.world
    if run is None:
        yield _Node(0, "fails: the argument does not fit its type")
    elif failure := run.first_failure:
        yield _Node(0, f"fails: {failure_text(failure)}")
    else:
        yield from _tree(world, run.effects)
        for interface, outcome in views(program, run).values():
            fields = _fields(world, world.interface(interface).view, outcome.value) if outcome.ok else ()
            yield _Node(0, f"view as {displayed(interface.name)}{'' if outcome.ok else ' fails'}", (), fields)


def _differences(old: _Node, new: _Node) -> Iterator[Beside]:
    """Of two nodes with one title. A new field that is None is no difference."""
    was, now = [*old.payload, *old.details], [*new.payload, *new.details]
    labels = {line.partition(" = ")[0] for line in was}
    gone = [line for line in was if line not in now]
    come = [
        line
        for line in now
        if line not in was and (line.removesuffix(_UNSET) in labels or not line.endswith(_UNSET))
    ]
    yield Beside(old.title(), new.title())
    for left, right in zip_longest(gone, come, fillvalue=""):
        yield Beside(old.below(left), new.below(right))


def side_by_side(
    programs: tuple[Program, Program], old: Summary | None, new: Summary | None
) -> tuple[Beside, ...]:
    """Every node of both runs, and the details in which they differ."""
    was, now = list(_transcript(programs[0], old)), list(_transcript(programs[1], new))
    matcher = SequenceMatcher(None, list(map(_Node.title, was)), list(map(_Node.title, now)), autojunk=False)
    rows: list[Beside] = []
    for change, i, j, k, n in matcher.get_opcodes():
        if change == "equal":
            rows += [row for pair in zip(was[i:j], now[k:n], strict=True) for row in _differences(*pair)]
        else:
            left, right = (
                [line for node in nodes for line in node.alone()] for nodes in (was[i:j], now[k:n])
            )
            rows += [Beside(*pair) for pair in zip_longest(left, right, fillvalue="")]
    return tuple(rows)
