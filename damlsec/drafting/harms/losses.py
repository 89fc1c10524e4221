"""Value, or a hold on it, that a choice loses on the way."""

from __future__ import annotations

from certs.terms import Bool, all_, and_, any_, lt, not_, or_
from damlsec.claims.assets import Holding
from damlsec.claims.paths import field_of, select
from damlsec.drafting import vocabulary as names
from damlsec.drafting.harms.reading import inputs
from damlsec.drafting.harms.scene import SWITCHES, Scene, is_same
from damlsec.drafting.queries import apart, overlap
from damlsec.drafting.vocabulary import mentions, verb
from damlsec.engine.values.data import List, Map
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import all_of, any_of, leaves, non_empty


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

    return all_([not_(non_empty(s.created)), not_(s.reading.waited), any_of(s.taken, is_lost)])


def forgotten_change(s: Scene) -> Bool:
    kept = inputs(tuple([contract.payload for contract in leaves(s.created)]))
    noticed = kept | s.reading.equated | s.reading.branches

    def is_forgotten(h: Holding) -> Bool:
        if (
            not (s.is_token(h) and s.holder(h).amount and s.is_picked(h.contract))
            or inputs(h.amount) & noticed
        ):
            return False
        pays = any_of(s.given, lambda new: and_(s.is_alike(h, new), apart(new.owners, h.owners)))
        return bool(h.owners) and all_([pays, lt(s.supply_change(h), 0), apart(s.actors, h.issuers)])

    return any_of(s.taken, is_forgotten)


def dropped_hold(s: Scene) -> Bool:
    """A merge keeps the state of one input, and never looks at the other's."""
    noticed = s.reading.tested | inputs(tuple([contract.payload for contract in leaves(s.created)]))

    def drops(old: Holding, new: Holding) -> Bool:
        if old.contract.template != new.contract.template or not s.seen(
            inputs(old.amount) & inputs(new.amount)
        ):
            return False
        found = []
        for field in dict.fromkeys(leaf.field for leaf in s.fields(old.contract, *SWITCHES, "PARTY")):
            before, after = field_of(old.contract.payload, field), field_of(new.contract.payload, field)
            own = inputs(before)
            is_hold = type(before) not in (List, Map) and s.seen(s.habits.blocks_owner(s.holder(old), own))
            if is_hold and not own & noticed:
                found.append(not_(equal(before, after)))
        return all_([any_(found), s.is_alike(old, new), apart(s.actors, old.issuers)])

    def is_merged(old: Holding) -> Bool:
        has_other = any_of(
            s.taken, lambda h: and_(s.is_alike(h, old), not_(is_same(h.contract, old.contract)))
        )
        return s.is_picked(old.contract) and and_(has_other, any_of(s.given, lambda new: drops(old, new)))

    return any_of(s.taken, is_merged)
