"""Invariants: each is a claim about every choice, and an assumption that all claims may use.

They are proved together, by induction over the choices. No choice governs what signatories create or archive
directly, so an invariant trusts them not to break it that way.

Anyone can sign a contract of their own that breaks it. So the induction is for the contracts of some *honest*
parties, who may be any, and a claim about a choice assumes it only of those that are signed as the root is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from certs.terms import Bool, all_, and_, any_, implies, not_, or_
from damlsec.claims.builtin import only_archives, runs_unknown_code
from damlsec.claims.claim import Assumption, Claim
from damlsec.claims.paths import all_leaves_of, innermost, select, type_at
from damlsec.claims.specs.coerced_ids import is_coerced, mixes_ids
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import STORED_VIEW, Core, comes_from, parts_of
from damlsec.claims.specs.evaluation import Ledger
from damlsec.claims.specs.ledger import After, Before
from damlsec.claims.specs.names import whole
from damlsec.claims.specs.reading import Reader
from damlsec.claims.specs.runs import Run
from damlsec.claims.specs.subjects import payload_scope
from damlsec.claims.specs.types import ANY_ID, BOOL, Kind, head, is_contract, join
from damlsec.engine.commands.summary import Mode, Summary
from damlsec.engine.core.effects import Unknown, is_write, nodes
from damlsec.engine.ledger.upgrades import types_within
from damlsec.engine.values import maps
from damlsec.engine.values.data import Erased, Segments
from damlsec.engine.values.limits import Unsupported
from damlsec.engine.values.ordering import member, subset
from damlsec.engine.values.origins import Origin, Source
from damlsec.engine.values.sequences import all_of, any_of
from damlsec.lf.syntax import TCon, Type
from damlsec.lf.world import CREATE, Entry, World
from spec_lang.syntax import Node

_Counts: TypeAlias = Callable[[Summary, Erased], Bool]
_OF_OTHERS = ("all", "active")


def _kinds_read(core: Core, *ops: str) -> Iterator[Kind]:
    return (each.data for each in parts_of(core) if each.op in ops)


def _retyped_in(id_: Core) -> Iterator[Type]:
    """The types that an id may have had before a cast, or before it was put in the place of another.

    What tests a value, or finds the contract that holds it, is no part of where it comes from.
    """
    seen, pending = set[Core](), [id_]
    while pending:
        if (part := pending.pop()) in seen or part.type == BOOL or part.op == "active":
            continue
        seen.add(part)
        pending += [part.source] if part.source else part.operands[part.op == "flat" :]
        if part.op == "cast":
            yield part.operands[0].type
        if mixes_ids(part.type):
            yield ANY_ID


def _may_have_been(id_: Core, declared: Type) -> bool:
    """Whether an id may come from a field of this type, as it stands or through any cast."""
    had = (id_.type, *_retyped_in(id_))
    return head(declared) == "CONTRACT_ID" and any(join(declared, each) == each for each in had)


def _recursive_parts(world: World, type_: Type) -> Iterator[Type]:
    """The types of all that lies inside a recursive type, where `all_leaves_of` does not list every place."""
    for outer in types_within(world, type_):
        members = world.members(outer) if isinstance(outer, TCon) else ()
        if outer in (inside := {each for _, member in members for each in types_within(world, member)}):
            yield from inside


def _reads_observers(core: Core) -> bool:
    fields = [each for each in parts_of(core) if each.op == "field" and each.data == "observers"]
    return any(is_contract(each.operands[0].type) for each in fields)


def _signatories(contract: Erased) -> Segments:
    return maps.key_set(contract["signatories"])


def _is_honest(summary: Summary, party: Erased) -> Bool:
    """Only a proof tells parties apart. A counterexample to a step is a ledger on which all keep it."""
    return summary.mode is not Mode.CUT or Origin(Source.BUILT_IN, "is honest").term((party,), is_bool=True)


def _signs_the_root(summary: Summary, party: Erased) -> Bool:
    return summary.this is not None and member(party, summary.this.signatories)


def _left_by_a_choice(run: Run, kind: Kind) -> Segments:
    return () if run.summary.entry.choice == CREATE else After(run).made(kind)


def is_direct(summary: Summary) -> Bool:
    """That the run is a bare create or archive. A choice of any other name is part of the workflow."""
    choice = summary.entry.choice
    return choice == CREATE or (choice == "Archive" and only_archives(summary))


@dataclass(frozen=True, slots=True)
class _OfOneContract:
    """An invariant that reads only `this`, so a choice need only leave contracts that meet it."""

    reader: Reader
    kind: Kind
    statement: Core

    def is_trusted(self, summary: Summary, contract: Erased) -> Bool:
        """One honest signatory is enough to keep a bad one from being created."""
        return any_of(_signatories(contract), partial(_is_honest, summary))

    def is_the_roots(self, summary: Summary, contract: Erased) -> Bool:
        return summary.this is not None and subset(summary.this.signatories, _signatories(contract))

    def _of_all(self, summary: Summary, contracts: Segments, counts: _Counts) -> Bool:
        evaluation = self.reader.evaluation(summary)
        return all_of(
            contracts, lambda c: implies(counts(summary, c), evaluation.value(self.statement, (c,)))
        )

    def _new(self, summary: Summary) -> Segments:
        return () if summary.success is False else After(self.reader.run(summary)).made(self.kind)

    def is_kept(self, summary: Summary) -> Bool:
        return implies(summary.success, self._of_all(summary, self._new(summary), self.is_trusted))

    def holds_before(self, counts: _Counts, summary: Summary) -> Bool:
        return self._of_all(summary, self.reader.run(summary).stored(self.kind), counts)

    def holds_in(self, state: Summary) -> Bool:
        """For a `can` rule, which takes the signatories of its own contract to be the honest parties."""

        def counts(_: Summary, contract: Erased) -> Bool:
            return any_of(_signatories(contract), partial(_signs_the_root, state))

        return self._of_all(state, Before(self.reader.run(state)).stored(self.kind).named, counts)

    def speaks(self, summary: Summary) -> bool:
        return bool(self._new(summary))


@dataclass(frozen=True, slots=True)
class _OfTheLedger:
    """An invariant that also reads other contracts, which are of the kinds `others`."""

    reader: Reader
    kind: Kind
    statement: Core
    others: tuple[Kind, ...]

    def is_trusted(self, summary: Summary, contract: Erased) -> Bool:
        """Any of its signatories could break it with other contracts."""
        return all_of(_signatories(contract), partial(_is_honest, summary))

    def is_the_roots(self, summary: Summary, contract: Erased) -> Bool:
        ours, theirs = summary.this.signatories if summary.this else (), _signatories(contract)
        return and_(subset(ours, theirs), subset(theirs, ours))

    def _of_all(self, summary: Summary, ledger: Ledger, contracts: Segments, counts: _Counts) -> Bool:
        evaluation = replace(self.reader.evaluation(summary), ledger=ledger)
        return all_of(
            contracts, lambda c: implies(counts(summary, c), evaluation.value(self.statement, (c,)))
        )

    def speaks(self, summary: Summary) -> bool:
        templates = {name for kind in (self.kind, *self.others) for name in kind.templates}
        writes = filter(is_write, nodes(summary.effects))
        return any(type(node) is Unknown or node.contract.template in templates for node in writes)

    def holds_before(self, counts: _Counts, summary: Summary) -> Bool:
        before = Before(self.reader.run(summary))
        holds = self._of_all(summary, before, before.each(self.kind), counts)
        return (
            implies(summary.ok, holds) if any(map(before.needs_success, (self.kind, *self.others))) else holds
        )

    def holds_in(self, state: Summary) -> Bool:
        return self.holds_before(
            lambda _, contract: all_of(_signatories(contract), partial(_signs_the_root, state)), state
        )

    def _held_before(self, summary: Summary, contract: Erased) -> Bool:
        """The hypothesis for one stored contract. Many steps need nothing else of the ledger."""
        before = Before(self.reader.run(summary))
        return and_(
            self.is_trusted(summary, contract), self._of_all(summary, before, (contract,), self.is_trusted)
        )

    def _held(self, contract: Erased, kind: str) -> Segments:
        """The parties or the ids in its fields."""
        paths = [
            leaf.path
            for leaf in all_leaves_of(self.reader.world, TCon(self.kind.templates[-1]))
            if leaf.kind == kind
        ]
        return tuple([each for path in paths for each in select(contract["fields"], path)])

    def _is_safe_from_strangers(self, summary: Summary) -> Bool:
        """That a direct create or archive breaks it only for contracts that name one of the signatories.

        The signatories of a contract whose id it holds are no strangers either.
        """
        assert summary.this is not None
        signatories, run = summary.this.signatories, self.reader.run(summary)

        def is_safe(contract: Erased) -> Bool:
            parties = (*maps.key_set(contract["stakeholders"]), *self._held(contract, "PARTY"))
            is_named = any_of(signatories, lambda party: member(party, parties))
            after = After(run, self._held(contract, "CONTRACT_ID"))
            return or_(is_named, self._of_all(summary, after, (contract,), self._held_before))

        return all_of(After(run).bystanders(self.kind), is_safe)

    def _coerces(self, summary: Summary) -> Bool:
        """That the run takes an id for one thing, which the invariant reads as the other that is declared."""
        if STORED_VIEW not in self.statement.reads:
            return False
        run = self.reader.run(summary)

        def in_some(contracts: Segments, ledger: Ledger) -> Bool:
            evaluation = replace(self.reader.evaluation(summary), ledger=ledger)
            return any_of(
                contracts,
                lambda c: and_(self.is_trusted(summary, c), evaluation.view_fails(self.statement, (c,))),
            )

        guarded = [each for each in parts_of(self.statement) if each.is_as_declared]
        reads = [each for each in guarded if comes_from(each.operands[0], lambda p: p.op in _OF_OTHERS)]
        return any_(
            [
                in_some(run.stored(self.kind), Before(run)),
                in_some(_left_by_a_choice(run, self.kind), After(run)),
                *[self._coerces_in(run, kind, read) for read in reads for kind in self.others],
            ]
        )

    def _coerces_in(self, run: Run, kind: Kind, read: Core) -> Bool:
        """The same of the ids of another kind of contract, which a run may use or make without any `this`.

        Each id that has the type of the one read is taken to be read.
        """
        is_read, world = partial(_may_have_been, read.operands[0]), self.reader.world
        if any(map(is_read, _recursive_parts(world, kind.fields))):
            raise Unsupported("construct", "an invariant follows ids in a recursive type of another contract")
        leaves = [leaf for leaf in all_leaves_of(world, kind.fields) if leaf.kind == "CONTRACT_ID"]
        declared = {leaf.path: innermost(type_at(world, kind.fields, leaf.path)) for leaf in leaves}
        paths = [path for path, type_ in declared.items() if is_read(type_)]

        def holds_one(contract: Erased) -> Bool:
            ids = tuple([each for path in paths for each in select(contract["fields"], path)])
            return any_of(ids, partial(is_coerced, run, self.reader.ties, read.data))

        return any_of(run.stored(kind) + _left_by_a_choice(run, kind), holds_one)

    def is_kept(self, summary: Summary) -> Bool:
        if summary.success is False:
            return True
        return and_(implies(summary.success, not_(self._coerces(summary))), self._holds_after(summary))

    def _holds_after(self, summary: Summary) -> Bool:
        if not self.speaks(summary):
            return True
        direct, parts = is_direct(summary), [not_(runs_unknown_code(summary))]
        if direct is not False:
            parts.append(implies(direct, self._is_safe_from_strangers(summary)))
        if direct is not True:
            after = After(self.reader.run(summary))
            of_stored = self._of_all(summary, after, after.bystanders(self.kind), self._held_before)
            of_new = self._of_all(summary, after, after.made(self.kind), self.is_trusted)
            parts.append(or_(direct, and_(of_stored, of_new)))
        return implies(summary.success, all_(parts))


def _trust(name: str, statement: Node, kind: Kind, others: tuple[Kind, ...]) -> str:
    if not others:
        return (
            f"invariant {name} assumes {statement.line} of each {kind.templates[-1]} that its "
            "signatories create directly, or through other packages"
        )
    templates = " or ".join(dict.fromkeys([str(each.templates[-1]) for each in (kind, *others)]))
    return (
        f"invariant {name} trusts the parties that a {kind.templates[-1]} names, and the signatories of "
        f"contracts whose ids it holds, not to break it by creating or archiving {templates} directly, or "
        "through other packages"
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
    reader.ties = reader.ties.with_invariant(reader.world, holds)
    others = tuple(dict.fromkeys(_kinds_read(holds, *_OF_OTHERS)))
    if _reads_observers(holds) and any(len(each.templates) > 1 for each in (kind, *others)):
        raise statement.error("versions of a template may differ in their observers; speak of stakeholders")
    invariant = _OfTheLedger(reader, kind, holds, others) if others else _OfOneContract(reader, kind, holds)
    counted = dict.fromkeys([each for listed in _kinds_read(holds, "all") for each in listed.templates])
    context.rules += [
        Claim(
            name.text,
            identity,
            entry,
            True,
            invariant.is_kept,
            invariant.speaks,
            text=node.line,
            is_step=True,
        )
        for entry in [*reader.session.entries, *[Entry(each, CREATE) for each in counted]]
    ]
    before, trust = invariant.holds_before, _trust(name.text, statement, kind, others)
    context.assumptions += [
        Assumption(
            key, node.line, applies, formula, (identity,), limits_ledger=True, trust=trust if others else ""
        )
        for key, applies, formula in (
            (identity, lambda c: not (c.is_step or c.ability), partial(before, invariant.is_the_roots)),
            (f"{identity} in a step", lambda c: c.is_step, partial(before, invariant.is_trusted)),
            (f"{identity} in a state", lambda c: c.ability is not None, invariant.holds_in),
        )
    ]
    context.notes.append(trust)
