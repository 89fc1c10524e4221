"""Whether a run keeps to a power that `spends` an asset.

A *purse* is all that one party owns of one instrument, in one template. What is spent goes into its owner's
purse of the asset's first template. The power's other effects are changes to the totals of purses.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from certs.terms import Bool, all_, and_, eq, lt, or_
from damlsec.claims.policy import cuts
from damlsec.claims.policy.actual import Actual
from damlsec.claims.policy.counting import Counting
from damlsec.claims.policy.expected import Expected
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Bound, Effect, Verb
from damlsec.claims.policy.tallies import Column, Role, Tally, agree, projected, within
from damlsec.claims.policy.things import known_slots
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments
from damlsec.engine.values.sequences import all_of, any_of, flat_map


def _by_purse(counting: Counting, tallies: Segments) -> Segments:
    return projected(tallies, [counting.kind_slots.index(slot) for slot in counting.purse or ()])


def _only_what_may_be_spent(
    actual: Actual, expected: Expected, spending: Sequence[Effect], counting: Counting
) -> Bool:
    def may_be_spent(contract: Contract) -> Bool:
        slots = actual.stored_slots(counting, contract)
        assert slots is not None
        return expected.takes_from(spending, counting, contract.id, slots)

    return all_of(actual.stored(counting.template), may_be_spent)


def _nothing_unowed_is_made(made: Segments, said: Segments) -> Bool:
    """That no debt is made, and that an empty holding goes only where something may be given."""

    def holds(new: Tally) -> Bool:
        amount = new.high[Column.NET]
        assert amount is not None
        if new.sign < 0:
            return True
        is_expected = any_of(said, lambda each: each.sign > 0 and agree(each.kind, new.kind))
        return or_(lt(0, amount), and_(eq(amount, 0), is_expected))

    return all_of(made, holds)


def _is_settled_by_purse(holders: Holders, effect: Effect) -> bool:
    """Whether the totals of purses hold an effect to its words, with no need of the instrument's total."""
    if effect.verb is Verb.MOVES:
        return effect.bound is Bound.EXACT
    (thing,) = effect.things
    assert thing.template is not None
    return known_slots(holders, thing).issuperset(holders.counting(thing.template).purse or ())


def _spent(
    actual: Actual, expected: Expected, spending: Sequence[Effect], holders: Sequence[Counting]
) -> Segments:
    """Where only one purse may be spent, its name serves for each holding's, which makes the sums simpler."""
    spent = tuple([segment for each in holders for segment in _by_purse(each, actual.gone(each))])
    if len(spending) > 1 or spending[0].steps:
        return spent
    slots = expected.slots(spending[0].things[1], expected.env)
    purse = tuple([slots.get(slot) for slot in holders[0].purse or ()])
    if any(value is None for value in purse):
        return spent
    return flat_map(spent, lambda tally: (replace(tally, kind=purse),))


def _totals_agree(done: Segments, said: Segments, size: int) -> Bool:
    """For each instrument, which is the first `size` slots of a purse. No move changes such a total."""
    said = flat_map(said, lambda tally: () if tally.role is Role.MOVE else (tally,))
    return within(projected(done, range(size)), projected(said, range(size)), (Column.NET,))


def balance(actual: Actual, expected: Expected, effects: Sequence[Effect]) -> Bool:
    """`effects` are all those on one asset."""
    spending, others = [e for e in effects if e.spends], tuple([e for e in effects if not e.spends])
    template = spending[0].things[1].template
    assert template is not None
    holders = expected.holders.countings[expected.holders.counting(template).asset or 0]
    besides = replace(expected, power=replace(expected.power, effects=others))
    parts: list[Bool] = []
    all_done: dict[Counting, Segments] = {}
    all_said: Segments = ()
    for counting in holders:
        made, said = (
            _by_purse(counting, actual.made(counting)),
            _by_purse(counting, besides.tallies(counting)),
        )
        done = _spent(actual, expected, spending, holders) + made if counting is holders[0] else made
        parts += [
            _only_what_may_be_spent(actual, expected, spending, counting),
            _nothing_unowed_is_made(made, _by_purse(counting, expected.tallies(counting))),
            within(done, said, (Column.NET,)),
        ]
        all_done[counting], all_said = done, all_said + said
    if not all(_is_settled_by_purse(expected.holders, effect) for effect in others):
        parts.append(_totals_agree(sum(all_done.values(), ()), all_said, len(holders[0].instrument)))
    return all_([*parts, cuts.hold(expected, effects, all_done)])
