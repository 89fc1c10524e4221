"""The detector `open-actor`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from certs.terms import Bool, all_, and_, le, lt, not_, or_
from damlsec.claims.assets import Holding, change, same_instrument, same_parties
from damlsec.claims.builtin import is_stored
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.findings import Severity
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Run
from damlsec.detectors.suspicions import Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.drafting import vocabulary
from damlsec.drafting.queries import apart, keep, overlap
from damlsec.engine.core.effects import Contract
from damlsec.engine.values.data import Segments
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.sequences import any_of, flat_map, non_empty
from damlsec.lf.syntax import Name

_FEWEST_SIBLINGS = 2


def by_strangers(run: Run) -> Bool:
    """No controller is named here, or in a contract in use that somebody else signed."""
    vouched = keep(run.used, lambda other: not_(subset(other.signatories, run.controllers)))
    return apart(run.controllers, flat_map((run.this, *vouched), run.named))


def _actors(probe: Probe) -> list[str]:
    return [str(field) for field in probe.copied(probe.run.controllers) if not field.is_stored]


@fact
def _is_members_only(facts: Facts, template: Name) -> bool:
    """Whether most choices that take their controller as an argument check it."""
    probes = [probe for probe in facts.probes(facts.choices(template)) if _actors(probe) and probe.nodes]
    stated = [probe for probe in probes if not any(f.is_stored for f in probe.copied(probe.run.controllers))]
    closed = sum(probe.cannot(by_strangers(probe.run)) for probe in stated)
    return closed >= _FEWEST_SIBLINGS and 4 * closed >= 3 * (len(stated) - 1)


def _is_foreign(run: Run, contract: Contract) -> Bool:
    return apart(contract.signatories, run.controllers)


def _pays(run: Run) -> Bool:
    return run.any_holding(-1, lambda h, _: overlap(h.owners, run.controllers))


def _ends(run: Run) -> Bool:
    ends_this = and_(
        run.consumes_this, not_(any_of(run.created, lambda c: overlap(run.named(c), run.controllers)))
    )
    ends_other = any_of(run.consumed, lambda contract: apart(run.named(contract), run.controllers))
    return all_([by_strangers(run), not_(_pays(run)), or_(ends_this, ends_other)])


def _takes_over(run: Run) -> Bool:
    roles = [leaf.path for leaf in run.leaves(run.this, "PARTY") if leaf.is_single]
    takes = any_of(run.successors, lambda c: overlap(run.at(c, roles), run.controllers))
    return all_([by_strangers(run), not_(_pays(run)), run.consumes_this, takes])


def _signs_for_others(run: Run) -> Bool:
    return all_([by_strangers(run), not_(_pays(run)), any_of(run.created, lambda c: _is_foreign(run, c))])


def _spends_own_issue(run: Run) -> Bool:
    return run.any_holding(-1, lambda h, _: overlap(h.owners, h.issuers))


def _takes_holding(holders: frozenset[Name], run: Run) -> Bool:
    """The controllers act, and so do the signatories of a contract, not a holding, that names one."""

    def naming(parties: Segments) -> Segments:
        return keep((run.this, *run.used), lambda contract: overlap(run.named(contract), parties))

    permits = keep(naming(run.controllers), lambda contract: contract.template not in holders)
    acting = run.controllers + flat_map(permits, lambda contract: contract.signatories)
    consenting = flat_map(naming(acting), lambda contract: contract.signatories)

    def is_taken(h: Holding, moved: Segments) -> Bool:
        own = change(
            moved, lambda other: and_(same_instrument(h, other), same_parties(h.owners, other.owners))
        )
        is_unnamed = apart(run.named(h.contract), acting)
        is_owned = and_(non_empty(h.owners), is_stored(run.summary, h.contract))
        return all_([is_owned, is_unnamed, apart(h.owners, consenting), lt(own, 0)])

    return run.any_holding(-1, is_taken)


@detector(
    "open-actor",
    "Check that the acting party is one that the contract names, or name the controller in the template.",
    Trait.CHOICE,
    "custody",
)
def open_actor(probe: Probe) -> Iterator[Suspicion]:
    """A stranger can act in the signatories' name.

    A controller that is an argument can be anyone, and a contract that is hard to see is no defence, since
    it can be disclosed. The stranger then archives, rewrites or creates contracts that others sign. A
    holding taken by a party that it does not name is reported too.

    It is quiet for read-only choices, for a stranger who only signs up or pays for something, and for an
    argument that only adds a party's consent. Cleaning up after a deadline is a note, unless the
    template's other choices check their actor.
    """
    run, actors = probe.run, " and ".join(_actors(probe))
    if run.moved:
        message = "A party that a holding does not name can take it from its owner."
        takes = partial(_takes_holding, frozenset(probe.facts.holders))
        unsigned = all_([run.every(field, partial(le, 0)) for field in probe.arguments if field.is_number])
        taken = partial(
            Suspicion, message=message, property="a controller is named in each holding taken", hint=unsigned
        )
        yield taken("error", shows=lambda run: and_(takes(run), not_(_spends_own_issue(run))))
        yield taken("warning", shows=takes)
    if not actors or not probe.can(by_strangers(run), or_(run.consumes_this, non_empty(run.actions))):
        return
    checked = f"{actors} is a party that this contract names"
    lead = f"Anyone can be the controller {actors}, and"
    if _is_members_only(probe.facts, probe.entry.template):
        message = (
            f"{lead} use the signatories' authority. The other choices of this template check their actor."
        )
        yield Suspicion("error", message, checked, lambda run: or_(_ends(run), _signs_for_others(run)))
    yield Suspicion("error", f"{lead} put themselves in another party's place.", checked, _takes_over)
    is_timed = probe.reads_time
    habit = "" if probe.nodes or probe.run.moved else f"{vocabulary.verb(probe.entry)} {is_timed}"
    severity: Severity = (
        "note" if is_timed else "error" if probe.entry.template in probe.facts.holders else "warning"
    )
    yield Suspicion(
        severity, f"{lead} archive or replace a contract that others sign.", checked, _ends, cause=habit
    )

    def unrelated(run: Run) -> Bool:
        made = any_of(run.created, lambda contract: apart(run.named(contract), run.controllers))
        return and_(_signs_for_others(run), made)

    if not is_timed:
        yield Suspicion("warning", f"{lead} create a contract that only others sign.", checked, unrelated)
