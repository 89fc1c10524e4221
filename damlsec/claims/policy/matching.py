"""Whether one run does what one power says, and nothing else."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from certs.terms import Bool, all_, and_, not_, or_
from damlsec.claims.paths import Path
from damlsec.claims.policy import cuts, kinds, purses, tallies
from damlsec.claims.policy.actual import Actual
from damlsec.claims.policy.counting import Counting
from damlsec.claims.policy.expected import Expected
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Bound, Each, Power, Verb
from damlsec.claims.policy.power_lines import MAX_USES
from damlsec.claims.policy.tallies import (
    Column,
    Role,
    Share,
    Tally,
    projected,
    within,
)
from damlsec.claims.specs import types
from damlsec.claims.specs.core import Core, make
from damlsec.claims.specs.reading import Reader
from damlsec.engine.core.effects import Contract, Exercise
from damlsec.engine.ledger.privacy import informees
from damlsec.engine.values.data import Segments, Values
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, non_empty, sifted
from damlsec.lf.syntax import Name

NOTHING = Power((), (), (), ())
"""What a choice with no power may do."""
_ALL_COLUMNS = tuple(Column)
_ADDING = (Verb.MINTS, Verb.CHANGES)
_AMOUNTS = (Column.NET, Column.DEBT)


def cores_of(power: Power) -> list[Core]:
    found: list[Core | None] = [*power.actors, *power.conditions, *(power.observers or ())]
    for effect in power.effects:
        found += [step.items if isinstance(step, Each) else step.condition for step in effect.steps]
        found += [effect.amount, *[thing.id for thing in effect.things]]
        found += [core for thing in effect.things for _, core in thing.fields]
    return [core for core in found if core is not None]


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

    def observers(self) -> Bool:
        """That the choice's observers are the power's, or would see the exercise anyway."""
        root = next(leaves(self._actual.run.summary.effects), None)
        if self._power.observers is None or type(root) is not Exercise:
            return True
        lists = [self._evaluation.value(core, self._expected.env).items for core in self._power.observers]
        named = tuple([segment for items in lists for segment in items])
        return subset(root.observers, named + informees(replace(root, observers=())))

    def condition(self, core: Core) -> Bool:
        holds: Bool = self._evaluation.value(core, self._expected.env)
        return holds

    def applies(self) -> Bool:
        return all_([self.actors(), self.observers(), *map(self.condition, self._power.conditions)])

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

    def _holder(self, counting: Counting) -> Bool:
        actual, expected = self._actual.tallies(counting), self._expected.tallies(counting)
        credit = not self._power.debts or tallies.credit_within(actual, expected)
        archived = self._actual.archived(counting.template)
        taken = kinds.each_is_archived(self._expected.whole_sources(counting), archived)
        if counting.table is None:
            parts = [kinds.is_named, kinds.come_and_go_as_said, kinds.empty_contracts_arrive]
            holds = all_([part(actual, expected) for part in parts])
            return all_([holds, credit, taken, kinds.balance(actual, expected, _ALL_COLUMNS)])
        done = kinds.contracts_of_tables(actual, keep_counts=False)
        allowed = kinds.contracts_of_tables(expected, keep_counts=True)
        contracts = and_(kinds.is_named(done, allowed), kinds.balance(done, allowed, (Column.NET,)))
        is_whole = any(tally.table is not None for tally in leaves(expected))
        no_debt = self._power.debts or not is_whole or within(actual, (), (Column.DEBT,))
        entries = kinds.balance(actual, kinds.entries_may_appear(expected), _ALL_COLUMNS)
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
        moves = [
            e
            for e in self._holders.effects_on(self._power, asset)
            if e.verb is Verb.MOVES and e.bound is not Bound.EXACT
        ]
        if not moves:
            return True
        by_instrument = self._by_instrument(self._holders.main(asset), floors=True)
        kept = kinds.kept_slots(self._holders, moves)
        return and_(by_instrument, self._totals(kept, floors=True, by_instrument=False))

    def asset(self, asset: int) -> Bool:
        """That the run's holdings of one asset change as the power says."""
        effects = self._holders.effects_on(self._power, asset)
        parts = [self._expected.is_proper(effect) for effect in effects]
        if any(effect.spends for effect in effects):
            return all_([*parts, purses.balance(self._actual, self._expected, effects)])
        parts += [self._holder(each) for each in self._holders.main(asset) if each in self.countings]
        if cuts.pooled(effects):
            done = {each: self._actual.tallies(each) for each in self._holders.main(asset)}
            parts.append(cuts.hold(self._expected, effects, done))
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
        expected = self._expected.tallies(counting)
        made = self._actual.made(
            counting, but_own=self._power.own and not self._is_bounded(counting.template)
        )
        return kinds.balance(made, expected, (Column.NET,))

    def _is_bounded(self, template: Name) -> bool:
        """Whether the power says how many of a template are made, which `own` then leaves as it is."""
        made = [effect.target for effect in self._power.effects if effect.bound is not Bound.ANY]
        return any(thing is not None and thing.template == template for thing in made)

    def ended(self, only: Counting | None = None) -> Bool:
        """That the run archives the stored contracts that the power ends, of those that hold no asset."""
        ending = [
            e for e in self._power.effects if e.source and not self._holders.holds_asset(e.source.template)
        ]
        described = [effect for effect in ending if effect.things[0].id is None]
        named = [effect for effect in ending if effect not in described]
        expected = tuple([segment for e in named for segment in self._expected.ended(e, self._actual)])
        templates = {effect.things[0].template for effect in named}

        def is_free(contract: Contract) -> Bool:
            is_own = self._power.own and self._actual.is_own(contract)
            if contract.template is None:
                return is_own
            counting = self._holders.counting(contract.template)
            slots = self._actual.stored_slots(counting, contract)
            assert slots is not None
            return or_(is_own, self._expected.takes_from(described, counting, contract.id, slots))

        def may_end(contract: Contract) -> Segments:
            return when(
                is_free(contract), (Tally((contract.id.id,), (0, None, None), (None,) * 3, Role.OTHER),)
            )

        def may_be_named(contract: Contract) -> bool:
            template = contract.template and self._holders.counting(contract.template).template
            return bool(expected) and (None in templates or template is None or template in templates)

        ended = self._actual.ended(only)
        by_id = sifted(ended, may_be_named)
        actual = flat_map(by_id, lambda contract: (tallies.exactly((contract.id.id,), 1, 1, Role.STORED),))
        return and_(
            all_of(sifted(ended, lambda contract: not may_be_named(contract)), is_free),
            within(actual, expected + flat_map(by_id, may_end), (Column.NET,)),
        )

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
