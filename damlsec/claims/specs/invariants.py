"""Invariants: each is a claim about every choice, and an assumption that all claims may use.

They are proved together, by induction over the choices. No choice governs what signatories create or archive
directly, so an invariant trusts them not to break it that way.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from certs.terms import Bool, all_, implies, not_, or_
from damlsec.claims.builtin import only_archives, runs_unknown_code
from damlsec.claims.claim import Assumption, Claim
from damlsec.claims.paths import select, template_leaves
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import Core
from damlsec.claims.specs.evaluation import Ledger
from damlsec.claims.specs.functions import Actions
from damlsec.claims.specs.ledger import After, Before
from damlsec.claims.specs.names import whole
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.subjects import payload_scope
from damlsec.claims.specs.types import Kind, contract_of
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.effects import Unknown, is_write, nodes
from damlsec.engine.values import maps
from damlsec.engine.values.data import Erased, Segments, Value
from damlsec.engine.values.ordering import member
from damlsec.engine.values.sequences import all_of, any_of
from damlsec.lf.world import CREATE, Entry
from spec_lang.syntax import Node


def _kinds_read(core: Core, *ops: str) -> Iterator[Kind]:
    seen, stack = set[Core](), [core]
    while stack:
        if (each := stack.pop()) not in seen:
            seen.add(each)
            stack += each.operands
            if each.op in ops:
                yield each.data


@dataclass(frozen=True, slots=True)
class _OfOneContract:
    """An invariant that reads only `this`, so a choice need only create contracts that meet it."""

    reader: Reader
    kind: Kind
    statement: Core

    def _of_all(self, summary: Summary, contracts: Segments) -> Bool:
        evaluation = self.reader.evaluation(summary)
        return all_of(contracts, lambda contract: evaluation.value(self.statement, (contract,)))

    def _new(self, summary: Summary) -> Segments:
        created = Actions("created", self.kind, contract_of(self.kind, True))
        return () if summary.success is False else self.reader.run(summary).actions(created, False)[0]

    def is_kept(self, summary: Summary) -> Bool:
        return implies(summary.success, self._of_all(summary, self._new(summary)))

    def holds_before(self, summary: Summary) -> Bool:
        return self._of_all(summary, self.reader.run(summary).stored(self.kind))

    def speaks(self, summary: Summary) -> bool:
        return bool(self._new(summary))


@dataclass(frozen=True, slots=True)
class _OfTheLedger:
    """An invariant that also reads other contracts, which are of the kinds `others`."""

    reader: Reader
    kind: Kind
    statement: Core
    others: tuple[Kind, ...]

    def _of_all(self, summary: Summary, ledger: Ledger, contracts: Segments) -> Bool:
        evaluation = replace(self.reader.evaluation(summary), ledger=ledger)
        return all_of(contracts, lambda contract: evaluation.value(self.statement, (contract,)))

    def speaks(self, summary: Summary) -> bool:
        templates = {name for kind in (self.kind, *self.others) for name in kind.templates}
        writes = filter(is_write, nodes(summary.effects))
        return any(type(node) is Unknown or node.contract.template in templates for node in writes)

    def holds_before(self, summary: Summary) -> Bool:
        before = Before(self.reader.run(summary))
        holds = self._of_all(summary, before, before.each(self.kind))
        return (
            implies(summary.ok, holds) if any(map(before.needs_success, (self.kind, *self.others))) else holds
        )

    def _parties_of(self, contract: Erased) -> Segments:
        leaves = template_leaves(self.reader.world, self.kind.templates[-1])
        named = [
            each for leaf in leaves if leaf.kind == "PARTY" for each in select(contract["fields"], leaf.path)
        ]
        return (*maps.key_set(contract["stakeholders"]), *named)

    def _is_safe_from_strangers(self, summary: Summary) -> Bool:
        """That a direct create or archive breaks it only for contracts that name one of the signatories.

        The signatories of a contract that is named by its id are no strangers either.
        """
        assert summary.this is not None
        signatories, after = summary.this.signatories, After(self.reader.run(summary), keeps_ids=True)

        def is_safe(contract: Value) -> Bool:
            parties = self._parties_of(contract)
            is_trusted = any_of(signatories, lambda party: member(party, parties))
            return or_(is_trusted, self._of_all(summary, after, (contract,)))

        return all_of(after.bystanders(self.kind), is_safe)

    def is_kept(self, summary: Summary) -> Bool:
        if summary.success is False or not self.speaks(summary):
            return True
        is_direct = summary.entry.choice == CREATE or only_archives(summary)
        parts = [not_(runs_unknown_code(summary))]
        if is_direct is not False:
            parts.append(implies(is_direct, self._is_safe_from_strangers(summary)))
        if is_direct is not True:
            after = After(self.reader.run(summary))
            left = after.bystanders(self.kind) + after.made(self.kind)
            parts.append(or_(is_direct, self._of_all(summary, after, left)))
        return implies(summary.success, all_(parts))


def _trust(name: str, statement: Node, kind: Kind, others: tuple[Kind, ...]) -> str:
    if not others:
        return (
            f"invariant {name} assumes {statement.line} of each {kind.templates[-1]} that its "
            "signatories create directly, or through other packages"
        )
    templates = " and ".join(dict.fromkeys([str(each.templates[-1]) for each in (kind, *others)]))
    return (
        f"invariant {name} trusts the signatories of {templates} not to break it by creating or "
        "archiving one directly, or through other packages"
    )


def declare_invariant(context: Context, node: Node) -> None:
    name, template, statement = node.parts
    kind = context.names.kind_for(whole(template, context.names.template(template))[-1], template)
    scope = payload_scope(kind, "an invariant speaks of the ledger between runs, and of no run")
    holds = context.elaborator.condition(statement, replace(scope, sees_ledger=True))
    context.refuse_params(node)
    reader = context.reader
    identity = f"invariant {reader.digests.of(kind, holds)}"
    if context.is_repeat(identity, name.text):
        return
    others = tuple(dict.fromkeys(_kinds_read(holds, "all", "active")))
    invariant = _OfTheLedger(reader, kind, holds, others) if others else _OfOneContract(reader, kind, holds)
    counted = dict.fromkeys([each for listed in _kinds_read(holds, "all") for each in listed.templates])
    context.rules += [
        Claim(name.text, identity, entry, True, invariant.is_kept, invariant.speaks, text=node.line)
        for entry in [*reader.session.entries, *[Entry(each, CREATE) for each in counted]]
    ]
    context.assumptions.append(
        Assumption(
            identity, node.line, lambda _: True, invariant.holds_before, (identity,), limits_ledger=True
        )
    )
    context.notes.append(_trust(name.text, statement, kind, others))
