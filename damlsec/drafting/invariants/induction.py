"""Which candidates look inductive. This is rough, and tries many at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from certs.pools import pool_cache
from certs.terms import Bool, all_, and_, not_
from damlsec.claims.specs.core import Core
from damlsec.claims.specs.elaboration import Elaborator
from damlsec.claims.specs.functions import FUNCTIONS
from damlsec.claims.specs.ledger import After
from damlsec.claims.specs.names import Names
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.subjects import payload_scope
from damlsec.claims.specs.types import Kind
from damlsec.drafting.invariants.candidates import Candidate, candidates_of, ids_of, merged
from damlsec.drafting.invariants.steps import Needed, Steps
from damlsec.drafting.session import GuessingSession
from damlsec.drafting.workflows import workflows_of
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import nodes
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.sequences import all_of, non_empty
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import Entry
from damlsec.prover.decide import Effort, Sat, Solver, Unsat
from spec_lang.parser import parse

_EFFORT = Effort(400_000, solvers=False)
_MOST_ACTIONS = 40
_MOST_SOURCES = 8
"""The templates whose candidates may be tried together, for the sake of one of them."""


class Induction:
    def __init__(self, session: GuessingSession) -> None:
        self._session, self._world = session, session.world
        self._reader, self._names, self._workflows = (
            Reader(session),
            Names(session.world),
            workflows_of(session),
        )
        self._cores: dict[Candidate, Core] = {}
        self._likely: dict[Name, list[Candidate]] = {}
        self._steps: dict[Name, Steps] = {}

    def _newest(self, template: Name) -> Name:
        return self._world.versions(template)[-1]

    def _kind(self, template: Name) -> Kind:
        return Kind(TCon(self._newest(template)), tuple(self._world.versions(template)))

    def _core(self, candidate: Candidate) -> Core:
        if candidate not in self._cores:
            (node,) = parse("draft", f"invariant i on T {candidate.words}")
            scope = replace(payload_scope(self._kind(candidate.template), ""), sees_ledger=True)
            self._cores[candidate] = Elaborator(self._names, FUNCTIONS).condition(node.parts[2], scope)
        return self._cores[candidate]

    def holds_of_root(self, candidate: Candidate, summary: Summary) -> Bool:
        this = self._reader.run(summary).this(self._kind(candidate.template), False)[0]
        holds: Bool = self._reader.evaluation(summary).value(self._core(candidate), (this,))
        return holds

    def _holds_of_new(self, candidate: Candidate, summary: Summary) -> Bool:
        after = After(self._reader.run(summary))
        evaluation = replace(self._reader.evaluation(summary), ledger=after)
        new = after.made(self._kind(candidate.template))
        return all_of(new, lambda contract: evaluation.value(self._core(candidate), (contract,)))

    def _makers(self, template: Name) -> list[Entry]:
        return [entry for _, entry in self._workflows.makers(template)]

    def _bounded(self, entry: Entry) -> Summary:
        is_large = sum(1 for _ in nodes(self._session.summary(entry).effects)) > _MOST_ACTIONS
        return self._session.summary(entry, 1 if is_large else 2)

    def _can_make(self, entry: Entry, template: Name) -> bool:
        summary, solver = self._bounded(entry), Solver(_EFFORT)
        solver.add(
            and_(summary.success, non_empty(After(self._reader.run(summary)).made(self._kind(template))))
        )
        return isinstance(solver.check(exact=False), Sat)

    def comes_from_choices(self, template: Name) -> bool:
        """One that stores an id counts even if its maker may take others like it as inputs.

        Anything at all would be inductive of one whose makers cannot succeed.
        """
        if self._workflows.is_primary(template) and not ids_of(self._world, template):
            return False
        makers = [entry for entry in self._makers(template) if self._newest(entry.template) != template]
        return any(self._can_make(entry, template) for entry in makers)

    def _sources(self, template: Name) -> list[Name]:
        """The template, and those that it is made from. Nothing is guessed of what is created directly."""
        found = [template] if self.comes_from_choices(template) else []
        for each in found:
            roots = dict.fromkeys([self._newest(entry.template) for entry in self._makers(each)])
            found += [root for root in roots if root not in found and self.comes_from_choices(root)]
        return found[:_MOST_SOURCES]

    def _kept_by(self, entry: Entry, assumed: Sequence[Candidate], tried: list[Candidate]) -> list[Candidate]:
        """Lists are short here. Each model rules out all the candidates that it breaks."""
        summary, solver = self._bounded(entry), Solver(_EFFORT)
        solver.add(all_([summary.success, *[self.holds_of_root(each, summary) for each in assumed]]))
        left = {each: self._holds_of_new(each, summary) for each in tried}
        while not isinstance(outcome := solver.check([not_(all_(left.values()))], exact=False), Unsat):
            is_met = outcome.model if isinstance(outcome, Sat) else lambda formula: formula is True
            kept = {each: formula for each, formula in left.items() if is_met(formula)}
            left = kept if len(kept) < len(left) else {}
        return list(left)

    def likely(self, template: Name) -> list[Candidate]:
        """Those that each choice keeps, for the template and for those that it is made from."""
        template = self._newest(template)
        if template not in self._likely:
            left = {each: candidates_of(self._world, each) for each in self._sources(template)}
            pending = [(each, entry) for each in left for entry in self._makers(each)]
            sites = pending[:]
            while pending and left[template]:
                made, entry = pending.pop(0)
                with naming("invariants/"):
                    kept = self._kept_by(entry, left.get(self._newest(entry.template), ()), left[made])
                if len(kept) < len(left[made]):
                    pending += [s for s in sites if self._newest(s[1].template) == made and s not in pending]
                left[made] = kept
            self._likely[template] = merged([c for each in left.values() for c in each if left[template]])
        return self._likely[template]

    def support(self, candidate: Candidate, entry: Entry) -> Needed | None:
        """A likely one with all that its proof rests on, or None if it is of no use to the choice."""
        if candidate.template not in self._steps:
            self._steps[candidate.template] = Steps(self._session, self.likely(candidate.template))
        steps = self._steps[candidate.template]
        needed = steps.support(candidate)
        return needed if needed and steps.has_run(entry, candidate) else None


@pool_cache
def induction_of(session: GuessingSession) -> Induction:
    return Induction(session)
