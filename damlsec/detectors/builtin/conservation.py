"""The detectors `conservation` and `consumption`: value that appears or vanishes, once or again and again."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, lt, not_, or_
from damlsec.claims.assets import Holding
from damlsec.detectors.endings import destroyed
from damlsec.detectors.harms import amount_name, harms
from damlsec.detectors.one_offs import AGAIN, one_offs, undrawn_stocks
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run, of_template
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import scalars
from damlsec.drafting.harms.mints import unapproved_mint
from damlsec.drafting.harms.reading import inputs
from damlsec.drafting.harms.rules import GAIN, LOSS, REPEAT
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract, Create
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.sequences import any_of, leaves, non_empty
from damlsec.lf.syntax import Name

_again = partial(Suspicion, property="a second run fails", sequel=AGAIN)


@detector("conservation", "Make the outputs add up to the inputs, and archive every input.", claim="supply")
def conservation(probe: Probe) -> Iterator[Suspicion]:
    """A choice creates or destroys value.

    For each issuer and instrument, what a choice creates is compared with what it consumes. A gain that the
    issuer did not ask for is inflation, and a loss that nobody asked for is lost change. An issuer who only
    approves numbers that another party chose has not asked for the gain.

    It is quiet for an issuer's mint or burn, a minter that the issuer names, an exchange, an owner's own
    burn, and a coupon that is redeemed. A faucet behind a flag and a flat fee are notes.
    """
    spends = or_(probe.run.consumes_this, non_empty(probe.run.consumed))
    if spends is not False or not any(_payouts(probe)):
        yield from harms(probe, GAIN)
    yield from harms(probe, LOSS)


def _makes_again(template: Name, holds: Bool, run: Run) -> Bool:
    spends = or_(run.consumes_this, non_empty(run.consumed))
    return all_([not_(spends), non_empty(of_template(run.created, template)), holds])


def _pays_out(template: Name, run: Run) -> Bool:
    """The issuer is absent, or has agreed on the sum with another party before."""

    def is_owed(h: Holding) -> Bool:
        is_bound = or_(apart(h.issuers, run.controllers), not_(subset(run.this.signatories, h.issuers)))
        return all_([h.contract.template == template, lt(0, h.worth), non_empty(h.issuers), is_bound])

    return _makes_again(template, run.scene.any_given(is_owed), run)


def _binds(template: Name, run: Run) -> Bool:
    binds = any_of(of_template(run.created, template), lambda c: overlap(c.signatories, run.lent))
    return _makes_again(template, binds, run)


def _is_used_up_elsewhere(probe: Probe, proof: Name, made: Name) -> bool:
    flows = probe.run.scene.habits.survey.uses[proof]
    return any(proof in f.consumed and any(c.template == made for c in f.creations) for f in flows)


def _payouts(probe: Probe) -> Iterator[Suspicion]:
    """A holding whose amount is fixed by stored numbers. A faucet's caller is anyone, while a flag is set."""
    scene = probe.run.scene
    has_flag = any(field.leaf.kind == "BOOL" for field in probe.mentioned(scene.reading.tested))
    is_faucet = has_flag and not any(field.is_stored for field in probe.copied(probe.run.controllers))
    for holding in leaves(scene.given):
        terms = [field for field in probe.addends(holding.amount) if field.is_number]
        if terms and all(field.is_stored for field in terms):
            paid = amount_name(probe, scene.asset(holding))
            message = f"The choice pays out {paid} and consumes nothing, so it can be repeated."
            shows = partial(_pays_out, scene.holder(holding).template)
            yield _again("note" if is_faucet else "error", message, shows=shows, cause=paid)


def _copies(probe: Probe, made: Contract) -> Iterator[Suspicion]:
    """A contract that is made from what stays active."""
    assert made.template is not None
    name, root, sources = made.template, probe.entry.template, probe.copied(made.payload)
    origins = [root if field.owner == "this" else field.owner for field in sources]
    for source in dict.fromkeys([each for each in origins if isinstance(each, Name)]):
        if source != name and _is_used_up_elsewhere(probe, source, name):
            message = f"The {source.name} stays active, though another choice uses it up for a {name.name}."
            yield _again("warning", message, shows=partial(_binds, name), fix=f"Archive the {source.name}.")
    varies = {origin_of(term).source for term in inputs(made.payload)} - {Source.PAYLOAD}
    can_decline = any(root in f.consumed and not f.creations for f in probe.run.scene.habits.choices(root))
    joins = [subset(probe.run.controllers, c.signatories) is True for c in (probe.run.this, made)] == [
        False,
        True,
    ]
    if joins and varies <= ({Source.NOW} if can_decline else set()):
        message = f"The {root.name} stays active, so it can be taken up any number of times."
        is_record = vocabulary.mentions(vocabulary.RECEIPT | vocabulary.ATTESTATION, name.name)
        yield _again("note" if is_record else "warning", message, shows=partial(_binds, name))


def _forks(run: Run) -> Bool:
    return and_(not_(run.consumes_this), non_empty(run.successors))


def _pays_on(proof: Name, run: Run) -> Bool:
    is_left = and_(non_empty(of_template(run.used, proof)), not_(non_empty(of_template(run.consumed, proof))))
    return all_([is_left, non_empty(run.lent), non_empty(run.scene.given), not_(run.consumes_this)])


def _left_active(probe: Probe) -> Iterator[Suspicion]:
    """This contract beside its own update, or one that says whom to pay how much beside the payment."""
    root, habits = probe.entry.template, probe.run.scene.habits
    own = [node.contract for node in probe.own_nodes if type(node) is Create]
    amount = habits.holder[root].amount if root in habits.tokens else ()
    is_inflation = bool(amount) and probe.can(unapproved_mint(probe.run.scene))  # `conservation` has that.
    for made in [contract for contract in own if contract.template == root and not is_inflation]:
        kept = [field for field in probe.mentioned(scalars(made.payload)) if field.owner == "this"]
        if any(f.path == amount for f in kept) if amount else 3 * len(kept) > len(probe.own_fields):
            message = f"The choice makes an updated {root.name}, and leaves the old one active."
            yield Suspicion("warning", message, "the choice consumes this contract", _forks)
    for holding in leaves(probe.run.scene.given):
        sources = [{field.owner for field in probe.copied(each)} for each in (holding.amount, holding.owners)]
        for proof in sorted(each for each in sources[0] & sources[1] if isinstance(each, Name)):
            if proof not in habits.tokens:
                message = f"The choice pays what a {proof.name} says and leaves it active, to be paid again."
                prop, fix = f"the choice consumes the {proof.name}", f"Archive the {proof.name}."
                yield Suspicion("warning", message, prop, partial(_pays_on, proof), fix=fix)


def _uses_itself_up(run: Run) -> Bool:
    mints = run.scene.any_given(lambda h: and_(non_empty(h.issuers), subset(h.issuers, run.controllers)))
    return all_([run.consumes_this, not_(non_empty(run.successors)), not_(non_empty(run.lent)), mints])


@detector("consumption", "Make the choice consuming, or archive what justifies it.", claim="supply")
def consumption(probe: Probe) -> Iterator[Suspicion]:
    """A choice that should work once can be repeated, or the other way round.

    A choice that pays out a stored entitlement and consumes nothing can be run again at once, whoever must
    agree. So can the acceptance of an offer that stays active, and the use of an approval that another choice
    uses up. The counterexample runs it twice. A template with no other standing choice is for one use if the
    caller can also decline it, or has no say in what is made. Or a choice does nothing at all. Or a choice
    that only reads a contract, or makes one use of a role, archives it. A rules contract that a mint uses up
    is a note. Or each run is held against a stored quantity that none lowers.

    It is quiet for a nonconsuming choice that archives itself, for mints, and for standing delegations.
    """
    run = probe.run
    yield from destroyed(probe)
    if not probe.created:
        yield from one_offs(probe)
        return
    if run.consumes_this is not True and probe.can(not_(run.consumes_this), not_(non_empty(run.consumed))):
        yield from _payouts(probe)
        for node in probe.own_nodes:
            if type(node) is Create and probe.entry.template not in run.scene.habits.tokens:
                yield from _copies(probe, node.contract)
    yield from harms(probe, REPEAT)
    yield from _left_active(probe) if run.consumes_this is not True else ()
    yield from one_offs(probe)
    yield from undrawn_stocks(probe)
    is_chosen = any(not field.is_stored for field in probe.mentioned(run.scene.amounts))
    if is_chosen and not any(field.leaf.kind == "NUMERIC" for field in probe.own_fields):
        message = (
            f"The choice consumes the {probe.entry.template.name} and makes no new one, so it mints once."
        )
        fix = "Make the choice nonconsuming."
        yield Suspicion("note", message, "this contract outlives a mint", _uses_itself_up, fix=fix)
