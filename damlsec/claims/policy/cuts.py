"""That several inexact effects on one asset each keep to their own ends.

Each kind may be within its range, and the total right, while what one move takes arrives at the end of
another. So the total of each set of the effects' ends must be within what can enter and leave that set.
Where no slot is open, that is just when each effect can be given an amount of its own (Gale's theorem).
Where there are too many sets, the two ends of each move with no open slot are still one.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import TypeAlias

from certs.terms import Bool, Int, all_, and_, any_, ite, le, not_, or_, sub
from damlsec.claims.paths import Path
from damlsec.claims.policy.counting import Counting, Slots
from damlsec.claims.policy.expected import Expected
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Bound, Each, Effect, Power, Thing, Verb
from damlsec.claims.policy.tallies import Column, agree, total
from damlsec.claims.policy.things import known_slots
from damlsec.engine.values.data import Node, Segments, Values
from damlsec.engine.values.merging import when
from damlsec.engine.values.sequences import all_of, any_of, flat_map, total_of

MAX_ENDS = 4
End: TypeAlias = tuple[str, Values]
"""A template, and the slots of some of its kinds. None is open."""
_NOWHERE: End = ("", ())


@dataclass(slots=True, eq=False)
class Flow(Node):
    """From a kind of the template `giver` to one of `taker`. A mint has no giver, and a burn no taker."""

    giver: str
    source: Values
    taker: str
    target: Values
    least: Int
    most: Int | None


def pooled(effects: Sequence[Effect]) -> list[Effect]:
    """Among the effects on one asset, those whose amounts the totals of kinds would mix up.

    A move with a `for` is several moves.
    """
    loose = [
        e for e in effects if e.bound is not Bound.EXACT and e.verb is not Verb.REGROUPS and not e.spends
    ]
    share_totals = any(e.spends for e in effects) or any(e.verb is Verb.MOVES for e in loose)
    repeats = any(e.verb is Verb.MOVES and isinstance(step, Each) for e in loose for step in e.steps)
    return loose if (len(loose) > 1 or repeats) and share_totals else []


def _counting(holders: Holders, thing: Thing) -> Counting:
    assert thing.template is not None
    return holders.counting(thing.template)


def _can_be_cut(holders: Holders, power: Power, effects: Sequence[Effect]) -> bool:
    has_map = any(_counting(holders, thing).table for effect in effects for thing in effect.things)
    return not (has_map or power.debts)


def _are_few(loose: Sequence[Effect]) -> bool:
    """Whether every set of their ends can be tried."""
    repeats = any(isinstance(step, Each) for effect in loose for step in effect.steps)
    return not repeats and sum(len(effect.things) for effect in loose) <= MAX_ENDS


def _telling(counting: Counting, effects: Sequence[Effect]) -> Sequence[Path]:
    return (counting.purse or ()) if any(effect.spends for effect in effects) else counting.kind_slots


def _is_closed(holders: Holders, effects: Sequence[Effect], effect: Effect) -> bool:
    def is_known(thing: Thing) -> bool:
        known = known_slots(holders, thing, effect.source if thing is effect.target else None)
        return known.issuperset(_telling(_counting(holders, thing), effects))

    return all(map(is_known, effect.things))


def are_kept_apart(holders: Holders, power: Power, effects: Sequence[Effect]) -> bool:
    """Whether no two of the effects on one asset are pooled."""
    flowing = [effect for effect in effects if effect.verb is not Verb.REGROUPS and not effect.spends]
    are_closed = all(_is_closed(holders, effects, effect) for effect in flowing)
    loose = pooled(effects)
    return not loose or (are_closed and _are_few(loose) and _can_be_cut(holders, power, effects))


def _end(expected: Expected, effects: Sequence[Effect], thing: Thing, slots: Slots) -> End:
    counting = _counting(expected.holders, thing)
    kind = dict(zip(counting.kind_slots, counting.kind(slots), strict=True))
    return expected.holders.world.lineage(counting.template), tuple(
        [kind[s] for s in _telling(counting, effects)]
    )


def _flows(expected: Expected, effects: Sequence[Effect], effect: Effect, env: Values) -> tuple[Flow, ...]:
    """A change may alter the amount, so it is a burn and a mint."""
    sides = expected.sides(effect, env)
    ends = {sign: _end(expected, effects, thing, slots) for thing, slots, _, sign in sides}
    source, target = ends.get(-1, _NOWHERE), ends.get(1, _NOWHERE)
    first, last = sides[0][2], sides[-1][2]
    if effect.verb is Verb.CHANGES:
        return Flow(*source, *_NOWHERE, first, first), Flow(*_NOWHERE, *target, last, last)
    least = first if effect.bound is Bound.EXACT else 0
    return (Flow(*source, *target, least, None if effect.bound is Bound.ANY else first),)


def _may_be_in(cut: Sequence[End], name: str, kind: Values) -> Bool:
    return any_([agree(own, kind) for template, own in cut if template == name])


def _is_in(cut: Sequence[End], name: str, kind: Values) -> Bool:
    def is_as_wide(own: Values) -> bool:
        return all(a is None or b is not None for a, b in zip(own, kind, strict=True))

    return _may_be_in([end for end in cut if end[0] == name and is_as_wide(end[1])], name, kind)


def _rises_within(cut: Sequence[End], rise: Int, flows: Segments) -> Bool:
    """That the total of some kinds rises by no more than may enter them, less what must leave."""

    def ways(flow: Flow) -> tuple[Bool, Bool]:
        may_arrive, starts_here = (
            _may_be_in(cut, flow.taker, flow.target),
            _is_in(cut, flow.giver, flow.source),
        )
        return and_(may_arrive, not_(starts_here)), and_(starts_here, not_(may_arrive))

    def most(flow: Flow) -> Int:
        may_enter, must_leave = ways(flow)
        return sub(ite(may_enter, 0 if flow.most is None else flow.most, 0), ite(must_leave, flow.least, 0))

    is_free = any_of(flows, lambda flow: flow.most is None and ways(flow)[0])
    return or_(is_free, le(rise, total_of(flows, most)))


def _reversed(flow: Flow) -> Segments:
    return (replace(flow, giver=flow.taker, source=flow.target, taker=flow.giver, target=flow.source),)


def hold(expected: Expected, effects: Sequence[Effect], done: Mapping[Counting, Segments]) -> Bool:
    """`effects` are all those on one asset. `done` has the run's tallies, by purse if some effect spends."""
    if not pooled(effects) or not _can_be_cut(expected.holders, expected.power, effects):
        return True
    flowing = [effect for effect in effects if effect.verb is not Verb.REGROUPS and not effect.spends]
    flows = tuple([s for e in flowing for s in expected.each(e, partial(_flows, expected, effects, e))])

    def ends_of(effect: Effect, env: Values) -> list[End]:
        return [_end(expected, effects, thing, slots) for thing, slots, _, _ in expected.sides(effect, env)]

    def holds(cut: Sequence[End]) -> Bool:
        def inside(counting: Counting) -> Segments:
            name = expected.holders.world.lineage(counting.template)
            return flat_map(done[counting], lambda tally: when(_may_be_in(cut, name, tally.kind), (tally,)))

        rise = total(tuple([segment for counting in done for segment in inside(counting)]), Column.NET)
        return and_(
            _rises_within(cut, rise, flows), _rises_within(cut, sub(0, rise), flat_map(flows, _reversed))
        )

    def keeps_to_its_ends(move: Effect) -> Bool:
        return all_of(expected.each(move, lambda env: (holds(ends_of(move, env)),)), lambda it: it)

    loose = pooled(effects)
    if _are_few(loose):
        ends = [end for effect in loose for end in ends_of(effect, expected.env)]
        return all_([holds(cut) for size in range(2, len(ends) + 1) for cut in combinations(ends, size)])
    moves = [e for e in loose if e.verb is Verb.MOVES and _is_closed(expected.holders, effects, e)]
    return all_(list(map(keeps_to_its_ends, moves)))
