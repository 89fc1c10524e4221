"""Keeping the cost of a search in step with the size of the packages.

A choice that uses several contracts through interfaces has a case for each combination of their
implementations. Where those are many, it is searched once for each *line-up*: a few fixed templates that
between them implement every interface, and one more.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from certs.pools import pool_cache
from certs.terms import at_most, term_count
from damlsec.claims.assets import Asset, Holder
from damlsec.drafting.assets.flows import Flow
from damlsec.drafting.assets.profiles import Survey
from damlsec.drafting.session import GuessingPlan, GuessingSession
from damlsec.engine.commands.summary import Summary, summarize
from damlsec.engine.core.effects import Exercise, Fetch, nodes
from damlsec.engine.core.machine import Dispatch
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry, World

MOST_IMPLEMENTATIONS = 6
MOST_TERMS = 25_000
_MOST_TERMS_OF_A_LINE_UP = 50_000
_TOO_LARGE = "the choice is too large to search, even with one implementation of each interface"


@contextmanager
def _within_reach() -> Iterator[None]:
    try:
        with at_most(_MOST_TERMS_OF_A_LINE_UP):
            yield
    except Unsupported as reason:
        if reason.kind != "limit":
            raise
        raise Unsupported("limit", _TOO_LARGE, reason.location) from None


@pool_cache
def _reserves(world: World) -> frozenset[Name]:
    """The implementations that are not in every line-up."""
    included = [
        [t for t in world.implementations(name) if t not in world.excluded] for name in world.interfaces
    ]
    interfaces = Counter([template for templates in included for template in templates])
    fixed: set[Name] = set()
    for templates in sorted(filter(None, included), key=len):
        if fixed.isdisjoint(templates):
            fixed.add(max(reversed(templates), key=interfaces.__getitem__))
    return frozenset(interfaces.keys() - fixed)


class SearchSession(GuessingSession):
    """Where it would take long to summarise every run of a choice, its flow is that of some of them."""

    def _summary_for_flow(self, entry: Entry) -> Summary:
        before = term_count()
        found = self._if_small(entry, None)
        self._costs[entry] = term_count() - before
        if found:
            self._summaries[entry, None] = found
        elif not (found := self._if_small(entry, 1)):
            self.crowded.add(entry)
            with _within_reach():
                found = self._with_short_lists(entry, _reserves(self.world))
        return found

    def _with_short_lists(self, entry: Entry, absent: frozenset[Name]) -> Summary:
        try:
            return summarize(self.program, entry, 1, Dispatch(absent, is_open=True))
        except Unsupported as reason:
            if reason.kind == "limit":
                raise
        return summarize(self.program, entry, 1, Dispatch(absent))

    def _if_small(self, entry: Entry, bound: int | None) -> Summary | None:
        try:
            with at_most(MOST_TERMS):
                return self._with_short_lists(entry, frozenset()) if bound else summarize(self.program, entry)
        except Unsupported as reason:
            if reason.kind == "limit":
                self.large.add(entry)
            elif bound:
                raise
            return None


class SearchPlan(GuessingPlan):
    session_type = SearchSession


def _through_interfaces(flow: Flow) -> set[tuple[Name, Name | None]]:
    used = [node for node in nodes(flow.summary.effects) if type(node) in (Exercise, Fetch)]
    return {(node.interface, node.contract.template) for node in used if node.interface}


@pool_cache
def _is_crowded(whole: GuessingSession, entry: Entry) -> bool:
    if entry not in whole.flows:
        return False
    cases = Counter(
        [interface for interface, template in _through_interfaces(whole.flows[entry]) if template]
    )
    return entry in whole.crowded or max(cases.values(), default=0) > MOST_IMPLEMENTATIONS


def newcomers(whole: GuessingSession, entry: Entry) -> list[Name | None]:
    """The template that each of a choice's line-ups adds. Its own comes first, and None adds none."""
    reserves = _reserves(whole.world)
    own = entry.template if entry.template in reserves else None
    if not _is_crowded(whole, entry):
        return [own if _has_crowded(whole) else None]
    interfaces = {name for name, _ in _through_interfaces(whole.flows[entry])}
    others = {template for name in interfaces for template in whole.world.implementations(name)}
    return list(dict.fromkeys([own, *sorted(others & reserves)]))


@pool_cache
def _has_crowded(whole: GuessingSession) -> bool:
    return any(_is_crowded(whole, entry) for entry in whole.entries)


class LineUp(GuessingSession):
    """The summaries that the detectors see. All else is the `whole` session's."""

    def __init__(self, whole: GuessingSession, newcomer: Name | None) -> None:
        super().__init__(whole.world)
        self.whole, self.program, self.origins, self._newcomer = whole, whole.program, whole.origins, newcomer

    @cached_property
    def entries(self) -> list[Entry]:
        return self.whole.entries

    @cached_property
    def flows(self) -> dict[Entry, Flow]:
        return self.whole.flows

    @cached_property
    def survey(self) -> Survey:
        return self.whole.survey

    def assets(self, declared: tuple[Holder, ...] = ()) -> list[Asset]:
        return self.whole.assets(declared)

    def _summarize(self, entry: Entry, bound: int | None) -> Summary:
        if bound is None and entry in self.whole.large:
            raise Unsupported("limit", "the choice is large")
        if entry in self.whole.crowded and entry not in self.flows:
            raise Unsupported("limit", _TOO_LARGE)
        if bound is None or not _is_crowded(self.whole, entry):
            return self.whole.summary(entry, bound)
        with _within_reach():
            return summarize(self.program, entry, bound, Dispatch(_reserves(self.world) - {self._newcomer}))
