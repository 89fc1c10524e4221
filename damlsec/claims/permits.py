"""Which contracts show that an issuer has given someone a say over other people's holdings.

An issuer's signature alone does not. Every holding lends it to its owner, and every choice that
anyone may exercise lends it to anyone.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, cached_property

from certs.terms import Bool
from damlsec.claims.paths import Path, select
from damlsec.drafting import vocabulary
from damlsec.drafting.assets.flows import Creation, Flow, Origins
from damlsec.engine.core.effects import Contract
from damlsec.engine.summary import Summary
from damlsec.engine.values.data import Segments
from damlsec.engine.values.fresh import naming
from damlsec.engine.values.ordering import member, subset
from damlsec.engine.values.sequences import any_of
from damlsec.lf.syntax import Name
from damlsec.lf.world import Entry


def roles(origins: Origins, template: Name) -> list[Path]:
    """The party fields, less those that only say who may look or who once took part."""
    return [
        leaf.path
        for leaf in origins.leaves(template)
        if leaf.kind == "PARTY" and not vocabulary.within(leaf.path, vocabulary.ONLOOKER)
    ]


def _act(flow: Flow, parties: Segments) -> bool:
    """Whether all these parties are plainly controllers."""
    return subset(parties, flow.summary.controllers) is True


def named_in(origins: Origins, contract: Contract) -> Segments:
    """The signatories, and the parties with a role."""
    assert contract.template is not None
    paths = roles(origins, contract.template)
    return contract.signatories + tuple([party for path in paths for party in select(contract.payload, path)])


def includes_a_controller(summary: Summary, parties: Segments) -> Bool:
    """In a run that succeeds, and so has a controller."""
    controllers = summary.controllers
    return subset(controllers, parties) is True or any_of(controllers, lambda party: member(party, parties))


class Permits:
    """Each answer is worked out under names of its own, so that it cannot shift those of a claim."""

    def __init__(self, origins: Origins, flows: Mapping[Entry, Flow], holders: frozenset[Name]) -> None:
        self._origins, self._by_entry, self._flows, self._holders = origins, flows, flows.values(), holders
        self._is_open = cache(self._may_be_open)

    def _may_be_open(self, flow: Flow) -> bool:
        """Whether the callers may all be parties that the contract does not name."""
        with naming("permits/"):
            this = flow.summary.this
            return (
                this is not None
                and includes_a_controller(flow.summary, named_in(self._origins, this)) is not True
            )

    @cached_property
    def _lent(self) -> list[tuple[Flow, Creation]]:
        """The creations that may use the signature of a party who is not acting."""
        with naming("permits/"):
            return [(f, c) for f in self._flows for c in f.creations if not _act(f, c.contract.signatories)]

    @cached_property
    def _obtainable(self) -> set[Name]:
        found = set(self._holders)
        while more := {
            made.template
            for flow, made in self._lent
            if made.template not in found
            and (flow.root in found or (flow.root != made.template and self._is_open(flow)))
        }:
            found |= more
        return found

    def is_office(self, template: Name) -> bool:
        """Whether only a signatory, or someone named in another office, can make such a contract."""
        return template not in self._obtainable

    def askers(self, template: Name) -> list[Path]:
        """The fields whose party controls every choice that makes such a contract for others."""
        made_by = [(flow, made) for flow, made in self._lent if made.template == template]
        paths = roles(self._origins, template)

        def asks(flow: Flow, made: Creation, path: Path) -> bool:
            is_successor = flow.root == template and not self._is_open(flow) and all(map(made.keeps, paths))
            return is_successor or _act(flow, select(made.contract.payload, path))

        with naming("permits/"):
            return [path for path in paths if all(asks(flow, made, path) for flow, made in made_by)]

    @cached_property
    def _sources(self) -> set[Name]:
        """The templates that a choice uses when it takes a holding, and those that make them."""
        found = {name for flow in self._flows if flow.exercised & self._holders for name in flow.used}
        while more := {flow.root for flow, made in self._lent if made.template in found} - found:
            found |= more
        return found

    def reappoints(self, entry: Entry) -> bool:
        """Whether anyone might use this choice to put other parties in an office that matters."""
        flow, name = self._by_entry.get(entry), entry.template
        successors = [made for made in flow.creations if made.template == name] if flow else []
        return (
            flow is not None
            and any(not made.keeps(path) for made in successors for path in roles(self._origins, name))
            and self._is_open(flow)
            and self.is_office(name)
            and name in self._sources
        )
