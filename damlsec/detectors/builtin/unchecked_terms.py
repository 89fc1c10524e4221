"""The detector `unchecked-terms`: a value that one party chooses, and by which an absent party is bound."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import EQ, MUL, SUM, Bool, all_, and_, le, linear, lt, not_, subterms
from damlsec.claims.paths import Leaf
from damlsec.detectors.consulted import passed_over
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run, is_one_value, of_template
from damlsec.detectors.states import plain
from damlsec.detectors.suspicions import Suspicion, detector, gravest_first
from damlsec.detectors.triage import TIMES
from damlsec.detectors.uses import are_peers, own_choices
from damlsec.drafting import vocabulary
from damlsec.drafting.harms.reading import is_scaled
from damlsec.drafting.harms.scene import read, template
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import units
from damlsec.engine.values.sequences import any_of, non_empty, total_of
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry

_ABSURD = 10**6


def _is_absurd(field: Field, run: Run) -> Bool:
    least = _ABSURD * 10**10 if field.leaf.kind == "NUMERIC" else _ABSURD
    return field.leaf.kind in TIMES or run.some(field, partial(le, least))


def _dictates(field: Field, name: Name, leaf: Leaf, run: Run) -> Bool:
    def binds(contract: Contract) -> Bool:
        is_copy = overlap(run.at(contract, [leaf.path]), run.values(field))
        return and_(overlap(contract.signatories, run.lent), is_copy)

    replaces = name != run.this.template or non_empty(run.at(run.this, [leaf.path]))
    is_bound = and_(replaces, any_of(of_template(run.created, name), binds))
    return all_([run.consumes_this, _is_absurd(field, run), is_bound, not_(run.scene.actor_spends())])


def _terms(probe: Probe, field: Field) -> Iterator[Suspicion]:
    """A number goes as it is into a contract that binds both the caller and a signatory who is absent.

    A time or a count is more than a record if it replaces one that choices go by.
    """
    run, habits = probe.run, probe.run.scene.habits
    for contract, leaf in [(c, leaf) for c in probe.created for leaf in run.leaves(c, field.leaf.kind)]:
        is_copy = not leaf.in_map and field in probe.copied(tuple(terms_at(contract.payload, leaf)))
        if is_copy and probe.cannot(apart(contract.signatories, run.controllers)):
            name, holder = template(contract), habits.holder.get(template(contract))
            is_term = name == probe.entry.template and (
                habits.matters(name, read(run.this, leaf))
                or vocabulary.says(leaf.path, vocabulary.DEADLINE | vocabulary.TERM)
            )
            is_mint = (
                name != probe.entry.template
                and holder
                and probe.cannot(apart(run.at(contract, holder.issuers), run.controllers))
            )
            yield Suspicion(
                "warning" if (leaf.kind == "NUMERIC" or is_term) and not is_mint else "note",
                f"One party sets {name.name}.{plain(leaf)} to any {field}, in a contract that an absent "
                "party signs too.",
                f"{field} is within what both parties agreed",
                partial(_dictates, field, name, leaf),
            )


@fact
def _shares(facts: Facts, name: Name) -> dict[Field, Entry]:
    """The rates by which a choice works out a part of a sum, and takes that part off the sum."""
    found = {}
    for probe in own_choices(facts, name):
        for form in [linear(term)[0] for term in subterms(probe.amounts) if term.op is SUM]:
            wholes = probe.copied(tuple([term for term, factor in form.items() if factor > 0]))
            for part in [term for term, factor in form.items() if factor < 0 and is_scaled([term])]:
                rates = [field for field in probe.addends(part) if field not in wholes]
                if len(rates) == 1 < len(probe.addends(part)) and rates[0].owner == "this":
                    found[rates[0]] = probe.entry
    return found


def _sets_absurd(rate: Field, field: Field, run: Run) -> Bool:
    is_copy = any_of(run.successors, lambda new: overlap(run.at(new, [rate.path]), run.values(field)))
    return and_(is_copy, _is_absurd(field, run))


def _rates(probe: Probe) -> Iterator[Suspicion]:
    """Whoever sets it, a share of what others pay has to be at most the whole."""
    name = probe.entry.template
    given = {
        rate: field
        for new in probe.made
        for rate in probe.own_fields
        if new.template == name and rate.is_number and rate.leaf.is_single
        for field in probe.copied(tuple(probe.at(new, rate)))
        if not field.is_stored
    }
    if not given:
        return
    for rate, user in _shares(probe.facts, name).items():
        if rate in given and not are_peers(probe.facts, user, probe.entry):
            yield Suspicion(
                "warning",
                f"Nothing limits {given[rate]}, so the share that {user.choice} takes by {rate} can be all, "
                "and more.",
                f"{given[rate]} is at most the whole",
                partial(_sets_absurd, rate, given[rate]),
                fix=f"Give {rate.label} an upper bound in ensure.",
            )


def _profits_from(field: Field, run: Run) -> Bool:
    is_party = any_of(run.created, lambda contract: overlap(run.named(contract), run.controllers))
    return all_([non_empty(run.lent), _is_absurd(field, run), is_party])


def _prices(probe: Probe, field: Field) -> Iterator[Suspicion]:
    """A number that only ever scales a stored one costs its caller nothing, unlike a quantity."""
    factors = [probe.addends(term) for term in probe.terms if term.op is MUL]
    scaled = [other for fields in factors if field in fields for other in fields if other.is_stored]
    compared = [atom for atom, _ in probe.comparisons]
    plain_terms = subterms([*probe.new_numbers, *compared], lambda term: term.op is MUL)
    is_added = any(len(term.args) > 1 and field in probe.copied(term.args) for term in plain_terms)
    is_held = field in probe.copied(tuple(probe.amounts))
    pays_for_it = and_(probe.run.scene.actor_spends(), not_(_is_absurd(field, probe.run)))
    if scaled and not is_added and not is_held and probe.cannot(pays_for_it):
        yield Suspicion(
            "warning",
            f"The caller states {field}, by which {scaled[0]} is valued, and no signatory vouches for it.",
            f"{field} comes from a contract that a signatory has signed",
            partial(_profits_from, field),
            fix=f"Read {field.label} from a contract that the other party or an agreed oracle signs.",
        )


def _settles(field: Field, is_marked: bool, run: Run) -> Bool:
    """The sum is gone or less, or the contract is marked in some way."""
    left = total_of(run.successors, lambda new: total_of(run.at(new, [field.path]), units))
    is_alone = and_(non_empty(run.lent), not_(non_empty(run.used)))
    return all_([run.consumes_this, is_alone, is_marked or lt(left, run.total(field))])


def _own_word(probe: Probe) -> Iterator[Suspicion]:
    """One party ends, lowers or marks a sum, and nothing is paid or left for the other to confirm.

    A withdrawal, a resignation and a refusal have the same shape, so only names make this a warning.
    """
    run, name, pays = probe.run, probe.entry.template, probe.is_named(vocabulary.PAY)
    sums = [
        f
        for f in probe.own_fields
        if f.leaf.is_single and (f.leaf.kind == "NUMERIC" or vocabulary.says(f.path, vocabulary.AMOUNT))
    ]
    has_sequel = any(probe.facts.choices(template(new)) for new in probe.created if new.template != name)
    is_noted = all(new.template == name for new in probe.created) or pays
    if probe.used or has_sequel or not is_noted or run.consumes_this is False:
        return
    is_payment = pays and name not in run.scene.habits.cash
    is_debtor = any(vocabulary.says(actor.path, vocabulary.DEBTOR) for actor in probe.actors)
    is_debtor &= not probe.is_named(vocabulary.CALL_OFF)
    is_joint = not (probe.reads_time or run.moved) and probe.cannot(
        apart(run.this.signatories, run.controllers)
    )
    for field in [field for field in sums if field.is_number and (is_joint or is_payment or is_debtor)]:
        is_debt = is_debtor and vocabulary.mentions(vocabulary.LOAN, name.name, field.label)
        yield Suspicion(
            "warning" if is_payment or is_debt else "note",
            f"One party settles {field} on their own word. Nothing is paid, and nobody confirms it.",
            "the other party acts too, or is paid",
            partial(_settles, field, is_payment),
            fix="Take a payment in the choice, or make the other signatory a controller.",
        )


@detector("unchecked-terms", "Bound the value by terms that both have signed, or make both controllers.")
def unchecked_terms(probe: Probe) -> Iterator[Suspicion]:
    """One party sets the terms for another.

    The caller writes any amount, rate or date into a contract that an absent party signs with them, states
    the price at which their own collateral is valued, or ends or lowers a debt without paying.
    Or an argument is used in place of the like-named field of a signed contract.

    It is quiet where the value is compared with a stored one, and where the caller pays by it. To end or
    lower a sum is a note, unless names say that it is a payment or the caller's debt.
    """
    yield from _rates(probe)
    if probe.cannot(non_empty(probe.run.lent)):
        return
    guards, whole = probe.run.scene.reading.guards, probe.world.argument_type(probe.entry)
    related = [(atom, fields) for atom, fields in probe.comparisons if len(fields) > 1]
    limits = [fields for atom, fields in related if atom.op is not EQ or not_(atom) not in guards]
    found = [*_own_word(probe), *passed_over(probe, by_argument=True)]
    for field in [f for f in probe.arguments if f.is_number or f.leaf.kind in TIMES]:
        if len(field.path) == 1 or is_one_value(probe.world, whole, field.leaf):
            found += _prices(probe, field) if field.is_number else ()
            found += _terms(probe, field) if not any(field in fields for fields in limits) else ()
    yield from gravest_first(found)
