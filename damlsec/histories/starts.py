"""Which contracts a history may create directly, rather than by a choice."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from itertools import combinations

from certs.pools import pool_cache
from certs.terms import Bool, all_, and_, eq, implies, le, not_, or_
from damlsec.drafting.queries import apart
from damlsec.drafting.session import GuessingSession
from damlsec.drafting.workflows import workflows_of
from damlsec.engine.commands.summary import Summary, evaluate
from damlsec.engine.core.effects import Contract, Create, Exercise
from damlsec.engine.core.machine import Outcome
from damlsec.engine.ledger import keys
from damlsec.engine.ledger.contracts import template_of
from damlsec.engine.ledger.loading import with_contract
from damlsec.engine.values.data import ContractId, Erased, Segments
from damlsec.engine.values.ordering import equal, subset
from damlsec.engine.values.sequences import all_of, flat_map, length
from damlsec.histories.steps import Need


class Leeway(Enum):
    """Each allows all that those before it do."""

    ORDINARY = auto()
    """A party creates a contract of a primary template that it alone signs."""
    FORGING = auto()
    """The signatories of a primary template create it together, and the actors forge what they alone sign."""
    DIRECT = auto()
    """Any party creates whatever it alone signs."""


def _itself(contract: Contract) -> Erased:
    return contract


@pool_cache
def _loaded(session: GuessingSession, need: Need, bound: int | None) -> Outcome:
    """Its value is the contract."""
    cid = ContractId(need.id)
    return evaluate(session.program, lambda m: with_contract(m, cid, need.template, _itself), bound)


def _is_one_party(parties: Segments) -> Bool:
    return all_of(parties, lambda party: subset(parties, (party,)))


def _bound_by(run: Summary) -> Segments:
    """The controllers, and the signatories of all that a run exercises or creates."""
    signers = flat_map(run.actions, lambda n: n.contract.signatories if type(n) in (Create, Exercise) else ())
    return run.controllers + signers


class Starts:
    """`last` is the command that the history leads up to."""

    def __init__(self, session: GuessingSession, last: Summary, leeway: Leeway, bound: int | None) -> None:
        self._session, self._workflows = session, workflows_of(session)
        self._last, self._leeway, self._bound = last, leeway, bound

    def allows(self, contract: Contract) -> Bool:
        assert contract.template is not None
        last, signatories = self._last, contract.signatories
        is_alone, is_ordinary = _is_one_party(signatories), self._leeway is Leeway.ORDINARY
        if self._workflows.is_primary(contract.template):
            return or_(is_alone, not (is_ordinary and self._workflows.is_made_from_others(contract.template)))
        if is_ordinary or last.this is None:
            return False
        is_forged = and_(
            subset(signatories, last.controllers), apart(last.controllers, last.this.signatories)
        )
        if self._leeway is Leeway.FORGING:
            return and_(is_alone, is_forged)
        # A party that takes every role in a joint contract shows nothing, unless somebody else relies on it.
        matters = or_(le(length(signatories), 1), not_(subset(_bound_by(last), signatories)))
        return and_(is_alone, or_(is_forged, matters))

    def can_start_with(self, need: Need) -> Bool:
        """That the contract is not there at the start, or may have been created directly."""
        is_there = eq(template_of(need.id), self._session.world.tag(need.template))
        if self._leeway is Leeway.ORDINARY and not self._workflows.is_primary(need.template):
            return not_(is_there)
        loaded = _loaded(self._session, need, self._bound)
        return implies(is_there, loaded.ok is not False and and_(loaded.ok, self.allows(loaded.value)))

    def have_unique_keys(self, needs: Sequence[Need]) -> Bool:
        world = self._session.world
        keyed = [n for n in needs if world.template(n.template).key and keys.is_unique(world, n.template)]
        facts = []
        for a, b in combinations(keyed, 2):
            first, second = _loaded(self._session, a, self._bound), _loaded(self._session, b, self._bound)
            if a.template == b.template and (both := and_(first.ok, second.ok)) is not False:
                facts.append(implies(and_(both, equal(first.value.key, second.value.key)), eq(a.id, b.id)))
        return all_(facts)
