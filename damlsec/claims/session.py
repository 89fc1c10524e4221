"""A world with what has been worked out about it: summaries and assets."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from certs.terms import term_count
from damlsec.claims.assets import Asset, Holder
from damlsec.claims.permits import Permits
from damlsec.drafting.assets.flows import Flow, Origins
from damlsec.drafting.assets.inference import Inference
from damlsec.drafting.assets.profiles import Survey
from damlsec.engine.core.effects import nodes
from damlsec.engine.eval.program import Program, evaluating
from damlsec.engine.limits import Unsupported
from damlsec.engine.summary import Summary, summarize
from damlsec.errors import BadInput, InternalError
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry, World

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many parts are finished, and how many there are."""


def silent(_: str, done: int, count: int) -> None:
    pass


class Session:
    def __init__(self, world: World, progress: Progress = silent) -> None:
        self.world, self.progress = world, progress
        self.program = Program(world)
        self.origins = Origins(self.program)
        self._summaries: dict[tuple[Entry, int | None], Summary | Unsupported | InternalError] = {}
        self.faults: dict[Entry, InternalError] = {}
        """The choices that a bug of ours kept out of `flows`, so that an asset may have been missed."""
        self._costs: dict[Entry, int] = {}
        self._assets: dict[tuple[Holder, ...], list[Asset]] = {}
        self._permits: dict[frozenset[Name], Permits] = {}

    @cached_property
    def entries(self) -> list[Entry]:
        """Every choice of every template."""
        return [entry for template in self.world.templates for entry in self.world.entries(template)]

    def summary(self, entry: Entry, bound: int | None = None) -> Summary:
        """May raise `Unsupported` or `InternalError`."""
        if (entry, bound) not in self._summaries:
            before = term_count()
            try:
                self._summaries[entry, bound] = summarize(self.program, entry, bound)
            except Unsupported as reason:
                self._summaries[entry, bound] = Unsupported(reason.kind, reason.message, reason.location)
            except InternalError as fault:
                self._summaries[entry, bound] = fault
            self._costs.setdefault(entry, term_count() - before)
        found = self._summaries[entry, bound]
        if not isinstance(found, Summary):
            raise found
        return found

    def cost(self, entry: Entry) -> int:
        """A rough measure of the work that a choice takes, for deciding what to start first."""
        summary = self._summaries.get((entry, None))
        nested = sum(1 for _ in nodes(summary.effects)) if isinstance(summary, Summary) else 0
        return self._costs.get(entry, 0) + 100 * nested

    @cached_property
    def flows(self) -> dict[Entry, Flow]:
        """A choice with no summary has none here, and none of its claims can be proved.

        A template with too many parts is refused before any time is spent on its choices.
        """
        flows = {}
        for template in self.world.templates:
            self.origins.leaves(template)
        for done, entry in enumerate(self.entries):
            self.progress("Reading choices", done, len(self.entries))
            try:
                with evaluating(self.world):
                    flows[entry] = Flow(self.origins, self.summary(entry))
            except Unsupported as reason:
                self._summaries[entry, None] = reason
            except InternalError as fault:
                self.faults[entry] = fault
                self._summaries[entry, None] = Unsupported("internal", str(fault))
        return flows

    @cached_property
    def _inference(self) -> Inference:
        return Inference(Survey(self.program, self.origins, list(self.flows.values())))

    def assets(self, declared: tuple[Holder, ...] = ()) -> list[Asset]:
        if declared not in self._assets:
            # Each summary has its own allowance of terms, so none is made within that of inference.
            _ = self.flows
            try:
                with evaluating(self.world):
                    self._assets[declared] = self._inference.assets(declared)
            except Unsupported as reason:
                raise BadInput(f"the assets cannot be inferred: {reason}") from reason
        return self._assets[declared]

    def permits(self, holders: frozenset[Name]) -> Permits:
        """`holders` are the templates that hold some asset."""
        if holders not in self._permits:
            self._permits[holders] = Permits(self.origins, self.flows, holders)
        return self._permits[holders]
