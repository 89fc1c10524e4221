"""The sequences of choices that a `can` rule may take, and what happens when a party submits one.

Whoever writes a route gains nothing by it: the rule only says that there is one. So all that matters of a
target or an argument is that the party could really submit it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from certs.terms import Bool, Int, all_, and_, eq, implies, le, not_, or_
from damlsec.claims.builtin import runs_unknown_code
from damlsec.claims.specs import coercion, types
from damlsec.claims.specs.core import Core, make, parts_of
from damlsec.claims.specs.elaboration import Elaborator, Scope
from damlsec.claims.specs.evaluation import Evaluation
from damlsec.claims.specs.functions import MADE
from damlsec.claims.specs.names import Names, whole
from damlsec.claims.specs.places import label_in
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.rules import commits
from damlsec.engine.commands.scenarios import submit
from damlsec.engine.commands.summary import Mode, Summary, summary_of
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Lookup, flatten
from damlsec.engine.core.machine import Machine
from damlsec.engine.ledger import keys
from damlsec.engine.values.data import MAX_NUMERIC, ContractId, Erased, Segments, Value, Values, units
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.inputs import RANGES
from damlsec.engine.values.merging import merge, slots
from damlsec.engine.values.ordering import member
from damlsec.engine.values.sequences import all_of, any_of
from damlsec.lf.syntax import Name, TCon, Type
from damlsec.lf.world import Entry
from spec_lang.syntax import Node

MAX_STEPS, MAX_ROUTES = 8, 6
_RANGES = {name: RANGES[name] for name in ("INT64", "DATE", "TIMESTAMP")}
_RANGES["NUMERIC"] = -MAX_NUMERIC, MAX_NUMERIC
_BUILDERS = ("record", "construct", "some", "none", "list", "empty map")
_RESULT = "result"


@dataclass(frozen=True, slots=True)
class Step:
    """`ranged` are the numbers and times in the argument, which a spec computes with no overflow."""

    entry: Entry
    target: Core
    argument: Core
    ranged: tuple[Core, ...] = ()


Route = tuple[Step, ...]


def _is_given(core: Core) -> bool:
    """Whether it is a part of a value that the ledger holds or has returned."""
    while core.op == "field":
        core = core.operands[0]
    return core.op in ("variable", _RESULT, MADE)


def _ranged(core: Core, node: Node) -> Iterator[Core]:
    if _is_given(core):
        return
    if core.op in _BUILDERS:
        for operand in core.operands:
            yield from _ranged(operand, node)
    elif types.head(core.type) in _RANGES:
        yield core
    elif core.type not in (types.BOOL, types.TEXT):
        raise node.error("an argument is built of fields, numbers, times, texts and constructors")


def _entry(names: Names, node: Node, root: Name) -> Entry:
    """A bare name is a choice of the rule's template. A version in the root's own package goes first."""
    word, declarer = node.parts[:2]
    entries = names.world.entries(root)
    if own := label_in([entry.choice for entry in entries], word.text, word):
        entries = [entry for entry in entries if entry.choice == own]
    else:
        kind, entries = names.choice(word)
        if kind.interface or kind.bindings or kind.is_everything:
            raise word.error("write Module:Template.Choice, also for the choice of an interface")
    if declarer is not None:
        owners = whole(declarer, names.owner(declarer))
        entries = [entry for entry in entries if (entry.interface or entry.template) in owners]
    if len({entry.interface for entry in entries}) != 1:
        raise node.error("say with `of` which template or interface declares this choice")
    return next((entry for entry in entries if entry.template.package == root.package), entries[-1])


def _target(e: Elaborator, node: Node, scope: Scope, template: Name, is_root: bool) -> Core:
    if (given := node.parts[3]) is None:
        return scope.variables["self"] if is_root else make(MADE, types.UNIT, data=template)
    found = e.expression(given, scope)
    if types.is_contract(found.type):
        found = make("field", types.id_of(found.type), found, data="id")
    if types.head(found.type) != "CONTRACT_ID" or not _is_given(found):
        raise given.error("a contract, or a field that holds its id, is needed here")
    return found


def _argument(e: Elaborator, node: Node, scope: Scope, type_: Type) -> Core:
    if (settings := node.parts[2]) is not None:
        return e.typed(replace(settings, kind="record", parts=(settings,)), scope, type_)
    if not isinstance(type_, TCon) or e.names.world.data_type(type_.name).kind != "record":
        raise node.error("the argument of this choice is not a record")
    if labels := list(coercion.members(e.names, type_)):
        raise node.error(f"give the choice its argument: {{ {labels[0]} = ... }}")
    return make("record", type_, data=(type_.name, ()))


def _route(e: Elaborator, node: Node, scope: Scope, root: Name) -> Route:
    world, steps = e.names.world, list[Step]()
    for each in node.parts:
        entry = _entry(e.names, each, root)
        is_root = not steps and world.tag(entry.template) == world.tag(root)
        if not steps and not is_root and each.parts[3] is None:
            raise each.error("say with `on` which contract this is exercised on")
        choice = world.choice(entry)
        argument = _argument(e, each, scope, choice.arg_type)
        target = _target(e, each, scope, entry.template, is_root)
        steps.append(Step(entry, target, argument, tuple(_ranged(argument, each))))
        scope = scope.bind({_RESULT: make(_RESULT, choice.result_type)})
    return tuple(steps)


def routes_of(e: Elaborator, via: Node, scope: Scope, root: Name, longest: int) -> tuple[Route, ...]:
    """`root` is the version of the template that the rule is on."""
    if len(via.parts) > MAX_ROUTES or any(len(each.parts) > longest for each in via.parts):
        raise via.error(f"there can be at most {MAX_ROUTES} sequences, of at most {longest} choices each")
    return tuple([_route(e, each, replace(scope, is_route=True), root) for each in via.parts])


class Walk:
    """Commands that some parties submit one after another, from a state and with nobody acting in between.

    In a summary they share one machine, which knows what the earlier ones have created and consumed.
    `succeeds` is that all of them commit, with no authority but the parties' and on contracts that they see.
    """

    def __init__(self, reader: Reader, state: Summary, actors: Segments, disclosed: frozenset[Name]) -> None:
        self._reader, self._state, self._actors, self._disclosed = reader, state, actors, disclosed
        self._program = reader.session.program
        self._machine = Machine(self._program, bound=state.bound)
        self._machine.authority = actors
        self._store = state.before and replace(state.before, active=dict(state.before.active))
        self.runs: list[Summary] = []
        self.succeeds: Bool = True

    @property
    def effects(self) -> Segments:
        return tuple([root for run in self.runs for root in run.effects])

    def avoid_ids_of(self, other: Walk) -> None:
        """Two walks make different contracts, so the order of one's new ids says nothing of the other's."""
        self._machine.new_ids = other._machine.new_ids

    def _includes_an_actor(self, parties: Segments) -> Bool:
        return any_of(self._actors, lambda actor: member(actor, parties))

    def sees(self, template: Name | None, stakeholders: Segments) -> Bool:
        return template in self._disclosed or self._includes_an_actor(stakeholders)

    def _sees_inputs(self, run: Summary) -> Bool:
        """A lookup does not record the contract that it finds, but a maintainer is always a stakeholder."""
        every = flatten(run.effects, rolled_back=True)

        def is_new(contract: Contract) -> Bool:
            return any_of(every, lambda n: type(n) is Create and eq(n.contract.id.id, contract.id.id))

        def is_seen(node: Any) -> Bool:
            if type(node) in (Exercise, Fetch):
                return or_(
                    self.sees(node.contract.template, node.contract.stakeholders), is_new(node.contract)
                )
            if type(node) is Lookup and run.mode is Mode.CUT:
                return implies(node.found, self.sees(node.template, node.maintainers))
            return True

        return all_of(every, is_seen)

    def _is_found_first(self, contract: Contract) -> Bool:
        """A key that is not unique prefers a new contract only within the transaction that creates it."""
        assert contract.template is not None
        is_sure = contract.key is None or keys.is_unique(self._state.world, contract.template)
        return is_sure or fresh("is found first", is_bool=True)

    def _run(self, entry: Entry, cid: ContractId, argument: Value, time: Int) -> Summary:
        if self._store is None:
            m = self._machine
            m.time = time
            m.created = [(and_(guard, self._is_found_first(each)), each) for guard, each in m.created]
            return summary_of(entry, m, cid, argument)
        run = submit(self._program, self._store, self._actors, entry, cid, argument)
        if run.success is True:
            self._store.commit(run.effects)
        return run

    def submit(self, entry: Entry, cid: ContractId, argument: Value, time: Int) -> None:
        if self.succeeds is False:
            return
        run = replace(self._run(entry, cid, argument, time), target=cid)
        self.runs.append(run)
        self.succeeds = run.ok is not False and all_(
            [self.succeeds, commits(self._reader, run), not_(runs_unknown_code(run)), self._sees_inputs(run)]
        )

    def made(self) -> list[tuple[Bool, Contract]]:
        """What the commands so far create outside loops, in order."""
        return [
            (g, node.contract) for run in self.runs for g, node in slots(run.actions) if type(node) is Create
        ]

    def _last_made(self, template: Name) -> Erased:
        """Where there is none, any id will do that the parties know."""
        found, versions = self._state.target, self._state.world.versions(template)
        for guard, contract in self.made():
            found = merge(guard, contract.id, found) if contract.template in versions else found
        return found

    def follow(self, step: Step, evaluation: Evaluation, env: Values, time: Int) -> None:
        if self.succeeds is False:
            return
        given: dict[Any, Value] = {(_RESULT, None): self.runs[-1].result} if self.runs else {}
        given |= {(MADE, name): self._last_made(name) for name in _made_in((step.target, step.argument))}
        evaluation = replace(evaluation, given=given)
        for core in step.ranged:
            lo, hi = _RANGES[types.head(core.type)]
            number = units(evaluation.value(core, env))
            self.succeeds = and_(self.succeeds, and_(le(lo, number), le(number, hi)))  # type: ignore[arg-type]
        self.submit(
            step.entry, evaluation.value(step.target, env), evaluation.value(step.argument, env), time
        )


def _made_in(cores: Sequence[Core]) -> Iterator[Name]:
    return (part.data for core in cores for part in parts_of(core) if part.op == MADE)
