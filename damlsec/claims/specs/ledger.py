"""The active contracts of a template before a run and after it, for invariants about the whole ledger.

A summary cannot list them. It has those that the choice mentions, some *bystanders* whose ids are free, and
in a cut summary *the rest*: any number of others. A real ledger fits that whichever contract the bystander
is, so what is proved of the bystander is true of every contract.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from certs.terms import Bool, Int, all_, and_, eq, le, not_, or_
from damlsec.claims.specs.functions import Actions
from damlsec.claims.specs.runs import Run
from damlsec.claims.specs.types import Kind, contract_of
from damlsec.engine.commands.summary import Mode
from damlsec.engine.core.effects import Exercise, Fetch, nodes
from damlsec.engine.values.data import ContractId, Erased, Segments
from damlsec.engine.values.fresh import fresh
from damlsec.engine.values.merging import when
from damlsec.engine.values.rewriting import free_variables
from damlsec.engine.values.sequences import any_of, flat_map, has_repeat, repeat_of

_BOUNDED_BYSTANDERS = 2


def _id_of(contract: Erased) -> Int:
    id_: Int = contract["id"].id
    return id_


@dataclass(frozen=True, slots=True)
class _Stored:
    """`known` are single contracts, each once. `looped` are those that the run archives, if a loop does.

    `named` are the known ones again, perhaps with repeats, and `bystanders` the last of them.
    """

    known: Segments
    named: Segments
    bystanders: Segments
    looped: Segments = ()
    rest: Segments = ()


class Before:
    """The ledger that a run starts from."""

    def __init__(self, run: Run) -> None:
        self.run, self._summary = run, run.summary

    def _is_of(self, kind: Kind, node: Any) -> bool:
        return type(node) in (Exercise, Fetch) and node.contract.template in kind.templates

    def _at(self, kind: Kind, id_: Int) -> Segments:
        return self.run.active(kind, ContractId(id_))[0]

    def archived(self, kind: Kind) -> Segments:
        """The ids of the contracts that the run archives. They hold only where it succeeds."""

        def of(node: Any) -> Segments:
            is_archived = self._is_of(kind, node) and type(node) is Exercise and node.consuming
            return (node.contract.id.id,) if is_archived else ()

        found: Segments = self.run.once(("archived", kind), lambda: flat_map(self._summary.actions, of))
        return found

    def is_archived(self, kind: Kind, id_: Int) -> Bool:
        return any_of(self.archived(kind), lambda other: eq(other, id_))

    def _mentioned(self, kind: Kind) -> list[Int]:
        """The ids that the choice uses outside loops, whether or not a run gets there."""
        used = [node.contract for node in nodes(self._summary.effects) if self._is_of(kind, node)]
        this = self._summary.this
        used = [this, *used] if this is not None and this.template in kind.templates else used
        ids = [contract.id.id for contract in used]
        ids += [id_ for template, id_ in self._summary.mentions if template in kind.templates]
        return list(
            dict.fromkeys([id_ for id_ in ids if not free_variables(id_) and le(0, id_) is not False])
        )

    def _build(self, kind: Kind) -> _Stored:
        summary = self._summary
        if summary.mode is Mode.CONCRETE:
            assert summary.before is not None
            every = tuple([each for id_ in summary.before.active for each in self._at(kind, id_)])
            return _Stored(every, every, every)
        is_cut = summary.mode is Mode.CUT
        free = [fresh("bystander", lo=0) for _ in range(1 if is_cut else _BOUNDED_BYSTANDERS)]
        ids, in_loop = [*self._mentioned(kind), *free], has_repeat(self.archived(kind))

        def unless_among(id_: Int, others: list[Int]) -> Segments:
            is_new = all_([not_(eq(id_, other)) for other in others])
            is_listed = in_loop and self.is_archived(kind, id_)
            return when(and_(is_new, not_(is_listed)), self._at(kind, id_))

        def other(_: Int) -> Segments:
            id_ = fresh("other", lo=0)
            return when(all_([not_(eq(id_, each)) for each in ids]), self._at(kind, id_))

        return _Stored(
            known=tuple([each for n, id_ in enumerate(ids) for each in unless_among(id_, ids[:n])]),
            named=tuple([each for id_ in ids for each in self._at(kind, id_)]),
            bystanders=tuple([each for id_ in free for each in self._at(kind, id_)]),
            looped=flat_map(self.archived(kind), lambda id_: self._at(kind, id_)) if in_loop else (),
            rest=repeat_of(0, fresh("others", lo=0), other) if is_cut else (),
        )

    def stored(self, kind: Kind) -> _Stored:
        found: _Stored = self.run.once(("ledger", kind), lambda: self._build(kind))
        return found

    def needs_success(self, kind: Kind) -> bool:
        """Whether its contracts are listed rightly only in a run that succeeds, which archives none twice."""
        return bool(self.stored(kind).looped)

    def every(self, kind: Kind) -> Segments:
        stored = self.stored(kind)
        return stored.known + stored.looped + stored.rest

    def each(self, kind: Kind) -> Segments:
        """The same contracts, some of them perhaps twice. Facts about these are easier to use."""
        stored = self.stored(kind)
        return stored.named + stored.looped + stored.rest

    def active(self, kind: Kind, cid: ContractId) -> Segments:
        """A bounded ledger has no contracts but those listed, so that a scenario can hold them all."""
        if self._summary.mode is not Mode.BOUNDED:
            return self._at(kind, cid.id)
        return flat_map(self.every(kind), lambda contract: when(eq(_id_of(contract), cid.id), (contract,)))


class After:
    """The ledger that a successful run leaves. The ids in `kept` still give what they gave before."""

    def __init__(self, run: Run, kept: Segments = ()) -> None:
        self._run, self._before, self._kept = run, Before(run), kept

    def _left(self, kind: Kind, contracts: Segments) -> Segments:
        return flat_map(contracts, lambda c: when(not_(self._before.is_archived(kind, _id_of(c))), (c,)))

    def made(self, kind: Kind) -> Segments:
        created = Actions("created", kind, contract_of(kind, True))
        return self._left(kind, self._run.actions(created, False)[0])

    def bystanders(self, kind: Kind) -> Segments:
        """They stand for all the stored contracts that are left."""
        return self._left(kind, self._before.stored(kind).bystanders)

    def every(self, kind: Kind) -> Segments:
        stored = self._before.stored(kind)
        return self._left(kind, stored.known) + stored.rest + self.made(kind)

    def active(self, kind: Kind, cid: ContractId) -> Segments:
        stored = self._before.active(kind, cid)
        is_kept = any_of(self._kept, lambda other: eq(other.id, cid.id))
        new = flat_map(self.made(kind), lambda contract: when(eq(_id_of(contract), cid.id), (contract,)))
        return when(or_(is_kept, not_(self._before.is_archived(kind, cid.id))), stored) + new
