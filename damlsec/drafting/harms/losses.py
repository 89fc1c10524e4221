"""Value, or a hold on it, that a choice loses on the way."""

from __future__ import annotations

from certs.terms import Bool, all_, and_, any_, eq, le, lt, not_, or_, sub
from damlsec.claims.assets import Holding
from damlsec.claims.paths import NUMBERS, field_of, select
from damlsec.drafting import vocabulary as names
from damlsec.drafting.harms.reading import comes_from, inputs, is_scaled
from damlsec.drafting.harms.scene import SWITCHES, Scene, is_same
from damlsec.drafting.harms.strangers import parties_of
from damlsec.drafting.queries import apart, keep, overlap
from damlsec.drafting.vocabulary import mentions, verb
from damlsec.engine.values.data import List, Map, units
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, length, non_empty

_LARGE = 1_000
"""No flat fee is as much."""


def missing_refund(s: Scene) -> Bool:
    """Someone put a holding into a carrier, and calling it off gives nothing back."""

    def is_lost(h: Holding) -> Bool:
        holder = s.holder(h)
        if s.is_token(h) or not (s.habits.is_funded(holder) and s.habits.payouts(holder)):
            return False
        receivers = tuple(
            [p for path in s.habits.receivers(holder) for p in select(h.contract.payload, path)]
        )
        is_declined = and_(overlap(s.actors, receivers), apart(s.actors, h.owners))
        is_called_off = mentions(names.CALL_OFF, verb(s.summary.entry))
        is_alone = all_of(s.stored, lambda contract: is_same(contract, h.contract))
        return all_([or_(is_declined, is_called_off), is_alone, apart(s.actors, h.issuers), lt(0, h.worth)])

    return all_([not_(non_empty(s.created)), not_(s.reading.waited), s.any_taken(is_lost)])


def forgotten_change(s: Scene) -> Bool:
    noticed = s.kept | s.reading.equated | s.reading.branches

    def is_forgotten(h: Holding) -> Bool:
        if (
            not (s.is_token(h) and s.holder(h).amount and s.is_picked(h.contract))
            or inputs(h.amount) & noticed
        ):
            return False
        pays = any_of(s.given, lambda new: and_(s.is_alike(h, new), apart(new.owners, h.owners)))
        return bool(h.owners) and all_([pays, lt(s.supply_change(h), 0), apart(s.actors, h.issuers)])

    return s.any_taken(is_forgotten)


def unread_input(s: Scene) -> Bool:
    """A merge or a payout consumes a holding, and what it makes does not depend on that one's amount."""
    noticed = s.kept | s.reading.equated | s.reading.branches

    def is_dropped(h: Holding) -> Bool:
        holder = s.holder(h)
        if not (holder.amount and h.owners and s.habits.is_plain(holder)) or inputs(h.amount) & noticed:
            return False
        if s.is_token(h):
            others = keep(s.taken, lambda other: not_(is_same(other.contract, h.contract)))
            is_input = s.is_picked(h.contract) and any_of(others, lambda other: s.is_alike(h, other))
        else:
            is_input = s.habits.is_funded(holder) and s.seen(comes_from(Source.ARGUMENT, s.amounts))
        is_closed = all_of(s.stored + s.created, lambda c: c.template in s.asset(h).templates)
        is_made = any_of(s.given, lambda new: s.is_alike(h, new))
        return all_([is_input, is_closed, is_made, lt(s.supply_change(h), 0), apart(s.actors, h.issuers)])

    return s.any_taken(is_dropped)


def lost_remainder(s: Scene) -> Bool:
    """Less comes out than went in, by more than a flat fee, and by no number that the run states."""
    if is_scaled([h.amount for h in leaves(s.given)]) or comes_from(Source.NOW, s.amounts):
        return False
    given = s.arguments(*NUMBERS)
    stated = tuple([number for leaf in given for number in select(s.summary.argument, leaf.path)])

    def loses(old: Holding) -> Bool:
        moved, loss = s.moved[s.asset(old)], sub(0, s.supply_change(old))
        if not (s.holder(old).amount and s.holder(old).owner and s.habits.is_plain(s.holder(old))):
            return False
        terms = flat_map(s.others(old), lambda c: s.values(c, s.fields(c, *NUMBERS)))
        is_passed_on = any_of(s.given, lambda new: and_(s.is_alike(old, new), apart(new.owners, old.owners)))
        is_regrouped = and_(lt(2, length(moved)), any_of(s.given, lambda new: s.is_alike(old, new)))
        is_recorded = any_of(
            s.created, lambda c: c.template not in s.asset(old).templates and bool(s.fields(c, *NUMBERS))
        )
        is_stated = any_of(terms, lambda number: eq(units(number), loss))
        is_burnt = and_(not_(is_passed_on), any_of(stated, lambda number: eq(units(number), loss)))
        is_large = le(_LARGE * 10**old.scale, loss)
        # A carrier that is paid for out of other holdings was only an order.
        is_owned = s.is_token(old) or all_of(s.taken, lambda h: h.contract.template == old.contract.template)
        is_sane = all_of(moved, lambda h: eq(h.worth, h.amount))
        excused = any_([is_recorded, is_stated, is_burnt, s.doubt(not_(is_large)), s.is_named_for_supply()])
        return all_([or_(is_passed_on, is_regrouped), lt(0, loss), is_owned, is_sane, not_(excused)])

    return s.any_taken(loses)


def destroyed_holding(s: Scene) -> Bool:
    """A party that the holding names, but neither its owner nor its issuer, burns it."""

    def is_destroyed(h: Holding) -> Bool:
        is_root = s.summary.this is not None and is_same(h.contract, s.summary.this)
        is_unasked = and_(apart(s.actors, h.owners + h.issuers), s.names(h.contract, s.actors))
        return s.is_token(h) and all_([is_root, non_empty(h.owners), lt(0, h.worth), is_unasked])

    return all_([not_(non_empty(s.created)), not_(s.doubt(s.reading.waited)), s.any_taken(is_destroyed)])


def overwritten_holding(s: Scene) -> Bool:
    """The caller pays in, and what another party had there is gone, as when a bid is not refunded."""
    if is_scaled([h.amount for h in leaves(s.given)]) or comes_from(Source.NOW, s.amounts):
        return False

    def is_gone(h: Holding) -> Bool:
        holder = s.holder(h)
        if not (holder.amount and h.owners and (s.is_token(h) or s.habits.is_funded(holder))):
            return False
        if inputs(h.amount) & s.kept and not s.habits.is_in_map(holder):
            return False
        is_outsider = apart(s.actors, parties_of(s, h))
        if is_outsider is False:
            return False
        is_destroyed = and_(lt(s.purse_change(h), 0), le(s.supply_change(h), s.purse_change(h)))
        is_closed = all_of(s.stored + s.created, lambda c: c.template in s.asset(h).templates)
        return all_([is_closed, is_outsider, is_destroyed, not_(s.gains(h.owners))])

    is_lost = s.any_taken(is_gone)
    return is_lost is not False and all_([is_lost, s.actor_spends(), not_(s.reading.waited)])


def dropped_hold(s: Scene) -> Bool:
    """A merge keeps the state of one input, and never looks at the other's."""
    noticed = s.reading.tested | s.kept

    def drops(old: Holding, new: Holding) -> Bool:
        is_sum = s.seen(inputs(old.amount) < inputs(new.amount))
        if old.contract.template != new.contract.template or not is_sum:
            return False
        found = []
        for field in dict.fromkeys(leaf.field for leaf in s.fields(old.contract, *SWITCHES, "PARTY")):
            before, after = field_of(old.contract.payload, field), field_of(new.contract.payload, field)
            own = inputs(before)
            is_hold = type(before) not in (List, Map) and s.seen(s.habits.blocks_owner(s.holder(old), own))
            if is_hold and field != s.holder(old).owner and not own & noticed:
                found.append(not_(equal(before, after)))
        return all_([any_(found), s.is_alike(old, new), apart(s.actors, old.issuers)])

    def is_merged(old: Holding) -> Bool:
        has_other = any_of(
            s.taken, lambda h: and_(s.is_alike(h, old), not_(is_same(h.contract, old.contract)))
        )
        return s.is_picked(old.contract) and and_(has_other, any_of(s.given, lambda new: drops(old, new)))

    return s.any_taken(is_merged)
