"""The detector `dead-choice`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, not_
from damlsec.claims.paths import select
from damlsec.detectors.aborts import fails_by
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Run
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch
from damlsec.engine.core.failures import Cause
from damlsec.engine.values.sequences import all_of, any_of

_CAUSES = {
    Cause.INACTIVE: "it uses a contract that it has already consumed",
    Cause.ENSURE: "it creates a contract that breaks its ensure clause",
    Cause.NO_PARTY: "it has no controller, or creates a contract with no signatory",
    Cause.KEY_NOT_FOUND: "it looks for a key that it has already archived",
    Cause.DIVISION_BY_ZERO: "it divides by zero",
    Cause.OVERFLOW: "its arithmetic overflows",
}


def lacks_authority(run: Run) -> Bool:
    """A fetch without authority only rejects a stranger's contract, so all fetches must pass."""
    fetches = all_of(run.actions, lambda node: type(node) is not Fetch or node.authorized)
    lacks = any_of(run.actions, lambda node: type(node) in (Create, Exercise) and not_(node.authorized))
    return all_([run.summary.ok, fetches, lacks])


def never_succeeds(probe: Probe) -> Iterator[Suspicion]:
    """Nothing, unless the choice is dead by accident."""
    if not probe.is_last or not probe.cannot(True) or probe.facts.unimplemented(probe.entry):
        return
    is_proved = probe.facts.is_dead(probe.entry)
    lead = (
        "No input succeeds" if is_proved else f"No input with lists of up to {probe.summary.bound} succeeds"
    )
    dead = partial(Suspicion, "error" if is_proved else "note", property="some run succeeds", fails=True)
    yield dead(
        f"{lead}: it needs authority that nobody gives.", shows=lacks_authority, checks_authority=False
    )
    stubbed = probe.summary.ok is False and probe.ends_deliberately
    for cause, reason in _CAUSES.items():
        if is_proved and not stubbed:
            yield dead(f"{lead}: {reason}.", shows=partial(fails_by, cause))


def _signs(field: Field, contract: Contract) -> Bool:
    return overlap(select(contract.payload, field.path), contract.signatories)


def outsiders(probe: Probe) -> Iterator[tuple[Field, list[Field]]]:
    """Each party field that gives no authority, with the fields that do.

    One that has the name of such a field repeats it, and one that choices always fill with it is it.
    """
    run, facts = probe.run, probe.facts
    giving = probe.copied(run.this.signatories + run.controllers)
    fixed = [field for field in giving if field.is_stored]
    for field in probe.own_fields + probe.arguments:
        is_party = field.leaf.kind == "PARTY" and field.leaf.is_single and field not in giving
        is_party = is_party and bool(vocabulary.words(field.label))
        if is_party and not any(
            set(vocabulary.words(field.label)) & set(vocabulary.words(f.label)) for f in fixed
        ):
            is_alias = field.is_stored and facts.always_made(probe.entry.template, partial(_signs, field))
            if not is_alias:
                yield field, fixed


def stands_alone(field: Field, fixed: list[Field], run: Run) -> Bool:
    return apart(run.values(field), run.values_of(fixed))


def _needs_coincidence(probe: Probe) -> Iterator[Suspicion]:
    run = probe.run
    if probe.summary.authorized is True or not probe.can(lacks_authority(run), fails=True):
        return
    for field, fixed in outsiders(probe):
        alone = partial(stands_alone, field, fixed)
        if probe.cannot(alone(run)) and probe.can(True) and probe.is_last:
            yield Suspicion(
                "warning",
                f"The choice needs the authority of {field}, who neither signs nor acts. It succeeds only if "
                f"{field} is {' or '.join(map(str, fixed))}.",
                f"some run succeeds in which {field} is a party of its own",
                lambda run, alone=alone: and_(alone(run), lacks_authority(run)),  # type: ignore[misc]
                fails=True,
                checks_authority=False,
            )


@detector(
    "dead-choice",
    "Drop the second archive, or get the missing party's authority by a propose-and-accept step.",
    Trait.ACTS,
)
def dead_choice(probe: Probe) -> Iterator[Suspicion]:
    """A choice can never succeed, or only when two unrelated parties happen to be the same.

    Typical causes are a consuming choice that archives itself again, and a create whose signatory never
    gave authority. An error comes with a proof for inputs of any size. Without one, the finding says how far
    the search went.

    It is quiet for a stub that aborts on purpose, and for equalities that `ensure` or an assertion demands.
    """
    yield from never_succeeds(probe)
    yield from _needs_coincidence(probe)
