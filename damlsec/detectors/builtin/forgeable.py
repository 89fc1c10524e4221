"""The detector `forgeable`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, not_
from damlsec.claims.paths import Path, field_of, show_path, type_at
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe, terms_at
from damlsec.detectors.runs import Run, of_template
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting.queries import apart
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import equal
from damlsec.engine.values.sequences import any_of, non_empty
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import Entry


@fact
def _dictated(facts: Facts, issuer: Name, evidence: Name) -> dict[Path, Entry]:
    """The fields of `evidence` that a choice of `issuer` works out, and then does not sign."""
    found = {}
    for probe in facts.probes(facts.creators(evidence, issuer)):
        if not probe.can(_is_unsigned(evidence, probe.run.created, probe.run)):
            continue
        for contract in (c for c in probe.created if c.template == evidence):
            for leaf in facts.leaves(evidence):
                sources = probe.mentioned(terms_at(contract.payload, leaf))
                is_quantity = leaf.kind in ("TIMESTAMP", "DATE", "NUMERIC", "INT64")
                if is_quantity and sources and all(field.is_stored for field in sources):
                    found[leaf.path] = probe.entry
    return found


def _is_unsigned(template: Name, contracts: Segments, run: Run) -> Bool:
    return any_of(of_template(contracts, template), lambda c: apart(c.signatories, run.this.signatories))


def _relies_on(template: Name, run: Run) -> Bool:
    return all_([_is_unsigned(template, run.used, run), non_empty(run.lent), non_empty(run.created)])


def _unsigned_evidence(probe: Probe) -> Iterator[Suspicion]:
    compared = [field for _, fields in probe.comparisons for field in fields] + probe.mentioned(probe.amounts)
    passed = {c.template for c in probe.used if any(not f.is_stored for f in probe.copied(c.id.id))}
    for field in dict.fromkeys(compared):
        if (
            field.owner in passed
            and field.owner not in probe.facts.holders
            and not isinstance(field.owner, str)
            and field.owner != probe.entry.template
        ):
            forged = partial(_relies_on, field.owner)
            if by := _dictated(probe.facts, probe.entry.template, field.owner).get(field.path):
                yield Suspicion(
                    "warning",
                    f"The choice relies on {field}, which {by.choice} works out. But no signatory of this "
                    f"contract signs a {field.owner.name}, so one can be created directly with any value.",
                    f"a signatory of this contract signs the {field.owner.name}",
                    forged,
                    key=str(field.owner),
                )


def _is_hearsay(template: Name, path: Path, run: Run) -> Bool:
    record = field_of(run.summary.argument, path)
    is_shown = any_of(
        of_template((run.this, *run.used, *run.created), template), lambda c: equal(c.payload, record)
    )
    return all_([not_(is_shown), non_empty(run.lent), non_empty(run.created)])


def _records_as_evidence(probe: Probe) -> Iterator[Suspicion]:
    argument = probe.world.argument_type(probe.entry)
    related = [fields for _, fields in probe.comparisons if any(f.owner == "this" for f in fields)]
    checked = [
        field for fields in related for field in fields if not field.is_stored and field.leaf.is_single
    ]
    stored = (
        {field for contract in probe.created for field in probe.copied(contract.payload)}
        if checked
        else set()
    )
    checked = [field for field in checked if field not in stored]
    for path in dict.fromkeys([f.path[:end] for f in checked for end in range(1, len(f.path))]):
        type_ = type_at(probe.world, argument, path)
        if isinstance(type_, TCon) and type_.name in probe.world.templates:
            yield Suspicion(
                "warning",
                f"arg.{show_path(path)} is a {type_.name.name} passed as plain data. The choice checks "
                "it as if it were a contract, but nobody need have signed it.",
                f"arg.{show_path(path)} is an active contract",
                partial(_is_hearsay, type_.name, path),
                key=show_path(path),
            )


@detector(
    "forgeable",
    "Have the relying party sign the evidence, and pass it by contract id.",
    Trait.CREATES,
)
def forgeable(probe: Probe) -> Iterator[Suspicion]:
    """A guard relies on evidence that the party it protects never signed.

    One choice makes a confirmation and works out its terms, but the confirmation can also be created
    directly, with any terms. Or a template's record is passed as data and checked as if it were a contract.

    It is quiet for proposals, whose terms are the proposer's to choose. An implementation of an interface
    that is in no package at hand cannot be replayed; `certify` covers that case.
    """
    yield from _unsigned_evidence(probe)
    yield from _records_as_evidence(probe)
