"""A choice that leaves its contract active, where the code shows the contract to be good for one use."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import EQ, Bool, add, all_, and_, le, lt, not_
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.suspicions import Sequel, Suspicion
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import Flow, scalars
from damlsec.drafting.harms.reading import comes_from, inputs
from damlsec.engine.core.effects import nodes
from damlsec.engine.values.origins import Source
from damlsec.engine.values.sequences import non_empty

AGAIN = Sequel(
    lambda scenario: scenario | {"commands": scenario["commands"] * 2},
    lambda _, runs: len(runs) > 1 and all(run.success is True for run in runs),
)


def _creates(run: Run) -> Bool:
    return and_(not_(run.consumes_this), non_empty(run.created))


def _is_idle(run: Run) -> Bool:
    return and_(not_(run.consumes_this), not_(non_empty(run.actions)))


def _is_fixed(probe: Probe, can_end: bool) -> bool:
    """Whether the contract's terms are copied for a party who is absent, and the caller has no say in them.

    The time or the caller's name tells the copies apart, unless the contract can be declined. So does its id.
    """
    run, payloads = probe.run, tuple([c.payload for c in probe.created])
    actors, made = probe.copied(run.controllers), list(scalars(payloads))
    sources = probe.mentioned([*made, *[c.id.id for c in probe.used]])
    has_terms = any(f.owner == "this" and f.leaf.kind != "PARTY" for f in probe.copied(payloads))
    is_marked = run.this.id.id in made or (comes_from(Source.NOW, inputs(payloads)) and not can_end)
    is_given = all(field.is_stored or (can_end and field in actors) for field in sources)
    return has_terms and is_given and not (is_marked or run.scene.given) and probe.can(non_empty(run.lent))


def _shares_out(probe: Probe) -> bool:
    """Whether the caller's numbers must add up to the contract's own, and nothing is paid in."""
    recorded = set(probe.mentioned(probe.new_numbers))
    sums = [[f for f in fields if f.leaf.kind == "NUMERIC"] for a, fields in probe.comparisons if a.op is EQ]
    return not probe.used and any(
        any(f.owner == "this" for f in fields) and any(not f.is_stored and f in recorded for f in fields)
        for fields in sums
    )


def _reason(probe: Probe, siblings: list[Flow]) -> str:
    """Why a template with no other standing choice is used up by this one, if there is a reason."""
    root, habits = probe.entry.template, probe.run.scene.habits
    own = probe.facts.session.flows[probe.entry]
    ends = [flow for flow in siblings if not flow.creations]
    signers = {(root, field.path) for field in probe.copied(probe.run.this.signatories)}
    later = [
        flow for made in own.creations if made.template != root for flow in habits.choices(made.template)
    ]
    for flow in later:
        if root not in flow.used and any(made.template == root for made in flow.creations):
            return f"{flow.summary.entry.choice} makes another from what it creates"
    for flow in ends:
        if own.controllers and own.controllers == flow.controllers and own.controllers.isdisjoint(signers):
            return f"the same party's {flow.summary.entry.choice} ends it"
    if _shares_out(probe):
        return "it shares out the whole of a stored sum"
    return "a second run makes the same again" if _is_fixed(probe, bool(ends)) else ""


def _does_nothing(probe: Probe) -> bool:
    """A choice that checks, reports or announces something has an argument, a result or a caller."""
    entry, summary = probe.entry, probe.summary
    actors, tested = probe.copied(probe.run.controllers), probe.run.scene.reading.tested
    has_news = any(field not in actors and field.leaf.kind != "TEXT" for field in probe.arguments)
    if entry.interface or has_news or summary.effects[0].observers or list(scalars(summary.result)):
        return False
    if probe.mentioned(tested) and not probe.reads_time:
        return False
    callers = [f for f in probe.run.scene.habits.survey.uses[entry.template] if f.summary.entry != entry]
    return not any(
        getattr(n, "choice", "") == entry.choice for f in callers for n in nodes(f.summary.effects)
    )


def _takes_over_half(part: Field, stock: Field, run: Run) -> Bool:
    taken, whole = run.total(part), run.total(stock)
    return all_([_creates(run), le(taken, whole), lt(whole, add(taken, taken))])


def undrawn_stocks(probe: Probe) -> Iterator[Suspicion]:
    """A new contract's number is held against a stored one, which stays. Its name may say "each time"."""
    run, root = probe.run, probe.entry.template
    if run.consumes_this is not False or probe.used or probe.summary.bound != 1:
        return
    recorded = probe.copied(tuple([new.payload for new in probe.created if new.template != root]))
    pairs = [fields for _, fields in probe.comparisons if len(fields) == 2]
    for part, stock in dict.fromkeys([(a, b) for pair in pairs for a, b in (pair, pair[::-1])]):
        is_drawn = part in recorded and part.is_number and not part.is_stored and stock.owner == "this"
        is_drawn = is_drawn and part.leaf.is_single and stock.leaf.is_single and stock not in recorded
        if is_drawn and probe.cannot(lt(run.total(stock), run.total(part))):
            is_stock = vocabulary.says(stock.path, vocabulary.BUDGET - vocabulary.BOUND)
            is_stock = is_stock and not vocabulary.says(stock.path, vocabulary.EACH_TIME)
            yield Suspicion(
                "warning" if is_stock and probe.can(non_empty(run.lent)) else "note",
                f"{part} is held against {stock}, which is never lowered, so two runs together exceed it.",
                f"all runs together stay within {stock}",
                partial(_takes_over_half, part, stock),
                key=str(stock),
                sequel=AGAIN,
                fix=f"Make the choice consuming, and take {part} off {stock} in the successor.",
            )


def one_offs(probe: Probe) -> Iterator[Suspicion]:
    root = probe.entry.template
    is_asked = probe.run.consumes_this is False and probe.summary.bound == 1
    if not is_asked or probe.entry not in probe.facts.session.flows or not probe.can(True):
        return
    siblings = [f for f in probe.run.scene.habits.choices(root) if f.summary.entry != probe.entry]
    is_private = any(field.is_stored for field in probe.copied(probe.run.controllers))
    if not probe.nodes and (siblings or is_private) and _does_nothing(probe):
        message = f"The choice does nothing, and leaves the {root.name} active."
        yield Suspicion("warning", message, "the choice consumes this contract", _is_idle)
    is_standing = any(root not in flow.consumed for flow in siblings)
    if probe.created and not is_standing and (reason := _reason(probe, siblings)):
        made = [contract.template.name for contract in probe.created if contract.template]
        is_record = all(
            vocabulary.mentions(vocabulary.RECEIPT | vocabulary.ATTESTATION, name) for name in made
        )
        message = f"The {root.name} stays active and can be used again, though {reason}."
        yield Suspicion(
            "note" if is_record else "warning", message, "a second run fails", _creates, sequel=AGAIN
        )
