"""The detector `consumption`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, lt, not_
from damlsec.claims.paths import Path, show_path
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run, of_template
from damlsec.detectors.suspicions import Sequel, Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments, units
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, non_empty
from damlsec.lf.syntax import Name

AGAIN = Sequel(
    lambda scenario: scenario | {"commands": scenario["commands"] * 2},
    lambda _, runs: len(runs) > 1 and all(run.success is True for run in runs),
)


def _spends_nothing(run: Run) -> Bool:
    return and_(not_(run.consumes_this), not_(non_empty(run.consumed)))


def _pays_out(template: Name, path: Path, run: Run) -> Bool:
    holder = next((h for asset in run.plan.assets for h in asset.holders if h.template == template), None)

    def rewards(c: Contract) -> Bool:
        backers = run.at(c, holder.issuers) if holder and holder.issuers else c.signatories
        is_paid = any_of(run.at(c, [path]), lambda number: lt(0, units(number)))
        return all_([is_paid, apart(backers, run.controllers), overlap(run.named(c), run.controllers)])

    return and_(_spends_nothing(run), any_of(of_template(run.created, template), rewards))


def _payouts(probe: Probe) -> Iterator[Suspicion]:
    holders = probe.facts.holders
    for contract in probe.created:
        assert contract.template is not None
        holder = holders.get(contract.template)
        for leaf, numbers in probe.numbers(contract):
            is_value = leaf.path == holder.amount if holder else leaf.path[-1] == "amount"
            sources = [field for number in numbers for field in probe.addends(number) if field.is_number]
            is_fixed = all(field.is_stored for field in sources) or probe.entry.template in holders
            is_owed = is_fixed if holder else any(field.is_stored for field in sources)
            if is_value and is_owed and leaf.is_single:
                name = f"{contract.template.name}.{show_path(leaf.path)}"
                yield Suspicion(
                    "error" if holder else "warning",
                    f"The choice gives the caller {name} and consumes nothing, so it can be repeated.",
                    "a run that pays out consumes something",
                    partial(_pays_out, contract.template, leaf.path),
                    cause=name,
                    sequel=AGAIN,
                )


def _binds_again(run: Run) -> Bool:
    def is_joint(signatories: Segments) -> Bool:
        return and_(overlap(signatories, run.lent), overlap(signatories, run.controllers))

    return and_(_spends_nothing(run), any_of(run.created, lambda contract: is_joint(contract.signatories)))


def _uses_itself_up(run: Run) -> Bool:
    mints = run.any_holding(1, lambda h, _: and_(non_empty(h.issuers), subset(h.issuers, run.controllers)))
    return all_([run.consumes_this, not_(non_empty(run.successors)), not_(non_empty(run.lent)), mints])


@detector(
    "consumption",
    "Make the choice consuming, or archive what justifies it. A rules contract needs a nonconsuming choice.",
    Trait.CREATES,
    "supply",
)
def consumption(probe: Probe) -> Iterator[Suspicion]:
    """A choice that should work once can be repeated, or the other way round.

    A choice that pays the caller out of a stored entitlement and consumes nothing can be run again at once.
    So can the acceptance of an offer that stays active. The counterexample runs it twice. An issuer's rules
    contract that a mint uses up is a note.

    It is quiet for a nonconsuming choice that archives itself, for mints, and for standing delegations.
    """
    entry, run = probe.entry, probe.run
    if probe.can(_spends_nothing(run), non_empty(run.created)):
        yield from _payouts(probe)
        is_named = all(field.is_stored for field in probe.copied(run.controllers))
        if (
            is_named
            and vocabulary.ends_in(vocabulary.ONE_TIME, entry.template.name)
            and vocabulary.mentions(vocabulary.TAKING, vocabulary.verb(entry))
        ):
            message = f"The {entry.template.name} stays active, so it can be taken up any number of times."
            yield Suspicion(
                "warning", message, "the choice consumes this contract", _binds_again, sequel=AGAIN
            )
    is_chosen = any(not field.is_stored for field in probe.mentioned(probe.amounts))
    has_terms = any(field.leaf.kind == "NUMERIC" for field in probe.own_fields)
    if is_chosen and not has_terms and not vocabulary.ends_in(vocabulary.ONE_TIME, entry.template.name):
        message = (
            f"The choice consumes the {entry.template.name} and makes no new one, so it mints only once."
        )
        yield Suspicion("note", message, "this contract outlives a mint", _uses_itself_up)
