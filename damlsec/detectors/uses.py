"""The uses that choices make of a contract, and the states in which each refuses it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from certs.terms import Bool, Int, and_, any_, eq, lt, not_, or_, sub, subterms
from damlsec.claims.assets import Holding, change, same_parties
from damlsec.claims.paths import NUMBERS, Leaf, select
from damlsec.detectors.facts import Facts, fact
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, Owner, Run, of_template
from damlsec.detectors.stand_ins import is_made_up
from damlsec.detectors.states import State, states
from damlsec.drafting.queries import overlap
from damlsec.engine.core.effects import Contract, Create
from damlsec.engine.values.data import Segments, units
from damlsec.engine.values.merging import when
from damlsec.engine.values.ordering import subset
from damlsec.engine.values.origins import origin_of
from damlsec.engine.values.sequences import any_of, flat_map, leaves, non_empty, total_of
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry

_MOST_TERMS = 3_000
_COMPARED = ("above", "lists")


@dataclass(frozen=True, slots=True)
class Use:
    """A choice and its own contract, or an input: the one whose id is in `via`, or else any of a template."""

    entry: Entry
    template: Name
    is_consumed: bool
    is_own: bool = False
    via: Field | None = None

    def say(self, state: State) -> str:
        return f"{'this' if self.is_own else self.via or self.template.name}.{state}"

    @property
    def owner(self) -> Owner:
        return "this" if self.is_own else self.template

    def contracts(self, run: Run) -> Segments:
        if self.is_own:
            return (run.this,)
        return of_template(run.referred(self.via) if self.via else run.used, self.template)

    def meets(self, state: State, run: Run) -> Bool:
        return state.among(run, self.contracts(run))

    def binds(self, run: Run) -> Bool:
        """Whether a signatory of the contract does not act."""
        return any_of(self.contracts(run), lambda c: not_(subset(c.signatories, run.controllers)))

    def counts(self, run: Run) -> Bool:
        """Whether the contract is replaced, and some number in it comes to another total."""
        numbers = [leaf for leaf in run.plan.session.origins.leaves(self.template) if leaf.kind in NUMBERS]
        differs = any_([not_(eq(rise(self.template, leaf, run), 0)) for leaf in numbers])
        return and_(non_empty(of_template(run.created, self.template)), differs)

    def matters(self, run: Run) -> Bool:
        """Whether the run does more than end the contract, relabel, split or merge it, or keep a log."""
        is_updated = non_empty(of_template(run.created, self.template))

        def is_product(new: Contract) -> Bool:
            assert new.template is not None
            is_record = len(run.summary.world.entries(new.template)) == 1
            is_promise = self.is_consumed or not_(subset(new.signatories, run.controllers))
            return new.template != self.template and (not is_record or and_(not_(is_updated), is_promise))

        return any_([any_of(run.created, is_product), self.counts(run), advances(run)])


def spent(template: Name, run: Run) -> Segments:
    return of_template(run.consumed + when(run.consumes_this, (run.this,)), template)


def rise(template: Name, leaf: Leaf, run: Run) -> Int:
    """How much the total of a number over all contracts rises."""
    sides = of_template(run.created, template), spent(template, run)
    return sub(*[total_of(flat_map(side, lambda c: select(c.payload, leaf.path)), units) for side in sides])


def advances(run: Run) -> Bool:
    """Whether a new party comes to sign beside the old, or value reaches a new owner."""
    signers = flat_map((run.this, *run.used), lambda contract: contract.signatories)

    def gains(h: Holding, moved: Segments) -> Bool:
        is_moved = any_of(moved, lambda other: other.sign < 0)
        return and_(is_moved, lt(0, change(moved, lambda other: same_parties(h.owners, other.owners))))

    def joins(new: Contract) -> Bool:
        return and_(overlap(new.signatories, signers), not_(subset(new.signatories, signers)))

    return or_(any_of(run.created, joins), run.any_holding(1, gains))


def pays_out(template: Name, run: Run) -> Bool:
    return run.any_holding(1, lambda h, _: h.contract.template != template)


def is_small(probe: Probe) -> bool:
    return len(probe.terms) <= _MOST_TERMS


def is_comparable(probe: Probe) -> bool:
    """Choices are compared with each other on the shortest lists that work, unless they are very large."""
    return is_small(probe) and probe.summary.bound == probe.facts.least_bound(probe.entry)


def own_choices(facts: Facts, template: Name) -> list[Probe]:
    """Those that do something."""
    flows = facts.session.flows
    acting = [entry for entry in facts.choices(template) if entry in flows and flows[entry].creations]
    return list(filter(is_comparable, facts.probes(acting)))


def are_peers(facts: Facts, one: Entry, other: Entry) -> bool:
    """Whether the same fields control two choices, or the caller names the controller of both."""
    flows = facts.session.flows
    return one in flows and other in flows and flows[one].controllers == flows[other].controllers


def uses_in(probe: Probe) -> list[Use]:
    """Those of the choice's own code, its own contract first."""
    if not is_comparable(probe) or not probe.summary.effects:
        return []
    gone = probe.gone
    found = [Use(probe.entry, probe.entry.template, probe.run.this.id.id in gone, True)]
    for contract in [node.contract for node in probe.own_nodes if type(node) is not Create]:
        id_ = contract.id
        if contract.template and id_.made.present is not True and id_.id != probe.run.this.id.id:
            ids = [field for field in probe.copied(id_.id) if field.leaf.kind == "CONTRACT_ID"]
            via = ids[0] if len(ids) == 1 else None
            if not (via and isinstance(via.owner, Name) and is_made_up(probe.facts.plan, via.owner)):
                found.append(Use(probe.entry, contract.template, id_.id in gone, False, via))
    return list(dict.fromkeys(found))


def _sibling(facts: Facts, entry: Entry) -> list[Probe]:
    return list(facts.among(frozenset()).about(entry).probes([entry]))


def _refusals(probe: Probe, template: Name) -> dict[Use, list[State]]:
    """The prover is asked only about the fields that success depends on."""
    found, run = {}, probe.run
    tested = {origin_of(term).outer_labels for term in subterms((probe.summary.success,))}
    read = [s for s in states(probe.facts, template) if s.leaf.field in tested]
    for use in [use for use in uses_in(probe) if use.template == template]:
        asked = [s for s in read if use.meets(s, run) is not False and (s.test != "past" or probe.reads_time)]
        asked = [s for s in asked if s.test not in _COMPARED or Field(use.owner, s.leaf) in probe.checked]
        if not asked or probe.can(non_empty(use.contracts(run))):
            refused = [
                s for s in asked if probe.cannot(use.meets(s, run), s.test != "above" or probe.is_sane)
            ]
            # To refuse a time both early and late is to refuse the constructor that holds it.
            found[use] = [state for state in refused if state.test != "past" or ~state not in refused]
    return found


@fact
def uses_of(facts: Facts, template: Name) -> dict[Use, list[State]]:
    """Each use of a template, with the states in which it cannot succeed."""
    home, flows = facts.among(frozenset()), facts.session.flows

    def is_user(entry: Entry) -> bool:
        if is_made_up(facts.plan, template):
            return entry.template.package == home.world.main.id and home.about(entry) is facts
        is_near = template in flows[entry].used and entry.template.package in facts.packages
        if not is_near or facts.is_plain_archive(entry):
            return False
        own = [
            node
            for node in leaves(Run(facts.plan, flows[entry].summary).children)
            if hasattr(node, "contract")
        ]
        return entry.template == template or any(node.contract.template == template for node in own)

    probes = (probe for entry in flows if is_user(entry) for probe in _sibling(facts, entry))
    return {use: refused for probe in probes for use, refused in _refusals(probe, template).items()}


def goes_on(facts: Facts, use: Use) -> bool:
    """Whether a use leaves the contract, or a successor, active."""
    made = facts.session.flows[use.entry].creations
    return not use.is_consumed or any(each.template == use.template for each in made)


def refusing(facts: Facts, template: Name, *some: State) -> list[Use]:
    return [use for use, refused in uses_of(facts, template).items() if any(s in refused for s in some)]


@fact
def _deeds(facts: Facts, entry: Entry) -> set[Hashable]:
    """The templates that a choice brings about, and the fields that it changes, with the direction."""
    flow, found = facts.session.flows[entry], set[Hashable]()
    for made in flow.creations:
        if made.template not in flow.consumed or (
            made.template in facts.holders and made.template != flow.root
        ):
            found.add(made.template)
            continue
        changed = [leaf.path for leaf in facts.leaves(made.template) if not made.keeps(leaf.path)]
        found |= {(made.template, p, p in made.numbers and made.numbers[p].is_reduced) for p in changed}
    return found


def are_alike(facts: Facts, one: Entry, other: Entry, *, wholly: bool = False) -> bool:
    """Whether two choices have an effect in common, or with `wholly` the other has every effect of one."""
    ours, theirs = _deeds(facts, one), _deeds(facts, other)
    return bool(ours & theirs) and (not wholly or ours <= theirs)


def can(facts: Facts, entry: Entry, *tests: Callable[[Run], Bool]) -> bool:
    """Whether another choice has a run that passes some tests."""
    return any(probe.can(*[test(probe.run) for test in tests]) for probe in _sibling(facts, entry))
