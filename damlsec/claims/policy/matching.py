"""Whether one run does what one power says, and nothing else."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from certs.terms import Bool, Int, all_, and_, eq, implies, le, lt, not_, or_
from damlsec.claims.paths import Path
from damlsec.claims.policy import tallies
from damlsec.claims.policy.actual import Actual
from damlsec.claims.policy.counting import Counting
from damlsec.claims.policy.expected import Expected
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Bound, Each, Effect, Power, Verb
from damlsec.claims.policy.power_lines import MAX_USES
from damlsec.claims.policy.tallies import (
    Column,
    Role,
    Share,
    Tally,
    agree,
    is_closed,
    of_kind,
    projected,
    within,
)
from damlsec.claims.policy.things import shared_slots
from damlsec.claims.specs import types
from damlsec.claims.specs.core import Core, make
from damlsec.claims.specs.reading import Reader
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments, Values
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, non_empty, total_of

NOTHING = Power((), (), (), ())
"""What a choice with no power may do."""
_ALL_COLUMNS = tuple(Column)
_ADDING = (Verb.MINTS, Verb.CHANGES)
_AMOUNTS = (Column.NET, Column.DEBT)


def cores_of(power: Power) -> list[Core]:
    found: list[Core | None] = [*power.actors, *power.conditions]
    for effect in power.effects:
        found += [step.items if isinstance(step, Each) else step.condition for step in effect.steps]
        found += [effect.amount, *[thing.id for thing in effect.things]]
        found += [core for thing in effect.things for _, core in thing.fields]
    return [core for core in found if core is not None]


def _kept(items: Segments, wanted: Callable[[Tally], bool]) -> Segments:
    return flat_map(items, lambda tally: (tally,) if wanted(tally) else ())


def _is_open_gift(tally: Tally) -> bool:
    """Whether it gives a bounded amount with some slots open."""
    return not is_closed(tally) and tally.role is not Role.REGROUP and tally.high[Column.COUNT] is not None


def _kinds_balance(actual: Segments, expected: Segments, columns: Sequence[Column]) -> Bool:
    """Each kind changes as expected. What is given with open slots is totalled over the other slots."""
    holds = within(actual, expected, columns)
    gift = next(filter(_is_open_gift, leaves(expected)), None)
    if gift is None:
        return holds
    last = len(gift.kind) - 1
    places = [
        n for n, slot in enumerate(gift.kind) if slot is not None or (gift.table is not None and n == last)
    ]
    return and_(holds, within(projected(actual, places), projected(expected, places), columns))


def _is_named(actual: Segments, expected: Segments) -> Bool:
    """That a power names the kind of each stored holding that is archived, even if it comes back the same.

    What is given in a bounded amount may join one holding, and so accounts for one.
    """
    stored = _kept(actual, lambda tally: tally.role is Role.STORED)

    def is_gift(tally: Tally) -> bool:
        return tally.sign > 0 and tally.role is not Role.REGROUP and tally.high[Column.COUNT] is not None

    def count(items: Segments, kind: Values) -> Int:
        return total_of(of_kind(items, kind), lambda _: 1)

    def is_named(old: Tally) -> Bool:
        is_taken = any_of(expected, lambda tally: not is_gift(tally) and agree(tally.kind, old.kind))
        gifts = _kept(expected, is_gift)
        if is_taken is True or not gifts:
            return is_taken
        return or_(is_taken, le(count(stored, old.kind), count(gifts, old.kind)))

    return all_of(stored, is_named)


def _kinds_come_and_go_as_said(actual: Segments, expected: Segments) -> Bool:
    """That only a gift makes a kind's first holding, and that only a taking ends its last.

    Where a holding's amount is positive, or every effect bounds the number of contracts, the totals say so.
    """

    def holds(tally: Tally) -> Bool:
        amount, sign = tally.high[Column.NET], tally.sign
        assert amount is not None
        is_positive = lt(0, amount) if sign == 1 else lt(amount, 0)
        same = of_kind(actual, tally.kind)
        was_there = any_of(same, lambda other: other.role is Role.STORED)
        is_left = le(1, tallies.total(_kept(same, lambda other: other.role is Role.MADE), Column.COUNT))
        said = of_kind(expected, tally.kind)
        may_come, may_go = any_of(said, lambda each: each.sign > 0), any_of(said, lambda each: each.sign < 0)
        comes, goes = and_(not_(was_there), is_left), and_(was_there, not_(is_left))
        return or_(is_positive, and_(implies(comes, may_come), implies(goes, may_go)))

    return all(tally.high[Column.COUNT] is not None for tally in leaves(expected)) or all_of(actual, holds)


def _empty_contracts_arrive(actual: Segments, expected: Segments) -> Bool:
    """That a whole contract which is given is there afterwards, even if it is worth nothing."""
    made = _kept(actual, lambda tally: tally.role is Role.MADE)
    all_stay = all(tally.sign > 0 for tally in leaves(made))

    def holds(gift: Tally) -> Bool:
        amount = gift.high[Column.NET]
        assert amount is not None
        same = of_kind(made, gift.kind)
        return or_(
            not_(eq(amount, 0)), non_empty(same) if all_stay else le(1, tallies.total(same, Column.COUNT))
        )

    return all_of(_kept(expected, lambda tally: tally.share is Share.WHOLE and tally.sign > 0), holds)


def _each_is_archived(ids: Segments, archived: Segments) -> Bool:
    """Each at least as often as it is listed, so that none is listed twice."""
    done = flat_map(archived, lambda contract: (tallies.exactly((contract.id.id,), 1, 1, Role.STORED),))
    said = flat_map(ids, lambda id_: (Tally((id_,), (1, None, None), (None, None, None), Role.OTHER),))

    def holds(kind: Values) -> Bool:
        return tallies.at_least(of_kind(done, kind), of_kind(said, kind), Column.NET)

    return tallies.for_every_kind(said, holds)


def _kept_slots(holders: Holders, moves: Sequence[Effect]) -> dict[Counting, list[Path]]:
    """For each holder that some moves take from or give to, the slots that all those moves keep, in step."""
    ends = [[holders.counting(thing.template) for thing in move.things if thing.template] for move in moves]
    first = ends[0][0]
    alike = {
        each: {theirs: own for own, theirs in shared_slots(first, each)} for pair in ends for each in pair
    }

    def is_kept(slot: Path) -> bool:
        if not all(slots.get(slot) in each.kind_slots for each, slots in alike.items()):
            return False
        return all(
            (alike[taking][slot], alike[giving][slot]) in move.things[1].kept
            and alike[taking][slot] not in dict(move.things[1].fields)
            for move, (giving, taking) in zip(moves, ends, strict=True)
        )

    kept = [slot for slot in first.kind_slots if slot in first.instrument or is_kept(slot)]
    return {each: [slots[slot] for slot in kept] for each, slots in alike.items()}


def _contracts_of_tables(items: Segments, *, keep_counts: bool) -> Segments:
    """The contracts that hold maps of amounts, each worth 1. An effect on an entry leaves them as many."""

    def one(tally: Tally) -> Segments:
        count = tally.high[Column.COUNT]
        if tally.table is not None and count is not None:
            return (tallies.exactly(tally.kind[:-1], 1, 1 if tally.weight > 0 else -1, tally.role),)
        is_free = count is None and tally.role is not Role.REGROUP and keep_counts
        limits = (None, None, None) if is_free else (0, 0, 0)
        return (Tally(tally.kind[:-1], limits, limits, tally.role if is_free else Role.REGROUP),)

    return flat_map(items, one)


def _entries_may_appear(expected: Segments) -> Segments:
    """What is given to a key of a map may be its first entry."""

    def one(tally: Tally) -> Segments:
        is_gift = tally.table is None and tally.low[Column.COUNT] == 0
        return (replace(tally, high=(*tally.high[:2], 1)) if is_gift else tally,)

    return flat_map(expected, one)


class Match:
    """A run against a power, with the contracts that the power uses chosen."""

    def __init__(self, actual: Actual, expected: Expected) -> None:
        self._actual, self._expected, self._holders = actual, expected, expected.holders
        self._power, self._evaluation = expected.power, expected.evaluation

    def actors(self) -> Bool:
        """That the power's actors are controllers. A list of nobody would let anyone act."""
        lists = [self._evaluation.value(core, self._expected.env).items for core in self._power.actors]
        parties = tuple([segment for items in lists for segment in items])
        controllers = self._actual.run.summary.controllers
        are_all = not self._power.alone or subset(controllers, parties)
        return not lists or all_([non_empty(parties), subset(parties, controllers), are_all])

    def condition(self, core: Core) -> Bool:
        holds: Bool = self._evaluation.value(core, self._expected.env)
        return holds

    def applies(self) -> Bool:
        return all_([self.actors(), *map(self.condition, self._power.conditions)])

    @cached_property
    def countings(self) -> list[Counting]:
        """Of each template that the run may write or that the power names."""
        named = [
            t.template for effect in self._power.effects for t in effect.things if t.template is not None
        ]
        return list(dict.fromkeys([*self._actual.countings, *map(self._holders.counting, named)]))

    @property
    def assets(self) -> list[int]:
        return list(dict.fromkeys([each.asset for each in self.countings if each.asset is not None]))

    def _effects_on(self, asset: int) -> list[Effect]:
        def is_on(effect: Effect) -> bool:
            template = effect.things[0].template
            return template is not None and self._holders.counting(template).asset == asset

        return list(filter(is_on, self._power.effects))

    def _holder(self, counting: Counting) -> Bool:
        actual, expected = self._actual.tallies(counting), self._expected.tallies(counting)
        credit = not self._power.debts or tallies.credit_within(actual, expected)
        archived = self._actual.archived(counting.template)
        taken = _each_is_archived(self._expected.whole_sources(counting), archived)
        if counting.table is None:
            parts = [_is_named, _kinds_come_and_go_as_said, _empty_contracts_arrive]
            holds = all_([part(actual, expected) for part in parts])
            return all_([holds, credit, taken, _kinds_balance(actual, expected, _ALL_COLUMNS)])
        done = _contracts_of_tables(actual, keep_counts=False)
        allowed = _contracts_of_tables(expected, keep_counts=True)
        contracts = and_(_is_named(done, allowed), _kinds_balance(done, allowed, (Column.NET,)))
        is_whole = any(tally.table is not None for tally in leaves(expected))
        no_debt = self._power.debts or not is_whole or within(actual, (), (Column.DEBT,))
        entries = _kinds_balance(actual, _entries_may_appear(expected), _ALL_COLUMNS)
        return all_([contracts, credit, taken, no_debt, entries])

    def _totals(self, slots: Mapping[Counting, Sequence[Path]], *, floors: bool, by_instrument: bool) -> Bool:
        """The totals over some holders, told apart by some slots, which no loose move changes.

        No move at all changes the totals `by_instrument`.
        """
        actual: Segments = ()
        expected: Segments = ()
        for counting, kept in slots.items():
            places = [counting.kind_slots.index(slot) for slot in kept]
            is_main = self._holders.counting(counting.template) is counting
            said = (
                self._expected.tallies(counting)
                if is_main
                else self._expected.second_number(counting, _ADDING)
            )
            actual += projected(tallies.entries_of(self._actual.tallies(counting)), places)
            expected += projected(tallies.entries_of(said), places)

        def without_moves(tally: Tally) -> Segments:
            if tally.role is not Role.MOVE or not (by_instrument or tally.share is Share.LOOSE):
                return (tally,)
            return (replace(tally, low=(0, 0, 0), high=(0, None, 0)),) if self._power.overdrafts else ()

        expected = flat_map(expected, without_moves)
        credit = not self._power.debts or tallies.credit_within(actual, expected)
        return and_(credit, within(actual, expected, _AMOUNTS, floors=floors))

    def _by_instrument(self, countings: Sequence[Counting], *, floors: bool) -> Bool:
        return self._totals({each: each.instrument for each in countings}, floors=floors, by_instrument=True)

    def _loose_moves_balance(self, asset: int) -> Bool:
        """Kinds alone would let the two ends of such a move differ in amount, and in the slots left open."""
        moves = [e for e in self._effects_on(asset) if e.verb is Verb.MOVES and e.bound is not Bound.EXACT]
        if not moves:
            return True
        by_instrument = self._by_instrument(self._holders.main(asset), floors=True)
        return and_(
            by_instrument, self._totals(_kept_slots(self._holders, moves), floors=True, by_instrument=False)
        )

    def asset(self, asset: int) -> Bool:
        """That the run's holdings of one asset change as the power says."""
        parts = [self._expected.is_proper(effect) for effect in self._effects_on(asset)]
        parts += [self._holder(each) for each in self._holders.main(asset) if each in self.countings]
        return all_([*parts, self._loose_moves_balance(asset)])

    def supply(self) -> Bool:
        """That no asset's total rises by more than the power mints.

        A map is easier to follow key by key. There it is enough that the holdings change as the power says.
        """
        templates, parts = {each.template for each in self.countings}, []
        for asset, holders in enumerate(self._holders.countings):
            if any(each.template in templates for each in holders):
                by_key = holders == self._holders.main(asset) and any(each.table for each in holders)
                parts.append(or_(by_key and self.asset(asset), self._by_instrument(holders, floors=False)))
        return all_(parts)

    def made(self, counting: Counting) -> Bool:
        """That the run makes the contracts of one template, which holds no asset, that the power says."""
        return _kinds_balance(self._actual.made(counting), self._expected.tallies(counting), (Column.NET,))

    def ended(self, only: Counting | None = None) -> Bool:
        """That the run archives the stored contracts that the power ends, of those that hold no asset."""
        ending = [
            e for e in self._power.effects if e.source and not self._holders.holds_asset(e.source.template)
        ]
        described = [effect for effect in ending if effect.things[0].id is None]
        archived = [each.template for each in self._actual.countings]
        expected = tuple([s for e in ending if e not in described for s in self._expected.ended(e, archived)])

        def is_described(effect: Effect, contract: Contract) -> Bool:
            source = effect.things[0]
            assert source.template is not None
            counting = self._holders.counting(source.template)
            if (slots := self._actual.stored_slots(counting, contract)) is None:
                return False
            kinds = self._expected.each(
                effect, lambda env: (counting.kind(self._expected.slots(source, env)),)
            )
            return any_of(kinds, lambda kind: agree(kind, counting.kind(slots)))

        def may_end(contract: Contract) -> Segments:
            free = Tally((contract.id.id,), (0, None, None), (None, None, None), Role.OTHER)
            return tuple([s for effect in described for s in when(is_described(effect, contract), (free,))])

        ended = self._actual.ended(only)
        actual = flat_map(ended, lambda contract: (tallies.exactly((contract.id.id,), 1, 1, Role.STORED),))
        return within(actual, expected + flat_map(ended, may_end), (Column.NET,))

    def template(self, counting: Counting) -> Bool:
        """The part of `others` that is about one template, for a power that speaks of no other."""
        return and_(self.ended(counting), self.made(counting))

    def _second_number(self, counting: Counting) -> Bool:
        """That each owner's total of a number that a later line counts changes only with whole contracts."""
        slots = [*counting.instrument, *counting.slots_at(counting.holder.owner or ("",))]
        places = [counting.kind_slots.index(slot) for slot in slots if slot in counting.kind_slots]
        said = self._expected.second_number(counting, (*_ADDING, Verb.BURNS, Verb.MOVES))
        ours, theirs = (
            projected(tallies.entries_of(t), places) for t in (self._actual.tallies(counting), said)
        )
        return within(ours, theirs, (Column.NET,))

    def holdings(self) -> Bool:
        seconds = [each for main in self.countings for each in self._holders.seconds(main)]
        return all_([*map(self.asset, self.assets), *map(self._second_number, seconds)])

    def others(self) -> Bool:
        return all_([self.ended(), *[self.made(each) for each in self.countings if each.asset is None]])


def matches(
    reader: Reader, holders: Holders, actual: Actual, power: Power, holds: Callable[[Match], Bool]
) -> Bool:
    """That `holds` is true for some choice of the contracts that the power uses."""
    everything = make("tuple", types.UNIT, *cores_of(power))
    reading = reader.read(actual.run.summary, [everything])
    evaluation = reading.evaluation
    if evaluation is None:
        return False

    def given(ids: Values) -> Bool:
        if len(ids) < len(power.uses):
            return any_of(actual.used(power.uses[len(ids)]), lambda id_: given((*ids, id_)))
        evaluation.spend(1_000)
        env = (*ids, *[None] * (MAX_USES - len(ids)))
        return holds(Match(actual, Expected(evaluation, holders, power, env)))

    return and_(not_(reading.unreadable), given(()))
