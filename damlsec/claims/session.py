"""A world with the summaries of its choices."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from certs.terms import term_count
from damlsec.claims.paths import template_leaves
from damlsec.claims.upgrades.twins import twins_of
from damlsec.engine.commands.summary import Summary, summarize
from damlsec.engine.core.effects import nodes
from damlsec.engine.eval.program import Program
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import InternalError
from damlsec.lf.world import Entry, World

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many parts are finished, and how many there are."""

NO_SUMMARY = (Unsupported, InternalError)
"""What asking for a summary may raise. The choice's verdicts then give the cause."""


def silent(_: str, done: int, count: int) -> None:
    pass


class Session:
    def __init__(self, world: World, progress: Progress = silent) -> None:
        self.world, self.progress = world, progress
        self.program = Program(world)
        self._summaries: dict[tuple[Entry, int | None], Summary | Unsupported | InternalError] = {}
        self._costs: dict[Entry, int] = {}

    @cached_property
    def entries(self) -> list[Entry]:
        """Every choice of every template. A template with too many parts is refused before any is run."""
        for template in self.world.templates:
            template_leaves(self.world, template)
        return [entry for template in self.world.included for entry in self.world.entries(template)]

    @cached_property
    def twins(self) -> dict[Entry, Entry]:
        """Each choice or create whose code a later version shares, with that version's."""
        return twins_of(self.world)

    def summary(self, entry: Entry, bound: int | None = None) -> Summary:
        """May raise `Unsupported` or `InternalError`."""
        if (entry, bound) not in self._summaries:
            before = term_count()
            try:
                self._summaries[entry, bound] = self._summarize(entry, bound)
            except Unsupported as reason:
                self._summaries[entry, bound] = Unsupported(reason.kind, reason.message, reason.location)
            except InternalError as fault:
                self._summaries[entry, bound] = fault
            self._costs.setdefault(entry, term_count() - before)
        found = self._summaries[entry, bound]
        if not isinstance(found, Summary):
            raise found
        return found

    def _summarize(self, entry: Entry, bound: int | None) -> Summary:
        return summarize(self.program, entry, bound)

    def cost(self, entry: Entry) -> int:
        """A rough measure of the work that a choice takes, for deciding what to start first."""
        summary = self._summaries.get((entry, None))
        nested = sum(1 for _ in nodes(summary.effects)) if isinstance(summary, Summary) else 0
        return self._costs.get(entry, 0) + 100 * nested
