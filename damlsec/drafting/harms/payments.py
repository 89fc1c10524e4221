"""Contracts that name a price, and are settled though it is not paid."""

from __future__ import annotations

from collections.abc import Callable

from certs.terms import Bool, Int, Substitution, Term, add, all_, and_, any_, eq, le, lt, not_, or_
from damlsec.claims.assets import Holding
from damlsec.claims.paths import NUMBERS, Leaf, Path, field_of, select
from damlsec.drafting.assets.guess import is_carrier
from damlsec.drafting.harms.reading import Inputs, inputs
from damlsec.drafting.harms.scene import Scene, agree, is_same, read, signed_by, template
from damlsec.drafting.queries import apart, keep, overlap, without
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments, units
from damlsec.engine.values.merging import slots
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.sequences import all_of, any_of, leaves, length, non_empty

_MANY = 1_000
"""Of the smallest units. A price that is less may be a rate."""


def _settles(s: Scene, is_unpaid: Callable[[Contract, Segments], Bool]) -> Bool:
    """`is_unpaid` is given the root, which the run uses up, and those who signed it and do not act."""
    this = s.summary.this
    if this is None or this.template in s.habits.cash or not _prices(s, this):
        return False
    creditors = without(this.signatories, s.actors)
    return all_([is_unpaid(this, creditors), s.is_used_up(this), non_empty(creditors)])


def _prices(s: Scene, bill: Contract) -> list[Int]:
    """The numbers that may say what is to be paid."""
    holder = s.habits.holder.get(template(bill))
    carried = holder.numbers if holder and is_carrier(holder) else []
    paths = [leaf.path for leaf in s.fields(bill, *NUMBERS) if leaf.is_single and leaf.path not in carried]
    return [units(field_of(bill.payload, path)) for path in paths]


def _is_tendered(s: Scene, h: Holding) -> Bool:
    """Whether the caller brings a holding of their own, which another party issued."""
    is_cash = h.contract.template in s.habits.cash and bool(s.holder(h).amount) and s.is_picked(h.contract)
    return is_cash and and_(overlap(h.owners, s.actors), apart(h.issuers, s.actors))


def _booked(s: Scene) -> Inputs:
    """What the new contracts keep, other than cash. A sum that is kept may be paid later."""
    return inputs(tuple([new.payload for new in leaves(s.created) if new.template not in s.habits.cash]))


def _is_rewarded(s: Scene, h: Holding) -> Bool:
    """Whether the run gives the caller something other than more of this holding."""
    is_granted = any_of(s.created, lambda c: c.template not in s.habits.holder and s.names(c, s.actors))
    return or_(is_granted, s.gains(s.actors, lambda new: not_(s.is_alike(h, new))))


def unmade_payment(s: Scene) -> Bool:
    """The caller's holding is held against the price, and stays theirs as it was."""

    def is_as_before(h: Holding, new: Holding) -> Bool:
        kinds = ("PARTY", "BOOL", "ENUM", "TEXT", "TIMESTAMP")
        is_token = new.contract.template == h.contract.template
        return is_token and all_([agree(h.contract, new.contract, f) for f in s.fields(h.contract, *kinds)])

    def is_kept(bill: Contract, h: Holding) -> Bool:
        prices = [price for price in _prices(s, bill) if s.is_compared(price, h.amount)]
        if not (prices and s.is_callers(h)) or inputs((h.amount, *prices)) & _booked(s):
            return False
        payees = inputs(tuple([new.owners for new in leaves(s.given) if s.asset(new) is s.asset(h)]))
        if not payees <= inputs((s.actors, h.owners)):
            return False
        pieces = keep(s.given, lambda new: s.is_alike(h, new))
        contracts = [h.contract, *[new.contract for new in leaves(pieces)]]
        is_reserved = any_of(s.created, lambda c: any_([s.points_to(c, each) for each in contracts]))
        if h.sign == 0:  # To show at least so much is a proof of funds, and what it earns may go by it.
            is_exact = s.seen(inputs(h.amount) & s.reading.equated) and not inputs(tuple(prices)) & s.amounts
            is_meant = is_exact and not inputs(h.amount) & s.amounts and _is_rewarded(s, h)
        else:
            is_back = and_(eq(s.purse_change(h), 0), all_of(pieces, lambda new: is_as_before(h, new)))
            is_meant = and_(is_back, or_(_is_rewarded(s, h), eq(length(pieces), 1)))
        return all_([is_meant, _is_tendered(s, h), not_(is_reserved)])

    def is_unpaid(bill: Contract, creditors: Segments) -> Bool:
        is_shown = any_of(s.taken + s.untouched, lambda h: is_kept(bill, h))
        return is_shown is not False and and_(is_shown, _is_free(s, bill, creditors))

    return _settles(s, is_unpaid)


def _own(s: Scene, bill: Contract) -> Segments:
    """The caller's holdings that are taken. A bill that counts as a holding is no payment."""
    return keep(s.taken, lambda h: and_(overlap(h.owners, s.actors), not_(is_same(h.contract, bill))))


def _is_free(s: Scene, bill: Contract, creditors: Segments) -> Bool:
    """Whether the caller parts with nothing, and the creditors get nothing."""
    return not_(or_(any_of(_own(s, bill), lambda h: lt(s.purse_change(h), 0)), s.gains(creditors)))


def optional_payment(s: Scene) -> Bool:
    """A holding that is too small is not taken, and all else happens as if it were."""

    def is_spared(price: Int, h: Holding) -> Bool:
        amount, is_taken = h.amount, s.is_ended(h.contract)
        if not (isinstance(amount, Term) and {amount} == inputs(amount) <= inputs(is_taken) - _booked(s)):
            return False
        others = [guard for guard, new in slots(s.created) if new.template not in s.asset(h).templates]
        if any(guard is not True and Substitution({amount: price})(guard) is not guard for guard in others):
            return False
        would_be = any_([Substitution({amount: enough})(is_taken) for enough in (price, add(price, price))])
        return all_([lt(amount, price), not_(is_taken), would_be, _is_tendered(s, h)])

    def is_unpaid(bill: Contract, creditors: Segments) -> Bool:
        prices = [price for price in _prices(s, bill) if inputs(price) & s.reading.branches]
        is_short = s.is_replay or any_([is_spared(price, h) for price in prices for h in leaves(s.taken)])
        return is_short is not False and and_(is_short, _is_free(s, bill, creditors))

    return _settles(s, is_unpaid)


def cancelled_debt(s: Scene) -> Bool:
    """A signatory ends for nothing a contract that they can otherwise only pay off."""
    this = s.summary.this
    if this is None or not _prices(s, this) or inputs(this.payload) & s.reading.tested - inputs(s.actors):
        return False

    def is_dodged(debtor: Path, creditor: Path) -> Bool:
        owes, is_owed = select(this.payload, debtor), select(this.payload, creditor)
        is_agreed = and_(signed_by(this, owes), signed_by(this, is_owed))
        return all_([is_agreed, subset(s.actors, owes), apart(s.actors, is_owed)])

    found = any_([is_dodged(*each) for each in s.habits.debts(template(this))])
    return found is not False and all_(
        [found, s.is_ended(this), s.is_alone(this), not_(non_empty(s.created))]
    )


def _is_handed_over(s: Scene, h: Holding, creditors: Segments) -> Bool:
    def is_received(new: Holding) -> Bool:
        return all_([s.is_alike(h, new), overlap(new.owners, creditors), eq(new.amount, h.amount)])

    return and_(_is_tendered(s, h), any_of(s.given, is_received))


def _has_no_floor(s: Scene, bill: Contract, h: Holding) -> bool:
    """Whether a payment's amount is not booked, and is tested only against the one price or an argument."""
    amount, prices = inputs(h.amount), _prices(s, bill)
    tests = [each for each in s.reading.comparisons if each & amount]
    if amount & (s.reading.equated | _booked(s)):
        return False
    price = inputs(prices[0])
    others = [new.payload for new in leaves(s.created) if new.template != bill.template]
    is_plain = len(prices) == 1 and not price & inputs(tuple(others))
    stated = inputs(tuple([select(s.summary.argument, leaf.path) for leaf in s.arguments(*NUMBERS)]))
    return not tests or (is_plain and all(each <= amount | price | stated for each in tests))


def short_payment(s: Scene) -> Bool:
    """The least holding that there can be settles a contract, or pays off much of it."""

    def is_short(bill: Contract, h: Holding, creditors: Segments) -> Bool:
        if not _has_no_floor(s, bill, h):
            return False
        much, prices = max(_MANY, 10**h.scale), _prices(s, bill)

        def is_paid_off(new: Contract) -> Bool:
            return any_(
                [le(add(after, much), before) for before, after in zip(prices, _prices(s, new), strict=True)]
            )

        def follows_it(new: Holding) -> Bool:
            return bool(inputs(new.amount) & inputs(h.amount)) and overlap(new.owners, s.actors)

        is_last = and_(not_(s.any_successor(bill, lambda _: True)), all_([le(much, each) for each in prices]))
        is_settled = or_(is_last, s.any_successor(bill, is_paid_off))
        is_least = all_([eq(h.amount, 1), eq(length(_own(s, bill)), 1), not_(any_of(s.given, follows_it))])
        is_owed = or_(signed_by(bill, h.owners), _is_rewarded(s, h))  # Otherwise it may be a gift.
        return all_([is_least, _is_handed_over(s, h, creditors), is_settled, is_owed])

    return _settles(s, lambda bill, creditors: s.any_taken(lambda h: is_short(bill, h, creditors)))


def wrong_instrument(s: Scene) -> Bool:
    """A contract has a field of the same name as the payment's instrument, and the run tests neither."""

    def differs(bill: Contract, h: Holding, asked: Leaf) -> Bool:
        paths = [slot for slot in s.holder(h).instrument if isinstance(slot, tuple)]
        own = [leaf for leaf in s.fields(h.contract, asked.kind) if leaf.is_single and leaf.path in paths]
        paid = s.values(h.contract, [leaf for leaf in own if leaf.path[-1] == asked.path[-1]])
        if not paid or inputs(paid) & (s.reading.tested | _booked(s)):
            return False
        is_used = read(bill, asked) & (
            s.reading.tested | inputs(tuple([new.instrument for new in leaves(s.given)]))
        )
        return not is_used and not_(equal(paid[0], field_of(bill.payload, asked.path)))

    def is_wrong(bill: Contract, h: Holding, creditors: Segments) -> Bool:
        is_other = any_([differs(bill, h, leaf) for leaf in s.fields(bill, "TEXT", "ENUM") if leaf.is_single])
        return is_other is not False and and_(is_other, _is_handed_over(s, h, creditors))

    return _settles(s, lambda bill, creditors: s.any_taken(lambda h: is_wrong(bill, h, creditors)))
