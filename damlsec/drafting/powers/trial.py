"""Trying a line as the checker would read it."""

from __future__ import annotations

from collections.abc import Callable

from certs.terms import Bool
from damlsec.claims.policy.actual import Actual
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Power
from damlsec.claims.policy.matching import Match, matches
from damlsec.claims.policy.power_lines import read_power
from damlsec.claims.session import Session
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.elaboration import Elaborator
from damlsec.claims.specs.functions import FUNCTIONS
from damlsec.claims.specs.named_ids import Followed, NamedIds
from damlsec.claims.specs.names import Names
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.subjects import subjects_of
from damlsec.drafting.powers.lines import Drafted, line_on
from damlsec.drafting.spelling.text import CannotSay, choice_of, name_of
from damlsec.engine.commands.summary import Summary
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import InternalError
from damlsec.lf.world import Entry
from spec_lang.parser import parse
from spec_lang.syntax import Node, SpecError

FAILURES = (CannotSay, Unsupported, InternalError)
"""What may end work that is `evaluating`. A draft is proved afterwards, so none of them can make it wrong."""


class Trial:
    def __init__(self, session: Session, holders: Holders) -> None:
        self.session, self.holders = session, holders
        self.reader, self._names = Reader(session), Names(session.world)

    def context(self) -> Context:
        return Context(self._names, Elaborator(self._names, FUNCTIONS), self.reader)

    def node(self, text: str) -> Node:
        """May raise `SpecError`."""
        (node,) = parse("draft", text)
        return node

    def _read(self, power: Drafted, entry: Entry) -> tuple[Node, Power, list[Followed]]:
        """The line, what it says, and the ids whose templates it has yet to name. May raise `SpecError`."""
        world = self.session.world
        node = self.node(
            line_on(choice_of(world, entry, one=len(world.versions(entry.template)) > 1), power.body)
        )
        subject = next(each for each in subjects_of(self._names, node.parts[0]) if entry in each.entries)
        ids = NamedIds(world)
        return node, read_power(self.context().elaborator, self.holders, subject, node, ids), ids.unnamed()

    def power(self, power: Drafted, summary: Summary) -> Power | None:
        """None if the checker would refuse the line, even as `body` writes it."""
        try:
            _, found, unnamed = self._read(power, summary.entry)
        except SpecError:
            return None
        return found if all(each.is_written for each in unnamed) else None

    def body(self, power: Drafted, entry: Entry) -> str:
        """What follows the line's targets, with `as` on each id whose template it does not say otherwise."""
        try:
            node, _, unnamed = self._read(power, entry)
        except SpecError:
            return power.body
        marks = [(each.node.start, "(") for each in unnamed]
        marks += [(each.node.end, f" as {name_of(self.session.world, each.declared)})") for each in unnamed]
        text = node.source.text
        for at, mark in sorted(marks, reverse=True):
            text = text[:at] + mark + text[at:]
        return text[node.parts[0].end :].lstrip()

    def actual(self, summary: Summary) -> Actual:
        return Actual(self.reader.run(summary), self.holders)

    def formula(self, drafted: Drafted, summary: Summary, holds: Callable[[Match], Bool]) -> Bool:
        """That a run matches a power in some respect. It is False for a line that cannot be read."""
        if (power := self.power(drafted, summary)) is None:
            return False
        try:
            with naming("trial/"), evaluating(summary.world):
                return matches(self.reader, self.holders, self.actual(summary), power, holds)
        except Unsupported:
            return False
