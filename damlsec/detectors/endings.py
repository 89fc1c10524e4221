"""Choices that end or settle their contract without the grounds for it."""

from __future__ import annotations

from collections.abc import Iterator

from certs.terms import EQ, LE, Bool, Term, all_, and_, not_, subterms
from damlsec.claims.paths import NUMBERS, Path, show_path
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.ranges import is_quantity
from damlsec.detectors.runs import Run
from damlsec.detectors.suspicions import Suspicion
from damlsec.detectors.uses import advances, is_comparable
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import Flow, scalars
from damlsec.engine.values.origins import origin_of
from damlsec.engine.values.sequences import non_empty
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry


def _ends(run: Run) -> Bool:
    return and_(run.consumes_this, not_(non_empty(run.successors)))


def _keeps_going(flow: Flow) -> bool:
    """Whether a choice does some work and leaves its contract, or a successor, active."""
    made = {each.template for each in flow.creations}
    return bool(made) and (flow.root in made or flow.root not in flow.consumed)


def _is_one_use(probe: Probe) -> bool:
    """Whether the choice is one use of a role: its terms come from the caller, and none from the contract."""
    facts, run, name = probe.facts, probe.run, probe.entry.template
    carried = probe.mentioned(scalars(tuple([new.payload for new in probe.created])))
    is_request = any(f.is_stored and f.leaf.kind != "PARTY" for f in carried) or all(
        f.is_stored for f in carried
    )
    if is_request or any(field.leaf.kind == "NUMERIC" for field in probe.own_fields):
        return False
    actors = [field for field in probe.copied(run.controllers) if field.is_stored]
    signers = probe.copied(run.this.signatories)
    is_standing = any(_keeps_going(flow) for flow in facts.session.flows.values() if flow.root == name)
    is_joint = len(signers) > 1 and any(field.leaf.kind in NUMBERS for field in carried)
    return set(actors) <= set(signers) and (is_standing or is_joint)


def destroyed(probe: Probe) -> Iterator[Suspicion]:
    """A choice is consuming, as it is by default, though it only reads or uses its contract."""
    name = probe.entry.template.name
    if not is_comparable(probe) or vocabulary.is_exit(probe.entry) or _ends(probe.run) is not True:
        return
    told = probe.mentioned(scalars(probe.summary.result))
    is_getter = not probe.nodes and any(f.owner == "this" and f.leaf.kind != "CONTRACT_ID" for f in told)
    if (is_getter or _is_one_use(probe)) and not probe.facts.is_called(probe.entry):
        yield Suspicion(
            "warning",
            f"The choice only {'reads' if is_getter else 'uses'} the {name}, yet archives it for good.",
            f"the {name} stays active",
            lambda run: all_([_ends(run), not_(non_empty(run.consumed)), not_(advances(run))]),
            key="destroyed",
            fix="Make the choice nonconsuming.",
        )


def unpaid(probe: Probe) -> Iterator[Suspicion]:
    """Only its name says that a choice is a payment. One that the payee has yet to confirm is none."""
    facts, run, name = probe.facts, probe.run, probe.entry.template
    sums = [field for field in probe.own_fields if is_quantity(field.leaf)]
    is_payment = vocabulary.mentions(vocabulary.PAY, vocabulary.verb(probe.entry))
    if not sums or not is_payment or probe.used or run.moved:
        return
    others = [new.template for new in probe.created if new.template and new.template != name]
    if not any(facts.choices(other) for other in others):
        yield Suspicion(
            "warning",
            f"The caller settles the {name.name} on their own word. Nothing is paid, and nobody confirms it.",
            "the other party acts too, or is paid",
            lambda run: and_(run.consumes_this, non_empty(run.lent)),
            fix="Take a payment in the choice, or make the other party a controller.",
        )


@fact
def polls(facts: Facts, template: Name) -> dict[Path, Entry]:
    """The counts to which a choice adds a fixed step, at the word of any one of several parties."""
    found: dict[Path, Entry] = {}
    for entry, flow in facts.session.flows.items():
        if flow.root == template and not all(map(facts.session.origins.places, flow.actors)):
            kept = [made for made in flow.creations if made.template == template]
            only_counts = not any(facts.choices(c.template) for c in flow.creations if c not in kept)
            sums = [(path, each) for made in kept for path, each in made.numbers.items() if only_counts]
            found |= {path: entry for path, each in sums if each.is_stepped and not each.has_other_terms}
    return found


@fact
def _rolls(facts: Facts, template: Name) -> dict[Path, Entry]:
    """The lists and sets to which a choice adds its own caller, and does nothing else."""
    found = {}
    for probe in [
        each for each in facts.probes(facts.creators(template, template)) if len(each.created) == 1
    ]:
        run = probe.run
        callers, shown = set(probe.copied(run.controllers)), probe.copied(run.this.stakeholders)
        for field in [f for f in probe.own_fields if not f.leaf.is_single and f not in shown]:
            added = callers.intersection(probe.copied(run.at(probe.created[0], [field.path])))
            if any(not caller.is_stored for caller in added):
                found[field.leaf.field] = probe.entry
    return found


def uncounted(probe: Probe) -> Iterator[Suspicion]:
    """A choice acts on a poll for good, and neither tests a count nor hands one on."""
    facts, name = probe.facts, probe.entry.template
    if not probe.created or probe.run.successors or vocabulary.is_exit(probe.entry):
        return
    if _ends(probe.run) is False or not (tallies := polls(facts, name) | _rolls(facts, name)):
        return
    loading = set(subterms((probe.summary.loaded,)))
    tests = [term for term in probe.terms if term.op in (LE, EQ) and term not in loading]
    handed = [each for new in probe.created for each in scalars(new.payload) if isinstance(each, Term)]
    if {origin_of(term).outer_labels for term in subterms([*tests, *handed])}.isdisjoint(tallies):
        path, voting = next(iter(tallies.items()))
        tally = show_path(("this", *path))
        yield Suspicion(
            "warning",
            f"The choice goes ahead whatever {tally} says, to which {voting.choice} adds.",
            f"{tally} is checked",
            lambda run: and_(_ends(run), non_empty(run.created)),
            key="tally",
            fix=f"Check {tally} here.",
        )


def _is_called_off(entry: Entry) -> bool:
    return vocabulary.mentions(vocabulary.CALL_OFF | {"withdraw"}, vocabulary.verb(entry))


def not_restored(probe: Probe) -> Iterator[Suspicion]:
    """An offer takes a lasting contract's place, and calling it off does not bring that contract back.

    The loss of a holding is `conservation`'s concern. One that can be called off itself is another offer.
    """
    facts, name, flows = probe.facts, probe.entry.template, probe.facts.session.flows
    if probe.nodes or name in facts.holders or not _is_called_off(probe.entry):
        return
    renewed = {made.template for flow in flows.values() if flow.root == name for made in flow.creations}
    for maker in [entry for entry in facts.creators(name) if entry.template in renewed - {name}]:
        lost, flow = maker.template, flows[maker]
        is_taken = lost in flow.consumed and all(made.template != lost for made in flow.creations)
        if is_taken and lost not in facts.holders and not any(map(_is_called_off, facts.choices(lost))):
            yield Suspicion(
                "warning",
                f"The choice does not give back the {lost.name} that {maker.choice} took.",
                f"the {lost.name} is created again",
                _ends,
                key="restore",
                cause=f"{name} {lost}",
                fix=f"Create the {lost.name} again as it was.",
            )
