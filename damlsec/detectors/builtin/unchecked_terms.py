"""The detector `unchecked-terms`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import EQ, MUL, Bool, all_, and_, le, lt, not_, subterms
from damlsec.claims.paths import Leaf, show_path, type_at
from damlsec.detectors.endings import unpaid
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run, of_template, templates
from damlsec.detectors.suspicions import Suspicion, detector, gravest_first
from damlsec.detectors.triage import TIMES
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.evidence import is_amount
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.harms.scene import read
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract, Create
from damlsec.engine.values.data import units
from damlsec.engine.values.sequences import any_of, non_empty, total_of
from damlsec.lf.syntax import Name, TCon

_ABSURD = 10**6
_STATED = ("PARTY", "NUMERIC", "ENUM")
_DEBT = vocabulary.DEBT | {"loan", "outstanding", "borrowed", "principal"}
_DEBTOR = frozenset({"borrower", "debtor", "customer", "client", "user", "buyer"})
_PAY_OR_CONFIRM = "Take a payment in the choice, or make the other signatory a controller."


def _is_absurd(field: Field, run: Run) -> Bool:
    least = _ABSURD * 10**10 if field.leaf.kind == "NUMERIC" else _ABSURD
    return field.leaf.kind in TIMES or run.some(field, partial(le, least))


def _is_one_sided(contract: Contract, run: Run) -> Bool:
    return and_(overlap(contract.signatories, run.lent), overlap(contract.signatories, run.controllers))


def _must_sign(probe: Probe, contract: Contract) -> bool:
    """Whether the caller signs a contract by their role, and not by chance."""
    return probe.cannot(apart(contract.signatories, probe.run.controllers))


def _dictates(field: Field, template: Name, leaf: Leaf, run: Run) -> Bool:
    def binds(contract: Contract) -> Bool:
        return and_(_is_one_sided(contract, run), overlap(run.at(contract, [leaf.path]), run.values(field)))

    replaces = template != run.this.template or non_empty(run.at(run.this, [leaf.path]))
    is_bound = and_(replaces, any_of(of_template(run.created, template), binds))
    return all_([run.consumes_this, _is_absurd(field, run), is_bound, not_(run.scene.actor_spends())])


def _terms(probe: Probe, field: Field) -> Iterator[Suspicion]:
    """A number goes as it is into a contract that binds both the caller and a signatory who is absent."""
    for contract in probe.created:
        assert contract.template is not None
        for leaf in probe.run.leaves(contract, field.leaf.kind):
            is_copy = not leaf.in_map and field in probe.copied(tuple(terms_at(contract.payload, leaf)))
            if is_copy and _must_sign(probe, contract):
                place = show_path((contract.template.name, *leaf.path))
                yield Suspicion(
                    "warning" if leaf.kind == "NUMERIC" or _is_term(probe, contract, leaf) else "note",
                    f"One party sets {place} to any {field}, in a contract that an absent party signs too.",
                    f"{field} is within what both parties agreed",
                    partial(_dictates, field, contract.template, leaf),
                )


def _is_term(probe: Probe, contract: Contract, leaf: Leaf) -> bool:
    """Whether a time or a count replaces one that was agreed, and is more than a record."""
    this, habits = probe.run.this, probe.run.scene.habits
    if contract.template != this.template:
        return False
    return habits.matters(probe.entry.template, read(this, leaf)) or vocabulary.says(
        leaf.path, vocabulary.DEADLINE | vocabulary.TERM
    )


def _profits_from(field: Field, run: Run) -> Bool:
    is_party = any_of(run.created, lambda contract: overlap(run.named(contract), run.controllers))
    return all_([non_empty(run.lent), _is_absurd(field, run), is_party])


def _prices(probe: Probe, field: Field) -> Iterator[Suspicion]:
    """A number that only ever scales a stored one costs its caller nothing, unlike a quantity."""
    factors = [probe.addends(term) for term in probe.terms if term.op is MUL]
    scaled = [other for fields in factors if field in fields for other in fields if other.is_stored]
    plain = subterms(
        [*probe.new_numbers, *[atom for atom, _ in probe.comparisons]], lambda term: term.op is MUL
    )
    is_added = any(len(term.args) > 1 and field in probe.copied(term.args) for term in plain)
    is_held = field in probe.copied(tuple(probe.amounts))
    if scaled and not is_added and not is_held and probe.cannot(_pays_for(field, probe.run)):
        yield Suspicion(
            "warning",
            f"The caller states {field}, by which {scaled[0]} is valued, and no signatory vouches for it.",
            f"{field} comes from a contract that a signatory has signed",
            partial(_profits_from, field),
            fix=f"Read {field.label} from a contract that the other party or an agreed oracle signs.",
        )


def _pays_for(field: Field, run: Run) -> Bool:
    return and_(run.scene.actor_spends(), not_(_is_absurd(field, run)))


def _walks_away(run: Run) -> Bool:
    is_alone = and_(not_(non_empty(run.actions)), _is_one_sided(run.this, run))
    return and_(run.consumes_this, is_alone)


def _overrides(given: Field, stored: Field, run: Run) -> Bool:
    return all_([non_empty(run.lent), non_empty(run.created), apart(run.values(given), run.values(stored))])


def _restatements(probe: Probe) -> Iterator[Suspicion]:
    """An argument stands in for the like-named field of a contract, which the choice never looks at."""
    run, root = probe.run, probe.entry.template
    others = [contract for contract in probe.created if contract.template != root]
    written = probe.copied(tuple([contract.payload for contract in others]))
    seen = probe.mentioned([*run.scene.reading.tested, *scalars(tuple([c.payload for c in others]))])
    rewritten = probe.copied(tuple([c.payload for c in probe.created if c.template == root]))
    shown = [node.contract for node in probe.own_nodes if type(node) is not Create]
    proofs = [
        c for c in shown if c.template in templates(run.used) and c.template not in run.scene.habits.holder
    ]
    stated = [Field(name, leaf) for c in proofs if (name := c.template) for leaf in run.leaves(c, *_STATED)]
    for given in written:
        if given.is_stored or given in rewritten or given in probe.copied(run.controllers):
            continue
        for stored in probe.own_fields + stated:
            is_alike = (stored.path, stored.leaf.kind) == (
                given.path,
                given.leaf.kind,
            ) and stored.leaf.is_single
            if (
                is_alike
                and stored.leaf.kind in _STATED
                and stored not in seen
                and _has_one_type(probe, given, stored)
            ):
                yield Suspicion(
                    "note"
                    if vocabulary.within(given.path, vocabulary.STATE | vocabulary.ONLOOKER)
                    else "warning",
                    f"The choice goes by {given}, and never compares it with {stored}.",
                    f"{given} == {stored}",
                    partial(_overrides, given, stored),
                    fix=f"Use {stored}, or require the argument to equal it.",
                )


def _has_one_type(probe: Probe, given: Field, stored: Field) -> bool:
    world, entry = probe.world, probe.entry
    owner = TCon(stored.owner if isinstance(stored.owner, Name) else entry.template)
    return type_at(world, world.argument_type(entry), given.path) == type_at(world, owner, stored.path)


def _lowers(field: Field, run: Run) -> Bool:
    is_less = any_of(
        run.successors, lambda new: lt(total_of(run.at(new, [field.path]), units), run.total(field))
    )
    return all_([run.consumes_this, is_less, non_empty(run.lent), not_(non_empty(run.used))])


def _repayments(probe: Probe) -> Iterator[Suspicion]:
    """A withdrawal has the same shape, so only names can say that the number is a debt of the caller's."""
    template, actors = probe.entry.template, probe.copied(probe.run.controllers)
    is_debtor = any(vocabulary.says(actor.path, _DEBTOR) for actor in actors)
    is_stated = any(not field.is_stored for field in probe.mentioned(probe.new_numbers))
    for field in probe.own_fields:
        is_debt = vocabulary.says(field.path, _DEBT) or (
            vocabulary.mentions(_DEBT, template.name) and is_amount(field.path)
        )
        if is_debtor and is_stated and is_debt and field.is_number and field.leaf.is_single:
            yield Suspicion(
                "warning",
                f"The debtor lowers {field} on their own word. Nothing is paid, and no creditor confirms it.",
                "the creditor acts too, or is paid",
                partial(_lowers, field),
                fix=_PAY_OR_CONFIRM,
            )


def _exits(probe: Probe) -> Iterator[Suspicion]:
    """One party ends a joint contract over a sum, at any time and for nothing."""
    scene, template = probe.run.scene, probe.entry.template
    sums = [field for field in probe.own_fields if field.leaf.kind == "NUMERIC" and field.leaf.is_single]
    waits = probe.reads_time or any(f.leaf.kind != "PARTY" for f in probe.mentioned(scene.reading.tested))
    if (
        not sums
        or probe.nodes
        or waits
        or template in scene.habits.holder
        or not _must_sign(probe, probe.run.this)
    ):
        return
    is_meant = vocabulary.is_exit(probe.entry) or vocabulary.mentions(vocabulary.PAPERWORK, template.name)
    yield Suspicion(
        "note" if is_meant else "warning",
        f"One party ends the {template.name} alone, and {sums[0]} is gone with nothing paid to the other.",
        "the other signatory acts too, or is paid",
        _walks_away,
        fix=_PAY_OR_CONFIRM,
    )


def _is_one_value(probe: Probe, field: Field) -> bool:
    """Whether an argument is a term by itself, though it may be optional, and no part of a list's items."""
    outer = type_at(probe.world, probe.world.argument_type(probe.entry), field.leaf.field)
    is_optional = getattr(outer, "name", "") == "OPTIONAL" and not field.leaf.in_map
    return field.leaf.is_single or len(field.path) == 1 or is_optional


@detector("unchecked-terms", "Bound the value by terms that both have signed, or make both controllers.")
def unchecked_terms(probe: Probe) -> Iterator[Suspicion]:
    """One party sets the terms for another.

    The caller writes any amount, rate or date into a contract that an absent party signs with them, states
    the price at which their own collateral is valued, or ends or lowers a debt without paying.
    Or an argument is used in place of the like-named field of a signed contract.

    It is quiet where the value is compared with a stored one, and where the caller pays by it. An exit that
    is named as one is a note.
    """
    if probe.cannot(non_empty(probe.run.lent)):
        return
    guards = probe.run.scene.reading.guards
    related = [(atom, fields) for atom, fields in probe.comparisons if len(fields) > 1]
    limits = [fields for atom, fields in related if atom.op is not EQ or not_(atom) not in guards]
    found = [*_exits(probe), *_repayments(probe), *unpaid(probe), *_restatements(probe)]
    for field in probe.arguments:
        if _is_one_value(probe, field) and (field.is_number or field.leaf.kind in TIMES):
            found += _prices(probe, field) if field.is_number else ()
            is_free = not any(field in fields for fields in limits)
            found += _terms(probe, field) if is_free else ()
    yield from gravest_first(found)
