"""A lock, a signature or a limit that a choice gets round, though the rest of the package keeps to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from certs.terms import Bool, Substitution, Term, all_, and_, any_, eq, lt, not_, or_
from damlsec.claims.assets import Holding
from damlsec.claims.paths import Leaf, Path, field_of
from damlsec.drafting.harms.reading import comes_from, inputs
from damlsec.drafting.harms.scene import SWITCHES, TIMES, Scene, is_same, signed_by, template
from damlsec.drafting.harms.strangers import has_condition
from damlsec.drafting.queries import apart, overlap, without
from damlsec.engine.core.effects import Contract, Exercise
from damlsec.engine.values.data import List, Optional, Value
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import all_of, any_of, leaves, non_empty

_COUNTED = (*TIMES, "INT64")


def _flag(value: Value) -> Any:
    """A Boolean, a constructor's number, or whether an Optional is set."""
    return value.present if type(value) is Optional else getattr(value, "tag", value)


def _by_owner(s: Scene, is_harmful: Callable[[Holding, Holding], Bool]) -> Bool:
    """Of a token's own choice that its owner alone controls. `is_harmful` is given it, and a new holding."""

    def is_own(old: Holding) -> Bool:
        this = s.summary.this
        if this is None or not s.is_token(old) or subset(s.actors, old.owners) is not True:
            return False
        is_done = s.any_given(lambda new: is_harmful(old, new))
        is_merge = all_of(s.stored, lambda c: c.template == this.template and s.is_ended(c))
        is_alone = and_(is_merge, not_(s.reading.waited))
        return all_([is_done, is_same(old.contract, this), apart(s.actors, old.issuers), is_alone])

    return s.any_taken(is_own)


def _is_eased(s: Scene, guards: list[Bool], old: Holding, new: Holding, field: Path) -> Bool:
    """Whether a time or a count stops the owner, and the one that a split or a transfer sets does not."""
    before, after = field_of(old.contract.payload, field), field_of(new.contract.payload, field)
    known = inputs((old.contract.payload, s.summary.now))
    limits = [guard for guard in guards if before in inputs(guard) and inputs(guard) <= known]
    is_eased = any_([and_(not_(guard), Substitution({before: after})(guard)) for guard in limits])
    is_aside = not_(and_(eq(old.amount, new.amount), subset(new.owners, old.owners)))
    return and_(is_eased, or_(is_aside, not inputs(before) & inputs(after) and lt(after, before)))


def lifted_hold(s: Scene) -> Bool:
    """A split or a transfer resets a field that stops the owner, and that they cannot reset otherwise."""

    def is_freed(old: Holding, new: Holding, field: Path) -> Bool:
        before, after = field_of(old.contract.payload, field), field_of(new.contract.payload, field)
        if s.is_replay:
            return not_(equal(before, after))
        held, freed, holder = _flag(before), _flag(after), s.holder(old)
        if type(before) is List:
            is_emptied = not inputs(after) and not inputs(before) & s.reading.tested
            return (
                is_emptied
                and s.habits.must_agree(holder, field)
                and non_empty(without(before.items, s.actors))
            )
        if any(leaf.path == field and leaf.is_single for leaf in s.fields(old.contract, *_COUNTED)):
            if field in holder.numbers or after is before or inputs(before) & s.reading.tested:
                return False
            return _is_eased(s, s.habits.transfer_guards(holder), old, new, field)
        if not (isinstance(held, Term) and isinstance(freed, int)) or inputs(before) & s.reading.tested:
            return False
        # A state of several may be a mere stage, so it counts only if it stops a transfer.
        guards = s.habits.usual_guards(holder) if type(freed) is bool else s.habits.transfer_guards(holder)
        holds = [guard for guard in guards if held in inputs(guard)]
        lifted = [guard for guard in holds if Substitution({held: freed})(guard) is True]
        if not lifted or not s.habits.needs_leave_to_set(holder, field, lambda value: _flag(value) == freed):
            return False
        return any_([not_(guard) for guard in lifted if not comes_from(Source.ARGUMENT, inputs(guard))])

    def is_lifted(old: Holding, new: Holding) -> Bool:
        if old.contract.template != new.contract.template:
            return False
        fields = dict.fromkeys(leaf.field for leaf in s.fields(old.contract, *SWITCHES, "PARTY", *_COUNTED))
        is_free = any_([is_freed(old, new, field) for field in fields])
        return is_free is not False and and_(is_free, s.is_alike(old, new))

    return _by_owner(s, is_lifted)


def ignored_hold(s: Scene) -> Bool:
    """An owner passes a holding on, though a flag that they cannot change stops their other transfers."""

    def is_held(old: Holding, leaf: Leaf) -> Bool:
        if s.is_replay:
            return True
        holder, value = s.holder(old), field_of(old.contract.payload, leaf.field)
        flag = _flag(value)
        if not isinstance(flag, Term) or inputs(value) & s.reading.tested:
            return False
        guards = [each for each in s.habits.transfer_guards(holder) if inputs(each) == {flag}]
        is_imposed = s.habits.is_set_only_by_others(holder, leaf.path)
        return is_imposed and any_([not_(guard) for guard in guards])

    def is_passed_on(old: Holding, new: Holding) -> Bool:
        if not s.seen(comes_from(Source.ARGUMENT, inputs(new.owners))) or not s.is_token(new):
            return False
        is_stopped = any_([is_held(old, leaf) for leaf in s.fields(old.contract, *SWITCHES, "PARTY")])
        return all_([is_stopped, s.is_alike(old, new), not_(s.names(old.contract, new.owners))])

    return _by_owner(s, is_passed_on)


def lapsed_permit(s: Scene) -> Bool:
    """A signatory's holding is taken under a contract that its other choices treat as revoked or expired."""
    this = s.summary.this
    if this is None or this.template in s.habits.tokens:
        return False
    lapses = s.habits.lapses(s.summary.entry)
    is_lapsed = any_([s.is_replay or each for each in lapses if inputs(each).isdisjoint(s.reading.tested)])

    def is_lost(h: Holding) -> Bool:
        is_absent = and_(signed_by(this, h.owners), apart(h.owners + h.issuers, s.actors))
        return s.is_token(h) and and_(is_absent, lt(s.purse_change(h), 0))

    return is_lapsed is not False and and_(is_lapsed, s.any_taken(is_lost))


def shed_signature(s: Scene) -> Bool:
    """A choice that sets one field also empties another, whose parties signed and can never be put back."""
    this = s.summary.this
    if this is None:
        return False
    absent = without(this.signatories, s.actors)

    def is_emptied(new: Contract, leaf: Leaf) -> Bool:
        before, after = field_of(this.payload, leaf.field), field_of(new.payload, leaf.field)
        if leaf.is_single or inputs(after) or inputs(before) & s.reading.tested:
            return False
        if s.habits.can_be_filled(template(this), leaf.path):
            return False
        return overlap(s.values(this, [leaf]), without(absent, new.signatories))

    def sheds(new: Contract) -> Bool:
        is_shed = any_([is_emptied(new, leaf) for leaf in s.fields(this, "PARTY")])
        is_aside = s.seen(comes_from(Source.ARGUMENT, inputs(new.payload)))
        return is_aside and and_(is_shed, overlap(absent, new.signatories))

    is_shed = s.any_successor(this, sheds)
    return is_shed is not False and all_([is_shed, s.is_ended(this), s.is_alone(this)])


def bypassed_controller(s: Scene) -> Bool:
    """A choice does no more than call another on the same holding, for which more parties must act."""
    this = s.summary.this
    if this is None or has_condition(s, this, s.reading.tested):
        return False

    def is_passed_over(h: Holding, node: Any) -> Bool:
        if type(node) is not Exercise or node.choice in ("Archive", s.summary.entry.choice):
            return False
        absent = without(node.controllers, s.actors + h.issuers)
        is_cut_out = not_(any_of(s.created, lambda new: s.names(new, absent)))
        is_named = s.seen(comes_from(Source.ARGUMENT, inputs(tuple([new.owners for new in leaves(s.given)]))))
        is_joint = subset(s.actors, node.controllers) is True and non_empty(absent)
        return is_named and all_([is_same(node.contract, this), is_joint, is_cut_out])

    def is_taken(h: Holding) -> Bool:
        is_bypassed = any_of(s.summary.actions, lambda node: is_passed_over(h, node))
        return is_bypassed is not False and all_(
            [is_bypassed, is_same(h.contract, this), apart(s.actors, h.issuers), s.is_alone(this)]
        )

    return s.any_taken(is_taken)
