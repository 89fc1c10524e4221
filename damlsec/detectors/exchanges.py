"""Choices that are paid and hand something over, where the two sides do not match."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import DIV, MUL, Bool, Term, all_, and_, eq, le, lt, mul, not_, subterms
from damlsec.claims.assets import Asset, Holding
from damlsec.claims.paths import show_path, type_at
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.suspicions import Suspicion
from damlsec.drafting.harms.mints import is_foreign
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.ledger.actions import now
from damlsec.engine.values.data import List
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import all_of, any_of, leaves, non_empty, total_of
from damlsec.lf.syntax import Name, TCon, Type

_MOST_IN_A_MEASURE = 3
_LARGEST_SHARE = 9 * 10**9
"""A stored rate above 1 is its setter's fault."""


def _payments(probe: Probe) -> list[Holding]:
    """The tokens that the caller brings."""
    scene = probe.run.scene
    taken = [h for h in leaves(scene.taken) if h.contract.template != probe.entry.template]
    return [h for h in taken if any(not field.is_stored for field in probe.copied(h.contract.id.id))]


def _buys_any(quantity: Field, run: Run) -> Bool:
    is_paid = any_of(run.scene.taken, lambda h: overlap(h.owners, run.controllers))
    is_many = run.every(quantity, lambda n: lt(10**10 if quantity.leaf.kind == "NUMERIC" else 1, n))
    return all_([is_paid, is_many, run.scene.gains(run.controllers), non_empty(run.lent)])


def unpriced(probe: Probe) -> Iterator[Suspicion]:
    """The caller names a quantity of one thing and pays in another, and nothing relates the two."""
    scene, paid = probe.run.scene, _payments(probe)
    prices = set(probe.addends_of([h.amount for h in paid]))
    groups = [fields for _, fields in probe.comparisons] + [probe.addends(n) for n in probe.new_numbers]
    for bought in [h for h in leaves(scene.given) if paid and scene.asset(h) is not scene.asset(paid[0])]:
        for quantity in [f for f in probe.copied(bought.amount) if not f.is_stored and f.leaf.is_single]:
            is_related = any(quantity in fields and prices.intersection(fields) for fields in groups)
            if bought.contract.template != probe.entry.template and prices and not is_related:
                yield Suspicion(
                    "warning",
                    f"The caller gets any {quantity} for the same payment.",
                    f"the payment depends on {quantity}",
                    partial(_buys_any, quantity),
                    key="quantity",
                    fix=f"Multiply the price by {quantity}.",
                )


def _credits_more(field: Field, run: Run) -> Bool:
    paid = total_of(run.scene.taken, lambda h: h.amount if h.contract.template != run.this.template else 0)
    return all_([run.takes_in, run.is_replaced, lt(0, paid), lt(paid, run.rise(field))])


def unbacked(probe: Probe) -> Iterator[Suspicion]:
    """A payment is taken with no look at its size, and a sum that the caller names is booked for it."""
    prices = set(probe.addends_of([h.amount for h in _payments(probe)]))
    related = {field for _, fields in probe.comparisons if len(fields) > 1 for field in fields}
    if (
        not prices
        or prices & related
        or probe.run.pays_out is not False
        or not prices.isdisjoint(probe.carried)
    ):
        return
    for field in [f for f in probe.own_numbers if probe.run.successors]:
        for given in [each for each in probe.addends(probe.run.rise(field)) if not each.is_stored][:1]:
            yield Suspicion(
                "warning",
                f"The choice adds {given} to {field}, for a payment of any size.",
                f"{given} is at most the payment",
                partial(_credits_more, field),
                key="quantity",
                fix=f"Compare {given} with the payment, or add the payment's own amount.",
            )


def _pays_extra(run: Run) -> Bool:
    def is_more(h: Holding) -> Bool:
        is_paid = any_of(run.scene.taken, lambda old: run.scene.is_alike(h, old))
        is_large = lt(10**h.scale, mul(run.scene.supply_change(h), 100))
        return all_([is_paid, is_foreign(run.scene, h), is_large])

    return any_of(run.scene.given, is_more)


def overpaid(probe: Probe) -> Iterator[Suspicion]:
    """A payment is shared out, with nothing else to draw on, and the shares come to more than it."""
    scene, paid, name = probe.run.scene, _payments(probe), probe.entry.template
    shares = [h for h in leaves(scene.given) if paid and h.contract.template == paid[0].contract.template]
    is_alone = all(c.template == paid[0].contract.template for c in probe.used) if paid else False
    is_held = shares and name in scene.asset(shares[0]).templates
    if len(shares) > 1 and is_alone and not is_held and not probe.run.successors:
        funded = [
            flow
            for flow, _ in scene.habits.survey.creations[name]
            if flow.consumed & scene.asset(shares[0]).templates
        ]
        factors = probe.addends_of([term for term in subterms(probe.amounts) if term.op is MUL])
        rates = [field for field in factors if field.owner == "this" and field.leaf.kind == "NUMERIC"]
        if not funded and now() not in subterms(probe.amounts):
            token = show_path((template(paid[0].contract).name, *scene.holder(paid[0]).amount))
            yield Suspicion(
                "error",
                f"The choice shares out a payment, and the shares add up to more {token} than was paid.",
                f"created {token} <= consumed {token}",
                _pays_extra,
                key=f"gain of {token}",
                hint=all_([probe.run.every(rate, lambda n: le(n, _LARGEST_SHARE)) for rate in rates]),
            )


def _gets_nothing(run: Run) -> Bool:
    own = partial(overlap, run.controllers)
    is_paid = any_of(run.scene.taken, lambda h: and_(own(h.owners), lt(0, h.amount)))
    is_empty = all_of(run.scene.given, lambda h: not_(and_(own(h.owners), lt(0, h.amount))))
    return all_([is_paid, is_empty, non_empty(run.lent)])


def rounded_away(probe: Probe) -> Iterator[Suspicion]:
    """What the caller gets for a payment is a whole quotient, which may be zero."""
    scene, prices = probe.run.scene, set(probe.addends_of([h.amount for h in _payments(probe)]))
    for holding in [h for h in leaves(scene.given) if set(probe.copied(h.owners)) & set(probe.actors)]:
        quotients = [t for t in subterms([holding.amount]) if t.op is DIV and isinstance(t.args[1], Term)]
        for quotient in [each for each in quotients if prices.intersection(probe.addends(each.args[0]))][:1]:
            yield Suspicion(
                "warning",
                "What the caller gets for a payment can be rounded down to nothing, and the payment is kept.",
                "the caller gets something",
                _gets_nothing,
                key="nothing",
                hint=and_(lt(quotient.args[0], quotient.args[1]), eq(holding.amount, 0)),
                fix="Refuse a result of zero.",
            )


def _outbids(party: Field, stake: Field, run: Run) -> Bool:
    is_unpaid = not_(any_of(run.scene.given, lambda h: overlap(h.owners, run.values(party))))
    is_new = and_(non_empty(run.values(party)), apart(run.values(party), run.controllers))
    return all_([run.takes_in, run.pays_out, run.is_replaced, is_new, is_unpaid, lt(0, run.total(stake))])


def misdirected(probe: Probe) -> Iterator[Suspicion]:
    """The caller and their payment replace a party and its stake, which is paid out to somebody else."""
    run, name = probe.run, probe.entry.template
    prices = set(probe.addends_of([h.amount for h in _payments(probe)]))
    refunds = probe.copied(tuple([h.amount for h in leaves(run.scene.given) if h.contract.template != name]))
    for new in [contract for contract in probe.made if contract.template == name and prices]:
        written = {f: set(probe.copied(tuple(probe.at(new, f)))) for f in probe.own_fields}
        stakes = [field for field in written if field in refunds and written[field] & prices]
        parties = [f for f in written if written[f] and written[f] <= set(probe.actors) - {f}]
        for party, stake in zip(parties, stakes, strict=False):
            yield Suspicion(
                "error",
                f"The caller takes the place of {party}, whose {stake} is paid to another party.",
                f"{party} gets {stake} back",
                partial(_outbids, party, stake),
                key="refund",
                fix=f"Pay {stake} to {party}.",
            )


def _stays_callers(name: Name, paid: set[Asset], run: Run) -> Bool:
    def is_bought(new: Contract) -> Bool:
        is_other = all(new.template not in asset.templates for asset in paid)
        return is_other and overlap(run.named(new), run.controllers)

    is_pending = any_of(run.scene.given, lambda h: h.contract.template == name)
    return all_([is_pending, run.ends, run.caller_pays, non_empty(run.lent), any_of(run.created, is_bought)])


def revocable(probe: Probe) -> Iterator[Suspicion]:
    """The payment is left as a pending transfer, which the payer alone can call off."""
    scene, habits = probe.run.scene, probe.run.scene.habits
    paid = {scene.asset(h) for h in _payments(probe)}
    pending = [h for h in leaves(scene.given) if scene.asset(h) in paid and not scene.is_token(h)]
    for holder in dict.fromkeys([scene.holder(h) for h in pending if h.contract not in probe.made]):
        for flow, made in habits.payouts(holder):
            name, owners = holder.template, made.copies.get(habits.holder[made.template].owner or ())
            if owners == flow.controllers == {(name, holder.owner)} and now() not in subterms(
                [flow.summary.ok]
            ):
                yield Suspicion(
                    "warning",
                    f"The caller gets their side at once, and pays by a {name.name} that they can take "
                    f"back with {flow.summary.entry.choice}.",
                    "the payment is complete",
                    partial(_stays_callers, name, paid),
                    key="pending",
                    fix=f"Accept the {name.name} in the same choice.",
                )


def _record_of(probe: Probe, field: Field) -> Type | None:
    owner = probe.entry.template if field.owner == "this" else field.owner
    whole = TCon(owner) if isinstance(owner, Name) else probe.world.argument_type(probe.entry)
    return type_at(probe.world, whole, field.path[:-1]) if field.path[:-1] and field.leaf.is_single else None


def _differ(one: Field, other: Field, run: Run) -> Bool:
    ours, theirs = run.values(one), run.values(other)
    return all_([non_empty(ours), non_empty(theirs), not_(equal(List(ours[:1]), List(theirs[:1])))])


def mixed_units(probe: Probe) -> Iterator[Suspicion]:
    """Two numbers are compared or added, each in a small record with its unit, and the units may differ."""
    groups = [fields for _, fields in probe.comparisons] + [probe.addends(n) for n in probe.new_numbers]
    fields = list(dict.fromkeys(probe.origins.values()))
    for one, other in dict.fromkeys([tuple(each) for each in groups if len(each) == 2]):
        type_ = _record_of(probe, one)
        if not (one.is_number and one.label == other.label and one.owner != other.owner):
            continue
        if not isinstance(type_, TCon) or type_ != _record_of(probe, other):
            continue
        beside = [
            [f for f in fields if f.owner == each.owner and f.path[:-1] == each.path[:-1] and f != each]
            for each in (one, other)
        ]
        if len(probe.world.members(type_)) > _MOST_IN_A_MEASURE:
            continue
        for unit, theirs in zip(*beside, strict=False):
            if unit.leaf.kind in ("TEXT", "ENUM") and not {unit, theirs} & set(probe.checked):
                yield Suspicion(
                    "warning",
                    f"The choice sets {one} against {other}, though their {unit.label} may differ.",
                    f"{unit} == {theirs}",
                    partial(_differ, unit, theirs),
                    key="unit",
                    fix=f"Require the same {unit.label}.",
                )
