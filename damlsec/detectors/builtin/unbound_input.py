"""The detector `unbound-input`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from certs.terms import EQ, Bool, all_, and_, lt, not_, or_
from damlsec.claims.assets import Holding, holding_of
from damlsec.claims.paths import Leaf, Path, show_path, type_at
from damlsec.detectors.consulted import consulted
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.harms import harms
from damlsec.detectors.picked import Input, picked_inputs
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.suspicions import Suspicion, detector, gravest_first
from damlsec.detectors.triage import Trait
from damlsec.detectors.uses import is_comparable
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.links import links_of
from damlsec.drafting.harms.reading import inputs
from damlsec.drafting.harms.rules import INPUT
from damlsec.drafting.harms.scene import read, template
from damlsec.drafting.queries import apart, keep, overlap, without
from damlsec.engine.core.effects import Contract, Fetch, flatten
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import equal, member, subset
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, non_empty, total_of
from damlsec.lf.syntax import Name, TBuiltin, TCon

_COMPARED = "They are compared elsewhere."
_ANY_KIND = "Nothing else says what is to be paid."
_NO_LOAN = " But no authority is lent: the caller could do the same without this choice."
_VAGUE = (vocabulary.REMARK - {"ref", "reference"}) | vocabulary.STATE | vocabulary.ONLOOKER


# Who signed it


def _trusted(given: Input, run: Run) -> Segments:
    """The parties that this contract names, or that a contract it points to or a victim signed names.

    Authority alone lets in what the pickers sign, so they count only if the choice compares a signer.
    """
    ids, victims = (run.this.id, *run.all_in(run.this, "CONTRACT_ID")), given.victims(run)
    vouched = keep(given.others(run), lambda c: or_(member(c.id, ids), overlap(c.signatories, victims)))
    named, contract = flat_map(vouched, run.named) + victims, given.contract
    is_checked = given.is_compared(
        given.backers(contract) if given.holder else given.probe.run.named(contract)
    )
    return named if is_checked else without(named, given.pickers(run))


def _is_forged(given: Input, is_unrelated: bool, run: Run) -> Bool:
    """Nobody who is trusted backs the input. If it `is_unrelated`, it does not even name such a party."""
    trusted, pinned = (
        _trusted(given, run),
        flat_map(given.others(run), lambda c: run.all_in(c, "CONTRACT_ID")),
    )

    def is_own(c: Contract) -> Bool:
        is_picked = not_(member(c.id, pinned))
        if given.holder:
            owners = holding_of(given.holder, c, -1).owners
            return all_([is_picked, apart(given.backers(c), trusted), apart(owners, given.victims(run))])
        if is_unrelated:
            return and_(is_picked, apart(run.named(c), trusted))
        is_attested = not_(subset(run.named(c), given.pickers(run)))
        return all_([is_picked, is_attested, subset(c.signatories, given.pickers(run))])

    return all_([non_empty(given.given(run)), all_of(given.given(run), is_own), given.commits(run)])


def _counterfeit(probe: Probe, given: Input) -> Iterator[Suspicion]:
    run, scene, role = probe.run, probe.run.scene, "issuer" if given.holder else "signatory"
    decides = inputs(given.contract.payload) & (scene.reading.compared | inputs(tuple(probe.new_numbers)))
    if given.field.is_stored or is_made_up(run.plan, given.template) or not (given.holder or decides):
        return
    if not given.holder and probe.can(not_(non_empty(given.given(run))), given.commits(run)):
        return
    found = partial(
        Suspicion,
        "error" if given.holder else "warning",
        property=f"the {role} of {given.field} is a party that this contract names",
        aspect="signer",
        fix=f"Compare the {role} of the {given.template.name} with a party that the others have agreed to.",
    )
    is_foreign = any_of(given.given(run), lambda c: not_(subset(given.backers(c), given.pickers(run))))
    if probe.can(_is_forged(given, True, run)) and probe.can(is_foreign):
        message = f"Nothing checks the {role} of {given.name}, so whoever picks it can make their own"
        yield found(
            f"{message}, and another party is bound all the same.", shows=partial(_is_forged, given, True)
        )
    flags = [f for f in probe.checked if f.owner == given.template and f.leaf.kind in ("BOOL", "ENUM")]
    if flags and not given.holder:
        message = f"Only the caller need sign {given.name}, whose {show_path(flags[0].path)} decides."
        yield found(message, shows=partial(_is_forged, given, False), hint=probe.are_strangers)


# What it is worth, and whose it is


def _underpays(given: Input, asked: list[Field], run: Run) -> Bool:
    passed = keep(run.scene.taken, lambda h: given.has(run, h.contract))
    paid = keep(passed, lambda h: given.field.is_stored or apart(h.owners, given.victims(run)))
    is_less = [run.every(field, partial(lt, total_of(paid, lambda h: h.worth))) for field in asked]
    return all_([non_empty(paid), *is_less, given.commits(run)])


def _is_copy(new: Contract, old: Contract) -> Bool:
    return new.template == old.template and equal(new.payload, old.payload)


def _keeps(given: Input, is_credited: bool, run: Run) -> Bool:
    """The caller still has the holding, since it was only looked at or its transfer was rolled back."""
    is_spent = any_of(run.scene.taken, lambda h: given.has(run, h.contract))
    is_seen = any_of(
        flatten(run.children, rolled_back=True), lambda n: type(n) is Fetch and given.has(run, n.contract)
    )
    return all_(
        [
            is_seen,
            not_(is_spent),
            not_(and_(run.is_replaced, all_of(run.created, lambda new: _is_copy(new, run.this)))),
            given.commits(run),
            is_credited or or_(run.consumes_this, non_empty(run.scene.given)),
        ]
    )


def _misspends(given: Input, by_victim: bool, run: Run) -> Bool:
    payers = given.victims(run) if by_victim else without(given.pickers(run), run.this.signatories)

    def is_spent(h: Holding) -> Bool:
        is_given = given.has(run, h.contract)
        return all_([is_given, overlap(h.owners, payers), apart(h.owners + run.controllers, h.issuers)])

    return and_(run.scene.any_taken(is_spent), not by_victim or given.commits(run))


def _payment(probe: Probe, given: Input) -> Iterator[Suspicion]:
    assert given.holder is not None
    scene, worth = probe.run.scene, inputs(holding_of(given.holder, given.contract, -1).amount)
    alike = scene.habits.asset[given.template].templates
    records = [
        n for c in probe.created if c.template not in alike for _, found in probe.numbers(c) for n in found
    ]
    credited = [field for field in probe.mentioned(records) if not field.is_stored]
    buys = probe.run.consumes_this is not False or any(c.template not in alike for c in probe.created)
    asked = [f for f in credited + probe.own_fields * buys if f.leaf.kind == "NUMERIC" and f.leaf.is_single]
    if given.field.is_stored:  # The id may be all that a proposal says of what it offers.
        asked = [field for field in asked if _is_namesake(given.holder.amount, field.leaf)]
    groups = [*scene.reading.comparisons, *map(inputs, probe.new_numbers)]
    is_related = any(group & worth and group & inputs(probe.run.values_of(asked)) for group in groups)
    if asked and worth and not is_related and not worth & inputs(tuple(records)):
        sums = [field for field in asked if not vocabulary.says(field.path, vocabulary.EACH_TIME - {"price"})]
        yield Suspicion(
            "error" if sums else "note",
            f"The amount of {given.name} is never compared with {(sums or asked)[0]}, so less can be paid.",
            f"the amount of {given.field} is at least {(sums or asked)[0]}",
            partial(_underpays, given, asked),
            aspect="amount",
            fix=f"Compare the amount of the {given.template.name} with {(sums or asked)[0]}.",
        )
    if is_related and given.field.leaf.is_single and not given.field.is_stored:
        yield Suspicion(
            "warning",
            f"The choice counts on {given.name} and leaves it with its owner, who can use it again.",
            f"the choice consumes {given.field}",
            partial(_keeps, given, bool(credited)),
            fix=f"Transfer, lock or archive the {given.template.name}, outside any try block.",
        )
    is_owned = given.holder.owner and probe.facts.leaf(given.template, given.holder.owner).is_single
    if is_owned and not given.field.is_stored and probe.can(_misspends(given, False, probe.run)):
        yield Suspicion(
            "error",
            f"Nothing checks the owner of {given.name}, so the caller can pay with another party's.",
            f"the owner of {given.field} is the controller",
            partial(_misspends, given, True),
            aspect="owner",
            fix=f"Require the owner of the {given.template.name} to be the party who pays.",
        )


# What it belongs to


def _is_loose(given: Input, leaf: Leaf, run: Run) -> Bool:
    """A field of the input equals nothing of its type in any other contract, and the run has an effect."""
    others = given.others(run)
    known = flat_map(others, lambda c: run.all_in(c, leaf.kind) + (c.id,) * (leaf.kind == "CONTRACT_ID"))
    known += run.controllers if leaf.kind == "PARTY" else ()
    pinned = () if given.field.is_stored else flat_map(others, lambda c: run.all_in(c, "CONTRACT_ID"))

    def differs(c: Contract) -> Bool:
        own = run.at(c, [leaf.path])
        return all_([non_empty(own), apart(own, known), not_(member(c.id, pinned))])

    pickers = given.pickers(run)
    binds = any_of(run.created, lambda contract: not_(subset(contract.signatories, pickers)))
    matters = or_(given.commits(run), not given.field.is_stored and binds)
    return all_([any_of(given.given(run), differs), matters])


@fact
def _compared(facts: Facts, name: Name) -> set[tuple[Field, Leaf]]:
    """An input's field, and a list of this template in which some choice looks for it."""
    probes = filter(
        is_comparable, facts.probes([e for e in facts.choices(name) if facts.session.flows.get(e)])
    )
    pairs = [
        fields
        for probe in probes
        for atom, fields in probe.comparisons
        if atom.op is EQ and len(fields) == 2 and set(fields) <= set(probe.checked)
    ]
    return {
        (a, b.leaf)
        for pair in pairs
        for a, b in (pair, pair[::-1])
        if isinstance(a.owner, Name) and b.owner == "this" and not b.leaf.is_single
    }


def _evidence(given: Input, leaf: Leaf, other: Contract, theirs: Leaf) -> str | None:
    """Why a field of the input and one of another contract stand for the same thing, if they do."""
    assert other.template is not None
    habits, ours = given.probe.run.scene.habits, (given.template, leaf.path)
    if not theirs.is_single and theirs.kind != "PARTY":
        return None
    sought = Field(given.template, leaf), theirs
    if other is given.probe.run.this and sought in _compared(given.probe.facts, other.template):
        return _COMPARED
    if links_of(habits.survey).are_equated(ours, (other.template, theirs.path)):
        return _COMPARED
    if other.template == given.template and other is not given.probe.run.this and theirs == leaf:
        is_checked = given.is_compared(given.probe.run.at(other, [leaf.path]))
        return _COMPARED if is_checked and leaf.kind == "PARTY" else None
    is_serial = len(theirs.path) == 1 and not given.is_used(read(given.contract, leaf) | read(other, theirs))
    is_renewed = any(new.template == given.template for new in leaves(given.probe.run.created))
    if (leaf.kind == "INT64" and (is_renewed or not is_serial)) or other.template == given.template:
        return None
    if (other.template not in habits.tokens or other is given.probe.run.this) and links_of(
        habits.survey
    ).are_copies(ours, (other.template, theirs.path)):
        return "One is made as a copy of the other."
    is_mixed = leaf.kind == "INT64" or (leaf.kind == "PARTY" and given.field.path != given.field.leaf.field)
    return "They have one name." if _is_namesake(leaf.path, theirs) and not is_mixed else None


def _has_role(given: Input, other: Contract, theirs: Leaf) -> bool:
    """Whether a party of another contract is in the input, in any field, whenever authority is lent."""
    run, party = given.probe.run, given.probe.run.at(other, [theirs.path])
    if theirs.kind != "PARTY" or other is not run.this:
        return False
    lacks = any_of(given.given(run), lambda contract: apart(run.named(contract), party))
    return given.probe.cannot(lacks, given.never_borrows or given.borrows)


def _counterparts(given: Input, leaf: Leaf, others: list[Contract]) -> Iterator[tuple[str, str, Contract]]:
    """What else in the run a field of the input stands for, with the evidence and where it is."""
    probe, run, scene = given.probe, given.probe.run, given.probe.run.scene
    is_kept = bool(read(given.contract, leaf) & given.recorded)
    is_subject = read(given.contract, leaf) & (
        inputs(given.contract.observers) - inputs(given.contract.signatories)
    )
    is_data = given.holder or scene.fields(given.contract, "NUMERIC")
    is_compared = given.is_compared(run.at(given.contract, [leaf.path]))
    asking = [f for f in probe.arguments if f.leaf.kind == "PARTY" and f.leaf.is_single]
    is_shown = probe.cannot(non_empty(of_template(run.consumed, given.template))) if is_subject else False
    if asking and given.field.leaf.is_single and is_shown and not (is_data or is_kept or is_compared):
        yield str(asking[0]), "It vouches for that party alone.", run.this
    is_owner = given.holder is not None and leaf.path == given.holder.owner
    if is_owner and run.consumes_this is True and not (is_kept or given.field.is_stored):
        yield "the party who acts", "It need not be theirs to give.", run.this
    type_ = type_at(probe.world, TCon(given.template), leaf.path)
    for other in others:
        name = "this" if other is run.this else template(other).name
        if type_ == TBuiltin("CONTRACT_ID", (TCon(template(other)),)):
            yield f"the id of {name}", "It is an id of that template.", other
        for theirs in scene.fields(other, leaf.kind):
            is_spoken_for = given.field.is_stored and read(other, theirs) & scene.reading.compared
            are_recorded = is_kept and read(other, theirs) & given.recorded
            why = not (is_spoken_for or are_recorded) and _evidence(given, leaf, other, theirs)
            if why and not _has_role(given, other, theirs):
                yield show_path((name, *theirs.path)), why, other
    if given.holder and leaf.kind == "TEXT" and leaf.field in given.holder.instrument and not is_compared:
        twins = [c for c in others[1:] if c.template == given.template]
        is_odd = any(given.is_compared(run.at(twin, [leaf.path])) for twin in twins)
        is_priced = any(f.owner == given.template and f.is_number for f in probe.checked)
        for spare in [f for f in probe.own_fields if f.leaf.kind == "TEXT" and f not in probe.checked]:
            is_unread = is_priced and spare.path not in consulted(probe.facts, probe.entry.template)
            if (is_odd or is_unread) and not vocabulary.within(spare.path, vocabulary.LABEL):
                yield str(spare), _ANY_KIND, run.this


def _is_namesake(ours: Path, theirs: Leaf) -> bool:
    label = "".join(ours[-1:])
    return theirs.is_single and (theirs.path[-1] == label or theirs.path[-1].endswith(label.capitalize()))


def _may_meet(given: Input, other: Input) -> bool:
    """False for alternatives in the items of a batch, which belong to separate operations."""
    probe = given.probe.facts.probe(given.probe.entry)
    return not probe or not probe.cannot(
        *[non_empty(probe.run.values(each.field)) for each in (given, other)]
    )


def _aspect(given: Input, leaf: Leaf) -> str:
    """All that says whose an input is makes one finding, and so does all that says what it is."""
    if leaf.kind != "PARTY":
        return "kind"
    is_backer = Field(given.template, leaf) in given.probe.copied(given.backers(given.contract))
    return "signer" if is_backer else "owner"


def _unrelated(probe: Probe, given: Input, every: list[Input]) -> Iterator[Suspicion]:
    """An input that is matched by a text or an id needs no check of what was copied with that."""
    peers = [
        other.contract
        for other in every
        if other.field != given.field and other.is_direct
        if other.field.leaf.is_single or (other.template == given.template and _may_meet(given, other))
    ]
    ties = [fields for atom, fields in probe.comparisons if atom.op is EQ]
    matched = {
        field for fields in ties if len(fields) > 1 and all(f.is_stored for f in fields) for field in fields
    }
    is_matched = not given.holder and any(
        f.owner == given.template and f.leaf.kind in ("TEXT", "CONTRACT_ID") for f in matched
    )
    for leaf in given.identities():
        own_ties = [fields for fields in ties if Field(given.template, leaf) in fields]
        is_sought = not given.field.leaf.is_single and any(f.owner == "this" for t in own_ties for f in t)
        if (
            is_sought or [Field(given.template, leaf)] in ties
        ):  # It is looked for, or held against a constant.
            continue
        found = sorted(
            _counterparts(given, leaf, [probe.run.this, *peers]), key=lambda each: each[1] != _COMPARED
        )
        is_vague = is_matched or vocabulary.within(leaf.path, _VAGUE) or leaf.path in (("id",), ("name",))
        outer = type_at(probe.world, TCon(given.template), leaf.path[:1])
        is_vague |= leaf.kind == "TEXT" and not given.holder and outer == TCon(probe.entry.template)
        is_instrument = given.holder is not None and leaf.field in given.holder.instrument
        for other, why, where in found[:1]:
            pair = [given.key, *[each.key for each in every if each.contract is where]]
            own = show_path(leaf.path)
            is_sure = is_instrument and why != _ANY_KIND
            yield Suspicion(
                "note" if is_vague and why != _COMPARED else "error" if is_sure else "warning",
                f"The {own} of {given.name} need not be {other}, so one from elsewhere will do. {why}",
                f"{given.field}.{own} == {other}",
                partial(_is_loose, given, leaf),
                key=min(pair),  # Two inputs that disagree are one finding.
                aspect=_aspect(given, leaf),
                fix=f"Fetch the {given.template.name}, and require its {own} to be {other}.",
            )


def _of_input(probe: Probe, given: Input, every: list[Input]) -> list[Suspicion]:
    found: list[Suspicion] = []
    if given.commits(probe.run) is not False:
        found += _counterfeit(probe, given)
        found += _payment(probe, given) if given.holder else ()
    found = [replace(each, key=given.key) for each in found]
    found += _unrelated(probe, given, every) if given.is_direct and not given.field.leaf.in_map else ()
    if found and given.never_borrows:
        return [replace(each, severity="note", message=each.message + _NO_LOAN) for each in found]
    return found


def _likeliest_key(probe: Probe, found: list[Suspicion]) -> str:
    """A harm of the whole choice is most likely the result of its gravest loose input."""
    if not any(each.key for each in found):
        return ""
    return next((each.key for each in gravest_first(found) if probe.can(each.shows(probe.run))), "")


@detector("unbound-input", "Fetch the contract, and compare it with the agreed terms.", Trait.ACTS)
def unbound_input(probe: Probe) -> Iterator[Suspicion]:
    """A contract that one party picks is not tied to what another agreed to.

    A choice runs with its signatories' authority, on contracts that the caller or a proposer picks. Anyone
    can make a contract that only they sign, so a payment, a price or a credential means nothing until its
    signatory is checked. A genuine one may still be too small, somebody else's, or meant for another pool
    or vote. Two fields should agree if another choice compares them, one is a copy of the other, or they
    have one name.

    It is quiet where authorization, a callee or a chain of equalities makes the comparison. It is a note
    where the caller could do the same without the choice. Each input has its own finding.
    """
    every = picked_inputs(probe)
    found = [each for given in every for each in _of_input(probe, given, every)]
    if harmful := list(harms(probe, INPUT)):
        key = _likeliest_key(probe, found)
        found += [replace(each, key=key) for each in harmful]
    yield from gravest_first(found)
