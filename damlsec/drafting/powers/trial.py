"""Trying a line as the checker would read it."""

from __future__ import annotations

from collections.abc import Callable

from certs.terms import Bool
from damlsec.claims.policy.actual import Actual
from damlsec.claims.policy.holders import Holders
from damlsec.claims.policy.lines import Power
from damlsec.claims.policy.matching import Match, matches
from damlsec.claims.policy.power_lines import power_line
from damlsec.claims.session import Session
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.elaboration import Elaborator
from damlsec.claims.specs.functions import FUNCTIONS
from damlsec.claims.specs.names import Names
from damlsec.claims.specs.reading import Reader
from damlsec.drafting.powers.lines import Drafted
from damlsec.drafting.spelling.text import CannotSay, choice_of
from damlsec.engine.commands.summary import Summary
from damlsec.engine.eval.program import evaluating
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.limits import Unsupported
from damlsec.errors import InternalError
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

    def power(self, power: Drafted, summary: Summary) -> Power | None:
        """None if the checker would refuse the line."""
        world, entry = summary.world, summary.entry
        text = power.on(choice_of(world, entry, one=len(world.versions(entry.template)) > 1))
        try:
            line = power_line(self.context(), self.holders, self.node(text))
        except SpecError:
            return None
        return next(grant.power for grant in line.grants if grant.entry == entry)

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
