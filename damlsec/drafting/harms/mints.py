"""Value that appears without its issuer's leave."""

from __future__ import annotations

from certs.terms import Bool, Int, Term, add, all_, and_, any_, eq, lt, not_, or_
from damlsec.claims.assets import Holder, Holding, change, same_instrument
from damlsec.claims.paths import NUMBERS, Leaf, select
from damlsec.drafting import vocabulary as names
from damlsec.drafting.assets.evidence import is_amount
from damlsec.drafting.assets.inference import END_POINT
from damlsec.drafting.harms.reading import comes_from, inputs, is_lower_bound, is_scaled
from damlsec.drafting.harms.scene import SWITCHES, Scene, agree, read, signed_by, template
from damlsec.drafting.queries import apart, keep, overlap, without
from damlsec.drafting.vocabulary import mentions, says
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import MAX_NUMERIC, Segments, units
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.sequences import any_of, flat_map, leaves, length, non_empty, total_of


def unapproved_mint(s: Scene) -> Bool:
    def rises(new: Holding) -> Bool:
        holder = s.holder(new)
        # A role that its bearer can pass on looks like an NFT, and its bearer may well appoint another.
        may_be_role = not holder.amount and not says(holder.owner or (), names.OWNER)
        if not (s.taken or (s.habits.is_spendable(holder) and not may_be_role)):
            return False

        def counts(h: Holding) -> Bool:
            is_value = h.sign < 0 or s.habits.is_spendable(s.holder(h)) or s.holder(h).evidence == END_POINT
            return is_value and same_instrument(new, h)

        is_more = is_foreign(s, new) is not False and lt(0, change(s.moved[s.asset(new)], counts))
        return is_more is not False and and_(is_more, _is_unapproved(s, new))

    return s.any_given(rises)


def erased_debt(s: Scene) -> Bool:
    def shrinks(old: Holding) -> Bool:
        if not s.holder(old).amount or not s.habits.can_overdraw(s.holder(old)):
            return False
        return all_([lt(old.amount, 0), lt(0, s.supply_change(old, signed=True)), _is_unapproved(s, old)])

    return s.any_taken(shrinks)


def is_foreign(s: Scene, h: Holding) -> Bool:
    """Whether it has issuers, who sign it, do not own it and do not act."""
    is_signed = and_(non_empty(h.issuers), subset(h.issuers, h.contract.signatories))
    return and_(is_signed, apart(h.issuers, s.actors + h.owners))


def _is_unapproved(s: Scene, h: Holding) -> Bool:
    def is_other(each: Holding) -> Bool:
        return not_(s.is_alike(h, each))

    signed = keep(s.others(h), lambda contract: signed_by(contract, h.issuers))
    # Interest grows with time, and a bonus waits for it. Neither is a sum that the caller names.
    is_due = not comes_from(Source.ARGUMENT, s.amounts) and s.reading.waited
    is_timed = or_(comes_from(Source.NOW, s.amounts), is_due)
    # Without a rate, an exchange gives an instrument that the issuer picks, and is no merge.
    is_picked = comes_from(Source.ARGUMENT, inputs(h.instrument))
    is_at_par = not s.seen(is_picked) and not_(any_of(s.taken, lambda old: s.is_alike(h, old)))
    excuses = [
        any_of(signed, lambda contract: _approves(s, contract, h)),
        any_of(s.taken + s.untouched, lambda old: _has_terms(s, old, h)),
        s.gains(h.issuers, is_other),
        s.actor_spends(lambda each: s.asset(each) is not s.asset(h)),
        and_(s.actor_spends(is_other), any_of(signed, lambda c: or_(_has_rate(s, c), is_at_par))),
        and_(is_timed, any_of(s.consumed, lambda c: and_(s.is_used_up(c), signed_by(c, h.issuers)))),
        s.doubt(s.leaves_mark, _is_registered(s, h, signed)),
    ]
    return and_(is_foreign(s, h), not_(any_(excuses)))


def _is_registered(s: Scene, h: Holding, signed: Segments) -> Bool:
    """Whether a contract of the issuer's hands out a title, such as a name, that its key keeps unique."""
    return not s.holder(h).amount and h.contract.key is not None and non_empty(signed)


def _has_rate(s: Scene, contract: Contract) -> bool:
    return any(s.counts_on(contract, leaf) for leaf in s.fields(contract, *NUMBERS))


def _approves(s: Scene, contract: Contract, h: Holding) -> Bool:
    """Whether a contract of the issuer's is used up, is a switch, or appoints whoever acts."""
    if s.holder(h).amount and s.habits.comes_back_as_more(template(contract), s.holder(h)):
        return False
    numbers = s.fields(contract, *NUMBERS)
    debts = s.values(contract, [leaf for leaf in numbers if says(leaf.path, names.DEBT)])
    debtors = [leaf for leaf in s.fields(contract, "PARTY") if says(leaf.path, names.DEBT)]
    if debts and debtors:
        # A bill is no voucher for the party who owes it.
        is_own = overlap(s.values(contract, debtors), h.owners)
        return not_(and_(is_own, any_of(debts, lambda debt: eq(units(debt), s.supply_change(h)))))
    spent = keep(s.others(h), s.is_used_up)
    deputies = without(s.actors + flat_map(spent, lambda each: each.signatories), h.issuers)
    is_root = s.summary.this is not None and contract.template == s.summary.this.template
    is_customer = not is_root and any_of(s.taken, lambda old: overlap(old.owners, s.actors))
    is_budget = any(_is_budget(s, contract, leaf, h) for leaf in numbers)
    appoints = not is_budget and and_(s.names(contract, deputies), not_(is_customer))
    # A switch on transfers allows no mint.
    is_transfer = and_(non_empty(s.taken), any_of(s.given, lambda new: apart(new.owners, s.actors)))
    allows = or_(s.doubt(s.is_switch(contract) and not_(is_transfer)), appoints)
    # Making a contract again, just as it was, suggests a debit that was forgotten.
    has_state = any(not says(leaf.path, names.EACH_TIME) for leaf in numbers) or _is_struck_off(s, contract)
    is_voucher = and_(s.is_used_up(contract), not_(_is_overdrawn(s, contract, h)))
    return or_(is_voucher, and_(allows, not_(has_state and s.is_ended(contract))))


def _is_struck_off(s: Scene, contract: Contract) -> bool:
    """Whether the run tests a list of parties and rewrites it, as it would to serve each of them once."""
    rolls = [leaf for leaf in s.fields(contract, "PARTY") if not leaf.is_single]
    successors = [new for new in leaves(s.created) if new.template == contract.template]
    return any(
        s.seen(read(contract, leaf) & s.reading.tested and agree(contract, new, leaf) is not True)
        for leaf in rolls
        for new in successors
    )


def _is_overdrawn(s: Scene, voucher: Contract, h: Holding) -> Bool:
    """Whether the caller names a sum, which no contract books, and gains more than every number in use."""
    amounts = [each.amount for each in leaves(s.given)]
    is_named = comes_from(Source.ARGUMENT, frozenset(term for term in s.amounts if term.hi == MAX_NUMERIC))
    records = [new for new in leaves(s.created) if new.template not in s.asset(h).templates]
    is_booked = s.amounts & inputs(tuple([s.values(new, s.fields(new, "NUMERIC")) for new in records]))
    is_valued = is_scaled([*amounts, *s.reading.guards])
    if not (s.fields(voucher, "NUMERIC") and s.seen(is_named and not is_booked and not is_valued)):
        return False
    numbers = flat_map(s.others(h), lambda contract: s.values(contract, s.fields(contract, "NUMERIC")))
    return lt(total_of(numbers, units), s.supply_change(h))


def _is_budget(s: Scene, contract: Contract, number: Leaf, h: Holding) -> bool:
    """Whether a number says how much may be minted in all, so that a mint should use it up."""
    own, amount = read(contract, number), inputs(h.amount)
    is_fixed = own & amount and not comes_from(Source.ARGUMENT, amount)
    is_limit = says(number.path, names.BUDGET) and s.is_compared(tuple(own), h.amount)
    return not says(number.path, names.EACH_TIME) and s.seen(is_fixed or is_limit)


def _has_terms(s: Scene, old: Holding, new: Holding) -> Bool:
    """Whether a holding of the issuer's provides for more: by an agent, a rate, a reserve or a flag."""
    if s.asset(old) is not s.asset(new):
        return False
    contract, holder = old.contract, s.holder(old)
    placed = {holder.amount, *holder.added, holder.owner, *holder.instrument}

    def fields(*kinds: str) -> list[Leaf]:
        return [leaf for leaf in s.fields(contract, *kinds) if placed.isdisjoint({leaf.path, leaf.field})]

    def is_lowered(leaf: Leaf) -> Bool:
        """By a step, or by what is minted. A replay is of a run in which none was."""
        before = select(contract.payload, leaf.path)
        successors = [new for new in leaves(s.created) if new.template == contract.template]
        others = inputs(tuple([select(new.payload, leaf.path) for new in successors])) - s.amounts
        is_tied = not s.seen(comes_from(Source.ARGUMENT, others))
        return (
            leaf.is_single
            and is_tied
            and s.any_successor(
                contract, lambda after: lt(units(select(after.payload, leaf.path)[0]), units(before[0]))
            )
        )

    def is_flipped(leaf: Leaf) -> Bool:
        is_kept = s.any_successor(contract, lambda after: agree(contract, after, leaf))
        return bool(read(contract, leaf) & s.reading.tested) and and_(s.is_ended(contract), not_(is_kept))

    agents = without(s.values(contract, fields("PARTY")), old.owners) if s.is_token(old) else ()
    limits = [each for each in s.reading.comparisons if each & s.amounts]
    bearing = s.amounts.union(*limits)
    if _only_grows(s, old):  # It can do so again at once, so a rate is no leave. A credit limit is.
        bearing = frozenset().union(*[each for each in limits if comes_from(Source.ARGUMENT, each)])
    terms = [bool(read(contract, leaf) & bearing) or is_lowered(leaf) for leaf in fields(*NUMBERS)]
    flags = [is_flipped(leaf) for leaf in fields(*SWITCHES) if leaf.is_single]
    rounds = [is_flipped(leaf) for leaf in fields("INT64") if read(contract, leaf) & s.reading.equated]
    is_provided = any_([overlap(agents, s.actors), *terms, *flags, *rounds])
    return and_(signed_by(contract, new.issuers), is_provided)


def _only_grows(s: Scene, old: Holding) -> bool:
    """Whether the run just makes a holding again, with every field as it was but the amount and the owner."""
    holder, made = s.holder(old), list(leaves(s.created))
    fields = s.fields(old.contract, *NUMBERS, *SWITCHES, "TIMESTAMP", "DATE", "TEXT")
    kept = [leaf for leaf in fields if leaf.path != holder.amount]
    return not comes_from(Source.NOW, s.amounts) and all(
        new.template == holder.template and all(agree(old.contract, new, leaf) is True for leaf in kept)
        for new in made
    )


def profitable_round_trip(s: Scene) -> Bool:
    """One asset is drawn on another at more than par, though a choice puts it back at par."""

    def goes_back_at_par(new: Holder, old: Holder) -> bool:
        made = s.habits.survey.creations.get(old.template, ())
        numbers = [each.numbers[old.amount] for flow, each in made if new.template in flow.consumed]
        return any((new.template, new.amount) in number.added for number in numbers)

    def profits(new: Holding, old: Holding) -> Bool:
        ours, theirs = s.holder(new), s.holder(old)
        if s.asset(new) is s.asset(old) or new.scale != old.scale or not (ours.amount and theirs.amount):
            return False
        has_terms = any(
            origin_of(term).source is not Source.ARGUMENT for term in s.amounts - inputs(old.amount)
        )
        if not s.seen(not has_terms) or not goes_back_at_par(ours, theirs):
            return False
        return and_(lt(0, add(s.supply_change(new), s.supply_change(old))), is_foreign(s, new))

    return s.any_given(lambda new: any_of(s.taken, lambda old: profits(new, old)))


def inverted_limit(s: Scene) -> Bool:
    """What the caller pays bounds the sum that they name from below, and nothing bounds it from above."""

    def has_only_a_floor(amount: Int, paid: Int) -> bool:
        if not isinstance(amount, Term) or origin_of(amount).source is not Source.ARGUMENT:
            return False
        tests = [guard for guard in s.reading.guards if amount in inputs(guard)]
        is_floor = all(is_lower_bound(guard, amount) for guard in tests)
        return is_floor and amount not in s.reading.branches and any(inputs(paid) & inputs(g) for g in tests)

    def is_boundless(new: Holding) -> Bool:
        is_paid = any_of(s.taken, lambda old: s.seen(has_only_a_floor(new.amount, old.amount)))
        return is_paid is not False and all_([is_paid, is_foreign(s, new), lt(0, s.supply_change(new))])

    return s.any_given(is_boundless)


def copied_holding(s: Scene) -> Bool:
    """Whoever acts: an issuer who settles a transfer means to burn what is sent."""

    def copies(new: Holding, old: Holding) -> Bool:
        if not s.is_token(new) or eq(new.amount, old.amount) is not True:
            return False
        is_copy = s.is_alike(new, old) if s.holder(new).amount else _is_reissued(s, old, new)
        return and_(is_copy, lt(0, s.supply_change(new)))

    def is_copied(old: Holding) -> Bool:
        return s.is_token(old) and s.any_given(lambda new: copies(new, old))

    return and_(any_of(s.untouched, is_copied), not_(s.leaves_mark))


def _is_reissued(s: Scene, old: Holding, new: Holding) -> Bool:
    """Whether its owner gets a second title for showing one, and gives up nothing."""
    if old.contract.template != new.contract.template or not (s.is_callers(old) and s.is_callers(new)):
        return False
    is_free = not_(any_of(s.consumed, s.is_used_up))
    return all_([is_free, subset(new.owners, old.owners), is_foreign(s, new)])


def approved_excess(s: Scene) -> Bool:
    """The issuer settles what an owner asked for, and credits more than it takes from them."""

    def is_asked(new: Holding) -> bool:
        requests = [c for c in leaves(s.others(new)) if signed_by(c, new.issuers) is not True]
        asked = inputs(tuple([contract.payload for contract in requests])) | inputs(
            tuple([old.amount for old in leaves(s.taken)])
        )
        is_joint = subset(s.actors, new.issuers) is not True and len(s.actors) > 1
        chosen = {term for term in s.amounts if is_joint and origin_of(term).source is Source.ARGUMENT}
        return s.seen(s.amounts <= asked | chosen and not is_scaled([h.amount for h in leaves(s.given)]))

    def exceeds(new: Holding) -> Bool:
        if not (s.holder(new).amount and is_asked(new)):
            return False
        olds = keep(s.taken, lambda old: s.is_alike(old, new))
        is_moved = any_of(olds, lambda old: and_(non_empty(old.owners), apart(old.owners, new.owners)))
        is_regrouped = lt(2, length(s.moved[s.asset(new)]))
        is_backed = any_of(s.others(new), lambda c: and_(s.is_used_up(c), signed_by(c, new.issuers)))
        is_settled = all_([non_empty(olds), or_(is_moved, is_regrouped), overlap(s.actors, new.issuers)])
        return all_([is_settled, not_(or_(is_backed, s.is_named_for_supply())), lt(0, s.supply_change(new))])

    return s.any_given(exceeds)


def repeatable_claim(s: Scene) -> Bool:
    def rests_on(claim: Contract, old: Holding) -> Bool:
        numbers = s.values(claim, s.fields(claim, *NUMBERS))
        if not (numbers and s.seen(inputs(numbers) & inputs(old.amount))) or not _is_claim(s, claim, old):
            return False
        return all_(
            [is_foreign(s, old), signed_by(claim, old.issuers), not_(s.points_to(claim, old.contract))]
        )

    is_repeatable = not_(or_(any_of(s.consumed, s.is_used_up), s.leaves_mark))
    return and_(is_repeatable, any_of(s.untouched, lambda h: any_of(s.created, lambda c: rests_on(c, h))))


def _is_claim(s: Scene, claim: Contract, old: Holding) -> bool:
    """Whether the issuer acts on a contract, and takes no holding for it then."""
    name, held = template(claim), s.asset(old).templates - {claim.template}
    signers = {(name, path) for path in s.habits.survey.profile(name).signatories}
    owners = {(name, leaf.path) for leaf in s.fields(claim, "PARTY") if _is_owner(claim, leaf, old)}
    choices = s.habits.choices(name)
    is_honoured = any(flow.controllers & (signers - owners) for flow in choices)
    is_backed = any(flow.consumed & held for flow in choices)
    is_record = mentions(names.RECEIPT | names.ATTESTATION, name.name)
    return (s.is_replay or is_honoured) and not is_backed and not is_record


def _is_owner(claim: Contract, leaf: Leaf, old: Holding) -> bool:
    return subset(select(claim.payload, leaf.path), old.owners) is True


def restated_amount(s: Scene) -> Bool:
    """A second amount in a holding, such as a face value."""

    def is_set(old: Holding, new: Contract, leaf: Leaf) -> Bool:
        before, after = _number(old.contract, leaf), _number(new, leaf)
        source = inputs(after)
        is_free = comes_from(Source.ARGUMENT, source) and len(source) == 1 and not source & s.reading.compared
        is_stepped = source == inputs(before)
        return s.seen(is_free or is_stepped) and lt(units(before[0]), units(after[0]))

    def is_restated(old: Holding) -> Bool:
        fields = [
            leaf
            for leaf in s.fields(old.contract, *NUMBERS)
            if leaf.is_single and leaf.path not in s.holder(old).numbers and is_amount(leaf.path)
            if not says(leaf.path, names.STATE)
        ]
        is_raised = s.any_successor(old.contract, lambda new: any_([is_set(old, new, f) for f in fields]))
        is_alone = not_(non_empty(s.others(old)))
        return s.is_token(old) and all_(
            [is_raised, is_foreign(s, old), is_alone, subset(s.actors, old.owners)]
        )

    return s.any_taken(is_restated)


def _number(contract: Contract, leaf: Leaf) -> Segments:
    return select(contract.payload, leaf.path)
