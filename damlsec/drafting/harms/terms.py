"""Terms of a contract that the caller gets to replace: whom it is about, whom it pays, when and how much."""

from __future__ import annotations

from certs.terms import Bool, all_, and_, any_, not_, or_
from damlsec.claims.assets import Holding
from damlsec.claims.paths import NUMBERS, Leaf, select
from damlsec.drafting import vocabulary as names
from damlsec.drafting.harms.reading import Inputs, comes_from, inputs
from damlsec.drafting.harms.scene import SWITCHES, TIMES, Scene, agree, read, signed_by, template
from damlsec.drafting.queries import apart, overlap, without
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments, Value
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import any_of, leaves, non_empty

_LABELS = ("TEXT", "ENUM", "INT64")
_NO_LINK = names.REMARK | names.STATE | names.SERIAL | names.COUNTER


def _binds_others(s: Scene, this: Contract) -> Bool:
    return non_empty(without(this.signatories, s.actors))


def _singles(s: Scene, contract: Contract, *kinds: str) -> list[Leaf]:
    return [leaf for leaf in s.fields(contract, *kinds) if leaf.is_single]


def _is_counterpart(a: Leaf, b: Leaf) -> bool:
    return (a.kind, a.path[-1]) == (b.kind, b.path[-1])


def unmatched_input(s: Scene) -> Bool:
    """The caller brings a contract that has a field of the root's, and the run never looks at it."""
    this = s.summary.this
    if this is None:
        return False
    used = s.reading.tested | s.kept | inputs(s.actors)

    def is_superseded(other: Contract, leaf: Leaf, agreed: Value) -> Bool:
        """Whether it bears no value, and gives way to one of its kind on the root's terms."""

        def is_successor(made: Contract) -> Bool:
            return made.template == other.template and equal(s.values(made, [leaf])[0], agreed)

        is_terms = other.template not in s.habits.holder
        return is_terms and and_(s.is_ended(other), any_of(s.created, is_successor))

    def differs(other: Contract, leaf: Leaf, own: Leaf) -> Bool:
        if not _is_counterpart(leaf, own) or read(other, leaf) & used:
            return False
        theirs, ours = s.values(other, [leaf]), s.values(this, [own])
        if leaf.kind == "PARTY":
            is_outsiders = apart(theirs, s.actors + this.stakeholders)
            return all_([non_empty(s.given), overlap(ours, s.actors), is_outsiders])
        labels = s.values(other, s.fields(other, *_LABELS, "CONTRACT_ID"))
        is_tied = bool(inputs(labels) & s.reading.equated) and not_(s.is_ended(other))
        is_remark = names.says(leaf.path, _NO_LINK) or names.is_just(leaf.path, names.OWN_NAME)
        is_excused = any_([is_tied, is_superseded(other, leaf, ours[0]), equal(theirs[0], ours[0])])
        return not s.doubt(is_remark) and not_(is_excused)

    def is_anyones(other: Contract) -> Bool:
        """Whether a contract only shows that its signatory has admitted some party, and any will do."""
        signers = inputs(other.signatories)
        subjects = without(other.stakeholders, other.signatories)
        parties = _singles(s, other, "PARTY")
        if s.doubt(*[names.says(leaf.path, names.ONLOOKER) for leaf in parties]):
            return False
        is_bare = inputs(other.payload) & used == signers and len(parties) == 2
        is_outsiders = and_(non_empty(subjects), not_(any_of(s.created, lambda c: s.names(c, subjects))))
        is_shown = s.seen(is_bare and len(other.stakeholders) == 2) and not_(s.is_ended(other))
        return all_([is_shown, is_outsiders, not_(s.names(this, subjects)), non_empty(s.given)])

    def is_anothers(other: Contract, leaf: Leaf, given: Leaf) -> Bool:
        """Whether a stranger takes a role, and uses up a contract that has another party in that role."""
        if not _is_counterpart(leaf, given) or read(other, leaf) & used or other.template in s.habits.holder:
            return False
        is_caller = subset(select(s.summary.argument, given.path), s.actors) is True
        return is_caller and and_(s.is_ended(other), not_(any_of(s.stored, lambda c: s.names(c, s.actors))))

    def is_unmatched(other: Contract) -> Bool:
        if other.template == this.template or not s.is_picked(other):
            return False
        theirs, ours = _singles(s, other, "PARTY", *_LABELS), _singles(s, this, "PARTY", *_LABELS)
        roles = [is_anothers(other, leaf, given) for leaf in theirs for given in s.arguments("PARTY")]
        fields = [differs(other, leaf, own) for leaf in theirs for own in ours]
        found = any_([is_anyones(other), *roles, *fields])
        return found is not False and and_(found, not_(any_of(s.stored, lambda c: s.points_to(c, other))))

    found = any_of(s.stored, is_unmatched)
    return found is not False and all_([found, _binds_others(s, this), non_empty(s.created)])


def stated_time(s: Scene) -> Bool:
    """The caller says what time it is, and gets a holding for it."""
    this = s.summary.this
    if this is None or comes_from(Source.NOW, s.reading.tested):
        return False
    stated = inputs(tuple([select(s.summary.argument, leaf.path) for leaf in s.arguments(*TIMES)]))
    deadlines = inputs(tuple([s.values(c, s.fields(c, *TIMES)) for c in leaves(s.stored)]))
    is_clock = any(each & (stated - s.kept) and each & deadlines for each in s.reading.comparisons)
    if not s.seen(is_clock or (stated & s.amounts and deadlines & s.amounts)):
        return False

    def is_paid(new: Holding) -> Bool:
        is_own = s.is_token(new) and s.is_callers(new) and overlap(new.owners, s.actors)
        return and_(is_own, apart(new.issuers, s.actors))

    return and_(s.any_given(is_paid), _binds_others(s, this))


def substituted_party(s: Scene) -> Bool:
    """The root names a party, and the caller puts an outsider in that place as they use it up."""
    this = s.summary.this
    if this is None or this.template in s.habits.tokens:
        return False

    def is_let_in(party: Segments) -> Bool:
        def shows(new: Contract) -> Bool:
            return s.seen(inputs(party) & inputs(new.stakeholders)) and overlap(party, new.stakeholders)

        return all_([any_of(s.created, shows), apart(party, s.actors), not_(s.names(this, party))])

    def replaces(given: Leaf, own: Leaf) -> Bool:
        party, named = select(s.summary.argument, given.path), s.values(this, [own])
        if inputs((party, named)) & (s.reading.equated | inputs(s.actors)) or not given.is_single:
            return False
        if given.path[-1] != own.path[-1]:
            return False
        is_left_out = not_(any_of(s.created, lambda new: overlap(named, new.stakeholders)))
        return all_([is_let_in(party), is_left_out, apart(named, s.actors + this.signatories)])

    found = any_([replaces(a, own) for a in s.arguments("PARTY") for own in _singles(s, this, "PARTY")])
    if found is False:
        return False
    is_theirs = s.any_taken(lambda h: h.contract.template == this.template and overlap(h.owners, s.actors))
    is_edit = s.any_successor(this, lambda _: True)
    return all_([found, s.is_ended(this), _binds_others(s, this), not_(or_(is_theirs, is_edit))])


def substituted_sum(s: Scene) -> Bool:
    """A proposal names a sum, and the agreement that is made of it has the caller's in that field."""
    this = s.summary.this
    if this is None:
        return False

    def replaces(new: Contract, leaf: Leaf) -> Bool:
        given, used = read(new, leaf), s.reading.compared | s.kept
        if read(this, leaf) & used or not s.seen(_is_callers_word(s, given)):
            return False
        return not_(agree(this, new, leaf))

    def is_bound(new: Contract) -> Bool:
        if new.template == this.template or new.template in s.habits.holder:
            return False
        shared = [leaf for leaf in _singles(s, new, "NUMERIC") if leaf in s.fields(this, "NUMERIC")]
        is_joint = and_(signed_by(new, s.actors), signed_by(new, without(this.signatories, s.actors)))
        return and_(any_([replaces(new, leaf) for leaf in shared]), is_joint)

    return and_(any_of(s.created, is_bound), not_(signed_by(this, s.actors)))


def _is_callers_word(s: Scene, value: Inputs) -> bool:
    return len(value) == 1 and comes_from(Source.ARGUMENT, value) and not value & s.reading.compared


def dictated_judge(s: Scene) -> Bool:
    """A party who may be paid out of another's holding can become the one who decides that."""

    def is_dictated(h: Holding, new: Contract, leaf: Leaf) -> Bool:
        if not s.seen(_is_callers_word(s, read(new, leaf))):
            return False
        sides = [select(h.contract.payload, path) for path in s.habits.sides(s.holder(h), leaf.path)]
        is_side = any_([subset(s.actors, side) for side in sides])
        is_new = apart(s.values(h.contract, [leaf]), s.actors)
        return all_([is_side, is_new, subset(s.values(new, [leaf]), s.actors)])

    def is_at_stake(h: Holding) -> Bool:
        parties = [] if s.is_token(h) else _singles(s, h.contract, "PARTY")
        found = s.any_successor(h.contract, lambda new: any_([is_dictated(h, new, f) for f in parties]))
        is_absent = and_(non_empty(h.owners), apart(h.owners + h.issuers, s.actors))
        return found is not False and all_([found, is_absent, s.is_alone(h.contract)])

    return s.any_taken(is_at_stake)


def dictated_term(s: Scene) -> Bool:
    """The caller sets a sum or a deadline at will, and can then use it alone against another signatory."""
    this = s.summary.this
    if this is None:
        return False
    kinds = TIMES if this.template in s.habits.cash else (*TIMES, *NUMBERS)

    def is_dictated(new: Contract, leaf: Leaf) -> Bool:
        if not s.seen(_is_callers_word(s, read(new, leaf))) or read(this, leaf) & s.reading.compared:
            return False
        found = []
        # A choice that also changes a flag or a party may hand the turn to the other side.
        is_all = all(agree(this, new, each) is True for each in s.fields(this, "PARTY", *SWITCHES))
        is_price = is_all and names.says(leaf.path, names.TERMS | names.COST)
        for users, others in s.habits.uses_of_term(template(this), leaf, in_deals=is_price):
            acting = [overlap(select(new.payload, path), s.actors) for path in users]
            absent = without(
                tuple([party for path in others for party in select(this.payload, path)]), s.actors
            )
            found.append(and_(all_(acting), overlap(absent, this.signatories)))
        return and_(any_(found), not_(agree(this, new, leaf)))

    found = s.any_successor(this, lambda new: any_([is_dictated(new, f) for f in _singles(s, this, *kinds)]))
    return found is not False and all_([found, s.is_ended(this), s.is_alone(this)])
