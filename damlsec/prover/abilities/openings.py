"""All that the parties can do from one concrete state, with any arguments."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from certs.terms import APP, Bool, all_, and_, any_, eq, lt, subterms
from damlsec.claims.specs.abilities import Can
from damlsec.claims.specs.functions import Actions
from damlsec.claims.specs.routes import Walk
from damlsec.claims.specs.types import Kind
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.core.effects import Create, changes_ledger
from damlsec.engine.core.machine import Machine
from damlsec.engine.ledger.contracts import stored_payload, template_of
from damlsec.engine.ledger.upgrades import types_within
from damlsec.engine.values.data import ContractId, Erased, Lazy, Node
from damlsec.engine.values.fresh import fresh, naming
from damlsec.engine.values.inputs import Inputs, is_vast
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.merging import merge
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Aspect, Source, origin_of
from damlsec.engine.values.rewriting import parts, terms_in
from damlsec.engine.values.sequences import flat_map, has_repeat, non_empty
from damlsec.lf.syntax import Name, TCon, Type
from damlsec.lf.world import Entry, World
from damlsec.prover.decide import Effort, Solver, Unsat

_MOST_SEQUENCES = 600
_EFFORT = Effort(200_000, solvers=False)
_NO_TEMPLATE = 0


class _Move(NamedTuple):
    """A choice on a stored contract, or if `is_new` on the one at this place among those created."""

    entry: Entry
    target: int
    is_new: bool


def _or_new(value: Erased, new: list[ContractId]) -> Erased:
    """The same input, except that each id in it may also be one of these."""
    if type(value) is ContractId:
        for cid in new:
            value = merge(fresh("is new", is_bool=True), cid, value)
        return value
    if isinstance(value, Node) and type(value) is not Lazy:
        return type(value)(*[_or_new(part, new) for part in parts(value)])
    return tuple([_or_new(part, new) for part in value]) if type(value) is tuple else value


def _has_lazy_parts(world: World, type_: Type) -> bool:
    named = [each for each in types_within(world, type_) if isinstance(each, TCon)]
    recurs = any(each in types_within(world, member) for each in named for _, member in world.members(each))
    return recurs or any(is_vast(world, each) for each in named)


def _outgrows_bounds(cut: Summary) -> bool:
    """Whether a choice may have runs on one ledger that a bounded summary lacks."""
    origins = map(origin_of, subterms(tuple(terms_in((cut.ok, cut.authorized, cut.effects)))))
    has_list = any(each.aspect is Aspect.LENGTH and each.source is not Source.PAYLOAD for each in origins)
    return has_list or bool(cut.descents) or _has_lazy_parts(cut.world, cut.world.argument_type(cut.entry))


def _creates_in_a_loop(walk: Walk) -> bool:
    actions = tuple([node for run in walk.runs for node in run.actions])
    return has_repeat(flat_map(actions, lambda node: (node,) if type(node) is Create else ()))


class Openings:
    """`state` is concrete, and `base` is a summary whose lists are long enough to hold it."""

    def __init__(self, can: Can, state: Summary, base: Summary) -> None:
        assert state.before is not None
        self._can, self._base, self._stored = can, base, state.before.active
        self._state, self._start = state, can.start(base)
        self._solver = Solver(_EFFORT)
        self._solver.add(self._pins(state))
        self.is_exhaustive = True
        """That no sequence was passed over."""
        self._failed: list[tuple[tuple[_Move, ...], bool]] = []
        """Each sequence that does not reach the goal within the bound, and whether it is refused there."""
        reads = [read for goal in can.demand.goals for read in goal.reads if isinstance(read, Actions)]
        self._reading_counts = any(read.verb in ("fetched", "exercised") for read in reads)

    def _pins(self, state: Summary) -> Bool:
        can, base = self._can, self._base
        run, m = can.reader.run(base), Machine(can.reader.session.program, bound=base.bound)
        pins = [eq(a.id, b.id) for a, b in zip(can.ids(base), can.ids(state), strict=True)]
        for id_, contract in self._stored.items():
            assert contract.template is not None
            kind = Kind(TCon(contract.template), (contract.template,))
            pins.append(non_empty(run.active(kind, ContractId(id_))[0]))
            pins.append(equal(stored_payload(m, contract.template, id_), contract.payload))
        return all_([*pins, eq(base.now, state.now)])

    def _is_possible(self, formula: Bool) -> bool:
        """It is taken to be where the prover cannot tell."""
        asked = template_of(0).data
        nothing_else = [
            any_([eq(term, _NO_TEMPLATE), lt(term.args[0], 0), *[eq(term.args[0], n) for n in self._stored]])
            for term in subterms((formula,))
            if term.op is APP and term.data is asked and not term.vars
        ]
        formula = and_(formula, all_(nothing_else))
        return formula is not False and not isinstance(self._solver.check([formula]), Unsat)

    def _walk(self, moves: tuple[_Move, ...]) -> Walk:
        base, walk = self._base, self._can.walk(self._base, self._start)
        for number, move in enumerate(moves):
            new, type_ = [contract.id for _, contract in walk.made()], base.world.argument_type(move.entry)
            inputs = Inputs(base.world, base.bound, may_be_local=bool(new) and base.mode is Mode.CUT)
            argument = inputs.value(type_, f"argument {number}")
            target = new[move.target] if move.is_new else ContractId(move.target)
            walk.submit(move.entry, target, _or_new(argument, new) if new else argument, base.now)
        return walk

    def _moves(self, walk: Walk) -> Iterator[_Move]:
        """What has just been made goes first."""
        targets: list[tuple[Name | None, int, bool]] = [
            (contract.template, place, True) for place, (_, contract) in enumerate(walk.made())
        ]
        targets += [(each.template, id_, False) for id_, each in self._stored.items() if type(id_) is int]
        for template, target, is_new in targets:
            assert template is not None
            yield from (_Move(entry, target, is_new) for entry in self._base.world.entries(template))

    def _examine(self, moves: tuple[_Move, ...]) -> tuple[bool, list[_Move]]:
        """Whether the sequence may reach the goal, and the moves that could follow it."""
        with naming("openings/"):
            walk = self._walk(moves)
            if not self._is_possible(walk.succeeds):
                self._failed.append((moves, True))
                return False, []
            may_reach = self._is_possible(self._can.reaches(self._base, self._start, walk, ""))
        if not may_reach:
            self._failed.append((moves, False))
        is_useful = self._reading_counts or changes_ledger(walk.runs[-1].effects)
        goes_on = len(moves) < self._can.demand.longest and is_useful
        return may_reach, list(self._moves(walk)) if goes_on else []

    def sequences(self) -> Iterator[tuple[Entry, ...]]:
        """The choices of each sequence that may reach the goal, the shortest first."""
        queue = deque([(move,) for move in self._moves(self._walk(()))])  # type: deque[tuple[_Move, ...]]
        for _ in range(_MOST_SEQUENCES):
            if not queue:
                return
            moves = queue.popleft()
            try:
                may_reach, following = self._examine(moves)
            except Unsupported:
                self.is_exhaustive = False
                continue
            if may_reach:
                yield tuple([move.entry for move in moves])
            queue += [(*moves, move) for move in following]
        self.is_exhaustive &= not queue

    def _may_work(self, moves: tuple[_Move, ...], was_refused: bool) -> bool:
        """Whether values of any size let it reach the goal, or go on in ways that were not tried."""
        with naming("openings/"):
            if _creates_in_a_loop(self._walk(moves[:-1])):
                return True
        with naming("openings/"):
            walk = self._walk(moves)
            if len(moves) < self._can.demand.longest and (was_refused or _creates_in_a_loop(walk)):
                return self._is_possible(walk.succeeds)
            return self._is_possible(self._can.reaches(self._base, self._start, walk, ""))

    def fail_past_the_bound(self) -> bool:
        """That the sequences which failed would also fail with values of any size."""
        session = self._can.reader.session
        try:
            entries = {move.entry for moves, _ in self._failed for move in moves}
            large = {entry for entry in entries if _outgrows_bounds(session.summary(entry))}
            doubtful = [each for each in self._failed if any(move.entry in large for move in each[0])]
            if not doubtful:
                return True
            unbounded = Openings(self._can, self._state, session.summary(self._base.entry))
            return not any(unbounded._may_work(*each) for each in doubtful)
        except Unsupported:
            return False
