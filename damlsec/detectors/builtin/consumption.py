"""The detector `consumption`: a contract that outlives its one use, or ends on a mere use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

from certs.terms import DIV, EQ, Bool, Term, add, all_, and_, le, linear, lt, mul, not_, or_
from damlsec.claims.assets import Holding
from damlsec.detectors.findings import Severity
from damlsec.detectors.harms import amount_name, harms
from damlsec.detectors.later import again
from damlsec.detectors.probes import Probe, differ
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.suspicions import Reason, Suspicion, detector
from damlsec.detectors.triage import TIMES
from damlsec.detectors.uses import Use, advances, uses_in
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import Flow, scalars
from damlsec.drafting.harms.mints import unapproved_mint
from damlsec.drafting.harms.reading import comes_from, inputs
from damlsec.drafting.harms.rules import REPEAT
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import flat_map, leaves, non_empty


def _stays(use: Use, run: Run) -> Bool:
    gone = run.consumes_this if use.is_own else non_empty(of_template(run.consumed, use.template))
    return all_([non_empty(use.contracts(run)), not_(gone), non_empty(run.created)])


def _pays_again(use: Use, paid: Holding, run: Run) -> Bool:
    """Nothing at all is consumed, or the contract names who is paid and the caller gives nothing for it."""
    named, is_free = flat_map(use.contracts(run), run.named), use.is_own and not_(non_empty(run.consumed))

    def is_owed(h: Holding) -> Bool:
        is_bound = or_(apart(h.issuers, run.controllers), not_(subset(named, h.issuers)))
        is_due = or_(is_free, and_(overlap(h.owners, named), not_(run.scene.actor_spends())))
        return all_([h.contract.template == paid.contract.template, non_empty(h.issuers), is_bound, is_due])

    return and_(_stays(use, run), run.scene.any_given(is_owed))


def payouts(probe: Probe, use: Use) -> Iterator[Holding]:
    """The holdings whose amount is fixed by stored numbers, and by this contract's among them."""
    run = probe.run
    brought = {h.contract.template for h in leaves(run.scene.taken)} - {use.template}
    for holding in leaves(run.scene.given):
        terms = [field for field in probe.addends(holding.amount) if field.is_number]
        is_fixed = any(f.owner == use.owner for f in terms) and all(f.is_stored for f in terms)
        is_fixed &= not any(f.owner in brought for f in terms)
        if is_fixed and use.is_own:
            yield holding
        elif is_fixed and use.template not in run.scene.habits.tokens and len(terms) == 1:
            is_unnamed = apart(holding.owners, flat_map(use.contracts(run), run.named))
            if probe.cannot(non_empty(use.contracts(run)), is_unnamed):
                yield holding


def _is_updated(probe: Probe, use: Use) -> bool:
    """Whether a new contract is a later state of this one. If that inflates, `conservation` says so."""
    habits, fields = probe.run.scene.habits, probe.facts.leaves(use.template)
    amount = habits.holder[use.template].amount if use.template in habits.tokens else ()
    for made in [contract for contract in probe.made if contract.template == use.template]:
        kept = [f.path for f in probe.mentioned(scalars(made.payload)) if f.owner == use.owner]
        if amount in kept if amount else 3 * len(kept) > len(fields):
            return not (amount and use.is_own and probe.can(unapproved_mint(probe.run.scene)))
    return False


def _standing(probe: Probe) -> list[Flow]:
    """The template's other choices that act and leave it active."""
    root = probe.entry.template
    flows = [flow for flow in probe.run.scene.habits.choices(root) if flow.summary.entry != probe.entry]
    return [flow for flow in flows if root not in flow.consumed and flow.creations]


def _as_a_step(probe: Probe) -> str:
    """Why a template that has no other standing choice is a step of a workflow, and no service."""
    run, root, habits = probe.run, probe.entry.template, probe.run.scene.habits
    own = probe.facts.session.flows[probe.entry]
    siblings = [flow for flow in habits.choices(root) if flow.summary.entry != probe.entry]
    if _standing(probe):
        return ""
    for flow in [f for made in own.creations if made.template != root for f in habits.choices(made.template)]:
        if root not in flow.used and any(made.template == root for made in flow.creations):
            return f"{flow.summary.entry.choice} makes another from what it creates"
    ends = [f for f in siblings if root in f.consumed - {made.template for made in f.creations}]
    is_guest = bool(probe.actors) and set(probe.actors).isdisjoint(probe.copied(run.this.signatories))
    for flow in [f for f in ends if f.controllers == own.controllers and is_guest and probe.made]:
        return f"the same party's {flow.summary.entry.choice} ends it"
    sums = [fields for atom, fields in probe.comparisons if atom.op is EQ and not probe.used]
    parts = [
        f for fields in sums if any(f.owner == "this" for f in fields) for f in fields if not f.is_stored
    ]
    if any(part.leaf.kind == "NUMERIC" and part in probe.carried for part in parts):
        return "it shares out the whole of a stored sum"
    return "a second run makes the same again" if _is_settled(probe, bool(ends)) else ""


def _is_settled(probe: Probe, can_end: bool) -> bool:
    """Whether the contract fixes who gets what. The caller may add remarks, or pay so as to join."""
    run, payloads = probe.run, tuple([c.payload for c in probe.created])
    has_terms = any(f.owner == "this" and f.leaf.kind != "PARTY" for f in probe.carried)
    joins = any(probe.cannot(apart(c.signatories, run.controllers)) for c in probe.made) and probe.can(
        apart(run.this.signatories, run.controllers), advances(run)
    )
    chosen = [f for f in probe.carried if not f.is_stored and not (can_end and f in probe.actors)]
    is_picked = any(not f.is_stored for f in probe.mentioned([c.id.id for c in probe.used]))
    is_marked = run.this.id.id in scalars(payloads) or comes_from(Source.NOW, inputs(payloads))
    remarks = ("TEXT", *TIMES) if joins and can_end else ("TEXT",)
    if any(f.leaf.kind not in remarks or not has_terms for f in chosen) or (is_marked and not can_end):
        return False
    if is_picked:
        sums = [f for atom, fields in probe.comparisons if atom.op is EQ and len(fields) == 2 for f in fields]
        is_bill = not set(sums).isdisjoint(probe.own_numbers) and all(f.is_stored for f in probe.actors)
        joins |= is_bill and probe.can(non_empty(run.lent), run.caller_pays)
        return joins and bool(probe.run.scene.taken)
    return (joins or has_terms) and probe.can(non_empty(run.lent))


def _is_paper(contract: Contract) -> bool:
    return vocabulary.mentions(vocabulary.RECEIPT | vocabulary.ATTESTATION, template(contract).name)


def _reasons(probe: Probe, use: Use) -> Iterator[Reason]:
    """What shows that a contract which the choice leaves active is good for one use."""
    habits, name = probe.run.scene.habits, use.template
    if _is_updated(probe, use):
        yield True, "the choice makes an updated one"
    is_lone = use.is_own and any(f.is_number for f in probe.own_fields) and not _standing(probe)
    claims = [c for c in probe.made if probe.facts.choices(template(c)) or not _is_paper(c)]
    kept = (set(probe.copied(c.payload)) for c in claims)
    if is_lone and any(set(probe.own_fields) <= each for each in kept):
        yield True, "all of it goes into the new contract"
    if name in habits.tokens:
        return
    products = [template(c) for c in probe.made if any(f.owner == use.owner for f in probe.copied(c.payload))]
    for flow in [flow for flow in habits.survey.uses[name] if name in flow.consumed]:
        made = [each.template for each in flow.creations]
        for product in [each for each in products if each in made and name not in made]:
            yield True, f"{flow.summary.entry.choice} uses it up for a {product.name}"
    if use.is_own and probe.entry in probe.facts.session.flows and (why := _as_a_step(probe)):
        yield not all(map(_is_paper, probe.created)), why


def _reused(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """The run is shown twice, unless it uses up something else or takes a key."""
    name, found = use.template.name, list[Suspicion]()
    report = partial(Suspicion, property=f"the choice consumes the {name}", fix=f"Archive the {name}.")
    is_faucet = any(f.leaf.kind == "BOOL" for f in probe.checked) and not any(
        f.is_stored for f in probe.actors
    )
    for holding in payouts(probe, use):
        paid = amount_name(probe, probe.run.scene.asset(holding))
        message = f"The choice pays out {paid} and leaves the {name} active, so it can be repeated."
        level: Severity = "note" if is_faucet and use.is_own else "error"
        found.append(report(level, message, shows=partial(_pays_again, use, holding), cause=paid))
    for is_grave, why in _reasons(probe, use):
        message = f"The {name} stays active and can be used again, though {why}."
        found.append(report("warning" if is_grave else "note", message, shows=partial(_stays, use)))
    takes_key = any(new.key is not None for new in probe.created)
    is_once = or_(non_empty(probe.run.consumed), or_(takes_key, probe.run.ends))
    for each in found:
        yield replace(each, sequel=again(probe.facts))
        yield replace(each, hint=is_once)


def _takes_over_half(use: Use, part: Field, stock: Field, run: Run) -> Bool:
    taken, whole = run.total(part), run.total(stock)
    return all_([_stays(use, run), le(taken, whole), lt(whole, add(taken, taken))])


def _undrawn(probe: Probe, use: Use) -> Iterator[Suspicion]:
    """A new contract's number is held against a stored one, which stays. Its name may say "each time"."""
    run, pairs = probe.run, [fields for _, fields in probe.comparisons if len(fields) == 2]
    for part, stock in dict.fromkeys([(a, b) for pair in pairs for a, b in (pair, pair[::-1])]):
        is_drawn = (
            part in probe.carried and part.is_number and not part.is_stored and stock.owner == use.owner
        )
        is_drawn = is_drawn and part.leaf.is_single and stock.leaf.is_single and stock not in probe.carried
        if is_drawn and not probe.gone and probe.cannot(lt(run.total(stock), run.total(part))):
            is_stock = vocabulary.says(stock.path, vocabulary.BUDGET - vocabulary.BOUND)
            is_stock = is_stock and not vocabulary.says(stock.path, vocabulary.EACH_TIME)
            yield Suspicion(
                "warning" if is_stock and probe.can(non_empty(run.lent)) else "note",
                f"{part} is held against {stock}, which is never lowered, so two runs together exceed it.",
                f"all runs together stay within {stock}",
                partial(_takes_over_half, use, part, stock),
                key=str(stock),
                sequel=again(probe.facts),
                fix=f"Archive the {use.template.name}, and take {part} off {stock} in its successor.",
            )


def _stands_still(marks: list[Field], falling: list[Field], run: Run) -> Bool:
    """The caller gives nothing, each stock has enough for one more run, and nothing marks this one."""
    has_enough = [le(0, add(run.total(field), mul(run.rise(field), 2))) for field in falling]
    is_theirs = or_(run.scene.gains(run.controllers), apart(run.controllers, run.this.signatories))
    is_free = all_([run.pays_out, is_theirs, not_(non_empty(run.consumed)), non_empty(run.lent)])
    return all_([run.is_replaced, is_free, run.keeps(marks), *has_enough])


def _not_advanced(probe: Probe) -> Iterator[Suspicion]:
    """The contract is replaced, and the same command gets the same payment from its successor.

    A sum that the caller names counts only if rounding lets it leave no trace at all.
    """
    name = probe.entry.template
    sources = probe.handed
    own = [f for f in probe.own_fields if f in probe.checked + sources or f.leaf.kind in TIMES]
    marks = [f for f in own if f.leaf.is_single and f.leaf.kind != "NUMERIC"]
    if any(not field.is_stored for field in sources):
        marks = probe.own_fields
        if not any(term.op is DIV and isinstance(term.args[1], Term) for term in probe.terms):
            return
    elif all(field.leaf.kind == "NUMERIC" for field in probe.checked + sources):
        return  # Whoever comes may draw, while the stock lasts.
    falling = [f for f in probe.own_numbers if f not in marks]
    named = [term for term, f in probe.origins.items() if not f.is_stored and f.leaf.kind == "PARTY"]
    for hint in (differ(combinations(named, 2)), True):
        yield Suspicion(
            "warning",
            f"The new {name.name} does not record the payment, so the same command is paid again.",
            "a second run fails, or pays nothing",
            partial(_stands_still, marks, falling),
            hint=hint,
            sequel=again(probe.facts),
            fix=f"Record the payment in the new {name.name}, in a field that the choice checks.",
        )


def _keeps_limit(asked: Field, stocks: list[Field], run: Run) -> Bool:
    return all_(
        [run.is_replaced, run.yields, run.keeps(stocks), lt(0, run.total(asked)), non_empty(run.lent)]
    )


def _per_run(probe: Probe) -> Iterator[Suspicion]:
    """What is handed out is held against stored numbers that stay, though they are a stock or a cap."""
    name, run = probe.entry.template, probe.run
    limited = {f for each in probe.upper_bounds for f in probe.addends(each) if len(probe.addends(each)) > 2}
    for excess in probe.upper_bounds:
        fields = probe.addends(excess)
        asked, stocks = [f for f in fields if not f.is_stored], [f for f in fields if f.owner == "this"]
        added = probe.copied(tuple([term for term, factor in linear(excess)[0].items() if factor > 0]))
        if (
            len(asked) != 1
            or added != asked
            or asked[0] not in probe.handed
            or any(map(probe.changes, stocks))
        ):
            continue
        holder, tallied = probe.facts.holders.get(name), [f for f in probe.own_fields if f.is_number]
        tallied = [f for f in tallied if f.leaf.is_single and asked[0] in probe.addends(run.rise(f))]
        is_stock = not tallied and holder is not None and [holder.amount] == [f.path for f in stocks]
        is_stock |= not tallied and vocabulary.says(stocks[0].path, vocabulary.STOCK)
        is_total = any(probe.cannot(lt(run.rise(f), 0)) and f not in limited for f in tallied)
        is_each_time = len(stocks) == 1 and vocabulary.says(stocks[0].path, vocabulary.EACH_TIME)
        said = " and ".join(map(str, stocks))
        if not is_stock and (is_each_time or not is_total):
            continue
        yield Suspicion(
            "warning",
            f"{asked[0]} alone is held against {said}, which stays, so several runs together exceed it.",
            f"all runs together stay within {said}",
            partial(_keeps_limit, asked[0], stocks),
            key=str(stocks[0]),
            fix=f"Count what earlier runs took, or take {asked[0]} off {stocks[0]}.",
        )


def _idle(probe: Probe) -> Iterator[Suspicion]:
    """A choice with no effect and no answer may check or announce something, if it has input for that."""
    entry, summary = probe.entry, probe.summary
    if entry.interface or summary.effects[0].observers or list(scalars(summary.result)):
        return
    has_news = any(f not in probe.actors and f.leaf.kind != "TEXT" for f in probe.arguments)
    is_check = has_news or (any(f.leaf.kind != "PARTY" for f in probe.checked) and not probe.reads_time)
    is_public = len(probe.facts.choices(entry.template)) == 1 and not any(f.is_stored for f in probe.actors)
    is_hook = bool(probe.arguments or probe.checked) and probe.facts.is_called(entry)
    is_meant = is_check or is_public or is_hook
    yield Suspicion(
        "note" if is_meant and not vocabulary.is_exit(entry) else "warning",
        f"The choice does nothing, and leaves the {template((*probe.used, probe.run.this)[0]).name} active.",
        "the choice consumes a contract",
        lambda run: not_(or_(run.consumes_this, non_empty(run.consumed))),
    )


def _unfinished(probe: Probe) -> Iterator[Suspicion]:
    """Only this choice of its template acts and leaves it active, and one word names it as the last step."""
    name, words = probe.entry.template, vocabulary.words(vocabulary.verb(probe.entry))
    is_last = len(words) == 1 and words[0] in vocabulary.FINAL and not probe.entry.interface
    if is_last and all(actor.is_stored for actor in probe.actors) and not _standing(probe):
        yield Suspicion(
            "warning",
            f"The {name.name} stays active after {probe.entry.choice}, so its choices can still be called.",
            f"the choice consumes the {name.name}",
            lambda run: and_(not_(run.consumes_this), non_empty(run.actions)),
            fix="Make the choice consuming.",
        )


def _destroyed(probe: Probe) -> Iterator[Suspicion]:
    """A choice is consuming, as it is by default, though its result or its products take no terms along."""
    facts, run, name = probe.facts, probe.run, probe.entry.template
    told = probe.mentioned(scalars(probe.summary.result))
    is_getter = not probe.nodes and any(f.owner == "this" and f.leaf.kind != "CONTRACT_ID" for f in told)
    has_sum = any(f.leaf.kind == "NUMERIC" for f in probe.own_fields)
    if facts.is_called(probe.entry) or not (
        is_getter or (not has_sum and any(not f.is_stored for f in probe.carried))
    ):
        return
    signers = probe.copied(run.this.signatories)
    flows = [(flow, {made.template for made in flow.creations}) for flow in run.scene.habits.choices(name)]
    is_standing = any(made and (name in made or name not in flow.consumed) for flow, made in flows)
    is_joint = len(signers) > 1 and any(field.is_number for field in probe.carried)
    is_request = any(f.is_stored and f.leaf.kind != "PARTY" for f in probe.carried)
    is_role = (
        (is_standing or is_joint)
        and not is_request
        and all(f in signers for f in probe.actors if f.is_stored)
    )
    is_mint = any(not f.is_stored for f in probe.mentioned(run.scene.amounts))
    is_role |= is_mint and len(flows) > 1 and set(signers) <= set(probe.actors)  # It is no one's ticket.
    if is_getter or is_role or is_mint:
        yield Suspicion(
            "warning" if (is_getter or is_role) and not probe.is_exit else "note",
            f"The choice only {'reads' if is_getter else 'uses'} the {name.name}, yet archives it for good.",
            f"the {name.name} stays active",
            lambda run: all_([run.ends, not_(non_empty(run.consumed)), not_(advances(run))]),
            key="destroyed",
            fix="Make the choice nonconsuming.",
        )


@detector("consumption", "Make the choice consuming, or archive what justifies it.", claim="supply")
def consumption(probe: Probe) -> Iterator[Suspicion]:
    """A choice that should work once can be repeated, or the other way round.

    A contract stays active though it is good for one use: the choice pays what it says, makes an updated
    copy, or makes what another choice uses it up for. Or it is a step of a workflow, which fixes who gets
    what, or can be declined. The counterexample runs the choice twice where it can. Or each run is held
    against a stored quantity that none lowers, or a choice does nothing at all. Or a choice that only reads a
    contract, or makes one use of a role, archives it.

    It is quiet for a nonconsuming choice that archives itself, for mints, and for standing delegations.
    """
    yield from harms(probe, REPEAT) if probe.created else ()
    for use in uses_in(probe):
        if use.is_own and use.is_consumed and probe.run.successors and probe.run.yields is not False:
            yield from _not_advanced(probe)
            yield from _per_run(probe)
        if use.is_own and probe.run.ends is True:
            yield from _destroyed(probe)
        elif use.is_own and not probe.created and not probe.gone:
            yield from _idle(probe)
        elif probe.created and (use.is_own or not use.is_consumed) and probe.can(_stays(use, probe.run)):
            yield from _reused(probe, use)
            yield from _undrawn(probe, use)
        if use.is_own and not use.is_consumed:
            yield from _unfinished(probe)
