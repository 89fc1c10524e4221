"""Contracts that are taken, changed or ended by a party whom nobody has let in."""

from __future__ import annotations

from certs.terms import Bool, all_, and_, any_, le, lt, not_, or_
from damlsec.claims.assets import Holding
from damlsec.claims.paths import NUMBERS, Leaf, field_of
from damlsec.drafting import vocabulary as names
from damlsec.drafting.assets.evidence import CHANGE, NAMES, PAYOUT
from damlsec.drafting.harms.reading import Inputs, comes_from, inputs
from damlsec.drafting.harms.scene import SWITCHES, TIMES, Scene, agree, is_same, read, signed_by, template
from damlsec.drafting.queries import keep, overlap
from damlsec.drafting.vocabulary import mentions, says
from damlsec.engine.core.effects import Contract, Lookup
from damlsec.engine.values.data import List, Map, Segments
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import all_of, any_of, leaves, length, non_empty

_WEAK = (CHANGE, PAYOUT, NAMES)
_STATE = (*SWITCHES, "TEXT")


def parties_of(s: Scene, h: Holding) -> Segments:
    """Those who may have a say in a holding. An entry of a map names its key, and not the other keys."""
    amount = s.holder(h).amount
    fields = s.fields(h.contract, "PARTY")
    named = [leaf for leaf in fields if leaf.path != (*amount[:-1], "key")]
    trusted = [leaf for leaf in named if not s.habits.is_let_in_freely(s.holder(h), leaf.path)]
    return h.owners + h.issuers + s.values(h.contract, trusted if s.is_token(h) else named)


def permits(s: Scene, h: Holding) -> Segments:
    """The stored contracts that might give leave to touch a holding."""

    def is_other(contract: Contract) -> Bool:
        return not s.habits.is_token(contract.template, s.asset(h)) and not_(is_same(contract, h.contract))

    return keep(s.stored, is_other)


def seized_holding(s: Scene) -> Bool:
    def is_seized(h: Holding) -> Bool:
        named = parties_of(s, h)
        is_outsider = not_(overlap(s.actors, named))
        # An ownerless carrier is a stock that its issuer has put out to be drawn on.
        if is_outsider is False or not (h.owners or s.is_token(h)):
            return False
        stays = all_of(s.given, lambda new: subset(new.owners, named))
        is_weak = s.holder(h).evidence in _WEAK
        is_doubtful = is_weak and not_(non_empty(h.owners))
        excuses = [
            and_(s.actor_spends(), not_(_is_usurped(s, h))),
            s.gains(h.owners),
            _is_permitted(s, h),
            s.doubt(and_(s.reading.waited, or_(not_(_is_swept_up(s, h)), _is_let_again(s, h)))),
            s.doubt(and_(stays, _is_due(s, h))),
            is_weak and _is_filled(s, h),
            and_(is_doubtful, any_of(s.created, lambda new: signed_by(new, h.issuers))),
        ]
        return all_([is_outsider, _is_hurt(s, h), not_(any_(excuses))])

    return s.any_taken(is_seized)


def _is_usurped(s: Scene, h: Holding) -> Bool:
    """Whether the caller gets all of a token, whatever its time, state and price."""
    if not s.is_token(h) or s.holder(h).evidence in _WEAK or has_condition(s, h.contract, s.reading.tested):
        return False
    return and_(_is_swept_up(s, h), not_(s.reading.waited))


def _is_filled(s: Scene, h: Holding) -> Bool:
    """Whether it is an order of its owner's, and the caller signs a deal with them."""

    def is_deal(new: Contract) -> Bool:
        is_joint = and_(signed_by(new, s.actors), signed_by(new, h.owners))
        return new.template not in s.asset(h).templates and is_joint

    return and_(signed_by(h.contract, h.owners), any_of(s.created, is_deal))


def _is_swept_up(s: Scene, h: Holding) -> Bool:
    """Whether the caller gets all of a holding, and shows no other contract. A reward for tidying is less."""

    def is_all(new: Holding) -> Bool:
        return all_(
            [s.is_alike(h, new), s.is_token(new), overlap(new.owners, s.actors), le(h.amount, new.amount)]
        )

    def is_no_cash(contract: Contract) -> Bool:
        return contract.template not in s.habits.cash

    is_copied = [new for new in leaves(s.given) if s.seen(new.amount is h.amount) and s.is_callers(new)]
    return bool(is_copied) and and_(not_(non_empty(keep(permits(s, h), is_no_cash))), any_of(s.given, is_all))


def _is_let_again(s: Scene, h: Holding) -> Bool:
    """Whether a title, such as a name, is held for a term that the run waits for and then starts anew."""
    terms = [leaf for leaf in s.fields(h.contract, *TIMES) if read(h.contract, leaf) & s.reading.tested]
    return not s.holder(h).amount and s.any_successor(
        h.contract, lambda new: any(comes_from(Source.NOW, read(new, leaf)) for leaf in terms)
    )


def _is_hurt(s: Scene, h: Holding) -> Bool:
    """Whether its owner has less, or as much in another state."""
    old = h.contract
    fields = dict.fromkeys(leaf.field for leaf in s.fields(old, *_STATE, "PARTY"))
    amount = s.holder(h).amount
    state = [
        field
        for field in fields
        if type(field_of(old.payload, field)) not in (List, Map) and field != amount[: len(field)]
    ]

    def is_as_before(new: Contract) -> Bool:
        return all_([equal(field_of(old.payload, field), field_of(new.payload, field)) for field in state])

    is_altered = and_(le(s.purse_change(h), 0), not_(s.any_successor(old, is_as_before)))
    return or_(lt(s.purse_change(h), 0), is_altered)


def _is_due(s: Scene, h: Holding) -> Bool:
    """Whether the run waits for a state of the holding, or of something that its signatories keep."""
    usual = s.habits.usual_guards(s.holder(h))
    tested = inputs(tuple([guard for guard in s.reading.guards if guard not in usual])) | s.reading.branches
    vouched = keep(
        permits(s, h), lambda c: and_(signed_by(c, h.contract.signatories), not_(_is_own_bill(s, c, h)))
    )
    return or_(
        has_condition(s, h.contract, tested - inputs((h.amount, h.instrument))),
        any_of(vouched, lambda contract: has_condition(s, contract, tested)),
    )


def has_condition(s: Scene, contract: Contract, tested: Inputs) -> bool:
    state = inputs(s.values(contract, s.fields(contract, *_STATE)))
    numbers = inputs(s.values(contract, s.fields(contract, *NUMBERS)))
    return bool(tested & (state | (numbers & s.reading.compared)))


def _is_permitted(s: Scene, h: Holding) -> Bool:
    found, profits = permits(s, h), s.gains(s.actors)
    # The third parties that an escrow names may give their word in a contract, and not act.
    signers = s.habits.survey.profile(template(h.contract)).signatories
    third = [leaf for leaf in s.fields(h.contract, "PARTY") if leaf.path not in signers]
    keepers = () if s.is_token(h) else s.values(h.contract, third)
    is_known = any_of(found, lambda c: and_(s.names(c, s.actors), not_(subset(c.signatories, s.actors))))

    def gives_leave(permit: Contract) -> Bool:
        is_limited = any_([s.is_used_up(permit), s.is_switch(permit), s.points_to(permit, h.contract)])
        is_open = any_([is_limited, s.leaves_mark, not_(profits)])
        by_owner = and_(signed_by(permit, h.owners), or_(is_known, is_open))
        is_customers = or_(and_(profits, _is_credential(s, permit, h)), _is_own_bill(s, permit, h))
        appoints = and_(s.names(permit, s.actors), not_(is_customers))
        for_owner = and_(s.names(permit, h.owners), or_(s.names(permit, s.actors), s.is_used_up(permit)))
        is_vouched = not s.habits.is_made_for_anyone(template(permit)) and or_(appoints, for_owner)
        by_keeper = and_(signed_by(permit, keepers), s.names(permit, s.actors))
        return any_([by_owner, by_keeper, and_(signed_by(permit, h.contract.signatories), is_vouched)])

    is_listed = any_of(
        s.summary.actions, lambda n: type(n) is Lookup and and_(n.found, overlap(n.maintainers, h.owners))
    )
    return or_(any_of(found, gives_leave), is_listed)


def _is_own_bill(s: Scene, permit: Contract, h: Holding) -> Bool:
    """Whether the run uses up a contract that has the caller in the field where the holding has its owner."""
    owner = s.holder(h).owner
    alike = [leaf for leaf in s.fields(permit, "PARTY") if owner and leaf.path[-1] == owner[-1]]
    return and_(overlap(s.values(permit, alike), s.actors), s.is_used_up(permit))


def _is_credential(s: Scene, permit: Contract, h: Holding) -> Bool:
    """Whether a contract only says that a party may be an owner, as every owner's does."""
    is_bound_to_owner = bool(h.owners) and not s.habits.can_be_given(s.holder(h))
    if mentions(names.CREDENTIAL, template(permit).name) or is_bound_to_owner:
        return True
    customers = [
        leaf for leaf in s.fields(permit, "PARTY") if leaf.is_single and says(leaf.path, names.CUSTOMER)
    ]
    return overlap(s.values(permit, customers), s.actors)


def _is_unguarded(s: Scene, this: Contract) -> Bool:
    """Whether the root is consumed by an outsider who pays nothing and shows nothing."""

    def vouches(other: Contract) -> Bool:
        return and_(not_(is_same(other, this)), s.names(this, other.signatories))

    excuses = [
        s.names(this, s.actors),
        s.doubt(s.reading.waited),
        s.actor_spends(),
        s.gains(this.signatories),
        any_of(s.stored, vouches),
        any_of(s.summary.actions, lambda node: type(node) is Lookup),
    ]
    return this.template not in s.habits.holder and and_(s.is_ended(this), not_(any_(excuses)))


def ended_contract(s: Scene) -> Bool:
    this = s.summary.this
    if this is None or s.doubt(has_condition(s, this, s.reading.tested)):
        return False
    return and_(_is_unguarded(s, this), not_(any_of(s.created, lambda new: signed_by(new, this.signatories))))


def _is_at_stake(s: Scene, old: Contract, new: Contract, leaf: Leaf) -> Bool:
    """Anyone may add to a collection, unless its parties can mint. Nobody may strike off a party."""
    if leaf.is_single or leaf.kind != "PARTY":
        return leaf.is_single
    before, after = s.values(old, [leaf]), s.values(new, [leaf])
    joins = s.habits.lets_mint(template(old), leaf.path) and overlap(after, s.actors)
    return or_(joins, and_(lt(1, length(before)), not_(subset(before, after))))


def overwritten_contract(s: Scene) -> Bool:
    """An open contract, such as an auction or a tally, builds on the numbers that it had."""
    this = s.summary.this
    if this is None:
        return False
    numbers = s.fields(this, *NUMBERS)

    def builds_on(new: Contract, leaf: Leaf) -> bool:
        is_kept = agree(this, new, leaf) is True
        return not is_kept and bool(read(this, leaf) & (read(new, leaf) | s.reading.compared))

    def overwrites(new: Contract, leaf: Leaf) -> Bool:
        own = read(this, leaf)
        if has_condition(s, this, s.reading.tested - own) or not s.seen(
            s.habits.matters(template(this), own)
        ):
            return False
        return not_(agree(this, new, leaf))

    def is_overwritten(new: Contract) -> Bool:
        if any(builds_on(new, leaf) for leaf in numbers):
            return False
        fields = s.fields(this, *_STATE, *NUMBERS, "PARTY")
        return any_([and_(_is_at_stake(s, this, new, leaf), overwrites(new, leaf)) for leaf in fields])

    is_all = all_of(s.created, lambda new: new.template == this.template)
    return all_([_is_unguarded(s, this), is_all, s.any_successor(this, is_overwritten)])
