"""What holds of the packages as a whole, worked out when a detector first asks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from certs.certificate import Proof
from certs.pools import pool_cache
from certs.terms import Bool, Int, le, not_
from damlsec.claims.assets import Holder
from damlsec.claims.claim import Claim, vacuity
from damlsec.claims.paths import Leaf, Path, select
from damlsec.claims.session import Session
from damlsec.detectors import scope
from damlsec.detectors.findings import Options
from damlsec.detectors.line_ups import LineUp
from damlsec.detectors.probes import Probe
from damlsec.detectors.runs import Field, of_template
from damlsec.detectors.stand_ins import home_of, opened
from damlsec.drafting.harms.habits import habits_for
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.engine.core.effects import Contract, Exercise, Fetch, nodes
from damlsec.engine.core.reach import mentions
from damlsec.engine.values.data import Segments, units
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.sequences import all_of, any_of, flat_map
from damlsec.lf.syntax import Name, PackageId
from damlsec.lf.world import CREATE, Entry, World
from damlsec.made_up import StandIn
from damlsec.prover.attempts import Attempt, Limits
from damlsec.prover.decide import Effort, Outcome, Unsat, solve
from damlsec.verification.plan import Plan, Request

P = ParamSpec("P")
T = TypeVar("T")
_STEPS, _MOST_TERMS = 150_000, 1_000


def fact(compute: Callable[Concatenate[Facts, P], T]) -> Callable[Concatenate[Facts, P], T]:
    """Remember a function of the facts for as long as they last."""

    @wraps(compute)
    def remembered(facts: Facts, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (compute, args, *kwargs.items())
        if key not in facts.memory:
            facts.memory[key] = compute(facts, *args, **kwargs)
        return facts.memory[key]  # type: ignore[no-any-return]

    return remembered


@pool_cache
def _creating(session: GuessingSession) -> dict[Name, list[Entry]]:
    """For each template, the choices that create it at any depth."""
    found: dict[Name, list[Entry]] = {}
    for entry, flow in session.flows.items():
        for template in dict.fromkeys([made.template for made in flow.creations]):
            found.setdefault(template, []).append(entry)
    return found


class Facts:
    """`newcomer` is the template that the line-up adds."""

    def __init__(self, plan: GuessingPlan, options: Options, newcomer: Name | None = None) -> None:
        self.plan, self.options, self.world = plan, options, plan.world
        self._newcomer = newcomer
        self.session, self.leaves = LineUp(plan.session, newcomer), plan.session.origins.leaves
        self.effort = Effort(_STEPS, options.solvers, options.seconds)
        """What one query may take."""
        self.memory: dict[Hashable, Any] = {}

    @cached_property
    def holders(self) -> dict[Name, Holder]:
        return habits_for(home_of(self.plan)).holder

    @cached_property
    def packages(self) -> set[PackageId]:
        """Those that are searched. A choice is compared only with their choices, not with a library's."""
        roots = scope.roots(home_of(self.plan), self.options)
        return {self.world.main.id, *[entry.template.package for entry in roots]}

    @cached_property
    def _whole(self) -> Plan:
        """The plan for proofs. A choice may succeed only with a template that is excluded."""
        if not self.world.excluded:
            return self.plan
        return Plan(Session(World(self.world.dar, self.world.others)), Request())

    def probe(self, entry: Entry, bound: int = 1) -> Probe | None:
        """With lists long enough for the choice to succeed. A large one is taken with the shortest."""
        is_large = entry in self.plan.session.large
        return self.probe_at(entry, 1 if is_large else max(bound, self.least_bound(entry)))

    @fact
    def least_bound(self, entry: Entry) -> int:
        """A quorum or an `ensure` may need two items in a list."""
        probe = self.probe_at(entry, 1)
        if probe and (len(probe.terms) > _MOST_TERMS or not probe.cannot(True)):
            return 1
        longer = self.probe_at(entry, self.options.bound)
        return self.options.bound if longer and not longer.cannot(True) else 1

    def probe_at(self, entry: Entry, bound: int) -> Probe | None:
        """None if the choice has no summary or its contract cannot exist."""
        try:
            summary = self.session.summary(entry, bound)
        except Unsupported:
            return None
        return None if summary.this is None else Probe(self, summary)

    def probes(self, entries: list[Entry], bound: int = 1) -> Iterator[Probe]:
        return (probe for entry in entries if (probe := self.probe(entry, bound)))

    def solve_alone(self, formula: Bool) -> Outcome:
        return solve([formula], effort=replace(self.effort, solvers=False))

    def is_plain_archive(self, entry: Entry) -> bool:
        return entry.choice == "Archive" and not self.session.program.reach.operations(
            self.world.choice(entry).body
        ) - {"pure"}

    def choices(self, template: Name) -> list[Entry]:
        return [entry for entry in self.world.entries(template) if not self.is_plain_archive(entry)]

    def is_one_sided(self, template: Name) -> bool:
        """Whether one party alone signs a template with a sum, a second party and a choice."""
        profile = self.session.survey.profile(template)
        has_terms = bool(profile.numbers and profile.parties[1:] and self.choices(template))
        return has_terms and len(profile.signatories) == 1

    def is_called(self, entry: Entry) -> bool:
        """Whether a choice of another template exercises this choice."""
        name = entry.template
        callers = [
            flow for flow in self.session.flows.values() if flow.root != name and name in flow.exercised
        ]
        called = [node for flow in callers for node in nodes(flow.summary.effects) if type(node) is Exercise]
        return any((node.contract.template, node.choice) == (name, entry.choice) for node in called)

    def leaf(self, template: Name, path: Path) -> Leaf:
        return next(leaf for leaf in self.leaves(template) if leaf.path == path)

    @fact
    def is_dead(self, entry: Entry) -> bool:
        """Whether it is proved, for inputs of any size, that a choice never succeeds."""
        never = vacuity(Claim("", "", entry, False, lambda *_: True))
        limits = Limits(self.options.bound, self.options.seconds, False)
        try:
            attempt = Attempt(self._whole, never, self._whole.session.summary(entry), limits)
            return isinstance(attempt.prove((), True), Proof)
        except Unsupported:
            return False

    def succeeds_only_with_excluded(self, entry: Entry, bound: int) -> bool:
        """Of a choice that has no successful run here."""
        if not self.world.excluded:
            return False
        return not isinstance(self.solve_alone(self._whole.session.summary(entry, bound).success), Unsat)

    def reached(self, entry: Entry) -> list[Name]:
        """The top-level values that a choice's own code can call."""
        direct = mentions(self.world.choice(entry).body).values
        return sorted(direct.union(*[self.session.program.reach.of(value).values for value in direct]))

    @fact
    def open_actions(self, entry: Entry) -> list[Any]:
        """The fetches and exercises, at any depth, that may reach an implementation that is not at hand."""
        flow = self.session.flows.get(entry)
        found = nodes(flow.summary.effects) if flow else ()
        return [node for node in found if type(node) in (Exercise, Fetch) and node.contract.template is None]

    def unimplemented(self, entry: Entry) -> list[Name]:
        """The interfaces that a choice uses, and that no included template implements."""
        world, used = home_of(self.plan).world, {node.interface for node in self.open_actions(entry)}
        return [name for name in sorted(used) if world.excluded.issuperset(world.implementations(name))]

    def among(self, stand_ins: frozenset[StandIn]) -> Facts:
        return facts_of(opened(self.plan, stand_ins), self.options, self._newcomer)

    def about(self, entry: Entry) -> Facts:
        """With an arbitrary implementation of each interface that the choice needs and the packages lack."""
        lacking = self.unimplemented(entry)
        return self.among(frozenset(map(StandIn, lacking))) if lacking else self

    @fact
    def creators(self, template: Name, on: Name | None = None) -> list[Entry]:
        """The choices whose own code creates a template: all of them, or those `on` one template."""
        likely = _creating(self.session.whole).get(template, [])
        likely = [entry for entry in likely if entry.template.package in self.packages]
        return [
            probe.entry
            for probe in self.probes([entry for entry in likely if on in (None, entry.template)])
            if any(
                node.contract in probe.created and node.contract.template == template
                for node in probe.own_nodes
            )
        ]

    def makers(self, template: Name) -> Iterator[Probe]:
        """The creators on other templates."""
        return self.probes([entry for entry in self.creators(template) if entry.template != template])

    def always_made(self, template: Name, holds: Callable[[Contract], Bool]) -> bool:
        """Whether choices make this template from others, and every choice keeps a property of it."""
        creators = self.creators(template)

        def keeps(probe: Probe) -> bool:
            before = of_template((probe.run.this, *probe.run.used), template)
            after = of_template(probe.run.created, template)
            return not probe.can(all_of(before, holds), not_(all_of(after, holds)))

        return any(e.template != template for e in creators) and all(map(keeps, self.probes(creators)))

    @fact
    def is_kept_positive(self, template: Name, leaf: Leaf, pending: frozenset[Name] = frozenset()) -> bool:
        """Whether choices only ever make a number positive. A copy is followed to its source."""

        def is_positive(numbers: Segments) -> Bool:
            return all_of(numbers, lambda number: le(1, units(number)))

        def is_trusted(probe: Probe, source: Field) -> bool:
            owner = probe.entry.template if source.owner == "this" else source.owner
            if isinstance(owner, str):
                return False
            return owner in pending | {template} or self.is_kept_positive(
                owner, source.leaf, pending | {template}
            )

        def keeps(probe: Probe) -> bool:
            made = flat_map(of_template(probe.run.created, template), lambda c: select(c.payload, leaf.path))
            sources = [field for field in probe.copied(made) if is_trusted(probe, field)]
            return not probe.can(is_positive(probe.run.values_of(sources)), not_(is_positive(made)))

        creators = self.creators(template)
        return any(e.template != template for e in creators) and all(map(keeps, self.probes(creators)))

    def admits(self, template: Name, leaf: Leaf, holds: Callable[[Int], Bool]) -> bool:
        """Whether `ensure` lets a number have a property."""
        probe = self.probe(Entry(template, CREATE))
        return probe is not None and probe.can(
            any_of(select(probe.summary.argument, leaf.path), lambda number: holds(units(number)))
        )


@pool_cache
def facts_of(plan: GuessingPlan, options: Options, newcomer: Name | None) -> Facts:
    return Facts(plan, options, newcomer)
