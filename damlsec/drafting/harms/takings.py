"""Holdings that are taken under a permit, and beyond what it says."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from certs.terms import Bool, Int, all_, and_, any_, eq, lt, not_, or_, sub
from damlsec.claims.assets import Holding
from damlsec.claims.paths import NUMBERS, Leaf, field_of, select
from damlsec.drafting import vocabulary as names
from damlsec.drafting.harms.reading import comes_from, inputs
from damlsec.drafting.harms.scene import Scene, is_same, read, signed_by, template
from damlsec.drafting.harms.strangers import parties_of, permits
from damlsec.drafting.queries import apart, keep, overlap, without
from damlsec.drafting.vocabulary import says
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments, units
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, non_empty


def _loses(s: Scene, h: Holding) -> Bool:
    """Whether its owner has less afterwards, though nobody whom it names acts."""
    return bool(h.owners) and and_(apart(s.actors, parties_of(s, h)), lt(s.purse_change(h), 0))


def _any_taking(s: Scene, is_excess: Callable[[Contract, Holding, Int], Bool]) -> Bool:
    """`is_excess` is given the owner's permit, a holding that the caller picks, and the owner's loss."""

    def is_taken(h: Holding) -> Bool:
        if not (s.is_token(h) and s.holder(h).amount and s.is_picked(h.contract)):
            return False
        signed = keep(s.others(h), lambda c: and_(signed_by(c, h.owners), s.names(c, s.actors)))
        is_pinned = any_of(permits(s, h), lambda c: s.points_to(c, h.contract))
        exceeds = any_of(signed, lambda permit: is_excess(permit, h, sub(0, s.purse_change(h))))
        if exceeds is False:
            return False
        return all_([exceeds, _loses(s, h), not_(any_([is_pinned, s.gains(h.owners), s.actor_spends()]))])

    return s.any_taken(is_taken)


def _sums(s: Scene, permit: Contract) -> list[Leaf]:
    """The numbers that may say how much a permit is good for."""
    fields = s.fields(permit, *NUMBERS)
    return [
        leaf for leaf in fields if leaf.is_single and not says(leaf.path, names.EACH_TIME | names.COUNTER)
    ]


def _value(contract: Contract, leaf: Leaf) -> Int:
    number: Int = units(field_of(contract.payload, leaf.path))
    return number


def reused_permit(s: Scene) -> Bool:
    def limits(permit: Contract, leaf: Leaf, h: Holding, loss: Int) -> Bool:
        number = _value(permit, leaf)
        moved = tuple([each.amount for each in leaves(s.given)])
        is_fixed = s.seen(any(each is number for each in moved) or inputs(number) & s.reading.equated)
        is_bound = s.is_compared(number, (h.amount, moved)) and lt(loss, number)
        return or_(is_bound, is_fixed and eq(loss, number))

    def is_reused(permit: Contract, h: Holding, loss: Int) -> Bool:
        is_repeatable = not_(or_(any_of(permits(s, h), s.is_used_up), s.leaves_mark))
        is_limited = any_([limits(permit, leaf, h, loss) for leaf in _sums(s, permit)])
        # A sum that falls due at some time is due once, even if it is a fee.
        is_due = s.seen(not comes_from(Source.ARGUMENT, s.amounts)) and (s.is_replay or s.reading.waited)
        is_sum = any_of(s.values(permit, s.fields(permit, *NUMBERS)), lambda number: eq(units(number), loss))
        is_fixed = s.seen(any(s.counts_on(permit, leaf) for leaf in s.fields(permit, *NUMBERS)))
        return and_(is_repeatable, or_(is_limited, all_([is_due, is_fixed, is_sum])))

    return _any_taking(s, is_reused)


def exceeded_permit(s: Scene) -> Bool:
    def is_exceeded(permit: Contract, _: Holding, loss: Int) -> Bool:
        sums = [leaf for leaf in _sums(s, permit) if leaf.kind == "NUMERIC" or says(leaf.path, names.AMOUNT)]
        if len(sums) != 1 or s.counts_on(permit, sums[0]):
            return False
        (leaf,), number = sums, _value(permit, sums[0])
        is_debited = s.any_successor(permit, lambda new: lt(_value(new, leaf), 0))
        is_unread = not any(read(permit, leaf) & inputs(new.payload) for new in leaves(s.created))
        is_sum = says(leaf.path, names.BUDGET) or s.is_ended(permit)
        return and_(lt(number, loss), or_(is_debited, and_(is_unread, is_sum)))

    return _any_taking(s, is_exceeded)


def planted_permit(s: Scene) -> Bool:
    def is_planted(permit: Contract, h: Holding, _: Int) -> Bool:
        has_terms = any(s.counts_on(permit, leaf) for leaf in s.fields(permit, *NUMBERS))
        return not has_terms and s.habits.is_side_effect(template(permit), s.asset(h)) and s.gains(s.actors)

    return _any_taking(s, is_planted)


def uncapped_taking(s: Scene) -> Bool:
    """The caller names the sum that an absent owner pays, and nothing that the owner signed limits it."""
    chosen = frozenset(term for term in s.amounts if origin_of(term).source is Source.ARGUMENT)

    def is_uncapped(h: Holding) -> Bool:
        signed = keep(s.others(h), lambda c: signed_by(c, h.owners))
        terms = flat_map(signed, lambda c: s.values(c, s.fields(c, "NUMERIC")))
        if not (
            s.is_token(h)
            and s.seen(chosen and inputs(tuple(leaves(terms))).isdisjoint(s.reading.compared | s.amounts))
        ):
            return False
        loss = sub(0, s.purse_change(h))
        is_beyond = and_(non_empty(terms), all_of(terms, lambda number: lt(units(number), loss)))
        return all_([is_beyond, _loses(s, h), not_(s.gains(h.owners)), not_(s.actor_spends())])

    return s.any_taken(is_uncapped)


def approved_taking(s: Scene) -> Bool:
    """An owner adds another party's holding to their own, and the issuer only approves."""

    def is_taken(h: Holding) -> Bool:
        this = s.summary.this
        if this is None or this.template != h.contract.template or not s.is_picked(h.contract):
            return False
        is_approved = and_(overlap(s.actors, h.issuers), apart(h.owners, s.actors + h.issuers))
        profits = s.gains(without(s.actors, h.issuers), lambda new: s.is_alike(h, new))
        is_permitted = any_of(s.others(h), lambda contract: signed_by(contract, h.owners))
        is_lost = and_(not_(is_same(h.contract, this)), lt(s.purse_change(h), 0))
        return all_([is_approved, is_lost, profits, not_(is_permitted), not_(s.gains(h.owners))])

    return s.any_taken(is_taken)


def redirected_payout(s: Scene) -> Bool:
    """A third party pays out to whomever they like what other choices pay to a party that the root names."""
    this = s.summary.this
    if this is None or this.template in s.habits.tokens:
        return False

    def is_redirected(new: Holding) -> Bool:
        payees = s.habits.payees(template(this), s.holder(new))
        entitled = tuple([party for path in sorted(payees) for party in select(this.payload, path)])
        if not entitled or not s.seen(comes_from(Source.ARGUMENT, inputs(new.owners))):
            return False
        is_outsider = not_(any_of(s.stored, lambda c: s.names(c, new.owners)))
        is_third = and_(apart(s.actors, entitled + new.issuers), not_(subset(this.signatories, s.actors)))
        return all_(
            [is_outsider, is_third, s.is_ended(this), not_(s.actor_spends()), not_(s.gains(entitled))]
        )

    return s.any_given(is_redirected)


def counterfeit_payment(s: Scene) -> Bool:
    @cache
    def is_worthless(paid: Holding) -> Bool:
        """Whether no stored contract names its issuer, but for the holdings that the caller brings."""

        def is_silent(contract: Contract) -> Bool:
            is_brought = contract.template in s.asset(paid).templates and s.is_picked(contract)
            is_own = is_brought and any_of(
                s.taken, lambda h: h.contract.id.id is contract.id.id and _is_brought(s, h, paid)
            )
            return or_(is_own, not_(s.names(contract, paid.issuers)))

        is_priced = any_of(s.taken, lambda h: s.is_compared(h.amount, h.amount) and _is_brought(s, h, paid))
        return bool(paid.issuers) and is_priced is not False and and_(is_priced, all_of(s.stored, is_silent))

    def is_sound(paid: Holding) -> Bool:
        return not_(is_worthless(paid))

    def is_cheated(parties: Segments) -> Bool:
        is_paid_well = s.gains(parties, is_sound)
        return all_([apart(s.actors, parties), s.gains(parties), not_(is_paid_well)])

    def is_settled(contract: Contract) -> Bool:
        """Whether a contract that names a price, such as a loan, is gone."""
        has_price = any(s.seen(s.counts_on(contract, leaf)) for leaf in s.fields(contract, *NUMBERS))
        is_gone = not_(s.any_successor(contract, lambda _: True))
        return has_price and and_(is_gone, any_of(contract.signatories, lambda party: is_cheated((party,))))

    pays_for_holding = any_of(s.taken, lambda h: and_(lt(s.purse_change(h), 0), is_cheated(h.owners)))
    return or_(
        pays_for_holding, any_of(s.consumed, lambda c: c.template not in s.habits.holder and is_settled(c))
    )


def _is_brought(s: Scene, h: Holding, paid: Holding) -> Bool:
    return and_(s.is_alike(h, paid), not_(apart(h.owners, s.actors)))
