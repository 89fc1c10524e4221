"""The harms for which the drafter withholds a power, as suspicions."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from certs.terms import Bool, all_, and_, le
from damlsec.claims.assets import Asset
from damlsec.claims.paths import show_path
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run
from damlsec.detectors.stages import is_funded_by_stage
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.suspicions import Suspicion
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.evidence import NAMES, PAYOUT
from damlsec.drafting.harms.rules import GAIN, INPUT, LOSS, Rule
from damlsec.drafting.harms.search import has_positive_numbers, rules_for
from damlsec.engine.values.sequences import leaves

_MOST_FOR_NOTES = 12
"""Contracts in a summary. A note is not worth a second search of a larger one."""
_MOST_OF_OTHERS = 30
_BALANCE = {GAIN: "created {0} <= consumed {0}", LOSS: "created {0} >= consumed {0}"}
_DOUBT = " A time, a state, a key, a small size or a name suggests that this is meant."


def _holds(rule: Rule, asset: Asset | None, is_wary: bool, run: Run) -> Bool:
    return rule.holds(run.scene.narrowed(asset, is_wary=is_wary))


def amount_name(probe: Probe, asset: Asset) -> str:
    """The number that a choice moves: of a holding in its own right, if one moves."""
    moving = {h.contract.template for h in leaves(probe.run.scene.moved[asset])}
    holder = next((each for each in asset.holders if each.template in moving), asset.holders[0])
    return show_path((holder.template.name, *holder.amount))


def is_dispatcher(probe: Probe) -> bool:
    """Whether a choice reaches many contracts, and leaves its holdings to choices that are searched too."""
    scene, own = probe.run.scene, [contract.template for contract in probe.made]
    return scene.size > _MOST_OF_OTHERS and scene.habits.holder.keys().isdisjoint(own)


def _is_doubtful(probe: Probe, asset: Asset) -> bool:
    """Whether an amount is only ever stated anew, or the guess makes its owner a part of its instrument."""
    survey, holder = probe.run.scene.habits.survey, asset.holders[0]
    sums = [made.numbers[holder.amount] for _, made in survey.recreations(holder.template) if holder.amount]
    is_stated = any(each.has_other_terms for each in sums) and not any(each.terms for each in sums)
    is_muddled = any(each.owner in each.instrument for each in asset.holders)
    return is_muddled or (holder.evidence in (PAYOUT, NAMES) and is_stated)


def harms(probe: Probe, topic: str) -> Iterator[Suspicion]:
    """First those with no excuse, and then as notes those that only a doubt excuses."""
    scene = probe.run.scene
    if is_dispatcher(probe):
        return
    rules = [rule for rule in rules_for(scene.habits, probe.entry) if rule.topic == topic]
    questions: list[tuple[Rule, Asset | None]] = [
        *[(rule, asset) for rule in rules if rule.claim != "consent" for asset in scene.moved],
        *[(rule, None) for rule in rules if rule.claim == "consent"],
    ]
    passes = (False, True) if scene.size <= _MOST_FOR_NOTES else (False,)
    numbers = [field for field in probe.arguments if field.is_number and topic != GAIN]
    is_unsigned = all_([probe.run.every(field, partial(le, 0)) for field in numbers])
    habit = "" if probe.nodes else vocabulary.verb(probe.entry)  # One clean-up that many templates repeat.
    asked: set[Bool] = {False}
    is_staged = (
        topic in (GAIN, LOSS) and bool(questions) and is_funded_by_stage(probe.facts, probe.entry.template)
    )
    is_open = any(is_made_up(probe.facts.plan, c.template) for c in probe.used)  # `forgeable` judges those.
    for is_wary in passes:
        for rule, asset in questions:
            shows = cache(partial(_holds, rule, asset, is_wary))
            if (formula := shows(probe.run)) in asked:
                continue
            asked.add(formula)
            name = amount_name(probe, asset) if asset else probe.entry.template.name
            does = rule.does_to.format(name) or f"{rule.does} ({name})"
            is_grave = rule.is_sure and asset is not None
            is_doubtful = _is_doubtful(probe, asset) if asset else topic == INPUT and is_open
            yield Suspicion(
                "note" if is_wary or is_staged or is_doubtful else "error" if is_grave else "warning",
                f"The choice {does}.{_DOUBT * is_wary}",
                _BALANCE[topic].format(name) if rule.does_to else f"no run {rule.does}",
                shows,
                key=f"{topic} of {name}" if topic in (GAIN, LOSS) else "",
                hint=and_(
                    is_unsigned, has_positive_numbers(rule, scene, and_(formula, probe.summary.success))
                ),
                allows_negatives=rule.of_debts,
                fix=rule.fix,
                cause=habit if asset is None else "",
            )
