"""Value that is given on the word of a contract that the caller can make up."""

from __future__ import annotations

from certs.terms import DIV, MUL, Bool, all_, and_, lt, not_, or_, subterms
from damlsec.claims.assets import Holding
from damlsec.claims.paths import NUMBERS
from damlsec.drafting.harms.mints import is_foreign
from damlsec.drafting.harms.reading import Inputs, comes_from, inputs
from damlsec.drafting.harms.scene import Scene
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import any_of, leaves, non_empty


def _is_made_up(s: Scene, contract: Contract, signers: Segments, kept: Inputs) -> Bool:
    """Whether the caller picks it and can sign it alone, and the run neither tests nor keeps who signs."""
    is_unread = inputs(signers).isdisjoint(s.reading.tested | kept)
    if not (is_unread and s.seen(comes_from(Source.ARGUMENT, inputs(contract.id.id)))):
        return False
    is_pinned = any_of(s.stored, lambda other: s.points_to(other, contract))
    return all_([non_empty(signers), subset(contract.signatories, s.actors), not_(is_pinned)])


def _is_minted(s: Scene, new: Holding) -> Bool:
    return and_(is_foreign(s, new), lt(0, s.supply_change(new)))


def _is_factor(number: Inputs, new: Holding) -> bool:
    """Whether an amount is something else times a number, or divided by it."""
    products = [inputs(term) for term in subterms([new.amount]) if term.op in (MUL, DIV)]
    return any(each & number and each - number for each in products)


def forged_rate(s: Scene) -> Bool:
    def is_priced_by(contract: Contract, new: Holding) -> Bool:
        rate = inputs(s.values(contract, s.fields(contract, *NUMBERS)))
        is_rate = s.seen(_is_factor(rate, new))
        is_sum = s.seen(rate & inputs(new.amount) and not rate & s.reading.compared)
        if contract.template in s.habits.tokens or not (is_rate or is_sum):
            return False
        is_believed = or_(and_(is_rate, not_(s.is_ended(contract))), is_sum and _is_minted(s, new))
        return and_(_is_made_up(s, contract, contract.signatories, s.kept), is_believed)

    def profits(new: Holding) -> Bool:
        is_forged = any_of(s.stored, lambda contract: is_priced_by(contract, new))
        if is_forged is False or not s.is_callers(new):
            return False
        is_taken = any_of(
            s.taken,
            lambda old: all_([s.is_alike(old, new), apart(old.owners, s.actors), lt(s.purse_change(old), 0)]),
        )
        is_gain = and_(overlap(new.owners, s.actors), lt(0, s.purse_change(new)))
        return all_([is_forged, is_gain, or_(_is_minted(s, new), is_taken)])

    return s.any_given(profits)


def forged_approval(s: Scene) -> Bool:
    """The run tests what a contract says, and not who says it, before it acts in an absent party's name."""

    def is_believed(contract: Contract) -> Bool:
        if contract.template in s.habits.holder or not s.seen(inputs(contract.payload) & s.reading.equated):
            return False
        return _is_made_up(s, contract, contract.signatories, s.kept | inputs(s.actors))

    def is_granted(new: Contract) -> Bool:
        return and_(s.names(new, s.actors), not_(subset(new.signatories, s.actors)))

    is_forged = any_of(s.stored, is_believed)
    return is_forged is not False and and_(is_forged, any_of(s.created, is_granted))


def counterfeit_deposit(s: Scene) -> Bool:
    """An issuer credits as much as it is given, and what it credits does not say whose that was."""

    def is_backed_by(paid: Holding, new: Holding) -> Bool:
        if not (s.is_token(paid) and s.is_callers(paid) and s.seen(inputs(paid.amount) & inputs(new.amount))):
            return False
        others = [c.payload for c in leaves(s.created) if c.template not in s.asset(paid).templates]
        kept = inputs((new.contract.payload, *others))
        return and_(_is_made_up(s, paid.contract, paid.issuers, kept), not_(s.is_alike(paid, new)))

    def is_credited(new: Holding) -> Bool:
        is_forged = any_of(s.taken, lambda paid: is_backed_by(paid, new))
        return is_forged is not False and all_([is_forged, overlap(new.owners, s.actors), _is_minted(s, new)])

    return s.any_given(is_credited)
