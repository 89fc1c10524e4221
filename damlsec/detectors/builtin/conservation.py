"""The detector `conservation`.

The drafter's harms need a guess of the assets. The questions here need only the choice's own arithmetic.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import LE, Bool, Term, all_, and_, conjuncts, le, lt, mul, not_, weighted
from damlsec.claims.paths import Leaf, show_path
from damlsec.detectors import exchanges
from damlsec.detectors.builtin.consumption import payouts
from damlsec.detectors.harms import harms
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.states import plain, writers
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import TIMES
from damlsec.detectors.uses import Use, spent, uses_in
from damlsec.drafting import vocabulary
from damlsec.drafting.harms.rules import GAIN, LOSS
from damlsec.drafting.harms.scene import agree, template
from damlsec.engine.core.effects import Contract, Create
from damlsec.engine.values.merging import slots
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, leaves, non_empty
from damlsec.lf.syntax import Name

Parts = list[tuple[Field, int]]


def _falls_short(parts: Parts, run: Run) -> Bool:
    are_positive = all_([run.every(field, partial(le, 1)) for field, _ in parts])
    return and_(are_positive, lt(weighted([(run.total(field), factor) for field, factor in parts]), 0))


def _remainders(probe: Probe) -> Iterator[Parts]:
    """Each difference of plain fields that must be positive for a contract to be made from them."""
    for guard, node in [slot for slot in slots(probe.run.children) if type(slot[1]) is Create]:
        for test in conjuncts(guard):
            atom, sign = (test, -1) if getattr(test, "op", None) is LE else (not_(test), 1)
            if isinstance(atom, Term) and atom.op is LE and all(each in probe.origins for each in atom.args):
                pairs = zip(atom.args, atom.data[0], strict=True)
                parts = [(probe.origins[each], sign * factor) for each, factor in pairs]
                used = [f for _, numbers in probe.numbers(node.contract) for f in probe.mentioned(numbers)]
                if len(parts) > 1 and all(field.is_number and field in used for field, _ in parts):
                    yield parts


def _is_paired(probe: Probe, whole: Field) -> bool:
    """Whether a number is of a contract that is only ever made together with this one, which has its id."""
    ids = probe.copied(tuple([c.id.id for c in probe.used if c.template == whole.owner]))
    makers = list(probe.facts.probes(probe.facts.creators(probe.entry.template)))
    are_twins = all(any(new.template == whole.owner for new in maker.created) for maker in makers)
    return bool(ids and makers) and are_twins and all(field.owner == "this" for field in ids)


def _overdrawn(probe: Probe) -> Iterator[Suspicion]:
    """The branch for a remainder of zero also takes a negative one, and no other branch is for that."""
    found, plain_copies = list(_remainders(probe)), probe.copied(tuple(probe.new_numbers))
    for parts in [each for each in found if [(field, -factor) for field, factor in each] not in found]:
        wholes, taken = ([f for f, factor in parts if factor * side > 0] for side in (1, -1))
        is_capped = not set(wholes).isdisjoint(probe.copied(probe.summary.result))
        is_paid = any(field in plain_copies or not (field.is_stored or is_capped) for field in taken)
        if wholes and is_paid and all(field.is_stored for field in wholes):
            sum_ = " + ".join(map(str, taken))
            is_paired = all(field.is_stored for field in taken) and _is_paired(probe, wholes[0])
            yield Suspicion(
                "note" if is_paired else "error",
                f"{sum_} can be more than {wholes[0]}. The negative remainder is then dropped.",
                f"{sum_} <= {wholes[0]}",
                partial(_falls_short, parts),
                key="remainder",
                cause=probe.qualified(wholes[0]),
                fix=f"Refuse more than {wholes[0]}.",
            )


def _loses(name: Name, leaf: Leaf, run: Run) -> Bool:
    """No new contract has a field as a consumed one had it, and that concerns a party who does not act."""
    made = of_template(run.created, name)

    def is_lost(old: Contract) -> Bool:
        is_kept = any_of(made, lambda new: agree(old, new, leaf))
        return and_(not_(is_kept), not_(subset(old.signatories, run.controllers)))

    return and_(non_empty(made), any_of(spent(name, run), is_lost))


def _mixed(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """An input is added to another of its template, and a field that no choice ever changes may differ."""
    facts, name = probe.facts, use.template
    sums = [
        probe.addends(n)
        for c in probe.made
        if c.template == name
        for _, each in probe.numbers(c)
        for n in each
    ]
    if name != probe.entry.template or not any(
        {f.owner for f in fields} >= {"this", name} for fields in sums
    ):
        return
    for leaf in [
        leaf for leaf in facts.leaves(name) if leaf.kind in ("TEXT", "ENUM", *TIMES) and not leaf.in_map
    ]:
        is_instrument = (
            name in facts.holders and leaf.field in facts.holders[name].instrument
        )  # `harms` has it.
        if (
            Field(name, leaf) not in probe.checked + probe.carried
            and Field("this", leaf) in probe.carried
            and not is_instrument
        ):
            is_label = vocabulary.within(leaf.path, vocabulary.LABEL) or len(writers(facts, name, leaf)) > 0
            is_label |= leaf.kind in TIMES and not vocabulary.says(
                leaf.path, vocabulary.DEADLINE | vocabulary.TERM
            )
            yield Suspicion(
                "note" if is_label else "warning",
                f"The choice adds up two of {name.name} whose {plain(leaf)} may differ, and keeps one.",
                f"{Field(name, leaf)} == {Field('this', leaf)}",
                partial(_loses, name, leaf),
                key="merge",
                fix=f"Require the same {show_path(leaf.path)}.",
            )


def _terms_lost(probe: Probe) -> Iterator[Suspicion]:
    """A holding is made again with a constant for a term that only its issue sets."""
    habits = probe.run.scene.habits
    taken = {h.contract.template for h in leaves(probe.run.scene.taken)} & habits.tokens
    for new in [contract for contract in probe.made if contract.template in taken]:
        name, places = template(new), probe.run.leaves(new, "NUMERIC", *TIMES)
        for leaf in [f for f in places if f.is_single and type(terms_at(new.payload, f)[0]) is int]:
            made = [(flow, c) for flow, c in habits.survey.creations[name] if not c.keeps(leaf.path)]
            setting = [flow for flow, c in made if any(isinstance(v, Term) for v in c.values[leaf.path])]
            if setting and all(name not in flow.consumed for flow in setting):
                yield Suspicion(
                    "warning",
                    f"The new {name.name} gets a constant {plain(leaf)}, whatever the old one had.",
                    f"{name.name}.{plain(leaf)} is carried over",
                    partial(_loses, name, leaf),
                    key="terms",
                    cause=f"terms of {name}",
                    fix=f"Copy {plain(leaf)} from the holding that is consumed.",
                )


def _overpays(amount: Field, needed: list[Field], run: Run) -> Bool:
    return all_(
        [lt(mul(run.total(each), 2), run.total(amount)) for each in needed] + [non_empty(run.consumed)]
    )


def _swallowed(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """A holding need only be large enough, and nothing that the choice makes says how large it was."""
    holder = probe.facts.holders.get(use.template)
    if not holder or not use.via or use.via.is_stored:
        return
    for atom, fields in probe.comparisons:
        amounts = [f for f in fields if f.owner == use.template and f.path == holder.amount]
        needed = [field for field in fields if field not in amounts and field in probe.carried]
        if atom.op is LE and amounts and needed and amounts[0] not in probe.carried:
            yield Suspicion(
                "warning",
                f"The choice consumes all of {use.via} and accounts only for {needed[0]}. The rest is lost.",
                f"{amounts[0]} == {needed[0]}",
                partial(_overpays, amounts[0], needed),
                key=f"{LOSS} of {amounts[0]}",
                fix="Return the change, or require the exact amount.",
            )


@detector("conservation", "Make the outputs add up to the inputs, and archive every input.", claim="supply")
def conservation(probe: Probe) -> Iterator[Suspicion]:
    """A choice creates or destroys value.

    For each issuer and instrument, what a choice creates is compared with what it consumes. A gain that the
    issuer did not ask for is inflation, and a loss that nobody asked for is lost change. An issuer who only
    approves numbers that another party chose has not asked for the gain. Of any number, a negative remainder
    must not be dropped, and two contracts that are added up must agree in all that never changes. A holding
    must keep its terms, and a payment must not be one that the payer can still take back.

    It is quiet for an issuer's mint or burn, a minter that the issuer names, an exchange, an owner's own
    burn, and a coupon that is redeemed. A faucet behind a flag and a flat fee are notes.
    """
    uses, own = uses_in(probe), Use(probe.entry, probe.entry.template, False, True)
    if probe.gone or not any(any(payouts(probe, use)) for use in (own, *uses)):  # `consumption` has those.
        yield from harms(probe, GAIN)
    yield from harms(probe, LOSS)
    if not uses:
        return
    for ask in (exchanges.overpaid, exchanges.unpriced, exchanges.unbacked, exchanges.misdirected):
        yield from ask(probe)
    yield from exchanges.revocable(probe)
    yield from _terms_lost(probe)
    yield from _overdrawn(probe) if probe.gone else ()
    for use in [use for use in uses if use.is_consumed and not use.is_own]:
        yield from _mixed(probe, use)
        yield from _swallowed(probe, use)
