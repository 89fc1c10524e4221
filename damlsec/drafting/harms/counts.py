"""Limits and tallies that a choice keeps wrongly."""

from __future__ import annotations

from collections.abc import Callable

from certs.terms import Bool, Int, Substitution, Term, add, all_, and_, any_, eq, lt, not_, or_
from damlsec.claims.paths import NUMBERS, Leaf, field_of, select
from damlsec.drafting import vocabulary as names
from damlsec.drafting.harms.reading import comes_from, inputs
from damlsec.drafting.harms.scene import Scene, agree, is_same, read, signed_by, template
from damlsec.drafting.queries import keep, overlap, without
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import units
from damlsec.engine.values.merging import slots
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import all_of, any_of, leaves, length

_TOO_MUCH = 3 * 10**10, 2 * 10**10
"""A part, and a whole that is less."""


def _any_count(s: Scene, is_wrong: Callable[[Contract, Contract, Leaf, Int, Int], Bool]) -> Bool:
    """`is_wrong` is given an absent party's contract, its successor, and a number before and after."""

    def is_miscounted(old: Contract, new: Contract) -> Bool:
        numbers = [leaf for leaf in s.fields(old, *NUMBERS) if leaf.is_single]
        pairs = [
            (f, units(field_of(old.payload, f.path)), units(field_of(new.payload, f.path))) for f in numbers
        ]
        return any_([is_wrong(old, new, *pair) for pair in pairs])

    def has_one(old: Contract) -> Bool:
        found = old.template not in s.habits.cash and s.any_successor(
            old, lambda new: is_miscounted(old, new)
        )
        return found is not False and and_(found, not_(subset(old.signatories, s.actors)))

    return any_of(s.consumed, has_one)


def reset_tally(s: Scene) -> Bool:
    """A number and a payout are held against a limit together, and the number is then set to the payout."""

    def is_reset(old: Contract, _: Contract, leaf: Leaf, before: Int, after: Int) -> Bool:
        own = read(old, leaf)
        paid = inputs(
            tuple([s.values(new, [leaf]) for new in leaves(s.created) if new.template == old.template])
        )
        is_limited = any(own | paid < each for each in s.reading.comparisons)
        if not s.seen(paid and is_limited and not own & (paid | s.amounts)):
            return False
        is_payout = s.any_given(lambda h: s.seen(inputs(h.amount) == paid) and eq(h.amount, after))
        return and_(lt(after, before), is_payout)

    return _any_count(s, is_reset)


def _refuses(s: Scene, numbers: tuple[Int, ...], values: tuple[int, ...]) -> bool:
    """Whether a guard on just these stored or given numbers fails for some values."""
    table: dict[Term, Int] = {n: v for n, v in zip(numbers, values, strict=True) if isinstance(n, Term)}
    guards = [guard for guard in s.reading.guards if inputs(guard) == set(numbers)]
    return any(Substitution(table)(guard) is False for guard in guards)


def wrong_remainder(s: Scene) -> Bool:
    """The caller takes part of a number, another contract books that part, and more than the rest is left."""

    def is_too_much(old: Contract, new: Contract, leaf: Leaf, before: Int, after: Int) -> Bool:
        own = inputs(before)
        # A lower bid also takes the place of a number, but it is not computed from it, and never ends it.
        is_rest = own & (inputs(after) | s.reading.branches)
        is_all_kept = not_(s.is_used_up(old)) if after is before else True
        if not s.seen(is_rest) or s.doubt(names.says(leaf.path, names.EACH_TIME)):
            return False

        def is_exceeded(part: Int) -> Bool:
            both = own | inputs(part)
            is_part = comes_from(Source.ARGUMENT, inputs(part)) and _refuses(s, (part, before), _TOO_MUCH)
            is_drawn = s.seen(is_part and inputs(after) <= both)
            return is_drawn and all_([lt(0, part), lt(part, before), lt(before, add(after, part))])

        def books(other: Contract) -> Bool:
            parts = s.values(other, s.fields(other, leaf.kind)) if other.template != new.template else ()
            return any_of(parts, lambda part: is_exceeded(units(part)))

        return and_(is_all_kept, any_of(s.created, books))

    return _any_count(s, is_too_much)


def unspent_use(s: Scene) -> Bool:
    """A run needs a number to be positive, does no more with it, and makes its contract again as it was."""

    def is_unspent(old: Contract, _: Contract, leaf: Leaf, before: Int, after: Int) -> Bool:
        own, others = inputs(before), keep(s.created, lambda new: new.template != old.template)
        if leaf.kind != "INT64" or after is not before or own & (s.reading.compared | inputs(others)):
            return False
        if not s.seen(_refuses(s, (before,), (0,)) and not _refuses(s, (before,), (1,))):
            return False
        is_issued = any_of(others, lambda new: signed_by(new, without(old.signatories, s.actors)))
        return and_(is_issued, not_(or_(any_of(s.consumed, s.is_used_up), s.leaves_mark)))

    return _any_count(s, is_unspent)


def repeated_vote(s: Scene) -> Bool:
    """A party adds to a count that another choice goes by, for nothing, and can do so again."""
    this = s.summary.this
    if this is None or not s.seen(comes_from(Source.ARGUMENT, inputs(s.actors))):
        return False
    fields = s.fields(this, "PARTY", *NUMBERS)

    def counts_again(new: Contract, leaf: Leaf) -> Bool:
        if agree(this, new, leaf) is True or not s.habits.is_counted(template(this), leaf, s.summary.entry):
            return False
        before, after = s.values(this, [leaf]), s.values(new, [leaf])
        if leaf.kind == "PARTY":
            is_longer = lt(length(before), length(after))
            return all_([is_longer, overlap(before, s.actors), subset(after, before)])
        serials = inputs(
            tuple([each.payload for each in leaves(s.created) if each.template != this.template])
        )
        if not leaf.is_single or read(this, leaf) & (s.reading.compared | serials):
            return False
        is_unrecorded = all(agree(this, new, other) is True for other in s.fields(this, "PARTY"))
        is_step = s.seen(inputs(after) == inputs(before)) and lt(units(before[0]), units(after[0]))
        return is_unrecorded and and_(is_step, s.names(this, s.actors))

    is_repeated = s.any_successor(this, lambda new: any_([counts_again(new, leaf) for leaf in fields]))
    if is_repeated is False:
        return False
    is_free = all_of(s.consumed, lambda contract: is_same(contract, this))
    return all_([is_repeated, is_free, not_(or_(s.leaves_mark, subset(this.signatories, s.actors)))])


def padded_quorum(s: Scene) -> Bool:
    """The list of those who act is long enough only since it names one of them again."""
    this = s.summary.this
    if this is None:
        return False

    def is_padded(leaf: Leaf) -> Bool:
        listed = select(s.summary.argument, leaf.path)
        if leaf.is_single or len(items := slots(listed)) < 2 or not inputs(listed) <= inputs(s.actors):
            return False
        (before, _), (is_there, last) = items[-2:]
        is_again = any_([and_(guard, equal(party, last)) for guard, party in items[:-1]])
        if s.is_replay:
            return is_again
        length = inputs(is_there)
        counts = [g for g in s.reading.guards if not comes_from(Source.ARGUMENT, inputs(g) - length)]
        shorter = Substitution(dict.fromkeys(length - inputs(before), False))
        return all_([is_there, is_again, any_([not_(shorter(guard)) for guard in counts])])

    found = any_([is_padded(leaf) for leaf in s.arguments("PARTY")])
    return found is not False and and_(found, not_(subset(this.signatories, s.actors)))
