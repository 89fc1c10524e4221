"""Which choices make each template, and with which templates a ledger starts."""

from __future__ import annotations

from certs.pools import pool_cache
from damlsec.drafting.session import GuessingSession
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Create, Exercise, nodes
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry

_DETOUR = 2


def _left_by(summary: Summary) -> list[Name]:
    """The templates that a choice creates, but for contracts that it also consumes."""
    actions = list(nodes(summary.effects))
    gone = {node.contract.id.id for node in actions if type(node) is Exercise and node.consuming}
    created = [node.contract for node in actions if type(node) is Create]
    return [each.template for each in created if each.template and each.id.id not in gone]


class Workflows:
    """A template is *primary* if creating it directly is how it is meant to come about.

    That is one which no other template's choice makes, and the plainest of a cycle that has no way in.
    """

    def __init__(self, session: GuessingSession) -> None:
        self._session, self._tag = session, session.world.tag
        self._makers: dict[int, list[Entry]] = {}
        self._creators: dict[int, list[Entry]] = {}
        """The makers, and the choices that may consume the new contract at once."""
        self._needs: dict[Entry, set[int]] = {}
        for entry, flow in session.flows.items():
            self._needs[entry] = {self._tag(name) for name in (entry.template, *flow.used)}
            for tag in dict.fromkeys(map(self._tag, _left_by(flow.summary))):
                self._makers.setdefault(tag, []).append(entry)
            for tag in dict.fromkeys([self._tag(made.template) for made in flow.creations]):
                self._creators.setdefault(tag, []).append(entry)
        self._distance: dict[int, int] = {}
        self._ground()

    def _from_others(self, tag: int) -> list[Entry]:
        """The choices that make a template without needing one."""
        return [entry for entry in self._makers.get(tag, ()) if tag not in self._needs[entry]]

    def _cost(self, entry: Entry) -> int:
        return 1 + sum(self._distance[tag] for tag in self._needs[entry])

    def _sources(self, tag: int) -> set[int]:
        """The templates with no distance yet that making a template may need, at any depth."""
        found, pending = set[int](), [tag]
        while pending:
            needed = {each for entry in self._from_others(pending.pop()) for each in self._needs[entry]}
            new = needed - found - self._distance.keys()
            found |= new
            pending += new
        return found

    def _plainness(self, name: Name) -> tuple[bool, int, str]:
        """A proposal or a lock refers to what it is about, or repeats its fields and adds more."""
        leaves = self._session.origins.leaves(name)
        return any(leaf.kind == "CONTRACT_ID" for leaf in leaves), len(leaves), str(name)

    def _ground(self) -> None:
        """Give each template its distance: about how many choices it takes to make one."""
        left = {self._tag(name): name for name in self._session.world.templates}
        while left:
            reached = {}
            for tag in left:
                makers = self._from_others(tag)
                ready = [entry for entry in makers if self._needs[entry] <= self._distance.keys()]
                if ready or not makers:
                    reached[tag] = min(map(self._cost, ready), default=0)
            if not reached:
                sources = {tag: self._sources(tag) for tag in left}
                cyclic = [tag for tag in left if all(tag in sources[each] for each in sources[tag])]
                reached[min(cyclic, key=lambda tag: self._plainness(left[tag]))] = 0
            self._distance |= reached
            left = {tag: name for tag, name in left.items() if tag not in reached}

    def is_primary(self, template: Name) -> bool:
        return self._distance[self._tag(template)] == 0

    def is_made_from_others(self, template: Name) -> bool:
        return bool(self._from_others(self._tag(template)))

    def makers(self, template: Name) -> list[tuple[int, Entry]]:
        """The choices that create a template, each with how far it strays from the shortest way."""
        tag = self._tag(template)
        fresh = sorted(self._from_others(tag), key=self._cost)
        again = sorted([entry for entry in self._creators.get(tag, ()) if entry not in fresh], key=self._cost)
        return [(min(place, _DETOUR), entry) for place, entry in enumerate(fresh)] + [
            (_DETOUR, entry) for entry in again
        ]


@pool_cache
def _workflows_of(session: GuessingSession) -> Workflows:
    return Workflows(session)


def workflows_of(session: GuessingSession) -> Workflows:
    return _workflows_of(session.whole)
